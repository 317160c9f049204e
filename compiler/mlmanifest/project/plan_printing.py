"""A plan as a table, as Markdown and as data."""

from html import escape
from typing import Any

import click

from mlmanifest.project.plan import Change, Plan

_MOST_FIELDS = 6
_COLOURS = {"start": "green", "create": "green", "delete": "red", "remove": "red"}
_HINTS = {"leave": "to delete its data", "no-restart": "to recreate it", "edit": "to recreate it"}
_COLUMNS = ("action", "kind", "name", "pods", "GPUs", "why")


def _cells(change: Change) -> list[str]:
    name = f"{change.namespace}/{change.name}".lstrip("/")
    return [change.action, change.kind, name, str(change.pods or "-"), str(change.gpus or "-"), change.summary]


def _details(change: Change) -> list[str]:
    more = len(change.fields) - _MOST_FIELDS
    details = change.fields[:_MOST_FIELDS] + [f"and {more} more"] * (more > 0)
    return details + ([f"{_HINTS[change.action]}: {change.command}"] if change.command else [])


def _totals(plan: Plan) -> str:
    (old_pods, old_gpus), (pods, gpus) = plan.before, plan.after
    return f"Pods: {old_pods} -> {pods}. GPUs: {old_gpus} -> {gpus}. Unchanged runs: {plan.unchanged_runs}."


def as_table(plan: Plan) -> str:
    if not plan.changes:
        return f"{plan.directory}: no changes. {_totals(plan)}\n"
    rows = [[column.upper() for column in _COLUMNS], *map(_cells, plan.changes)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    head, *body = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    lines = [click.style(plan.directory, bold=True), head]
    for change, line in zip(plan.changes, body, strict=True):
        lines.append(click.style(line, fg=_COLOURS.get(change.action, "yellow")))
        lines += (f"{'':{widths[0]}}    {detail}" for detail in _details(change))
    return "\n".join([*lines, _totals(plan), ""])


def as_markdown(plan: Plan) -> str:
    def code(text: str) -> str:
        return (
            "<code>"
            + "".join(f"&#{ord(char)};" if char in "|*_`[\\$~" else char for char in escape(text, quote=False))
            + "</code>"
        )

    lines = [f"### Plan for `{plan.directory}`", ""]
    if plan.changes:
        lines += ["| " + " | ".join(_COLUMNS) + " |", "|---" * len(_COLUMNS) + "|"]
        for change in plan.changes:
            action, kind, name, pods, gpus, summary = _cells(change)
            why = "<br>".join([summary, *map(code, _details(change))])
            lines.append(f"| **{action}** | {kind} | `{name}` | {pods} | {gpus} | {why} |")
    return "\n".join([*lines, *([] if plan.changes else ["No changes."]), "", _totals(plan), "", ""])


def as_data(plan: Plan) -> dict[str, Any]:
    return {
        "directory": plan.directory,
        "changes": [change._asdict() for change in plan.changes],
        "unchangedRuns": plan.unchanged_runs,
        "before": dict(zip(("pods", "gpus"), plan.before, strict=True)),
        "after": dict(zip(("pods", "gpus"), plan.after, strict=True)),
    }
