"""Choosing what starts each job of a file: the sync itself, a Workflow, a CronJob or a CronWorkflow."""

from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from mlmanifest import limits
from mlmanifest.diagnostics import Code, InputError, Position, Report
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.batch import CRON_JOB
from mlmanifest.kube import marks
from mlmanifest.model import Bundle, Job
from mlmanifest.model.identity import TICK
from mlmanifest.model.options import Options
from mlmanifest.model.profile import Profile
from mlmanifest.pipeline.link.chain import Chain
from mlmanifest.pipeline.order.cron_jobs import cron_job, lasting, schedule_name
from mlmanifest.pipeline.order.tasks import Task, Watched, awaiting, end_of, running, success_of, watched_of
from mlmanifest.pipeline.order.workflows import report_large_tasks, wrapped
from mlmanifest.pipeline.targets.objects import Built, companion_metadata, file_of, metadata_of

_INSTALL = "install Argo Workflows 3.6 or newer, and add workflows: {serviceAccount: NAME} to the profile"


class Tick(NamedTuple):
    """A job's part in a CronWorkflow, which is made once all its steps are known."""

    schedule: str
    job: Job
    tasks: list[Task]


class Started(NamedTuple):
    """The facts about a job that a later job needs in order to wait for it."""

    namespace: str | None
    watched: Sequence[Watched] = ()
    """The objects that show its end."""
    tick: Tick | None = None


class Arranged(NamedTuple):
    printed: list[Built]
    embedded: list[Built]
    """The objects that are printed only as text inside a Workflow."""
    started: dict[str, Started]
    """The facts that later jobs need about each job, by its name."""


class Starter(NamedTuple):
    """The wrapper of one spec's jobs, which decides what starts each from what is known of the jobs before it."""

    chain: Chain
    earlier: Mapping[str, Started]
    spec: Position
    profile: Profile

    def arranged(self, bundle: Bundle, objects: list[Built], report: Report) -> Arranged:
        """Return a bundle's objects, with each job that starts later wrapped in what starts it."""
        if not self.chain.has_waits and not any(job.schedule or job.step for job in bundle.jobs):
            return Arranged(objects, [], {})
        files = set(map(file_of, bundle.jobs))
        result = Arranged([built for built in objects if built.file not in files], [], {})
        # A job may follow another of the same bundle.
        starter = self._replace(earlier=ChainMap(result.started, self.earlier))  # type: ignore[arg-type]
        for job in bundle.jobs:
            if own := [built for built in objects if built.file == file_of(job)]:
                with report.catching():
                    printed, embedded, started = starter.start(job, own, bundle.name, report)
                    result.printed.extend(printed)
                    result.embedded.extend(embedded)
                    result.started[job.name] = started
        return result

    def start(
        self, job: Job, objects: list[Built], spec_name: str, report: Report
    ) -> tuple[list[Built], list[Built], Started]:
        """Return the printed and the embedded objects of one job, and what later jobs must know of it."""
        awaited, jobs = self.awaited(job), [built for built in objects if kind_of(built.data).is_run]
        if job.kind and not job.kind.is_run:  # it was refused these options
            return objects, [], Started(job.namespace)
        if job.is_scheduled_alone and [kind_of(built.data) for built in jobs] == [CRON_JOB.ticks]:
            return cron_job(job, objects, report), [], Started(job.namespace)
        started = Started(job.namespace, watched_of(job, (built.data for built in objects)))
        has_workflows = "workflows" in self.profile.values
        if not job.schedule and not (job.after and (awaited or has_workflows)):
            return objects, [], started
        if not has_workflows:
            raise self.no_workflows(job, awaited, jobs)
        before = {name: self.earlier[name] for name in awaited if name in self.earlier}
        if job.schedule:
            name = schedule_name(spec_name if job.step else job.stem)
            embedded = [built for built in objects if TICK in built.data["metadata"]["name"]]
            tick = Tick(name, job, _tasks(job, embedded, before, report))
            lasting_ones = [lasting(built, job, name) for built in objects if built not in embedded]
            return lasting_ones, embedded, started._replace(tick=tick)
        # A PodGroup that waits may hold its queue's quota.
        embedded = [built for built in objects if built in jobs or kind_of(built.data).is_pod_group]
        tasks, depth = _tasks(job, embedded, before, report), max(self.chain.runs[name].depth for name in job.after)
        wrapper = wrapped(tasks, companion_metadata(job), job, file_of(job), self.profile, depth)
        printed = [*(built for built in objects if built not in embedded), *wrapper]
        watched = watched_of(job, (built.data for built in wrapper))
        return printed, embedded, started._replace(watched=watched)

    def awaited(self, job: Job) -> list[str]:
        """Return the runs before a job that a cluster will have, and refuse those that it cannot wait for."""
        at = job.roles[0].options.where(Options.after) if job.roles and job.roles[0].options.after else job.at
        runs = [self.chain.runs[name] for name in job.after]
        for run in runs:
            if run.is_scheduled and not (job.schedule and run.spec == self.spec):
                message = "it waits for a job that runs on a schedule, and so never ends"
                raise InputError(Code.STEPS, at, message, "make them the steps of one Experiment, and schedule that")
            if run.is_scheduled and not run.is_emitted:
                message = "every tick needs the step before this one, which is done or left out"
                raise InputError(Code.STEPS, at, message, "let it run; to end the whole schedule, write done: true")
            if run.name in self.earlier and self.earlier[run.name].namespace != job.namespace:
                raise InputError(Code.STEPS, at, f"{run.name} is in another namespace", "give both the same")
        return [run.name for run in runs if run.is_emitted]

    def report_done_out_of_turn(self, job: Job, report: Report) -> None:
        """Report a job that is done, with no hash, before one that it waits for.

        Without Workflows, that is how it is held back.
        """
        done, pending = job.retirement, [name for name in job.after if self.chain.runs[name].is_emitted]
        if done and done.has_succeeded and not done.records and pending and "workflows" in self.profile.values:
            message = f"{job.stem} is done, but {pending[0]} is not, so it would not follow a new run of that step"
            fix = "retire that step too once it has ended; to have both run again, take this one out of done"
            report.add(Code.DONE_OUT_OF_TURN, done.at, message, fix)

    def no_workflows(self, job: Job, awaited: list[str], jobs: list[Built]) -> InputError:
        lack = f"and the profile '{self.profile.name}' has no workflows"
        if job.schedule:
            what = (
                "steps" if job.step or job.after else "several Jobs" if len(jobs) > 1 else f"a {jobs[0].data['kind']}"
            )
            other = (
                ""
                if job.step or job.after or job.services
                else "; or use the target batch, with pods that are all alike"
            )
            return InputError(
                Code.NO_WORKFLOWS, job.schedule.at, f"a CronJob cannot start {what}, {lack}", _INSTALL + other
            )
        first = next(iter(self.chain.runs[awaited[0]].steps))
        other = (
            f"render one step at a time, starting with --task {first}, or in a project with tasks: [{first}]"
            if job.step
            else "mark each job done until its turn, and once it has ended"
        )
        return InputError(Code.NO_WORKFLOWS, job.at, f"this job waits for another, {lack}", f"{_INSTALL}; or {other}")


