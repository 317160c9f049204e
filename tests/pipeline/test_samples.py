"""The specs that define the product's job, and what Submarine itself made of its inputs."""

import json

import pytest

import kubelet
from harness import TARGETS, cli, compiled, env_of, load, one, rendered, templates, working_pods

GPU_SELECTOR = {"nvidia.com/gpu.present": "true"}


def test_the_mlapp_sample(shared, tmp_path):
    result = cli("render", shared / "samples/mlapp-tf-example.yaml")
    objects = load(result.stdout)
    assert result.exit_code == 0
    assert [item["kind"] for item in objects] == ["PersistentVolumeClaim", "Deployment", "Service", "TFJob"]
    assert {item["metadata"]["namespace"] for item in objects} == {"mapp"}
    assert "mlapp-tf-example.yaml:36:16: warning MLM206" in result.stderr
    job = one(objects, "TFJob")
    worker, ps = (job["spec"]["tfReplicaSpecs"][name] for name in ("Worker", "PS"))
    (main,) = worker["template"]["spec"]["containers"]
    assert (worker["replicas"], main["image"], worker["template"]["spec"]["nodeSelector"]) == (
        2,
        "image-gpu",
        GPU_SELECTOR,
    )
    assert main["resources"]["limits"] == {"cpu": "100m", "memory": "1Gi", "nvidia.com/gpu": "1"}
    assert (ps["replicas"], ps["template"]["spec"]["containers"][0]["image"]) == (1, "image-cpu")
    assert not ps["template"]["spec"].keys() & {"nodeSelector", "tolerations"}
    assert job["spec"]["runPolicy"]["schedulingPolicy"] == {"minAvailable": 3}
    cascaded = {"testKey": "testValue", "testModelKey": "testModelValue", "testWorkerKey": "testWorkerValue"}
    assert cascaded.items() <= worker["template"]["metadata"]["labels"].items()
    service = one(objects, "Service")
    assert [(port["port"], port["targetPort"]) for port in service["spec"]["ports"]] == [(80, 8082)]
    assert "testKey" in service["metadata"]["labels"]
    assert "testKey" not in service["spec"]["selector"]
    labels = {"training.kubeflow.org/job-name": "j", "training.kubeflow.org/replica-index": "1"}
    seen = kubelet.start(main, tmp_path, {"labels": labels})
    assert seen["argv"] == ["--log-dir=/workspace/training"]
    expected = {
        "WORKER_NODES": "j-worker-0:2222,j-worker-1:2222",
        "PS_HOSTS": "j-ps-0",
        "REPLICA_INDEX": "1",
        "GPU_COUNT": "1",
    }
    assert (expected | {"PYTHONPATH": "/usr/local:/workspace/lib"}).items() <= seen["env"].items()


def flat(node, path=""):
    if not isinstance(node, dict | list) or path.endswith("command"):
        return {path: node}
    pairs = node.items() if isinstance(node, dict) else ((item.get("name", item.get("key")), item) for item in node)
    return {inner: value for key, item in pairs for inner, value in flat(item, f"{path}.{key}").items()}


EVERY_JOB = {
    "runPolicy.backoffLimit": "moved to where the CRD has it",
    ".backoffLimit": "refused by the CRD here",
    "template.metadata.labels.": "labels reach the pods, and newer Istio reads its opt-out from one",
    "runPolicy.cleanPodPolicy": "no pod outlives the job",
    "securityContext.fsGroup": "an image that is not root can write its logs",
    "enableServiceLinks": "a Service called vllm would set VLLM_PORT",
    "terminationMessagePolicy": "a pod that fails keeps its last words",
}
GPU_JOB = {
    "Worker.template.spec.nodeSelector.": "GPU placement",
    "Worker.template.spec.tolerations.": "GPU placement",
    "mlmanifest-shm": "shared memory for GPU pods",
}


