"""Jobs that wait for others: their names, and the Workflows that start them."""

import pytest
import yaml

import workflows
from cases import AWKWARD
from harness import (
    TARGETS,
    compiled,
    complaints,
    container_of,
    env_of,
    experiment,
    kubeflow,
    mlapp,
    one,
    own,
    problems,
    rendered,
    role,
    run_names,
    templates,
)
from todays_kinds import KINDS, job
from workflows import awaited_names, created, tasks_of, three_steps, verdict, wrappers
from workflows import profile as profile_in


@pytest.fixture
def argo(tmp_path):
    return {"profile": workflows.profile(tmp_path, target="jobset")}


def stems(names):
    return sorted(name.rpartition("-")[0].removeprefix("job-") for name in names)


def waits(objects):
    """By the name without its hash."""
    return {stems([item["metadata"]["name"]])[0]: stems(awaited_names(item)) for item in wrappers(objects)}


def stream(*specs):
    return yaml.safe_dump_all(specs, sort_keys=False)


TRAIN, EVALUATE = ["train-lr-1", "train-lr-2"], ["evaluate-lr-1", "evaluate-lr-2"]


@pytest.mark.parametrize(
    ("edit", "started", "deleted"),
    [
        ({"evaluate": {"gpus": 2}}, EVALUATE, EVALUATE),
        ({"train": {"nodes": 3}}, EVALUATE + TRAIN, EVALUATE + TRAIN),
        ({"prepare": {"env": {"A": "b"}}}, [*EVALUATE, "prepare", *TRAIN], [*EVALUATE, "prepare", *TRAIN]),
        ({"train": {"run": 2}}, EVALUATE + TRAIN, EVALUATE + TRAIN),
        ({"train": {"sweep": {"lr": [1, 2, 3]}}}, ["evaluate-lr-3", "train-lr-3"], []),
        ({"train": {"retries": 2, "deadline": "1d"}}, [], []),
        ({"prepare": {"done": True}}, [], ["prepare"]),
        ({"done": ["job-prepare", "job-train-lr-1"]}, [], ["prepare", "train-lr-1"]),
    ],
)
def test_an_edit_renames_its_step_and_those_after_it(edit, started, deleted, argo):
    old, new = (set(run_names(spec, **argo)) for spec in (three_steps(), three_steps(**edit)))
    assert (stems(new - old), stems(old - new)) == (started, deleted)


def swept_at_the_top():
    spec = three_steps()
    return spec | {"sweep": spec["steps"]["train"].pop("sweep")}


def test_a_sweep_means_the_same_at_the_top(argo):
    assert run_names(swept_at_the_top(), **argo) == run_names(three_steps(), **argo)


def test_the_order_of_the_steps_in_the_file_does_not_count(argo):
    spec = three_steps()
    assert run_names(spec | {"steps": dict(reversed(spec["steps"].items()))}, **argo) == run_names(spec, **argo)


def test_a_default_that_a_step_cannot_use_does_not_name_it(tmp_path):
    profile = workflows.profile(tmp_path, extends="gke", target="jobset")
    old, new = (set(run_names(three_steps(gpu=gpu), profile=profile)) for gpu in ("h100", "a100"))
    assert stems(old & new) == ["prepare"]


@pytest.mark.parametrize("target", TARGETS)
def test_the_first_step_is_a_job_and_each_branch_waits_for_its_own(target, argo):
    objects = rendered(three_steps(), target=target, **argo)
    expected = dict.fromkeys(TRAIN, ["prepare"]) | {"evaluate-lr-1": TRAIN[:1], "evaluate-lr-2": TRAIN[1:]}  # noqa: RUF024
    assert waits(objects) == expected
    jobs = [item["metadata"]["name"] for item in objects if item["kind"].endswith(("Job", "JobSet"))]
    assert stems(jobs) == ["prepare"]
    assert stems(item["metadata"]["name"] for item in created(objects)) == EVALUATE + TRAIN
    for item in wrappers(objects):
        assert item["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/ssa"] == "IfNotPresent"


