"""The rules of the Job controller and of Kueue for a Job, and for the template of a CronJob."""

from collections.abc import Iterator

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import EACH, Json, dig
from mlmanifest.documents.finding import Finding, refusal
from mlmanifest.kinds.host_names import name_length
from mlmanifest.kube.go_values import FALSE_WORDS, TRUE_WORDS, whole_number
from mlmanifest.kube.kind import DEADLINE, deadline_in, lost_with_node
from mlmanifest.kube.marks import KUEUE_QUEUE
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.schedules import shortest_gap

_LONGEST_NAME = 63
CONDITION_STATUS = ("podFailurePolicy", "rules", EACH, "onPodConditions", EACH, "status")
_LEAST_PODS = "kueue.x-k8s.io/job-min-parallelism"
_EQUAL_COUNTS = "kueue.x-k8s.io/job-completions-equal-parallelism"


def name_findings(name: str, spec: Json, suffix: str, limit: int) -> Iterator[Finding]:
    """Yield what is wrong with a name of at most `limit` characters, if the Job is called by it and `suffix`."""
    if spec.get("completionMode") == "Indexed" and (completions := spec.get("completions", 1)):
        limit = min(limit, _LONGEST_NAME - len(f"{suffix}-{completions - 1}"))
        if "." in name:
            yield refusal(("metadata", "name"), "an Indexed Job's name becomes a host name", "write it with no dots")
    yield from name_length(name, limit)


def kueue_findings(job: Json, pods: list[PodSet]) -> Iterator[Finding]:
    """Yield what Kueue refuses in the annotations that only a Job can have."""
    if dig(job, "metadata", "labels", KUEUE_QUEUE) is None:
        return
    notes, spec, count = dig(job, "metadata", "annotations") or {}, job.get("spec", {}), sum(pod.pods for pod in pods)
    if _LEAST_PODS in notes and not 0 < whole_number(notes[_LEAST_PODS]) < count:
        message = f"Kueue takes a number above 0 and below the Job's {count} pods"
        yield refusal(("metadata", "annotations", _LEAST_PODS), message, "change it, or remove it")
    is_even = spec.get("completionMode") == "Indexed" and spec.get("parallelism", 1) == spec.get("completions", 1)
    if notes.get(_EQUAL_COUNTS, "false") not in (*FALSE_WORDS, *(TRUE_WORDS if is_even else ())):
        message = "Kueue takes true or false, and true only if the Job is Indexed and both counts are equal"
        yield refusal(("metadata", "annotations", _EQUAL_COUNTS), message, "change the Job, or remove it")


def overlap_findings(cron_spec: Json, *, has_gpus: bool) -> Iterator[Finding]:
    """Yield a finding for a CronJob with GPUs that does not say what to do if ticks overlap, though they can."""
    deadline, gap = deadline_in(dig(cron_spec, "jobTemplate", "spec")), shortest_gap(str(cron_spec.get("schedule")))
    can_overlap = not cron_spec.get("suspend") and (not deadline or (gap is not None and deadline > gap))
    if has_gpus and "concurrencyPolicy" not in cron_spec and can_overlap:
        message = "a tick starts whether or not the last has ended, so slow or Pending ones pile up, each with its GPUs"
        fix = f"set concurrencyPolicy: Forbid, and {DEADLINE} on the job, so that one that hangs does not stop the rest"
        yield Finding(("spec", "schedule"), message, fix, Code.TICKS_OVERLAP)


def on_preemption(spec: Json, *, takes_peers: bool) -> Finding | None:
    """Return why a Job with this spec fails when one of its pods is preempted, if it does."""
    rules = dig(spec, "podFailurePolicy", "rules") or ()
    action = next((rule.get("action") for rule in rules if _is_on_disruption(rule)), None)
    if action == "FailJob":
        why = "its podFailurePolicy fails it when a pod is preempted"
        return lost_with_node(why, "change that rule's action to Ignore")
    if spec.get("backoffLimitPerIndex", spec.get("backoffLimit")) != 0:
        return None
    if action != "Ignore":
        return lost_with_node("a preempted pod counts as a failure, and none is allowed")
    return lost_with_node("the other pods fail with the one that is lost, and have no retry") if takes_peers else None


def _is_on_disruption(rule: Json) -> bool:
    return any(condition.get("type") == "DisruptionTarget" for condition in rule.get("onPodConditions", ()))
