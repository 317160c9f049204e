"""A job, and the roles that its pods have."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, Self

from mlmanifest.diagnostics import Position
from mlmanifest.documents.data import Json
from mlmanifest.documents.nodes import Map
from mlmanifest.kube import tpus
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.kind import WorkloadKind
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.model.identity import Identity
from mlmanifest.model.nodes import NodeGroup
from mlmanifest.model.options import Options
from mlmanifest.model.pod import Pod
from mlmanifest.model.policy import Policy
from mlmanifest.model.retirement import Retirement
from mlmanifest.model.shapes import Array, Endpoint

STORE = "mlmanifest.dev/store"
"""A pod volume source that names a store. The place stage replaces it with what backs that store."""
PLAIN = "none"
"""The framework of pods that are only started."""


Restart = Literal["Always", "OnFailure", "Never", "ExitCode"]


class DeviceTemplate(NamedTuple):
    """A ResourceClaimTemplate, from which each pod that names it gets a claim of its own on `gpus` GPUs."""

    name: str
    device_class: str
    selectors: tuple[str, ...]
    gpus: int
    labels: dict[str, str]
    at: Position


class OpenNodes(NamedTuple):
    """The nodes that are open to a pod. It must fit one of them."""

    resource: str | None
    """The resource of the pod with which the nodes' numbers of GPUs are compared."""
    groups: Sequence[NodeGroup]


