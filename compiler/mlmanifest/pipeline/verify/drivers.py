"""The check of a Ray job's entrypoint, which is compared with the whole cluster and with no one pod."""

import math

from mlmanifest.diagnostics import Report
from mlmanifest.documents.data import dig
from mlmanifest.documents.finding import Finding
from mlmanifest.documents.nodes import position_in
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kinds.ray.cluster_pods import most_cluster_pods, offer
from mlmanifest.kube.quantity import amount
from mlmanifest.launchers import launch_findings, launches, ray_trainers
from mlmanifest.launchers.ray_trainers import RayPods
from mlmanifest.launchers.site import Site
from mlmanifest.model import Job, Role
from mlmanifest.pipeline.verify.commands import script_command
from mlmanifest.pipeline.verify.containers import is_read_as_meant, report_hidden_failures, report_in
from mlmanifest.pipeline.verify.neighbours import Neighbours

_SIZES = ("NNODES", "NPROC_PER_NODE")


def verify_driver(job: Job, entrypoint: str, neighbours: Neighbours, report: Report) -> None:
    """Report what an entrypoint will do wrong. It runs once, on a pod that is chosen only then."""
    at = position_in(job.origin and job.origin.document, ("spec", "entrypoint")) or job.at
    heads = [role.pod for role in job.roles[:1]]
    of_head = (entry for pod in heads for entry in pod.main.get("env", ()) if not job.is_imported)
    sizes = {entry["name"]: entry["value"] for entry in of_head if entry.get("name") in _SIZES and "value" in entry}
    files = {path: text for pod in heads for path, text in neighbours.mounted_in(pod.main, pod).items()}
    if is_read_as_meant(command := script_command(entrypoint, at, sizes, files), report):
        report_hidden_failures(command, report)
        for call in launches(command.reading, FRAMEWORKS[job.framework].launchers):
            report_in(command, launch_findings(call, Site(files=command.reading.files)), report)
        groups = [_ray_pods(job, role) for role in job.roles if role.name != "submitter"]
        for call in command.reading.calls if groups and all(groups) else ():
            report_in(command, () if call.is_conditional else ray_trainers.check(call, [*filter(None, groups)]), report)


def _ray_pods(job: Job, role: Role) -> RayPods | None:
    """Return a role's pods at their most, or None if what Ray is told of them is not known."""
    if (gpus := job.devices.visible_gpus(role.pod.main)) is None:
        return None
    if not (job.origin and role.written_as):
        cpus = amount(dig(role.pod.main, "resources", "limits", "cpu")).ceiling
        return RayPods(role.max_replicas or role.replicas, gpus, cpus or None)
    group = dig(job.origin.document, *role.written_as.holder) | {"template": role.pod.template}
    most, (told_cpus, told_gpus) = most_cluster_pods(job.origin.document, role.written_as.path), offer(group)
    if most is None or isinstance(most, Finding) or math.isinf(told_gpus):
        return None
    return RayPods(most, int(told_gpus) or gpus, None if math.isinf(told_cpus) else int(told_cpus))
