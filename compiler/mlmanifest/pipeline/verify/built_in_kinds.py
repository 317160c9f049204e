"""The API server's rules for Services, Deployments, Jobs and autoscalers."""

from collections.abc import Iterator

from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.kube.names import is_service_name
from mlmanifest.kube.value_formats import DNS_LABEL, Format
from mlmanifest.pipeline.verify.containers import DATA_KEY, object_name, port_number, port_reference
from mlmanifest.pipeline.verify.metadata import labels
from mlmanifest.pipeline.verify.rules import Rule, Rules, between, in_format, needs, repeated

JOB_NAME = Format(
    is_service_name, "name", "use at most 63 lower-case letters, digits and inner hyphens, starting with a letter"
)


def named(rule: Rule) -> Rule:
    return lambda data: [finding.under("metadata", "name") for finding in rule(dig(data, "metadata", "name") or "")]


def _service(spec: Json) -> Iterator[Finding]:
    ports = spec.get("ports", ())
    if not ports and spec.get("clusterIP") != "None" and spec.get("type") != "ExternalName":
        yield Finding((), "a Service needs ports", "add one")
    for index, name in repeated(port.get("name", "") for port in ports):
        yield Finding(("ports", index, "name"), f"two ports have the name '{name}'", "give each its own")
    for index, port in enumerate(ports):
        if len(ports) > 1 and not port.get("name"):
            yield Finding(("ports", index), "with several ports, each needs a name", "add name")
        if port.get("nodePort") and spec.get("type", "ClusterIP") == "ClusterIP":
            yield Finding(("ports", index, "nodePort"), "a ClusterIP Service has no nodePort", "remove it")


def _deployment(spec: Json) -> Iterator[Finding]:
    own = dig(spec, "template", "metadata", "labels") or {}
    if not spec["selector"]:
        yield Finding(("selector",), "the selector is empty", "add matchLabels")
    for key, value in spec["selector"].get("matchLabels", {}).items():
        if own.get(key) != value:
            yield Finding(
                ("template", "metadata", "labels", key),
                f"the pods lack the label {key}={value} that selects them",
                "leave that label as it is",
            )
    pod = spec["template"].get("spec", {})
    if pod.get("restartPolicy", "Always") != "Always":
        yield Finding(
            ("template", "spec", "restartPolicy"),
            "a Deployment's pods restart Always",
            "remove it, or patch only the job's roles",
        )
    if "activeDeadlineSeconds" in pod:
        yield Finding(
            ("template", "spec", "activeDeadlineSeconds"),
            "a Deployment's pods have no deadline",
            "remove it, or use the deadline option",
        )


def _job(spec: Json) -> Iterator[Finding]:
    if dig(spec, "template", "spec", "restartPolicy") not in ("Never", "OnFailure"):
        yield Finding(
            ("template", "spec", "restartPolicy"), "a Job's pods restart Never or OnFailure", "write one of them"
        )
    if spec.get("completionMode") == "Indexed":
        yield from needs("completions")(spec)
    for key in dig(spec, "template", "metadata", "labels") or ():
        if key.removeprefix("batch.kubernetes.io/") in ("job-name", "controller-uid"):
            yield Finding(
                ("template", "metadata", "labels", key), f"the label {key} is the Job controller's own", "rename it"
            )


def _autoscaler(spec: Json) -> Iterator[Finding]:
    if not 1 <= spec.get("minReplicas", 1) <= spec["maxReplicas"]:
        yield Finding(
            (), "the least number of replicas is above the greatest, or below 1", "check min_replicas and max_replicas"
        )


RULES: Rules = {
    "Service": named(in_format(JOB_NAME)),
    "ServiceSpec": _service,
    "ServiceSpec.selector": labels,
    "ServicePort.name": in_format(DNS_LABEL, may_be_empty=True),
    "ServicePort.port": port_number,
    "ServicePort.targetPort": port_reference,
    "DeploymentSpec": _deployment,
    "DeploymentSpec.replicas": between(0),
    "JobSpec": _job,
    "JobSpec.activeDeadlineSeconds": between(1),
    "HorizontalPodAutoscalerSpec": _autoscaler,
    "ConfigMap.data": lambda data: [finding.under(key) for key in data for finding in in_format(DATA_KEY)(key)],
    **{f"JobSpec.{field}": between(0) for field in ("backoffLimit", "completions", "parallelism")},
    **{
        kind: named(object_name)
        for kind in ("ConfigMap", "Deployment", "HorizontalPodAutoscaler", "PersistentVolumeClaim", "PodGroup")
    },
}
