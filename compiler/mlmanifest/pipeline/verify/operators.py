"""The rules of each operator's webhook and controller, taken from their source. No test runs them."""

from collections.abc import Iterator

from mlmanifest.diagnostics import Code
from mlmanifest.kube.kinds import FRAMEWORK_OF_KIND, FRAMEWORKS, FieldPath, Json, PodSet, dig, is_gpu
from mlmanifest.kube.names import is_dns_label
from mlmanifest.kube.quantity import amount
from mlmanifest.kube.value_formats import FORMATS
from mlmanifest.pipeline.verify.arguments import LONGEST_ARGUMENT
from mlmanifest.pipeline.verify.built_in_kinds import JOB_NAME, named
from mlmanifest.pipeline.verify.findings import Finding, between, in_format, one_of

_RAY_NAME = 47
_AROUND_PEER_LIST = 200  # bytes: the variable's name, and the rest of TF_CONFIG
_POLICY_FIELDS = {
    "cleanPodPolicy": one_of("None", "Running", "All"),
    "managedBy": one_of("kubeflow.org/training-operator", "kueue.x-k8s.io/multikueue"),
    "backoffLimit": between(0),
    "activeDeadlineSeconds": between(1),
    "ttlSecondsAfterFinished": between(0),
}
_job_name = named(in_format(JOB_NAME))


def operator_findings(data: Json, pods: list[PodSet]) -> Iterator[Finding]:
    kind, name = data["kind"], data["metadata"]["name"]
    if kind not in (*FRAMEWORK_OF_KIND, "Job", "JobSet", "TrainingRuntime", "RayJob"):
        return
    if kind != "Job" or data["spec"].get("completionMode") == "Indexed":
        yield from _job_name(data)
    for pod in pods:
        if pod.role and not is_dns_label(pod.role.lower()):
            yield _refusal(
                pod.path, f"the role '{pod.role}' cannot be part of a host name", "use letters, digits and hyphens"
            )
    limit = min((_longest_name(kind, pod) for pod in pods), default=63)
    if len(name) > limit:
        message = f"the name has {len(name)} characters, but the names made from it fit only with {limit}"
        yield _refusal(("metadata", "name"), message, "shorten it, or set the name option")
    if kind in FRAMEWORK_OF_KIND:
        yield from _training_job(data["spec"], kind, {pod.role: pod for pod in pods})
        yield from _peer_list(data, pods)
    elif kind == "RayJob":
        yield from _ray_job(data["spec"], pods)
    if sum(pod.pods for pod in pods) > 1:
        for pod in pods:
            spec = pod.template["spec"]
            if spec.get("hostNetwork") and spec.get("dnsPolicy", "ClusterFirst") == "ClusterFirst" and kind != "MPIJob":
                message = "on the host's network, the pod cannot resolve its peers' names"
                yield _doubt((*pod.path, "spec", "hostNetwork"), message, "add dnsPolicy: ClusterFirstWithHostNet")


def _refusal(path: FieldPath, message: str, fix: str) -> Finding:
    return Finding(path, message, fix, Code.OPERATOR_RULE)


def _doubt(path: FieldPath, message: str, fix: str) -> Finding:
    return Finding(path, message, fix, Code.UNLIKELY_TO_WORK)


def _longest_name(kind: str, pod: PodSet) -> int:
    digits = len(str(max(pod.pods - 1, 0)))
    if kind in ("JobSet", "TrainingRuntime"):
        return 53 - len(pod.role) - digits
    if kind == "MPIJob" and pod.role == "Launcher":
        return 54
    return {"RayJob": _RAY_NAME, "Job": 62 - digits}.get(kind, 61 - len(pod.role) - digits)


def role_findings(kind: str, counts: dict[str, int]) -> Iterator[tuple[str, Finding]]:
    """What is wrong with a framework's set of roles on any target, with the role to blame."""
    first = next(iter(counts))
    single = {"PyTorchJob": "Master", "XGBoostJob": "Master", "MPIJob": "Launcher"}.get(kind)
    if single and counts.get(single, 1) != 1:
        yield (
            single,
            _refusal((), f"a {kind} has exactly one {single}", "set its replicas to 1, and add Workers instead"),
        )
    elif single and single not in counts and kind != "PyTorchJob":
        yield first, _refusal((), f"a {kind} needs a {single}", f"make one of the pods the {single}")
    if kind == "PyTorchJob" and counts.get("Worker") == 0:
        yield "Worker", _refusal((), "a PyTorchJob's Worker needs at least 1 replica", "remove the role")
    if kind == "TFJob" and {"Chief", "Master"} <= counts.keys():
        yield "Master", _refusal((), "a TFJob has a Chief or a Master, not both", "remove one of them")
    elif kind == "TFJob" and not any(counts.get(role) for role in ("Chief", "Master", "Worker")):
        yield first, _refusal((), "a TFJob with no Chief, Master or Worker never succeeds", "add a Worker")


