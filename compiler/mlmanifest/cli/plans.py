"""The work of the command `plan`."""

import os
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from mlmanifest.cli import console
from mlmanifest.cli.compiling import CompiledOutputs
from mlmanifest.cli.console import DRIFT, Console
from mlmanifest.cli.directories import layouts_of, report_dumps_among_specs, report_unrendered_edits
from mlmanifest.cli.plan_findings import changed_inputs, report_never_admitted, warnings_of, withdraw_other_notes
from mlmanifest.diagnostics import Code, Report, place_named, some
from mlmanifest.kube.demand import Devices
from mlmanifest.pipeline.emit.summary import RunSummary
from mlmanifest.project.directory.baseline import Baseline
from mlmanifest.project.directory.layout import Layout
from mlmanifest.project.directory.moves import trees_at
from mlmanifest.project.directory.state import State, state_of
from mlmanifest.project.directory.tree import Tree
from mlmanifest.project.guards import retirements
from mlmanifest.project.guards.restarts import Transition, guard_claims, needs_restart, unprepared
from mlmanifest.project.marks.jobs import ProjectJob, jobs_of
from mlmanifest.project.marks.standing import Clusters
from mlmanifest.project.plan import printing as plan_printing
from mlmanifest.project.plan.causes import causes_of
from mlmanifest.project.plan.changes import Plan, plan_of
from mlmanifest.project.plan.comparison import compared
from mlmanifest.project.plan.demand import demand_of
from mlmanifest.project.plan.printing import Review
from mlmanifest.project.status.standings import Standings, dump_file, dump_needs, read_dumps, standings_of


class _Compared(NamedTuple):
    """One directory's plan, with the states that it was made from."""

    plan: Plan
    base: Baseline
    old: State
    new: State
    unread: Sequence[RunSummary] = ()
    not_started: Sequence[RunSummary] = ()
    inputs: frozenset[str] = frozenset()
    """The paths of the specs whose output changes."""


def show_plans(
    compiled: CompiledOutputs,
    out: Console,
    base: str | None,
    dumps: Sequence[str],
    *,
    is_whole_project: bool,
    fail_on_delete: bool,
) -> None:
    layouts = layouts_of(compiled, out)
    report_unrendered_edits(layouts, out.report)
    trees = trees_at(base, layouts, out.report, with_dropped=is_whole_project) if base else {}
    found, transitions = dict[str, _Compared](), list[Transition]()
    for layout, (_, compilation) in zip(layouts, compiled, strict=True):
        known = {} if dumps else compilation.whole_files  # with a dump, every run gets a row
        baseline = Baseline(trees.pop(layout.directory)) if base else layout.base
        old, new, unread = compared(baseline, layout.files, known, layout.devices, console.progress)
        transitions.append(Transition(layout._replace(base=baseline), old, new))
        guard_claims(transitions[-1], out.report)
        plan = plan_of(layout.directory, old, new, causes_of(layout.retired, baseline.index)).including(unread)
        not_started = _guard_retired(transitions[-1], layout, base, out)
        inputs = changed_inputs(layout, baseline, compilation)
        found[layout.directory] = _Compared(plan, baseline, old, new, unread, not_started, inputs)
    withdraw_other_notes(
        [(done, item.inputs) for (_, done), item in zip(compiled, found.values(), strict=True)], out.report
    )
    found |= {directory: _dropped(directory, tree) for directory, tree in trees.items()}
    is_incomplete = _report_unreadable({directory: item.base for directory, item in found.items()}, base, out.report)
    report_dumps_among_specs(dumps, compiled, out.report)
    if out.has_failed:
        return
    runs = {directory: item.old.runs | item.new.runs for directory, item in found.items()}
    read = read_dumps(runs, dumps)
    live = standings_of(runs, read, out.report) if dumps else {}
    reviews = {directory: _review(item, found.keys(), live.get(directory)) for directory, item in found.items()}
    for layout, transition, (output, compilation) in zip(layouts, transitions, compiled, strict=True):
        review, item = reviews[layout.directory], found[layout.directory]
        dump = read.get(layout.directory) or read.get(None)
        review.needs = review.needs.with_quotas(compilation.quotas)
        review.needs_restart = unprepared(transition, base) if base else ()  # the rows show all else that it allows
        review.demand = demand_of(item.plan, item.old, item.new, compilation, review.live or {}, dump)
        report_never_admitted(review.demand, output, compilation, out.report)
        review.warnings = warnings_of(item.inputs, compilation, out.report)
    project = zip(layouts, (compilation for _, compilation in compiled), strict=True)
    _warn_of_finished_runs(reviews.values(), jobs_of(project) if live and is_whole_project else [], live, out.report)
    _print(list(reviews.values()), out)
    if not base:  # against a commit, the render may well have been made already
        out.remarks += [f"render will need --restart: {message}" for _, message, _ in needs_restart(transitions)]
    is_sure = any(review.may_kill_work for review in reviews.values())
    if fail_on_delete and (is_sure or is_incomplete):
        out.status = DRIFT
        run = "A run that has not ended" if dumps else "A run"
        out.remarks.append(f"{run} {'would' if is_sure else 'may'} be deleted or stopped, and --fail-on-delete is set.")


