"""Which jobs get the barrier, and what it does among local processes. tests/real runs it on pods."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

import kubelet
from harness import (
    TARGETS,
    compiled,
    complaints,
    env_of,
    experiment,
    kubeflow,
    mlapp,
    one,
    own,
    problems,
    rendered,
    role,
    templates,
)
from mlmanifest.shell.wrappers import as_written

SELF_RESTARTING = ["kubeflow-v1", "batch"]
CODE = {"git": "https://example.com/a.git", "revision": "0123abc"}


def members(spec, **settings):
    """The variables of each pod template that is behind the barrier."""
    mains = [template["spec"]["containers"][0] for template in templates(rendered(spec, **settings))]
    assert all(("MLM_GANG_SIZE" in env_of(main)) == ("def referee" in str(main.get("command"))) for main in mains)
    return [env_of(main) for main in mains if "MLM_GANG_SIZE" in env_of(main)]


def policies(spec, **settings):
    job = one(rendered(spec, **settings), "PyTorchJob")["spec"]
    return {item["restartPolicy"] for item in job["pytorchReplicaSpecs"].values()}, job["runPolicy"].get("backoffLimit")


@pytest.mark.parametrize("target", SELF_RESTARTING)
@pytest.mark.parametrize(
    "spec",
    [
        own(nodes=3),
        own(nodes=3, retries=2, roles={"Master": {"cpu": 2}}),
        own(nodes=3, framework="jax", command="python a.py"),
        own(nodes=3, framework="tensorflow", command="python a.py"),
        experiment(retries=1),
        mlapp(role(replicas=3), options={"framework": "pytorch"}),
    ],
)
def test_pods_that_fail_together_get_it_and_no_caveat(spec, target):
    assert {env["MLM_GANG_SIZE"] for env in members(spec, target=target)} == {"3"}
    assert {item.code for item in compiled(spec, target=target).diagnostics}.isdisjoint({"MLM405", "MLM509", "MLM511"})


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "spec",
    [
        own(retries=2),
        own(nodes=3, framework="none", command="python a.py"),
        own(nodes=3, elastic={"min": 2, "max": 3}),
        experiment(),
        kubeflow(container={"command": ["torchrun", "a.py"]}) | {"x-mlmanifest": {"retries": 1}},
        experiment(framework="TensorFlow", roles={"Ps": {"replicas": 1}, "Worker": {"replicas": 2}}, retries=1),
    ],
)
def test_others_do_not(spec, target):
    assert members(spec, target=target) == []


@pytest.mark.parametrize("target", TARGETS)
def test_a_jobset_gets_it_only_where_a_victim_may_be_slow_or_vanish(target):
    assert bool(members(own(nodes=2), target=target)) == (target in SELF_RESTARTING)
    assert members(own(nodes=2, env={"MLM_PEER_WAIT": "600"}), target=target)
    assert members(own(nodes=2, grace="2m"), target=target)
    for nodes in (1, 2):
        spec = own(nodes=nodes, spot=True)
        assert bool(members(spec, target=target, profile="gke")) == (nodes > 1)
        assert complaints(spec, target=target, profile="gke") == []


@pytest.mark.parametrize("target", SELF_RESTARTING)
@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"env": {"MLM_PEER_WAIT": "0"}}, "MLM_PEER_WAIT is 0"),
        ({"env": {"a.b": "1"}}, "drop the variable a.b"),
        ({"pod": {"spec": {"containers": [{"name": "main", "livenessProbe": {"tcpSocket": {"port": 1}}}]}}}, "Probe"),
    ],
)
def test_what_stands_in_its_way_is_named(keys, words, target):
    assert members(own(nodes=2, **keys), target=target) == []
    assert words in problems(own(nodes=2, **keys), "MLM405", target=target)[0].message


@pytest.mark.parametrize("wait", ["2h", "", "-1"])
def test_the_wait_is_a_number_of_seconds(wait):
    (found,) = complaints(own(nodes=2, env={"MLM_PEER_WAIT": wait}))
    assert (found.severity, "MLM_PEER_WAIT" in found.excerpt) == ("error", True)


def test_the_restart_policy_under_training_operator():
    foreign = {"spec": {"initContainers": [{"name": "fetch", "image": "example.com/fetch:1"}]}}
    assert policies(own(nodes=3)) == policies(own(nodes=3, code=CODE)) == ({"ExitCode"}, None)
    assert policies(own(nodes=3, retries=2)) == ({"OnFailure"}, 7)
    assert policies(own()) == policies(own(nodes=3, pod=foreign)) == ({"Never"}, 0)
    assert policies(own(spot=True), profile="gke") == ({"OnFailure"}, 1)


def test_the_plan_shows_the_command_as_it_was_written():
    for template in templates(rendered(own(nodes=2, command="cd a && torchrun a.py"))):
        assert as_written(template["spec"]["containers"][0]["command"]) == ["cd a && torchrun a.py"]


PROGRAM = """
import os, signal, subprocess, sys, time
rank, scripts = int(os.environ["MLM_GANG_RANK"]), sys.argv[1].split("/")
with open(f"starts-{rank}", "a+") as file:
    file.write("x"), file.seek(0)
    attempt = len(file.read())
