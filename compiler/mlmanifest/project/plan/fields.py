"""The fields in which two versions of a run or an object differ, as short lines."""

import re
from typing import Any

from mlmanifest.diagnostics import listing
from mlmanifest.diagnostics.credentials import looks_secret, redact
from mlmanifest.documents.data import FieldPath, Json, dig, with_texts_changed
from mlmanifest.kinds import kind_of, pod_sets
from mlmanifest.kinds.plain import RIGHTS
from mlmanifest.kube import marks
from mlmanifest.model import late_values
from mlmanifest.model.identity import has_hash
from mlmanifest.model.peers import INDEX
from mlmanifest.pipeline.emit.reading import workflow_spec
from mlmanifest.project.directory.state import Run
from mlmanifest.shell.wrappers import as_written

# These follow from a run's name, so they change with it and never explain it.
_DERIVED = ("env.BUILD_ID", "substitute")
# Steps of a path that tell a reader nothing.
_UNTOLD = re.compile("spec|metadata|value|valueFrom|template|replicatedJobs|rayClusterSpec|.*(Replica|Group)Specs")
_SHOWN, _LEAD_IN = 60, 15

Titled = list[tuple[str, Json]]
"""The objects of a run, each with what tells it from the others."""


def object_fields(old: Json, new: Json, name: str) -> list[str]:
    return _changed(_flat([("", old)], name, name), _flat([("", new)], name, name))


def run_fields(old: Run, new: Run) -> list[str]:
    if old.kind != new.kind:
        return [f"kind: {old.kind} -> {new.kind}"]
    before, after = (listing(sorted({job["kind"] for job in run.embedded if "kind" in job})) for run in (old, new))
    if before != after:
        return [f"it creates: {before} -> {after}"]
    olds, news = _titled(old), _titled(new)
    removed, added = _companions_not_in(olds, news), _companions_not_in(news, olds)
    olds, news = [pair for pair in olds if pair not in removed], [pair for pair in news if pair not in added]
    if len(olds) == len(news) == 1:
        olds, news = [("", olds[0][1])], [("", news[0][1])]
    # A name with no hash may be any word of an image or a command, so it is never replaced.
    plain = next((run.name for run in (old, new) if not has_hash(run.name)), "<run>")
    before_name, after_name = (plain if has_hash(run.name) else run.name for run in (old, new))
    return [
        *(f"{item.get('kind')}: removed" for _, item in removed),
        *(f"{item.get('kind')}: added" for _, item in added),
        *_changed(_flat(olds, old.name, before_name), _flat(news, new.name, after_name)),
    ]


def _titled(run: Run) -> Titled:
    def title(item: Json) -> str:
        own = str(dig(item, "metadata", "name")).removeprefix(run.name).lstrip("-")
        return own or ("" if kind_of(item).is_run and kind_of(item).is_built_in else str(item.get("kind")))

    return [(title(item), item) for item in _described(run)]


def _companions_not_in(objects: Titled, others: Titled) -> Titled:
    """Return the objects that start no job and that `others` lacks.

    One line tells of each, as all its fields would hide what else has changed.
    """
    titles = {title for title, _ in others}
    return [(title, item) for title, item in objects if title not in titles and not kind_of(item).starts_jobs]


def _described(run: Run) -> list[Json]:
    """Return the objects by which a run is compared. A Workflow's job is shown as if it stood by itself."""
    if not run.embedded:
        return run.objects
    wrapper = run.jobs[0]
    kind = kind_of(wrapper)
    spec = workflow_spec(wrapper) or {}
    awaited = sorted(name for _, name in run.awaited) if run.is_schedule else len(run.awaited)
    settings = wrapper["spec"] | spec | {"templates": None, "workflowSpec": None, "waits": awaited}
    embedded = with_texts_changed(run.embedded, lambda text, _: text.replace(f"-{marks.TIME_OF_TICK}", ""))
    companions = (item for item in run.objects if item is not wrapper and kind_of(item) not in RIGHTS)
    return [
        *embedded,
        *companions,
        {
            "kind": (kind.ticks or kind).name,
            "metadata": {"name": run.name, "namespace": run.namespace},
            "spec": settings,
        },
    ]


def _flat(objects: Titled, name: str, neutral: str) -> dict[str, str]:
    """Return every value of the objects by a short path, with the run's own name replaced by `neutral`."""
    flat: dict[str, str] = {}

    def visit(node: Any, path: str, steps: FieldPath, pods: dict[FieldPath, str]) -> None:
        path = pods.get(steps, path)
        if isinstance(node, dict):
            for key, value in node.items():
                visit(value, path if _UNTOLD.fullmatch(key) else f"{path}.{key}", (*steps, key), pods)
        elif isinstance(node, list) and any(isinstance(item, dict) for item in node):
            for index, item in enumerate(node):
                is_main = path.endswith(".containers") and index == 0
                label = (
                    dig(item, "mountPath") or dig(item, "name") or dig(item, "groupName") or dig(item, "key") or index
                )
                inner = (
                    {key: value for key, value in item.items() if value != label or key == "value"}
                    if isinstance(item, dict)
                    else item
                )
                visit(inner, path.removesuffix(".containers") if is_main else f"{path}.{label}", (*steps, index), pods)
        else:
            node = as_written(node) if steps[-1] == "command" else node
            text = " ".join(map(str, node)) if isinstance(node, list) else str(node)
            text = text.replace(late_values.INDEX, INDEX)  # a rerun of some indexes fills it by a shell
            flat[path.replace(name, neutral).lstrip(".")] = text.replace(name, neutral)

    for prefix, item in objects:
        visit(item, prefix, (), {pod.path: pod.role or prefix for pod in pod_sets(item)})
    return {
        re.sub(rf".*annotations\.{marks.AFTER}", "after", path).replace(f"annotations.{marks.RUN_NUMBER}", "run"): value
        for path, value in flat.items()
    }


def _changed(old: dict[str, str], new: dict[str, str]) -> list[str]:
    fields = []
    for path in old | new:
        before, after = old.get(path), new.get(path)
        if before != after and not path.endswith(_DERIVED):
            before, after = (value and _without_secrets(path, value) for value in (before, after))
            start = _first_difference(before or "", after or "")
            fields.append(redact(f"{path}: {_shown(before, start)} -> {_shown(after, start)}"))
    return fields


def _without_secrets(path: str, value: str) -> str:
    """Return a value with its secrets starred out.

    This must come before the value is cut, since a piece of a credential is no longer known for one.
    """
    return "****" if looks_secret(path.rpartition(".")[2], value) else redact(value, by_name=True)


def _first_difference(before: str, after: str) -> int:
    """Return the index at which two values first differ, or 0 if both are short enough to be shown whole."""
    if max(len(before), len(after)) <= _SHOWN:
        return 0
    pairs = enumerate(zip(before, after, strict=False))
    return next((index for index, (old, new) in pairs if old != new), min(len(before), len(after)))


def _shown(value: str | None, first_difference: int) -> str:
    if value is None:
        return "(none)"
    start = max(0, first_difference - _LEAD_IN)
    return (
        ("..." if start else "")
        + " ".join(value[start : start + _SHOWN].split())
        + ("..." if len(value) > start + _SHOWN else "")
    )
