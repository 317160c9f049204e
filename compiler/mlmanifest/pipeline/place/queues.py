"""Choosing a job's queue and priority."""

from mlmanifest.diagnostics import Code, InputError, Report, suggestion
from mlmanifest.kube import marks
from mlmanifest.kube.kinds import dig
from mlmanifest.model import Job, Scheduling
from mlmanifest.model.options import Options
from mlmanifest.model.profile import Profile


def scheduling_of(job: Job, options: Options, profile: Profile, report: Report) -> Scheduling:
    scheduler = profile.values.child("scheduler")
    kind = scheduler.get("kind")
    if not kind and not options.get("queue") and not options.get("priority"):
        return Scheduling()
    if not kind and options.get("queue"):
        kind = "kueue"
        message = f"the profile '{profile.name}' names no scheduler, so this is taken for a Kueue queue, unchecked"
        report.add(Code.NOT_IN_PROFILE, options.where("queue"), message, "describe the scheduler in the profile")
    policy = dig(job.settings, "runPolicy", "schedulingPolicy") or {}
    written = {
        "queue": job.labels.get(marks.KUEUE_QUEUE) if kind == "kueue" else policy.get("queue"),
        "priority": job.labels.get(marks.KUEUE_PRIORITY) if kind == "kueue" else policy.get("priorityClass"),
    }
    chosen = {key: options.get(key) or value for key, value in written.items()}
    for key, known in (("queue", "queues"), ("priority", "priorities")):
        if chosen[key] and known in scheduler and chosen[key] not in scheduler[known]:
            at = options.where(key) if options.get(key) else job.at
            message = f"the profile '{profile.name}' has no {key} '{chosen[key]}'"
            report.add(Code.UNKNOWN_QUEUE, at, message, suggestion(str(chosen[key]), scheduler[known]))
    queue = chosen["queue"] or scheduler.get("defaultQueue")
    if kind == "kueue" and queue and job.framework == "mpi":
        at = options.where("queue") if options.get("queue") else job.at
        raise InputError(
            Code.OPTION_CONFLICT,
            at,
            "Kueue cannot queue a kubeflow.org/v1 MPIJob",
            "use Volcano, or a profile without a default queue",
        )
    if kind == "kueue" and not queue and scheduler.get("queues"):
        message = "the job names no queue, so it bypasses Kueue's quotas"
        report.add(
            Code.UNLIKELY_TO_WORK, job.at, message, "set the queue option, or scheduler.defaultQueue in the profile"
        )
    return Scheduling(kind, queue if kind else None, chosen["priority"])
