"""Rendered files, read back as runs, claims and other objects."""

from typing import NamedTuple

from mlmanifest.diagnostics import InputError, Source
from mlmanifest.documents.data import Json, dig
from mlmanifest.kube import marks
from mlmanifest.kube.gpus import gpus_of
from mlmanifest.kube.kinds import JOB_KINDS, pod_sets
from mlmanifest.pipeline.emit.manifest import parse_objects
from mlmanifest.project.directory import is_manifest_file


class Run(NamedTuple):
    name: str
    namespace: str
    kind: str
    file: str
    objects: list[Json]
    """The job and its companions."""

    @property
    def is_create_once(self) -> bool:
        return bool(dig(self.objects[0], "metadata", "annotations", marks.FLUX_APPLY))

    @property
    def job(self) -> str:
        """Its name without the hash."""
        return self.file.removeprefix("jobs/").removesuffix(".yaml")

    def not_in(self, other: "Run", *, jobs_only: bool = False) -> list[Json]:
        """Those of its objects that the other version of it lacks."""
        known = {(item.get("kind"), dig(item, "metadata", "name")) for item in other.objects}
        missing = (item for item in self.objects if (item.get("kind"), dig(item, "metadata", "name")) not in known)
        return [item for item in missing if not jobs_only or item.get("kind") in JOB_KINDS]


class State(NamedTuple):
    runs: dict[tuple[str, str, str], Run]
    claims: dict[tuple[str, str], Json]
    others: dict[tuple[str, str, str], Json]

    @property
    def objects(self) -> list[Json]:
        return [*(item for run in self.runs.values() for item in run.objects), *self.others.values()]


def state_of(files: dict[str, str]) -> State:
    state = State({}, {}, {})
    for file in sorted(filter(is_manifest_file, files)):
        members: dict[tuple[str, str], list[Json]] = {}
        for item in _objects_in(file, files[file]):
            kind, name, namespace = (
                str(item.get("kind")),
                str(dig(item, "metadata", "name")),
                str(dig(item, "metadata", "namespace") or ""),
            )
            if kind == "PersistentVolumeClaim":
                state.claims[namespace, name] = item
            elif file.startswith("jobs/") or kind in JOB_KINDS:
                members.setdefault((namespace, marks.run_of(item)), []).append(item)
            else:
                state.others[namespace, name, kind] = item
        for (namespace, name), objects in members.items():
            kind = next((item["kind"] for item in objects if item.get("kind") in JOB_KINDS), "")
            state.runs[namespace, name, kind] = Run(name, namespace, kind, file, objects)
    return state


def _objects_in(file: str, text: str) -> list[Json]:
    try:
        return parse_objects(Source(file, text.encode("utf-8", "replace").decode()))
    except InputError:
        return []  # damaged by hand or by a merge; the next render replaces it


def size_of(objects: list[Json]) -> tuple[int, int]:
    """The pods, and the GPUs of those pods."""
    pods = gpus = 0
    for item in objects:
        for pod_set in pod_sets(item):
            pods += pod_set.pods
            gpus += pod_set.pods * sum(map(gpus_of, dig(pod_set.template, "spec", "containers") or ()))
    return pods, gpus
