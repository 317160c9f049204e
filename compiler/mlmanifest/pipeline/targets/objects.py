"""What builders return, and the metadata that they share."""

from typing import NamedTuple

from mlmanifest.diagnostics import Position
from mlmanifest.documents.nodes import Map
from mlmanifest.kube import marks
from mlmanifest.kube.kinds import Json
from mlmanifest.model import Job, Role


class Built(NamedTuple):
    data: Json
    at: Position
    file: str
    """Where it goes in an output directory. A job and its companions share a file."""
    roles: tuple[Role, ...] = ()
    """Those whose pod templates are in `data`, for tracing a finding back."""
    document: Map | None = None
    """The object as the user wrote it, if they did."""


def metadata_of(
    name: str, namespace: str | None, labels: dict[str, str] | None, annotations: dict[str, str] | None = None
) -> Json:
    fields = {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations}
    return {key: value for key, value in fields.items() if value or key == "name"}


def job_metadata(job: Job) -> Json:
    """For the object that a scheduler queues."""
    labels, (scheduler, queue, priority) = job.labels, job.scheduling
    if scheduler == "kueue":
        labels = labels | {
            key: value for key, value in ((marks.KUEUE_QUEUE, queue), (marks.KUEUE_PRIORITY, priority)) if value
        }
    return metadata_of(job.name, job.namespace, labels, job.annotations)


def companion_metadata(job: Job) -> Json:
    labels = {key: value for key, value in job.labels.items() if not key.startswith("kueue.")}
    return metadata_of(job.name, job.namespace, labels, marks.CREATE_ONCE if job.is_create_once else None)


def of_job(job: Job, data: Json, roles: tuple[Role, ...] = ()) -> Built:
    return Built(data, job.at, f"jobs/{job.stem}.yaml", roles, job.imported)
