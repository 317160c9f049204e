"""Creating a trial's objects so that they go together, and deleting them. Nothing here touches a run of Git."""

import json
import signal
import time
from collections.abc import Iterable
from typing import NamedTuple

import click

from mlmanifest.documents.data import Json, dig
from mlmanifest.kinds import KINDS, kind_of
from mlmanifest.kinds.plain import CONFIG_MAP, SERVICE
from mlmanifest.kube import marks
from mlmanifest.kube.times import moment, newest_in
from mlmanifest.kubectl.programs import Kubectl, KubectlError, say

_RESOURCES = [
    kind.resource.rstrip(".")
    for kind in KINDS.values()
    if kind in (CONFIG_MAP, SERVICE) or kind.is_run or (kind.comes_first and (kind.is_pod_group or kind.is_runtime))
]
"""All that a trial can be made of. A claim is never among it, since that holds data."""
_TRIES = 5


def _label(item: Json, key: str) -> str:
    return str(dig(item, "metadata", "labels", key) or "")


def _reference(item: Json) -> str:
    return f"{kind_of(item).resource.rstrip('.')}/{item['metadata']['name']}"


class LiveTrial(NamedTuple):
    namespace: str
    run: str
    objects: list[Json]

    def label(self, key: str) -> str:
        return _label(self.objects[0], key)

    def answers_to(self, word: str) -> bool:
        of = dig(self.objects[0], "metadata", "annotations", marks.TRIAL_OF)
        return word in (self.run, self.label(marks.JOB_LABEL), self.label(marks.TRIAL_LABEL), of)

    @property
    def has_ended(self) -> bool:
        jobs = (item for item in self.objects if kind_of(item).is_run)
        return all(kind_of(job).state(job.get("status") or {}) in ("finished", "failed") for job in jobs)

    @property
    def is_overdue(self) -> bool:
        """Return whether it should have gone by now. Some kinds cannot delete themselves."""
        times = (
            newest_in(item.get("status")) or moment(dig(item, "metadata", "creationTimestamp")) for item in self.objects
        )
        return self.has_ended and time.time() - max(filter(None, times), default=time.time()) > marks.TRIAL_SECONDS_KEPT


def trials_in(kubectl: Kubectl, namespaces: Iterable[str]) -> list[LiveTrial]:
    found: dict[tuple[str, str], list[Json]] = {}
    for namespace in sorted(namespaces):
        listed, _ = kubectl.listing(
            list(dict.fromkeys(_RESOURCES)), f"--selector={marks.TRIAL_LABEL}", namespace=namespace
        )
        for item in json.loads(listed or "{}").get("items") or ():
            if dig(item, "metadata", "annotations", marks.TRIAL_OF):  # a label alone could be a spec's own
                found.setdefault((namespace, marks.run_of(item)), []).append(item)
    return [LiveTrial(*key, objects) for key, objects in found.items()]


def delete(kubectl: Kubectl, trial: LiveTrial, *, waits: bool) -> None:
    """Delete a trial's objects, and if it `waits`, return only once its pods have gone too."""
    jobs_first = sorted(trial.objects, key=lambda item: not kind_of(item).is_run)
    kubectl.run(
        "delete",
        "--ignore-not-found",
        f"--wait={str(waits).lower()}",
        *map(_reference, jobs_first),
        namespace=trial.namespace,
    )
    while waits and kubectl.run(
        "get", "pods", f"--selector={marks.RUN_LABEL}={trial.run}", "-o=name", namespace=trial.namespace
    ):
        time.sleep(1)


def create(kubectl: Kubectl, objects: list[Json], namespace: str) -> None:
    """Create a trial's objects, or none. What it shares with other runs is made if it is missing, and never changed."""
    made: list[Json] = []
    try:
        for item in objects:
            if _label(item, marks.TRIAL_LABEL):
                made.append(_created(kubectl, item, namespace))
            elif not kubectl.run(
                "get", "--ignore-not-found", "-o=name", "-f=-", namespace=namespace, stdin=_text(item)
            ):
                _created(kubectl, item, namespace)
                say(f"Created the {item['kind']} {item['metadata']['name']}, which stays after the trial.")
        _tie_to_jobs(kubectl, made, namespace)
    except BaseException as error:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        # After Ctrl-C the last request may have arrived. After a refusal, an object of that name is someone else's.
        if is_interrupted := not isinstance(error, KubectlError):
            made = [item for item in objects if _label(item, marks.TRIAL_LABEL)][: len(made) + 1]
        if made:
            _take_back(kubectl, LiveTrial(namespace, marks.run_of(made[0]), made), is_told=is_interrupted)
        raise


def _take_back(kubectl: Kubectl, trial: LiveTrial, *, is_told: bool) -> None:
    try:
        delete(kubectl, trial, waits=False)
    except KubectlError:
        say(f"A part of the trial may be left. 'kubectl mlm stop {trial.run}' deletes it.")
    else:
        if is_told:
            say("The trial was taken back.")


def _text(item: Json) -> bytes:
    return json.dumps(item).encode()


def _created(kubectl: Kubectl, item: Json, namespace: str) -> Json:
    for tries_left in reversed(range(_TRIES)):
        try:
            made: Json = json.loads(kubectl.run("create", "-o=json", "-f=-", namespace=namespace, stdin=_text(item)))
            return made
        except KubectlError as error:
            # Trainer's webhook may not have seen a runtime that was made a moment ago.
            if not (tries_left and kind_of(item).takes_runtime and "runtime" in error.message.lower()):
                raise
            time.sleep(1)
    raise click.Abort


def _tie_to_jobs(kubectl: Kubectl, made: list[Json], namespace: str) -> None:
    """Make the jobs the owners of their companions, so that the cluster deletes those with them."""
    owners = [
        {"apiVersion": job["apiVersion"], "kind": job["kind"], **{key: job["metadata"][key] for key in ("name", "uid")}}
        for job in made
        if kind_of(job).is_run
    ]
    patch = json.dumps({"metadata": {"ownerReferences": owners}})
    for item in (item for item in made if not kind_of(item).is_run):
        kubectl.run("patch", _reference(item), "--type=merge", f"--patch={patch}", namespace=namespace)
