"""The folders of data that ship beside the code."""

from functools import cache
from importlib import import_module
from pathlib import Path

SCHEMAS = Path(import_module("mlmanifest.schemas").__path__[0])
TEMPLATES = Path(import_module("mlmanifest.templates").__path__[0])


@cache
def template_text(name: str) -> str:
    return (TEMPLATES / name).read_text(encoding="utf-8")
