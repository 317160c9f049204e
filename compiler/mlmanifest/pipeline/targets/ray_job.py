"""A Ray job as a KubeRay RayJob, whatever the target."""

import json
import re

from mlmanifest.diagnostics import Code, Report
from mlmanifest.documents.binder import render
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.yaml_writer import write_yaml
from mlmanifest.kube.quantity import amount
from mlmanifest.model import Job, Role
from mlmanifest.model.workload import Driver
from mlmanifest.pipeline.targets.objects import Built, job_metadata, of_job

_PLAIN_COMMAND = re.compile(r"[\w@%+=:,./ -]*", re.A)
_DETECTED_GPU = re.compile(r".*gpu|nvidia\.com/mig-\d+g\.\d+gb")


def build(job: Job, report: Report) -> list[Built]:
    roles = {role.name: role._replace(pod=role.pod.with_main_named(f"ray-{role.name}")) for role in job.roles}
    driver = job.driver
    assert driver is not None
    reason = _why_no_submitter(driver, roles["head"])
    resources = {name: float(value) for name, value in sorted((driver.resources or {}).items())}
    data = render(
        "ray_job",
        metadata=job_metadata(job),
        job=job,
        driver=driver,
        entrypoint_resources=json.dumps(resources) if resources else None,
        runtime_env=write_yaml(driver.runtime_env) if driver.runtime_env else None,
        submission_mode="HTTPMode" if reason else "K8sJobMode",
        head=roles["head"],
        worker=roles.get("worker"),
        start_params={name: _start_params(role) for name, role in roles.items()},
    )
    built = of_job(job, data, tuple(roles.values()))
    if reason:
        message = f"the job is submitted over HTTP, as {reason}; its output is in Ray's dashboard, not in kubectl logs"
        report.add(Code.TARGET_CHOICE, job.at, message, "nothing to do")
    return [built]


def _why_no_submitter(driver: Driver, head: Role) -> str | None:
    """KubeRay's submitter pod pastes the entrypoint and the runtime env into a bash script, unquoted."""
    if not _PLAIN_COMMAND.fullmatch(driver.entrypoint):
        return "KubeRay's submitter would run part of the entrypoint in its own shell"
    if re.search(r"[$`\\]", json.dumps([driver.runtime_env, driver.metadata, driver.resources])):
        return "KubeRay's submitter would alter special characters in the runtime env"
    if head.pod.spec.keys() & {"imagePullSecrets", "serviceAccountName"}:
        return "KubeRay's submitter pod would lack the credentials to pull the image"
    release = [int(part) for part in re.findall("[0-9]{1,9}", driver.version or "")[:2]]
    if driver.metadata and release < [2, 6]:
        return "KubeRay's submitter passes metadata only to a known Ray 2.6 or newer"
    return None


def _start_params(role: Role) -> Json:
    count = dig(role.pod.main, "resources", "limits", role.gpu_resource or "")
    return (
        {"num-gpus": str(amount(count).ceiling)}
        if count and not _DETECTED_GPU.fullmatch(role.gpu_resource or "")
        else {}
    )
