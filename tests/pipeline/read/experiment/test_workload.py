"""The Experiment: its keys, its frameworks, its placeholders and its names."""

import json

import pytest
from jsonschema import Draft7Validator

from harness import (
    TARGETS,
    cli,
    compiled,
    complaints,
    container_of,
    env_of,
    experiment,
    mlapp,
    one,
    own,
    pod_of,
    problems,
    rendered,
    role,
    run_names,
    save,
    templates,
)  # fmt: skip

CONTRACT = {"NNODES", "NODE_RANK", "NPROC_PER_NODE", "MASTER_ADDR", "MASTER_PORT"}


@pytest.mark.parametrize("nodes", [1, 3])
@pytest.mark.parametrize("framework", ["pytorch", "jax", "tensorflow", "xgboost", "none"])
@pytest.mark.parametrize("target", TARGETS)
def test_every_pod_can_find_its_place(target, framework, nodes):
    spec = own(framework=framework, nodes=nodes, gpus=2, command="./train")
    assert complaints(spec, target=target) == []
    by_operator = target == "kubeflow-v1" and framework in ("pytorch", "xgboost")
    for template in templates(rendered(spec, target=target)):
        (main,) = template["spec"]["containers"]
        env = env_of(main)
        exported = {"NODE_RANK"} if "export NODE_RANK=$$((MLM_INDEX + 1))" in " ".join(main["command"]) else set()
        assert CONTRACT - env.keys() - exported == ({"MASTER_ADDR", "MASTER_PORT"} if by_operator else set())
        assert (env["NNODES"], env["NPROC_PER_NODE"]) == (str(nodes), "2")
    assert run_names(spec, target=target) == run_names(spec)


@pytest.mark.parametrize(("keys", "count"), [({}, "1"), ({"gpus": 8}, "8"), ({"nprocPerNode": 2}, "2")])
def test_bare_torchrun_is_right(keys, count):
    env = env_of(container_of(own(nodes=2, **keys), target="jobset"))
    assert (env["PET_NPROC_PER_NODE"], env["NPROC_PER_NODE"], env["PET_NNODES"]) == (count, count, "2")
    assert one(rendered(own(**keys)), "PyTorchJob")["spec"]["nprocPerNode"] == count
    assert [complaints(own(nodes=2, **keys), target=target) for target in TARGETS] == [[]] * 4


def test_nothing_is_added_that_was_not_asked_for():
    (job,) = rendered(own(memory="2Gi"), target="batch")
    assert job["spec"]["template"]["spec"].keys() == {"containers", "enableServiceLinks", "restartPolicy"}
    assert container_of(own(memory="2Gi"))["resources"] == {"requests": {"memory": "2Gi"}, "limits": {"memory": "2Gi"}}


def test_ray_counts_its_head_among_the_nodes():
    spec = own(framework="ray", nodes=3, gpus=1, command="python a.py | tee log", ray={"version": "2.53.0"})
    job = one(rendered(spec), "RayJob")["spec"]
    assert [group["replicas"] for group in job["rayClusterSpec"]["workerGroupSpecs"]] == [2]
    assert "pipefail" in job["entrypoint"]
    assert env_of(container_of(spec)).keys() >= CONTRACT
    assert compiled(spec | {"command": "python a.py"}).diagnostics == ()


def test_an_elastic_job_has_workers_only():
    job = one(rendered(own(nodes=2, elastic={"min": 1, "max": 4})), "PyTorchJob")["spec"]
    assert list(job["pytorchReplicaSpecs"]) == ["Worker"]


def test_the_launch_checks_apply():
    assert "remove --nnodes" in problems(own(nodes=2, command="cd /a; torchrun --nnodes 1 a.py"), "MLM703")[0].fix
    assert complaints(own(command="python a.py | tee log\necho done")) == []


def test_the_names_and_parameters_fill_any_text():
    spec = own(
        command=["train", "{{out}}"],
        params={"out": "/ckpt/{{run.name}}"},
        sweep={"n": [2], "tag": ["$(a)"]},
        nodes="{{n}}",
        mounts={"/ckpt": {"storage": "default", "subPath": "{{job.name}}"}},
        labels={"mine": "{{run.name}}"},
        pod={"spec": {"containers": [{"name": "main", "args": ["{{tag}}"]}]}},
    )
    (run,), job = run_names(spec), one(rendered(spec, target="batch"), "Job")
    main = container_of(spec)
    assert (main["command"][-2:], main["args"]) == (["train", f"/ckpt/{run}"], ["$$(a)"])
    assert main["volumeMounts"][0]["subPath"] == "job-n-2-tag-a" == run.rpartition("-")[0]
    assert (job["metadata"]["labels"]["mine"], job["spec"]["completions"]) == (run, 2)
    assert complaints(spec) == []


