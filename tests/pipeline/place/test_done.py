import pytest

from harness import cli, complaints, experiment, mlapp, own, problems, rendered, role, run_names, save


def sweep(**options):
    return experiment("sft", cmd="python train.py {{lr}}", sweep={"lr": ["1", "2", "3"]}, **options)


def app(**options):
    return mlapp(tasks=[{"name": name, "resources": [role()]} for name in "abc"], options=options)


def test_a_list_leaves_out_those_jobs_and_renames_none():
    first, _, third = run_names(sweep())
    assert run_names(sweep(done=["sft-lr-2"])) == [first, third]
    assert run_names(sweep(done=[])) == run_names(sweep())
    assert run_names(app(tasks="all", done=["app-a"])) == run_names(app(tasks="all"))[1:]
    assert "MLM620" not in [item.code for item in complaints(sweep(done=["sft-lr-2"]))]


def test_claims_and_services_stay():
    kept = rendered(sweep(tensorboard=True, done=["sft-lr-1", "sft-lr-2", "sft-lr-3"]))
    assert kept == [item for item in rendered(sweep(tensorboard=True)) if item["kind"] != "PyTorchJob"]


@pytest.mark.parametrize(
    ("written", "later", "left"), [(["sft-lr-1"], ["sft-lr-2"], 1), (True, ["sft-lr-2"], 0), (["sft-lr-1"], False, 3)]
)
def test_lists_add_up_and_a_later_switch_wins(written, later, left):
    assert len(run_names(sweep(done=written), options={"done": later})) == left


def test_an_entry_that_matches_no_job():
    (found,) = problems(sweep(done=["sft-lr-1", "sft-lr2"]), "MLM620")
    assert "did you mean 'sft-lr-2'" in found.fix


def test_a_list_does_not_choose_the_tasks(here):
    save("app.yaml", app(done=["app-a"]))
    assert "MLM211" in cli("render", "app.yaml", "-o", "out").stderr
    save("app.yaml", app(done=True))
    assert cli("render", "app.yaml", "-o", "out").exit_code == 0


def test_no_name_is_suggested_that_is_listed_already():
    (found,) = problems(sweep(done=["sft-lr-1", "sft-lr1"]), "MLM620")
    assert found.fix == "remove it; sft-lr-1 is listed already"


@pytest.mark.parametrize("option", ["done", "dropped"])
def test_a_name_with_its_hash_leaves_out_that_job_and_tells_of_an_edit(option):
    first, second, third = run_names(sweep())
    assert run_names(sweep(**{option: [second]})) == [first, third]
    assert "MLM247" not in [item.code for item in complaints(sweep(**{option: [second]}))]
    edited = sweep(run=2, **{option: [second]})
    assert [name[:8] for name in run_names(edited)] == ["sft-lr-1", "sft-lr-3"]
    assert "mlmanifest rerun sft-lr-2" in problems(edited, "MLM247")[0].fix
    assert "MLM247" not in [item.code for item in complaints(sweep(run=2, ignore=["MLM247"], **{option: [second]}))]


def test_a_name_that_is_cut_stays_retired_when_an_edit_moves_the_cut():
    (name,), (wider,) = (run_names(own(name="n" * 70, nodes=nodes)) for nodes in (1, 200))
    assert name[:-9] != wider[:-9]
    assert run_names(own(name="n" * 70, nodes=200, done=[name])) == []


def test_a_swept_value_that_looks_like_a_hash_is_still_a_value():
    spec = own(command="t {{day}}", sweep={"day": [20260101, 20260102]}, done=["job-day-20260101"])
    assert [name[:-9] for name in run_names(spec)] == ["job-day-20260102"]
    assert complaints(spec) == []


def test_the_entry_of_a_task_that_is_not_chosen_stays_quiet():
    (name,) = run_names(app(tasks=["a"]))
    assert [run[:5] for run in run_names(app(tasks=["b"], done=[name]))] == ["app-b"]
    assert "MLM620" not in [item.code for item in complaints(app(tasks=["b"], done=[name]))]


def test_the_command_lines_entry_for_one_spec_retires_no_other():
    assert run_names(own(name="other"), options={"done": run_names(own())}) == run_names(own(name="other"))


def test_reruns_count_as_run_does_for_one_job():
    once, twice = run_names(sweep()), run_names(sweep(run=2))
    assert run_names(sweep(reruns={"sft-lr-2": 1})) == [once[0], twice[1], once[2]]
    assert run_names(sweep(reruns={"sft-lr-2": 0})) == once
    assert "no hash" in problems(sweep(reruns={once[0]: 1}), "MLM620")[0].fix


@pytest.mark.parametrize("option", ["done", "dropped"])
def test_a_server_cannot_be_retired_and_says_so(option):
    assert problems(own(serve={"port": 80}, **{option: True}), "MLM214")[0].message.startswith(option)


def test_a_sweep_of_a_thousand_can_be_retired_whole():
    spec = own(command="t {{n}}", sweep={"n": list(range(1000))})
    assert run_names(spec | {"done": [f"job-n-{n}-0123abcd" for n in range(1000)]}) == []
