"""Argo's Workflow and CronWorkflow, in which we wrap the jobs that start later."""

from collections.abc import Sequence

from mlmanifest.documents.data import FieldPath, Json, dig, entries
from mlmanifest.kube import marks
from mlmanifest.kube.kind import Kind
from mlmanifest.kube.live import text_at
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.status import Ending, Health, RunState, state_of_schedule

ENTRY, AWAIT = "steps", "after"
"""The name of our Workflows' first template, and the prefix of the templates that watch an earlier step."""
WATCHER = {
    "name": "main",
    "resources": {"requests": {"cpu": "10m", "memory": "64Mi"}, "limits": {"cpu": "500m", "memory": "512Mi"}},
}
"""The main container of each pod of our Workflows."""


class _StarterKind(Kind):
    """The base of Argo's kinds. Of the pods that they start, only those of our own Workflows are known."""

    workflow_path: tuple[str, ...]
    api_version, schema_file = "argoproj.io/v1alpha1", None

    def admitted_pods(self, data: Json, related: Sequence[Json]) -> list[PodSet]:
        """Return the pod that watches the job. Argo adds an init container, whose size is in its own settings."""
        pod = {"spec": {"initContainers": [{"name": "init"}], "containers": [WATCHER]}}
        return (
            [PodSet("watcher", 1, self.workflow_path, pod)] if dig(data, "metadata", "labels", marks.RUN_LABEL) else []
        )

    def waiting_pods(self, data: Json) -> int:
        tasks = (task for _, task in entries(dig(data, *self.workflow_path, "templates", 0, "dag", "tasks")))
        return sum(text_at(task, "name").startswith(f"{AWAIT}-") and "depends" not in task for task in tasks)


class _Workflow(_StarterKind):
    name, lifetime = "Workflow", "run"
    workflow_path = ("spec",)
    ending = Ending("status.phase=Succeeded", "status.phase in (Failed,Error)")
    health = Health(
        argo_cd=None,
        flux_current="has(status.phase) && status.phase == 'Succeeded'",
        flux_failed="has(status.phase) && status.phase in ['Failed', 'Error']",
    )

    def self_deletions(self, data: Json) -> list[tuple[FieldPath, str]]:
        return [] if dig(data, "spec", "ttlStrategy") is None else [(("spec", "ttlStrategy"), "ttlStrategy")]

    def state(self, status: Json) -> RunState:
        """Return the state that a Workflow's phase stands for.

        One of ours waits while it only watches earlier steps.
        """
        ends: dict[str, RunState] = {"Succeeded": "finished", "Failed": "failed", "Error": "failed"}
        names = [str(dig(node, "templateName")) for _, node in entries(status.get("nodes"))]
        only_watches = all(name == ENTRY or name.startswith(f"{AWAIT}-") for name in names)
        is_waiting = only_watches and "compressedNodes" not in status
        return ends.get(str(status.get("phase"))) or ("waiting" if is_waiting else "running")


WORKFLOW = _Workflow()


class _CronWorkflow(_StarterKind):
    name, lifetime = "CronWorkflow", "schedule"
    ticks, workflow_path = WORKFLOW, ("spec", "workflowSpec")
    owns_pods_through = (WORKFLOW.resource,)

    def state(self, status: Json) -> RunState:
        return state_of_schedule(status)


CRON_WORKFLOW = _CronWorkflow()


def failed_task(status: Json) -> tuple[str, str]:
    """Return the verb of the task that failed a Workflow of ours, and its message. Each is empty if it is not known."""
    nodes = (node for _, node in entries(status.get("nodes")) if dig(node, "type") == "Pod")
    failed = [node for node in nodes if node.get("phase") in ("Failed", "Error")]
    # A step may go on after a wait has failed, and only a job that was refused is then missing.
    node = min(failed, key=lambda node: not text_at(node, "templateName").startswith("create-"), default=None)
    return text_at(node, "templateName").partition("-")[0], text_at(node or status, "message")


def needs_only_ends(workflow: Json) -> bool:
    """Return whether a Workflow of ours goes on after the failure of some run that it waits for."""
    tasks = entries(dig(workflow, "spec", "templates", 0, "dag", "tasks"))
    return any(".Omitted" in text_at(task, "depends") for _, task in tasks)