def test_a_step_reads_the_name_of_an_earlier_run(argo):
    objects = rendered(three_steps(), **argo)
    commands = {item["metadata"]["name"]: templates(item)[0]["spec"]["containers"][0] for item in created(objects)}
    for workflow in wrappers(objects):
        if "evaluate" in (name := workflow["metadata"]["name"]):
            assert commands[name]["command"][-1] == f"/ckpt/{awaited_names(workflow)[0]}"


def test_a_step_that_uses_no_swept_value_and_waits_for_none_runs_once(argo):
    spec = swept_at_the_top()
    spec["steps"]["report"] = {"after": "prepare", "command": "python report.py"}
    assert stems(run_names(spec, **argo)) == [*EVALUATE, "prepare", "report", *TRAIN]


def test_another_spec_waits_for_a_whole_sweep(argo):
    sweep = own(name="job-train", command="python train.py {{lr}}", sweep={"lr": [1, 2]})
    objects = rendered(stream(own(name="job-best", after=["job-train"]), sweep), **argo)
    assert waits(objects) == {"best": TRAIN}


@pytest.mark.parametrize("first", [experiment("old"), kubeflow()])
def test_any_format_can_be_waited_for(first, argo):
    objects = rendered(stream(first, own(after=["old"])), **argo)
    assert awaited_names(one(objects, "Workflow")) == [one(objects, "JobSet")["metadata"]["name"]]
    assert one(objects, "JobSet") == one(rendered(first, **argo), "JobSet")


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "CronJob"])
def test_an_adopted_job_can_wait(kind, argo):
    objects = rendered(stream(own(name="first"), job(kind, after=["first"])), **argo)
    assert [item["kind"] for item in created(objects)] == [job(kind)["kind"]]


def test_after_a_step_that_is_done_nothing_is_waited_for(argo):
    old, new = (rendered(three_steps(prepare={"done": done}), **argo) for done in (False, True))
    assert waits(new)["train-lr-1"] == []
    assert created(new) == created(old)


def test_without_workflows_the_error_says_how_to_go_on():
    error = problems(three_steps(), "MLM309")[0]
    assert "install Argo Workflows" in error.fix
    assert "--task prepare" in error.fix


def test_one_step_at_a_time_needs_no_workflows_and_keeps_the_names(argo):
    alone = [rendered(three_steps(tasks=[step]), target="jobset") for step in ("prepare", "train", "evaluate")]
    assert sorted(item["metadata"]["name"] for step in alone for item in step) == run_names(three_steps(), **argo)


@pytest.mark.parametrize(
    ("spec", "code", "words"),
    [
        (three_steps(prepare={"after": ["evaluate"]}), "MLM239", "prepare after evaluate after train after prepare"),
        (three_steps(prepare={"after": ["prepare"]}), "MLM239", "prepare after prepare"),
        (three_steps(evaluate={"after": ["trian"]}), "MLM209", "did you mean 'train'"),
        (three_steps(evaluate={"after": ["prepare"]}), "MLM209", "add that step to after"),
        (three_steps(evaluate={"command": "a {{steps.train.name}}"}), "MLM209", "did you mean 'steps.train.run'"),
        *((three_steps(prepare={key: []}), "MLM202", "'after'") for key in ("needs", "dependsOn", "depends_on")),
        (three_steps(train={"namespace": "other"}), "MLM307", "top level"),
        (three_steps(train={"serve": {"port": 80}}), "MLM307", "never ends"),
        (three_steps(train={"nodse": 2}), "MLM202", "nodes"),
        (own(steps=["a"]), "MLM203", "map of named steps"),
        (own(steps={"a": "python a.py"}), "MLM203", "a: {command"),
        (stream(own(name="a", namespace="x"), own(after="a")), "MLM239", "another namespace"),
        (stream(own(name="a", schedule="@daily"), own(after="a")), "MLM239", "never ends"),
        (stream(own(name="a", serve={"port": 80}), own(after="a")), "MLM209", "no job or step 'a'"),
    ],
)
def test_a_mistake_is_one_error(spec, code, words, argo):
    (error,) = (item for item in complaints(spec, **argo) if item.severity == "error")
    assert (error.code, words in f"{error.message} {error.fix}") == (code, True), error


def test_an_embedded_job_is_verified(argo):
    spec = three_steps(evaluate={"pod": {"spec": {"containers": [{"name": "main", "imagePullPolicy": "Often"}]}}})
    assert ["imagePullPolicy" in item.message for item in complaints(spec, **argo)] == [True]


