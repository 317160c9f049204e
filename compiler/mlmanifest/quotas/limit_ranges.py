"""LimitRanges, which give a pod's containers the sizes that they lack, and refuse those outside their bounds."""

from collections.abc import Iterator
from typing import NamedTuple

from mlmanifest.diagnostics import Code, Position
from mlmanifest.documents.data import Json
from mlmanifest.documents.nodes import Map, overlay
from mlmanifest.kinds.plain import CLAIM
from mlmanifest.kube.demand import containers_in, demand, limit_of, resources_named
from mlmanifest.kube.quantity import ONE, amount
from mlmanifest.quotas.asks import Ask, PodAsk
from mlmanifest.quotas.gate import Gate, Refusal, Usage, number, size_topics
from mlmanifest.quotas.objects import LIMIT_RANGE, RUNTIME_CLASS, Quotas, name_of, origin

OF_CONTAINER, OF_POD = "Container", "Pod"
NAMESPACE_CODES = Code.BEYOND_NAMESPACE, Code.MAY_BE_BEYOND_NAMESPACE


class _Sizes(NamedTuple):
    """The requests and the limits of what a range judges, in nanos."""

    noun: str
    container: str
    requests: dict[str, int]
    limits: dict[str, int]


def ranges_in(quotas: Quotas, namespace: str, kind: str) -> list[Map]:
    """Return a namespace's ranges of one type, with the defaults that the API server derives as it stores them."""
    items = (item for found in quotas.within(LIMIT_RANGE, namespace) for item in found["spec"].get("limits", ()))
    return [_completed(item) if kind == OF_CONTAINER else item for item in items if item["type"] == kind]


def _completed(item: Map) -> Map:
    result = item.without()
    result["default"] = overlay(item.child("max"), item.child("default"))
    result["defaultRequest"] = overlay(overlay(item.child("min"), result["default"]), item.child("defaultRequest"))
    return result


def _defaults(ranges: list[Map], key: str) -> Json:
    return {name: size for item in reversed(ranges) for name, size in item.child(key).items()}


def filled(spec: Json, quotas: Quotas, namespace: str, *, is_template: bool = False) -> Json:
    """Return a pod's spec with the sizes that its namespace gives it, and with the overhead of its RuntimeClass.

    In a pod, a limit has become the request before a range is asked. Kueue asks the range first, for a template.
    """
    ranges = ranges_in(quotas, namespace, OF_CONTAINER)
    limits, requests = _defaults(ranges, "default"), _defaults(ranges, "defaultRequest")

    def completed(container: Json) -> Json:
        own = container["resources"]
        asked = limits | own["limits"] | requests if is_template else requests | own["limits"]
        return container | {"resources": {"limits": limits | own["limits"], "requests": asked | own["requests"]}}

    runtime = quotas.get(RUNTIME_CLASS, str(spec.get("runtimeClassName")))
    overhead = spec.get("overhead") or (runtime.child("overhead").child("podFixed") if runtime else {})
    lists = {field: list(map(completed, spec[field])) for field in ("initContainers", "containers")}
    return spec | lists | {"overhead": {name: str(size) for name, size in overhead.items()}}


def requests_of(spec: Json) -> dict[str, int]:
    """Return all that a filled pod is charged for, in nanos."""
    names = {*resources_named(spec, "requests", "limits"), *spec["overhead"]}
    return {name: demand(spec, name) + amount(spec["overhead"].get(name)).nanos for name in sorted(names)}


def default_that_breaks(pods: PodAsk, spec: Json, quotas: Quotas, namespace: str) -> Refusal | None:
    """Return how a default of the namespace leaves a container of a filled pod with a request above its limit."""
    for sizes in _of_containers(spec):
        for name, limit in sizes.limits.items():
            if (request := sizes.requests.get(name, 0)) > limit and (at := _default_at(name, quotas, namespace)):
                message = (
                    f"with the defaults of its LimitRange ({origin(at)}), {sizes.noun} requests "
                    f"{number(name, request)} of {name} and has a limit of {number(name, limit)}"
                )
                fix = f"give it both a request and a limit of {name}"
                return Refusal(message, fix, size_topics(name, sizes.container), pods)
    return None


def _default_at(resource: str, quotas: Quotas, namespace: str) -> Position | None:
    defaults = (item["defaultRequest"] for item in ranges_in(quotas, namespace, OF_CONTAINER))
    return next((found.where(resource) for found in defaults if resource in found), None)


