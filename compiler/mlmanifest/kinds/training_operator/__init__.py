"""Training Operator's kinds. There is one for each framework, and they differ in little else."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from mlmanifest.diagnostics import Code, advice
from mlmanifest.documents.data import EACH, FieldPath, Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kinds.host_names import role_name_findings
from mlmanifest.kinds.training_operator import rules
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.kind import (
    DEADLINE,
    USE_JOBSET,
    WorkloadKind,
    deadline_in,
    greatest,
    has_deadline,
    lost_with_node,
    no_deadline,
    unconfined,
)
from mlmanifest.kube.observed import PodLabels, sum_over
from mlmanifest.kube.pod_sets import PodPlace, PodSet
from mlmanifest.kube.queueing import KAI, KUEUE, VOLCANO, Queueing, by_kai_label, by_kueue_labels
from mlmanifest.kube.status import RunState, ending_by_conditions, health_by_conditions, state_by_conditions

TRAINING_OPERATOR = "kubeflow.org/v1"
_LABEL = "training.kubeflow.org/"
_POLICY = ("spec", "runPolicy", "schedulingPolicy")


class ReplicaSpecsKind(WorkloadKind):
    """A kind with a map of roles and a runPolicy, as Training Operator's and the MPI Operator's have."""

    lifetime = "run"
    ending = ending_by_conditions(5)
    health = health_by_conditions("Succeeded")
    deadline_field = ("spec", "runPolicy", DEADLINE)
    lifetime_field = ("spec", "runPolicy", "ttlSecondsAfterFinished")
    pod_labels = PodLabels((f"{_LABEL}replica-type", f"{_LABEL}job-role"), f"{_LABEL}replica-index")
    other_way_to_a_tier = "use the target trainer-v2"

    def __init__(self, name: str, framework: str, replica_specs: str, kai: Queueing | None = None) -> None:
        self.name, self.framework, self.replica_specs = name, framework, replica_specs
        self.pod_places = (PodPlace(("spec", replica_specs, EACH)),)
        self.queueing = {
            KUEUE: by_kueue_labels()._replace(is_off_as_shipped=self.api_version == TRAINING_OPERATOR),
            VOLCANO: Queueing((*_POLICY, "queue"), (*_POLICY, "priorityClass")),
            KAI: kai or kai_by_role(),
        }

    def longest_name(self, pods: PodSet) -> int:
        """Return what the names of these pods leave of 63 characters for the job's."""
        if (self.framework, pods.role) == ("mpi", "Launcher"):
            return 54
        return 61 - len(pods.role) - pods.index_digits

    def least_pods(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int:
        elastic = greatest(dig(data, "spec", "elasticPolicy", "minReplicas")) if pods.role == "Worker" else 0
        return min(elastic or pods.pods, pods.pods)

    def pod_seconds(self, data: Json, pods: PodSet, related: Sequence[Json]) -> int | None:
        return deadline_in(dig(data, "spec", "runPolicy")) * pods.pods or None

    def within_tier(self, tier: int | None) -> Finding:
        return Finding((), f"a {self.name} cannot pass a tier to Volcano", self.other_way_to_a_tier)

    def state(self, status: Json) -> RunState:
        known = state_by_conditions(
            status, Failed="failed", Succeeded="finished", Suspended="queued", Running="running", Restarting="running"
        )
        return known or "queued"

    def ready_pods(self, status: Json) -> int:
        return sum_over(status.get("replicaStatuses"), "active") if self.state(status) == "running" else 0

    def kustomize_pod_paths(self, texts: Collection[str]) -> list[str]:
        """Return a path for each role, since kustomize takes no wildcard for the key of a map."""
        framework = FRAMEWORKS[self.framework]
        roles: Iterable[str] = framework.roles
        if framework.ends_with_lead and texts:  # then a job may have roles of its own naming
            own = "".join(text for text in texts if self.replica_specs in text)
            blocks = "".join(re.findall(rf"\n  {self.replica_specs}:((?:\n {{4}}.*|\n(?=\n|    ))+)", own))
            roles = sorted({*roles, *re.findall(r"(?m)^    ([\w-]+):$", blocks)})
        return [f"spec/{self.replica_specs}/{role}/template" for role in roles]


def kai_by_role(*needed: str) -> Queueing:
    """Return how KAI takes a kind whose grouper counts each role, and insists on the roles that are `needed`."""
    return by_kai_label()._replace(counted_roles=needed)


def lost_mpi_worker(*, is_written: bool) -> Finding:
    fix = "remove spot" if is_written else "use the target trainer-v2, with retries"
    return lost_with_node("an MPIJob fails when one of its workers is evicted", fix)


class TrainingKind(ReplicaSpecsKind):
    api_version, is_adoptable = TRAINING_OPERATOR, False

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterator[Finding]:
        yield from role_name_findings(data, pods, self.longest_name)
        yield from rules.findings(data, pods, FRAMEWORKS[self.framework])

    def most_pods(self, data: Json, template: FieldPath, related: Sequence[Json]) -> int | Finding:
        most = super().most_pods(data, template, related)
        if isinstance(most, int) and template[-2] == "Worker":
            return greatest(most, dig(data, "spec", "elasticPolicy", "maxReplicas"))
        return most

    def on_node_loss(self, data: Json, pods: PodSet, *, takes_peers: bool, is_written: bool) -> Finding | None:
        if takes_peers and "elasticPolicy" not in data["spec"]:
            why = "Training Operator restarts each pod on its own, so the ranks fail or hang"
            return lost_with_node(why, USE_JOBSET)
        restart = dig(data, *pods.holder, "restartPolicy") or FRAMEWORKS[self.framework].restart
        return lost_with_node("its first failed pod fails it") if restart == "Never" else None

    def deadline_findings(self, data: Json, ending: list[tuple[FieldPath, Json]]) -> list[Finding]:
        """Ask for a deadline on each pod. The operator looks at the job's own only when a pod changes."""
        return [] if all(has_deadline(spec) for _, spec in ending) else [no_deadline("in the spec of each pod")]


class _PyTorchJob(TrainingKind):
    def added_pod_findings(self, data: Json, *, is_restricted: bool, needs_labels: bool) -> Iterator[Finding]:
        roles = dig(data, "spec", self.replica_specs)
        if is_restricted and dig(roles, "Master") and dig(roles, "Worker"):
            what = "as shipped, Training Operator gives each worker an init container"
            fix = advice(
                "use another target; if the operator's init container template has one, ignore this in the profile",
                by_hand="give the operator's init container template one, and then ignore this in the profile",
            )
            yield unconfined((), what, fix, Code.OPERATOR_UNCONFINED)


class _MpiJob(TrainingKind):
    def __init__(self) -> None:
        super().__init__("MPIJob", "mpi", "mpiReplicaSpecs", kai_by_role("Launcher", "Worker"))
        fix = "use Volcano, or a profile without a default queue"
        refusal = Finding((), f"Kueue cannot queue a {TRAINING_OPERATOR} MPIJob", fix, Code.OPTION_CONFLICT)
        self.queueing = {**self.queueing, KUEUE: by_kueue_labels()._replace(caveat=refusal)}

    def on_node_loss(self, data: Json, pods: PodSet, *, takes_peers: bool, is_written: bool) -> Finding:
        return lost_mpi_worker(is_written=is_written)

    def added_pod_findings(self, data: Json, *, is_restricted: bool, needs_labels: bool) -> Iterator[Finding]:
        if is_restricted:
            fix = "use the MPI Operator's kubeflow.org/v2beta1"
            yield unconfined((), "Training Operator adds an init container", fix)


KINDS = (
    TrainingKind("TFJob", "tensorflow", "tfReplicaSpecs"),
    _PyTorchJob("PyTorchJob", "pytorch", "pytorchReplicaSpecs"),
    TrainingKind("XGBoostJob", "xgboost", "xgbReplicaSpecs", kai_by_role("Master", "Worker")),
    TrainingKind("JAXJob", "jax", "jaxReplicaSpecs"),
    TrainingKind("PaddleJob", "paddle", "paddleReplicaSpecs", by_kai_label()._replace(gang="never")),
    _MpiJob(),
)
TRAINING_KINDS = {kind.name: kind for kind in KINDS}
