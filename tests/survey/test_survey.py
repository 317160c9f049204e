"""What `mlmanifest profile` derives from a dump."""

import pytest

from clusters import (
    CLUSTERS,
    GKE,
    GKE_SPOT,
    GPU,
    HUGE,
    INSTANCE,
    LARGE,
    codes,
    crds,
    daemon_set,
    derive,
    derived,
    gke_node,
    karpenter_pool,
    local_queue,
    namespace,
    node,
    operator_node,
    storage_class,
    thing,
    tpu_node,
)
from harness import cli, container_of, env_of, one, own, pod_of, problems, rendered, templates

pytestmark = pytest.mark.usefixtures("here")
ZONE, RACK = "topology.kubernetes.io/zone", "example.com/rack"
T4 = operator_node("t4", "Tesla-T4", {GPU: 4}, {ZONE: "a", RACK: "r1"})
PROFILE = {"profile": "derived.yaml"}


def tree(api_version, name, *labels):
    return thing(api_version, "Topology", name, spec={"levels": [{"nodeLabel": label} for label in labels]})


def kai_queue(name, **spec):
    return thing("scheduling.run.ai/v2", "Queue", name, spec=spec)


@pytest.mark.parametrize(
    ("shape", "names"),
    [
        ("gke", "nvidia gb200 h100 l4 l4-shared"),
        ("karpenter", "nvidia a100 a100-80gb a10g h100"),
        ("aks", "nvidia a100-80gb h100"),
        ("mig", "nvidia a100-80gb a100-80gb-1g.10gb a100-80gb-2g.20gb a100-80gb-3g.40gb t4 t4-shared"),
    ],
)
def test_types_are_named_as_in_the_built_in_profiles(shape, names):
    assert list(derived(CLUSTERS[shape])["gpus"]) == names.split()
    assert cli("validate", "-", "--profile", "derived.yaml", "--strict", stdin=str(own(gpus=1))).exit_code == 0


def test_all_that_a_full_dump_gives():
    profile = derived(GKE)
    assert {key: profile[key] for key in profile.keys() - {"gpus", "nodePools"}} == {
        "extends": "bare",
        "target": "jobset",
        "namespace": "research",
        "defaultGpu": "nvidia",
        "node": {"cpu": "207310m", "memory": "1826Gi"},
        "allNodesInPools": True,
        "spot": {
            "nodeSelector": {"cloud.google.com/gke-spot": "true"},
            "tolerations": [{"key": "cloud.google.com/gke-spot", "value": "true", "effect": "NoSchedule"}],
        },
        "storage": {
            "default": {"storageClass": "standard-rwx", "accessModes": ["ReadWriteMany"]},
            "standard-rwo": {"storageClass": "standard-rwo", "accessModes": ["ReadWriteOnce"]},
        },
        "scheduler": {"kind": "kueue", "queues": ["training"], "namespaces": ["research"], "defaultQueue": "training"},
        "policy": {"podSecurity": "baseline"},
    }
    # 207410m, less the two DaemonSets that run there.
    assert profile["gpus"]["h100"]["node"] == {"gpus": 8, "cpu": "207160m", "memory": "1826Gi"}


def test_nodes_alone_are_enough_and_it_says_what_it_could_not_know():
    result = derive([T4])
    assert (result.exit_code, result.stderr) == (0, "")
    for words in ("scaled to zero", "no DaemonSets", "no CRDs", "no storage classes", "no namespaces"):
        assert words in result.stdout


def test_a_pool_that_karpenter_can_start_has_room_for_pods_without_gpus():
    assert derive([gke_node("b", "b", "nvidia-l4", 1), karpenter_pool("cpu")]).stderr == ""


def test_the_order_of_the_dump_and_repeats_change_nothing():
    assert derive([*reversed(GKE), *GKE]).stdout == derive(GKE).stdout


def test_passing_taints_are_not_tolerated_and_their_nodes_give_no_size():
    sick = operator_node("sick", "Tesla-T4", {GPU: 8}, taints=["node.kubernetes.io/disk-pressure"], **HUGE)
    assert derived([T4, sick])["gpus"]["t4"] == derived([T4])["gpus"]["t4"] | {"total": 12}


def test_a_daemon_set_takes_nothing_from_a_node_that_it_cannot_reach():
    agent = daemon_set("agent", "1", "0", tolerations=[])
    pools = derived([gke_node("a", "cpu"), gke_node("b", "gpu", "nvidia-l4", 1), agent])["nodePools"]
    assert {name: pool["node"]["cpu"] for name, pool in pools.items()} == {"cpu": "6910m", "gpu": "7910m"}


