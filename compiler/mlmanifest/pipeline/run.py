"""The compilation of all inputs, with the checks that span them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, NamedTuple

from mlmanifest.cluster import Cluster
from mlmanifest.diagnostics import Code, Diagnostic, InputError, Position, Report, place_named, suggestion
from mlmanifest.documents.nodes import overlay
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.names import is_dns_label
from mlmanifest.kube.value_formats import DNS_LABEL
from mlmanifest.model.options import Options
from mlmanifest.model.profile import Profile
from mlmanifest.pipeline.emit.manifest import Manifest, stream_of
from mlmanifest.pipeline.emit.places import Places
from mlmanifest.pipeline.emit.summary import PlacedAsk, RunSummary
from mlmanifest.pipeline.file import FileResult, compile_unit
from mlmanifest.pipeline.find.inputs import checkout_of, open_inputs
from mlmanifest.pipeline.find.specs import Spec, parsed_unit
from mlmanifest.pipeline.load.checkout import Checkout
from mlmanifest.pipeline.load.git import WorkTree
from mlmanifest.pipeline.load.profiles import load_profile
from mlmanifest.pipeline.progress import Progress, silent
from mlmanifest.pipeline.read import recognition
from mlmanifest.pipeline.read.context import Catalog
from mlmanifest.pipeline.settings import Settings, parted
from mlmanifest.pipeline.setup import CompileSetup, option_blocks
from mlmanifest.pipeline.targets.table import DEFAULT_TARGET, TARGETS
from mlmanifest.pipeline.verify import report_sharing
from mlmanifest.pipeline.verify.idle_options import OptionUses, report_idle_options
from mlmanifest.pipeline.verify.retirements import report_edits, report_lost_entries
from mlmanifest.pipeline.verify.sharing import Sharing
from mlmanifest.pipeline.verify.workflow_slots import report_full_slots
from mlmanifest.pipeline.workers import forked_map
from mlmanifest.quotas.objects import Quotas

if TYPE_CHECKING:
    from mlmanifest.pipeline.cache import UnitCache

# The formats that only accompany a spec, with the message and fix for a run that has nothing else.
_NO_WORKLOAD = {
    recognition.DEFAULTS.name: ("these are Defaults only, with no workload", "give the Experiment that extends them"),
    recognition.ENVIRONMENT.name: (
        "this is an environment only, with no workload",
        "give it together with the spec that names it",
    ),
    recognition.RUNTIME.name: ("a runtime alone is no job", "give it together with a TrainJob that names it"),
    recognition.UNADOPTED.name: ("this object is not adopted, and there is no spec", "give it any option"),
    recognition.KUBERNETES.name: (
        "these Kubernetes objects have no spec beside them",
        "apply them as they are, or check kind",
    ),
}


class Result(NamedTuple):
    manifests: tuple[Manifest, ...]
    """The compiled objects, or none if there is any error. A partial render would have a GitOps tool prune the rest."""
    diagnostics: tuple[Diagnostic, ...]
    inputs: tuple[str, ...] = ()
    """The files and charts in which specs were found."""
    skipped: tuple[str, ...] = ()
    """The files that were met in a directory and hold no spec."""

    @property
    def ok(self) -> bool:
        return all(diagnostic.severity != "error" for diagnostic in self.diagnostics)

    @property
    def text(self) -> str:
        return stream_of(self.manifests)


class Compilation(NamedTuple):
    """The result of a compilation, with the further facts that the commands which work on a directory need."""

    result: Result
    runs: list[tuple[str, RunSummary]]
    """Every run that a spec asks for, with the path of that input."""
    whole_files: dict[str, RunSummary]
    """The files that hold one run and nothing else, each with its summary, which has its contents."""
    experiments: frozenset[str]
    """The output files that come from an input with an Experiment."""
    mounted: frozenset[str]
    """The paths of the files that Experiments mount."""
    unadopted: frozenset[tuple[str, str]]
    """The objects that only an upgrade would have made specs, each as its kind and its name."""
    checkout: Checkout
    profile: Profile | None
    """The profile, which is None if it is broken."""
    places: dict[tuple[str, str], Places]
    """The positions in each job and server of the traced inputs, by the input's path and the name without a hash."""
    quotas: Quotas | None
    """The profile's quota objects, which may be none, and its cluster. It is None if the profile is broken."""
    asks: list[PlacedAsk]
    """What each job and server asks for. It is empty unless the profile has quotas, or counts or prices its GPUs."""
    diagnostics_by_input: dict[str, list[Diagnostic]]
    objects: tuple[Manifest, ...]
    """The objects in which nothing is wrong, even if others have errors."""
    with_workloads: list[str]
    """The inputs that hold a spec of a job or a server."""

    @property
    def devices(self) -> Devices:
        return self.profile.devices if self.profile else Devices()

    @property
    def retired(self) -> list[RunSummary]:
        return [run for _, run in self.runs if run.retirement]

    @property
    def unasked(self) -> dict[str, str]:
        """Return the files of jobs that are only a template's defaults, each with the path of that template."""
        return {run.file: path for path, run in self.runs if run.is_unasked}


