"""Arrays, and reruns of some of their indexes. Real pods check the pace and the retries."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest

import workflows
from dumps import listed
from harness import (
    TARGETS,
    cli,
    complaints,
    env_of,
    load,
    one,
    own,
    problems,
    rendered,
    run_names,
    save,
    shell,
    templates,
)
from live_objects import created, ended, holding, pod, project, rows
from marking import edit, refuses, succeeds
from mlmanifest.kube.indexes import as_ranges, indexes_in
from quota_objects import GPU, resource_quota, verdicts

BY_LABEL = "metadata.labels['batch.kubernetes.io/job-completion-index']"
BY_MOUNT = {"/in": {"claim": "data", "subPath": "part-{{index}}"}}


def spec(**keys):
    return own(**{"command": "echo {{index}}", "array": {"count": 12, "parallel": 3, "maxFailed": 5}} | keys)


def main_of(item):
    return templates(item)[0]["spec"]["containers"][0]


@pytest.mark.parametrize("target", TARGETS)
def test_it_is_one_indexed_job_on_every_target(target):
    (job,) = rendered(spec(retries=2), target=target)
    fields = ("completionMode", "completions", "parallelism", "backoffLimitPerIndex", "maxFailedIndexes")
    assert (job["kind"], *map(job["spec"].get, fields)) == ("Job", "Indexed", 12, 3, 2, 5)
    assert (env_of(main_of(job))["NNODES"], env_of(main_of(job))["MASTER_ADDR"]) == ("1", "localhost")


@pytest.mark.parametrize(
    ("array", "expected"), [({}, (4, None)), ({"parallel": 9, "maxFailed": 9}, (4, 4)), ({"maxFailed": 0}, (4, 0))]
)
def test_its_bounds_are_kept_within_what_kubernetes_takes(array, expected):
    (job,) = rendered(spec(array={"count": 4} | array))
    assert (job["spec"]["parallelism"], job["spec"].get("maxFailedIndexes")) == expected


def test_the_index_fills_a_command_a_variable_a_mount_and_an_init_container():
    patch = {"spec": {"initContainers": [{"name": "get", "image": "a:1", "args": ["{{index}}"]}]}}
    (job,) = rendered(spec(env={"A": "{{file}}"}, params={"file": "$(x){{index}}"}, mounts=BY_MOUNT, pod=patch))
    main, (first,) = main_of(job), templates(job)[0]["spec"]["initContainers"]
    assert (main["command"], env_of(main)["A"]) == (["echo", "$(MLM_INDEX)"], "$$(x)$(MLM_INDEX)")
    assert (main["volumeMounts"][0]["subPathExpr"], first["args"]) == ("part-$(MLM_INDEX)", ["$(MLM_INDEX)"])
    assert main["env"][0]["name"] == first["env"][0]["name"] == "MLM_INDEX"


def test_the_pace_is_no_part_of_the_name_and_the_count_is():
    assert run_names(spec(array={"count": 12})) == run_names(spec()) != run_names(spec(array={"count": 13}))


def test_without_an_array_index_is_a_parameter_like_any():
    assert main_of(rendered(own(command="echo {{index}}", params={"index": 5}), target="batch"))["command"] == [
        "echo",
        "5",
    ]


def test_it_can_be_swept_scheduled_and_a_step(here):
    assert len(rendered(spec(command="echo {{index}} {{m}}", sweep={"m": ["a", "b"]}))) == 2
    mounts = {"/o": {"claim": "c", "subPath": "{{run.name}}/{{index}}"}}
    cron = one(rendered(spec(schedule="0 2 * * *", deadline="1h", mounts=mounts)), "CronJob")
    assert main_of(cron)["volumeMounts"][0]["subPathExpr"] == "$(MLM_RUN)/$(MLM_INDEX)"
    steps = {"split": {"command": "a"}, "map": {"after": ["split"], "command": "b {{index}}", "array": {"count": 7}}}
    text = json.dumps(one(rendered(own(command=None, steps=steps), profile=workflows.profile(here)), "Workflow"))
    assert "completions: 7" in text


@pytest.mark.parametrize(("quota", "expected"), [(6, []), (2, ["MLM566"]), (1, ["MLM561"])])
def test_the_quota_counts_the_pods_that_run_at_once(here, quota, expected):
    assert [
        item.code for item in verdicts(here, spec(gpus=2), [resource_quota({f"requests.{GPU}": quota})], None)
    ] == expected


def test_no_scheduler_makes_a_gang_of_it(here):
    volcano, kai = (save(f"{kind}.yaml", {"scheduler": {"kind": kind}}) for kind in ("volcano", "kai"))
    assert one(rendered(spec(), profile=volcano), "PodGroup")["spec"]["minMember"] == 1
    assert "kai.scheduler/batch-min-member" not in one(rendered(spec(), profile=kai), "Job")["metadata"]["annotations"]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"nodes": 2}, "beside nodes"),
        ({"framework": "mpi"}, "beside framework: mpi"),
        ({"services": {"a": {"command": "a", "port": 1}}}, "beside services"),
        ({"image": "a:{{index}}"}, "only a pod knows"),
        ({"mounts": {"/in/{{index}}": {"claim": "c"}}}, "only a pod knows"),
        ({"sweep": {"index": [1]}}, "no parameter can have that name"),
        ({"array": {"parallel": 2}}, "count"),
        ({"rerunIndexes": {"job-0123abcd": "3-1"}}, "no list of indexes"),
    ],
)
def test_what_cannot_work_is_refused(keys, words):
    (found,) = (item for item in complaints(spec(**keys)) if item.severity == "error")
    assert words in found.message


@pytest.mark.parametrize("text", ["0-199", "0..199", "{0..199}"])
def test_a_range_in_a_sweep_gets_a_hint(text):
    assert "array: {count: 200}" in problems(own(command="a {{shard}}", sweep={"shard": [text]}), "MLM249")[0].fix
    assert complaints(own(command="a {{layers}}", sweep={"layers": ["0-11", "12-23"]})) == []


def test_indexes_are_read_back_as_they_were_written():
    chance = random.Random(1)
    for indexes in (sorted(chance.sample(range(30), chance.randrange(30))) for _ in range(100)):
        assert indexes_in(as_ranges(indexes)) == indexes
    assert as_ranges([5, 1, 3, 4]) == "1,3-5"


def the_job():
    return load(Path("deploy/jobs/job.yaml").read_text())[-1]


def ended_with(done, failed):
    job = created(the_job()) | {"status": holding("Failed") | {"completedIndexes": done, "failedIndexes": failed}}
    save("live.json", json.dumps(listed([job])))
    return job


def what_runs():
    """The output of each pod of the rendered Job, with what the kubelet would fill in."""
    job, lines = the_job(), []
    for place in map(str, range(job["spec"]["completions"])):
        env = {"JOB_COMPLETION_INDEX": place} | {
            k: v if isinstance(v, str) else place for k, v in env_of(main_of(job)).items()
        }

        def filled(text, env=env):
            return "$".join(part.replace("$(MLM_INDEX)", env.get("MLM_INDEX", "")) for part in text.split("$$"))

        variables = {name: filled(value) for name, value in env.items()} | {"PATH": os.environ["PATH"]}
        lines += shell(*map(filled, main_of(job)["command"]), env=variables).stdout.splitlines()
    return lines


@pytest.mark.parametrize(
    ("keys", "done", "indexes", "pods"),
    [
        ({}, "0-6,8-11", [7], 1),
        ({}, "0-2,4-6,10", [3, 7, 8, 9, 11], 5),
        ({"mounts": BY_MOUNT}, "0-2,4-6,9-11", [3, 7, 8], 9),
    ],
)
def test_a_rerun_of_what_failed_runs_just_the_indexes_that_have_not_succeeded(here, keys, done, indexes, pods):
    command = "echo {{index}} \"$SHARD\" $JOB_COMPLETION_INDEX $(( {{index}} * 2 )) '$( *'"
    project(job=spec(command=command, env={"SHARD": "a  {{index}}-{{index}}"}, **keys))
    ended_with(done, "7")
    succeeds("rerun", "--failed", "--live=live.json")
    assert (what_runs(), the_job()["spec"]["completions"]) == (
        [f"{n} a  {n}-{n} {n} {n * 2} $( *" for n in indexes],
        pods,
    )


def test_status_and_a_second_rerun_speak_of_the_arrays_own_indexes(here):
    project(job=spec())
    succeeds("rerun", "job", "--indexes=3,7-8")
    job = ended_with("0,2", "1")
    (row,) = rows([job, pod(job, 1, state=ended(2))])
    assert row["message"].startswith(
        "2 of 3 indexes of its rerun (3,7-8) have succeeded; failed: 7, as index 7 exited with 2"
    )
    assert row["array"] == {"count": 12, "failedIndexes": "7", "unfinishedIndexes": "7"}
    succeeds("rerun", "--failed", "--live=live.json")
    assert (what_runs(), len(load(Path("specs/job.yaml").read_text())[0]["rerunIndexes"])) == (["7"], 1)


def test_an_array_at_work_says_how_far_it_is_and_whether_an_index_is_lost(here):
    (job,) = project(job=spec())
    status = {"active": 1, "ready": 1, "completedIndexes": "0-3"}
    assert (
        rows([job | {"status": status}, pod(job, 4), pod(job, 5, state=ended())])[0]["message"]
        == "4 of 12 indexes have succeeded"
    )
    assert rows([job | {"status": status | {"failedIndexes": "5"}}])[0]["needsPerson"]


@pytest.mark.parametrize("then", ["edit", "rerun"])
def test_a_later_edit_or_plain_rerun_has_all_the_indexes_again(here, then):
    project(job=spec())
    succeeds("rerun", "job", "--indexes=3")
    if then == "edit":
        edit("specs/job.yaml", "train:1", "train:2")
    succeeds(*{"edit": ["render"], "rerun": ["rerun", "job"]}[then])
    assert what_runs() == list(map(str, range(12)))


def test_an_array_whose_output_or_shards_would_not_match_runs_whole(here):
    project(job=spec(command="echo {{run.name}}/{{index}}"))
    ended_with("0-10", "11")
    assert "would lie in two places" in refuses("MLM6", "rerun", "job", "--indexes=3")
    assert "runs all its indexes" in succeeds("rerun", "--failed", "--live=live.json").stderr
    project(job=spec())
    ended_with("0-10", "11")
    edit("specs/job.yaml", "12", "14")
    succeeds("rerun", "--failed", "--live=live.json")
    assert len(what_runs()) == 14


def test_indexes_that_are_none_of_the_jobs_are_refused(here):
    project(job=spec(), other=own(name="other"))
    assert "no index 12" in refuses("MLM6", "rerun", "job", "--indexes=12")
    assert "no array" in refuses("MLM6", "rerun", "other", "--indexes=1")
    assert cli("rerun", "job", "--indexes=a").exit_code == 2


def test_the_indexes_are_part_of_the_name_and_no_part_of_a_schedule(here):
    project(job=spec())
    succeeds("rerun", "job", "--indexes=1,4")
    first = the_job()["metadata"]["name"]
    edit("specs/job.yaml", "1,4", "1,5")
    succeeds("render")
    assert the_job()["metadata"]["name"] != first
    edit("specs/job.yaml", "array:", "schedule: '@daily'\ndeadline: 1h\narray:")
    succeeds("render")
    assert the_job()["spec"]["jobTemplate"]["spec"]["completions"] == 12


def test_indexes_that_leave_out_a_failed_one_need_force(here):
    project(job=spec())
    ended_with("0,2-3,6-11", "1,4-5")
    assert "the indexes 1,5 have not succeeded" in refuses("MLM6", "rerun", "job", "--indexes=4", "--live=live.json")
    succeeds("rerun", "job", "--indexes=4", "--live=live.json", "--force")
    done = created(the_job()) | {"status": holding("Complete") | {"completedIndexes": "0"}}
    assert rows([done])[0]["message"] == "1 of 1 indexes of its rerun (4) have succeeded"


@pytest.mark.parametrize(
    ("indexes", "patch"),
    [
        ("3,7", {"containers": [{"name": "main", "env": [{"name": "B", "value": "$(SHARD)"}]}]}),
        ("3,7", {"containers": [{"name": "main", "args": ["$(JOB_COMPLETION_INDEX)"]}]}),
        ("3,7", {"initContainers": [{"name": "get", "image": "a:1"}]}),
        (
            "7",
            {
                "containers": [
                    {"name": "main", "env": [{"name": "I", "valueFrom": {"fieldRef": {"fieldPath": BY_LABEL}}}]}
                ]
            },
        ),
    ],
)
def test_whatever_may_learn_the_index_from_kubernetes_gets_the_real_one(here, indexes, patch):
    project(job=spec(env={"SHARD": "{{index}}"}, pod={"spec": patch}))
    succeeds("rerun", "job", f"--indexes={indexes}")
    assert the_job()["spec"]["completions"] == 8


def test_every_container_is_told_the_one_index_that_runs_again(here):
    project(job=spec(pod={"spec": {"initContainers": [{"name": "get", "image": "a:1"}]}}))
    succeeds("rerun", "job", "--indexes=7")
    assert env_of(templates(the_job())[0]["spec"]["initContainers"][0])["JOB_COMPLETION_INDEX"] == "7"


def test_the_plan_of_a_rerun_shows_no_change_of_the_command(here):
    project(job=spec(env={"SHARD": "{{index}}"}))
    shutil.copytree("deploy", "before")
    succeeds("rerun", "job", "--indexes=1,4")
    text = cli("plan", "specs", "-o", "before", "--profile", "cluster.yaml", "-n", "lab").stdout
    assert ("completions" in text, "command" in text, "SHARD" in text) == (True, False, False)
