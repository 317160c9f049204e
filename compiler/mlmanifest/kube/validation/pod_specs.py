"""The API server's rules that span a whole pod."""

import re
from collections.abc import Iterator
from functools import partial
from ipaddress import ip_address

from mlmanifest.diagnostics import Code, advice, suggestion
from mlmanifest.documents.data import FieldPath, Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.kube.demand import containers_in, demand
from mlmanifest.kube.marks import SHM_VOLUME
from mlmanifest.kube.quantity import amount
from mlmanifest.kube.validation.containers import PROBES, object_name
from mlmanifest.kube.validation.metadata import label_key
from mlmanifest.kube.validation.rules import (
    Rules,
    all_of,
    at_most,
    between,
    each,
    exactly_one,
    in_format,
    needs,
    one_of,
    refused,
    repeated,
)
from mlmanifest.kube.value_formats import DNS_LABEL, SUBDOMAIN, TextFormat

_SET_A_CLASS = advice("set the priority option instead", by_hand="set priorityClassName instead")
_SYSCTL = r"[a-z0-9]([-_a-z0-9]*[a-z0-9])?([./][a-z0-9]([-_a-z0-9]*[a-z0-9])?)*"
_HOST_SYSCTLS = {"hostNetwork": ("net.", "net/"), "hostIPC": ("kernel.shm", "kernel.msg", "kernel.sem", "fs.mqueue")}


def _is_address(text: str) -> bool:
    try:
        return bool(ip_address(text)) and "%" not in text
    except ValueError:
        return False


IP_ADDRESS = TextFormat(_is_address, "IP address", "write it as 10.0.0.1")
_SEARCH_DOMAIN = TextFormat(
    partial(re.fullmatch, r"\.|(?=.{1,253}\.?$)(_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?(\.|\Z))+"),
    "search domain",
    "use lower-case letters, digits, and inner hyphens, underscores or dots",
)
_address = in_format(IP_ADDRESS)
_optional_name = in_format(SUBDOMAIN, may_be_empty=True)


def _pod(spec: Json) -> Iterator[Finding]:
    containers = list(containers_in(spec))
    volumes = {volume["name"]: volume for volume in spec.get("volumes", ())}
    for path, container in containers:
        yield from (
            finding.under(*path) for finding in _container_in_pod(container, spec, volumes, path[0] == "initContainers")
        )
    if len(containers) > 1:
        for index, name in repeated(container["name"] for _, container in containers):
            yield Finding((*containers[index][0], "name"), f"two containers are called '{name}'", "rename one of them")
    if any("ports" in container for _, container in containers):
        yield from _host_ports(spec, containers)
    # Most pods have none of the fields that the remaining rules read.
    if spec.keys() - {"containers", "volumes", "restartPolicy"}:
        yield from _namespaces(spec)
        yield from _pod_resources(spec)
    yield from _shared_memory(spec)


def _container_in_pod(container: Json, spec: Json, volumes: dict[str, Json], is_initial: bool) -> Iterator[Finding]:
    mounts = container.get("volumeMounts", ())
    for index, mount in enumerate(mounts):
        if mount["name"] not in volumes:
            fix = suggestion(mount["name"], volumes) if volumes else "add it under volumes"
            yield Finding(("volumeMounts", index, "name"), f"the pod has no volume '{mount['name']}'", fix)
    for index, device in enumerate(container.get("volumeDevices", ())):
        is_claim = volumes.get(device["name"], {}).keys() & {"persistentVolumeClaim", "ephemeral"}
        is_taken = any(
            device["name"] == mount["name"] or device["devicePath"] == mount["mountPath"] for mount in mounts
        )
        if not is_claim or is_taken or ".." in device["devicePath"].split("/") or spec.get("hostUsers") is False:
            yield Finding(
                ("volumeDevices", index),
                "a device needs a claim and a path of its own",
                "check its name and devicePath",
            )
    policy = container.get("restartPolicy")
    if policy is not None and not (is_initial and policy == "Always"):
        yield Finding(("restartPolicy",), "only an init container has a restartPolicy, and only Always", "remove it")
    for field in (*PROBES, "lifecycle", "resizePolicy") if is_initial and not policy else ():
        if field in container:
            yield Finding(
                (field,),
                f"an init container has no {field} unless it is a sidecar",
                "remove it, or add restartPolicy: Always",
            )
    for hook, handler in container.get("lifecycle", {}).items():
        if not 0 <= (dig(handler, "sleep", "seconds") or 0) <= spec.get("terminationGracePeriodSeconds", 30):
            yield Finding(("lifecycle", hook), "the sleep must fit in terminationGracePeriodSeconds", "shorten it")
    for index, claim in enumerate(container.get("resources", {}).get("claims", ())):
        if all(claim["name"] != known["name"] for known in spec.get("resourceClaims", ())):
            yield Finding(
                ("resources", "claims", index),
                f"the pod has no resource claim '{claim['name']}'",
                "add it under resourceClaims",
            )
    if container.get("securityContext", {}).get("procMount") == "Unmasked" and spec.get("hostUsers") is not False:
        yield Finding(("securityContext", "procMount"), "Unmasked needs hostUsers: false", "add that, or remove it")


def _host_ports(spec: Json, containers: list[tuple[FieldPath, Json]]) -> Iterator[Finding]:
    taken = set()
    for path, container in containers:
        for index, port in enumerate(container.get("ports", ())):
            number = port.get("hostPort") or (port["containerPort"] if spec.get("hostNetwork") else 0)
            key = (path if path[0] == "initContainers" else (), number, port.get("protocol", "TCP"), port.get("hostIP"))
            if spec.get("hostNetwork") and number != port["containerPort"]:
                yield Finding(
                    (*path, "ports", index, "hostPort"),
                    "on the host's network, hostPort must equal containerPort",
                    "remove hostPort",
                )
            elif number and key in taken:
                yield Finding((*path, "ports", index), f"the host port {number} is used twice", "change one of them")
            taken.add(key)


