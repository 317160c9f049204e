"""The combinations that the options `params` and `sweep` give, and the filling of their values into text."""

import copy
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from math import prod

from mlmanifest import limits
from mlmanifest.diagnostics import Code, InputError, Position, Report
from mlmanifest.documents.data import mentions
from mlmanifest.documents.nodes import Map, Seq, overlay
from mlmanifest.model.options import Options
from mlmanifest.pipeline.read.filled_text import FilledText

_PLACEHOLDER = re.compile(r"\{\{ ?([A-Za-z_][\w.:-]*) ?\}\}")


class Parameters:
    """The values for one combination of a sweep, and which of them have been used."""

    def __init__(self, values: Map, swept: dict[str, str], report: Report) -> None:
        self.values = values
        self.swept = swept
        self.report = report
        self.filled = FilledText()
        self.used: set[str] = set()
        self.read: set[str] = set()
        """The names of the parameters that a reader used, and that therefore name runs."""
        self.are_given = bool(values)
        """Whether the spec has any parameters, in its options or of its own."""
        self.are_spent = False
        """Whether every text was filled before the reader saw it, so that the braces that are left are text."""
        self._kept: set[str] = set()
        self._by_every_job: set[str] = set()
        self._by_this_job: set[str] = set()

    def use_everywhere(self, names: list[str]) -> None:
        """Mark these parameters as used by every job of the spec, as are those that a chart or a template reads."""
        self.are_given = True
        self.used.update(names)
        self.read.update(names)
        self._by_every_job.update(names)

    def for_job(self) -> "Parameters":
        """Return a copy for one of a spec's several jobs, so that the job depends only on the values that it uses."""
        own = copy.copy(self)
        own._by_this_job = set()
        return own

    def fill(self, text: str, at: Position, escape: Callable[[str], str] = str) -> str:
        """Return `text` with each `{{name}}` replaced by its value. Without parameters, braces are ordinary text."""

        def note(name: str) -> bool:
            self.read.add(name)
            self._by_this_job.add(name)
            return True

        return self.fill_some(text, at, escape, note)

    def fill_some(self, text: str, at: Position, escape: Callable[[str], str], takes: Callable[[str], bool]) -> str:
        """Return `text` with the placeholders filled that `takes` agrees to, and report those that have no text value.

        `takes` itself reports those that it refuses.
        """
        if not self.values or self.are_spent or "{{" not in text:
            return text

        def replace(match: re.Match[str]) -> str:
            name, value = match[1], self.values.get(match[1])
            if not isinstance(value, str):
                message = f"{match[0]} has no text value in params or sweep, and is kept as written"
                self.report.add(Code.PLACEHOLDER_KEPT, at, message, f"set params.{name}, or check the spelling")
            elif takes(name):
                self.used.add(name)
                return escape(self.filled.add(value, at))
            self._kept.add(name)
            return match[0]

        return _PLACEHOLDER.sub(replace, text)

    @staticmethod
    def named_in(text: str) -> list[str]:
        return _PLACEHOLDER.findall(text)

    @staticmethod
    def placeholders_in(text: str) -> Iterator[re.Match[str]]:
        """Yield each placeholder, with its name as the first group."""
        return _PLACEHOLDER.finditer(text)

    def left_in(self, text: str, spec: str) -> list[str]:
        """Return the placeholders of a final text that are not yet reported.

        Those that a value brought in are text, and so are the profile's braces for another program.
        """
        return [
            match[0]
            for match in _PLACEHOLDER.finditer(text)
            if match[1] not in self._kept
            and (match[1] in self.values or match[0] in spec)
            and not mentions(self.values, match[0])
        ]

    def used_by_job(self) -> set[str]:
        """Return the names of the parameters that this job uses. A task that uses no swept value is emitted once."""
        return self._by_this_job | self._by_every_job


def _rows(options: Options) -> tuple[int, Iterable[Map]]:
    """Return the number of a sweep's combinations, which is known before they are made, and the combinations."""
    sweep = options.sweep
    if isinstance(rows := options.values.get(Options.sweep.key), Seq):
        distinct = {frozenset(row.items()): row for row in rows}
        return len(distinct), distinct.values()
    choices = {name: dict(zip(values, values.items_at, strict=True)) for name, values in sweep.items()}

    def row_of(chosen: tuple[str, ...]) -> Map:
        row = Map(sweep.at)
        for name, value in zip(choices, chosen, strict=True):
            row.put(name, value, sweep.key_at(name), choices[name][value])
        return row

    return prod(map(len, choices.values())), map(row_of, product(*choices.values()))


def count_combinations(options: Options) -> int:
    return _rows(options)[0]


def combinations(options: Options, report: Report) -> Iterator[Parameters]:
    if not options.sweep:
        yield Parameters(options.params, {}, report)
        return
    size, rows = _rows(options)
    if size > limits.SWEEP_JOBS:
        message = f"the sweep has {min(size, 10**18):,} combinations; the limit is {limits.SWEEP_JOBS:,}"
        raise InputError(
            Code.OVER_LIMIT, options.where(Options.sweep), message, "sweep fewer values, or use an Experiment's array"
        )
    for row in rows:
        yield Parameters(overlay(options.params, row), dict(row), report)
