"""The one cause that best tells why a run waits or has failed, from all that a dump shows of it."""

from collections.abc import Mapping

from mlmanifest.diagnostics import some
from mlmanifest.kinds.argo import failed_task, needs_only_ends
from mlmanifest.kube import marks
from mlmanifest.project.status.causes import Cause
from mlmanifest.project.status.dump import EVENTS, PODS, LiveObject
from mlmanifest.project.status.failures import failed_indexes, failure_of, final_failure, first_failure, is_failing
from mlmanifest.project.status.live_runs import LiveRun
from mlmanifest.project.status.obstacles import pod_obstacle, queue_holdup, refusal
from mlmanifest.schedulers.admission import WORKLOADS

_PATIENCE = 120
"""The seconds within which a controller that runs has given a new object a status."""


def cause_of(run: LiveRun, others: Mapping[tuple[str, str], LiveRun]) -> Cause | None:
    """Return what is the matter with a run, or None if nothing is. `others` are all runs, by namespace and name."""
    state = run.state_of_work
    if state in ("finished", "unknown") or not (run.jobs or run.workflow):
        return None
    if run.workflow and not run.jobs:
        return _of_step(run, run.workflow, others)
    states = {run.dump.state_of(job) for job in run.jobs}
    if "failed" in states or is_failing(run):
        return final_failure(run)
    if state == "failed":
        return _of_step(run, run.workflow, others) if run.workflow else final_failure(run)
    if states == {"finished"}:
        return None
    setback = failed_indexes if run.array else _restart
    return queue_holdup(run) or pod_obstacle(run) or refusal(run) or setback(run) or _unexplained(run)


def _of_step(run: LiveRun, workflow: LiveObject, others: Mapping[tuple[str, str], LiveRun]) -> Cause | None:
    """Return why a step has no job, if that is not just because its turn has not come."""
    before = (others.get((run.namespace, name)) for name in marks.after_of(workflow.data))
    failed = [other.name for other in before if other and other.state == "failed"]
    verb, message = failed_task(workflow.status)
    has_failed = run.state_of_work == "failed"
    if failed and not needs_only_ends(workflow.data):
        fix = "mlmanifest rerun runs that step again, and this one follows"
        return Cause("step-failed", f"it needs {some(failed)}, which failed", "", fix, ("after",))
    if has_failed and verb == "after":
        fix = "mlmanifest rerun runs that step again, and this one follows"
        return Cause("step-failed", "a step before it failed or is missing", message, fix, ("after",))
    if has_failed and message:
        fix = "change what this names, such as the rights of the Workflow's ServiceAccount; then use mlmanifest rerun"
        return Cause("cannot-start", "its Workflow failed", message, fix, ("after",))
    if has_failed:
        return Cause(
            "step-failed", "its Workflow failed, and it has no job", "", "mlmanifest rerun runs it again", ("after",)
        )
    return pod_obstacle(run) or _untouched(run, workflow)


def _restart(run: LiveRun) -> Cause | None:
    """Return why an attempt has failed, if the next one has not yet got all its pods."""
    is_restarting = any(part.kind.is_restarting(part.status) for part in run.parts)
    if run.ready >= run.wanted and not is_restarting:
        return None
    unready = [member for member in run.current if not member.pod.is_ready]
    replaced = {member.rank for member in unready if member.attempt}
    failed = [member for member in unready if failure_of(member)] or [it for it in run.members if it.rank in replaced]
    cause = first_failure(failed)
    if cause is None:
        return Cause("restarting", "it is restarting", "", "wait", ("retries",)) if is_restarting else None
    if cause.reason == "crashed" and not run.is_server:
        return cause._replace(reason="restarting", brief=f"an attempt has failed, as {cause.brief}")
    return cause


def _untouched(run: LiveRun, job: LiveObject) -> Cause | None:
    if job.status or run.pods or not job.created or run.dump.now - job.created < _PATIENCE:
        return None
    fix = f"see that the controller of {job.kind.name} runs and watches this namespace, or use another target"
    return Cause("cannot-start", "no controller has taken it up", "", fix)


def _unexplained(run: LiveRun) -> Cause | None:
    """Return that the dump does not show why a run lacks pods, unless they are just starting or it wants none."""
    has_events = (EVENTS, run.namespace) in run.dump.covered
    if run.state_of_work == "running" or not run.wanted or (run.pods and has_events):
        return None
    if cause := _untouched(run, run.jobs[0]) if has_events else None:
        return cause
    lacks_pods = not run.pods and (PODS, run.namespace) in run.dump.covered
    return Cause("unknown", "it has no pods yet" if lacks_pods else "the dump does not show why it waits", "", "")


def lacking(run: LiveRun, cause: Cause | None) -> list[str]:
    """Return what a dump lacks that would say more of a run."""
    if run.state_of_work == "finished" or not run.jobs or (cause and cause.reason != "unknown"):
        return []
    wanted = {"pods": PODS} | ({"events": EVENTS} if cause else {})
    wanted |= {"Workloads": WORKLOADS} if run.is_suspended else {}
    return [word for word, resource in wanted.items() if (resource, run.namespace) not in run.dump.covered]
