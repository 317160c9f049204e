"""KubeRay's rules for a RayJob. The API server stores one that breaks them, and it then ends as ValidationFailed."""

from collections.abc import Iterator

from mlmanifest.diagnostics import Code, InputError, Source, advice
from mlmanifest.documents.data import FieldPath, Json, dig, entries
from mlmanifest.documents.finding import Finding, refusal
from mlmanifest.documents.kubectl_types import as_kubectl_reads
from mlmanifest.documents.yaml_reader import read_yaml
from mlmanifest.frameworks.ray import release
from mlmanifest.kinds.defaults import with_default
from mlmanifest.kinds.host_names import job_name_findings, name_length, unresolved_peers
from mlmanifest.kinds.ray import cluster_rules as ray_cluster
from mlmanifest.kinds.ray.cluster_pods import offer, with_ray_volumes
from mlmanifest.kinds.ray.pasted_values import entrypoint_findings, parsed_json
from mlmanifest.kinds.ray.versions import pinned_findings
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.marks import KUEUE_QUEUE
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.validation.rules import between, exactly_one, one_of, refusals

LONGEST_RAY_JOB = 47
_ELASTIC = "kueue.x-k8s.io/elastic-job"
CLUSTER = ("spec", "rayClusterSpec")
_SUBMITTER = ("spec", "submitterPodTemplate")
_FIELDS = {
    "submissionMode": one_of("K8sJobMode", "HTTPMode", "SidecarMode", "InteractiveMode"),
    "managedBy": ray_cluster.MANAGERS,
    "ttlSecondsAfterFinished": between(0),
    "activeDeadlineSeconds": between(1),
    "backoffLimit": between(0),
    "submitterConfig.backoffLimit": between(0),
}
_NEEDS_SHUTDOWN = ("suspend", "ttlSecondsAfterFinished")
_REFUSED_IN_MODE = {
    "SidecarMode": ("clusterSelector", "submitterPodTemplate", "submitterConfig"),
    "InteractiveMode": ("backoffLimit",),
}
_DELETION_ORDER = ("DeleteWorkers", "DeleteCluster", "DeleteSelf")


def defaults(data: Json, pods: list[PodSet]) -> Json:
    data = with_default(data, ("spec", "submissionMode"), "K8sJobMode")
    return with_ray_volumes(data, CLUSTER, [pod for pod in pods if pod.path != _SUBMITTER])


def findings(data: Json, pods: list[PodSet], devices: Devices) -> Iterator[Finding]:
    spec, nodes = data["spec"], [pod for pod in pods if pod.path != _SUBMITTER]
    yield from job_name_findings(data)
    yield from name_length(data["metadata"]["name"], LONGEST_RAY_JOB)
    of_spec = (
        *refusals(spec, _FIELDS),
        *_cluster_choice(spec),
        *_submission(spec),
        *_runtime_env(spec, nodes),
        *_reservation(data, nodes),
        *_shutdown(spec, nodes, devices),
        *_deletion(spec),
    )
    yield from (found.under("spec") for found in of_spec)
    yield from ray_cluster.findings(data, CLUSTER, nodes)
    yield from ray_cluster.owned_cluster_findings(data, CLUSTER)
    yield from _kueue_findings(data, started_pods(data, pods))
    yield from unresolved_peers(pods)


def started_pods(data: Json, pods: list[PodSet]) -> list[PodSet]:
    """Return the head, the worker groups, and the submitter if there will be one, whether or not it is described."""
    nodes = [pod for pod in pods if pod.path != _SUBMITTER]
    if (dig(data, "spec", "submissionMode") or "K8sJobMode") != "K8sJobMode":
        return nodes
    return [*nodes, PodSet("submitter", 1, _SUBMITTER, dig(data, *_SUBMITTER) or {})]


