"""Argo CD in the testbed, and a git repository that it follows."""

import json

from harness import cli, git, load, shell
from node import TESTBED, kubectl, until


def snippet(part):
    return cli("integration", "argocd", part).stdout


def commit(repository="."):
    git("add", ".", cwd=repository)
    git("commit", "-qm", "edit", "--allow-empty", cwd=repository)


def argocd(*arguments, **settings):
    """Argo CD's own command, inside."""
    return shell(TESTBED, "run", "argocd", *arguments, **settings).stdout


class Application:
    """The printed Application, with its own name, repository, path and namespace."""

    def __init__(self, name, repository, path, namespace=None, **source):
        self.name, self.repository, self.namespace = name, repository, namespace or name
        (application,) = load(snippet("application"))
        application["metadata"]["name"] = name
        application["spec"]["source"] |= {"repoURL": f"file://{repository}", "path": path, **source}
        application["spec"]["destination"]["namespace"] = self.namespace
        destination = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.namespace}}
        kubectl("apply", "-f", "-", stdin=json.dumps(destination) + json.dumps(application))

    def wait(self, condition):
        """The status, once Argo CD has looked at the newest commit and `condition` holds."""
        head = git("rev-parse", "HEAD", cwd=self.repository).stdout.strip()
        kubectl(
            "-n", "argocd", "annotate", "--overwrite", "application", self.name, "argocd.argoproj.io/refresh=normal"
        )

        def read():
            return json.loads(kubectl("-n", "argocd", "get", "application", self.name, "-o", "json"))

        def settled():
            application = read()
            status = application.get("status", {})
            is_fresh = "argocd.argoproj.io/refresh" not in application["metadata"].get("annotations", {})
            is_current = status.get("sync", {}).get("revision") in (head, "main")  # unresolved, after an error
            return is_fresh and is_current and condition(status) and status

        return until(settled, lambda: json.dumps(read().get("status"), indent=1), seconds=120)

    def synced(self):
        return self.wait(
            lambda status: (
                status["sync"]["status"] == "Synced"
                and status.get("operationState", {}).get("phase") in (None, "Succeeded")
            )
        )

    def get(self, kinds):
        return json.loads(kubectl("-n", self.namespace, "get", kinds, "-o", "json"))["items"]

    def runs(self):
        self.synced()
        return self.running()

    def running(self):
        """The UIDs of each run's Jobs, Service and pods, once all its pods run."""

        def steady():
            objects = self.get("jobs,services,pods")
            pods = [item for item in objects if item["kind"] == "Pod"]
            wanted = sum(item["spec"]["parallelism"] for item in objects if item["kind"] == "Job")
            is_steady = not any("deletionTimestamp" in item["metadata"] for item in objects)
            return is_steady and [pod["status"]["phase"] for pod in pods] == ["Running"] * wanted and [objects]

        (objects,) = until(steady, lambda: kubectl("-n", self.namespace, "get", "jobs,pods,events"), seconds=120)
        runs = {}
        for metadata in (item["metadata"] for item in objects):
            name = metadata["labels"].get("mlmanifest.dev/run") or metadata["name"].partition("-")[0]
            runs.setdefault(name, set()).add(metadata["uid"])
        return runs

    def remove(self):
        kubectl("-n", "argocd", "delete", "application", self.name)
        kubectl("delete", "namespace", self.namespace, "--wait=false", "--ignore-not-found")
