"""Getting SIGTERM to a program that a shell started."""

from mlmanifest.model import Job, Role, Service
from mlmanifest.shell import wrappers


def supervised(job: Job) -> Job:
    """Return the job with a supervisor where one is needed, since the kubelet signals only the first process.

    An imported job keeps its command.
    """
    return job if job.is_imported else job._replace(roles=tuple(map(_supervised, job.roles)))


def supervised_service(service: Service) -> Service:
    if not service.is_supervised:
        return service
    return service._replace(role=_supervised(service.role), workers=service.workers and _supervised(service.workers))


def _supervised(role: Role) -> Role:
    command = role.pod.main.get("command")
    wrapped = command and wrappers.supervised(command)
    if role.sourced:
        wrapped = wrappers.after_sourcing(role.sourced, wrapped or [])
    return role if wrapped == command else role._replace(pod=role.pod.with_command(wrapped or []))
