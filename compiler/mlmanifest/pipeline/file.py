"""The compilation of one input in two passes: `naming` reads and names its runs, and `building` builds them."""

from functools import cache, partial
from typing import NamedTuple

from mlmanifest.diagnostics import Diagnostic, Position, Report
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.plain import SERVICE
from mlmanifest.model.bundle import Bundle
from mlmanifest.model.retirement import record_in
from mlmanifest.pipeline.building import RunResult, build_run, rendered_for, verified
from mlmanifest.pipeline.emit.manifest import Manifest
from mlmanifest.pipeline.emit.places import Places
from mlmanifest.pipeline.emit.summary import PlacedAsk, RunSummary
from mlmanifest.pipeline.find.later_kinds import identity_of
from mlmanifest.pipeline.find.specs import Unit
from mlmanifest.pipeline.link.chain import Chain
from mlmanifest.pipeline.link.selectors import report_lost_selectors
from mlmanifest.pipeline.load.index import Index, index_of
from mlmanifest.pipeline.naming import NamedFile, NamedSpec, name_runs
from mlmanifest.pipeline.order import Started, cron_workflows
from mlmanifest.pipeline.read import recognition
from mlmanifest.pipeline.setup import CompileSetup
from mlmanifest.pipeline.verify import Sharing
from mlmanifest.pipeline.verify.idle_options import OptionUses, report_idle_options
from mlmanifest.pipeline.verify.retirements import report_lost_entries
from mlmanifest.pipeline.verify.shortages import report_shortages

_BuiltSpec = tuple[NamedSpec, list[RunResult]]


class FileResult(NamedTuple):
    """The result of compiling one input, which the cache stores."""

    manifests: list[tuple[Manifest, Position]]
    runs: list[RunSummary]
    sharing: Sharing
    diagnostics: list[Diagnostic]
    formats: dict[str, Position]
    """The formats of the input's documents, each with the position of the first document that has it."""
    uses: OptionUses
    codes: set[str]
    """The codes of all the diagnostics of the input's specs, even of those that are ignored."""
    mounted: set[str]
    """The paths of the files that its Experiments mount."""
    unadopted: set[tuple[str, str]]
    """The kind and name of each of its objects that only an upgrade would have made specs."""
    places: dict[str, Places]
    asks: list[PlacedAsk]
    """What its objects ask of the quotas, if any are known."""


def compile_unit(unit: Unit, setup: CompileSetup) -> FileResult:
    report = Report()
    specs = unit.all_specs(report)
    setup = setup._replace(beside=[spec.document for spec in specs if spec.format is recognition.KUBERNETES])
    if setup.trial:
        from mlmanifest.pipeline.trial import name_trial

        file = name_trial(specs, setup, setup.trial, report)
    else:
        file = name_runs(specs, setup, report)
    started: dict[str, Started] = {}
    built = []
    for named in file.specs:
        results = [] if file.is_too_large else _built(named, file.chain, started, setup)
        started.update(pair for result in results for pair in result.started.items())
        built.append((named, results))
    manifests = [pair for _, results in built for result in results for pair in result.manifests]
    for steps in _sound_specs(file, built):
        manifests += _schedules_of(steps, setup)
        _report_idle_options(steps)
        _report_lost_entries(steps)
    for named, results in built:
        _report_shortages(named, results, manifests)
        if kind_of(named.spec.document) is SERVICE:
            report_lost_selectors(named.spec.document, file.chain, named.report)
    found = [(named, item) for named in file.specs for item in named.report.diagnostics]
    report.extend(item for named, item in found if item.code not in named.ignored)
    return FileResult(
        manifests,
        [summary for _, results in built for result in results for summary in result.summaries],
        Sharing.joined([result.sharing for _, results in built for result in results]),
        report.diagnostics,
        {spec.format.name: spec.document.at for spec in reversed(specs)},
        OptionUses.joined([_uses_of(*pair) for pair in built]),
        {item.code for _, item in found},
        {path for named in file.specs for path in named.mounted},
        {identity_of(spec.document) for spec in specs if spec.format.name == recognition.UNADOPTED.name},
        {name: own for _, results in built for result in results for name, own in result.places.items()},
        [ask for _, results in built for result in results for ask in result.asks],
    )


def _report_shortages(named: NamedSpec, results: list[RunResult], manifests: list[tuple[Manifest, Position]]) -> None:
    if shortages := [shortage for result in results for shortage in result.shortages]:
        aliases = {run.file: run.files for result in results for run in result.summaries}
        own = (manifest for manifest, _ in manifests)
        report_shortages(shortages, own, aliases, partial(rendered_for, named.spec), named.report)


def _built(named: NamedSpec, chain: Chain, earlier: dict[str, Started], setup: CompileSetup) -> list[RunResult]:
    """Build a spec's runs in turn, and return their results up to the first that raises an error.

    The runs of one spec never wait for each other.
    """
    results = []
    with named.report.catching():
        for run in named.runs:
            results.append(build_run(run, named, chain, earlier, setup))
    return results


def _uses_of(named: NamedSpec, results: list[RunResult]) -> OptionUses:
    return named.uses._replace(has_queued_servers=any(result.has_queued_servers for result in results))


def _sound_specs(file: NamedFile, built: list[_BuiltSpec]) -> list[list[_BuiltSpec]]:
    """Return the specs that were built whole, with the steps of each Experiment in one list.

    Steps are known by the position that they share. One error spoils all the specs that may wait for each other.
    """
    is_file_sound = not any(named.report.errors for named in file.specs)
    by_position: dict[Position, list[_BuiltSpec]] = {}
    for named, results in [] if file.is_too_large else built:
        is_sound = is_file_sound if file.chain.has_waits or named.spec.step else not named.report.errors
        if is_sound and named.knows_awaited:
            by_position.setdefault(named.spec.document.at, []).append((named, results))
    return list(by_position.values())


def _schedules_of(steps: list[_BuiltSpec], setup: CompileSetup) -> list[tuple[Manifest, Position]]:
    """Return the CronWorkflows that start all the steps of a spec at each tick."""
    first = steps[0][0]
    started = [item for _, results in steps for result in results for item in result.started.values()]
    with first.report.catching():
        return verified(cron_workflows(started, setup.profile), Bundle(), first, setup).manifests
    return []


def _report_idle_options(steps: list[_BuiltSpec]) -> None:
    uses = OptionUses.joined([_uses_of(*pair) for pair in steps])
    for named, _ in steps:
        if named.own_options.blocks:
            with named.report.catching():
                report_idle_options(named.own_options, uses, named.report)


def _report_lost_entries(steps: list[_BuiltSpec]) -> None:
    """Report the entries of a spec that name none of its jobs, and refuse to start what may be such a job renamed."""
    origin = steps[0][0].spec.origin

    @cache
    def directory() -> tuple[list[str], set[str]]:
        """Return the spec's jobs that the directory lacks, and the files of those that it knows as retired."""
        index = index_of(origin.directory) if origin.directory and not origin.is_for_plugin else Index({})
        runs = (run for _, results in steps for result in results for run in result.summaries if run.is_rendered)
        new = [run.stem for run in runs if run.files.isdisjoint(index.owners)]
        return new, {file for file, _ in index.ended | index.unstarted}

    def would_start(entry: str) -> list[str]:
        new, retired = directory()
        return new if record_in(entry) or f"jobs/{entry}.yaml" in retired else []

    uses = OptionUses.joined([named.uses for named, _ in steps])
    for named, _ in steps if uses.has_jobs else ():
        report_lost_entries(named.own_options, uses, would_start, named.report)
