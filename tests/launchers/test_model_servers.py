"""Model servers against their pods, and trainers against their Ray cluster."""

import pytest

from harness import complaints, own

SGLANG, TGI = "python -m sglang.launch_server --model-path m", "text-generation-launcher --model-id m"
VERL, OPENRLHF = "python3 -m verl.trainer.main_ppo", "python3 -m openrlhf.cli.train_ppo_ray --actor.num_gpus_per_node 4"
VERL_APART = "python -m verl.experimental.one_step_off_policy.main_ppo"
GRPO = "--algo.advantage.estimator group_norm --reward.remote_url r.py --ref.num_gpus_per_node 4"


def codes(**keys):
    return [item.code[3:] for item in complaints(own(target="jobset", **keys))]


@pytest.mark.parametrize("is_service", [False, True])
@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("vllm serve m -tp 4", []),
        ("vllm serve m --served-model-name a b --tensor_parallel_size=2 -dp 2 --port 8000", []),
        ("vllm serve m --tensor-parallel-size $NPROC_PER_NODE", []),
        ("vllm serve m -tp 4 -pp 2", ["704"]),
        ("python -m vllm.entrypoints.openai.api_server --model m -tp 8", ["704"]),
        ("vllm serve m", ["705"]),
        ("CUDA_VISIBLE_DEVICES=0 vllm serve m -tp 4", ["704"]),
        ("vllm serve m --config c.yaml", []),
        ("vllm serve m --enforce-eager $EXTRA", []),
        ("vllm serve m -tp 2 -dp 4 --data-parallel-size-local 2", []),
        ("vllm serve m -tp 8 --nnodes 2", ["703"]),
        ("vllm serve m -tp 4 --port 9000", ["708"]),
        ("vllm serve m -tp 4 --host 127.0.0.1", ["708"]),
        ("vllm serve m -tp 4 --port 9000 & python proxy.py --gpus 0", []),
        ("vllm bench serve --port 1", []),
        (f"{SGLANG} --tp 4 --host 0.0.0.0 --port 8000", []),
        (f"{SGLANG} --tp-size 4 --dp 4 --enable-dp-attention --host :: --port 8000", []),
        (f"{SGLANG} --tp 4 --dp 2 --host 0.0.0.0 --port 8000", ["704"]),
        ("sglang serve --model-path m --tp 4", ["708", "708"]),
        (f"{TGI} -p 8000", []),
        (f"PORT=8000 {TGI} --num-shard 8", ["704"]),
        (f"{TGI} --hostname 0.0.0.0", ["708"]),
        ("trl vllm-serve --model m --tensor_parallel_size 2 --data_parallel_size 2", []),
        ("trl vllm-serve --model m", ["705"]),
    ],
)
def test_a_server_of_four_gpus_on_the_port_8000(command, expected, is_service):
    server = {"command": command, "gpus": 4}
    keys = {"services": {"gen": server | {"port": 8000}}} if is_service else server | {"serve": {"port": 8000}}
    assert codes(**keys) == expected


def test_replicas_that_stand_alone_are_told_of_pods_per_replica():
    (found,) = complaints(own(command="vllm serve m -tp 8 -pp 2", nodes=2, gpus=8, serve={"port": 8000}))
    assert "serve.podsPerReplica: 2" in found.fix


def test_a_server_beside_a_job_and_one_behind_a_proxy():
    assert codes(command="vllm serve m -tp 4 &\npython eval.py --gpus 0", gpus=2) == ["704"]
    proxy = {"spec": {"containers": [{"name": "proxy", "image": "a:1"}]}}
    assert codes(command="vllm serve m --host localhost", gpus=1, serve={"port": 80}, pod=proxy) == []


@pytest.mark.parametrize(
    ("command", "keys", "expected"),
    [
        (f"{VERL} trainer.nnodes=2 trainer.n_gpus_per_node=4", {}, []),
        (f"{VERL} trainer.nnodes=4 trainer.n_gpus_per_node=4", {}, ["709"]),
        (VERL, {}, ["709"]),
        (f"{VERL} trainer.nnodes=$NNODES trainer.n_gpus_per_node=$NPROC_PER_NODE", {"cpu": 8}, ["709"]),
        (f"{VERL} --config-name mine", {}, []),
        (f"{VERL} trainer.n_gpus_per_node=4", {}, ["705"]),
        (f"{VERL} trainer.nnodes=2 trainer.n_gpus_per_node=4", {"cpu": 8}, ["709"]),
        (f"{VERL} trainer.nnodes=2 trainer.n_gpus_per_node=3", {"roles": {"worker": {"gpus": 2}}}, ["709"]),
        (
            f"{VERL_APART} trainer.n_gpus_per_node=4 rollout.n_gpus_per_node=4",
            {},
            [],
        ),
        (f"{OPENRLHF} {GRPO}", {}, []),
        (f"{OPENRLHF} {GRPO} --vllm.num_engines 2", {}, ["709"]),
        (f"{OPENRLHF} {GRPO} --vllm.num_engines 2 --vllm.tensor_parallel_size 2 --algo.kl.init_coef 0", {}, []),
        (f"{OPENRLHF} --actor.num_nodes 2 --train.colocate_all --vllm.num_engines 8", {}, []),
        (OPENRLHF, {}, ["709"]),
        ("python train.py --actor-num-gpus-per-node 4 --rollout-num-gpus 4", {}, []),
        ("python train.py --actor-num-nodes 1 --rollout-num-gpus 8", {}, ["709"]),
        ("python train.py --actor-num-nodes 1 --rollout-num-gpus 8 --colocate", {}, []),
        ("python train.py --actor-num-nodes 1", {"cpu": 2}, ["709"]),
    ],
)
def test_a_trainer_on_two_ray_pods_of_four_gpus(command, keys, expected):
    assert codes(command=command, framework="ray", ray={"version": "2.46.0"}, nodes=2, gpus=4, **keys) == expected


@pytest.mark.parametrize(("flags", "expected"), [("-tp 2", ["704"]), ("", [])])
def test_a_service_does_not_inherit_the_gpus_that_its_flags_count_on(flags, expected):
    assert codes(gpus=2, services={"gen": {"command": f"vllm serve m {flags}", "port": 8000}}) == expected
