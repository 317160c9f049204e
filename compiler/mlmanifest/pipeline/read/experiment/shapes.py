"""The keys `services` and `array` of an Experiment: what they exclude, and what a service inherits."""

import re
from collections.abc import Callable

from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.documents.data import dig
from mlmanifest.documents.nodes import Map, Seq
from mlmanifest.kube.validation.containers import PROBES
from mlmanifest.model.options import SIZES, Options
from mlmanifest.model.pod import MAIN
from mlmanifest.model.shapes import Array
from mlmanifest.pipeline.read.context import Context

SERVICES, ARRAY = "services", "array"
_NAME = r"[a-z](?:[a-z0-9-]{0,18}[a-z0-9])?"
_TAKEN = r"node|master|worker|launcher|head|leader|chief|ps|rank[0-9]+|(?:dataset|model)-initializer"
"""The names that a target gives to the command's own pods, or that an operator gives a meaning."""
_OF_THE_COMMAND = ("resources", "command", "args", "ports", *PROBES)
_BY_ENTRY = (Options.env.key, Options.secrets.key, Options.mounts.key)
_OF_THE_SPEC = ("code", "files")
_ANOTHER_EXPERIMENT = "make the server an Experiment of its own, with serve"


def check_shape(document: Map, framework: str, options: Options) -> None:
    """Refuse the keys that cannot stand beside `services` or `array`."""
    for key in (key for key in (SERVICES, ARRAY) if document.get(key)):
        conflicts = {
            "serve": ("serve" in document, "remove one of them: a server never ends"),
            SERVICES: (key == ARRAY and document.get(SERVICES), _ANOTHER_EXPERIMENT),
            f"framework: {framework}": (
                framework in ("ray", "mpi"),
                _ANOTHER_EXPERIMENT if key == SERVICES else "remove framework; or use sweep, which makes whole jobs",
            ),
            "nodes": (
                key == ARRAY and document.get("nodes", 1) > 1,
                "set array.parallel; or use sweep for jobs of several pods",
            ),
            "elastic": (key == ARRAY and options.elastic, "remove elastic: each index has one pod"),
        }
        for other, (is_there, fix) in conflicts.items():
            if is_there:
                raise InputError(Code.OPTION_CONFLICT, document.key_at(key), f"{key} cannot stand beside {other}", fix)


def array_of(written: Map) -> Array:
    size = written["count"]
    return Array(size, written.get("parallel", size), written.get("maxFailed"), written.where("parallel"))


def report_ranges(options: Options, report: Report) -> None:
    """Report a swept parameter whose one value looks like a range, and so is one job and not many."""
    for name, values in options.sweep.items():
        if len(values) == 1 and (ends := re.fullmatch(r"\{?([01]) ?(?:-|\.{2,3}|:) ?([0-9]{1,6})}?", values[0])):
            message = f"a sweep has no ranges, so this is one job, in which {name} is the text {values[0]}"
            fix = f"write array: {{count: {int(ends[2]) - int(ends[1]) + 1}}}, and {{{{index}}}} for {{{{{name}}}}}"
            report.add(Code.RANGE_IN_SWEEP, values.where(0), message, f"{fix}; it counts from 0")


def without_deletions(document: Map) -> Map:
    """Return an Experiment without the nulls by which its services delete code, files or single entries."""
    if not isinstance(services := document.get(SERVICES), Map):
        return document
    document = document.without()
    document[SERVICES] = kept = services.without()
    for name, own in services.items():
        if isinstance(own, Map):
            kept[name] = _without_entries(own, own).without(*(key for key in _OF_THE_SPEC if own.get(key) is None))
    return document


def _without_entries(block: Map, service: Map) -> Map:
    """Return a block of options without the entries that a service deletes."""
    block = block.without()
    for key in (key for key in _BY_ENTRY if isinstance(block.get(key), Map) and isinstance(service.get(key), Map)):
        block[key] = block[key].without(*(entry for entry, value in service[key].items() if value is None))
    return block


def service_options(name: str, services: Map, written: Map, context: Context) -> Options:
    """Return the options of a service: its own, over those of the Experiment that set no size.

    `written` is the service before it was conformed, in which a null deletes what it would inherit.
    """
    if not re.fullmatch(_NAME, name) or re.fullmatch(_TAKEN, name):
        why = "other pods of a job have that name" if re.fullmatch(_TAKEN, name) else "it is part of a host name"
        fix = "use at most 20 lower-case letters, digits and hyphens, as in gen or reward-model"
        raise InputError(Code.BAD_VALUE, services.key_at(name), f"a service cannot be called '{name}', as {why}", fix)
    deleted = (option for option in Options.declared if deletes(written, option.key))
    inherited = context.role_options(name, spared=(*SIZES, Options.shm, Options.slice, *deleted))
    own = services[name].without("command", "port", "health", "nodes")
    return Options(
        [*(_with_patch_for(written, _without_entries(block, written)) for block in inherited.blocks), own], own.at
    )


def deletes(service: Map, key: str) -> bool:
    """Return whether a service, before it is conformed, has a null for a key that it would inherit."""
    return service.get(key, "") is None


def _with_patch_for(service: Map, block: Map) -> Map:
    """Return a block of options whose patch has nothing that is the command's own, or that the service deletes."""
    if not (spec := block.child(Options.pod.key).child("spec")):
        return block
    has_no_secrets = deletes(service, Options.secrets.key)
    lost = ["envFrom"] * has_no_secrets + ["volumeMounts"] * deletes(service, Options.mounts.key)

    def container(item: Map) -> Map:
        if item.get("name") != MAIN:
            return item
        item = item.without(*_OF_THE_COMMAND, *lost)
        if has_no_secrets and "env" in item:
            item["env"] = _changed(
                item["env"], lambda entry: None if dig(entry, "valueFrom", "secretKeyRef") else entry
            )
        return item

    block, patch = block.without(), block[Options.pod.key].without()
    block[Options.pod.key], patch["spec"] = patch, spec.without(*["serviceAccountName"] * has_no_secrets)
    if containers := spec.get("containers"):
        patch["spec"]["containers"] = _changed(containers, container)
    return block


def _changed(items: Seq, change: Callable[[Map], Map | None]) -> Seq:
    """Return a list with each item changed, and without those that become None. Each keeps its position."""
    result = Seq(items.at)
    for item, at in zip(map(change, items), items.items_at, strict=True):
        if item is not None:
            result.put(item, at)
    return result
