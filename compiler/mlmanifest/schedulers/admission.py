"""What the objects by which Kueue, Volcano and KAI admit a job say of one that they have not admitted."""

import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from mlmanifest.documents.data import Json, dig, entries
from mlmanifest.kube.live import Event, conditions_of, text_at

WORKLOADS = "workloads.kueue.x-k8s.io"
RESOURCES = (WORKLOADS, "podgroups.scheduling.volcano.sh", "podgroups.scheduling.run.ai")
_FOR_NOW = r"insufficient unused quota|Pending the preemption|doesn't allow to fit|allows to fit only"
_FOR_GOOD = (
    r"maximum capacity|unavailable in ClusterQueue|untolerated taint|doesn't match|doesn't exist|is inactive"
    r"|is stopped|didn't satisfy LimitRange|resources validation failed|(?:doesn't|does not) (?:support|contain)"
    r"|supports only|not found"
)
_FINAL_REASONS = ("NoMatchingFlavor", "ExceedsMaxQuota", "Misconfigured", "Suspended", "Inadmissible")


class Holdup(NamedTuple):
    """The reason for which a queue holds a job."""

    reason: Literal["waiting-for-quota", "never-admitted", "preempted", "evicted"]
    message: str
    resource: str | None = None
    """The resource of which the job asks too much, if that is the cause."""


def _of_workload(workload: Json, events: Sequence[Event]) -> Holdup | None:
    conditions = conditions_of(workload.get("status"))
    holding = {name for name, condition in conditions.items() if condition.holds}
    if "Finished" in holding or ("Admitted" in holding and "Evicted" not in holding):
        return None
    if dig(workload, "spec", "active") is False:
        why = conditions["Evicted"].message if "Evicted" in holding else "its Workload is not active"
        return Holdup("never-admitted", why)
    reserved = conditions.get("QuotaReserved")
    said = "" if reserved is None or reserved.holds else reserved.message
    by_pod_set = list(filter(None, re.split(r"(?:; )?couldn't assign flavors to pod set \S+ ", said)))
    waiting = "; ".join(by_pod_set)
    # Every set of pods must fit. Each has the reasons of all flavors, and one that is only full will do.
    for why in (why for why in by_pod_set if not re.search(_FOR_NOW, why)):
        if re.search(_FOR_GOOD, why) or (reserved and reserved.reason in _FINAL_REASONS):
            resource = re.search(r"quota for (\S+)|resource (\S+) unavailable", why)
            return Holdup("never-admitted", why, resource and (resource[1] or resource[2]))
    if "Evicted" in holding:
        evicted = conditions["Evicted"]
        why = re.sub(r" \(UID.*?\)|; preemptor.*", "", evicted.message)
        return Holdup("preempted" if evicted.reason == "Preempted" else "evicted", why)
    for _, check in entries(dig(workload, "status", "admissionChecks")) if "QuotaReserved" in holding else ():
        if (state := text_at(check, "state")) != "Ready":
            why = f"the admission check {text_at(check, 'name')} is {state}: {text_at(check, 'message')}"
            return Holdup("never-admitted" if state == "Rejected" else "waiting-for-quota", why.removesuffix(": "))
    return Holdup("waiting-for-quota", waiting or "Kueue has not come to it yet")


def _of_volcano_group(group: Json, events: Sequence[Event]) -> Holdup | None:
    """Return why a PodGroup has not entered its queue. Once it has, its pods say why they have no node."""
    if text_at(group, "status", "phase") not in ("", "Pending"):
        return None
    said = [event.message for event in events if event.reason == "Unschedulable"]
    said = [message for message in said if "queue" in message] or said
    why = said[-1] if said else "its PodGroup has not entered the queue"
    return Holdup("never-admitted" if re.search("not found|not open|closed", why) else "waiting-for-quota", why)


def _of_kai_group(group: Json, events: Sequence[Event]) -> Holdup | None:
    for _, condition in entries(dig(group, "status", "schedulingConditions")):
        for _, item in entries(dig(condition, "reasons")):
            if (reason := text_at(item, "reason")) in ("OverLimit", "NonPreemptibleOverQuota", "QueueDoesNotExist"):
                is_final = reason == "QueueDoesNotExist"
                return Holdup("never-admitted" if is_final else "waiting-for-quota", text_at(item, "message"))
    return None


READERS: dict[str, Callable[[Json, Sequence[Event]], Holdup | None]] = dict(
    zip(RESOURCES, (_of_workload, _of_volcano_group, _of_kai_group), strict=True)
)
"""For each resource, the function that takes an object and its events, and returns why it holds its job, if it does."""


def queue_of(admission: Json) -> str:
    return text_at(admission, "spec", "queueName") or text_at(admission, "spec", "queue")