@pytest.mark.parametrize("keys", [{"after": "first"}, {"schedule": "@daily"}])
def test_text_stays_text_through_argo_and_the_kubelet(keys, argo):
    texts = [*AWKWARD, "{{workflow.name}}", "{{=1+1}}", "{{{", "a\n  {{item}}\n\n $$\n", "\\u007b{{", "$"]
    spec = own(env={f"A{index}": text for index, text in enumerate(texts)}, command=["run", *texts])
    spec["pod"] = {"metadata": {"annotations": {"a": "{{workflow.uid}} $(HOME) ${HOME} $$"}}}
    objects = rendered(stream(own(name="first"), spec | keys), **argo)
    (embedded,), (alone,) = templates(created(objects)), templates(rendered(spec, **argo))
    assert embedded["metadata"]["annotations"] == alone["metadata"]["annotations"]
    assert embedded["spec"]["containers"] == alone["spec"]["containers"]
    assert "${" not in yaml.safe_dump(wrappers(objects))


def conditions(*kinds, **status):
    return {"status": {"conditions": [{"type": kind} for kind in kinds], **status}}


@pytest.mark.parametrize(
    ("keys", "item", "expected"),
    [
        ({"target": "batch"}, conditions(failed=3), None),
        ({"target": "batch"}, conditions("Suspended", "FailureTarget", "Failed"), "Failed"),
        ({"target": "batch"}, conditions("SuccessCriteriaMet", "Complete", completionTime="x"), "Succeeded"),
        ({"target": "kubeflow-v1"}, conditions("Created", "Running", "Restarting"), None),
        ({"target": "kubeflow-v1"}, conditions("Created", "Running", "Failed", completionTime="x"), "Failed"),
        ({"target": "kubeflow-v1"}, conditions("Created", "Running", "Succeeded", completionTime="x"), "Succeeded"),
        ({"target": "jobset"}, {"status": {"restarts": 1}}, None),
        ({"target": "jobset"}, {"status": {"terminalState": "Failed"}}, "Failed"),
        ({"target": "trainer-v2"}, {"status": {"terminalState": "Completed"}}, "Succeeded"),
        ({"framework": "ray"}, {"status": {"jobDeploymentStatus": "Retrying", "jobStatus": "FAILED"}}, None),
        ({"framework": "ray"}, {"status": {"jobDeploymentStatus": "Complete", "jobStatus": "STOPPED"}}, "Failed"),
        ({"framework": "ray"}, {"status": {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}}, "Succeeded"),
    ],
)
def test_the_conditions_tell_an_end_from_a_retry(keys, item, expected, argo):
    first = own(name="first", command="python a.py", image="rayproject/ray:2.9.0", **keys)
    wait = next(iter(tasks_of(one(rendered(stream(first, own(after="first")), **argo), "Workflow")).values()))
    assert verdict(wait["resource"], item) == expected


def test_a_step_holds_no_quota_before_its_turn(tmp_path):
    profile = workflows.profile(tmp_path, target="jobset", scheduler={"kind": "volcano", "defaultQueue": "lab"})
    objects = rendered(three_steps(), profile=profile)
    assert "train" not in str([item["metadata"]["name"] for item in objects if item["kind"] == "PodGroup"])
    assert [item["kind"] for item in created(objects) if "train-lr-1" in item["metadata"]["name"]] == [
        "PodGroup",
        "JobSet",
    ]


def test_the_waiting_pods_are_in_no_queue(tmp_path):
    profile = workflows.profile(tmp_path, target="jobset", scheduler={"kind": "kueue", "defaultQueue": "lab"})
    objects = rendered(three_steps(), profile=profile)
    assert all("kueue.x-k8s.io/queue-name" in item["metadata"]["labels"] for item in created(objects))
    assert "kueue" not in str([(item["metadata"], item["spec"]["podMetadata"]) for item in wrappers(objects)])


def app(export="python export.py", **options):
    commands = {"export": export, "prepare": "python prepare.py", "train": "python train.py {{lr}}", "other": "true"}
    tasks = [{"name": name, "resources": [role(command=command)]} for name, command in commands.items()]
    return mlapp(tasks=tasks, options={"name": "job", "sweep": {"lr": [1, 2]}} | options)


