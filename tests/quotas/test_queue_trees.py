"""The queues of Volcano and KAI. The expected values follow from their published source; neither was run."""

import pytest

from harness import own
from quota_objects import GPU, kube, verdicts

OPEN = {"quota": -1, "limit": -1}


def volcano(name="research", status=None, **spec):
    return kube("scheduling.volcano.sh/v1beta1", "Queue", name, spec=spec, status=status or {})


def kai(name="research", gpu=OPEN, parent=None, **others):
    resources = {key: value for key, value in ({"gpu": gpu, "cpu": OPEN, "memory": OPEN} | others).items() if value}
    return kube(
        "scheduling.run.ai/v2",
        "Queue",
        name,
        spec={"resources": resources} | ({"parentQueue": parent} if parent else {}),
    )


@pytest.mark.parametrize("target", ["jobset", "batch", "trainer-v2", "kubeflow-v1"])
@pytest.mark.parametrize(
    ("scheduler", "cap"),
    [("volcano", lambda n: volcano(capability={GPU: n})), ("kai", lambda n: kai(gpu={"quota": n, "limit": n}))],
)
def test_a_gang_must_fit_its_queues_cap(here, scheduler, cap, target):
    assert verdicts(here, own(nodes=2, gpus=8), [cap(16)], scheduler, target) == []
    (found,) = verdicts(
        here, own(nodes=2, gpus=8), [cap(15), cap(16) | {"metadata": {"name": "big"}}], scheduler, target
    )
    assert (found.code, found.excerpt) == ("MLM560", "nodes: 2")
    assert (
        found.fix
        == "ask for at most 15 GPUs in all: 1 such pod, or 7 in each; or use the queue 'big', which would take it"
    )


@pytest.mark.parametrize(
    ("objects", "plugins", "expected"),
    [
        ([volcano(capability={"cpu": 0})], None, []),
        ([volcano(capability={"cpu": 7})], None, ["MLM560"]),
        ([volcano(capability={GPU: 0})], None, ["MLM560"]),
        ([volcano(capability={GPU: 0})], ["gang"], []),
        ([volcano(status={"state": "Closed"})], None, ["MLM560"]),
        ([volcano(), volcano("below", parent="research")], None, ["MLM560"]),
        ([volcano(parent="top"), volcano("top", capability={GPU: 8})], None, ["MLM563"]),
        ([volcano(parent="top"), volcano("top", capability={GPU: 8})], ["gang", "capacity"], ["MLM560"]),
        ([volcano(parent="top"), volcano("top", capability={GPU: 8})], ["gang", "proportion"], []),
        ([volcano(deserved={GPU: 8})], ["gang", "capacity"], ["MLM567"]),
        ([volcano(), volcano("other", guarantee={"resource": {GPU: 9}})], None, ["MLM563"]),
        ([volcano(), volcano("other", guarantee={"resource": {GPU: 8}})], None, []),
        ([volcano("other")], None, ["MLM560"]),
    ],
)
def test_volcano(here, objects, plugins, expected):
    scheduler = {"kind": "volcano", "defaultQueue": "research"} | ({"plugins": plugins} if plugins else {})
    found = verdicts(here, own(nodes=2, gpus=8, cpu=4), objects, scheduler, gpus={"nvidia": {"total": 24}})
    assert [item.code for item in found] == expected


SHARE = kai(gpu={"quota": 8, "limit": 16})


@pytest.mark.parametrize(
    ("objects", "keys", "expected"),
    [
        ([SHARE], {}, ["MLM567"]),
        ([SHARE], {"priority": "build"}, ["MLM563"]),
        (
            [SHARE, kube("scheduling.k8s.io/v1", "PriorityClass", "urgent", value=100)],
            {"priority": "urgent"},
            ["MLM560"],
        ),
        ([SHARE, kube("scheduling.k8s.io/v1", "PriorityClass", "build", value=99)], {"priority": "build"}, ["MLM567"]),
        ([SHARE], {"labels": {"kai.scheduler/preemptibility": "non-preemptible"}}, ["MLM560"]),
        ([SHARE], {"serve": {"port": 80}, "command": "serve"}, ["MLM566"]),
        ([kai(parent="top"), kai("top", {"quota": 8, "limit": 8})], {}, ["MLM560"]),
        ([kai(cpu=None)], {}, []),
        ([kai(cpu=None)], {"cpu": 1}, ["MLM560"]),
        ([kai(cpu={"quota": 0, "limit": 8000})], {"cpu": 4}, []),
        ([kai(cpu={"quota": 0, "limit": 7999})], {"cpu": 4}, ["MLM560"]),
        ([kai(memory={"quota": 0, "limit": 2000})], {"memory": "1G"}, []),
        ([kai(memory={"quota": 0, "limit": 2000})], {"memory": "1Gi"}, ["MLM560"]),
    ],
)
def test_kai(here, objects, keys, expected):
    assert [item.code for item in verdicts(here, own(nodes=2, gpus=8, **keys), objects, "kai")] == expected


def test_only_queues_that_take_jobs_are_suggested(here):
    objects = [volcano("old", {"state": "Closed"}), volcano("org"), volcano("prod", parent="org")]
    assert [item.fix for item in verdicts(here, own(queue="nope"), objects, "volcano")] == ["use one of: prod"]
