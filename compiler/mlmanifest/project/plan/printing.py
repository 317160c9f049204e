"""The printing of a plan as a table, as Markdown and as data.

Names and values come from specs, and must stay text in each.
"""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import click

from mlmanifest.diagnostics import Diagnostic, counted, listing, some
from mlmanifest.diagnostics.printing import log_line, repeats_of
from mlmanifest.diagnostics.repeats import grouped
from mlmanifest.pipeline.emit.summary import RunSummary
from mlmanifest.pipeline.verify.retirements import edit_notice
from mlmanifest.project.plan.causes import Cause
from mlmanifest.project.plan.chains import as_lines, as_mermaid
from mlmanifest.project.plan.changes import MAY_BE_KILLED, Change, Plan
from mlmanifest.project.plan.demand import Demand
from mlmanifest.project.queues import printing as queues
from mlmanifest.project.queues.costs import NO_COSTS
from mlmanifest.project.queues.views import QueueView
from mlmanifest.project.status.standings import ENDED, DumpNeeds, Standing, Standings, tally

_MOST_FIELDS = 6
_MOST_ALIKE = 5
_MOST_LISTED = 20  # queues and warnings in one comment
_ACTIONS: dict[tuple[Cause | None, str], str] = {
    ("retire", "delete"): "retire",
    ("cancel", "delete"): "cancel",
    ("stranded", "delete"): "cancel",
    ("rerun", "start"): "rerun",
}
_OF_MANY: dict[tuple[Cause | None, str], str] = {
    ("retire", "delete"): "they are retired as successes, and leave with their logs",
    ("cancel", "delete"): "they are cancelled, which stops them",
    ("stranded", "delete"): "they leave too, as each needs a run that is cancelled",
    ("rerun", "start"): "they run again, or follow a step that does",
    ("rerun", "delete"): "their reruns take their places, which stops them",
    ("retire", "no-restart"): "they stay, and must have seen the end of the retired steps by now",
    ("cancel", "no-restart"): "they stay, and go on without the cancelled steps",
}
_MOST_MARKDOWN = 60_000  # bytes; a GitHub comment holds 65,536 characters, and a workflow adds some of its own
_COLOURS = {"start": "green", "create": "green", "delete": "red", "remove": "red", "keep": None}
_HINTS = {"leave": "to delete its data", "no-restart": "to recreate it", "edit": "to recreate it"}
_PROSE = re.compile(r"(?:[A-Za-z ,;'-]|: )*")


class Row(NamedTuple):
    change: Change
    standing: Standing | None
    summary: str


def _folded(rows: list[Row]) -> Row:
    """Return one row for changes that have the same cause, action and state."""
    (first, standing, _), changes = rows[0], [row.change for row in rows]
    change = first._replace(
        kind=listing(sorted({change.kind for change in changes})),
        name=counted(len(rows), "run"),
        namespace="",
        pods=sum(change.pods for change in changes),
        gpus=sum(change.gpus for change in changes),
        fields=[some(change.name for change in changes)],
    )
    is_awaited = first.action == "delete" and standing and standing.state in ENDED and not standing.is_idle
    return Row(change, standing, rows[0].summary if is_awaited else _OF_MANY[first.cause, first.action])


