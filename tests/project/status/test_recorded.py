"""What the real controllers said of runs in each state, as tests/real recorded it."""

import json

import pytest
import yaml

from dumps import save_dump
from harness import cli
from live_objects import rows
from mlmanifest.project.status.dump import read_dump
from recording import DUMPS


def state_of(kind, path):
    (state,) = (
        state
        for (resource, _), places in read_dump(str(path)).states.items()
        if resource.startswith(f"{kind}s.")
        for state in places.values()
    )
    return state


@pytest.mark.parametrize("path", sorted(DUMPS.glob("*.json")), ids=lambda path: path.stem)
def test_a_run_is_read_as_being_in_the_state_that_was_seen(path):
    kind, state, _ = path.stem.split(".")
    assert state_of(kind, path) == state


@pytest.mark.parametrize("path", sorted(DUMPS.glob("*.json"))[::4], ids=lambda path: path.stem)
def test_yaml_says_what_json_does(path, here):
    texts = path.read_text(), yaml.dump(json.loads(path.read_text()), Dumper=yaml.CSafeDumper)
    as_json, as_yaml = (cli("status", "*", "--live=-", "--format=json", stdin=text).stdout for text in texts)
    assert as_yaml == as_json


REASONS = {
    "crashed": ("raised",),
    "cannot-start": ("clone", "start-error"),
    "unschedulable": ("too-large",),
    "waiting-for-quota": ("gated",),
    "image-pull": ("never-pull",),
    "missing-secret": ("missing-key", "mounted-secret"),
    "missing-config": ("mounted-config",),
    "claim-unbound": ("no-class",),
    "pods-refused": ("no-account", "must-specify", "above-range", "two-of-three"),
    "out-of-memory": ("child-killed",),
    "evicted": ("full-disk", "full-volume"),
    None: ("after-a-retry", "resumed", "admitted", "all-pods", "mpi", "first-attempt"),
}


@pytest.mark.parametrize("path", sorted(DUMPS.glob("*.json")), ids=lambda path: path.stem)
def test_status_gives_the_cause_that_was_provoked(path, here):
    _, state, moment = path.stem.split(".")
    reason = next((reason for reason, moments in REASONS.items() if moment in moments), moment)
    (row,) = rows(json.loads(path.read_text())["items"], "*")
    assert (row["state"], row["reason"]) == (state, reason)
    if moment == "raised":
        assert (row["rank"], "ValueError: the loss is not a number" in row["lastWords"][-300:]) == (1, True)
    if moment in ("all-pods", "admitted"):
        assert row["readyPods"] == row["wantedPods"] == sum(pod["rank"] is not None for pod in row["pods"])


@pytest.mark.parametrize("kind", ["jobset", "trainjob"])
@pytest.mark.parametrize("has_jobs", [True, False])
def test_a_set_that_has_lost_one_pod_is_running(kind, has_jobs, here):
    items = json.loads((DUMPS / f"{kind}.running.all-pods.json").read_text())["items"]
    for item in items:
        status = item.get("status", {})
        for counters in status.get("replicatedJobsStatus") or status.get("jobsStatus") or ():
            counters["ready"] = 0
        if item["kind"] == "Job":
            status["ready"] = 2
    assert state_of(kind, save_dump([item for item in items if has_jobs or item["kind"] != "Job"])) == "running"
