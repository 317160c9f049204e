"""Admission, preemption and resumption under the real Kueue, for every target and for a server."""

import json

import pytest

import operators
from gangs import attempts, await_attempt, gang, profile
from harness import TARGETS, own, save, shell
from node import Run, apply, kubectl, with_kubectl
from recording import record

GPUS = "nvidia.com/gpu"
TOLERATION = {"key": "example.com/of-the-flavor", "operator": "Exists"}
INTEGRATIONS = [
    "batch/job",
    "jobset.x-k8s.io/jobset",
    "trainer.kubeflow.org/trainjob",
    "kubeflow.org/pytorchjob",
    "pod",
]


def kueue(kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    data = {"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": kind, "metadata": metadata, **fields}
    kubectl("apply", "--server-side", "-f", "-", stdin=json.dumps(data))


def set_quota(queue, gpus):
    quotas = {"cpu": "10", "memory": "10Gi", GPUS: gpus}
    flavor = {"name": "any", "resources": [{"name": name, "nominalQuota": most} for name, most in quotas.items()]}
    spec = {
        "namespaceSelector": {},
        "preemption": {"withinClusterQueue": "LowerPriority"},
        "resourceGroups": [{"coveredResources": list(quotas), "flavors": [flavor]}],
    }
    kueue("ClusterQueue", queue, spec=spec)


@pytest.fixture
def queued(node, tmp_path):
    """Applies a spec to a namespace with a queue `lab`, which draws on the given ClusterQueue."""
    operators.need("kueue")
    kueue("ResourceFlavor", "any", spec={"tolerations": [TOLERATION]})
    kueue("WorkloadPriorityClass", "urgent", value=100)
    runs = []

    def start(name, spec, queue, target="batch", *, has_scheduler=True):
        scheduler = {"scheduler": {"kind": "kueue", "defaultQueue": "lab", "integrations": INTEGRATIONS}}
        runs.append(
            run := Run(f"{queue}-{name}", spec, profile(tmp_path, **scheduler if has_scheduler else {}), target)
        )
        apply([run])
        kueue("LocalQueue", "lab", run.namespace, spec={"clusterQueue": queue})
        return run

    yield start
    kubectl("delete", "namespaces", *{run.namespace for run in runs}, "--wait=false")


def holds(run, condition):
    conditions = (found for item in run.get("workloads") for found in item.get("status", {}).get("conditions", ()))
    return any(found["type"] == condition and found["status"] == "True" for found in conditions)


@pytest.mark.parametrize("target", TARGETS)
def test_a_job_waits_for_quota_is_preempted_and_resumes_with_no_retry(target, queued):
    operators.need(*operators.FOR_TARGET[target])
    set_quota(queue := f"kueue-{target}", 0)
    run = queued("low", gang(gpus=1), queue, target)
    run.wait(lambda: "insufficient" in json.dumps(run.get("workloads")))
    assert run.get("pods") == []
    assert run.status()["reason"] == "never-admitted"
    record(run, "queued", "never-admitted")

    set_quota(queue, 3)
    await_attempt(run, 1)
    before = [job["spec"] for job in run.get(run.kind)]
    kubectl("apply", "--server-side", "-f", "-", stdin=run.text, check=False)  # it may report a conflict
    assert [job["spec"] for job in run.get(run.kind)] == before
    assert all(TOLERATION in pod["spec"]["tolerations"] for pod in run.pods("Running"))
    record(run, "running", "admitted")

    urgent = queued("high", gang(gpus=1, nodes=1, priority="urgent"), queue, target)
    await_attempt(urgent, 1, ranks=1)
    run.wait(lambda: not run.pods("Running"))
    assert (holds(run, "Admitted"), run.endings()) == (False, [None])
    assert run.status()["reason"] == "preempted"
    record(run, "queued", "preempted")

    (urgent.volume() / "finish").touch()
    await_attempt(run, 2)
    (run.volume() / "finish").touch()
    assert (run.outcome(), attempts(run)) == ({"Complete"}, [2, 2, 2])
    record(run, "finished", "resumed")


def test_a_server_that_runs_can_be_put_into_a_queue_and_then_counts_against_it(queued):
    set_quota(queue := "kueue-server", 1)
    spec = own(image="local/torch:1", command="python -m http.server 8000", serve={"port": 8000}, gpus=1, grace="10s")
    run = queued("one", spec, queue, has_scheduler=False)
    run.wait(lambda: run.get("deployments")[0]["status"].get("readyReplicas"))
    queued("one", spec, queue)
    run.wait(lambda: holds(run, "Admitted") and run.get("deployments")[0]["status"].get("readyReplicas"))
    job = queued("job", gang(gpus=1, nodes=1), queue)
    job.wait(lambda: "insufficient unused quota" in json.dumps(job.get("workloads")))
    assert job.get("pods") == []
    assert job.status()["reason"] == "waiting-for-quota"
    record(job, "queued", "waiting-for-quota")


def test_the_outlook_of_a_plan_comes_true(queued, here):
    set_quota(queue := "kueue-outlook", 3)
    idle = {"image": "local/busybox:1", "command": "sleep 600", "framework": "none", "grace": "10s"}
    old = queued("lab", own(name="old", gpus=2, **idle), queue)
    old.wait(lambda: holds(old, "Admitted"))
    env, flags = with_kubectl(here / "bin"), ["-o", "deploy", "--profile", old.profile, "-n", old.namespace]

    def outlooks_and_outcomes(name, **keys):
        spec = save(f"{name}.yaml", own(name=name, **idle | keys))
        report = json.loads(shell("kubectl", "mlm", "plan", spec, *flags, "--format=json", env=env).stdout)
        (view,) = report["plans"][0]["queues"]
        before = {item["metadata"]["name"] for item in old.get("workloads")}
        apply([Run(old.namespace, spec, old.profile)])

        def admitted():
            found = [item for item in old.get("workloads") if item["metadata"]["name"] not in before]
            return [json.dumps(item.get("status", {})).count('"Admitted"') > 0 for item in found if "status" in item]

        expected = [run["outlook"] != "waits" for run in view["runs"]]
        old.wait(lambda: sorted(admitted()) == sorted(expected))
        return view["free"], [(run["outlook"], len(run["preempts"])) for run in view["runs"]]

    assert outlooks_and_outcomes("small", gpus=1, command="sleep 60{{n}}", sweep={"n": [1, 2]}) == (
        1,
        [("starts", 0), ("waits", 0)],
    )
    assert outlooks_and_outcomes("urgent", gpus=3, priority="urgent") == (0, [("preempts", 2)])
