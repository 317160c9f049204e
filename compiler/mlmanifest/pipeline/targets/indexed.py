"""The layout and wiring of a job as Indexed Jobs, where we do the operator's work ourselves.

The targets `batch`, `jobset` and `trainer-v2` share this.
"""

from collections.abc import Callable

from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.documents.data import Json, mentions
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kube import marks
from mlmanifest.model import Job, Role, in_main
from mlmanifest.model.merge import merge
from mlmanifest.model.peers import Group, Network, Wiring, group_of, hosts_of
from mlmanifest.pipeline.targets.attempts import report_deadline, with_restart_policy
from mlmanifest.pipeline.targets.barrier import NO_BARRIER, Barrier
from mlmanifest.pipeline.targets.migration import check_portable, ported_pod, with_ported_rendezvous
from mlmanifest.pipeline.targets.objects import Built, companion_metadata, of_job
from mlmanifest.pipeline.targets.run_services import with_addresses
from mlmanifest.pipeline.targets.wiring import own_variables, wired
from mlmanifest.schedulers import SCHEDULERS

INDEX_FIELD = "metadata.annotations['batch.kubernetes.io/job-completion-index']"
_MOST_SINGLE_POD_JOBS = 16  # Kueue admits at most 18 pod sets in one workload


def arrange(job: Job, target: str, report: Report) -> tuple[Job, list[Group]]:
    """Return the job with the labels that tie its objects together, and one group for each Job to make."""
    check_portable(job, target, report)
    report_deadline(job, report)
    job = job._replace(labels=job.labels | {marks.JOB_LABEL: job.stem, marks.RUN_LABEL: job.name})
    return job, [*_ranked_groups(job.without_services, target, report), *map(group_of, job.services)]


def _ranked_groups(job: Job, target: str, report: Report) -> list[Group]:
    framework = FRAMEWORKS[job.framework]
    roles = [role for role in framework.ranked(job) if role.replicas]
    if framework.is_ranked and len(roles) == 2 and _are_alike(*roles):
        return [Group("node", roles[0], job.pods, tuple((role, role.replicas) for role in roles))]
    groups: list[Group] = []
    for role in roles:
        group = group_of(role, sum(earlier.pods for earlier in groups))
        needs_sum = framework.is_ranked and group.first_rank and group.pods > 1
        groups += _counted_from_rank(group, target, report) if needs_sum else [group]
    return groups


def _are_alike(master: Role, worker: Role) -> bool:
    same = all(
        getattr(master, field) == getattr(worker, field)
        for field in ("restart", "retries", "port", "peer_prefix", "is_helper")
    )
    return (
        same
        and master.pod.template == worker.pod.template
        and not mentions(master.pod.template, "training.kubeflow.org/replica-")
    )


def _counted_from_rank(group: Group, target: str, report: Report) -> list[Group]:
    """Return the group as it is if a shell can compute its ranks, or else a group for each of its pods.

    Workers that differ from their Master are a Job of their own, whose index is one short of the rank.
    """
    role, main = group.role, group.role.pod.main
    shell_can_add = (
        main.get("command")
        and len(role.pod.containers) == 1
        and not mentions(main, "$(RANK)", "$(PET_NODE_RANK)")
        and all(entry.get("name", "").isidentifier() for entry in main.get("env", ()))  # dash drops the others
    )
    if shell_can_add:
        message = f"{role.name} differs from the Master, so /bin/sh computes RANK before it starts the command"
        report.add(
            Code.TARGET_CHOICE, role.at, message, "nothing to do if the image has /bin/sh; else make the roles equal"
        )
        return [group]
    if group.pods > _MOST_SINGLE_POD_JOBS or mentions(role.pod.template, "training.kubeflow.org/replica-index"):
        message = f"{target} cannot rank these workers: they differ from the Master, and no shell can start them"
        raise InputError(
            Code.TARGET_REFUSES,
            role.at,
            message,
            "make the roles equal, or give the Worker a command that does not use $(RANK)",
        )
    ranks = range(group.first_rank, group.first_rank + group.pods)
    return [
        Group(f"rank{rank}", role, 1, ((role, 1),), rank, role.first_index + index) for index, rank in enumerate(ranks)
    ]


def deciding(job: Job, groups: list[Group]) -> list[Group]:
    """Return the groups whose end is the job's end."""
    if FRAMEWORKS[job.framework].ends_with_lead:
        return groups[:1]
    return [group for group in groups if not group.role.is_helper] or groups


def finished(
    job: Job,
    groups: list[Group],
    network: Network,
    report: Report,
    patch: Json | None = None,
    adjust: Callable[[Wiring], Wiring] | None = None,
    barrier: Barrier = NO_BARRIER,
) -> list[Role]:
    """Return each group's role with its final pod. `patch`, `adjust` and `barrier` are the target's own additions."""
    framework, ranked = FRAMEWORKS[job.framework], [group for group in groups if not group.role.endpoint]
    hosts, roles = hosts_of(ranked, network), []
    of_services = hosts_of(groups[len(ranked) :], network)
    job = with_ported_rendezvous(job.without_services, network, hosts)
    for group in groups:
        role = group.role
        pod = ported_pod(job, role, network, hosts, report) if job.is_imported else role.pod
        if role.port:
            pod = pod.add(in_main({"ports": [{"name": "cluster-port", "containerPort": role.port}]}), role.at)
        if not role.endpoint:
            operator = framework.variables(job, group, hosts)
            wiring = (adjust(operator) if adjust else operator).plus(own_variables(job, group, hosts))
            wiring = wiring.without(framework.misleading_variables(job)).plus(barrier.wiring(group, hosts))
            pod = wired(barrier.around(pod, group), group, network, wiring, everywhere=job.is_imported)
        pod = with_addresses(pod, of_services, network) if of_services else pod
        pod = pod.add(merge({"metadata": {"labels": {marks.RUN_LABEL: job.name}}}, patch or {}), role.at)
        restart = role.restart or framework.restart
        roles.append(with_restart_policy(job, role._replace(pod=pod, replicas=group.pods, restart=restart)))
    return roles


def gang(job: Job) -> tuple[list[Built], Json]:
    """Return the objects that make the scheduler start the pods together, and the patch that makes a pod a member."""
    objects, member = SCHEDULERS[job.scheduling.scheduler].gang(job, companion_metadata(job))
    return [of_job(job, data) for data in objects], member
