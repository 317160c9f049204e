"""Helm's charts, whose templates only Helm can fill."""

import os
import shlex
from pathlib import Path

from mlmanifest.diagnostics import Report
from mlmanifest.pipeline.load.text import read_source

_CHART = "Chart.yaml"


def chart_of(path: str) -> str | None:
    """Return the folder of the chart to give Helm, if the file is one of a chart's templates.

    That of a subchart is the chart that holds it, which may set its values.
    """
    folders = Path(path).absolute().parents
    chart = next((it.parent for it in folders if it.name == "templates" and (it.parent / _CHART).is_file()), None)
    while chart and chart.parent.name == "charts" and (chart.parent.parent / _CHART).is_file():
        chart = chart.parent.parent
    return os.path.relpath(chart) if chart else None


def _text_of(chart: str, name: str) -> str:
    with Report().catching():
        return read_source(os.path.join(chart, name)).text
    return ""


def values_of(chart: str) -> str:
    """Return the text of a chart's default values, which is empty if it has none."""
    return _text_of(chart, "values.yaml")


def command_for(chart: str) -> tuple[str, str, str]:
    """Return the chart's own file, the name of its tool, and the command that prints its objects."""
    flag = " --dependency-update" if "repository:" in _text_of(chart, _CHART) else ""
    return os.path.normpath(os.path.join(chart, _CHART)), "Helm", f"helm template{flag} {shlex.quote(chart)}"
