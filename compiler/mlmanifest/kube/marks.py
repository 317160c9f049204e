"""The labels and annotations that mlmanifest puts on objects."""

from mlmanifest.documents.data import Json, dig

MANAGED_BY = {"app.kubernetes.io/managed-by": "mlmanifest"}
JOB_LABEL = "mlmanifest.dev/job"
"""The label that holds a job's name without its hash, which is the same for every run."""
RUN_LABEL = "mlmanifest.dev/run"
SLICE_LABEL = "mlmanifest.dev/slice"
"""The label that holds the job's name on the pods that share a TPU slice of several hosts."""
COMPONENT_LABEL = "mlmanifest.dev/component"
SERVICE_LABEL = "mlmanifest.dev/service"
"""The label with the name of the service of a run that a pod belongs to."""
ARRAY_SIZE, ARRAY_INDEXES = "mlmanifest.dev/array-size", "mlmanifest.dev/array-indexes"
"""The annotations of an array's Job. A rerun of some indexes lists them in the second."""
TOGETHER_LABEL = "mlmanifest.dev/together"
"""The label by which a pod affinity finds the pods that it keeps within one topology."""
SWEEP_PREFIX = "sweep.mlmanifest.dev/"
RUN_NUMBER = "mlmanifest.dev/run-number"
PEER_SERVICE = "mlmanifest.dev/peer-service"
"""The annotation that names a pod's headless Service, where kustomize can rewrite it and the pod can read it."""
HELPER = "mlmanifest.dev/helper"
"""The annotation that marks a batch Job for which the end of its run does not wait."""
ACCOUNTS = "mlmanifest.dev/accounts"
"""The annotation that holds the text that a pod mounts as /etc/passwd."""
AFTER = "mlmanifest.dev/after"
"""The annotation that lists the runs that a job comes after, with commas between them.

Runs that are done are listed too.
"""
TIME_OF_TICK = "{{workflow.creationTimestamp.s}}"
"""The tag that stands for the hash in the names of a CronWorkflow's jobs. Argo fills in the time of the tick."""

SHM_VOLUME = "mlmanifest-shm"
"""The volume that gives a pod its /dev/shm."""
JOB_VARIABLE, INDEX_VARIABLE = "MLM_JOB", "MLM_INDEX"
"""The variables in which a pod learns the name of its job and its own index."""
FLUX_APPLY = "kustomize.toolkit.fluxcd.io/ssa"
CREATE_ONCE = {FLUX_APPLY: "IfNotPresent"}
NO_SUBSTITUTION = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
FLUX_PRUNE = "kustomize.toolkit.fluxcd.io/prune"
ARGO_SYNC = "argocd.argoproj.io/sync-options"
ARGO_HOOK = "argocd.argoproj.io/hook"
FLUX_FORCE = "kustomize.toolkit.fluxcd.io/force"
_ARGO_COMPARE = "argocd.argoproj.io/compare-options"
NEVER_PRUNE = {_ARGO_COMPARE: "IgnoreExtraneous", ARGO_SYNC: "Prune=false,Delete=false", FLUX_PRUNE: "disabled"}
TRIAL_LABEL, OWNER_LABEL = "mlmanifest.dev/trial", "mlmanifest.dev/owner"
TRIAL_OF = "mlmanifest.dev/trial-of"
"""The annotation that names the job of which a trial is one."""
TRIAL_SET = "mlmanifest.dev/trial-set"
"""The annotation that lists the keys which `--set` gave a trial, without their values."""
TRIAL_SECONDS_KEPT = 24 * 3600
"""The time for which a trial's pods and their logs stay after its end."""
NOT_FOR_GITOPS = NEVER_PRUNE | {FLUX_APPLY: "Ignore", ARGO_HOOK: "Skip"}
SERVER_SIDE = {ARGO_SYNC: "ServerSideApply=true"}
KUEUE_QUEUE = "kueue.x-k8s.io/queue-name"
KUEUE_PRIORITY = "kueue.x-k8s.io/priority-class"
KUEUE_TOPOLOGY = "kueue.x-k8s.io/podset-required-topology"
KUEUE_GROUP = "kueue.x-k8s.io/podset-group-name"
KAI_QUEUE = "kai.scheduler/queue"
KAI_GANG_SIZE = "kai.scheduler/batch-min-member"
VOLCANO_QUEUE = "scheduling.volcano.sh/queue-name"
VOLCANO_TOPOLOGY = "volcano.sh/network-topology"
VOLCANO_GROUP = "scheduling.k8s.io/group-name"


def after_of(job: Json) -> list[str]:
    """Return the names of the runs that a job comes after."""
    return options_in(str(dig(job, "metadata", "annotations", AFTER) or ""))


def run_of(data: Json) -> str:
    """Return the name of the run that an object belongs to, or its own name if it has no such label."""
    return str(dig(data, "metadata", "labels", RUN_LABEL) or dig(data, "metadata", "name"))


def is_device_template(data: Json) -> bool:
    """Return whether an object is one of our ResourceClaimTemplates, which runs share and which are never pruned."""
    return data.get("kind") == "ResourceClaimTemplate" and is_managed(data)


def is_managed(data: Json) -> bool:
    """Return whether mlmanifest made the object. One that it only adopts or passes through has no such label."""
    return all(dig(data, "metadata", "labels", key) == value for key, value in MANAGED_BY.items())


def is_hook(data: Json) -> bool:
    """Return whether Argo CD or Helm runs the object at a stage of a sync, and does not bring it back in between."""
    return any(dig(data, "metadata", "annotations", key) for key in (ARGO_HOOK, "helm.sh/hook"))


def is_forced_by_argo(annotations: Json) -> bool:
    """Return whether these annotations let a sync by Argo CD delete the object, to create it anew."""
    return "Force=true" in options_in(str(dig(annotations, ARGO_SYNC)))


def is_forced_by_flux(annotations: Json) -> bool:
    return str(dig(annotations, FLUX_FORCE)).lower() == "enabled"


def options_in(annotation: str) -> list[str]:
    """Return the items of an annotation that is a list with commas, as Argo CD's are."""
    return [option.strip() for option in annotation.split(",") if option.strip()]


def with_defaults(data: Json, defaults: dict[str, str]) -> Json:
    """Return the object with these annotations added where it has none of that key.

    Argo CD's lists are merged option by option, and the object's own options win.
    """
    own = data["metadata"].get("annotations", {})
    merged = defaults | own
    for key in defaults.keys() & own.keys() & {ARGO_SYNC, _ARGO_COMPARE}:
        options = options_in(own[key])
        given = {option.partition("=")[0] for option in options}
        options += [option for option in options_in(defaults[key]) if option.partition("=")[0] not in given]
        merged[key] = ",".join(options)
    return data | {"metadata": data["metadata"] | {"annotations": merged}}


def without_queue(labels: dict[str, str]) -> dict[str, str]:
    """Return the labels without Kueue's, for a job's pods and companions. Kueue would queue each of them again."""
    return {key: value for key, value in labels.items() if not key.startswith("kueue.")}
