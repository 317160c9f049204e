"""Volcano, which places the pods of a PodGroup together or not at all."""

from mlmanifest.documents.binder import render
from mlmanifest.documents.data import Json, present
from mlmanifest.kube.kinds import TRAINING_KINDS, Kind
from mlmanifest.kube.marks import VOLCANO_GROUP
from mlmanifest.model import Job, Scheduling
from mlmanifest.schedulers.scheduler import Gang, Scheduler


class Volcano(Scheduler):
    name, takes_gang_policy, queues_pods = "volcano", True, True

    def pod_fields(self, scheduling: Scheduling) -> Json:
        return {"schedulerName": self.name, **super().pod_fields(scheduling)}

    def object_patch(self, kind: Kind, job: Job) -> Json:
        queue, priority = job.scheduling.queue or None, job.scheduling.priority or None
        if kind.name in TRAINING_KINDS and (policy := present({"queue": queue, "priorityClass": priority})):
            return {"spec": {"runPolicy": {"schedulingPolicy": policy}}}
        if kind.name == "RayJob":
            labels = {"volcano.sh/queue-name": queue, "ray.io/priority-class-name": priority}
            return {"metadata": {"labels": {"ray.io/scheduler-name": self.name, **present(labels)}}}
        return {}

    def gang(self, job: Job, metadata: Json) -> Gang:
        group = render("pod_group", metadata=metadata, members=job.min_available or job.pods, scheduling=job.scheduling)
        return Gang([group], {"metadata": {"annotations": {VOLCANO_GROUP: job.name}}})
