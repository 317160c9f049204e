"""The causes that no testbed provokes, in objects written after their controllers' source, and the lines to blame."""

import pytest

from harness import experiment, mlapp, own, role, save
from live_objects import admission, at, blamed, created, ended, event, failed, holding, pod, project, rows, waiting
from workflows import three_steps

pytestmark = pytest.mark.usefixtures("here")
KUEUE = {"scheduler": {"kind": "kueue", "defaultQueue": "lab"}}
TRACEBACK = 'Traceback (most recent call last):\n  File "train.py", line 3\n{}\n'
ECHO = TRACEBACK.format("RuntimeError: Connection closed by peer [10.0.0.3]:4711")


def workload(job, *conditions, **status):
    conditions = [dict(zip(("type", "status", "reason", "message"), item, strict=True)) for item in conditions]
    return admission(job, "kueue.x-k8s.io/v1beta2", "Workload", status={"conditions": conditions, **status})


def pending(message):
    return "QuotaReserved", "False", "Pending", f"couldn't assign flavors to pod set main: {message}"


TOO_MUCH = "insufficient quota for nvidia.com/gpu in flavor a, current podset request (16) > maximum capacity (8)"
FULL = "insufficient unused quota for nvidia.com/gpu in flavor b, 8 more needed"


@pytest.mark.parametrize(
    ("conditions", "reason", "line"),
    [
        ([pending(TOO_MUCH)], "never-admitted", "gpus: 8"),
        ([pending(f"{FULL}; couldn't assign flavors to pod set worker: {TOO_MUCH}")], "never-admitted", "gpus: 8"),
        ([pending(FULL)], "waiting-for-quota", "queue: lab"),
        ([pending(f"{TOO_MUCH}, {FULL}")], "waiting-for-quota", "queue: lab"),
        ([("QuotaReserved", "False", "Inadmissible", "LocalQueue lab doesn't exist")], "never-admitted", "queue: lab"),
        ([("Evicted", "True", "PodsReadyTimeout", "Exceeded the PodsReady timeout")], "evicted", "queue: lab"),
        ([("Evicted", "True", "Preempted", "Preempted"), pending(FULL)], "preempted", "queue: lab"),
    ],
)
def test_what_kueue_says_of_a_workload(conditions, reason, line):
    (job,) = project(profile=KUEUE, fit=own(nodes=2, gpus=8, queue="lab"))
    job["spec"]["suspend"] = True
    (row,) = rows([job, workload(job, *conditions)])
    assert (row["reason"], blamed(row)[1], row["queue"], row["gpus"]) == (reason, line, "lab", 16)
    assert row["needsPerson"] == (reason in ("never-admitted", "evicted"))


@pytest.mark.parametrize(("state", "reason"), [("Pending", "waiting-for-quota"), ("Rejected", "never-admitted")])
def test_an_admission_check_is_named(state, reason):
    (job,) = project(profile=KUEUE, fit=own())
    checks = [{"name": "provision", "state": state, "message": "no capacity"}]
    (row,) = rows([job, workload(job, ("QuotaReserved", "True", "", ""), admissionChecks=checks)])
    assert row["reason"] == reason
    assert f"provision is {state}: no capacity" in row["message"]


def test_the_groups_of_volcano_and_kai():
    (job,) = project(fit=own())
    group = admission(
        job, "scheduling.volcano.sh/v1beta1", "PodGroup", spec={"queue": "a"}, status={"phase": "Pending"}
    )
    (row,) = rows([job, group, event(group, "Unschedulable", "queue resource quota insufficient")])
    assert (row["reason"], row["queue"]) == ("waiting-for-quota", "a")
    said = {"schedulingConditions": [{"reasons": [{"reason": "QueueDoesNotExist", "message": "no queue b"}]}]}
    (row,) = rows([job, admission(job, "scheduling.run.ai/v2alpha2", "PodGroup", status=said)])
    assert (row["reason"], row["needsPerson"]) == ("never-admitted", True)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        (holding("DisruptionTarget", reason="PreemptionByScheduler"), "preempted"),
        (holding("TerminationTarget", reason="StoppedByKueue"), "preempted"),
        (holding("DisruptionTarget", reason="DeletionByTaintManager"), "evicted"),
        (holding("DisruptionTarget", reason="EvictionByEvictionAPI"), "evicted"),
        ({"reason": "Evicted", "message": "The node was low on resource: memory."}, "evicted"),
        ({"reason": "UnexpectedAdmissionError", "message": "Allocate failed"}, "cannot-start"),
    ],
)
def test_what_the_cluster_did_to_a_pod_counts_before_any_exit_status(fields, reason):
    (job,) = project(fit=own(nodes=2))
    (row,) = rows([failed(job), pod(job, 0, state=ended(1)), pod(job, 1, state=ended(143, second=9), **fields)])
    assert (row["reason"], row["rank"]) == (reason, 1)


def test_a_volume_that_another_node_holds():
    (job,) = project(fit=own(mounts={"/data": {"claim": "data"}}))
    stuck = pod(job, state=waiting("ContainerCreating"))
    (row,) = rows([job, stuck, event(stuck, "FailedAttachVolume", 'Multi-Attach error for volume "pvc-1"')])
    assert (row["reason"], blamed(row)[1]) == ("claim-unbound", "/data:")


