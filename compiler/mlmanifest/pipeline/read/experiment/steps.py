"""The expansion of an Experiment's steps, each into an Experiment of its own."""

from collections.abc import Iterator
from functools import reduce
from itertools import islice, product

from mlmanifest import limits
from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.documents.nodes import Map, Seq, overlay
from mlmanifest.model.options import Options, WaitOptions
from mlmanifest.pipeline.read.experiment.defaults import extended, inheriting

STEPS = "steps"
_SWEEP = Options.sweep.key
NOT_FOR_A_STEP = {
    **dict.fromkeys(("apiVersion", "kind", "name", "namespace"), "move it to the top level"),
    **dict.fromkeys(
        (Options.schedule.key, Options.time_zone.key), "move it to the top level, where it starts all steps"
    ),
    STEPS: "list them beside this one",
    "serve": "make the server an Experiment of its own: it never ends, and cannot wait",
}


def steps_of(document: Map, report: Report) -> dict[str, Map]:
    """Return each step by name, as a whole Experiment that inherits the top-level keys and earlier steps' sweeps."""
    steps, top = _written(document, report), document.without(STEPS)
    result = {}
    for index, (name, step) in enumerate(steps.items()):
        merged = inheriting(top, step, report)
        merged = merged.without(*(key for key in _unfit(merged, is_first=not index) if key not in step))
        inherited = [steps[other].get(_SWEEP) for other in _ancestors(name, steps)]
        if any(inherited) and (sweep := _joined([top.get(_SWEEP), *inherited, step.get(_SWEEP)])):
            merged.put(_SWEEP, sweep, sweep.at)
        merged.at = document.at
        merged.keys_at["kind"] = steps.key_at(name)  # where a job's own problems are shown
        result[name] = merged
    return result


def _written(document: Map, report: Report) -> Map:
    steps, at = document[STEPS], document.key_at(STEPS)
    if not isinstance(steps, Map) or not steps:
        fix = "write it as steps: {prepare: {command: ...}, train: {after: [prepare], command: ...}}"
        raise InputError(Code.BAD_VALUE, at, "steps must be a map of named steps", fix)
    if len(steps) > limits.STEPS:
        raise InputError(Code.OVER_LIMIT, at, f"there are more than {limits.STEPS} steps", "split the Experiment")
    if document.get("serve") is not None:
        raise InputError(
            Code.OPTION_CONFLICT, document.key_at("serve"), "a server has no steps", NOT_FOR_A_STEP["serve"]
        )
    result = steps.without()
    for name, step in steps.items():
        if not isinstance(step, Map):
            message = f"the step '{name}' must be a map of keys"
            raise InputError(Code.BAD_VALUE, steps.key_at(name), message, f"write it as {name}: {{command: ...}}")
        for key in step.keys() & NOT_FOR_A_STEP.keys():
            report.add(Code.OPTION_CONFLICT, step.key_at(key), f"a step cannot have {key}", NOT_FOR_A_STEP[key])
        result[name] = extended(step, report).without(*NOT_FOR_A_STEP)
    return result


def _unfit(step: Map, *, is_first: bool) -> Iterator[str]:
    """Yield the keys that mean nothing for this step if it only inherits them.

    They must not rename it, nor get it a warning.
    """
    if step.get(Options.gpus.key) in (None, "0") and not {Options.pod.key, Options.roles.key, "services"} & step.keys():
        yield from (Options.gpu.key, Options.rdma.key, Options.slice.key)
    if step.get(Options.framework.key, "pytorch") != "pytorch":
        yield Options.elastic.key
        if step[Options.framework.key] != "mpi":
            yield Options.nproc_per_node.key
    if not is_first:  # there is one for the Experiment
        yield Options.tensorboard.key


def _ancestors(name: str, steps: Map) -> list[str]:
    """Return the steps that the step `name` waits for, directly or not, with the furthest first.

    What is wrong with `after` is reported later.
    """
    found = [name]
    for step in found:
        after = steps[step].get(Options.after.key)
        entries = after if isinstance(after, list) else [after]
        named = [entry.get(WaitOptions.job.key) if isinstance(entry, Map) else entry for entry in entries]
        found += [other for other in steps if other in named and other not in found]
    return found[:0:-1]


def _joined(sweeps: list[object]) -> Map | Seq | None:
    """Return a row for every combination of the given sweeps, or None if one of them is malformed.

    Of two that sweep one name, the later counts.
    """
    kept: list[Map | Seq] = []
    for sweep in filter(None, sweeps):
        if not isinstance(sweep, Map | Seq) or not _rows(sweep):
            return None
        names = _rows(sweep)[0].keys()
        kept = [old.without(*names) if isinstance(old, Map) else old for old in kept]
        kept = [*(old for old in kept if old and names.isdisjoint(_rows(old)[0])), sweep]
    rows = Seq(kept[-1].at)
    for parts in islice(product(*map(_rows, kept)), limits.SWEEP_JOBS + 1):
        rows.put(reduce(overlay, parts), parts[-1].at)
    return rows


def _rows(sweep: Map | Seq) -> list[Map]:
    """Return a map of values for each combination of a sweep, or an empty list if the sweep is malformed."""
    if isinstance(sweep, Seq):
        return list(sweep) if all(isinstance(row, Map) for row in sweep) else []
    if not all(isinstance(values, Seq) for values in sweep.values()):
        return []
    rows = []
    for indexes in islice(product(*(range(len(values)) for values in sweep.values())), limits.SWEEP_JOBS + 1):
        rows.append(Map(sweep.at))
        for (name, values), index in zip(sweep.items(), indexes, strict=True):
            rows[-1].put(name, values[index], sweep.key_at(name), values.where(index))
    return rows
