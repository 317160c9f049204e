"""On the targets without Training Operator, the compiler does the operator's wiring."""

import json
import os
import re
import subprocess
import sys

import pytest

import kubelet
from control_plane import free_port, wait_for
from harness import (
    cli,
    compiled,
    env_of,
    experiment,
    kubeflow,
    load,
    mlapp,
    one,
    problems,
    rendered,
    require,
    role,
    save,
    shell,
    templates,
)

INDEX = "batch.kubernetes.io/job-completion-index"
UNEVEN = {"Master": {"resources": "cpu=2"}, "Worker": {"replicas": 2, "resources": "cpu=1"}}
TF_ROLES = {"Chief": {}, "Worker": {"replicas": 2}, "Ps": {}}


def jobset_pods(objects):
    """The pods that JobSet would make, by address, following its published naming rules."""
    holder = next(item for item in objects if item["kind"] in ("JobSet", "TrainingRuntime"))
    name, spec = holder["metadata"]["name"], holder["spec"].get("template", holder)["spec"]
    return {
        f"{name}-{job['name']}-0-{index}.{name}": {
            "metadata": {"labels": {"jobset.sigs.k8s.io/jobset-name": name}, "annotations": {INDEX: str(index)}},
            "spec": job["template"]["spec"]["template"]["spec"],
        }
        for job in spec["replicatedJobs"]
        for index in range(job["template"]["spec"]["completions"])
    }


@pytest.fixture(scope="module")
def job_controller(cluster):
    require("kube-controller-manager")
    cluster.plane.spawn_controller("kube-controller-manager", "--controllers=job-controller")
    return cluster


def batch_pods(cluster, text, namespace):
    """The pods that the real Job controller makes, by address."""
    objects = load(text)
    assert cluster.kubectl("apply", "-n", cluster.namespace(namespace), "-f", "-", stdin=text).returncode == 0
    count = sum(item["spec"]["completions"] for item in objects if item["kind"] == "Job")

    def created():
        pods = cluster.get(f"/api/v1/namespaces/{namespace}/pods")["items"]
        return len(pods) == count and pods

    pods, service = wait_for(created, "the Job controller"), one(objects, "Service")
    assert all(service["spec"]["selector"].items() <= pod["metadata"]["labels"].items() for pod in pods)
    assert {pod["spec"]["subdomain"] for pod in pods} == {service["metadata"]["name"]}
    return {f"{pod['spec']['hostname']}.{pod['spec']['subdomain']}": pod for pod in pods}


@pytest.fixture(params=["batch", "jobset", "trainer-v2"])
def started(request, tmp_path):
    """Start each pod of a spec, and give its environment by its address."""

    def start(spec):
        result = compiled(spec, target=request.param)
        assert result.ok, result.diagnostics
        if request.param == "batch":
            pods = batch_pods(
                request.getfixturevalue("job_controller"), result.text, re.sub("[^a-z0-9]", "", tmp_path.name)
            )
        else:
            pods = jobset_pods(load(result.text))
        mains = {host: pod["spec"]["containers"][0] for host, pod in pods.items()}
        return {
            host: kubelet.start({"command": ["python"]} | mains[host], tmp_path, pod["metadata"])["env"]
            for host, pod in pods.items()
        }

    return start


def without_command():
    job = kubeflow("XGBoostJob", "xgbReplicaSpecs")
    job["spec"]["xgbReplicaSpecs"]["Master"]["template"]["spec"]["containers"][0]["args"] = ["lead"]
    return job


@pytest.mark.parametrize(
    "spec", [experiment(), experiment(roles=UNEVEN), experiment(framework="XGBoost", roles=UNEVEN), without_command()]
)
def test_ranks(spec, started):
    pods = started(spec)
    assert sorted(env["RANK"] for env in pods.values()) == ["0", "1", "2"]
    assert {(pods[env["MASTER_ADDR"]]["RANK"], env["WORLD_SIZE"]) for env in pods.values()} == {("0", "3")}
    for env in pods.values():
        assert env.get("PET_NODE_RANK", env["RANK"]) == env["RANK"]
        assert "WORKER_ADDRS" not in env or [pods[host]["RANK"] for host in env["WORKER_ADDRS"].split(",")] == [
            "1",
            "2",
        ]


def test_tf_config(started):
    for host, env in started(experiment(framework="TensorFlow", roles=TF_ROLES)).items():
        config = json.loads(env["TF_CONFIG"])
        assert config["cluster"][config["task"]["type"]][config["task"]["index"]] == f"{host}:2222"
        assert {name: len(hosts) for name, hosts in config["cluster"].items()} == {"chief": 1, "worker": 2, "ps": 1}


def test_jax(started):
    pods = started(kubeflow("JAXJob", "jaxReplicaSpecs", {"Worker": 2}))
    assert sorted(
        (env["PROCESS_ID"], env["NUM_PROCESSES"], pods[env["COORDINATOR_ADDRESS"]]["PROCESS_ID"])
        for env in pods.values()
    ) == [("0", "2", "0"), ("1", "2", "0")]


@pytest.mark.parametrize(
    "spec", [mlapp(role(replicas=2, port=7), role("ps")), mlapp(role(replicas=3), options={"framework": "pytorch"})]
)
def test_peer_lists(spec, started):
    pods = started(spec)
    for host, env in pods.items():
        lists = [env[name].split(",") for name in ("WORKER_HOSTS", "PS_HOSTS") if name in env]
        assert sorted(address for hosts in lists for address in hosts) == sorted(pods)
        assert [hosts.index(host) for hosts in lists if host in hosts] == [int(env["REPLICA_INDEX"])]


