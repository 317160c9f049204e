"""`validate --adopt` beside the programs that its teams use: kubectl, Helm, kustomize and pre-commit."""

import os
import re
import sys

import pytest

from checking import as_text, checked, findings, server
from harness import ROOT, cli, commit, git, kubeflow, load, require, save, shell
from todays_kinds import changed, job, pod

WRONG = job("Job", {"template": pod(command=["torchrun", "--standalone", "--nproc-per-node=COUNT", "a.py"])})
TYPED = ["1", '"1"', "0.5", '"0.5"', "yes", '"yes"', "true", "1e3", "010", "500m", "abc"]
MAIN = "template.spec.containers.0"


@pytest.mark.parametrize(
    ("right", "paths"),
    [
        (job("Job"), ["spec.backoffLimit", "spec.suspend", "metadata.labels.a", f"spec.{MAIN}.resources.limits.cpu"]),
        (server("StatefulSet"), ["spec.replicas", "spec.serviceName", f"spec.{MAIN}.workingDir"]),
        (kubeflow(), ["spec.nprocPerNode", f"spec.pytorchReplicaSpecs.Master.{MAIN}.resources.limits.cpu"]),
    ],
    ids=["Job", "StatefulSet", "PyTorchJob"],
)
def test_a_scalar_is_refused_for_its_type_just_when_the_cluster_refuses_it(right, paths, cluster, here):
    differences, verdicts = [], set()
    for path in paths:
        for typed in TYPED:
            text = as_text(changed(right, {path: "HERE"}), HERE=typed)
            ours = [item["message"] for item in findings(text) if item["severity"] == "error"]
            theirs = cluster.rejections(text)
            verdicts.add(bool(theirs))
            # The operator has rules of its own for the number of processes.
            if bool(ours) != bool(theirs) and not any("process count" in message for message in ours):
                differences.append((path, typed, ours, theirs))
    assert (differences, verdicts) == ([], {True, False})


def chart(count):
    save("chart/Chart.yaml", {"apiVersion": "v2", "name": "train", "version": "1.0.0"})
    save("chart/templates/job.yaml", as_text(WRONG, COUNT="{{ .Values.count }}"))
    save("chart/values.yaml", {"count": count})


def overlay(count):
    patch = [
        {"op": "replace", "path": "/spec/template/spec/containers/0/command/2", "value": f"--nproc-per-node={count}"}
    ]
    save("base/job.yaml", as_text(WRONG, COUNT="1"))
    save("base/kustomization.yaml", {"resources": ["job.yaml"]})
    save(
        "prod/kustomization.yaml",
        {"resources": ["../base"], "patches": [{"target": {"kind": "Job"}, "patch": as_text(patch)}]},
    )


@pytest.mark.parametrize("write", [chart, overlay])
def test_the_hook_runs_the_printed_command(write, here, tmp_path_factory):
    require("helm", "kubectl", "git")
    write(1)
    (note,) = checked({})["diagnostics"]
    command = re.search("`(.*)`", note["fix"])[1]
    (config,) = load(
        cli("integration", "pre-commit", "adopt").stdout.replace("  # - ", "  - ").replace("  #   ", "    ")
    )
    (published,) = load((ROOT / ".pre-commit-hooks.yaml").read_text())
    hook = config["repos"][0]["hooks"][1]
    assert [item["entry"] for item in published if item["id"] == hook["id"]] == [hook["entry"]]
    hook |= {"args": [f"{command} --strict"], "files": ""}
    save(".pre-commit-config.yaml", config)
    commit()

    def hooks():
        env = os.environ | {"PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("hooks"))}
        return shell(sys.executable, "-m", "pre_commit", "run", "--all-files", env=env, check=False)

    assert hooks().stdout.count("..Passed") == 2
    write(4)
    assert ((done := hooks()).returncode, "MLM704" in done.stdout) == (1, True)
    hook["args"] = [command]
    git("add", save(".pre-commit-config.yaml", config))
    assert ((done := hooks()).returncode, "MLM704" in done.stdout) == (0, True)
