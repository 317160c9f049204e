"""The options `done` and `dropped`, which say that a job's run is over, and which run that was."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mlmanifest.diagnostics import Position
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.names import dns_label, short_hash
from mlmanifest.model.options import Options

_WITH_HASH = re.compile(r"(.+)([-@])([0-9a-f]{8})")


class Record(NamedTuple):
    """An entry that has a hash, and so names one run.

    It is the run's name. For a job whose name has no hash it is `NAME@HASH`, with the hash of that job's spec.
    """

    text: str
    stem: str
    digest: str
    run: str


def record_in(entry: str) -> Record | None:
    """Return the parts of an entry that has a hash, or None if it has none."""
    if not (parts := _WITH_HASH.fullmatch(entry)):
        return None
    name, sign, digest = parts.groups()
    return Record(entry, dns_label(name), digest, name if sign == "@" else entry)


class Retirement(NamedTuple):
    """The reason for which a job is no longer rendered."""

    has_succeeded: bool
    at: Position
    entries: tuple[str, ...] = ()
    """The entries of both lists that name the job."""
    records: tuple[Record, ...] = ()
    """The runs that those entries stand for, with the one that counts first. It is empty if they stand for any run."""
    stranded_by: str | None = None
    """The dropped run that it waits for, if no option names the job itself."""

    def is_for(self, digest: str) -> bool:
        """Return whether it records the run that has this hash."""
        return any(record.digest == digest for record in self.records)


class _OptionEntries:
    """All that some blocks say under one of the two options. Their lists add up, and a later switch wins."""

    def __init__(self, key: str, own: Iterable[Map], overrides: Iterable[Map]) -> None:
        self.for_all: Position | None = None
        self.positions: dict[str, Position] = {}
        self._own: set[str] = set()
        for block, is_own in [*((block, True) for block in own), *((block, False) for block in overrides)]:
            if isinstance(value := block.get(key), bool):
                self.for_all, self.positions = block.where(key) if value else None, {}
            elif value:
                self.positions |= zip(value, value.items_at, strict=True)
                self._own.update(value if is_own else ())
        self._by_ending: dict[str, list[Record]] = {}
        for record in filter(None, map(record_in, self.positions)):
            for ending in _endings(record.stem):
                self._by_ending.setdefault(ending, []).append(record)

    def records_of(self, name: str, spec_name: str) -> list[Record]:
        """Return the records of the job called `name`, which is neither hashed nor cut."""
        whole = [record for record in self._by_ending.get(f"-{name}", ()) if record.stem == name]
        # A name that is cut ends in a hash of its own, and an edit can move the cut.
        return whole + self._by_ending.get(f"-{short_hash(name, 6)}", []) or self._before_renaming(name, spec_name)

    def _before_renaming(self, name: str, spec_name: str) -> list[Record]:
        """Return the records that have the job's step and swept values, after another name than the spec has now."""
        if not f"{name}-".startswith(f"{spec_name}-"):
            return []
        alike = self._by_ending.get(name.removeprefix(spec_name), ())
        found = [item for item in alike if item.text in self._own and not f"{item.stem}-".startswith(f"{spec_name}-")]
        shortest = min((len(record.stem) for record in found), default=0)
        return [record for record in found if len(record.stem) == shortest]


def _endings(stem: str) -> Iterator[str]:
    """Yield each run of last words of a name, from none to all, with a hyphen before every word."""
    words = stem.split("-")
    for count in range(len(words) + 1):
        yield "".join(f"-{word}" for word in words[len(words) - count :])


class RetiredJobs:
    """The jobs that a spec's blocks of options, and those of the command line, call done or dropped."""

    def __init__(self, own: list[Map], overrides: list[Map]) -> None:
        self._done, self._dropped = (_OptionEntries(key, own, overrides) for key in Options.retiring_keys)

    def retirement_of(self, name: str, spec_name: str, digest: str = "") -> Retirement | None:
        """Return what retires a job, or None if nothing does. `name` has neither a hash nor a cut.

        Where the options disagree, as after a merge, the one that has the job's present hash counts, or else `dropped`.
        """
        stem, found = dns_label(name), []
        for option in (self._dropped, self._done):
            records = sorted(option.records_of(name, spec_name), key=lambda record: record.digest != digest)
            entries = [*([stem] if stem in option.positions else []), *(record.text for record in records)]
            if at := option.for_all or (option.positions[entries[0]] if entries else None):
                is_for_any_run = option.for_all or stem in option.positions
                found.append(
                    Retirement(option is self._done, at, tuple(entries), () if is_for_any_run else tuple(records))
                )
        if not found:
            return None
        first = min(found, key=lambda retirement: not retirement.is_for(digest))
        return first._replace(entries=tuple(entry for retirement in found for entry in retirement.entries))
