"""What `kubectl mlm` asks of kubectl, and what it makes of the answers. tests/real has it on real pods."""

import json
import os
import re
import signal
import sys
from functools import partial
from pathlib import Path

import pytest

from harness import ROOT, cli, files_in, load, own, save, shell
from live_objects import created, ended, failed, pod, project

PLUGIN = Path(sys.executable).with_name("kubectl-mlm")


@pytest.fixture(autouse=True)
def fake_kubectl(here, monkeypatch):
    save("bin/kubectl", f'#!/bin/sh\nexec {sys.executable} -I -S {ROOT}/tests/support/fake_kubectl.py "$@"\n').chmod(
        0o755
    )
    monkeypatch.setenv("PATH", f"{here / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("MLMANIFEST_OWNER", "ada")


def mlm(*arguments, items=(), status=0, **cluster):
    save("cluster.json", json.dumps({"items": list(items), **cluster}))
    save("calls.log", "")
    hearing = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a job in the background ignores it
    done = shell(PLUGIN, *arguments, check=False, timeout=120, preexec_fn=hearing)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done


def calls(verb=None):
    return [call for call in map(json.loads, Path("calls.log").read_text().splitlines()) if verb in (None, *call)]


def trial_of(owner):
    result = cli("render", "specs/fit.yaml", "--trial", owner, env={"MLMANIFEST_OWNER": owner})
    return [created(item) for item in load(result.stdout)]


def test_every_call_goes_to_the_context_that_is_named_and_no_dump_is_left():
    (job,) = project(fit=own())
    before = files_in(".").keys()
    done = mlm("--context", "gpu", "status", "--kubeconfig", "k", "-n", "lab", items=[job, pod(job)])
    assert "Context: gpu. Namespace: lab." in done.stderr
    assert job["metadata"]["name"] in done.stdout
    assert all({"--context=gpu", "--kubeconfig=k"} <= set(call) for call in calls())
    assert [call.count("--namespace=lab") for call in calls("get")] == [1]
    assert files_in(".").keys() - before == {"cluster.json", "calls.log"}


@pytest.mark.parametrize("command", ["status", "plan", "profile", "logs job", "stop", "try specs/fit.yaml"])
def test_an_error_of_kubectl_is_told_in_its_words(command):
    project(fit=own())
    done = mlm(*command.split(), error="E0501 12:00:00 memcache.go] noise\nThe connection was refused", status=2)
    assert (done.stdout, done.stderr.splitlines()[-1]) == ("", "Error: kubectl: The connection was refused")


def test_a_missing_kubectl_is_told(monkeypatch):
    monkeypatch.setenv("PATH", "absent")
    assert "cannot run kubectl" in mlm("status", status=2).stderr


def test_logs_are_of_the_rank_that_failed_first_or_else_of_rank_0():
    (job,) = project(fit=own(nodes=3))
    well, name = [job, *(pod(job, rank) for rank in (2, 1, 0))], job["metadata"]["name"]
    assert mlm("logs", "job", items=well).stdout == f"the log of {name}-0-0\n"
    assert mlm("logs", "job", "--rank", "1", items=well).stdout == f"the log of {name}-1-0\n"
    assert mlm("logs", "job", "--all", items=well).stdout.splitlines()[2] == f"[rank 2] the log of {name}-2-0"
    assert "0, 1, 2" in mlm("logs", "job", "--rank", "3", items=well, status=2).stderr
    crashed = [failed(job), pod(job, 0, state=ended(second=9)), pod(job, 2, state=ended())]
    assert mlm("logs", "job", "-f", items=crashed, status=1).stdout == f"the log of {name}-2-0\n"


def test_a_spec_with_an_error_creates_nothing():
    project(fit=own())
    assert "error MLM" in mlm("try", "specs/fit.yaml", "--set", "nodes=many", status=2).stderr
    assert not calls("create")


def test_a_trial_that_is_refused_halfway_leaves_nothing():
    project(fit=own(nodes=2))
    assert "the webhook denied" in mlm("try", "specs/fit.yaml", refuses="Job", status=2).stderr
    ((*_, deleted),) = calls("delete")
    assert deleted.startswith("services/job-trial-ada-")


def test_stop_takes_only_the_users_own_trials():
    (job,) = project(fit=own())
    mine, theirs = trial_of("ada"), trial_of("bob")
    for arguments in ([], ["--all"], ["job"], ["ada"]):
        mlm("stop", *arguments, items=[job, *mine, *theirs])
        assert [call[-1] for call in calls("delete")] == [f"jobs.batch/{mine[0]['metadata']['name']}"]
    for word, items, words in (("bob", theirs, "another person's"), ("job", [job], "mlmanifest cancel job")):
        assert words in mlm("stop", word, items=items, status=2).stderr
        assert not calls("delete")


def test_a_name_that_a_running_trial_has_is_refused():
    project(fit=own())
    assert "has that name" in mlm("try", "specs/fit.yaml", "--name=bob", items=trial_of("bob"), status=2).stderr
    assert not calls("create") + calls("delete")


def test_ctrl_c_takes_back_also_the_object_that_was_on_its_way():
    project(fit=own(nodes=2))
    assert "was taken back" in mlm("try", "specs/fit.yaml", interrupts="Job", status=130).stderr
    assert [word.partition("/")[0] for word in calls("delete")[0] if "/" in word] == ["jobs.batch", "services"]


def test_the_printed_commands_work_from_anywhere():
    project(fit=own())
    said = mlm("try", "specs/fit.yaml", "--context", "gpu").stderr
    assert re.search(r"'kubectl mlm stop job-trial-\S+ -n lab --context=gpu'", said)


def test_a_spec_that_is_named_gives_the_namespace():
    assert "Namespace: far." in mlm("status", "--spec", save("a.yaml", own(namespace="far"))).stderr


def test_ages_count_from_now():
    (job,) = project(fit=own())
    job["metadata"]["creationTimestamp"] = "2020-01-01T00:00:00Z"
    (row,) = json.loads(mlm("status", "--format=json", items=[job]).stdout)["runs"]
    assert row["age"] > 365 * 86400


def test_a_run_that_is_deleted_while_it_is_followed_is_told_as_that():
    project(fit=own())
    (job,) = trial_of("ada")
    said = mlm("logs", "-f", "ada", items=[job, pod(job)], after_logs=[], status=2).stderr
    assert ("has been stopped or deleted" in said, "MLM" in said) == (True, False)
