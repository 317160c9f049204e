"""The specs that the inputs hold."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

from mlmanifest.diagnostics import Code, InputError, Position, Report, Source, place_named
from mlmanifest.documents.data import dig
from mlmanifest.documents.nodes import Map
from mlmanifest.kinds import ADOPTABLE, is_version_of_a_job, job_meant_by, kind_of
from mlmanifest.model.options import OPTIONS_KEY
from mlmanifest.pipeline.find.dumped import is_stray_dump, without_dumped
from mlmanifest.pipeline.find.later_kinds import note_unadopted, stays_unadopted
from mlmanifest.pipeline.load.discovery import Input
from mlmanifest.pipeline.load.files import path_of
from mlmanifest.pipeline.load.other_tools import (
    has_template_syntax,
    is_helm_template,
    is_kustomize_patch,
    kustomization_of,
)
from mlmanifest.pipeline.load.text import parse_documents, read_source
from mlmanifest.pipeline.read import recognition
from mlmanifest.pipeline.read.experiment.defaults import extended
from mlmanifest.pipeline.read.experiment.placeholders import UNFILLED
from mlmanifest.pipeline.read.experiment.steps import STEPS, steps_of
from mlmanifest.pipeline.read.recognition import (
    Found,
    Outline,
    SpecFormat,
    classify,
    may_be_referred_to,
    resembles_spec,
)

if TYPE_CHECKING:
    from mlmanifest.pipeline.load.chart import Chart

_TOOL_GROUPS = ("kustomize.", "mlmanifest.dev/", "argoproj.io/")
_LEFT_OUT = recognition.UNADOPTED._replace(reader=None)


class Spec(NamedTuple):
    format: SpecFormat
    document: Map
    blocks: tuple[tuple[Any, Position], ...]
    """The spec's option blocks as they were written, each with its position."""
    origin: Input
    chart: "Chart | None" = None
    step: str | None = None
    """The name of the step, if this is one. An Experiment's steps are a spec each, and share its position."""
    steps: tuple[str, ...] = ()

    @property
    def is_unmistakable(self) -> bool:
        """Return whether the document has a mark that only a spec would have.

        Its shape alone is not enough: any program's settings may have an `entrypoint`, or a `spec` beside an
        `environment`.
        """
        doc = Outline(self.document)
        return bool(
            self.blocks
            or self.chart
            or doc.text("kind").lower() == "mlapp"
            or doc.has("libraryspec", "taskspecs", "experimentspec")
            or (doc.under("meta").has("framework", "cmd") and doc.has("spec"))
            or (doc.has("entrypoint") and doc.has("runtimeenv", "submissionid"))
        )


class Unit(NamedTuple):
    """One input file or chart, which is parsed only where it is compiled, unless other inputs may refer to it."""

    origin: Input
    source: Source | None = None
    """The input's text, which is kept if its specs follow from that and from the files that it names."""
    specs: tuple[Spec, ...] = ()
    mounts: tuple[str, ...] = ()
    """The paths in the `files` of its specs."""

    def all_specs(self, report: Report) -> tuple[Spec, ...]:
        with report.catching():
            return specs_in(self.source, self.origin, report) if self.source and not self.specs else self.specs
        return ()

    def adopting(self) -> "Unit":
        """Return the unit of a file that the user named, with its Kubernetes jobs taken as specs, as by `--adopt`."""
        origin = self.origin._replace(adopts=True)
        specs = tuple(spec._replace(format=_format_of(spec.format, spec, origin)) for spec in self.specs)
        return self._replace(origin=origin, specs=specs)


Parse = Callable[[Input, Source, Report], Unit]


def parsed_unit(item: Input, source: Source, report: Report) -> Unit:
    specs = specs_in(source, item, report)
    own_kinds = (recognition.EXPERIMENT, recognition.DEFAULTS)
    maps = [spec.document.child("files") for spec in specs if spec.format in own_kinds]
    mounts = (path_of(path, files.where(key)) for files in maps for key, path in files.items() if isinstance(path, str))
    return Unit(item, specs=specs, mounts=tuple(mounts))


def open_unit(item: Input, report: Report, parse: Parse = parsed_unit) -> Unit:
    with report.catching():
        if item.is_chart:
            from mlmanifest.pipeline.load.chart import load_chart

            chart = load_chart(item.path)
            values = chart.values
            blocks = ((values[OPTIONS_KEY], values.key_at(OPTIONS_KEY)),) if OPTIONS_KEY in values else ()
            return Unit(item, specs=(Spec(recognition.MLAPP, values, blocks, item, chart),))
        try:
            source = read_source(item.path)
        except InputError as error:
            is_data = not item.is_named and not resembles_spec(error.at.source.text)
            if error.code is Code.OVER_LIMIT and (is_data or is_stray_dump(error.at.source, item)):
                return Unit(item)
            raise
        return parse(item, source, report) if may_be_referred_to(source.text) else Unit(item, source)
    return Unit(item)


def specs_in(source: Source, item: Input, report: Report) -> tuple[Spec, ...]:
    """Return the specs in a file, or none if the file was met in a directory and is not meant for us."""
    found = _found_in(source, item, report)
    if found is None:
        return ()
    specs = [Spec(spec.format, spec.document, spec.blocks, item) for spec in found if spec.format]
    if not item.is_named and not any(map(_is_ours, found)):
        # The index must go on saying that such an object stays out, though nothing of its file is rendered.
        left_out = [spec._replace(format=_LEFT_OUT) for spec in specs if spec.format is recognition.UNADOPTED]
        if not left_out:
            _note_skipped_objects(found, report)
        return tuple(left_out)
    if not item.is_named:
        _report_kustomized(specs, report)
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
    return tuple(
        part
        for spec in specs
        for part in (_resolved(spec, report) if spec.format is recognition.EXPERIMENT else [spec])
    )


