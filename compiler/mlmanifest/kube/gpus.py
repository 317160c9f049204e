"""The resources that are GPUs."""

import re

from mlmanifest.documents.data import Json, dig
from mlmanifest.kube.quantity import amount

NVIDIA_GPU = "nvidia.com/gpu"
_GPU_RESOURCE = re.compile(
    r".*/gpu(\.shared)?|nvidia\.com/mig-.*|amd\.com/.px_nps\d|gpu\.intel\.com/.*|habana\.ai/gaudi"
)


def is_gpu(resource: str) -> bool:
    return "/" in resource and _GPU_RESOURCE.fullmatch(resource) is not None


def gpus_of(container: Json) -> int:
    limits = dig(container, "resources", "limits") or {}
    return sum(amount(str(count)).ceiling for name, count in limits.items() if is_gpu(name))


def countable_gpus(container: Json) -> int | None:
    """None if the container may see more or other devices than its limits count."""
    resources = container.get("resources") or {}
    names = {*(resources.get("limits") or ()), *(resources.get("requests") or ())}
    if resources.get("claims") or any(
        dig(entry, "name") == "NVIDIA_VISIBLE_DEVICES" for entry in container.get("env", ())
    ):
        return None
    if count := gpus_of(container):
        return count
    return None if any("/" in name and not is_gpu(name) for name in names) else 0
