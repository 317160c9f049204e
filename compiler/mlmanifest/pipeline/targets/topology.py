"""The `topology` option. A scheduler's own means come first, and pod affinity serves where it has none."""

from mlmanifest.cluster.fit import Excess, excesses, sized_spec
from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.documents.data import Json, dig
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kinds import KINDS
from mlmanifest.kube import marks
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.kind import Kind
from mlmanifest.kube.names import label_value
from mlmanifest.kube.selectors import REQUIRED
from mlmanifest.model import Job, Pod, Role
from mlmanifest.model.workload import Topology
from mlmanifest.schedulers import SCHEDULERS

_HOST = "kubernetes.io/hostname"


def kept_together(job: Job, target: str, report: Report) -> Job:
    """Return a job whose pods are kept in one unit of its topology, by its scheduler or else by a pod affinity.

    The job keeps its `scheduling.topology` only if its scheduler is to be told of it.
    """
    if (topology := job.scheduling.topology) is None:
        return job
    scheduler, members = SCHEDULERS[job.scheduling.scheduler], _members(job)
    _check_one_node(_on_one_node(job), topology)
    if (obstacle := scheduler.topology_obstacle(job, _operator_kind(job, target))) is None:
        patch = scheduler.topology_patch(topology)
        pods = {index: job.roles[index].pod.add(patch, topology.at) for index in members if patch}
    elif topology.label is None:
        message = f"{obstacle.message}, and the topology '{topology.name}' has no node label to use instead"
        fix = f"add topologies.{topology.name}.label to the profile, or {obstacle.fix}"
        raise InputError(Code.OPTION_CONFLICT, topology.at, message, fix)
    else:
        pods = {index: _near_its_peers(job.roles[index].pod, job, topology) for index in members}
        job = job._replace(scheduling=job.scheduling._replace(topology=None))
        if job.is_autoscaled or sum(_placed_together(job, job.roles[index]) for index in members) > 1:
            message = f"{obstacle.message}, so the first pod chooses the {topology.name}, even if the others do not fit"
            report.add(Code.FIRST_POD_CHOOSES, topology.at, message, obstacle.fix)
    return job._replace(roles=tuple(role._replace(pod=pods.get(at, role.pod)) for at, role in enumerate(job.roles)))


def _on_one_node(job: Job) -> list[Role]:
    """Return the roles that the job's topology puts on a single node. The size of a larger unit is not known."""
    topology = job.scheduling.topology
    return (
        [job.roles[index] for index in _members(job)]
        if topology and topology.label == _HOST and not job.elastic
        else []
    )


def _check_one_node(roles: list[Role], topology: Topology) -> None:
    """Refuse roles that cannot share a node of any size."""
    selected = {pair for role in roles for pair in role.pod.spec.get("nodeSelector", {}).items()}
    if len(dict(selected)) < len(selected):
        message = "the job is to be on one node, but its roles select different nodes"
        raise InputError(Code.OPTION_CONFLICT, topology.at, message, "choose a wider topology, or one gpu for all")
    for role in roles:
        if role.slice_hosts > 1:
            message = f"the job is to be on one node, but its slice has {role.slice_hosts} hosts"
            raise InputError(Code.WRONG_SLICE, topology.at, message, "remove topology")


def too_much_for_one_node(job: Job) -> str | None:
    """Return how the pods that are to share a node exceed the profile's largest, if they do."""
    roles = _on_one_node(job)
    pods = [(_placed_together(job, role), sized_spec(role.pod.spec, role)) for role in roles]
    groups = ((group._replace(most_per_pod=None), role.counted_resource) for role in roles for group in role.nodes)
    return next(
        (_too_much_for(group.name, excess) for group, of in groups for excess in excesses(pods, group, of)), None
    )


def _placed_together(job: Job, role: Role) -> int:
    """Return how many pods of a role share one unit of the topology. Some kinds place each copy by itself."""
    return role.written_as.pods_per_copy if role.written_as and job.kind and job.kind.copy_label else role.replicas


def _too_much_for(name: str, excess: Excess) -> str:
    most = excess.bound.written
    if excess.is_of_gpus:
        return f"the job is to have {excess.asked.ceiling} GPUs on one node, but a node of '{name}' has at most {most}"
    return f"the job is to be on one node, but needs more {excess.resource} than the {most} of '{name}'"


def _operator_kind(job: Job, target: str) -> Kind | None:
    """Return the kind that the job becomes, or None if we build it of batch Jobs."""
    if job.is_adopted:
        return job.kind
    return KINDS.get(FRAMEWORKS[job.framework].kind) if job.driver or target == "kubeflow-v1" else None


def _members(job: Job) -> list[int]:
    """Return the indexes of the roles to keep together: those with GPUs, or all but a submitter if none has any.

    Beside pods with GPUs, those without go free. They may find no node in the GPUs' rack, or choose another.
    """
    working = {index: role for index, role in enumerate(job.roles) if not (job.driver and role.name == "submitter")}
    return [index for index, role in working.items() if _has_devices(role, job.devices)] or list(working)


def _has_devices(role: Role, devices: Devices) -> bool:
    return bool(
        role.gpu_resource or role.pod.spec.get("resourceClaims") or any(map(devices.gpus_of, role.pod.containers))
    )


def _near_its_peers(pod: Pod, job: Job, topology: Topology) -> Pod:
    """Return a pod with a label of its job, and an affinity for the other pods with that label.

    The scheduler lets the first pod go anywhere, as long as no pod with this label is placed yet.
    """
    label = {marks.TOGETHER_LABEL: label_value(job.name)}
    terms: list[Json] = dig(pod.spec, "affinity", "podAffinity", REQUIRED) or []
    term: Json = {"labelSelector": {"matchLabels": label}, "topologyKey": topology.label}
    if job.kind and job.kind.copy_label:
        term["matchLabelKeys"] = [job.kind.copy_label]
    affinity = {"podAffinity": {REQUIRED: [*terms, term]}}
    return pod.add({"metadata": {"labels": label}, "spec": {"affinity": affinity}}, topology.at)
