"""The index of a rendered directory: which specs made each file, and under which naming."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mlmanifest.diagnostics import InputError
from mlmanifest.pipeline.load import disk
from mlmanifest.pipeline.load.git import located, run_git

OUTPUT_INDEX = ".mlmanifest-index"
"""Marks a directory as rendered output."""
FORMAT = "format 1"
_NAMING = "naming 2"
"""Under the first naming, a run's name also hashed files that git ignores, and values that were misquoted."""
_FORMER_NAMING = "naming 1 "

Owners = dict[str, set[str]]
"""For each file, its specs, as paths from the directory."""


class Index(NamedTuple):
    owners: Owners
    formerly_named: frozenset[str] | None = frozenset()
    """The files that were last rendered under the first naming. None stands for all of them."""

    def is_formerly_named(self, file: str) -> bool:
        return self.formerly_named is None or file in self.formerly_named

    @property
    def text(self) -> str:
        """Return its lines below the header. git merges them as a union, so none depends on another."""
        former = (_FORMER_NAMING + file for file in sorted(self.formerly_named or ()))
        pairs = (f"{file}\t{source}" for file in sorted(self.owners) for source in sorted(self.owners[file]))
        return "".join(f"{line}\n" for line in (FORMAT, _NAMING, *former, *pairs))


def index_in(text: str) -> Index:
    owners: Owners = {}
    lines = text.splitlines()
    for line in lines:
        file, tab, source = line.partition("\t")
        if tab:
            owners.setdefault(file, set()).add(source)
    former = frozenset(line.removeprefix(_FORMER_NAMING) for line in lines if line.startswith(_FORMER_NAMING))
    return Index(owners, former if _NAMING in lines else None)


def source_key(directory: str) -> Callable[[str], str]:
    """Return how the index of `directory` names a spec: the same from any working directory and in any clone."""
    root = os.path.realpath(directory)

    @cache
    def from_root(folder: str) -> str:
        return os.path.relpath(os.path.realpath(folder), root).replace(os.sep, "/")

    @cache
    def key(path: str) -> str:
        folder, name = os.path.split(os.path.abspath(path))
        return path if path == "-" else f"{from_root(folder)}/{name}".replace("\n", "?")

    return key


@disk.observed
def files_made_from(spec: str, directory: str) -> frozenset[str]:
    """Return the files of a directory that were rendered from a spec. If the index is gone, the last commit tells."""
    data = b""
    with suppress(InputError, OSError):
        start, way = located(directory)
        path = Path(directory, OUTPUT_INDEX)
        data = path.read_bytes() if path.exists() else run_git(start, "cat-file", "blob", f"HEAD:./{way}{OUTPUT_INDEX}")
    key = source_key(directory)(spec)
    owners = index_in(data.decode("utf-8", "surrogateescape")).owners
    return frozenset(file for file, sources in owners.items() if key in sources)
