"""The built-in profiles: their sizes, their networks, Neuron, and what a profile inherits of them."""

import pytest

from harness import (
    cli,
    compiled,
    complaints,
    container_of,
    env_of,
    kubeflow,
    own,
    pod_of,
    problems,
    rendered,
    save,
    templates,
)
from mlmanifest.diagnostics import Report, place_named
from mlmanifest.pipeline.load.profiles import BUILT_IN, load_profile

AWS, AZURE = "eks karpenter eks-auto", "aks aks-auto"
# The largest machine of each type: devices, CPUs and GiB. docs/platform/accelerators.md has the sources.
MACHINES = {
    "gke": {
        "t4 p4 p100": (4, 96, 624),
        "v100": (8, 96, 624),
        "l4": (8, 96, 432),
        "a100": (16, 96, 1360),
        "a100-80gb": (8, 96, 1360),
        "h100 h100-mega": (8, 208, 1872),
        "h200": (8, 224, 2952),
        "b200": (8, 224, 3968),
        "gb200": (4, 140, 884),
        "gb300": (4, 144, 960),
        "rtx-pro-6000": (8, 384, 1440),
        "tpu-v4": (4, 240, 407),
        "tpu-v5e": (8, 224, 384),
        "tpu-v5p": (4, 208, 448),
        "tpu-v6e": (8, 360, 1440),
        "tpu-7x": (4, 224, 992),
    },
    AWS: {
        "t4": (8, 96, 384),
        "t4g": (2, 64, 128),
        "a10g l4 rtx-pro-4500": (8, 192, 768),
        "l40s": (8, 192, 1536),
        "v100": (8, 96, 768),
        "a100 a100-40gb a100-80gb": (8, 96, 1152),
        "h100 h200 b200 rtx-pro-6000": (8, 192, 2048),
        "b300": (8, 192, 4096),
        "radeon-pro-v520": (4, 64, 256),
        "gaudi": (8, 96, 768),
        "trainium": (16, 128, 512),
        "trainium2": (16, 192, 2048),
        "inferentia": (16, 96, 192),
        "inferentia2": (12, 192, 768),
    },
    AZURE: {
        "t4": (4, 64, 440),
        "v100": (8, 40, 672),
        "a10": (2, 72, 880),
        "a100": (8, 96, 900),
        "a100-80gb h100": (8, 96, 1900),
        "h200 mi300x": (8, 96, 1850),
        "gb200 gb300": (4, 128, None),
    },
}
CLOUDS = {profile: sizes for profiles, sizes in MACHINES.items() for profile in profiles.split()}


def types_of(profile):
    report = Report()
    types = load_profile(profile, place_named(profile), report).values["gpus"]
    assert not report.diagnostics
    return types


@pytest.mark.parametrize("profile", CLOUDS)
def test_each_type_has_the_size_of_its_largest_machine(profile):
    machines = {name: size for names, size in CLOUDS[profile].items() for name in names.split()}
    for name, entry in types_of(profile).without("nvidia").items():
        gpus, cpu, gibibytes = machines[name]
        memory = gibibytes and (f"{gibibytes}Gi" if gibibytes % 1024 else f"{gibibytes // 1024}Ti")
        assert (name, *map(entry["node"].get, ("gpus", "cpu", "memory"))) == (name, gpus, str(cpu), memory)


def test_a_pod_of_the_nominal_size_passes_and_a_larger_one_does_not():
    size = {"gpu": "h100", "gpus": 8, "cpu": 208, "memory": "1872Gi"}
    assert rendered(own(**size), profile="gke")
    for more in ({"gpus": 9}, {"cpu": "208001m"}, {"memory": "1873Gi"}):
        assert problems(own(**size | more), "MLM503", profile="gke")


@pytest.mark.parametrize("profile", CLOUDS)
def test_any_nvidia_gpu_has_room_for_machines_that_no_type_names(profile):
    assert rendered(own(gpus=16, cpu=384, memory="4Ti"), profile=profile)
    assert problems(own(gpus=1, cpu=900), "MLM503", profile=profile)


@pytest.mark.parametrize("profile", sorted(BUILT_IN.keys() - {*CLOUDS, "gke-autopilot"}))
def test_a_profile_for_any_hardware_has_no_size(profile):
    assert rendered(own(gpus=72, cpu=900), profile=profile)


@pytest.mark.parametrize(
    ("profile", "gpu", "selector"),
    [
        ("bare", None, None),
        ("generic", None, {"nvidia.com/gpu.present": "true"}),
        ("eks-auto", "h100", {"eks.amazonaws.com/instance-gpu-name": "h100"}),
        ("aks-auto", None, {"karpenter.azure.com/sku-gpu-manufacturer": "nvidia"}),
        ("aks-auto", "h100", {"karpenter.azure.com/sku-gpu-name": "H100"}),
        (
            "karpenter",
            "a100-80gb",
            {"karpenter.k8s.aws/instance-gpu-name": "a100", "karpenter.k8s.aws/instance-gpu-memory": "81920"},
        ),
    ],
)
def test_selectors(profile, gpu, selector):
    assert pod_of(own(gpus=1, gpu=gpu), profile=profile).get("nodeSelector") == selector


@pytest.mark.parametrize("gpu", ["gb200", "gb300", "b200"])
def test_only_arm_types_tolerate_the_arm_taint(gpu):
    keys = [toleration["key"] for toleration in pod_of(own(gpus=4, gpu=gpu), profile="gke")["tolerations"]]
    assert ("kubernetes.io/arch" in keys) == gpu.startswith("gb")


