"""The filling of parameters and of the run's names into every text of an Experiment."""

from mlmanifest.diagnostics import Code, InputError, Position, listing
from mlmanifest.documents.data import FieldPath
from mlmanifest.documents.nodes import Map, with_braces_changed
from mlmanifest.kube.expansion import is_expanded, literal
from mlmanifest.model.options import Options
from mlmanifest.pipeline.read.parameters import Parameters
from mlmanifest.shell.quoting import Slot, UnquotableError, filled_script

JOB_NAME, RUN_NAME = "job.name", "run.name"
UNFILLED = tuple(
    option.key
    for option in (
        Options.name,
        Options.params,
        Options.sweep,
        Options.done,
        Options.dropped,
        Options.reruns,
        Options.ignore,
        Options.run,
        Options.after,
    )
)
"""The keys that decide what the placeholders are, or that count before any is filled."""


def with_names(parameters: Parameters, job: str, run: str, steps: dict[str, str]) -> Parameters:
    """Return the parameters with `job.name`, `run.name` and each `steps.STEP.run` added.

    `steps` gives the run of each earlier step. The names are also filled into the parameters' own values.
    """
    values, names = parameters.values.without(), {JOB_NAME: job, RUN_NAME: run}
    names |= {f"steps.{step}.run": name for step, name in steps.items()}
    for name, text in names.items():
        values.update(
            {key: value.replace(f"{{{{{name}}}}}", text) for key, value in values.items() if isinstance(value, str)}
        )
    values.update(names)
    return Parameters(values, parameters.swept, parameters.report)


def filled(node: Map, parameters: Parameters, as_written: dict[str, str]) -> Map:
    """Return an Experiment's document with its placeholders filled.

    `as_written` gains the texts of mounts and patches that differ from run to run, keyed by what they became.
    """

    def change(text: str, path: FieldPath, given: Position | None) -> str:
        at, names = given or node.at, Parameters.named_in(text)
        if path[:1] and path[0] in UNFILLED:
            return text
        _report_slips(names, at, parameters)
        if path == ("command",):
            return _filled_command(text, at, parameters)
        varying = next((name for name in names if name in (JOB_NAME, RUN_NAME, *parameters.swept)), None)
        if varying and path == (Options.tensorboard.key, "logdir"):  # there is one for all runs
            start = next(found.start() for found in Parameters.placeholders_in(text) if found[1] == varying)
            text = text[:start].rpartition("/")[0]
        result = parameters.fill(text, at, literal if Options.pod.key in path and is_expanded(path) else str)
        if varying and not {Options.mounts.key, Options.pod.key}.isdisjoint(path):
            as_written[result] = text
        return result

    result: Map = with_braces_changed(node, change)
    return result


def _filled_command(script: str, at: Position, parameters: Parameters) -> str:
    slots = []
    for found in Parameters.placeholders_in(script):
        if isinstance(parameters.values.get(found[1]), str):
            slots.append(Slot(*found.span(), parameters.fill(found[0], at)))
        elif not script.endswith("\\", 0, found.start()):
            parameters.fill(found[0], at)  # which reports it
    try:
        return filled_script(script, slots)
    except UnquotableError as error:
        written = script[error.slot.start : error.slot.end]
        message = f"the value of {written} would not arrive as written: {error.cause}"
        place = _repetition_of(written, script.count(written, 0, error.slot.start), at)
        raise InputError(Code.VALUE_NOT_TEXT, place, message, error.fix) from None


def _repetition_of(text: str, earlier: int, start: Position) -> Position:
    """Return where `text` stands after `start`, once it has stood there `earlier` times."""
    offset = start.offset - 1
    for _ in range(earlier + 1):
        if (offset := start.source.text.find(text, offset + 1)) < 0:
            return start
    return start._replace(offset=offset)


def _report_slips(names: list[str], at: Position, parameters: Parameters) -> None:
    values, report = parameters.values, parameters.report
    for name in (name for name in names if name.startswith("steps.") and name not in values):
        known = [key for key in values if key.startswith("steps.")]
        fix = "add that step to after" + (f", or use one of: {listing(known)}" if known else "")
        fix += "; to gather a sweep, let its jobs write under {{job.name}}"
        if (run := ".".join([*name.split(".")[:2], "run"])) in known:
            fix = f"did you mean '{run}'?"
        raise InputError(Code.UNDEFINED_NAME, at, f"{{{{{name}}}}} is not the one run of a step before this one", fix)
    for name in filter(values.__contains__, dict.fromkeys(names)):
        for inner in filter(values.__contains__, Parameters.named_in(str(values[name]))):
            message = f"the value of {name} is not filled again, so {{{{{inner}}}}} in it is kept as written"
            report.add(Code.PLACEHOLDER_KEPT, values.where(name), message, f"write it where {{{{{name}}}}} stands")
