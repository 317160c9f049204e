"""The specs that the inputs hold."""

import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from mlmanifest.diagnostics import Code, InputError, Position, Report, Source, place_named
from mlmanifest.documents.nodes import Map
from mlmanifest.model.options import OPTIONS_KEY
from mlmanifest.pipeline.load.chart import Chart, load_chart
from mlmanifest.pipeline.load.defaults import extended
from mlmanifest.pipeline.load.discovery import Input
from mlmanifest.pipeline.load.files import is_own_kind, named_in
from mlmanifest.pipeline.load.text import parse_documents, read_source
from mlmanifest.pipeline.read import recognition
from mlmanifest.pipeline.read.context import Catalog
from mlmanifest.pipeline.read.experiment.placeholders import UNFILLED
from mlmanifest.pipeline.read.recognition import Format, Found, classify, may_be_referred_to, resembles_spec

_TOOL_GROUPS = ("kustomize.", "mlmanifest.dev/", "argoproj.io/")


class Spec(NamedTuple):
    format: Format
    document: Map
    blocks: tuple[tuple[Any, Position], ...]
    """Its option blocks, as written."""
    origin: Input
    chart: Chart | None = None


class Unit(NamedTuple):
    """One input. It is parsed where it is compiled, unless other inputs may refer to it."""

    origin: Input
    unparsed: Source | None = None
    specs: tuple[Spec, ...] = ()

    def all_specs(self, report: Report) -> tuple[Spec, ...]:
        with report.catching():
            return specs_in(self.unparsed, self.origin, report) if self.unparsed else self.specs
        return ()


def open_unit(item: Input, report: Report) -> Unit:
    with report.catching():
        if item.is_chart:
            chart = load_chart(item.path)
            values = chart.values
            blocks = ((values[OPTIONS_KEY], values.key_at(OPTIONS_KEY)),) if OPTIONS_KEY in values else ()
            return Unit(item, specs=(Spec(recognition.MLAPP, values, blocks, item, chart),))
        try:
            source = read_source(item.path)
        except InputError as error:
            if error.code is Code.OVER_LIMIT and not item.is_named and not resembles_spec(error.at.source.text):
                return Unit(item)  # a data file
            raise
        return (
            Unit(item, specs=specs_in(source, item, report)) if may_be_referred_to(source.text) else Unit(item, source)
        )
    return Unit(item)


def specs_in(source: Source, item: Input, report: Report) -> tuple[Spec, ...]:
    """Nothing, for a file met in a directory that is not meant for us."""
    try:
        found = [spec for node, at in parse_documents(source) for spec in classify(node, at)]
    except InputError:
        if item.is_named or resembles_spec(source.text):
            raise
        return ()
    if not item.is_named and not any(map(_is_ours, found)):
        _note_skipped_objects(found, report)
        return ()
    if not found:
        raise InputError(
            Code.NO_SPEC, place_named(source.name), "the file holds no spec", "write one in it, or leave it out"
        )
    for spec in found:
        if spec.format is None:
            fix = "check its keys: an Experiment or MLApp has kind, Submarine has meta and spec, Ray has entrypoint"
            report.add(
                Code.UNKNOWN_FORMAT,
                spec.at,
                "this is not an MLApp, Submarine, Ray, Kubeflow or Experiment spec",
                fix,
            )
    specs = (Spec(spec.format, spec.document, spec.blocks, item) for spec in found if spec.format)
    return tuple(_resolved(spec, report) if spec.format is recognition.EXPERIMENT else spec for spec in specs)


def _resolved(spec: Spec, report: Report) -> Spec:
    """An Experiment with its Defaults. The options that say what its placeholders are become a block."""
    document = extended(spec.document, report)
    block = document.without(*(document.keys() - UNFILLED))
    return spec._replace(document=document.without(*UNFILLED), blocks=((block, document.at), *spec.blocks))


def open_units(items: Iterable[Input], report: Report) -> list[Unit]:
    """A file that an Experiment mounts is no spec, unless it was named or is of our own kinds."""
    reports = {item: Report() for item in items}
    units = [open_unit(item, own) for item, own in reports.items()]
    own_kinds = (recognition.EXPERIMENT, recognition.DEFAULTS)
    maps = [spec.document.child("files") for unit in units for spec in unit.specs if spec.format in own_kinds]
    mounted = named_in(
        (path, files.where(key)) for files in maps for key, path in files.items() if isinstance(path, str)
    )
    for index, (item, own) in enumerate(reports.items()):
        is_mounted = any(maps) and not item.is_named and mounted.fullmatch(os.path.realpath(item.path))
        if is_mounted and not is_own_kind(item.path):
            units[index] = Unit(item)
        else:
            report.extend(own.diagnostics)
    return units


def _is_ours(found: Found) -> bool:
    if found.blocks or found.format in (recognition.ENVIRONMENT, recognition.SUBMISSION):
        return True
    return found.format is not None and not found.format.is_vague


def _note_skipped_objects(found: list[Found], report: Report) -> None:
    for spec in found:
        if spec.format is recognition.KUBERNETES and not str(spec.document.get("apiVersion")).startswith(_TOOL_GROUPS):
            message = "this file holds Kubernetes objects and no spec, so it is skipped"
            fix = f"to pass an object through, add '{OPTIONS_KEY}: {{}}' to it"
            report.add(Code.DROPPED, Position(spec.at.source.blanked(), spec.at.offset), message, fix)
            return


def with_catalog(units: list[Unit]) -> tuple[list[Unit], Catalog]:
    """Pair Submarine's submissions with their templates. A submission stands for its template, and has its options."""
    specs = [spec for unit in units for spec in unit.specs]
    catalog = Catalog(
        *(
            [spec.document for spec in specs if spec.format is kind]
            for kind in (recognition.ENVIRONMENT, recognition.TEMPLATE)
        )
    )
    by_place = {spec.document.at: spec for spec in specs}
    submitted = {
        template.at
        for spec in specs
        if spec.format is recognition.SUBMISSION
        for template in catalog.templates_for(spec.document)
    }

    def paired(spec: Spec) -> Spec | None:
        if spec.document.at in submitted:
            return spec._replace(format=spec.format._replace(reader=None))
        if spec.format is not recognition.SUBMISSION:
            return spec
        if meant := catalog.templates_for(spec.document):
            return spec._replace(blocks=by_place[meant[0].at].blocks + spec.blocks)
        is_some_other_params_file = not (spec.origin.is_named or catalog.templates or len(spec.document) > 1)
        return None if is_some_other_params_file else spec

    return [
        unit._replace(specs=tuple(filter(None, map(paired, unit.specs)))) if unit.specs else unit for unit in units
    ], catalog
