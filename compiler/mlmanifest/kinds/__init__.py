"""The table of kinds. Each has a module or a folder here, and no other code tells kinds apart by their names."""

from mlmanifest.documents.data import Json
from mlmanifest.kinds import (
    argo,
    batch,
    deployment,
    jobset,
    leader_worker_set,
    mpi,
    plain,
    ray,
    stateful_set,
    trainer,
    training_operator,
    volcano,
)
from mlmanifest.kinds.ray.ray_cluster import RAY_CLUSTER
from mlmanifest.kinds.ray.ray_service import RAY_SERVICE
from mlmanifest.kinds.servers import GeneralServerKind
from mlmanifest.kinds.unknown import UnknownKind
from mlmanifest.kube.groups import api_group
from mlmanifest.kube.kind import Kind, WorkloadKind
from mlmanifest.kube.pod_sets import PodSet

_ROWS: tuple[Kind, ...] = (
    *training_operator.KINDS,
    mpi.MPI_JOB,
    trainer.TRAIN_JOB,
    jobset.JOB_SET,
    *trainer.RUNTIMES,
    batch.JOB,
    batch.CRON_JOB,
    ray.RAY_JOB,
    volcano.VOLCANO_JOB,
    leader_worker_set.LEADER_WORKER_SET,
    argo.WORKFLOW,
    argo.CRON_WORKFLOW,
    volcano.POD_GROUP,
    deployment.DEPLOYMENT,
    stateful_set.STATEFUL_SET,
    RAY_CLUSTER,
    RAY_SERVICE,
    *plain.KINDS,
)
KINDS = {kind.key: kind for kind in _ROWS}
WORKLOADS = tuple(kind for kind in _ROWS if isinstance(kind, WorkloadKind))
"""The kinds whose objects are checked by themselves."""
FOR_ML = tuple(kind for kind in WORKLOADS if not isinstance(kind, GeneralServerKind))
"""Those of them that are checked whatever their pods ask for."""
ADOPTABLE = tuple(kind for kind in WORKLOADS if kind.is_adoptable and kind.can_be_spec)
_BY_VERSION = {(kind.api_version, kind.name): kind for kind in _ROWS}
_BY_GROUP = {(kind.group, kind.name): kind for kind in reversed(_ROWS)}


def kind_of(data: Json) -> Kind:
    """Return the kind of an object, whatever its version."""
    version, name = str(data.get("apiVersion")), str(data.get("kind"))
    return _BY_VERSION.get((version, name)) or _BY_GROUP.get((api_group(data), name)) or UnknownKind(version, name)


def pod_sets(data: Json) -> list[PodSet]:
    """Return the pod templates that are written in an object of any kind."""
    return kind_of(data).pod_sets(data)


def job_meant_by(data: Json) -> Kind | None:
    """Return the kind of job that an object misses by its case or last letter, or by naming another built-in group."""
    name, group = str(data.get("kind")).lower(), api_group(data)
    alike = (kind for kind in FOR_ML if kind.name.lower() == name.rstrip("s.,;"))
    meant = next((kind for kind in alike if kind.group == group or "." not in group), None)
    return None if kind_of(data).is_known else meant


def is_version_of_a_job(data: Json) -> bool:
    return any(kind.api_version == data.get("apiVersion") for kind in FOR_ML)


def one_of_each_name() -> list[Kind]:
    """Return the kinds less the later versions of a name, for the tools in which one entry serves all versions."""
    first: dict[str, Kind] = {}
    for kind in KINDS.values():
        first.setdefault(kind.resource, kind)
    return list(first.values())
