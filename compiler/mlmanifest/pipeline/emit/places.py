"""The lines that decide what a cluster may later find fault with, for `status` to point at."""

from collections.abc import Iterable, Iterator
from typing import Any

from mlmanifest.diagnostics import Position
from mlmanifest.documents.data import FieldPath, dig, entries, texts_in
from mlmanifest.documents.nodes import position_in
from mlmanifest.kube.demand import containers_in
from mlmanifest.model import Bundle, Job, Role
from mlmanifest.model.declaration import Option
from mlmanifest.model.options import Options

Places = dict[str, dict[str, Position]]
"""The positions of one job or server: by the name of a role in lower case, and then by a topic.

A topic is a word such as `deadline`, or a word and a name such as `secret hf`. That of the job itself is empty.
"""
_OPTIONS = (Options.deadline, Options.queue, Options.priority, Options.after, Options.retries)
_REFERENCES: dict[FieldPath, str] = {
    **dict.fromkeys(
        (("secretKeyRef", "name"), ("secretRef", "name"), ("secret", "secretName"), ("secret", "name")), "secret"
    ),
    **dict.fromkeys((("configMapKeyRef", "name"), ("configMapRef", "name"), ("configMap", "name")), "config"),
    ("persistentVolumeClaim", "claimName"): "claim",
}


def places_of(bundle: Bundle) -> dict[str, Places]:
    """Return the positions of each job and server of a placed bundle, by its name without a hash."""
    found = {job.stem: _of_job(job) for job in (*bundle.jobs, *bundle.left_out)}
    return found | {service.workload_name: {"": places_of_role(service.role)} for service in bundle.services}


def _of_job(job: Job) -> Places:
    own = {"": job.at} | {f"service {role.name}": role.endpoint.at for role in job.roles if role.endpoint}
    if job.origin and job.written.deadline and job.origin.kind.deadline_field:
        own["deadline"] = position_in(job.origin.document, job.origin.kind.deadline_field) or job.at
    roles = {role.name.lower(): own | places_of_role(role) | {"": job.at} for role in job.roles}
    return roles or {"": own}


def position_of(roles: Iterable[dict[str, Position]], topics: Iterable[str]) -> Position | None:
    """Return the line of the first topic that one of these roles has, or else that of the first role."""
    roles = list(roles)
    return next((places[topic] for topic in (*topics, "") for places in roles if topic in places), None)


def places_of_role(role: Role) -> dict[str, Position]:
    pod, options = role.pod, role.options
    found = {"": role.at} | ({"count": role.count_at} if role.count_at else {})
    found |= {topic: pod.blame(("spec", *path)) for topic, path in _fields(pod.spec, pod.main)}
    # Nodes are chosen through the profile, whose line would be of no use to whoever wrote the option.
    chosen: list[tuple[str, Option[Any]]] = [(option.key, option) for option in _OPTIONS]
    if not any(dig(patch, "spec", key) for patch in options.patches for key in ("nodeSelector", "affinity")):
        chosen += (("nodes", option) for option in (Options.gpus, Options.spot, Options.node_pool, Options.gpu))
    found |= {topic: options.where(option) for topic, option in chosen if option.key in options.values}
    return found


def _fields(spec: dict[str, Any], main: dict[str, Any]) -> Iterator[tuple[str, FieldPath]]:
    """Yield each topic that a pod has, with its path. Of two the later counts, so the main container is last."""
    for path, container in sorted(containers_in(spec), key=lambda pair: pair[1] is main):
        name = "" if container is main else f" {container.get('name')}"
        yield f"image{name}", (*path, "image")
        yield f"command{name}", (*path, next((key for key in ("command", "args") if key in container), "image"))
        for side in ("requests", "limits"):
            for resource, _ in entries(container.get("resources", {}).get(side)):
                for topic in (f"{side} {resource}", f"{side} {resource}{name}"):
                    yield topic, (*path, "resources", side, resource)
        yield f"container{name}", (*path, "name")
    for path, text in texts_in(spec):
        if word := _REFERENCES.get(path[-2:]):
            # A volume is blamed as a whole. A message would star the name after `secret:`, as if it were one.
            yield f"{word} {text}", path[:2] if path[0] == "volumes" else path
            if key := dig(spec, *path[:-1], "key"):
                yield f"{word} {text} {key}", path
    if dig(spec, "affinity", "nodeAffinity"):
        yield "nodes", ("affinity", "nodeAffinity")
    for label, _ in entries(spec.get("nodeSelector")):
        yield "nodes", ("nodeSelector", label)
    if "serviceAccountName" in spec:
        yield "account", ("serviceAccountName",)
    for index, volume in entries(spec.get("volumes")):
        yield f"volume {volume.get('name')}", ("volumes", index, "emptyDir", "sizeLimit")
