"""`validate --adopt` outside a project: the check of a repository whose team applies its own files.

Nothing is rendered, so each object is judged as it is written. Files that hold specs of ours go to the compiler.
"""

from collections.abc import Sequence
from functools import partial

from mlmanifest.checker.files import Repository, read_repository
from mlmanifest.checker.judging import judge_file
from mlmanifest.checker.scene import Scene
from mlmanifest.checker.tally import Tally
from mlmanifest.diagnostics import Report
from mlmanifest.model.options import Options
from mlmanifest.pipeline import Settings, compile_paths
from mlmanifest.pipeline.find.inputs import catalog_of, checkout_of
from mlmanifest.pipeline.load.profiles import load_profile
from mlmanifest.pipeline.progress import Progress
from mlmanifest.pipeline.run import prepare
from mlmanifest.pipeline.workers import forked_map


def check_repository(paths: Sequence[str], settings: Settings, report: Report, progress: Progress) -> Tally:
    """Report what is wrong with the jobs under `paths`, and return what was checked and what was passed over."""
    own = Report()
    with checkout_of(paths, settings, None).in_force():
        profile = load_profile(settings.profile, settings.profile_at, report, settings.base)
        # Any other option asks what a render would make of the jobs.
        has_options = any(block.keys() - {Options.ignore.key} for block in settings.overrides)
        repository = read_repository(paths, settings.excluded, profile.devices, own, are_all_specs=has_options)
        setup = prepare(settings, profile, catalog_of(repository.referred), report)
        scene = Scene(setup, repository)
        results = forked_map(partial(judge_file, scene=scene), repository.with_jobs)
        for diagnostics, tally in progress(results, len(repository.with_jobs), "Checking"):
            own.extend(diagnostics)
            repository.tally.add(tally)
    ignored = profile.ignored | Options(setup.overrides, settings.profile_at).ignored
    report.extend(item for item in own.diagnostics if item.code not in ignored)
    _compile_specs(repository, settings, report, progress)
    return repository.tally


def _compile_specs(repository: Repository, settings: Settings, report: Report, progress: Progress) -> None:
    if not (repository.specs or repository.charts):
        return
    given = [*repository.specs, *repository.referred]
    compilation = compile_paths(
        repository.charts, settings._replace(may_be_empty=True), given=given, progress=progress, may_fork=True
    )
    report.extend(compilation.result.diagnostics)
    repository.tally.add(Tally.of_compilation(compilation))
