"""Parameters in mounts and pod patches.

These places are hashed as they are written, placeholders and all, and that can never change. So they are filled after
a reader has listed what names the run, and with a swept value only where the job is one run for each such value.
"""

import copy
from collections.abc import Callable, Container
from typing import Any

from mlmanifest.diagnostics import Code, Position
from mlmanifest.documents.data import FieldPath, entries
from mlmanifest.documents.nodes import Map, Seq, duplicate_key
from mlmanifest.kube.expansion import literal
from mlmanifest.kube.names import slug
from mlmanifest.model import Bundle, Job, Pod, Role
from mlmanifest.model.options import Options
from mlmanifest.pipeline.read.parameters import Parameters

_OF_MOUNTS = {"volumes", "volumeMounts", "workingDir"}

Change = Callable[[str, FieldPath, Position | None], str]


def fill_mounts(bundle: Bundle, parameters: Parameters, free: Callable[[], Container[str]]) -> Bundle:
    """`free` gives the swept parameters that name no run of the spec yet, and so may start to."""
    if parameters.values:
        bundle.jobs = [_filled_job(job, _Filler(parameters, job, free)) for job in bundle.jobs]
        filler = _Filler(parameters, None, free)
        bundle.services = [service._replace(role=filler.role(service.role)) for service in bundle.services]
    return bundle


def _filled_job(job: Job, filler: "_Filler") -> Job:
    roles = tuple(map(filler.role, job.roles))
    identity = job.identity and job.identity._replace(swept=dict(sorted(filler.swept.items())))
    return job._replace(roles=roles, identity=identity, as_written=filler.as_written)


class _Filler:
    def __init__(self, parameters: Parameters, job: Job | None, free: Callable[[], Container[str]]) -> None:
        """`job` is None for services."""
        self.parameters, self.job, self.free = parameters, job, free
        self.identity = job.identity if job else None
        self.swept = dict(self.identity.swept) if self.identity else {}
        self.as_written: dict[str, str] = {}

    def role(self, role: Role) -> Role:
        options = copy.copy(role.options)
        options.values = options.values.without()

        def in_option(text: str, path: FieldPath, at: Position | None) -> str:
            return self.text(text, path, at or role.at)

        if options.mounts:
            options.values[Options.mounts.key] = _changed(options.mounts, in_option)
        options.patches = [_changed(patch, in_option) for patch in options.patches]
        moved: dict[str, str] = {}

        def in_mount(text: str, path: FieldPath, _: Position | None) -> str:
            if _OF_MOUNTS.isdisjoint(path):
                return text
            return moved.setdefault(text, self.text(text, path, role.pod.blame(path)))

        pod = _following(role.pod._replace(template=_changed(role.pod.template, in_mount)), moved)
        return role._replace(
            pod=pod, options=options, for_run=lambda pod, digest: _following(role.for_run(pod, digest), moved)
        )

    def text(self, text: str, path: FieldPath, at: Position) -> str:
        escape = literal if _is_expanded(path) else str
        filled = self.parameters.fill_some(text, at, escape, lambda name: self.takes(name, at))
        if filled != text and not self.swept.keys().isdisjoint(self.parameters.named_in(text)):
            self.as_written[filled] = text
        return filled

    def takes(self, name: str, at: Position) -> bool:
        parameters, placeholder = self.parameters, f"{{{{{name}}}}}"
        in_env = f"""env: {{{slug(name).replace("-", "_").upper()}: "{placeholder}"}}"""
        if name not in parameters.swept:
            if self.identity and name not in self.identity.parameters:
                message = f"the job uses '{name}' only in mounts or pod patches, so a new value starts no new run"
                fix = f"raise the option run with each edit, or add the option {in_env} (a new run)"
                parameters.report.add(Code.EDIT_STARTS_NO_RUN, at, message, fix)
            return True
        if self.identity and name not in self.swept and name in self.free():
            self.swept[name] = parameters.swept[name]
        if name in self.swept:
            return True
        if self.job:
            message = f"{placeholder} is kept as written: '{self.job.name}' is one run for all values of {name}"
            fix = f"for a run of each value, give its role the option {in_env}; else take {placeholder} out of this job"
        else:
            message = f"{placeholder} is kept as written in a service, which is one for all values of {name}"
            fix = "move this option under the roles of the jobs that need it"
        parameters.report.add(Code.PLACEHOLDER_KEPT, at, message, fix)
        return False


def _following(pod: Pod, moved: dict[str, str]) -> Pod:
    """`pod` with the filled paths also where a reader copied them, as into an MLApp's `<VOLUME>_DIR`."""

    def follow(text: str, path: FieldPath, _: Position | None) -> str:
        for written in sorted(moved, key=len, reverse=True) if _is_expanded(path) else ():
            text = text.replace(literal(written), literal(moved[written]))
        return text

    return pod._replace(template=_changed(pod.template, follow)) if moved else pod


def _is_expanded(path: FieldPath) -> bool:
    """Whether the kubelet rewrites `$(NAME)` there."""
    fields = [step for step in path if isinstance(step, str)]
    return fields[-2:] == ["env", "value"] or fields[-1:] in (["command"], ["args"], ["subPathExpr"])


def _changed(node: Any, change: Change, path: FieldPath = (), at: Position | None = None) -> Any:
    """A copy in which each key and text with braces went through `change`. A document keeps its positions."""
    if isinstance(node, str):
        return change(node, path, at) if "{{" in node else node
    if isinstance(node, Map):
        mapping = Map(node.at)
        for key, value in node.items():
            key_at, value_at = node.key_at(key), node.where(key)
            if (new_key := _changed(key, change, path, key_at)) in mapping:
                raise duplicate_key(mapping, new_key, key_at)
            mapping.put(new_key, _changed(value, change, (*path, key), value_at), key_at, value_at)
        return mapping
    if isinstance(node, Seq):
        items = Seq(node.at)
        for index, item in enumerate(node):
            items.put(_changed(item, change, (*path, index), node.where(index)), node.where(index))
        return items
    changed = {key: _changed(value, change, (*path, key)) for key, value in entries(node)}
    return changed if isinstance(node, dict) else list(changed.values()) if isinstance(node, list) else node
