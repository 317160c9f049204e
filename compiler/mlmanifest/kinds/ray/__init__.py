"""KubeRay's RayJob. Its RayCluster and RayService are modules of this folder."""

import re
from collections.abc import Iterator, Sequence

from mlmanifest.diagnostics import Code, advice
from mlmanifest.documents.data import FieldPath, Json, dig, with_value
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds.batch import JOB
from mlmanifest.kinds.ray import deletion, rules
from mlmanifest.kinds.ray.cluster_pods import most_cluster_pods, places_in
from mlmanifest.kinds.ray.credentials import secrets_of_ray_job
from mlmanifest.kube import marks
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.kind import (
    DEADLINE,
    KustomizeFields,
    SliceGroup,
    WorkloadKind,
    deadline_in,
    has_deadline,
    lost_with_node,
    no_deadline,
    unconfined,
)
from mlmanifest.kube.observed import FinalWord, PodLabels, count_at
from mlmanifest.kube.pod_sets import PodPlace, PodSet, number_at
from mlmanifest.kube.queueing import KAI, KUEUE, VOLCANO, Queueing, by_kai_label, by_kueue_labels
from mlmanifest.kube.status import Ending, Health, RunState

SUBMITTER_SIZE = {"requests": {"cpu": "500m", "memory": "200Mi"}, "limits": {"cpu": "1", "memory": "1Gi"}}
"""The size that KubeRay gives a submitter of its own making."""
_AUTOSCALER_SIZE = {"cpu": "500m", "memory": "512Mi"}
_LABELS = ("metadata", "labels")
_REDIS = "spec/rayClusterSpec/gcsFaultToleranceOptions"
_ADD_SUBMITTER = advice("add spec.submitterPodTemplate, or adopt the job", by_hand="add spec.submitterPodTemplate")
_STATES: dict[str, RunState] = {
    **dict.fromkeys(("", "Initializing", "Waiting", "Suspended", "Suspending"), "queued"),
    **dict.fromkeys(("Running", "Retrying"), "running"),
    **dict.fromkeys(("Failed", "ValidationFailed"), "failed"),
}
_ENDS: dict[str, RunState] = {"SUCCEEDED": "finished", "FAILED": "failed", "STOPPED": "failed"}
_HEALTH = Health(
    argo_cd="""\
local status = obj.status or {}
local health = {Complete = "Healthy", Failed = "Degraded", ValidationFailed = "Degraded", Suspended = "Suspended",
  Suspending = "Suspended"}
local result = health[status.jobDeploymentStatus or ""] or "Progressing"
if result == "Healthy" and (status.jobStatus == "FAILED" or status.jobStatus == "STOPPED") then
  return {status = "Degraded", message = "The job ended as " .. status.jobStatus}
end
return {status = result, message = status.message or status.jobDeploymentStatus or "Not started"}""",
    flux_current="has(status.jobDeploymentStatus) && status.jobDeploymentStatus == 'Complete'",
    flux_failed="""\
has(status.jobDeploymentStatus) && (status.jobDeploymentStatus in ['Failed', 'ValidationFailed'] ||
status.jobDeploymentStatus == 'Complete' && has(status.jobStatus) && status.jobStatus in ['FAILED', 'STOPPED'])""",
)


def _with_added_containers(job: Json, pods: PodSet) -> PodSet:
    """Return these pods with the containers that KubeRay gives them: a submitter, and an autoscaler."""
    added, is_head = [], pods.path[-2] == "headGroupSpec"
    if not pods.template or (is_head and dig(job, "spec", "submissionMode") == "SidecarMode"):
        added.append({"name": "ray-job-submitter", "resources": SUBMITTER_SIZE})
    if is_head and dig(job, *rules.CLUSTER, "enableInTreeAutoscaling"):
        size = dig(job, *rules.CLUSTER, "autoscalerOptions", "resources")
        added.append({"name": "autoscaler", "resources": size or dict.fromkeys(SUBMITTER_SIZE, _AUTOSCALER_SIZE)})
    containers = [*(dig(pods.template, "spec", "containers") or ()), *added]
    return pods._replace(template=with_value(pods.template, ("spec", "containers"), containers)) if added else pods


