"""Kueue's choice of a flavor for each set of pods. A set is never split, and earlier sets count against later ones."""

from collections.abc import Iterator
from itertools import islice

from mlmanifest.cluster.reach import tolerates
from mlmanifest.diagnostics import advice, listing
from mlmanifest.documents.data import dig
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.marks import KUEUE_TOPOLOGY
from mlmanifest.kube.quantity import ONE
from mlmanifest.kube.queueing import KUEUE
from mlmanifest.kube.selectors import REQUIRED, matches, rules_for
from mlmanifest.quotas.asks import Ask, PodAsk
from mlmanifest.quotas.gate import NODES, QUEUE, Account, Refusal, Usage, blamed, number, shown, size_topics
from mlmanifest.quotas.kueue.cohorts import Cohorts
from mlmanifest.quotas.kueue.demand import Need, settings_of, workloads_of
from mlmanifest.quotas.objects import FLAVOR, TOPOLOGY, Quotas, name_of, origin
from mlmanifest.quotas.unseen import NOT_LISTED
from mlmanifest.schedulers.kueue_webhooks import ANYWHERE, PREFERRED, SLICE, SLICE_SIZE

_LEVELS = (KUEUE_TOPOLOGY, PREFERRED, SLICE)
_MOST_TRIES, _MOST_STATES = 1_000, 5_000

Starts = dict[tuple[int, int], int]
"""The index of the flavor to try first, by the indexes of a need and of a resource group."""


