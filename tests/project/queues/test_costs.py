"""The peak, the GPU-hours and the money of a plan."""

import json

import pytest

from harness import cli, own, save
from quota_objects import queue, save_profile

PRICED = {"h100": {"price": 6.5, "spotPrice": 2.1}, "a100": {"price": 2}, "t4": {}}
JOB = {"nodes": 2, "gpus": 8, "gpu": "h100", "deadline": "10h"}


def plan(here, spec, *flags, objects=(), scheduler=None, gpus=PRICED, target="jobset"):
    spot = {"nodeSelector": {"spot": "true"}}
    profile = save_profile(
        here, objects, scheduler, gpus=gpus, currency="USD", spot=spot, workflows={"serviceAccount": "argo"}
    )
    result = cli("plan", save("spec.yaml", spec), "-o", "deploy", "--profile", profile, "--target", target, *flags)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)["plans"][0] if flags == ("--format=json",) else result.stdout


def figures(here, spec, **keys):
    data = plan(here, spec, "--format=json", **keys)
    return data["peakGpus"], data["costPerHour"], data["gpuHours"], data["cost"]


@pytest.mark.parametrize(
    ("target", "scheduler", "attempts"),
    [
        ("batch", None, 1),
        ("trainer-v2", None, 1),
        ("kubeflow-v1", None, 1),
        ("jobset", None, 3),
        ("batch", "volcano", 3),
        ("trainer-v2", "kai", 3),
    ],
)
def test_retries_multiply_the_hours_only_where_each_attempt_has_the_whole_deadline(here, target, scheduler, attempts):
    found = figures(here, own(**JOB, retries=2), target=target, scheduler=scheduler)
    assert found == (16, 104, 160 * attempts, 1040 * attempts)


def test_ray_gives_each_attempt_the_whole_deadline(here):
    assert figures(here, own(**JOB, retries=1, framework="ray", image="rayproject/ray:2.50.0")) == (16, 104, 320, 2080)


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({"spot": True}, (16, 33.6, 160, 336)),
        ({"spot": True, "gpu": "a100"}, (16, 32, 160, 320)),
        ({"gpu": "t4"}, (16, None, 160, None)),
        ({"deadline": None}, (16, 104, None, None)),
        ({"gpus": None, "gpu": None, "deadline": None}, (0, 0, 0, 0)),
        ({"schedule": "0 3 * * *"}, (16, 104, None, None)),
        ({"serve": {"port": 80}, "command": "serve", "deadline": None}, (16, 104, 0, 0)),
    ],
)
def test_what_has_no_price_or_no_end_is_null(here, keys, expected):
    assert figures(here, own(**JOB | keys)) == expected


CHAIN = own(
    command=None,
    deadline="1h",
    sweep={"lr": [1, 2, 3]},
    steps={
        "train": {"command": "a {{lr}}", "gpus": 8, "gpu": "h100"},
        "test": {"command": "b {{lr}}", "gpus": 2, "gpu": "a100", "after": ["train"]},
    },
)


def test_a_chain_has_its_peak_and_not_its_sum(here):
    assert figures(here, CHAIN) == (24, 156, 30, 168)
    text = plan(here, CHAIN, objects=queue("research", 16), scheduler="kueue")
    assert text.partition("Queue ")[2].splitlines()[:5] == [
        "lab/research:",
        "  GPUs: [+++++++++++++|+++++++] 24 asked for, 16 in all",
        "  spec.yaml, step test: 3 runs of 2 GPUs, all at once.",
        "  spec.yaml, step train: 3 runs of 8 GPUs, 2 at a time.",
        "New work: at most 24 GPUs at once, for 156.00 USD an hour, if the limits let it all run. "
        "Deadlines and retries allow 30 GPU-hours and 168.00 USD.",
    ]


def test_the_steps_of_a_schedule_are_counted_for_each_tick(here):
    text = plan(here, CHAIN | {"schedule": "0 3 * * *"})
    assert "at most 24 GPUs at once, for 156.00 USD an hour. Each tick of the schedules may take 30 GPU-hours" in text


def test_only_the_runs_that_start_count(here):
    sweep = own(**JOB, command="a {{n}}", sweep={"n": [1, 2]})
    plan(here, sweep)
    assert cli("render", "spec.yaml", "-o", "deploy", "--profile", "profile.yaml").exit_code == 0
    assert figures(here, sweep | {"sweep": {"n": [1, 2, 3]}}) == (16, 104, 160, 1040)


def test_with_no_price_and_no_quota_only_what_the_table_does_not_show_is_added(here):
    gpus = {"h100": {}, "a100": {}}
    assert "New work" not in plan(here, own(gpus=8), gpus=gpus, scheduler="kueue")
    assert "New work: at most 24 GPUs at once. Deadlines and retries allow 30 GPU-hours.\n" in plan(
        here, CHAIN, gpus=gpus
    )


def test_the_comment_has_the_warnings_of_the_changed_specs_alone(here):
    gpus = {"nvidia": {"total": 8}}
    profile = save_profile(here, [], None, gpus=gpus)
    save("specs/old.yaml", own(name="old", gpus=16))
    assert cli("render", "specs", "-o", "deploy", "--profile", profile).exit_code == 0
    save("team.yaml", own("Defaults", gpus=32))
    save("specs/new.yaml", own(name="new", extends="../team.yaml"))
    text = cli("plan", "specs", "-o", "deploy", "--profile", profile, "--format=markdown").stdout
    (warning,) = (line for line in text.splitlines() if line.startswith("- warning"))
    assert warning.startswith("- warning MLM565 at <code>team.yaml&#58;3</code>: <code>the job asks for 32 GPUs")


def test_a_peak_that_the_limits_never_allow_is_said_to_be_one(here):
    spec = own(command="a {{n}}", gpus="{{n}}", sweep={"n": [2, 4, 8]})
    text = plan(here, spec, objects=queue("research", 8), scheduler="kueue")
    assert "3 runs of 2 to 8 GPUs, at least 1 at a time." in text
    assert ", if the limits let it all run." in text


def test_a_server_that_only_partly_fits_asks_for_all_its_replicas(here):
    spec = own(serve={"port": 80}, nodes=40, gpus=1)
    assert "40 asked for, 32 in all" in plan(here, spec, objects=queue("research", 32), scheduler="kueue")
