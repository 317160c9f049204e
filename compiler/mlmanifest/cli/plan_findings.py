"""The diagnostics of a plan: the new work that a dump's quotas never admit, and those of what it changes."""

from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from mlmanifest.cli.tracing import places_in
from mlmanifest.diagnostics import Code, Diagnostic, Report, place_named
from mlmanifest.pipeline.emit.places import position_of
from mlmanifest.pipeline.run import Compilation
from mlmanifest.project.directory.baseline import Baseline
from mlmanifest.project.directory.layout import Layout
from mlmanifest.project.outputs import Output
from mlmanifest.project.plan.demand import Demand
from mlmanifest.quotas.verdicts import verdicts_on


def report_never_admitted(demand: Demand, output: Output, compilation: Compilation, report: Report) -> None:
    """Report the new work that the quotas of a dump never admit, unless the profile's have said so already."""
    live, quotas = demand.live, compilation.quotas
    if quotas is None or live.quotas is quotas:
        return
    paths = {item.file: item.sources[0] for item in compilation.result.manifests}
    ignored = {run.file: run.spec.ignored for _, run in compilation.runs}
    # The same change may raise a quota in Git.
    found, doubt = [], "unless the profile's quotas are about to replace it" if quotas.has_limits else ""
    for work in (work for work in demand.work if not work.is_there):
        said = {verdict.code.id for verdict in verdicts_on(work.ask, quotas)} | ignored.get(work.file, set())
        verdicts = verdicts_on(live.located(work.ask), live.quotas, doubt)
        job = paths.get(work.file, ""), PurePosixPath(work.file).stem
        found += [(job, verdict) for verdict in verdicts if verdict.code.id not in said]
    places = places_in([(output, compilation)], (job for job, _ in found))
    for job, verdict in found:
        roles = places.get(job, {})
        own = roles.get(verdict.pods.role.lower() if verdict.pods else "")
        at = position_of([own] if own else roles.values(), verdict.topics) or place_named(job[0])
        report.add(verdict.code, at, verdict.message, verdict.fix)


def changed_inputs(layout: Layout, base: Baseline, compilation: Compilation) -> frozenset[str]:
    """Return the paths of the specs whose output differs from the base. A claim is shared, and so does not count."""
    changed = (
        item for item in compilation.result.manifests if base.files.get(item.file) != layout.files.get(item.file)
    )
    return frozenset(path for item in changed if not item.file.startswith("storage/") for path in item.sources)


def warnings_of(paths: frozenset[str], compilation: Compilation, report: Report) -> list[Diagnostic]:
    """Return the warnings and errors of these specs, wherever their lines are.

    A run that no longer fits counts too, as a change of the profile leaves its output as it is.
    """
    own = _diagnostics_of(paths, compilation)
    found = (item for item in report.diagnostics if item.severity != "note")
    return [item for item in found if item in own or item.file in paths or item.code == Code.NO_LONGER_FITS.id]


def withdraw_other_notes(changes: Sequence[tuple[Compilation, frozenset[str]]], report: Report) -> None:
    """Take out the notes that only unchanged specs have, since those are other people's as a rule."""
    wanted = {item for compilation, paths in changes for item in _diagnostics_of(paths, compilation)}
    of_specs = {item for done, _ in changes for item in _diagnostics_of(done.result.inputs, done)}
    report.withdraw_notes(of_specs - wanted)


def _diagnostics_of(paths: Iterable[str], compilation: Compilation) -> set[Diagnostic]:
    return {item for path in paths for item in compilation.diagnostics_by_input.get(path, ())}
