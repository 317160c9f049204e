"""Each queue as a reviewer sees it: its GPUs in use and asked for, who holds them, and what becomes of new work."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mlmanifest.kube.quantity import ONE
from mlmanifest.project.queues.forecast import Forecast, Outlook
from mlmanifest.project.queues.live import LiveQuotas
from mlmanifest.project.queues.work import Order, Work
from mlmanifest.quotas.asks import Ask
from mlmanifest.quotas.crowding import admitted, held_by_servers
from mlmanifest.quotas.gate import Gate, Meter, Usage
from mlmanifest.quotas.verdicts import gates_for


class Gpus(NamedTuple):
    """One kind of GPU in one queue. A number that is not known, or has no bound, is None."""

    resource: str
    flavor: str
    quota: int | None
    ceiling: int | None
    """The most that the queue can have, with what it may borrow."""
    in_use: int | None
    free: int | None
    asked: int
    """The most that the new work holds at one time, if nothing holds it back."""
    holders: list[tuple[str, int]]
    """The jobs that are known to hold some, each with its namespace, and with the largest first."""


class Sweep(NamedTuple):
    spec: str
    runs: int
    gpus: int
    """The GPUs of its largest run."""
    fewest_gpus: int
    at_a_time: int
    """How many of its runs the limits admit together, if only the project's own servers use them."""


class QueueView(NamedTuple):
    gate: Gate
    gpus: list[Gpus]
    asked: int
    """The most GPUs that the new work asks of it at one time, of any kind."""
    sweeps: list[Sweep]
    outlooks: list[Outlook]

    @property
    def preempted(self) -> int:
        """Return the GPUs of the jobs that its new work would stop."""
        resources = {gpus.resource for gpus in self.gpus}
        victims = (holder for outlook in self.outlooks for holder in outlook.victims)
        return sum(holder.amount_of(self.gate.keeper, resources) for holder in victims) // ONE


def views_of(
    work: Sequence[Work], order: Order, live: LiveQuotas, leaving: Sequence[Ask], staying: Sequence[Ask]
) -> list[QueueView]:
    """Return a view of each limit that new work meets, and of each of the `staying` jobs that a dump has."""
    quotas, outlooks = live.quotas, Forecast(live, leaving).outlooks(work)
    gates: dict[tuple[str, str], Gate] = {}
    for ask in {(ask.namespace, ask.ticket): ask for ask in map(live.located, staying)}.values():
        gates |= {(gate.keeper, gate.label): gate for gate in gates_for(ask, quotas) if gate.is_live}
    by_gate: dict[tuple[str, str], list[Outlook]] = {key: [] for key in gates}
    for outlook in outlooks:
        for gate in outlook.gates:
            gates.setdefault(key := (gate.keeper, gate.label), gate)
            by_gate.setdefault(key, []).append(outlook)
    servers = held_by_servers([live.located(ask) for ask in (*staying, *(item.ask for item in work))], quotas)
    views = [_view(gates[key], own, order, live, servers) for key, own in by_gate.items()]
    views = [view for view in views if view.gpus or view.gate.is_queue or view.outlooks]
    return sorted(views, key=lambda view: (not view.gate.is_queue, view.gate.keeper, view.gate.label))


def _view(gate: Gate, outlooks: list[Outlook], order: Order, live: LiveQuotas, servers: Usage) -> QueueView:
    used, work = gate.live_usage(), [outlook.work for outlook in outlooks]
    charges = {outlook.work.name: outlook.charge for outlook in outlooks}
    meters = list(gate.meters(used)) or list(gate.meters(sum(charges.values(), used)))

    def gpus(meter: Meter) -> Gpus:
        account = meter.account
        held = ((f"{it.namespace}/{it.name}", _whole(it.usage[account])) for it in live.holders if it.usage[account])
        return Gpus(
            account.resource.removeprefix("requests."),
            account.flavor,
            meter.quota and meter.quota // ONE,
            meter.ceiling and meter.ceiling // ONE,
            _whole(used[account]) if gate.is_live else None,
            max(meter.free, 0) // ONE if gate.is_live and meter.free is not None else None,
            order.peak(work, lambda item: _whole(charges[item.name][account])),
            sorted(held, key=lambda pair: (-pair[1], pair[0])),
        )

    own = [
        outlook
        for outlook in outlooks
        if (main := _main_gate(outlook)).keeper == gate.keeper and main.label == gate.label
    ]
    return QueueView(
        gate,
        [found for found in map(gpus, meters) if found.asked or found.in_use or found.ceiling],
        order.peak(work, lambda item: item.ask.gpus),
        list(_sweeps([outlook for outlook in own if outlook.outcome != "never"], live, servers)),
        [outlook for outlook in own if outlook.outcome != "unknown" and (gate.is_live or outlook.outcome != "later")],
    )


def _whole(nanos: int) -> int:
    return -(-nanos // ONE)


def _main_gate(outlook: Outlook) -> Gate:
    """Return the gate under which a piece of work is listed: its queue, or else the first that counts it."""
    counting = (
        gate for gate in outlook.gates if gate.is_queue or any(key.keeper == gate.keeper for key in outlook.charge)
    )
    return next(counting, outlook.gates[0])


def _sweeps(outlooks: Iterable[Outlook], live: LiveQuotas, servers: Usage) -> Iterable[Sweep]:
    by_spec: dict[str, list[Ask]] = {}
    for outlook in outlooks:
        if outlook.work.spec and any(
            meter.ceiling is not None for gate in outlook.gates for meter in gate.meters(Usage())
        ):
            by_spec.setdefault(outlook.work.spec, []).append(live.located(outlook.work.ask))
    for spec, asks in by_spec.items():
        used, count = servers, 0
        # The largest come first, so the number holds in whichever order they start.
        for ask in sorted(asks, key=lambda ask: -ask.gpus):
            if (charge := admitted(ask, live.quotas, used)) is None:
                break
            used, count = used + charge, count + 1
        if len(asks) > 1:
            yield Sweep(spec, len(asks), max(ask.gpus for ask in asks), min(ask.gpus for ask in asks), count)