def test_larger_spot_nodes_get_a_type_of_their_own():
    types = derived([gke_node("a", "a", "nvidia-l4", 1), gke_node("b", "b", "nvidia-l4", 8, **GKE_SPOT, **LARGE)])[
        "gpus"
    ]
    assert [types[name]["node"]["gpus"] for name in ("l4", "l4-spot")] == [1, 8]


def test_a_pool_that_the_gpu_type_leaves_out_is_refused():
    derived(GKE)
    (problem,) = problems(own(gpus=1, nodePool="l4-shared"), "MLM307", **PROFILE)
    assert "gke-nodepool=l4-shared, which no node of 'nvidia' has" in problem.message
    assert rendered(own(gpus=1, nodePool="l4-shared", gpu="l4-shared"), **PROFILE)


def test_a_karpenter_pool_with_no_node_is_still_a_pool():
    spec = {"template": {"spec": {"taints": [{"key": GPU, "effect": "NoSchedule"}]}}}
    assert derived([node("a"), thing("karpenter.sh/v1", "NodePool", "gpu", spec=spec)])["nodePools"]["gpu"] == {
        "nodeSelector": {"karpenter.sh/nodepool": "gpu"},
        "tolerations": [{"key": GPU, "operator": "Exists", "effect": "NoSchedule"}],
    }


@pytest.mark.parametrize("name", ["1", "010", "1e3", "no", "null", "2026-01-01"])
def test_a_name_that_looks_like_another_type_stays_text(name):
    assert derived([gke_node("a", name)])["nodePools"][name]["nodeSelector"] == {"cloud.google.com/gke-nodepool": name}
    assert pod_of(own(nodePool=name), **PROFILE)["nodeSelector"] == {"cloud.google.com/gke-nodepool": name}


# Devices


def test_tpus_get_the_slices_that_exist():
    nodes = [tpu_node("a", "a", "4x4"), tpu_node("b", "b", "2x4", 8), tpu_node("c", "c", "1x1", 1)]
    assert derived(nodes)["gpus"]["tpu-v6e"]["slices"] == ["1x1", "2x4", "4x4"]
    tpu = {"framework": "jax", "command": "python train.py", "gpu": "tpu-v6e", "gpus": 4, "nodes": 4}
    assert pod_of(own(**tpu, slice="4x4"), **PROFILE)["nodeSelector"]["cloud.google.com/gke-tpu-topology"] == "4x4"
    assert problems(own(**tpu | {"nodes": 16}, slice="8x8"), "MLM521", **PROFILE)


@pytest.mark.parametrize(("cores", "processes"), [(128, "128"), (64, "64"), (0, "64")])
def test_neuron_gets_a_process_for_each_core_that_its_node_counts(cores, processes):
    offers = {"aws.amazon.com/neuron": 16, "aws.amazon.com/neuroncore": cores}
    labels = {INSTANCE: "trn2.48xlarge", "eks.amazonaws.com/nodegroup": "trn"}
    derived([node("a", labels, offers, ["aws.amazon.com/neuron"])])
    container = container_of(own(gpu="trainium2", gpus=16), **PROFILE)
    assert container["resources"]["limits"] == {"aws.amazon.com/neuron": "16"}
    assert env_of(container)["NPROC_PER_NODE"] == processes
    assert problems(own(gpu="trainium2", gpus=3), "MLM313", **PROFILE)


def test_gpus_that_only_dra_offers_are_claimed():
    devices = [{"name": f"gpu-{index}", "attributes": {"type": {"string": "gpu"}}} for index in range(4)]
    devices.append({"name": "slice", "attributes": {"type": {"string": "mig"}}})
    spec = {"driver": "gpu.nvidia.com", "nodeName": "a", "devices": devices}
    dra = [
        thing("resource.k8s.io/v1", "DeviceClass", "gpu.nvidia.com"),
        thing("resource.k8s.io/v1", "ResourceSlice", "a", spec=spec),
    ]
    derived([operator_node("a", "NVIDIA-H100-80GB-HBM3", {}), *dra])
    for gpu in ("h100", None):
        claim = one(rendered(own(gpu=gpu, gpus=4), **PROFILE), "ResourceClaimTemplate")
        (request,) = claim["spec"]["spec"]["devices"]["requests"]
        assert (request["exactly"]["deviceClassName"], request["exactly"]["count"]) == ("gpu.nvidia.com", 4)
    assert problems(own(gpus=5), "MLM503", **PROFILE)


