"""A trial is one job under a name of its own, which GitOps leaves alone and which ends."""

import json
import re

import pytest

from harness import TARGETS, cli, experiment, load, mlapp, one, own, role, save, templates
from workflows import three_steps

pytestmark = pytest.mark.usefixtures("here")
SAVING = {"command": "torchrun a.py /ckpt/{{job.name}}", "mounts": {"/ckpt": {"storage": "default"}}}


def tried(spec, *flags):
    return cli("render", save("spec.yaml", spec), "--trial", "one", *flags, env={"MLMANIFEST_OWNER": "ada@example.com"})


def objects(spec, *flags):
    result = tried(spec, *flags)
    assert result.exit_code == 0, result.stderr
    return load(result.stdout)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("spec", [own(nodes=2, files={"/a": "a"}, **SAVING), experiment(), mlapp(role())])
def test_it_shares_no_object_but_claims_with_the_run_and_all_of_it_is_marked(spec, target):
    save("a", "text")
    trial = objects(spec, "--target", target)
    real = load(cli("render", "spec.yaml", "--target", target).stdout)
    assert all(item in real for item in trial if item["kind"] == "PersistentVolumeClaim")
    own_objects = [item for item in trial if item["kind"] != "PersistentVolumeClaim"]
    assert own_objects
    for metadata in (item["metadata"] for item in own_objects):
        assert metadata["name"] not in {item["metadata"]["name"] for item in real}
        assert (metadata["labels"]["mlmanifest.dev/trial"], metadata["labels"]["mlmanifest.dev/owner"][:3]) == (
            "one",
            "ada",
        )
        assert metadata["annotations"]["kustomize.toolkit.fluxcd.io/prune"] == "disabled"
        assert "Prune=false" in metadata["annotations"]["argocd.argoproj.io/sync-options"]
    assert '"activeDeadlineSeconds": 14400' in json.dumps(own_objects)
    assert ('"ttlSecondsAfterFinished": 86400' in json.dumps(own_objects)) == (target != "trainer-v2")


def test_it_has_its_own_folder_of_checkpoints_and_says_when_it_has_none():
    result = tried(own(**SAVING))
    assert templates(load(result.stdout))[0]["spec"]["containers"][0]["command"][-1] == "/ckpt/job-trial-one"
    assert "may write over" not in result.stderr
    assert "may write over" in tried(own(**SAVING | {"command": "torchrun a.py /ckpt/best"})).stderr


def test_it_meets_the_policy_and_the_queue_of_a_run():
    profile = save("p.yaml", {"scheduler": {"kind": "kueue", "defaultQueue": "lab"}, "policy": {"maxGpusPerJob": 4}})
    job = one(objects(own(gpus=4), "--profile", profile), "PyTorchJob")
    assert job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"] == "lab"
    assert tried(own(gpus=4), "--profile", profile, "--set", "nodes=2").exit_code == 2


def test_a_deadline_of_the_spec_stays():
    assert one(objects(own(deadline="2d"), "--target=batch"), "Job")["spec"]["activeDeadlineSeconds"] == 172800


@pytest.mark.parametrize(
    ("spec", "choice"),
    [(own(command="a {{n}}", sweep={"n": [1, 2]}), "job-n-2"), (three_steps(), "job-train-lr-1")],
)
def test_of_a_sweep_or_a_chain_one_job_must_be_chosen_and_it_starts_at_once(spec, choice):
    refused = tried(spec)
    assert (refused.exit_code, refused.stdout, "--job" in refused.stderr) == (2, "", True)
    (job,) = (item for item in objects(spec, "--job", choice, "--target=batch") if item["kind"] in ("Job", "Workflow"))
    assert (job["kind"], job["metadata"]["annotations"]["mlmanifest.dev/trial-of"]) == ("Job", choice)


@pytest.mark.parametrize("keys", [{"done": True}, {"schedule": "0 2 * * *"}])
def test_a_retired_or_scheduled_job_is_tried_once_and_now(keys):
    assert [item["kind"] for item in objects(own(command="python a.py", **keys), "--target=batch")] == ["Job"]


def test_a_server_is_no_trial_until_its_key_is_taken_out():
    spec = own(command="python a.py", serve={"port": 80})
    assert "--set serve=null" in tried(spec).stderr
    assert one(objects(spec, "--set", "serve=null", "--target=batch"), "Job")


def test_it_is_never_written_into_a_directory(here):
    assert tried(own(), "-o", "deploy").exit_code == 2
    assert not (here / "deploy").exists()


@pytest.mark.parametrize(
    ("assignment", "keys"),
    [
        ("nodes=3", {"nodes": 3}),
        ("command=python b.py --lr 0.10", {"command": "python b.py --lr 0.10"}),
        ("serve.port=80", {"serve": {"port": 80}}),
        ("framework=none", {"framework": "none"}),
        ("gpus=2", {"gpus": 2}),
    ],
)
def test_set_gives_what_an_edit_of_the_experiment_would(assignment, keys):
    edited = cli("render", save("spec.yaml", own(**{"command": "python a.py"} | keys)))
    assert edited.exit_code == 0
    assert cli("render", save("spec.yaml", own(command="python a.py")), "--set", assignment).stdout == edited.stdout


@pytest.mark.parametrize(("spec", "assignment"), [(own(), "nodes=x"), (own(), "extends=a"), (experiment(), "nodes=2")])
def test_a_key_that_set_cannot_apply_is_an_error_at_the_flag(spec, assignment):
    result = cli("render", save("spec.yaml", spec), "--set", assignment)
    assert (result.exit_code, result.stdout) == (2, "")
    assert re.search(r"(?m)^--set:1:\d+: error", result.stderr)
