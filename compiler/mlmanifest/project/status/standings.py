"""The standing of each of a directory's runs in the cluster, as far as a dump proves it."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from mlmanifest.diagnostics import Code, InputError, Report, listing, place_named, some
from mlmanifest.documents.data import Json, dig
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.sizes import size_of
from mlmanifest.kube import marks
from mlmanifest.kube.status import RunState
from mlmanifest.kube.times import newest_in
from mlmanifest.pipeline.emit.summary import RunSummary
from mlmanifest.project.directory.state import Run
from mlmanifest.project.status.arrays import Progress, progress_of
from mlmanifest.project.status.dump import Dump, LiveObject, commands_digest, read_dump
from mlmanifest.quotas.objects import CLUSTER_QUEUE, KUEUE_PRIORITY, Quotas, key_of
from mlmanifest.schedulers.admission import WORKLOADS

Key = tuple[str, str, str]
"""A run's namespace, name and kind."""

ENDED: tuple[RunState, ...] = ("finished", "failed", "absent")


class Standing(NamedTuple):
    state: RunState
    pods: int
    gpus: int
    running_gpus: int
    """The number of the run's GPUs that are at work."""
    is_awaited: bool = False
    """Whether a later step has yet to see the run's end."""
    age: int | None = None
    """The seconds from the run's end to the newest time in the dump, if it has ended and the dump says when."""
    ran_other_command: bool = False
    """Whether the cluster's job of that name is from before an edit. Only a name with no hash can hide that."""
    array: Progress | None = None

    @property
    def is_idle(self) -> bool:
        """Return whether deleting the run stops no work."""
        return self.state in ENDED and not (self.state == "finished" and self.is_awaited)

    @property
    def is_spent(self) -> bool:
        return self.state == "finished" and not (self.is_awaited or self.ran_other_command)


Standings = dict[Key, Standing]


def dump_file(directory: str, directories: Collection[str]) -> str:
    """Return a file name for a directory's dump that no other directory's dump would overwrite."""
    words = re.findall(r"\w+", directory) if len(directories) > 1 else []
    return "-".join(["live", *words]) + ".json"


class DumpNeeds(NamedTuple):
    """What a dump must list to say how some runs stand."""

    resources: list[str]
    namespaces: list[str]
    """The runs' namespaces, with an empty one for those that name none."""

    def with_quotas(self, quotas: Quotas | None) -> "DumpNeeds":
        """Return these needs with the kinds of the profile's quotas, which the cluster is then known to serve."""
        own = {key_of(item)[0] for item in (quotas.written if quotas and self.resources else ())}
        found = {kind.resource for kind in own if kind.plural}
        found |= {WORKLOADS, KUEUE_PRIORITY.resource} if CLUSTER_QUEUE in own else set()
        return self._replace(resources=[*self.resources, *sorted(found)])

    def command(self, file: str) -> str | None:
        """Return the command that saves such a dump, or None if there is nothing to list."""
        if not self.resources:
            return None
        namespace, *others = self.namespaces
        scope = ["--all-namespaces"] if others else ["-n", namespace] if namespace else []
        return shlex.join(["kubectl", "get", ",".join(self.resources), *scope, "-o", "json"]) + f" > {file}"


def dump_needs(runs: Collection[Run], unread: Collection[RunSummary] = ()) -> DumpNeeds:
    parsed = {resource for run in runs for job in _watched(run) for resource in kind_of(job).dumped_resources}
    kinds = {*parsed, *(resource for run in unread if run.contents for resource in run.contents.resources)}
    return DumpNeeds(sorted(kinds), sorted({run.namespace for run in runs} | {run.namespace for run in unread}))


Dumps = dict[str | None, Dump]
"""The dump of each directory that was given one, and under None that of all the others."""


def read_dumps(directories: Collection[str], given: Sequence[str]) -> Dumps:
    """Read the dumps of `--live`, which are `DIR=FILE`, or a `FILE` for all directories that have none."""
    files = _files_for(directories, given)
    dumps = {file: read_dump(file) for file in dict.fromkeys(files.values())}
    return {directory: dumps[file] for directory, file in files.items()}


def standings_of(runs: dict[str, dict[Key, Run]], dumps: Dumps, report: Report) -> dict[str, Standings]:
    """Return how the runs of each directory stand, and report those that no dump shows."""
    unbound = [directory for directory in runs if directory not in dumps]
    found = {}
    for directory, own in runs.items():
        given = dumps.get(directory) or dumps.get(None)
        dump = given or Dump(directory)
        # Nothing in a dump names its cluster, so it cannot speak for a run that two directories have.
        rivals = [key for other in unbound if other != directory and directory in unbound for key in runs[other]]
        shared = _also_among(own, rivals)
        view = _View(dump, [run for key, run in own.items() if key not in shared])
        each = {
            key: Standing("unknown", *run.size, 0) if key in shared else view.standing(run) for key, run in own.items()
        }
        waiting = (run for key, run in own.items() if each[key].state in ("waiting", "unknown") and not run.is_schedule)
        awaited = {(run.namespace, name) for run in waiting for name in run.after}
        found[directory] = {key: each[key]._replace(is_awaited=key[:2] in awaited) for key in own}
        if unknown := [run for key, run in own.items() if found[directory][key].state == "unknown"]:
            fix = f"on that directory's cluster, run: {dump_needs(own.values()).command(dump_file(directory, runs))}"
            if not view.is_of_this_cluster and any(view.is_covered(run) for run in unknown):
                fix = "it has none of them, so it may be of another cluster: check kubectl's context, or sync first"
            if shared or not given:
                fix = f"give each directory the dump of its own cluster, as in --live {directory}=FILE"
            message = f"no dump shows the state of these runs of {directory}: {some(run.name for run in unknown)}"
            report.add(Code.STATE_UNKNOWN, place_named(dump.name), message, fix)
    return found