def compile_paths(
    paths: Sequence[str],
    settings: Settings,
    *,
    exclude: Iterable[str] = (),
    given: Sequence[Spec] = (),
    progress: Progress = silent,
    may_fork: bool = False,
    cache: "UnitCache | None" = None,
    directory: str | None = None,
    work_tree: Callable[[str], WorkTree] = WorkTree,
) -> Compilation:
    """Compile all specs under `paths`, and those that are `given` and come from no file.

    `exclude` are directories not to scan, and `directory` is the one that the output is meant for.
    """

    def spread(function: Callable[[Any], Any], items: Sequence[Any]) -> Iterable[Any]:
        return progress((forked_map if may_fork else map)(function, items), len(items), "Compiling")

    checkout = checkout_of([*paths, *(spec.origin.path for spec in given)], settings, directory, work_tree)
    report, profile = Report(), None
    compiled: list[FileResult] = []
    ignored: set[str] = set()
    quotas: Quotas | None = None
    with checkout.in_force():
        with report.catching(), cache.reading_profile() if cache else nullcontext():
            profile = load_profile(settings.profile, settings.profile_at, report, settings.base)
            exclude = [*exclude, *profile.crds.files, *profile.quota_files]
        parse = cache.parsed_unit if cache else parsed_unit
        units, catalog = open_inputs(paths, settings, report, exclude, given, parse, progress, directory)
    if settings.traced is not None:
        units = [unit for unit in units if unit.origin.path in settings.traced]
    if profile:
        with checkout.in_force(), report.catching():
            setup = prepare(settings, profile, catalog, report)
            ignored = setup.profile.ignored | Options(setup.overrides, settings.profile_at).ignored
            quotas = setup.quotas or Quotas(setup.cluster, (), is_whole=False)
            if cache:
                compiled = cache.compile_units(units, setup, spread)
            else:
                compiled = list(spread(partial(compile_unit, setup=setup), units))
            report.extend(diagnostic for unit in compiled for diagnostic in unit.diagnostics)
            runs = [run for unit in compiled for run in unit.runs]
            report_full_slots(runs, profile, report)
            if setup.quotas and not settings.is_file_by_file:
                from mlmanifest.pipeline.verify.admission import report_crowding

                report_crowding((ask for unit in compiled for ask in unit.asks), setup.quotas, report)
            if directory is None or settings.is_plugin:  # a directory remembers which edits it has told of
                edited = [run for run in runs if run.differs_from_record]
                unheard = [run for run in edited if Code.RETIRED_JOB_EDITED.id not in run.spec.ignored]
                report_edits(unheard, f"or accept this with ignore: [{Code.RETIRED_JOB_EDITED.id}]", report)
            _report_idle_run(compiled, setup, settings, min(paths, default="."), report)
    together = [[unit] for unit in compiled] if settings.is_file_by_file else [compiled]
    manifests = tuple(manifest for group in together for manifest in _combined(group, report))
    by_path = [(unit.origin.path, done) for unit, done in zip(units, compiled, strict=False)]
    found = {path: bool(done.formats) for path, done in by_path}
    result = Result(
        () if report.errors else manifests,
        tuple(item for item in report.diagnostics if item.code not in ignored),
        tuple(path for path in found if found[path]),
        tuple(path for path in found if not found[path]),
    )
    with_experiments = (unit for unit in compiled if recognition.EXPERIMENT.name in unit.formats)
    return Compilation(
        result,
        runs=[(path, run) for path, done in by_path for run in done.runs],
        whole_files=_whole_files(compiled, manifests),
        experiments=frozenset(manifest.file for unit in with_experiments for manifest, _ in unit.manifests),
        mounted=frozenset(path for unit in compiled for path in unit.mounted),
        unadopted=frozenset(pair for _, done in by_path for pair in done.unadopted),
        checkout=checkout,
        profile=profile,
        places={(path, name): places for path, done in by_path for name, places in done.places.items()},
        quotas=quotas,
        asks=[ask for unit in compiled for ask in unit.asks],
        diagnostics_by_input={path: done.diagnostics for path, done in by_path},
        objects=manifests,
        with_workloads=[path for path, done in by_path if done.formats.keys() - _NO_WORKLOAD.keys()],
    )


