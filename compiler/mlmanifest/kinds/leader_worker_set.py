"""The LeaderWorkerSet: a server whose replicas are groups of a leader and its workers."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import FieldPath, Json, dig, with_value
from mlmanifest.documents.finding import Finding, refusal
from mlmanifest.kinds.host_names import job_name_findings, name_length, unresolved_peers
from mlmanifest.kinds.stateful_set import LONGEST_STATEFUL_SET, with_claimed_volumes
from mlmanifest.kube import marks, tpus
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.kind import DEADLINE, SliceGroup, WorkloadKind, lost_with_node
from mlmanifest.kube.observed import PodLabels
from mlmanifest.kube.pod_sets import PodPlace, PodSet, number_at
from mlmanifest.kube.queueing import KAI, KUEUE, VOLCANO, Queueing, by_kai_label, by_kueue_labels
from mlmanifest.kube.status import Health, condition_holds
from mlmanifest.kube.validation.rules import between, refusals

_GROUP = ("spec", "leaderWorkerTemplate")
_UPDATE = ("spec", "rolloutStrategy", "rollingUpdateConfiguration")
_LEADER, _WORKER = "leaderTemplate", "workerTemplate"
_PREFIX = "leaderworkerset.sigs.k8s.io/"
_EXCLUSIVE, _EXCLUSIVE_SUBGROUPS = f"{_PREFIX}exclusive-topology", f"{_PREFIX}subgroup-exclusive-topology"
WORKER_INDEX, LEADER_ADDRESS = f"{_PREFIX}worker-index", "LWS_LEADER_ADDRESS"
_FIELDS = {
    "replicas": between(0, 1_000_000),
    "leaderWorkerTemplate.size": between(1),
    "leaderWorkerTemplate.subGroupPolicy.subGroupSize": between(1),
    "rolloutStrategy.rollingUpdateConfiguration.partition": between(0),
}
_NEEDS_PROVIDER = Finding(
    (),
    "Volcano learns the queue of a LeaderWorkerSet, and makes a gang of each group, only if its controller is told to",
    "set gangSchedulingManagement.schedulerProvider: volcano in the configuration of that controller",
    Code.ASSUMED,
)
_HEALTH = Health(
    argo_cd="""\
local status = obj.status or {}
local holds = {}
for _, condition in ipairs(status.conditions or {}) do
  if condition.status == "True" then holds[condition.type] = condition.message or condition.type end
end
local is_stale = (status.observedGeneration or obj.metadata.generation or 0) < (obj.metadata.generation or 0)
if holds.Available and not holds.UpdateInProgress and not is_stale then
  return {status = "Healthy", message = holds.Available}
