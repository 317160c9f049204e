"""The `trainer-v2` target: a TrainJob, and a TrainingRuntime of its own that holds the whole pod.

Overrides and patches differ in every Trainer release, and cannot say everything, so none is used.
"""

from mlmanifest.diagnostics import Code, Report
from mlmanifest.documents.binder import render
from mlmanifest.documents.data import Json
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.frameworks.framework import TrainerPolicy
from mlmanifest.kinds.trainer.runtimes import ANCESTOR, NODE
from mlmanifest.model import Job, Pod, Role
from mlmanifest.model.merge import merge
from mlmanifest.model.peers import Group
from mlmanifest.pipeline.targets.attempts import deadline_of_jobs
from mlmanifest.pipeline.targets.barrier import barrier_beside_jobset
from mlmanifest.pipeline.targets.indexed import arrange, finished, gang
from mlmanifest.pipeline.targets.jobset import NETWORK, jobset_spec
from mlmanifest.pipeline.targets.objects import Built, companion_metadata, job_metadata, of_job

# The TrainJob's webhook refuses it until its runtime exists.
_CREATED_FIRST = {"annotations": {"argocd.argoproj.io/sync-wave": "-1"}}


def build(job: Job, report: Report) -> list[Built]:
    job, groups = arrange(job, "trainer-v2", report)
    if len(groups) - len(job.services) == 1:
        groups[0] = groups[0]._replace(name=NODE)
    framework = FRAMEWORKS[job.framework]
    policy = None if job.services else framework.trainer_policy(job, groups)
    if policy and policy.processes is None and not job.devices.gpus_of(groups[0].role.pod.main):
        message = "on trainer-v2, torchrun starts a process for each CPU requested, not for each CPU of the node"
        report.add(Code.TARGET_CHOICE, job.at, message, "set the option nprocPerNode to choose")
    # Trainer's own PodGroup reserves resources that a failed run would keep from its queue.
    objects, patch = gang(job)
    adjust = framework.beside_trainer_policy if policy else None
    roles = finished(job, groups, NETWORK, report, patch, adjust, barrier_beside_jobset(job, groups))
    return [*objects, *runtime_and_job(job, groups, roles, policy, groups[0].pods)]


def runtime_and_job(
    job: Job, groups: list[Group], roles: list[Role], policy: TrainerPolicy | None, nodes: int
) -> list[Built]:
    """Return a job's TrainingRuntime and its TrainJob.

    The runtime's count sizes the first group. So does `nodes`, except under the MPI policy, where it counts the
    workers.
    """
    roles = [role._replace(pod=_with_ports_named(role.pod)) for role in roles]
    roles[0] = roles[0]._replace(pod=roles[0].pod.with_main_named(NODE))
    runtime = render(
        "training_runtime",
        metadata=merge(companion_metadata(job), _CREATED_FIRST),
        nodes=groups[0].pods,
        policy=policy,
        jobset=jobset_spec(job, groups, roles, {ANCESTOR: "trainer"}),
    )
    train_job = render(
        "train_job",
        metadata=job_metadata(job),
        nodes=nodes,
        processes=policy and policy.processes,
        deadline=deadline_of_jobs(job),
        suspend=job.is_suspended or None,
    )
    return [of_job(job, runtime, tuple(roles)), of_job(job, train_job)]


def _with_ports_named(pod: Pod) -> Pod:
    """Return a pod in which every port of a container has a name.

    Trainer takes all ports without a name for one port, and its JobSet is then refused.
    """

    def named(container: Json) -> Json:
        ports = [
            port | {"name": port.get("name") or f"{port.get('protocol', 'TCP').lower()}-{port.get('containerPort')}"}
            for port in container.get("ports", ())
        ]
        return container | {"ports": ports} if ports else container

    spec = pod.spec | {"containers": list(map(named, pod.containers))}
    return pod._replace(template=pod.template | {"spec": spec})