@pytest.mark.parametrize(
    ("name", "deliberate"),
    [
        ("exp-pytorch-dist-mnist", EVERY_JOB),
        ("exp-tf-dist-mnist-gpu", EVERY_JOB | GPU_JOB),
        ("exp-xgboost-double-space", EVERY_JOB | {"xgboost.command": "two blanks make no empty argument"}),
    ],
)
def test_pods_differ_from_upstreams_only_on_purpose(name, deliberate, shared):
    folder = shared / "corpus/submarine"
    # The role is spelt as Kubeflow spells it.
    upstream = json.loads((folder / f"{name}.upstream-output.json").read_text().replace('"Ps"', '"PS"'))
    theirs, ours = flat(upstream["spec"]), flat(one(rendered(folder / f"{name}.json"), upstream["kind"])["spec"])
    different = [path for path in theirs | ours if theirs.get(path) != ours.get(path)]
    assert [path for path in different if not any(reason in path for reason in deliberate)] == []
    assert all(any(reason in path for path in different) for reason in deliberate)
    assert all(ours[path] == [word for word in theirs[path] if word] for path in theirs if path.endswith("command"))


def test_the_experiment_and_its_export_give_the_same_pods(shared):
    export = json.loads((shared / "samples/pytorchjob-export.json").read_text())
    made, imported = (
        one(rendered(shared / "samples" / name), "PyTorchJob")
        for name in ("submarine-experiment.json", "pytorchjob-export.json")
    )
    group = {
        "securityContext": {"fsGroup": 65533, "fsGroupChangePolicy": "OnRootMismatch"},
        "enableServiceLinks": False,
    }
    for pod in templates(made):
        assert pod["spec"]["containers"][0].pop("terminationMessagePolicy") == "FallbackToLogsOnError"
    assert [pod["spec"] for pod in templates(made)] == [pod["spec"] | group for pod in templates(export)]
    assert [role["replicas"] for role in made["spec"]["pytorchReplicaSpecs"].values()] == [1, 2]
    assert imported["spec"] == {
        "pytorchReplicaSpecs": export["spec"]["pytorchReplicaSpecs"],
        "runPolicy": {"backoffLimit": 3},
    }
    assert made["spec"]["runPolicy"] == {"backoffLimit": 3, "cleanPodPolicy": "Running"}
    assert imported["metadata"] == {key: export["metadata"][key] for key in ("name", "namespace", "labels")}
    assert "status" not in imported


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "name",
    [
        "mlapp-tf-example.yaml",
        *(f"submarine-{kind}.json" for kind in ("experiment", "jobspec", "proposal-a", "proposal-b")),
    ],
)
def test_samples_render_on_every_target(name, target, shared):
    assert len(templates(rendered(shared / "samples" / name, target=target))) >= 2


def test_curly_quotes_are_named_with_their_line(shared):
    result = cli("render", shared / "samples/submarine-proposal-b-as-typed.json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "as-typed.json:4:3: error MLM104: not valid JSON: curly quotes" in result.stderr


def test_the_ray_sample(shared):
    result = compiled(shared / "samples/ray-job-definition.json")
    spec = one(load(result.text), "RayJob")["spec"]
    (workers,) = spec["rayClusterSpec"]["workerGroupSpecs"]
    assert workers["replicas"] == 1
    assert workers["template"]["spec"]["containers"][0]["resources"]["limits"] == {
        "cpu": "1",
        "memory": "32Gi",
        "nvidia.com/gpu": "1",
    }
    assert workers["template"]["spec"]["nodeSelector"] == GPU_SELECTOR
    assert "transformers==3.0.2" in load(spec["runtimeEnvYAML"])[0]["pip"]["packages"]
    assert not [text for text in ("****", "/Users/", "/var/folders", "gcs://", "KUBE_") if text in result.text]
    assert all(
        "secretKeyRef" in env_of(pod["spec"]["containers"][0])["AWS_SECRET_ACCESS_KEY"] for pod in working_pods(spec)
    )
    fixes = {item.code: item.fix for item in result.diagnostics if item.severity == "warning"}
    assert "ray.workingDir" in fixes["MLM226"]
    assert "option image" in fixes["MLM227"]
    assert spec["shutdownAfterJobFinishes"] is True