def _kueue_findings(job: Json, pods: list[PodSet]) -> Iterator[Finding]:
    """Yield what Kueue refuses in a RayJob that names a queue."""
    if dig(job, "metadata", "labels", KUEUE_QUEUE) is None:
        return
    spec, cluster = job["spec"], CLUSTER
    if spec.get("clusterSelector"):
        code = Code.OPERATOR_RULE if "rayClusterSpec" in spec else Code.QUEUE_NOT_READ
        message = "Kueue cannot queue a job on an existing cluster"
        yield Finding(("spec", "clusterSelector"), message, "remove the queue", code)
        return
    if not spec.get("shutdownAfterJobFinishes"):
        message = "Kueue takes only a job whose cluster is shut down when it ends"
        yield refusal(("spec", "shutdownAfterJobFinishes"), message, "set shutdownAfterJobFinishes: true")
    if dig(job, *cluster, "enableInTreeAutoscaling") and dig(job, "metadata", "annotations", _ELASTIC) != "true":
        message = "Kueue refuses a Ray cluster that autoscales, unless the job is elastic"
        yield refusal(
            (*cluster, "enableInTreeAutoscaling"), message, f"remove it, or annotate the job {_ELASTIC}: 'true'"
        )
    own = {pod.role for pod in pods if "workerGroupSpecs" not in pod.path}
    for pod in pods:
        if "workerGroupSpecs" in pod.path and pod.role in own:
            yield refusal(
                (*pod.path[:-1], "groupName"), f"Kueue keeps this name for the {pod.role}", "rename the group"
            )


def _cluster_choice(spec: Json) -> Iterator[Finding]:
    if not (selector := spec.get("clusterSelector")):
        if "rayClusterSpec" not in spec:
            yield refusal(("rayClusterSpec",), "the RayJob has no cluster", "add rayClusterSpec or clusterSelector")
        return
    if not selector.get("ray.io/cluster"):
        yield refusal(("clusterSelector",), "KubeRay finds the cluster only by name", "write ray.io/cluster: NAME")
    for field in filter(spec.get, ("suspend", "backoffLimit")):
        yield refusal((field,), "KubeRay refuses this for a job on an existing cluster", "remove it")


def _submission(spec: Json) -> Iterator[Finding]:
    mode, submitter = spec["submissionMode"], dig(spec, "submitterPodTemplate", "spec")
    for field in _REFUSED_IN_MODE.get(mode, ()):
        if spec.get(field) or (field == "submitterConfig" and field in spec):
            yield refusal((field,), f"KubeRay refuses this in {mode}", "remove it, or use K8sJobMode")
    head_policy = ("rayClusterSpec", "headGroupSpec", "template", "spec", "restartPolicy")
    if mode == "SidecarMode" and dig(spec, *head_policy) not in (None, "Never"):
        yield refusal(head_policy, "in SidecarMode the head cannot restart", "write Never, or remove it")
    if mode == "K8sJobMode" and submitter and submitter.get("restartPolicy") not in ("Never", "OnFailure"):
        message = "the submitter runs as a Job, whose pods must restart Never or OnFailure"
        yield refusal(("submitterPodTemplate", "spec", "restartPolicy"), message, "write restartPolicy: Never")
    if mode == "InteractiveMode":  # someone else submits the job
        return
    has_own_command = mode == "K8sJobMode" and dig(submitter, "containers", 0, "command")
    if not has_own_command and not spec.get("entrypoint", "").strip():
        yield refusal(("entrypoint",), "there is no command to submit", "add entrypoint")
    elif not has_own_command and mode != "HTTPMode":
        yield from entrypoint_findings(spec["entrypoint"])
    version = dig(spec, "rayClusterSpec", "rayVersion")
    if spec.get("metadata") and mode != "HTTPMode" and version and release(version) < (2, 6):
        yield refusal(("metadata",), "KubeRay's submitter passes metadata only to Ray 2.6 or newer", "use HTTPMode")


def _runtime_env(spec: Json, nodes: list[PodSet]) -> Iterator[Finding]:
    path = ("runtimeEnvYAML",)
    try:
        documents = read_yaml(Source("runtimeEnvYAML", spec.get("runtimeEnvYAML", "")), is_generated=True)
    except InputError as error:
        if error.code is Code.SYNTAX:  # KubeRay lets pass what else we refuse, such as a repeated key
            yield refusal(path, "its text is not valid YAML", "check its indentation and its quotes")
        return
    settings = as_kubectl_reads(documents[0][0]) if documents else None  # KubeRay has the same parser
    if not isinstance(settings, dict | None):
        yield refusal(path, "its text must be a YAML map", "write keys such as pip and env_vars")
    yield from (found.under(*path) for found in pinned_findings(settings, nodes))
    for name, value in entries(dig(settings, "env_vars")):
        if not isinstance(value, str):
            message = f"Ray takes only text in env_vars, and refuses {name} once the cluster is up"
            yield refusal(path, message, "put its value in quotes")


