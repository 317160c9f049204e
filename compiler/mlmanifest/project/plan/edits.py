"""The effects of an edit on a run that keeps its name."""

from collections.abc import Iterator
from itertools import product
from math import inf
from typing import NamedTuple

from mlmanifest.diagnostics import listing
from mlmanifest.documents.data import Json, dig, entries
from mlmanifest.kinds import kind_of, pod_sets
from mlmanifest.kube import marks
from mlmanifest.project.directory.state import Run


class Effect(NamedTuple):
    action: str
    summary: str
    stops_work: bool


def effect_of(was: Run, run: Run) -> Effect:
    if run.is_schedule:
        lost = _lost_by_a_tick(was, run)
        summary = "the ticks to come get the edit" + (
            f", but one that is under way loses {listing(lost)}" if lost else ""
        )
        return Effect("update", summary, bool(lost))
    if harm := next(_harms(was, run), None):
        return Effect("edit", f"it keeps its name, but {harm}", True)
    if run.is_create_once:
        summary = "its manifest changed, but a run that exists keeps the old one"
        if gone := stale_waits(was, run):
            summary += f", and so waits for {gone}, which is replaced"
        if any(_deadline(new) < _deadline(old) for old, new in zip(was.jobs, run.jobs, strict=False)):
            summary += "; only kubectl apply gives it the deadline, and so kills it if it has run that long"
        return Effect("no-restart", summary, False)
    if any(kind_of(job).refuses_edits for job in run.jobs):
        reach = "the cluster refuses most edits of this kind"
    elif _queues(was) != _queues(run):
        reach = "Kueue refuses another queue for a job that has started"
    else:
        reach = "only pods created later get the edit"
    return Effect("edit", f"it keeps its name and does not restart: {reach}", False)


def stale_waits(was: Run, run: Run) -> str:
    """Return, in words, the objects that an existing Workflow waits for and that a new target has replaced."""
    gone = was.awaited - run.awaited if run.is_create_once and run.awaited - was.awaited else set()
    return listing(f"{kind} {name}" for kind, name in sorted(gone)) if gone else ""


def lost_waits(was: Run, run: Run, gone: set[tuple[str, str]]) -> list[str]:
    """Return those of the runs that are `gone` for which the Workflow that was created for a step may still wait."""
    if not run.is_create_once or was.awaited <= run.awaited:
        return []
    return [name for name in run.after if (run.namespace, name) in gone]


def _harms(was: Run, run: Run) -> Iterator[str]:
    for old, new in zip(was.jobs, run.jobs, strict=False):
        annotations = dig(new, "metadata", "annotations") or {}
        # Flux never applies a job again that is created once.
        if marks.is_forced_by_argo(annotations) or (marks.is_forced_by_flux(annotations) and not run.is_create_once):
            yield "its annotation lets a sync delete it and run it again"
        if run.is_create_once:
            continue
        if _setting(new, "suspend") and not _setting(old, "suspend"):
            yield "it is suspended, which deletes its pods"
        if _deadline(new) < _deadline(old):
            yield "a deadline counts from its start, so it is killed at once if it has run that long"
        counts = {pods.role: pods.pods for pods in pod_sets(new)}
        if run.size[0] < was.size[0] or any(counts.get(pods.role, 0) < pods.pods for pods in pod_sets(old)):
            yield "it loses pods, unless the cluster refuses the edit"


def _setting(job: Json, key: str) -> object:
    return dig(job, "spec", "runPolicy", key) or dig(job, "spec", key)


def _deadline(job: Json) -> float:
    return seconds if isinstance(seconds := _setting(job, "activeDeadlineSeconds"), int) else inf


def _queues(run: Run) -> list[object]:
    return [dig(job, "metadata", "labels", marks.KUEUE_QUEUE) for job in run.jobs]


def _lost_by_a_tick(was: Run, run: Run) -> list[str]:
    """Return, in words, the objects and rights that an edit takes from a tick that is under way.

    Ticks share the objects that stand beside their schedule.
    """
    lost = [f"its {item.get('kind')} {dig(item, 'metadata', 'name')}" for item in was.lacking_in(run)]
    resources = sorted({resource for resource, _, _ in _rights(was) - _rights(run)})
    return lost + ([f"its rights to {listing(resources)}"] if resources else [])


def _rights(run: Run) -> set[tuple[str, ...]]:
    """Return the rights that a run's objects grant, each as a resource, a verb and an account."""

    def texts(holder: object, key: str) -> list[str]:
        return [str(value) for _, value in entries(dig(holder, key))]

    accounts = [subject for item in run.objects for subject in texts(item, "subjects")]
    rules = (rule for item in run.objects for _, rule in entries(item.get("rules")))
    return {right for rule in rules for right in product(texts(rule, "resources"), texts(rule, "verbs"), accounts)}
