"""Parameters and the run's names, in every text of an Experiment."""

from mlmanifest.diagnostics import Position
from mlmanifest.documents.data import FieldPath
from mlmanifest.documents.nodes import Map, with_braces_changed
from mlmanifest.kube.expansion import is_expanded, literal
from mlmanifest.model.options import Options
from mlmanifest.pipeline.read.experiment.command import filled_script
from mlmanifest.pipeline.read.parameters import Parameters

JOB_NAME, RUN_NAME = "job.name", "run.name"
UNFILLED = tuple(
    option.key for option in (Options.name, Options.params, Options.sweep, Options.done, Options.ignore, Options.run)
)
"""The keys that decide what the placeholders are, or that count before any is filled."""


def with_names(parameters: Parameters, job: str, run: str) -> Parameters:
    """A parameter's own value may hold the names too."""
    values, names = parameters.values.without(), {JOB_NAME: job, RUN_NAME: run}
    for name, text in names.items():
        values.update(
            {key: value.replace(f"{{{{{name}}}}}", text) for key, value in values.items() if isinstance(value, str)}
        )
    values.update(names)
    return Parameters(values, parameters.swept, parameters.report)


def filled(node: Map, parameters: Parameters) -> Map:
    def change(text: str, path: FieldPath, at: Position | None) -> str:
        if path[:1] and path[0] in UNFILLED:
            return text
        if path == ("command",):
            return filled_script(text, lambda part, escape: parameters.fill(part, at or node.at, escape))
        return parameters.fill(text, at or node.at, literal if Options.pod.key in path and is_expanded(path) else str)

    result: Map = with_braces_changed(node, change)
    return result
