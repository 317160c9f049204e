"""Rendered files, read back as runs, claims and other objects."""

from typing import NamedTuple

from mlmanifest.documents.data import Json, dig
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.argo import AWAIT
from mlmanifest.kinds.plain import CLAIM
from mlmanifest.kinds.sizes import is_referred_to, size_of
from mlmanifest.kube import marks
from mlmanifest.kube.demand import Devices
from mlmanifest.pipeline.emit.reading import objects_in, targets_of
from mlmanifest.pipeline.emit.summary import RunSummary
from mlmanifest.project.directory.tree import is_manifest_file


class Run(NamedTuple):
    name: str
    namespace: str
    kind: str
    file: str
    objects: list[Json]
    """The job and its companions."""
    size: tuple[int, int]
    """The number of the run's pods, and the number of their GPUs."""
    embedded: list[Json]
    """The objects that the run's Workflow creates."""
    devices: Devices

    @property
    def after(self) -> list[str]:
        """Return the names of the runs that this one follows. The steps of a schedule's own ticks are left out."""
        names = (name for job in self.embedded or self.jobs for name in marks.after_of(job))
        return [name for name in dict.fromkeys(names) if marks.TIME_OF_TICK not in name]

    @property
    def awaited(self) -> set[tuple[str, str]]:
        """Return the kind and name of each object that the run's Workflow waits for. A run that is done has none."""
        found = (item for job in self.jobs for item in targets_of(job, AWAIT, self.file))
        return {(str(item.get("kind")), str(dig(item, "metadata", "name"))) for item in found}

    @property
    def jobs(self) -> list[Json]:
        return list(filter(_is_job, self.objects))

    @property
    def is_schedule(self) -> bool:
        return any(kind_of(item).is_schedule for item in self.objects)

    @property
    def is_create_once(self) -> bool:
        return bool(dig(self.objects[0], "metadata", "annotations", marks.FLUX_APPLY))

    @property
    def number(self) -> int:
        """Return which run of its unchanged job this is, as the options `run` and `reruns` count them."""
        texts = (str(dig(job, "metadata", "annotations", marks.RUN_NUMBER)) for job in (*self.embedded, *self.objects))
        return next((int(text) for text in texts if text.isdecimal()), 1)

    @property
    def job(self) -> str:
        """Return the run's name without the hash."""
        return self.file.removeprefix("jobs/").removesuffix(".yaml")

    def is_on_record_for(self, job: RunSummary) -> bool:
        """Return whether a retired job's entry stands for this run. An entry with no hash stands for any."""
        if not (job.retirement and job.retirement.records):
            return True
        is_edited_in_place = job.differs_from_record and not self.is_create_once
        return not is_edited_in_place and any(record.run == self.name for record in job.retirement.records)

    def lacking_in(self, other: "Run") -> list[Json]:
        """Return the objects of this run that another version of it lacks."""
        known = {(item.get("kind"), dig(item, "metadata", "name")) for item in other.objects}
        return [item for item in self.objects if (item.get("kind"), dig(item, "metadata", "name")) not in known]

    def reshaped_as(self, new: "Run") -> tuple[list[Json], list[Json]]:
        """Return the jobs that the run gains in its new version, and the objects that it loses.

        A schedule has neither, since it is edited in place.
        """
        return ([], []) if self.is_schedule else (list(filter(_is_job, new.lacking_in(self))), self.lacking_in(new))


class State(NamedTuple):
    runs: dict[tuple[str, str, str], Run]
    claims: dict[tuple[str, str], Json]
    others: dict[tuple[str, str, str], Json]
    devices: Devices
    """The resources that were counted as GPUs in the sizes of the runs."""

    @property
    def names(self) -> set[tuple[str, str]]:
        """Return the namespace and the name of each run."""
        return {key[:2] for key in self.runs}

    @property
    def size(self) -> tuple[int, int]:
        sizes = [size_of(list(self.others.values()), self.devices), *(run.size for run in self.runs.values())]
        return sum(pods for pods, _ in sizes), sum(gpus for _, gpus in sizes)


def _is_job(item: Json) -> bool:
    return kind_of(item).starts_jobs


def state_of(files: dict[str, str], devices: Devices) -> State:
    return state_from({file: objects_in(file, files[file]) for file in filter(is_manifest_file, files)}, devices)


def state_from(parsed: dict[str, list[Json]], devices: Devices) -> State:
    state, parsed = State({}, {}, {}, devices), dict(sorted(parsed.items()))
    shared = [item for items in parsed.values() for item in items if is_referred_to(item)]
    for file, items in parsed.items():
        members: dict[tuple[str, str], list[Json]] = {}
        for item in items:
            kind, name, namespace = (
                str(item.get("kind")),
                str(dig(item, "metadata", "name")),
                str(dig(item, "metadata", "namespace") or ""),
            )
            if kind_of(item) is CLAIM:
                state.claims[namespace, name] = item
            elif file.startswith("jobs/") or _is_job(item):
                members.setdefault((namespace, marks.run_of(item)), []).append(item)
            else:
                state.others[namespace, name, kind] = item
        for (namespace, name), objects in members.items():
            kind = next((item["kind"] for item in objects if _is_job(item)), "")
            embedded = [found for item in objects for found in targets_of(item, "create", file)]
            size = size_of([*objects, *embedded], devices, shared)
            state.runs[namespace, name, kind] = Run(name, namespace, kind, file, objects, size, embedded, devices)
    return state
