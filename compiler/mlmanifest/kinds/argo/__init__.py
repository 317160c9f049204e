"""Argo's Workflow and CronWorkflow, in which we wrap the jobs that start later."""

from mlmanifest.documents.data import FieldPath, Json, dig, entries
from mlmanifest.kube.kind import Kind
from mlmanifest.kube.live import text_at
from mlmanifest.kube.status import Ending, Health, RunState, state_of_schedule

ENTRY, AWAIT = "steps", "after"
"""The name of our Workflows' first template, and the prefix of the templates that watch an earlier step."""


class _Workflow(Kind):
    name, api_version, lifetime, has_schema = "Workflow", "argoproj.io/v1alpha1", "run", False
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


class _CronWorkflow(Kind):
    name, api_version, lifetime, has_schema = "CronWorkflow", WORKFLOW.api_version, "schedule", False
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
