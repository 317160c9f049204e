"""The tasks of an Argo Workflow that create a job and watch it, and the text that they carry."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from mlmanifest.documents.data import FieldPath, Json, dig, present, with_texts_changed
from mlmanifest.documents.yaml_writer import Quoted, with_escapes, write_yaml
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.argo import AWAIT, WORKFLOW
from mlmanifest.kube import marks
from mlmanifest.kube.names import dns_label
from mlmanifest.kube.status import Ending
from mlmanifest.model import Job
from mlmanifest.model.identity import TICK

# Argo fills in `{{...}}` and has no escape for it. The manifest then travels in a variable, where the kubelet rewrites
# `$$` and `$(`, and Flux rewrites `${`. None of them reads YAML's escapes, which kubectl decodes at the end.
_REWRITTEN = re.compile(rf"\{{(?=\{{|{TICK})|\$(?=[$({{]|{TICK})")
_FAILED, _FAILED_OR_GONE = "failure condition", "failure condition|not found|been deleted"
_FAILED_OR_DELETED = "failure condition|been deleted"
_OWNER_NAME, _OWNER_UID = (Quoted(f'"{{{{workflow.{field}}}}}"') for field in ("name", "uid"))


class Watched(NamedTuple):
    """An object whose end is awaited."""

    title: str
    """The object's part in the names of tasks, which is the same for every run of its job."""
    api_version: str
    kind: str
    name: str
    ending: Ending
    is_derived: bool
    """Whether a controller makes it of the object that we create, so that it comes a moment later."""
    start: tuple[Json, Ending] | None = None
    """The job that this object is made of, and the conditions to wait for on that job before watching this object."""


class Task(NamedTuple):
    name: str
    action: str
    target: Json
    depends: str
    ending: Ending | None
    final: str
    """A pattern of the messages after which another try is of no use."""
    manifest: str
    """The target as the text that Argo hands to kubectl."""

    @property
    def retry_if(self) -> str:
        return f"not (lastRetry.message matches '{self.final}')"


def _task(name: str, action: str, target: Json, depends: str, ending: Ending | None, final: str) -> Task:
    return Task(name, action, target, depends, ending, final, write_yaml(with_texts_changed(target, _protected)))


def _protected(text: str, _: FieldPath) -> str:
    if isinstance(text, Quoted) or not (TICK in text or _REWRITTEN.search(text)):
        return text
    return Quoted(with_escapes(text, _REWRITTEN).replace(TICK, marks.TIME_OF_TICK))


def _title(data: Json, job: Job) -> str:
    return dns_label(f"{data['kind'].lower()}-{data['metadata']['name'].replace(job.name, job.stem, 1)}", 100)


def watched_of(job: Job, objects: Iterable[Json]) -> list[Watched]:
    """Return those of a job's objects that decide its outcome."""
    found = []
    for data in objects:
        own = kind_of(data)
        if own.ending and not dig(data, "metadata", "annotations", marks.HELPER):
            kind, name = own.ends_through or own, data["metadata"]["name"]
            watched = Watched(_title(data, job), kind.api_version, kind.name, name, own.ending, kind is not own)
            start = own.start_to_await(data)
            found.append(watched._replace(start=start and (_reference(own.api_version, own.name, name), start)))
    return found


def _reference(api_version: str, kind: str, name: str) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}


def _watch(verb: str, watched: Watched, depends: str, final: str) -> list[Task]:
    """Return the tasks that wait for an object's end. The last of them succeeds when the object does.

    `final` has the messages that end the tries of the first of them.
    """
    target, name = _reference(watched.api_version, watched.kind, watched.name), f"{verb}-{watched.title}"
    if not watched.start:
        return [_task(name, "get", target, depends, watched.ending, final)]
    first = _task(f"{verb}-start-{watched.title}", "get", watched.start[0], depends, watched.start[1], final)
    return [first, _task(name, "get", target, success_of(first), watched.ending, _FAILED_OR_GONE)]


def awaiting(watched: Watched, *, may_fail: bool) -> list[Task]:
    """Return the tasks that wait for an earlier job's object to end.

    The object need not exist yet, as a sync may create the Workflow before what it waits for. A job that may fail has
    also ended when it is deleted, since that is all that a cluster sees of a cancelled run.
    """
    return _watch(AWAIT, watched, "", _FAILED_OR_DELETED if may_fail else _FAILED)


def success_of(task: Task) -> str:
    return f"{task.name}.Succeeded"


def end_of(task: Task) -> str:
    """Return the condition that a task's job has ended in any way. It is omitted if one before it has failed."""
    return f"({task.name}.Succeeded || {task.name}.Failed || {task.name}.Omitted)"


def running(job: Job, objects: list[Json], conditions: Iterable[str]) -> list[Task]:
    """Return the tasks that create a job's objects in turn once all `conditions` hold, and then watch the job.

    They create and do not apply, since applying could not be tried again once Kueue has edited the job.
    """
    tasks, depends = [], " && ".join(conditions)
    owner = {"apiVersion": WORKFLOW.api_version, "kind": WORKFLOW.name, "name": _OWNER_NAME, "uid": _OWNER_UID}
    for data in objects:
        # It goes where the Workflow is, and with it.
        metadata = present(data["metadata"] | {"namespace": None, "ownerReferences": [owner]})
        name = f"create-{_title(data, job)}"
        tasks.append(_task(name, "create", data | {"metadata": metadata}, depends, None, "already exists"))
        # An earlier try may have made it. If it was refused, the watch finds nothing.
        depends = " || ".join(f"{name}.{phase}" for phase in ("Succeeded", "Failed", "Errored"))
    for item in watched_of(job, objects):
        tasks += _watch("watch", item, depends, _FAILED if item.is_derived and not item.start else _FAILED_OR_GONE)
    return tasks
