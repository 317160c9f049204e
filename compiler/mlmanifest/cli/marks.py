"""The work of the commands `retire`, `cancel` and `rerun`, which edit specs and render them in one step."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mlmanifest.cli.compiling import CompiledOutputs
from mlmanifest.cli.console import Console
from mlmanifest.cli.directories import commit, layouts_of, report_dumps_among_specs
from mlmanifest.diagnostics import Code, Report, place_named, some
from mlmanifest.kube.indexes import as_ranges
from mlmanifest.kube.status import RunState
from mlmanifest.pipeline.load import disk
from mlmanifest.project import git
from mlmanifest.project.directory.layout import Layout, layout_of
from mlmanifest.project.guards.restarts import transition_of, unprepared
from mlmanifest.project.guards.retirements import report_newer_runs
from mlmanifest.project.marks import intents
from mlmanifest.project.marks.confinement import report_other_changes
from mlmanifest.project.marks.entries import write_entries
from mlmanifest.project.marks.indexes import with_named_indexes, with_unfinished_indexes
from mlmanifest.project.marks.intents import Choice, Intent
from mlmanifest.project.marks.jobs import ProjectJob, jobs_of, named
from mlmanifest.project.marks.spec_files import SpecFiles
from mlmanifest.project.marks.standing import Clusters
from mlmanifest.project.status.arrays import shortened
from mlmanifest.project.status.standings import read_dumps, standings_of

_INTENTS = {"retire": intents.retiring, "cancel": intents.cancelling, "rerun": intents.rerunning}


class MarkRequest(NamedTuple):
    """The command, and the arguments that choose its jobs."""

    command: str
    words: Sequence[str]
    dumps: Sequence[str]
    states: set[RunState]
    least_age: int | None
    is_forced: bool
    indexes: Sequence[int]


def mark_jobs(request: MarkRequest, compile_project: Callable[[Console], CompiledOutputs], out: Console) -> None:
    """Edit the specs of the chosen jobs and render the project, or change nothing. The project's lock must be held."""
    quiet = Console()  # else each warning would show twice, at its old line and its new one
    compiled = compile_project(quiet)
    report_dumps_among_specs(request.dumps, compiled, quiet.report)
    before = [layout_of(output, compilation, quiet.report) for output, compilation in compiled]
    if quiet.has_failed:
        out.report.extend(quiet.report.diagnostics)
        return
    jobs = _jobs(before, compiled)
    intent, files = _intent(request, jobs, before, out.report), SpecFiles()
    if not out.has_failed:
        write_entries(intent, jobs, files)
    edits = files.edited(out.report)
    if intent.jobs and not out.has_failed:
        with disk.as_if_saved(edits):
            compiled = compile_project(out)
        # What only an upgrade changes is left to the next render.
        own = {file for job in intent.jobs for _, run in job.asked for file in run.files}
        after = layouts_of(compiled, out, lambda base: base.formerly_named - own)
        if not out.has_failed:
            _guard(intent, before, after, _jobs(after, compiled), files, request, out.report)
        if not out.has_failed:
            files.check_unchanged()
            commit(after, out, edits)
    if not out.has_failed:
        _tell(request, intent, edits, before[0].directory, out)


def _jobs(layouts: list[Layout], compiled: CompiledOutputs) -> list[ProjectJob]:
    return jobs_of((layout, compilation) for layout, (_, compilation) in zip(layouts, compiled, strict=True))


def _intent(request: MarkRequest, jobs: list[ProjectJob], layouts: list[Layout], report: Report) -> Intent:
    words = named(jobs, request.words, request.command, report) if request.words else dict.fromkeys(jobs, "*")
    live = {}
    if request.dumps:
        runs = {layout.directory: layout.base.state(layout.base.files, layout.devices).runs for layout in layouts}
        live = standings_of(runs, read_dumps(runs, request.dumps), report)
    choice = Choice(words, request.states, request.least_age, request.is_forced)
    intent = _INTENTS[request.command](choice, clusters := Clusters(live), report)
    if request.indexes:
        return with_named_indexes(intent, request.indexes, None if request.is_forced else clusters, report)
    return with_unfinished_indexes(intent, clusters) if request.states else intent


def _guard(
    intent: Intent,
    before: list[Layout],
    after: list[Layout],
    jobs: list[ProjectJob],
    files: SpecFiles,
    request: MarkRequest,
    report: Report,
) -> None:
    transitions = list(map(transition_of, after))
    for layout in after:
        report_newer_runs(layout, report)
    if not report.errors:
        report_other_changes(intent, before, transitions, jobs, files, report)
    for transition in () if report.errors or request.is_forced else transitions:
        for message in unprepared(transition, "HEAD")[:1]:
            fix = "rerun that step, and this one follows; or pass --force if you know that it has run here"
            report.add(Code.WOULD_RESTART, place_named(transition.layout.directory), message, fix)


def _stems(jobs: Iterable[ProjectJob]) -> list[str]:
    return sorted({job.stem for job in jobs})


def _tell(request: MarkRequest, intent: Intent, edits: dict[str, bytes], directory: str, out: Console) -> None:
    """Put what was done, and what was left, before the list of written files."""
    edited, dropped = sorted(map(os.path.relpath, edits)), [job for job in intent.dropped if job not in intent.stranded]
    followers = _stems([*intent.stranded, *intent.following])
    out.data |= {
        "retired": _stems(intent.done),
        "dropped": _stems(dropped),
        "rerun": _stems(intent.rerun),
        "indexes": {job.stem: as_ranges(own) for job, own in intent.indexes.items()},
        "followers": followers,
        "edited": edited,
    }
    verbs = {"retired": intent.done, "cancelled" if request.command == "cancel" else "dropped": dropped}
    verbs["will rerun"] = intent.rerun
    lines = [f"{verb} {some(_stems(jobs))}, in {some(edited)}" for verb, jobs in verbs.items() if jobs]
    lines += (f"{job.stem} runs only these indexes: {shortened(own)}" for job, own in intent.indexes.items())
    if followers:
        lines.append(f"the steps after {'that follow' if intent.rerun else 'that leave too'}: {some(followers)}")
    if in_place := [job for job in intent.done + dropped if job.is_edited and not job.held.keys() - job.places]:
        lines.append(f"the edit of {some(_stems(in_place))} starts nothing. To run it, use mlmanifest rerun.")
    lines += intent.passed_over
    if not lines:
        ways = " or ".join(sorted(request.states))
        lines = [
            f"No job has {ways}{' that long ago' if request.least_age else ''}."
            if ways
            else "Those jobs have left already."
        ]
    out.remarks[:0] = lines
    if request.command == "cancel" and dropped:
        out.remarks.append("Nothing has stopped yet: commit, and let a sync prune it. kubectl apply deletes nothing.")
    for name in map(os.path.relpath, git.submodules_around(edits, directory)):
        out.remarks.append(
            f"{name} is a submodule: commit and push the edit there, then 'git add {name}' with the output. "
            "Otherwise the next render of another clone undoes this."
        )
