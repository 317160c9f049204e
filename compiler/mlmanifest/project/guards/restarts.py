"""The changes to a directory that are refused, because the cluster would refuse them or they would cost a run."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from mlmanifest.diagnostics import Code, Report, listing, place_named
from mlmanifest.documents.data import Json, dig
from mlmanifest.kube import marks
from mlmanifest.kube.quantity import amount
from mlmanifest.project import git
from mlmanifest.project.directory.layout import Layout
from mlmanifest.project.directory.state import State
from mlmanifest.project.guards.retirements import UNTIL_ITS_TURN, broken_waits, report_broken_waits, report_newer_runs
from mlmanifest.project.guards.upgrade import altered_by_upgrade
from mlmanifest.project.plan.changes import replacements
from mlmanifest.project.plan.edits import stale_waits

_FIXED_CLAIM_FIELDS = ("storageClassName", "accessModes", "volumeMode", "volumeName", "selector", "dataSource")


class Transition(NamedTuple):
    layout: Layout
    old: State
    new: State


def transition_of(layout: Layout) -> Transition:
    """Return the old and the new state of the files that a layout changes.

    A new directory has nothing to lose, but its steps may lack their predecessors, so only those count there.
    """
    old, new = layout.base.files, layout.files
    touched = {file for file in old.keys() | new.keys() if old.get(file) != new.get(file)}
    if not old:
        touched = {file for file in touched if marks.AFTER in new[file]}
    return Transition(layout, layout.base.state(touched, layout.devices), layout.state(touched))


def needs_restart(transitions: list[Transition]) -> Iterator[tuple[str, str, str]]:
    """Yield each change that only `--restart` allows, as its place, what would happen, and the other way out."""
    deleted: set[str] = set()
    for layout, old, new in transitions:
        if costs := sorted([*_moved(old, new), *_reshaped(old, new)]):
            yield layout.directory, _first_of(costs), "undo the change"
        for message, fix in altered_by_upgrade(layout, old, new):
            yield layout.directory, message, fix
        for file in sorted(layout.base.unreadable):
            message = f"{file} cannot be read, nor taken from the last commit, so a run in it could be lost unseen"
            yield layout.directory, message, "restore it, as from an earlier commit"
        for file, problem in _edits_of_claims(old, new):
            if file in layout.base.recovered:
                yield layout.directory, f"if the claim of {file} exists, the cluster would refuse: {problem}", "undo it"
        if starts := unprepared(Transition(layout, old, new), "HEAD"):
            fix = "rerun that one or put it in tasks, so that it runs first in every directory of its spec"
            yield layout.directory, _first_of(starts), fix
        if waits := [message for message, is_vouched_for in broken_waits(layout, old, new) if not is_vouched_for]:
            yield layout.directory, _first_of(waits), UNTIL_ITS_TURN
        for key, run in new.runs.items():
            if key not in old.runs and run.file in layout.unasked and layout.base.files:
                message = f"{run.name} would start with a template's defaults, which nothing asks for"
                yield (
                    layout.unasked[run.file],
                    message,
                    "add 'x-mlmanifest: {done: true}' to it, or 'run: 1' to run them",
                )
        retired = layout.retired_files
        deleted |= {run.name for key, run in old.runs.items() if key not in new.runs and run.file not in retired}
    limit = transitions[0].layout.max_deletes if transitions else None
    if limit is not None and len(deleted) > limit:
        some = listing(sorted(deleted)[:5])
        message = f"{len(deleted)} runs would be deleted or replaced, and maxDeletes is {limit}: {some}"
        yield (
            transitions[0].layout.directory,
            message + (", ..." if len(deleted) > 5 else ""),
            "retire those that have ended",
        )


def _first_of(costs: list[str]) -> str:
    return costs[0] + (f" (and {len(costs) - 1} more)" if len(costs) > 1 else "")


def guard(layouts: list[Layout], report: Report, *, may_restart: bool) -> None:
    transitions = list(map(transition_of, layouts))
    for transition in transitions:
        guard_claims(transition, report)
        report_newer_runs(transition.layout, report)
        report_broken_waits(*transition, report)
        if may_restart:
            _report_stale_waits(transition, report)
    for place, message, fix in () if may_restart else needs_restart(transitions):
        report.add(
            Code.WOULD_RESTART, place_named(place), message, f"{fix}; or read mlmanifest plan, and pass --restart"
        )


def _moved(old: State, new: State) -> Iterator[str]:
    for key, was in replacements(old, new).items():
        run = new.runs[key]
        if was.namespace != run.namespace:
            yield f"{was.name} would run again: its namespace goes from '{was.namespace}' to '{run.namespace}'"
        elif was.name == run.name and not (was.is_schedule or run.is_schedule):
            yield f"{was.name} would run again: its target goes from {was.kind} to {run.kind}"
    left = {name: namespace for namespace, name in old.claims.keys() - new.claims.keys()}
    for namespace, name in new.claims.keys() - old.claims.keys():
        if name in left:
            yield f"the claim {name} would start empty: its namespace goes from '{left[name]}' to '{namespace}'"


def unprepared(transition: Transition, ref: str) -> list[str]:
    """Return a message for each run that would start without an earlier step of which the directory has no trace.

    An entry of `done` holds for all directories, and one with no hash also covers a run that an edit has named since.
    """
    layout, old, new = transition
    started = [run for key, run in new.runs.items() if key not in old.runs or run.is_schedule]
    skipped = [
        (run, name)
        for run in started
        for name in run.after
        if not any(awaited.startswith(name) for _, awaited in run.awaited)
    ]
    unseen = {name for _, name in skipped} - {name for _, name in layout.base.index.ended}
    unseen -= {job.name for job in layout.retired if job.is_dropped}  # only a step that needs no success starts
    if unseen:
        unseen -= _words("".join(layout.base.files.values()))
    if unseen:
        unseen -= _words(git.changes_naming(unseen, layout.directory, ref))
    lack = f"which is done or left out, and of which this directory has no trace up to {ref.removesuffix('...')}"
    return sorted(f"{run.name} would start without {name}, {lack}" for run, name in skipped if name in unseen)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[\w.-]+", text))


def _report_stale_waits(transition: Transition, report: Report) -> None:
    layout, old, new = transition
    for key, run in new.runs.items():
        if key in old.runs and (gone := stale_waits(old.runs[key], run)):
            fix = "raise its option run; or delete its Workflow after the sync, which then makes it anew"
            message = f"the step {run.name} goes on waiting for {gone}, which is replaced"
            report.add(Code.STALE_WAIT, place_named(layout.directory), message, fix)


def _reshaped(old: State, new: State) -> Iterator[str]:
    """Yield a message for each object that an existing run would lose, and each job that it would gain.

    A run's set of objects is as fixed as its name.
    """
    for key in old.runs.keys() & new.runs.keys():
        was, run = old.runs[key], new.runs[key]
        gained, lost = was.reshaped_as(run)
        for item in lost:
            yield f"the run {run.name} would lose its {item['kind']} {dig(item, 'metadata', 'name')}"
        for item in gained:
            yield f"the run {run.name} would start another {item['kind']}, {dig(item, 'metadata', 'name')}"


def guard_claims(transition: Transition, report: Report) -> None:
    """Report the edits of claims that the cluster would refuse. One whose file was deleted may not exist there."""
    layout, old, new = transition
    for file, problem in _edits_of_claims(old, new):
        if file not in layout.base.recovered:
            fix = "undo it, or rename the store; if the claim does not exist yet, delete this file and pass --restart"
            at = place_named(os.path.join(layout.directory, file))
            report.add(Code.CLAIM_IMMUTABLE, at, f"the cluster would refuse this edit: {problem}", fix)


def _edits_of_claims(old: State, new: State) -> Iterator[tuple[str, str]]:
    for key in sorted(old.claims.keys() & new.claims.keys()):
        yield from ((f"storage/{key[1]}.yaml", problem) for problem in _claim_edits(old.claims[key], new.claims[key]))


def _claim_edits(old: Json, new: Json) -> Iterator[str]:
    for field in _FIXED_CLAIM_FIELDS:
        before, after = dig(old, "spec", field), dig(new, "spec", field)
        if before != after:
            yield f"{field} changes from {before or 'the default'} to {after or 'the default'}"
    before, after = (str(dig(claim, "spec", "resources", "requests", "storage")) for claim in (old, new))
    if amount(after).nanos < amount(before).nanos:
        yield f"the size shrinks from {before} to {after}"
