"""Choosing a job's queue, priority and topology."""

from collections.abc import Sequence

from mlmanifest.cluster import Cluster, Queues
from mlmanifest.diagnostics import Code, InputError, Position, Report, advice, listing, suggestion
from mlmanifest.documents.data import Json, dig
from mlmanifest.kinds.leader_worker_set import LEADER_WORKER_SET
from mlmanifest.kube.queueing import Queueing
from mlmanifest.model.options import Options
from mlmanifest.model.profile import Profile
from mlmanifest.model.workload import Job, Role, Scheduling, Topology
from mlmanifest.pipeline.place.runs import with_some_request
from mlmanifest.schedulers import ASSUMED, SCHEDULERS, Scheduler


def server_label(role: Role, cluster: Cluster) -> str | None:
    """Return the label that names a server's queue, if the cluster's scheduler queues such a server."""
    return SCHEDULERS[cluster.queues.scheduler].server_label if role.gpu_resource else None


def _has_gpus(rendered: str, role: Role) -> bool:
    return f"{role.gpu_resource}:" in rendered or "resourceClaims:" in rendered


class QueueChooser:
    """The chooser of queues and priorities for jobs and servers, which also checks them against the cluster's."""

    def __init__(self, profile: Profile, cluster: Cluster, report: Report) -> None:
        self.profile, self.cluster, self.queues, self.report = profile, cluster, cluster.queues, report

    def scheduling_of(self, job: Job, namespace: str | None, options: Options) -> Scheduling:
        queues, own = self.queues, job.kind.only_scheduler if job.kind else None
        if own and queues.scheduler != own:
            queues = Queues()  # another scheduler's queues mean nothing to it
        if not (queues.scheduler or options.queue or options.priority or options.topology):
            return Scheduling()
        scheduler = SCHEDULERS[own or queues.scheduler]
        queue_at = options.where(Options.queue) if options.queue else job.at
        priority_at = options.where(Options.priority) if options.priority else job.at
        if not scheduler.name and options.queue:
            scheduler, lack = ASSUMED, f"the profile '{self.cluster.name}' names no scheduler"
            message = f"{lack}, so this is taken for a Kueue queue, unchecked"
            self.report.add(Code.QUEUE_UNCHECKED, queue_at, message, "describe the scheduler in the profile")
        asked = scheduler.asked(job)
        self._report_labelled_queue(job, options, scheduler, asked.queue)
        queue, priority = options.queue or asked.queue, options.priority or asked.priority
        self._check_listed("queue", queue, queue_at, queues.names)
        self._check_listed("priority", priority, priority_at, queues.priorities)
        if queue := queue or queues.default:
            self._check_namespace(queue, queue_at, namespace, queues)
            self._report_caveat(scheduler.queueing(job.kind), queue_at)
        scheduler.check(job, queue, queues.names or (), self.report)
        queue = queue if scheduler.name else None
        return Scheduling(scheduler.name, queue, priority, self._topology(job, options), queues.features)

    def queued_server(
        self, role: Role, options: Options, rendered: str | None, *, is_grouped: bool
    ) -> tuple[Role, Scheduling]:
        """Return a server's role with its scheduler, and its place in that scheduler's queues if it has one.

        `rendered` is the text that the output directory has for the server, if it has any. A scheduler that admits a
        group before its pods exist reads the queue only from their owner.
        """
        if not (label := server_label(role, self.cluster)):
            return role, Scheduling()
        scheduler = SCHEDULERS[self.queues.scheduler]
        field = scheduler.server_label_field
        asked = options.queue or dig(role.pod.template, "metadata", field, label)
        queue = asked or self.queues.default
        if not scheduler.always_queued_servers:
            if not queue:
                return role, Scheduling()
            if not asked and rendered and _has_gpus(rendered, role) and label not in rendered:
                message = f"the server stays outside the queue '{queue}', as it could be left without quota in it"
                self.report.add(Code.SERVER_NOT_QUEUED, role.at, message, f"set queue: {queue} when that has room")
                return role, Scheduling()
        self._check_listed("queue", queue, options.where(Options.queue), self.queues.names)
        self._check_listed("priority", options.priority, options.where(Options.priority), self.queues.priorities)
        scheduling = Scheduling(self.queues.scheduler, queue, options.priority, features=self.queues.features)
        scheduler.report_server(scheduling, LEADER_WORKER_SET if is_grouped else None, role.at, self.report)
        fields = scheduler.pod_fields(scheduling)
        patch: Json = {"spec": {key: value for key, value in fields.items() if key not in role.pod.spec}}
        if is_grouped and queue:
            self._report_caveat(scheduler.queueing(LEADER_WORKER_SET), options.where(Options.queue))
        if (labels := scheduler.server_labels(scheduling)) and (scheduler.queues_pods or not is_grouped):
            patch["metadata"] = {field: labels}
        role = with_some_request(role._replace(pod=role.pod.add(patch, role.at)), scheduling.scheduler)
        self.report_own_scheduling(role, scheduling)
        self.report_priority_labels({}, role.at, [role], scheduling)
        return role, scheduling

    def report_priority_labels(
        self, labels: dict[str, str], at: Position, roles: list[Role], scheduling: Scheduling
    ) -> None:
        """Report a label that overrules the priority, on the pods or among the `labels` of their owner."""
        if not (label := SCHEDULERS[scheduling.scheduler].priority_label):
            return
        path = ("metadata", "labels", label)
        found = {labels.get(label): at} | {dig(role.pod.template, *path): role.pod.blame(path) for role in roles}
        for name, name_at in found.items():
            self._check_listed("priority", name, name_at, self.queues.priorities)
            if name and scheduling.priority not in (None, name):
                message = f"the label {label} makes the priority '{name}', and not '{scheduling.priority}'"
                self.report.add(Code.PRIORITY_OVERRULED, name_at, message, "remove the label")

    def report_own_scheduling(self, role: Role, scheduling: Scheduling) -> None:
        """Report a scheduler or a priority class that a finished pod names itself. The profile's own are trusted."""

        def is_trusted(field: str, given: str | None) -> bool:
            patched = [patch["spec"][field] for patch in self.profile.patches if field in patch.child("spec")]
            return role.pod.spec.get(field) in (given, *patched)

        scheduler = SCHEDULERS[scheduling.scheduler]
        given = scheduler.pod_fields(scheduling)
        if (expected := given.get("schedulerName")) and not is_trusted("schedulerName", expected):
            message = f"{role.name} is not scheduled by {expected}, so it leaves its queue, its quota and its gang"
            at = role.pod.blame(("spec", "schedulerName"))
            self.report.add(
                Code.OTHER_SCHEDULER,
                at,
                message,
                advice("remove schedulerName", by_hand=f"write schedulerName: {expected}"),
            )
        # Kueue takes a pod's class for the job's priority only if the job has none.
        is_overruled = scheduling.priority and "priorityClassName" not in given
        name, known = role.pod.spec.get("priorityClassName"), self.queues.priorities
        if not name or known is None or name in known or self.queues.scheduler != scheduler.name or is_overruled:
            return
        if not is_trusted("priorityClassName", scheduling.priority):
            code = Code.UNKNOWN_QUEUE if scheduler.refuses_other_classes else Code.PRIORITY_NOT_LISTED
            message = f"the profile '{self.cluster.name}' has no priority '{name}'"
            self.report.add(code, role.pod.blame(("spec", "priorityClassName")), message, suggestion(name, known))

    def _report_labelled_queue(self, job: Job, options: Options, scheduler: Scheduler, asked: str | None) -> None:
        patched = (patch.child("metadata").child("labels") for role in job.roles for patch in role.options.patches)
        places = [(options.labels, options.where(Options.labels)), *((labels, labels.at) for labels in patched)]
        for labels, at in places:
            if labels and (labelled := scheduler.asked(job._replace(labels=labels)).queue) and labelled != asked:
                message = (
                    "a queue among labels is not checked, and the option queue or the profile's default replaces it"
                )
                self.report.add(Code.QUEUE_NOT_READ, at, message, f"write queue: {labelled}")

    def _report_caveat(self, queueing: Queueing | None, at: Position) -> None:
        if caveat := queueing.caveat if queueing else None:
            if caveat.code.severity == "error":
                raise InputError(caveat.code, at, caveat.message, caveat.fix)
            self.report.add(caveat.code, at, caveat.message, caveat.fix)

    def _check_listed(self, what: str, name: str | None, at: Position, known: Sequence[str] | None) -> None:
        if name and known is not None and name not in known:
            message = f"the profile '{self.cluster.name}' has no {what} '{name}'"
            self.report.add(Code.UNKNOWN_QUEUE, at, message, suggestion(name, known))

    def _check_namespace(self, queue: str, at: Position, namespace: str | None, queues: Queues) -> None:
        if namespace and queues.namespaces is not None and namespace not in queues.namespaces:
            message = f"the profile '{self.cluster.name}' has no queue '{queue}' in the namespace '{namespace}'"
            fix = f"use the namespace {listing(queues.namespaces)}, or a profile that was derived for this one"
            self.report.add(Code.UNKNOWN_QUEUE, at, message, fix)

    def _topology(self, job: Job, options: Options) -> Topology | None:
        if not (name := options.topology):
            return None
        at, known = options.where(Options.topology), self.profile.values.child("topologies")
        if name not in known:
            fix = suggestion(name, known) if known else "add it under topologies"
            raise InputError(Code.UNKNOWN_PLACE, at, f"the profile '{self.cluster.name}' has no topology '{name}'", fix)
        if not job.roles:
            message = "topology cannot apply, as this job has no pods of its own"
            raise InputError(Code.OPTION_CONFLICT, at, message, "remove it")
        if known[name].get("existingNodesOnly"):
            message = f"the cluster starts no node for a pod that needs one {name}, so the job may stay Pending"
            self.report.add(Code.TOPOLOGY_NOT_PROVISIONED, at, message, "use topology: zone, or nodes that always run")
        return Topology(name, at, known[name].get("label"), known[name].get("tier"), self.queues.topology)
