"""What a user is told of a job that Kueue would never admit. The real Kueue checks the arithmetic."""

import pytest

from harness import own
from quota_objects import GPU, KUEUE, SHIPPED_SETTINGS, cluster_queue, flavor, kube, local_queue, queue, verdicts

LENDER = queue("big", {"nominalQuota": 32, "lendingLimit": 4}, cohortName="all")
BORROWER = queue("research", {"nominalQuota": 16, "borrowingLimit": 8}, cohortName="all")


def codes(*arguments, **keys):
    return [item.code for item in verdicts(*arguments, **keys)]


@pytest.mark.parametrize("target", ["jobset", "batch", "trainer-v2"])
def test_too_many_nodes_are_blamed_with_the_limit_its_line_and_the_queues_that_would_do(here, target):
    (found,) = verdicts(here, own(nodes=3, gpus=8), [*BORROWER, *LENDER], target=target)
    assert (found.code, found.excerpt) == ("MLM560", "nodes: 3")
    assert "asks for 24 GPUs, but the queue 'research' gives at most 20, with all that it may borrow" in found.message
    line = int(found.message.partition("all.yaml:")[2].partition(")")[0])
    assert "nominalQuota: 16" in (here / "quotas/all.yaml").read_text().splitlines()[line - 1]
    assert (
        found.fix
        == "ask for at most 20 GPUs in all: 2 such pods, or 6 in each; or use the queue 'big', which would take it"
    )


def test_one_pod_that_is_too_large_is_blamed_on_its_gpus(here):
    assert [item.excerpt for item in verdicts(here, own(nodes=2, gpus=8), queue("research", 4))] == ["gpus: 8"]


@pytest.mark.parametrize(("nodes", "expected"), [(4, []), (5, ["MLM567"]), (6, ["MLM560"])])
def test_a_job_above_its_own_quota_runs_only_by_borrowing(here, nodes, expected):
    assert codes(here, own(nodes=nodes, gpus=4), [*BORROWER, *LENDER]) == expected


def test_under_strict_fifo_it_says_that_others_wait_too(here):
    (found,) = verdicts(here, own(gpus=8), queue("research", 4, queueingStrategy="StrictFIFO"))
    assert found.message.endswith("and so would all behind it")


def test_a_role_cannot_mix_flavors(here):
    (found,) = verdicts(here, own(nodes=2, gpus=8), queue("research", {"spot": 8, "reserved": 8}))
    assert "one role cannot mix flavors" in found.message


def test_flavors_that_are_for_other_nodes_are_blamed_on_the_gpu_type(here):
    objects = [*queue("research", {"a100": 64}), flavor("a100", nodeLabels={"model": "a100"})]
    gpus = {name: {"nodeSelector": {"model": name}} for name in ("a100", "h100")}
    assert verdicts(here, own(gpus=1, gpu="a100"), objects, gpus=gpus) == []
    (found,) = verdicts(here, own(gpus=1, gpu="h100"), objects, gpus=gpus)
    assert (found.excerpt, "'a100' has other node labels" in found.message) == ("gpu: h100", True)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (None, ["MLM563"]),
        ({}, ["MLM560"]),
        ({"quotaCheckStrategy": "IgnoreUndeclared"}, []),
        ({"excludeResourcePrefixes": ["cpu"]}, []),
        ({"transformations": [{"input": "cpu", "strategy": "Replace", "outputs": {GPU: 1}}]}, []),
        ({"transformations": [{"input": "cpu", "strategy": "Replace", "outputs": {GPU: 2}}]}, ["MLM560"]),
    ],
)
def test_an_uncovered_resource_is_certain_only_once_kueues_settings_are_seen(here, settings, expected):
    seen = [] if settings is None else [SHIPPED_SETTINGS | {"resources": settings}]
    assert codes(here, own(gpus=1, cpu=4), [*queue("research", 8), *seen]) == expected


