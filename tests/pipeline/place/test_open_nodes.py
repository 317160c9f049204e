"""Pods that are within their type's size, and still find no node of a described cluster."""

import pytest

from clusters import (
    GKE_ARM,
    GKE_SPOT,
    GPU,
    HUGE,
    LARGE,
    codes,
    derive,
    derived,
    gke_node,
    karpenter_pool,
    node,
    operator_node,
)
from harness import own, problems, save
from todays_kinds import job_asking

pytestmark = pytest.mark.usefixtures("here")
MODEL, POOL = (f"cloud.google.com/gke-{key}" for key in ("accelerator", "nodepool"))
SLICE, AMD64 = "nvidia.com/mig-3g.40gb", {"kubernetes.io/arch": "amd64"}
POOLED = [
    gke_node("cpu", "cpu"),
    gke_node("arm", "arm", **GKE_ARM, **LARGE),
    gke_node("cheap", "cheap", **GKE_SPOT, cpu="31"),
    gke_node("l4", "l4", "nvidia-l4", 2, **GKE_SPOT),
    gke_node("h100", "h100", "nvidia-h100-80gb", 8, **HUGE),
]
UNPOOLED = [
    node("cpu"),
    operator_node("whole", "NVIDIA-H100-80GB-HBM3", {GPU: 8}, taints=[GPU], **HUGE),
    operator_node("sliced", "NVIDIA-A100-SXM4-80GB", {SLICE: 8}, taints=[GPU], **LARGE),
]
FOR_GPUS = {"tolerations": [{"key": GPU, "operator": "Exists"}]}
NOT_READY = {"tolerations": [{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}]}


@pytest.mark.parametrize("cluster", [POOLED, UNPOOLED], ids=["pools", "no pools"])
@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (own(cpu=7), []),
        (own(cpu=8), ["MLM317"]),
        (own(memory="64Gi"), ["MLM317"]),
        (own(cpu=8, memory="9Ti"), ["MLM503"]),
        (own(cpu=100, gpu="h100", gpus=1), []),
        (job_asking({"cpu": 100}), ["MLM317"]),
        (job_asking({"cpu": 100}, **NOT_READY), ["MLM317"]),
        (job_asking({"cpu": 100}, **FOR_GPUS), []),
        (job_asking({"cpu": 100, GPU: 0}), []),  # ExtendedResourceToleration does not look at the number
        (job_asking({"cpu": 100}, runtimeClassName="gvisor"), []),
        (job_asking({GPU: 8}, AMD64, **FOR_GPUS), []),
        (job_asking({GPU: 9}, AMD64, **FOR_GPUS), ["MLM317"]),
        (job_asking({"amd.com/gpu": 1}, AMD64), ["MLM321"]),
        (job_asking({"nvidia.com/mig-1g.10gb": 1}), ["MLM321"]),
        (job_asking({"aws.amazon.com/neuron": 1}), ["MLM321"]),
    ],
)
def test_any_cluster(cluster, spec, expected):
    derived(cluster)
    assert [code for code in codes(spec) if code != "MLM565"] == expected  # the total is another matter


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        (own(cpu=31, spot=True), []),
        (own(cpu=32, spot=True), ["MLM317"]),
        (own(gpus=2, spot=True), []),
        (own(gpus=3, spot=True), ["MLM317"]),
        (own(cpu=100, nodePool="h100"), []),
        (own(gpus=1, pod={"spec": {"nodeSelector": {POOL: "cpu"}}}), ["MLM317"]),
        (job_asking({GPU: 1}, {POOL: "cpu"}), ["MLM317"]),
        (job_asking({GPU: 1}, {POOL: "gone"}), ["MLM317"]),
        (job_asking({GPU: 1}, {MODEL: "nvidia-tesla-v100"}, **FOR_GPUS), ["MLM317"]),
        (job_asking({GPU: 1}, {MODEL: "nvidia-h100-80gb"}), []),
        (job_asking({"cpu": 64}, {"kubernetes.io/arch": "arm64"}), []),  # GKE tolerates what a pod selects
    ],
)
def test_a_cluster_of_pools(spec, expected):
    derived(POOLED)
    assert codes(spec) == expected


def test_a_slice_is_not_on_the_nodes_of_another_model():
    derived(UNPOOLED)
    models = ("NVIDIA-A100-SXM4-80GB", "NVIDIA-H100-80GB-HBM3")
    assert [codes(job_asking({SLICE: 1}, {f"{GPU}.product": model}, **FOR_GPUS)) for model in models] == [
        [],
        ["MLM317"],
    ]


def test_the_warning_says_why_each_pool_is_of_no_use():
    derived(POOLED)
    (large,) = problems(own(cpu=32, spot=True), "MLM317", profile="derived.yaml")
    assert large.message.endswith("'cheap' has 31 of cpu")
    (closed,) = problems(job_asking({GPU: 1}, {POOL: "cpu"}), "MLM317", profile="derived.yaml")
    assert "'cpu' has no GPU that it asks for" in closed.message


def test_nodes_that_a_profile_does_not_know_may_take_a_pod():
    assert "allNodesInPools" not in derive([*POOLED, node("stray", **HUGE)]).stdout
    assert "untaintedNode" not in derive([node("cpu"), operator_node("a", "Tesla-T4", {GPU: 4}, **LARGE)]).stdout
    derived([*POOLED, karpenter_pool("any")])
    assert not codes(own(cpu=100))
    written = save("p.yaml", {"gpus": {"l4": {}}, "nodePools": {"cpu": {"node": {"cpu": 1}}}})
    for profile in ("bare", "gke", written):
        assert not codes(own(cpu=100), profile=profile)
        assert not codes(job_asking({"nvidia.com/mig-1g.10gb": 1}), profile=profile)
