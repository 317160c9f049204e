"""Each launcher against the job's pods and GPUs. Unless a test says otherwise, there are 2 pods with 2 GPUs each."""

import pytest

from harness import TARGETS, experiment
from launching import assert_mended, found, imported, mpi, submarine, task

APART, TOO_MANY, IDLE = "MLM703", "MLM704", "MLM705"
MACHINES = "--num_machines=2 --num_processes=4 --machine_rank=$RANK --main_process_ip=$MASTER_ADDR"
ACCELERATE = f"{MACHINES} --main_process_port=$MASTER_PORT"
LLAMA = "env FORCE_TORCHRUN=1 NNODES=2 NODE_RANK=$RANK"
FORMATS = {
    "submarine": submarine,
    "mlapp": lambda line: task(line, framework="pytorch"),
    "imported": lambda line: imported("bash", "-c", line),
}
# A wrong line, its code, what the fix says, and the line after that fix.
MISTAKES = [
    ("torchrun --nnodes 1 a.py", APART, "remove --nnodes", "torchrun a.py"),
    ("torchrun --nnode=3:4 a.py", APART, "remove --nnode", "torchrun a.py"),
    ("N=4; torchrun --nnodes $N a.py", APART, "remove --nnodes", "N=4; torchrun a.py"),
    ("PET_NNODES=1 torchrun a.py", APART, "remove PET_NNODES", "torchrun a.py"),
    ("torchrun --standalone --nnodes=1 a.py", APART, "remove --nnodes and --standalone", "torchrun a.py"),
    ("torchrun --rdzv_endpoint localhost:0 a.py", APART, "remove --rdzv_endpoint", "torchrun a.py"),
    ("torchrun --rdzv-backend c10d a.py", APART, "remove --rdzv-backend", "torchrun a.py"),
    ("torchrun --node_rank=0 a.py", APART, "remove --node_rank", "torchrun a.py"),
    ("torchrun --master-addr 127.0.0.1 a.py", APART, "remove --master-addr", "torchrun a.py"),
    ("torchrun --nproc_per_node 8 a.py", TOO_MANY, "--nproc_per_node=2", "torchrun --nproc_per_node=2 a.py"),
    ("CUDA_VISIBLE_DEVICES=1 torchrun --nproc-per-node=2 a.py", TOO_MANY, "CUDA_VISIBLE_DEVICES", "torchrun a.py"),
    ("torchrun --nproc-per-node cpu a.py", TOO_MANY, "--nproc-per-node=2", "torchrun --nproc-per-node=2 a.py"),
    ("torchrun --nproc-per-node=1 a.py", IDLE, "--nproc-per-node=2", "torchrun --nproc-per-node=2 a.py"),
    ("python3 -u a.py", IDLE, "`torchrun` in place of python", "torchrun a.py"),
    ("python prepare.py && python -m a", IDLE, "`torchrun`", "python prepare.py && torchrun -m a"),
    ("torchrun a.py --trainer.num_nodes 1", APART, "num_nodes=2", "torchrun a.py --trainer.num_nodes=2"),
    ("python a.py trainer.num_nodes=2", APART, "`torchrun`", "torchrun a.py trainer.num_nodes=2"),
    ("accelerate launch a.py", APART, f"--multi_gpu {ACCELERATE}", f"accelerate launch --multi_gpu {ACCELERATE} a.py"),
    (
        f"accelerate launch {MACHINES} --machine-rank 0 a.py",
        APART,
        ACCELERATE,
        f"accelerate launch --multi_gpu {ACCELERATE} a.py",
    ),
    (
        f"accelerate launch {MACHINES} --num_processes 2 a.py",
        IDLE,
        "--num_processes 4",
        f"accelerate launch {MACHINES} a.py",
    ),
    (
        f"accelerate launch --use_deepspeed {MACHINES} a.py",
        APART,
        "--deepspeed_multinode_launcher=standard",
        f"accelerate launch --use_deepspeed {ACCELERATE} --deepspeed_multinode_launcher=standard a.py",
    ),
    ("deepspeed a.py", APART, "`torchrun` in place of deepspeed", "torchrun a.py"),
    ("deepspeed --num_nodes 2 a.py", APART, "`torchrun`", "torchrun a.py"),
    ("deepspeed -H hosts --no_ssh --node_rank $RANK a.py", APART, "`torchrun`", "torchrun a.py"),
    ("deepspeed -H hosts --num_gpus 8 a.py", TOO_MANY, "remove --num_gpus", "deepspeed -H hosts a.py"),
    ("cd torchtitan && bash run_train.sh", APART, "torchrun -m torchtitan.train", "torchrun -m torchtitan.train"),
    ("llamafactory-cli train a.yaml", APART, LLAMA, f"{LLAMA} llamafactory-cli train a.yaml"),
    ("NNODES=2 NODE_RANK=0 lmf train a.yaml", APART, LLAMA, f"NNODES=2 NODE_RANK=0 {LLAMA} lmf train a.yaml"),
    ("axolotl train a.yml", APART, "--launcher torchrun", "axolotl train a.yml --launcher torchrun"),
    (
        "axolotl train a.yml --launcher=torchrun -- --rdzv_endpoint $MASTER_ADDR:1",
        APART,
        "--rdzv_id=job",
        "axolotl train a.yml --launcher=torchrun -- --rdzv_id=job --rdzv_endpoint $MASTER_ADDR:1",
    ),
]


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize(("wrong", "code", "advice", "right"), MISTAKES, ids=[row[0] for row in MISTAKES])
def test_a_mistake_is_found_and_its_fix_silences_it(wrong, code, advice, right, form):
    assert_mended(FORMATS[form](wrong), code, advice, FORMATS[form](right))


