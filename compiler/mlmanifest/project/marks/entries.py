"""The values that `done`, `dropped` and `reruns` must get in each spec for an intent to come true."""

from collections.abc import Iterator, Sequence
from typing import Any

from mlmanifest.kube.indexes import as_ranges
from mlmanifest.model.options import Options
from mlmanifest.project.marks.intents import Intent
from mlmanifest.project.marks.jobs import ProjectJob
from mlmanifest.project.marks.spec_files import OptionsHolder, SpecFiles


def write_entries(intent: Intent, jobs: Sequence[ProjectJob], files: SpecFiles) -> None:
    """Give the specs of an intent their new options. `jobs` are all the jobs of the project."""
    siblings: dict[tuple[str, int], list[ProjectJob]] = {}
    for job in jobs:
        siblings.setdefault(job.key[:2], []).append(job)
    for job in (*intent.done, *intent.dropped, *intent.rerun, *intent.following):
        for holder in files.holders(job.summary.spec) if job.retirement else ():
            for key in Options.retiring_keys:
                _remove(job, key, holder, siblings[job.key[:2]])
    for key, chosen in zip(Options.retiring_keys, (intent.done, intent.dropped), strict=True):
        wanted = set(chosen)
        for own in (siblings[spec] for spec in dict.fromkeys(job.key[:2] for job in chosen)):
            for rank, job in enumerate(job for job in own if job in wanted or not job.retirement):
                if job in wanted:
                    _add(job, key, rank, files.holder_of(job.summary.spec, key))
    for job in intent.rerun:
        if not job.is_schedule:
            values = files.holder_of(job.summary.spec, Options.reruns.key, job.stem).values
            values[Options.reruns.key] = (values.get(Options.reruns.key) or {}) | {job.stem: job.summary.reruns + 1}
        if job.summary.array:
            _confine(job, intent.indexes.get(job, ()), files)


def _confine(job: ProjectJob, indexes: Sequence[int], files: SpecFiles) -> None:
    """Replace an array's entries of `rerunIndexes`. The new ones have the hashes from before this rerun."""
    key, holders = Options.rerun_indexes.key, files.holders(job.summary.spec)
    for holder in (holder for holder in holders if holder.values.get(key)):
        others = {run: text for run, text in holder.values[key].items() if run.rpartition("-")[0] != job.stem}
        holder.values[key] = others or None
    own = {f"{job.stem}-{run.array.whole_digest}": as_ranges(indexes) for _, run in job.asked if indexes and run.array}
    holders[0].values[key] = (holders[0].values.get(key) or {}) | own or None


def _remove(job: ProjectJob, key: str, holder: OptionsHolder, siblings: list[ProjectJob]) -> None:
    """Take a job out of one option. A `true` gives way to a list of the other jobs that it stood for."""
    value: Any = holder.values.get(key)
    if value is True:
        reached = (other for other in siblings if holder.step in (None, other.summary.spec.step))
        value = [other.stem for other in reached]
    if isinstance(value, list):
        own = {job.stem, *(entry for _, run in job.asked if run.retirement for entry in run.retirement.entries)}
        holder.values[key] = [entry for entry in value if entry not in own] or (None if value else value)


def _add(job: ProjectJob, key: str, rank: int, holder: OptionsHolder) -> None:
    listed = holder.values.get(key)
    if job.is_schedule and job.summary.spec.has_one_job and not isinstance(listed, list):
        holder.values[key] = True
    else:
        entries = list(dict.fromkeys(_entries_for(job)))
        holder.values[key] = [*(listed if isinstance(listed, list) else ()), *entries]
        holder.ranks |= dict.fromkeys(entries, rank)


def _entries_for(job: ProjectJob) -> Iterator[str]:
    """Yield an entry for each run of a job that a directory holds, or else for the one that its spec asks for."""
    names = [run.name for run in job.held.values() if run.is_create_once]
    yield from names or (run.entry or job.stem for _, run in job.asked)
