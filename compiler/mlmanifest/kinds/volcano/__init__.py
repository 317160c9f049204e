"""Volcano's Job, and its PodGroup."""

from collections.abc import Iterator, Sequence
from typing import Any

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import EACH, Json, dig, with_value
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds.host_names import unresolved_peers
from mlmanifest.kinds.volcano import rules
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.kind import Kind, KustomizeFields, WorkloadKind, deadline_in, lost_with_node
from mlmanifest.kube.live import text_at
from mlmanifest.kube.observed import PodLabels, count_at
from mlmanifest.kube.pod_sets import PodPlace, PodSet, name_of_item, number_at
from mlmanifest.kube.queueing import VOLCANO, Queueing
from mlmanifest.kube.status import Ending, Health, RunState

_RESTART_ON_FAILURE = {"event": "PodFailed", "action": "RestartJob"}
_OF_PYTORCH_PLUGIN = ("MASTER_ADDR", "MASTER_PORT", "RANK", "WORLD_SIZE")
_STATES: dict[str, RunState] = {
    **dict.fromkeys(("", "Pending", "Aborted"), "queued"),  # an aborted job can be resumed
    **dict.fromkeys(("Running", "Restarting", "Completing", "Aborting", "Terminating"), "running"),
    **dict.fromkeys(("Failed", "Terminated"), "failed"),
    "Completed": "finished",
}
_HAS_PHASE = "has(status.state) && has(status.state.phase)"
_HEALTH = Health(
    argo_cd="""\
local state = obj.status and obj.status.state or {}
local health = {Completed = "Healthy", Failed = "Degraded", Terminated = "Degraded", Aborted = "Suspended"}
return {status = health[state.phase or ""] or "Progressing", message = state.message or state.phase or "Not started"}\
""",
    flux_current=f"{_HAS_PHASE} && status.state.phase == 'Completed'",
    flux_failed=f"{_HAS_PHASE} && status.state.phase in ['Failed', 'Terminated']",
)


def _task_name(index: Any, task: Any) -> str:
    return name_of_item(index, task) or f"default{index}"


def _restarts(policy: Json) -> bool:
    return str(policy.get("action", "")).startswith("Restart")


class _Job(WorkloadKind):
    name, api_version, alias, lifetime = "Job", "batch.volcano.sh/v1alpha1", "VolcanoJob", "run"
    refuses_edits = keeps_spelling = True
    pod_places = (PodPlace(("spec", "tasks", EACH), number_at("replicas", 0), _task_name),)
    lifetime_field = ("spec", "ttlSecondsAfterFinished")
    only_scheduler = VOLCANO
    queueing = {VOLCANO: Queueing(("spec", "queue"), ("spec", "priorityClassName"))}
    ending = Ending("status.state.phase=Completed", "status.state.phase in (Failed,Terminated)")
    health = _HEALTH
    pod_labels = PodLabels(("volcano.sh/task-spec",), "volcano.sh/task-index")
    kustomize = KustomizeFields({"PersistentVolumeClaim": ["spec/volumes/volumeClaimName"]})

    def defaults(self, data: Json) -> Json:
        return rules.defaults(data, self.pod_sets(data))

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterator[Finding]:
        yield from rules.findings(data)
        yield from unresolved_peers(pods)

    def with_retries(self, data: Json, retries: int) -> tuple[Json, list[Finding]]:
        """Return the job with those retries and a policy to restart it, and a finding for each policy in the way.

        Volcano restarts nothing without a policy. A task's policies come before the job's.
        """
        spec, findings = data["spec"], []
        for pods in self.pod_sets(data):  # a container that restarts in place is never counted
            data = with_value(data, (*pods.path, "spec", "restartPolicy"), "Never")
        for holder in (spec, *spec["tasks"]) if retries else ():
            for policy in holder.get("policies", ()):
                if rules.answers(policy, "PodFailed") and not _restarts(policy):
                    action = policy.get("action", "")
                    message = f"the job's own policy answers a failed pod with {action}, so it is not tried again"
                    findings.append(Finding((), message, "change that action to RestartJob", Code.NEVER_RETRIES))
        own = spec.get("policies", ())
        if not any(rules.answers(policy, "PodFailed") for policy in own):
            data = with_value(data, ("spec", "policies"), [*own, _RESTART_ON_FAILURE])
        return with_value(data, ("spec", "maxRetry"), retries + 1), findings  # it counts the first attempt

    def on_node_loss(self, data: Json, pods: PodSet, *, takes_peers: bool, is_written: bool) -> Finding | None:
        policies = [*data["spec"].get("policies", ()), *(dig(data, *pods.holder, "policies") or ())]
        if any(rules.answers(policy, "PodEvicted", "PodFailed") and _restarts(policy) for policy in policies):
            return None
        return lost_with_node("no policy restarts it when a pod fails")

    def least_pods(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int:
        total = sum(task.pods for task in self.pod_sets(data))
        least = number_at("minAvailable", pods.pods)(dig(data, *pods.holder))
        return max(min(least, pods.pods - total + (number_at("minAvailable", 0)(data.get("spec")) or total)), 0)

    def pod_seconds(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int | None:
        attempts = number_at("maxRetry", 0)(data.get("spec")) or 3
        return deadline_in(pods.template.get("spec")) * pods.pods * attempts or None

    def is_serving(self, data: Json, pods: PodSet) -> bool:
        spec = data["spec"]
        may_end_early = any(map(rules.completes_job, (spec, *spec["tasks"])))
        return "minSuccess" in spec or (may_end_early and not rules.completes_job(dig(data, *pods.holder)))

    def pod_variables(self, data: Json) -> dict[str, str | None]:
        return dict.fromkeys(_OF_PYTORCH_PLUGIN if "pytorch" in data["spec"].get("plugins", ()) else ())

    def within_tier(self, tier: int | None) -> Json:
        # A tier's name would exclude its number.
        return with_value(POD_GROUP.within_tier(tier), ("spec", "networkTopology", "highestTierName"), None)

    def state(self, status: Json) -> RunState:
        """Return the state that a job's phase stands for.

        A job goes back to Pending while one pod is replaced and the others run.
        """
        phase = str(dig(status, "state", "phase") or "")
        return "running" if phase == "Pending" and status.get("running") else _STATES.get(phase, "unknown")

    def attempts(self, status: Json, pods: int) -> int:
        return count_at(status, "retryCount") + (self.state(status) != "failed")

    def ready_pods(self, status: Json) -> int:
        return count_at(status, "running")

    def is_restarting(self, status: Json) -> bool:
        return text_at(status, "state", "phase") == "Restarting"


class _PodGroup(Kind):
    name, api_version = "PodGroup", "scheduling.volcano.sh/v1beta1"
    comes_first = is_pod_group = True

    def within_tier(self, tier: int | None) -> Json:
        return {"spec": {"networkTopology": {"mode": "hard", "highestTierAllowed": tier}}}


VOLCANO_JOB, POD_GROUP = _Job(), _PodGroup()
