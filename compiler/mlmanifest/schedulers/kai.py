"""NVIDIA's KAI Scheduler. Its pod grouper makes a PodGroup for whatever owns the pods, so none is emitted."""

from collections.abc import Sequence

from mlmanifest.diagnostics import Code, InputError, Report, advice
from mlmanifest.documents.data import Json, dig, with_value
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds import kind_of, pod_sets
from mlmanifest.kube.kind import Kind
from mlmanifest.kube.live import text_at
from mlmanifest.kube.marks import KAI_GANG_SIZE, KAI_QUEUE
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.queueing import KAI
from mlmanifest.model import Job, Scheduling
from mlmanifest.model.merge import merge
from mlmanifest.schedulers.scheduler import Scheduler, Ticket, first_text, job_labels, report_apart

_SCHEDULER = "kai-scheduler"
_FALLBACK_QUEUE = "default-queue"
_PREEMPTIBILITY = {"preemptible": True, "non-preemptible": False}


class Kai(Scheduler):
    name, queues_pods, always_queued_servers = KAI, True, True
    server_label, refuses_other_classes, priority_label = KAI_QUEUE, True, "priorityClassName"

    def asked(self, job: Job) -> Scheduling:
        of_pods = (dig(role.pod.template, "metadata", "labels", KAI_QUEUE) for role in job.roles)
        queues = (job.labels.get(KAI_QUEUE), job_labels(job).get(KAI_QUEUE), *of_pods)
        return Scheduling(self.name, next(filter(None, queues), None))

    def ticket(self, data: Json, pods: list[PodSet], beside: Sequence[Json]) -> Ticket | None:
        if first_text(pods, "spec", "schedulerName") != _SCHEDULER:
            return None
        kind = kind_of(data)

        def label(key: str) -> str | None:
            path = ("metadata", "labels", key)
            return text_at(data, *kind.job_path, *path) or first_text(pods, *path)

        usual = "inference" if kind.lifetime == "service" and not self.queueing(kind) else "train"
        return Ticket(
            KAI,
            label(KAI_QUEUE) or _FALLBACK_QUEUE,
            label("priorityClassName") or self.priority_in(data, pods) or usual,
            self.gang_in(data),
            is_preemptible=_PREEMPTIBILITY.get(label("kai.scheduler/preemptibility") or ""),
        )

    def check(self, job: Job, queue: str | None, known: Sequence[str], report: Report) -> None:
        if known and not queue and _FALLBACK_QUEUE not in known:
            message = f"the job names no queue, so KAI looks for '{_FALLBACK_QUEUE}', which the profile does not list"
            fix = advice(
                "set the queue option, or scheduler.defaultQueue in the profile",
                by_hand=f"give the job the label {KAI_QUEUE}",
            )
            report.add(Code.NO_QUEUE, job.at, message, fix)

    def pod_fields(self, scheduling: Scheduling) -> Json:
        return {"schedulerName": _SCHEDULER, **super().pod_fields(scheduling)}

    def topology_obstacle(self, job: Job, kind: Kind | None) -> Finding | None:
        topology = job.scheduling.topology
        if topology and topology.tree and topology.label:
            return None
        return Finding((), "KAI needs a Topology and one of its labels", "set scheduler.topology in the profile")

    def marked(self, data: Json, job: Job) -> Json:
        kind, queue, topology = kind_of(data), job.scheduling.queue, job.scheduling.topology
        for pods in kind.pod_sets(data):
            if job.driver and pods.role == "submitter":  # it starts after the gang, and is of none of its groups
                data = with_value(data, pods.path, merge(pods.template, {"spec": {"schedulerName": None}}))
            elif queue:
                data = with_value(data, (*pods.path, "metadata", "labels", KAI_QUEUE), queue)
        if not (fields := self.queueing(kind)):
            return data
        if fields.counted_roles is not None:
            data = _with_counts(data, job, fields.counted_roles)
        if topology:
            notes = (*kind.job_path, "metadata", "annotations")
            data = with_value(data, (*notes, "kai.scheduler/topology"), topology.tree)
            data = with_value(data, (*notes, "kai.scheduler/topology-required-placement"), topology.label)
        least = kind.least_members(data, job.runtime, (job.min_available or job.pods) if job.pods_meet else 0)
        if least and fields.gang_size and KAI_GANG_SIZE not in job.annotations:
            data = with_value(data, fields.gang_size, str(least))
        return super().marked(data, job)

    def report_objects(self, job: Job, objects: list[Json], report: Report) -> None:
        kinds = [kind for kind in map(kind_of, objects) if self.queueing(kind)]
        if len(kinds) > 1:
            message = "KAI makes a gang of each of this job's Jobs, so some may hold GPUs while others wait"
            report.add(Code.NO_GANG, job.at, message, "use --target jobset")
            report_apart(job, "KAI places each of its Jobs on its own", "use --target jobset", report)
        elif kinds[0].queueing[KAI].gang == "never" and job.pods_meet:
            message = f"KAI makes no gang of a {kinds[0].name}'s pods, so some may hold GPUs while others wait"
            report.add(
                Code.NO_GANG,
                job.at,
                message,
                advice(
                    "use a JobSet, or set the option deadline to bound it",
                    by_hand="use a JobSet, or set activeDeadlineSeconds to bound it",
                ),
            )


def _with_counts(data: Json, job: Job, needed: tuple[str, ...]) -> Json:
    """Return the object with a count in every role. The grouper gives up on one without, and then places no pod."""
    kind, roles = kind_of(data), dict[str, PodSet]()
    for pods in pod_sets(data):
        data, roles[pods.role] = with_value(data, (*pods.holder, "replicas"), pods.pods), pods
    for name in (*needed, *roles):
        if name not in roles or not roles[name].pods:
            fix = "give it one" if name in needed else "remove the role"
            raise InputError(Code.OPERATOR_RULE, job.at, f"KAI cannot group a {kind.name} with no {name} pod", fix)
    return data
