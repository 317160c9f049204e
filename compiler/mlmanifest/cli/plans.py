"""What `plan` does."""

from mlmanifest.cli import console
from mlmanifest.cli.console import DRIFT, Console
from mlmanifest.cli.directories import Compiled, layouts_of
from mlmanifest.project import git, plan_printing
from mlmanifest.project.guards import guard_claims
from mlmanifest.project.plan import plan_of
from mlmanifest.project.state import state_of


def show_plans(compiled: Compiled, out: Console, base: str | None, *, fail_on_delete: bool) -> None:
    plans = []
    for layout in layouts_of(compiled, out):
        old = state_of((git.tree_at(base, layout.directory, out.report) if base else layout.old).files)
        new = state_of(layout.files)
        guard_claims(old, new, layout.directory, out.report)
        plans.append(plan_of(layout.directory, old, new))
    if out.has_failed:
        return
    if out.style == "json":
        out.data["plans"] = [plan_printing.as_data(plan) for plan in plans]
    elif out.style == "text":
        console.echo("\n".join(map(plan_printing.as_table, plans)))
    else:
        console.write_data("".join(map(plan_printing.as_markdown, plans)))
    if fail_on_delete and any(plan.deletes_runs for plan in plans):
        out.status = DRIFT
        out.remarks.append("A run would be deleted, and --fail-on-delete is set.")
