"""The check for a scheduler's key that stands where that scheduler does not look for it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import FieldPath, Json, dig, entries
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds import kind_of
from mlmanifest.kube import marks

_LABELS, _NOTES = "labels", "annotations"


class _Key(NamedTuple):
    reader: str
    field: str
    """The field of the metadata in which the key is read."""
    loss: str
    is_read_on_job: bool = True
    is_read_on_pods: bool = True


_OUTSIDE = "the job runs outside that queue's quota, or stays suspended"
_LIKE_KUEUES_QUEUE = r"(?i)kueue\.[\w.-]+/queue([-_]?name)?"
_KEYS = {
    marks.KUEUE_QUEUE: _Key("Kueue", _LABELS, _OUTSIDE, is_read_on_pods=False),
    marks.KUEUE_PRIORITY: _Key("Kueue", _LABELS, "the job does not get that priority", is_read_on_pods=False),
    marks.KUEUE_TOPOLOGY: _Key("Kueue", _NOTES, "the pods may lie anywhere", is_read_on_job=False),
    marks.KAI_QUEUE: _Key("KAI", _LABELS, "the job does not go to that queue"),
    marks.VOLCANO_QUEUE: _Key("Volcano", _NOTES, "the job goes to the default queue"),
}


def misplaced_key_findings(data: Json, *, judges_pod_labels: bool = True) -> Iterator[Finding]:
    """Yield a finding for each such key, unless it also stands with that value where it is read."""
    kind = kind_of(data)
    if not (pods := [(*found.path, "metadata") for found in kind.pod_sets(data)]) and not kind.takes_runtime:
        return
    job: FieldPath = (*kind.job_path, "metadata")
    for key, _ in entries(dig(data, *job, _LABELS)) if dig(data, *job, _LABELS, marks.KUEUE_QUEUE) is None else ():
        if re.fullmatch(_LIKE_KUEUES_QUEUE, str(key)):
            message = f"Kueue does not know this key, so {_OUTSIDE}"
            yield Finding((*job, _LABELS, key), message, f"write {marks.KUEUE_QUEUE}", Code.QUEUE_NOT_READ)
    for key, (reader, field, loss, is_read_on_job, is_read_on_pods) in _KEYS.items():
        # A server's pods can be queued one by one.
        holders = ([job] if is_read_on_job else []) + (pods if is_read_on_pods or not kind.starts_jobs else [])
        read = [dig(data, *holder, field, key) for holder in holders]
        for holder in dict.fromkeys((("metadata",), job, *pods)):
            for own in (_LABELS, _NOTES) if judges_pod_labels or holder not in pods else (_NOTES,):
                if (value := dig(data, *holder, own, key)) is not None and value not in read and holders:
                    place = "each pod template" if holders[0] in pods else ".".join(map(str, job))
                    message = f"{reader} does not read this key here, so {loss}"
                    fix = f"move it to the {field} of {place}, and keep the rest as it is"
                    yield Finding((*holder, own, key), message, fix, Code.QUEUE_NOT_READ)