@pytest.mark.parametrize(
    "line",
    [
        "torchrun --nnodes $PET_NNODES --node_rank ${RANK} --master_addr $MASTER_ADDR a.py",
        "torchrun --nnodes $WORLD_SIZE --nproc-per-node gpu a.py",
        "torchrun --nnodes 1:4 a.py --nnodes 9 --standalone",
        "torchrun --nnodes ${NODES:-1} --nproc-per-node $(nvidia-smi -L | wc -l) a.py",
        "torchrun --rdzv-backend c10d --rdzv-endpoint $MASTER_ADDR:1 --node-rank 0 a.py",
        "torchrun --rdzv-backend c10d $MORE a.py",
        "if [ $RANK = 0 ]; then torchrun --node-rank 0 a.py; else torchrun --node-rank 1 a.py; fi",
        "[ $RANK = 0 ] && exec torchrun --node-rank 0 a.py; torchrun --node-rank 1 a.py",
        "source settings.sh; llamafactory-cli train a.yaml",
        "./start.sh --nnodes 9",
        "./run_train.sh",
        "echo torchrun --nnodes 9 # torchrun --standalone",
        "cat > a.sh <<EOF\ntorchrun --nnodes 9 a.py\nEOF\nsh a.sh",
        "accelerate launch --config_file a.yaml a.py",
        "python prepare.py && ./train.sh",
        "python a.py --tensor-parallel-size 2",
        "CUDA_VISIBLE_DEVICES=0 python a.py",
    ],
)
def test_a_right_or_unknown_command_draws_nothing(line):
    assert [found(spec(line)) for spec in FORMATS.values()] == [[], [], []]


@pytest.mark.parametrize(
    "start",
    [
        "cd /src && exec torchrun",
        "A=1 env -C /src B=2 /opt/bin/torchrun",
        "time nohup timeout -s INT 2h stdbuf -oL torchrun",
        "uv run --with numpy torchrun",
        "conda run -n a --no-capture-output python3.11 -u -m torch.distributed.run",
        "python -m torch.distributed.launch --use_env",
        "set -e\n. /opt/venv/bin/activate\ntorchrun \\\n",
    ],
)
def test_the_launcher_is_seen_through_what_starts_it(start):
    for line in (f"{start} --nnodes 9 a.py", f"sh -lc '{start} --nnodes 9 a.py'"):
        assert [item.code for item in found(submarine(line))] == [APART]


def test_the_kubelet_fills_in_variables_first():
    env = {"env": [{"name": "N", "value": "9"}], "args": ["--nnodes=$(N)", "a.py"]}
    assert {item.code for item in found(imported("torchrun", container=env))} == {APART}
    assert {item.code for item in found(imported("sh", "-c", "N=9; torchrun --nnodes $$N a.py"))} == {APART}


def test_one_pod_may_stand_alone():
    for line in ("torchrun --standalone --nnodes 1 --node-rank 0 a.py", "accelerate launch a.py", "deepspeed a.py"):
        assert found(submarine(line, pods=1)) == []
    wrong, right = (submarine(f"{env} torchtitan/run_train.sh", pods=1) for env in ("", "NGPU=2"))
    assert_mended(wrong, TOO_MANY, "NGPU to 2", right)


