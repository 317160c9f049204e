"""The testbed: a real kubelet, in namespaces that only `testbed run` can enter."""

import json
import time
from pathlib import Path

from harness import compiled, shell

TESTBED = Path(__file__).with_name("testbed") / "testbed"
# There is no registry, though MLApp pods ask for a pull at every start, and the node is small.
MAIN = {"name": "main", "imagePullPolicy": "IfNotPresent", "resources": {"requests": {"cpu": "1m", "memory": "1Mi"}}}
PROFILE = {"pod": {"spec": {"containers": [MAIN]}}}


def kubectl(*arguments, stdin="", check=True):
    return shell(TESTBED, "run", "kubectl", *arguments, input=stdin, check=check).stdout


def until(condition, describe, seconds=420):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, describe()
        time.sleep(1)
    return result


class Run:
    """One spec, applied to a namespace of its own."""

    def __init__(self, namespace, spec, profile):
        self.namespace = namespace
        self.result = compiled(spec, target="batch", namespace=namespace, profile=profile)
        assert self.result.ok, self.result.diagnostics

    @property
    def text(self):
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}}
        return f"---\n{json.dumps(namespace)}\n{self.result.text}"

    def get(self, kind):
        return json.loads(kubectl("-n", self.namespace, "get", kind, "-o", "json"))["items"]

    def logs(self, pod, *flags):
        return kubectl("-n", self.namespace, "logs", pod["metadata"]["name"], *flags, check=False)

    def wait(self, condition):
        def describe():
            return kubectl("-n", self.namespace, "get", "jobs,pods,events") + "".join(map(self.logs, self.get("pods")))

        return until(condition, describe)

    def endings(self):
        """The final condition of each Job, or None while it has none."""
        return [
            next(
                (found for found in job["status"].get("conditions", ()) if found["type"] in ("Complete", "Failed")),
                None,
            )
            for job in self.get("jobs")
        ]

    def outcome(self):
        """How its Jobs ended, once they all have."""
        endings = self.wait(lambda: all(found := self.endings()) and found)
        return {found["type"] for found in endings}

    def pods(self, *phases):
        return [pod for pod in self.get("pods") if pod["status"]["phase"] in phases]

    def pod_saying(self, words):
        return self.wait(lambda: next((pod for pod in self.pods("Running") if words in self.logs(pod)), None))


def exit_code(pod):
    return pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"]


def started(specs, profile):
    """All at once, since most of a run's time is spent waiting for DNS and back-offs."""
    runs = {name: Run(name, spec, profile) for name, spec in specs.items()}
    kubectl("apply", "-f", "-", stdin="".join(run.text for run in runs.values()))
    return runs


def remove(runs):
    kubectl("delete", "namespaces", *runs, "--wait=false")
