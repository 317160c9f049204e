"""The API server's rules for one container, and the limits of what the kubelet can start."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from mlmanifest.diagnostics import Code, advice
from mlmanifest.documents.data import Json
from mlmanifest.documents.finding import Finding
from mlmanifest.kube.gpus import gpu_meant_by
from mlmanifest.kube.images import parse_image
from mlmanifest.kube.names import is_port_name, is_qualified_name
from mlmanifest.kube.quantity import amount
from mlmanifest.kube.validation.rules import (
    Rules,
    all_of,
    between,
    each,
    exactly_one,
    in_format,
    needs,
    one_of,
    refused,
    repeated,
)
from mlmanifest.kube.validation.secrets import secrets_in_command, secrets_in_variable
from mlmanifest.kube.value_formats import DNS_LABEL, SUBDOMAIN, TextFormat, is_extended_resource

IMAGE = TextFormat(
    parse_image,
    "image reference",
    "write [registry/]name[:tag] with the name in lower case, and fill in any placeholder",
)
ENV_NAME = TextFormat(re.compile("[ -<>-~]+").fullmatch, "variable name", "use printable ASCII without =")
DATA_KEY = TextFormat(
    re.compile(r"(?!\.\.|\.$)[-._a-zA-Z0-9]{1,253}").fullmatch, "key", "use letters, digits and - _ ."
)
PORT_NAME = TextFormat(is_port_name, "port name", "use at most 15 lower-case letters, digits and single inner hyphens")
_ENV_FIELDS = (
    "spec.nodeName",
    "spec.serviceAccountName",
    "status.hostIP",
    "status.hostIPs",
    "status.podIP",
    "status.podIPs",
)
_OWN_FIELDS = ("metadata.name", "metadata.namespace", "metadata.uid")
_SMALLEST_MEMORY_LIMIT = 6 * 1024 * 1024
_HANDLERS = ("exec", "httpGet", "tcpSocket")
PROBES = ("livenessProbe", "readinessProbe", "startupProbe")

port_number = between(1, 65535)
object_name = in_format(SUBDOMAIN)
identifier = between(0)


def port_reference(port: int | str) -> Iterable[Finding]:
    return port_number(port) if isinstance(port, int) else in_format(PORT_NAME)(port)


def field_reference(reference: Json, also: tuple[str, ...]) -> Iterator[Finding]:
    path = reference["fieldPath"]
    entry = re.fullmatch(r"metadata\.(labels|annotations)\['(.*)'\]", path)
    if not (
        is_qualified_name(entry[2].lower() if entry[1] == "annotations" else entry[2])
        if entry
        else path in _OWN_FIELDS + also
    ):
        yield Finding(
            ("fieldPath",),
            f"the downward API does not offer {path} here",
            "use metadata.name, or metadata.labels['key']",
        )
    if reference.get("apiVersion", "v1") != "v1":
        yield Finding(("apiVersion",), "apiVersion must be v1", "remove it")


def _resource_reference(reference: Json) -> Iterator[Finding]:
    if not re.fullmatch(r"(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.+)", reference["resource"]):
        yield Finding(
            ("resource",), f"{reference['resource']} cannot be read by a pod", "use limits.cpu or requests.memory"
        )
    divisors = "1m 1" if reference["resource"].endswith("cpu") else "1 1k 1M 1G 1T 1P 1E 1Ki 1Mi 1Gi 1Ti 1Pi 1Ei"
    if reference.get("divisor", "0") not in ("0", *divisors.split()):
        yield Finding(("divisor",), "this divisor is not allowed", f"use one of: {divisors}")


def _variable(variable: Json) -> Iterator[Finding]:
    name, value = variable["name"], variable.get("value")
    if value:
        if "valueFrom" in variable:
            yield Finding(("value",), f"{name} has both value and valueFrom", "keep one")
        yield from secrets_in_variable(
            ("value",),
            name,
            value,
            advice("use the secrets option", by_hand="read it from a Secret, with valueFrom.secretKeyRef"),
        )


def _resources(resources: Json) -> Iterator[Finding]:
    requests, limits = resources.get("requests", {}), resources.get("limits", {})
    for side, amounts in (("requests", requests), ("limits", limits)):
        for name, text in amounts.items():
            if amount(text).nanos < 0:
                yield Finding((side, name), f"{name} is negative", "use 0 or more")
            elif name not in ("cpu", "memory", "ephemeral-storage"):
                yield from (
                    finding.under(side, name) for finding in _special_resource(name, text, {*requests, *limits})
                )
    for name, text in requests.items():
        request, limit = amount(text).nanos, amount(limits.get(name)).nanos
        if "/" in name or name.startswith("hugepages-"):
            if name not in limits or request != limit:
                yield Finding(("requests", name), f"the request of {name} has no equal limit", "give the limit alone")
        elif name in limits and request > limit:
            yield Finding(
                ("requests", name),
                f"the {name} request {text} is above the limit {limits[name]}",
                "raise the limit or lower the request",
            )
    if 0 < amount(limits.get("memory")).ceiling < _SMALLEST_MEMORY_LIMIT:
        yield Finding(
            ("limits", "memory"),
            f"a memory limit of {limits['memory']} bytes is too small to start a container",
            "add a unit, such as Mi or Gi",
            Code.BAD_QUANTITY,
        )


def _special_resource(name: str, text: str, others: set[str]) -> Iterator[Finding]:
    if name.startswith("hugepages-"):
        page = amount(name.removeprefix("hugepages-"))
        if page.nanos <= 0 or not page.is_whole or not is_qualified_name(name) or amount(text).nanos % page.nanos:
            yield Finding((), f"{text} is not a whole number of {name}", "use a multiple of the page size")
        if not others & {"cpu", "memory"}:
            yield Finding((), "huge pages need a CPU or memory amount beside them", "add one")
    elif not is_extended_resource(name):
        yield Finding(
            (), f"'{name}' is not a resource", "use cpu, memory, ephemeral-storage, or a name such as nvidia.com/gpu"
        )
    elif meant := gpu_meant_by(name):
        message = f"no device plugin offers {name}, so the pod would stay Pending"
        yield Finding((), message, f"did you mean '{meant}'?", Code.UNOFFERED_RESOURCE)
    elif not amount(text).is_whole:
        yield Finding(
            (),
            f"{name} must be a whole number, not {text}",
            advice(
                "for part of a GPU, define a MIG or time-sliced type in the profile",
                by_hand="for part of a GPU, ask for a MIG or time-sliced resource",
            ),
        )


def _container(container: Json) -> Iterator[Finding]:
    if not container.get("image"):
        yield Finding(("image",), f"the container '{container['name']}' has no image", "add one", Code.MISSING_FIELD)
    for index, name in repeated(port.get("name") or None for port in container.get("ports", ())):
        yield Finding(("ports", index, "name"), f"the port name '{name}' is used twice", "rename one of them")
    for probe in PROBES:
        if probe not in container:
            continue
        if probe != "readinessProbe" and container[probe].get("successThreshold", 1) > 1:
            yield Finding((probe, "successThreshold"), "successThreshold must be 1", "remove it")
        if probe == "readinessProbe" and "terminationGracePeriodSeconds" in container[probe]:
            yield Finding((probe, "terminationGracePeriodSeconds"), "a readiness probe stops nothing", "remove it")
    for index, mount in enumerate(container.get("volumeMounts", ())):
        if mount.get("mountPropagation") == "Bidirectional" and not container.get("securityContext", {}).get(
            "privileged"
        ):
            yield Finding(
                ("volumeMounts", index, "mountPropagation"),
                "Bidirectional needs a privileged container",
                "use HostToContainer",
            )


def _security(context: Json) -> Iterator[Finding]:
    escalates = context.get("privileged") or "CAP_SYS_ADMIN" in context.get("capabilities", {}).get("add", ())
    if escalates and context.get("allowPrivilegeEscalation") is False:
        yield Finding(
            ("allowPrivilegeEscalation",), "a privileged container cannot forbid escalation", "remove one of the two"
        )


def _local_profile(profile: Json) -> Iterator[Finding]:
    path = profile.get("localhostProfile")
    if (profile["type"] == "Localhost") != (path is not None):
        yield Finding(
            ("type",), "localhostProfile goes with the type Localhost, and only with it", "give both or neither"
        )
    elif path is not None and (not path or path != path.strip() or path.startswith("/") or ".." in path.split("/")):
        yield Finding(
            ("localhostProfile",), "localhostProfile must be a relative name", "remove blanks, a leading / and .."
        )


def _resize_policies(policies: list[Any]) -> Iterator[Finding]:
    for index, name in repeated(policy["resourceName"] for policy in policies):
        yield Finding((index,), f"{name} has two resize policies", "keep one")
    for index, policy in enumerate(policies):
        if policy["restartPolicy"] != "NotRequired":
            yield Finding((index, "restartPolicy"), "a job's container cannot restart to resize", "use NotRequired")


RULES: Rules = {
    "Container": all_of(_container, secrets_in_command),
    "Container.name": in_format(DNS_LABEL),
    "Container.image": in_format(IMAGE, may_be_empty=True),
    "Container.resizePolicy": _resize_policies,
    "Container.restartPolicyRules": refused("restartPolicyRules is an alpha feature"),
    "ContainerResizePolicy.resourceName": one_of("cpu", "memory"),
    "ContainerPort.name": in_format(PORT_NAME, may_be_empty=True),
    "ContainerPort.containerPort": port_number,
    "ContainerPort.hostPort": between(0, 65535),
    "EnvVar": _variable,
    "EnvVar.name": in_format(ENV_NAME),
    "EnvVarSource": lambda source: exactly_one(
        source, ("secretKeyRef", "configMapKeyRef", "fieldRef", "resourceFieldRef")
    ),
    "EnvVarSource.fieldRef": lambda reference: field_reference(reference, _ENV_FIELDS),
    "EnvVarSource.fileKeyRef": refused("fileKeyRef is an alpha feature"),
    "EnvFromSource": lambda source: exactly_one(source, ("secretRef", "configMapRef")),
    "EnvFromSource.prefix": in_format(ENV_NAME, may_be_empty=True),
    "ResourceFieldSelector": _resource_reference,
    "ResourceRequirements": _resources,
    "ResourceClaim.request": in_format(DNS_LABEL, may_be_empty=True),
    "Probe": lambda probe: exactly_one(probe, (*_HANDLERS, "grpc")),
    "Probe.terminationGracePeriodSeconds": between(1),
    "Lifecycle.stopSignal": refused("stopSignal is an alpha feature"),
    "LifecycleHandler": lambda handler: exactly_one(handler, (*_HANDLERS, "sleep")),
    "ExecAction": all_of(needs("command"), secrets_in_command),
    "GRPCAction.port": port_number,
    "HTTPGetAction.port": port_reference,
    "TCPSocketAction.port": port_reference,
    "HTTPHeader.name": in_format(
        TextFormat(re.compile("[-A-Za-z0-9]+").fullmatch, "header name", "use letters, digits and hyphens")
    ),
    "SecurityContext": _security,
    "SeccompProfile": _local_profile,
    "AppArmorProfile": _local_profile,
    "WindowsSecurityContextOptions": refused("Windows containers are not supported"),
    "PodSecurityContext.supplementalGroups": each(identifier),
    "PodSecurityContext.fsGroup": identifier,
    **{
        f"{owner}.{field}": identifier
        for owner in ("SecurityContext", "PodSecurityContext")
        for field in ("runAsUser", "runAsGroup")
    },
    **{
        f"Probe.{field}": between(0)
        for field in ("initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold")
    },
    **{f"{owner}{kind}": needs("name") for owner in ("Secret", "ConfigMap") for kind in ("KeySelector", "EnvSource")},
    **{
        f"{owner}{kind}.name": object_name for owner in ("Secret", "ConfigMap") for kind in ("KeySelector", "EnvSource")
    },
    **{f"{owner}KeySelector.key": in_format(DATA_KEY) for owner in ("Secret", "ConfigMap")},
}
