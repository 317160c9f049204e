"""The JobSet. Trainer's runtimes hold the spec of one, and share what is said here about that spec."""

from collections.abc import Iterator, Sequence
from typing import Any

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import EACH, Json, dig, entries, paths_to, with_value
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds.batch import COUNT_FIELDS, JOB, pod_annotation, pods_at_once, seconds_of_job
from mlmanifest.kinds.batch.rules import on_preemption
from mlmanifest.kinds.host_names import unresolved_peers
from mlmanifest.kinds.jobset import rules
from mlmanifest.kinds.jobset.addresses import address_findings
from mlmanifest.kube import marks, tpus
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.kind import DEADLINE, SET_RETRIES, KustomizeFields, Parts, SliceGroup, WorkloadKind, lost_with_node
from mlmanifest.kube.observed import PodLabels, count_at
from mlmanifest.kube.pod_sets import PodPlace, PodSet, name_of_item, number_at
from mlmanifest.kube.queueing import KAI, KUEUE, VOLCANO, Queueing, by_kai_label, by_kueue_labels
from mlmanifest.kube.status import Ending, RunState, health_by_conditions, state_by_conditions, state_by_jobs

_EACH_JOB = ("replicatedJobs", EACH, "template", "spec")
_EXCLUSIVE = "alpha.jobset.sigs.k8s.io/exclusive-topology"


def pods_of_set_at(*spec: str) -> PodPlace:
    """Return where the pods are in an object that has a JobSet's spec at that path."""
    return PodPlace((*spec, *_EACH_JOB), pods_at_once, name_of_item, number_at("replicas"))


def pod_group_reference(spec: str) -> KustomizeFields:
    """Return the field in which the pods of a JobSet's spec at that path name their PodGroup."""
    pod = f"{spec}/replicatedJobs/template/spec/template"
    return KustomizeFields({"PodGroup": [pod_annotation(pod, marks.VOLCANO_GROUP)]})


def first_started(spec: Any) -> int | None:
    """Return how many replicated jobs exist from the start, if others wait for them.

    KAI's grouper does not read dependsOn, and would wait for Jobs that are made only later.
    """
    jobs = dig(spec, "replicatedJobs") or ()
    first = sum(not item.get("dependsOn") for item in jobs)
    return first if first < len(jobs) else None


def least_of_set(spec: Any, pods: PodSet) -> int:
    """Return how many of these pods of a JobSet must run with the others. Those that end first need not."""
    waits = (wait for _, job in entries(dig(spec, "replicatedJobs")) for _, wait in entries(dig(job, "dependsOn")))
    return 0 if {"name": pods.role, "status": "Complete"} in waits else pods.pods


def seconds_of_set(spec: Any, pods: PodSet) -> int | None:
    """Return the most seconds that these pods of a JobSet can run in sum. Each restart has the whole deadline."""
    job = next((job for _, job in entries(dig(spec, "replicatedJobs")) if dig(job, "name") == pods.role), None)
    seconds = seconds_of_job(dig(job, "template", "spec"), pods.pods_per_copy)
    return seconds and seconds * pods.copies * (number_at("maxRestarts", 0)(dig(spec, "failurePolicy")) + 1)


def on_lost_pod(data: Json, pods: PodSet, *, takes_peers: bool) -> Finding | None:
    """Return why the JobSet whose spec holds these pods fails when one of them is preempted, if it does."""
    policy = dig(data, *pods.path[: pods.path.index("replicatedJobs")], "failurePolicy") or {}
    if policy.get("maxRestarts"):
        return None
    if any(rule.get("action") == "RestartJobSetAndIgnoreMaxRestarts" for rule in policy.get("rules", ())):
        why = "if a peer fails before the lost pod has stopped, the restart counts, and none is allowed"
        return lost_with_node(why) if takes_peers else None
    loss = on_preemption(dig(data, *pods.holder), takes_peers=takes_peers)
    fix = "set failurePolicy.maxRestarts in its runtime" if rules.is_made_by_trainer(data) else SET_RETRIES
    return loss and loss._replace(fix=fix)


