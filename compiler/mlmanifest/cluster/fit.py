"""The check of whether pods fit on a node.

This is the only code that compares what they ask for with what a profile offers.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mlmanifest.diagnostics import Code, advice
from mlmanifest.documents.data import FieldPath, Json, dig, with_value
from mlmanifest.documents.finding import Finding
from mlmanifest.kube.demand import containers_in, demand
from mlmanifest.kube.device_claims import gpus_by_claim
from mlmanifest.kube.quantity import Quantity, amount
from mlmanifest.model.nodes import Bound, NodeGroup
from mlmanifest.model.workload import Role


class Excess(NamedTuple):
    """A resource of which pods ask for more than a node has."""

    resource: str
    asked: Quantity
    bound: Bound

    @property
    def is_of_gpus(self) -> bool:
        return self.resource not in ("cpu", "memory")

    def shown(self, quantity: Quantity) -> str:
        return f"{quantity} GPUs" if self.is_of_gpus else f"{quantity} of {self.resource}"


def excesses(pods: Sequence[tuple[int, Json]], group: NodeGroup, gpu_resource: str | None) -> Iterator[Excess]:
    """Yield what these numbers of these pod specs together ask beyond the largest node of a group."""
    size = group.size
    bounds = [(gpu_resource, size.get("gpus")), (gpu_resource, group.most_per_pod)]
    for resource, bound in (*bounds, ("cpu", size.get("cpu")), ("memory", size.get("memory"))):
        if resource and bound:
            asked = sum(count * demand(spec, resource) for count, spec in pods)
            if asked > bound.most.nanos:
                yield Excess(resource, Quantity(asked, bound.most.style), bound)


def sized_spec(spec: Json, role: Role) -> Json:
    """Return a role's pod spec with limits for the GPUs that we gave it by claims, so that they count alike."""
    if role.device_templates and role.counted_resource:
        for path, container in list(containers_in(spec)):
            if gpus := gpus_by_claim(container):
                spec = with_value(spec, (*path, "resources", "limits", role.counted_resource), str(gpus))
    return spec


def fit_findings(spec: Json, role: Role) -> list[Finding]:
    """Return how the final pod of a role is too large for the nodes that it was placed on, or that are open to it."""
    spec = sized_spec(spec, role)
    return list(_too_large(spec, role)) or list(_too_large_for_all_open_nodes(spec, role))


def _too_large(spec: Json, role: Role) -> Iterator[Finding]:
    for group in role.nodes:
        for excess in excesses([(1, spec)], group, role.counted_resource):
            most, asked = excess.bound.most, excess.shown(excess.asked)
            message = f"the pod asks for {asked}, but '{group.name}' offers a pod {most} ({excess.bound.at})"
            fix = f"ask for at most {most}, and use more replicas" if most.nanos else "choose other nodes"
            yield Finding(_largest_amount(spec, excess.resource), message, fix, Code.POD_TOO_LARGE)


def _too_large_for_all_open_nodes(spec: Json, role: Role) -> Iterator[Finding]:
    resource, groups = role.open_nodes or (None, ())
    found = {group.name: excess for group in groups if (excess := next(excesses([(1, spec)], group, resource), None))}
    if groups and len(found) == len(groups):
        sizes = "; ".join(f"'{name}' has {excess.shown(excess.bound.most)}" for name, excess in found.items())
        fix = advice(
            "ask for less, or open larger nodes with the option nodePool; if the profile lacks some, add them",
            by_hand="ask for less, or tolerate the taints of larger nodes; if the profile lacks some, add them",
        )
        path = _largest_amount(spec, next(iter(found.values())).resource)
        yield Finding(path, f"the pod is larger than every node that is open to it: {sizes}", fix, Code.NO_NODE_FITS)


def _largest_amount(spec: Json, resource: str) -> FieldPath:
    """Return the path, from the pod's template, of the largest amount of a resource. A main container wins a tie."""
    paths = [
        (*path, "resources", "requests" if dig(container, "resources", "requests", resource) else "limits", resource)
        for path, container in containers_in(spec)
    ]
    return ("spec", *max(paths, key=lambda path: (amount(dig(spec, *path)).nanos, path[0] == "containers")))
