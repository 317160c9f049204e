"""The testbed: a real kubelet, in namespaces that only `testbed run` can enter."""

import json
import os
import time
from pathlib import Path

from control_plane import find_program
from harness import GIT_USER, cli, compiled, load, require, save, shell

TESTBED = Path(__file__).with_name("testbed") / "testbed"
# There is no registry, though MLApp pods ask for a pull at every start, and the node is small.
MAIN = {"name": "main", "imagePullPolicy": "IfNotPresent", "resources": {"requests": {"cpu": "1m", "memory": "1Mi"}}}
PROFILE = {"pod": {"spec": {"containers": [MAIN]}}}
ENDINGS = {
    **dict.fromkeys(("Job", "TrainJob", "RayJob"), "Complete"),
    **dict.fromkeys(("PyTorchJob", "MPIJob"), "Succeeded"),
    "JobSet": "Completed",
}


def kubectl(*arguments, stdin="", check=True):
    return shell(TESTBED, "run", "kubectl", *arguments, input=stdin, check=check).stdout


def with_kubectl(folder):
    """The variables under which `kubectl` reaches the testbed. The real one finds the plugin, which stays outside."""
    require("kubectl")
    script = f"""#!/bin/sh
[ "$1" != mlm ] || exec {os.path.abspath(find_program("kubectl"))} "$@"
exec {TESTBED} run sh -c 'cd "$0" && exec kubectl "$@"' "$PWD" "$@"
"""
    save(folder / "kubectl", script).chmod(0o755)
    return os.environ | GIT_USER | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


def until(condition, describe, seconds=420):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, describe()
        time.sleep(1)
    return result


class Run:
    """One spec, applied to a namespace of its own."""

    def __init__(self, namespace, spec, profile, target="batch", labels=None):
        self.namespace, self.target, self.labels = namespace, target, labels or {}
        self.spec, self.profile = spec, profile
        self.result = compiled(spec, target=target, namespace=namespace, profile=profile)
        assert self.result.ok, self.result.diagnostics

    @property
    def text(self):
        metadata = {"name": self.namespace, "labels": self.labels}
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}
        return f"---\n{json.dumps(namespace)}\n{self.result.text}"

    def get(self, kind):
        return json.loads(kubectl("-n", self.namespace, "get", kind, "-o", "json"))["items"]

    def dump(self):
        served = kubectl("api-resources", "-o", "name").split()
        wanted = ("jobsets.jobset.x-k8s.io", "workloads.kueue.x-k8s.io", "rayclusters.ray.io")
        kinds = {
            self.kind.lower(),
            "job",
            "deployment",
            "replicaset",
            "pods",
            "pvc",
            "events",
            *set(wanted) & set(served),
        }
        return {item["metadata"]["uid"]: item for item in self.get(",".join(sorted(kinds)))}.values()

    def status(self):
        """Its row of `status`, with its line if its spec is a file."""
        flags = ["--spec", self.spec, "--profile", self.profile, "--set", f"target={self.target}"]
        dump = json.dumps({"apiVersion": "v1", "kind": "List", "items": list(self.dump())})
        flags = [
            "*",
            "--live=-",
            "--format=json",
            "-n",
            self.namespace,
            *(flags if isinstance(self.spec, Path) else ()),
        ]
        (row,) = json.loads(cli("status", *flags, stdin=dump).stdout)["runs"]
        return row

    def logs(self, pod, *flags):
        return kubectl("-n", self.namespace, "logs", pod["metadata"]["name"], *flags, check=False)

    def wait(self, condition):
        def describe():
            return kubectl("-n", self.namespace, "get", "jobs,pods,events") + "".join(map(self.logs, self.get("pods")))

        return until(condition, describe)

    @property
    def kind(self):
        """The kind of its jobs."""
        return next((item["kind"] for item in load(self.result.text) if item["kind"] in ENDINGS), "Job")

    def endings(self):
        """The final condition of each job, or None while it has none."""
        return [_ending(job) for job in self.get(self.kind)]

    def outcome(self):
        """How its jobs ended, as Complete or Failed, once they all have."""
        endings = self.wait(lambda: all(found := self.endings()) and found)
        return {"Failed" if found["type"] == "Failed" else "Complete" for found in endings}

    def pods(self, *phases):
        return [pod for pod in self.get("pods") if pod["status"]["phase"] in phases]

    def pod_saying(self, words):
        return self.wait(lambda: next((pod for pod in self.pods("Running") if words in self.logs(pod)), None))

    def evict(self, pod):
        """Evict a pod as a drain does, and wait until it is gone."""
        name, uid = pod["metadata"]["name"], pod["metadata"]["uid"]
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
        path = f"/api/v1/namespaces/{self.namespace}/pods/{name}/eviction"
        kubectl("create", "--raw", path, "-f", "-", stdin=json.dumps(eviction))
        self.wait(lambda: all(other["metadata"]["uid"] != uid for other in self.get("pods")))

    def volume(self):
        """The folder of this machine that backs its claim."""
        claim = self.wait(lambda: next(filter(lambda claim: claim["spec"].get("volumeName"), self.get("pvc")), None))
        spec = json.loads(kubectl("get", "pv", claim["spec"]["volumeName"], "-o", "json"))["spec"]
        return Path((spec.get("hostPath") or spec["local"])["path"])


def _ending(job):
    status = job.get("status", {})
    if job["kind"] == "RayJob":
        return {"type": state} if (state := status.get("jobDeploymentStatus")) in ("Complete", "Failed") else None
    holding = (found for found in status.get("conditions", ()) if found["status"] == "True")
    return next((found for found in holding if found["type"] in (ENDINGS[job["kind"]], "Failed")), None)


def exit_code(pod):
    return pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"]


def apply(runs):
    """Apply runs on any target, as the manual advises."""
    # Trainer's webhook may not have seen a runtime that was made a moment before its TrainJob.
    text = "".join(run.text for run in runs)
    for is_last in (False, False, True):
        done = shell(TESTBED, "run", "kubectl", "apply", "--server-side", "-f", "-", input=text, check=is_last)
        if not done.returncode:
            return


def started(specs, profile):
    """All at once, since most of a run's time is spent waiting for DNS and back-offs."""
    runs = {name: Run(name, spec, profile) for name, spec in specs.items()}
    kubectl("apply", "-f", "-", stdin="".join(run.text for run in runs.values()))
    return runs


def remove(runs):
    kubectl("delete", "namespaces", *runs, "--wait=false")
