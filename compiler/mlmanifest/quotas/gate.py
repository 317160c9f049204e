"""The interface of whatever can hold a job back, and the wording that all of them share."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mlmanifest.diagnostics import Code, counted
from mlmanifest.documents.data import Json
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.quantity import ONE, Quantity, amount
from mlmanifest.quotas.asks import Ask, PodAsk

COUNT, QUEUE, NODES = "count", "queue", "nodes"
_IN_BYTES = "memory|storage$|hugepages"


class Account(NamedTuple):
    """One thing that is counted against one limit."""

    keeper: str
    """The scheduler or the kind that keeps count."""
    name: str
    """The name of the queue or the quota."""
    resource: str
    flavor: str = ""


Usage = Counter[Account]
"""The nanos that are charged to each account."""


class Refusal(NamedTuple):
    """The reason for which a gate does not let an ask through."""

    message: str
    fix: str
    topics: tuple[str, ...] = (QUEUE,)
    """The topics of `Places` whose line is to change, with the best first."""
    pods: PodAsk | None = None
    doubt: str = ""
    """A clause that says what we cannot see and could lift it. It is empty if the refusal is certain."""


class Meter(NamedTuple):
    """The GPUs of one account. A number that is not known, or has no bound, is None."""

    account: Account
    quota: int | None
    ceiling: int | None
    """The most that it can have, with what it may borrow."""
    free: int | None


class Holder(NamedTuple):
    """A job of the cluster that has quota, or waits for it."""

    namespace: str
    name: str
    priority: int | None
    usage: Usage
    waits_in: str = ""
    """The queue in which it waits, if it has no quota yet."""

    def amount_of(self, keeper: str, resources: set[str]) -> int:
        """Return the nanos of these resources that it holds. A queue's parents count the same ones again."""
        by_queue = Counter[str]()
        for account, size in self.usage.items():
            by_queue[account.name] += size if account.keeper == keeper and account.resource in resources else 0
        return max(by_queue.values(), default=0)


class Gate(ABC):
    """A queue, a quota or another limit that a job must pass."""

    codes = Code.BEYOND_QUEUE, Code.MAY_BE_BEYOND_QUEUE
    """The codes of a refusal that is certain, and of one in doubt."""
    keeper: str
    name: str
    title: str
    """The words by which a message names it."""
    heading, is_queue = "Queue", True
    namespace = ""
    """The namespace of the jobs that it is asked about."""
    waiting: int | None = None
    """The number of jobs that a dump shows waiting in it."""
    is_live = False
    """Whether a dump says how much of it is in use."""
    keeps_order = False
    """Whether a job that waits holds back all behind it, even those that would fit."""

    @property
    def label(self) -> str:
        """Return its name, with its namespace if it belongs to one."""
        return self.name

    @property
    def line(self) -> str:
        """Return the name of the line in which its jobs wait, which several queues may share."""
        return self.label

    @abstractmethod
    def charge(self, ask: Ask, used: Usage) -> Usage | Refusal:
        """Return what it charges for an ask while that much is in use, or why it does not admit it."""

    def essentials(self, ask: Ask) -> list[Ask]:
        """Return each least part of an ask that it must admit whole."""
        return ask.essentials()

    def borrowing(self, ask: Ask) -> Refusal | None:
        """Return why an ask that it admits needs quota that others may take back, if it does."""
        return None

    def siblings(self) -> Iterable["Gate"]:
        """Return the other queues that the job could name."""
        return ()

    def meters(self, used: Usage) -> Iterable[Meter]:
        return ()

    def live_usage(self) -> Usage:
        """Return what the dump says is in use of all the accounts that bear on it."""
        return Usage()

    def priority_of(self, ask: Ask) -> int | None:
        """Return the priority that it gives to an ask, or None if that is not known."""
        return 0

    def may_preempt(self, ask: Ask, holder: Holder, used: Usage) -> bool:
        """Return whether it would stop this holder to admit an ask, while that much is in use."""
        return False

    def preemption_order(self, holder: Holder) -> tuple[bool, int]:
        """Return the key by which it chooses whom to stop first."""
        return False, holder.priority or 0

    def waiting_ahead(self, ask: Ask, waiting: Sequence[Holder], gone: Sequence[Holder]) -> int:
        """Return how many waiting jobs have their turn before an ask.

        `waiting` are those that are known, and `gone` those that the dump counts and that are about to be deleted.
        """
        return 0


