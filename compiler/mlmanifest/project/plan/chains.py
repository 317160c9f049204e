"""The steps of a plan: which run comes after which, as lines and as a Mermaid graph."""

import re
from collections.abc import Iterator
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from mlmanifest.diagnostics import listing
from mlmanifest.kinds import kind_of
from mlmanifest.kube import marks
from mlmanifest.project.directory.state import Run

_MOST_DRAWN = 60
_FILLS = {"start": "#d3f5d8", "update": "#fff3c4", "done": "#eeeeee", "dropped": "#fadbd8"}


class Step(NamedTuple):
    name: str
    after: list[str]
    action: str
    """The step's action in the plan's table, or else `keep`. One that has left is `done` or `dropped`."""


def steps_of(runs: list[Run], actions: dict[tuple[str, str], str], dropped: set[str]) -> list[Step]:
    """Return the steps of each chain in which something changes, with every step after those that it waits for."""
    found: list[Step] = []
    for namespace in sorted({run.namespace for run in runs}):
        own = (run for run in runs if run.namespace == namespace)
        steps = {step.name: step for run in own for step in _steps(run, actions.get((namespace, run.name), "keep"))}
        found += _changing(steps, dropped)
    return found


def _steps(run: Run, action: str) -> Iterator[Step]:
    if not run.is_schedule:
        yield Step(run.name, run.after, action)
    for job in run.embedded if run.is_schedule else ():
        if kind_of(job).is_run:
            name, *after = (
                name.removesuffix(f"-{marks.TIME_OF_TICK}") for name in (marks.run_of(job), *marks.after_of(job))
            )
            yield Step(name, after, action)


def _changing(steps: dict[str, Step], dropped: set[str]) -> list[Step]:
    neighbours: dict[str, list[str]] = {}
    for step in steps.values():
        for name in step.after:
            neighbours.setdefault(name, []).append(step.name)
            neighbours.setdefault(step.name, []).append(name)
    reached = [name for name in neighbours if name in steps and steps[name].action != "keep"]
    seen = set(reached)
    for name in reached:
        reached += (new := set(neighbours[name]) - seen)
        seen |= new
    chosen = {
        name: steps.get(name) or Step(name, [], "dropped" if name in dropped else "done") for name in sorted(seen)
    }
    with suppress(CycleError):  # only a file that was edited by hand has one
        return [
            chosen[name]
            for name in TopologicalSorter({name: step.after for name, step in chosen.items()}).static_order()
        ]
    return list(chosen.values())


def as_lines(steps: list[Step]) -> list[str]:
    lines = [
        f"  {step.action:<10}  {step.name}" + (f", after {listing(step.after)}" if step.after else "") for step in steps
    ]
    more = len(lines) - _MOST_DRAWN
    return ["Steps:", *lines[:_MOST_DRAWN], *([f"  and {more} more"] if more > 0 else [])] if lines else []


def as_mermaid(steps: list[Step]) -> str | None:
    if not steps or len(steps) > _MOST_DRAWN:
        return None
    nodes = {step.name: f"s{index}" for index, step in enumerate(steps)}
    lines = ["```mermaid", "flowchart LR"]
    for step in steps:
        node, name = nodes[step.name], re.sub("[^A-Za-z0-9.-]", "-", step.name)
        lines.append(f'  {node}["{name}<br>{step.action}"]')
        lines += (f"  {nodes[other]} --> {node}" for other in step.after)
        if step.action in _FILLS:
            lines.append(f"  style {node} fill:{_FILLS[step.action]},color:#000")
    return "\n".join([*lines, "```"])