def _dropped(directory: str, tree: Tree) -> _Compared:
    """Return the plan of a directory that the project no longer has."""
    baseline = Baseline(tree)
    old, new = baseline.state(tree.files, Devices()), state_of({}, Devices())  # its profile has gone with it
    return _Compared(plan_of(directory, old, new, causes_of([], baseline.index)), baseline, old, new)


def _review(item: _Compared, directories: Collection[str], live: Standings | None) -> Review:
    directory, needs = item.plan.directory, dump_needs((item.old.runs | item.new.runs).values(), item.unread)
    file = dump_file(directory, directories)
    flag = f"{directory}={file}" if len(directories) > 1 else file
    return Review(item.plan, needs, file, flag, live, not_started=item.not_started)


def _guard_retired(transition: Transition, layout: Layout, base: str | None, out: Console) -> list[RunSummary]:
    """Report what a render would, and return the edited jobs of which the plan itself must say that they are retired.

    `layout` compares with the directory, and `transition` with the plan's base.
    """
    retirements.report_newer_runs(layout, out.report)
    if base:
        for job, run in retirements.asked_for_in(transition.layout.base, layout.retired, layout):
            retirements.report_newer_run(job, run, f"{layout.directory} at {base}", out.report)
    else:
        retirements.report_broken_waits(*transition, out.report)
    is_warned_of = out.style == "text" and retirements.newly_edited(layout, layout.base)
    return [] if is_warned_of else retirements.newly_edited(layout, transition.layout.base)


def _report_unreadable(baselines: dict[str, Baseline], ref: str | None, report: Report) -> bool:
    """Warn of each rendered file whose runs the plan lacks, and return whether there is one."""
    paths = [os.path.join(directory, file) for directory in baselines for file in baselines[directory].unreadable]
    when = f" at {ref}" if ref else ""
    for path in paths:
        message = f"this file cannot be read{when}, so the plan lacks the runs that it held"
        report.add(Code.OUTPUT_DAMAGED, place_named(path), message, "look for them in the cluster before a sync")
    return bool(paths)


def _warn_of_finished_runs(
    reviews: Iterable[Review], jobs: list[ProjectJob], live: dict[str, Standings], report: Report
) -> None:
    staying = {(directory, *key[:2]) for directory in live for key, own in live[directory].items() if own.is_spent}
    for plan in (review.plan for review in reviews):
        staying -= {(plan.directory, row.namespace, row.name) for row in plan.changes if row.action == "delete"}
    finished = Clusters(live).ended(jobs, {"finished"}, None) if staying else []
    retirable = {place for job in finished for place in job.held}
    for places, fix in (
        (staying & retirable, "take them out with: mlmanifest retire --finished --live FILE"),
        (staying - retirable, "mark each as done once it has finished in every directory that it is rendered into"),
    ):
        for directory in {place[0] for place in places}:
            names = some(name for other, _, name in places if other == directory)
            message = f"these runs have finished, and would start again on a rebuilt cluster: {names}"
            report.add(Code.WOULD_RUN_AGAIN, place_named(directory), message, fix)


def _print(reviews: list[Review], out: Console) -> None:
    if out.style == "json":
        out.data["dumps"] = {review.plan.directory: review.needs._asdict() for review in reviews}
        out.data["plans"] = [plan_printing.as_data(review) for review in reviews]
        out.data["dumpCommands"] = {review.plan.directory: review.dump_command for review in reviews}
    elif out.style == "text":
        console.echo("\n".join(map(plan_printing.as_table, reviews)))
    else:
        console.write_data(plan_printing.as_markdown(reviews))
