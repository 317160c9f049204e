"""The API server's rules for Deployments and StatefulSets."""

import re
from collections.abc import Iterator

from mlmanifest.diagnostics import advice
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.kube.selectors import selects
from mlmanifest.kube.validation.containers import object_name
from mlmanifest.kube.validation.rules import Rules, all_of, between, in_format, named, needs
from mlmanifest.kube.value_formats import DNS_LABEL

_PROGRESS_SECONDS = 600


def _selector(spec: Json) -> Iterator[Finding]:
    own, selector = dig(spec, "template", "metadata", "labels") or {}, spec["selector"]
    if not any(selector.values()):
        yield Finding(("selector",), "the selector is empty", "add matchLabels")
    for key, value in selector.get("matchLabels", {}).items():
        if own.get(key) != value:
            yield Finding(
                ("template", "metadata", "labels", key),
                f"the pods lack the label {key}={value} that selects them",
                advice("leave that label as it is", by_hand="give the pod template that label"),
            )
    if not selects(selector | {"matchLabels": {}}, own):
        yield Finding(("selector", "matchExpressions"), "this does not select the pods", "make their labels match")


def _lasting_pods(spec: Json) -> Iterator[Finding]:
    pod, path = spec["template"].get("spec", {}), ("template", "spec")
    if pod.get("restartPolicy", "Always") != "Always":
        fix = advice("remove it, or patch only the job's roles", by_hand="remove it, or make this a Job")
        yield Finding((*path, "restartPolicy"), "a server's pods restart Always", fix)
    if "activeDeadlineSeconds" in pod:
        fix = advice("remove it, or use the deadline option", by_hand="remove it, or make this a Job")
        yield Finding((*path, "activeDeadlineSeconds"), "a server's pods have no deadline", fix)


def _deployment(spec: Json) -> Iterator[Finding]:
    if (seconds := spec.get("progressDeadlineSeconds", _PROGRESS_SECONDS)) <= spec.get("minReadySeconds", 0):
        yield Finding(("progressDeadlineSeconds",), f"{seconds} is not more than minReadySeconds", "raise it")


def _strategy(strategy: Json) -> Iterator[Finding]:
    if strategy.get("type") == "Recreate" and "rollingUpdate" in strategy:
        yield Finding(("rollingUpdate",), "the strategy Recreate has no rollingUpdate", "remove it")


def _rolling_update(update: Json) -> Iterator[Finding]:
    sizes = {}
    for field, size in update.items():
        if size >= 0 if isinstance(size, int) else re.fullmatch("[0-9]{1,9}%", size):
            sizes[field] = int(str(size).removesuffix("%"))
        else:
            yield Finding((field,), f"'{size}' is no number of pods and no percentage", "write it as 1 or 25%")
    if sizes.get("maxSurge") == sizes.get("maxUnavailable") == 0:
        yield Finding(("maxUnavailable",), "with maxSurge also 0, no pod could be replaced", "raise one of them")
    if isinstance(update.get("maxUnavailable"), str) and sizes.get("maxUnavailable", 0) > 100:
        yield Finding(("maxUnavailable",), "it is more than 100%", "lower it")


RULES: Rules = {
    "Deployment": all_of(named(object_name), needs("spec")),
    "DeploymentSpec": all_of(_selector, _lasting_pods, _deployment),
    "StatefulSet": all_of(named(in_format(DNS_LABEL)), needs("spec")),
    "StatefulSetSpec": all_of(_selector, _lasting_pods),
    "StatefulSetSpec.serviceName": in_format(DNS_LABEL, may_be_empty=True),
    "StatefulSetSpec.replicas": between(0),
    "DeploymentStrategy": _strategy,
    "RollingUpdateDeployment": _rolling_update,
    **{f"DeploymentSpec.{field}": between(0) for field in ("replicas", "minReadySeconds", "revisionHistoryLimit")},
}
