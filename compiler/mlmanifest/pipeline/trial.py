"""The choice of the one job that a trial runs, and its second reading under a name of its own."""

from mlmanifest.diagnostics import Code, InputError, Report, counted, place_named, some, suggestion
from mlmanifest.documents.data import mentions
from mlmanifest.documents.nodes import Map, located
from mlmanifest.kube import marks
from mlmanifest.kube.names import label_value
from mlmanifest.model import Bundle, Job
from mlmanifest.model.options import Options
from mlmanifest.model.trial import LocalChanges, Trial
from mlmanifest.pipeline.find.specs import Spec
from mlmanifest.pipeline.link import with_run_name
from mlmanifest.pipeline.link.chain import Chain
from mlmanifest.pipeline.load.local_changes import local_changes
from mlmanifest.pipeline.naming import NamedFile, NamedRun, NamedSpec, has_waits, name_runs, uses_of
from mlmanifest.pipeline.read.budget import Budget
from mlmanifest.pipeline.read.mount_parameters import fill_mounts
from mlmanifest.pipeline.setup import CompileSetup
from mlmanifest.pipeline.spec_reader import SpecReader
from mlmanifest.pipeline.verify.idle_options import OptionUses

_DEADLINE = "4h"
_CHOOSING = (Options.tasks.key, Options.sweep.key, Options.params.key)
_Candidate = tuple[NamedSpec, NamedRun, Job]


def name_trial(specs: tuple[Spec, ...], setup: CompileSetup, trial: Trial, report: Report) -> NamedFile:
    """Return the one run that is the trial of a file's job. A file with no job, such as a template's, has none."""
    real = setup
    if has_waits(specs, setup):  # the steps before it keep the names under which they have run
        choosing = [block.without(*(block.keys() - _CHOOSING)) for block in setup.overrides]
        real = setup._replace(overrides=choosing, experiment_keys=None)
    file = name_runs(specs, real, report)
    failed = [named for named in file.specs if named.report.errors]
    if (
        failed
        or report.errors
        or not any(run.bundle.jobs or run.bundle.services for it in file.specs for run in it.runs)
    ):
        return NamedFile(failed, file.chain, file.is_too_large)
    with report.catching():
        named = _read_again(_chosen(file, trial), file.chain, setup, trial)
        if others := [it for it in file.specs if any(run.bundle.passthrough for run in it.runs)]:
            message = "a trial leaves out the file's other objects, and uses those that the cluster has"
            report.add(Code.TRIAL_DIFFERS, others[0].spec.document.at, message, "apply them first if it lacks them")
        return NamedFile([named], Chain())
    return NamedFile([], Chain())


def _chosen(file: NamedFile, trial: Trial) -> _Candidate:
    found = {
        job.stem: (named, run, job)
        for named in file.specs
        for run in named.runs
        for job in run.bundle.jobs
        if not (job.is_skipped or job.never_ends or (job.kind and job.kind.is_schedule))
    }
    at = file.specs[0].spec.document.at
    if not found:
        fix = "to try an Experiment's server as a job, pass --set serve=null"
        raise InputError(Code.TRIAL_CHOICE, at, "a trial must end, and this file has no job that does", fix)
    if trial.job and trial.job not in found:
        fix = suggestion(trial.job, found)
        raise InputError(Code.TRIAL_CHOICE, place_named("--job", trial.job), f"there is no job '{trial.job}'", fix)
    if not trial.job and len(found) > 1:
        message = f"a trial is one job, and this file has {counted(len(found), 'job')}: {some(found)}"
        fix = f"choose one, as with --job {next(iter(found))}; or narrow them with --task or --set 'sweep.NAME=[VALUE]'"
        raise InputError(Code.TRIAL_CHOICE, at, message, fix)
    return found[trial.job or next(iter(found))]


