"""What a plan asks of the queues, and what that may cost."""

from collections.abc import Iterator
from typing import NamedTuple

from mlmanifest.documents.data import Json
from mlmanifest.kinds import kind_of
from mlmanifest.pipeline.run import Compilation
from mlmanifest.project.directory.state import State
from mlmanifest.project.plan.changes import Plan
from mlmanifest.project.queues.costs import Costs, costs_of
from mlmanifest.project.queues.live import LiveQuotas, with_dump
from mlmanifest.project.queues.views import QueueView, views_of
from mlmanifest.project.queues.work import Name, Order, Work, WorkReader
from mlmanifest.project.status.dump import Dump
from mlmanifest.project.status.standings import Standings
from mlmanifest.quotas.asks import Ask, asks_in


class Demand(NamedTuple):
    work: list[Work]
    live: LiveQuotas
    queues: list[QueueView]
    costs: Costs

    @property
    def has_limits(self) -> bool:
        """Return whether anything is known of the cluster's size, its quotas or its prices."""
        return self.live.quotas.has_limits or self.live.quotas.cluster.counts_gpus

    @property
    def is_worth_a_line(self) -> bool:
        """Return whether its costs say more than the table of changes does."""
        budgets = filter(None, (self.costs.once, self.costs.each_tick))
        is_bounded = any(budget.gpu_hours for budget in budgets)
        return bool(self.costs.gpus) and (self.has_limits or self.costs.is_sequential or is_bounded)


def demand_of(
    plan: Plan, old: State, new: State, compilation: Compilation, standings: Standings, dump: Dump | None
) -> Demand:
    assert compilation.quotas
    live, related = with_dump(compilation.quotas, dump), list(new.others.values())
    reader, states = WorkReader(compilation, related), {key[:2]: own.state for key, own in standings.items()}
    unfinished = {key[:2] for key in new.runs if states.get(key[:2]) != "finished"}
    started = {(change.namespace, change.name) for change in plan.changes if change.action == "start"}
    unsynced = {key[:2] for key in new.runs if states.get(key[:2]) == "absent"} - started

    def run_work(names: set[Name]) -> Iterator[Work]:
        for run in (run for key, run in new.runs.items() if key[:2] in names):
            is_there = states.get((run.namespace, run.name), "absent") not in ("absent", "unknown")
            is_later = any((run.namespace, name) in unfinished for name in run.after)
            yield from (
                item._replace(starts_later=is_later, is_there=is_there)
                for item in reader.work_of(run.file, run.objects)
            )

    def asks(objects: list[Json]) -> list[Ask]:
        return asks_in(objects, related, new.devices)

    servers = [
        {key: item for key, item in state.others.items() if kind_of(item).lifetime == "service"} for state in (old, new)
    ]
    same = {key for key, item in servers[1].items() if key in servers[0] and asks([item]) == asks([servers[0][key]])}
    files = {(item.namespace, item.name, item.kind): item.file for item in compilation.result.manifests}
    work = [
        *run_work(started),
        *(
            item
            for key in sorted(servers[1].keys() - same)
            for item in reader.work_of(files.get(key, ""), [new.others[key]])
        ),
    ]
    order = Order.of(work, ((run.namespace, run.name, run.after) for run in new.runs.values()))
    leaving, staying = list[Ask](), list[Ask]()
    if live.quotas.has_limits or live.quotas.cluster.counts_gpus:
        leaving += (
            ask for key, run in old.runs.items() if key not in new.runs for ask in asks([*run.objects, *run.embedded])
        )
        leaving += asks([item for key, item in servers[0].items() if key not in same])
        staying += (item.ask for key in sorted(same) for item in reader.work_of(files.get(key, ""), [new.others[key]]))
        kept = (run for key, run in new.runs.items() if dump and key[:2] not in started)
        staying += (item.ask for run in kept for item in reader.work_of(run.file, run.objects))
    coming = [*work, *(run_work(unsynced) if live.quotas.has_limits else ())]
    return Demand(
        work, live, views_of(coming, order, live, leaving, staying), costs_of(work, order, live.quotas.cluster)
    )
