"""ResourceQuotas, by which the API server refuses single pods and objects. The pods that it took hold their GPUs."""

from collections.abc import Iterator

from mlmanifest.diagnostics import advice
from mlmanifest.documents.data import Json, dig, entries
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.demand import containers_in, limit_of, resources_named
from mlmanifest.kube.kind import DEADLINE
from mlmanifest.kube.quantity import ONE, amount
from mlmanifest.kube.selectors import REQUIRED, matches
from mlmanifest.kube.value_formats import is_extended_resource
from mlmanifest.quotas.asks import Ask, PodAsk
from mlmanifest.quotas.gate import Account, Gate, Meter, Refusal, Usage, blamed, number, shown
from mlmanifest.quotas.limit_ranges import NAMESPACE_CODES, about_sizes, filled, requests_of
from mlmanifest.quotas.objects import RESOURCE_QUOTA, Quotas, name_of, origin

_DEMANDED = ("cpu", "memory")
"""The resources that every container must name, once a quota counts them."""
_STANDARD = (*_DEMANDED, "ephemeral-storage")
_OF_A_DEVICE_CLASS = ".deviceclass.resource.k8s.io/devices"


def _charges_of(spec: Json, claims: dict[str, int]) -> dict[str, int]:
    """Return what one filled pod counts for, under every name that a quota may have for it."""
    found = {"pods": ONE, "count/pods": ONE} | {name + _OF_A_DEVICE_CLASS: n * ONE for name, n in claims.items()}
    for name, size in requests_of(spec).items():
        if name in _STANDARD or name.startswith("hugepages-"):
            found[name] = found[f"requests.{name}"] = size
        elif is_extended_resource(name):
            found[f"requests.{name}"] = size
    for name in set(resources_named(spec, "limits")).intersection(_STANDARD):
        limit = limit_of(spec, name)
        found[f"limits.{name}"] = limit and limit + amount(spec["overhead"].get(name)).nanos
    return found


def _scopes_of(spec: Json, default_priority: str) -> dict[str, str]:
    """Return the scopes that a filled pod is in, as if they were its labels."""
    holders = (spec, *(container for _, container in containers_in(spec)))
    sizes = (side.get(name) for holder in holders for side in holder["resources"].values() for name in _DEMANDED)
    scopes = ["Terminating" if DEADLINE in spec else "NotTerminating"]
    scopes.append("NotBestEffort" if any(amount(size).nanos for size in sizes) else "BestEffort")
    for key in ("podAffinity", "podAntiAffinity"):
        rules = [(field, term) for field, terms in entries(dig(spec, "affinity", key)) for _, term in entries(terms)]
        terms = (term if field == REQUIRED else dig(term, "podAffinityTerm") for field, term in rules)
        if any(dig(term, "namespaces") or dig(term, "namespaceSelector") is not None for term in terms):
            scopes.append("CrossNamespacePodAffinity")
    priority = str(spec.get("priorityClassName") or default_priority)
    return dict.fromkeys(scopes, "") | ({"PriorityClass": priority} if priority else {})


class ResourceQuota(Gate):
    codes, keeper, heading, is_queue = NAMESPACE_CODES, RESOURCE_QUOTA.name, RESOURCE_QUOTA.name, False

    def __init__(self, quotas: Quotas, item: Map, namespace: str) -> None:
        self.quotas, self.item, self.namespace, self.hard = quotas, item, namespace, item["spec"].child("hard")
        self.name, self.title = name_of(item), f"the ResourceQuota '{name_of(item)}'"
        self.is_live = quotas.is_live(item)
        selected = item["spec"].child("scopeSelector").get("matchExpressions", ())
        self.rules = [{"key": scope, "operator": "Exists"} for scope in item["spec"].get("scopes", ())]
        self.rules += (rule | {"key": rule["scopeName"]} for rule in selected)

    @property
    def label(self) -> str:
        return f"{self.namespace}/{self.name}".lstrip("/")

    def _account(self, resource: str) -> Account:
        return Account(self.keeper, self.label, resource)

    def charge(self, ask: Ask, used: Usage) -> Usage | Refusal:
        specs = [(pods, filled(pods.spec, self.quotas, self.namespace)) for pods in ask.together]
        specs = [pair for pair in specs if matches(self.rules, _scopes_of(pair[1], self.quotas.default_priority))]
        unsized = [refusal for pods, spec in specs for refusal in self._unsized(pods, spec)]
        charges, charged = [(pods, _charges_of(spec, pods.claims)) for pods, spec in specs], Usage()
        for resource, text in self.hard.items():
            sizes = [(pods, each[resource]) for pods, each in charges if each.get(resource)]
            asked = sum(pods.pods * size for pods, size in sizes) + (0 if self.rules else ask.objects.get(resource, 0))
            if asked and asked + used[self._account(resource)] > (most := amount(text).nanos):
                refusal = self._too_much(ask, resource, asked, has_watcher=any(pods.is_watcher for pods, _ in sizes))
                return blamed(refusal, sizes, resource, most, self.quotas.cluster.devices)
            charged[self._account(resource)] = asked
        return min(unsized, key=lambda refusal: bool(refusal.doubt), default=+charged)

    def _too_much(self, ask: Ask, resource: str, asked: int, *, has_watcher: bool) -> Refusal:
        most, at = number(resource, amount(self.hard[resource]).nanos), self.hard.where(resource)
        what = shown(resource, asked, self.quotas.cluster.devices)
        what += ", with the pod that watches the step" if has_watcher else ""
        message = f"{ask.noun} asks for {what}, but {self.title} allows {most} ({origin(at)})"
        return Refusal(message, "have the quota raised")

    def _unsized(self, pods: PodAsk, spec: Json) -> Iterator[Refusal]:
        """Yield a refusal for each size that a container must name and does not. A size of the whole pod will do."""
        for resource in () if any(spec["resources"].values()) else self.hard:
            side, _, name = resource.rpartition(".")
            for path, container in (
                containers_in(spec) if name in _DEMANDED and side in ("", "requests", "limits") else ()
            ):
                if name not in container["resources"][side or "requests"]:
                    is_main = path == ("containers", 0)
                    noun = f"the container of {pods.owner}" if is_main else f"the container '{container['name']}'"
                    message = f"{noun} has no {(side or 'requests')[:-1]} of {name}, which {self.title} demands"
                    fix = advice(
                        f"set {name}" if is_main else f"give it resources, as with the option pod and its {path[0]}",
                        by_hand=f"give it {name} in its resources",
                    )
                    refusal = Refusal(f"{message} ({origin(self.hard.where(resource))})", fix)
                    yield about_sizes(refusal, pods, name, container["name"], is_missing=True)

    def meters(self, used: Usage) -> Iterator[Meter]:
        for resource, text in self.hard.items():
            is_asked = resource.startswith("requests.") and self.quotas.cluster.devices.is_accelerator(resource[9:])
            if is_asked or resource.endswith(_OF_A_DEVICE_CLASS):
                most, account = amount(text).nanos, self._account(resource)
                yield Meter(account, most, most, most - used[account])

    def live_usage(self) -> Usage:
        used = self.item.child("status").child("used") if self.is_live else {}
        return Usage({self._account(resource): amount(text).nanos for resource, text in used.items()})