actions = scripts[min(attempt, len(scripts)) - 1].split(",")[rank].split("+")
for action in actions:
    if action == "deaf":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    elif action == "daemon":
        open(f"daemon-{rank}", "w").write(str(subprocess.Popen(["sleep", "300"], start_new_session=True).pid))
    elif action == "hang":
        open(f"hangs-{rank}", "w").close(), time.sleep(300)
    elif action == "after":
        while sum(os.path.exists(f"hangs-{other}") for other in range(3)) < 2:
            time.sleep(0.05)
    elif action == "late":
        time.sleep(1)
    elif action == "abort":
        os.kill(os.getpid(), signal.SIGKILL)
    else:
        sys.exit(int(action))
"""


def wait_for(condition):
    limit = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < limit
        time.sleep(0.05)


class Gang:
    """Three ranks on this machine. `script` has the attempts between slashes, and the ranks between commas."""

    def __init__(self, folder):
        self.folder, self.processes, self.all = folder, {}, []
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.leader = f"127.0.0.1:{free.getsockname()[1]}"

    def start(self, script, ranks=range(3), spec=None, **env):
        spec = own(nodes=3, command=[sys.executable, "-c", PROGRAM, script], grace="2s", **(spec or {}))
        main = templates(rendered(spec))[0]["spec"]["containers"][0]
        variables = kubelet.environment(main) | {"MLM_GANG_LEADER": self.leader, "PATH": os.environ["PATH"]}
        for rank in ranks:
            variables |= {"MLM_GANG_RANK": str(rank), "MLM_GANG_FAILURES": f"failures-{rank}"} | env
            with (self.folder / f"log-{rank}").open("a") as log:
                settings = {"cwd": self.folder, "env": variables, "stderr": log, "start_new_session": True}
                self.processes[rank] = subprocess.Popen(kubelet.argv(main, variables), **settings)
            self.all.append(self.processes[rank])

    def statuses(self):
        return [self.processes[rank].wait(60) for rank in sorted(self.processes)]

    def read(self, name):
        return [(self.folder / f"{name}-{rank}").read_text() for rank in range(3)]

    def hanging(self):
        wait_for(lambda: len(list(self.folder.glob("hangs-*"))) == 3)


@pytest.fixture
def gang(tmp_path):
    if not Path("/proc/thread-self/children").exists():
        pytest.skip("needs Linux's /proc")
    yield (made := Gang(tmp_path))
    for process in made.all:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.mark.parametrize(
    ("script", "statuses", "cause"),
    [
        ("0,late+0,0", [0, 0, 0], "all 3 pods are here"),
        ("deaf+hang,hang,after+7", [1, 1, 7], "rank 2 exited with 7"),
        ("after+abort,hang,hang", [1, 1, 1], "rank 0 died of signal 9"),
        ("0,late+200,0", [1, 1, 1], "rank 1 exited with 200"),
    ],
)
def test_all_end_alike_and_each_log_names_the_cause(script, statuses, cause, gang):
    gang.start(script)
    assert gang.statuses() == statuses
    assert all(cause in log for log in gang.read("log"))


@pytest.mark.parametrize(("script", "culprit"), [("after+7,hang,hang", 0), ("hang,hang,after+7", 2)])
def test_the_others_outlast_the_rank_that_failed_until_they_are_deleted(script, culprit, gang):
    gang.start(script)
    assert gang.processes.pop(culprit).wait(60) == 7
    wait_for(lambda: all("has failed" in log for log in gang.read("log")))
    with pytest.raises(subprocess.TimeoutExpired):
        gang.processes[1].wait(0.5)
    for process in gang.processes.values():
        process.terminate()
    assert gang.statuses() == [1, 1]


@pytest.mark.parametrize("victim", [0, 2])
def test_after_a_preemption_the_others_start_again_with_nothing_left_over(victim, gang):
    script = "hang,daemon+hang,hang/0,0,0"
    gang.start(script)
    gang.hanging()
    gang.processes[victim].terminate()
    assert gang.processes[victim].wait(60) == 143
    gang.start(script, [victim])
    assert (gang.statuses(), gang.read("starts")) == ([0, 0, 0], ["xx"] * 3)
    assert not Path("/proc", (gang.folder / "daemon-1").read_text()).exists()


@pytest.mark.parametrize("victim", [0, 1])
def test_a_preemption_before_the_start_is_not_noticed(victim, gang):
    gang.start("0,0,0", [0, 1])
    wait_for(lambda: all("waits for all" in (gang.folder / f"log-{rank}").read_text() for rank in (0, 1)))
    gang.processes[victim].terminate()
    assert gang.processes[victim].wait(60) == 143
    gang.start("0,0,0", [victim, 2])
    assert (gang.statuses(), gang.read("starts")) == ([0, 0, 0], ["x"] * 3)


@pytest.mark.parametrize("victim", [0, 1])
def test_a_container_that_is_killed_whole_is_a_failure(victim, gang):
    gang.start("hang,hang,hang")
    gang.hanging()
    os.killpg(gang.processes[victim].pid, signal.SIGKILL)
    assert sorted(gang.statuses()) == [-9, 1, 1]
    assert f"rank {victim} was killed" in gang.read("log")[2]


def test_the_wait_for_a_pod_that_never_comes_has_an_end(gang):
    gang.start("0,0,0", [0, 1], MLM_PEER_WAIT="1")
    assert (gang.statuses(), list(gang.folder.glob("starts-*"))) == ([1, 1], [])
    assert "MLM_PEER_WAIT" in (gang.folder / "log-1").read_text()


def test_containers_that_restart_in_place_start_no_attempt_too_many(gang):
    for attempt in range(3):
        gang.start("late+3,late+3,late+3", spec={"retries": 1})
        assert all(gang.statuses())
        if not attempt:
            (gang.folder / "failures-1").unlink()  # as when that pod is replaced
    assert gang.read("starts") == ["xx"] * 3


def test_only_the_awaited_ranks_must_succeed(gang):
    gang.start("after+0,hang,hang", MLM_GANG_AWAITED="1")
    assert gang.statuses() == [0, 0, 0]


@pytest.mark.parametrize(("retries", "script", "status"), [(0, "0", 0), (0, "abort", 1), (1, "abort", -9), (0, "7", 7)])
def test_an_image_with_no_python_runs_the_command_and_says_so(retries, script, status, gang):
    gang.start(script, [0], {"retries": retries}, PATH="/nowhere")
    assert gang.statuses() == [status]
    assert "no Python" in (gang.folder / "log-0").read_text()


def test_a_failed_init_container_fails_the_main_one_with_a_final_status(tmp_path):
    pod = templates(rendered(own(nodes=2, code=CODE)))[0]["spec"]
    statuses = []
    for container in (*pod["initContainers"], *pod["containers"]):
        env = kubelet.environment(container) | {"MLM_GANG_UNPREPARED": str(tmp_path / "unprepared"), "PATH": "/nowhere"}
        done = subprocess.run(kubelet.argv(container, env), env=env, capture_output=True, text=True, check=False)
        statuses.append(done.returncode)
    assert (statuses, "init container clone has failed" in done.stderr) == ([0, 1], True)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("keys", "is_told"),
    [
        ({"gpus": 8}, False),
        ({"gpus": 8, "command": "cd . && python a.py"}, False),
        ({"gpus": 1}, True),
        ({"gpus": 8, "command": "python a.py --rank $RANK"}, True),
    ],
)
def test_one_process_is_told_of_no_group_of_several(keys, is_told, target, tmp_path):
    main = templates(rendered(own(**{"command": "python a.py"} | keys), target=target))[0]["spec"]["containers"][0]
    of_operator = {"RANK": "0", "WORLD_SIZE": "8"} if target == "kubeflow-v1" else {}
    env = kubelet.start(main, tmp_path, image_env=of_operator)["env"]
    assert ("RANK" in env, "WORLD_SIZE" in env) == (is_told, is_told)


def test_the_warning_for_one_process_speaks_of_its_idle_gpus():
    (found,) = complaints(own(command="python a.py", gpus=4))
    assert "WORLD_SIZE" not in found.message
    assert "4 GPUs" in found.message
