"""Kueue, which suspends a whole job until its quota is free."""

from collections.abc import Iterable, Sequence

from mlmanifest.diagnostics import Code, InputError, Position, Report, advice
from mlmanifest.documents.data import Json, dig, with_value
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds import kind_of
from mlmanifest.kube.kind import Kind
from mlmanifest.kube.live import number_in
from mlmanifest.kube.marks import KUEUE_GROUP, KUEUE_PRIORITY, KUEUE_QUEUE, KUEUE_TOPOLOGY
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.queueing import KUEUE
from mlmanifest.model import Job, Scheduling
from mlmanifest.model.workload import Topology
from mlmanifest.schedulers.kueue_webhooks import webhook_findings
from mlmanifest.schedulers.scheduler import Scheduler, Ticket, first_text, job_labels, report_apart

_FEWEST_PODS = "kueue.x-k8s.io/job-min-parallelism"
_OF_SERVERS = ("pod", "deployment")


class Kueue(Scheduler):
    name = KUEUE
    # On the pods, since Kueue refuses a new queue label on a Deployment that has ready ones.
    server_label = KUEUE_QUEUE

    def asked(self, job: Job) -> Scheduling:
        labels = job_labels(job)
        return Scheduling(self.name, labels.get(KUEUE_QUEUE), labels.get(KUEUE_PRIORITY))

    def ticket(self, data: Json, pods: list[PodSet], beside: Sequence[Json]) -> Ticket | None:
        kind = kind_of(data)
        fields, job = self.queueing(kind), dig(data, *kind.job_path, "metadata")
        is_by_pods = not fields and kind.lifetime == "service"
        queue = dig(job, "labels", KUEUE_QUEUE) or (is_by_pods and self.queue_in(data, pods))
        if not queue or not (fields or is_by_pods):
            return None
        return Ticket(
            KUEUE,
            str(queue),
            first_text(pods, "metadata", "labels", KUEUE_PRIORITY) or self.priority_in(data, pods),
            fewest=number_in(dig(job, "annotations", _FEWEST_PODS)),
            features=_OF_SERVERS if is_by_pods else (_integration_of(kind),),
            is_off_as_shipped=bool(fields and fields.is_off_as_shipped),
        )

    def check(self, job: Job, queue: str | None, known: Sequence[str], report: Report) -> None:
        if known and not queue:
            fix = advice(
                "set the queue option, or scheduler.defaultQueue in the profile",
                by_hand=f"give the job the label {KUEUE_QUEUE}",
            )
            report.add(Code.NO_QUEUE, job.at, "the job names no queue, so it bypasses Kueue's quotas", fix)

    def pod_fields(self, scheduling: Scheduling) -> Json:
        return {}

    def server_labels(self, scheduling: Scheduling) -> dict[str, str]:
        priority = {KUEUE_PRIORITY: scheduling.priority} if scheduling.priority and scheduling.queue else {}
        return super().server_labels(scheduling) | priority

    def report_server(self, scheduling: Scheduling, group: Kind | None, at: Position, report: Report) -> None:
        needed = (_integration_of(group),) if group else _OF_SERVERS
        if scheduling.queue and scheduling.features is not None and set(needed).isdisjoint(scheduling.features):
            _report_unmanaged("a server's pods", needed[0], scheduling, at, report)

    def topology_obstacle(self, job: Job, kind: Kind | None) -> Finding | None:
        if not job.scheduling.queue:
            return Finding((), "the job names no queue of Kueue's", "set the queue option")
        topology = job.scheduling.topology
        return None if topology and topology.label else Finding((), "Kueue knows no tiers", "choose another topology")

    def topology_patch(self, topology: Topology) -> Json:
        return {"metadata": {"annotations": {KUEUE_TOPOLOGY: topology.label}}}

    def marked(self, data: Json, job: Job) -> Json:
        """Return the object with Kueue's labels, and with a leader joined to its workers.

        Kueue would otherwise place each pod set on its own.
        """
        if job.scheduling.queue and job.is_autoscaled:
            message = "Kueue refuses a Ray cluster that autoscales"
            raise InputError(Code.OPTION_CONFLICT, job.at, message, "set the option ray.workers")
        found = _within_topology(data) if job.scheduling.topology else []
        if len(found) == 2 and any(pods.pods == 1 for pods in found):
            for pods in found:
                data = with_value(data, (*pods.path, "metadata", "annotations", KUEUE_GROUP), "together")
        return super().marked(data, job)

    def findings(self, data: Json, pods: list[PodSet]) -> Iterable[Finding]:
        kind = kind_of(data)
        labels = dig(data, *kind.job_path, "metadata", "labels") or {}
        if KUEUE_QUEUE not in labels or not self.queueing(kind) or (queued := kind.queued_pods(data, pods)) is None:
            return ()
        return webhook_findings(kind.job_path, labels, queued)

    def report_objects(self, job: Job, objects: list[Json], report: Report) -> None:
        for kind in dict.fromkeys(map(kind_of, objects)) if job.scheduling.queue else ():
            if (fields := self.queueing(kind)) and not fields.caveat:
                made, known, integration = kind.ticks or kind, job.scheduling.features, _integration_of(kind)
                if fields.is_off_as_shipped if known is None else integration not in known:
                    _report_unmanaged(f"a {made.name}", integration, job.scheduling, job.at, report)
        if not job.scheduling.topology:
            return
        if any(role.device_templates for role in job.roles):
            topology = job.scheduling.topology
            message = f"Kueue does not count GPUs by DRA when it chooses a {topology.name}, and may choose a full one"
            report.add(
                Code.TOPOLOGY_IGNORES_CLAIMS, topology.at, message, "remove topology, or use GPUs of a device plugin"
            )
        by_object = [[pods.template for pods in _within_topology(data)] for data in objects]
        if job.takes_runtime:
            by_object = [[role.pod.template for role in job.roles if _note(role.pod.template, KUEUE_TOPOLOGY)]]
        found = [template for templates in by_object for template in templates]
        if len(found) > 1 and not all(_note(template, KUEUE_GROUP) for template in found):
            is_split = sum(map(bool, by_object)) > 1
            fix = "use --target jobset" if is_split else "give the pods one role, or one leader and one role of workers"
            report_apart(job, f"Kueue places each of its {len(found)} kinds of pod on its own", fix, report)


def _integration_of(kind: Kind) -> str:
    made = kind.ticks or kind
    return f"{made.group}/{made.name.lower()}"


def _report_unmanaged(what: str, integration: str, scheduling: Scheduling, at: Position, report: Report) -> None:
    whose = "as it ships, Kueue" if scheduling.features is None else "the cluster's Kueue"
    message = f"{whose} does not manage {what}, which would start at once, outside the quota of '{scheduling.queue}'"
    fix = f"once Kueue has {integration} in integrations.frameworks, copy the list to scheduler.integrations"
    report.add(Code.QUEUE_NOT_ENFORCED, at, message, fix)


def _note(template: Json, key: str) -> str | None:
    note: str | None = dig(template, "metadata", "annotations", key)
    return note


def _within_topology(data: Json) -> list[PodSet]:
    """Return the pod sets of one workload that ask for a topology."""
    kind = kind_of(data)
    return [pods for pods in kind.queued_pods(data, kind.pod_sets(data)) or () if _note(pods.template, KUEUE_TOPOLOGY)]