def test_v1_host_names_are_rewritten(started):
    env = [{"name": "LEAD", "value": "tcp://old-master-0.lab.svc:1"}, {"name": "OUT", "value": "/out/old-master-0"}]
    for seen in started(kubeflow(container={"env": env})).values():
        assert (seen["LEAD"], seen["OUT"]) == (f"tcp://{seen['MASTER_ADDR']}:1", "/out/old-master-0")


def test_peers_still_match_under_a_name_prefix(job_controller, here):
    require("kustomize")
    assert cli("render", save("a.yaml", experiment(roles=UNEVEN)), "-o", "base", "--target", "batch").exit_code == 0
    save("kustomization.yaml", {"resources": ["base"], "namePrefix": "dev-"})
    pods = batch_pods(job_controller, shell("kustomize", "build").stdout, "prefixed")
    addresses = {
        kubelet.environment(pod["spec"]["containers"][0], pod["metadata"])["MASTER_ADDR"] for pod in pods.values()
    }
    assert addresses == {host for host in pods if re.fullmatch(r"dev-job-\w+-master-0\.dev-job-\w+", host)}


def test_trainer_has_the_shape_that_its_controller_needs():
    runtime, job = rendered(experiment(nprocPerNode=4), target="trainer-v2")[1:]
    assert job["spec"]["runtimeRef"] == {
        "apiGroup": "trainer.kubeflow.org",
        "kind": "TrainingRuntime",
        "name": runtime["metadata"]["name"],
    }
    assert (job["spec"]["trainer"], runtime["spec"]["mlPolicy"]) == (
        {"numNodes": 3, "numProcPerNode": 4},
        {"numNodes": 3, "torch": {}},
    )
    assert runtime["metadata"]["annotations"]["argocd.argoproj.io/sync-wave"] == "-1"
    (node,) = runtime["spec"]["template"]["spec"]["replicatedJobs"]
    (main,) = templates(node)[0]["spec"]["containers"]
    assert (node["name"], main["name"], node["template"]["metadata"]["labels"]) == (
        "node",
        "node",
        {"trainer.kubeflow.org/trainjob-ancestor-step": "trainer"},
    )
    assert (env_of(main)["MASTER_PORT"], env_of(main)["WORLD_SIZE"]) == ("29500", "12")


def test_roles_keep_their_differences_and_helpers_do_not_decide():
    for target in ("batch", "jobset", "trainer-v2"):
        assert [
            pod["spec"]["containers"][0]["resources"]["limits"]["cpu"]
            for pod in templates(rendered(experiment(roles=UNEVEN), target=target))
        ] == ["2", "1"]
    jobset = one(rendered(experiment(framework="TensorFlow", roles=TF_ROLES), target="jobset"), "JobSet")
    assert jobset["spec"]["successPolicy"]["targetReplicatedJobs"] == ["chief"]


@pytest.mark.parametrize("target", ["batch", "jobset", "trainer-v2"])
@pytest.mark.parametrize(
    ("spec", "code", "words"),
    [
        (kubeflow("MPIJob", "mpiReplicaSpecs", {"Launcher": 1}), "MLM401", "MPIJob"),
        (kubeflow("PaddleJob", "paddleReplicaSpecs"), "MLM401", "PaddleJob"),
        (kubeflow("TFJob", "tfReplicaSpecs", enableDynamicWorker=True), "MLM401", "fixed set"),
        (kubeflow(pod={"hostname": "h"}), "MLM401", "host name"),
        (experiment(pod={"spec": {"subdomain": "s"}}), "MLM401", "host name"),
        (kubeflow(roles={"Worker": 2}, elasticPolicy={"minReplicas": 1, "maxReplicas": 4}), "MLM402", "elastic"),
        (kubeflow(runPolicy={"ttlSecondsAfterFinished": 0}), "MLM402", "ttlSecondsAfterFinished"),
        (kubeflow(runPolicy={"schedulingPolicy": {"queue": "q"}}), "MLM402", "schedulingPolicy"),
        (kubeflow(), "MLM402", "no limit"),
        (kubeflow(container={"args": ["old-worker-$I"]}), "MLM402", "v1 pod name"),
    ],
)
def test_what_a_target_cannot_express_is_said(spec, code, words, target):
    assert any(words in item.message for item in problems(spec, code, target=target))


ALL_REDUCE = """
import torch, torch.distributed as dist
dist.init_process_group("gloo")
total = torch.tensor([10.0 ** dist.get_rank()])
dist.all_reduce(total)
print(dist.get_rank(), total.item())
dist.destroy_process_group()
"""


@pytest.mark.torch
@pytest.mark.parametrize(
    ("workers", "expected"),
    [({}, ["0 11.0", "1 11.0"]), ({"replicas": 2, "resources": "cpu=1"}, ["0 111.0", "1 111.0", "2 111.0"])],
)
def test_the_pods_commands_complete_an_all_reduce(workers, expected, job_controller, here):
    save("reduce.py", ALL_REDUCE)
    spec = experiment(
        cmd=[os.environ.get("TORCH_PYTHON", sys.executable), "reduce.py"], roles={"Master": {}, "Worker": workers}
    )
    pods, port, processes = (
        batch_pods(job_controller, compiled(spec, target="batch").text, f"torch-{len(expected)}"),
        str(free_port()),
        [],
    )
    try:
        for pod in pods.values():
            variables = kubelet.environment(main := pod["spec"]["containers"][0], pod["metadata"])
            # Only an address that is really a pod's is mapped to loopback.
            assert variables["MASTER_ADDR"] in pods
            local = variables | {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port, "GLOO_SOCKET_IFNAME": "lo"}
            processes.append(
                subprocess.Popen(kubelet.argv(main, variables), env=local, stdout=subprocess.PIPE, text=True)
            )
        assert sorted(process.communicate(timeout=120)[0].strip() for process in processes) == expected
    finally:
        for process in processes:
            process.kill()
