"""The patterns of `--exclude`."""

import os
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import PurePath


def is_excluded(path: str, patterns: Iterable[str]) -> bool:
    """Return whether a pattern matches a path or a folder on the way to it, as seen from the working directory.

    One with no slash matches a name at any depth, as in a .gitignore. `*` also matches a slash.
    """
    for pattern in patterns:
        parts = PurePath(os.path.relpath(path)).parts
        if "/" in pattern.rstrip("/"):
            names = ["/".join(parts[:depth]) for depth in range(1, len(parts) + 1)]
        else:
            names = list(parts)
        wanted = PurePath(os.path.relpath(pattern or ".")).as_posix()
        if any(fnmatchcase(name, form) for name in names for form in (wanted, wanted.replace("**/", ""))):
            return True
    return False