@dataclass
class Review:
    """A plan together with what is known of its runs in the cluster, ready to be printed."""

    plan: Plan
    needs: DumpNeeds
    dump_file: str
    dump_flag: str
    """The value to give to --live once `dump_command` has been run."""
    live: Standings | None = None
    needs_restart: Sequence[str] = ()
    not_started: Sequence[RunSummary] = ()
    """The retired jobs that the change edits."""
    demand: Demand | None = None
    warnings: Sequence[Diagnostic] = ()
    """The warnings and errors of the specs that the change edits."""

    @property
    def dump_command(self) -> str | None:
        return self.needs.command(self.dump_file)

    @property
    def queues(self) -> list[QueueView]:
        """Return the queues to print. With no quota and no total to compare with, they would only repeat the table."""
        return self.demand.queues if self.demand and self.demand.has_limits else []

    def standing(self, change: Change) -> Standing | None:
        return (self.live or {}).get((change.namespace, change.name, change.kind))

    def summary(self, change: Change) -> str:
        standing = self.standing(change)
        if change.action != "delete" or not standing or standing.state not in ENDED:
            return change.summary
        if standing.is_idle:
            return change.summary if change.cause == "stranded" else "it is not running, so no work is stopped"
        return "it has finished, but a later step has yet to see that, and would fail"

    @property
    def _stopped(self) -> list[Standing | None]:
        """Return the standing of each run whose work the plan stops, with None where no dump gives it.

        The edit of a schedule harms only a tick that is under way, so a waiting one is left out.
        """
        found = ((change, self.standing(change)) for change in self.plan.changes if change.stops_work)
        return [at for change, at in found if not (change.action == "update" and at and at.state == "waiting")]

    @property
    def may_kill_work(self) -> bool:
        return any(standing is None or not standing.is_idle for standing in self._stopped)

    @property
    def gpus_taken(self) -> int:
        return sum(standing.running_gpus for standing in self._stopped if standing)

    @property
    def gpus_preempted(self) -> int:
        return sum(view.preempted for view in self.demand.queues) if self.demand else 0

    @property
    def gpus_unknown(self) -> int:
        return sum(standing.gpus for standing in self._stopped if standing and standing.state == "unknown")

    @cached_property
    def rows(self) -> list["Row"]:
        """Return the rows to print: the changes and, with a dump, the runs that stay as they are.

        Many changes that one command has made alike become one row.
        """
        changed = {(change.namespace, change.name, change.kind) for change in self.plan.changes}
        kept = [
            Change("keep", kind, name, namespace, standing.pods, standing.gpus, "", [])
            for (namespace, name, kind), standing in (self.live or {}).items()
            if (namespace, name, kind) not in changed
        ]
        groups: dict[Hashable, list[Row]] = {}
        for number, change in enumerate([*self.plan.changes, *kept]):
            row = Row(change, self.standing(change), self.summary(change))
            state = row.standing and (row.standing.state, row.standing.is_idle)
            groups.setdefault((change.cause, change.action, state) if change.cause else number, []).append(row)
        return [row for group in groups.values() for row in ([_folded(group)] if len(group) > _MOST_ALIKE else group)]

    @cached_property
    def _many_killed(self) -> int:
        """Return the number of plain deletions if they are so many that their reason stands once, and else 0."""
        count = sum(row.summary == MAY_BE_KILLED for row in self.rows)
        return count if count > _MOST_ALIKE else 0

    @property
    def columns(self) -> list[str]:
        return ["action", "kind", "name", *(["state"] if self.live is not None else []), "pods", "GPUs", "why"]

    def cells(self, row: "Row") -> list[str]:
        change = row.change
        state = [] if self.live is None else [row.standing.state if row.standing else "-"]
        sizes = [str(change.pods or "-"), str(change.gpus or "-")]
        name = f"{change.namespace}/{change.name}".lstrip("/")
        return [
            _ACTIONS.get((change.cause, change.action), change.action),
            change.kind,
            name,
            *state,
            *sizes,
            "" if self._many_killed and row.summary == MAY_BE_KILLED else row.summary,
        ]

    @property
    def totals(self) -> str:
        (old_pods, old_gpus), (pods, gpus) = self.plan.before, self.plan.after
        return f"Pods: {old_pods} -> {pods}. GPUs: {old_gpus} -> {gpus}. Unchanged runs: {self.plan.unchanged_runs}."

    def footer(self, show: Callable[[str], str]) -> list[str]:
        cautions = [f"This takes --restart: {show(caution)}" for caution in self.needs_restart[:_MOST_FIELDS]]
        demand = self.demand
        costs = [queues.cost_line(demand.costs, demand.queues, show)] if demand and demand.is_worth_a_line else []
        killed = f"{self._many_killed:,} runs are deleted, and each is killed if it is still running."
        return [*([killed] if self._many_killed else []), *costs, *cautions, *self.notice(show), *self._figures(show)]

    def notice(self, show: Callable[[str], str]) -> list[str]:
        if not self.not_started:
            return []
        message, command = edit_notice(self.not_started)
        return [f"{show(message)}. To run again, use: {show(command)}"]

    def _figures(self, show: Callable[[str], str]) -> list[str]:
        if self.live is not None:
            doubt = f", and up to {self.gpus_unknown} from runs whose state is unknown" if self.gpus_unknown else ""
            doubt += f", and {self.gpus_preempted} by preemption" if self.gpus_preempted else ""
            return [self.totals, f"Runs: {tally(self.live)}. GPUs taken from running work: {self.gpus_taken}{doubt}."]
        if self.dump_command and self.plan.changes:
            ask = f"To see which runs are at work, add --live {show(self.dump_flag)} after: {show(self.dump_command)}"
            return [self.totals, ask]
        return [self.totals]


