"""Kubeflow Trainer's TrainJob, and the runtimes that describe its pods."""

from collections.abc import Iterator, Sequence

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds.host_names import unresolved_peers
from mlmanifest.kinds.jobset import (
    JOB_SET,
    first_started,
    least_of_set,
    on_lost_pod,
    pod_group_reference,
    seconds_of_set,
)
from mlmanifest.kinds.trainer import rules
from mlmanifest.kinds.trainer.runtimes import (
    API_VERSION,
    CLUSTER_RUNTIME,
    PATCHED_JOBS,
    RUNTIME_PODS,
    runtime_pods,
    runtimes_for,
    stand_in,
)
from mlmanifest.kube import marks
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.kind import DEADLINE, Kind, KustomizeFields, WorkloadKind, deadline_in
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.queueing import KAI, KUEUE, VOLCANO, Queueing, by_kai_label, by_kueue_labels
from mlmanifest.kube.status import (
    Ending,
    RunState,
    ending_by_conditions,
    health_by_conditions,
    state_by_conditions,
    state_by_jobs,
)
from mlmanifest.kube.validation.secrets import secrets_in_command

_STEPS = ("spec/trainer", "spec/initializer/dataset", "spec/initializer/model")
_JOB_SET = ("spec", "template", "spec")
_RUNTIME_NAMES = ("TrainingRuntime", CLUSTER_RUNTIME)
_QUEUE_OF_RUNTIME = Finding(
    (),
    "under Volcano a TrainJob gets its queue from its runtime, so the one that is given here is not applied",
    f"give the runtime podGroupPolicy.volcano, and the annotation {marks.VOLCANO_QUEUE} on its template",
    Code.QUEUE_NOT_READ,
)


def _runtime_of(job: Json, related: Sequence[Json]) -> Json:
    return next(iter(runtimes_for(job, related)), None) or stand_in()


class _TrainJob(WorkloadKind):
    name, api_version, lifetime, refuses_edits = "TrainJob", API_VERSION, "run", True
    takes_runtime, takes_pod_deadline = True, False
    deadline_field, processes_field = ("spec", DEADLINE), ("spec", "trainer", "numProcPerNode")
    count_field = "trainer.numNodes"
    refused_options = {"retries": "set failurePolicy.maxRestarts in its runtime"}
    ending, ends_through = JOB_SET.ending, JOB_SET  # its own success is at no fixed place
    made_of = JOB_SET.made_of
    owns_pods_through = (JOB_SET.resource, *JOB_SET.owns_pods_through)
    health = health_by_conditions("Complete")
    queueing = {KUEUE: by_kueue_labels(), VOLCANO: Queueing(caveat=_QUEUE_OF_RUNTIME), KAI: by_kai_label()}
    kustomize = KustomizeFields(
        references={
            "ConfigMap": [f"{step}/env/valueFrom/configMapKeyRef/name" for step in _STEPS],
            "Secret": [
                *(f"{step}/env/valueFrom/secretKeyRef/name" for step in _STEPS),
                *(f"{step}/secretRef/name" for step in _STEPS[1:]),
            ],
            **{name: ["spec/runtimeRef/name"] for name in _RUNTIME_NAMES},
        },
        pod_patches=["/".join(("spec", "runtimePatches", *PATCHED_JOBS, "template", "spec", "template"))],
        images=["spec/trainer/image"],  # kustomize finds the others by the word `containers`
    )

    def start_to_await(self, data: Json) -> Ending | None:
        """Return the conditions that show its JobSet to exist, if it has a deadline, at which Trainer deletes that."""
        return Ending("status.jobsStatus", ending_by_conditions(2).failure) if dig(data, "spec", DEADLINE) else None

    def started_pods(self, data: Json, related: Sequence[Json]) -> list[PodSet]:
        found = runtime_pods(data, _runtime_of(data, related))
        return [PodSet(pods.of_runtime.role, pods.pods, ("spec", "trainer"), pods.template) for pods in found]

    def least_pods(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int:
        return least_of_set(dig(_runtime_of(data, related), *_JOB_SET), pods)

    def pod_seconds(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int | None:
        of_runtime = dig(_runtime_of(data, related), *_JOB_SET)
        return deadline_in(data.get("spec")) * pods.pods or seconds_of_set(of_runtime, pods)

    def lacks_related(self, data: Json, related: Sequence[Json]) -> bool:
        return not runtimes_for(data, related)

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterator[Finding]:
        return rules.train_job_findings(data)

    def credential_findings(self, data: Json, *, is_generated: bool) -> Iterator[Finding]:
        return (found.under("spec", "trainer") for found in secrets_in_command(dig(data, "spec", "trainer") or {}))

    def on_node_loss(self, data: Json, pods: PodSet, *, takes_peers: bool, is_written: bool) -> None:
        """Return nothing, since the question is put to its runtime or to the JobSet that Trainer makes of the two."""

    def within_tier(self, tier: int | None) -> Finding:
        return Finding((), "a TrainJob cannot pass a tier to Volcano", "set it in the runtime's podGroupPolicy")

    def least_members(self, data: Json, runtime: Json | None, pods_that_meet: int) -> int | None:
        return first_started(dig(runtime, *_JOB_SET))

    def state(self, status: Json) -> RunState:
        known = state_by_conditions(status, Failed="failed", Complete="finished", Suspended="queued")
        return known or state_by_jobs(status.get("jobsStatus"))


class _Runtime(Kind):
    api_version, is_runtime = API_VERSION, True
    pod_places = (RUNTIME_PODS,)

    def defaults(self, data: Json) -> Json:
        return rules.template_defaults(data)

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterator[Finding]:
        yield from rules.template_findings(data, pods)
        yield from unresolved_peers(pods)

    def on_node_loss(self, data: Json, pods: PodSet, *, takes_peers: bool, is_written: bool) -> Finding | None:
        return on_lost_pod(data, pods, takes_peers=takes_peers)


class _NamespacedRuntime(_Runtime):
    name, comes_first = _RUNTIME_NAMES[0], True
    kustomize = pod_group_reference("spec/template/spec")


class _ClusterRuntime(_Runtime):
    name, keeps_spelling = CLUSTER_RUNTIME, True


TRAIN_JOB = _TrainJob()
RUNTIMES = (_NamespacedRuntime(), _ClusterRuntime())
