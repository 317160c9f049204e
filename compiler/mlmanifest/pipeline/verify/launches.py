"""Comparing each command with the job that it runs in. docs/jobs/launching.md lists the checks."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.documents.nodes import Map
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kinds.leader_worker_set import LEADER_ADDRESS
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.quantity import amount, quantity_problem
from mlmanifest.kube.validation.containers import PROBES
from mlmanifest.launchers import SERVERS, launch_findings, launches, meeting_places
from mlmanifest.launchers.endings import endless
from mlmanifest.launchers.failures import Weight, weight
from mlmanifest.launchers.site import Site
from mlmanifest.model import Bundle, Job, Pod, Role
from mlmanifest.model.peers import group_of
from mlmanifest.pipeline.targets.indexed import arrange
from mlmanifest.pipeline.targets.table import target_of
from mlmanifest.pipeline.verify.addresses import address_findings
from mlmanifest.pipeline.verify.commands import Command
from mlmanifest.pipeline.verify.containers import main_command, report_hidden_failures, report_in, report_interfaces
from mlmanifest.pipeline.verify.drivers import verify_driver
from mlmanifest.pipeline.verify.gpu_nodes import report_unasked_gpus
from mlmanifest.pipeline.verify.neighbours import Neighbours, port_number
from mlmanifest.shell.programs import Call
from mlmanifest.shell.tokens import UNKNOWN

_WIRE_BY_HAND = "give the launcher the number of pods, each pod's index and the first pod's address"


def verify_launches(bundle: Bundle, target: str, devices: Devices, beside: Sequence[Map], report: Report) -> None:
    """Report what the commands of a bundle will do wrong. `beside` are the objects that were written with it."""
    for service in bundle.services:
        for rank, role in enumerate(filter(None, (service.role, service.workers))):
            site = Site(first_rank=rank, pods_per_replica=service.pods_per_replica, can_be_grouped=bool(role.endpoint))
            _verify_server(role, site, devices, Neighbours(beside, service.files), report)
    for job in bundle.jobs:
        neighbours = Neighbours(beside, job.files).within(job.namespace)
        if job.driver:
            verify_driver(job, job.driver.entrypoint, neighbours, report)
        for role in job.services:
            with report.muting(Code.DOWNLOAD_OFF_VOLUME):  # it inherits the run's volumes, which are not meant for it
                _verify_server(role, Site(pods_per_replica=1), devices, neighbours, report)
        own, ranked = target_of(job, target), job.without_services
        # Trainer's policy knows only a job whose pods are all alike.
        given = _given(
            ranked, by_operator=own == "kubeflow-v1", may_have_policy=own == "trainer-v2" and not job.services
        )
        _verify_roles(ranked, given, neighbours, report)


def _verify_server(role: Role, site: Site, devices: Devices, neighbours: Neighbours, report: Report) -> None:
    """Check the command of a server, or of a run's service."""
    pod, is_grouped = role.pod, site.pods_per_replica != 1
    command = main_command(pod, {LEADER_ADDRESS: UNKNOWN} if is_grouped else {}, neighbours, report)
    report_interfaces(pod, command, report, has_peers=is_grouped)
    if not command:
        return
    if not devices.are_named_in(pod.spec):
        report_unasked_gpus(role, command.reading, report)
    port = role.endpoint.port if role.endpoint and _answers_alone(pod) else None
    site = _with_command(site._replace(gpus=devices.visible_gpus(pod.main), port=port), command)
    for call in launches(command.reading, SERVERS):
        report_in(command, launch_findings(call, site), report)


def _answers_alone(pod: Pod) -> bool:
    """Return whether a pod has no other container that could answer on a port."""
    return len(pod.containers) == 1 and not any(
        item.get("restartPolicy") for item in pod.spec.get("initContainers", ())
    )


def _verify_roles(job: Job, given: dict[str, str], neighbours: Neighbours, report: Report) -> None:
    framework = FRAMEWORKS[job.framework]
    roles = [role for role in framework.ranked(job) if role.replicas]
    has_no_gpus = not (job.is_partial or any(job.devices.are_named_in(role.pod.spec) for role in job.roles))
    started: list[tuple[Role, Command, list[Call]]] = []
    pods_running: Counter[str] = Counter()
    for role in roles:
        has_peers = job.pods_meet and not job.array
        command = main_command(framework.as_started(role), given, neighbours, report, has_peers=has_peers)
        report_interfaces(role.pod, command, report, has_peers=has_peers)
        for name, at in neighbours.unknown_port_names(role.pod) if len(job.roles) == 1 else ():
            message = f"its pods have no port called '{name}', so the Service leads nowhere"
            report.add(
                Code.NOT_LISTENING, at, message, "write the port's number, or give the container's port that name"
            )
        if not command:
            continue
        if not role.is_helper:
            report_hidden_failures(command, report)
            if not job.driver and not _has_deadline(job, role):
                report_in(command, endless(command.reading), report)
        if has_no_gpus:
            report_unasked_gpus(role, command.reading, report)
        calls = [] if job.driver else launches(command.reading, _launchers(job))
        started.append((role, command, calls))
        pods_running.update({call.program: role.replicas for call in calls})
    gpus = {role.name: job.devices.visible_gpus(role.pod.main) for role in roles}
    roles_meet = framework.is_ranked or (job.kind and job.kind.copy_label)
    for role, command, calls in (item for item in started if item[2]):
        site = framework.launch_site(job, role, _site(job, role, roles, command, given, gpus))
        sites = [site._replace(port=port) for port in _ports_to_answer(job, role, command, neighbours)] or [site]
        by_call = []
        for call in calls:
            peers = pods_running[call.program] if roles_meet else role.replicas
            by_call.append([found for it in sites for found in _findings(job, role, call, it._replace(peers=peers))])
            by_call[-1] += (
                found for place in meeting_places(call) for found in address_findings(place, job, neighbours)
            )
        report_in(command, _without_trial_runs(by_call), report)


