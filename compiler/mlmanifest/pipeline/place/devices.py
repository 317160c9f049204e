"""What a GPU type says about a pod's devices, besides where they are."""

from mlmanifest.diagnostics import Code, Position, Report, place_named
from mlmanifest.documents.data import dig
from mlmanifest.kube.gpus import EFA, count_of
from mlmanifest.model import Job, Pod, Role
from mlmanifest.model.nodes import NodeGroup
from mlmanifest.model.options import Options


def processes_on(pod: Pod, gpu: NodeGroup) -> int | None:
    """Return the cores or chips of a pod, which no launcher can count. It is None for GPUs."""
    return count_of(pod.main, gpu.resource) * (gpu.cores or 0) or None


def report_assumed_label(gpu: NodeGroup, report: Report) -> None:
    """Note that the default profile selects a label. It has one position, so that a command says it once."""
    message = (
        f"with no profile, GPU pods select {', '.join(gpu.selector)}, which only NVIDIA's GPU Operator and "
        "recent EKS nodes write; without it they stay Pending"
    )
    fix = "pass --profile generic if your GPU nodes have that label, and else bare or your cloud's profile"
    report.add(Code.PROFILE_ASSUMED, place_named("--profile"), message, fix)


def report_count(pod: Pod, gpu: NodeGroup, report: Report) -> None:
    name, resource = gpu.name, gpu.resource
    count, counts = count_of(pod.main, resource), gpu.counts
    if counts and 0 < count < max(counts) and count not in counts:
        message = f"'{name}' gives a pod {' or '.join(map(str, counts))} devices; {count} may not be linked together"
        fix = f"ask for one of those; if the cluster's scheduler can pick {count}, add it to gpus.{name}.counts"
        report.add(Code.PART_OF_A_NODE, _asked_at(pod, resource), message, fix)


def report_network(pod: Pod, gpu: NodeGroup, options: Options, report: Report) -> None:
    name, resource = gpu.name, gpu.resource
    count, most = count_of(pod.main, resource), gpu.gpus
    if note := dig(gpu.rdma, "note"):
        fix = f"if the cluster differs, describe it under gpus.{name}.rdma in the profile"
        report.add(Code.ASSUMED, options.where(Options.rdma), note, fix)
    if dig(gpu.rdma, "resources", EFA):
        message = "EFA needs AWS's device plugin on the nodes, and libfabric and aws-ofi-nccl in the image"
        report.add(
            Code.ASSUMED, options.where(Options.rdma), message, "without the two libraries NCCL falls back to TCP"
        )
    if dig(gpu.rdma, "wholeNode") and most and 0 < count < most:
        message = f"with rdma the pod takes the whole network of a '{name}' node, but only {count} of its {most} GPUs"
        report.add(Code.PART_OF_A_NODE, _asked_at(pod, resource), message, f"ask for {most} in each of fewer pods")


def report_unused_network(role: Role, gpu: NodeGroup, job: Job, report: Report) -> None:
    """Note that a job of several whole nodes does not say whether it wants their fast network."""
    pod, is_decided = role.pod, Options.rdma.key in role.options.values
    asks_itself = any(count_of(pod.main, name) for name in dig(gpu.rdma, "resources") or ())
    fills_nodes = gpu.gpus is not None and count_of(pod.main, gpu.resource) >= gpu.gpus
    if gpu.rdma and fills_nodes and job.pods_meet and not (is_decided or asks_itself or job.is_imported or job.array):
        message = f"the nodes of '{gpu.name}' have a fast network, but without rdma the job's pods talk over TCP"
        at = role.options.where(Options.gpu) if role.options.gpu else job.at
        report.add(
            Code.RDMA_UNUSED, at, message, "set rdma: true, which starts a new run; rdma: false says that TCP is meant"
        )


def with_sourced_file(role: Role, gpu: NodeGroup, job: Job | None, report: Report) -> Role:
    """Return a role that is to read the file which sets up its network, or report that its command must.

    Ray's actors and MPI's ranks are not started by a command of ours, and an imported job keeps its own.
    """
    if not (file := dig(gpu.rdma, "source")):
        return role
    if role.pod.main.get("command") and not (job and (job.is_imported or job.framework in ("ray", "mpi"))):
        return role._replace(sourced=file)
    message = f"NCCL uses the fast network only with the variables that {file} sets"
    report.add(Code.ASSUMED, role.options.where(Options.rdma), message, "source that file in each process, or use env")
    return role


def _asked_at(pod: Pod, resource: str) -> Position:
    return pod.blame((*pod.main_path, "resources", "limits", resource))
