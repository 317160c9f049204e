"""What retire, cancel and rerun do to a sweep with steps, and what `plan` says of it."""

from pathlib import Path

import pytest
import yaml

from harness import cli, commit, git, kubeflow, load, mlapp, own, role, save
from marking import changed, dump_with, edit, gathered_sweep, refuses, runs, succeeds
from projects import plan
from workflows import awaited_names, created

BRANCH = ["s-eval-n-2", "s-train-n-2"]
ONE_FAILED = {"s_train_n_2": "failed", "s_eval_n_2": "failed"}


@pytest.fixture
def old(here):
    found = gathered_sweep(here)
    commit()
    return found


def objects_of(job):
    return load(Path(f"deploy/jobs/{job}.yaml").read_text())


def rows():
    return [(row["name"][:-9], row["action"], row["cause"]) for row in plan("--base", "HEAD")["changes"]]


def test_a_cancelled_run_takes_the_steps_that_need_it_and_the_plan_says_so_first(old):
    assert "leave too: s-eval-n-2" in succeeds("cancel", "s-train-n-2").stderr
    assert (changed(old), "s-eval-n-2" in runs()) == (BRANCH, False)
    leaving = [(job, "delete", "cancel") for job in BRANCH]
    assert rows() == [*leaving, ("best", "no-restart", "cancel")]
    assert awaited_names(objects_of("best")[-1]) == [old["s-eval-n-1"], old["s-eval-n-3"]]


def test_a_step_that_needs_every_branch_leaves_with_one(here):
    old = gathered_sweep(here, when="succeeded")
    commit()
    succeeds("cancel", "s-train-n-2")
    assert load(Path("specs/s.yaml").read_text().split("---")[0])[0]["dropped"] == [old["s-train-n-2"]]
    assert sorted(rows()) == [
        ("best", "delete", "stranded"),
        (BRANCH[0], "delete", "stranded"),
        (BRANCH[1], "delete", "cancel"),
    ]
    assert f"it leaves too, as it needs {old['s-train-n-2']}" in cli("plan", "--base", "HEAD").stdout
    assert "s-train-n-2" in refuses("MLM629", "rerun", "s-eval-n-2")
    succeeds("rerun", "s-train-n-2")
    assert (changed(old), len(runs())) == (["best", *BRANCH], len(old))


def test_a_step_that_has_not_begun_can_be_cancelled(old):
    dump = dump_with("waiting", s_prepare="running")
    succeeds("cancel", "s-eval-n-1", "--live", dump)
    assert changed(old) == ["s-eval-n-1"]


def test_a_run_that_has_succeeded_is_not_cancelled(old):
    dump = dump_with("waiting", s_prepare="finished")
    assert "retire" in refuses("MLM629", "cancel", "s-prepare", "--live", dump)
    succeeds("cancel", "s-*", "--live", dump)
    assert sorted(runs()) == ["best", "s-prepare"]


def test_an_edit_of_a_step_that_left_with_a_cancelled_one_spares_the_gathering_step(old):
    succeeds("cancel", "s-train-n-2")
    succeeds("retire", "s-eval-*", "--force")
    before = runs()
    edit("specs/s.yaml", "eval.py", "test.py")
    assert "nothing starts" in succeeds("render").stderr
    assert changed(before) == []


@pytest.mark.parametrize("first", [None, "cancel s-train-n-2", "retire --force s-train-n-2 s-eval-n-2", "retire *"])
def test_a_rerun_takes_the_steps_after_it_and_no_others(old, first):
    if first:
        succeeds(*first.split())
        commit()
    before = runs()
    succeeds("rerun", "s-train-n-2")
    assert changed(before) == ["best", *BRANCH]
    assert all(runs()[job] != old[job] for job in ("best", *BRANCH))
    assert [row for row in rows() if row[1] == "start"] == [(job, "start", "rerun") for job in ("best", *BRANCH)]
    assert awaited_names(objects_of("best")[-1]) == [name for job, name in runs().items() if "eval" in job]


def test_failed_runs_are_run_again_from_the_first_that_failed(old):
    succeeds("rerun", "--failed", "--live", dump_with("finished", **ONE_FAILED))
    assert changed(old) == ["best", *BRANCH]
    assert load(Path("specs/s.yaml").read_text())[0]["reruns"] == {"s-train-n-2": 1}


def test_a_step_is_not_run_again_after_one_that_stays_failed(old):
    refuses("MLM629", "rerun", "s-eval-n-2", "--live", dump_with("finished", **ONE_FAILED))


def test_a_rerun_takes_the_edit_of_its_own_job_but_ships_no_other(old):
    edit("specs/s.yaml", "train.py", "train.py --mended")
    assert "specs/s.yaml" in refuses("MLM628", "rerun", "s-train-n-2")
    git("checkout", "specs")
    succeeds("retire", "--finished", "--live", dump_with("finished", **ONE_FAILED))
    before = runs()
    edit("specs/s.yaml", "train.py", "train.py --mended")
    succeeds("rerun", "s-train-n-2")
    assert (changed(before), sorted(runs())) == (["best", *BRANCH], ["best", *BRANCH])
    assert "--mended" in str(created(objects_of("s-train-n-2")))


