"""The names under which vendors offer GPUs and other accelerators. A profile may add to them: see `demand.py`."""

import re

from mlmanifest.documents.data import Json, dig
from mlmanifest.kube.quantity import amount

EFA = "vpc.amazonaws.com/efa"
"""The resource of AWS's fast network adapters."""
NVIDIA_GPU, TPU, NEURON = "nvidia.com/gpu", "google.com/tpu", "aws.amazon.com/neuron"
NEURON_CORE = "aws.amazon.com/neuroncore"
OTHER_ACCELERATORS = (TPU, NEURON, NEURON_CORE, "aws.amazon.com/neurondevice")
_GPU_RESOURCE = re.compile(
    r".*/gpu(\.shared)?|nvidia\.com/mig-.*|amd\.com/.px_nps\d|gpu\.intel\.com/.*|habana\.ai/gaudi"
)
PARTS_BY_KAI = ("gpu-fraction", "gpu-memory")
"""The annotations with which a pod asks KAI for a part of a GPU."""
_OF_GPU_NODES = r"(nvidia|amd)\.com/gpu([./].*)?|.*[/-](gke-)?accelerator|accelerator|.*/instance-gpu-.*"
_GPU_MACHINES = r"(ml\.)?[pg][3-9][a-z0-9-]*\.\w+|Standard_N[CD].*|a[234]x?-\w+gpu-\w+|g[24]-standard-\d+"


def is_gpu(resource: str) -> bool:
    return "/" in resource and _GPU_RESOURCE.fullmatch(resource) is not None


def gpu_meant_by(resource: str) -> str | None:
    """Return the resource that a slip such as nvidia.com/gpus stands for."""
    found = re.fullmatch(r"(nvidia|amd)(\.\w+)?/gpus?", resource.lower())
    return meant if found and (meant := f"{found[1]}.com/gpu") != resource else None


def count_of(container: Json, resource: str) -> int:
    return amount(str(dig(container, "resources", "limits", resource) or 0)).ceiling


def selects_gpu_nodes(key: str, value: str) -> bool:
    """Return whether a node's label with this value is a well-known mark of GPUs."""
    is_machine = key.endswith("instance-type") and re.fullmatch(_GPU_MACHINES, value)
    return bool(is_machine or (re.fullmatch(_OF_GPU_NODES, key) and value.lower() not in ("false", "none")))
