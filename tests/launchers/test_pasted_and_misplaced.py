"""Commands and settings that every cluster accepts, and that then fail. Each fix is followed, and leaves nothing."""

import pytest

from checking import codes, service
from harness import cli, compiled, complaints, own, save
from todays_kinds import changed, job, pod

pytestmark = pytest.mark.usefixtures("here")
TWO = {"nodes": 2, "gpus": 2}
SERVER = {"gpus": 1, "serve": {"port": 8000}, "mounts": {"/data": {"storage": "default"}}}
MEGATRON = "pretrain_gpt.py --tensor-model-parallel-size"
QUEUE = {"kueue.x-k8s.io/queue-name": "lab"}
ANY_TICKS, DEADLINE = {"spec.concurrencyPolicy": None}, "spec.jobTemplate.spec.activeDeadlineSeconds"
POD = "spec.template.spec"


def said(keys):
    return complaints(save("spec.yaml", own(**keys)), profile="gke", target="jobset")


@pytest.mark.parametrize(
    ("keys", "wrong", "code", "fix", "right"),
    [
        (TWO, "torchrun --nnodes $SLURM_NNODES a.py", "MLM710", "$NNODES", "torchrun --nnodes $NNODES a.py"),
        (
            TWO,
            "torchrun a.py ${SLURM_NODEID:-0}",
            "MLM710",
            "$NODE_RANK",
            "torchrun a.py ${NODE_RANK:-${SLURM_NODEID:-0}}",
        ),
        (TWO, "srun torchrun a.py", "MLM710", "remove srun", "torchrun a.py"),
        (TWO, "torchrun a.py ${SKYPILOT_NODE_RANK}", "MLM710", "$NODE_RANK", "torchrun a.py $NODE_RANK"),
        (TWO, "torchrun a.py $PBS_JOBID", "MLM710", "{{run.name}}", "torchrun a.py {{run.name}}"),
        (TWO, "GLOO_SOCKET_IFNAME=^lo torchrun a.py", "MLM711", "eth0", "GLOO_SOCKET_IFNAME=eth0 torchrun a.py"),
        (TWO, "NCCL_SOCKET_IFNAME=lo torchrun a.py", "MLM711", "eth0", "NCCL_SOCKET_IFNAME=eth0 torchrun a.py"),
        (TWO, f"python {MEGATRON} 2", "MLM703", "torchrun", f"torchrun {MEGATRON} 2"),
        (TWO, f"torchrun {MEGATRON} 8", "MLM704", "divides 4", f"torchrun {MEGATRON} 4"),
        (SERVER, "vllm serve a/b", "MLM572", "HF_HOME to /data/hf", "HF_HOME=/data/hf vllm serve a/b"),
    ],
)
def test_a_command(keys, wrong, code, fix, right):
    assert [(item.code, fix in item.fix) for item in said(keys | {"command": wrong})] == [(code, True)]
    assert said(keys | {"command": right}) == []


@pytest.mark.parametrize(
    "command",
    [
        "torchrun --nnodes ${SLURM_NNODES:-2} a.py",
        "# srun was here\ntorchrun a.py",
        "for i in 1 2; do if ssh a true; then break; fi; done\ntorchrun a.py",
    ],
)
def test_a_command_that_only_looks_wrong(command):
    assert said(TWO | {"command": command}) == []
    assert codes(job("Job", {"template": pod(command=["bash", "-c", command.replace("torchrun", "python")])})) == []


@pytest.mark.parametrize(
    ("command", "wrong", "right"),
    [
        ("bash /app/file", "torchrun --standalone a.py", "torchrun a.py"),
        ("/app/file", "#!/bin/sh\ntorchrun a.py $SLURM_NODEID", "#!/bin/sh\ntorchrun a.py $NODE_RANK"),
    ],
)
def test_a_mounted_script_is_read_and_blamed(command, wrong, right):
    keys = TWO | {"command": command, "files": {"/app/file": "run.sh"}}
    save("run.sh", wrong)
    assert [item.file for item in said(keys)] == ["run.sh"]
    save("run.sh", right)
    assert said(keys) == []


def test_a_servers_mounted_settings_are_read():
    keys = {"command": "vllm serve /m --config /c.yaml", "files": {"/c.yaml": "c.yaml"}, "serve": {"port": 8000}}
    save("c.yaml", {"tensor-parallel-size": 2})
    assert [item.code for item in said(keys | {"gpus": 1})] == ["MLM704"]
    assert said(keys | {"gpus": 2}) == []


