"""The summary of a built run, which is all that `plan`, `retire` and the checks across files ask of it."""

from collections.abc import Sequence
from typing import NamedTuple

from mlmanifest.diagnostics import Position
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.sizes import PodDemand, demands_of, is_referred_to, is_sized_elsewhere, pods_started
from mlmanifest.kube import marks
from mlmanifest.kube.demand import Devices
from mlmanifest.model.retirement import Retirement
from mlmanifest.model.shapes import Array
from mlmanifest.pipeline.targets.objects import Built
from mlmanifest.quotas.asks import Ask


class RunContents(NamedTuple):
    """The totals over the objects of one run, which spare `plan` from parsing its file."""

    objects: int
    resources: list[str]
    """The resources of its jobs, as kubectl calls them."""
    pod_sets: list[PodDemand]
    is_sized_elsewhere: bool
    """Whether those sizes hold only if no other file has a runtime or a claim of devices."""


class PlacedAsk(NamedTuple):
    """What a job, a server or another object asks of the quotas, and where it comes from."""

    file: str
    ask: Ask
    at: Position
    ignored: set[str]


class SpecPlace(NamedTuple):
    """The position and the form of a run's spec, which a command needs in order to write an option into it."""

    at: Position
    """The position of the map that takes its options. For a chart, that is its values."""
    path: str
    """The file or the chart that it was found in."""
    is_flat: bool
    """Whether its options stand at its top level."""
    step: str | None
    """The step of an Experiment that the run is of. A step can have options of its own."""
    has_one_job: bool
    """Whether it is of a sort that has one job, however it is edited."""
    ignored: set[str]


class RunSummary(NamedTuple):
    """One run that a spec asks for, whether it is rendered, retired, or a step that was not chosen."""

    name: str
    """The run's name. For a retired job that is the one on record, whatever its spec says now."""
    stem: str
    """The run's name without its hash."""
    uncut_stem: str
    """The stem as it would be if names could have any length."""
    listed_name: str
    """The name under which a plan lists the run. That is the name of its schedule, if it has one."""
    listed_stem: str
    """The name by which `done` lists the run. The steps of a schedule end together, under one name."""
    digest: str
    """The hash of what its spec says now."""
    entry: str | None
    """The entry of `done` for the run that its spec asks for now. It is None for a schedule, which has no one run."""
    namespace: str
    framework: str
    file: str
    at: Position
    spec: SpecPlace
    after: tuple[str, ...]
    may_fail: frozenset[str]
    """Those of the runs before it that need only end."""
    queue: str | None
    deadline: int | None
    swept: dict[str, tuple[str, Position]]
    folder: str | None
    """The folder of a store that is named after its spec."""
    reruns: int
    retirement: Retirement | None
    is_rendered: bool
    is_unasked: bool
    """Whether it is only a template's defaults, which no submission names."""
    contents: RunContents | None
    """The totals over the run's objects, or None unless it is rendered into a file that has nothing else."""
    array: Array | None = None

    @property
    def files(self) -> set[str]:
        """Return the files that may hold the run. A CronWorkflow has one under its own name."""
        return {self.file} if self.entry else {self.file, f"jobs/{self.listed_name}.yaml"}

    def would_run_as(self, name: str) -> bool:
        """Return whether its spec asks for a run of this name now, whatever is on record."""
        return name == (self.entry or self.listed_name).partition("@")[0]

    @property
    def is_dropped(self) -> bool:
        return self.retirement is not None and not self.retirement.has_succeeded

    @property
    def is_stranded(self) -> bool:
        """Return whether it is left out only because it needs a run that is dropped."""
        return bool(self.retirement and self.retirement.stranded_by)

    @property
    def differs_from_record(self) -> bool:
        """Return whether it is retired with a hash, and its spec has been edited since."""
        return bool(self.retirement and self.retirement.records and not self.retirement.is_for(self.digest))


def contents_of(own: Sequence[Built], embedded: Sequence[Built], devices: Devices) -> RunContents | None:
    """Return the sums over the objects of one job's file. `embedded` are those that a Workflow among them creates."""
    printed = [built.data for built in own]
    runs = {(item["metadata"].get("namespace"), marks.run_of(item)) for item in printed}
    if len(runs) != 1 or any(map(is_referred_to, printed)):
        return None
    objects = [*printed, *(built.data for built in embedded)]
    resources = [name for kind in map(kind_of, objects) if kind.starts_jobs for name in kind.dumped_resources]
    started = pods_started(objects, objects)
    return RunContents(len(own), resources, demands_of(started, devices, objects), is_sized_elsewhere(objects, started))