def _found_in(source: Source, item: Input, report: Report) -> list[Found] | None:
    """Parse a file and return its documents with their formats, or None if the file is not ours to read."""
    may_pass_over = item.adopts and not item.is_named and "mlmanifest" not in source.text
    is_candidate = item.adopts and recognition.resembles_adopted(source.text)
    if may_pass_over and (is_helm_template(source) or (is_candidate and is_kustomize_patch(item.path))):
        _note_passed_over(source, report)
        return None
    try:
        documents = parse_documents(source)
        found = [spec for node, at in documents for spec in classify(node, at)]
    except InputError:
        if is_stray_dump(source, item):
            return None
        if may_pass_over and has_template_syntax(source.text):
            _note_passed_over(source, report)
            return None
        if item.is_named or is_candidate or recognition.holds_broken_spec(source.text):
            raise
        return None
    is_list = any(isinstance(node, list) or dig(node, "items") for node, _ in documents)
    if found and not (found := without_dumped(found, item, report, is_list=is_list)):
        return None
    if item.adopts or item.is_named:
        report_misspelt_kinds(found, Code.KUBERNETES_RULE if item.adopts else Code.NO_SUCH_KIND, report)
    found = [spec._replace(format=spec.format and _format_of(spec.format, spec, item)) for spec in found]
    for spec in found:
        if spec.format is recognition.UNADOPTED and not spec.blocks:
            note_unadopted(spec.document, report)
    return found


def _format_of(form: SpecFormat, spec: Spec | Found, item: Input) -> SpecFormat:
    """Return the format of a document, now that it is known whether jobs of today's kinds are specs here."""
    form = recognition.adopted(form, spec.document, has_options=bool(spec.blocks), adopts=item.adopts)
    is_held_back = form is recognition.ADOPTED and stays_unadopted(spec.document, spec.blocks, item)
    return recognition.UNADOPTED if is_held_back else form


def _report_kustomized(specs: list[Spec], report: Report) -> None:
    jobs = [spec for spec in specs if spec.format is recognition.ADOPTED]
    if jobs and (file := kustomization_of(jobs[0].origin.path)):
        message = f"the job is rendered as this file has it, whatever {file} changes or leaves out"
        fix = "if kustomize applies it today, adopt what kustomize build prints, or keep to validate --adopt"
        report.add(Code.KUSTOMIZATION_IGNORED, jobs[0].document.at, message, fix)


def report_misspelt_kinds(found: list[Found], code: Code, report: Report) -> None:
    """Report each object that looks like a job, but whose kind or API version is missing or misspelt.

    Such a job would otherwise be taken for another manifest, and passed over.
    """
    for document in (spec.document for spec in found if spec.format in (recognition.KUBERNETES, None)):
        if not isinstance(document, Map):
            continue
        if "kind" not in document and "spec" in document and is_version_of_a_job(document):
            report.add(code, document.at, "this object has no key 'kind'", "add it, or mend its spelling")
        elif meant := job_meant_by(document):
            group = document.get("apiVersion") or "an object with no apiVersion"
            message = f"there is no kind {document['kind']} in {group}"
            fix = f"write apiVersion: {meant.api_version} and kind: {meant.name}"
            report.add(code, document.where("kind"), message, fix)


def _note_passed_over(source: Source, report: Report) -> None:
    if not recognition.resembles_adopted(source.text):
        return
    message, fix = (
        "this is a template or a patch of a job, so it is skipped",
        "pipe the finished job to: mlmanifest validate --adopt -",
    )
    report.add(Code.DROPPED, place_named(source.name), message, fix)


def _resolved(spec: Spec, report: Report) -> Iterator[Spec]:
    """Yield an Experiment merged with its Defaults, or a spec for each of its steps if it has any.

    The options that decide its placeholders move into an option block.
    """
    whole = extended(spec.document, report)
    parts = steps_of(whole, report).items() if whole.get(STEPS) is not None else [(None, whole)]
    for step, document in parts:
        block = document.without(*(document.keys() - UNFILLED))
        yield spec._replace(
            document=document.without(*UNFILLED),
            blocks=((block, document.at), *spec.blocks),
            step=step,
            steps=tuple(whole.child(STEPS)),
        )


def _is_ours(found: Found) -> bool:
    if found.blocks or found.format in (recognition.ENVIRONMENT, recognition.SUBMISSION):
        return True
    return found.format is not None and not found.format.is_vague


def _note_skipped_objects(found: list[Found], report: Report) -> None:
    for spec in found:
        if spec.format is recognition.KUBERNETES and not str(spec.document.get("apiVersion")).startswith(_TOOL_GROUPS):
            message = "this file holds Kubernetes objects and no spec, so it is skipped"
            fix = f"to pass an object through, add '{OPTIONS_KEY}: {{}}' to it"
            if any(kind_of(other.document) in ADOPTABLE for other in found if other.format is recognition.KUBERNETES):
                fix = (
                    f"to make its job a spec, pass --adopt, set adopt: true on the output, or add '{OPTIONS_KEY}: {{}}'"
                )
            report.add(Code.DROPPED, spec.at.blanked(), message, fix)
            return