def _read_again(chosen: _Candidate, chain: Chain, setup: CompileSetup, trial: Trial) -> NamedSpec:
    """Return the spec with that job alone, under the trial's name. It starts at once, and whatever has retired it."""
    named, run, real = chosen

    known: dict[str, LocalChanges | None] = {}

    def changes(code: Map) -> LocalChanges | None:
        if code["git"] not in known:  # a job is read twice if it has its own name
            known[code["git"]] = local_changes(code, trial.checkout, reader.report)
        return known[code["git"]]

    overrides = [*setup.overrides, _trial_options(run, real, setup, trial)]
    reader = SpecReader(
        named.spec, setup._replace(overrides=overrides, local_changes=changes), Budget(), chain, is_trial=True
    )
    changed = sorted({key for block in (*setup.overrides, setup.experiment_keys or ()) for key in block})
    notes = {marks.TRIAL_OF: real.stem} | ({marks.TRIAL_SET: ", ".join(changed)} if changed else {})
    runs = []
    with reader.report.catching():
        for draft in reader.drafts():
            position = [job.stem for job in run.bundle.jobs].index(real.stem)
            whole = fill_mounts(draft.bundle, draft.parameters, reader.sweeps_unread_by([draft]))
            for job in whole.jobs[position : position + 1]:
                job = with_run_name(job, draft.options, ())._replace(trial_notes=notes)
                bundle = Bundle(whole.name, [job], claims=whole.claims)
                runs.append(NamedRun(bundle, draft.options, draft.parameters))
                _report_differences(job, real, draft.options, reader.report)
    if trial.checkout and not known and not reader.report.errors:
        message, fix = "--code needs an Experiment with the key code", "add code: {git: URL}, or use files"
        reader.report.add(Code.TRIAL_CODE, named.spec.document.at, message, fix)
    no_options = Options([], named.spec.document.at)  # the other jobs that they are for were not built
    uses = OptionUses.joined([named.uses, uses_of(reader, runs)])
    return named._replace(runs=runs, report=reader.report, ignored=reader.ignored, own_options=no_options, uses=uses)


def _trial_options(run: NamedRun, real: Job, setup: CompileSetup, trial: Trial) -> Map:
    """Return the block of options that makes a trial of one combination."""
    at, given = place_named("--trial", trial.name), Options(setup.overrides, real.at)
    values: dict[str, object] = {
        Options.name.key: f"{given.name or run.bundle.name}-trial-{trial.name}",
        Options.labels.key: {marks.TRIAL_LABEL: trial.name, marks.OWNER_LABEL: label_value(trial.owner)},
    }
    if not (given.deadline or run.options.deadline or real.written.deadline):
        values[Options.deadline.key] = _DEADLINE
    if run.parameters.swept:
        values[Options.sweep.key] = [run.parameters.swept]
    block: Map = located(values, at)
    # Without `run`, an imported job would have no hash and none of a run's labels.
    fixed = {Options.run.key: run.options.run or 1, Options.tensorboard.key: False}
    for key, value in (fixed | dict.fromkeys((Options.schedule.key, Options.time_zone.key))).items():
        block.put(key, value, at)
    return block


def _report_differences(job: Job, real: Job, options: Options, report: Report) -> None:
    if real.after:
        message = f"the trial starts at once, and counts on what {some(real.after)} has written"
        report.add(Code.TRIAL_DIFFERS, real.at, message, "nothing to do if that has run")
    mounts = (options.mounts.key_at(path) for path, mount in options.mounts.items() if _is_writable(mount))
    texts = [options.mounts, options.env, job.driver and job.driver.entrypoint, *(role.pod.spec for role in job.roles)]
    if (at := next(mounts, None)) and not mentions(texts, job.stem, job.name):
        message = "the trial can write here, and no path has its name, so it may write over what a real run has saved"
        report.add(Code.TRIAL_DIFFERS, at, message, "put {{job.name}} into the path of the checkpoints")


def _is_writable(mount: Map) -> bool:
    return bool(mount.keys() & {"storage", "claim"}) and not mount.get("readOnly")
