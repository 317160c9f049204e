"""Keeping the real error of a PyTorch job in its pod's status, where a launcher's report would take all the room."""

import re

from mlmanifest.launchers import TORCH_LAUNCHERS
from mlmanifest.model import Job, Role
from mlmanifest.shell import wrappers

_LAUNCHER = re.compile(
    rf"\b(?:{'|'.join(map(re.escape, TORCH_LAUNCHERS))}|torch\.distributed\.(?:run|launch))\b|\.sh\b"
)


def with_last_words(job: Job, written: Job) -> Job:
    """Return the job with each command that may start a launcher under the program that repeats its exception.

    `written` is the job before any shell of ours was put around its commands. An imported job keeps them as they are.
    """
    if job.is_imported or job.framework != "pytorch":
        return job
    return job._replace(roles=tuple(map(_wrapped, job.roles, written.roles)))


def _wrapped(role: Role, written: Role) -> Role:
    main, command = written.pod.main, role.pod.main.get("command")
    if not command or role.endpoint or not any(map(_LAUNCHER.search, (*main["command"], *main.get("args", ())))):
        return role
    if command[0] in TORCH_LAUNCHERS or re.fullmatch(r"(.*/)?python[\d.]*", command[0]):
        # The image has Python then, and it need not have a shell.
        python = "python3" if command[0] in TORCH_LAUNCHERS else command[0]
        return role._replace(pod=role.pod.with_command(wrappers.repeating_its_exception(command, python)))
    if all(entry.get("name", "").isidentifier() for entry in main.get("env", ())):  # a shell would drop the others
        return role._replace(pod=role.pod.with_command(wrappers.repeating_its_exception(command)))
    return role
