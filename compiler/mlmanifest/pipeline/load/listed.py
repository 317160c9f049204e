"""The files that an entry of one of a profile's lists of paths stands for."""

import os

from mlmanifest.diagnostics import Code, InputError, Position, Report, Source
from mlmanifest.pipeline.load.checkout import require_committable
from mlmanifest.pipeline.load.discovery import discover
from mlmanifest.pipeline.load.text import read_source


def sources_under(path: str, at: Position, report: Report, most_bytes: int, if_larger: str) -> list[Source]:
    """Return the text of a file, or of each YAML and JSON file below a folder."""
    require_committable(path, at)
    if not os.path.isdir(path) and not os.path.isfile(path):
        fix = "write the path relative to the profile that names it"
        raise InputError(Code.UNREADABLE, at, f"there is no file or folder {path}", fix)
    paths = (item.path for item in discover([path], report) if not item.is_chart)
    return [read_source(os.path.join(".", "-") if name == "-" else name, most_bytes, if_larger) for name in paths]