def test_a_fast_network_is_asked_for_whole():
    derived(CLUSTERS["karpenter"])
    limits = container_of(own(gpu="h100", gpus=8, rdma=True), **PROFILE)["resources"]["limits"]
    assert limits["vpc.amazonaws.com/efa"] == "32"
    assert problems(own(gpu="h100", gpus=2, rdma=True), "MLM313", **PROFILE)


@pytest.mark.parametrize("prefix", ["rdma", "fabric"])
def test_the_networks_of_gke_are_attached_if_they_have_the_usual_names(prefix):
    offers = {GPU: 8} | {f"networking.gke.io.networks/{prefix}-{index}": 1 for index in range(8)}
    nodes = [node("a", {"cloud.google.com/gke-accelerator": "nvidia-b200"}, offers)]
    spec = own(gpu="b200", gpus=8, rdma=True)
    derived(nodes)
    if prefix == "rdma":
        ours, built_in = (
            templates(rendered(spec, profile=name, target="batch"))[0] for name in ("derived.yaml", "gke")
        )
        assert "host paths" not in derive(nodes).stderr
        assert "host paths" in derive([*nodes, namespace("lab", "baseline")]).stderr
        assert (ours["metadata"], ours["spec"]["volumes"]) == (built_in["metadata"], built_in["spec"]["volumes"])
    else:
        assert "extra networks fabric-0" in derive(nodes).stdout
        assert problems(spec, "MLM307", **PROFILE)


def test_a_network_that_needs_an_annotation_is_mentioned():
    assert (
        "offer nvidia.com/hostdev" in derive([operator_node("a", "Tesla-T4", {GPU: 8, "nvidia.com/hostdev": 8})]).stdout
    )


def test_the_default_store_is_not_a_costly_tier():
    names = ("enterprise-multishare-rwx", "premium-rwx", "standard-rwx")
    classes = [storage_class(name, "filestore.csi.storage.gke.io") for name in names]
    assert derived([T4, *classes])["storage"]["default"]["storageClass"] == "standard-rwx"


# Operators, queues and topologies


@pytest.mark.parametrize("version", ["v2beta1", "v1"])
def test_the_target_for_the_mpi_operator_is_named(version):
    mpi = crds("mpijobs.kubeflow.org")[0] | {"spec": {"versions": [{"name": version}]}}
    text = derive([T4, mpi, *crds("jobsets.jobset.x-k8s.io")]).stdout
    assert ("An MPI job needs target: kubeflow-v1" in text) == (version == "v2beta1")


@pytest.mark.parametrize(
    ("names", "target"),
    [
        (["trainjobs.trainer.kubeflow.org", "jobsets.jobset.x-k8s.io", "pytorchjobs.kubeflow.org"], "trainer-v2"),
        (["jobsets.jobset.x-k8s.io", "pytorchjobs.kubeflow.org"], "jobset"),
        (["trainjobs.trainer.kubeflow.org", "pytorchjobs.kubeflow.org"], "kubeflow-v1"),
        (["certificates.cert-manager.io"], "batch"),
    ],
)
def test_the_target_is_the_best_that_the_crds_allow(names, target):
    assert derived([T4, *crds(*names)])["target"] == target


def test_runtimes_are_listed_and_workflows_only_suggested():
    runtime = thing("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime", "torch-distributed")
    items = [T4, runtime, *crds("workflows.argoproj.io")]
    profile = derived(items)
    assert (profile["runtimes"], "workflows" in profile) == (["torch-distributed"], False)
    assert "add workflows: {serviceAccount: NAME}" in derive(items).stdout


def test_with_no_scheduler_the_topologies_are_the_known_labels():
    assert derived([T4])["topologies"] == {"zone": {"label": ZONE}}


def test_under_kueue_they_are_only_the_levels_that_it_knows():
    items = [T4, local_queue("q", "lab")]
    assert "topologies" not in derived(items)
    assert derived([*items, tree("kueue.x-k8s.io/v1beta2", "t", RACK)])["topologies"] == {"rack": {"label": RACK}}
    pod = templates(rendered(own(nodes=2, gpus=1, topology="rack"), **PROFILE))[0]
    assert pod["metadata"]["annotations"]["kueue.x-k8s.io/podset-required-topology"] == RACK


def test_kai_gets_its_leaf_queues_and_the_topology_that_covers_the_nodes():
    trees = [tree("kai.scheduler/v1alpha1", "a-stale", "old/row"), tree("kai.scheduler/v1alpha1", "live", ZONE, RACK)]
    classes = [thing("scheduling.k8s.io/v1", "PriorityClass", name) for name in ("train", "system-node-critical")]
    profile = derived([T4, kai_queue("lab"), kai_queue("vision", parentQueue="lab"), *trees, *classes])
    queues = {"queues": ["vision"], "defaultQueue": "vision"}
    assert profile["scheduler"] == {"kind": "kai", **queues, "priorities": ["train"], "topology": "live"}
    notes = one(rendered(own(nodes=2, gpus=1, topology="rack"), **PROFILE), "Job")["metadata"]["annotations"]
    assert (notes["kai.scheduler/topology"], notes["kai.scheduler/topology-required-placement"]) == ("live", RACK)


