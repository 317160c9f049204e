"""The check that each host of a TPU slice gets one pod with all of that host's chips, or the slice never starts."""

from collections.abc import Iterator
from typing import NamedTuple

from mlmanifest.diagnostics import Code, Position, Report, advice, counted
from mlmanifest.documents.data import dig, mentions
from mlmanifest.documents.finding import Finding
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kube import tpus
from mlmanifest.kube.gpus import TPU
from mlmanifest.model import Bundle, Job, Role
from mlmanifest.model.options import Options

# A pod that mentions one of these forms its own groups of hosts, or takes a part of a slice.
_OWN_LAYOUT = ("TPU_WORKER_", "TPU_HOST_BOUNDS", "TPU_PROCESS_", "slice-topology")


class _Slice(NamedTuple):
    """Roles that select one topology."""

    topology: str
    roles: list[Role]

    @property
    def at(self) -> Position:
        role = self.roles[0]
        selector = "spec", "nodeSelector", tpus.TOPOLOGY_LABEL
        return role.options.where(Options.slice) if role.options.slice else role.pod.blame(selector)

    @property
    def layouts(self) -> dict[int, int]:
        role = self.roles[0]
        largest = role.nodes[0].gpus if role.slice and role.gpu_resource else None
        return tpus.layouts(self.topology, largest or tpus.MOST_CHIPS_OF_A_HOST)

    @property
    def shape(self) -> str:
        ways = (f"{counted(hosts, 'pod')} with {counted(chips, 'chip')}" for chips, hosts in self.layouts.items())
        return f"a {self.topology} slice takes {', or '.join(ways)}"


def verify_slices(bundle: Bundle, report: Report) -> None:
    owners = [(job, job.roles) for job in bundle.jobs] + [(None, (service.role,)) for service in bundle.services]
    for job, roles in owners:
        for found in _slices(job, roles):
            for finding in _problems(job, found):
                report.add(finding.code, found.at, finding.message, finding.fix)


def _slices(job: Job | None, roles: tuple[Role, ...]) -> list[_Slice]:
    """Return the slices that the roles select. In some kinds each role has its own, and in others they share one."""
    is_apart = job and job.kind and job.kind.roles_are_slices
    found: dict[tuple[str, str], _Slice] = {}
    for role in roles:
        topology = tpus.topology_of(role.pod.spec)
        if topology and tpus.chips_in(role.pod.spec) and (role.replicas or role.max_replicas or is_apart):
            found.setdefault((topology, role.name if is_apart else ""), _Slice(topology, [])).roles.append(role)
    return list(found.values())


def _problems(job: Job | None, found: _Slice) -> Iterator[Finding]:
    first = found.roles[0]
    chips = sorted({tpus.chips_in(role.pod.spec) for role in found.roles})
    if not tpus.chips_of(found.topology) or not found.layouts:
        yield _wrong(f"no TPU slice has the topology '{found.topology}'", "write it as 4x4 or 2x2x4")
    elif len(chips) > 1 or chips[0] not in found.layouts:
        message = f"{found.shape}, but its pods ask for {' and '.join(map(str, chips))}"
        field = TPU if job and job.is_imported and not first.options.gpus else "gpus"
        yield _wrong(message, f"set {field} to {next(iter(found.layouts))}, or choose another slice")
    elif job and job.is_adopted:
        if not mentions(first.pod.template, *_OWN_LAYOUT):
            yield from _adopted_problems(job, found, found.layouts[chips[0]])
    elif first.slice or (job and not mentions(first.pod.template, *_OWN_LAYOUT)):
        yield from _host_problems(job, found, found.layouts[chips[0]])


def _wrong(message: str, fix: str) -> Finding:
    return Finding((), message, fix, Code.WRONG_SLICE)


def _miscounted(found: _Slice, pods: int, hosts: int, field: str) -> Finding:
    fix = f"set {field} to {hosts}, or choose another slice"
    return _wrong(f"{found.shape}, but it gets {counted(pods, 'pod')}", fix)


def _host_problems(job: Job | None, found: _Slice, hosts: int) -> Iterator[Finding]:
    pods, is_ours = sum(role.replicas for role in found.roles), bool(found.roles[0].slice)
    if job is None or job.driver or job.framework == "mpi" or not FRAMEWORKS[job.framework].roles:
        if hosts == 1:  # each pod has a slice to itself
            return
        if job is None or (job.framework == "mpi" and is_ours):
            who = "a server's pods stand alone" if job is None else "MPI's ranks are not told of a slice's hosts"
            yield _wrong(f"{found.shape}, but {who}", "choose a slice of one host")
            return
    if job.driver and is_ours:
        yield from _ray_problems(found, hosts)
    elif pods % hosts or (pods > hosts and is_ours):
        finding = _miscounted(found, pods, hosts, "nodes, or the sum of the replicas,")
        several = "" if pods % hosts else "; a job on several slices is a JobSet of your own"
        yield finding._replace(fix=finding.fix + several)
    elif not is_ours or hosts == 1:
        return
    elif len({(role.is_on_spot, dig(role.pod.spec, "nodeSelector", tpus.TYPE_LABEL)) for role in found.roles}) > 1:
        message = "a slice is one node pool, but the job's roles select different nodes"
        yield _wrong(message, "give all roles the same gpu and spot")
    elif job.elastic and {job.elastic.least, job.elastic.most} - {None, job.pods}:
        yield _wrong(f"{found.shape}, so the job cannot grow or shrink", "remove elastic")
    elif any(role.replicas > 1 and not role.pod.main.get("command") for role in found.roles) and len(found.roles) > 1:
        message = f"a shell must count {tpus.WORKER_ID} across the roles, and it needs a command to start"
        yield _wrong(message, "give each role a command, or use one role")


def _ray_problems(found: _Slice, hosts: int) -> Iterator[Finding]:
    for role in found.roles:
        if role.name == "head":
            fix = advice(
                f"set the option roles.head.gpus to 0, and give the job {hosts} workers besides its head",
                by_hand=f"take the TPUs from the head, and give a worker group {hosts} hosts",
            )
            yield _wrong(f"{found.shape}, and Ray's head cannot be one of them", fix)
            return
        if odd := next((count for count in (role.replicas, role.max_replicas or 0) if count % hosts), 0):
            fix = f"give the job a multiple of {hosts} workers besides its head"
            yield _wrong(f"{found.shape}, but it gets {counted(odd, 'worker')}", fix)


def _adopted_problems(job: Job, found: _Slice, hosts: int) -> Iterator[Finding]:
    """Yield what is wrong with the pods of an adopted job. GKE tells only some groups of pods about each other."""
    assert job.origin
    kind, role = job.origin.kind, found.roles[0]
    pods = sum(member.replicas for member in found.roles)
    if role.written_as is None:  # its runtime decides the rest
        if job.peers and pods % hosts:
            yield _miscounted(found, pods, hosts, kind.count_field)
    elif group := kind.slice_group(job.origin.document, role.written_as, hosts):
        if group.pods != hosts:
            yield _miscounted(found, group.pods, hosts, group.field)
        elif group.may_straddle:
            yield group.may_straddle
    elif hosts == 1:
        return
    elif pods % hosts and (role.slice or not kind.is_built_in):  # a plain Job may be one of several
        yield _miscounted(found, pods, hosts, kind.count_field)
    else:
        message = f"{found.shape}, and GKE tells only the pods of an Indexed Job with a subdomain of each other"
        fix = f"use such a Job, or set {tpus.HOST_NAMES} and {tpus.WORKER_ID}"
        yield Finding((), message, fix, Code.SLICE_APART)
