"""Jobs, long-running services and claims."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from mlmanifest.diagnostics import Position
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.kinds import Json
from mlmanifest.model.options import Options
from mlmanifest.model.pod import Pod

STORE = "mlmanifest.dev/store"
"""A pod volume source that names a store. The place stage replaces it with what backs that store."""


class Role(NamedTuple):
    name: str
    """As the framework spells it (`Master`, `PS`); a DNS label when there is no framework."""
    replicas: int
    pod: Pod
    at: Position
    options: Options
    restart: str | None = None
    """In Training Operator's terms; None leaves it to the kind's default."""
    retries: int | None = None
    is_helper: bool = False
    """Serves the other roles, and does not end by itself."""
    max_replicas: int | None = None
    port: int | None = None
    peer_prefix: str | None = None
    """MLApp: its pods are listed in `<prefix>_HOSTS` and `<prefix>_NODES`."""
    first_index: int = 0
    """MLApp: `REPLICA_INDEX` of its first pod, where one role was split into two."""
    labels: dict[str, str] | None = None
    pool: tuple[str, Position] | None = None
    gpu_resource: str | None = None
    nodes: tuple[tuple[str, Map], ...] = ()
    """The profile's GPU type and node pool that it was placed on, by name."""


class Scheduling(NamedTuple):
    scheduler: str | None = None
    queue: str | None = None
    priority: str | None = None


class Job(NamedTuple):
    name: str
    stem: str
    """The name without its hash."""
    namespace: str | None
    at: Position
    framework: str | None
    """A key of `FRAMEWORKS`, `ray`, or None for plain pods."""
    roles: tuple[Role, ...]
    labels: dict[str, str]
    annotations: dict[str, str]
    settings: Json
    """Further fields of the spec of the framework's own kind, such as `elasticPolicy`."""
    is_create_once: bool = True
    imported: Map | None = None
    """The Kubeflow object that it was read from."""
    retries: int | None = None
    deadline: int | None = None
    min_available: int | None = None
    scheduling: Scheduling = Scheduling()
    log_dir: str | None = None

    @property
    def pods(self) -> int:
        return sum(role.replicas for role in self.roles)


class Service(NamedTuple):
    name: str
    namespace: str | None
    role: Role
    labels: dict[str, str]
    ports: list[Json]
    is_rolling: bool = False
    """Whether old and new pods may overlap. Otherwise they would compete for a volume or a GPU."""
    autoscale: dict[str, int] | None = None


class Claim(NamedTuple):
    name: str
    namespace: str | None
    at: Position
    size: str | None = None
    access_modes: list[str] | None = None
    storage_class: str | None = None
    holds: str | None = None
    """What the user must put in it, for hosted data."""
    labels: dict[str, str] | None = None


class Passthrough(NamedTuple):
    document: Map
    data: dict[str, Any]


class Bundle:
    """Everything that one spec asks for."""

    def __init__(
        self,
        name: str = "",
        jobs: Iterable[Job] = (),
        *,
        services: Iterable[Service] = (),
        claims: Iterable[Claim] = (),
        passthrough: Iterable[Passthrough] = (),
    ) -> None:
        self.name = name
        self.jobs, self.services = list(jobs), list(services)
        self.claims, self.passthrough = list(claims), list(passthrough)
        self.single_node_claims: dict[str, Position] = {}
        """The claims that only one node can mount, each with the place that says so."""
