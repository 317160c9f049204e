"""Every kind against every scheduler and option. An option is applied or diagnosed, and never lost in silence."""

import json

import pytest

from harness import compiled, kubeflow, save
from mlmanifest.kinds import KINDS
from mlmanifest.kube.kind import WorkloadKind
from mlmanifest.model.options import Options
from mlmanifest.schedulers import SCHEDULERS
from projects import plan
from todays_kinds import EVERY_KIND, job

WORKLOADS = {key: kind for key, kind in KINDS.items() if isinstance(kind, WorkloadKind) and kind.can_be_spec}
SAMPLES = {
    **{"MPIJobV2beta1" if name == "MPIJob" else name: job(name) for name in EVERY_KIND},
    "PyTorchJob": kubeflow(),
    "TFJob": kubeflow("TFJob", "tfReplicaSpecs", {"Worker": 2}),
    "XGBoostJob": kubeflow("XGBoostJob", "xgbReplicaSpecs"),
    "JAXJob": kubeflow("JAXJob", "jaxReplicaSpecs", {"Worker": 2}),
    "PaddleJob": kubeflow("PaddleJob", "paddleReplicaSpecs"),
    "MPIJob": kubeflow("MPIJob", "mpiReplicaSpecs", {"Launcher": 1, "Worker": 2}),
}
PROFILE = {
    "gpus": {"own": {"nodeSelector": {"model": "own-gpu"}, "rdma": {"resources": {"example.com/own-rdma": 1}}}},
    "nodePools": {"own": {"nodeSelector": {"pool": "own-pool"}}},
    "spot": {"nodeSelector": {"capacity": "own-spot"}},
    "topologies": {"rack": {"label": "example.com/own-rack", "tier": 7319}},
    "workflows": {"serviceAccount": "steps"},
}
WITH_GPUS = {"gpus": 1, "gpu": "own"}
# For each option: a value, and the texts of which one shows that it was applied. With none, any change does.
OPTIONS = {
    "name": ("own-name", ["own-name"]),
    "run": (2, []),
    "done": (True, []),
    "dropped": (["absent"], []),
    "reruns": ({"absent": 1}, []),
    "rerunIndexes": ({"absent-0123abcd": "1"}, []),
    "tasks": ("all", []),
    "steps": (["a"], []),
    "after": (["absent"], []),
    "schedule": ("7 3 1 9 *", ["7 3 1 9 *"]),
    "timeZone": ("Europe/Paris", ["Europe/Paris"]),
    "workspace": ({"name": "own"}, []),
    "framework": ("jax", []),
    "params": ({"own": "1"}, []),
    "sweep": ({"own": [1, 2]}, []),
    "target": ("jobset", ["kind: JobSet"]),
    "queue": ("own-queue", ["own-queue"]),
    "priority": ("own-priority", ["own-priority"]),
    "topology": ("rack", ["own-rack", "7319"]),
    "deadline": ("7319s", ["activeDeadlineSeconds: 7319"]),
    "labels": ({"team": "own-team"}, ["own-team"]),
    "nprocPerNode": (7319, ["7319"]),
    "elastic": ({"min": 1, "max": 7319}, ["7319"]),
    "tensorboard": ({"logdir": "/own"}, ["--logdir=/own"]),
    "memoryLimitFactor": (3, []),
    "ray": ({"workers": 7319}, ["7319"]),
    "roles": ({"absent": {"cpu": 1}}, []),
    "image": ("example.com/own-image:1", ["own-image"]),
    "gpu": ("nvidia", ["nvidia.com/gpu.present"]),
    "gpus": (5, ['nvidia.com/gpu: "5"', "nvidia.com/gpu: 5"]),
    "slice": ("2x2", ["2x2"]),
    "cpu": ("7319m", ["7319m"]),
    "memory": ("7319Mi", ["7319Mi"]),
    "rdma": (True, ["own-rdma"]),
    "shm": ("731Mi", ["731Mi"]),
    "nodePool": ("own", ["own-pool"]),
    "spot": (True, ["own-spot"]),
    "retries": (3, []),
    "grace": ("7319s", ["terminationGracePeriodSeconds: 7319"]),
    "env": ({"OWN": "own-value"}, ["own-value"]),
    "secrets": ({"OWN": {"name": "own-secret"}}, ["own-secret"]),
    "mounts": ({"/own": {"claim": "own-claim"}}, ["own-claim"]),
    "pod": ({"spec": {"serviceAccountName": "own-account"}}, ["own-account"]),
}
FIRST_EDITION = """ClusterTrainingRuntime ConfigMap CronJob CronWorkflow Deployment HorizontalPodAutoscaler JAXJob Job
JobSet MPIJob MPIJobV2beta1 PaddleJob PersistentVolumeClaim PodGroup PyTorchJob RayJob Role RoleBinding Service TFJob
TrainJob TrainingRuntime VolcanoJob Workflow XGBoostJob"""
every_kind = pytest.mark.parametrize("key", WORKLOADS)
every_scheduler = pytest.mark.parametrize("scheduler", SCHEDULERS)


