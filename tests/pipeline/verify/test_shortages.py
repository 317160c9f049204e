"""A profile that is tightened blocks what a change would start, and not what the directory has."""

import json

import pytest

from harness import cli, files_in, own, save
from quota_objects import GPU, queue, resource_quota, save_profile

STEPS = {"first": {"command": "a", "gpus": 1}, "second": {"command": "b", "after": ["first"]}}
SPECS = {
    "run": {},
    "step": {"command": None, "steps": STEPS},
    "schedule": {"schedule": "0 3 * * *", "deadline": "1h"},
    "steps on a schedule": {"command": None, "steps": STEPS, "schedule": "0 3 * * *", "deadline": "1h"},
    "server": {"command": "serve", "serve": {"port": 80}},
}
LIMITS = {
    "MLM503": lambda gpus: ([], {"gpus": {"nvidia": {"node": {"gpus": gpus}}}}),
    "MLM560": lambda gpus: (queue("research", gpus), {}),
    "MLM561": lambda gpus: ([resource_quota({f"requests.{GPU}": gpus})], {}),
    "MLM562": lambda gpus: ([], {"gpus": {"nvidia": {"total": gpus}}, "fixedSize": True}),
}


def limit(here, code, gpus):
    objects, keys = LIMITS[code](gpus)
    hosts = {"node": {"label": "kubernetes.io/hostname"}}
    save_profile(here, objects, workflows={"serviceAccount": "argo"}, topologies=hosts, **keys)
    save("mlmanifest.yaml", {"outputs": [{"paths": ["specs"], "profile": "profile.yaml", "dir": "deploy"}]})


def outcome(command="render"):
    result = cli(command, "--format=json")
    found = json.loads(result.stdout or result.stderr)["diagnostics"]
    return result.exit_code, {item["code"] for item in found if item["code"] in (*LIMITS, "MLM569")}


@pytest.mark.parametrize("shape", SPECS)
@pytest.mark.parametrize("code", LIMITS)
def test_what_exists_gets_a_warning_and_what_would_start_an_error(here, code, shape):
    save("specs/old.yaml", own(name="old", gpus=8, **SPECS[shape]))
    limit(here, code, 8)
    assert outcome() == (0, set())
    before = files_in("deploy")
    limit(here, code, 4)
    assert [outcome(command) for command in ("render", "check", "plan", "validate")] == [(0, {"MLM569"})] * 4
    assert files_in("deploy") == before
    save("specs/old.yaml", own(name="old", gpus=6, **SPECS[shape]))
    assert outcome() == (2, {code})
    assert files_in("deploy") == before


def test_a_new_value_of_a_sweep_is_an_error_beside_the_old_ones(here):
    save("specs/old.yaml", own(gpus=8, command="a {{n}}", sweep={"n": [1]}))
    limit(here, "MLM560", 8)
    assert outcome() == (0, set())
    limit(here, "MLM560", 4)
    save("specs/old.yaml", own(gpus=8, command="a {{n}}", sweep={"n": [1, 2]}))
    assert outcome() == (2, {"MLM560", "MLM569"})


def test_a_run_that_no_longer_fits_can_be_cancelled_and_not_run_again(here):
    save("specs/old.yaml", own(name="old", gpus=8))
    limit(here, "MLM560", 8)
    assert outcome() == (0, set())
    limit(here, "MLM560", 4)
    assert "MLM560" in cli("rerun", "old").stderr
    assert (cli("cancel", "old").exit_code, outcome()) == (0, (0, set()))


def test_pods_that_must_share_a_node_are_treated_alike(here):
    save("specs/old.yaml", own(nodes=2, gpus=4, topology="node"))
    limit(here, "MLM503", 8)
    assert outcome() == (0, set())
    limit(here, "MLM503", 4)
    assert outcome() == (0, {"MLM569"})


def test_the_review_of_a_tightened_quota_names_the_runs_that_it_strands(here):
    save("specs/old.yaml", own(gpus=8))
    limit(here, "MLM560", 8)
    assert outcome() == (0, set())
    limit(here, "MLM560", 4)
    assert "- warning MLM569" in cli("plan", "--format=markdown").stdout


def test_a_slip_in_the_queue_of_a_rendered_run_is_an_error(here):
    save("specs/old.yaml", own(gpus=8))
    limit(here, "MLM560", 8)
    assert outcome() == (0, set())
    save("specs/old.yaml", own(gpus=8, queue="reserch"))
    assert outcome() == (2, {"MLM560"})
