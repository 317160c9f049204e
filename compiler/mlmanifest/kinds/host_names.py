"""The rules for the names that controllers make of a job's name, and by which its pods find each other."""

from collections.abc import Callable, Iterator

from mlmanifest.diagnostics import Code, advice
from mlmanifest.documents.data import Json
from mlmanifest.documents.finding import Finding, refusal
from mlmanifest.kube.names import is_dns_label
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.validation.rules import in_format, named
from mlmanifest.kube.value_formats import SERVICE_NAME

job_name_findings = named(in_format(SERVICE_NAME))


def name_length(name: str, limit: int) -> Iterator[Finding]:
    """Yield a finding if a name leaves too little room for what its controller appends."""
    if len(name) > limit:
        message = f"the name has {len(name)} characters, but the names made from it fit only with {limit}"
        yield refusal(("metadata", "name"), message, advice("shorten it, or set the name option", by_hand="shorten it"))


def role_name_findings(data: Json, pods: list[PodSet], longest: Callable[[PodSet], int]) -> Iterator[Finding]:
    """Yield what is wrong with host names of the form JOB-ROLE-INDEX. `longest` gives the room for the job's name."""
    yield from job_name_findings(data)
    for pod in pods:
        if pod.role and not is_dns_label(pod.role.lower()):
            message = f"the role '{pod.role}' cannot be part of a host name"
            yield refusal(pod.path, message, "use letters, digits and hyphens")
    yield from name_length(data["metadata"]["name"], min(map(longest, pods), default=63))


def unresolved_peers(pods: list[PodSet]) -> Iterator[Finding]:
    """Yield a finding for each pod that has peers, and cannot look up their names."""
    for pod in pods if sum(pod.pods for pod in pods) > 1 else ():
        spec = pod.template["spec"]
        if spec.get("hostNetwork") and spec.get("dnsPolicy", "ClusterFirst") == "ClusterFirst":
            message = "on the host's network, the pod cannot resolve its peers' names"
            fix = "add dnsPolicy: ClusterFirstWithHostNet"
            yield Finding((*pod.path, "spec", "hostNetwork"), message, fix, Code.PEERS_UNRESOLVED)
