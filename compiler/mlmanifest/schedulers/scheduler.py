"""The interface that every scheduler implements.

The defaults describe Kubernetes' own, which has priorities and no queues.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mlmanifest.diagnostics import Code, Position, Report
from mlmanifest.documents.data import Json, dig, with_value
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds import kind_of
from mlmanifest.kube.kind import Kind
from mlmanifest.kube.live import number_in, text_at
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.queueing import Queueing
from mlmanifest.model import Job, Scheduling
from mlmanifest.model.workload import Topology


class Gang(NamedTuple):
    objects: list[Json]
    member: Json
    """The patch that makes a pod one of the gang."""


class Ticket(NamedTuple):
    """The place that a job's final objects ask for in a scheduler's queues."""

    scheduler: str
    queue: str
    priority: str | None
    gang: int = 0
    """The number of pods that are placed together or not at all, if the scheduler is told of one."""
    fewest: int | None = None
    """The number of pods to which the scheduler may shrink the job."""
    is_preemptible: bool | None = None
    """Whether the job says that it may be preempted. If it does not say, its priority decides."""
    features: tuple[str, ...] = ()
    """The scheduler's integrations of which one must be on for the queue to count."""
    is_off_as_shipped: bool = False

    def is_honoured_with(self, features: Sequence[str] | None) -> bool:
        """Return whether a scheduler with these integrations may hold the job. None stands for any."""
        return features is None or not self.features or not set(self.features).isdisjoint(features)


class Scheduler:
    name: str | None = None
    takes_gang_policy = False
    """Whether a job's own queue, priority class and least number of pods mean something to the scheduler."""
    queues_pods = False
    """Whether a job that waits its turn has started already, with pods that are Pending."""
    server_label: str | None = None
    """The key that names the queue in the metadata of a server's pods, if the scheduler has queues."""
    server_label_field = "labels"
    """The field of that metadata which has the key."""
    always_queued_servers = False
    """Whether every release has put servers into its queues, so that none can be running outside them."""
    needs_requests = False
    """Whether a pod that requests no resource is bound alone, outside its gang and its queue."""
    refuses_other_classes = False
    """Whether a pod's own priority class is an error, and not a warning, if the profile does not list it."""
    priority_label: str | None = None
    """The label of a job or its pods that the scheduler prefers to their priority class."""

    def queueing(self, kind: Kind | None) -> Queueing | None:
        """Return how the scheduler takes the objects of a kind, or None if it takes none of them."""
        return kind.queueing.get(self.name or "") if kind else None

    def asked(self, job: Job) -> Scheduling:
        """Return the queue and the priority that the spec itself names."""
        return job.scheduling

    def ticket(self, data: Json, pods: list[PodSet], beside: Sequence[Json]) -> Ticket | None:
        """Return how an object with these pods is queued here, if it is. `beside` are all the objects of its run."""
        return None

    def queue_in(self, data: Json, pods: list[PodSet]) -> str | None:
        """Return the queue that an object names for itself, or else on its pods."""
        fields = self.queueing(kind_of(data))
        of_pods = first_text(pods, "metadata", self.server_label_field, self.server_label or "")
        return (fields and fields.queue and text_at(data, *fields.queue)) or of_pods

    def priority_in(self, data: Json, pods: list[PodSet]) -> str | None:
        """Return the priority class that an object names for itself, or else on its pods."""
        fields = self.queueing(kind_of(data))
        own = fields and fields.priority and text_at(data, *fields.priority)
        return own or first_text(pods, "spec", "priorityClassName")

    def gang_in(self, data: Json) -> int:
        """Return the size that an object's annotation gives to its gang, or 0 if it has none."""
        fields = self.queueing(kind_of(data))
        return (fields and fields.gang_size and number_in(dig(data, *fields.gang_size))) or 0

    def check(self, job: Job, queue: str | None, known: Sequence[str], report: Report) -> None:
        """Report what keeps the scheduler from taking the job. `known` are the profile's queues."""

    def pod_fields(self, scheduling: Scheduling) -> Json:
        return {"priorityClassName": scheduling.priority} if scheduling.priority else {}

    def server_labels(self, scheduling: Scheduling) -> dict[str, str]:
        """Return the labels or annotations that put a server's pods into their queue."""
        return {self.server_label: scheduling.queue} if self.server_label and scheduling.queue else {}

    def report_server(self, scheduling: Scheduling, group: Kind | None, at: Position, report: Report) -> None:
        """Report what the scheduler will not do for a server. `group` is the kind that groups its pods, if one does."""

    def marked(self, data: Json, job: Job) -> Json:
        """Return one of a job's objects with all that the scheduler needs on it."""
        return self.with_queue(data, job.scheduling)

    def with_queue(self, data: Json, scheduling: Scheduling) -> Json:
        """Return an object with its queue, its priority and its scheduler, in the fields that its kind has for them."""
        if fields := self.queueing(kind_of(data)):
            values = scheduling.queue, scheduling.priority, self.name
            for path, value in zip((fields.queue, fields.priority, fields.scheduler_name), values, strict=True):
                if path and value:
                    data = with_value(data, path, value)
        return data

    def findings(self, data: Json, pods: list[PodSet]) -> Iterable[Finding]:
        """Yield what the scheduler's webhooks refuse in a sound object, whoever wrote the fields that hand it over."""
        return ()

    def report_objects(self, job: Job, objects: list[Json], report: Report) -> None:
        """Report what the scheduler will not do for a job that is made of these objects."""

    def topology_obstacle(self, job: Job, kind: Kind | None) -> Finding | None:
        """Return what keeps the scheduler from finding one rack for the whole job, if anything does.

        A job that we build of Jobs has no `kind`.
        """
        fix = "use Kueue, Volcano or KAI, which place a job whole"
        return Finding((), "the scheduler places pods one by one", fix)

    def topology_patch(self, topology: Topology) -> Json:
        """Return the patch that the scheduler needs on each pod that is to stay within the topology."""
        return {}

    def gang(self, job: Job, metadata: Json) -> Gang:
        """Return the objects and the pod patch that make a gang of pods that no operator groups."""
        return Gang([], {})


def first_text(pods: list[PodSet], *path: str) -> str | None:
    """Return the first text that one of these pod templates has at a path."""
    return next(filter(None, (text_at(item.template, *path) for item in pods)), None)


def report_apart(job: Job, cause: str, fix: str, report: Report) -> None:
    if topology := job.scheduling.topology:
        report.add(
            Code.TOPOLOGY_NOT_KEPT, topology.at, f"{cause}, so the job may span more than one {topology.name}", fix
        )


def job_labels(job: Job) -> dict[str, str]:
    """Return the labels of the object that a scheduler sees. A schedule gives its jobs those of its template."""
    origin = job.origin
    of_template = origin and origin.kind.job_path and dig(origin.document, *origin.kind.job_path, "metadata", "labels")
    return job.labels | (of_template or {})
