"""The stage that gives each job the name of its run, and learns whether that run is over."""

from collections.abc import Sequence

from mlmanifest.diagnostics import Code, InputError
from mlmanifest.documents.data import mentions
from mlmanifest.kube import marks
from mlmanifest.kube.indexes import as_ranges, indexes_in
from mlmanifest.kube.names import dns_label, label_value, short_hash, valid_name
from mlmanifest.model import Bundle, Job
from mlmanifest.model.identity import TICK, Identity, digest, run_name, stem_of
from mlmanifest.model.options import Options
from mlmanifest.model.retirement import RetiredJobs, Retirement
from mlmanifest.model.shapes import Array
from mlmanifest.model.workload import Schedule
from mlmanifest.pipeline.link.chain import Wait


def link(bundle: Bundle, options: Options, retired: RetiredJobs, waits: Sequence[Wait]) -> list[Job]:
    """Return a bundle's jobs with the names of their runs, and with what retires them.

    `waits` are for the runs of other specs.
    """
    linked: list[Job] = []
    for written in bundle.jobs:
        own = [Wait(linked[-1].recorded_name, linked[-1].is_dropped)] if written.follows and linked else waits
        job = with_run_name(written, options, own)
        retirement = retired.retirement_of(job.uncut_stem, bundle.name, job.digest)
        if not retirement and (lost := [wait.run for wait in own if wait.is_dropped and wait.needs_success]):
            retirement = Retirement(False, job.at, stranded_by=lost[0])
        linked.append(job._replace(retirement=retirement))
    return linked


def stem_for(job: Job) -> str:
    """Return the name that a job will have, less its hash."""
    return dns_label(_uncut_stem(job))


def _uncut_stem(job: Job) -> str:
    return valid_name(stem_of(job.name, job.identity.swept) if job.identity else job.name)


def inheriting(job: Job, swept: dict[str, str]) -> Job:
    """Return a job that is one run for each of these swept values too, since it waits for runs that they tell apart."""
    if not swept or (identity := job.identity) is None:
        return job
    values = identity.values
    if job.is_imported:  # its text is hashed with its placeholders, and the values beside it
        values = values | {"params": values["params"] | swept}
    all_swept, parameters = dict(sorted((identity.swept | swept).items())), identity.parameters | swept.keys()
    return job._replace(identity=identity._replace(values=values, swept=all_swept, parameters=parameters))


def check_tick_is_free(written: object, options: Options) -> None:
    """Refuse a schedule whose own text holds the mark of a tick, since each tick would put its time there."""
    if options.schedule and mentions(written, TICK):
        message = f"the text {TICK} stands for the tick in a scheduled job, and this spec holds it"
        raise InputError(Code.VALUE_NOT_TEXT, options.where(Options.schedule), message, "write it in another way")


def with_run_name(job: Job, options: Options, waits: Sequence[Wait]) -> Job:
    """Return a job with the name that its spec gives its run now, whether or not the job is retired."""
    stem = stem_for(job)
    job = job._replace(stem=stem, uncut_stem=_uncut_stem(job))
    if job.identity is None:
        return job
    after, swept = tuple(wait.run for wait in waits), job.identity.swept
    may_fail = frozenset(wait.run for wait in waits if not wait.needs_success)
    identity = job.identity._replace(after=after, values=job.identity.values | {"mayFail": sorted(may_fail)})
    schedule = (
        Schedule(options.schedule, options.time_zone or "UTC", options.where(Options.schedule))
        if options.schedule
        else None
    )
    own_digest = digest(job.name, identity, options.with_reruns_of(stem))
    if job.array and not schedule:
        array = _confined(job.array, job, identity, options)._replace(whole_digest=own_digest)
        own_digest = short_hash(own_digest + as_ranges(array.chosen), 8) if array.chosen else own_digest
        job = job._replace(array=array)
    hashed = TICK if schedule else own_digest
    labels = {marks.SWEEP_PREFIX + (label_value(key) or "value"): label_value(value) for key, value in swept.items()}
    return job._replace(
        name=run_name(stem_of(job.name, swept), hashed, identity.sizes),
        digest=short_hash(own_digest + schedule.expression + schedule.time_zone, 8) if schedule else own_digest,
        identity=identity,
        may_fail=may_fail,
        schedule=schedule,
        labels=job.labels | labels,
        annotations=job.annotations | {marks.AFTER: ",".join(sorted(after))} if after else job.annotations,
        roles=tuple(role._replace(pod=role.for_run(role.pod, hashed)) for role in job.roles),
    )


def _confined(array: Array, job: Job, identity: Identity, options: Options) -> Array:
    """Return an array with the indexes that `rerunIndexes` lists under the run before this one, if it does.

    Any edit changes that run's hash, so the edited array has all its indexes again.
    """
    if not (entries := options.rerun_indexes) or not (reruns := options.reruns.get(job.stem)):
        return array
    before = digest(job.name, identity, options.with_reruns_of(job.stem, reruns - 1))
    if (key := f"{job.stem}-{before}") not in entries:
        return array
    chosen = indexes_in(entries[key]) or []
    if chosen[-1] >= array.size or array.has_run_name:
        why = "writes under {{run.name}}" if array.has_run_name else f"has no index {chosen[-1]}"
        message, fix = f"the array {why}, so it cannot run just these indexes again", "remove the entry, to run all"
        raise InputError(Code.OPTION_CONFLICT, entries.where(key), message, fix)
    return array._replace(chosen=tuple(chosen))