class Role(NamedTuple):
    name: str
    """The role's name as the framework spells it (`Master`, `PS`), or a DNS label when there is no framework."""
    replicas: int
    pod: Pod
    at: Position
    options: Options
    restart: Restart | None = None
    """The restart policy of the role's pods, or None for the framework's default."""
    retries: int | None = None
    """The number of retries that was written for this role. Roles that differ in it are never merged."""
    is_helper: bool = False
    """Whether the role serves the other roles, and does not end by itself."""
    max_replicas: int | None = None
    written_as: PodSet | None = None
    """The pods of an adopted object that the role was read from."""
    port: int | None = None
    peer_prefix: str | None = None
    """The prefix of the variables `<prefix>_HOSTS` and `<prefix>_NODES`, which list the pods of an MLApp's role."""
    first_index: int = 0
    """The `REPLICA_INDEX` of the role's first pod, where one role of an MLApp was split into two."""
    labels: dict[str, str] | None = None
    pool: tuple[str, Position] | None = None
    gpu_resource: str | None = None
    device_processes: int | None = None
    """The number of processes that a pod's devices have room for, if no launcher can count those devices."""
    slice: str | None = None
    """The TPU topology that an option or the profile's type put the role on."""
    nodes: tuple[NodeGroup, ...] = ()
    """The profile's GPU type and node pool that the role was placed on or selects."""
    counted_resource: str | None = None
    """The resource that the numbers of GPUs in `nodes` count."""
    open_nodes: OpenNodes | None = None
    is_on_spot: bool = False
    device_templates: tuple[DeviceTemplate, ...] = ()
    sourced: str | None = None
    """The file that a shell must read before the role's command starts, for its fast network."""
    reserved_for_gpus: NodeGroup | None = None
    """The GPU type whose selector and tolerations a pod without GPUs may not copy from this role's."""
    for_run: Callable[[Pod, str], Pod] = lambda pod, digest: pod
    """The function that completes a pod which depends on its run's hash, given the pod and the hash."""
    count_at: Position | None = None
    """The place that sets `replicas`, if one does."""
    endpoint: Endpoint | None = None
    """The port of an Experiment's server, or of one of its services. Each of its replicas stands alone."""

    @property
    def slice_hosts(self) -> int:
        """Return the number of pods that make up the role's TPU slice, or 1 if it has none."""
        return max(tpus.chips_of(self.slice) // tpus.chips_in(self.pod.spec), 1) if self.slice else 1


class Topology(NamedTuple):
    """A level of the network, within one unit of which a job's pods are to stay."""

    name: str
    at: Position
    label: str | None
    tier: int | None
    tree: str | None
    """The scheduler's own object that lists the levels."""


class Scheduling(NamedTuple):
    scheduler: str | None = None
    queue: str | None = None
    priority: str | None = None
    topology: Topology | None = None
    features: Sequence[str] | None = None
    """The scheduler's integrations or plugins that are on, or None if the profile does not say."""


class Elastic(NamedTuple):
    """A range of pods, and the rendezvous at which they meet."""

    least: int | None = None
    most: int | None = None
    max_restarts: int | None = None
    processes: int | None = None
    backend: str | None = None
    host: str | None = None
    """The host of the rendezvous, as text that the kubelet will expand."""
    port: int | None = None
    id: str | None = None
    settings: tuple[tuple[str, str], ...] = ()
    is_standalone: bool = False
    has_metrics: bool = False


class Driver(NamedTuple):
    """A program that is submitted to the job's pods, as Ray's is."""

    entrypoint: str
    runtime_env: Json
    version: str | None
    cpus: str | None
    gpus: str | None
    resources: Json | None
    metadata: Json | None


class Mounted(NamedTuple):
    """A file or a folder of the repository, as it is to appear in a pod."""

    path: str
    files: dict[str, bytes]
    """The content of each file, by its path in the folder. A single file has the empty path."""
    names: dict[str, str]
    """The place that each file was read from, under the same keys as `files`."""
    at: Position


class FileMap(NamedTuple):
    """An immutable ConfigMap that belongs to one job or service."""

    name: str
    texts: dict[str, str]
    binaries: dict[str, str]
    sources: dict[str, str] = {}  # noqa: RUF012
    """The file of the repository that each text was read from, under the same keys."""


class OperatorLimits(NamedTuple):
    """The limits and fields that a spec, or the server that it was written for, gave Training Operator."""

    restarts: int | None = None
    """The most restarts of all containers together."""
    deadline: int | None = None
    newer_fields: tuple[tuple[str, Position], ...] = ()
    """The fields outside the job's pods that only the cluster's own CRD has, each with its position."""


class Schedule(NamedTuple):
    expression: str
    time_zone: str
    at: Position


class Origin(NamedTuple):
    """The Kubernetes object that a job was read from."""

    kind: WorkloadKind
    document: Map
    """The object, conformed and with its parameters filled in."""
    written: Map | None = None
    """An adopted object as it was before it was conformed."""
    runtime: Map | None = None
    """A TrainJob's runtime, if that is among the inputs."""
    templates: dict[str, Json] = {}  # noqa: RUF012
    """A TrainJob's pods by role, as it and its runtime describe them."""


class Job(NamedTuple):
    """A job as its spec wants it, in the terms of no operator."""

    name: str
    """The job's name as it was written, until `link` makes it the name of the run."""
    namespace: str | None
    at: Position
    framework: str
    roles: tuple[Role, ...]
    labels: dict[str, str]
    identity: Identity | None
    """The values that name the job's run, or None for a job that keeps its name however it is edited."""
    stem: str = ""
    """The name without its hash."""
    uncut_stem: str = ""
    digest: str = ""
    """The hash of what was written for the job, which even a job whose name has no hash has."""
    retirement: Retirement | None = None
    annotations: dict[str, str] = {}  # noqa: RUF012
    origin: Origin | None = None
    """The object that the job was read from, if it was read from one."""
    peers: dict[str, int] | None = None
    """The number of pods of each role of an adopted job that work as one.

    It is None if the job may have peers that it does not describe.
    """
    given_variables: dict[str, str | None] = {}  # noqa: RUF012
    """The variables that an adopted job's controller gives its pods, with None for a value that is not known."""
    retries: int | None = None
    """The number of further attempts of the whole job. None leaves an imported job's roles to restart as they say."""
    deadline: int | None = None
    written: OperatorLimits = OperatorLimits()
    fetches_code: bool = False
    processes: str | None = None
    """The processes to start in each pod: a number, `auto`, `cpu` or `gpu`."""
    elastic: Elastic | None = None
    waits_for_all: bool = False
    """Whether all pods of the leading role must end, and not just its first."""
    is_suspended: bool = False
    driver: Driver | None = None
    min_available: int | None = None
    scheduling: Scheduling = Scheduling()
    policy: Policy = Policy()
    """The policy for the pods and containers that a target adds."""
    devices: Devices = Devices()
    """The resources that count as GPUs on the job's cluster."""
    log_dir: str | None = None
    files: FileMap | None = None
    code_changes: FileMap | None = None
    """The edits that a trial gets over its checkout."""
    trial_notes: dict[str, str] = {}  # noqa: RUF012
    """The annotations that say of what a trial is one, and how it was changed."""
    has_node_variables: bool = False
    """Whether its pods get `NNODES` and its like, whatever the framework."""
    folder: str | None = None
    """The folder of a store that is named after its spec."""
    as_written: dict[str, str] = {}  # noqa: RUF012
    """The texts of its mounts and patches that hold swept values, each with the text that it was filled from."""

    step: str | None = None
    """The job's name among the steps of its spec."""
    follows: bool = False
    """Whether it waits for the job before it in its bundle."""
    may_fail: frozenset[str] = frozenset()
    """The runs that it waits for, and that need only end."""
    is_skipped: bool = False
    """Whether the job is a step that was not chosen.

    Such a step is named, as later steps' names depend on it, and not emitted.
    """
    schedule: Schedule | None = None
    array: Array | None = None

    @property
    def kind(self) -> WorkloadKind | None:
        """Return the kind of the object that it was read from, if it was one."""
        return self.origin.kind if self.origin else None

    @property
    def is_imported(self) -> bool:
        """Return whether it was read from a Kubernetes object, whose author chose its pods."""
        return self.origin is not None

    @property
    def is_adopted(self) -> bool:
        """Return whether it keeps the kind that it was read from, on every target."""
        return self.origin is not None and self.origin.kind.is_adoptable

    @property
    def takes_runtime(self) -> bool:
        """Return whether its pods belong to a runtime, and can only be patched."""
        return self.origin is not None and self.origin.kind.takes_runtime

    @property
    def runtime(self) -> Map | None:
        return self.origin.runtime if self.origin else None

    @property
    def is_partial(self) -> bool:
        """Return whether its pods are completed by a runtime that is not among the inputs."""
        return self.takes_runtime and self.runtime is None

    @property
    def never_ends(self) -> bool:
        """Return whether it is an adopted server, which is edited in place and has no run."""
        return self.origin is not None and self.origin.kind.lifetime == "service"

    @property
    def pods_meet(self) -> bool:
        """Return whether some of its pods are known to work as one."""
        return any(pods > 1 for pods in (self.peers or {}).values()) if self.is_adopted else self.pods > 1

    @property
    def after(self) -> tuple[str, ...]:
        return self.identity.after if self.identity else ()

    @property
    def recorded_name(self) -> str:
        """Return the name by which later steps know its run. A retired job keeps the one that it ran under."""
        return self.retirement.records[0].run if self.retirement and self.retirement.records else self.name

    @property
    def is_dropped(self) -> bool:
        return self.retirement is not None and not self.retirement.has_succeeded

    @property
    def is_emitted(self) -> bool:
        return not (self.retirement or self.is_skipped)

    @property
    def is_scheduled(self) -> bool:
        return bool(self.schedule or (self.kind and self.kind.is_schedule))

    @property
    def is_scheduled_alone(self) -> bool:
        return self.schedule is not None and self.step is None and not self.after

    @property
    def pods(self) -> int:
        return sum(role.replicas for role in self.roles)

    @property
    def services(self) -> list[Role]:
        return [role for role in self.roles if role.endpoint]

    @property
    def without_services(self) -> Self:
        """Return the job as its framework sees it, which ranks and counts only the pods of its command."""
        return self._replace(roles=tuple(role for role in self.roles if not role.endpoint)) if self.services else self

    def processes_in(self, role: Role) -> str:
        """Return the processes for each pod of the role: as many as the spec says, or else one for each GPU."""
        if self.processes and (self.processes.isdigit() or self.processes == "cpu"):
            return self.processes
        return str(
            role.device_processes or role.options.gpus or self.devices.gpus_of(role.pod.main) or self.processes or 1
        )

    @property
    def is_create_once(self) -> bool:
        return self.identity is not None and not self.is_scheduled

    @property
    def is_autoscaled(self) -> bool:
        return any(role.max_replicas not in (None, role.replicas) for role in self.roles)