class FlavorChooser:
    """The resource groups of one ClusterQueue. `title` names its queue in messages."""

    def __init__(self, quotas: Quotas, item: Map, title: str) -> None:
        self.quotas, self.name, self.spec, self.title = quotas, name_of(item), item["spec"], title
        self.groups: list[Map] = self.spec.get("resourceGroups", [])
        self.covered = {name for group in self.groups for name in group["coveredResources"]}
        self.cohorts, self.settings = quotas.derived(Cohorts), settings_of(quotas)
        self.entries = [entry for group in self.groups for entry in group["flavors"]]

    def counts_gpus(self, resource: str) -> bool:
        claimed = (mapping["name"] for mapping in (self.settings or {}).get("deviceClassMappings", ()))
        return self.quotas.cluster.devices.is_accelerator(resource) or resource in claimed

    def missing(self) -> Refusal | None:
        """Return why the queue is inactive, if one of its flavors does not exist."""
        for entry in self.entries if self.quotas.is_whole and self.quotas.all(FLAVOR) else ():
            if not self.quotas.get(FLAVOR, entry["name"]):
                message = f"{self.title} is inactive, as there is no flavor '{entry['name']}'"
                fix = "have it created, or add it to the profile's quotas"
                return Refusal(f"{message} ({origin(entry.where('name'))})", fix, doubt=NOT_LISTED)
        return None

    def assign(self, ask: Ask, needs: list[Need], used: Usage, *, may_borrow: bool) -> Usage | Refusal:
        """Return what one Workload is charged, or why it gets no flavors.

        After a failure Kueue tries again, with each set starting behind the flavor that it had, until none has more.
        """
        uncovered = self._uncovered(ask, needs)
        if uncovered and not uncovered.doubt:
            return uncovered
        if "pods" in self.covered:
            needs = [Need([(pods, each | {"pods": ONE}) for pods, each in need.sets]) for need in needs]
        found, starts = self._attempt(ask, needs, used, {}, may_borrow=may_borrow)
        first, tried = found, [starts]
        while isinstance(found, Refusal) and any(starts.values()) and len(tried) < _MOST_TRIES:
            found, starts = self._attempt(ask, needs, used, starts, may_borrow=may_borrow)
            if starts in tried:
                break
            tried.append(starts)
        if not isinstance(first, Refusal) or not isinstance(found, Refusal):
            return uncovered or found
        if any(tried[0].values()) and self._has_some_way(needs, used, may_borrow=may_borrow):
            return first._replace(doubt="unless other jobs make Kueue try its flavors in another order")
        return first

    def _uncovered(self, ask: Ask, needs: list[Need]) -> Refusal | None:
        if dig(self.settings, "quotaCheckStrategy") == "IgnoreUndeclared":
            return None
        sets = (pair for need in needs for pair in need.sets)
        found = [
            (pods, name)
            for pods, each in sets
            for name in each
            if pods.pods and each[name] and name not in self.covered
        ]
        if not found:
            return None
        (pods, name), names = found[0], listing(dict.fromkeys(name for _, name in found))
        at = origin(self.groups[0].key_at("coveredResources") if self.groups else self.spec.at)
        is_own = any(name in side for item in pods.spec["containers"] for side in item["resources"].values())
        how = "" if is_own else ", by a LimitRange, a RuntimeClass or an init container,"
        message = f"{ask.noun} asks{how} for {names}, which {self.title} does not cover ({at})"
        doubt = "unless Kueue's own Configuration passes over that" if self.settings is None else ""
        fix = "have its owner add that to coveredResources, or do without it"
        return Refusal(message, fix, (*size_topics(name), QUEUE), pods, doubt)

    def _attempt(
        self, ask: Ask, needs: list[Need], used: Usage, starts: Starts, *, may_borrow: bool
    ) -> tuple[Usage | Refusal, Starts]:
        """Return the outcome of one pass over the needs, and where the next pass would start."""
        charged, later = Usage(), Starts()
        for index, need in enumerate(needs):
            own = Starts()
            for place, group in enumerate(self.groups):
                if need.amounts.keys().isdisjoint(group["coveredResources"]):
                    continue
                fitting = list(self._fitting(need, group, used + charged, may_borrow=may_borrow))
                if not (fitting := [pair for pair in fitting if pair[0] >= starts.get((index, place), 0)]):
                    return self._refusal(ask, needs, need, group, used + charged, may_borrow=may_borrow), later
                last, charge = self._preferred(fitting, group, used + charged)
                own[index, place] = (last + 1) % len(group["flavors"])
                charged += charge
            later |= own
        return charged, later

    def _preferred(self, fitting: list[tuple[int, Usage]], group: Map, used: Usage) -> tuple[int, Usage]:
        """Return the index of the last flavor that Kueue looks at, and the charge of the one that it takes."""
        if dig(self.spec, "flavorFungibility", "whenCanBorrow") != "TryNextFlavor":
            return fitting[0]
        own = (pair for pair in fitting if not any(self._lacking(pair[1], used, may_borrow=False)))
        return next(own, (len(group["flavors"]) - 1, fitting[0][1]))

    def _charge(self, need: Need, group: Map, flavor: str) -> Usage:
        covered = (pair for pair in need.amounts.items() if pair[0] in group["coveredResources"])
        return Usage({Account(KUEUE, self.name, resource, flavor): size for resource, size in covered})

    def _room(self, account: Account, used: Usage, *, may_borrow: bool) -> int:
        return self.cohorts.free(account, used) if may_borrow else self.cohorts.share(account).nominal - used[account]

    def _lacking(self, charge: Usage, used: Usage, *, may_borrow: bool) -> Iterator[Account]:
        return (key for key, size in charge.items() if size > max(self._room(key, used, may_borrow=may_borrow), 0))

    def _fitting(self, need: Need, group: Map, used: Usage, *, may_borrow: bool) -> Iterator[tuple[int, Usage]]:
        for index, entry in enumerate(group["flavors"]):
            charge = self._charge(need, group, entry["name"])
            if not self._mismatch(need, entry["name"]) and not any(self._lacking(charge, used, may_borrow=may_borrow)):
                yield index, charge

    def _has_some_way(self, needs: list[Need], used: Usage, *, may_borrow: bool) -> bool:
        """Return whether any choice of flavors fits, be it one that Kueue does not come to on an idle cluster."""
        for group in self.groups:
            states = [used]
            for need in (need for need in needs if not need.amounts.keys().isdisjoint(group["coveredResources"])):
                after = (
                    state + charge
                    for state in states
                    for _, charge in self._fitting(need, group, state, may_borrow=may_borrow)
                )
                states = list({frozenset(state.items()): state for state in islice(after, _MOST_STATES)}.values())
            if not states:
                return False
        return True

    def _mismatch(self, need: Need, name: str) -> str | None:
        """Return why a flavor is not for these pods, whatever its quota. One that has no object is for any."""
        flavor = self.quotas.get(FLAVOR, name)
        reasons = (self._why_not(pods, flavor["spec"]) for pods, _ in need.sets) if flavor else ()
        return next(filter(None, reasons), None)

    def _why_not(self, pods: PodAsk, flavor: Map) -> str | None:
        tolerations = [*(pods.spec.get("tolerations") or ()), *flavor.get("tolerations", ())]
        for taint in flavor.get("nodeTaints", ()):
            if taint["effect"] != "PreferNoSchedule" and not tolerates(tolerations, taint):
                return f"has the taint {taint['key']} ({origin(taint.at)})"
        labels = flavor.child("nodeLabels")
        terms = dig(pods.spec, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms") or [{}]
        selected = rules_for(pods.spec.get("nodeSelector") or {})
        choices = ([*selected, *(term.get("matchExpressions") or ())] for term in terms)
        if not any(matches((rule for rule in rules if rule.get("key") in labels), labels) for rules in choices):
            return f"has other node labels ({origin(labels.at)})"
        return self._wrong_topology(pods.template["metadata"], flavor)

    def _wrong_topology(self, notes: dict[str, str], flavor: Map) -> str | None:
        name, at = flavor.get("topologyName"), origin(flavor.where("topologyName"))
        if notes.keys().isdisjoint((*_LEVELS, ANYWHERE, SLICE_SIZE)):
            others = (self.quotas.get(FLAVOR, entry["name"]) for entry in self.entries)
            is_implied = all(other is None or "topologyName" in other["spec"] for other in others)
            return f"is only for jobs with a topology ({at})" if name and not is_implied else None
        if not name:
            return f"has no topology ({at})"
        known = self.quotas.get(TOPOLOGY, name)
        levels = [level["nodeLabel"] for level in known["spec"]["levels"]] if known else None
        lacking = (notes[key] for key in _LEVELS if key in notes and levels is not None and notes[key] not in levels)
        return next((f"has no level {level} ({at})" for level in lacking), None)

    def _refusal(
        self, ask: Ask, needs: list[Need], need: Need, group: Map, used: Usage, *, may_borrow: bool
    ) -> Refusal:
        """Return why no flavor of a group takes a need."""
        names = [entry["name"] for entry in group["flavors"]]
        closed = {name: reason for name in names if (reason := self._mismatch(need, name))}
        lacks = (
            self._lacking(self._charge(need, group, name), used, may_borrow=may_borrow)
            for name in names
            if name not in closed
        )
        short = [max(found, key=lambda key: self.counts_gpus(key.resource)) for found in map(list, lacks) if found]
        if not short:
            reasons = "; ".join(f"'{name}' {reason}" for name, reason in closed.items())
            fix = advice(
                "choose the gpu, nodePool, spot and topology of one of them",
                by_hand="give the pods the node labels and tolerations of one of them",
            )
            return Refusal(
                f"no flavor of {self.title} takes these pods: {reasons}", fix, (NODES, QUEUE), need.sets[0][0]
            )
        ceilings = {key: self._room(key, Usage(), may_borrow=may_borrow) for key in short}
        best = max(short, key=lambda key: (self.counts_gpus(key.resource), ceilings[key]))
        resource, most = best.resource, number(best.resource, ceilings[best])
        sizes = [(pods, each.get(resource, 0)) for other in needs for pods, each in other.sets]
        asked = sum(pods.pods * size for pods, size in sizes) * workloads_of(ask)
        share = self.cohorts.share(best)
        limit = f"{'gives at most' if may_borrow else 'has a quota of'} {most}"
        limit += f" of its flavor '{best.flavor}'" if len(names) > 1 else ""
        limit += ", with all that it may borrow" if ceilings[best] > share.nominal else ""
        what = shown(resource, asked, self.quotas.cluster.devices)
        message = f"{ask.noun} asks for {what}, but {self.title} {limit} ({origin(share.at or group.at)})"
        message += ", and one role cannot mix flavors" if len(short) > 1 else ""
        larger = (
            f"; its flavor '{name}' has more, but {reason}"
            for name, reason in closed.items()
            if self._room(best._replace(flavor=name), Usage(), may_borrow=may_borrow) >= asked
        )
        message += next(larger, "")
        is_open = not self.quotas.is_whole and any(map(self.cohorts.depends_on_others, short))
        refusal = Refusal(message, "", doubt="unless its cohort has other queues" if is_open else "")
        return blamed(refusal, sizes, resource, ceilings[best], self.quotas.cluster.devices)
