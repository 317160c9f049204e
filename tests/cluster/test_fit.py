"""Jobs that no node or queue of a described cluster could take, and jobs that one can."""

import json

import pytest

from clusters import (
    GKE_SPOT,
    GPU,
    HUGE,
    LARGE,
    codes,
    derive,
    derived,
    gke_node,
    karpenter_node,
    karpenter_pool,
    local_queue,
    node,
    operator_node,
    tpu_node,
)
from harness import compiled, complaints, kubeflow, own, problems, rendered, save, templates
from todays_kinds import job, job_asking

pytestmark = pytest.mark.usefixtures("here")
PROFILE = {"profile": "derived.yaml"}
MODEL, POOL, SPOT = (f"cloud.google.com/gke-{key}" for key in ("accelerator", "nodepool", "spot"))
CLUSTER = [
    gke_node("cpu", "cpu"),
    gke_node("l4", "l4", "nvidia-l4", 2),
    gke_node("l4-spot", "l4-spot", "nvidia-l4", 8, **GKE_SPOT, **LARGE),
    gke_node("t4", "t4", "nvidia-tesla-t4", 1, **GKE_SPOT),
    gke_node("h100", "h100", "nvidia-h100-80gb", 8, **HUGE),
    tpu_node("tpu", "tpu", "2x4", 8),
]
RAY = {"framework": "ray", "command": "python a.py", "nodes": 3, "gpus": 1}
MPI = {"framework": "mpi", "command": "mpirun a", "nodes": 2, "gpus": 1, "target": "kubeflow-v1"}
TPU = {"framework": "jax", "command": "python a.py", "gpu": "tpu-v6e", "slice": "2x4"}


def adopted(selector, gpus=1, cpu=1, **fields):
    return job_asking({"cpu": cpu} | ({GPU: gpus} if gpus else {}), selector, **fields)


@pytest.mark.parametrize("kind", [RAY, MPI], ids=["ray", "mpi"])
def test_a_coordinator_stays_in_a_pool_of_spot_nodes(kind):
    derived(CLUSTER)
    spec = own(**kind, nodePool="l4-spot", spot=True)
    for pod in templates(rendered(spec, **PROFILE)):
        assert pod["spec"]["nodeSelector"][SPOT] == "true"
        assert "NotIn" not in json.dumps(pod)
    assert codes(spec) == ["MLM406"]


@pytest.mark.parametrize(("gpu", "is_spared"), [("t4", False), ("l4", True)])
def test_a_head_is_spared_only_if_its_type_has_other_nodes(gpu, is_spared):
    derived(CLUSTER)
    assert ("NotIn" in compiled(own(**RAY, gpu=gpu, spot=True), **PROFILE).text) == is_spared


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"gpu": "h100", "gpus": 1, "nodePool": "l4"}, ["MLM307"]),
        ({"gpu": "l4", "gpus": 1, "nodePool": "l4"}, []),
        ({"gpus": 1, "nodePool": "l4"}, []),
        ({"gpu": "h100", "gpus": 1, "spot": True}, ["MLM307"]),
        ({"nodePool": "cpu", "spot": True}, ["MLM307"]),
        ({"gpu": "t4", "gpus": 1, "spot": False}, ["MLM307"]),
        ({"nodePool": "t4", "spot": False}, ["MLM307"]),
        ({"gpu": "t4", "gpus": 1, "nodes": 2}, ["MLM565"]),
        ({"gpu": "l4", "gpus": 1, "nodes": 2}, []),
        ({"gpu": "l4", "gpus": 8}, ["MLM503"]),
        ({"gpu": "l4", "gpus": 8, "spot": True}, []),
        ({"gpu": "l4", "gpus": 8, "nodePool": "l4-spot"}, []),
        ({"gpu": "l4", "gpus": 9, "spot": True}, ["MLM503"]),
        ({"gpu": "t4", "gpus": 2, "spot": True}, ["MLM503"]),
        (TPU | {"gpus": 4, "nodes": 2}, ["MLM521"]),
        (TPU | {"gpus": 8}, []),
        ({"gpu": "amd", "gpus": 1}, ["MLM302"]),
        ({"cpu": 900}, ["MLM503"]),
        ({"cpu": 7}, []),
    ],
    ids=str,
)
def test_combinations(keys, expected):
    derived(CLUSTER)
    assert codes(own(**keys)) == expected