end
return {status = "Progressing", message = holds.UpdateInProgress or holds.Progressing or "Not available"}""",
    flux_current=f"{condition_holds('Available')} && !({condition_holds('UpdateInProgress')})",
)


def _groups(data: Json) -> int:
    return number_at("replicas")(data.get("spec"))


def _size(data: Json) -> int:
    """Return the number of pods in a group, the leader among them."""
    return number_at("size")(dig(data, *_GROUP))


def _groups_in(amount: Any, groups: int, *, rounds_up: bool) -> int | None:
    """Return the groups that a number or a percentage of the rollout stands for, or None if it is neither."""
    if isinstance(amount, int):
        return amount if amount >= 0 else None
    if not (found := re.fullmatch("([0-9]{1,9})%", str(amount))):
        return None
    return (int(found[1]) * groups + (99 if rounds_up else 0)) // 100


def _with_surge(data: Json, groups: int) -> int:
    """Return the most groups that exist during a rollout. The controller never more than doubles them."""
    return groups + min(_groups_in(dig(data, *_UPDATE, "maxSurge"), groups, rounds_up=True) or 0, groups)


class _LeaderWorkerSet(WorkloadKind):
    name, api_version, lifetime, added_in = "LeaderWorkerSet", "leaderworkerset.x-k8s.io/v1", "service", 2
    pod_places = tuple(PodPlace(_GROUP, template_key=key) for key in (_WORKER, _LEADER))
    copy_label = f"{_PREFIX}group-key"
    health = _HEALTH
    pod_labels = PodLabels(index_label=WORKER_INDEX, copy_label=f"{_PREFIX}group-index", is_one_group=True)
    owns_pods_through = ("statefulsets.apps",)
    refused_options = {
        **dict.fromkeys(("after", "deadline", "schedule"), "remove it: a server starts at once, and never ends"),
        **dict.fromkeys(("run", "reruns", "sweep"), "remove it: a server keeps its name, and is edited in place"),
        "retries": "remove it: the controller restarts its pods without limit",
        **dict.fromkeys(("done", "dropped"), "remove it; to stop the server, delete its spec or set replicas: 0"),
    }
    queueing = {
        KUEUE: by_kueue_labels(),
        VOLCANO: Queueing(("metadata", "annotations", marks.VOLCANO_QUEUE), caveat=_NEEDS_PROVIDER),
        KAI: by_kai_label(),
    }

    def pod_sets(self, data: Json) -> list[PodSet]:
        """Return the leaders and the workers. Without a template of its own, a leader is one of the workers."""
        groups, leaders = _groups(data), int(isinstance(dig(data, *_GROUP, _LEADER), dict))
        roles = (("leader", _LEADER, leaders), ("worker", _WORKER, max(_size(data) - leaders, 0)))
        return [
            PodSet(role, each * groups, (*_GROUP, key), template, groups)
            for role, key, each in roles
            if isinstance(template := dig(data, *_GROUP, key), dict)
        ]

    def pod_revision(self, data: Json) -> object:
        return dig(data, *_GROUP), dig(data, "spec", "networkConfig")

    def queued_pods(self, data: Json, pods: list[PodSet]) -> list[PodSet]:
        """Return the pods of one group, since Kueue admits each group by itself."""
        paths = {pod.path for pod in pods}
        return [pod for pod in self.pod_sets(with_value(data, ("spec", "replicas"), 1)) if pod.path in paths]

    def least_pods(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int:
        return pods.pods_per_copy

    def most_pods(self, data: Json, template: FieldPath, related: Sequence[Json]) -> int | Finding:
        groups = _with_surge(data, max(_groups(data), self.scaled_to(data, related)))
        return super().most_pods(with_value(data, ("spec", "replicas"), groups), template, ())

    def defaults(self, data: Json) -> Json:
        return with_claimed_volumes(data, self.pod_sets(data), _GROUP)

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterator[Finding]:
        yield from job_name_findings(data)
        # The workers of a group are a StatefulSet that is named after it.
        suffix = f"-{max(_with_surge(data, _groups(data)) - 1, 0)}" if _size(data) > 1 else ""
        yield from name_length(data["metadata"]["name"], LONGEST_STATEFUL_SET - len(suffix))
        yield from (found.under("spec") for found in refusals(data["spec"], _FIELDS))
        yield from _rollout_findings(data)
        yield from _subgroup_findings(data)
        for pod in pods:
            yield from (found.under(*pod.path, "spec") for found in _stateful_pod_findings(pod.template["spec"]))
        yield from unresolved_peers(self.queued_pods(data, pods))

    def on_node_loss(self, data: Json, pods: PodSet, *, takes_peers: bool, is_written: bool) -> Finding | None:
        if takes_peers and dig(data, *_GROUP, "restartPolicy") in ("None", "Default"):
            why = "only the lost pod is replaced, and the others of its group do not meet it again"
            return lost_with_node(why, "set restartPolicy: RecreateGroupOnPodRestart")
        return None

    def is_serving(self, data: Json, pods: PodSet) -> bool:
        return True

    def peers(self, data: Json) -> dict[str, int]:
        return {pods.role: _size(data) for pods in self.pod_sets(data)}

    def pod_variables(self, data: Json) -> dict[str, str | None]:
        return {LEADER_ADDRESS: None, "LWS_GROUP_SIZE": str(_size(data)), "LWS_WORKER_INDEX": None}

    def slice_group(self, data: Json, pods: PodSet, hosts: int) -> SliceGroup | None:
        """Return the pods of a group or subgroup that have TPUs, which the controller tells of each other."""
        if hosts == 1:
            return None
        leader, key = dig(data, *_GROUP, _LEADER, "spec"), _EXCLUSIVE
        if size := dig(data, *_GROUP, "subGroupPolicy", "subGroupSize"):
            group, key = SliceGroup(size, "subGroupSize"), _EXCLUSIVE_SUBGROUPS
        elif leader and tpus.chips_in(pods.template["spec"]) and not tpus.chips_in(leader):
            group = SliceGroup(_size(data) - 1, "size, less the leader,")
        else:
            group = SliceGroup(_size(data), "size")
        if _groups(data) * _size(data) < 2 * hosts or dig(data, "metadata", "annotations", key):
            return group
        message = "nothing keeps each group on one slice, and pods that are spread over two hang"
        fix = f"annotate the {self.name} with {key}: {tpus.POOL_LABEL}"
        return group._replace(may_straddle=Finding((), message, fix, Code.SLICE_APART))

    def within_tier(self, tier: int | None) -> Finding:
        return Finding(
            (), f"a {self.name} cannot pass a tier to Volcano", "use Kueue or KAI, which place a group whole"
        )

    def state(self, status: Json) -> None:
        """Return nothing, since a server is no run."""


def _rollout_findings(data: Json) -> Iterator[Finding]:
    update, groups = {"maxUnavailable": 1, "maxSurge": 0} | (dig(data, *_UPDATE) or {}), _groups(data)
    counts = {
        key: _groups_in(update[key], groups, rounds_up=key == "maxSurge") for key in ("maxUnavailable", "maxSurge")
    }
    for key, count in counts.items():
        if count is None:
            yield refusal((*_UPDATE, key), "it is no number of groups and no percentage", "write it as 1 or 25%")
        elif isinstance(update[key], str) and int(str(update[key])[:-1]) > 100:
            yield refusal((*_UPDATE, key), "it is more than 100%", "lower it")
    if groups and set(counts.values()) == {0}:
        message = "it comes to no group, and with maxSurge also 0 none could be replaced"
        yield refusal((*_UPDATE, "maxUnavailable"), message, "raise one of them")


def _subgroup_findings(data: Json) -> Iterator[Finding]:
    policy, size = dig(data, *_GROUP, "subGroupPolicy"), _size(data)
    path, exclusive = (*_GROUP, "subGroupPolicy", "subGroupSize"), _EXCLUSIVE_SUBGROUPS
    if policy is None:
        if dig(data, "metadata", "annotations", exclusive) is not None:
            yield refusal(("metadata", "annotations", exclusive), "it needs a subGroupPolicy", "add one, or remove it")
    elif "subGroupSize" not in policy:
        yield refusal(path, "a subGroupPolicy needs a subGroupSize", "add one")
    elif (part := policy["subGroupSize"]) > 0:
        counts = (size - 1,) if policy.get("subGroupPolicyType") == "LeaderExcluded" else (size, size - 1)
        if part > size or all(count % part for count in counts):
            message = f"it must be at most {size}, and divide {' or '.join(map(str, counts))}"
            yield refusal(path, message, "change it, or size")


def _stateful_pod_findings(spec: Json) -> Iterator[Finding]:
    """Yield what the API server refuses in the StatefulSets that the controller makes, which then start no pod."""
    if spec.get("restartPolicy", "Always") != "Always":
        yield refusal(("restartPolicy",), "the pods of a LeaderWorkerSet restart Always", "remove it")
    if DEADLINE in spec:
        yield refusal((DEADLINE,), "the pods of a LeaderWorkerSet have no deadline", "remove it")


LEADER_WORKER_SET = _LeaderWorkerSet()
