"""The objects of a dump joined into runs, each with its pods by rank."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from mlmanifest.documents.data import dig
from mlmanifest.kinds.sizes import size_of
from mlmanifest.kube import marks
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.live import Event, Key, LivePod, number_in, text_at
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.status import RunState
from mlmanifest.project.status.arrays import Progress, progress_of
from mlmanifest.project.status.dump import Dump, LiveObject
from mlmanifest.project.status.standings import state_of_run
from mlmanifest.schedulers import admission

_LEADS = re.compile(r"(?:^|-)(?:launcher|master|chief|head|leader)$")


class Member(NamedTuple):
    """One pod of a run."""

    pod: LivePod
    rank: int | None
    """The pod's place among those of the run, or None for one that only serves them, as Ray's submitter does."""
    role: str
    attempt: int
    """The number of attempts before its own."""
    is_of_array: bool = False
    """Whether its rank is an index of an array."""

    @property
    def service(self) -> str | None:
        """Return the service of the run that it belongs to. Those pods are counted after the command's."""
        return self.pod.labels.get(marks.SERVICE_LABEL)

    @property
    def title(self) -> str:
        if self.service or self.rank is None:
            return f"the service {self.service}" if self.service else f"its {self.role or 'pod'}"
        return f"{'index' if self.is_of_array else 'rank'} {self.rank}"


class _Family:
    """Who owns what in a dump."""

    def __init__(self, dump: Dump) -> None:
        self.dump = dump
        self._children: dict[Key, list[LiveObject | LivePod]] = {}
        self.unowned: dict[tuple[str, str], list[LiveObject | LivePod]] = {}
        """The objects whose owners the dump lacks, by their namespace and the name of their run."""
        known = {item.key: item.uid for item in dump.objects.values()} | {
            key: pod.uid for key, pod in dump.pods.items()
        }
        items: list[LiveObject | LivePod] = [*dump.objects.values(), *dump.pods.values()]
        for item in items:
            owners = [owner.key for owner in item.owners if owner.key in known and owner.means(known[owner.key])]
            # The companions of a trial belong to its job only so that they go with it.
            for key in owners[:1] if item.key not in owners else ():
                self._children.setdefault(key, []).append(item)
            if not owners:
                run = item.labels.get(marks.RUN_LABEL) if isinstance(item, LivePod) else item.label(marks.RUN_LABEL)
                self.unowned.setdefault((item.key[0], run or item.name), []).append(item)

    def children(self, item: LiveObject | LivePod) -> list[LiveObject | LivePod]:
        return self._children.get(item.key, [])

    def below(self, items: list[LiveObject]) -> list[LiveObject | LivePod]:
        """Return these objects and all that they own."""
        found: list[LiveObject | LivePod] = list(items)
        seen = set(map(id, found))
        for item in found:
            found += (new := [child for child in self.children(item) if id(child) not in seen])
            seen.update(map(id, new))
        return found

    def jobs_of(self, item: LiveObject) -> list[LiveObject]:
        """Return the jobs of the newest run that a schedule or a Workflow has started."""
        made = [child for child in self.children(item) if isinstance(child, LiveObject) and child.kind.is_run]
        newest = max(made, key=lambda job: (job.created or 0, job.name), default=None)
        if newest is None or item.kind.is_schedule:
            return [newest] if newest else []
        return [job for job in made if marks.run_of(job.data) == marks.run_of(newest.data)]


