"""What a dump must hold for `status`, and the kubectl command that makes it."""

import shlex
from collections.abc import Collection, Iterable

from mlmanifest.kinds import KINDS
from mlmanifest.kinds.plain import CLAIM
from mlmanifest.schedulers import admission

_BESIDE_JOBS = ("pods", "events", CLAIM.resource.rstrip("."))
WITH_PODS = tuple(dict.fromkeys(kind.resource for kind in KINDS.values() if kind.lifetime != "none"))
"""The resources of all kinds of job, schedule and server."""
_BETWEEN = {kind.resource: kind.owns_pods_through for kind in KINDS.values()}


def resources_for(jobs: Iterable[str], schedulers: Iterable[str] = admission.RESOURCES) -> list[str]:
    """Return all the resources that say how jobs of these resources stand, and why."""
    found = [name for resource in jobs for name in (resource, *_BETWEEN.get(resource, ()))]
    return [*sorted(set(found)), *_BESIDE_JOBS, *schedulers]


def dump_command(resources: Iterable[str], namespaces: Collection[str]) -> str:
    """Return the command that saves a dump. It asks for one kind at a time, since a cluster may lack some."""
    scopes = [f"-n {shlex.quote(name)} " if name else "" for name in sorted(namespaces)] or [""]
    gets = "; ".join(f"kubectl get $kind {scope}-o json" for scope in scopes)
    return f"for kind in {' '.join(resources)}; do {gets}; done > live.json"
