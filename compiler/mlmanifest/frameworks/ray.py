"""Ray: a driver on a cluster of its own."""

import re
from collections.abc import Collection, Iterator

from mlmanifest.diagnostics import Code, advice
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.frameworks.framework import Framework
from mlmanifest.kube.quantity import amount
from mlmanifest.model import Job, Pod, Role

_LEAST_HEAD_MEMORY = amount("2G")
_KEEPS_COMMAND = "ray.io/overwrite-container-cmd"


def release(version: str) -> tuple[int, ...]:
    """Return the major and minor number of a Ray version. Text that is no version sorts before every release."""
    found = re.match(r"v?([0-9]{1,9})\.([0-9]{1,9})", version)
    return tuple(map(int, found.groups())) if found else ()


def lacks_token(version: str | None, head: Json) -> bool:
    """Return whether this Ray demands a token, and the head's container says nothing of one."""
    names = (str(dig(entry, "name")) for entry in head.get("env") or ())
    return release(version or "") >= (2, 61) and not any(name.startswith("RAY_AUTH_") for name in names)


class Ray(Framework):
    name, roles = "ray", ("head", "worker")
    is_portable, brings_shared_memory = False, True
    coordinators = ("head", "submitter")
    kind = "RayJob"

    def job_findings(self, job: Job) -> Iterator[Finding]:
        if job.roles[0].name != "head":
            return
        head = job.roles[0].pod
        path = (*head.main_path, "resources", "limits", "memory")
        if 0 < (memory := amount(dig(head.template, *path))).nanos < _LEAST_HEAD_MEMORY.nanos:
            message = f"Ray's own processes on the head need about {_LEAST_HEAD_MEMORY}, and it has only {memory}"
            yield Finding(
                ("head", *path),
                message,
                advice("set the option roles.head.memory to 4Gi", by_hand="raise it to 4Gi"),
                Code.RAY_HEAD_MEMORY,
            )

    @property
    def launchers(self) -> Collection[str]:
        return ("torchrun", "accelerate", "accelerate-launch")

    def as_started(self, role: Role) -> Pod:
        """Return the pod without its command, which KubeRay pastes before `ray start` unless it is told not to."""
        pod = role.pod
        words = " ".join(map(str, (*pod.main.get("command", ()), *pod.main.get("args", ()))))
        is_kept = "ray start" in words or dig(pod.template, "metadata", "annotations", _KEEPS_COMMAND) == "true"
        return pod if is_kept or role.name == "submitter" or "command" not in pod.main else pod.with_command([])
