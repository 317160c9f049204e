"""The MPI Operator's MPIJob. It has no webhook: a job that it refuses is stored, gets an event, and never starts."""

from collections.abc import Iterator

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import Json, dig, with_value
from mlmanifest.documents.finding import Finding, refusal
from mlmanifest.kinds.batch import JOB
from mlmanifest.kinds.defaults import Supplied, with_supplied_volumes
from mlmanifest.kinds.host_names import role_name_findings
from mlmanifest.kinds.training_operator import ReplicaSpecsKind, kai_by_role, lost_mpi_worker
from mlmanifest.kinds.training_operator.rules import gang_findings, replaced_restart_policy
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.validation.rules import between, one_of, refusals

_RESTARTS = {"Launcher": "OnFailure", "Worker": "Never"}
_VOLUMES = {"Launcher": ("ssh-auth", "mpi-job-config"), "Worker": ("ssh-auth",)}
_HOST_FILE_FOLDER = "/etc/mpi"
_FIELDS = {
    "slotsPerWorker": between(0),
    "runPolicy.cleanPodPolicy": one_of("None", "Running", "All"),
    "runPolicy.managedBy": one_of("kubeflow.org/mpi-operator", "kueue.x-k8s.io/multikueue"),
    "runPolicy.backoffLimit": between(0),
    "runPolicy.activeDeadlineSeconds": between(0, 2**63 - 1),
    "runPolicy.ttlSecondsAfterFinished": between(0),
}


class _MpiJob(ReplicaSpecsKind):
    api_version, alias = "kubeflow.org/v2beta1", "MPIJobV2beta1"
    owns_pods_through = (JOB.resource,)  # its launcher
    processes_field = ("spec", "slotsPerWorker")
    other_way_to_a_tier = "write the job as a Volcano Job"

    def defaults(self, data: Json) -> Json:
        for pod in self.pod_sets(data):
            data = with_supplied_volumes(data, (*pod.path, "spec"), _VOLUMES.get(pod.role, ()).__contains__)
        return data

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterator[Finding]:
        spec, known = data["spec"], self.queued_pods(data, pods)
        yield from role_name_findings(data, pods, self.longest_name)
        yield from (found.under("spec") for found in (*refusals(spec, _FIELDS), *_ending(spec)))
        for role, replica in spec[self.replica_specs].items():
            yield from (found.under("spec", self.replica_specs, role) for found in _replica(role, replica))
        for pod in known:
            yield from replaced_restart_policy(pod, dig(data, *pod.holder), _RESTARTS[pod.role])
            yield from (found.under(*pod.path, "spec") for found in _taken(pod, spec))
        yield from gang_findings(spec, known)

    def queued_pods(self, data: Json, pods: list[PodSet]) -> list[PodSet]:
        return [pod for pod in pods if pod.role in _RESTARTS]

    def with_retries(self, data: Json, retries: int) -> tuple[Json, list[Finding]]:
        return with_value(data, ("spec", "runPolicy", "backoffLimit"), retries), []

    def on_node_loss(self, data: Json, pods: PodSet, *, takes_peers: bool, is_written: bool) -> Finding:
        return lost_mpi_worker(is_written=is_written)

    def is_serving(self, data: Json, pods: PodSet) -> bool:
        return pods.role != "Launcher"


MPI_JOB = _MpiJob("MPIJob", "mpi", "mpiReplicaSpecs", kai_by_role("Launcher", "Worker"))


def _ending(spec: Json) -> Iterator[Finding]:
    policy = spec.get("runPolicy", {})
    if "Worker" in spec["mpiReplicaSpecs"] and policy.get("cleanPodPolicy", "None") == "None":
        message, fix = "the Worker pods keep running after the job has ended", "set runPolicy.cleanPodPolicy: Running"
        yield Finding(("runPolicy", "cleanPodPolicy"), message, fix, Code.PODS_LEFT_RUNNING)
    if policy.get("activeDeadlineSeconds") == 0:
        yield Finding(
            ("runPolicy", "activeDeadlineSeconds"),
            "a deadline of 0 fails the job at once",
            "remove it",
            Code.ZERO_DEADLINE,
        )


def _replica(role: str, replica: Json) -> Iterator[Finding]:
    if role not in _RESTARTS:
        yield Finding(
            (),
            "the operator starts only a Launcher and Workers, and ignores this role",
            "rename or remove it",
            Code.FIELD_OVERRULED,
        )
        return
    yield from refusals(replica, {"restartPolicy": one_of("Never", "OnFailure")})
    if "template" not in replica:
        yield refusal((), f"the {role} has no pods", "add a template")
    if role == "Worker" and replica.get("replicas", 0) < 1:
        message = "the operator needs at least 1 Worker, and does not assume that number"
        yield refusal(("replicas",), message, "set replicas, or remove the role")


def _taken(pod: PodSet, spec: Json) -> Iterator[Finding]:
    """Yield a finding for each volume name and mount path of a pod that the operator uses too.

    The operator adds its volumes and mounts without looking, and the API server then refuses the pod.
    """
    for index, volume in enumerate(pod.template["spec"].get("volumes", ())):
        if volume["name"] in _VOLUMES[pod.role] and not isinstance(volume, Supplied):
            yield refusal(("volumes", index, "name"), "the operator adds a volume of this name", "rename it")
    folders = {spec.get("sshAuthMountPath") or "/root/.ssh": "the job's ssh keys"}
    if pod.role == "Launcher":
        folders[_HOST_FILE_FOLDER] = "the host file"
    for index, mount in enumerate(pod.template["spec"]["containers"][0].get("volumeMounts", ())):
        if what := folders.get(mount["mountPath"]):
            path = ("containers", 0, "volumeMounts", index, "mountPath")
            yield refusal(path, f"the operator mounts {what} there", "mount it at another path")
