"""Inputs that a plain test and a test against the API server both use."""

import pytest

from harness import ROOT, experiment, kubeflow, mlapp, own, role

AWKWARD = [
    *("yes", "n", "Y", "off", "~", "null", "010", "089", "0o10", "0x1F", "0b11", "1_000", "1e-4", "1234e56"),
    *("1.10", ".5", "-.inf", ".NaN", "12:30", "2024-01-01", "=", "<<", "-", "?", "1Gi"),
    *(
        "a: b # c",
        "{{ x }}",
        "$(HOME)",
        "pa$$word",
        "$$$(A)$",
        "${A[@]}",
        "`id`",
        'it\'s "so"',
        "\\n",
        "*a",
        "&a",
        "!a",
        "%a",
    ),
    *("", " ", " a ", "a\n", "a\nb", "a\n\n", "\na", " a\nb", "a \nb", "a\n---\nb", "a\n# b\n c\n", "a\r\nb", "\ta"),
    *(
        "\x01\x1b[0m\x7f",
        "\x85",
        "\u2028",
        "\ufeff",
        "\xa0",
        "\U0001f680 caf\xe9",
        "\u201cq\u201d",
        "__bound_0__",
        "x" * 2000,
    ),
]

GOLDEN_CASES = sorted(path for path in (ROOT / "golden").iterdir() if path.is_dir())
every_golden_case = pytest.mark.parametrize("case", GOLDEN_CASES, ids=lambda path: path.name)

POD_OPTIONS = {
    "env": {"A": "$(x)"},
    "secrets": {"B": {"name": "b"}},
    "mounts": {"/s": {"storage": "s"}, "/c": {"configMap": "c"}},
    "shm": "1Gi",
    "nodePool": "big",
    "pod": {"spec": {"containers": [{"name": "main", "tty": True}]}},
}
POD_OPTIONS_PROFILE = {
    "extends": "gke",
    "nodePools": {"big": {"nodeSelector": {"pool": "big"}}},
    "storage": {"s": {"existingClaim": "c"}},
}

CLUSTERS = ROOT / "examples/gitops/clusters"
LLM = ROOT / "examples/llm-finetune.yaml"
EVERY_FORMAT = [
    own(),
    experiment(),
    mlapp(role()),
    {"entrypoint": "x"},
    kubeflow(),
    mlapp(uix=[role("ui")]),
    {"meta": {"name": "nb"}, "environment": {"image": "i"}},
]

VOLUME_SOURCES = {
    "a": {"clusterStorage": "team/one"},
    "b": {"clusterStorage": "team/one", "mountPath": "/abs"},
    "c": {"persistentStorage": {"storageName": "disk", "size": "3Gi"}},
    "d": {"datasetFS": {"workspace": "w", "dataset": "faces", "version": "1.0"}},
    "e": {"dataset": {"workspace": "w", "dataset": "cats"}},
    "f": {"model": {"workspace": "w", "model": "m", "version": "2"}},
    "g": {"s3bucket": {"bucket": "raw"}},
    "h": {"persistentVolumeClaim": {"claimName": "mine"}},
    "i": {"hostPath": {"path": "/fast"}},
    "j": {"flexVolume": {"driver": "example.com/fs"}},
    "k-2": {"gitRepo": {"repository": "git@example.com:a/b.git"}},
}
EVERY_VOLUME = mlapp(
    role(default_volume_mapping=True),
    default_mount_path="/w",
    default_read_only=True,
    volumes=[{"name": name, **source} for name, source in VOLUME_SOURCES.items()],
)

RAY_DRIVER = {"entrypoint": "python a.py", "entrypoint_num_gpus": 0.5, "entrypoint_num_cpus": 3}
SHARED_GPU_PROFILE = {"defaultGpu": "s", "gpus": {"s": {"resource": "nvidia.com/gpu.shared"}}}


def specs_with_long_names():
    long = mlapp(role("r" * 60, replicas=120, port=1), role("s" * 60), uix=[role("u" * 60, ports=[{"port": 1}])])
    long["metadata"]["name"] = "a" * 80
    return [long, experiment("e" * 99, roles={"Master": {}, "Worker": {"replicas": 1000, "cmd": "x"}})]
