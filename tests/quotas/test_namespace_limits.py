"""What a user is told of ResourceQuotas, LimitRanges and totals. The real API server checks the arithmetic."""

import pytest

from harness import cli, own, save
from quota_objects import GPU, kube, limit_range, queue, resource_quota, save_profile, verdicts

WORKFLOWS = {"workflows": {"serviceAccount": "argo"}}
CHAIN = own(command=None, steps={"train": {"command": "a {{n}}"}, "test": {"command": "b {{n}}", "after": ["train"]}})


def test_a_quota_that_would_run_two_of_three_ranks(here):
    (found,) = verdicts(here, own(nodes=3, gpus=1), [resource_quota({f"requests.{GPU}": 2})], None, "batch")
    assert (found.code, found.excerpt) == ("MLM561", "nodes: 3")
    assert "asks for 3 GPUs, but the ResourceQuota 'team' allows 2 (" in found.message


def test_pods_that_share_out_work_only_run_slower(here):
    pod = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a:1", "resources": {"limits": {GPU: 1}}}]}
    job = kube("batch/v1", "Job", "shards", spec={"parallelism": 3, "completions": 9, "template": {"spec": pod}})
    (found,) = verdicts(here, job, [resource_quota({f"requests.{GPU}": 2})], None)
    assert (found.code, found.excerpt.strip()) == ("MLM566", "parallelism: 3")


def test_a_quota_of_another_namespace_does_not_count_and_one_of_none_does(here):
    assert verdicts(here, own(gpus=4), [resource_quota({f"requests.{GPU}": 2}, "other")], None) == []
    assert verdicts(here, own(gpus=4), [resource_quota({f"requests.{GPU}": 2}, None)], None) != []


def test_following_the_fixes_for_missing_sizes_ends_with_an_admitted_job(here):
    quota, spec = (
        [resource_quota({"requests.cpu": 8})],
        own(code={"git": "https://example.com/a.git", "revision": "a" * 40}),
    )
    (found,) = verdicts(here, spec | {"cpu": 1}, quota, None)
    name = found.message.split("'")[1]
    assert "initContainers" in found.fix
    patch = {"spec": {"initContainers": [{"name": name, "resources": {"requests": {"cpu": 1}}}]}}
    assert [item.fix for item in verdicts(here, spec | {"pod": patch}, quota, None)] == ["set cpu"]
    assert verdicts(here, spec | {"pod": patch, "cpu": 1}, quota, None) == []


def test_a_limit_range_is_blamed_on_the_size_of_the_container_that_breaks_it(here):
    objects = [limit_range({"max": {"memory": "1Gi"}})]
    assert [item.excerpt for item in verdicts(here, own(memory="2Gi"), objects, None)] == ["memory: 2Gi"]
    proxy = {"spec": {"containers": [{"name": "proxy", "image": "a:1", "resources": {"limits": {"memory": "3Gi"}}}]}}
    assert [item.excerpt.strip() for item in verdicts(here, own(memory="1Gi", pod=proxy), objects, None)] == [
        "memory: 3Gi"
    ]


@pytest.mark.parametrize(("keys", "code"), [({}, "MLM565"), ({"fixedSize": True}, "MLM562")])
def test_the_clusters_total_is_certain_only_without_an_autoscaler(here, keys, code):
    gpus = {"h100": {"total": 48}, "a100": {"total": 512}}
    assert verdicts(here, own(nodes=6, gpus=8, gpu="h100"), [], None, gpus=gpus, **keys) == []
    (found,) = verdicts(here, own(nodes=64, gpus=8, gpu="h100"), [], None, gpus=gpus, **keys)
    assert (found.code, found.excerpt, found.fix.partition("; ")[2]) == (code, "nodes: 64", "or set gpu to 'a100'")


def test_an_elastic_job_needs_only_its_least_pods(here):
    spec, keys = (
        own(nodes=8, gpus=8, elastic={"min": 2, "max": 8}),
        {"gpus": {"nvidia": {"total": 16}}, "fixedSize": True},
    )
    assert [item.code for item in verdicts(here, spec, [], None, "kubeflow-v1", **keys)] == ["MLM566"]