def _report_idle_run(
    compiled: list[FileResult], setup: CompileSetup, settings: Settings, path: str, report: Report
) -> None:
    """Report a run that found no job, or whose overrides changed none."""
    formats = {name for unit in compiled for name in unit.formats}
    if not (report.errors or settings.may_be_empty):
        _require_workload(compiled, path, adopts=bool(settings.adopt))
    if settings.trial and (runs := sum(len(unit.runs) for unit in compiled)) > 1:
        message = f"a trial is one job, and these files have {runs}"
        report.add(Code.TRIAL_CHOICE, place_named(path), message, "name the file of one spec")
    if (keys := setup.experiment_keys) and formats and recognition.EXPERIMENT.name not in formats:
        for key in keys:
            message = f"{key} cannot be set so, as it is a key of an Experiment and none is among the inputs"
            report.add(Code.UNKNOWN_FIELD, keys.key_at(key), message, "edit the spec, or set an option")
    if not report.errors and setup.overrides and formats:
        _report_idle_overrides(compiled, setup, report)


def _whole_files(compiled: list[FileResult], manifests: Iterable[Manifest]) -> dict[str, RunSummary]:
    """Return the summaries that cover their whole file. Two jobs of one name share a file."""
    counts = Counter(manifest.file for manifest in manifests)
    runs = (run for unit in compiled for run in unit.runs)
    return {run.file: run for run in runs if run.contents and run.contents.objects == counts[run.file]}


def _combined(compiled: list[FileResult], report: Report) -> tuple[Manifest, ...]:
    """Return the objects of inputs that are applied together, after the checks that span them."""
    runs = (run for unit in compiled for run in unit.runs)
    report_sharing(runs, Sharing.joined([unit.sharing for unit in compiled]), report)
    return _distinct((pair for unit in compiled for pair in unit.manifests), report)


def prepare(settings: Settings, profile: Profile, catalog: Catalog, report: Report) -> CompileSetup:
    """Return the setup that the flags and the profile come to, once the flags are checked."""
    profile = profile._replace(is_assumed=settings.is_profile_assumed)
    target = settings.target or profile.values.get("target", DEFAULT_TARGET)
    if target not in TARGETS:
        raise InputError(
            Code.USAGE, place_named("--target", target), f"there is no target '{target}'", suggestion(target, TARGETS)
        )
    if settings.namespace is not None and not is_dns_label(settings.namespace):
        raise InputError(
            Code.USAGE, place_named("--namespace", settings.namespace), "this is not a valid namespace", DNS_LABEL.fix
        )
    parts = [parted(block, report) for block in settings.overrides]
    overrides = option_blocks(tuple((options, options.at) for options, _ in parts), profile, report)
    cluster = Cluster(profile)
    return CompileSetup(
        profile,
        cluster,
        target,
        settings.target,
        settings.namespace,
        overrides,
        settings.is_unattended,
        catalog,
        {},
        reduce(overlay, (keys for _, keys in parts)) if parts else None,
        settings.trial,
        has_places=settings.traced is not None,
        quotas=Quotas(cluster, profile.quotas, is_whole=True) if profile.quotas or cluster.counts_gpus else None,
    )


def _require_workload(compiled: list[FileResult], first_path: str, *, adopts: bool) -> None:
    met = {name: at for unit in reversed(compiled) for name, at in unit.formats.items()}
    if met.keys() <= _NO_WORKLOAD.keys():
        for name, (message, fix) in _NO_WORKLOAD.items():
            if name in met:
                raise InputError(Code.NO_SPEC, met[name], message, fix)
        fix = "check the path; specs end in .yaml, .yml or .json"
        fix += "" if adopts else ", and Kubernetes jobs in a folder need --adopt"
        raise InputError(Code.NO_SPEC, place_named(first_path), "no spec was found", fix)


def _report_idle_overrides(compiled: list[FileResult], setup: CompileSetup, report: Report) -> None:
    uses = OptionUses.joined([unit.uses for unit in compiled])
    options = Options(setup.overrides, setup.overrides[0].at)
    report_idle_options(options, uses, report)
    report_lost_entries(options, uses, lambda _: (), report)


def _distinct(manifests: Iterable[tuple[Manifest, Position]], report: Report) -> tuple[Manifest, ...]:
    """Return the manifests in their final order, each object once, and report different objects of one name."""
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
