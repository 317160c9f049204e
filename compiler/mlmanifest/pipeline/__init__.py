"""The stages, joined: load, read, link, place, targets, verify, emit."""

from mlmanifest.pipeline.run import Result, compile_paths
from mlmanifest.pipeline.settings import Settings

__all__ = ["Result", "Settings", "compile_paths"]
