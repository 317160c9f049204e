"""Retries, the deadline and clean-up under Training Operator. docs/jobs/lifecycle.md has the outcomes."""

from mlmanifest.diagnostics import Code, Position, Report, advice
from mlmanifest.documents.data import Json, present
from mlmanifest.documents.nodes import Map
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kube.kind import USE_JOBSET
from mlmanifest.model import Job, Role
from mlmanifest.pipeline.targets.barrier import (
    can_choose_its_status,
    choosing_its_status,
    counting_failures,
    is_behind_barrier,
    restarts_as_written,
)


def _asked_retries(job: Job) -> int | None:
    """Return the job's retries, or None where the limit that the spec or its upstream gave the operator stands."""
    return job.retries if job.written.restarts is None else None


def with_restart_policies(job: Job, roles: list[Role]) -> tuple[Role, ...]:
    """Return the roles with the restart policy that gives the job its retries, and with what that needs of a pod."""
    if (retries := _asked_retries(job)) is None:
        return tuple(roles)
    gang = [role for role in roles if is_behind_barrier(role.pod)]
    is_told_by_status = not retries and all(can_choose_its_status(role.pod) for role in gang)

    def restarting(role: Role) -> Role:
        if role.restart in ("Always", "ExitCode"):
            return role
        if is_behind_barrier(role.pod) and is_told_by_status:
            # A preempted pod is replaced, and a failed one fails the job and stays with its logs.
            return role._replace(pod=choosing_its_status(role), restart="ExitCode")
        if _restarts_in_place(job, roles):
            pod = counting_failures(role, retries) if is_behind_barrier(role.pod) else role.pod
            return role._replace(pod=pod, restart="OnFailure")
        # The first failed pod fails the job, whatever backoffLimit says, and stays with its logs. ExitCode would
        # spare a preempted one, but replace for ever one that runs out of memory and has no peer to fail the job.
        return role._replace(restart="Never")

    return tuple(map(restarting, roles))


def _restarts_in_place(job: Job, roles: list[Role]) -> bool:
    """Return whether the job needs OnFailure, which replaces a preempted pod, but loses the logs of a failed job."""
    return bool(job.retries) or (not job.is_imported and any(role.is_on_spot for role in roles))


def run_policy(job: Job, written: Json) -> Json:
    """Return the runPolicy of a job whose roles have their restart policies."""
    limit, retries = job.written.restarts, _asked_retries(job)
    if retries is not None:
        gang = [role for role in job.roles if is_behind_barrier(role.pod)]
        lost = sum(role.replicas for role in gang) or FRAMEWORKS[job.framework].pods_lost_in_a_crash(job)
        if retries or any(role.restart == "OnFailure" for role in job.roles):
            limit = retries * lost + 1  # the operator adds up the restarts of all pods, and fails the job at the limit
        elif not any(role.restart == "ExitCode" for role in gang):  # with a limit of 0, a preemption would fail it
            limit = 0
    # By default it leaves the pods of an ended job running.
    is_ours = not job.is_imported or retries is not None or job.deadline is not None
    has_own = "cleanPodPolicy" in written or _written_spec(job).get("cleanPodPolicy")
    scheduling = written.get("schedulingPolicy", {}) | present({"minAvailable": job.min_available or None})
    fields = {
        "backoffLimit": limit,
        "activeDeadlineSeconds": job.deadline,
        "cleanPodPolicy": "Running" if is_ours and not has_own else None,
        "schedulingPolicy": scheduling or None,
    }
    return written | present(fields)


def report_hazards(job: Job, policy: Json, report: Report) -> None:
    """Report how a job with these final roles and this final runPolicy fails to retry or to end."""
    _report_retries(job, policy.get("backoffLimit"), report)
    if _restarts_for_ever(job, policy):
        message = "with no backoffLimit, a program that always fails is restarted for ever"
        by_hand = "set runPolicy.backoffLimit" + ("" if _cleans_up(job, policy) else " and cleanPodPolicy: Running")
        fix = advice(f"{by_hand}, or the option retries", by_hand=by_hand)
        report.add(Code.NEVER_ENDS, _where(job, "backoffLimit"), message, fix)
    _report_ending(job, policy, report)


def _cleans_up(job: Job, policy: Json) -> bool:
    return (policy.get("cleanPodPolicy") or _written_spec(job).get("cleanPodPolicy")) in ("Running", "All")


def _restarts_for_ever(job: Job, policy: Json) -> bool:
    framework = FRAMEWORKS[job.framework]
    restarts = (role.restart or framework.restart for role in framework.ranked(job) if role.replicas)
    return policy.get("backoffLimit") is None and "OnFailure" in restarts and job.deadline is None


