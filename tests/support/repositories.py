"""A project with every way in which one file can depend on another, and small edits to each of its files."""

import os
import shutil
from pathlib import Path

import yaml

import todays_kinds
from crds import beside_a_spec, crd, widget
from harness import ROOT, cli, experiment, own, save
from workflows import three_steps

_CLAIMS = {"resourceClaims": [{"name": "gpus", "resourceClaimTemplateName": "devices"}]}
_REQUEST = {"name": "gpus", "exactly": {"deviceClassName": "gpu.nvidia.com", "count": 2}}
_WORKER = {"Worker": {"replicas": 1, "resources": "cpu=1,memory=1G"}}


def _claiming_job():
    template = todays_kinds.pod(gpus=0)
    template["spec"]["containers"][0]["resources"]["claims"] = [{"name": "gpus"}]
    return todays_kinds.job("Job", {"template": {"spec": template["spec"] | _CLAIMS}}, name="claiming")


def _object(api_version, kind, name, **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields, "x-mlmanifest": {}}


FILES = {
    "mlmanifest.yaml": {
        "outputs": [{"paths": ["specs"], "profile": "cluster.yaml", "dir": "deploy", "adopt": True, "namespace": "lab"}]
    },
    "base.yaml": {
        "extends": "bare",
        "target": "jobset",
        "workflows": {"serviceAccount": "steps"},
        "storage": {"data": {"size": "10Gi"}},
        "policy": {"maxGpusPerJob": 20, "schemas": {"JobSet": "policy.json"}},
    },
    "cluster.yaml": {
        "extends": "base.yaml",
        "crds": ["crds"],
        "quotas": ["quotas"],
        "pod": {"metadata": {"labels": {"site": "east"}}},
    },
    "policy.json": '{"properties": {"metadata": {"properties": {"name": {"maxLength": 63}}}}}',
    "crds/widget.yaml": crd(deprecated=False),
    "quotas/team.yaml": _object("v1", "ResourceQuota", "team", spec={"hard": {"pods": 9}}),
    "company.yaml": own("Defaults", env={"REGION": "north"}),
    "specs/team.yaml": own("Defaults", extends="../company.yaml", env={"TEAM": "vision"}),
    "specs/tuning.yaml": own(
        name="tuning",
        extends="team.yaml",
        command="python /app/train.py --lr {{lr}}",
        sweep={"lr": [1, 2]},
        files={"/app": "code", "/etc/model.yaml": "model.yaml"},
        mounts={"/data": {"storage": "data"}},
    ),
    "specs/code/train.py": "print('one')\n",
    "specs/code/more/data.py": "ROWS = 10\n",
    "specs/model.yaml": "entrypoint: python fit.py\n",  # a Ray job, once nothing mounts it
    "specs/steps.yaml": three_steps(name="chain", target="batch"),
    "specs/nightly.yaml": three_steps(train={"sweep": {"lr": [3]}}, name="nightly", schedule="0 2 * * *"),
    "specs/weekly.yaml": yaml.safe_dump_all(
        [
            own(name="seed", command="python seed.py"),
            own(name="weekly", command="python b.py", after=["seed"], schedule="0 1 * * 0"),
        ]
    ),
    "specs/hourly.yaml": own(name="hourly", command="python a.py", target="batch", schedule="0 * * * *"),
    "specs/plain.yaml": experiment("plain-a", mounts={"/data": {"storage": "data"}, "/c": {"configMap": "settings"}}),
    "specs/twin.yaml": experiment("plain-b", cmd="python twin.py", target="kubeflow-v1"),
    "specs/settings.yaml": _object("v1", "ConfigMap", "settings", data={"depth": "deep"}),
    "specs/widget.yaml": beside_a_spec(widget(label="abcde")),
    "specs/environment.yaml": {"name": "nlp", "dockerImage": "example.com/nlp:1"},
    "specs/template.yaml": {
        "name": "tagger",
        "parameters": [{"name": "rate", "value": "0.1"}],
        "experimentSpec": {
            "meta": {"name": "tagger", "framework": "PyTorch", "cmd": "python tag.py {{rate}}"},
            "environment": {"name": "nlp"},
            "spec": _WORKER,
        },
    },
    "specs/submission.yaml": {"name": "tagger", "params": {"rate": "0.5"}},
    "specs/named.yaml": experiment("named", roles=_WORKER) | {"environment": {"name": "nlp"}},
    "specs/runtime.yaml": todays_kinds.runtime(resources={"limits": {"nvidia.com/gpu": 1}}),
    "specs/trainjob.yaml": todays_kinds.job("TrainJob", {"trainer": {"numNodes": 4}}),
    "specs/devices.yaml": _object(
        "resource.k8s.io/v1", "ResourceClaimTemplate", "devices", spec={"spec": {"devices": {"requests": [_REQUEST]}}}
    ),
    "specs/claiming.yaml": _claiming_job(),
}
# Each changes what a command prints, and keeps the size of the file.
EDITS = [
    ("mlmanifest.yaml", "namespace: lab", "namespace: lib"),
    ("base.yaml", "10Gi", "20Gi"),
    ("base.yaml", "maxGpusPerJob: 20", "maxGpusPerJob: 10"),
    ("cluster.yaml", "east", "west"),
    ("policy.json", "63", "10"),
    ("crds/widget.yaml", "maxLength: 5", "maxLength: 4"),
    ("crds/widget.yaml", "deprecated: false", "deprecated:  true"),
    ("quotas/team.yaml", "pods: 9", "pods: 0"),
    ("company.yaml", "north", "south"),
    ("specs/team.yaml", "vision", "speech"),
    ("specs/tuning.yaml", "- 2", "- 3"),
    ("specs/tuning.yaml", "  /etc/model", "# /etc/model"),
    ("specs/code/train.py", "one", "two"),
    ("specs/code/more/data.py", "10", "20"),
    ("specs/model.yaml", "fit", "run"),
    ("specs/steps.yaml", "eval.py", "test.py"),
    ("specs/steps.yaml", "- 2", "- 4"),
    ("specs/nightly.yaml", "0 2", "0 3"),
    ("specs/weekly.yaml", "0 1", "0 4"),
    ("specs/hourly.yaml", "a.py", "b.py"),
    ("specs/twin.yaml", "plain-b", "plain-a"),
    ("specs/settings.yaml", "deep", "flat"),
    ("specs/environment.yaml", "nlp:1", "nlp:2"),
    ("specs/template.yaml", "tag.py", "tog.py"),
    ("specs/submission.yaml", "0.5", "0.7"),
    ("specs/runtime.yaml", "gpu: 1", "gpu: 2"),
    ("specs/runtime.yaml", "gpu: 1", "gpu: 8"),
    ("specs/devices.yaml", "count: 2", "count: 4"),
    ("specs/chart/values.yaml", "epochs: 25", "epochs: 26"),
]


def create():
    for path, content in FILES.items():
        save(path, content)
    shutil.copytree(ROOT / "golden/mlapp-chart/spec", "specs/chart")


def replace_unseen(path, old, new):
    """The file keeps its size, its inode and its time of change."""
    path = Path(path)
    before = path.stat()
    path.write_text(path.read_text().replace(old, new, 1))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size


def outcome(*arguments):
    result = cli(*arguments)
    return result.exit_code, result.stdout, result.stderr
