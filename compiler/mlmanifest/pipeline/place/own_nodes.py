"""Which of the profile's nodes a finished pod selects, and whether it can run there. Nothing here changes a pod."""

from mlmanifest.cluster import Cluster
from mlmanifest.cluster.reach import can_select, narrowest, untolerated
from mlmanifest.diagnostics import Code, InputError, Report, advice, listing
from mlmanifest.kube import tpus
from mlmanifest.kube.gpus import count_of
from mlmanifest.model.nodes import NodeGroup
from mlmanifest.model.options import Options
from mlmanifest.model.pod import Pod
from mlmanifest.model.profile import is_of_built_in
from mlmanifest.model.workload import Role


def with_own_nodes(role: Role, cluster: Cluster) -> Role:
    """Return a role that was given no type or pool with the one that it selects itself, or with the largest node."""
    pod = role.pod
    resource = cluster.resource_asked(pod)
    offering = cluster.offering(resource)
    if gpu := narrowest(pod, offering):
        # More time slices buy nothing, but such a pod runs.
        return role._replace(nodes=(gpu._replace(most_per_pod=None),), counted_resource=resource)
    if pool := narrowest(pod, cluster.pools.values()):
        is_offered = any(gpu.name in (pool.gpu_types or ()) for gpu in offering)
        return role._replace(nodes=(pool,), counted_resource=resource if is_offered else None)
    return role._replace(nodes=(cluster.any_node,)) if cluster.any_node else role


def report_taints(role: Role, cluster: Cluster, report: Report) -> None:
    """Report a pod that chooses its own nodes, and does not tolerate what the profile says that they have."""
    pod = role.pod
    if group := next((group for group in role.nodes if _taints_against(pod, group)), None):
        what = f"selects the nodes of '{group.name}'"
    else:
        reachable = [gpu for gpu in cluster.offering(cluster.resource_asked(pod)) if can_select(pod, gpu)]
        if not reachable or not all(_taints_against(pod, gpu) for gpu in reachable):
            return
        group, what = reachable[0], "needs nodes with GPUs"
    message = f"{role.name} {what}, but does not tolerate their taint {listing(_taints_against(pod, group))}"
    by_hand = f"copy the tolerations from {group.written.where('tolerations')}"
    fix = advice(f"{by_hand}, or set the option gpu or nodePool", by_hand=by_hand)
    report.add(Code.TAINT_NOT_TOLERATED, pod.blame(("spec", "nodeSelector")), message, fix)


def _taints_against(pod: Pod, group: NodeGroup) -> list[str]:
    """Return the taints that surely keep a pod off. A cluster may or may not have those of a built-in profile."""
    keys = untolerated(pod, group)
    if any(label.startswith("cloud.google.com/") for label in group.selector):
        keys = [key for key in keys if not count_of(pod.main, key)]  # GKE adds those for its devices
    return keys if keys and not is_of_built_in(group.written.where("tolerations")) else []


def with_opened_nodes(role: Role, cluster: Cluster) -> Role:
    """Return the role with the larger nodes that it opens by tolerating more than its type, as by `spot`."""
    if not role.counted_resource or role.nodes[0].gpu_types is not None:  # a pool
        return role
    gpu, *others = role.nodes
    size = dict(gpu.size)
    for twin in cluster.offering(role.counted_resource) if size else ():
        if _is_opened(twin, gpu, role.pod):
            for key in size.keys() & twin.size.keys():
                size[key] = max(size[key], twin.size[key], key=lambda bound: bound.most.nanos)
    return role._replace(nodes=(gpu._replace(size=size), *others))


def _is_opened(twin: NodeGroup, gpu: NodeGroup, pod: Pod) -> bool:
    needs_more = any(item not in gpu.tolerations for item in twin.tolerations)
    return needs_more and not untolerated(pod, twin) and can_select(pod, twin)


def check_pool(role: Role, cluster: Cluster) -> None:
    """Refuse a GPU type that the role's pool lacks, and a TPU slice whose hosts no pool has."""
    if not role.gpu_resource or (name := role.nodes[0].name) not in cluster.gpu_types:
        return
    for pool in role.nodes[1:]:
        if pool.gpu_types is not None and name not in pool.gpu_types:
            message = f"the node pool '{pool.name}' has no GPU of the type '{name}' ({pool.written.where('gpus')})"
            at = role.options.where(Options.node_pool) if role.options.node_pool else role.at
            fix = f"set gpu to one of: {listing(pool.gpu_types)}; or add the type to the pool's gpus"
            raise InputError(Code.OPTION_CONFLICT, at, message, fix)
    pools = (pool for pool in cluster.pools.values() if role.slice and name in (pool.gpu_types or ()))
    hosts = {pool.gpus for pool in pools if pool.selector.get(tpus.TOPOLOGY_LABEL) == role.slice}
    if hosts and hosts.isdisjoint((None, chips := tpus.chips_in(role.pod.spec))):
        most = max(count or 0 for count in hosts)
        message = f"the profile's pools have {role.slice} slices with {most} chips on a host, and not {chips}"
        fix = f"set gpus to {most}, with one pod for each host; or add the other pool under nodePools"
        raise InputError(Code.WRONG_SLICE, role.options.where(Options.slice), message, fix)
