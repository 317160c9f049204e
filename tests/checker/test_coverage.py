"""What a check reads, and what it says of the rest."""

import json

import pytest

from checking import checked, ray, server
from harness import cli, own, save
from todays_kinds import job, pod

pytestmark = pytest.mark.usefixtures("here")
WARNED = job("Job", {"template": pod(command=["bash", "-c", "python a.py | tee log"])})


def test_the_last_line_counts_what_was_checked_and_what_was_not():
    files = {
        ".github/job.yaml": job("Job"),
        "both.yaml": [job("JobSet"), server("Deployment")],
        "ray.yaml": ray("RayService"),
        "spec.yaml": own(),
        "web.yaml": server("Deployment", ["nginx"], gpus=0),
        "settings.json": "{}",
        "chart/Chart.yaml": {"name": "chart"},
        "chart/templates/a.yaml": "kind: PyTorchJob\n{{ end }}",
        "old/job.yaml": WARNED,
    }
    passed_over = checked(files, "--exclude", "old")["checked"]["passedOver"]
    assert (passed_over["excluded"], passed_over["helm"]) == (["old/job.yaml"], ["chart/templates/a.yaml"])
    assert cli("validate", "--adopt", ".", "--exclude", "old").stderr.splitlines()[-1] == (
        "Checked 3 jobs and 2 servers in 4 files. Passed over 5 files: 2 with no job, "
        "1 whose servers ask for no accelerator, 1 in Helm charts, 1 excluded."
    )


@pytest.mark.parametrize(
    ("pattern", "left"),
    [("old", 1), ("a/old/", 2), ("./a", 2), ("*.yml", 2), ("**/old/*.yaml", 2), ("a/*.yaml", 2), ("ol", 3)],
)
def test_exclude(pattern, left):
    files = dict.fromkeys(("a/old/job.yaml", "b/old/job.yml", "job.yaml"), WARNED)
    assert len(checked(files, "--exclude", pattern)["diagnostics"]) == left


def test_the_same_finding_is_printed_once_with_a_count():
    assert len(checked({f"job{number}.yaml": WARNED for number in range(30)})["diagnostics"]) == 30
    printed = cli("validate", "--adopt", ".").stderr
    assert printed.count("MLM706") == 1
    assert "also: the same in 29 more places: job1.yaml:" in printed


def test_only_the_outermost_kustomization_gets_a_command_and_a_patch_is_no_job():
    files = {
        "base/job.yaml": job("Job", {"template": pod(image="TRAINER")}),
        "base/kustomization.yaml": {"resources": ["job.yaml"]},
        "my prod/patch.yaml": job("Job", {"template": None, "backoffLimit": 2}),
        "my prod/kustomization.yaml": {
            "resources": ["../base"],
            "patches": [{"path": "patch.yaml"}],
            "images": [{"name": "TRAINER", "newName": "example.com/a"}],
        },
    }
    (note,) = checked(files)["diagnostics"]
    assert "`kubectl kustomize 'my prod' | mlmanifest validate --adopt -`" in note["fix"]


def test_an_empty_pipe_is_an_error_since_its_first_command_has_failed():
    assert cli("validate", "--adopt", "-", stdin="").exit_code == 2


@pytest.mark.parametrize("data", [server("Deployment"), server("StatefulSet"), ray("RayCluster"), ray("RayService")])
def test_a_server_never_becomes_a_spec_of_a_project(data):
    save("mlmanifest.yaml", {"outputs": [{"paths": ["specs"], "dir": "deploy", "adopt": True, "profile": "gke"}]})
    save("specs/server.yaml", data)
    save("specs/spec.yaml", own())
    (plan,) = json.loads(cli("plan", "--format", "json").stdout)["plans"]
    assert [change["kind"] for change in plan["changes"]] == ["PyTorchJob"]
