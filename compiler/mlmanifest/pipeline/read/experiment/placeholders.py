"""The filling of parameters and of the run's names into every text of an Experiment."""

from mlmanifest.diagnostics import Code, InputError, Position, listing, suggestion
from mlmanifest.documents.data import FieldPath
from mlmanifest.documents.nodes import Map, with_braces_changed
from mlmanifest.kube.expansion import is_expanded, literal
from mlmanifest.model import late_values
from mlmanifest.model.options import Options
from mlmanifest.pipeline.read.experiment.shapes import ARRAY, SERVICES
from mlmanifest.pipeline.read.parameters import Parameters
from mlmanifest.shell.quoting import Slot, UnquotableError, filled_script

JOB_NAME, RUN_NAME, _INDEX = "job.name", "run.name", "index"
UNFILLED = tuple(
    option.key
    for option in (
        Options.name,
        Options.params,
        Options.sweep,
        Options.done,
        Options.dropped,
        Options.reruns,
        Options.rerun_indexes,
        Options.ignore,
        Options.run,
        Options.after,
    )
)
"""The keys that decide what the placeholders are, or that count before any is filled."""


def late_names(document: Map) -> dict[str, str]:
    """Return the placeholders of an Experiment's array and services, each with the stand-in for its value."""
    services = found if isinstance(found := document.get(SERVICES), Map) else {}
    names = {
        f"{SERVICES}.{name}.{word}": late_values.hosts_of_service(name, word)
        for name, service in services.items()
        if service is not None
        for word in ("host", "hosts")
    }
    return names | ({_INDEX: late_values.INDEX} if document.get(ARRAY) else {})


def with_names(parameters: Parameters, job: str, run: str, steps: dict[str, str], late: dict[str, str]) -> Parameters:
    """Return the parameters with `job.name`, `run.name`, each `steps.STEP.run` and the `late` names added.

    `steps` gives the run of each earlier step. The names are also filled into the parameters' own values.
    """
    values, names = parameters.values.without(), {JOB_NAME: job, RUN_NAME: run} | late
    for name in late.keys() & values.keys():
        message = f"{{{{{name}}}}} is filled by each pod, so no parameter can have that name"
        raise InputError(Code.DUPLICATE_NAME, values.key_at(name), message, "give the parameter another")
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
        _check_late_values(names, path, at, parameters)
        if path == ("command",) or (path[:1], path[2:]) == ((SERVICES,), ("command",)):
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


def _check_late_values(names: list[str], path: FieldPath, at: Position, parameters: Parameters) -> None:
    """Refuse a value that only a pod knows, in a place that the kubelet does not fill."""
    own = path[2:] if path[:1] in ((SERVICES,), (Options.roles.key,)) else path
    is_variable = own[:1] == (Options.env.key,) and len(own) == 2
    for name in () if is_expanded(own) or is_variable or own[-1:] == ("subPath",) else names:
        if late_values.INDEX in (value := str(parameters.values.get(name))) or late_values.HOSTS.search(value):
            message = f"only a pod knows {{{{{name}}}}}, so it fills just a command, a variable's value and a subPath"
            fix = "pass it in a variable; jobs that differ in more than that are a sweep"
            raise InputError(Code.OPTION_CONFLICT, at, message, fix)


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
    hosts = [key for key in values if key.startswith(f"{SERVICES}.")]
    for name in (
        name for name in names if hosts and name.startswith((f"{SERVICES}.", "service.")) and name not in values
    ):
        raise InputError(Code.UNDEFINED_NAME, at, f"{{{{{name}}}}} is no address of a service", suggestion(name, hosts))
    for name in filter(values.__contains__, dict.fromkeys(names)):
        for inner in filter(values.__contains__, Parameters.named_in(str(values[name]))):
            message = f"the value of {name} is not filled again, so {{{{{inner}}}}} in it is kept as written"
            report.add(Code.PLACEHOLDER_KEPT, values.where(name), message, f"write it where {{{{{name}}}}} stands")
