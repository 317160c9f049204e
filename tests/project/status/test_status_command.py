"""What `status` prints, with a whole dump, a partial one and a broken one."""

import json
import random
import re

import pytest
import yaml

from dumps import listed
from harness import cli, commit, git, load, own, places, save
from live_objects import created, ended, failed, holding, pod, project, rows, status, waiting
from mlmanifest import limits
from recording import DUMPS

pytestmark = pytest.mark.usefixtures("here")
TOKEN = "hf_" + "aB3dE5gH7j" * 3 + "kLmN"
WORDS = (
    f"10%\r90%\n\x1b]0;title\x07\x1b[2J::error::forged\nHF_TOKEN={TOKEN}\npassword=hunter2hunter2\nKeyError: 'loss'\n"
)


def three_runs():
    done, good, stuck = project(**{name: own(name=name, nodes=2, gpus=4) for name in ("a-done", "b-good", "c-stuck")})
    pods = [pod(good, 0), pod(good, 1), pod(stuck, 0), pod(stuck, 1, state=waiting("ErrImagePull", "denied"))]
    return [done | {"status": holding("Complete")}, good | {"status": {"active": 2, "ready": 2}}, stuck, *pods]


def test_the_table_has_first_what_needs_a_person():
    result = status(three_runs())
    assert result.exit_code == 0
    assert [re.split(" {2,}", re.sub("-[0-9a-f]{8}", "", line)) for line in result.stdout.splitlines()] == [
        ["NAME", "STATE", "AGE", "QUEUE", "PODS", "GPUS", "ATTEMPTS", "WHY"],
        ["c-stuck", "stuck", "30m", "-", "1/2", "8", "1", "example.com/train:1 cannot be pulled"],
        ["b-good", "running", "30m", "-", "2/2", "8", "1"],
        ["a-done", "finished", "30m", "-", "0/2", "8", "1"],
        ["Runs: 1 stuck, 1 running, 1 finished."],
    ]
    assert "specs/c-stuck.yaml:4:8: warning MLM907" in result.stderr
    assert status(three_runs(), "--strict").exit_code == 2


def test_it_needs_no_project(here, monkeypatch):
    items = three_runs()
    monkeypatch.chdir(save(here.parent / f"{here.name}-outside/empty", "").parent)
    assert [(row["reason"], "file" in row) for row in rows(items)] == [("image-pull", False), *[(None, False)] * 2]


def test_another_teams_job_is_shown_only_on_request():
    items = three_runs()
    items.append({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "theirs", "namespace": "lab"}})
    assert "1 other job, which --all shows" in status(items).stderr
    assert (len(rows(items)), len(rows(items, "--all")), len(rows(items, "theirs"))) == (3, 4, 1)


def test_a_sweep_with_one_cause_gets_one_diagnostic():
    jobs = project(fit=own(command="a {{n}}", sweep={"n": list(range(30))}))
    result = status([*jobs, *(pod(job, state=waiting("ErrImagePull")) for job in jobs)])
    assert (result.stdout.count(" stuck "), result.stderr.count("MLM907")) == (30, 1)


def test_runs_that_failed_in_different_ways_are_told_apart():
    jobs = project(fit=own(command="a {{n}}", sweep={"n": [1, 2]}))
    result = status([*map(failed, jobs), *(pod(job, state=ended(code)) for code, job in enumerate(jobs, 1))])
    assert re.findall(r"job-n-(\d)-\w+: rank 0 exited with (\d)", result.stderr) == [("1", "1"), ("2", "2")]


@pytest.mark.parametrize(
    "line",
    [
        "mounts: {/keys: {secret: gcs-creds}}",
        "secrets: {HF_TOKEN: {name: gcs-creds}}",
        "secrets:\n  TOKEN:\n    name: gcs-creds",
    ],
)
def test_a_missing_secret_is_named_though_its_line_looks_like_a_credential(line):
    (job,) = project(fit=yaml.safe_dump(own()) + line)
    stuck = pod(job, state=waiting("CreateContainerConfigError", 'secret "gcs-creds" not found'))
    assert "create secret generic gcs-creds" in status([job, stuck]).stderr


def test_a_trial_tells_what_was_set_and_is_tried_again():
    project(fit=own())
    (job,) = map(created, load(cli("render", "specs/fit.yaml", "--trial=a", "--set=command=b", "--set=env.A=1").stdout))
    said = status([failed(job), pod(job, state=ended())]).stderr
    assert ("tried with --set command, env" in said, "kubectl mlm try" in said, "rerun" in said) == (True, True, False)


@pytest.mark.parametrize("start", [TOKEN[2:], "ord=hunter2", "MIIEvQhunter2\nMIIEvQhunter2\n-----END PRIVATE KEY-----"])
@pytest.mark.parametrize("rest", [" " + "x" * 2048, "\nx" * 1024], ids=["one line", "lines"])
def test_a_credential_whose_start_the_kubelet_cut_off_is_not_shown(start, rest):
    (job,) = project(fit=own())
    shown = status([failed(job), pod(job, state=ended(1, (start + rest)[:2048]))], "job").stdout
    assert (TOKEN[-8:] in shown, "hunter2" in shown, "| ..." in shown) == (False, False, True)


