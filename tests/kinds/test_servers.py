"""The kinds that are checked, and are never specs."""

import json

import pytest

from checking import VLLM, codes, findings, ray, server, service
from todays_kinds import changed, job, pod

pytestmark = pytest.mark.usefixtures("here")
MAIN = "spec.template.spec.containers.0"
HEAD, WORKERS = "spec.headGroupSpec", "spec.workerGroupSpecs.0"
IMAGE = "template.spec.containers.0.image"


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({f"{MAIN}.command": [*VLLM, "-tp", "2"]}, "MLM704"),
        ({f"{MAIN}.command": [*VLLM, "--port", "8080"]}, "MLM708"),
        ({f"{MAIN}.command": [*VLLM, "--host", "127.0.0.1"]}, "MLM708"),
        ({f"{MAIN}.readinessProbe": {"httpGet": {"port": 8081}}}, "MLM708"),
        ({f"{MAIN}.command": None, f"{MAIN}.image": "vllm/vllm-openai:v1", f"{MAIN}.args": ["-tp=2"]}, "MLM704"),
        ({"spec.selector.matchLabels.app": "other"}, "MLM501"),
        ({"spec.replica": 2}, "MLM202"),
        ({f"{MAIN}.resources": {"nvidia.com/gpu": 1}}, "MLM202"),
        ({f"{MAIN}.resources": None, "spec.template.spec.nodeSelector": {"nvidia.com/gpu.present": "true"}}, "MLM571"),
        (
            {
                f"{MAIN}.readinessProbe": {"httpGet": {"port": 8000}},
                f"{MAIN}.livenessProbe": {"tcpSocket": {"port": 80}},
            },
            "MLM708",
        ),
        (
            {f"{MAIN}.command": None, f"{MAIN}.image": "example.com/a/vllm-openai:1", f"{MAIN}.args": ["-tp=2"]},
            "MLM704",
        ),
    ],
)
def test_a_server_with_gpus(kind, change, code):
    assert codes([server(kind), service()]) == []
    assert codes([changed(server(kind), change), service()]) == [code]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (service(ports=[{"port": 5000}]), ["MLM708"]),
        (service(ports=[{"port": 80, "targetPort": "http"}]), ["MLM708"]),
        (service(ports=[{"port": 5000}], clusterIP="None"), []),
        (changed(service(ports=[{"port": 5000}]), {"metadata.namespace": "other"}), []),
    ],
)
def test_only_a_service_that_passes_clients_to_it_must_fit(other, expected):
    assert codes([changed(server("StatefulSet"), {"metadata.namespace": "lab"}), other]) == expected


@pytest.mark.parametrize(("flags", "expected"), [("2 a:1", []), ("4 a:1", ["MLM703"]), ("2 localhost:1", ["MLM703"])])
def test_a_servers_nodes_are_those_of_its_group(flags, expected):
    nodes, leader = flags.split()
    command = ["sglang", "serve", "--host=0.0.0.0", "--tp=2", f"--nnodes={nodes}", f"--dist-init-addr={leader}"]
    group = {"size": 2, "workerTemplate": pod(restart=None, command=command)}
    assert codes(job("LeaderWorkerSet", {"leaderWorkerTemplate": group})) == expected


@pytest.mark.parametrize(("size", "expected"), [(4, []), (8, ["MLM709"])])
def test_a_model_of_ray_serve_must_fit_the_cluster(size, expected):
    applications = [{"args": {"llm_configs": [{"engine_kwargs": {"tensor_parallel_size": size}}]}}]
    assert (
        codes(changed(ray("RayService"), {"spec.serveConfigV2": json.dumps({"applications": applications})}))
        == expected
    )


def test_a_server_with_no_accelerator_is_left_alone():
    assert codes(changed(server("Deployment", ["nginx"], gpus=0), {"spec.replica": 2})) == []


def test_a_stateful_set_mounts_the_claims_that_it_makes():
    mounting = server("StatefulSet", volumeMounts=[{"name": "models", "mountPath": "/models"}])
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    assert codes(mounting) == ["MLM501"]
    assert (
        codes(changed(mounting, {"spec.volumeClaimTemplates": [{"metadata": {"name": "models"}, "spec": claim}]})) == []
    )


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({f"{HEAD}.{IMAGE}": "rayproject/ray:2.46.0", f"{WORKERS}.{IMAGE}": "rayproject/ray:2.41.0-gpu"}, "MLM570"),
        ({f"{WORKERS}.rayStartParams": {"resources": '{"a": 1}'}}, "MLM702"),
        ({f"{WORKERS}.minReplicas": 3, f"{WORKERS}.maxReplicas": 2}, "MLM502"),
        ({f"{WORKERS}.rayStartParams": {"num_cpus": "1"}}, "MLM702"),
        ({f"{WORKERS}.rayStartParams": {"object-store-memory": "4Gi"}}, "MLM702"),
        ({f"{WORKERS}.replica": 3}, "MLM202"),
    ],
)
def test_a_ray_cluster_by_itself_and_in_a_service(change, code):
    right = changed(ray("RayCluster"), {f"{WORKERS}.rayStartParams": {"resources": json.dumps('{"a": 1}')}})
    for cluster, expected in ((right, False), (changed(right, change), True)):
        for data in (cluster, ray("RayService") | {"spec": {"rayClusterConfig": cluster["spec"]}}):
            assert code in codes(data) if expected else codes(data) == []


@pytest.mark.parametrize(("gpus", "expected"), [(1, []), (2, ["never starts"])])
def test_a_replica_of_ray_serve_must_fit_one_pod(gpus, expected):
    applications = {"applications": [{"deployments": [{"name": "a", "ray_actor_options": {"num_gpus": gpus}}]}]}
    found = findings(changed(ray("RayService"), {"spec.serveConfigV2": json.dumps(applications)}))
    assert [item["message"][-12:] for item in found] == expected
