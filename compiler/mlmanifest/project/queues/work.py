"""The work that a sync would bring to a cluster: the runs that it starts, and the servers that it makes or resizes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from mlmanifest.documents.data import Json
from mlmanifest.pipeline.emit.reading import with_created
from mlmanifest.pipeline.emit.summary import RunSummary
from mlmanifest.pipeline.run import Compilation
from mlmanifest.project.queues.peaks import peak
from mlmanifest.quotas.asks import Ask, asks_in

Name = tuple[str, str]
"""A namespace and a name."""


class Work(NamedTuple):
    ask: Ask
    file: str
    """Its file in the output directory."""
    spec: str
    """The path of its spec, if it is a run, with the name of its step."""
    is_scheduled: bool
    starts_later: bool = False
    """Whether it has yet to wait for an earlier run."""
    is_there: bool = False
    """Whether a dump shows that the cluster has it already."""

    @property
    def name(self) -> Name:
        return self.ask.namespace, self.ask.name


class WorkReader:
    """The reader of what the objects of a compilation's files ask for."""

    def __init__(self, compilation: Compilation, related: Sequence[Json]) -> None:
        self.devices, self.related = compilation.devices, related
        self._runs: dict[str, list[RunSummary]] = {}
        for _, run in compilation.runs:
            for file in run.files if run.is_rendered else ():
                self._runs.setdefault(file, []).append(run)
        self._typed: dict[str, list[Ask]] = {}
        for item in compilation.asks:
            self._typed.setdefault(item.file, []).append(item.ask)

    def work_of(self, file: str, objects: list[Json]) -> list[Work]:
        """Return the work of some objects of one file. Each step of a schedule is a piece of its own."""
        read = asks_in(with_created(objects, file), self.related, self.devices)
        is_scheduled, runs = any(ask.lifetime == "schedule" for ask in read), self._runs.get(file, [])
        # Only the compiler's own asks know their GPU types.
        typed = [ask for own in dict.fromkeys((file, *(run.file for run in runs))) for ask in self._typed.get(own, ())]
        names = {ask[:2] for ask in read}
        asks = [ask for ask in typed if ask[:2] in names or (is_scheduled and ask.lifetime == "run")] or read
        spec = runs[0].spec if len(runs) == 1 else None
        title = spec.path + (f", step {spec.step}" if spec.step else "") if spec else ""
        return [Work(ask, file, title, is_scheduled) for ask in asks if ask.working]


class Order(NamedTuple):
    """The runs that each run comes after, among new work and the runs that stay."""

    after: Mapping[Name, Iterable[Name]]

    @staticmethod
    def of(work: Iterable[Work], others: Iterable[tuple[str, str, Iterable[str]]]) -> "Order":
        """Return the order of this work, and of other runs that are given by namespace, name and earlier runs."""
        runs = (*others, *((*item.name, item.ask.after) for item in work))
        return Order({(namespace, name): [(namespace, other) for other in after] for namespace, name, after in runs})

    def peak(self, work: Iterable[Work], weight: Callable[[Work], int]) -> int:
        return peak({item.name: weight(item) for item in work}, self.after)
