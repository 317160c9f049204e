"""The errors that a tightened profile can bring on a spec that has not changed: nodes and quotas that are too small.

They must not block a project over runs that exist. So they are held back until the run's files are final, and
become warnings if the directory has that run already.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import NamedTuple

from mlmanifest.diagnostics import Code, Position, Report
from mlmanifest.documents.data import Json, dig
from mlmanifest.kinds import kind_of
from mlmanifest.kube import marks
from mlmanifest.kube.demand import Devices
from mlmanifest.pipeline.emit.manifest import Manifest, by_file
from mlmanifest.pipeline.emit.reading import objects_in, with_created

_SIZING = ("containers", "initContainers", "resources", "nodeSelector", "affinity")


class Shortage(NamedTuple):
    file: str
    """The file of the output that the job or the server is built for."""
    code: Code
    at: Position
    message: str
    fix: str
    names_queue: bool = False
    """Whether the spec itself chooses the queue. A run that it sends to another one is judged like a new run."""


def report_shortages(
    shortages: Iterable[Shortage],
    manifests: Iterable[Manifest],
    aliases: Mapping[str, set[str]],
    rendered: Callable[[str], str | None],
    report: Report,
) -> None:
    """Report each shortage. `aliases` are the files that may hold a job, and `rendered` gives one's present text."""
    files = by_file(manifests)

    @cache
    def is_held(file: str, names_queue: bool) -> bool:
        if (text := rendered(file) if file in files else None) is None:
            return False
        old, new = objects_in(file, text), [item.data for item in files[file]]
        is_moved = names_queue and [size[0] for size in _sizes(old, file)] != [size[0] for size in _sizes(new, file)]
        return not is_moved and _starts_nothing(old, new, file)

    for file, code, at, message, fix, names_queue in shortages:
        if code.severity == "error" and any(is_held(own, names_queue) for own in sorted(aliases.get(file, {file}))):
            fix = f"it stays, as the directory has it already; a run that has not started can be cancelled. Else: {fix}"
            report.add(Code.NO_LONGER_FITS, at, message, fix)
        else:
            report.add(code, at, message, fix)


def _starts_nothing(old: list[Json], new: list[Json], file: str) -> bool:
    """Return whether a file's new objects ask a cluster that has its old ones for no other pods."""
    jobs = [item for item in new if kind_of(item).lifetime != "none"] or new
    if not set(map(_identity, jobs)) <= set(map(_identity, old)):
        return False
    is_created_once = all(dig(item, "metadata", "annotations", marks.FLUX_APPLY) for item in jobs)
    return is_created_once or _sizes(old, file) == _sizes(new, file)


def _identity(item: Json) -> tuple[str, ...]:
    return str(item.get("kind")), *(str(dig(item, "metadata", key)) for key in ("namespace", "name"))


def _sizes(objects: list[Json], file: str) -> list[tuple[object, ...]]:
    from mlmanifest.quotas.asks import asks_in

    return [
        (
            ask.ticket and ask.ticket.queue,
            ask.objects.get("requests.storage"),
            [(pods.pods, *map(pods.spec.get, _SIZING)) for pods in ask.pod_sets],
        )
        for ask in asks_in(with_created(objects, file), (), Devices())
        if ask.pod_sets or "requests.storage" in ask.objects
    ]
