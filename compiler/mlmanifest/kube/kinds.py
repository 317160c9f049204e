"""The one table of kinds: those that are emitted, where each keeps its pods, and how it ends."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from mlmanifest.documents.data import FieldPath, Json, dig, entries
from mlmanifest.kube import status

EACH = "*"
"""In a path: every key of a map, or every item of a list."""
TRAINING_OPERATOR = "kubeflow.org/v1"
MPI_OPERATOR = "kubeflow.org/v2beta1"
"""Its MPIJob has a schema of its own. In group, pods, names and conditions it is the MPIJob of the table."""
MPI_OPERATOR_SCHEMA = "MPIJobV2beta1"


class PodSet(NamedTuple):
    role: str
    pods: int
    path: FieldPath
    template: Json

    @property
    def index_digits(self) -> int:
        return len(str(max(self.pods - 1, 0)))


class PodPlace(NamedTuple):
    holder: tuple[str, ...]
    """The path of the map that holds the template and the count."""
    count_key: str = "replicas"
    role: Callable[[Any, Any], str] = lambda key, item: key
    """From the key and the value that `EACH` stands for."""
    template_key: str = "template"
    does_work: bool = True
    """False for a pod that the operator starts whether or not it is described, and that is not counted."""


class Kind(NamedTuple):
    name: str
    api_version: str
    pods: tuple[PodPlace, ...] = ()
    is_run: bool = False
    """Whether creating one starts a job."""
    longest_name: Callable[[PodSet], int] | None = None
    """What its controller leaves of 63 characters, for the names that it derives for these pods."""
    success: str | None = None
    """The condition of a finished job, for the kinds that Argo CD and Flux do not know."""
    state: Callable[[Json], status.RunState] | None = None
    """Where a job stands, from its `status`."""
    refuses_edits: bool = False
    comes_first: bool = False
    """The job of its file cannot start without it."""

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def replica_specs(self) -> str:
        """Training Operator's kinds: the key of their roles."""
        return self.pods[0].holder[1]


def _training_job(name: str, replica_specs: str) -> Kind:
    def longest_name(pod: PodSet) -> int:
        return 54 if (name, pod.role) == ("MPIJob", "Launcher") else 61 - len(pod.role) - pod.index_digits

    pods = (PodPlace(("spec", replica_specs, EACH)),)
    return Kind(
        name,
        TRAINING_OPERATOR,
        pods,
        is_run=True,
        longest_name=longest_name,
        success="Succeeded",
        state=status.of_training_operator,
    )


def _job_set(name: str, api_version: str, *spec: str) -> Kind:
    pods = PodPlace((*spec, "replicatedJobs", EACH, "template", "spec"), "parallelism", lambda _, job: dig(job, "name"))
    return Kind(name, api_version, (pods,), longest_name=lambda pod: 53 - len(pod.role) - pod.index_digits)


_TRAINER = "trainer.kubeflow.org/v1alpha1"
_ONE_TEMPLATE = (PodPlace(("spec",)),)
_RAY_PODS = (
    PodPlace(("spec", "rayClusterSpec", "headGroupSpec"), role=lambda *_: "head"),
    PodPlace(("spec", "rayClusterSpec", "workerGroupSpecs", EACH), role=lambda _, group: dig(group, "groupName")),
    PodPlace(("spec",), role=lambda *_: "submitter", template_key="submitterPodTemplate", does_work=False),
)
_ROWS = (
    _training_job("TFJob", "tfReplicaSpecs"),
    _training_job("PyTorchJob", "pytorchReplicaSpecs"),
    _training_job("XGBoostJob", "xgbReplicaSpecs"),
    _training_job("JAXJob", "jaxReplicaSpecs"),
    _training_job("PaddleJob", "paddleReplicaSpecs"),
    _training_job("MPIJob", "mpiReplicaSpecs"),
    Kind("TrainJob", _TRAINER, is_run=True, success="Complete", state=status.of_train_job, refuses_edits=True),
    _job_set("JobSet", "jobset.x-k8s.io/v1alpha2", "spec")._replace(
        is_run=True, success="Completed", state=status.of_job_set, refuses_edits=True
    ),
    _job_set("TrainingRuntime", _TRAINER, "spec", "template", "spec")._replace(comes_first=True),
    Kind("RayJob", "ray.io/v1", _RAY_PODS, is_run=True, longest_name=lambda _: 47, state=status.of_ray_job),
    Kind(
        "Job",
        "batch/v1",
        (PodPlace(("spec",), "parallelism"),),
        is_run=True,
        longest_name=lambda pod: 62 - pod.index_digits,
        state=status.of_job,
        refuses_edits=True,
    ),
    Kind("PodGroup", "scheduling.volcano.sh/v1beta1", comes_first=True),
    Kind("Deployment", "apps/v1", _ONE_TEMPLATE),
    Kind("HorizontalPodAutoscaler", "autoscaling/v2"),
    Kind("ConfigMap", "v1", comes_first=True),
    *(Kind(name, "v1") for name in ("PersistentVolumeClaim", "Service")),
)
KINDS = {kind.name: kind for kind in _ROWS}
TRAINING_KINDS = tuple(kind.name for kind in _ROWS if kind.api_version == TRAINING_OPERATOR)
JOB_KINDS = tuple(kind.name for kind in _ROWS if kind.is_run)


def kind_named(name: object) -> Kind:
    """Any other kind is taken to keep its pods where a Deployment does."""
    return KINDS.get(str(name)) or Kind(str(name), "", _ONE_TEMPLATE)


def pod_sets(manifest: Json) -> Iterator[PodSet]:
    """The pod templates of an object, each with the number of pods made from it."""
    for place in kind_named(manifest.get("kind")).pods:
        for role, path in _holders(manifest, place):
            if isinstance(template := dig(manifest, *path, place.template_key), dict):
                count = dig(manifest, *path, place.count_key) if place.does_work else 0
                yield PodSet(role, count if isinstance(count, int) else 1, (*path, place.template_key), template)


def _holders(manifest: Json, place: PodPlace) -> list[tuple[str, FieldPath]]:
    if EACH not in place.holder:
        return [(place.role("", None), place.holder)]
    before, after = place.holder[: place.holder.index(EACH)], place.holder[place.holder.index(EACH) + 1 :]
    return [(place.role(key, item), (*before, key, *after)) for key, item in entries(dig(manifest, *before))]