def shown(resource: str, nanos: int, devices: Devices) -> str:
    """Return an amount with the name of its resource, as in `8 GPUs` or `64Gi of memory`."""
    if devices.is_gpu(resource.removeprefix("requests.")):
        return f"{number(resource, nanos)} GPU{'' if nanos == ONE else 's'}"
    if resource.removeprefix("count/") == "pods":
        return f"{number(resource, nanos)} pod{'' if nanos == ONE else 's'}"
    return f"{number(resource, nanos)} of {resource}"


def number(resource: str, nanos: int) -> str:
    if re.search(_IN_BYTES, resource):
        return min((str(Quantity(nanos, "binary")), str(Quantity(nanos))), key=len)
    return f"{nanos // ONE:,}" if nanos % ONE == 0 else str(Quantity(nanos))


def size_topics(resource: str, container: str = "") -> tuple[str, ...]:
    """Return the topics that set how much of a resource a pod or one of its containers has."""
    side, _, name = resource.partition(".")
    sides = ("limits", "requests") if side == "limits" else ("requests", "limits")
    name = name if side in sides else resource
    of_container = [f"{side} {name} {container}" for side in sides] + [f"container {container}"] if container else []
    return (*of_container, *(f"{side} {name}" for side in sides))


def blamed(
    refusal: Refusal, sizes: Sequence[tuple[PodAsk, int]], resource: str, most: int, devices: Devices
) -> Refusal:
    """Return a refusal of too much of a resource, pointed at the size of a pod or else at the number of pods.

    `sizes` are the sets of pods, each with the nanos that one of its pods has. The fix starts with what would fit.
    """
    refusal = refusal._replace(
        fix="; or ".join(filter(None, (_what_fits(sizes, resource, most, devices), refusal.fix)))
    )
    if not (sizes := [(pods, size) for pods, size in sizes if size and not pods.is_watcher]):
        return refusal._replace(topics=())
    largest, size = max(sizes, key=lambda pair: (pair[1] > most, pair[1] * pair[0].pods))
    inits = (item for item in largest.spec["initContainers"] if _size_in(item, resource) == size)
    topics = size_topics(resource, next((item["name"] for item in inits), ""))
    is_one_too_much = size > most or sum(pods.pods for pods, _ in sizes) == 1
    return refusal._replace(pods=largest, topics=(*topics, COUNT) if is_one_too_much else (COUNT, *topics))


def _size_in(container: Json, resource: str) -> int:
    name = resource.removeprefix("requests.").removeprefix("limits.")
    return max(amount(side.get(name)).nanos for side in container["resources"].values())


def _what_fits(sizes: Sequence[tuple[PodAsk, int]], resource: str, most: int, devices: Devices) -> str:
    """Return the advice to ask for no more than `most`, with the pods and the size of a pod that come to that."""
    is_gpu = devices.is_gpu(resource.removeprefix("requests."))
    step = ONE * 2**20 if re.search(_IN_BYTES, resource) else ONE if is_gpu or most >= 10 * ONE else ONE // 1000
    if not (most := most - most % ONE if is_gpu else most):
        return f"do without {'GPUs' if is_gpu else resource}"
    advice, pods = f"ask for at most {shown(resource, most, devices)}", sum(it.pods for it, size in sizes if size)
    if pods < 2 or resource.endswith("pods"):
        return advice
    (size, *others), each = {size for _, size in sizes if size}, most // pods // step * step
    ways = [counted(most // size, "such pod")] if most >= size else []
    ways += [f"{number(resource, each)} in each"] if each else []
    return f"{advice} in all" + (f": {', or '.join(ways)}" if ways and not others else "")