def test_the_pod_that_watches_a_step_counts(here):
    spec = CHAIN | {"params": {"n": 1}}
    found = verdicts(here, spec, [resource_quota({"pods": 1})], None, **WORKFLOWS)
    assert ["with the pod that watches the step" in item.message for item in found if item.code == "MLM561"] == [True]
    assert verdicts(here, spec, [resource_quota({"pods": 2})], None, **WORKFLOWS) == []


def test_the_pods_in_which_steps_wait_may_fill_a_quota(here):
    spec = CHAIN | {"sweep": {"n": list(range(6))}}
    (found,) = verdicts(here, spec, [resource_quota({"pods": 6})], None, **WORKFLOWS)
    assert (found.code, "beside the 6 pods in which steps wait" in found.message) == ("MLM568", True)
    assert verdicts(here, spec, [resource_quota({"pods": 7})], None, **WORKFLOWS) == []


def test_argos_own_container_may_lack_the_size_that_a_quota_demands(here):
    spec, quota = CHAIN | {"params": {"n": 1}, "cpu": 1}, resource_quota({"requests.cpu": 8})
    assert [item.code for item in verdicts(here, spec, [quota], None, **WORKFLOWS)] == ["MLM564"]
    assert verdicts(here, spec, [quota, limit_range({"defaultRequest": {"cpu": "100m"}})], None, **WORKFLOWS) == []


def test_jobs_that_have_ended_still_count_as_objects(here):
    spec, quota = own(command="a {{n}}", sweep={"n": [1, 2, 3]}), resource_quota({"count/jobs.batch": 2})
    assert [item.code for item in verdicts(here, spec, [quota], None, "batch")] == ["MLM568"]


@pytest.mark.parametrize(("gpus", "ignored", "is_warned"), [(8, [], False), (16, [], True), (16, ["MLM568"], False)])
def test_a_server_of_the_same_project_never_gives_its_gpus_back(here, gpus, ignored, is_warned):
    save("specs/chat.yaml", own(name="chat", command="serve", serve={"port": 80}, gpus=8))
    save("specs/train.yaml", own(name="train", gpus=gpus, ignore=ignored or None))
    said = cli("validate", "specs", "--profile", save_profile(here, queue("research", 16))).stderr
    assert ("MLM568: the queue 'research' has no room for the job beside the server chat" in said) == is_warned


@pytest.mark.parametrize(
    ("keys", "hard", "fix"),
    [
        ({"nodes": 5, "gpus": 8}, {f"requests.{GPU}": 32}, "ask for at most 32 GPUs in all: 4 such pods, or 6 in each"),
        ({"nodes": 2, "cpu": 40}, {"cpu": 64}, "ask for at most 64 of cpu in all: 1 such pod, or 32 in each"),
        ({"gpus": 8}, {f"requests.{GPU}": 4}, "ask for at most 4 GPUs"),
        ({"gpus": 8}, {f"requests.{GPU}": 0}, "do without GPUs"),
    ],
)
def test_a_fix_says_what_to_write(here, keys, hard, fix):
    (found,) = verdicts(here, own(**keys), [resource_quota(hard)], None)
    assert found.fix == f"{fix}; or have the quota raised"


def test_tensorboard_can_be_given_the_limits_that_a_quota_demands(here):
    quota, keys = [resource_quota({"limits.cpu": 8})], {"cpu": 1, "mounts": {"/logs": {"claim": "logs"}}}
    (found,) = verdicts(here, own(tensorboard={"logdir": "/logs"}, **keys), quota, None)
    assert ("-tensorboard" in found.message, found.fix) == (True, "set cpu")
    assert verdicts(here, own(tensorboard={"logdir": "/logs", "cpu": 1}, **keys), quota, None) == []


def test_an_init_container_that_is_too_large_is_blamed_itself(here):
    pod = {"spec": {"initContainers": [{"name": "a", "image": "a:1", "resources": {"limits": {GPU: 13}}}]}}
    (found,) = verdicts(here, own(gpus=1, pod=pod), [resource_quota({f"requests.{GPU}": 12})], None)
    assert found.excerpt.strip() == f"{GPU}: 13"


def test_what_the_api_server_refuses_is_not_said_again_of_the_queue(here):
    pod = {"spec": {"containers": [{"name": "b", "image": "a:1", "resources": {"requests": {"cpu": 4}}}]}}
    objects = [limit_range({"default": {"cpu": 1}}), *queue("research", 8)]
    assert [item.code for item in verdicts(here, own(pod=pod), objects)] == ["MLM561"]