def profile_with(scheduler, **keys):
    return save(
        "profile.yaml", PROFILE | ({"scheduler": {"kind": scheduler, "topology": "tree"} | keys} if scheduler else {})
    )


def test_this_file_knows_every_kind_and_every_option():
    assert SAMPLES.keys() == WORKLOADS.keys()
    assert {*OPTIONS, "ignore"} == {option.key for option in Options.declared}


def test_a_kind_that_0_2_0_did_not_have_is_of_a_later_edition():
    assert {key for key, kind in KINDS.items() if kind.added_in == 1} == set(FIRST_EDITION.split())


@every_kind
@every_scheduler
def test_each_option_is_applied_or_diagnosed(key, scheduler, here):
    settings = {"profile": profile_with(scheduler), "adopt": True}
    spec = SAMPLES[key] | {"x-mlmanifest": WITH_GPUS}
    plain, lost = compiled(spec, **settings), []
    assert plain.ok, plain.diagnostics
    for option, (value, marks) in OPTIONS.items():
        result = compiled(spec, options={option: value}, **settings)
        is_applied = result.ok and (any(mark in result.text for mark in marks) if marks else result.text != plain.text)
        new = set(result.diagnostics) - set(plain.diagnostics)
        if not is_applied and not any(item.severity != "note" for item in new):
            lost.append(option)
    assert lost == []


@every_kind
@pytest.mark.parametrize("scheduler", list(filter(None, SCHEDULERS)))
def test_the_profiles_queue_is_where_the_scheduler_reads_it(key, scheduler, here):
    kind = WORKLOADS[key]
    assert kind.queueing.keys() == ({kind.only_scheduler} if kind.only_scheduler else set(filter(None, SCHEDULERS)))
    result = compiled(SAMPLES[key], profile=profile_with(scheduler, defaultQueue="own-queue"), adopt=True)
    if not (queueing := kind.queueing.get(scheduler)):
        assert (result.ok, "own-queue" in result.text) == (True, False)
    elif queueing.caveat and queueing.caveat.code.severity != "note":
        assert queueing.caveat.message in [item.message for item in result.diagnostics]
    elif queueing.gang == "by our group":
        assert [item.data["spec"]["queue"] for item in result.manifests if item.kind == "PodGroup"] == ["own-queue"]
    else:
        (value,) = (item.data for item in result.manifests)
        for step in queueing.queue:
            value = value[step]
        assert value == "own-queue"


@every_kind
def test_it_is_counted_judged_and_watched(key, here):
    kind, spec = WORKLOADS[key], SAMPLES[key] | {"x-mlmanifest": WITH_GPUS}
    refusal = compiled(spec, profile=save("profile.yaml", PROFILE | {"policy": {"maxGpusPerJob": 0}}))
    (counted,) = (item.message for item in refusal.diagnostics if item.code == "MLM805")
    save("mlmanifest.yaml", {"outputs": [{"paths": ["a.json"], "profile": str(profile_with(None)), "dir": "deploy"}]})
    save("a.json", json.dumps(spec))
    (change,) = plan()["changes"]
    assert (change["kind"], f"hold {change['gpus']} GPUs" in counted) == (kind.name, True)
    assert (kind.state({}) is not None, kind.ending is not None) == (kind.starts_jobs, kind.is_run)
    assert kind.health or kind.is_built_in
