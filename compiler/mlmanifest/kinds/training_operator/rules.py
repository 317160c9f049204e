"""The rules of Training Operator's webhooks and controller."""

from collections.abc import Iterator

from mlmanifest.diagnostics import Code, advice
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.finding import Finding, refusal
from mlmanifest.frameworks import Framework
from mlmanifest.frameworks.framework import PeerList
from mlmanifest.kinds.host_names import unresolved_peers
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.validation.arguments import LONGEST_ARGUMENT
from mlmanifest.kube.validation.rules import between, one_of, refusals

_AROUND_PEER_LIST = 200  # bytes: the variable's name, and the rest of TF_CONFIG
_POLICY_FIELDS = {
    "cleanPodPolicy": one_of("None", "Running", "All"),
    "managedBy": one_of("kubeflow.org/training-operator", "kueue.x-k8s.io/multikueue"),
    "backoffLimit": between(0),
    "activeDeadlineSeconds": between(1),
    "ttlSecondsAfterFinished": between(0),
}


def findings(data: Json, pods: list[PodSet], framework: Framework) -> Iterator[Finding]:
    """Yield what Training Operator refuses or would do wrong in a job of that framework."""
    spec = data["spec"]
    yield from (found.under("spec", "runPolicy") for found in refusals(spec.get("runPolicy", {}), _POLICY_FIELDS))
    yield from gang_findings(spec, pods)
    for pod in pods:
        yield from replaced_restart_policy(pod, dig(data, *pod.holder), framework.restart)
        yield from _ports(pod, framework)
        yield from _names(pod, framework)
    if peers := framework.peer_list(data, pods):
        yield from _peer_list(data["metadata"]["name"], peers)
    yield from framework.operator_findings(spec, pods)
    if not framework.has_host_file:
        yield from unresolved_peers(pods)


def gang_findings(spec: Json, pods: list[PodSet]) -> Iterator[Finding]:
    if (dig(spec, "runPolicy", "schedulingPolicy", "minAvailable") or 0) > sum(pod.pods for pod in pods):
        yield refusal(
            ("spec", "runPolicy", "schedulingPolicy", "minAvailable"),
            "the gang is larger than the job",
            "lower minAvailable",
        )


def _peer_list(name: str, peers: PeerList) -> Iterator[Finding]:
    variable, around, listed = peers
    size = sum(len(f"{name}-{pod.role}-{index}{around}") for pod in listed for index in range(pod.pods))
    if size + _AROUND_PEER_LIST >= LONGEST_ARGUMENT:
        yield refusal(
            max(listed, key=lambda pod: pod.pods).path,
            f"the operator's {variable} would come to 128 KiB or more, which Linux cannot pass a program",
            "use fewer replicas or a shorter name",
        )


def replaced_restart_policy(pod: PodSet, replica: Json, default: str) -> Iterator[Finding]:
    spec = pod.template["spec"]
    effective = replica.get("restartPolicy") or default
    if spec.get("restartPolicy", effective) != effective:
        yield Finding(
            (*pod.path, "spec", "restartPolicy"),
            f"the operator replaces this with the role's policy, {effective}",
            advice("set it beside replicas, or use the retries option", by_hand="set it beside replicas"),
            Code.FIELD_OVERRULED,
        )


def _names(pod: PodSet, framework: Framework) -> Iterator[Finding]:
    """Yield the names of a role and of its container that the webhook refuses. A render repairs them before this."""
    spelt, containers = framework.role_spelt(pod.role), pod.template["spec"]["containers"]
    if spelt not in (None, pod.role) and not (framework.ends_with_lead or framework.has_host_file):
        yield refusal(pod.holder, "the operator refuses this spelling of the role", f"write {spelt}")
    if framework.container and all(item["name"] != framework.container for item in containers):
        path = (*pod.path, "spec", "containers", 0, "name")
        yield refusal(path, f"the operator demands a container called {framework.container}", "rename this one")


def _ports(pod: PodSet, framework: Framework) -> Iterator[Finding]:
    for index, container in enumerate(pod.template["spec"]["containers"]):
        ports = container.get("ports", ()) if container["name"] == framework.container else ()
        adds_own = all(port.get("name") != framework.port_name for port in ports)
        for position, port in enumerate(ports):
            if not port.get("name") or (adds_own and port["containerPort"] == framework.port):
                message = "the operator copies these ports into a Service, where each needs its own name and number"
                yield Finding(
                    (*pod.path, "spec", "containers", index, "ports", position),
                    message,
                    f"name it; the framework's own port is {framework.port_name}",
                    Code.PORTS_CLASH,
                )