def _tasks(job: Job, embedded: list[Built], before: dict[str, Started], report: Report) -> list[Task]:
    """Return the tasks that wait for earlier jobs, and then create and watch this one.

    An earlier step of the same tick has a task that watches it already.
    """
    waits, earlier, conditions = [], [], []
    is_crowded = sum(len(run.watched) for run in before.values()) > limits.WORKFLOW_TASKS // 3
    for name, run in before.items():
        own, may_fail = {task.name: task for task in run.tick.tasks} if run.tick else {}, name in job.may_fail
        for item in run.watched:
            known = own.get(f"watch-{item.title}")
            # With two tasks for each, a step that gathers a large sweep would have too many.
            watched = item._replace(start=None) if is_crowded and not may_fail else item
            *first, last = [known] if known else awaiting(watched, may_fail=may_fail)
            earlier += first
            waits.append(last)
            conditions.append(end_of(last) if may_fail else success_of(last))
    tasks = [*earlier, *waits, *running(job, [built.data for built in embedded], conditions)]
    report_large_tasks(tasks, job, report)
    return tasks


def cron_workflows(started: Iterable[Started], profile: Profile) -> list[Built]:
    """Return the CronWorkflows of one spec, given all its jobs."""
    by_name: dict[str, list[Tick]] = {}
    for tick in filter(None, (run.tick for run in started)):
        by_name.setdefault(tick.schedule, []).append(tick)
    objects = []
    for name, ticks in by_name.items():
        job, tasks = ticks[0].job, {task.name: task for tick in ticks for task in tick.tasks}
        labels = marks.without_queue(job.labels) | {marks.RUN_LABEL: name, marks.JOB_LABEL: name}
        if job.step:
            labels = {key: value for key, value in labels.items() if not key.startswith(marks.SWEEP_PREFIX)}
        metadata = metadata_of(name, job.namespace, labels)
        objects += wrapped(list(tasks.values()), metadata, job, f"jobs/{name}.yaml", profile)
    return objects