def _reservation(data: Json, nodes: list[PodSet]) -> Iterator[Finding]:
    spec = data["spec"]
    if (text := spec.get("entrypointResources")) and not isinstance(parsed_json(text), dict):
        yield refusal(("entrypointResources",), "its text must be a JSON object", """write it as '{"name": 1}'""")
    cpus, gpus = (float(spec.get(key, 0)) for key in ("entrypointNumCpus", "entrypointNumGpus"))
    offers = [offer(dig(data, *node.path[:-1])) for node in nodes]
    if offers and not spec.get("clusterSelector") and not any(own >= cpus and gpu >= gpus for own, gpu in offers):
        message = "no pod offers what the entrypoint reserves, so it would wait for ever"
        fix = advice("raise the options cpu and gpus", by_hand="give a group more, or lower what it reserves")
        yield refusal(("entrypoint",), message, fix)


def _shutdown(spec: Json, nodes: list[PodSet], devices: Devices) -> Iterator[Finding]:
    if spec.get("shutdownAfterJobFinishes"):
        return
    fix = "set shutdownAfterJobFinishes: true"
    for field in filter(spec.get, _NEEDS_SHUTDOWN):
        yield refusal((field,), "KubeRay takes it only for a cluster that is shut down", f"{fix}, or remove it")
    has_gpus = any(node.pods and devices.gpus_of(node.template["spec"]["containers"][0]) for node in nodes)
    if has_gpus and not any(map(spec.get, ("deletionStrategy", "clusterSelector", *_NEEDS_SHUTDOWN))):
        message = "the cluster keeps running after the job has ended, and keeps its GPUs"
        yield Finding(("shutdownAfterJobFinishes",), message, fix, Code.PODS_LEFT_RUNNING)


def _deletion(spec: Json) -> Iterator[Finding]:
    if (strategy := spec.get("deletionStrategy")) is None:
        return
    path, rules = ("deletionStrategy",), strategy.get("deletionRules", ())
    ends = {end: policy for end in ("onSuccess", "onFailure") if (policy := dig(strategy, end, "policy"))}
    if not (rules and len(strategy) == 1) and not len(ends) == len(strategy) == 2:
        yield refusal(path, "it needs deletionRules, or else a policy in both onSuccess and onFailure", "give one form")
    if rules and spec.get("shutdownAfterJobFinishes"):
        yield refusal((*path, "deletionRules"), "they and shutdownAfterJobFinishes exclude each other", "keep one")
    for end, policy in ends.items():
        yield from _deletion_policy((*path, end, "policy"), policy, spec)
        if policy == "DeleteNone" and spec.get("shutdownAfterJobFinishes"):
            yield refusal((*path, end, "policy"), "it and shutdownAfterJobFinishes exclude each other", "keep one")
    for index, rule in enumerate(rules):
        yield from _deletion_policy((*path, "deletionRules", index, "policy"), rule["policy"], spec)
        yield from (found.under(*path, "deletionRules", index) for found in _deletion_rule(rule, rules[:index], rules))


def _deletion_policy(path: FieldPath, policy: str, spec: Json) -> Iterator[Finding]:
    if policy in ("DeleteCluster", "DeleteWorkers") and spec.get("clusterSelector"):
        yield refusal(path, "a job cannot delete from a cluster that is not its own", "use DeleteNone")
    elif policy == "DeleteWorkers" and dig(spec, "rayClusterSpec", "enableInTreeAutoscaling"):
        yield refusal(path, "KubeRay cannot delete the workers of a cluster that autoscales", "use DeleteCluster")


def _deletion_rule(rule: Json, earlier: list[Json], rules: list[Json]) -> Iterator[Finding]:
    def delays(among: list[Json]) -> dict[str, int]:
        """Return the delay of each policy among those rules that are for the same outcome as this one."""
        alike = (other for other in among if all(dig(other, "condition", key) == when.get(key) for key in outcomes))
        return {other["policy"]: other["condition"].get("ttlSeconds", 0) for other in alike}

    outcomes, when, policy = ("jobStatus", "jobDeploymentStatus"), rule["condition"], rule["policy"]
    yield from (found.under("condition") for found in exactly_one(when, outcomes))
    if policy in delays(earlier):
        yield refusal(("policy",), f"an earlier rule has {policy} for the same outcome", "remove one of them")
    for before in _DELETION_ORDER[: _DELETION_ORDER.index(policy)] if policy in _DELETION_ORDER else ():
        if delays(rules).get(before, 0) > when.get("ttlSeconds", 0):
            yield refusal(("condition", "ttlSeconds"), f"{policy} cannot come before {before}", "raise it")
