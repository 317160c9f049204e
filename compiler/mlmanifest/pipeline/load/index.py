"""The index of a rendered directory: which specs made each file, and under which naming."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mlmanifest.diagnostics import InputError
from mlmanifest.kinds import ADOPTABLE, KINDS
from mlmanifest.kube.kind import Kind
from mlmanifest.pipeline.load import disk
from mlmanifest.pipeline.load.git import located, run_git

OUTPUT_INDEX = ".mlmanifest-index"
"""The name of the index file, which also marks a directory as rendered output."""
FORMAT = "format 1"
_NAMING = "naming 2"
"""The index's line for the current way of naming runs.

Under the first naming, a run's name also hashed files that git ignores, and values that were misquoted.
"""
_FORMER_NAMING = "naming 1 "
EDITION = max(kind.added_in for kind in ADOPTABLE)
"""The edition of the table of kinds. An index that names none was written under the first."""
_KINDS, _UNADOPTED = "kinds ", "unadopted "
_ENDED, _UNSTARTED = "ended", "unstarted"

Owners = dict[str, set[str]]
"""A map from each rendered file to its specs, which are given as paths from the directory."""


class Index(NamedTuple):
    owners: Owners
    formerly_named: frozenset[str] | None = frozenset()
    """The files that were last rendered under the first naming. None stands for all of them."""
    edition: int = EDITION
    """The edition of the table of kinds under which all the directory's inputs have been read."""
    unadopted: frozenset[tuple[str, str]] = frozenset()
    """The objects that an upgrade could have made specs, and that stay out. Each is a kind and a name."""
    ended: frozenset[tuple[str, str]] = frozenset()
    """The runs that the directory once had, and whose jobs are retired. Each is a file and a name."""
    unstarted: frozenset[tuple[str, str]] = frozenset()
    """The file and the present hash of each retired job whose spec does not record that hash. So an edit shows once."""

    def keeps_out(self, kind: Kind, name: str) -> bool:
        """Return whether the object of that kind and name was there before the compiler could adopt it."""
        return kind.added_in > self.edition or (kind.key, name) in self.unadopted

    def is_formerly_named(self, file: str) -> bool:
        return self.formerly_named is None or file in self.formerly_named

    @property
    def text(self) -> str:
        """Return its lines below the header. git merges them as a union, so none depends on another."""
        former = (_FORMER_NAMING + file for file in sorted(self.formerly_named or ()))
        kinds = [f"{_KINDS}{self.edition}"] if self.edition > 1 else []
        kinds += (f"{_UNADOPTED}{kind} {name}" for kind, name in sorted(self.unadopted))
        facts = [(file, f"\t{source}") for file, sources in self.owners.items() for source in sources]
        facts += ((file, f" {_ENDED} {name}") for file, name in self.ended)
        facts += ((file, f" {_UNSTARTED} {digest}") for file, digest in self.unstarted)
        # A job's line keeps its place when the job is retired, so that branches seldom meet at one line.
        return "".join(f"{line}\n" for line in (FORMAT, _NAMING, *kinds, *former, *map("".join, sorted(facts))))


def index_in(text: str) -> Index:
    owners: Owners = {}
    lines = text.splitlines()
    for line in lines:
        file, tab, source = line.partition("\t")
        if tab and not line.startswith(_UNADOPTED):
            owners.setdefault(file, set()).add(source)
    former = frozenset(line.removeprefix(_FORMER_NAMING) for line in lines if line.startswith(_FORMER_NAMING))
    editions = [int(found) for found in re.findall(rf"(?m)^{_KINDS}([0-9]{{1,9}})\r?$", text)]
    unadopted = frozenset(re.findall(rf"(?m)^{_UNADOPTED}(\S+) ([^\r\n]+)", text))
    edition = max(editions, default=1 if text else EDITION)
    ended, unstarted = (frozenset(re.findall(rf"(?m)^(jobs/\S+) {word} (\S+)", text)) for word in (_ENDED, _UNSTARTED))
    return Index(owners, former if _NAMING in lines else None, edition, unadopted, ended, unstarted)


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
def rendered_text(file: str, directory: str) -> str | None:
    """Return the text of a directory's file. If that is gone the last commit tells, and else there is none."""
    with suppress(InputError, OSError):
        start, way = located(directory)
        path = Path(directory, file)
        data = path.read_bytes() if path.exists() else run_git(start, "cat-file", "blob", f"HEAD:./{way}{file}")
        return data.decode("utf-8", "surrogateescape")
    return None


@disk.observed
def index_of(directory: str) -> Index:
    return index_in(rendered_text(OUTPUT_INDEX, directory) or "")


@disk.observed
def files_made_from(spec: str, directory: str) -> frozenset[str]:
    """Return the files of a directory that were rendered from a spec."""
    key = source_key(directory)(spec)
    return frozenset(file for file, sources in index_of(directory).owners.items() if key in sources)


@disk.observed
def has_file(file: str, directory: str) -> bool:
    """Return whether a directory's index lists a rendered file."""
    return file in index_of(directory).owners


@disk.observed
def is_kept_out(kind: str, name: str, directory: str) -> bool:
    """Return whether a directory's index says that an object is not adopted. `kind` is its key in the table."""
    return index_of(directory).keeps_out(KINDS[kind], name)
