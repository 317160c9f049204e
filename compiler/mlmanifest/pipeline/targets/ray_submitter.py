"""The pod from which KubeRay submits a job, and in whose log the driver's output stays."""

import json
import re

from mlmanifest.documents.data import Json, present
from mlmanifest.documents.nodes import plain
from mlmanifest.frameworks.ray import release
from mlmanifest.kinds.ray import SUBMITTER_SIZE
from mlmanifest.kube.expansion import env_literal, literal
from mlmanifest.model import Pod, Role, in_main
from mlmanifest.model.nodes import NodeGroup
from mlmanifest.model.workload import Driver
from mlmanifest.resources import template_text

_PLAIN_COMMAND = re.compile(r"[\w@%+=:,./ -]*", re.A)
# What lets the head be admitted, placed and pulled, and reach the cluster's network.
_POD_FIELDS = (
    *("affinity", "automountServiceAccountToken", "dnsConfig", "hostAliases", "imagePullSecrets", "nodeSelector"),
    *("priorityClassName", "runtimeClassName", "securityContext", "serviceAccountName", "tolerations"),
)
_CONTAINER_FIELDS = ("image", "imagePullPolicy", "securityContext")


def _survives_kuberay(driver: Driver) -> bool:
    """Return whether KubeRay's own command submits this job as it is written.

    It pastes the entrypoint and the runtime env into a bash script.
    """
    others = json.dumps([driver.runtime_env, driver.metadata, driver.resources])
    is_plain = _PLAIN_COMMAND.fullmatch(driver.entrypoint) and not re.search(r"[$`\\]", others)
    return bool(is_plain) and not is_too_old_for_metadata(driver)


def is_too_old_for_metadata(driver: Driver) -> bool:
    """Return whether KubeRay refuses the job's metadata in a RayJob, as it does for a Ray before 2.6."""
    return bool(driver.metadata and driver.version and release(driver.version) < (2, 6))


def submitting(submitter: Role, driver: Driver) -> Role:
    """Return the submitter with a command of ours, which passes any text on unchanged, if the job needs that."""
    if _survives_kuberay(driver):
        return submitter
    request = {
        "entrypoint": driver.entrypoint,
        "runtime_env": driver.runtime_env or None,
        "metadata": driver.metadata,
        "entrypoint_num_cpus": driver.cpus and float(driver.cpus),
        "entrypoint_num_gpus": driver.gpus and float(driver.gpus),
        "entrypoint_resources": driver.resources and {name: float(count) for name, count in driver.resources.items()},
    }
    container = {
        "command": ["python", "-c", literal(template_text("scripts/ray_submit.py"))],
        "env": [env_literal("MLM_RAY_JOB", json.dumps(plain(present(request)), ensure_ascii=False, sort_keys=True))],
    }
    return submitter._replace(pod=submitter.pod.add(in_main(container), submitter.at))


def _off_gpu_nodes(spec: Json, gpu: NodeGroup) -> Json:
    """Return the fields of a pod without those that steer it to the nodes of a GPU type."""
    selector = {key: value for key, value in spec.get("nodeSelector", {}).items() if key not in gpu.selector}
    tolerations = [item for item in spec.get("tolerations", ()) if item not in gpu.tolerations]
    return present(spec | {"nodeSelector": selector or None, "tolerations": tolerations or None})


def _without_topology(metadata: Json) -> Json:
    """Return a pod's metadata without Kueue's topology annotations.

    Kueue keeps at most two kinds of pod together, and those are the head and the workers.
    """
    notes = {
        key: value for key, value in metadata.get("annotations", {}).items() if "kueue.x-k8s.io/podset-" not in key
    }
    return present(metadata | {"annotations": notes or None})


def submitter_of(head: Role) -> Role:
    """Return the role of the submitter pod, with the fields that let the head be admitted, placed and pulled.

    KubeRay's default has the head's image and nothing else, so a cluster that runs the head may refuse it.
    """
    pod = head.pod
    spec: Json = {key: pod.spec[key] for key in _POD_FIELDS if key in pod.spec}
    if head.reserved_for_gpus:
        spec = _off_gpu_nodes(spec, head.reserved_for_gpus)
    container: Json = {key: pod.main[key] for key in _CONTAINER_FIELDS if key in pod.main}
    # Under a read-only root, these are the folders that Ray can write to.
    scratch = [volume for volume in pod.spec.get("volumes", ()) if volume.get("emptyDir") == {}]
    if mounts := [m for m in pod.main.get("volumeMounts", ()) if any(m.get("name") == v.get("name") for v in scratch)]:
        container["volumeMounts"], spec["volumes"] = mounts, scratch
    template = in_main(container | {"name": pod.main_name, "resources": SUBMITTER_SIZE}, restartPolicy="Never", **spec)
    if "metadata" in pod.template:
        template["metadata"] = _without_topology(pod.template["metadata"])
    return Role("submitter", 1, Pod(template, pod.layers, pod.main_name), head.at, head.options)