def test_a_dump_with_no_job_says_so_and_two_dumps_are_refused():
    stray = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a", "namespace": "lab"}}
    assert "kubectl get" in status([stray]).stderr
    assert status([], "--live", save("other.json", json.dumps(listed([])))).exit_code == 2


def test_a_partial_dump_says_what_it_lacks_and_how_to_get_it():
    (job,) = project(fit=own())
    result = status([failed(job)])
    assert "the dump lacks the events and pods" in result.stderr
    assert re.search(r"for kind in jobs.batch pods events .*kubectl get \$kind -n lab -o json", result.stderr)
    assert [row["state"] for row in rows([pod(job)])] == ["unknown"]
    assert "kubectl get" in cli("status").stderr


def test_last_words_are_shown_only_for_a_named_job_and_are_harmless():
    (job,) = project(fit=own())
    items = [failed(job), pod(job, state=ended(1, WORDS))]
    for style in ("text", "json", "github"):
        assert "KeyError" not in status(items, "--format", style).output
        shown = status(items, "job", "--format", style).output
        assert "KeyError: 'loss'" in shown
        assert not [
            text for text in (TOKEN, "hunter2", "\x1b", "\\u001b", "\x07", "10%", "\n::error::forged") if text in shown
        ]
    assert "Rank 0 failed first, in the pod job-" in status(items, "job").stdout


def test_a_run_of_an_older_spec_says_so():
    (job,) = project(fit=own())
    project(fit=own(command="torchrun other.py"))
    result = status([job, pod(job, state=waiting("ErrImagePull"))])
    assert "which was started before an edit of this spec" in result.stderr
    assert re.search(r"absent .* the cluster does not have it", result.stdout)


@pytest.mark.parametrize("has_hash", [True, False])
def test_a_run_that_has_left_is_found_in_git(has_hash):
    job, _ = project(fit=own(name="fit"), other=own(name="other"))
    commit()
    made = git("rev-parse", "HEAD").stdout.strip()
    assert cli("retire", "fit").exit_code == 0
    name = job["metadata"]["name"] if has_hash else "fit"
    assert "left by  a change that is not committed" in status([], name).stdout
    commit()
    (past,) = json.loads(status([], name, "--format=json").stdout)["pastRuns"]
    assert (past["name"], past["specs"], past["made"]["id"]) == (job["metadata"]["name"], ["specs/fit.yaml"], made)
    assert past["left"]["id"] == git("rev-parse", "HEAD").stdout.strip()
    assert "done" not in git(*re.search("git (show .*)", status([], name).stdout)[1].split()).stdout


def test_a_name_that_no_run_has_is_an_error():
    result = status(three_runs(), "b-god")
    assert result.exit_code == 2
    assert "b-good" in result.stderr


@pytest.mark.parametrize("cut", [0, 30, -300, -3])
def test_a_dump_that_is_cut_short_is_refused_without_a_quote(cut):
    text = json.dumps(listed([{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": TOKEN * 20}]))
    result = cli("status", "--live=-", stdin=text[:cut])
    assert (result.exit_code, "MLM621" in result.stderr, TOKEN[:8] in result.output) == (2, True, False)


@pytest.mark.parametrize("source", ["-", "live.json"])
def test_an_oversized_dump_is_refused(source, monkeypatch):
    monkeypatch.setattr(limits, "DUMP_BYTES", 1 << 20)
    text = json.dumps(listed([{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": TOKEN}}] * 20_000))
    save("live.json", text)
    result = cli("status", "--live", source, stdin=text)
    assert (result.exit_code, "larger than 1 MiB" in result.stderr, TOKEN in result.output) == (2, True, False)


@pytest.mark.parametrize("path", sorted(DUMPS.glob("*.json"))[::3], ids=lambda path: path.stem)
def test_a_field_of_any_shape_gives_no_traceback(path):
    chance = random.Random(path.stem)
    for _ in range(8):
        items = json.loads(path.read_text())["items"]
        for node, key in chance.sample(list(places(items)), 12):
            node[key] = chance.choice([None, 7, -1, 1e99, True, "", "x", [], [None], ["x"], {}, {"a": []}])
        for style in ("text", "json"):
            assert status(items, "*", "--format", style).exit_code in (0, 2)


def test_a_cancelled_run_that_is_still_at_work_is_looked_for_and_said_to_be_so():
    (job,) = project(fit=own(name="fit"))
    assert "Nothing has stopped yet" in cli("cancel", "fit").stderr
    assert json.loads(cli("status", "--format", "json").stdout)["dump"]["namespaces"] == ["lab"]
    assert "no kubectl has deleted it yet" in status([job | {"status": {"active": 1, "ready": 1}}, pod(job)]).stdout


def test_a_jobs_name_stands_for_its_trial_until_it_has_a_run():
    (run,) = project(fit=own(name="fit"))
    (trial,) = map(created, load(cli("render", "specs/fit.yaml", "--trial", "mine").stdout))
    names = [item["metadata"]["name"] for item in (run, trial)]
    assert {row["name"] for row in rows([trial], "fit")} == {*names}
    assert [row["name"] for row in rows([trial, run], "fit")] == names[:1]
