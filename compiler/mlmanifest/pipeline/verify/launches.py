"""Comparing each command with the job that it runs in. docs/launching.md lists the checks."""

from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice

from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.documents.nodes import position_in
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kinds.leader_worker_set import LEADER_ADDRESS
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.quantity import amount, quantity_problem
from mlmanifest.launchers import SERVERS, launch_findings, launches, ray_trainers, text_findings
from mlmanifest.launchers.endings import endless
from mlmanifest.launchers.failures import hidden_failures
from mlmanifest.launchers.ray_trainers import RayPods
from mlmanifest.launchers.site import Site
from mlmanifest.model import Bundle, Job, Pod, Role
from mlmanifest.model.peers import group_of
from mlmanifest.pipeline.targets.indexed import arrange
from mlmanifest.pipeline.targets.table import target_of
from mlmanifest.pipeline.verify.commands import Command, command_of, script_command
from mlmanifest.shell.programs import Call
from mlmanifest.shell.reading import Block
from mlmanifest.shell.tokens import UNKNOWN

_MOST_FINDINGS = 10
"""The most findings that one check reports for one command."""
_SIZES = ("NNODES", "NPROC_PER_NODE")
_WIRE_BY_HAND = "give the launcher the number of pods, each pod's index and the first pod's address"


def verify_launches(bundle: Bundle, target: str, devices: Devices, report: Report) -> None:
    for service in bundle.services:
        for rank, role in enumerate(filter(None, (service.role, service.workers))):
            site = Site(first_rank=rank, pods_per_replica=service.pods_per_replica, can_be_grouped=bool(role.endpoint))
            _verify_server(role, site, devices, report)
    for job in bundle.jobs:
        if job.driver:
            _verify_driver(job, job.driver.entrypoint, report)
        for role in job.services:
            _verify_server(role, Site(pods_per_replica=1), devices, report)
        # Trainer's policy knows only a job whose pods are all alike.
        _verify_roles(job.without_services, "jobset" if job.services else target_of(job, target), report)


def _verify_server(role: Role, site: Site, devices: Devices, report: Report) -> None:
    """Check the command of a server, or of a run's service. Another container of its pod may be the one to answer."""
    pod = role.pod
    if command := _main_command(pod, {LEADER_ADDRESS: UNKNOWN} if site.pods_per_replica != 1 else {}, report):
        sidecars = [item for item in pod.spec.get("initContainers", ()) if item.get("restartPolicy")]
        port = role.endpoint.port if role.endpoint and len(pod.containers) == 1 and not sidecars else None
        words = " ".join(word.raw for word in command.reading.words)
        site = site._replace(form=command.form, gpus=devices.visible_gpus(pod.main), port=port, surroundings=words)
        for call in launches(command.reading, SERVERS):
            _report(launch_findings(call, site), command, report)


def _verify_driver(job: Job, entrypoint: str, report: Report) -> None:
    """Check the entrypoint of a Ray job, which is compared with the whole cluster and with no one pod.

    It runs once, on a pod that is chosen only then.
    """
    at = position_in(job.origin and job.origin.document, ("spec", "entrypoint")) or job.at
    of_head = (entry for role in job.roles[:1] for entry in role.pod.main.get("env", ()) if not job.is_imported)
    sizes = {entry["name"]: entry["value"] for entry in of_head if entry.get("name") in _SIZES and "value" in entry}
    if _is_read_as_meant(command := script_command(entrypoint, at, sizes), report):
        _report_hidden_failures(command, report)
        for call in launches(command.reading, FRAMEWORKS[job.framework].launchers):
            _report(launch_findings(call, Site()), command, report)
        for call in command.reading.calls if (cluster := _ray_pods(job)) else ():
            _report(() if call.is_conditional else ray_trainers.check(call, cluster), command, report)


def _ray_pods(job: Job) -> list[RayPods]:
    """Return the pods of a Ray cluster, or none if what Ray is told of them is not known."""
    roles = [role for role in job.roles if role.name != "submitter"]
    gpus = [job.devices.visible_gpus(role.pod.main) for role in roles]
    limits = (amount(dig(role.pod.main, "resources", "limits", "cpu")).ceiling for role in roles)
    pods = zip((role.max_replicas or role.replicas for role in roles), gpus, limits, strict=True)
    return (
        [] if job.is_imported or None in gpus else [RayPods(count, own or 0, cpus or None) for count, own, cpus in pods]
    )


def _verify_roles(job: Job, target: str, report: Report) -> None:
    framework = FRAMEWORKS[job.framework]
    roles = [role for role in framework.ranked(job) if role.replicas]
    given = _given(job, roles[0], target) if roles else {}
    started: list[tuple[Role, Command, list[Call]]] = []
    pods_running: Counter[str] = Counter()
    for role in roles:
        if command := _main_command(role.pod, given, report):
            if not role.is_helper:
                _report_hidden_failures(command, report)
                if not job.driver and not _has_deadline(job, role):
                    _report(endless(command.reading), command, report)
            calls = [] if job.driver else launches(command.reading, _launchers(job))
            started.append((role, command, calls))
            pods_running.update({call.program: role.replicas for call in calls})
    gpus = {role.name: job.devices.visible_gpus(role.pod.main) for role in roles}
    roles_meet = framework.is_ranked or (job.kind and job.kind.copy_label)
    for role, command, calls in started:
        if calls:
            site = framework.launch_site(job, role, _site(job, role, roles, command, given, gpus))
            for call in calls:
                peers = pods_running[call.program] if roles_meet else role.replicas
                _report(_findings(job, role, call, site._replace(peers=peers)), command, report)


