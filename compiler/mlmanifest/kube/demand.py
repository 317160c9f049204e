"""What a pod asks of a node. Every count of GPUs, CPUs or memory comes from here."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from mlmanifest.documents.data import FieldPath, Json, dig, entries
from mlmanifest.kube.device_claims import claims_of, gpus_by_claim, gpus_of_claim, gpus_of_template
from mlmanifest.kube.gpus import OTHER_ACCELERATORS, gpu_meant_by, is_gpu
from mlmanifest.kube.quantity import amount

_CONTAINER_LISTS = ("initContainers", "containers")
_DEVICE_CLASS = re.compile(r"(gpu|mig|tpu|neuron)\.")
_OF_A_DEVICE_CLASS = "deviceclass.resource.kubernetes.io/"


def containers_in(pod_spec: Json) -> Iterator[tuple[FieldPath, Json]]:
    """Yield the init containers and then the others, each with its path from the pod's spec."""
    for field in _CONTAINER_LISTS:
        for index, container in enumerate(pod_spec.get(field, ())):
            yield (field, index), container


def _at_once(pod_spec: Json, asked: Callable[[Any], int]) -> int:
    """Return the most that a pod's containers hold at one time. An init container starts beside earlier sidecars."""
    sidecars = starting = 0
    for _, container in entries(pod_spec.get("initContainers")):
        starting = max(starting, sidecars + asked(container))
        if dig(container, "restartPolicy") == "Always":
            sidecars += asked(container)
    return max(starting, sidecars + sum(asked(container) for _, container in entries(pod_spec.get("containers"))))


def demand(pod_spec: Json, resource: str) -> int:
    """Return how much of a resource the scheduler must find for a pod, in nanos. A limit stands in for a request."""

    def asked(holder: Json) -> int:
        resources = holder.get("resources")
        return amount(dig(resources, "requests", resource) or dig(resources, "limits", resource)).nanos

    return max(_at_once(pod_spec, asked), asked(pod_spec))


def limit_of(pod_spec: Json, resource: str) -> int:
    """Return the sum of a pod's limits of a resource, in nanos. A container that has none adds nothing."""

    def allowed(holder: Json) -> int:
        return amount(dig(holder, "resources", "limits", resource)).nanos

    return allowed(pod_spec) or _at_once(pod_spec, allowed)


def resources_named(pod_spec: Json, *sides: str) -> list[str]:
    """Return the resources that a pod or one of its containers has among its `requests` or its `limits`."""
    holders = (pod_spec, *(container for _, container in containers_in(pod_spec)))
    return sorted({name for holder in holders for side in sides for name in dig(holder, "resources", side) or ()})


def _sum_of_limits(container: Json, is_counted: Callable[[str], bool]) -> int:
    limits = entries(dig(container, "resources", "limits"))
    return sum(amount(str(count)).ceiling for name, count in limits if is_counted(str(name)))


class Devices(NamedTuple):
    """What counts as a GPU on one cluster: the vendors' well-known names, and those of the profile's GPU types."""

    gpus: frozenset[str] = frozenset()
    """The resources of the types on which a launcher starts one process for each device."""
    others: frozenset[str] = frozenset()
    """The resources of the other types, such as TPUs, and the device classes of all."""

    def is_gpu(self, resource: str) -> bool:
        return resource in self.gpus or is_gpu(resource)

    def is_accelerator(self, resource: str) -> bool:
        """Return whether a resource is a GPU, a TPU chip or the like. Plans and the policy count all of them."""
        if resource.startswith(_OF_A_DEVICE_CLASS):
            return self._is_gpu_class(resource.removeprefix(_OF_A_DEVICE_CLASS))
        return self.is_gpu(resource) or resource in self.others or resource in OTHER_ACCELERATORS

    def _is_gpu_class(self, name: str) -> bool:
        return name in self.others or _DEVICE_CLASS.match(name) is not None

    def are_named_in(self, pod_spec: Any) -> bool:
        """Return whether a pod spec of any shape names an accelerator, or has a claim that may be for one."""
        containers = (item for field in _CONTAINER_LISTS for _, item in entries(dig(pod_spec, field)))
        sides = (dig(item, "resources", side) for item in containers for side in ("limits", "requests"))
        names = (str(name) for side in sides for name, _ in entries(side))
        return bool(dig(pod_spec, "resourceClaims")) or any(self.is_accelerator(gpu_meant_by(n) or n) for n in names)

    def gpus_of(self, container: Json) -> int:
        """Return the GPUs that a container asks for, by a limit or by one of our claims."""
        return _sum_of_limits(container, self.is_gpu) + gpus_by_claim(container)

    def visible_gpus(self, container: Json) -> int | None:
        """Return the GPUs that a container's programs will find, or None if it may see more or other devices."""
        resources = container.get("resources") or {}
        sets_visible = any(dig(entry, "name") == "NVIDIA_VISIBLE_DEVICES" for entry in container.get("env", ()))
        if sets_visible or not all(map(gpus_of_claim, resources.get("claims") or ())):
            return None
        if count := self.gpus_of(container):
            return count
        names = (*(resources.get("limits") or ()), *(resources.get("requests") or ()))
        return None if any("/" in name and not self.is_gpu(name) for name in names) else 0

    def held_by(self, pods: int, pod_spec: Json, related: Sequence[Json] = ()) -> int:
        """Return the accelerators that this many pods hold together. `related` has the claims that they may name."""
        total = pods * _at_once(pod_spec, lambda container: _sum_of_limits(container, self.is_accelerator))
        # A pod holds all its claims for all its life, whichever containers use them.
        for name, is_shared, specs in claims_of(pod_spec, related):
            claimed = max([gpus_of_template(name), *map(self._claimed, specs)])
            total += claimed * (min(pods, 1) if is_shared else pods)
        return total

    def claimed_by_class(self, pod_spec: Json, related: Sequence[Json]) -> dict[str, int]:
        """Return the GPUs of the claims that each pod gets for itself, by the name of their DeviceClass."""
        found: dict[str, int] = {}
        for _, is_shared, specs in claims_of(pod_spec, related):
            for first, *_ in filter(None, self.requests_in(specs[0])) if specs and not is_shared else ():
                name, count = first["deviceClassName"], first.get("count")
                found[name] = found.get(name, 0) + (count if isinstance(count, int) else 1)
        return found

    def requests_in(self, claim_spec: Json) -> Iterator[list[Json]]:
        """Yield for each request of a ResourceClaim those of its choices that are GPUs."""
        for _, request in entries(dig(claim_spec, "devices", "requests")):
            choices = [choice for _, choice in entries(dig(request, "firstAvailable"))]
            choices = choices or [dig(request, "exactly") or request]
            yield [choice for choice in choices if self._is_gpu_class(str(dig(choice, "deviceClassName")))]

    def _claimed(self, claim_spec: Json) -> int:
        """Return the most GPUs that a ResourceClaim asks for by number."""
        counts = ([choice.get("count") or 1 for choice in choices] for choices in self.requests_in(claim_spec))
        return sum(max([0, *(count for count in each if isinstance(count, int))]) for each in counts)