def _of_containers(spec: Json) -> Iterator[_Sizes]:
    for path, container in containers_in(spec):
        sides = (container["resources"][side] for side in ("requests", "limits"))
        requests, limits = ({name: amount(size).nanos for name, size in side.items()} for side in sides)
        is_only = path[0] == "containers" and len(spec["containers"]) == 1
        noun = "its container" if is_only else f"the container '{container['name']}'"
        yield _Sizes(noun, container["name"], requests, limits)


def _of_pod(spec: Json) -> _Sizes:
    requests = {name: demand(spec, name) for name in resources_named(spec, "requests", "limits")}
    return _Sizes("the pod", "", requests, {name: limit_of(spec, name) for name in resources_named(spec, "limits")})


def _breaches(sizes: _Sizes, item: Map) -> Iterator[tuple[str, str, str, Position, bool]]:
    """Yield each bound that is broken: its resource, how, the fix, its position, and whether a size is only missing."""
    for key, word, needed, sign in (("max", "at most", "limit", 1), ("min", "at least", "request", -1)):
        for name, text in item.child(key).items():
            bound, at = amount(text).nanos, item[key].where(name)
            given = [side[name] for side in (sizes.requests, sizes.limits) if name in side]
            fix = f"set {name} to {word} {text}"
            if wrong := [size for size in given if sign * size > sign * bound]:
                yield name, f"has {number(name, wrong[-1])} of {name}, but may have {word} {text}", fix, at, False
            elif name not in (sizes.limits if key == "max" else sizes.requests):
                yield name, f"has no {needed} of {name}, but must have one of {word} {text}", fix, at, True
    for name, text in item.child("maxLimitRequestRatio").items():
        request, limit = sizes.requests.get(name, 0), sizes.limits.get(name, 0)
        if not (request and limit) or limit * ONE > request * amount(text).nanos:
            how = f"needs a request of {name}, and a limit of at most {text} times that"
            fix, at = f"give it the same request and limit of {name}", item["maxLimitRequestRatio"].where(name)
            yield name, how, fix, at, not (request and limit)


class LimitRanges(Gate):
    """All the LimitRanges of one namespace."""

    codes, keeper, heading, is_queue = NAMESPACE_CODES, LIMIT_RANGE.name, LIMIT_RANGE.name, False

    def __init__(self, quotas: Quotas, namespace: str) -> None:
        self.quotas, self.namespace = quotas, namespace
        self.name = ", ".join(map(name_of, quotas.within(LIMIT_RANGE, namespace)))
        self.title = f"the LimitRange '{self.name}'"

    def charge(self, ask: Ask, used: Usage) -> Usage | Refusal:
        refusals = [refusal for pods in ask.pod_sets if pods.pods for refusal in self._refusals(pods)]
        if size := ask.objects.get("requests.storage"):
            sizes = _Sizes("the claim", "", {"storage": size}, {"storage": size})
            refusals += self._breaches_of(sizes, CLAIM.name, None)
        return min(refusals, key=lambda refusal: bool(refusal.doubt), default=Usage())

    def _refusals(self, pods: PodAsk) -> Iterator[Refusal]:
        spec = filled(pods.spec, self.quotas, self.namespace)
        yield from filter(None, [default_that_breaks(pods, spec, self.quotas, self.namespace)])
        for sizes in _of_containers(spec):
            yield from self._breaches_of(sizes, OF_CONTAINER, pods)
        yield from self._breaches_of(_of_pod(spec), OF_POD, pods)

    def _breaches_of(self, sizes: _Sizes, kind: str, pods: PodAsk | None) -> Iterator[Refusal]:
        for item in ranges_in(self.quotas, self.namespace, kind):
            for resource, how, fix, at, is_missing in _breaches(sizes, item):
                refusal = Refusal(f"{sizes.noun} {how}, by its namespace's LimitRange ({origin(at)})", fix, ())
                yield about_sizes(refusal, pods, resource, sizes.container, is_missing=is_missing) if pods else refusal


def about_sizes(refusal: Refusal, pods: PodAsk, resource: str, container: str, *, is_missing: bool) -> Refusal:
    """Return a refusal pointed at a pod's size. One that is missing may come from what we cannot see."""
    doubt = f"unless it gets one from {pods.completed_by}" if is_missing and pods.completed_by else ""
    if pods.is_watcher:
        fix = "have the namespace given default sizes" if doubt else "have the namespace's LimitRange widened"
        return Refusal(f"in the pods that wait for a step, {refusal.message}", fix, ("after",), pods, doubt)
    return refusal._replace(topics=size_topics(resource, container), pods=pods, doubt=doubt)
