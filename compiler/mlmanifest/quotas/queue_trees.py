"""What the queues of Volcano and KAI have in common: each has a cap, and so has each queue above it."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mlmanifest.diagnostics import Position
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.quantity import amount
from mlmanifest.quotas.asks import Ask, PodAsk
from mlmanifest.quotas.gate import Account, Gate, Meter, Refusal, Usage, blamed, number, shown
from mlmanifest.quotas.limit_ranges import filled, requests_of
from mlmanifest.quotas.objects import QuotaKind, Quotas, name_of, origin
from mlmanifest.quotas.unseen import UnseenQueue, absent


class Cap(NamedTuple):
    """The most of one resource that a queue gives."""

    queue: str
    resource: str
    most: int
    at: Position
    why: str = ""
    """A clause that says why it applies to this job, if it does not to all."""
    doubt: str = ""


class TreeQueue(Gate):
    kind: QuotaKind
    parent_field: str
    made_at_install: str
    """The queue that the scheduler makes for itself, and that no repository need have."""

    def __init__(self, quotas: Quotas, item: Map, namespace: str) -> None:
        self.quotas, self.item, self.namespace = quotas, item, namespace
        self.name, self.title, self.is_live = name_of(item), f"the queue '{name_of(item)}'", quotas.is_live(item)

    @classmethod
    def named(cls, quotas: Quotas, name: str, namespace: str) -> Gate:
        if item := quotas.get(cls.kind, name):
            return cls(quotas, item, namespace)
        known = list(map(name_of, quotas.all(cls.kind)))
        is_absent = (
            quotas.is_whole and known and name not in (cls.made_at_install, *(quotas.cluster.queues.names or ()))
        )
        usable = [name_of(item) for item in quotas.all(cls.kind) if not cls(quotas, item, namespace).obstacle()]
        return UnseenQueue(cls.keeper, name, absent(name, "among the quotas", usable) if is_absent else None)

    @abstractmethod
    def caps(self, queue: Map, ask: Ask | None) -> Iterable[Cap]:
        """Return the caps that this queue or one above it has for an ask, or for any."""

    @abstractmethod
    def shares(self) -> Iterable[Cap]:
        """Return how much is the queue's own. What it has beyond that can be taken back."""

    def counted(self, pods: PodAsk, requests: dict[str, int]) -> dict[str, int]:
        """Return what the scheduler counts of one pod with these requests."""
        return requests

    def obstacle(self) -> Refusal | None:
        if any(item["spec"].get(self.parent_field) == self.name for item in self.quotas.all(self.kind)):
            return Refusal(f"{self.title} has queues below it, and only those take jobs", "name another queue")
        return None

    def lineage(self) -> list[Map]:
        """Return this queue and those above it."""
        found = [self.item]
        while (
            parent := self.quotas.get(self.kind, found[-1]["spec"].get(self.parent_field, ""))
        ) and parent not in found:
            found.append(parent)
        return found

    def _beyond(self, ask: Ask, caps: Iterable[Cap], used: Usage, verb: str) -> Usage | Refusal:
        specs = ((pods, filled(pods.spec, self.quotas, self.namespace)) for pods in ask.together if not pods.is_watcher)
        charges, asked = [(pods, self.counted(pods, requests_of(spec))) for pods, spec in specs], Counter[str]()
        for pods, each in charges:
            asked.update({name: size * pods.pods for name, size in each.items()})
        caps = sorted(caps, key=lambda cap: (bool(cap.doubt), cap.resource in ("cpu", "memory"), cap.most))
        for cap in caps:
            if (size := asked.get(cap.resource)) and size + used[
                Account(self.keeper, cap.queue, cap.resource)
            ] > cap.most:
                whose = self.title if cap.queue == self.name else f"'{cap.queue}', above {self.title},"
                what, most = shown(cap.resource, size, self.quotas.cluster.devices), number(cap.resource, cap.most)
                message = f"{ask.noun} asks for {what}, but {whose} {verb} {most}{cap.why} ({origin(cap.at)})"
                least = min(other.most for other in caps if other.resource == cap.resource)
                refusal = Refusal(message, "" if least else "have its owner give it some", doubt=cap.doubt)
                sizes = [(pods, each.get(cap.resource, 0)) for pods, each in charges]
                return blamed(refusal, sizes, cap.resource, least, self.quotas.cluster.devices)
        names = map(name_of, self.lineage())
        return Usage({Account(self.keeper, name, resource): size for name in names for resource, size in asked.items()})

    def charge(self, ask: Ask, used: Usage) -> Usage | Refusal:
        caps = (cap for queue in self.lineage() for cap in self.caps(queue, ask))
        return self.obstacle() or self._beyond(ask, caps, used, "gives at most")

    def borrowing(self, ask: Ask) -> Refusal | None:
        found = self._beyond(ask, self.shares(), Usage(), "has a share of")
        return found if isinstance(found, Refusal) else None

    def siblings(self) -> Iterator[Gate]:
        return (
            type(self)(self.quotas, item, self.namespace)
            for item in self.quotas.all(self.kind)
            if item is not self.item
        )

    def meters(self, used: Usage) -> Iterator[Meter]:
        caps = [cap for queue in self.lineage() for cap in self.caps(queue, None)]
        shares = {cap.resource: cap.most for cap in self.shares()}
        named = {
            *(cap.resource for cap in caps),
            *shares,
            *(key.resource for key in used if key[:2] == (self.keeper, self.name)),
        }
        for resource in sorted(filter(self.quotas.cluster.devices.is_accelerator, named)):
            own = [cap for cap in caps if cap.resource == resource]
            ceiling = min((cap.most for cap in own), default=None)
            free = min((cap.most - used[Account(self.keeper, cap.queue, resource)] for cap in own), default=None)
            yield Meter(Account(self.keeper, self.name, resource), shares.get(resource) or ceiling, ceiling, free)

    def live_usage(self) -> Usage:
        allocated = ((name_of(queue), queue.child("status").child("allocated")) for queue in self.lineage())
        return Usage(
            {
                Account(self.keeper, name, resource): amount(text).nanos
                for name, amounts in (allocated if self.is_live else ())
                for resource, text in amounts.items()
            }
        )
