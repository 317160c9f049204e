"""What dumps say of a project's jobs, each of which may have a run on several clusters."""

from collections.abc import Iterable

from mlmanifest.kube.status import RunState
from mlmanifest.project.marks.jobs import Place, ProjectJob
from mlmanifest.project.status.standings import Standing, Standings


class Clusters:
    """The standings of the runs of all directories. With no dump it knows none."""

    def __init__(self, live: dict[str, Standings]) -> None:
        self.has_dumps = bool(live)
        self._standings = {
            (directory, namespace, name): standing
            for directory, standings in live.items()
            for (namespace, name, _), standing in standings.items()
        }

    def standing(self, place: Place) -> Standing | None:
        return self._standings.get(place)

    def states(self, job: ProjectJob) -> set[RunState]:
        found = map(self.standing, job.held)
        return {standing.state if standing else "unknown" for standing in found}

    def ended(self, jobs: Iterable[ProjectJob], states: set[RunState], least_age: int | None) -> list[ProjectJob]:
        """Return the jobs whose runs have all ended in one of these ways, at least that many seconds before the dump.

        A job is left out if its spec now asks for other work than has ended.
        """

        def has_ended(standing: Standing | None) -> bool:
            if standing is None or standing.state not in states or standing.ran_other_command:
                return False
            return least_age is None or (standing.age is not None and standing.age >= least_age)

        return [job for job in jobs if job.held and all(has_ended(self.standing(place)) for place in job.held)]

    def still_waiting(self, job: ProjectJob) -> list[ProjectJob]:
        """Return the later steps whose Workflows may not have seen the end of this job's run."""
        names = {run.name for run in job.held.values()}
        return [
            later
            for later in job.followers
            for place, run in later.held.items()
            if run.is_create_once and any(awaited.startswith(tuple(names)) for _, awaited in run.awaited)
            if (standing := self.standing(place)) is None or standing.state in ("waiting", "unknown")
        ]
