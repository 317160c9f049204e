"""The guards of retired jobs: no entry takes out a run that it was not written for, and no edit goes unseen."""

from collections.abc import Iterator

from mlmanifest.diagnostics import Code, Report, place_named, some
from mlmanifest.pipeline.emit.summary import RunSummary
from mlmanifest.project import git
from mlmanifest.project.directory.baseline import Baseline
from mlmanifest.project.directory.layout import Layout
from mlmanifest.project.directory.state import Run, State
from mlmanifest.project.plan.edits import lost_waits

UNTIL_ITS_TURN = "undo this until its turn has come, which mlmanifest retire --live FILE checks"


def newly_edited(layout: Layout, base: Baseline) -> list[RunSummary]:
    """Return the retired jobs that were edited since `base` was rendered, and the new steps that need a dropped run."""
    new, files = layout.unstarted - base.index.unstarted, {file for file, _ in base.index.unstarted}
    return [
        run
        for run in layout.retired
        if (run.file, run.digest) in new
        and (run.differs_from_record or run.file in files or (run.is_stranded and run.file not in base.files))
        and Code.RETIRED_JOB_EDITED.id not in run.spec.ignored
    ]


def report_newer_runs(layout: Layout, report: Report) -> None:
    """Refuse to take a run out of the directory by an entry that was written for another run of its job."""
    for job, run in (*_leaving(layout), *_deleted_by_a_merge(layout)):
        report_newer_run(job, run, layout.directory, report)


def report_newer_run(job: RunSummary, run: Run, directory: str, report: Report) -> None:
    assert job.retirement
    written = job.retirement.records[0].text
    message = f"{written} is another run than {run.name} in {directory}, which would be deleted, and killed if it runs"
    entry = run.name if run.is_create_once else job.entry
    keep = "remove this entry" + (", and those of the dropped steps that it needs" if job.after else "")
    fix = f"to keep that run, {keep}; to end it, write {entry} here"
    report.add(Code.NEWER_RUN, job.retirement.at, message, fix)


def _leaving(layout: Layout) -> Iterator[tuple[RunSummary, Run]]:
    for job in layout.retired:
        for file in job.files & layout.base.files.keys():
            # Two specs of one name share a file.
            is_shared = file in layout.files or bool(layout.base.index.owners.get(file, set()) - {layout.key_of(job)})
            for run in layout.base.state([file], layout.devices).runs.values():
                is_its_own = not is_shared or (
                    run.namespace == job.namespace and job.would_run_as(run.name) and file not in layout.files
                )
                if is_its_own and not run.is_on_record_for(job):
                    yield job, run


def _deleted_by_a_merge(layout: Layout) -> Iterator[tuple[RunSummary, Run]]:
    """Yield the runs that the last commit or the other side of a merge has, and whose files git or a hand removed."""
    edited = [job for job in layout.retired if job.differs_from_record and job.file not in layout.base.files]
    for ref in ("HEAD", "MERGE_HEAD") if edited else ():
        yield from asked_for_in(Baseline(git.committed_tree(layout.directory, ref, layout.files)), edited, layout)


def asked_for_in(base: Baseline, jobs: list[RunSummary], layout: Layout) -> Iterator[tuple[RunSummary, Run]]:
    """Yield each retired job whose spec asks for a run that `base` has, though its entry is for another."""
    for job in jobs:
        for run in base.state([job.file], layout.devices).runs.values() if job.differs_from_record else ():
            if run.name == job.entry and run.namespace == job.namespace:
                yield job, run


def broken_waits(layout: Layout, old: State, new: State) -> Iterator[tuple[str, bool]]:
    """Yield a message for each step that may still wait for a run which an edit by hand takes out.

    With it comes whether only entries of `done` with no hash do that. Those are the user's word that the wait is over.
    """
    dropped = {job.name for job in layout.retired if job.is_dropped}
    vouched = {job.name for job in layout.retired if job.retirement and not job.retirement.records}
    gone = old.names - new.names
    for key in sorted(old.runs.keys() & new.runs.keys()):
        if lost := set(lost_waits(old.runs[key], new.runs[key], gone)) - dropped:
            yield f"{key[1]} fails if it is still waiting for {some(lost)}, which leaves the directory", lost <= vouched


def report_broken_waits(layout: Layout, old: State, new: State, report: Report) -> None:
    for message, is_vouched_for in broken_waits(layout, old, new):
        if is_vouched_for:
            report.add(Code.WAIT_BROKEN, place_named(layout.directory), message, UNTIL_ITS_TURN)