def test_the_settings_are_read_from_their_config_map(here):
    text = f"apiVersion: config.{KUEUE}\nkind: Configuration\nresources: {{quotaCheckStrategy: IgnoreUndeclared}}\n"
    settings = kube("v1", "ConfigMap", "kueue-manager-config", data={"controller_manager_config.yaml": text})
    assert codes(here, own(gpus=1, cpu=4), [*queue("research", 8), settings]) == []


def test_gpus_by_claim_count_under_the_name_that_the_settings_give_them(here):
    mapped = {"deviceClassMappings": [{"name": GPU, "deviceClassNames": ["gpu.nvidia.com"]}]}
    objects, gpus = (
        [*queue("research", 8), SHIPPED_SETTINGS | {"resources": mapped}],
        {"nvidia": {"dra": {"deviceClass": "gpu.nvidia.com"}}},
    )
    assert [codes(here, own(nodes=nodes, gpus=4), objects, gpus=gpus) for nodes in (2, 3)] == [[], ["MLM560"]]


@pytest.mark.parametrize(
    ("objects", "code", "words"),
    [
        (queue("research", 8, stopPolicy="HoldAndDrain"), "MLM560", "is stopped"),
        ([cluster_queue("research", 8), local_queue("research", stopPolicy="Hold")], "MLM560", "is stopped"),
        (queue("research", 8, namespaceSelector=None), "MLM560", "has no namespaceSelector"),
        (
            queue("research", 8, namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": "x"}}),
            "MLM560",
            "selects other",
        ),
        (queue("reserch", 8), "MLM560", "there is no queue 'research' in the namespace 'lab'"),
        ([cluster_queue("a", 8), local_queue("research", "a", "other")], "MLM563", "there is no queue"),
        ([cluster_queue("a", 8), local_queue("research", "b")], "MLM563", "no such ClusterQueue"),
        ([*queue("research", 8), flavor("other")], "MLM563", "there is no flavor 'any'"),
    ],
)
def test_a_queue_that_takes_nothing(here, objects, code, words):
    (found,) = verdicts(here, own(gpus=1), objects)
    assert (found.code, words in found.message) == (code, True)


def test_labels_of_a_namespace_count_only_if_its_object_is_known(here):
    objects = queue("research", 8, namespaceSelector={"matchLabels": {"team": "vision"}})
    assert codes(here, own(gpus=1), objects) == []
    assert codes(here, own(gpus=1), [*objects, kube("v1", "Namespace", "lab")]) == ["MLM560"]


@pytest.mark.parametrize(
    ("integrations", "expected"), [(None, ["MLM563"]), (["kubeflow.org/pytorchjob"], ["MLM560"]), (["batch/job"], [])]
)
def test_a_kind_that_kueue_may_not_manage_is_in_doubt(here, integrations, expected):
    scheduler = {"kind": "kueue", "defaultQueue": "research"} | ({"integrations": integrations} if integrations else {})
    assert codes(here, own(nodes=2, gpus=8), queue("research", 8), scheduler, "kubeflow-v1") == expected


@pytest.mark.parametrize(("quota", "expected"), [(4, ["MLM560"]), (8, ["MLM566"]), (16, [])])
def test_each_replica_of_a_server_is_admitted_by_itself(here, quota, expected):
    assert codes(here, own(command="serve", serve={"port": 80}, nodes=2, gpus=8), queue("research", quota)) == expected


def test_steps_and_schedules_are_judged_like_any_job(here):
    steps = {"first": {"command": "a"}, "second": {"command": "b", "gpus": 16, "after": ["first"]}}
    for keys in ({}, {"schedule": "0 3 * * *", "deadline": "1h"}):
        found = verdicts(
            here, own(command=None, steps=steps, **keys), queue("research", 8), workflows={"serviceAccount": "argo"}
        )
        assert [(item.code, item.excerpt.strip()) for item in found] == [("MLM560", "gpus: 16")]
