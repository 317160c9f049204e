"""A dump of jobs, reduced to names and states. It can hold secrets, so nothing else of it leaves this module."""

from typing import NamedTuple

from mlmanifest import limits
from mlmanifest.documents.data import Json, dig, entries
from mlmanifest.documents.nodes import plain
from mlmanifest.kinds import KINDS, kind_of, pod_sets
from mlmanifest.kube.names import short_hash
from mlmanifest.kube.status import RunState
from mlmanifest.kube.times import moment, newest_in
from mlmanifest.pipeline.load.dumps import DumpFile

_PARTS = {kind.resource: kind.made_of for kind in KINDS.values() if kind.made_of}


class Dump(NamedTuple):
    name: str
    states: dict[tuple[str, str], dict[str, RunState]]
    """The state of each job, keyed by resource and name, and then by namespace."""
    covered: set[tuple[str, str]]
    """The resources and namespaces of which the dump holds a whole list."""
    last_events: dict[tuple[str, str, str], int]
    """The time of the newest event in each job's status, by resource, name and namespace."""
    commands: dict[tuple[str, str, str], str]
    """A digest of each job's commands, under the same keys."""
    now: int = 0
    """The newest time in the dump, which does not say when it was made."""


def commands_digest(job: Json) -> str:
    """Return a digest of what a job's pods run, or an empty text if it shows none. No cluster rewrites those fields."""
    mains = (dig(pods.template, "spec", "containers", 0) for pods in pod_sets(job))
    commands = [[str(word) for key in ("command", "args") for _, word in entries(dig(main, key))] for main in mains]
    return short_hash(repr(sorted(commands)), 16) if commands else ""


def read_dump(path: str) -> Dump:
    file = DumpFile(path, limits.DUMP_BYTES, limits.YAML_DUMP_BYTES, "mlmanifest plan")
    dump, now = Dump(file.name, {}, set(), {}, {}), 0
    busy = []
    by_parts: dict[tuple[str, str, str], set[RunState | None]] = {}
    for item, is_listed in file.objects():
        namespace = str(dig(item, "metadata", "namespace") or "")
        state = _add(dump, item, namespace, is_listed=is_listed)
        last = newest_in(item.get("status")) or 0
        now = max(now, last, moment(item["metadata"].get("creationTimestamp")) or 0)
        if state in ("finished", "failed"):
            key = kind_of(item).resource, str(item["metadata"]["name"]), namespace
            dump.last_events[key], dump.commands[key] = last, commands_digest(plain(item))
        for resource, parts in _PARTS.items():
            if kind_of(item) is parts.kind and (whole := dig(item, "metadata", "labels", parts.label)):
                by_parts.setdefault((resource, str(whole), namespace), set()).add(state)
        if state in ("running", "queued", "waiting"):
            owners = (
                owner for _, owner in entries(dig(item, "metadata", "ownerReferences")) if isinstance(owner, dict)
            )
            busy += [(kind_of(owner), str(owner.get("name")), namespace) for owner in owners]
    # A schedule's own status leaves out a run that was started from it by hand.
    for kind, name, namespace in busy:
        if kind.is_schedule and namespace in (places := dump.states.get((kind.resource, name), {})):
            places[namespace] = "running"
    for (resource, name, namespace), states in by_parts.items():
        places = dump.states.get((resource, name), {})
        if places.get(namespace) == "running" and states - {"finished"} == {"queued"}:
            places[namespace] = "queued"
    return dump._replace(now=now)


def _add(dump: Dump, item: Json, namespace: str, *, is_listed: bool) -> RunState | None:
    row = kind_of(item)
    kind, name, status = row.resource, str(item["metadata"]["name"]), item.get("status")
    if (state := row.state(plain(status) if isinstance(status, dict) else {})) is None:
        return None
    # A new object has no status yet, but neither has a document that lost its end.
    if not is_listed and not isinstance(status, dict):
        state = "unknown"
    places = dump.states.setdefault((kind, name), {})
    if places.setdefault(namespace, state) != state:
        places[namespace] = "unknown"
    if is_listed:
        dump.covered.add((kind, namespace))
    return state