def _training_job(spec: Json, kind: str, pods: dict[str, PodSet]) -> Iterator[Finding]:
    framework = FRAMEWORKS[FRAMEWORK_OF_KIND[kind]]
    for key, value in spec.get("runPolicy", {}).items():
        if key in _POLICY_FIELDS:
            yield from (
                found._replace(code=Code.OPERATOR_RULE).under("spec", "runPolicy", key)
                for found in _POLICY_FIELDS[key](value)
            )
    if (dig(spec, "runPolicy", "schedulingPolicy", "minAvailable") or 0) > sum(pod.pods for pod in pods.values()):
        yield _refusal(
            ("spec", "runPolicy", "schedulingPolicy", "minAvailable"),
            "the gang is larger than the job",
            "lower minAvailable",
        )
    if spec.get("successPolicy", "") not in ("", "AllWorkers"):
        yield _refusal(("spec", "successPolicy"), "successPolicy can only be AllWorkers", "write that, or remove it")
    for pod in pods.values():
        yield from _training_pod(pod, spec[framework.replica_specs][pod.role], kind)
    if kind == "PyTorchJob":
        yield from _pytorch(spec, pods)


def _peer_list(data: Json, pods: list[PodSet]) -> Iterator[Finding]:
    """The variable in which the operator lists a job's pods."""
    name, namespace = data["metadata"]["name"], data["metadata"].get("namespace", "default")
    if data["kind"] == "TFJob":
        variable, around = "TF_CONFIG", f'"".{namespace}.svc:2222,'
        is_sparse = data["spec"].get("enableDynamicWorker")
        listed = [pod for pod in pods if pod.role == "PS"] if is_sparse else pods
    elif data["kind"] == "XGBoostJob":
        variable, around, listed = "WORKER_ADDRS", ",", [pod for pod in pods if pod.role == "Worker"]
    else:
        return
    size = sum(len(f"{name}-{pod.role}-{index}{around}") for pod in listed for index in range(pod.pods))
    if size + _AROUND_PEER_LIST >= LONGEST_ARGUMENT:
        yield _refusal(
            max(listed, key=lambda pod: pod.pods).path,
            f"the operator's {variable} would come to 128 KiB or more, which Linux cannot pass a program",
            "use fewer replicas or a shorter name",
        )


def _training_pod(pod: PodSet, replica: Json, kind: str) -> Iterator[Finding]:
    framework, spec = FRAMEWORKS[FRAMEWORK_OF_KIND[kind]], pod.template["spec"]
    effective = replica.get("restartPolicy") or framework.restart
    if spec.get("restartPolicy", effective) != effective:
        yield _doubt(
            (*pod.path, "spec", "restartPolicy"),
            f"the operator replaces this with the role's policy, {effective}",
            "set it beside replicas, or use the retries option",
        )
    for index, container in enumerate(spec["containers"]):
        ports = container.get("ports", ()) if container["name"] == framework.container else ()
        adds_own = all(port.get("name") != framework.port_name for port in ports)
        for position, port in enumerate(ports):
            if not port.get("name") or (adds_own and port["containerPort"] == framework.port):
                message = "the operator copies these ports into a Service, where each needs its own name and number"
                yield _doubt(
                    (*pod.path, "spec", "containers", index, "ports", position),
                    message,
                    f"name it; the framework's own port is {framework.port_name}",
                )


def _pytorch(spec: Json, pods: dict[str, PodSet]) -> Iterator[Finding]:
    elastic, workers = spec.get("elasticPolicy"), pods["Worker"].pods if "Worker" in pods else 0
    if "nprocPerNode" in spec:
        yield from (
            found.under("spec", "nprocPerNode") for found in in_format(FORMATS["processes"])(spec["nprocPerNode"])
        )
    if elastic is None:
        if "Master" not in pods and workers > 1:
            message = "with no Master and no elastic policy, the workers get no ranks and no address to meet at"
            yield _doubt(pods["Worker"].path, message, "make one of them the Master, or set the elastic option")
        return
    path = ("spec", "elasticPolicy")
    if not workers:
        yield _refusal(path, "an elastic job needs Workers", "add them")
    elif not elastic.get("minReplicas", workers) <= workers <= elastic.get("maxReplicas", workers):
        yield _doubt(path, f"{workers} workers are outside the elastic range", "widen the range, or change replicas")
    if "nProcPerNode" in elastic and "nprocPerNode" in spec:
        yield _refusal((*path, "nProcPerNode"), "nProcPerNode is refused beside nprocPerNode", "remove it")
    if elastic.get("rdzvConf") == []:
        yield _refusal((*path, "rdzvConf"), "an empty rdzvConf crashes the operator", "remove it")


def _ray_job(spec: Json, pods: list[PodSet]) -> Iterator[Finding]:
    cpus, gpus = (float(spec.get(key, 0)) for key in ("entrypointNumCpus", "entrypointNumGpus"))
    offers = [dig(pod.template, "spec", "containers", 0, "resources", "limits") or {} for pod in pods]

    def suffices(limits: Json) -> bool:
        offered = sum(amount(text).ceiling for name, text in limits.items() if is_gpu(name))
        return offered >= gpus and ("cpu" not in limits or amount(limits["cpu"]).ceiling >= cpus)

    if offers and not any(map(suffices, offers)):
        yield _refusal(
            ("spec", "entrypoint"),
            "no pod offers what the entrypoint reserves, so it would wait for ever",
            "raise the options cpu and gpus",
        )
