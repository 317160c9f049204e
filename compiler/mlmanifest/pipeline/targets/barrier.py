"""The barrier by which a job's pods start and stop together, where their controller replaces them one by one.

`templates/scripts/gang.py` is the program in the pods, and docs/jobs/lifecycle.md has the outcomes.
"""

import posixpath
import re
from typing import NamedTuple

from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.documents.data import Json
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kube.expansion import env_literal
from mlmanifest.kube.kind import USE_JOBSET
from mlmanifest.model import Job, Pod, Role, in_main
from mlmanifest.model.peers import Group, Hosts, Wiring
from mlmanifest.shell.programs import SHELLS
from mlmanifest.shell.wrappers import behind_barrier, leaving_its_failure

_PORT = 29399
"""The referee's port, which is below the ephemeral ones and those that launchers count up from 29400 and 29500."""
_SIZE, _WAIT = "MLM_GANG_SIZE", "MLM_PEER_WAIT"
_USUAL_GRACE = 30
_VOLUME, _FOLDER = "mlmanifest-gang", "/run/mlmanifest"
_PROBES = ("startupProbe", "livenessProbe", "readinessProbe")


class Barrier(NamedTuple):
    """The groups of a job's pods that fail together, in the order of their ranks."""

    groups: tuple[Group, ...]
    awaited: int
    """The number of ranks, from the first, whose success is the job's."""

    @property
    def size(self) -> int:
        return sum(group.pods for group in self.groups)

    def holds(self, group: Group) -> bool:
        return any(member.name == group.name for member in self.groups)

    def wiring(self, group: Group, hosts: Hosts) -> Wiring:
        """Return the variables that tell the pods of a group of their place in the gang, if they have one."""
        if not self.holds(group):
            return Wiring({}, {})
        graces = [member.role.pod.spec.get("terminationGracePeriodSeconds", _USUAL_GRACE) for member in self.groups]
        values = {"MLM_GANG_LEADER": f"{hosts[self.groups[0].role.name][0]}:{_PORT}", _SIZE: str(self.size)}
        if self.awaited < self.size:
            values["MLM_GANG_AWAITED"] = str(self.awaited)
        if max(graces) != _USUAL_GRACE:
            values["MLM_GANG_GRACE"] = str(max(graces))
        earlier = self.groups[: [member.name for member in self.groups].index(group.name)]
        return Wiring(values, {"MLM_GANG_RANK": sum(member.pods for member in earlier)})

    def around(self, pod: Pod, group: Group) -> Pod:
        """Return a group's pod with its command behind the barrier, if the group is one of the gang."""
        return pod.with_command(behind_barrier(pod.main["command"])) if self.holds(group) else pod


NO_BARRIER = Barrier((), 0)


def restarts_as_written(job: Job) -> bool:
    """Return whether the job's pods restart as another tool's spec has it, or as torchrun's rendezvous sees to."""
    return job.is_imported or job.written.restarts is not None or job.elastic is not None


def barrier_of(job: Job, groups: list[Group], report: Report) -> Barrier:
    """Return the barrier for a job with these groups, in the order of their ranks. It is empty if none is needed."""
    framework = FRAMEWORKS[job.framework]
    if restarts_as_written(job) or framework.pods_lost_in_a_crash(job) < 2:
        return NO_BARRIER
    members = [group for group in groups if not group.role.is_helper and group.role.name not in framework.serving_roles]
    size = sum(group.pods for group in members)
    if size < 2:
        return NO_BARRIER
    if obstacle := next(filter(None, (_obstacle(group.role) for group in members)), None):
        message = f"the pods restart one by one, and ranks may miss each other, since {obstacle}"
        report.add(Code.RESTARTS_APART, job.at, message, USE_JOBSET)
        return NO_BARRIER
    return Barrier(tuple(members), members[0].pods if framework.ends_with_lead else size)


def _obstacle(role: Role) -> str | None:
    main = role.pod.main
    variables = {entry.get("name", ""): entry.get("value") for entry in main.get("env", ())}
    if (wait := variables.get(_WAIT)) is not None and not re.fullmatch("[0-9]{1,9}", wait):
        at = role.options.env.where(_WAIT) if _WAIT in role.options.env else role.at
        raise InputError(Code.BAD_VALUE, at, f"{_WAIT} is not a number of seconds", "write it as 7200, with no unit")
    if wait and not int(wait):
        return f"{_WAIT} is 0"
    if not main.get("command"):
        return f"{role.name} has no command that could be held back"
    if probe := next((name for name in _PROBES if name in main), None):
        return f"the {probe} of {role.name} would fail while it waits for the others"
    if not _starts_a_shell(main) and (odd := next((name for name in variables if not name.isidentifier()), None)):
        return f"the shell that starts the barrier would drop the variable {odd}"
    return None


def _starts_a_shell(container: Json) -> bool:
    return posixpath.basename(next(iter(container.get("command", ())), "")) in SHELLS


def is_behind_barrier(pod: Pod) -> bool:
    return any(entry.get("name") == _SIZE for entry in pod.main.get("env", ()))


def counting_failures(role: Role, retries: int) -> Pod:
    """Return a role's pod, which restarts in place, with what its barrier needs to start no attempt too many."""
    env = [env_literal("MLM_GANG_RETRIES", str(retries)), env_literal("MLM_GANG_FAILURES", f"{_FOLDER}/failures")]
    return role.pod.add(_main_with_folder(env), role.at)


def _preparers(pod: Pod) -> list[Json]:
    """Return the init containers that run to their end, as a sidecar does not."""
    return [item for item in pod.spec.get("initContainers", ()) if item.get("restartPolicy") != "Always"]


def can_choose_its_status(pod: Pod) -> bool:
    """Return whether every failure of a pod can be made a status of its main container."""
    return all(map(_starts_a_shell, _preparers(pod)))


def choosing_its_status(role: Role) -> Pod:
    """Return a role's pod whose main container has a status below 128 for every failure, even of an init container."""
    pod, env = role.pod, [env_literal("MLM_GANG_UNPREPARED", f"{_FOLDER}/unprepared")]
    if not (preparers := _preparers(pod)):
        return pod.add(in_main({"env": env}), role.at)
    for container in preparers:
        patch = _with_folder([*env, env_literal("MLM_CONTAINER", container["name"])])
        patch |= {"name": container["name"], "command": leaving_its_failure(container["command"])}
        pod = pod.add_to("initContainers", patch, role.at)
    return pod.add(_main_with_folder(env), role.at)


def _with_folder(env: list[Json]) -> Json:
    return {"env": env, "volumeMounts": [{"name": _VOLUME, "mountPath": _FOLDER}]}


def _main_with_folder(env: list[Json]) -> Json:
    """Return the patch that gives a pod the barrier's folder, and its main container the mount and these variables."""
    return in_main(_with_folder(env), volumes=[{"name": _VOLUME, "emptyDir": {}}])


def barrier_beside_jobset(job: Job, groups: list[Group]) -> Barrier:
    """Return the barrier for a job that its JobSet restarts whole, which is empty unless the job needs one even so.

    A JobSet counts a preemption as a crash if a peer fails before the victim has stopped. That is likely where a node
    can vanish, and where a program takes its time to save.
    """
    names = (entry.get("name") for role in job.roles for entry in role.pod.main.get("env", ()))
    is_wanted = _WAIT in names or any(role.is_on_spot or role.options.grace for role in job.roles)
    return barrier_of(job, groups, Report()) if is_wanted else NO_BARRIER
