"""The `jobset` target."""

from mlmanifest.diagnostics import Report
from mlmanifest.documents.binder import render
from mlmanifest.kube.kinds import Json
from mlmanifest.model import Job, Role
from mlmanifest.pipeline.targets.indexed import INDEX_FIELD, arrange, deciding, finished, gang, job_spec, suspended
from mlmanifest.pipeline.targets.objects import Built, job_metadata, of_job
from mlmanifest.pipeline.targets.wiring import JOB, Group, Network

NETWORK = Network(
    "metadata.labels['jobset.sigs.k8s.io/jobset-name']",
    INDEX_FIELD,
    lambda group, index: f"{JOB}-{group}-0-{index}.{JOB}",
)


def build(job: Job, report: Report) -> list[Built]:
    job, groups = arrange(job, "jobset", report)
    objects, patch = gang(job)
    roles = finished(job, groups, NETWORK, report, patch)
    data = render(
        "jobset", metadata=job_metadata(job), spec=jobset_spec(job, groups, roles, {}), suspend=suspended(job)
    )
    return [*objects, of_job(job, data, tuple(roles))]


def jobset_spec(job: Job, groups: list[Group], roles: list[Role], leader_labels: dict[str, str]) -> Json:
    jobs = [
        (group.name, (role.labels or {}) | (leader_labels if group is groups[0] else {}), job_spec(job, role))
        for group, role in zip(groups, roles, strict=True)
    ]
    return render("jobset_spec", jobs=jobs, deciding=[group.name for group in deciding(job, groups)])
