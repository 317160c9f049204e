"""The opening of all the inputs of a compilation, and the catalog of those that other specs may refer to."""

import os
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from mlmanifest.diagnostics import Report
from mlmanifest.documents.kubectl_types import as_kubectl_reads
from mlmanifest.kinds import kind_of
from mlmanifest.pipeline.find.specs import Parse, Spec, Unit, open_unit, parsed_unit
from mlmanifest.pipeline.load.checkout import Checkout
from mlmanifest.pipeline.load.discovery import Input, discover
from mlmanifest.pipeline.load.exclusions import is_excluded
from mlmanifest.pipeline.load.files import among, is_own_kind
from mlmanifest.pipeline.load.git import WorkTree
from mlmanifest.pipeline.progress import Progress, silent
from mlmanifest.pipeline.read import recognition
from mlmanifest.pipeline.read.context import Catalog
from mlmanifest.pipeline.settings import Settings

_NO_SPECS_OF_0_1_0 = (recognition.KUBERNETES, recognition.ADOPTED, recognition.UNADOPTED, recognition.ENVIRONMENT)


def checkout_of(
    paths: Iterable[str], settings: Settings, directory: str | None, work_tree: Callable[[str], WorkTree] = WorkTree
) -> Checkout:
    """Return the checkout that judges a run's files. That of a plugin lets every file through."""
    if settings.is_plugin:
        return Checkout()
    profile = os.path.join(settings.base, settings.profile)
    return Checkout(paths, profile, directory, work_tree, may_be_partial=settings.is_file_by_file)


def open_inputs(
    paths: Iterable[str],
    settings: Settings,
    report: Report,
    exclude: Iterable[str] = (),
    given: Iterable[Spec] = (),
    parse: Parse = parsed_unit,
    progress: Progress = silent,
    directory: str | None = None,
) -> tuple[list[Unit], Catalog]:
    """Return a unit for each input under `paths`, and the catalog of the documents that specs may refer to.

    `given` are specs that come from no file. `exclude` are directories not to scan, and files that are no specs.
    """
    found = [item for item in discover(paths, report, exclude) if not is_excluded(item.path, settings.excluded)]
    adopts, is_plugin = bool(settings.adopt), settings.is_plugin
    items = (item._replace(adopts=adopts, directory=directory, is_for_plugin=is_plugin) for item in found)
    opened = open_units(progress(items, len(found), "Reading"), report, parse)
    units = [Unit(origin, specs=tuple(specs)) for origin, specs in groupby(given, lambda spec: spec.origin)] + opened
    if settings.adopt is None and _are_only_objects(units):
        units = [unit.adopting() for unit in units]
    return _with_catalog(units)


def _are_only_objects(units: list[Unit]) -> bool:
    """Return whether the user named every input, and none holds a spec that the first release would have rendered.

    Such files were named for their own sake, so adopting their objects alters no run.
    """
    return all(unit.origin.is_named for unit in units) and all(
        spec.format in _NO_SPECS_OF_0_1_0 for unit in units for spec in unit.all_specs(Report())
    )


def open_units(items: Iterable[Input], report: Report, parse: Parse = parsed_unit) -> list[Unit]:
    """Return a unit for each input, which is empty for a file that an Experiment mounts.

    A mounted file still counts as a spec if it was named or is of our own kinds.
    """
    opened = [(open_unit(item, own := Report(), parse), own.diagnostics) for item in items]
    is_mounted = among(path for unit, _ in opened for path in unit.mounts)
    units = []
    for unit, diagnostics in opened:
        item = unit.origin
        if not item.is_named and is_mounted(item.path) and not is_own_kind(item.path):
            units.append(Unit(item))
        else:
            units.append(unit)
            report.extend(diagnostics)
    return units


def stands_alone(unit: Unit) -> bool:
    """Return whether a unit adds nothing to the catalog, and has no submission that needs a template from it."""
    return not any(catalog_of(unit.specs)) and all(spec.format is not recognition.SUBMISSION for spec in unit.specs)


def catalog_of(specs: Sequence[Spec]) -> Catalog:
    """Return the documents among these specs that other specs may refer to."""
    return Catalog(
        [spec.document for spec in specs if spec.format is recognition.ENVIRONMENT],
        [spec.document for spec in specs if spec.format is recognition.TEMPLATE],
        [spec.document for spec in specs if kind_of(spec.document).is_runtime],
        [
            as_kubectl_reads(spec.document)
            for spec in specs
            if kind_of(spec.document).is_runtime or kind_of(spec.document).sizes_others
        ],
    )


def _with_catalog(units: list[Unit]) -> tuple[list[Unit], Catalog]:
    """Return the units with Submarine's submissions paired with their templates, and the catalog of them all.

    A submission stands for its template, and has its options.
    """
    specs = [spec for unit in units for spec in unit.specs]
    catalog = catalog_of(specs)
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
