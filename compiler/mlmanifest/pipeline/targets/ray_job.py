"""A Ray job as a KubeRay RayJob, whatever the target."""

import json
import re

from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.documents.binder import render
from mlmanifest.documents.yaml_writer import write_yaml
from mlmanifest.kube.kinds import Json, dig
from mlmanifest.kube.quantity import amount
from mlmanifest.model import Job, Role
from mlmanifest.pipeline.targets.objects import Built, job_metadata, of_job

_PLAIN_COMMAND = re.compile(r"[\w@%+=:,./ -]*", re.A)
_DETECTED_GPU = re.compile(r".*gpu|nvidia\.com/mig-\d+g\.\d+gb")


def build(job: Job, report: Report) -> list[Built]:
    roles = {role.name: role._replace(pod=role.pod.with_main_named(f"ray-{role.name}")) for role in job.roles}
    worker, settings = roles.get("worker"), job.settings
    is_autoscaled = worker is not None and worker.max_replicas != worker.replicas
    if is_autoscaled and job.scheduling.scheduler == "kueue" and job.scheduling.queue:
        raise InputError(
            Code.OPTION_CONFLICT, job.at, "Kueue refuses a Ray cluster that autoscales", "set the option ray.workers"
        )
    if reason := _why_no_submitter(job, roles["head"]):
        message = f"the job is submitted over HTTP, as {reason}; its output is in Ray's dashboard, not in kubectl logs"
        report.add(Code.TARGET_CHOICE, job.at, message, "nothing to do")
    resources = {name: float(value) for name, value in sorted((settings["entrypoint_resources"] or {}).items())}
    data = render(
        "ray_job",
        metadata=job_metadata(job._replace(labels=job.labels | _volcano_labels(job))),
        job=job,
        settings=settings,
        entrypoint_resources=json.dumps(resources) if resources else None,
        runtime_env=write_yaml(settings["runtime_env"]) if settings["runtime_env"] else None,
        submission_mode="HTTPMode" if reason else "K8sJobMode",
        is_autoscaled=is_autoscaled,
        head=roles["head"],
        worker=worker,
        start_params={name: _start_params(role) for name, role in roles.items()},
    )
    return [of_job(job, data, tuple(roles.values()))]


def _why_no_submitter(job: Job, head: Role) -> str | None:
    """KubeRay's submitter pod pastes the entrypoint and the runtime env into a bash script, unquoted."""
    settings = job.settings
    if not _PLAIN_COMMAND.fullmatch(settings["entrypoint"]):
        return "KubeRay's submitter would run part of the entrypoint in its own shell"
    if re.search(
        r"[$`\\]", json.dumps([settings["runtime_env"], settings["metadata"], settings["entrypoint_resources"]])
    ):
        return "KubeRay's submitter would alter special characters in the runtime env"
    if head.pod.spec.keys() & {"imagePullSecrets", "serviceAccountName"}:
        return "KubeRay's submitter pod would lack the credentials to pull the image"
    if settings["metadata"] and [int(part) for part in re.findall("[0-9]{1,9}", settings["version"] or "")[:2]] < [
        2,
        6,
    ]:
        return "KubeRay's submitter passes metadata only to a known Ray 2.6 or newer"
    return None


def _start_params(role: Role) -> Json:
    count = dig(role.pod.main, "resources", "limits", role.gpu_resource or "")
    return (
        {"num-gpus": str(amount(count).ceiling)}
        if count and not _DETECTED_GPU.fullmatch(role.gpu_resource or "")
        else {}
    )


def _volcano_labels(job: Job) -> dict[str, str]:
    scheduler, queue, priority = job.scheduling
    labels = {
        "ray.io/scheduler-name": scheduler,
        "volcano.sh/queue-name": queue,
        "ray.io/priority-class-name": priority,
    }
    return {key: value for key, value in labels.items() if value and scheduler == "volcano"}
