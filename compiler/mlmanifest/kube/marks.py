"""The labels and annotations that mlmanifest puts on objects."""

from mlmanifest.documents.data import Json, dig

MANAGED_BY = {"app.kubernetes.io/managed-by": "mlmanifest"}
JOB_LABEL = "mlmanifest.dev/job"
"""A job's name without its hash; the same for every run."""
RUN_LABEL = "mlmanifest.dev/run"
COMPONENT_LABEL = "mlmanifest.dev/component"
SWEEP_PREFIX = "sweep.mlmanifest.dev/"
RUN_NUMBER = "mlmanifest.dev/run-number"
PEER_SERVICE = "mlmanifest.dev/peer-service"
"""On a pod: the name of its headless Service, where kustomize can rewrite it and the pod can read it."""
HELPER = "mlmanifest.dev/helper"
"""On one of a run's batch Jobs: the run's end does not wait for it."""

FLUX_APPLY = "kustomize.toolkit.fluxcd.io/ssa"
CREATE_ONCE = {FLUX_APPLY: "IfNotPresent"}
NO_SUBSTITUTION = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
NEVER_PRUNE = {
    "argocd.argoproj.io/compare-options": "IgnoreExtraneous",
    "argocd.argoproj.io/sync-options": "Prune=false,Delete=false",
    "kustomize.toolkit.fluxcd.io/prune": "disabled",
}
KUEUE_QUEUE = "kueue.x-k8s.io/queue-name"
KUEUE_PRIORITY = "kueue.x-k8s.io/priority-class"
VOLCANO_GROUP = "scheduling.k8s.io/group-name"


def run_of(data: Json) -> str:
    """The name of the run that an object belongs to; its own name if it has no such label."""
    return str(dig(data, "metadata", "labels", RUN_LABEL) or dig(data, "metadata", "name"))


def without_queue(labels: dict[str, str]) -> dict[str, str]:
    """For a job's pods and companions. Kueue would queue each of them again."""
    return {key: value for key, value in labels.items() if not key.startswith("kueue.")}
