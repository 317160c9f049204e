"""The interface that every framework implements. The defaults describe plain pods."""

from collections.abc import Collection, Iterable, Iterator
from typing import ClassVar, NamedTuple

from mlmanifest.documents.data import Json
from mlmanifest.documents.finding import Finding, refusal
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.launchers import TORCH_LAUNCHERS
from mlmanifest.launchers.site import Site
from mlmanifest.model import Job, Pod, Role
from mlmanifest.model.peers import Group, Hosts, Wiring, node_variables
from mlmanifest.model.workload import PLAIN, Restart


class PeerList(NamedTuple):
    """A variable in which the operator lists pods."""

    variable: str
    around: str
    """The text around each pod's name."""
    pods: list[PodSet]


class TrainerPolicy(NamedTuple):
    """A policy by which Trainer itself sets some of the framework's variables."""

    name: str
    processes: int | None
    settings: Json | None = None


class Framework:
    name = PLAIN
    roles: tuple[str, ...] = ()
    """The names of the framework's roles, in the order of their ranks."""
    port: int | None = None
    single_role: str | None = None
    """The role that has exactly one pod."""
    is_ranked = False
    """Whether a job's pods are counted through all roles, from the Master at 0."""
    ends_with_lead = False
    """Whether a job is over when its first role is. The other roles, of any name, then serve that one."""
    waits_for_all = False
    """Whether all pods of the leading role must end, and not just its first."""
    is_elastic = False
    """Whether the framework takes a number of processes for each pod, and a range of pods."""
    is_portable = True
    """Whether a job can run without the framework's operator."""
    brings_shared_memory = False
    """Whether the operator gives the pods their /dev/shm, so that we add none."""
    loads_through_shared_memory = False
    """Whether even a pod with one GPU needs a large /dev/shm, to load its data."""
    fails_together = False
    """Whether a job's other pods soon die when one of them does."""
    serving_roles: tuple[str, ...] = ()
    """The roles that never end by themselves."""
    coordinators: tuple[str, ...] = ()
    """The roles that hold the job's state for the others, and so stay off spot nodes.

    An adopted job's top-level sizes spare them too.
    """
    variable_options: ClassVar[dict[str, str]] = {}
    """The way in which a user chooses the value of each variable that is set for the pods, by the variable's name."""

    # What its own operator expects.
    kind = ""
    container: str | None = None
    port_name: str | None = None
    restart: Restart = "Never"
    default_workers = 1
    recreates_failed_pods = True
    has_host_file = False
    """Whether a job's pods are found through a host file, without the cluster's DNS."""

    def role_spelt(self, name: str) -> str | None:
        return next((role for role in self.roles if role.lower() == name.lower()), None)

    def ranked(self, job: Job) -> list[Role]:
        rank = {name: index for index, name in enumerate(self.roles)}
        return sorted(job.roles, key=lambda role: (rank.get(role.name, len(rank)), role.name))

    def port_of(self, role: Role) -> int | None:
        ports = role.pod.main.get("ports", ()) if self.port_name else ()
        named = (port.get("containerPort") for port in ports if port.get("name") == self.port_name)
        return next(named, None) or role.port or self.port

    def leader(self, job: Job, hosts: Hosts) -> tuple[str, str]:
        """Return the address and port of the job's first pod."""
        role = next(role for role in self.ranked(job) if role.replicas)
        return hosts[role.name][0], str(self.port_of(role))

    def role_findings(self, counts: dict[str, int]) -> Iterator[Finding]:
        """Yield what is wrong with a set of roles on any target. A finding's path is the role to blame."""
        if (single := self.single_role) and counts.get(single, 1) != 1:
            fix = "set its replicas to 1, and add Workers instead"
            yield refusal((single,), f"a {self.kind} has exactly one {single}", fix)
        elif single and single not in counts and not self.is_elastic:
            fix = f"make one of the pods the {single}"
            yield refusal((next(iter(counts)),), f"a {self.kind} needs a {single}", fix)

    def job_findings(self, job: Job) -> Iterable[Finding]:
        """Yield what is wrong with a job on any target, apart from its set of roles.

        A finding's path is a role, and then a path in its pod.
        """
        return ()

    def pods_lost_in_a_crash(self, job: Job) -> int:
        return job.pods if self.fails_together else 1

    def grace_variables(self, seconds: int) -> dict[str, str]:
        """Return the variables that make the launcher leave the program that many seconds after SIGTERM."""
        return {}

    def variables(self, job: Job, group: Group, hosts: Hosts) -> Wiring:
        """Return the variables that Training Operator would give a group's pods, for the targets that lack it."""
        return Wiring({}, {})

    def misleading_variables(self, job: Job) -> tuple[str, ...]:
        """Return those of `variables` that would tell the job's command of peers that nothing starts."""
        return ()

    def node_variables(self, job: Job, group: Group, hosts: Hosts) -> Wiring:
        """Return `NNODES` and its like for a group's pods, if the job asks for them.

        No operator sets them. Any value that `variables` gives already is left out.
        """
        if not job.has_node_variables:
            return Wiring({}, {})
        wanted = node_variables(job.pods, job.processes_in(group.role), self.leader(job, hosts)[0], group.first_rank)
        given = self.variables(job, group, hosts).values
        return wanted._replace(values={name: value for name, value in wanted.values.items() if name not in given})

    @property
    def launchers(self) -> Collection[str]:
        """Return the names of the rows of `LAUNCHERS` against which a job's commands are checked.

        Plain pods may run PyTorch, which nothing then wires.
        """
        return () if self.roles else TORCH_LAUNCHERS

    def launch_variables(
        self, job: Job, given: dict[str, str], *, by_operator: bool, by_policy: bool
    ) -> dict[str, str]:
        """Return the variables that a command can count on, where the operator or Trainer's policy sets them.

        `given` are the values that come from `variables`.
        """
        return given

    def as_started(self, role: Role) -> Pod:
        """Return a role's pod without a command that the operator rewrites, and that so cannot be read as it stands."""
        return role.pod

    def launch_site(self, job: Job, role: Role, site: Site) -> Site:
        """Return the site with what only this framework knows of where a role's command runs."""
        return site

    def with_imported_fields(self, job: Job, spec: Json) -> Job:
        """Return an imported job with the settings that `spec`, the spec of the framework's own kind, asks for."""
        return job

    def operator_fields(self, job: Job, written: Json) -> Json:
        """Return the fields that the spec of the framework's own kind needs for the job's settings.

        This is the reverse of `with_imported_fields`. `written` has the fields that an imported job came with.
        """
        return {}

    def operator_findings(self, spec: Json, pods: list[PodSet]) -> Iterable[Finding]:
        return ()

    def peer_list(self, data: Json, pods: list[PodSet]) -> PeerList | None:
        return None

    def trainer_policy(self, job: Job, groups: list[Group]) -> TrainerPolicy | None:
        return None

    def beside_trainer_policy(self, wiring: Wiring) -> Wiring:
        """Return the variables that we must still set when Trainer's policy sets the others."""
        return wiring