def test_volcano_gets_its_open_queues_and_the_tiers_of_its_hypernodes():
    states = {"root": "Open", "default": "Open", "old": "Closed"}
    queues = [thing("scheduling.volcano.sh/v1beta1", "Queue", name, status={"state": states[name]}) for name in states]
    specs = {"a": {"tier": 1}, "b": {"tier": 1}, "c": {"tier": 2, "tierName": "zone"}}
    tiers = [thing("topology.volcano.sh/v1alpha1", "HyperNode", name, spec=spec) for name, spec in specs.items()]
    profile = derived([T4, *queues, *tiers])
    assert profile["scheduler"] == {"kind": "volcano", "queues": ["default"], "defaultQueue": "default"}
    assert profile["topologies"] == {"tier-1": {"tier": 1}, "zone": {"tier": 2, "label": ZONE}}
    group = one(rendered(own(nodes=2, gpus=1, topology="tier-1"), **PROFILE), "PodGroup")
    assert group["spec"]["networkTopology"]["highestTierAllowed"] == 1


# Namespaces

TEAMS = [T4, namespace("a", "restricted"), namespace("b"), local_queue("qa", "a"), local_queue("qb", "b")]


def test_a_namespace_chooses_its_queues_and_level():
    a, b = (derived(TEAMS, "-n", name) for name in "ab")
    assert (a["namespace"], a["scheduler"]["queues"], a["policy"]) == ("a", ["qa"], {"podSecurity": "restricted"})
    assert (b["namespace"], b["scheduler"]["queues"], b.get("policy")) == ("b", ["qb"], None)
    result = derive(TEAMS, "-n", "c")
    assert (result.exit_code, result.stdout, "MLM310" in result.stderr) == (2, "", True)


def test_on_openshift_a_confined_pod_gets_no_user_of_ours():
    derived([node("a", {"node.openshift.io/os_id": "rhcos"}), namespace("lab", "restricted")])
    context = pod_of(own(mounts={"/out": {"storage": "default"}}), **PROFILE)["securityContext"]
    assert (context["runAsNonRoot"], context.keys() & {"runAsUser", "fsGroup"}) == (True, set())


@pytest.mark.parametrize(
    ("items", "words"),
    [
        (TEAMS, "the namespaces differ in Pod Security"),
        (TEAMS, "serves only its own namespace"),
        ([operator_node("a", "Tesla-T4", {})], "GPUs that are not on offer"),
        ([operator_node("a", "Tesla-T4", {GPU: 1}, ready="False")], "cordoned or not ready"),
        ([operator_node("a", "Tesla-T4", {GPU: 1}, taints=["team=vision"])], "tolerates team=vision"),
        ([node("a", taints=["node-role.kubernetes.io/control-plane"])], "kept for the system"),
        ([node("a", taints=["CriticalAddonsOnly"]), gke_node("b", "b", "nvidia-l4", 1)], "has nowhere to go"),
        ([T4, *crds("localqueues.kueue.x-k8s.io")], "the dump has no queue"),
        ([T4, local_queue("q", "lab"), kai_queue("q")], "queues of kai as well as kueue"),
        ([T4, storage_class("odd", "csi.example.com")], "whether the class 'odd' offers ReadWriteMany"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubt_is_a_warning_and_a_comment_in_a_profile_that_works(items, words):
    result = derive(items)
    assert any("warning MLM311" in line and words in line for line in result.stderr.splitlines()), result.stderr
    assert "# Check: " in result.stdout
    derived(items)
    assert rendered(own(), **PROFILE)


def test_each_type_has_its_total_and_the_profile_says_how_to_add_quotas():
    nodes = [gke_node(name, "gpu", "nvidia-l4", 4) for name in "abc"] + [gke_node("d", "t4", "nvidia-tesla-t4", 1)]
    assert {name: gpu["total"] for name, gpu in derived(nodes)["gpus"].items()} == {"nvidia": 13, "l4": 12, "t4": 1}
    assert "add quotas: [quotas/]" in derive(nodes).stdout
    assert [codes(own(gpu="l4", gpus=4, nodes=nodes)) for nodes in (3, 4)] == [[], ["MLM565"]]
