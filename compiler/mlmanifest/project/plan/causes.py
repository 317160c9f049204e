"""Which runs of a plan leave or start because a job was retired, cancelled or run again."""

from typing import Literal, NamedTuple

from mlmanifest.pipeline.emit.summary import RunSummary
from mlmanifest.pipeline.load.index import Index
from mlmanifest.project.directory.state import Run, State

Cause = Literal["retire", "cancel", "stranded", "rerun"]
"""The command behind a change. A step is `stranded` if it leaves because it needs a run that was cancelled."""


class Causes(NamedTuple):
    retired: dict[str, list[RunSummary]]
    """The retired jobs, by the files that they would have."""
    once_retired: set[str]
    """The files of the jobs that were retired when the old state was rendered."""
    ended: set[str]
    """The names of the runs that had left the directory by then."""

    def retirement_of(self, run: Run) -> RunSummary | None:
        """Return the retired job whose entry takes this run out, or None if it leaves for another reason."""
        return next((job for job in self.retired.get(run.file, ()) if run.is_on_record_for(job)), None)

    def of_leaving(self, run: Run) -> Cause | None:
        if (job := self.retirement_of(run)) is None or job.retirement is None:
            return None
        return "retire" if job.retirement.has_succeeded else "stranded" if job.retirement.stranded_by else "cancel"

    def reruns(self, old: State, new: State, replaced: dict[tuple[str, str, str], Run]) -> tuple[set[str], set[str]]:
        """Return the names of the runs that start because their count was raised, and of the steps that follow."""
        starting = {key: run for key, run in new.runs.items() if key not in old.runs}
        raised = {
            run.name
            for key, run in starting.items()
            if (
                run.number > replaced[key].number
                if key in replaced
                else run.number > 1 and run.file in self.once_retired
            )
        }
        waiting: dict[str, list[str]] = {}
        for run in starting.values() if raised else ():
            for name in run.after:
                waiting.setdefault(name, []).append(run.name)
        reached, following = list(raised), set[str]()
        for name in reached:
            reached += (later := waiting.pop(name, []))
            following.update(later)
        return raised - following, following


def causes_of(retired: list[RunSummary], old_index: Index) -> Causes:
    by_file: dict[str, list[RunSummary]] = {}
    for job in retired:
        for file in job.files:
            by_file.setdefault(file, []).append(job)
    return Causes(
        by_file, {file for file, _ in old_index.ended | old_index.unstarted}, {name for _, name in old_index.ended}
    )
