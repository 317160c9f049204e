"""The record of one file's runs, in which a job looks up those that it waits for."""

from collections.abc import Hashable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple, TypeVar

from mlmanifest.diagnostics import Code, InputError, Position, Report, listing, suggestion
from mlmanifest.kube.names import valid_name
from mlmanifest.model import Job
from mlmanifest.model.options import Awaited

T = TypeVar("T")


class Link(NamedTuple):
    """A run that others may wait for."""

    name: str
    spec: Position
    swept: dict[str, str]
    steps: dict[str, str]
    """The names of this run and of those that lead up to it, by the names of their steps."""
    is_emitted: bool
    is_scheduled: bool
    is_dropped: bool
    depth: int
    """The number of steps in the longest chain before it, retired ones included."""


class Wait(NamedTuple):
    """One job's wait for one run."""

    run: str
    is_dropped: bool
    needs_success: bool = True


def names_of(written: str, stem: str, step: str | None, spec_name: str, spec: Position) -> list[Hashable]:
    """Return all that `after` may call a job, whose name was `written` before it got its hash."""
    names = map(valid_name, filter(None, (written, stem, step, spec_name)))
    return [*dict.fromkeys(names), *([(spec, valid_name(step))] if step else [])]


def _meant(name: str, spec: Position, by_name: Mapping[Hashable, list[T]]) -> list[T]:
    """Return what a name in `after` refers to. A step of the same spec comes before anything else of that name."""
    return by_name.get((spec, valid_name(name))) or by_name.get(valid_name(name), [])


class Chain:
    def __init__(self, *, has_waits: bool = False) -> None:
        self.has_waits = has_waits
        self.runs: dict[str, Link] = {}
        self.by_name: dict[Hashable, list[Link]] = {}

    def add(self, written: str, job: Job, spec_name: str, spec: Position) -> None:
        if (run_name := job.recorded_name) in self.runs:
            return
        steps = steps_in(self.runs[name] for name in job.after) | {job.step or written: run_name}
        swept = job.identity.swept if job.identity else {}
        depth = max((self.runs[name].depth + 1 for name in job.after), default=0)
        run = self.runs[run_name] = Link(
            run_name, spec, swept, steps, job.is_emitted, job.is_scheduled, job.is_dropped, depth
        )
        for name in names_of(written, job.stem, job.step, spec_name, spec):
            self.by_name.setdefault(name, []).append(run)

    def waits(self, after: dict[str, Awaited], spec: Position, swept: dict[str, str]) -> list[Wait]:
        """Return the waits that `after` asks for in one combination of a sweep.

        Their runs must agree with it in each parameter that both sweep, and may have any value in the others.
        """
        found: dict[str, Wait] = {}
        for name, (at, needs_success) in after.items():
            runs = _meant(name, spec, self.by_name)
            fitting = [run for run in runs if all(swept.get(key, value) == value for key, value in run.swept.items())]
            if runs and not fitting:
                values = listing(f"{key}={value}" for key, value in swept.items() if key in runs[0].swept)
                raise InputError(Code.STEPS, at, f"'{name}' has no job for {values}", "sweep the same values in both")
            for run in fitting:
                if needs_success or run.name not in found:
                    found[run.name] = Wait(run.name, run.is_dropped, needs_success)
        return list(found.values())

    def runs_of(self, waits: Iterable[Wait]) -> list[Link]:
        return [self.runs[wait.run] for wait in waits]

    def knows(self, after: Iterable[str], spec: Position) -> bool:
        return all(_meant(name, spec, self.by_name) for name in after)


def steps_in(runs: Iterable[Link]) -> dict[str, str]:
    """Return the run of each step that is among these runs or leads up to them, except for steps with several runs."""
    found: dict[str, set[str]] = {}
    for run in runs:
        for step, name in run.steps.items():
            found.setdefault(step, set()).add(name)
    return {step: names.pop() for step, names in found.items() if len(names) == 1}


class Dependencies(NamedTuple):
    """The names that a spec offers to `after` and those that it waits for, which are known before any hash is."""

    spec: Position
    title: str
    names: list[Hashable]
    after: dict[str, Position]
    is_sound: bool


def in_order(specs: list[Dependencies], report: Report) -> list[int]:
    """Return the indexes of the specs, each after those that it waits for, and refuse unknown names and circles."""
    by_name: dict[Hashable, list[int]] = {}
    for index, spec in enumerate(specs):
        for name in dict.fromkeys(spec.names):
            by_name.setdefault(name, []).append(index)
    graph: dict[int, dict[int, Position]] = {}
    for index, spec in enumerate(specs):
        graph[index] = {other: at for name, at in spec.after.items() for other in _meant(name, spec.spec, by_name)}
        for name, at in spec.after.items():
            # A spec with an error of its own may be the one that is meant.
            if not _meant(name, spec.spec, by_name) and all(other.is_sound or other.after for other in specs):
                others = (other.title for other in specs if other is not spec and other.names)
                fix = f"{suggestion(name, others)} (it must be in this file, and end)"
                report.add(Code.UNDEFINED_NAME, at, f"there is no job or step '{name}' to wait for", fix)
    try:
        return list(TopologicalSorter(graph).static_order())
    except CycleError as error:
        circle: list[int] = error.args[1][::-1]
        message = "these wait for each other, so none would start: " + " after ".join(
            specs[index].title for index in circle
        )
        raise InputError(Code.STEPS, graph[circle[0]][circle[1]], message, "remove one from after") from None