def test_bare_keeps_its_types_until_a_profile_lists_its_own():
    assert not codes(own(gpu="amd", gpus=1), profile=save("p.yaml", {"extends": "bare"}))
    derived([node("cpu")])
    assert (codes(own(gpus=1)), codes(own(gpu="amd", gpus=1))) == (["MLM321"], ["MLM302"])
    assert not codes(own(gpus=0))


def test_a_pool_names_only_types_that_exist():
    assert codes(own(), profile=save("p.yaml", {"nodePools": {"a": {"gpus": ["l5"]}}})) == ["MLM301"]


def test_a_job_on_one_host_must_fit_one_node():
    levels = {"host": {"label": "kubernetes.io/hostname"}}
    profile = save("p.yaml", {"extends": "gke", "target": "jobset", "topologies": levels})
    assert not codes(own(gpu="h100", nodes=2, gpus=4, topology="host"), profile=profile)
    assert codes(own(gpu="h100", nodes=2, gpus=8, topology="host"), profile=profile) == ["MLM503"]


def test_a_queue_serves_only_its_namespaces():
    derived([node("a"), local_queue("q", "lab"), local_queue("q", "twin"), local_queue("r", "other")], "-n", "lab")
    assert [codes(own(namespace=name)) for name in (None, "twin", "other")] == [[], [], ["MLM303"]]
    assert codes(own(), namespace="other") == ["MLM303"]


# Pods that choose their own nodes


@pytest.mark.parametrize("profile", ["derived.yaml", "gke"])
def test_a_pod_that_selects_a_type_has_its_size_and_is_not_changed(profile):
    derived(CLUSTER)
    terms = {"nodeSelectorTerms": [{"matchExpressions": [{"key": MODEL, "operator": "In", "values": ["nvidia-l4"]}]}]}
    affinity = {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}
    l4 = {MODEL: "nvidia-l4"}
    imported = kubeflow(container={"resources": {"limits": {GPU: 16}}}, pod={"nodeSelector": l4})
    for spec in (adopted(l4, gpus=16), adopted(l4, cpu=200), adopted({}, gpus=16, affinity=affinity), imported):
        assert "'l4' offers" in problems(spec, "MLM503", profile=profile)[0].message
    assert not codes(adopted(l4, gpus=2), profile=profile)
    assert rendered(adopted(l4), profile=profile) == rendered(adopted(l4))


def test_a_pod_that_selects_a_pool_has_its_size():
    derived(CLUSTER)
    assert [codes(adopted({POOL: "l4"}, gpus)) for gpus in (2, 3)] == [[], ["MLM503"]]
    assert codes(adopted({POOL: "cpu"}, 0, cpu=8)) == ["MLM503"]


def test_a_pod_that_selects_tainted_nodes_must_tolerate_them():
    derived([node("cpu"), operator_node("a", "Tesla-T4", {GPU: 4}, taints=[GPU])])
    t4 = {f"{GPU}.product": "Tesla-T4"}
    assert codes(adopted(t4)) == ["MLM316"]
    assert codes(adopted(t4, tolerations=[{"key": GPU, "operator": "Exists", "effect": "NoExecute"}])) == ["MLM316"]
    for toleration in ({"operator": "Exists"}, {"key": GPU, "operator": "Exists"}):
        assert not codes(adopted(t4, tolerations=[toleration]))
    assert not complaints(adopted({f"{GPU}.present": "true"}, gpus=64))


def test_a_pod_that_selects_no_type_must_tolerate_some_gpu_node():
    tainted = [node("cpu"), *(operator_node(name, name, {GPU: 4}, taints=[GPU]) for name in ("Tesla-T4", "NVIDIA-L4"))]
    derived(tainted)
    linux = {"kubernetes.io/os": "linux"}
    assert codes(adopted(linux)) == ["MLM316"]
    assert not codes(adopted(linux, 0)) and not codes(adopted(linux, tolerations=[{"operator": "Exists"}]))
    derived([*tainted, operator_node("open", "NVIDIA-A10", {GPU: 4})])
    assert not codes(adopted(linux))


# Karpenter

A10G = karpenter_node("a", "gpu", "g5.xlarge", "a10g", 1, 22888, "spot", cpu="3920m")


