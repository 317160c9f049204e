"""What `plan` does."""

from collections.abc import Sequence

from mlmanifest.cli import console
from mlmanifest.cli.console import DRIFT, Console
from mlmanifest.cli.directories import Compiled, layouts_of
from mlmanifest.diagnostics import Code, Report, place_named
from mlmanifest.project import git, plan_printing
from mlmanifest.project.guards import Transition, guard_claims, needs_restart
from mlmanifest.project.live import dump_command, some, standings_of
from mlmanifest.project.plan import plan_of
from mlmanifest.project.plan_printing import Review
from mlmanifest.project.state import state_of


def show_plans(
    compiled: Compiled, out: Console, base: str | None, dumps: Sequence[str], *, fail_on_delete: bool
) -> None:
    plans, runs, transitions = [], {}, []
    for layout in layouts_of(compiled, out):
        old = state_of((git.tree_at(base, layout.directory, out.report) if base else layout.old).files)
        new = state_of(layout.files)
        guard_claims(old, new, layout.directory, out.report)
        transitions.append(Transition(layout, old, new))
        plans.append(plan_of(layout.directory, old, new))
        runs[layout.directory] = old.runs | new.runs
    if out.has_failed:
        return
    live = standings_of(runs, dumps, out.report) if dumps else {}
    reviews = [Review(plan, dump_command(runs[plan.directory].values()), live.get(plan.directory)) for plan in plans]
    for review in reviews:
        _warn_of_finished_runs(review, out.report)
    _print(reviews, out)
    if not base:  # against a commit, the render may well have been made already
        out.remarks += [f"render will need --restart: {message}" for _, message, _ in needs_restart(transitions)]
    if fail_on_delete and any(review.may_kill_work for review in reviews):
        out.status = DRIFT
        out.remarks.append(f"A run{' that has not ended' * bool(dumps)} would be deleted, and --fail-on-delete is set.")


def _warn_of_finished_runs(review: Review, report: Report) -> None:
    staying = [(row.name, review.standing(row)) for row in review.rows if row.action != "delete"]
    if finished := [name for name, standing in staying if standing and standing.state == "finished"]:
        message = f"these runs have finished, and would start again on a rebuilt cluster: {some(finished)}"
        fix = "take them out with: mlmanifest retire --finished --live FILE"
        report.add(Code.WOULD_RUN_AGAIN, place_named(review.plan.directory), message, fix)


def _print(reviews: list[Review], out: Console) -> None:
    if out.style == "json":
        out.data["plans"] = [plan_printing.as_data(review) for review in reviews]
        out.data["dumpCommands"] = {review.plan.directory: review.dump_command for review in reviews}
    elif out.style == "text":
        console.echo("\n".join(map(plan_printing.as_table, reviews)))
    else:
        console.write_data(plan_printing.as_markdown(reviews))