def test_retiring_failed_runs_starts_nothing_after_them(old):
    succeeds("retire", "--failed", "--live", dump_with("finished", s_train_n_2="failed", s_eval_n_2="waiting"))
    assert (changed(old), "s-eval-n-2" in runs()) == (BRANCH, False)


def test_a_step_that_is_waited_for_is_retired_only_with_proof_or_by_force(old):
    assert "s-train-n-1" in refuses("MLM629", "retire", "s-prepare")
    refuses("MLM629", "retire", "s-prepare", "--live", waiting := dump_with("waiting", s_prepare="finished"))
    assert "left s-prepare" in succeeds("retire", "--finished", "--live", waiting).stderr
    succeeds("retire", "s-prepare", "--live", dump_with("running", s_prepare="finished"))
    succeeds("retire", "s-train-n-1", "--force")
    assert changed(old) == ["s-prepare", "s-train-n-1"]


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("tasks: [train, eval]", "MLM602"),
        ("done: [{}]", "MLM602"),
        ("done: [s-prepare]", "MLM630"),
        ("tasks: []", "MLM248"),
    ],
)
def test_nor_does_an_edit_by_hand_take_it_out_in_silence(old, line, code):
    edit("specs/s.yaml", "name: s\n", f"name: s\n{line.format(old['s-prepare'])}\n")
    refuses(code, "render", "--strict")


def test_later_steps_go_on_reading_the_run_on_record(old):
    succeeds("retire", "s-prepare", "--force")
    edit("specs/s.yaml", "prepare.py", "other.py")
    edit("specs/s.yaml", "  - 3\n", "  - 3\n  - 4\n")
    succeeds("render")
    assert changed(old) == ["best", "s-eval-n-4", "s-prepare", "s-train-n-4"]
    assert old["s-prepare"] in str(created(objects_of("s-train-n-4")))


def test_a_shallow_clone_knows_what_its_directory_has_run(old, tmp_path_factory, monkeypatch):
    succeeds("retire", "*")
    commit()
    git("clone", "-q", "--depth=1", Path.cwd().as_uri(), clone := tmp_path_factory.mktemp("clone"))
    monkeypatch.chdir(clone)
    succeeds("rerun", "s-eval-n-1")
    assert sorted(runs()) == ["best", "s-eval-n-1"]


def test_a_second_cluster_starts_no_step_after_a_run_that_it_never_had(old):
    succeeds("retire", "s-prepare", "--force")
    outputs = [{"paths": ["specs"], "profile": "profile.yaml", "dir": name} for name in ("deploy", "second")]
    save("mlmanifest.yaml", {"outputs": outputs})
    assert f"would start without {old['s-prepare']}" in refuses("MLM602", "render")


def test_a_job_with_no_hash_gets_one_to_run_again(project):
    save("specs/old.yaml", kubeflow())
    succeeds("render")
    succeeds("cancel", "old")
    assert "- old@" in Path("specs/old.yaml").read_text()
    succeeds("rerun", "old")
    assert runs()["old"].startswith("old-")


def test_the_steps_of_an_mlapp(old):
    tasks = [{"name": name, "resources": [role()]} for name in "abc"]
    save("specs/app.yaml", mlapp(tasks=tasks, options={"steps": list("abc")}))
    succeeds("render")
    before = runs()
    succeeds("retire", "app-a", "--force")
    succeeds("cancel", "app-b")
    assert runs() == old
    succeeds("rerun", "app-b")
    assert (changed(before), "app-c" in runs()) == (["app-a", "app-b", "app-c"], True)


def test_many_runs_are_one_row_of_the_plan(here):
    gathered_sweep(here, values=range(8))
    commit()
    succeeds("retire", "*")
    for style in ("text", "markdown"):
        printed = cli("plan", "--base", "HEAD", "--format", style).stdout
        assert (printed.count("retired as successes"), "18 runs" in printed, "killed" in printed) == (1, True, False)
    assert len(rows()) == 18
    assert cli("plan", "--base", "HEAD", "--fail-on-delete").exit_code == 1


def test_a_run_that_the_dump_lacks_is_not_taken_for_a_success(old):
    dump = dump_with("running")
    succeeds("rerun", "s-train-n-2")
    before = runs()
    refuses("MLM629", "retire", "best", "--live", dump)
    assert "may never have run" in succeeds("retire", "*", "--live", dump).stderr
    assert runs() == before


def test_a_new_step_that_needs_a_dropped_run_says_that_it_does_not_start(old):
    succeeds("cancel", "s-train-n-2")
    save("specs/s.yaml", f"{Path('specs/s.yaml').read_text()}---\n{yaml.safe_dump(own(name='report', after='eval'))}")
    assert "nothing starts for report" in refuses("MLM247", "plan", "--strict")
    assert "when: ended" in succeeds("render").stderr
    assert "it needs s-train-n-2," in refuses("MLM629", "rerun", "report")


def test_the_plan_says_when_a_retired_run_comes_back(old):
    succeeds("retire", "*")
    commit()
    git("revert", "--no-commit", "HEAD")
    assert {row["summary"] for row in plan("--base", "HEAD")["changes"]} == {"it was retired, and starts again"}
