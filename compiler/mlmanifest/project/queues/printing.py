"""Queues and costs as lines for a person, and as data.

Names come from specs and dumps, so each goes through the caller's `show`, which keeps it text.
"""

from collections.abc import Callable, Iterator, Sequence
from decimal import ROUND_CEILING, Decimal
from typing import Any, NamedTuple

from mlmanifest.diagnostics import counted, listing, some
from mlmanifest.project.queues.costs import Budget, Costs
from mlmanifest.project.queues.forecast import Outlook
from mlmanifest.project.queues.views import Gpus, QueueView, Sweep

Show = Callable[[str], str]
_WIDTH, _MOST_HOLDERS, _MOST_SWEEPS = 20, 5, 5
_OUTCOMES = {
    "starts": "Starts at once",
    "preempts": "Starts by preempting",
    "waits": "Waits",
    "partly": "Gets only some of its pods, which hold their GPUs",
    "never": "Is never admitted",
    "later": "Comes later",
}


class Paragraph(NamedTuple):
    head: str
    details: list[str]


def bar(gpus: Gpus) -> str:
    """Return `#` for what is in use, `+` for what is asked for, and `.` for the rest. A `|` marks a quota passed."""
    in_use, quota = gpus.in_use or 0, gpus.quota or 0
    scale = max(quota, in_use + gpus.asked, 1)
    used, asked = (-(-size * _WIDTH // scale) for size in (in_use, in_use + gpus.asked))
    used = min(used, asked - 1) if gpus.asked else used
    cells = ("#" * used + "+" * (asked - used)).ljust(_WIDTH, ".")
    mark = quota * _WIDTH // scale
    return f"[{cells[:mark]}|{cells[mark:]}]" if quota < scale else f"[{cells}]"


def _figures(gpus: Gpus) -> str:
    figures = [f"{gpus.in_use:,} in use"] if gpus.in_use is not None else []
    figures += [f"{gpus.asked:,} asked for"] if gpus.asked else []
    if gpus.quota is not None:
        borrowed = "no limit" if gpus.ceiling is None else f"{gpus.ceiling:,}"
        figures.append(f"{gpus.quota:,} in all" + (f" ({borrowed} by borrowing)" if gpus.ceiling != gpus.quota else ""))
    return listing(figures + ([f"{gpus.free:,} free"] if gpus.free is not None else []))


def _gpu_lines(gpus: Gpus, name: str, show: Show) -> Iterator[str]:
    yield f"{name}: " + (f"{show(bar(gpus))} " if gpus.quota is not None else "") + _figures(gpus)
    named = gpus.holders[:_MOST_HOLDERS]
    if named:
        rest = (gpus.in_use or 0) - sum(count for _, count in named)
        held = [f"{show(holder)} ({count:,})" for holder, count in named] + ([f"others ({rest:,})"] if rest > 0 else [])
        yield f"Held by {listing(held)}."


def _sweep_line(sweep: Sweep, show: Show) -> str:
    span, hedge = (f"{sweep.fewest_gpus:,} to ", "at least ") if sweep.fewest_gpus < sweep.gpus else ("", "")
    size = f" of {span}{counted(sweep.gpus, 'GPU')}" if sweep.gpus else ""
    pace = "all at once" if sweep.at_a_time == sweep.runs else f"{hedge}{sweep.at_a_time:,} at a time"
    return f"{show(sweep.spec)}: {sweep.runs:,} runs{size}, {pace}."


def _outlook_lines(outlooks: Sequence[Outlook], show: Show) -> Iterator[str]:
    for outcome, words in _OUTCOMES.items():
        if own := [outlook for outlook in outlooks if outlook.outcome == outcome]:
            victims = {f"{holder.namespace}/{holder.name}" for outlook in own for holder in outlook.victims}
            whom = f" {show(some(victims))}" if victims else ""
            yield f"{words}{whom}: {show(some(outlook.work.ask.name for outlook in own))}."


def paragraph_of(view: QueueView, show: Show) -> Paragraph:
    gate, details = view.gate, list[str]()
    for gpus in view.gpus:
        kind = gpus.flavor if len({other.resource for other in view.gpus}) == 1 else f"{gpus.resource} {gpus.flavor}"
        details += _gpu_lines(gpus, f"GPUs of {show(kind.strip())}" if len(view.gpus) > 1 else "GPUs", show)
    details += [f"Waiting already: {counted(view.gate.waiting, 'job')}."] if view.gate.waiting else []
    details += (_sweep_line(sweep, show) for sweep in view.sweeps[:_MOST_SWEEPS])
    return Paragraph(f"{gate.heading} {show(gate.label)}", [*details, *_outlook_lines(view.outlooks, show)])


def as_lines(views: Sequence[QueueView], show: Show) -> list[str]:
    paragraphs = (paragraph for view in views if (paragraph := paragraph_of(view, show)).details)
    return [line for head, details in paragraphs for line in (f"{head}:", *(f"  {detail}" for detail in details))]


def _rounded(number: Decimal, places: str = "0.01") -> Decimal:
    return number.quantize(Decimal(places), ROUND_CEILING)


def _budget(budget: Budget, money: Callable[[Decimal], str]) -> str:
    hours = f"{_rounded(budget.gpu_hours or Decimal(0), '0.1'):,f}".removesuffix(".0")
    return f"{hours} GPU-hours" + ("" if budget.cost is None else f" and {money(budget.cost)}")


def cost_line(costs: Costs, views: Sequence[QueueView], show: Show) -> str:
    """Return what the new work holds at its peak, and the most that it can cost."""

    def money(amount: Decimal) -> str:
        return f"{_rounded(amount):,f} {costs.currency.replace('$', show('$'))}".strip()

    hourly = "" if costs.hourly is None else f", for {money(costs.hourly)} an hour"
    beyond = (it.ceiling is not None and it.asked > it.ceiling for view in views for it in view.gpus)
    proviso = ", if the limits let it all run" if any(beyond) else ""
    sentences = [f"New work: at most {counted(costs.gpus, 'GPU')} at once{hourly}{proviso}."]
    if costs.once and costs.once.gpu_hours is not None:
        sentences.append(f"Deadlines and retries allow {_budget(costs.once, money)}.")
    if costs.each_tick and costs.each_tick.gpu_hours is not None:
        sentences.append(f"Each tick of the schedules may take {_budget(costs.each_tick, money)}.")
    sentences += [f"No deadline ends {show(some(costs.endless))}."] if costs.endless else []
    sentences += [f"Servers never end: {show(some(costs.servers))}."] if costs.servers else []
    sentences += [f"The profile has no price for GPUs {show(some(costs.unpriced))}."] if costs.unpriced else []
    return " ".join(sentences)


def _number(number: Decimal | None) -> float | None:
    return None if number is None else float(_rounded(number))


def costs_as_data(costs: Costs) -> dict[str, Any]:
    return {
        "gpuHours": _number(costs.whole.gpu_hours),
        "cost": _number(costs.whole.cost),
        "peakGpus": costs.gpus,
        "costPerHour": _number(costs.hourly),
        "currency": costs.currency or None,
    }


def _sum(numbers: list[int | None]) -> int | None:
    return sum(number or 0 for number in numbers) if numbers and None not in numbers else None


def _gpus_as_data(gpus: Gpus) -> dict[str, Any]:
    holders = [{"name": name, "gpus": count} for name, count in gpus.holders]
    numbers = {
        "quota": gpus.quota,
        "ceiling": gpus.ceiling,
        "inUse": gpus.in_use,
        "free": gpus.free,
        "asked": gpus.asked,
    }
    return {"resource": gpus.resource, "flavor": gpus.flavor or None, **numbers, "holders": holders}


def view_as_data(view: QueueView) -> dict[str, Any]:
    flavors = list(map(_gpus_as_data, view.gpus))
    sums = {key: _sum([flavor[key] for flavor in flavors]) for key in ("quota", "ceiling", "inUse", "free")}
    return {
        "name": view.gate.name,
        "namespace": view.gate.label.rpartition("/")[0] or None,
        "kind": view.gate.keeper,
        **sums,
        "asked": view.asked if view.gate.is_queue else sum(gpus.asked for gpus in view.gpus),
        "waiting": view.gate.waiting,
        "flavors": flavors,
        "sweeps": [{"spec": it.spec, "runs": it.runs, "gpus": it.gpus, "atATime": it.at_a_time} for it in view.sweeps],
        "runs": [
            {
                "name": outlook.work.ask.name,
                "outlook": outlook.outcome,
                "preempts": [f"{holder.namespace}/{holder.name}" for holder in outlook.victims],
            }
            for outlook in view.outlooks
        ],
    }