def _ports_to_answer(job: Job, role: Role, command: Command, neighbours: Neighbours) -> list[int]:
    """Return the ports that an adopted server's probes ask, and the one that its Services lead to.

    If they differ, one that the command mentions may be a second listener's.
    """
    if not (job.never_ends and _answers_alone(role.pod)):
        return []
    main, text = role.pod.main, " ".join(word.text for word in (*command.reading.words, *command.reading.scripts))
    probes = (dig(main, probe, way, "port") for probe in PROBES for way in ("httpGet", "tcpSocket"))
    asked = {port_number(str(port), main) for port in probes if port} | {neighbours.served_port(role.pod)}
    ports = sorted(filter(None, asked))
    return [
        port
        for port in ports
        if len(ports) == 1 or not re.search(rf"(?<!-port[ =])\b{port}\b|[\w]-port[ =]{port}\b", text)
    ]


def _without_trial_runs(by_call: list[list[Finding]]) -> list[Finding]:
    """Return the findings of a command's calls. GPUs are idle only if no call uses them: a small one may be a probe."""
    are_idle = all(any(found.code is Code.IDLE_GPUS for found in own) for own in by_call)
    return [found for own in by_call for found in own if are_idle or found.code is not Code.IDLE_GPUS]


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


def _given(job: Job, *, by_operator: bool, may_have_policy: bool) -> dict[str, str]:
    """Return the variables that a job's first pods are given, by Training Operator, Trainer's policy or ourselves.

    Addresses and ranks differ by pod, so only their names are known.
    """
    if job.is_adopted:
        given = {name: UNKNOWN if value is None else value for name, value in job.given_variables.items()}
        return given | {"PET_NPROC_PER_NODE": job.processes} if job.processes and "PET_NNODES" in given else given
    framework = FRAMEWORKS[job.framework]
    if (role := next((role for role in framework.ranked(job) if role.replicas), None)) is None:
        return {}
    group, hosts = group_of(role), {peer.name: [UNKNOWN] for peer in job.roles}
    wiring = framework.variables(job, group, hosts).plus(framework.node_variables(job, group, hosts))
    wiring = wiring.without(framework.misleading_variables(job))
    given = wiring.values | dict.fromkeys(wiring.counters, UNKNOWN)
    if "NPROC_PER_NODE" in given and not framework.has_host_file and len({*map(job.processes_in, job.roles)}) > 1:
        given["NPROC_PER_NODE"] = UNKNOWN
    has_policy = False
    if may_have_policy and framework.is_elastic and not job.devices.gpus_of(role.pod.main):
        with suppress(InputError):  # building says why
            has_policy = framework.trainer_policy(*arrange(job, "trainer-v2", Report())) is not None
    return framework.launch_variables(job, given, by_operator=by_operator, by_policy=has_policy)


def _site(
    job: Job, role: Role, roles: list[Role], command: Command, given: dict[str, str], gpus: dict[str, int | None]
) -> Site:
    main = role.pod.main
    mounts = [dig(mount, "mountPath") for mount in main.get("volumeMounts", ())]
    texts = [main.get("image"), main.get("workingDir"), *mounts]
    earlier = roles[: next(index for index, peer in enumerate(roles) if peer is role)]
    site = Site(
        given=given,
        pods=job.pods,
        replicas=role.replicas,
        first_rank=sum(peer.replicas for peer in earlier) if FRAMEWORKS[job.framework].is_ranked else None,
        gpus=gpus[role.name],
        has_equal_gpus=not given or len({*gpus.values()}) == 1,
        cpus=_cpus(main),
        surroundings=" ".join(filter(None, texts)),
    )
    return _with_command(site, command)


def _with_command(site: Site, command: Command) -> Site:
    """Return the site with what the command itself shows of it."""
    reading = command.reading
    texts = (site.surroundings, *(word.raw for word in reading.words), *(word.text for word in reading.scripts))
    is_shared = any(call.is_background and weight(call) == Weight.WORKS for call in reading.calls)
    return site._replace(form=command.form, surroundings=" ".join(texts), files=reading.files, is_shared=is_shared)


def _cpus(container: Json) -> int:
    text = str(dig(container, "resources", "requests", "cpu") or dig(container, "resources", "limits", "cpu") or 1)
    return 1 if quantity_problem(text, "cpu") else max(amount(text).ceiling, 1)
