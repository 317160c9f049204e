"""Volcano's queues, as its plugins `proportion` and `capacity` bound them."""

from collections.abc import Iterator

from mlmanifest.documents.nodes import Map
from mlmanifest.kube.quantity import ONE, amount
from mlmanifest.kube.queueing import VOLCANO
from mlmanifest.quotas.asks import Ask
from mlmanifest.quotas.gate import Refusal
from mlmanifest.quotas.objects import VOLCANO_QUEUE, name_of, origin
from mlmanifest.quotas.queue_trees import Cap, TreeQueue
from mlmanifest.quotas.totals import AUTOSCALER

_FLAT, _OF_TREES = "proportion", "capacity"


class VolcanoQueue(TreeQueue):
    kind, keeper, parent_field, made_at_install = VOLCANO_QUEUE, VOLCANO, "parent", "default"

    def _has_plugin(self, *names: str) -> bool | None:
        plugins = self.quotas.cluster.queues.features
        return None if plugins is None else not set(names).isdisjoint(plugins)

    def obstacle(self) -> Refusal | None:
        status = self.item.child("status")
        if (state := status.get("state", "Open")) in ("Closed", "Closing"):
            message = f"{self.title} is {state} ({origin(status.where('state'))})"
            return Refusal(message, "have its owner open it")
        return super().obstacle()

    def caps(self, queue: Map, ask: Ask | None) -> Iterator[Cap]:
        is_own = queue is self.item
        if (is_on := self._has_plugin(_OF_TREES, *([_FLAT] if is_own else []))) is False:
            return
        doubt = "" if is_own or is_on else f"if Volcano has its plugin {_OF_TREES}"
        capability = queue["spec"].child("capability")
        for resource, text in capability.items():
            if (most := amount(text).nanos) or resource not in ("cpu", "memory"):  # for these two, 0 means no cap
                yield Cap(name_of(queue), resource, most, capability.where(resource), doubt=doubt)
        if is_own:
            yield from self._left_by_guarantees()

    def _left_by_guarantees(self) -> Iterator[Cap]:
        """Yield what the cluster has of each kind of GPU beyond what is kept for other queues."""
        cluster, parents = self.quotas.cluster, {item["spec"].get("parent") for item in self.quotas.all(self.kind)}
        others = (item for item in self.quotas.all(self.kind) if item is not self.item and name_of(item) not in parents)
        kept = [item["spec"].child("guarantee").child("resource") for item in others]
        own = self.item["spec"].child("guarantee").child("resource")
        for resource in sorted({name for amounts in kept for name in amounts}):
            if (total := cluster.most_of(resource)) is not None:
                left = total * ONE - sum(amount(amounts.get(resource)).nanos for amounts in kept)
                at = next(amounts.where(resource) for amounts in kept if resource in amounts)
                why, doubt = ", as the rest is guaranteed to others", "" if cluster.has_fixed_size else AUTOSCALER
                yield Cap(self.name, resource, max(left, amount(own.get(resource)).nanos), at, why, doubt)

    def shares(self) -> Iterator[Cap]:
        deserved = self.item["spec"].child("deserved")
        for resource, text in deserved.items() if self._has_plugin(_OF_TREES) is not False else ():
            yield Cap(self.name, resource, amount(text).nanos, deserved.where(resource))
