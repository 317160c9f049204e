"""An array, which is one Indexed Job on every target. Its pods stand alone, and each has retries of its own."""

from mlmanifest.diagnostics import Report
from mlmanifest.documents.binder import render
from mlmanifest.documents.data import mentions
from mlmanifest.kube import marks
from mlmanifest.kube.demand import containers_in
from mlmanifest.kube.expansion import env_from_field, env_literal
from mlmanifest.kube.indexes import as_ranges
from mlmanifest.model import Job, Pod, late_values
from mlmanifest.model.peers import INDEX, Network
from mlmanifest.model.shapes import Array
from mlmanifest.pipeline.targets.attempts import job_spec
from mlmanifest.pipeline.targets.indexed import INDEX_FIELD, arrange, finished, gang
from mlmanifest.pipeline.targets.late_values import with_late_values
from mlmanifest.pipeline.targets.objects import Built, job_metadata, of_job
from mlmanifest.shell.wrappers import for_chosen_index, skipping_other_indexes

_ALONE = Network("", INDEX_FIELD, lambda group, index: "localhost")
_GIVEN_BY_KUBERNETES = "JOB_COMPLETION_INDEX"


def build(job: Job, report: Report) -> list[Built]:
    array = job.array
    assert array
    job, groups = arrange(job, "batch", report)
    objects, patch = gang(job)
    (role,) = finished(job, groups, _ALONE, report, patch)
    pod, completions = _with_index(role.pod, array)
    notes = {marks.ARRAY_SIZE: str(array.size)}
    notes |= {marks.ARRAY_INDEXES: as_ranges(array.chosen)} if array.chosen else {}
    role = role._replace(pod=pod, replicas=min(array.parallel, completions))
    spec = job_spec(job, role, is_restarted_whole=False, completions=completions)
    data = render(
        "job", metadata=job_metadata(job._replace(annotations=job.annotations | notes)), spec=spec, suspend=None
    )
    return [*objects, of_job(job, data, (role,))]


def _with_index(pod: Pod, array: Array) -> tuple[Pod, int]:
    """Return a pod that learns its index, and the number of completions that its Job then needs.

    A Job counts from 0, and the kubelet cannot look anything up. So for several chosen indexes a shell finds the pod's
    own. If the index may be needed outside that shell, as in a mount, the others get pods too, which end at once.
    """
    chosen, command = array.chosen, pod.main["command"]
    variable, completions = env_from_field(marks.INDEX_VARIABLE, INDEX_FIELD), array.size
    reads_its_place = mentions(pod.template, "job-completion-index")
    if len(chosen) == 1 and not reads_its_place:
        variable, completions = env_literal(marks.INDEX_VARIABLE, str(chosen[0])), 1
        for (field, _), container in containers_in(pod.spec):
            own = {"name": container["name"], "env": [env_literal(_GIVEN_BY_KUBERNETES, str(chosen[0]))]}
            pod = pod.add_to(str(field), own, array.at, first=True)
    elif chosen and not reads_its_place and (names := _variables_with_index(pod)) is not None:
        return pod.with_command(for_chosen_index(as_ranges(chosen), late_values.INDEX, names, command)), len(chosen)
    elif chosen:
        pod, completions = pod.with_command(skipping_other_indexes(as_ranges(chosen), command)), chosen[-1] + 1
    template = with_late_values(pod.template, late_values.INDEX, lambda _: INDEX, variable)
    return pod._replace(template=template), completions


def _variables_with_index(pod: Pod) -> list[str] | None:
    """Return the main container's variables that hold the index, or None if a shell there could not fill it all."""
    names = [entry["name"] for entry in pod.main.get("env", ()) if mentions(entry.get("value"), late_values.INDEX)]
    rest = {key: value for key, value in pod.main.items() if key not in ("command", "args", "env")}
    has_others = any(
        item is not pod.main and pod.is_written(("spec", *path, "name")) for path, item in containers_in(pod.spec)
    )
    is_copied = mentions(pod.main, *(f"$({name})" for name in (*names, _GIVEN_BY_KUBERNETES)))
    is_elsewhere = has_others or is_copied or mentions(rest, late_values.INDEX)
    return None if is_elsewhere or not all(map(str.isidentifier, names)) else names
