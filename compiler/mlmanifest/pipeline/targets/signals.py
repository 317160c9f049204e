"""Getting SIGTERM to a program that a shell started."""

import posixpath

from mlmanifest.kube.expansion import literal
from mlmanifest.model import Job, Role
from mlmanifest.resources import template_text

_SHELLS = ("sh", "bash", "dash", "ash")


def supervised(job: Job) -> Job:
    """The kubelet signals only the container's first process. An imported job keeps its command."""
    return job if job.imported else job._replace(roles=tuple(map(_supervised, job.roles)))


def _supervised(role: Role) -> Role:
    command = role.pod.main.get("command") or [""]
    is_shell = posixpath.basename(command[0]) in _SHELLS
    if not is_shell and not command[0].endswith(".sh"):
        return role
    supervisor = [command[0] if is_shell else "/bin/sh", "-c", literal(template_text("scripts/supervise.sh")), "sh"]
    return role._replace(pod=role.pod.with_command([*supervisor, *command]))
