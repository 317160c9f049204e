"""The gates that an ask must pass, and what they say of it on an idle cluster."""

from collections.abc import Iterator
from typing import NamedTuple

from mlmanifest.diagnostics import Code, some
from mlmanifest.kube.queueing import KAI, KUEUE, VOLCANO
from mlmanifest.quotas.asks import Ask, PodAsk
from mlmanifest.quotas.gate import Gate, Refusal, Usage
from mlmanifest.quotas.kai import KaiQueue
from mlmanifest.quotas.kueue import KueueQueue, home_of
from mlmanifest.quotas.limit_ranges import LimitRanges
from mlmanifest.quotas.objects import LIMIT_RANGE, RESOURCE_QUOTA, Quotas
from mlmanifest.quotas.resource_quotas import ResourceQuota
from mlmanifest.quotas.totals import Total
from mlmanifest.quotas.volcano import VolcanoQueue

_QUEUES = {KUEUE: KueueQueue.named, VOLCANO: VolcanoQueue.named, KAI: KaiQueue.named}


class Verdict(NamedTuple):
    """What the owner of an ask must be told."""

    code: Code
    message: str
    fix: str
    topics: tuple[str, ...]
    pods: PodAsk | None


def gates_for(ask: Ask, quotas: Quotas) -> list[Gate]:
    """Return the gates that an ask must pass, with its queue first."""
    namespace, ticket = ask.namespace or home_of(ask, quotas), ask.ticket
    gates: list[Gate] = []
    if ticket and ticket.is_honoured_with(quotas.cluster.queues.features):
        gates.append(_QUEUES[ticket.scheduler](quotas, ticket.queue, namespace))
    if quotas.within(LIMIT_RANGE, namespace):
        gates.append(LimitRanges(quotas, namespace))
    gates += (ResourceQuota(quotas, item, namespace) for item in quotas.within(RESOURCE_QUOTA, namespace))
    types = (quotas.cluster.gpu_types.get(name) for name in dict.fromkeys(pods.gpu_type or "" for pods in ask.pod_sets))
    return [*gates, *(Total(quotas, gpu) for gpu in types if gpu and gpu.total is not None)]


def never(gate: Gate, ask: Ask, used: Usage) -> Refusal | None:
    """Return why a gate does not admit even the least of an ask, while that much is in use."""
    found = (gate.charge(part, used) for part in gate.essentials(ask))
    return min((item for item in found if isinstance(item, Refusal)), key=lambda item: bool(item.doubt), default=None)


def verdicts_on(ask: Ask, quotas: Quotas, doubt: str = "") -> list[Verdict]:
    """Return what keeps an ask from ever being admitted. If nothing does, return what it still falls short of.

    `doubt` is a clause that could lift any refusal.
    """
    gates = gates_for(ask, quotas)
    # Kueue repeats some checks of the API server, whose own gates come later and so are the ones that are named.
    refusals = {refusal.message: (gate, refusal) for gate in gates if (refusal := never(gate, ask, Usage()))}
    final = [_final(gate, ask, it._replace(doubt=it.doubt or doubt)) for gate, it in refusals.values()]
    return final or [verdict for gate in gates for verdict in _caveats(gate, ask)]


def _final(gate: Gate, ask: Ask, refusal: Refusal) -> Verdict:
    message, fix, topics, pods, doubt = refusal
    takers = [f"'{other.name}'" for other in gate.siblings() if not never(other, ask, Usage())]
    if takers:
        fix += (
            f"; or use {'the queue' if len(takers) == 1 else 'one of the queues'} {some(takers)}, which would take it"
        )
    outcome = "it would wait for ever" if gate.is_queue else "it would never run whole"
    outcome = "it would be refused" if not ask.pod_sets else outcome
    outcome += ", and so would all behind it" if gate.keeps_order else ""
    message = f"{message}, so {outcome}" + (f", {doubt}" if doubt else "")
    return Verdict(gate.codes[bool(doubt)], message, fix, topics, pods)


def _caveats(gate: Gate, ask: Ask) -> Iterator[Verdict]:
    if isinstance(refusal := gate.charge(ask, Usage()), Refusal):
        message = f"{refusal.message}, so only some of its pods can run at once"
        yield Verdict(Code.PARTLY_ADMITTED, message + (f", {refusal.doubt}" if refusal.doubt else ""), *refusal[1:4])
    elif borrowed := gate.borrowing(ask):
        message = f"{borrowed.message}, so it runs only by borrowing, and may be stopped when the lender needs it"
        yield Verdict(Code.ONLY_BY_BORROWING, message, f"save checkpoints, or {borrowed.fix}", *borrowed[2:4])
