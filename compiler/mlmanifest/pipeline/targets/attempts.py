"""Retries and the deadline on the targets that are made of batch Jobs. docs/jobs/lifecycle.md has the outcomes."""

from mlmanifest.diagnostics import Code, Report
from mlmanifest.documents.binder import render
from mlmanifest.documents.data import Json
from mlmanifest.model import Job, Pod, Role
from mlmanifest.model.options import Options
from mlmanifest.schedulers import SCHEDULERS

_FATAL_EXIT_CODES = list(range(1, 128))


def with_pod_deadline(pod: Pod, seconds: int | None) -> Pod:
    """Return a pod with this deadline, unless it has a shorter one.

    The kubelet counts it from the moment that the pod is on its node.
    """
    if seconds is None or pod.spec.get("activeDeadlineSeconds", seconds + 1) <= seconds:
        return pod
    return pod.add({"spec": {"activeDeadlineSeconds": seconds}}, pod.layers[0].at)


def _times_pods(job: Job) -> bool:
    """Return whether the job's deadline must be set on its pods, and not on its Jobs.

    A Job's own clock would run while its pods wait in the scheduler's queue.
    """
    return job.deadline is not None and SCHEDULERS[job.scheduling.scheduler].queues_pods


def deadline_of_jobs(job: Job) -> int | None:
    return None if _times_pods(job) else job.deadline


def with_restart_policy(job: Job, role: Role) -> Role:
    """Return a role whose pod has its restart policy, and the deadline if that is set on pods.

    The policy is Never unless the role asks for restarts and the job sets no retries. A container that restarts in
    place outlives its peers' store, and its pod and logs go when the Job fails.
    """
    in_place = job.retries is None and role.restart in ("OnFailure", "Always")
    pod = role.pod.add({"spec": {"restartPolicy": "OnFailure" if in_place else "Never"}}, role.at)
    return role._replace(pod=with_pod_deadline(pod, job.deadline) if _times_pods(job) else pod)


def job_spec(
    job: Job, role: Role, *, is_indexed: bool = True, is_restarted_whole: bool, completions: int | None = None
) -> Json:
    """Return the spec of the batch Job that runs a role.

    A Job that `is_restarted_whole` fails at once, and leaves the retries to its JobSet. Only an array has more
    `completions` than pods.
    """
    if job.retries is None:
        retries, on_disruption = role.retries, None
    else:
        retries, on_disruption = (0, "FailJob") if is_restarted_whole else (job.retries, "Ignore")
    completions, most_failed = completions or role.replicas, job.array.max_failed if job.array else 0
    return render(
        "job_spec",
        is_indexed=is_indexed,
        pods=role.replicas,
        retries=retries,
        completions=completions,
        counts_each_pod=on_disruption == "Ignore" and (role.replicas > 1 or job.array is not None),
        most_failed=most_failed and min(most_failed, completions),
        on_disruption=on_disruption,
        deadline=deadline_of_jobs(job) if job.deadline else job.written.deadline,
        fatal_exit_codes=_FATAL_EXIT_CODES if role.restart == "ExitCode" else None,
        template=role.pod.template,
    )


def report_deadline(job: Job, report: Report) -> None:
    if _times_pods(job) and job.retries != 0:
        message = f"under {job.scheduling.scheduler} the deadline is each pod's, so a retry starts it again"
        fix = "set retries: 0 if the deadline must end the job"
        report.add(Code.TARGET_CHOICE, job.roles[0].options.where(Options.deadline), message, fix)