def test_the_assumed_profile_is_noted_once_and_only_where_it_selects(here):
    def notes(*arguments):
        result = cli("validate", "--strict", "--target", "jobset", *arguments)
        assert result.exit_code == 0, result.stderr
        return result.stderr.count("note MLM312")

    specs = [save(f"{name}.yaml", own(name=name, gpus=gpus)) for name, gpus in (("a", 1), ("b", 1), ("c", 0))]
    assert [notes(*specs), notes(specs[2]), notes(*specs, "--profile", "generic")] == [1, 0, 0]


# Fast networks


@pytest.mark.parametrize(
    ("profile", "gpu", "resource", "count"),
    [
        ("eks", "h100", "vpc.amazonaws.com/efa", "32"),
        ("karpenter", "h200", "vpc.amazonaws.com/efa", "16"),  # a p5en has no more
        ("karpenter", "a100", "vpc.amazonaws.com/efa", "4"),
        ("aks", "h100", "rdma/ib", "8"),
    ],
)
def test_rdma_asks_for_the_adapters(profile, gpu, resource, count):
    spec = own(gpu=gpu, gpus=8, nodes=2, rdma=True)
    assert container_of(spec, profile=profile)["resources"]["limits"] == {"nvidia.com/gpu": "8", resource: count}
    assert complaints(spec, profile=profile, target="jobset") == []
    assert problems(spec | {"gpus": 4}, "MLM313", profile=profile)


def test_on_gke_rdma_is_annotations_and_a_note():
    spec = own(gpu="h200", gpus=8, nodes=2, rdma=True)
    pod = templates(rendered(spec, profile="gke"))[0]
    assert '"network": "rdma-7"' in pod["metadata"]["annotations"]["networking.gke.io/interfaces"]
    (container,) = pod["spec"]["containers"]
    assert container["resources"]["limits"] == {"nvidia.com/gpu": "8"}
    assert "/usr/local/gib" in [mount["mountPath"] for mount in container["volumeMounts"]]
    assert 'source /usr/local/gib/scripts/set_nccl_env.sh; exec "$@"' in container["command"]
    assert any("installer of gIB" in note.message for note in problems(spec, "MLM218", profile="gke"))
    assert problems(spec | {"gpu": "h100"}, "MLM307", profile="gke")


# Neuron


@pytest.mark.parametrize("target", ["kubeflow-v1", "trainer-v2", "jobset", "batch"])
def test_neuron_starts_a_process_for_each_core(target):
    spec = own(gpu="trainium", gpus=16, nodes=2, command="torchrun --nproc_per_node=32 train.py")
    objects = rendered(spec, profile="eks", target=target)
    (container,) = templates(objects)[0]["spec"]["containers"]
    assert container["resources"]["limits"] == {"aws.amazon.com/neuron": "16"}
    assert env_of(container)["NPROC_PER_NODE"] == "32"
    assert [item for item in complaints(spec, profile="eks", target=target) if item.code.startswith("MLM7")] == []


def test_neuron_warns_of_a_count_that_the_default_scheduler_cannot_link():
    counts = [count for count in (1, 2, 16) if complaints(own(gpu="trainium", gpus=count), profile="eks")]
    assert counts == [2]


def test_ray_is_not_told_that_neuron_devices_are_gpus():
    spec = own(framework="ray", command="python a.py", gpu="inferentia2", gpus=1, nodes=2)
    assert "num-gpus" not in str(rendered(spec, profile="eks"))


# Profiles that were written before a built-in one grew


def test_a_new_type_is_not_chosen_for_its_resource():
    job = kubeflow(container={"resources": {"limits": {"amd.com/gpu": 1}}})
    assert pod_of(job, profile="eks").keys() & {"nodeSelector", "affinity"} == set()


def test_an_own_type_inherits_nothing_of_a_new_one_with_its_name(here):
    profile = save("p.yaml", {"extends": "gke", "gpus": {"tpu-v5e": {"resource": "google.com/tpu"}}})
    assert "nodeSelector" not in pod_of(own(gpu="tpu-v5e", gpus=4, cpu=900), profile=profile)


@pytest.mark.parametrize(("machine", "is_bounded"), [("p5.48xlarge", True), ("p9.96xlarge", False)])
def test_a_type_that_selects_other_machines_inherits_no_size(machine, is_bounded, here):
    selector = {"node.kubernetes.io/instance-type": machine}
    profile = save("p.yaml", {"extends": "eks", "gpus": {"h100": {"nodeSelector": selector}}})
    assert bool(complaints(own(gpu="h100", gpus=8, cpu=300), profile=profile)) == is_bounded


def test_a_file_keeps_a_name_that_a_new_profile_took(here):
    save("bare", {"namespace": "mine"})
    assert rendered(own(), profile="bare")[0]["metadata"]["namespace"] == "mine"


@pytest.mark.parametrize("word", ["gpu", "auto"])
def test_torchrun_is_not_left_to_count_neuron_cores(word):
    spec = own(gpu="trainium", gpus=16, nodes=2, nprocPerNode=word)
    assert env_of(container_of(spec, profile="eks", target="jobset"))["PET_NPROC_PER_NODE"] == "32"


def test_neuron_devices_by_dra_are_no_gpus_to_ray(here):
    profile = save("p.yaml", {"extends": "eks", "gpus": {"trainium": {"dra": {"deviceClass": "neuron.aws.com"}}}})
    result = compiled(own(framework="ray", command="python a.py", gpu="trainium", gpus=16, nodes=2), profile=profile)
    assert result.ok and "resourceClaims" in result.text and "num-gpus" not in result.text