@pytest.mark.parametrize(("folder", "logdir"), [("sft/{{job.name}}", "/c"), ("sft", "/c/{{run.name}}/logs")])
def test_a_sweep_has_one_tensorboard_above_the_folders_of_its_jobs(folder, logdir):
    mounts = {"/c": {"storage": "default", "subPath": folder}}
    spec = own(command="a {{lr}}", sweep={"lr": [1, 2]}, mounts=mounts, tensorboard={"logdir": logdir})
    (board,) = one(rendered(spec), "Deployment")["spec"]["template"]["spec"]["containers"]
    assert (board["command"][1], board["volumeMounts"][0]["subPath"]) == ("--logdir=/c", "sft")


def test_a_value_is_filled_once():
    spec = own(env={"A": "{{a}}"}, params={"a": "{{b}}", "b": "x"}, command="train {{b}}")
    assert env_of(container_of(spec))["A"] == "{{b}}"


def test_names_are_pinned(here):
    """If this fails, an upgrade would run every Experiment again."""
    save("src/a.py", "print(1)\n")
    full = own(
        command="torchrun /app/a.py --lr {{lr}} --out {{run.name}} | tee {{job.name}}\n",
        nodes=4, gpus=8, memory="1Gi", env={"A": "b"}, files={"/app": "src"}, sweep={"lr": ["1e-5"]}, run=2,
        code={"git": "https://example.com/a.git", "revision": "3f2a9c1"}, pod={"spec": {"hostIPC": True}},
    )  # fmt: skip
    specs = [own(), own(framework="ray"), own(framework="none", command=["a", "b"], name="n" * 70), full]
    assert [name for spec in specs for name in run_names(spec)] == [
        "job-1d9c64c2",
        "job-df586075",
        "nnnnnnnnnnnnnnnnnnnnnnnnnnnnnn-85069d-c49e772a",
        "job-lr-1e-5-6b011130",
    ]


@pytest.mark.parametrize(
    "keys",
    [
        {"nodes": 1, "framework": "pytorch", "run": 1},
        {"command": "torchrun  train.py\n"},
        {"command": ["torchrun", "train.py"]},
        {"retries": 2, "deadline": "1h", "target": "batch", "namespace": "a", "labels": {"a": "b"}},
    ],
)
def test_these_start_no_run(keys):
    assert run_names(own(**keys)) == run_names(own())


@pytest.mark.parametrize(
    "spec",
    [
        own(command="train {{a}} {{b}}"),
        experiment(cmd="train {{a}} {{b}}"),
        mlapp(role(command="train {{a}} {{b}}")),
        {"entrypoint": "train {{a}} {{b}}"},
    ],
)
def test_chosen_combinations_are_those_of_the_grid(spec):
    rows = [{"a": 1, "b": "x"}, {"b": "y", "a": 2}, {"a": 1, "b": "x"}]
    chosen = run_names(spec, options={"sweep": rows})
    assert [name.rpartition("-")[0][-7:] for name in chosen] == ["a-1-b-x", "a-2-b-y"]
    assert set(chosen) < set(run_names(spec, options={"sweep": {"a": [1, 2], "b": ["x", "y"]}}))


def test_a_combination_may_leave_a_parameter_to_params():
    spec = own(command="train {{a}} {{b}}", params={"b": "usual"}, sweep=[{"a": 1}, {"a": 1, "b": "other"}])
    commands = [template["spec"]["containers"][0]["command"] for template in templates(rendered(spec))]
    assert sorted(commands) == [["train", "1", "other"], ["train", "1", "usual"]]


def test_a_target_overrides_the_profile_and_yields_to_the_flag(here):
    profile = save("p.yaml", {"target": "batch"})
    assert rendered(own(target="jobset"), profile=profile)[-1]["kind"] == "JobSet"
    assert rendered(experiment(target="jobset"), profile=profile)[-1]["kind"] == "JobSet"
    assert rendered(own(target="jobset"), target="batch")[-1]["kind"] == "Job"


def test_a_server_has_a_stable_name_and_waits_for_its_model():
    spec = own(name="vllm", command="vllm serve m", serve={"port": 8000, "health": "/health"}, nodes=2, gpus=1)
    deployment, service = (one(rendered(spec), kind) for kind in ("Deployment", "Service"))
    assert (deployment["metadata"]["name"], service["metadata"]["name"]) == ("vllm", "vllm")
    assert (deployment["spec"]["replicas"], deployment["spec"]["strategy"]) == (2, {"type": "Recreate"})
    assert pod_of(spec)["enableServiceLinks"] is False
    assert container_of(spec)["startupProbe"]["httpGet"] == {"path": "/health", "port": 8000}
    assert env_of(container_of(spec))["NNODES"] == "1"
    assert "only to jobs" in problems(spec | {"deadline": "1h"}, "MLM214")[0].message


