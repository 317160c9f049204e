"""The roles of an adopted job, and what its controller tells their pods."""

from itertools import chain

from mlmanifest.diagnostics import Code, InputError, Position, Report
from mlmanifest.documents.conform import KUBERNETES, conform
from mlmanifest.documents.data import EACH, Json, dig
from mlmanifest.documents.nodes import Map, located
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kinds.trainer.runtimes import (
    NODE,
    TORCH_VARIABLES,
    TRAINER_FIELDS,
    are_one,
    policy_of,
    runtime_pods,
    runtimes_for,
    stand_in,
)
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.kind import WorkloadKind, greatest
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.limits import REPLICAS
from mlmanifest.model import MAIN, Pod, Role, in_main
from mlmanifest.model.options import SIZES, Options
from mlmanifest.model.workload import Job
from mlmanifest.pipeline.read.context import Context
from mlmanifest.pipeline.read.imported import containers_of
from mlmanifest.pipeline.read.passthrough import without_server_fields
from mlmanifest.pipeline.schemas.library import shape_of

_COUNT_FIELDS = ("parallelism", "replicas", "numOfHosts", "size")
_TRAINER_ONLY = (*SIZES, Options.image, Options.env, Options.secrets)


def with_own_roles(job: Job, context: Context) -> Job:
    """Return the job with a role for each pod template of its object."""
    assert job.origin
    kind, document = job.origin.kind, job.origin.document
    if not (found := kind.pod_sets(document)) and kind.needs_pods(document):
        place = kind.pod_places[0]
        path = ".".join((*place.holder, place.template_key)).replace(f".{EACH}", "[]")
        raise InputError(Code.MISSING_FIELD, document.key_at("spec"), f"the {kind.name} has no pods", f"add {path}")
    workers = [pods for pods in found if pods.role not in FRAMEWORKS[kind.framework].coordinators]
    roles, only_role = [], "job" if kind.starts_jobs else "server"
    for pods in found:
        name, at = pods.role or only_role, dig(document, *pods.holder).key_at(pods.path[-1])
        if pods.pods > REPLICAS:
            raise InputError(Code.BAD_VALUE, at, f"{name} has {pods.pods:,} pods", f"use at most {REPLICAS:,}")
        template = dig(document, *pods.path)
        pod = Pod.of(template, at, main=_main_container(containers_of(template, name), kind, context.devices))
        is_spared = pods not in workers and (workers or not pods.pods)
        options = context.role_options(name, spared=SIZES if is_spared else ())
        is_helper = kind.is_serving(document, pods)
        role = Role(name, max(pods.pods, 0), pod, at, options, is_helper=is_helper, written_as=pods)
        roles.append(role._replace(count_at=_count_at(document, pods)))
    peers = kind.peers(document)
    return job._replace(
        roles=tuple(roles),
        peers=peers and {role or only_role: count for role, count in peers.items()},
        given_variables=kind.pod_variables(document),
    )


def _count_at(document: Map, pods: PodSet) -> Position | None:
    """Return the place of the nearest field around a template that gives it several pods."""
    around = (dig(document, *pods.path[:depth]) for depth in range(len(pods.holder), 0, -1))
    fields = ((holder, key) for holder in around if isinstance(holder, Map) for key in _COUNT_FIELDS)
    return next((holder.where(key) for holder, key in fields if greatest(holder.get(key)) > 1), None)


def _main_container(containers: list[Map], kind: WorkloadKind, devices: Devices) -> str:
    """Return the name of the container that does the work. In most kinds a sidecar may stand first."""
    likely = chain((item for item in containers if item["name"] == MAIN), filter(devices.gpus_of, containers))
    return str(next(chain(() if kind.first_container_is_main else likely, containers))["name"])


def with_runtime_roles(job: Job, context: Context) -> Job:
    """Return a TrainJob with a role for each Job of its runtime that trains."""
    assert job.origin
    document = job.origin.document
    runtime, trainer = _runtime(document, context), document.child("spec").child("trainer")
    described = runtime or located(stand_in(), document.child("spec").key_at("runtimeRef"))
    marks = {field: trainer.where(key) for field, key in TRAINER_FIELDS.items()}
    roles = []
    for pods, count, is_trainer, patches, container in runtime_pods(document, described):
        if not is_trainer and pods.role != NODE:
            continue
        template = dig(described, *pods.path)
        names = [item["name"] for item in containers_of(template, pods.role)]
        pod = Pod.of(template, template.at, main=NODE if NODE in names else names[0])
        for patch in patches:
            pod = pod.add(patch if runtime else _of_main_container(patch), document["spec"].key_at("runtimePatches"))
        if container:
            pod = pod.add(in_main(container), trainer.at, marks)
        options = context.role_options(pods.role, spared=() if is_trainer else _TRAINER_ONLY)
        role = Role(pods.role, max(count, 0), pod, trainer.at, options, is_helper=not is_trainer)
        roles.append(role._replace(count_at=trainer.values_at.get("numNodes")))
    has_torch = policy_of(runtime) == "torch" if runtime else True
    return job._replace(
        roles=tuple(roles),
        given_variables=dict.fromkeys(TORCH_VARIABLES if has_torch else ()),
        peers={role.name: role.replicas for role in roles} if runtime or "numNodes" in trainer else None,
        origin=job.origin._replace(runtime=runtime, templates={role.name: role.pod.template for role in roles}),
    )


def _of_main_container(patch: Json) -> Json:
    """Return a pod patch without its init containers, and with only the main one of its containers.

    Only the runtime knows what its other containers are.
    """
    spec = patch.get("spec", {}) | {"initContainers": None}
    return patch | {
        "spec": spec | {"containers": [item for item in spec.get("containers", ()) if item.get("name") == NODE]}
    }


def _runtime(document: Map, context: Context) -> Map | None:
    """Return a TrainJob's runtime, conformed, or None if it is missing, ambiguous or invalid.

    A runtime in the same file comes before others of its name. What is wrong with it is reported where it is read.
    """
    found = [runtime for runtime in context.catalog.runtimes if runtimes_for(document, [runtime])]
    found = [runtime for runtime in found if runtime.at.source is document.at.source] or found
    if not are_one(found):
        return None
    report = Report()
    with report.catching():
        shape = context.crds.widened(shape_of(f"kubernetes.json#/$defs/{found[0]['kind']}"), found[0])
        runtime = conform(without_server_fields(found[0]), shape, KUBERNETES, report)
    return None if report.errors else runtime