def test_the_tasks_of_an_mlapp_run_in_the_order_of_steps(argo):
    steps = ["prepare", "train", "export"]
    assert waits(rendered(app(steps=steps), **argo)) == {
        **{name: ["prepare"] for name in TRAIN},
        **{f"export-lr-{lr}": [f"train-lr-{lr}"] for lr in (1, 2)},
    }
    old, new = (set(run_names(spec, **argo)) for spec in (app(steps=steps), app("python other.py", steps=steps)))
    assert stems(old & new) == ["prepare", *TRAIN]


def test_the_first_task_keeps_the_run_that_it_had_by_itself(argo):
    assert set(run_names(app(tasks=["train"]), **argo)) < set(run_names(app(steps=["train", "export"]), **argo))


def test_a_step_has_the_variables_of_any_job(argo):
    (step,) = created(rendered(stream(own(name="first"), own(after="first", nodes=2)), **argo))
    assert env_of(templates(step)[0]["spec"]["containers"][0]) == env_of(container_of(own(nodes=2), **argo))


def test_a_step_waits_only_for_the_run_that_agrees_in_every_swept_value(tmp_path):
    train = {"sweep": {"lr": [1, 2], "seed": [7, 8]}, "command": "python train.py {{lr}} {{seed}}"}
    evaluate = {"after": ["train"], "sweep": train["sweep"], "command": "python eval.py"}
    objects = rendered(own(command=None, steps={"train": train, "evaluate": evaluate}), profile=profile_in(tmp_path))
    pairs = [(item["metadata"]["name"], awaited_names(item)) for item in wrappers(objects)]
    assert sorted((name[:-9], [other[:-9] for other in awaited]) for name, awaited in pairs) == [
        (f"job-evaluate-lr-{lr}-seed-{seed}", [f"job-train-lr-{lr}-seed-{seed}"]) for lr in (1, 2) for seed in (7, 8)
    ]


def gathering(when, **keys):
    sweep = own(name="train", command="t {{n}}", sweep={"n": [1, 2]}, **keys)
    return yaml.safe_dump_all([sweep, own(name="best", after=[{"job": "train", "when": when}])])


@pytest.mark.parametrize(("target", "keys"), [("batch", {}), ("trainer-v2", {"deadline": "1h"})])
@pytest.mark.parametrize("phase", ["Succeeded", "Failed", "Errored"])
def test_a_step_that_needs_only_an_end_goes_on_after_a_failure_but_not_a_lost_watch(tmp_path, target, keys, phase):
    settings = {"profile": workflows.profile(tmp_path), "target": target}
    for when, is_due in (("ended", phase != "Errored"), ("succeeded", phase == "Succeeded")):
        tasks = workflows.tasks_of(workflows.wrappers(rendered(gathering(when, **keys), **settings))[0])
        waits = [name for name in tasks if name.startswith("after-")]
        create = next(task for name, task in tasks.items() if name.startswith("create-"))
        assert workflows.is_due(create["depends"], dict.fromkeys(waits, "Succeeded") | {waits[-1]: phase}) == is_due
        assert ("been deleted" in tasks[waits[0]]["retryStrategy"]["expression"]) == (when == "ended")


def test_only_the_word_ended_makes_a_new_run(tmp_path):
    settings = {"profile": workflows.profile(tmp_path)}
    plain = gathering("succeeded").replace("- job: train\n  when: succeeded", "- train")
    assert plain != gathering("succeeded")
    assert run_names(plain, **settings) == run_names(gathering("succeeded"), **settings)
    assert run_names(plain, **settings)[0] != run_names(gathering("ended"), **settings)[0]
    assert run_names(gathering("ended", dropped=True), **settings) == run_names(gathering("ended"), **settings)[:1]


@pytest.mark.parametrize("entry", [{"job": "a", "when": "failed"}, {"when": "ended"}, {"job": ["a"]}, ["a"]])
def test_a_broken_wait_is_an_error(entry):
    assert not compiled(yaml.safe_dump_all([own(name="a"), own(after=[entry])])).ok