def test_roles_with_commands_of_their_own_may_name_their_ranks():
    roles = {
        "Master": {"cmd": "torchrun --node-rank 0 --master-addr localhost a.py", "resources": "gpu=1"},
        "Worker": {"cmd": "torchrun --node-rank 1 a.py", "resources": "gpu=1"},
    }
    assert found(experiment(roles=roles)) == []
    roles["Worker"]["replicas"] = 2
    assert [item.code for item in found(experiment(roles=roles))] == [APART]


@pytest.mark.parametrize("target", TARGETS)
def test_the_number_of_processes_needs_a_launcher_and_changes_world_size(target):
    plain, by_size, right = (
        submarine(line, nprocPerNode=2)
        for line in ("python a.py", "torchrun --nnodes $WORLD_SIZE a.py", "torchrun a.py")
    )
    assert_mended(plain, APART, "`torchrun`", right, target=target)
    assert_mended(by_size, APART, "remove --nnodes", right, target=target)
    assert_mended(submarine("torchrun a.py", nprocPerNode=4), TOO_MANY, "nprocPerNode: 2", right, target=target)


def test_auto_counts_the_cpus_of_the_node_unless_trainer_sets_the_number():
    auto, counted = (imported("torchrun", "a.py", gpus=0, **spec) for spec in ({}, {"nprocPerNode": "2"}))
    for target in ("kubeflow-v1", "jobset", "batch"):
        assert_mended(auto, TOO_MANY, 'spec.nprocPerNode to "2"', counted, target=target)
    assert found(auto, target="trainer-v2") == []
    assert found(imported("torchrun", "--nproc-per-node=auto", "a.py", gpus=0), target="trainer-v2")
    assert found(imported("torchrun", "a.py", container={"resources": {"limits": {"example.com/npu": 1}}})) == []


def test_a_fix_is_in_the_terms_of_the_format():
    flags = ACCELERATE.replace("$RANK", "$(RANK)").replace("$MASTER_ADDR", "$(MASTER_ADDR)")
    flags = "--multi_gpu " + flags.replace("$MASTER_PORT", "$(MASTER_PORT)")
    right = imported("accelerate", "launch", *flags.split(), "a.py")
    assert_mended(imported("accelerate", "launch", "a.py"), APART, flags, right)
    assert_mended(task("torchrun a.py"), APART, "framework: pytorch", task("torchrun a.py", framework="pytorch"))
    assert_mended(task("torchrun a.py", pods=1), IDLE, "=2", task("torchrun --nproc-per-node=2 a.py", pods=1))
    elastic = {"roles": {"Worker": 2}, "elasticPolicy": {"minReplicas": 1, "maxReplicas": 4}}
    wrong, right = imported("accelerate", "launch", "a.py", **elastic), imported("torchrun", "a.py", **elastic)
    assert_mended(wrong, APART, "`torchrun` in place of accelerate", right)


def test_other_frameworks_use_several_gpus_from_one_process():
    assert found(task("python a.py")) == found(submarine("python a.py", framework="TensorFlow")) == []


def test_a_ray_entrypoint_runs_once():
    wrong, right = ({"entrypoint": f"torchrun --nnodes={count} a.py", "runtime_env": {}} for count in (2, 1))
    assert_mended(wrong, APART, "--nnodes=1", right)


@pytest.mark.parametrize(
    ("wrong", "code", "advice", "right"),
    [
        (mpi("mpirun -np 4 a"), TOO_MANY, "slotsPerWorker to 2", mpi("mpirun -np 4 a", slotsPerWorker=2)),
        (mpi("mpirun a"), IDLE, "slotsPerWorker to 2", mpi("mpirun a", slotsPerWorker=2)),
        (mpi("mpirun -N 1 a", slotsPerWorker=2), IDLE, "`-N 2`", mpi("mpirun -N 2 a", slotsPerWorker=2)),
        (mpi("mpiexec -mca a b -x C -n 9 a", gpus=1), TOO_MANY, "`-n 2`", mpi("mpiexec -n 2 a", gpus=1)),
        (mpi("mpirun -np 5 a", gpus=0), TOO_MANY, "to 3", mpi("mpirun -np 5 a", gpus=0, slotsPerWorker=3)),
    ],
)
def test_mpi_ranks_are_compared_with_slots_and_gpus(wrong, code, advice, right):
    assert_mended(wrong, code, advice, right)


@pytest.mark.parametrize("flags", ["--oversubscribe", "--hostfile mine", "-H a:9", "--map-by :OVERSUBSCRIBE"])
def test_mpi_ranks_that_are_placed_otherwise_are_not_counted(flags):
    assert found(mpi(f"mpirun -np 9 {flags} a")) == []
