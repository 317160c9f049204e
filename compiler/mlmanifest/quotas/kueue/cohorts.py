"""How much of a flavor's resource a ClusterQueue can get, by its own quota and by what its cohort lends it."""

from functools import cache, cached_property
from typing import NamedTuple

from mlmanifest.diagnostics import Position
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.quantity import amount
from mlmanifest.kube.queueing import KUEUE
from mlmanifest.quotas.gate import Account, Usage
from mlmanifest.quotas.objects import CLUSTER_QUEUE, COHORT, Quotas, name_of

Node = tuple[bool, str]
"""Whether it is a cohort and no ClusterQueue, and its name."""
Stock = tuple[str, str]
"""A resource and a flavor."""


class Share(NamedTuple):
    """What one queue or cohort has of one resource of one flavor, in nanos. A limit that is None is none."""

    nominal: int = 0
    borrowing: int | None = None
    lending: int | None = None
    at: Position | None = None


def parent_of(item: Map) -> str | None:
    """Return the name of the cohort that a ClusterQueue or a Cohort belongs to, in any version of the API."""
    return next(filter(None, map(item["spec"].get, ("cohortName", "cohort", "parentName", "parent"))), None)


def _shares_in(item: Map) -> dict[Stock, Share]:
    flavors = (flavor for group in item["spec"].get("resourceGroups", ()) for flavor in group["flavors"])
    return {(entry["name"], flavor["name"]): _share(entry) for flavor in flavors for entry in flavor["resources"]}


def _share(entry: Map) -> Share:
    borrowing, lending = (
        amount(entry[key]).nanos if key in entry else None for key in ("borrowingLimit", "lendingLimit")
    )
    return Share(amount(entry["nominalQuota"]).nanos, borrowing, lending, entry.where("nominalQuota"))


class Cohorts:
    """All ClusterQueues and cohorts as trees. A cohort that has no object has no quota of its own."""

    def __init__(self, quotas: Quotas) -> None:
        self.quotas = quotas
        items = {(kind is COHORT, name_of(item)): item for kind in (CLUSTER_QUEUE, COHORT) for item in quotas.all(kind)}
        self._shares = {node: _shares_in(item) for node, item in items.items()}
        self._parents: dict[Node, Node] = {}
        self._children: dict[Node, list[Node]] = {}
        for node, item in items.items():
            if (name := parent_of(item)) and node not in self._lineage((True, name)):  # the reader reports a circle
                self._parents[node] = True, name
                self._children.setdefault((True, name), []).append(node)
        self._total = cache(self._sum_of_tree)

    def _lineage(self, node: Node) -> list[Node]:
        found = [node]
        while found[-1] in self._parents:
            found.append(self._parents[found[-1]])
        return found

    def shares_of(self, queue: str) -> dict[Account, Share]:
        return {Account(KUEUE, queue, *stock): share for stock, share in self._shares[False, queue].items()}

    def share(self, account: Account) -> Share:
        return self._share((False, account.name), account[2:])

    def _share(self, node: Node, stock: Stock) -> Share:
        return self._shares.get(node, {}).get(stock) or Share()

    def _sum_of_tree(self, node: Node, stock: Stock) -> int:
        lent = (self._total(child, stock) - self._kept(child, stock) for child in self._children.get(node, ()))
        return self._share(node, stock).nominal + sum(lent)

    def _kept(self, node: Node, stock: Stock) -> int:
        """Return what a queue or a cohort lends to no one."""
        lending = self._share(node, stock).lending
        return 0 if lending is None else max(self._total(node, stock) - lending, 0)

    def _used(self, node: Node, stock: Stock, used: Usage) -> int:
        if not (node[0] and used):
            return used[Account(KUEUE, node[1], *stock)]
        children = self._children.get(node, ())
        return sum(max(self._used(child, stock, used) - self._kept(child, stock), 0) for child in children)

    def free(self, account: Account, used: Usage) -> int:
        """Return how much more a ClusterQueue can get while that much is in use. With no use, that is its ceiling."""
        return self._free((False, account.name), account[2:], used)

    def _free(self, node: Node, stock: Stock, used: Usage) -> int:
        total, kept, taken = self._total(node, stock), self._kept(node, stock), self._used(node, stock, used)
        if node not in self._parents:
            return total - taken
        of_parent = self._free(self._parents[node], stock, used)
        if (borrowing := self._share(node, stock).borrowing) is not None:
            of_parent = min(of_parent, total - max(kept, taken) + borrowing)
        return max(kept - taken, 0) + of_parent

    def depends_on_others(self, account: Account) -> bool:
        """Return whether a ClusterQueue's ceiling would rise if its cohort had more members."""
        share, is_member = self.share(account), (False, account.name) in self._parents
        return is_member and (share.borrowing is None or self.free(account, Usage()) < share.nominal + share.borrowing)

    def borrows_beside(self, account: Account, queue: str, used: Usage) -> bool:
        """Return whether an account is above its own quota, in the same tree of cohorts as a queue."""
        roots = {self._lineage((False, name))[-1] for name in (account.name, queue)}
        return len(roots) == 1 and used[account] > self.share(account).nominal

    @cached_property
    def live_usage(self) -> Usage:
        """Return what the ClusterQueues of a dump have reserved."""
        return Usage(
            {
                Account(KUEUE, name_of(item), entry["name"], flavor["name"]): amount(entry.get("total")).nanos
                for item in filter(self.quotas.is_live, self.quotas.all(CLUSTER_QUEUE))
                for flavor in item.child("status").get("flavorsReservation", ())
                for entry in flavor.get("resources", ())
            }
        )
