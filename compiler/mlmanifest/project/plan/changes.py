"""The changes of a plan: what a sync would start, stop and keep, in a reviewer's words."""

from collections.abc import Iterator
from typing import NamedTuple

from mlmanifest.diagnostics import listing, some
from mlmanifest.documents.data import Json, dig, texts_in
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.plain import CLAIM, CONFIG_MAP
from mlmanifest.kinds.sizes import size_of, total_of
from mlmanifest.kube import marks
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.groups import api_group
from mlmanifest.pipeline.emit.summary import RunSummary
from mlmanifest.project.directory.state import Run, State
from mlmanifest.project.plan.causes import Cause, Causes
from mlmanifest.project.plan.chains import Step, steps_of
from mlmanifest.project.plan.edits import effect_of, lost_waits
from mlmanifest.project.plan.fields import object_fields, run_fields

MAY_BE_KILLED = "it is killed if it is still running"
"""The reason that is given for the plain deletion of a run."""


class Change(NamedTuple):
    action: str
    """The word for what a sync does to the run or the object.

    It is start, delete, no-restart or edit for a run, and create, update, remove or leave for anything else.
    """
    kind: str
    name: str
    namespace: str
    pods: int
    gpus: int
    summary: str
    fields: list[str]
    command: str | None = None
    is_harmful_edit: bool = False
    cause: Cause | None = None

    @property
    def stops_work(self) -> bool:
        """Return whether the change would stop the work of a run that is at work."""
        return self.action == "delete" or self.is_harmful_edit


class Plan(NamedTuple):
    directory: str
    changes: list[Change]
    unchanged_runs: int
    before: tuple[int, int]
    after: tuple[int, int]
    """The numbers of pods and of GPUs after the sync."""
    steps: list[Step]

    def including(self, unread: list[RunSummary]) -> "Plan":
        """Return the plan with these unchanged runs counted in, which were in neither of its states."""
        pods, gpus = total_of([pods for run in unread if run.contents for pods in run.contents.pod_sets])
        before, after = ((size[0] + pods, size[1] + gpus) for size in (self.before, self.after))
        return self._replace(unchanged_runs=self.unchanged_runs + len(unread), before=before, after=after)


def plan_of(directory: str, old: State, new: State, causes: Causes) -> Plan:
    changes = [*_run_changes(old, new, causes), *_other_changes(old, new), *_claim_changes(old, new)]
    changes.sort(key=lambda change: change.action != "delete" or change.cause not in ("cancel", "stranded"))
    unchanged = sum(key in old.runs and old.runs[key].objects == run.objects for key, run in new.runs.items())
    actions = {(change.namespace, change.name): change.action for change in changes if change.action != "delete"}
    dropped = {job.name for jobs in causes.retired.values() for job in jobs if job.is_dropped}
    return Plan(directory, changes, unchanged, old.size, new.size, steps_of(list(new.runs.values()), actions, dropped))


def _of_run(action: str, run: Run, summary: str, fields: list[str], command: str | None = None) -> Change:
    return Change(action, run.kind, run.name, run.namespace, *run.size, summary, fields, command)


def replacements(old: State, new: State) -> dict[tuple[str, str, str], Run]:
    """Return, for each new run that replaces an old one, the run that it takes the place of.

    Among several of one file, the most alike are paired.
    """
    gone: dict[str, list[Run]] = {}
    for key in sorted(old.runs.keys() - new.runs.keys()):
        gone.setdefault(old.runs[key].file, []).append(old.runs[key])
    candidates = [
        (was.name != run.name, len(run_fields(was, run)) if len(gone[run.file]) > 1 else 0, key, was)
        for key, run in new.runs.items()
        if key not in old.runs
        for was in gone.get(run.file, ())
    ]
    pairs, taken = {}, set()
    for *_, key, was in sorted(candidates, key=lambda candidate: candidate[:3]):
        if key not in pairs and was[:3] not in taken:
            pairs[key] = was
            taken.add(was[:3])
    return pairs


