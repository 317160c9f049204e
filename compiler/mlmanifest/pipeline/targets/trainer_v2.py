"""The `trainer-v2` target: a TrainJob, and a TrainingRuntime of its own that holds the whole pod.

Overrides and patches differ in every Trainer release, and cannot say everything, so none is used.
"""

from mlmanifest.diagnostics import Code, Report
from mlmanifest.documents.binder import render
from mlmanifest.kube.kinds import FRAMEWORKS, dig, is_gpu
from mlmanifest.model import Job
from mlmanifest.model.merge import merge
from mlmanifest.pipeline.targets.indexed import arrange, finished, suspended
from mlmanifest.pipeline.targets.jobset import NETWORK, jobset_spec
from mlmanifest.pipeline.targets.objects import Built, companion_metadata, job_metadata, of_job
from mlmanifest.pipeline.targets.wiring import Group, Wiring, port_of

_NODE = "node"
_TORCH_PORT = "29500"
_ANCESTOR = {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"}
# The TrainJob's webhook refuses it until its runtime exists.
_CREATED_FIRST = {"annotations": {"argocd.argoproj.io/sync-wave": "-1"}}


def build(job: Job, report: Report) -> list[Built]:
    job, groups = arrange(job, "trainer-v2", report)
    if len(groups) == 1:
        groups = [groups[0]._replace(name=_NODE)]
    has_torch_policy = _fits_torch_policy(job, groups)
    processes = str(job.settings.get("nprocPerNode", "auto"))
    if has_torch_policy and processes == "auto" and not _has_gpus(groups[0]):
        message = "on trainer-v2, torchrun starts a process for each CPU requested, not for each CPU of the node"
        report.add(Code.TARGET_CHOICE, job.at, message, "set the option nprocPerNode to choose")
    roles = finished(job, groups, NETWORK, report, adjust=_beside_torch_policy if has_torch_policy else None)
    roles[0] = roles[0]._replace(pod=roles[0].pod.with_main_named(_NODE))
    is_volcano = job.scheduling.scheduler == "volcano"
    runtime = render(
        "training_runtime",
        metadata=merge(companion_metadata(job), _CREATED_FIRST),
        nodes=groups[0].pods,
        has_torch_policy=has_torch_policy,
        is_volcano=is_volcano,
        volcano_queue=job.scheduling.queue if is_volcano else None,
        jobset=jobset_spec(job, groups, roles, _ANCESTOR),
    )
    train_job = render(
        "train_job",
        metadata=job_metadata(job),
        nodes=groups[0].pods,
        processes=int(processes) if has_torch_policy and processes != "auto" else None,
        suspend=suspended(job),
    )
    return [of_job(job, runtime, tuple(roles)), of_job(job, train_job)]


def _fits_torch_policy(job: Job, groups: list[Group]) -> bool:
    """The policy knows one pod template, one port, a fixed size and a numeric process count."""
    processes = str(job.settings.get("nprocPerNode", "auto"))
    return (
        job.framework == "pytorch"
        and len(groups) == 1
        and len(groups[0].role.pod.containers) == 1
        and "elasticPolicy" not in job.settings
        and (processes == "auto" or (processes.isascii() and processes.isdigit() and len(processes) < 9))
        and port_of(job, groups[0].role) == FRAMEWORKS["pytorch"].port
    )


def _has_gpus(group: Group) -> bool:
    return any(map(is_gpu, dig(group.role.pod.main, "resources", "limits") or ()))


def _beside_torch_policy(wiring: Wiring) -> Wiring:
    """The policy sets torchrun's `PET_*`. Programs written for v1 also read the plain names."""
    values = {name: value for name, value in wiring.values.items() if not name.startswith("PET_")}
    return Wiring(values | {"MASTER_PORT": _TORCH_PORT}, {"RANK": 0})
