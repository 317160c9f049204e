"""A dump of a cluster, reduced to what says how its jobs stand. It can hold secrets, so no more of it is kept."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from mlmanifest import limits
from mlmanifest.documents.data import Json, dig, entries
from mlmanifest.documents.nodes import Map, plain
from mlmanifest.kinds import KINDS, kind_of, pod_sets
from mlmanifest.kube.groups import api_group
from mlmanifest.kube.kind import Kind
from mlmanifest.kube.live import Event, Key, LivePod, Reference, event_in, owners_of, pod_in, text_at
from mlmanifest.kube.names import short_hash
from mlmanifest.kube.status import RunState
from mlmanifest.kube.times import moment, newest_in
from mlmanifest.pipeline.load.dumps import DumpFile
from mlmanifest.quotas.objects import quota_kind_of

PODS, EVENTS = "pods.", "events."
SCOPE = {"apiVersion": "mlmanifest.dev/v1", "kind": "DumpScope"}
"""The kind of the object by which whoever made a dump says when, and that it has all `resources` of a namespace."""
_PARTS = {kind.resource: kind.made_of for kind in KINDS.values() if kind.made_of}
_UNREAD = frozenset(
    "args binaryData command data entrypoint env kubectl.kubernetes.io/last-applied-configuration "  # noqa: SIM905
    "managedFields manifest podSets runtimeEnvYAML storedTemplates stringData volumeMounts volumes".split()
)


class LiveObject(NamedTuple):
    """An object that is neither a pod nor an event."""

    key: Key
    uid: str
    owners: tuple[Reference, ...]
    kind: Kind
    resource: str
    """The name by which kubectl lists it, with a dot at the end for the core group."""
    data: Json
    """The object without its commands, its variables and whatever else is long or secret."""
    commands: str
    """A digest of what its pods run."""

    @property
    def name(self) -> str:
        return self.key[2]

    @property
    def status(self) -> Json:
        return status if isinstance(status := self.data.get("status"), dict) else {}

    @property
    def created(self) -> int | None:
        return moment(dig(self.data, "metadata", "creationTimestamp"))

    def label(self, key: str) -> str:
        return text_at(self.data, "metadata", "labels", key)


def commands_digest(job: Json) -> str:
    """Return a digest of what a job's pods run, or an empty text if it shows none. No cluster rewrites those fields."""
    mains = (dig(pods.template, "spec", "containers", 0) for pods in pod_sets(job))
    commands = [[str(word) for key in ("command", "args") for _, word in entries(dig(main, key))] for main in mains]
    return short_hash(repr(sorted(commands)), 16) if commands else ""


def _trimmed(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _trimmed(value) for key, value in node.items() if key not in _UNREAD}
    return [_trimmed(item) for item in node] if isinstance(node, list) else node


def _reduced(item: Json) -> LivePod | Event | LiveObject:
    item, kind = plain(item) if isinstance(item["metadata"], Map) else item, kind_of(item)
    item["metadata"]["name"] = str(item["metadata"]["name"])  # YAML may have made a number of it
    plural = of_quotas.plural if (of_quotas := quota_kind_of(item)) else f"{kind.name.lower()}s"
    resource = kind.resource if kind.is_known else f"{plural}.{api_group(item)}"
    if resource == PODS:
        return pod_in(item)
    if resource in (EVENTS, f"{EVENTS}events.k8s.io"):
        return event_in(item)
    key = text_at(item, "metadata", "namespace"), kind.name, item["metadata"]["name"]
    uid, commands = text_at(item, "metadata", "uid"), commands_digest(item)
    return LiveObject(key, uid, owners_of(item), kind, resource, _trimmed(item), commands)


