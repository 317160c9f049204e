"""Kubernetes' own Job and CronJob."""

from collections.abc import Iterator, Sequence
from typing import Any

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import Json, dig, with_value
from mlmanifest.documents.finding import Finding
from mlmanifest.documents.nodes import Map
from mlmanifest.kinds.batch import rules
from mlmanifest.kinds.batch.exports import without_controller_labels
from mlmanifest.kinds.defaults import with_default
from mlmanifest.kinds.host_names import unresolved_peers
from mlmanifest.kube import marks
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.kind import DEADLINE, KustomizeFields, SliceGroup, WorkloadKind, deadline_in
from mlmanifest.kube.observed import count_at
from mlmanifest.kube.pod_sets import PodPlace, PodSet, number_at
from mlmanifest.kube.queueing import KAI, KUEUE, VOLCANO, Queueing, by_kai_label, by_kueue_labels
from mlmanifest.kube.status import (
    Health,
    RunState,
    ending_by_conditions,
    health_by_conditions,
    state_by_conditions,
    state_by_pods,
    state_of_schedule,
)

LONGEST_CRON_JOB = 52
COUNT_FIELDS = "parallelism and completions"
_SCHEDULED_TIME = "-29000000"  # in minutes since 1970; a CronJob puts it after its name
_FREE_PREEMPTION = {
    "rules": [{"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]}]
}


def pods_at_once(job_spec: Any) -> int:
    parallelism = number_at("parallelism")(job_spec)
    return min(parallelism, number_at("completions", parallelism)(job_spec))


def seconds_of_job(job_spec: Any, pods: int) -> int | None:
    """Return the most seconds that the pods of a Job can run in sum, if that many of them run at once."""
    tasks, per_index = number_at("completions", pods)(job_spec), number_at("backoffLimitPerIndex", -1)(job_spec)
    attempts = tasks * (per_index + 1) if per_index >= 0 else tasks + number_at("backoffLimit", 6)(job_spec)
    bounds = deadline_in(job_spec) * pods, deadline_in(dig(job_spec, "template", "spec")) * attempts
    return min(filter(None, bounds), default=None)


def pod_annotation(pod: str, key: str) -> str:
    """Return the path of an annotation of a pod template, in kustomize's notation."""
    return f"{pod}/metadata/annotations/" + key.replace("/", "\\/")


def _peer_service(pod: str) -> list[str]:
    return [f"{pod}/spec/subdomain", pod_annotation(pod, marks.PEER_SERVICE)]


class _BatchKind(WorkloadKind):
    """The base of the kinds Job and CronJob. A CronJob has the template of a Job at its `job_path`."""

    api_version = "batch/v1"
    takes_repeated_variables = True
    count_field = COUNT_FIELDS

    def __init__(self) -> None:
        self.spec_path = (*self.job_path, "spec")
        self.pod_places = (PodPlace(self.spec_path, pods_at_once),)
        self.deadline_field = (*self.spec_path, DEADLINE)

    def defaults(self, data: Json) -> Json:
        filled: Json = with_default(data, (*self.spec_path, *rules.CONDITION_STATUS), "True")
        return filled

    def with_retries(self, data: Json, retries: int) -> tuple[Json, list[Finding]]:
        (pods,), spec, findings = self.pod_sets(data), dig(data, *self.spec_path), []
        if "podFailurePolicy" not in spec and dig(pods.template, "spec", "restartPolicy") == "Never":
            data = with_value(data, (*self.spec_path, "podFailurePolicy"), _FREE_PREEMPTION)
        if pods.pods > 1 and retries:
            message = f"a Job replaces its pods one by one, so each of the {pods.pods} is allowed that many failures"
            findings.append(Finding((), message, "use a JobSet to restart all together", Code.RESTARTS_APART))
        if "backoffLimitPerIndex" in spec:
            return with_value(data, (*self.spec_path, "backoffLimitPerIndex"), retries), findings
        return with_value(data, (*self.spec_path, "backoffLimit"), retries * max(pods.pods, 1)), findings

    def on_node_loss(self, data: Json, pods: PodSet, *, takes_peers: bool, is_written: bool) -> Finding | None:
        return rules.on_preemption(dig(data, *pods.holder), takes_peers=takes_peers)

    def least_pods(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int:
        return min(pods.pods, (self.peers(data) or {}).get(pods.role, 1))

    def pod_seconds(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int | None:
        return seconds_of_job(dig(data, *self.spec_path), pods.pods)

    def peers(self, data: Json) -> dict[str, int] | None:
        """Return the pods of an Indexed Job if they have addresses, since without those they share out the work.

        A plain Job may be one of several that meet.
        """
        (pods,) = self.pod_sets(data)
        if dig(data, *pods.holder, "completionMode") != "Indexed":
            return None
        return {pods.role: pods.pods if dig(pods.template, "spec", "subdomain") else 1}

    def slice_group(self, data: Json, pods: PodSet, hosts: int) -> SliceGroup | None:
        is_told = dig(data, *pods.holder, "completionMode") == "Indexed" and dig(pods.template, "spec", "subdomain")
        return SliceGroup(pods.pods, COUNT_FIELDS) if is_told and hosts > 1 else None


class _Job(_BatchKind):
    name, lifetime, refuses_edits = "Job", "run", True
    lifetime_field = ("spec", "ttlSecondsAfterFinished")
    has_default_lifetime = True  # as by Kyverno's add-ttl-jobs
    ending = ending_by_conditions(3)
    health = Health(health_by_conditions("Complete").argo_cd)
    queueing = {KUEUE: by_kueue_labels(), VOLCANO: Queueing(gang="by our group"), KAI: by_kai_label()}
    kustomize = KustomizeFields(
        {"Service": _peer_service("spec/template"), "PodGroup": [pod_annotation("spec/template", marks.VOLCANO_GROUP)]}
    )

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterator[Finding]:
        # The name becomes a label's value, unless the Job selects its pods by other labels.
        limit = 253 if data["spec"].get("manualSelector") else 63
        yield from rules.name_findings(data["metadata"]["name"], data["spec"], "", limit)
        yield from rules.kueue_findings(data, pods)
        yield from unresolved_peers(pods)

    def as_new(self, document: Map) -> Map:
        return without_controller_labels(document)

    def within_tier(self, tier: int | None) -> Json:
        return {}  # its PodGroup has the tier

    def least_members(self, data: Json, runtime: Json | None, pods_that_meet: int) -> int | None:
        pods = sum(found.pods for found in self.pod_sets(data))
        return min(pods_that_meet, pods) if pods > 1 and pods_that_meet else None

    def state(self, status: Json) -> RunState:
        known = state_by_conditions(
            status,
            Failed="failed",
            Complete="finished",
            # The outcome is known, but its pods are still being stopped.
            FailureTarget="running",
            SuccessCriteriaMet="running",
            Suspended="queued",
        )
        return known or state_by_pods(status)

    def attempts(self, status: Json, pods: int) -> int:
        return count_at(status, "failed") // max(pods, 1) + (self.failure(status) is None)

    def ready_pods(self, status: Json) -> int:
        return count_at(status, "ready")


JOB = _Job()
_EACH_JOB = ("spec", "jobTemplate")
_POD_NOTES = (*_EACH_JOB, "spec", "template", "metadata", "annotations")


class _CronJob(_BatchKind):
    name, lifetime, ticks, job_path = "CronJob", "schedule", JOB, _EACH_JOB
    keeps_spelling = True
    owns_pods_through = (JOB.resource,)
    refused_options = dict.fromkeys(("after", "schedule"), "make it a Job with the option schedule")
    queueing = {
        KUEUE: by_kueue_labels(*_EACH_JOB),
        # A PodGroup cannot serve two Jobs, so Volcano is left to make one for each.
        VOLCANO: Queueing(
            (*_POD_NOTES, marks.VOLCANO_QUEUE),
            gang_size=(*_EACH_JOB, "metadata", "annotations", "scheduling.volcano.sh/group-min-member"),
        ),
        KAI: by_kai_label(*_EACH_JOB)._replace(gang="never"),
    }
    kustomize = KustomizeFields({"Service": _peer_service("spec/jobTemplate/spec/template")})

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterator[Finding]:
        job = dig(data, *_EACH_JOB)
        yield from rules.name_findings(data["metadata"]["name"], job.get("spec", {}), _SCHEDULED_TIME, LONGEST_CRON_JOB)
        yield from (found.under(*_EACH_JOB) for found in rules.kueue_findings(job, pods))
        has_gpus = any(devices.are_named_in(pod.template["spec"]) for pod in pods)
        yield from rules.overlap_findings(data["spec"], has_gpus=has_gpus)
        yield from unresolved_peers(pods)

    def within_tier(self, tier: int | None) -> Json:
        notes = {f"{marks.VOLCANO_TOPOLOGY}-mode": "hard", f"{marks.VOLCANO_TOPOLOGY}-highest-tier": str(tier)}
        return with_value({}, _POD_NOTES, notes)

    def state(self, status: Json) -> RunState:
        return state_of_schedule(status)


CRON_JOB = _CronJob()
