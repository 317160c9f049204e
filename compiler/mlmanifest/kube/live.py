"""Pods and events as a cluster shows them, reduced to what tells why a run waits or has failed.

They come from a dump, and so may have any shape.
"""

import re
import sys
from typing import Any, NamedTuple

from mlmanifest.documents.data import Json, dig, entries
from mlmanifest.kube.times import moment

Key = tuple[str, str, str]
"""An object's namespace, kind and name."""
_ATTEMPT_KEYS = ("batch.kubernetes.io/job-index-failure-count", "jobset.sigs.k8s.io/restart-attempt")
_LONGEST_MESSAGE = 4096
_KEPT_OF_A_LOG = 2040  # 2 KiB, less a character that was cut


def text_at(data: Any, *path: str | int) -> str:
    """Return the text at a path, or an empty one if something else is there."""
    value = dig(data, *path)
    return value[:_LONGEST_MESSAGE] if isinstance(value, str) else ""


def number_in(value: Any) -> int | None:
    """Return the whole number that a field or a label holds, or None if it holds none."""
    if isinstance(value, str) and value.isascii() and value.isdigit() and len(value) < 10:
        return int(value)
    return value if type(value) is int else None


class Condition(NamedTuple):
    holds: bool
    reason: str
    message: str
    time: int | None


def conditions_of(status: Any) -> dict[str, Condition]:
    return {
        text_at(item, "type"): Condition(
            str(dig(item, "status")).lower() == "true",
            text_at(item, "reason"),
            text_at(item, "message"),
            moment(dig(item, "lastTransitionTime")),
        )
        for _, item in entries(dig(status, "conditions"))
    }


class Reference(NamedTuple):
    key: Key
    uid: str

    def means(self, uid: str) -> bool:
        """Return whether it is of the object with this uid, and not of an earlier one with the same name."""
        return uid == self.uid or not (uid and self.uid)


def owners_of(data: Json) -> tuple[Reference, ...]:
    namespace = text_at(data, "metadata", "namespace")
    return tuple(
        Reference((namespace, text_at(owner, "kind"), text_at(owner, "name")), text_at(owner, "uid"))
        for _, owner in entries(dig(data, "metadata", "ownerReferences"))
    )


class Exit(NamedTuple):
    """How a container ended."""

    status: int
    reason: str
    last_words: str
    """The end of its log. It is the user's text, and may hold anything."""
    time: int | None


class Container(NamedTuple):
    name: str
    image: str
    is_init: bool
    is_sidecar: bool
    memory_limit: str
    waiting: tuple[str, str]
    """The reason for which it has not started, and the kubelet's message. Both are empty if it has."""
    is_running: bool
    exit: Exit | None
    """Its end, or that of its last run if it is restarted in place."""
    restarts: int


class LivePod(NamedTuple):
    key: Key
    uid: str
    owners: tuple[Reference, ...]
    labels: dict[str, str]
    created: int | None
    is_deleted: bool
    attempt: int | None
    """The number of attempts before its own, if its controller says."""
    node: str
    phase: str
    reason: str
    message: str
    is_ready: bool
    unscheduled: Condition | None
    disruption: Condition | None
    gates: tuple[str, ...]
    claims: tuple[str, ...]
    containers: tuple[Container, ...]

    @property
    def name(self) -> str:
        return self.key[2]

    @property
    def has_ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")

    @property
    def main(self) -> Container | None:
        own = [container for container in self.containers if not container.is_init]
        return next((container for container in own if container.name == "main"), own[0] if own else None)


def _from_a_whole_line(words: str) -> str:
    """Return last words without the start that the kubelet has cut into, where a credential would not be recognised."""
    if len(words.encode(errors="replace")) >= _KEPT_OF_A_LOG:
        words = "..." + re.sub(r"^.{0,200}\S*", "", words)
    before, end, after = words.partition("PRIVATE KEY-----")
    return "..." + after if end and "-----BEGIN" not in before else words


