"""The jobs of a project, each with its runs in all directories, and the names and patterns that choose among them."""

import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from mlmanifest.diagnostics import Code, Report, place_named, some, suggestion
from mlmanifest.model.retirement import Retirement
from mlmanifest.pipeline.emit.summary import RunSummary
from mlmanifest.pipeline.run import Compilation
from mlmanifest.project.directory.layout import Layout
from mlmanifest.project.directory.state import Run

Place = tuple[str, str, str]
"""The directory, the namespace and the name of a run."""


class ProjectJob:
    """One job of one spec. An entry in that spec holds for every directory that the job is rendered into."""

    def __init__(self, key: tuple[str, int, str], claimed: set[Place]) -> None:
        """`key` is the real path of the spec, its number in that file and the job's stem.

        `claimed` are the runs that the project's specs ask for.
        """
        self.key, self.stem, self._claimed = key, key[2], claimed
        self.asked: list[tuple[Layout, RunSummary]] = []
        """The runs that its spec asks for, each with the layout of its directory."""
        self.followers: list[ProjectJob] = []
        """The jobs that wait for it."""
        self.predecessors: list[ProjectJob] = []

    @property
    def summary(self) -> RunSummary:
        return self.asked[0][1]

    @property
    def retirement(self) -> Retirement | None:
        return self.summary.retirement

    @property
    def is_schedule(self) -> bool:
        return self.summary.entry is None

    @cached_property
    def places(self) -> frozenset[Place]:
        return frozenset((layout.directory, run.namespace, run.listed_name) for layout, run in self.asked)

    @cached_property
    def held(self) -> dict[Place, Run]:
        """Return its runs that the directories hold. Those are older than `asked` if an edit was not rendered."""
        found = {}
        for layout, asked in self.asked:
            for run in layout.base.state(asked.files, layout.devices).runs.values():
                place = layout.directory, run.namespace, run.name
                if place not in self._claimed or (place in self.places and asked.is_rendered):
                    found[place] = run
        return found

    @property
    def is_over(self) -> bool:
        """Return whether an entry retires it, and stands for every run of it that a directory still holds."""
        is_marked = self.retirement is not None and not self.summary.is_stranded
        return is_marked and all(run.is_on_record_for(self.summary) for run in self.held.values())

    @property
    def is_edited(self) -> bool:
        """Return whether its spec now asks for other work than a directory holds."""
        renamed = self.held.keys() - self.places
        in_place = not (self.retirement or all(run.is_create_once for run in self.held.values()))
        files = ((layout, file) for layout, run in self.asked for file in run.files & layout.base.files.keys())
        return bool(renamed) or (in_place and any(it.files.get(file) != it.base.files[file] for it, file in files))

    def needs(self, earlier: "ProjectJob") -> bool:
        """Return whether it can run only if an earlier job succeeds."""
        names = {run.name for _, run in earlier.asked}
        return any(names.intersection(run.after) - run.may_fail for _, run in self.asked)


def jobs_of(compiled: Iterable[tuple[Layout, Compilation]]) -> list[ProjectJob]:
    """Return the jobs of a project, each after those that it waits for."""
    jobs: dict[tuple[str, int, str], ProjectJob] = {}
    claimed: set[Place] = set()
    for layout, compilation in compiled:
        specs: dict[str, list[int]] = {}
        for _, run in compilation.runs:
            specs.setdefault(run.spec.at.source.name, []).append(run.spec.at.offset)
        numbers = {name: {at: number for number, at in enumerate(sorted(set(own)))} for name, own in specs.items()}
        paths, by_name = {name: os.path.realpath(name) for name in specs}, dict[tuple[str, str], ProjectJob]()
        for _, run in compilation.runs:
            file = run.spec.at.source.name
            key = paths[file], numbers[file][run.spec.at.offset], run.listed_stem
            job = by_name[file, run.name] = jobs.setdefault(key, ProjectJob(key, claimed))
            job.asked.append((layout, run))
            if run.is_rendered:
                claimed.add((layout.directory, run.namespace, run.listed_name))
            for earlier in filter(None, (by_name.get((file, name)) for name in run.after)):
                if earlier is not job and job not in earlier.followers:
                    earlier.followers.append(job)
                    job.predecessors.append(earlier)
    return list(jobs.values())