@pytest.mark.parametrize(
    ("instances", "expected"), [(None, []), ("g5.xlarge g5.4xlarge", []), ("g5.xlarge", ["MLM503"])]
)
def test_a_running_node_caps_its_type_only_if_its_pool_allows_no_other(instances, expected):
    derived([A10G, karpenter_pool("gpu", instances, taints=[GPU])])
    assert [codes(own(gpu=gpu, gpus=1, cpu=4)) for gpu in ("a10g", None)] == [expected] * 2
    assert [codes(own(gpu=gpu, gpus=9)) for gpu in ("a10g", None)] == [["MLM503"]] * 2


def test_without_its_pools_a_dump_gives_todays_sizes_and_says_so():
    assert "Karpenter may start larger ones" in derive([A10G]).stderr
    derived([A10G])
    assert codes(own(gpu="a10g", gpus=1, cpu=4)) == ["MLM503"]


def test_an_empty_pool_is_not_capped_by_the_nodes_of_another():
    derived([operator_node("a", "Tesla-T4", {GPU: 4}), karpenter_pool("p5", taints=[GPU])])
    assert not codes(own(gpus=8, cpu=100, nodePool="p5"))


@pytest.mark.parametrize("has_fallback", [False, True])
def test_a_type_is_all_spot_only_if_no_pool_may_start_another_node(has_fallback):
    fallback = [karpenter_pool("paid", capacity="on-demand", taints=[GPU])] * has_fallback
    derived([A10G, karpenter_pool("gpu", capacity="spot", taints=[GPU]), *fallback])
    assert codes(own(gpu="a10g", gpus=1, spot=False)) == ["MLM307"] * (not has_fallback)
    assert codes(own(nodePool="gpu", spot=False)) == ["MLM307"]


# Ways round the scheduler


@pytest.mark.parametrize(("kind", "code"), [("kai", "MLM303"), ("volcano", "MLM320"), ("kueue", "MLM320")])
def test_a_priority_class_of_the_pod_itself(kind, code):
    scheduler = {"kind": kind, "defaultQueue": "q", "priorities": ["low"]}
    profile = save("p.yaml", {"target": "jobset", "scheduler": scheduler})
    for name, expected in (("top", [code]), ("low", [])):
        patch = {"priorityClassName": name}
        assert codes(own(pod={"spec": patch}), profile=profile) == expected
        assert codes(adopted({}, **patch), profile=profile) == expected
    trusted = save("t.yaml", {"extends": "p.yaml", "pod": {"spec": {"priorityClassName": "top"}}})
    assert not codes(own(), profile=trusted)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("top", {}, ["MLM303"]),
        ("low", {}, []),
        ("low", {"priority": "low"}, []),
        ("low", {"priority": "mid"}, ["MLM533"]),
    ],
)
def test_the_label_from_which_kai_takes_a_priority(name, options, expected):
    scheduler = {"kind": "kai", "defaultQueue": "q", "priorities": ["low", "mid"]}
    profile = save("p.yaml", {"target": "jobset", "scheduler": scheduler})
    labels = {"priorityClassName": name}
    on_the_job = job("Job", **options)
    on_the_job["metadata"]["labels"] = labels
    server = own(serve={"port": 80}, gpus=1, labels=labels, **options)
    for spec in (
        own(labels=labels, **options),
        own(pod={"metadata": {"labels": labels}}, **options),
        on_the_job,
        server,
    ):
        assert codes(spec, profile=profile) == expected
    assert not codes(own(labels=labels), profile=save("v.yaml", {"scheduler": scheduler | {"kind": "volcano"}}))


@pytest.mark.parametrize(("kind", "label"), [("kai", "kai.scheduler/queue"), ("kueue", "kueue.x-k8s.io/queue-name")])
def test_a_queue_among_the_labels_of_a_patch(kind, label):
    profile = save("p.yaml", {"target": "jobset", "scheduler": {"kind": kind, "defaultQueue": "q"}})
    (found,) = problems(own(pod={"metadata": {"labels": {label: "other"}}}), "MLM531", profile=profile)
    assert found.fix == "write queue: other"


@pytest.mark.parametrize("kind", ["kai", "volcano"])
@pytest.mark.parametrize("name", ["default-scheduler", None])
def test_a_patch_that_leaves_the_scheduler(kind, name):
    values, patch = {"target": "jobset", "scheduler": {"kind": kind}}, {"spec": {"schedulerName": name}}
    assert codes(own(pod=patch), profile=save("p.yaml", values)) == ["MLM532"]
    assert not codes(own(), profile=save("p.yaml", values | {"pod": patch}))