def _exit(state: Any) -> Exit | None:
    if (status := number_in(dig(state, "terminated", "exitCode"))) is None:
        return None
    ended = state["terminated"]
    return Exit(
        status, text_at(ended, "reason"), _from_a_whole_line(text_at(ended, "message")), moment(ended.get("finishedAt"))
    )


def _containers(data: Json, field: str, statuses: str) -> list[Container]:
    by_name = {text_at(item, "name"): item for _, item in entries(dig(data, "status", statuses))}
    written = {text_at(item, "name"): item for _, item in entries(dig(data, "spec", field))}
    found = []
    for name in written | by_name:
        spec, status, is_init = written.get(name), by_name.get(name), field == "initContainers"
        state = dig(status, "state")
        found.append(
            Container(
                sys.intern(name),
                sys.intern(text_at(spec, "image") or text_at(status, "image")),
                is_init,
                is_init and dig(spec, "restartPolicy") == "Always",
                text_at(spec, "resources", "limits", "memory"),
                (text_at(state, "waiting", "reason"), text_at(state, "waiting", "message")),
                dig(state, "running") is not None,
                _exit(state) or _exit(dig(status, "lastState")),
                number_in(dig(status, "restartCount")) or 0,
            )
        )
    return found


def pod_in(data: Json) -> LivePod:
    metadata, status, conditions = data["metadata"], data.get("status"), conditions_of(data.get("status"))
    attempts = (dig(metadata, field, key) for key in _ATTEMPT_KEYS for field in ("annotations", "labels"))
    scheduled = conditions.get("PodScheduled")
    disruptions = (conditions.get(name) for name in ("TerminationTarget", "DisruptionTarget"))
    volumes = (text_at(item, "persistentVolumeClaim", "claimName") for _, item in entries(dig(data, "spec", "volumes")))
    return LivePod(
        (text_at(metadata, "namespace"), "Pod", metadata["name"]),
        text_at(metadata, "uid"),
        owners_of(data),
        {sys.intern(str(key)): sys.intern(str(value)) for key, value in entries(metadata.get("labels"))},
        moment(metadata.get("creationTimestamp")),
        "deletionTimestamp" in metadata,
        next((number for number in map(number_in, attempts) if number is not None), None),
        text_at(data, "spec", "nodeName"),
        text_at(status, "phase"),
        text_at(status, "reason"),
        text_at(status, "message"),
        "Ready" in conditions and conditions["Ready"].holds,
        scheduled if scheduled and not scheduled.holds else None,
        next((condition for condition in disruptions if condition and condition.holds), None),
        tuple(text_at(gate, "name") for _, gate in entries(dig(data, "spec", "schedulingGates"))),
        tuple(filter(None, volumes)),
        (
            *_containers(data, "initContainers", "initContainerStatuses"),
            *_containers(data, "containers", "containerStatuses"),
        ),
    )


class Event(NamedTuple):
    about: Reference
    reason: str
    message: str
    time: int | None
    is_warning: bool
    last_words: str


def event_in(data: Json) -> Event:
    """Return an event of either API. The scheduler's have only an `eventTime`."""
    about = data.get("involvedObject") or data.get("regarding")
    namespace = text_at(about, "namespace") or text_at(data, "metadata", "namespace")
    times = (dig(data, "series", "lastObservedTime"), data.get("lastTimestamp"), data.get("eventTime"))
    # Training Operator puts a container's last words into its event, and those are shown only on request.
    message, _, words = (text_at(data, "message") or text_at(data, "note")).partition(" terminated message:")
    return Event(
        Reference((namespace, text_at(about, "kind"), text_at(about, "name")), text_at(about, "uid")),
        text_at(data, "reason"),
        message,
        next(filter(None, map(moment, times)), moment(dig(data, "metadata", "creationTimestamp"))),
        data.get("type") == "Warning",
        _from_a_whole_line(words.removeprefix(" ")),
    )