def _launchers(job: Job) -> Collection[str]:
    is_torch = not job.given_variables.keys().isdisjoint(("RANK", "PET_NODE_RANK")) and not job.is_partial
    return (*FRAMEWORKS["pytorch" if is_torch else job.framework].launchers, *SERVERS)


def _findings(job: Job, role: Role, call: Call, site: Site) -> Iterable[Finding]:
    """Return what is wrong with one call of a launcher. Nothing wires an adopted job's pods unless its kind does."""
    if not (job.kind and job.is_adopted):
        return launch_findings(call, site)
    given = [name for name in job.given_variables if job.kind.copy_label]
    wiring = _WIRE_BY_HAND + (f", from {', '.join(given)}" if given else "")
    site = site._replace(wiring=wiring, processes_field=".".join(map(str, job.kind.processes_field or ())))
    if job.kind.copy_label and role.written_as:  # each copy of all its roles works by itself
        copies = max(role.written_as.copies, 1)
        site = site._replace(pods=site.pods // copies, peers=site.peers // copies, replicas=site.replicas // copies)
    else:
        peers = job.peers.get(role.name, 1) if job.peers else 1
        site = site._replace(peers=peers, replicas=peers)
    return (found for found in launch_findings(call, site) if job.peers or found.code is not Code.PODS_DO_NOT_MEET)


def _has_deadline(job: Job, role: Role) -> bool:
    return bool(job.deadline or job.written.deadline or role.pod.spec.get("activeDeadlineSeconds"))


def _main_command(pod: Pod, given: dict[str, str], report: Report) -> Command | None:
    """Check the text of every container's command, and return the main one's if it means what it seems to."""
    main = None
    for field in ("initContainers", "containers"):
        for index, container in enumerate(pod.spec.get(field, ())):
            command = command_of(pod, field, index, given if field == "containers" else {})
            if command and _is_read_as_meant(command, report) and container is pod.main:
                main = command
    return main


def _is_read_as_meant(command: Command, report: Report) -> bool:
    findings = text_findings(command.reading, command.form, command.written) if command.is_whole else []
    _report(findings, command, report)
    return not findings


def _report_hidden_failures(command: Command, report: Report) -> None:
    if isinstance(command.reading.root, Block):
        _report(hidden_failures(command.reading.root, may_lack_bash=command.reading.may_lack_bash), command, report)


def _report(findings: Iterable[Finding], command: Command, report: Report) -> None:
    for finding in islice(findings, _MOST_FINDINGS):
        report.add(finding.code, command.position(finding), finding.message, finding.fix)


def _given(job: Job, role: Role, target: str) -> dict[str, str]:
    """Return the variables that the framework gives a role's pods on this target.

    Addresses and ranks differ by pod, so only their names are known.
    """
    if job.is_adopted:
        given = {name: UNKNOWN if value is None else value for name, value in job.given_variables.items()}
        return given | {"PET_NPROC_PER_NODE": job.processes} if job.processes and "PET_NNODES" in given else given
    framework = FRAMEWORKS[job.framework]
    group, hosts = group_of(role), {peer.name: [UNKNOWN] for peer in job.roles}
    wiring = framework.variables(job, group, hosts).plus(framework.node_variables(job, group, hosts))
    wiring = wiring.without(framework.misleading_variables(job))
    given = wiring.values | dict.fromkeys(wiring.counters, UNKNOWN)
    if "NPROC_PER_NODE" in given and not framework.has_host_file and len({*map(job.processes_in, job.roles)}) > 1:
        given["NPROC_PER_NODE"] = UNKNOWN
    has_policy = False
    if target == "trainer-v2" and framework.is_elastic and not job.devices.gpus_of(role.pod.main):
        with suppress(InputError):  # building says why
            has_policy = framework.trainer_policy(*arrange(job, target, Report())) is not None
    return framework.launch_variables(job, given, by_operator=target == "kubeflow-v1", by_policy=has_policy)


def _site(
    job: Job, role: Role, roles: list[Role], command: Command, given: dict[str, str], gpus: dict[str, int | None]
) -> Site:
    main = role.pod.main
    mounts = [dig(mount, "mountPath") for mount in main.get("volumeMounts", ())]
    texts = [main.get("image"), main.get("workingDir"), *mounts, *(word.raw for word in command.reading.words)]
    earlier = roles[: next(index for index, peer in enumerate(roles) if peer is role)]
    return Site(
        form=command.form,
        given=given,
        pods=job.pods,
        replicas=role.replicas,
        first_rank=sum(peer.replicas for peer in earlier) if FRAMEWORKS[job.framework].is_ranked else None,
        gpus=gpus[role.name],
        has_equal_gpus=not given or len({*gpus.values()}) == 1,
        cpus=_cpus(main),
        surroundings=" ".join(filter(None, texts)),
    )


def _cpus(container: Json) -> int:
    text = str(dig(container, "resources", "requests", "cpu") or dig(container, "resources", "limits", "cpu") or 1)
    return 1 if quantity_problem(text, "cpu") else max(amount(text).ceiling, 1)
