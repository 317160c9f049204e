"""The rules that Kueue's webhooks have for every kind of job that names a queue."""

from collections.abc import Iterator

from mlmanifest.documents.data import FieldPath, Json, dig
from mlmanifest.documents.finding import Finding, refusal
from mlmanifest.kube.go_values import FALSE_WORDS, TRUE_WORDS, whole_number
from mlmanifest.kube.marks import KUEUE_GROUP, KUEUE_QUEUE, KUEUE_TOPOLOGY
from mlmanifest.kube.names import is_qualified_name, is_subdomain
from mlmanifest.kube.pod_sets import PodSet

_MOST_POD_SETS = 18
_TIME_LIMIT = "kueue.x-k8s.io/max-exec-time-seconds"
PREFERRED = "kueue.x-k8s.io/podset-preferred-topology"
ANYWHERE = "kueue.x-k8s.io/podset-unconstrained-topology"
SLICE = "kueue.x-k8s.io/podset-slice-required-topology"
SLICE_SIZE = "kueue.x-k8s.io/podset-slice-size"


def webhook_findings(job_path: FieldPath, labels: Json, pods: list[PodSet]) -> Iterator[Finding]:
    """Yield what Kueue refuses in a job with these labels, which lies at that path of its object."""
    if not is_subdomain(labels[KUEUE_QUEUE]):
        yield refusal(
            (*job_path, "metadata", "labels", KUEUE_QUEUE), "no queue can have this name", "name a LocalQueue"
        )
    if whole_number(labels.get(_TIME_LIMIT, "1")) < 1:
        yield refusal(
            (*job_path, "metadata", "labels", _TIME_LIMIT), "Kueue takes a number of seconds", "write it as '3600'"
        )
    if len(pods) > _MOST_POD_SETS:
        message = f"Kueue admits at most {_MOST_POD_SETS} kinds of pod, and the job has {len(pods)}"
        yield refusal((*job_path, "metadata", "labels", KUEUE_QUEUE), message, "merge some of them")
    for pod in pods:
        for found in (*_topology(_annotations(pod), pod.pods), *_group(pod, pods)):
            yield found.under(*pod.path, "metadata", "annotations")


def _annotations(pod: PodSet) -> Json:
    return dig(pod.template, "metadata", "annotations") or {}


def _topology(notes: Json, pods: int) -> Iterator[Finding]:
    for key in [key for key in (KUEUE_TOPOLOGY, PREFERRED, ANYWHERE) if key in notes][1:]:
        yield refusal((key,), "Kueue takes one of required, preferred and unconstrained topology", "keep one")
    for key in (KUEUE_TOPOLOGY, PREFERRED, SLICE):
        if key in notes and not is_qualified_name(notes[key]):
            yield refusal((key,), "Kueue takes the key of a node label", "write it as kubernetes.io/hostname")
    if notes.get(ANYWHERE, "true") not in (*TRUE_WORDS, *FALSE_WORDS):
        yield refusal((ANYWHERE,), "Kueue takes true or false", "write one of them")
    for key, other in ((SLICE, SLICE_SIZE), (SLICE_SIZE, SLICE)):
        if key in notes and other not in notes:
            yield refusal((key,), f"Kueue takes it only with {other}", "add that, or remove it")
    if SLICE_SIZE in notes and not 0 < whole_number(notes[SLICE_SIZE]) <= pods:
        yield refusal((SLICE_SIZE,), f"a slice holds from 1 to all {pods} of these pods", "change it")


def _group(pod: PodSet, pods: list[PodSet]) -> Iterator[Finding]:
    notes = _annotations(pod)
    if KUEUE_GROUP not in notes:
        return
    members = [other for other in pods if _annotations(other).get(KUEUE_GROUP) == notes[KUEUE_GROUP]]
    levels = {(_annotations(member).get(KUEUE_TOPOLOGY), _annotations(member).get(PREFERRED)) for member in members}
    if notes[KUEUE_GROUP].isdecimal():
        yield refusal((KUEUE_GROUP,), "a group's name cannot be a number", "rename it")
    elif SLICE in notes or len(levels) > 1 or (None, None) in levels:
        message = "a group's pods need the same required or preferred topology, and no slices"
        yield refusal((KUEUE_GROUP,), message, "make their annotations agree")
    elif len(members) != 2 or all(member.pods != 1 for member in members):
        yield refusal((KUEUE_GROUP,), "Kueue groups one leader with one set of workers, and nothing else", "remove it")