def _details(change: Change) -> list[str]:
    more = len(change.fields) - _MOST_FIELDS
    details = change.fields[:_MOST_FIELDS] + ([f"and {more} more"] if more > 0 else [])
    return details + ([f"{_HINTS[change.action]}: {change.command}"] if change.command else [])


def _visible(text: str) -> str:
    """Return `text` with escapes for whatever could break the line, reorder it or command a terminal."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def _logged(text: str) -> str:
    return log_line(_visible(text))


def as_table(review: Review) -> str:
    directory, changes = _logged(review.plan.directory), review.rows
    of_queues = queues.as_lines(review.queues, _logged)
    if not changes:
        return "\n".join([f"{directory}: no changes. {review.totals}", *review.notice(_logged), *of_queues, ""])
    rows = [list(map(str.upper, review.columns)), *(list(map(_logged, review.cells(change))) for change in changes)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    head, *body = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    lines = [click.style(directory, bold=True) + ("" if review.plan.changes else ": no changes."), head]
    for (change, *_), line in zip(changes, body, strict=True):
        lines.append(click.style(line, fg=_COLOURS.get(change.action, "yellow")))
        lines += (f"{'':{widths[0]}}    {_logged(detail)}" for detail in _details(change))
    return "\n".join([*lines, *map(_logged, as_lines(review.plan.steps)), *of_queues, *review.footer(_logged), ""])


def _code(text: str) -> str:
    """Return `text` in `<code>` tags, escaped so that it shows as written.

    Markdown is still read between these tags, so each character that could begin any becomes a character reference.
    """
    escaped = re.sub(r"[&<>|*_`\[\]\\$~#@]|:(?=\S)|(?<=[wW]{3})\.", lambda found: f"&#{ord(found[0])};", _visible(text))
    # Addresses are linked after references are resolved, so only a zero-width space stops that.
    return "<code>" + escaped.replace("&#64;", "&#64;&#8203;") + "</code>"


def _name(text: str) -> str:
    return f"`{text}`" if re.fullmatch(r"[A-Za-z0-9_./-]+", text) else _code(text)


def _words(text: str) -> str:
    return text if _PROSE.fullmatch(text) else _code(text)


def _markdown_row(review: Review, row: Row, *, has_details: bool) -> str:
    action, kind, name, *ours, summary = review.cells(row)
    why = "<br>".join([_words(summary), *map(_code, _details(row.change) if has_details else ())])
    return "| " + " | ".join([f"**{action}**", _words(kind), _name(name), *ours, why]) + " |"


def _markdown_queues(views: list[QueueView], most: int) -> list[str]:
    paragraphs = [paragraph for view in views if (paragraph := queues.paragraph_of(view, _code)).details]
    lines = ["\n".join([f"**{head}**", *(f"- {line}" for line in details[:most])]) for head, details in paragraphs]
    return lines[:most] + ([f"{len(lines) - most} more queues do not fit here."] if lines[most:] else [])


def _markdown_warnings(warnings: Sequence[Diagnostic], most: int) -> list[str]:
    groups = grouped(sorted(warnings, key=lambda item: item.severity != "error"))
    lines = [
        f"- {item.severity} {item.code} at {_code(f'{item.file}:{item.line}')}: "
        f"{_code(item.message)}<br>Fix: {_code(item.fix)}"
        + (f"<br>Also: {_code(repeats_of(item, others))}" if others else "")
        for item, *others in groups[:most]
    ]
    lines += [f"- {len(groups) - most} more, which `mlmanifest validate` lists."] if groups[most:] else []
    return ["\n".join(["**Warnings of the changed specs, and of runs that no longer fit**", *lines])] if lines else []


def _markdown(review: Review, most_rows: int, *, has_details: bool) -> str:
    def importance(row: Row) -> tuple[bool, bool, bool]:
        change, standing, _ = row
        return not change.stops_work, change.action == "keep", bool(standing and standing.state in ENDED)

    rows = sorted(review.rows, key=importance) if len(review.rows) > most_rows else review.rows
    lines = [f"### Plan for {_name(review.plan.directory)}", *([] if review.plan.changes else ["No changes."])]
    if shown := rows[:most_rows]:
        table = ["| " + " | ".join(review.columns) + " |", "|---" * len(review.columns) + "|"]
        lines.append("\n".join(table + [_markdown_row(review, row, has_details=has_details) for row in shown]))
    if hidden := Counter(row.change.action for row in rows[most_rows:]):
        counts = listing(f"{count} {action}" for action, count in hidden.items())
        lines.append(f"Rows that do not fit here: {counts}. `mlmanifest plan` lists them all.")
    if has_details and (graph := as_mermaid(review.plan.steps)):
        lines.append(graph)
    most = _MOST_LISTED if has_details else _MOST_LISTED // 4
    lines += _markdown_queues(review.queues, most) + _markdown_warnings(review.warnings, most)
    return "".join(f"{line}\n\n" for line in (*lines, *review.footer(_code)))


def as_markdown(reviews: list[Review]) -> str:
    """Return the plans as Markdown that is short enough for one GitHub comment.

    To make it fit, details are left out first, and then rows, of which deletions go last.
    """
    most_rows = max((len(review.rows) for review in reviews), default=0)
    fewest_with_details = max(
        (sum(row.change.action != "keep" for row in review.rows) for review in reviews), default=0
    )
    has_details = True
    while True:
        parts = [_markdown(review, most_rows, has_details=has_details) for review in reviews]
        if len("".join(parts).encode()) <= _MOST_MARKDOWN:
            return "".join(parts)
        if not most_rows:
            deletes = sum(change.action == "delete" for review in reviews for change in review.plan.changes)
            return f"The plans of {len(parts)} directories do not fit here. Runs that would be deleted: {deletes}.\n"
        if has_details and most_rows == fewest_with_details:
            has_details = False
        else:
            most_rows = max(most_rows * 3 // 4, fewest_with_details if has_details else 0)


def _change_as_data(change: Change) -> dict[str, Any]:
    fields = change._asdict()
    del fields["is_harmful_edit"]
    return fields | {"stopsWork": change.stops_work}


def as_data(review: Review) -> dict[str, Any]:
    plan = review.plan
    data: dict[str, Any] = {
        "directory": plan.directory,
        "changes": list(map(_change_as_data, plan.changes)),
        "unchangedRuns": plan.unchanged_runs,
        "before": dict(zip(("pods", "gpus"), plan.before, strict=True)),
        "after": dict(zip(("pods", "gpus"), plan.after, strict=True)),
    }
    views = review.demand.queues if review.demand else []
    data["queues"] = [queues.view_as_data(view) for view in views]
    data |= queues.costs_as_data(review.demand.costs if review.demand else NO_COSTS)
    if plan.steps:
        data["steps"] = [step._asdict() for step in plan.steps]
    if review.needs_restart:
        data["needsRestart"] = review.needs_restart
    if review.not_started:
        data["notStarted"] = sorted({run.listed_stem for run in review.not_started})
    if review.live is not None:
        for change, fields in zip(plan.changes, data["changes"], strict=True):
            fields["summary"] = review.summary(change)
            fields["state"] = standing.state if (standing := review.standing(change)) else None
        runs = [
            {"kind": kind, "name": name, "namespace": namespace, "state": standing.state, "gpus": standing.gpus}
            for (namespace, name, kind), standing in review.live.items()
        ]
        data["live"] = {"runs": runs, "gpusTaken": review.gpus_taken, "gpusUnknown": review.gpus_unknown}
        data["live"]["gpusPreempted"] = review.gpus_preempted
    return data