class LiveRun:
    """A run, a schedule or a server, with all that the dump has of it."""

    def __init__(self, name: str, tops: list[LiveObject], others: list[LiveObject | LivePod], family: _Family) -> None:
        self.name, self.tops, self.dump = name, tops, family.dump
        self.top, self.namespace = tops[0], tops[0].key[0]
        started = family.jobs_of(self.top) if self.top.kind.is_schedule else tops
        self.workflow = next((item for item in started if item.kind.workflow_path), None)
        self.jobs = family.jobs_of(self.workflow) if self.workflow else started
        """The jobs that have its pods. A step has none before its turn, and a schedule has those of its last tick."""
        own = self.jobs or ([self.workflow] if self.workflow else [])
        members = family.below(own) + ([] if self.top.kind.is_schedule else others)
        self.parts = [item for item in members if isinstance(item, LiveObject)]
        self.pods = [item for item in members if isinstance(item, LivePod)]

    @property
    def is_server(self) -> bool:
        return self.top.kind.lifetime == "service"

    @cached_property
    def state(self) -> RunState:
        if self.is_server:
            return "running" if self.ready else "queued"
        tops, made = ([(job.data, self.dump.state_of(job)) for job in jobs] for jobs in (self.tops, self.jobs))
        return state_of_run(tops, made if self.workflow is self.top else [])[0]

    @property
    def state_of_work(self) -> RunState:
        """Return its state, or for a schedule that of its last tick."""
        if not self.top.kind.is_schedule:
            return self.state
        last = [self.workflow] if self.workflow else self.jobs
        return self.dump.state_of(last[0]) if last else "waiting"

    @cached_property
    def events(self) -> list[Event]:
        """Return the events of all its objects but the pods, with the newest last."""
        found = (event for part in self.parts for event in self.dump.events_of(part))
        return sorted(found, key=lambda event: event.time or 0)

    @property
    def admissions(self) -> list[LiveObject]:
        """Return its Workloads and PodGroups."""
        return [part for part in self.parts if part.resource in admission.READERS]

    @property
    def queue(self) -> str:
        asked = (text_at(job.data, *way.queue) for job in self.jobs for way in job.kind.queueing.values() if way.queue)
        return next(filter(None, (*asked, *(admission.queue_of(item.data) for item in self.admissions))), "")

    @cached_property
    def described(self) -> list[LiveObject]:
        """Return the objects that describe its pods. For a TrainJob, that is its JobSet."""
        made = {(part.kind, part.name): part for part in self.parts}
        return [made.get((job.kind.ends_through or job.kind, job.name), job) for job in self.jobs]

    @cached_property
    def array(self) -> Progress | None:
        return progress_of(self.jobs[0]) if self.jobs else None

    def size(self, devices: Devices) -> tuple[int, int]:
        """Return the number of pods that it wants, and the number of their GPUs."""
        return size_of([item.data for item in self.described], devices)

    @property
    def wanted(self) -> int:
        return sum(size for _, size, _ in self._groups.values())

    @property
    def ready(self) -> int:
        if self.pods:
            return sum(member.pod.is_ready and member.rank is not None for member in self.current)
        return sum(part.kind.ready_pods(part.status) for part in self.parts)

    @cached_property
    def _groups(self) -> dict[tuple[str, str], tuple[int, int, int]]:
        """Return the first rank, the pods and the pods of one copy, by the names of a job and of its role."""
        sets = [
            (job.name, pods.role.lower(), pods)
            for job in self.described
            for pods in job.kind.started_pods(job.data, ())
        ]

        def order(name: str, role: str, pods: PodSet) -> tuple[bool, bool, int, str]:
            is_service = bool(dig(pods.template, "metadata", "labels", marks.SERVICE_LABEL))
            return is_service, not _LEADS.search(role or name), len(name), name  # rank10 comes after rank9

        groups, first = {}, 0
        for name, role, pods in sorted(sets, key=lambda item: order(*item)):
            groups[name, role] = first, pods.pods, pods.pods_per_copy
            first += pods.pods
        return groups

    @cached_property
    def members(self) -> list[Member]:
        """Return the pods of its jobs, of all attempts, with the oldest first."""
        members, earlier = [], dict[object, int]()
        for pod in sorted(self.pods if self.jobs else (), key=lambda pod: (pod.created or 0, pod.name)):
            group, index = self._place_of(pod)
            first, size, _ = self._groups.get(group, (0, 0, 0))
            if index is None:  # they are alike, and are counted as they came
                index = earlier[group] = earlier.get(group, -1) + 1
                index, attempt = index % max(size, 1), index // max(size, 1)
            else:
                attempt = earlier[group, index] = earlier.get((group, index), -1) + 1
            role = group[1] or group[0].removeprefix(f"{self.name}-")
            rank = dig(self.array.indexes, index) if self.array else first + index if size else None
            members.append(Member(pod, rank, role, attempt if pod.attempt is None else pod.attempt, bool(self.array)))
        return members

    def _place_of(self, pod: LivePod) -> tuple[tuple[str, str], int | None]:
        """Return the job and the role of a pod, and its index in that role if it has one."""
        owners = {owner.key[2] for owner in pod.owners}
        job = next((job for job in self.described if job.name in owners), self.described[0])
        labels = (job.kind.ends_through or job.kind).pod_labels
        index, copy = (number_in(pod.labels.get(label)) for label in (labels.index_label, labels.copy_label))
        if labels.is_one_group and self._groups:
            size = sum(per_copy for _, _, per_copy in self._groups.values())
            return next(iter(self._groups)), (copy or 0) * size + (index or 0)
        roles = (pod.labels[label].lower() for label in labels.roles if label in pod.labels)
        role = next((role for role in roles if (job.name, role) in self._groups), labels.other_role)
        if len(own := [group for group in self._groups if group[0] == job.name]) == 1 and not labels.other_role:
            role = own[0][1]
        _, _, per_copy = self._groups.get((job.name, role), (0, 0, 0))
        return (job.name, role), None if index is None else (copy or 0) * per_copy + index

    @cached_property
    def current(self) -> list[Member]:
        """Return the newest pod of each rank, in the order of the ranks. One that is being deleted counts last."""
        by_age = sorted(self.members, key=lambda member: (member.attempt, not member.pod.is_deleted))
        is_over = not self.is_server and self.state_of_work in ("failed", "finished")
        newest = {(member.rank, member.rank is None and member.role): member for member in by_age}
        if not is_over:  # pods that are alike have no rank of their own, so one that lives is never an old attempt
            living = [member for member in by_age if not (member.pod.has_ended or member.pod.is_deleted)]
            newest = {key: item for key, item in newest.items() if item.rank not in {it.rank for it in living}}
            return sorted([*living, *newest.values()], key=_by_rank)
        return sorted(newest.values(), key=_by_rank)

    @property
    def speaker(self) -> Member | None:
        """Return the pod whose log is the run's output."""
        role = self.jobs[0].kind.pod_labels.other_role if self.jobs else ""
        speakers = [member for member in self.current if role and member.role == role]
        if self.array:
            speakers = [member for member in self.current if member.pod.is_ready]
        return next(iter(speakers or self.current), None)

    @property
    def attempts(self) -> int:
        """Return the number of the attempt that it is in or ended with, or 0 before its first."""
        counts = [part.kind.attempts(part.status, self.wanted) for part in self.parts if part.kind.is_run]
        if self.array:  # each index has its own
            counts = [member.attempt + 1 for member in self.members]
        for pod, *_ in self.members:
            counts += [(pod.attempt or 0) + 1, (pod.main.restarts if pod.main else 0) + 1]
        has_begun = self.members or self.state_of_work in ("running", "failed", "finished")
        return max(1, *counts, 1) if has_begun and self.jobs else 0

    @property
    def is_suspended(self) -> bool:
        return any(
            dig(job.data, "spec", "suspend") or dig(job.data, "spec", "runPolicy", "suspend") for job in self.jobs
        )


def _by_rank(member: Member) -> tuple[bool, int]:
    return member.rank is None, member.rank or 0


def live_runs(dump: Dump) -> Iterator[LiveRun]:
    """Yield the runs, schedules and servers of a dump."""
    family = _Family(dump)
    for (_, name), items in family.unowned.items():
        tops = [item for item in items if isinstance(item, LiveObject) and item.kind.lifetime != "none"]
        others = [item for item in items if isinstance(item, LivePod) or item.kind.lifetime == "none"]
        for kind in dict.fromkeys(top.kind for top in tops):
            yield LiveRun(name, [top for top in tops if top.kind is kind], others, family)
