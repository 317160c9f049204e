"""What `retire`, `cancel` and `rerun` each mean to do: which entries they write, and which runs leave or start."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from mlmanifest.diagnostics import Code, Report, place_named, some
from mlmanifest.kube.status import RunState
from mlmanifest.project.marks.jobs import ProjectJob, after, is_pattern
from mlmanifest.project.marks.standing import Clusters


class Choice(NamedTuple):
    """The jobs that a command line chose."""

    words: dict[ProjectJob, str]
    """Each job, with the name or the pattern that chose it."""
    states: set[RunState]
    """The ways in which they must have ended, or none if the dump is not to choose."""
    least_age: int | None
    is_forced: bool

    def is_named(self, job: ProjectJob) -> bool:
        """Return whether a job was chosen by its very name, so that it must not be passed over in silence."""
        return not (self.states or is_pattern(self.words[job]))

    def is_open(self, job: ProjectJob) -> bool:
        """Return whether a job has a run that no entry stands for yet."""
        return not job.is_over or (job.summary.differs_from_record and self.words[job].endswith(job.summary.digest))


class Intent(NamedTuple):
    done: list[ProjectJob] = []  # noqa: RUF012
    dropped: list[ProjectJob] = []  # noqa: RUF012
    rerun: list[ProjectJob] = []  # noqa: RUF012
    """The jobs that get a new name."""
    stranded: list[ProjectJob] = []  # noqa: RUF012
    """The jobs that leave because they need one that is dropped."""
    following: list[ProjectJob] = []  # noqa: RUF012
    """The jobs after those that run again. They lose their entries, and so run again too."""
    passed_over: list[str] = []  # noqa: RUF012
    """A sentence for each reason for which chosen jobs are left as they are."""
    indexes: dict[ProjectJob, Sequence[int]] = {}  # noqa: RUF012
    """The only indexes that run again, for each array that is confined to some."""

    @property
    def jobs(self) -> list[ProjectJob]:
        return [*self.done, *self.dropped, *self.rerun, *self.stranded, *self.following]


def _some_of(jobs: Iterable[ProjectJob]) -> str:
    return some({job.stem for job in jobs})


class _Sieve:
    """The chosen jobs, less those that do not fit. One that was named is refused, and any other is passed over."""

    def __init__(self, command: str, choice: Choice, clusters: Clusters, report: Report) -> None:
        self.jobs, self.passed_over = list(choice.words), list[str]()
        self._command, self._choice, self._report = command, choice, report
        if choice.states:
            self.jobs = [job for job in self.jobs if clusters.states(job) & choice.states]
            ways = " or ".join(sorted(choice.states))
            self.leave(lambda job: clusters.states(job) - choice.states, f"it has not {ways} on all its clusters")
            self.jobs = clusters.ended(self.jobs, choice.states, choice.least_age)

    def leave(self, is_unfit: Callable[[ProjectJob], object], cause: str) -> None:
        if unfit := {job: None for job in self.jobs if is_unfit(job)}:
            self.jobs = [job for job in self.jobs if job not in unfit]
            self.passed_over.append(f"left {_some_of(unfit)}: {cause}")

    def refuse(self, is_unfit: Callable[[ProjectJob], object], cause: str, fix: str) -> None:
        if named := [job for job in self.jobs if self._choice.is_named(job) and is_unfit(job)]:
            self._report.add(Code.WRONG_MOMENT, place_named(self._command), f"{_some_of(named)}: {cause}", fix)
        self.leave(is_unfit, cause)

    def refuse_unless_forced(self, is_unfit: Callable[[ProjectJob], object], cause: str, fix: str) -> None:
        if not self._choice.is_forced:
            self.refuse(is_unfit, cause, f"{fix}; or pass --force")


def _open_jobs(command: str, choice: Choice, clusters: Clusters, report: Report) -> _Sieve:
    sieve = _Sieve(command, choice, clusters, report)
    sieve.leave(lambda job: choice.is_named(job) and not choice.is_open(job), "it has left already")
    sieve.jobs = [job for job in sieve.jobs if choice.is_open(job)]
    return sieve


def retiring(choice: Choice, clusters: Clusters, report: Report) -> Intent:
    """Return the intent of `retire`. A run that a dump shows as failed is dropped, and any other is done."""
    sieve = _open_jobs("retire", choice, clusters, report)
    if choice.states:
        sieve.leave(lambda job: job.is_edited, "it was edited after it ran")
    sieve.leave(lambda job: job.summary.is_stranded, "it has left with a dropped run that it needs")
    sieve.refuse_unless_forced(
        lambda job: not job.is_schedule and clusters.states(job) & {"waiting", "queued", "running"},
        "the dump shows that it has not ended, and retiring says that it has succeeded",
        "wait for its end, or use mlmanifest cancel",
    )
    sieve.refuse_unless_forced(
        lambda job: clusters.has_dumps and not job.is_schedule and clusters.states(job) & {"absent", "unknown"},
        "the dump does not show it, so it may never have run",
        "wait for the sync and make the dump again, or use mlmanifest cancel",
    )
    failed = [job for job in sieve.jobs if "failed" in clusters.states(job)]
    while not choice.is_forced:
        leaving = {*sieve.jobs, *_stranded_by(failed)}
        waiting = {job: set(clusters.still_waiting(job)) - leaving for job in sieve.jobs if job not in failed}
        if not (steps := set().union(*waiting.values())):
            break
        cause = f"{_some_of(steps)} may still be waiting for it, and would then fail"
        fix = "show with --live FILE that the wait is over, retire that step too, or pass --force"
        if not choice.states and (awaited := [job for job in waiting if waiting[job]]):
            report.add(Code.WRONG_MOMENT, place_named("retire"), f"{_some_of(awaited)}: {cause}", fix)
            break
        sieve.leave(waiting.get, cause)
    done = [job for job in sieve.jobs if job not in failed]
    return _dropping(failed, done)._replace(passed_over=sieve.passed_over)


def cancelling(choice: Choice, clusters: Clusters, report: Report) -> Intent:
    sieve = _open_jobs("cancel", choice, clusters, report)
    sieve.refuse_unless_forced(
        lambda job: clusters.states(job) == {"finished"},
        "the dump shows that it has succeeded",
        "use mlmanifest retire",
    )
    return _dropping(sieve.jobs, [])._replace(passed_over=sieve.passed_over)


def _stranded_by(dropped: list[ProjectJob], done: Iterable[ProjectJob] = ()) -> list[ProjectJob]:
    """Return the jobs that are not retired, and that cannot run without one of the dropped."""
    lost, spared = list(dropped), {*dropped, *done}
    for job in lost:
        lost += (new := [it for it in job.followers if it not in spared and not it.retirement and it.needs(job)])
        spared.update(new)
    return lost[len(dropped) :]


def _dropping(dropped: list[ProjectJob], done: list[ProjectJob]) -> Intent:
    stranded = _stranded_by(dropped, done)
    # The name of a step that goes on without a run has that run's name in it, so no later edit may change that.
    recorded = [job for job in stranded if not all(later.needs(job) for later in job.followers)]
    return Intent(done, [*dropped, *recorded], stranded=stranded)


def rerunning(choice: Choice, clusters: Clusters, report: Report) -> Intent:
    sieve = _Sieve("rerun", choice, clusters, report)
    sieve.refuse(
        lambda job: job.is_schedule and not job.retirement,
        "a schedule has no one run to repeat",
        "wait for its next tick, or start one with kubectl create job --from or argo submit --from",
    )
    sieve.refuse(
        lambda job: not (job.retirement or job.summary.is_rendered), "tasks leaves it out", "add it to the option tasks"
    )
    while True:
        repeated = {*sieve.jobs, *after(sieve.jobs)}
        lacking = {job: _lacking(job, repeated, clusters) for job in sieve.jobs}
        if not (steps := {step for own in lacking.values() for step in own}):
            break
        cause = f"it needs {_some_of(steps)}, which is dropped or has failed"
        sieve.refuse(lacking.get, cause, "rerun that step, and this one follows")
    following = set(after(sieve.jobs))
    rerun = [job for job in sieve.jobs if job not in following]
    return Intent(rerun=rerun, following=_able_to_follow(rerun), passed_over=sieve.passed_over)


def _lacking(job: ProjectJob, repeated: set[ProjectJob], clusters: Clusters) -> list[ProjectJob]:
    """Return the first steps that a job needs, that did not succeed, and that do not run again."""
    needed = (earlier for earlier in job.predecessors if earlier not in repeated and job.needs(earlier))
    lacking = [step for step in needed if step.summary.is_dropped or "failed" in clusters.states(step)]
    return [first for step in lacking for first in _lacking(step, repeated, clusters) or [step]]


def _able_to_follow(rerun: list[ProjectJob]) -> list[ProjectJob]:
    """Return the steps after these jobs. A schedule that is retired stays so, since it is no run that could follow."""
    return [job for job in after(rerun) if not (job.is_schedule and job.is_over)]