class _JobSet(WorkloadKind):
    name, api_version, lifetime, refuses_edits = "JobSet", "jobset.x-k8s.io/v1alpha2", "run", True
    pod_places = (pods_of_set_at("spec"),)
    deadline_field = ("spec", *_EACH_JOB, DEADLINE)
    lifetime_field = JOB.lifetime_field
    roles_are_slices = True
    pod_labels = PodLabels(("jobset.sigs.k8s.io/replicatedjob-name",), copy_label="jobset.sigs.k8s.io/job-index")
    owns_pods_through = (JOB.resource,)
    made_of = Parts(JOB, "jobset.sigs.k8s.io/jobset-name")
    ending = Ending("status.terminalState=Completed", "status.terminalState=Failed")
    health = health_by_conditions("Completed")
    queueing = {KUEUE: by_kueue_labels(), VOLCANO: Queueing(gang="by our group"), KAI: by_kai_label()}
    kustomize = pod_group_reference("spec")

    def defaults(self, data: Json) -> Json:
        return rules.defaults(data)

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterator[Finding]:
        yield from rules.name_findings(data["metadata"]["name"], data["spec"])
        yield from (found.under("spec") for found in rules.spec_findings(data["spec"]))
        yield from address_findings(data, pods)
        yield from unresolved_peers(pods)

    def with_retries(self, data: Json, retries: int) -> tuple[Json, list[Finding]]:
        # A Job's own retries would come first, and restart one pod alone.
        for limit in paths_to(data, ("spec", *_EACH_JOB, "backoffLimit")):
            data = with_value(data, limit, 0)
        return with_value(data, ("spec", "failurePolicy", "maxRestarts"), retries), []

    def on_node_loss(self, data: Json, pods: PodSet, *, takes_peers: bool, is_written: bool) -> Finding | None:
        return on_lost_pod(data, pods, takes_peers=takes_peers)

    def least_pods(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int:
        return least_of_set(data.get("spec"), pods)

    def pod_seconds(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int | None:
        return seconds_of_set(data.get("spec"), pods)

    def later_roles(self, data: Json) -> list[str]:
        jobs = dig(data, "spec", "replicatedJobs") or []
        is_in_order = dig(data, "spec", "startupPolicy", "startupPolicyOrder") == "InOrder"
        return [item["name"] for item in jobs[1:] if is_in_order or item.get("dependsOn")]

    def is_serving(self, data: Json, pods: PodSet) -> bool:
        policy = dig(data, "spec", "successPolicy")
        awaited = dig(policy, "targetReplicatedJobs")
        return pods.role not in awaited if awaited else dig(policy, "operator") == "Any"

    def slice_group(self, data: Json, pods: PodSet, hosts: int) -> SliceGroup | None:
        if hosts == 1:
            return None
        group = SliceGroup(pods.pods_per_copy if pods.copies else hosts, COUNT_FIELDS)
        job = dig(data, *pods.path[:-2])
        is_exclusive = any(dig(item, "metadata", "annotations", _EXCLUSIVE) is not None for item in (data, job))
        if pods.copies <= 1 or is_exclusive:
            return group
        message = "nothing keeps each Job on one slice, and pods that are spread over two hang"
        fix = f"annotate the JobSet with {_EXCLUSIVE}: {tpus.POOL_LABEL}"
        return group._replace(may_straddle=Finding((), message, fix, Code.SLICE_APART))

    def within_tier(self, tier: int | None) -> Json:
        return {}  # its PodGroup has the tier

    def least_members(self, data: Json, runtime: Json | None, pods_that_meet: int) -> int | None:
        return first_started(data.get("spec"))

    def state(self, status: Json) -> RunState:
        ends: dict[str, RunState] = {"Failed": "failed", "Completed": "finished"}
        return (
            ends.get(str(status.get("terminalState")))
            or state_by_conditions(status, **ends, Suspended="queued")
            or state_by_jobs(status.get("replicatedJobsStatus"))
        )

    def attempts(self, status: Json, pods: int) -> int:
        return count_at(status, "restarts") + 1


JOB_SET = _JobSet()
