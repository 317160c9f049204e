"""What one spec asks for: its jobs, and beside them its long-running services, its claims and other objects."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from mlmanifest.diagnostics import Position
from mlmanifest.documents.data import Json
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.names import dns_label
from mlmanifest.model.workload import FileMap, Job, Role, Scheduling

_LONGEST_GROUP_NAME = 47
"""The most characters that leave a StatefulSet's name, of at most 52, room for the number of the 10,000th group."""


class Service(NamedTuple):
    name: str
    namespace: str | None
    role: Role
    labels: dict[str, str]
    ports: list[Json]
    is_rolling: bool = False
    """Whether old and new pods may overlap. Otherwise they would compete for a volume or a GPU."""
    autoscale: dict[str, int] | None = None
    files: FileMap | None = None
    is_supervised: bool = False
    """Whether SIGTERM is passed through its shell. A change of the command would restart an existing service."""
    pods_per_replica: int = 1
    workers: Role | None = None
    """The pods of each replica besides its leader, if it has several. The place stage makes them of `role`."""
    scheduling: Scheduling = Scheduling()

    @property
    def workload_name(self) -> str:
        """Return the name of the object that has its pods.

        The controller of groups makes a headless Service of that name, so the server's own is left to the Service that
        clients call. That one then stays when a replica grows from one pod to several.
        """
        return dns_label(f"{self.name}-group", _LONGEST_GROUP_NAME) if self.pods_per_replica > 1 else self.name

    @property
    def file(self) -> str:
        """Return where the service's objects go in an output directory."""
        return f"services/{self.name}.yaml"


class Claim(NamedTuple):
    name: str
    namespace: str | None
    at: Position
    size: str | None = None
    access_modes: list[str] | None = None
    storage_class: str | None = None
    holds: str | None = None
    """The hosted data that the user must put into the claim, in words."""
    labels: dict[str, str] | None = None
    source: str | None = None
    """The thing that the claim's name was made from, in words. Different sources may give one name."""


def is_shareable(access_modes: list[str] | None) -> bool:
    """Return whether several nodes can mount a claim with these access modes, as far as is known."""
    return not access_modes or not {"ReadWriteMany", "ReadOnlyMany"}.isdisjoint(access_modes)


class Passthrough(NamedTuple):
    document: Map
    data: dict[str, Any]
    is_checked: bool
    written: Map | None = None
    """The object before it was conformed, if its quantities are to keep their spelling."""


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
        self.unread_jobs: list[str] = []
        """The names of the jobs that the option `tasks` keeps from being read at all."""
        self.left_out: list[Job] = []
        """The jobs that are retired, and the steps that were not chosen. The place stage fills the list."""
        self.asked_claims: list[Claim] = []
        """The claims as they were asked for, before those of one name became one. The place stage fills the list."""
