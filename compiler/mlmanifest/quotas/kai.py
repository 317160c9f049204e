"""KAI's queues. Any job must fit under `limit`, and one that cannot be preempted under `quota` too."""

from collections.abc import Iterator

from mlmanifest.documents.nodes import Map
from mlmanifest.kube.gpus import NVIDIA_GPU
from mlmanifest.kube.quantity import ONE, amount
from mlmanifest.kube.queueing import KAI
from mlmanifest.quotas.asks import Ask, PodAsk
from mlmanifest.quotas.gate import Account, Holder, Usage
from mlmanifest.quotas.objects import KAI_QUEUE, PRIORITY, name_of
from mlmanifest.quotas.queue_trees import Cap, TreeQueue

_UNITS = {"gpu": (NVIDIA_GPU, ONE), "cpu": ("cpu", ONE // 1000), "memory": ("memory", ONE * 10**6)}
"""For each key of a queue's `resources`, the resource that it counts and the nanos of its unit."""
_SHIPPED_PRIORITIES = {"train": 50, "build-preemptible": 75, "build": 100, "inference": 125}
_NEVER_PREEMPTED = 100


class KaiQueue(TreeQueue):
    kind, keeper, parent_field, made_at_install = KAI_QUEUE, KAI, "parentQueue", "default-queue"

    def _bounds(self, queue: Map, field: str) -> Iterator[Cap]:
        """Yield a queue's `limit` or its `quota` of each resource. One that is left out is 0, and -1 is none."""
        for key, (resource, unit) in _UNITS.items():
            entry = queue["spec"].child("resources").child(key)
            if (most := amount(entry.get(field)).nanos) >= 0:
                why = "" if field in entry else f", as it sets no {field} of {key}"
                yield Cap(name_of(queue), resource, most * unit // ONE, entry.where(field), why)

    def caps(self, queue: Map, ask: Ask | None) -> Iterator[Cap]:
        yield from self._bounds(queue, "limit")
        if not (ask and ask.ticket):
            return
        stated, name = ask.ticket.is_preemptible, ask.ticket.priority or ""
        if stated is False or (stated is None and (self.priority_of(ask) or 0) >= _NEVER_PREEMPTED):
            is_certain = stated is False or self.quotas.get(PRIORITY, name)
            doubt = "" if is_certain else f"if the priority '{name}' is as KAI ships it"
            why = " to work that cannot be preempted"
            yield from (cap._replace(why=why + cap.why, doubt=doubt) for cap in self._bounds(queue, "quota"))

    def shares(self) -> Iterator[Cap]:
        return (cap for cap in self._bounds(self.item, "quota") if cap.resource == NVIDIA_GPU)

    def counted(self, pods: PodAsk, requests: dict[str, int]) -> dict[str, int]:
        whole = sum(size for name, size in requests.items() if name.endswith("/gpu")) + sum(pods.claims.values()) * ONE
        gpus = whole or amount(pods.template["metadata"].get("gpu-fraction")).nanos
        return {"cpu": requests.get("cpu", 0), "memory": requests.get("memory", 0), NVIDIA_GPU: gpus}

    def priority_of(self, ask: Ask) -> int | None:
        name = (ask.ticket and ask.ticket.priority) or ""
        known = self.quotas.priority_of(name, PRIORITY)
        return _SHIPPED_PRIORITIES.get(name) if known is None else known

    def may_preempt(self, ask: Ask, holder: Holder, used: Usage) -> bool:
        own = self.priority_of(ask)
        is_lower = own is not None and holder.priority is not None and holder.priority < min(own, _NEVER_PREEMPTED)
        return is_lower and bool(holder.usage[Account(self.keeper, self.name, NVIDIA_GPU)])