class Dump:
    def __init__(self, name: str) -> None:
        self.name = name
        self.objects: dict[tuple[str, str, str], LiveObject] = {}
        """The objects by resource, name and namespace."""
        self.pods: dict[Key, LivePod] = {}
        self.states: dict[tuple[str, str], dict[str, RunState]] = {}
        """The state of each job, keyed by resource and name, and then by namespace."""
        self.covered: set[tuple[str, str]] = set()
        """The resources and namespaces of which the dump holds a whole list."""
        self.now = 0
        """The newest time in the dump, which does not say when it was made."""
        self._events: dict[Key, list[Event]] = {}

    def events_of(self, item: LiveObject | LivePod) -> list[Event]:
        """Return the events of an object, with the newest last."""
        found = (event for event in self._events.get(item.key, ()) if event.about.means(item.uid))
        return sorted(found, key=lambda event: event.time or 0)

    def state_of(self, job: LiveObject) -> RunState:
        return self.states.get((job.kind.resource, job.name), {}).get(job.key[0], "unknown")

    def add(self, item: LivePod | Event | LiveObject, *, is_listed: bool) -> None:
        times: tuple[int | None, ...]
        if isinstance(item, Event):
            self._events.setdefault(item.about.key, []).append(item)
            resources, namespace, times = [EVENTS], item.about.key[0], (item.time,)
        elif isinstance(item, LivePod):
            self.pods[item.key] = item
            ends = (container.exit and container.exit.time for container in item.containers)
            resources, namespace, times = [PODS], item.key[0], (item.created, *ends)
        else:
            self._add_object(item, is_listed=is_listed)
            resources, namespace, times = [item.resource], item.key[0], (item.created, newest_in(item.status))
            if all(item.data.get(key) == value for key, value in SCOPE.items()):
                names = (str(name) for _, name in entries(item.data.get("resources")))
                resources, is_listed = [name if "." in name else f"{name}." for name in names], True
        self.now = max(self.now, *(time or 0 for time in times))
        self.covered.update((resource, namespace) for resource in resources if is_listed)

    def _add_object(self, item: LiveObject, *, is_listed: bool) -> None:
        self.objects[item.resource, item.name, item.key[0]] = item
        if (state := item.kind.state(item.status)) is None:
            return
        # A new object has no status yet, but neither has a document that lost its end.
        if not is_listed and not isinstance(item.data.get("status"), dict):
            state = "unknown"
        places = self.states.setdefault((item.kind.resource, item.name), {})
        if places.setdefault(item.key[0], state) != state:
            places[item.key[0]] = "unknown"


def read_dump(path: str, advised_by: str = "mlmanifest plan") -> Dump:
    file = DumpFile(path, limits.DUMP_BYTES, limits.YAML_DUMP_BYTES, advised_by)
    dump = Dump(file.name)
    for item, is_listed in file.reduced(_reduced):
        dump.add(item, is_listed=is_listed)
    for resource, name, namespace, state in list(_states_by_parts(dump)):
        dump.states[resource, name][namespace] = state
    return dump


def _states_by_parts(dump: Dump) -> Iterator[tuple[str, str, str, RunState]]:
    """Yield the jobs and schedules whose own status says less than the objects that were made of them."""
    schedules = {item.key: item for item in dump.objects.values() if item.kind.is_schedule}
    by_parts: dict[tuple[str, str, str], set[RunState]] = {}
    for item in (item for item in dump.objects.values() if item.kind.starts_jobs):
        for resource, parts in _PARTS.items():
            if item.kind is parts.kind and (whole := item.label(parts.label)):
                by_parts.setdefault((resource, whole, item.key[0]), set()).add(dump.state_of(item))
        # A schedule's own status leaves out a run that was started from it by hand.
        for owner in item.owners if dump.state_of(item) in ("running", "queued", "waiting") else ():
            if schedule := schedules.get(owner.key):
                yield schedule.kind.resource, schedule.name, schedule.key[0], "running"
    for (resource, name, namespace), states in by_parts.items():
        if dump.states.get((resource, name), {}).get(namespace) == "running" and states - {"finished"} == {"queued"}:
            yield resource, name, namespace, "queued"
