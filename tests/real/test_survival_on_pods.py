"""The table of docs/jobs/lifecycle.md, on real pods: under Kubernetes' Job controller, and each operator at hand."""

import pytest

import operators
from gangs import attempts, await_attempt, gang, pod_of_rank, profile, side_by_side
from harness import TARGETS, shell
from node import TESTBED, Run, apply, kubectl
from recording import record

SELF_RESTARTING = ("batch", "kubeflow-v1")
TORCH = "torchrun /app/slow_rank.py"
LAST_POD_WAITS = (
    "case $(cat /proc/sys/kernel/hostname) in *-2 | *worker-1) until [ -e /logs/open ]; do sleep 1; done ;; esac"
)
GATE = {
    "name": "gate",
    "image": "local/busybox:1",
    "command": ["sh", "-c", f"trap exit TERM; {LAST_POD_WAITS}"],
    "volumeMounts": [{"name": "store-default", "mountPath": "/logs"}],
}


def slow_rank(crash, **keys):
    return gang(**{"command": TORCH, "env": {"CRASH": str(crash), "SLOW": "20"}, "retries": 1} | keys)


SPECS = {
    "slow-0": slow_rank(0),
    "slow-1": slow_rank(1, command=f"cd /tmp && {TORCH} | cat", roles={"Master": {"env": {"LEADS": "1"}}}),
    "restricted": slow_rank(2, grace="1m"),
    "no-retries": slow_rank(2, retries=0),
    "always": gang(command="echo started >>/logs/starts-$NODE_RANK; sleep 4; exit 3", retries=1),
    "late": gang(env={"LATE": "2"}, retries=1),
    "evicted": gang(command="cd /tmp && python /app/ring.py", pod={"spec": {"initContainers": [GATE]}}),
    "slow-victim": gang(env={"SAVE": "15"}, grace="30s"),
    "vanished": gang(spot=True),
    "deadline": gang(deadline="75s"),
    "alone": gang(nodes=1, spot=True),
    "no-python": gang(image="local/busybox:1", command=["/bin/echo", "ran"], env={"PATH": "/bin"}),
    "no-clone": gang(code={"git": "file:///absent", "revision": "0123abc"}),
}


def finish(run):
    (run.volume() / "finish").touch()
    return run.outcome()


def evicted_three_times(run):
    run.evict(pod_of_rank(run, 1))  # while the last pod has yet to start
    (run.volume() / "open").touch()
    for attempt, rank in ((1, 0), (2, 2)):
        await_attempt(run, attempt)
        record(run, "running", "all-pods")
        run.evict(pod_of_rank(run, rank))
    await_attempt(run, 3)
    return finish(run)


def evicted_once(run, rank=2, ranks=3):
    await_attempt(run, 1, ranks)
    run.evict(pod_of_rank(run, rank))
    await_attempt(run, 2, ranks)
    return finish(run)


def cut_off(run):
    """Nothing reaches one pod or leaves it, and only later is it given up, as when its node is."""
    await_attempt(run, 1)
    pod = pod_of_rank(run, 2)
    entering = f"nsenter -n -t \"$(ctr -n k8s.io task ls | awk '/^{_container_id(pod)}/ {{print $2}}')\""
    shell(TESTBED, "run", "sh", "-c", f"{entering} ip link set eth0 down")
    run.pod_saying("rank 2 was lost")
    run.evict(pod)
    await_attempt(run, 2)
    return finish(run)


def _container_id(pod):
    return pod["status"]["containerStatuses"][0]["containerID"].partition("://")[2]


STORIES = {
    "evicted": evicted_three_times,
    "slow-victim": evicted_once,
    "vanished": cut_off,
    "late": finish,
    "alone": lambda run: evicted_once(run, 0, 1),
}


@pytest.fixture(scope="module", params=TARGETS)
def runs(request, node, tmp_path_factory):
    target, folder = request.param, tmp_path_factory.mktemp("survival")
    operators.need(*operators.FOR_TARGET[target])
    spot = {"spot": {"nodeSelector": {"kubernetes.io/os": "linux"}}}
    confined = profile(folder, "confined", policy={"podSecurity": "restricted"})
    runs = {name: Run(f"{target}-{name}", spec, profile(folder, **spot), target) for name, spec in SPECS.items()}
    # Training Operator adds an init container that `restricted` refuses, unless its owner has changed that.
    level = {} if target == "kubeflow-v1" else {"pod-security.kubernetes.io/enforce": "restricted"}
    runs["restricted"] = Run(f"{target}-restricted", SPECS["restricted"], confined, target, level)
    apply(runs.values())
    yield runs
    kubectl("delete", "namespaces", *(run.namespace for run in runs.values()), "--wait=false")


@pytest.fixture(scope="module")
def stories(runs):
    return side_by_side(STORIES, runs)


def has_no_pod_left(run):
    return run.wait(lambda: not run.pods("Running", "Pending"))


@pytest.mark.usefixtures("stories")
class TestEachTarget:
    @pytest.mark.parametrize("name", ["slow-0", "slow-1", "restricted"])
    def test_one_retry_survives_a_crash_while_another_rank_is_slow_to_exit(self, name, runs):
        run = runs[name]
        assert run.outcome() == {"Complete"}
        assert {path.name for path in run.volume().iterdir()} == {"crashed", "saved"}
        record(run, "finished", "after-a-retry")

    def test_with_no_retries_a_crash_fails_the_job_leaves_no_pod_and_keeps_a_log(self, runs):
        run = runs["no-retries"]
        assert run.outcome() == {"Failed"}
        assert has_no_pod_left(run)
        logs = [run.logs(pod) for pod in run.pods("Failed")]  # the controller deletes those that it sees end later
        assert any("exited with 1" in log if run.target in SELF_RESTARTING else "FAILED" in log for log in logs)
        record(run, "failed", "crashed")

    def test_one_retry_is_two_attempts(self, runs):
        run = runs["always"]
        assert run.outcome() == {"Failed"}
        assert has_no_pod_left(run)
        assert max(attempts(run)) == 2

    def test_a_rank_that_fails_after_the_others_have_succeeded_is_retried_with_them(self, runs, stories):
        run = runs["late"]
        assert (stories["late"].result(), attempts(run)) == ({"Complete"}, [2, 2, 2])

    def test_three_evictions_cost_no_retry_and_sigterm_reaches_each_victim(self, runs, stories):
        assert stories["evicted"].result() == {"Complete"}
        assert {"saved-0", "saved-2"} <= {path.name for path in runs["evicted"].volume().iterdir()}

    @pytest.mark.parametrize("name", ["slow-victim", "vanished", "alone"])
    def test_a_victim_that_is_slow_or_silent_or_alone_costs_no_retry(self, name, stories):
        assert stories[name].result() == {"Complete"}

    def test_a_deadline_fails_the_job_and_ends_every_pod(self, runs):
        run = runs["deadline"]
        assert run.outcome() == {"Failed"}
        assert has_no_pod_left(run)
        assert max(attempts(run)) <= 1
        record(run, "failed", "deadline")

    def test_an_image_with_no_python_runs_and_says_so(self, runs):
        run = runs["no-python"]
        assert run.outcome() == {"Complete"}
        logs = run.logs(run.pods("Succeeded")[0])
        assert ("ran" in logs, "no Python" in logs) == (True, run.target in SELF_RESTARTING)

    def test_a_clone_that_fails_ends_the_job(self, runs):
        run = runs["no-clone"]
        assert run.outcome() == {"Failed"}
        assert has_no_pod_left(run)
        record(run, "failed", "clone")