def _reshaped(was: Run, run: Run, devices: Devices) -> Iterator[Change]:
    gained, lost = was.reshaped_as(run)
    for action, objects, summary in (
        ("start", gained, f"a new part of the existing run {run.name}"),
        ("delete", lost, f"the run {run.name} loses it, and is killed or stranded if it is still running"),
    ):
        for item in objects:
            name = str(dig(item, "metadata", "name"))
            yield Change(action, str(item.get("kind")), name, run.namespace, *size_of([item], devices), summary, [])


def _why_it_starts(was: Run | None, run: Run, old: State) -> str:
    if run.is_schedule:
        return f"a schedule in place of {was.name}" if was else "a new schedule; these are the pods of each tick"
    if was is None:
        return "a new job"
    if was.is_schedule:
        return f"one run, at once, in place of the schedule {was.name}"
    changed = [name for name in run.after if name not in was.after]
    is_new = {other.name for other in old.runs.values()}.isdisjoint(changed) if changed and was.after else False
    cause = f", as it comes after {'the new ' if is_new else ''}{listing(changed[:3])}"
    return f"replaces {was.name}" + (cause if changed else "")


def _run_changes(old: State, new: State, causes: Causes) -> Iterator[Change]:
    gone = {key[:2]: causes.of_leaving(run) for key, run in old.runs.items() if key not in new.runs}
    replaced, retired = replacements(old, new), {place for place, cause in gone.items() if cause}
    raised, following = causes.reruns(old, new, replaced)
    for key, run in new.runs.items():
        if key not in old.runs:
            was = replaced.get(key)
            start = _start(was, run, old, is_raised=run.name in raised, is_following=run.name in following)
            yield start._replace(summary="it was retired, and starts again") if run.name in causes.ended else start
            if was and (run.name in raised or run.name in following):
                gone[was.namespace, was.name] = "rerun"
        elif parts := list(_reshaped(old.runs[key], run, new.devices)):
            yield from parts
        elif (lost := lost_waits(old.runs[key], run, retired)) and old.runs[key].embedded == run.embedded:
            yield _waiting_for_less(run, {name: gone[run.namespace, name] for name in lost})
        elif old.runs[key].objects != run.objects:
            effect = effect_of(old.runs[key], run)
            names = " ".join(f"{_resource(item)}/{dig(item, 'metadata', 'name')}" for item in run.objects)
            command = None if run.is_schedule else _deleting(run.namespace, names)
            change = _of_run(effect.action, run, effect.summary, run_fields(old.runs[key], run), command)
            yield change._replace(is_harmful_edit=effect.stops_work)
    for key, run in old.runs.items():
        if key not in new.runs:
            cause = gone[key[:2]]
            yield _of_run("delete", run, _why_it_leaves(run, cause, causes), [])._replace(cause=cause)


def _start(was: Run | None, run: Run, old: State, *, is_raised: bool, is_following: bool) -> Change:
    fields = run_fields(was, run) if was else []
    if not (is_raised or is_following):
        unseen = ["a value of the spec that its manifest does not show"] if was else []
        return _of_run("start", run, _why_it_starts(was, run, old), fields or unseen)
    summary = "it runs again" if is_raised else "it follows a step that runs again"
    return _of_run("start", run, summary + (f", and replaces {was.name}" if was else ""), fields)._replace(
        cause="rerun"
    )


def _waiting_for_less(run: Run, lost: dict[str, Cause | None]) -> Change:
    """Return the change of a step that stays, while runs that it waited for are retired or cancelled."""
    if done := [name for name, cause in lost.items() if cause == "retire"]:
        summary = f"it stays, and must have seen the end of {some(done)} by now"
        return _of_run("no-restart", run, summary, [])._replace(cause="retire")
    return _of_run("no-restart", run, f"it stays, and goes on without {some(lost)}", [])._replace(cause="cancel")


