"""Servers whose replicas have several pods."""

import pytest

from harness import complaints, env_of, one, own, rendered, save, templates
from quota_objects import queue, verdicts

VLLM = "vllm serve /models/big --tensor-parallel-size 8 --pipeline-parallel-size 2"
PROBES = {"startupProbe", "readinessProbe", "livenessProbe"}


def spec(command=VLLM, **keys):
    return own(
        **{"command": command, "gpus": 8, "nodes": 3, "serve": {"port": 8000, "health": "/health", "podsPerReplica": 2}}
        | keys
    )


def mains(written):
    return [template["spec"]["containers"][0] for template in templates(rendered(written))]


def test_the_service_keeps_the_servers_name_and_reaches_only_leaders():
    objects = rendered(spec())
    group, service = one(objects, "LeaderWorkerSet"), one(objects, "Service")
    assert (group["metadata"]["name"], group["spec"]["replicas"], group["spec"]["leaderWorkerTemplate"]["size"]) == (
        "job-group",
        3,
        2,
    )
    assert (service["metadata"]["name"], service["spec"]["selector"]["leaderworkerset.sigs.k8s.io/worker-index"]) == (
        "job",
        "0",
    )


def test_only_the_leader_is_probed_and_each_pod_knows_its_rank():
    leader, worker = mains(spec())
    assert (leader.keys() & PROBES, worker.keys() & PROBES) == (PROBES, set())
    assert [env_of(leader)[name] for name in ("NNODES", "NODE_RANK", "MASTER_ADDR")] == [
        "2",
        "0",
        "$(LWS_LEADER_ADDRESS)",
    ]
    assert "worker-index" in env_of(worker)["NODE_RANK"]["fieldRef"]["fieldPath"]


@pytest.mark.parametrize(
    ("command", "of_leader", "of_worker"),
    [
        (VLLM, "-size 2 --nnodes $(NNODES) --node-rank $(NODE_RANK) --master-addr $(MASTER_ADDR)", " --headless"),
        (
            "vllm serve m -tp $NPROC_PER_NODE \\\n  -pp $NNODES --nnodes 2",
            "--nnodes 2 --node-rank $NODE_RANK --master-addr $MASTER_ADDR",
            " --headless",
        ),
        (
            "python3 -m sglang.launch_server --tp 16 --host 0.0.0.0 --port 8000",
            "8000 --nnodes $(NNODES) --node-rank $(NODE_RANK) --dist-init-addr $(MASTER_ADDR):$(MASTER_PORT)",
            "",
        ),
        (f"{VLLM} --distributed-executor-backend ray", "backend ray", ""),
        (f"# Large.\n{VLLM}", "$MASTER_ADDR", " --headless"),
        ("torchrun serve.py", "serve.py", ""),
    ],
)
def test_a_lone_server_gets_the_flags_that_it_lacks(command, of_leader, of_worker):
    leader, worker = (" ".join(main["command"]) for main in mains(spec(command)))
    assert (leader.endswith(of_leader), worker.removeprefix(leader), complaints(spec(command))) == (True, of_worker, [])


def test_a_script_is_told_which_flags_to_add_and_is_content_with_them():
    (found,) = complaints(spec(f"cd /app\n{VLLM}"))
    assert found.code == "MLM703"
    assert complaints(spec(f"cd /app\n{VLLM} {found.fix.removeprefix('add ').partition(';')[0]}")) == []


@pytest.mark.parametrize(
    ("kind", "field", "key", "is_on_pods"),
    [
        ("kueue", "labels", "kueue.x-k8s.io/queue-name", False),
        ("volcano", "annotations", "scheduling.volcano.sh/queue-name", True),
        ("kai", "labels", "kai.scheduler/queue", True),
    ],
)
def test_the_set_itself_names_the_queue(here, kind, field, key, is_on_pods):
    group = one(rendered(spec(queue="lab"), profile=save("p.yaml", {"scheduler": {"kind": kind}})), "LeaderWorkerSet")
    assert (group["metadata"][field][key], key in templates(group)[1]["metadata"].get(field, {})) == ("lab", is_on_pods)


@pytest.mark.parametrize(("quota", "expected"), [(48, []), (16, ["MLM566"]), (15, ["MLM560"])])
def test_a_group_is_admitted_whole(here, quota, expected):
    assert [item.code for item in verdicts(here, spec(), queue("research", quota))] == expected


def test_one_pod_for_a_replica_is_the_deployment_that_it_always_was():
    assert rendered(spec(serve={"port": 8000, "podsPerReplica": 1})) == rendered(spec(serve={"port": 8000}))


@pytest.mark.parametrize(
    "command",
    [
        f"cd /app\n{VLLM} --nnodes $NNODES --node-rank $NODE_RANK --master-addr $MASTER_ADDR",
        f"{VLLM} --master-addr localhost",
        f"{VLLM} --node-rank 0",
        f"{VLLM} --headless",
        f"{VLLM} --nnodes 4",
        "trl vllm-serve --model m",
    ],
)
def test_flags_with_which_no_group_forms(command):
    assert [item.code for item in complaints(spec(command))] == ["MLM703"]
