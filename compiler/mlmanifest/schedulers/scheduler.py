"""What a scheduler can say of itself. The defaults describe Kubernetes' own, which has priorities and no queues."""

from typing import NamedTuple

from mlmanifest.diagnostics import Position, Report
from mlmanifest.documents.data import Json
from mlmanifest.kube.kinds import Kind
from mlmanifest.model import Job, Scheduling


class Gang(NamedTuple):
    objects: list[Json]
    member: Json
    """The patch that makes a pod one of the gang."""


class Scheduler:
    name: str | None = None
    takes_gang_policy = False
    """Whether a job's own queue, priority class and least number of pods mean something to it."""
    queues_pods = False
    """Whether a job that waits its turn has started already, with pods that are Pending."""

    def asked(self, job: Job) -> Scheduling:
        """The queue and priority that the spec itself names."""
        return job.scheduling

    def check(self, job: Job, queue: str | None, at: Position, known: list[str], report: Report) -> None:
        """Report what keeps it from taking the job. `known` are the profile's queues."""

    def pod_fields(self, scheduling: Scheduling) -> Json:
        return {"priorityClassName": scheduling.priority} if scheduling.priority else {}

    def object_patch(self, kind: Kind, job: Job) -> Json:
        """What it needs on one of the job's objects."""
        return {}

    def gang(self, job: Job, metadata: Json) -> Gang:
        """For pods that no operator groups."""
        return Gang([], {})
