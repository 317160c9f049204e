"""The check for a job that goes to GPU nodes to train or to serve a model, and asks for no GPU."""

import re
from collections.abc import Iterator

from mlmanifest.cluster.reach import required_terms
from mlmanifest.diagnostics import Code, Report, advice
from mlmanifest.documents.data import FieldPath, dig
from mlmanifest.kube.gpus import PARTS_BY_KAI, selects_gpu_nodes
from mlmanifest.launchers import SERVERS, TORCH_LAUNCHERS
from mlmanifest.model import Pod, Role
from mlmanifest.shell.programs import PYTHON
from mlmanifest.shell.reading import Reading

_FOR_GPUS = re.compile(r"cuda|gpu|rocm|nvcr\.io/nvidia/(pytorch|nemo|tensorflow|jax)")


def report_unasked_gpus(role: Role, reading: Reading, report: Report) -> None:
    """Report a role that selects GPU nodes for a program that needs GPUs. No pod of its job may ask for any."""
    pod, programs = role.pod, {call.program for call in reading.calls}
    runs_script = any(call.program == PYTHON and call.args and call.args[0].text != "-c" for call in reading.calls)
    needs_gpus = not programs.isdisjoint((*TORCH_LAUNCHERS, *SERVERS, "nvidia-smi")) or (
        runs_script and _FOR_GPUS.search(str(pod.main.get("image")))
    )
    if needs_gpus and not _may_see_all(pod) and (path := next(_choices_of_gpu_nodes(pod), None)):
        message = f"{role.name} selects GPU nodes, but asks for no GPU, so it gets none, and fails or runs on the CPU"
        by_hand = "ask for GPUs in the container's resources.limits, or in a TrainJob's resourcesPerNode"
        fix = advice("set gpus to the number that each pod needs", by_hand=by_hand)
        report.add(Code.GPU_NODE_WITHOUT_GPU, pod.blame(path), message, fix)


def _may_see_all(pod: Pod) -> bool:
    """Return whether a pod has a way to its node's GPUs that the scheduler does not count."""
    is_told = any(entry.get("name") == "NVIDIA_VISIBLE_DEVICES" for entry in pod.main.get("env", ()))
    has_devices = any(str(dig(item, "hostPath", "path")).startswith("/dev") for item in pod.spec.get("volumes", ()))
    has_a_part = any(dig(pod.template, "metadata", "annotations", key) for key in PARTS_BY_KAI)
    is_privileged = dig(pod.main, "securityContext", "privileged")
    return bool(is_told or has_devices or has_a_part or is_privileged or "runtimeClassName" in pod.spec)


def _choices_of_gpu_nodes(pod: Pod) -> Iterator[FieldPath]:
    selector = pod.spec.get("nodeSelector", {})
    yield from (("spec", "nodeSelector", key) for key, value in selector.items() if selects_gpu_nodes(key, value))
    rules = (rule for term in required_terms(pod) for rule in term.get("matchExpressions", ()))
    for rule in (rule for rule in rules if rule.get("operator") in ("In", "Exists")):
        if all(selects_gpu_nodes(str(rule.get("key")), value) for value in rule.get("values") or [""]):
            yield "spec", "affinity", "nodeAffinity"
