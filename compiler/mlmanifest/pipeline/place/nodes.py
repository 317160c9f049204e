"""Choosing a pod's GPU type and node pool, and steering it to their nodes."""

from mlmanifest.cluster import Cluster
from mlmanifest.cluster.reach import required_terms
from mlmanifest.diagnostics import Code, InputError, Position, Report, suggestion
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.expansion import env_literal
from mlmanifest.kube.gpus import is_gpu
from mlmanifest.kube.selectors import REQUIRED, rules_for
from mlmanifest.model.nodes import NodeGroup
from mlmanifest.model.options import Options
from mlmanifest.model.pod import Pod, in_main
from mlmanifest.model.workload import Role


def chooses_nodes(pod: Pod) -> bool:
    return bool(pod.spec.keys() & {"nodeSelector", "nodeName"} or dig(pod.spec, "affinity", "nodeAffinity"))


def gpu_type(pod: Pod, options: Options, cluster: Cluster, *, is_left_alone: bool) -> NodeGroup | None:
    """Return the GPU type of a pod that asks for GPUs. One that `is_left_alone` gets it only by an option."""
    name = options.gpu
    if name and name not in cluster.gpu_types:
        message = f"the profile '{cluster.name}' has no GPU type '{name}'"
        fix = f"{suggestion(name, cluster.gpu_types)} (--profile chooses the cluster)"
        fix = f"write gpus: {name} for a number of GPUs" if name.isdigit() and len(name) < 3 else fix
        raise InputError(Code.UNKNOWN_GPU, options.where(Options.gpu), message, fix)
    return None if is_left_alone and not (name or options.rdma) else cluster.gpu_type_for(pod, name)


def untyped_gpus(pod: Pod, cluster: Cluster) -> NodeGroup | None:
    """Return how an imported pod with no type gets its GPUs under DRA, where no node offers them as a resource.

    It chooses its own nodes. But clusters add a toleration only for a resource, so a pod with a claim needs one.
    """
    if (resource := cluster.resource_asked(pod)) is None:
        return None
    gpu = cluster.default_type(resource, pod.layers[0].at)
    if gpu.dra is None or resource != gpu.resource:
        return None
    return gpu._replace(selector=Map(gpu.selector.at), dra=gpu.dra.without("selectors"))


def node_pool(role: Role, cluster: Cluster, report: Report) -> NodeGroup | None:
    wanted = (role.options.node_pool, role.options.where(Options.node_pool)) if role.options.node_pool else role.pool
    if wanted is None:
        return None
    (name, at), pools = wanted, cluster.pools
    if name in pools:
        return pools[name]
    message = f"the profile '{cluster.name}' has no node pool '{name}'"
    if pools or role.options.node_pool:
        fix = suggestion(name, pools) if pools else "add it under nodePools"
        raise InputError(Code.UNKNOWN_PLACE, at, message, fix)
    report.add(Code.POOL_NOT_LISTED, at, f"{message}, so the pod may run on any node", "add it under nodePools")
    return None


def _with_choices(group: NodeGroup) -> dict[str, list[str]]:
    """Return the labels of a group that have several values, which a nodeSelector cannot say."""
    return {key: values for key, values in group.selector.items() if isinstance(values, list)}


def with_selector(pod: Pod, group: NodeGroup) -> Pod:
    """Return the pod with the group's tolerations, and with those of its labels that have one value."""
    spec = {"nodeSelector": group.selector.without(*_with_choices(group)), "tolerations": group.tolerations}
    return pod.add({"spec": {key: value for key, value in spec.items() if value}}, group.written.at)


def with_affinity(pod: Pod, group: NodeGroup) -> Pod:
    """Return the pod with an affinity for those of the group's labels that have several values."""
    return with_one_of(pod, [rules_for(_with_choices(group))], group.selector.at)


def check_reachable(pod: Pod, group: NodeGroup, at: Position) -> None:
    """Refuse a pod whose own selector excludes the group. A single value replaces another, but not a list."""
    for key, values in _with_choices(group).items():
        if (own := dig(pod.spec, "nodeSelector", key)) is not None and own not in values:
            where = group.written.where("nodeSelector")
            message = f"the pod selects {key}={own}, which no node of '{group.name}' has ({where})"
            raise InputError(Code.OPTION_CONFLICT, at, message, "choose a gpu, nodePool and selector that agree")


def with_one_of(pod: Pod, choices: list[list[Json]], at: Position) -> Pod:
    """Return a pod that requires all the rules of any one choice. Each of its own alternatives gets each choice."""
    if not any(choices):
        return pod
    terms = [
        {**term, "matchExpressions": [*term.get("matchExpressions", ()), *rules]}
        for term in required_terms(pod)
        for rules in choices
    ]
    return pod.add({"spec": {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}}, at)


def with_rdma(pod: Pod, gpu: NodeGroup, at: Position) -> Pod:
    if (rdma := gpu.rdma) is None:
        message = f"the profile gives the GPU type '{gpu.name}' no RDMA"
        fix = f"add gpus.{gpu.name}.rdma to the profile, or choose another gpu"
        raise InputError(Code.OPTION_CONFLICT, at, message, fix)
    container: Json = {}
    if rdma.get("resources"):
        container["resources"] = {"limits": rdma["resources"]}
    own = {variable.get("name") for variable in pod.main.get("env", ())}
    if env := [env_literal(key, value) for key, value in sorted(rdma.child("env").items()) if key not in own]:
        container["env"] = env
    pod = pod.add(in_main(container), rdma.at, rdma.child("env").values_at)
    return pod.add(rdma["pod"], rdma.where("pod")) if "pod" in rdma else pod


def with_resource_renamed(pod: Pod, gpu: NodeGroup) -> Pod:
    """Return a pod that asks for its GPUs by the type's resource. The formats can only ask for `nvidia.com/gpu`."""
    resource = gpu.resource
    for index, container in enumerate(pod.containers):
        for side in ("limits", "requests"):
            for name, count in (dig(container, "resources", side) or {}).items():
                if name != resource and is_gpu(name) and "name" in container:
                    renamed = {"name": container["name"], "resources": {side: {name: None, resource: count}}}
                    pod = pod.add_to(
                        "containers", renamed, pod.blame(("spec", "containers", index, "resources", side, name))
                    )
    return pod
