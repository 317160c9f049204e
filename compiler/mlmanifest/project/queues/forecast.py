"""Which new work starts at once, waits or would preempt, if it came now. When a wait ends cannot be computed."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from mlmanifest.project.queues.live import LiveQuotas
from mlmanifest.project.queues.work import Work
from mlmanifest.quotas.asks import Ask
from mlmanifest.quotas.gate import Gate, Holder, Refusal, Usage
from mlmanifest.quotas.objects import RESOURCE_QUOTA
from mlmanifest.quotas.verdicts import gates_for, never

Outcome = Literal["starts", "preempts", "waits", "partly", "never", "later", "unknown"]


class Outlook(NamedTuple):
    work: Work
    outcome: Outcome
    gates: list[Gate]
    charge: Usage
    """What it is charged, now or once it has room."""
    victims: Sequence[Holder] = ()


class Forecast:
    """The cluster's quotas, as new work comes to them piece by piece."""

    def __init__(self, live: LiveQuotas, leaving: Iterable[Ask]) -> None:
        """Start from a dump. `leaving` are the runs and servers that the same sync deletes or replaces."""
        self.live, self.quotas = live, live.quotas
        self._leaving = [live.located(ask) for ask in leaving]
        names = {(ask.namespace, job) for ask in self._leaving for job in ask.jobs}
        self._gone = [holder for holder in live.holders if {holder[:2], ("", holder.name)} & names]
        self._holders = [holder for holder in live.holders if holder not in self._gone]
        self._taken, self._preempted = Usage(), Usage()
        self._freed = sum((holder.usage for holder in self._gone), self._of_unlisted_servers())
        self._blocked: set[str] = set()
        """The lines in which new work waits."""

    def _of_unlisted_servers(self) -> Usage:
        """Return the charge of the servers that leave. Kueue lists their pods, and not them."""
        known = {holder.name for holder in self._gone}
        servers = [ask for ask in self._leaving if ask.lifetime == "service" and known.isdisjoint(ask.jobs)]
        return sum((idle_charge(ask, gates_for(ask, self.quotas)) for ask in servers), Usage())

    def outlooks(self, work: Iterable[Work]) -> list[Outlook]:
        """Return the outlook of each piece. Those of one priority are taken to come in the order of their names."""
        gated = [(item, gates_for(self.live.located(item.ask), self.quotas)) for item in work]
        gated.sort(key=lambda pair: (-((pair[1] and pair[1][0].priority_of(pair[0].ask)) or 0), pair[0].name))
        return [self._outlook(item, self.live.located(item.ask), gates) for item, gates in gated]

    def _outlook(self, work: Work, ask: Ask, gates: list[Gate]) -> Outlook:
        result = Outlook(work, "unknown", gates, sum((_asked_of(gate, ask) for gate in gates), Usage()))
        counting = [gate for gate in gates if gate.is_live]
        if any(refusal and not refusal.doubt for refusal in (never(gate, ask, Usage()) for gate in gates)):
            return result._replace(outcome="never")
        if work.is_scheduled or work.starts_later:
            return result._replace(outcome="later")
        if work.is_there or not counting:
            return result
        charge, victims = Usage(), list[Holder]()
        for gate in counting:
            # What is freed goes first to those that wait already.
            ahead = gate.waiting_ahead(ask, self._holders, self._gone)
            used = _less(gate.live_usage() + self._taken, self._preempted, Usage() if ahead else self._freed)
            if gate.keeps_order and (ahead or gate.line in self._blocked):
                return result._replace(outcome="waits")
            found, own = self._admitted(gate, ask, _less(used, *(holder.usage for holder in victims)))
            if isinstance(found, Refusal):
                self._blocked.add(gate.line)
                part = _pods_that_fit(gate, ask, used) if gate.keeper == RESOURCE_QUOTA.name else Usage()
                self._taken += part
                return result._replace(outcome="partly" if part else "waits")
            charge, victims = charge + found, victims + own
        self._taken += charge
        for holder in victims:
            self._preempted += holder.usage
            self._holders.remove(holder)
        is_sure = gates[0].is_live or not gates[0].is_queue
        others = idle_charge(ask, [gate for gate in gates if not gate.is_live])
        return Outlook(
            work, "preempts" if victims else "starts" if is_sure else "unknown", gates, charge + others, victims
        )

    def _admitted(self, gate: Gate, ask: Ask, used: Usage) -> tuple[Usage | Refusal, list[Holder]]:
        """Return what a gate charges for an ask now, and the fewest holders that it would stop for that."""

        def charge(stopped: Iterable[Holder]) -> Usage | Refusal:
            return gate.charge(ask, _less(used, *(holder.usage for holder in stopped)))

        victims: list[Holder] = []
        found, rest = charge(victims), used
        holding = (holder for holder in self._holders if holder.usage) if isinstance(found, Refusal) else ()
        for holder in sorted(holding, key=gate.preemption_order):
            if isinstance(found, Refusal) and gate.may_preempt(ask, holder, rest):
                victims.append(holder)
                found = gate.charge(ask, rest := _less(rest, holder.usage))
        if isinstance(found, Refusal):
            return found, []
        victims = _fewest(victims, lambda stopped: not isinstance(charge(stopped), Refusal))
        return charge(victims), victims


def _less(used: Usage, *freed: Usage) -> Usage:
    return used - sum(freed, Usage())


def _fewest(victims: list[Holder], is_enough: Callable[[list[Holder]], bool]) -> list[Holder]:
    for holder in reversed(victims[:-1]):
        if is_enough(others := [other for other in victims if other is not holder]):
            victims = others
    return victims


def _pods_that_fit(gate: Gate, ask: Ask, used: Usage) -> Usage:
    """Return the charge of those pods with GPUs that a gate takes one by one, while that much is in use."""
    taken = Usage()
    for pods in (pods for pods in ask.working if pods.gpus):
        single = ask.with_pods([pods.times(1)])._replace(objects={})
        for _ in range(pods.pods):
            if isinstance(found := gate.charge(single, used + taken), Refusal):
                break
            taken += found
    return taken


def _asked_of(gate: Gate, ask: Ask) -> Usage:
    """Return a gate's charge for all of an ask on an idle cluster, even if it admits only some of its pods at once."""
    if not isinstance(whole := gate.charge(ask, Usage()), Refusal):
        return whole
    least = gate.essentials(ask)[-1]
    pods, fewest = (sum(own.pods for own in part.working) for part in (ask, least))
    return Usage({account: size * pods // fewest for account, size in idle_charge(least, [gate]).items() if fewest})


def idle_charge(ask: Ask, gates: Iterable[Gate]) -> Usage:
    """Return what those of these gates that admit an ask on an idle cluster charge for it."""
    return sum((found for gate in gates if not isinstance(found := gate.charge(ask, Usage()), Refusal)), Usage())
