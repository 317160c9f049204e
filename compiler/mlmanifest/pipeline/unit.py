"""One spec through every stage."""

from collections.abc import Container
from typing import Any, NamedTuple

from mlmanifest.build.targets import build
from mlmanifest.diagnostics import Code, Position, Report, suggestion
from mlmanifest.diagnostics.credentials import known_shape
from mlmanifest.emit.manifest import Manifest, manifest_of
from mlmanifest.model import Bundle
from mlmanifest.model.options import OPTIONS_KEY, Options
from mlmanifest.model.profile import Profile
from mlmanifest.pipeline.specs import Spec
from mlmanifest.place import place
from mlmanifest.read import formats
from mlmanifest.read.context import Catalog, Context
from mlmanifest.read.parameters import Parameters, combinations
from mlmanifest.shapes import OWN, conform, shape_of
from mlmanifest.syntax.nodes import Map
from mlmanifest.verify import ClaimUse, report_credentials, verify, verify_roles


class Run(NamedTuple):
    """What all specs of one run share."""

    profile: Profile
    target: str
    namespace: str | None
    overrides: list[Map]
    is_unattended: bool
    catalog: Catalog


class Compiled(NamedTuple):
    manifests: list[tuple[Manifest, Position]]
    claim_uses: list[ClaimUse]
    roles: set[str]
    parameters: set[str]
    """Those that the spec used."""


def option_blocks(written: tuple[tuple[Any, Position], ...], report: Report) -> list[Map]:
    blocks = []
    for block, at in written:
        if isinstance(block, Map):
            blocks.append(conform(block, shape_of("options.json"), OWN, report, OPTIONS_KEY) or Map(at))
        elif block is not None:
            report.add(Code.BAD_VALUE, at, f"{OPTIONS_KEY} must be a map of options", "write it as key: value")
    return blocks


def compile_spec(spec: Spec, run: Run, report: Report) -> Compiled:
    compiled = Compiled([], [], set(), set())
    own = option_blocks(spec.blocks, report)
    before = report.errors
    options = Options([*own, *run.overrides], spec.document.at)
    parameters = None
    with report.catching():
        for parameters in combinations(options, report):
            bundle, options_used = _read(spec, own, parameters, run, report, compiled)
            _finish(place(bundle, options_used, run.profile, run.namespace, report), spec, run, report, compiled)
            compiled.parameters.update(parameters.used)
    if own and parameters and report.errors == before:
        report_idle_options(
            Options(own, spec.document.at), spec.format.options, compiled.roles, compiled.parameters, report
        )
    if parameters and parameters.swept:
        compiled.claim_uses[:] = {
            (use.user, use.claim, use.at.offset, use.pods): use for use in compiled.claim_uses
        }.values()
    return compiled


def _read(
    spec: Spec, own: list[Map], parameters: Parameters, run: Run, report: Report, compiled: Compiled
) -> tuple[Bundle, Options]:
    document = spec.document
    if spec.chart:
        name = Options([*own, *run.overrides], document.at).get("name")
        filled, used = spec.chart.fill(parameters.values, name, report)
        parameters.use_everywhere(used)
        found = next(formats.classify(filled, filled.at))
        document, own = found.document, [*option_blocks(found.blocks, report), *own]
        spec = spec._replace(format=found.format or spec.format)
    options = Options([*own, *run.overrides], document.at)
    context = Context(options, parameters, report, run.catalog, spec.file_stem, run.is_unattended)
    bundle = spec.format.read(document, context)
    compiled.roles.update(context.role_names)
    return bundle, options


def _finish(bundle: Bundle, spec: Spec, run: Run, report: Report, compiled: Compiled) -> None:
    before = report.errors
    verify_roles(bundle, report)
    if report.errors > before:
        return
    for built in build(bundle, run.target, report):
        before = report.errors
        compiled.claim_uses.extend(verify(built, bundle.single_node_claims, report))
        if report.errors > before:
            report_credentials(built, report)
            continue
        manifest = manifest_of(built, spec.origin.path)
        if known_shape(manifest.text) or "\\" in manifest.text:  # an escape could hide one from the search
            report_credentials(built, report)
        compiled.manifests.append((manifest, built.at))


def report_idle_options(
    options: Options, taken: Container[str], roles: set[str], used: set[str], report: Report
) -> None:
    """Report options that met no format that takes them, no role of their name, or no placeholder."""
    for key in options.values:
        if key in formats.FORMAT_OPTIONS and key not in taken:
            report.add(
                Code.OPTION_CONFLICT, options.values.key_at(key), f"{key} does not apply to this format", "remove it"
            )
    known = {name.lower() for name in roles}
    for name in options.child("roles"):
        if name.lower() not in known:
            report.add(
                Code.UNDEFINED_NAME,
                options.child("roles").key_at(name),
                f"there is no role '{name}'",
                suggestion(name, roles),
            )
    for key, code, effect in (
        ("params", Code.NO_EFFECT, ""),
        ("sweep", Code.PARAMETER, ", so the sweep's jobs are all the same"),
    ):
        for name in options.child(key).keys() - used:
            fix = f"write {{{{{name}}}}} in a command or env value, or remove it"
            report.add(code, options.child(key).key_at(name), f"nothing uses the parameter '{name}'{effect}", fix)
