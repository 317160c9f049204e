"""What a project's own lasting pods and objects leave for its jobs: servers never end, and steps wait in pods."""

from collections import Counter
from collections.abc import Iterator, Sequence

from mlmanifest.diagnostics import Code, counted, some
from mlmanifest.quotas.asks import Ask
from mlmanifest.quotas.gate import Refusal, Usage
from mlmanifest.quotas.objects import RESOURCE_QUOTA, Quotas
from mlmanifest.quotas.verdicts import Verdict, gates_for, never


def admitted(ask: Ask, quotas: Quotas, used: Usage) -> Usage | None:
    """Return what all its gates charge for an ask while that much is in use, or None if one of them refuses it."""
    charged = Usage()
    for gate in gates_for(ask, quotas):
        if isinstance(found := gate.charge(ask, used), Refusal):
            return None
        charged += found
    return charged


def held_by_servers(asks: Sequence[Ask], quotas: Quotas) -> Usage:
    """Return what the servers among these asks hold for good. One that does not fit holds nothing."""
    held = Usage()
    for ask in asks:
        if ask.lifetime == "service":
            held += admitted(ask, quotas, held) or Usage()
    return held


def crowded_out(asks: Sequence[Ask], quotas: Quotas) -> Iterator[tuple[Ask, Verdict]]:
    """Yield each ask that is admitted on an idle cluster, and may never be beside what the others keep."""
    servers, held = [ask for ask in asks if ask.lifetime == "service" and ask.pod_sets], Usage()
    for index, ask in enumerate(servers):
        yield from _beside(ask, quotas, held, _servers(servers[:index]))
        held += admitted(ask, quotas, held) or Usage()
    waiting = [ask for ask in asks if ask.waiting_pods]
    awaited = {name for ask in waiting for name in ask.after}
    of_all = {namespace: _of_waiting(waiting, namespace, quotas) for namespace in {ask.namespace for ask in waiting}}
    for ask in asks:
        if ask.lifetime in ("run", "schedule"):
            # A first step may find all the waiting pods there before it.
            pods, use = (
                of_all.get(ask.namespace, (0, Usage())) if ask.name in awaited and not ask.after else (0, Usage())
            )
            others = [
                _servers(servers) if held else "",
                f"the {counted(pods, 'pod')} in which steps wait" if use else "",
            ]
            yield from _beside(ask, quotas, held + use, " and ".join(filter(None, others)))
    yield from _too_many_objects(asks, quotas)


def _servers(servers: Sequence[Ask]) -> str:
    return f"the server{'s' if len(servers) > 1 else ''} {some(ask.name for ask in servers)}"


def _of_waiting(waiting: Sequence[Ask], namespace: str, quotas: Quotas) -> tuple[int, Usage]:
    """Return the number of a namespace's pods that wait for steps, and what they are charged."""
    own = [ask for ask in waiting if ask.namespace == namespace]
    one = own[0].with_pods(pods for pods in own[0].pod_sets if pods.is_watcher)._replace(ticket=None, objects={})
    pods, each = sum(ask.waiting_pods for ask in own), admitted(one, quotas, Usage()) or Usage()
    return pods, Usage({account: size * pods for account, size in each.items()})


def _beside(ask: Ask, quotas: Quotas, used: Usage, others: str) -> Iterator[tuple[Ask, Verdict]]:
    for gate in gates_for(ask, quotas) if used else ():
        if never(gate, ask, used) and not never(gate, ask, Usage()):
            message = f"{gate.title} has no room for {ask.noun} beside {others}, so it may wait for ever"
            yield (
                ask,
                Verdict(Code.CROWDED_OUT, message, "ask for less in one of them, or have the quota raised", (), None),
            )


def _too_many_objects(asks: Sequence[Ask], quotas: Quotas) -> Iterator[tuple[Ask, Verdict]]:
    """Yield the last ask of a namespace whose objects together exceed a quota. A job counts until it is retired."""
    by_namespace: dict[str, list[Ask]] = {}
    for ask in asks:
        by_namespace.setdefault(ask.namespace, []).append(ask)
    for own in by_namespace.values():
        objects = Counter[str]()
        for ask in own:
            objects.update(ask.objects)
        whole = own[-1].with_pods(())._replace(ticket=None, objects=dict(objects))
        for gate in (gate for gate in gates_for(whole, quotas) if gate.keeper == RESOURCE_QUOTA.name):
            refusal = never(gate, whole, Usage())
            if refusal and not any(never(gate, whole._replace(objects=ask.objects), Usage()) for ask in own):
                message = f"with all else in its namespace, {refusal.message}, so some objects would be refused"
                fix = "retire the runs that have ended, ask for less, or have the quota raised"
                yield own[-1], Verdict(Code.CROWDED_OUT, message, fix, (), None)
