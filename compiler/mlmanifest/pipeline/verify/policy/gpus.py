"""The policy's rule `maxGpusPerJob`, which judges a job at its largest size and refuses what cannot be counted."""

from collections.abc import Iterator, Sequence

from mlmanifest.diagnostics import Code, counted
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.argo.task_pods import most_at_once
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.device_claims import claims_of, gpus_of_template
from mlmanifest.kube.gpus import PARTS_BY_KAI
from mlmanifest.model.profile import Profile
from mlmanifest.pipeline.verify.policy.pods import FoundPod, pods_started_by


class _UncountableError(Exception):
    """The error for GPUs that cannot be counted. Its arguments are the reason and the fix."""


def gpu_findings(objects: Sequence[Json], known: Sequence[Json], profile: Profile) -> Iterator[Finding]:
    """Yield a finding if the `objects` of one job or service can hold too many GPUs, or those cannot be counted."""
    most = profile.policy.most_gpus or 0
    try:
        shares = [share for item in objects for share in _shares(item, known, profile.devices)]
    except _UncountableError as error:
        reason, fix = error.args
        yield Finding((), f"the policy limits GPUs, and they cannot be counted, as {reason}", fix, Code.POLICY_GPUS)
        return
    if (total := sum(gpus for _, gpus in shares)) > most:
        pods = sum(pods for pods, _ in shares)
        message = f"this can hold {total:,} GPUs in {counted(pods, 'pod')}, and the policy allows {most:,}"
        yield Finding((), message, "use fewer pods, or fewer GPUs in each", Code.POLICY_GPUS)


def _shares(data: Json, known: Sequence[Json], devices: Devices) -> Iterator[tuple[int, int]]:
    """Yield, for each kind of pod that has GPUs, how many such pods there can be and how many GPUs they hold in all."""
    of_tasks = []
    for pod, in_runtime in pods_started_by(data, known):
        _check_claims(pod.spec, known, devices)
        for key in PARTS_BY_KAI:
            if dig(pod.metadata, "annotations", key):
                raise _UncountableError(f"the annotation {key} asks KAI for parts of them", "ask for whole GPUs")
        spec = pod.spec or {"containers": [container for _, container in pod.containers]}
        has_gpus = devices.held_by(1, spec, known)
        if in_runtime is not None and not pod.is_whole:
            trainer = dig(data, "spec", "trainer") or {}
            if "resourcesPerNode" not in trainer or (has_gpus and "numNodes" not in trainer):
                fix = "give its file too, or set both numNodes and resourcesPerNode"
                raise _UncountableError("the runtime is not among the inputs", fix)
        if has_gpus:
            pods = max(_most_pods(data, pod, known) if in_runtime is None else in_runtime, 0)
            share = pods, devices.held_by(pods, spec, known)
            if pod.task:
                of_tasks.append(share)
            else:
                yield share
    if of_tasks:  # they share the Workflow's limit
        yield max(of_tasks, key=lambda share: share[1])


def _check_claims(spec: Json, known: Sequence[Json], devices: Devices) -> None:
    for name, _, found in claims_of(spec, known):
        if not found and not gpus_of_template(name):
            raise _UncountableError(f"the resource claim '{name}' is not among the inputs", "give its file too")
        requests = (request for claim in found for choices in devices.requests_in(claim) for request in choices)
        if any(request.get("allocationMode") == "All" for request in requests):
            raise _UncountableError(f"the resource claim '{name}' asks for all of them", "ask for a count")


def _most_pods(data: Json, pod: FoundPod, known: Sequence[Json]) -> int:
    if pod.task:
        if (most := most_at_once(pod.task.workflow)) is None:
            raise _UncountableError("the Workflow may run any number of tasks at once", "set its parallelism")
        return most
    kind = kind_of(data)
    count = kind.most_pods(data, pod.template_path, known) if pod.is_whole else kind.uncountable
    if isinstance(count, Finding):
        raise _UncountableError(count.message, count.fix)
    return count