@pytest.mark.parametrize(
    "culprit",
    [ended(1, TRACEBACK.format("ValueError: no"), second=9), ended(137, reason="OOMKilled", second=9), ended(139)],
)
def test_the_rank_that_failed_first_is_not_one_that_only_lost_its_peer(culprit):
    (job,) = project(fit=own(nodes=3))
    pods = [pod(job, 0, state=ended(1, ECHO)), pod(job, 1, state=ended(1, ECHO)), pod(job, 2, state=culprit)]
    (row,) = rows([failed(job), *pods], "job")
    assert (row["rank"], row["node"], row["logPod"]) == (2, "node-2", pods[2]["metadata"]["name"])


def test_only_the_newest_attempt_counts_and_a_tie_is_told():
    (job,) = project(fit=own(nodes=3, retries=1))
    old = pod(job, 0, state=ended(137, reason="OOMKilled"))
    (row,) = rows([failed(job), old, *(pod(job, rank, attempt=1, state=ended(3, second=5)) for rank in (1, 2))])
    assert (row["reason"], row["rank"], row["attempts"]) == ("crashed", 1, 2)
    assert "so did rank 2, in the same second" in row["message"]


def test_memory_is_blamed_in_the_file_and_for_the_role_that_set_it():
    save("specs/team.yaml", own("Defaults", memory="8Gi"))
    jobs = project(fit=own(extends="team.yaml", nodes=2, roles={"Master": {"memory": "4Gi"}}))
    lines = []
    for job in jobs:
        others = [other for other in jobs if other is not job]
        (row,) = rows([failed(job), *others, pod(job, state=ended(137, reason="OOMKilled"))])
        lines.append(blamed(row))
    assert lines == [("specs/fit.yaml", "memory: 4Gi"), ("specs/team.yaml", "memory: 8Gi")]


@pytest.mark.parametrize("spec", [own(), experiment(), mlapp(role()), own(sweep={"lr": [1]}, command="a {{lr}}")])
def test_a_pull_error_points_at_the_image_in_every_format(spec):
    jobs = [item for item in project(fit=spec) if item["kind"] == "Job"]
    (row,) = rows([*jobs, pod(jobs[0], state=waiting("ImagePullBackOff", "not found"))])
    assert (row["reason"], blamed(row)) == ("image-pull", ("specs/fit.yaml", "image: example.com/train:1"))


def test_a_step_waits_and_then_does_not_start():
    objects = project(profile={"workflows": {"serviceAccount": "steps"}}, chain=three_steps(name="chain"))
    first, *later = sorted((item for item in objects if item["kind"] in ("Job", "Workflow")), key=lambda it: it["kind"])
    later = [item | {"status": {"phase": "Running"}} for item in later]
    found = {row["job"]: row for row in rows([first | {"status": {"ready": 1}}, pod(first), *later])}
    assert {row["state"] for row in found.values()} == {"running", "waiting"}
    assert found["chain-train-lr-1"]["message"] == f"it waits for {first['metadata']['name']}"
    culprit, *others = rows([failed(first), pod(first, state=ended()), *later])
    assert (culprit["reason"], culprit["needsPerson"]) == ("crashed", True)
    assert "step-failed" in {row["reason"] for row in others}
    assert not any(row["needsPerson"] for row in others)


def test_a_schedule_is_judged_by_its_last_tick():
    (schedule,) = project(nightly=own(command="python a.py", schedule="0 2 * * *"))
    assert [(row["state"], row["message"]) for row in rows([schedule])] == [("waiting", "a schedule")]

    def tick(minute):
        metadata = {"name": f"tick-{minute}", "creationTimestamp": at(minute)}
        data = schedule["spec"]["jobTemplate"] | {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata}
        return created(data, schedule)

    bad = [failed(tick(5)), pod(tick(5), state=ended())]
    assert [row["reason"] for row in rows([schedule, *bad])] == ["crashed"]
    assert [row["reason"] for row in rows([schedule, *bad, tick(9) | {"status": holding("Complete")}])] == [None]


def test_a_server_is_running_until_its_pod_keeps_dying():
    (server,) = project(chat=own(command="python a.py", serve={"port": 80}, memory="1Gi"))
    assert [(row["state"], row["readyPods"]) for row in rows([server, pod(server)])] == [("running", 1)]
    looping = pod(server, state=waiting("CrashLoopBackOff"))
    looping["status"]["containerStatuses"][0] |= {"lastState": ended(137, reason="OOMKilled"), "restartCount": 4}
    (row,) = rows([server, looping])
    assert (row["reason"], row["attempts"], blamed(row)[1]) == ("out-of-memory", 5, "memory: 1Gi")


def test_a_server_whose_probe_fails_says_so():
    (server,) = project(chat=own(command="python a.py", serve={"port": 80}))
    starting = pod(server, conditions=[])
    (row,) = rows([server, starting, event(starting, "Unhealthy", "Startup probe failed: connection refused")])
    assert (row["message"], row["needsPerson"]) == ("Startup probe failed: connection refused", False)


def test_where_the_pods_are_gone_training_operators_events_have_their_last_words():
    (job,) = project("kubeflow-v1", fit=own(nodes=2, retries=1))
    verdict = "mlmanifest: this attempt has failed: rank 1 exited with 7"
    ends = (1, f"stopped\n{verdict}"), (7, f"KeyError: 'loss'\n{verdict}"), (1, "mlmanifest: the job has no retry left")
    events = [
        event(job, "Error", f"Error pod a container b exitCode: {end[0]} terminated message: {end[1]}") for end in ends
    ]
    (row,) = rows([failed(job), *events], "job")
    assert (row["reason"], row["rank"], row["exitCode"]) == ("crashed", 1, 7)
    assert row["lastWords"].startswith("KeyError")