def test_code_is_the_working_directory():
    code = {"git": "https://example.com/a.git", "revision": "3f2a9c1", "secret": "git-token"}
    pod = pod_of(own(code=code))
    assert pod["containers"][0]["workingDir"] == "/code"
    assert env_of(pod["initContainers"][0])["GIT_TOKEN"] == {"secretKeyRef": {"name": "git-token", "key": "token"}}
    assert compiled(own(code=code)).diagnostics == ()
    assert "'main' can move" in problems(own(code=code | {"revision": "main"}), "MLM238")[0].message


@pytest.mark.parametrize(
    ("keys", "code", "words"),
    [
        ({"gpuz": 1}, "MLM202", "did you mean 'gpu"),
        ({"command": None}, "MLM204", "no command"),
        ({"command": " "}, "MLM204", "no command"),
        ({"image": None}, "MLM204", "no image"),
        ({"nodes": 0}, "MLM203", "nodes"),
        ({"apiVersion": None}, "MLM204", "apiVersion"),
        ({"apiVersion": "mlmanifest.dev/v2"}, "MLM203", "mlmanifest.dev/v1"),
        ({"kind": "Experimnt", "command": "a"}, "MLM203", "Experiment"),
        ({"command": "a {{x}}", "sweep": {"x": [1, -1]}}, "MLM208", "overwrite"),
        ({"sweep": [{"x": 1}]}, "MLM215", "nothing uses"),
        ({"command": "a {{job.nam}}"}, "MLM216", "kept"),
        ({"roles": {"Workers": {"gpus": 1}}}, "MLM209", "no role"),
        ({"code": {"git": "git@example.com:a.git"}}, "MLM204", "code.secret"),
        ({"code": {"git": "https://a:hunter2x@example.com/a.git"}}, "MLM221", "code.secret"),
        ({"command": "# to do\n"}, "MLM204", "no command"),
        ({"command": ["pip install a", "python a.py"]}, "MLM701", "one string"),
        ({"command": "a {{o}} {{x}}", "params": {"o": "/c/{{x}}", "x": 1}}, "MLM216", "not filled again"),
        ({"command": "a ${{ x }}", "params": {"x": 32}}, "MLM241", "remove the $"),
        ({"env": {"PATH": "/x:$PATH"}}, "MLM557", "export PATH"),
        ({"mounts": {"/c": {"claim": "a"}, "/c/": {"claim": "b"}}}, "MLM208", "/c"),
        ({"mounts": {"/code": {"claim": "a"}}, "code": {"git": "https://example.com/a"}}, "MLM208", "/code"),
        ({"mounts": {"/c/": {"claim": "a"}}, "files": {"/c": "a.yaml"}}, "MLM208", "/c"),
        ({"env": {"NNODES": "9"}}, "MLM214", "that value wins"),
    ],
)
def test_a_slip_is_named(keys, code, words, here):
    save("specs/a.yaml", own(**keys))
    (found, *_) = problems(here / "specs", code)
    assert words in f"{found.message} {found.fix}"


def test_katibs_experiment_is_not_ours(here):
    save("specs/a.yaml", own())
    katib = {"apiVersion": "kubeflow.org/v1beta1", "kind": "Experiment", "metadata": {"name": "k"}}
    save("specs/katib.yaml", katib | {"spec": {"maxTrialCount": 1}})
    save("specs/other.yaml", own(apiVersion="example.com/v1"))
    assert [item["kind"] for item in rendered(here / "specs")] == ["PyTorchJob"]


def test_the_schema_serves_editors():
    validator = Draft7Validator(json.loads(cli("schema", "experiment").stdout))
    assert validator.is_valid(own(gpus=8, sweep=[{"lr": 0.1}], files={"/a": "a"}, pod={"spec": {"hostIPC": True}}))
    assert validator.is_valid(own("Defaults", gpu="h100"))
    assert not validator.is_valid(own(gpuz=8))


def test_retire_writes_done_at_the_top_level(project):
    text = "apiVersion: mlmanifest.dev/v1\nkind: Experiment\nname: c # mine\nimage: a\ncommand: t {{x}}\n"
    path = save("specs/c.yaml", f"{text}sweep: [{{x: 1}}, {{x: 2}}, {{x: 3}}]\n")
    cli("render")
    for job in ("c-x-1", "c-x-3"):
        assert cli("retire", job).exit_code == 0
    assert "x-mlmanifest" not in path.read_text()
    assert "name: c # mine" in path.read_text()
    assert [file.name for file in project.glob("deploy/jobs/c*")] == ["c-x-2.yaml"]


def test_tensorboard_reads_the_folder_above_the_swept_one_even_if_its_path_has_the_parameters_name():
    keys = {"sweep": {"seed": [1, 2]}, "mounts": {"/out": {"storage": "default"}}}
    objects = rendered(own(tensorboard={"logdir": "/out/seeds/tb/{{ seed }}"}, **keys))
    assert "--logdir=/out/seeds/tb" in templates(one(objects, "Deployment"))[0]["spec"]["containers"][0]["command"]