def _written_spec(job: Job) -> Map:
    return job.origin.document.child("spec") if job.origin else Map(job.at)


def _where(job: Job, key: str) -> Position:
    policy = _written_spec(job).child("runPolicy")
    return policy.key_at(key) if key in policy else job.at


def _report_retries(job: Job, limit: int | None, report: Report) -> None:
    framework, at = FRAMEWORKS[job.framework], _where(job, "backoffLimit")
    roles = [role for role in framework.ranked(job) if role.replicas]
    restarts = [role.restart or framework.restart for role in roles]
    lost, has_deadline = framework.pods_lost_in_a_crash(job), job.deadline is not None
    for role, restart in zip(roles, restarts, strict=True):
        if restart == "ExitCode" and not framework.recreates_failed_pods:
            message = f"under ExitCode a failed {role.name} of a {framework.kind} is neither replaced nor fails the job"
            report.add(Code.NEVER_ENDS, role.at, message, "write restartPolicy: OnFailure or Never")
        elif restart == "Always" and role.name == roles[0].name:
            message = f"{role.name} restarts Always, so it starts again when it succeeds, and the job never ends"
            report.add(Code.NEVER_ENDS, role.at, message, "write restartPolicy: OnFailure")
        elif restart == "ExitCode" and limit != 0 and not has_deadline and not is_behind_barrier(role.pod):
            message = f"under ExitCode a {role.name} that is killed, as for lack of memory, is replaced without limit"
            report.add(
                Code.NEVER_ENDS,
                role.at,
                message,
                advice(
                    "write restartPolicy: OnFailure, or set the option deadline",
                    by_hand="write restartPolicy: OnFailure",
                ),
            )
    if limit and "Never" in (restarts if lost > 1 else restarts[:1]):
        role = roles[restarts.index("Never")]
        message = f"{role.name} restarts Never, so its first failure fails the job, whatever backoffLimit says"
        report.add(Code.NEVER_RETRIES, role.at, message, "write restartPolicy: OnFailure, or backoffLimit: 0")
    elif limit and lost > 1 and "OnFailure" in restarts and restarts_as_written(job):
        if limit <= lost:
            message = f"one crash restarts all {lost} pods, and so fails the job at its backoffLimit of {limit}"
        else:
            message = "Training Operator restarts each container on its own, so after a crash the ranks may hang"
        if limit <= lost and job.is_imported:
            report.add(
                Code.NEVER_RETRIES,
                at,
                message,
                advice(f"set the option retries, and {USE_JOBSET}", by_hand=f"raise backoffLimit above {lost}"),
            )
        else:
            report.add(Code.RESTARTS_APART, at, message, USE_JOBSET)
    for role, restart in zip(roles, restarts, strict=True):
        if restart == "OnFailure" and job.fetches_code and not has_deadline and role.pod.spec.get("initContainers"):
            message = "Training Operator does not count a failed checkout, which is then tried for ever"
            report.add(Code.TARGET_CHOICE, job.at, message, "set the option deadline, or retries: 0")


def _report_ending(job: Job, policy: Json, report: Report) -> None:
    if not job.is_imported:
        return
    framework, roles = FRAMEWORKS[job.framework], [role for role in job.roles if role.replicas]
    if "activeDeadlineSeconds" in policy and any("activeDeadlineSeconds" not in role.pod.spec for role in roles):
        message = "the operator looks at this deadline only when a pod changes, so it does not stop a job that runs on"
        fix = advice(
            f"set the option deadline: {policy['activeDeadlineSeconds']}s, which also gives it to the pods",
            by_hand="write activeDeadlineSeconds in the spec of each pod too",
        )
        report.add(Code.NEVER_ENDS, _where(job, "activeDeadlineSeconds"), message, fix)
    if _cleans_up(job, policy):
        return
    at, fix = _where(job, "cleanPodPolicy"), "set runPolicy.cleanPodPolicy: Running"
    may_outlive = job.pods > 1 or any((role.restart or framework.restart) == "OnFailure" for role in roles)
    has_gpus = any(job.devices.gpus_of(container) for role in roles for container in role.pod.containers)
    if serving := [role.name for role in roles if role.name in framework.serving_roles]:
        report.add(Code.PODS_LEFT_RUNNING, at, f"the {serving[0]} pods keep running after the job has ended", fix)
    elif may_outlive and has_gpus and not _restarts_for_ever(job, policy):  # that never fails, and its fix says both
        report.add(Code.PODS_LEFT_RUNNING, at, "if the job fails, its pods keep running and keep their GPUs", fix)