def _files_for(directories: Collection[str], given: Sequence[str]) -> dict[str | None, str]:
    files: dict[str | None, str] = {}
    for text in given:
        left, equals, right = text.partition("=")
        directory = _directory_named(left, directories) if equals else None
        if directory in files:
            fix = f"join one cluster's dumps into one file, or write DIR=FILE, where DIR is {some(directories)}"
            raise InputError(Code.USAGE, place_named("--live", text), "a directory can have only one dump", fix)
        files[directory] = right if directory else text
    return files


def _directory_named(name: str, directories: Collection[str]) -> str | None:
    """Return the one directory that a name means, or None if it means none or several.

    The name is a path from here, or the end of a path, as the project file has it.
    """
    exact = [directory for directory in directories if os.path.realpath(directory) == os.path.realpath(name)]
    ending = os.sep + os.path.normpath(name)
    found = exact or [directory for directory in directories if os.path.abspath(directory).endswith(ending)]
    return found[0] if len(found) == 1 else None


def _also_among(keys: Iterable[Key], others: Iterable[Key]) -> set[Key]:
    """Return the keys that may mean the same run as one of `others`. A run with no namespace may be in any."""
    namespaces: dict[tuple[str, str], set[str]] = {}
    for namespace, name, kind in others:
        namespaces.setdefault((name, kind), set()).add(namespace)
    return {key for key in keys if (met := namespaces.get(key[1:])) and (not key[0] or met & {key[0], ""})}


def _created(run: Run) -> list[Json]:
    """Return the jobs that a step's Workflow makes."""
    return [] if run.is_schedule else [item for item in run.embedded if kind_of(item).is_run]


def _watched(run: Run) -> list[Json]:
    return [*run.jobs, *_created(run)]


def _is_helper(job: Json) -> bool:
    return bool(dig(job, "metadata", "annotations", marks.HELPER))


class _View:
    """A dump, as it bears on one directory."""

    def __init__(self, dump: Dump, runs: list[Run]) -> None:
        self.dump = dump
        seen = [(run.namespace, place) for run in runs for job in run.jobs for place in self.places(job)]
        # An object with no namespace was applied where the others like it are found.
        self.applied_to = {place for written, place in seen if not written}
        # A dump with none of the directory's runs may well be of another cluster.
        self.is_of_this_cluster = any(written in ("", place) for written, place in seen)

    def places(self, job: Json) -> dict[str, RunState]:
        return self.dump.states.get((kind_of(job).resource, str(dig(job, "metadata", "name"))), {})

    def is_covered(self, run: Run) -> bool:
        """Return whether the dump has a whole list of the run's kinds, in a namespace that the run may be in."""
        resources = {resource for resource, place in self.dump.covered if run.namespace in ("", place)}
        return all(kind_of(job).resource in resources for job in run.jobs)

    def state(self, job: Json, namespace: str) -> RunState:
        def state_in(place: str) -> RunState:
            is_covered = self.is_of_this_cluster and (kind_of(job).resource, place) in self.dump.covered
            return self.places(job).get(place, "absent" if is_covered else "unknown")

        states = set(map(state_in, [namespace] if namespace else self.applied_to))
        return states.pop() if len(states) == 1 else "unknown"

    def standing(self, run: Run) -> Standing:
        jobs = [(job, self.state(job, run.namespace)) for job in run.jobs]
        state, jobs = state_of_run(jobs, [(job, self.state(job, run.namespace)) for job in _created(run)])
        pods, gpus = run.size
        at_work = [job for job, other in jobs if other == "running" and state not in ENDED]
        # A TrainJob's pods are described in a companion.
        working = gpus if at_work and len(jobs) == 1 else size_of(at_work, run.devices)[1]
        seen = [(job, live) for job, _ in jobs if (live := self._object(job, run.namespace))]
        ended = max((newest_in(live.status) or 0 for _, live in seen), default=0) if state in ENDED else 0
        is_other = not run.is_create_once and any(live.commands not in ("", commands_digest(job)) for job, live in seen)
        made = filter(None, (self._object(job, run.namespace) for job in _watched(run)))
        array = next(filter(None, map(progress_of, made)), None)
        return Standing(state, pods, gpus, working, False, self.dump.now - ended if ended else None, is_other, array)

    def _object(self, job: Json, namespace: str) -> LiveObject | None:
        place = namespace or min(self.places(job), default="")
        return self.dump.objects.get((kind_of(job).resource, str(dig(job, "metadata", "name")), place))


JobStates = list[tuple[Json, RunState]]


def state_of_run(jobs: JobStates, created: JobStates) -> tuple[RunState, JobStates]:
    """Return the state of a run, and the jobs that decide it. `created` are those that its Workflow makes."""
    if any(state in ("queued", "running") and not _is_helper(job) for job, state in created):
        jobs = created  # they may outlive a Workflow that has lost sight of them
    state = _together([state for job, state in jobs if not _is_helper(job)])
    return "unknown" if state == "absent" and any(other != "absent" for _, other in jobs) else state, jobs


def _together(states: list[RunState]) -> RunState:
    """Return the state of a run from those of its jobs. A run of several Jobs has ended only when all of them have."""
    by_precedence: tuple[RunState, ...] = ("running", "unknown", "queued", "failed")
    alike = states[0] if len(set(states)) == 1 else "unknown"
    return next((state for state in by_precedence if state in states), alike)


def tally(standings: Standings) -> str:
    counts = Counter(standing.state for standing in standings.values())
    return listing(f"{count} {state}" for state, count in sorted(counts.items()))
