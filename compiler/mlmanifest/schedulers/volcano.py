"""Volcano, which places the pods of a PodGroup together or not at all."""

from collections.abc import Sequence

from mlmanifest.diagnostics import Code, Report, advice
from mlmanifest.documents.binder import render
from mlmanifest.documents.data import Json, dig, with_value
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds import kind_of
from mlmanifest.kube.kind import Kind
from mlmanifest.kube.live import number_in, text_at
from mlmanifest.kube.marks import VOLCANO_GROUP, VOLCANO_QUEUE
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.queueing import VOLCANO
from mlmanifest.model.merge import merge
from mlmanifest.model.workload import Job, Scheduling
from mlmanifest.schedulers.scheduler import Gang, Scheduler, Ticket, first_text

_TOPOLOGY_PLUGIN = "network-topology-aware"
_FALLBACK_QUEUE = "default"


class Volcano(Scheduler):
    name, takes_gang_policy, queues_pods = VOLCANO, True, True
    server_label, server_label_field, needs_requests = VOLCANO_QUEUE, "annotations", True

    def asked(self, job: Job) -> Scheduling:
        fields = self.queueing(job.kind)
        if not (job.origin and fields and fields.queue):
            return job.scheduling
        queue, priority = (path and dig(job.origin.document, *path) for path in (fields.queue, fields.priority))
        return Scheduling(self.name, queue or None, priority or None)

    def ticket(self, data: Json, pods: list[PodSet], beside: Sequence[Json]) -> Ticket | None:
        kind, fields = kind_of(data), self.queueing(kind_of(data))
        is_handed_over = fields and fields.scheduler_name and text_at(data, *fields.scheduler_name) == VOLCANO
        if not (
            is_handed_over or list(kind.queueing) == [VOLCANO] or first_text(pods, "spec", "schedulerName") == VOLCANO
        ):
            return None
        if group := next((item.get("spec") for item in beside if kind_of(item).is_pod_group), None):
            queue, priority = text_at(group, "queue") or _FALLBACK_QUEUE, text_at(group, "priorityClassName")
            return Ticket(VOLCANO, queue, priority or None, number_in(dig(group, "minMember")) or 0)
        if kind.takes_runtime or first_text(pods, "metadata", "annotations", VOLCANO_GROUP):
            return None  # its queue stands in an object that we do not have
        queue = self.queue_in(data, pods) or _FALLBACK_QUEUE
        return Ticket(VOLCANO, queue, self.priority_in(data, pods), self.gang_in(data))

    def pod_fields(self, scheduling: Scheduling) -> Json:
        return {"schedulerName": self.name, **super().pod_fields(scheduling)}

    def marked(self, data: Json, job: Job) -> Json:
        kind, topology = kind_of(data), job.scheduling.topology
        if topology and not isinstance(patch := kind.within_tier(topology.tier), Finding):
            data = merge(data, patch)
        if (fields := self.queueing(kind)) and fields.gang_size:
            data = with_value(data, fields.gang_size, str(job.pods))
        return super().marked(data, job)

    def topology_obstacle(self, job: Job, kind: Kind | None) -> Finding | None:
        if job.scheduling.topology is None or (tier := job.scheduling.topology.tier) is None:
            return Finding((), "Volcano needs a tier", "give the topology one in the profile")
        if _lacks(job, _TOPOLOGY_PLUGIN):
            return Finding((), f"Volcano has no plugin {_TOPOLOGY_PLUGIN}", "turn it on, and list it in the profile")
        if kind and isinstance(obstacle := kind.within_tier(tier), Finding):
            return obstacle
        if job.is_adopted and _names_own_group(job):
            return Finding((), "the job names a PodGroup of its own", "set networkTopology in that PodGroup")
        return None

    def gang(self, job: Job, metadata: Json) -> Gang:
        fields = self.queueing(job.kind) if job.is_adopted else None
        if fields and (fields.gang != "by our group" or _names_own_group(job)):
            return super().gang(job, metadata)
        members = job.min_available or _first_pods(job)
        group = render("pod_group", metadata=metadata, members=members, scheduling=job.scheduling)
        return Gang([group], {"metadata": {"annotations": {VOLCANO_GROUP: job.name}}})

    def report_objects(self, job: Job, objects: list[Json], report: Report) -> None:
        if (topology := job.scheduling.topology) and job.scheduling.features is None:
            message = f"as it ships, Volcano lacks the plugin {_TOPOLOGY_PLUGIN}, and then ignores the topology"
            report.add(Code.PLUGIN_OFF, topology.at, message, "copy its plugins to scheduler.plugins in the profile")
        if job.pods_meet and _lacks(job, "gang"):
            message = "the cluster's Volcano has no plugin gang, so some pods may hold GPUs while others wait"
            report.add(Code.PLUGIN_OFF, job.at, message, "turn it on, and list it in scheduler.plugins")
        elif job.pods_meet and job.pods - _first_pods(job) > 1 and not _names_own_group(job):
            message = "only the pods that are made first are a gang, so later ones may hold GPUs while others wait"
            report.add(
                Code.NO_GANG,
                job.at,
                message,
                advice(
                    "make each stage a job of its own, with the option after",
                    by_hand="make each stage a job of its own",
                ),
            )


def _lacks(job: Job, plugin: str) -> bool:
    return job.scheduling.features is not None and plugin not in job.scheduling.features


def _first_pods(job: Job) -> int:
    """Return the number of the job's pods that exist from its start. A gang of more would wait for ever."""
    later = job.origin.kind.later_roles(job.origin.document) if job.origin else ()
    return sum(role.replicas for role in job.roles if role.name not in later)


def _names_own_group(job: Job) -> bool:
    return any(dig(role.pod.template, "metadata", "annotations", VOLCANO_GROUP) for role in job.roles)