class _RayJob(WorkloadKind):
    name, api_version, lifetime, framework = "RayJob", "ray.io/v1", "run", "ray"
    older_versions = ("ray.io/v1alpha1",)
    pod_places = (
        *places_in(*rules.CLUSTER),
        # KubeRay starts it whether or not it is described, and it is not counted.
        PodPlace(("spec",), lambda _: 0, lambda *_: "submitter", template_key="submitterPodTemplate"),
    )
    deadline_field, takes_pod_deadline = ("spec", DEADLINE), False
    roles_are_slices = first_container_is_main = True
    ending = Ending(
        "status.jobDeploymentStatus=Complete,status.jobStatus=SUCCEEDED",
        "status.jobDeploymentStatus in (Failed,ValidationFailed),status.jobStatus=STOPPED",
    )
    health = _HEALTH
    pod_labels = PodLabels(("ray.io/group", "ray.io/node-type"), index_label="", other_role="submitter")
    owns_pods_through = ("rayclusters.ray.io", JOB.resource)
    queueing = {
        KUEUE: by_kueue_labels(),
        VOLCANO: Queueing(
            (*_LABELS, "volcano.sh/queue-name"),
            (*_LABELS, "ray.io/priority-class-name"),
            (*_LABELS, "ray.io/scheduler-name"),
        ),
        KAI: by_kai_label(),
    }
    kustomize = KustomizeFields(
        {
            "Secret": [
                *(f"{_REDIS}/redis{field}/valueFrom/secretKeyRef/name" for field in ("Username", "Password")),
                "spec/rayClusterSpec/authOptions/secretName",
            ]
        }
    )

    def most_pods(self, data: Json, template: FieldPath, related: Sequence[Json]) -> int | Finding:
        most = most_cluster_pods(data, template)
        return self.uncountable if most is None else most

    def admitted_pods(self, data: Json, related: Sequence[Json]) -> list[PodSet]:
        return [_with_added_containers(data, pods) for pods in self.queued_pods(data, self.pod_sets(data)) or ()]

    def pod_seconds(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int | None:
        """Return the seconds of all attempts, each of which has the whole deadline."""
        spec = data.get("spec")
        seconds = 0 if deletion.keeps_its_cluster(spec) else deadline_in(spec)
        return seconds * pods.pods * (number_at("backoffLimit", 0)(spec) + 1) or None

    def defaults(self, data: Json) -> Json:
        return rules.defaults(data, self.pod_sets(data))

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterator[Finding]:
        return rules.findings(data, pods, devices)

    def credential_findings(self, data: Json, *, is_generated: bool) -> Iterator[Finding]:
        return (found.under("spec") for found in secrets_of_ray_job(data["spec"], is_generated=is_generated))

    def queued_pods(self, data: Json, pods: list[PodSet]) -> list[PodSet] | None:
        return None if dig(data, "spec", "clusterSelector") else rules.started_pods(data, pods)

    def needs_pods(self, data: Json) -> bool:
        """Return whether the job has a cluster of its own, and does not run on one that exists."""
        return "clusterSelector" not in data["spec"]

    def with_retries(self, data: Json, retries: int) -> tuple[Json, list[Finding]]:
        return with_value(data, ("spec", "backoffLimit"), retries), []

    def on_node_loss(self, data: Json, pods: PodSet, *, takes_peers: bool, is_written: bool) -> Finding | None:
        is_lost = pods.role == "head" and not data["spec"].get("backoffLimit")  # KubeRay replaces a worker
        return lost_with_node("Ray's head is on one, and its cluster ends with it") if is_lost else None

    def deadline_findings(self, data: Json, ending: list[tuple[FieldPath, Json]]) -> Iterator[Finding]:
        if not has_deadline(data.get("spec")):  # KubeRay replaces a pod that meets a deadline of its own
            yield no_deadline("in spec")
        if deletion.keeps_its_cluster(data.get("spec")):
            message = "the policy requires a deadline, but at its deadline KubeRay only marks this job as failed"
            yield Finding(("spec",), message, "set shutdownAfterJobFinishes: true", Code.POLICY_DEADLINE)

    def added_pod_findings(self, data: Json, *, is_restricted: bool, needs_labels: bool) -> Iterator[Finding]:
        mode = dig(data, "spec", "submissionMode") or "K8sJobMode"
        adds_pod = mode == "K8sJobMode" and not dig(data, "spec", "submitterPodTemplate")
        if adds_pod and is_restricted:
            yield unconfined((), "KubeRay adds a submitter pod", _ADD_SUBMITTER)
        if adds_pod and needs_labels:
            message = "KubeRay adds a submitter pod, which lacks the labels that the policy requires"
            yield Finding((), message, _ADD_SUBMITTER, Code.POLICY_LABEL)
        if mode == "SidecarMode" and is_restricted:
            yield unconfined(("spec", "submissionMode"), "KubeRay adds a submitter container", "use K8sJobMode")

    def self_deletions(self, data: Json) -> list[tuple[FieldPath, str]]:
        """Return the policies that delete the job. Its TTL deletes only its cluster."""
        return [(path, "DeleteSelf") for path in deletion.self_deleting_policies(data)]

    def without_self_deletion(self, data: Json, path: FieldPath) -> Json:
        return deletion.sparing_itself(data, path)

    def self_deletion_fix(self, word: str) -> str:
        return "use DeleteCluster"

    def slice_group(self, data: Json, pods: PodSet, hosts: int) -> SliceGroup:
        return SliceGroup(pods.copies, "a worker group's numOfHosts")

    def within_tier(self, tier: int | None) -> Json:
        prefix = marks.VOLCANO_TOPOLOGY
        return with_value({}, _LABELS, {f"{prefix}-mode": "hard", f"{prefix}-highest-tier-allowed": str(tier)})

    def state(self, status: Json) -> RunState:
        deployment = str(status.get("jobDeploymentStatus") or "")
        if deployment == "Complete":
            return _ENDS.get(str(status.get("jobStatus")), "unknown")
        return _STATES.get(deployment, "unknown")

    def attempts(self, status: Json, pods: int) -> int:
        return count_at(status, "failed") + (self.state(status) != "failed")

    def ready_pods(self, status: Json) -> int:
        is_running = status.get("jobDeploymentStatus") == "Running"
        return count_at(status, "rayClusterStatus", "readyWorkerReplicas") + 1 if is_running else 0

    def is_restarting(self, status: Json) -> bool:
        return status.get("jobDeploymentStatus") == "Retrying"

    def failure(self, status: Json) -> FinalWord | None:
        """Return KubeRay's word on a failed job, whose message ends with the driver's log."""
        if self.state(status) != "failed":
            return None
        message, _, log = str(status.get("message") or "").partition("\n")
        reason, ended = status.get("reason"), re.search(r"failed with exit code (\d{1,3})\b", message)
        is_refusal = reason in ("ValidationFailed", "SubmissionFailed") or message.lower().startswith("runtime_env")
        message = message or f"it ended as {status.get('jobStatus')}"
        return FinalWord(
            message, reason == "DeadlineExceeded", is_refusal, int(ended[1]) if ended else None, log[-2048:]
        )


RAY_JOB = _RayJob()
