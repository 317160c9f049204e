"""The rows of `status`: the runs of a dump, joined with those that the specs ask for."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from mlmanifest.diagnostics import some
from mlmanifest.kinds import KINDS, kind_of
from mlmanifest.kinds.sizes import size_of, total_of
from mlmanifest.kube import marks
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.live import text_at
from mlmanifest.kube.status import RunState
from mlmanifest.pipeline.emit.manifest import by_file
from mlmanifest.pipeline.run import Compilation
from mlmanifest.project.status.causes import Cause
from mlmanifest.project.status.diagnosis import cause_of
from mlmanifest.project.status.dump import Dump
from mlmanifest.project.status.failures import RERUN, RERUN_INDEXES
from mlmanifest.project.status.live_runs import LiveRun, live_runs

_ORDER: tuple[RunState, ...] = ("failed", "unknown", "absent", "queued", "running", "waiting", "finished")


class Asked(NamedTuple):
    """A run, a schedule or a server that a spec asks for."""

    name: str
    job: str
    namespace: str
    path: str
    """The file or the chart of its spec."""
    resources: tuple[str, ...]
    """The resources that a dump must list to show it. The first is that of the object which is applied."""
    queue: str
    size: tuple[int, int]
    is_rendered: bool = True


def asked_for(compilation: Compilation) -> Iterator[Asked]:
    """Yield the runs of the specs, retired ones too, and their servers and the jobs that only pass through."""
    files = by_file(compilation.result.manifests)
    for path, run in compilation.runs:
        if run.contents:
            resources, size = run.contents.resources, total_of(run.contents.pod_sets)
        else:
            kinds = [kind_of(manifest.data) for file in run.files for manifest in files.get(file, ())]
            resources, size = [name for kind in kinds if kind.starts_jobs for name in kind.dumped_resources], (0, 0)
        yield Asked(
            run.listed_name,
            run.listed_stem,
            run.namespace,
            path,
            tuple(resources),
            run.queue or "",
            size,
            run.is_rendered,
        )
    with_pods = {kind.name for kind in KINDS.values() if kind.lifetime != "none"}
    for manifest in compilation.result.manifests:
        if manifest.kind in with_pods and not manifest.file.startswith("jobs/"):
            data = manifest.data
            resources, size = kind_of(data).dumped_resources, size_of([data], compilation.devices)
            yield Asked(
                manifest.name, manifest.name, manifest.namespace, manifest.sources[0], tuple(resources), "", size
            )


class Row(NamedTuple):
    name: str
    job: str
    namespace: str
    state: RunState
    size: tuple[int, int]
    queue: str = ""
    live: LiveRun | None = None
    cause: Cause | None = None
    asked: Asked | None = None
    """The job of the specs that this is a run or a trial of."""

    def label(self, key: str) -> str:
        return self.live.top.label(key) if self.live else ""

    @property
    def trial(self) -> str:
        return self.label(marks.TRIAL_LABEL)

    @property
    def is_ours(self) -> bool:
        return self.asked is not None or bool(self.live and marks.is_managed(self.live.top.data))

    @property
    def is_current(self) -> bool:
        """Return whether its spec asks for this very run."""
        return self.asked is not None and self.asked.name == self.name and self.asked.is_rendered

    @property
    def needs_person(self) -> bool:
        if self.cause and self.cause.reason == "step-failed":
            return False
        return self.state == "failed" or bool(self.cause and self.cause.code.severity == "warning")

    @property
    def why(self) -> str:
        """Return in a few words what the run is doing, if its state does not say it all."""
        live = self.live
        if live is None:
            return "the cluster does not have it" if self.state == "absent" else "the dump does not show it"
        if self.cause:
            return ("its last tick: " if live.top.kind.is_schedule else "") + self.cause.brief
        if live.top.kind.is_schedule:
            return "a schedule"
        if self.state == "waiting" and live.workflow:
            return f"it waits for {some(marks.after_of(live.workflow.data))}"
        if self.state == "queued" and live.wanted:
            events = (event for member in live.current for event in live.dump.events_of(member.pod)[::-1])
            return next((event.message for event in events if event.reason == "Unhealthy"), "its pods are starting")
        if live.array and (self.state == "running" or (self.state == "finished" and live.array.chosen)):
            return live.array.words
        if self.asked and not (self.is_current or self.trial):
            why = "it is retired" if self.asked.name == self.name else f"its spec now asks for {self.asked.name}"
            return why if self.state == "finished" else f"{why}, but no sync and no kubectl has deleted it yet"
        return ""

    @property
    def fix(self) -> str:
        """Return the fix for its cause, with the way to start again that a run, a trial or a server has."""
        fix = (self.cause.fix or "") if self.cause else ""
        if self.trial:
            return fix.replace(RERUN_INDEXES, "mend the cause, and try it again").replace(
                "mlmanifest rerun", "kubectl mlm try"
            )
        return fix.removesuffix(f"; {RERUN}") if self.live and self.live.is_server else fix

    @property
    def caveat(self) -> str:
        """Return why today's spec may not be what it runs, as a clause to follow its name."""
        if self.live and (keys := text_at(self.live.top.data, "metadata", "annotations", marks.TRIAL_SET)):
            return f", which was tried with --set {keys}"
        is_older = self.asked and self.asked.name != self.name and not self.trial
        return ", which was started before an edit of this spec" if is_older else ""

    def answers_to(self, pattern: str) -> bool:
        names = [self.name, self.job, *filter(None, (self.trial, self.label(marks.COMPONENT_LABEL)))]
        if "/" in pattern:
            names = [f"{self.namespace}/{name}" for name in names]
        return pattern in names or fnmatchcase(names[1], pattern)


def rows_of(dump: Dump, asked: Sequence[Asked], expected: Sequence[Asked], devices: Devices) -> list[Row]:
    """Return a row for each run of the dump and each of `expected` that it lacks, with those that need a person first.

    `asked` are all the jobs whose specs are known.
    """
    by_job: dict[str, list[Asked]] = {}
    for item in asked:
        by_job.setdefault(item.job, []).append(item)
        by_job.setdefault(item.name, []).append(item)
    runs = list(live_runs(dump))
    by_name = {(run.namespace, run.name): run for run in runs}
    rows = []
    for run in runs:
        job = run.top.label(marks.JOB_LABEL) or run.name
        own = by_job.get(text_at(run.top.data, "metadata", "annotations", marks.TRIAL_OF) or job, ())
        fitting = [item for item in own if item.namespace in ("", run.namespace) or run.top.label(marks.TRIAL_LABEL)]
        match = min(fitting, key=lambda item: item.name != run.name, default=None)
        size = run.size(devices) if run.jobs or not match else match.size
        queue = run.queue or (match.queue if match and not run.jobs else "")
        rows.append(Row(run.name, job, run.namespace, run.state, size, queue, run, cause_of(run, by_name), match))
    seen = {(namespace, row.name) for row in rows for namespace in (row.namespace, "")}
    namespaces = {namespace for _, namespace in dump.covered}
    for item in {(item.namespace, item.name): item for item in expected if item.is_rendered}.values():
        if (item.namespace, item.name) not in seen:
            places = [item.namespace] if item.namespace else namespaces
            is_covered = item.resources and any((item.resources[0], place) in dump.covered for place in places)
            state: RunState = "absent" if is_covered else "unknown"
            rows.append(Row(item.name, item.job, item.namespace, state, item.size, item.queue, asked=item))
    return sorted(rows, key=lambda row: (not row.needs_person, _ORDER.index(row.state), row.namespace, row.name))