def test_several_nodes_of_a_type_with_a_fast_network_get_a_note():
    def notes(**keys):
        return [item.code for item in compiled(own(gpu="h200", gpus=8, **keys), profile="gke").diagnostics]

    assert ["MLM324" in notes(**keys) for keys in ({"nodes": 2}, {}, {"nodes": 2, "rdma": False})] == [
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(
    ("kind", "wrong", "code", "right"),
    [
        ("Job", {"metadata.annotations": QUEUE}, "MLM531", {"metadata.labels": QUEUE}),
        ("JobSet", {"metadata.annotations": QUEUE}, "MLM531", {"metadata.labels": QUEUE}),
        ("Job", {"metadata.labels": {"kueue.x-k8s.io/queue": "lab"}}, "MLM531", {"metadata.labels": QUEUE}),
        ("CronJob", ANY_TICKS, "MLM573", ANY_TICKS | {"spec.suspend": True}),
        ("CronJob", ANY_TICKS | {DEADLINE: 90_000}, "MLM573", ANY_TICKS | {DEADLINE: 80_000}),
        ("Job", {"metadata.annotations": {"argocd.argoproj.io/sync-options": "Replace=true"}}, "MLM250", {}),
        (
            "Job",
            {"spec.template": pod(gpus=0, command=["torchrun", "--standalone", "--nproc-per-node=1", "a.py"])}
            | {f"{POD}.nodeSelector": {"cloud.google.com/gke-accelerator": "nvidia-l4"}},
            "MLM571",
            {f"{POD}.nodeSelector": {"cloud.google.com/gke-accelerator": "nvidia-l4"}},
        ),
        (
            "RayJob",
            {"spec.entrypoint": "cd a && python b.py"},
            "MLM702",
            {"spec.entrypoint": "bash -ec 'cd a; python b.py'"},
        ),
    ],
)
def test_a_setting(kind, wrong, code, right):
    assert codes(changed(job(kind), wrong)) == [code]
    assert codes(changed(job(kind), right)) == []


def test_a_rendezvous_needs_a_pods_own_name():
    def meeting_at(host):
        command = ["torchrun", "--nnodes=2", "--rdzv-backend=c10d", f"--rdzv-endpoint={host}:29500", "a.py"]
        spec = {"parallelism": 2, "completions": 2, "completionMode": "Indexed", "template": pod(command=command)}
        return changed(job("Job", spec), {"spec.template.metadata.labels": {"app": "fit"}, f"{POD}.subdomain": "fit"})

    assert codes([meeting_at("fit"), service()]) == ["MLM712"]
    assert codes([meeting_at("fit-0.other"), service(clusterIP="None")]) == ["MLM712"]
    assert codes([meeting_at("fit-0.fit"), service(clusterIP="None")]) == []
    assert codes([meeting_at("fit-0.fit"), service(clusterIP="None", selector={"job-name": "old"})]) == ["MLM712"]
    assert codes([meeting_at("old-0.fit"), service(clusterIP="None", selector={"job-name": "fit"})]) == ["MLM712"]
    assert codes([changed(meeting_at("fit-0.fit"), {"spec.completionMode": None})]) == ["MLM712"]


@pytest.mark.parametrize(
    ("keys", "fix"),
    [({"parallelism": 4}, "write nodes"), ({"roles": {"vllm": {"command": "a"}}}, "under services")],
)
def test_an_unknown_key_is_told_what_to_write(keys, fix):
    assert [fix in item.fix for item in said(keys)] == [True]


def test_each_public_mistake_is_diagnosed_and_its_twin_is_not(shared):
    def is_silent(path):
        flags = path.read_text().partition("flags:")[2].splitlines()[0].partition("(")[0].split()
        return cli("validate", "--strict", path, *flags).exit_code == 0

    mistakes, noise = (sorted((shared / "faults" / name).glob("*.yaml")) for name in ("commands", "noise"))
    assert [path.name for path in mistakes if is_silent(path) != (".ok." in path.name)] == []
    assert [path.stem for path in noise if not is_silent(path)] == [
        "blank-after-backslash",
        "harmful-fix",
        "misplaced-field",
    ]
