"""The indexes to which `rerun` confines an array."""

from collections.abc import Sequence

from mlmanifest.diagnostics import Code, Report, place_named
from mlmanifest.project.marks.intents import Intent
from mlmanifest.project.marks.jobs import ProjectJob
from mlmanifest.project.marks.standing import Clusters
from mlmanifest.project.status.arrays import shortened

_SCATTERED = "it writes under {{run.name}}, so its output would lie in two places"


def with_named_indexes(intent: Intent, indexes: Sequence[int], shown: Clusters | None, report: Report) -> Intent:
    """Return an intent whose arrays run these indexes alone. Any other job is refused.

    So is an array of which `shown` has other indexes that have not succeeded, as it would then count as a success.
    """
    for job in intent.rerun:
        array, fix = job.summary.array, "leave out --indexes, to run all of it"
        found = (standing.array for standing in map(shown.standing, job.held) if standing) if shown else ()
        left = sorted({index for progress in found if progress for index in progress.unfinished}.difference(indexes))
        if array is None or array.has_run_name or job.is_schedule:
            why = _SCATTERED if array and array.has_run_name else "it is no array that runs once"
        elif indexes[-1] >= array.size:
            why = f"it has no index {indexes[-1]}"
        elif left:
            why = f"the indexes {shortened(left)} have not succeeded either, and the array would count as a success"
            fix = "use --failed in place of --indexes; or pass --force to do without them"
        else:
            continue
        report.add(Code.WRONG_MOMENT, place_named("--indexes"), f"{job.stem}: {why}", fix)
    return intent._replace(indexes=dict.fromkeys(intent.rerun, indexes))


def with_unfinished_indexes(intent: Intent, clusters: Clusters) -> Intent:
    """Return an intent whose arrays run only the indexes that have not succeeded, where that is safe."""
    indexes, remarks = dict[ProjectJob, Sequence[int]](), list[str]()
    for job, array in ((job, array) for job in intent.rerun if (array := job.summary.array)):
        found = [standing and standing.array for standing in map(clusters.standing, job.held)]
        if array.has_run_name:
            remarks.append(f"{job.stem} runs all its indexes again: {_SCATTERED}. {{{{job.name}}}} would allow less.")
        elif not all(progress and progress.size == array.size for progress in found):
            remarks.append(f"{job.stem} runs all its indexes: the dump has no Job of it with {array.size:,} of them")
        elif unfinished := sorted({index for progress in found if progress for index in progress.unfinished}):
            indexes[job] = unfinished
    return intent._replace(indexes=indexes, passed_over=[*intent.passed_over, *remarks])
