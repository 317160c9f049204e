"""A Workflow or a CronWorkflow around some tasks, and the rights that those need."""

import json

from mlmanifest import limits
from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.documents.binder import render
from mlmanifest.documents.data import Json
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.argo import ENTRY, WATCHER
from mlmanifest.kube import marks
from mlmanifest.model import Job
from mlmanifest.model.identity import TICK
from mlmanifest.model.merge import merge
from mlmanifest.model.profile import Profile
from mlmanifest.pipeline.order.tasks import Task
from mlmanifest.pipeline.targets.objects import Built

_OF_THE_JOB = (marks.RUN_LABEL, marks.JOB_LABEL)
"""The labels that a Workflow's own pods must not have, since a job's Service selects its pods by them."""
_ARGO_USER = 8737
_MOST_INLINE_BYTES = 127 * 1024
"""The size of a task's manifest from which its template no longer fits the 128 KiB of a variable."""


def report_large_tasks(tasks: list[Task], job: Job, report: Report) -> None:
    sizes = (len(json.dumps(task.manifest)) for task in tasks if task.action == "create")
    if (size := max(sizes, default=0)) > _MOST_INLINE_BYTES:
        message = f"the job has {size // 1024} KiB, so Argo needs a ConfigMap, which as it ships it may not create"
        fix = "move long text into files; or let its controller create configmaps, and ignore this in the profile"
        report.add(Code.STEP_TOO_LARGE, job.at, message, fix)


def wrapped(tasks: list[Task], metadata: Json, job: Job, file: str, profile: Profile, depth: int = 0) -> list[Built]:
    """Return a Workflow or CronWorkflow that runs these tasks, with the Role and the RoleBinding that they need.

    `job` is one of those that the tasks run, and gives the position and either the schedule or the runs to wait for.
    `depth` is the number of Workflows in the longest chain that leads up to this one.
    """
    if len(tasks) > limits.WORKFLOW_TASKS:
        message = f"its Workflow would have {len(tasks)} tasks, and Argo takes {limits.WORKFLOW_TASKS}"
        raise InputError(Code.OVER_LIMIT, job.at, message, "sweep fewer values, or wait for fewer jobs")
    settings = profile.values["workflows"]
    spec = render(
        "workflow_spec",
        settings=settings,
        entry=ENTRY,
        tasks=tasks,
        labels={key: value for key, value in metadata["labels"].items() if key not in _OF_THE_JOB},
        is_restricted=profile.policy.is_restricted,
        user=None if profile.values.get("defaultUser") is False else _ARGO_USER,
        pod_patch=json.dumps({"containers": [WATCHER]}),
    )
    if job.schedule:
        workflow = render("cron_workflow", metadata=metadata, schedule=job.schedule, spec=spec)
    else:
        waits = {marks.AFTER: job.annotations[marks.AFTER]}
        workflow = render(
            "workflow", metadata=merge(metadata, {"annotations": waits}), spec=spec, priority=-depth or None
        )
    role = render("role", metadata=metadata, rights=_rights(tasks))
    binding = render("role_binding", metadata=metadata, account=settings["serviceAccount"])
    return [Built(data, job.at, file) for data in (role, binding, workflow)]


def _rights(tasks: list[Task]) -> list[tuple[tuple[str, str, str], list[str]]]:
    """Return the group, resource and verb of each right that the tasks need, with the names that it is limited to.

    Some have no names: Kubernetes cannot bound `create` by name, and a tick's names are not known in advance.
    """
    names: dict[tuple[str, str, str], set[str]] = {}
    for task in tasks:
        resource, _, group = kind_of(task.target).resource.partition(".")
        names.setdefault((group, resource, task.action), set()).add(task.target["metadata"]["name"])
    return [
        (right, sorted(found) if right[2] == "get" and not any(TICK in name for name in found) else [])
        for right, found in sorted(names.items())
    ]
