"""The specs that the inputs hold."""

import os
from typing import Any, NamedTuple

from mlmanifest.diagnostics import Code, InputError, Position, Report, Source, place_named
from mlmanifest.load.chart import Chart, load_chart
from mlmanifest.load.discovery import Input
from mlmanifest.load.text import parse_documents, read_source
from mlmanifest.model.options import OPTIONS_KEY
from mlmanifest.read import formats
from mlmanifest.read.formats import Format, Found, classify, resembles_spec
from mlmanifest.syntax.nodes import Map

_TOOL_GROUPS = ("kustomize.", "mlmanifest.dev/", "argoproj.io/")


class Spec(NamedTuple):
    format: Format
    document: Map
    blocks: tuple[tuple[Any, Position], ...]
    """Its option blocks, as written."""
    origin: Input
    chart: Chart | None = None

    @property
    def file_stem(self) -> str:
        return (
            os.path.basename(os.path.abspath(self.origin.path)).partition(".")[0] if self.origin.path != "-" else "job"
        )


def load_specs(item: Input, report: Report) -> list[Spec]:
    """Nothing, for a file met in a directory that is not meant for us."""
    with report.catching():
        if item.is_chart:
            chart = load_chart(item.path)
            blocks = (
                ((chart.values[OPTIONS_KEY], chart.values.key_at(OPTIONS_KEY)),) if OPTIONS_KEY in chart.values else ()
            )
            return [Spec(formats.MLAPP, chart.values, blocks, item, chart)]
        return specs_in(read_source(item.path), item, report)
    return []


def specs_in(source: Source, item: Input, report: Report) -> list[Spec]:
    try:
        found = [spec for node, at in parse_documents(source) for spec in classify(node, at)]
    except InputError:
        if item.is_named or resembles_spec(source.text):
            raise
        return []
    if not item.is_named and not any(map(_is_ours, found)):
        _note_skipped_objects(found, report)
        return []
    if not found:
        raise InputError(
            Code.NO_SPEC, place_named(source.name), "the file holds no spec", "write one in it, or leave it out"
        )
    for spec in found:
        if spec.format is None:
            fix = "check its top-level keys: an MLApp has kind, Submarine has meta and spec, Ray has entrypoint"
            report.add(Code.UNKNOWN_FORMAT, spec.at, "this is not an MLApp, Submarine, Ray or Kubeflow spec", fix)
    return [Spec(spec.format, spec.document, spec.blocks, item) for spec in found if spec.format]


def _is_ours(found: Found) -> bool:
    if found.blocks or found.format in (formats.ENVIRONMENT, formats.SUBMISSION):
        return True
    return found.format is not None and not found.format.is_vague


def _note_skipped_objects(found: list[Found], report: Report) -> None:
    for spec in found:
        if spec.format is formats.KUBERNETES and not str(spec.document.get("apiVersion")).startswith(_TOOL_GROUPS):
            message = "this file holds Kubernetes objects and no spec, so it is skipped"
            report.add(
                Code.DROPPED,
                spec.document.where("kind"),
                message,
                f"to pass an object through, add '{OPTIONS_KEY}: {{}}' to it",
            )
            return