def _why_it_leaves(run: Run, cause: Cause | None, causes: Causes) -> str:
    work = "a run that it started" if run.is_schedule else "it"
    if cause == "retire":
        return (
            f"it is retired, and {work} is killed if it is still running"
            if run.is_schedule
            else "it is retired as a success, and leaves with its logs"
        )
    if cause == "stranded" and (job := causes.retirement_of(run)) and job.retirement:
        return f"it leaves too, as it needs {job.retirement.stranded_by}, which is cancelled"
    if cause == "cancel":
        return f"it is cancelled, which stops {work}"
    if cause:
        return f"its rerun takes its place, which stops {work}"
    return f"{work} is killed if it is still running" if run.is_schedule else MAY_BE_KILLED


def _deleting(namespace: str, names: str) -> str:
    return f"kubectl delete {f'-n {namespace} ' if namespace else ''}{names}"


def _resource(item: Json) -> str:
    return f"{item.get('kind')}.{api_group(item)}".lower().rstrip(".")


def _object_changes(
    old: dict[tuple[str, str, str], Json], new: dict[tuple[str, str, str], Json], devices: Devices
) -> Iterator[Change]:
    for key in sorted(old | new):
        (namespace, name, kind), before, after = key, old.get(key), new.get(key)
        size = size_of([after or before or {}], devices)
        if before is None or after is None:
            yield Change(
                "create" if after else "remove",
                kind,
                name,
                namespace,
                *size,
                "new" if after else "no spec asks for it",
                [],
            )
        elif before != after:
            yield Change(
                "update", kind, name, namespace, *size, _reach(before, after), object_fields(before, after, name)
            )


def _reach(before: Json, after: Json) -> str:
    kind = kind_of(after)
    if kind.is_runtime:
        return "the TrainJobs that start later get the edit"
    queues = {str(dig(item, "metadata", "labels", marks.KUEUE_QUEUE)) for item in (before, after)}
    if kind.lifetime == "service" and len(queues) > 1:
        return "Kueue refuses another queue while it has ready pods, so delete it before the sync"
    return "in place" if kind.pod_revision(before) == kind.pod_revision(after) else "its pods restart"


def _other_changes(old: State, new: State) -> Iterator[Change]:
    """Yield the changes of the objects that are neither runs nor claims.

    The change of a ConfigMap names the runs that read it. They keep their names, so nothing else shows that they are
    affected.
    """
    for change in _object_changes(old.others, new.others, new.devices):
        key = change.namespace, change.name, change.kind
        if change.action == "remove" and kind_of(old.others[key]).holds_data:
            change = _left(change, _resource(old.others[key]))
        elif change.action == "remove" and marks.is_device_template(old.others[key]):
            change = change._replace(action="leave", summary="left behind, for the runs that were created with it")
        if change.kind == CONFIG_MAP.name and change.action != "create":
            kept = (key for key, run in new.runs.items() if key in old.runs and run.namespace == change.namespace)
            if readers := [key[1] for key in kept if any(_reads(side.runs[key], change.name) for side in (old, new))]:
                effect = "gets the new text under its old name" if change.action == "update" else "cannot start"
                runs = listing(readers[:3]) + (", ..." if len(readers) > 3 else "")
                change = change._replace(summary=f"{change.summary}; a queued or retried run {effect}: {runs}")
        yield change


def _reads(run: Run, config_map: str) -> bool:
    references = (path[-2:] for path, text in texts_in(run.objects) if text == config_map)
    return any(
        path in (("configMap", "name"), ("configMapRef", "name"), ("configMapKeyRef", "name")) for path in references
    )


def _claim_changes(old: State, new: State) -> Iterator[Change]:
    before, after = ({(*key, CLAIM.name): claim for key, claim in state.claims.items()} for state in (old, new))
    for change in _object_changes(before, after, new.devices):
        yield _left(change, "pvc") if change.action == "remove" else change


def _left(change: Change, resource: str) -> Change:
    command = _deleting(change.namespace, f"{resource}/{change.name}")
    summary = "left behind with its data; Argo CD and Flux do not prune it"
    return change._replace(action="leave", summary=summary, command=command)