def _namespaces(spec: Json) -> Iterator[Finding]:
    if spec.get("shareProcessNamespace") and spec.get("hostPID"):
        yield Finding(("shareProcessNamespace",), "shareProcessNamespace and hostPID exclude each other", "keep one")
    if spec.get("hostUsers") is False and any(spec.get(key) for key in ("hostNetwork", "hostPID", "hostIPC")):
        yield Finding(("hostUsers",), "a pod with its own users cannot share the host's namespaces", "remove hostUsers")
    if spec.get("dnsPolicy") == "None" and not dig(spec, "dnsConfig", "nameservers"):
        yield Finding(("dnsPolicy",), "the policy None needs dnsConfig.nameservers", "add a name server")
    if spec.get("nodeName") and spec.get("schedulingGates"):
        yield Finding(("nodeName",), "a pod with scheduling gates cannot name its node", "keep one")
    if spec.get("preemptionPolicy") == "Never":
        yield Finding(("preemptionPolicy",), "preemptionPolicy comes from the priority class", _SET_A_CLASS)
    names = [sysctl["name"] for sysctl in dig(spec, "securityContext", "sysctls") or ()]
    for index, name in enumerate(names):
        is_hosts = any(
            spec.get(key) and name.replace("/", ".").startswith(prefixes) for key, prefixes in _HOST_SYSCTLS.items()
        )
        if is_hosts or name in names[:index] or not re.fullmatch(_SYSCTL, name):
            yield Finding(
                ("securityContext", "sysctls", index),
                f"the sysctl {name} is invalid, repeated, or the host's",
                "remove it",
            )


def _pod_resources(spec: Json) -> Iterator[Finding]:
    resources = spec.get("resources", {})
    if "claims" in resources:
        yield Finding(("resources", "claims"), "claims belong to containers", "move them")
    for side in ("requests", "limits"):
        for name, text in resources.get(side, {}).items():
            most = (
                max(amount(dig(item, "resources", "limits", name)).nanos for _, item in containers_in(spec))
                if side == "limits"
                else 0
            )
            if name not in ("cpu", "memory"):
                yield Finding(
                    ("resources", side, name), "a whole pod takes only cpu and memory", "move it to a container"
                )
            elif amount(text).nanos < max(most, demand({**spec, "resources": {}}, name)):
                yield Finding(
                    ("resources", side, name), f"the pod's {name} is less than its containers ask for", "raise it"
                )


def _shared_memory(spec: Json) -> Iterator[Finding]:
    for index, volume in enumerate(spec.get("volumes", ())):
        source = volume.get("emptyDir", {})
        if source.get("medium") == "Memory" and "sizeLimit" in source:
            limits = [dig(container, "resources", "limits", "memory") for container in spec["containers"]]
            total = amount(limits[0])._replace(nanos=sum(amount(limit).nanos for limit in limits))
            if all(limits) and amount(source["sizeLimit"]).nanos > total.nanos:
                # Kubernetes caps the volume, so a size that came with the spec is only doubtful.
                code = Code.SHM_TOO_LARGE if volume["name"] == SHM_VOLUME else Code.SHARED_MEMORY_CAPPED
                message = f"{source['sizeLimit']} of shared memory is more than the pod's memory limit of {total}"
                yield Finding(
                    ("volumes", index, "emptyDir", "sizeLimit"), message, "lower it, or raise the memory limit", code
                )


def _searches(domains: list[str]) -> Iterator[Finding]:
    yield from all_of(at_most(32), each(in_format(_SEARCH_DOMAIN)))(domains)
    yield from at_most(2048, "characters")(" ".join(domains))


RULES: Rules = {
    "PodTemplateSpec": needs("spec"),
    "PodSpec": _pod,
    "PodSpec.activeDeadlineSeconds": between(1),
    "PodSpec.terminationGracePeriodSeconds": between(0),
    "PodSpec.ephemeralContainers": refused("a pod cannot be created with ephemeral containers"),
    "PodSpec.overhead": refused("overhead comes from the runtime class"),
    "PodSpec.hostnameOverride": refused("hostnameOverride is an alpha feature"),
    "PodSpec.priority": lambda number: (
        refused("priority comes from the priority class", _SET_A_CLASS)(number) if number else ()
    ),
    "PodSpec.runtimeClassName": object_name,
    "PodSpec.imagePullSecrets": each(needs("name")),
    "PodOS.name": one_of("linux"),
    "PodReadinessGate.conditionType": label_key,
    "PodResourceClaim": lambda claim: exactly_one(claim, ("resourceClaimName", "resourceClaimTemplateName")),
    "PodResourceClaim.name": in_format(DNS_LABEL),
    "PodResourceClaim.resourceClaimName": object_name,
    "PodResourceClaim.resourceClaimTemplateName": object_name,
    "PodSecurityContext.seLinuxChangePolicy": one_of("Recursive"),
    "PodDNSConfig.nameservers": all_of(at_most(3), each(_address)),
    "PodDNSConfig.searches": _searches,
    "PodDNSConfigOption": needs("name"),
    "HostAlias.ip": _address,
    "HostAlias.hostnames": each(object_name),
    **{f"PodSpec.{field}": in_format(DNS_LABEL, may_be_empty=True) for field in ("hostname", "subdomain")},
    **{
        f"PodSpec.{field}": _optional_name
        for field in ("serviceAccountName", "serviceAccount", "nodeName", "priorityClassName", "schedulerName")
    },
}
