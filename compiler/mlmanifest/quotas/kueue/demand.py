"""What Kueue counts of a job's pods, which is what a Workload shows as its `resourceRequests`."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from mlmanifest.documents.data import Json
from mlmanifest.kube.marks import KUEUE_GROUP
from mlmanifest.kube.quantity import ONE, amount
from mlmanifest.quotas.asks import Ask, PodAsk
from mlmanifest.quotas.gate import Refusal
from mlmanifest.quotas.limit_ranges import default_that_breaks, filled, requests_of
from mlmanifest.quotas.objects import KUEUE_SETTINGS, Quotas


class Need(NamedTuple):
    """Sets of pods that must all get the same flavors, each with the nanos that one of its pods is charged."""

    sets: list[tuple[PodAsk, dict[str, int]]]

    @property
    def amounts(self) -> dict[str, int]:
        names = dict.fromkeys(name for _, each in self.sets for name in each)
        return {name: sum(pods.pods * each.get(name, 0) for pods, each in self.sets) for name in names}


def settings_of(quotas: Quotas) -> Json | None:
    """Return the `resources` of Kueue's own Configuration, or None if that is not among the quotas."""
    found = quotas.get(KUEUE_SETTINGS, "")
    return found.child("resources") if found else None


def workloads_of(ask: Ask) -> int:
    """Return how many Workloads an ask is. Each replica of a server is one."""
    replicas = (pods.pods // pods.least for pods in ask.working if pods.least)
    return max(replicas, default=0) if ask.lifetime == "service" else 1


def needs_of(sets: Iterable[PodAsk], quotas: Quotas, namespace: str) -> list[Need]:
    """Return what these sets of pods need, in the order in which Kueue finds flavors for them."""
    groups: dict[object, Need] = {}
    for index, pods in enumerate(sets):
        requests = requests_of(filled(pods.spec, quotas, namespace, is_template=True))
        each = _counted(requests, pods.claims, settings_of(quotas) or {})
        groups.setdefault(pods.template["metadata"].get(KUEUE_GROUP, index), Need([])).sets.append((pods, each))
    return list(groups.values())


def _counted(requests: dict[str, int], claims: dict[str, int], settings: Json) -> dict[str, int]:
    excluded = tuple(settings.get("excludeResourcePrefixes", ()))
    requests = {name: size for name, size in requests.items() if not name.startswith(excluded)}
    kept, made = Counter(requests), Counter[str]()
    for rule in settings.get("transformations", ()):
        if rule["input"] in requests:
            size = requests[rule["input"]] * requests.get(rule.get("multiplyBy"), ONE) // ONE
            made.update({name: size * amount(factor).nanos // ONE for name, factor in rule.child("outputs").items()})
            if rule.get("strategy") == "Replace":
                del kept[rule["input"]]
    kept.update({name: max(size, 0) for name, size in made.items()})
    for mapping in settings.get("deviceClassMappings", ()):
        if count := sum(claims.get(name, 0) for name in mapping.get("deviceClassNames", ())):
            kept[mapping["name"]] += count * ONE
    return {name: _rounded_up(size, ONE // 1000 if name == "cpu" else ONE) for name, size in kept.items()}


def _rounded_up(size: int, unit: int) -> int:
    return -(-size // unit) * unit


def invalid_pods(ask: Ask, quotas: Quotas, namespace: str) -> Refusal | None:
    """Return why Kueue takes a job's pods for invalid, which the API server itself may not."""
    specs = ((pods, filled(pods.spec, quotas, namespace, is_template=True)) for pods in ask.working)
    return next(filter(None, (default_that_breaks(*pair, quotas, namespace) for pair in specs)), None)