def after(jobs: Iterable[ProjectJob]) -> list[ProjectJob]:
    """Return the jobs that wait for any of these, directly or not."""
    found: dict[ProjectJob, None] = {}
    waiting = list(jobs)
    while waiting:
        waiting += (later := [job for job in waiting.pop().followers if job not in found])
        found |= dict.fromkeys(later)
    return list(found)


def is_pattern(word: str) -> bool:
    return re.search(r"[*?\[]", word) is not None


def named(jobs: Sequence[ProjectJob], words: Iterable[str], command: str, report: Report) -> dict[ProjectJob, str]:
    """Return the jobs that these names and patterns mean, each with the word that chose it."""
    by_name: dict[str, dict[ProjectJob, None]] = {}
    for job in jobs:
        for _, run in job.asked:
            for name in filter(None, (run.listed_stem, run.listed_name, run.entry, run.entry and run.uncut_stem)):
                for spelling in (name, f"{run.namespace}/{name}"):
                    by_name.setdefault(spelling, {})[job] = None
    chosen: dict[ProjectJob, str] = {}
    for word in words:
        if not is_pattern(word):
            chosen |= dict.fromkeys(_called(word, jobs, by_name, command, report), word)
        elif found := [
            job for name in by_name if fnmatchcase(name, word) for job in by_name[name] if _fits(job, name, word)
        ]:
            chosen = dict.fromkeys(found, word) | chosen
        else:
            message, fix = f"no job of the project fits '{word}'", "quote the pattern; mlmanifest plan lists the jobs"
            report.add(Code.NO_SUCH_RUN, place_named(command, word), message, fix)
    return {job: chosen[job] for job in jobs if job in chosen}


def _fits(job: ProjectJob, name: str, pattern: str) -> bool:
    """Return whether a pattern that matches one of a job's names means it. No wildcard alone stands for a hash.

    Otherwise `sft-*1*` would choose every run with a 1 in its hash, and `sft-*` the job `sft`.
    """
    is_whole = name.rpartition("/")[2] in (job.stem, job.summary.uncut_stem) or name[-8:] in pattern
    return is_whole and ("/" in name) == ("/" in pattern)


def _called(
    word: str, jobs: Sequence[ProjectJob], by_name: dict[str, dict[ProjectJob, None]], command: str, report: Report
) -> list[ProjectJob]:
    at, name = place_named(command, word), word.rpartition("/")[2]
    found = list(by_name.get(word, ()))
    if not found:  # the directory's run of a job that was edited since
        found = [job for job in jobs for run in job.held.values() if word in (run.name, f"{run.namespace}/{run.name}")]
    found = [job for job in found if not job.retirement] or found
    if not found:
        fix = suggestion(word, {job.stem for job in jobs}) if len(jobs) < 20 else "mlmanifest plan lists the jobs"
        if current := list(by_name.get(word.rpartition("-")[0], ())):
            fix = f"that run has been replaced; the spec's is {current[0].summary.listed_name}"
        elif any(job.stem.startswith(f"{word}-") for job in jobs):
            fix = f"for all the jobs of a sweep or a step, write '{word}-*'"
        elif any(f"services/{name}.yaml" in layout.files for job in jobs for layout, _ in job.asked):
            fix = "that is a server, which has no run; to stop it, delete its spec"
        report.add(Code.NO_SUCH_RUN, at, f"no spec of the project has the job '{word}'", fix)
    elif len({job.places for job in found}) > 1:
        runs = (run for job in found for _, run in job.asked)
        names = some({f"{run.namespace}/{run.listed_name} ({run.spec.at})".lstrip("/") for run in runs})
        report.add(Code.NO_SUCH_RUN, at, f"'{word}' fits jobs of several specs: {names}", "add its hash or namespace")
    elif len(twins := {run.listed_name for _, run in found[0].asked}) > 1 and name in twins:
        message = f"an entry cannot tell these runs apart, as they differ only in their hash: {some(twins)}"
        report.add(Code.CANNOT_RETIRE, at, message, f"name them together, as {found[0].stem}")
    return found
