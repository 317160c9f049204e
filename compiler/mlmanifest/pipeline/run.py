"""A whole run: all specs, and the checks that span them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from mlmanifest.build.targets import DEFAULT_TARGET, TARGETS
from mlmanifest.diagnostics import Code, Diagnostic, InputError, Position, Report, place_named, suggestion
from mlmanifest.emit.manifest import Manifest, stream_of
from mlmanifest.kube.names import is_dns_label
from mlmanifest.load.discovery import discover
from mlmanifest.load.profiles import load_profile
from mlmanifest.model.options import Options
from mlmanifest.pipeline.settings import Settings
from mlmanifest.pipeline.specs import Spec, load_specs
from mlmanifest.pipeline.unit import Compiled, Run, compile_spec, option_blocks, report_idle_options
from mlmanifest.read import formats
from mlmanifest.read.context import Catalog
from mlmanifest.shapes.formats import DNS_LABEL
from mlmanifest.verify import report_shared_claims

Progress = Callable[[Iterable[Any], int], Iterable[Any]]


class Result(NamedTuple):
    manifests: tuple[Manifest, ...]
    """Empty if there is any error: a partial render would have a GitOps tool prune the rest."""
    diagnostics: tuple[Diagnostic, ...]
    inputs: tuple[str, ...] = ()
    """The files and charts in which specs were found."""
    skipped: tuple[str, ...] = ()
    """The files of a directory in which none was."""

    @property
    def ok(self) -> bool:
        return all(diagnostic.severity != "error" for diagnostic in self.diagnostics)

    @property
    def text(self) -> str:
        return stream_of(self.manifests)


def compile_paths(
    paths: Sequence[str],
    settings: Settings,
    *,
    exclude: Iterable[str] = (),
    given: Sequence[Spec] = (),
    progress: Progress = lambda items, _: items,
    may_fork: bool = False,
) -> Result:
    """`given` are specs that come from no file. `exclude` are directories not to scan."""
    report = Report()
    inputs = discover(paths, report, exclude)
    loaded = {item.path: load_specs(item, report) for item in inputs}
    specs = [*given, *(spec for found in loaded.values() for spec in found)]
    compiled: list[Compiled] = []
    with report.catching():
        run = _prepare(settings, specs, report)
        workloads = _workloads(specs, run.catalog)
        if all(spec.format is formats.KUBERNETES and not spec.blocks for spec in workloads) and not report.errors:
            raise _nothing_to_render(paths, specs)
        compiled = [compile_spec(spec, run, report) for spec in progress(workloads, len(workloads))]
        if run.overrides and not report.errors:
            taken = {option for spec in workloads for option in spec.format.options}
            roles, used = (
                {name for unit in compiled for name in getattr(unit, key)} for key in ("roles", "parameters")
            )
            report_idle_options(Options(run.overrides, run.overrides[0].at), taken, roles, used, report)
    report_shared_claims((use for unit in compiled for use in unit.claim_uses), report)
    manifests = _distinct((pair for unit in compiled for pair in unit.manifests), report)
    return Result(
        () if report.errors else manifests,
        tuple(report.diagnostics),
        tuple(path for path in loaded if loaded[path]),
        tuple(path for path in loaded if not loaded[path]),
    )


def _prepare(settings: Settings, specs: list[Spec], report: Report) -> Run:
    profile = load_profile(settings.profile, settings.profile_at, report, settings.base)
    target = settings.target or profile.values.get("target", DEFAULT_TARGET)
    if target not in TARGETS:
        raise InputError(
            Code.USAGE, place_named("--target", target), f"there is no target '{target}'", suggestion(target, TARGETS)
        )
    if settings.namespace is not None and not is_dns_label(settings.namespace):
        raise InputError(
            Code.USAGE, place_named("--namespace", settings.namespace), "this is not a valid namespace", DNS_LABEL.fix
        )
    overrides = option_blocks(tuple((block, block.at) for block in settings.overrides), report)
    kinds = (formats.ENVIRONMENT, formats.TEMPLATE)
    catalog = Catalog(*([spec.document for spec in specs if spec.format is kind] for kind in kinds))
    return Run(profile, target, settings.namespace, overrides, settings.is_unattended, catalog)


def _workloads(specs: list[Spec], catalog: Catalog) -> list[Spec]:
    """The specs to compile. A submission stands for its template, and inherits its options."""
    workloads, submitted = [], set()
    templates = {id(spec.document): spec for spec in specs if spec.format is formats.TEMPLATE}
    for spec in specs:
        if spec.format is formats.SUBMISSION:
            meant = catalog.templates_for(spec.document)
            submitted |= set(map(id, meant))
            if meant:
                spec = spec._replace(blocks=templates[id(meant[0])].blocks + spec.blocks)
            elif not (spec.origin.is_named or catalog.templates or len(spec.document) > 1):
                continue  # some other tool's params file
        if spec.format is not formats.ENVIRONMENT:
            workloads.append(spec)
    return [spec for spec in workloads if id(spec.document) not in submitted]


def _nothing_to_render(paths: Sequence[str], specs: list[Spec]) -> InputError:
    for spec in specs:
        if spec.format is formats.ENVIRONMENT:
            return InputError(
                Code.NO_SPEC,
                spec.document.at,
                "this is an environment only, with no workload",
                "give it together with the spec that names it",
            )
        if spec.format is formats.KUBERNETES:
            return InputError(
                Code.NO_SPEC,
                spec.document.where("kind"),
                "these Kubernetes objects have no spec beside them",
                "apply them as they are, or check kind",
            )
    return InputError(
        Code.NO_SPEC,
        place_named(min(paths, default="."), ""),
        "no spec was found",
        "check the path; specs end in .yaml, .yml or .json",
    )


def _distinct(manifests: Iterable[tuple[Manifest, Position]], report: Report) -> tuple[Manifest, ...]:
    """Identical objects once, in their final order."""
    first: dict[tuple[str, ...], tuple[Manifest, Position]] = {}
    sources: dict[tuple[str, ...], set[str]] = {}
    for manifest, at in manifests:
        key = manifest[:3]
        other, other_at = first.setdefault(key, (manifest, at))
        sources.setdefault(key, set()).update(manifest.sources)
        if other.text != manifest.text:
            message = f"a different {manifest.kind} '{manifest.name}' comes from {other_at}"
            report.add(Code.OBJECT_CONFLICT, at, message, "rename one of them, or make them the same")
    merged = (manifest._replace(sources=tuple(sorted(sources[key]))) for key, (manifest, _) in first.items())
    return tuple(sorted(merged, key=lambda manifest: manifest.order))
