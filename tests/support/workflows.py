"""What Argo Workflows does with our Workflows, after its source. Its controller is not packaged, so this stands in."""

import json
import re

from harness import load, own, save, shell
from kubelet import expand
from node import TESTBED, kubectl, until

TICK = "1798160400"
PROFILE = {"extends": "bare", "namespace": "lab", "workflows": {"serviceAccount": "steps"}}
_ANY = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
_CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "workflows.argoproj.io"},
    "spec": {
        "group": "argoproj.io",
        "names": {"kind": "Workflow", "plural": "workflows"},
        "scope": "Namespaced",
        "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": _ANY}],
    },
}
_TERM = re.compile(r"([\w.]+)(?:=(\w+)| in \(([\w,]+)\))?(?:,|$)")


def profile(folder, **keys):
    return save(folder / "profile.yaml", PROFILE | keys)


def three_steps(prepare=None, train=None, evaluate=None, **keys):
    """A sweep on the middle one."""
    command = "torchrun train.py --lr {{lr}} --out /ckpt/{{run.name}}"
    steps = {
        "prepare": {"command": "python prepare.py", "framework": "none"} | (prepare or {}),
        "train": {"after": ["prepare"], "nodes": 2, "gpus": 8, "sweep": {"lr": [1, 2]}, "command": command}
        | (train or {}),
        "evaluate": {"after": ["train"], "gpus": 1, "command": "python eval.py /ckpt/{{steps.train.run}}"}
        | (evaluate or {}),
    }
    return own(command=None, steps=steps, **keys)


def wrappers(objects):
    return [item for item in objects if item["kind"] in ("Workflow", "CronWorkflow")]


def tasks_of(workflow):
    """By name: each task of the graph, joined with its template."""
    spec = workflow["spec"].get("workflowSpec", workflow["spec"])
    templates = {template["name"]: template for template in spec["templates"]}
    return {task["name"]: templates[task["template"]] | task for task in templates[spec["entrypoint"]]["dag"]["tasks"]}


def manifest_of(task, workflow):
    """The text that kubectl gets: Argo fills in its tags, and then the kubelet expands the variable that carries it."""
    metadata = workflow["metadata"]
    tags = {"name": metadata["name"], "uid": metadata.get("uid", "0-0"), "creationTimestamp.s": TICK}
    text = re.sub(r"\{\{(.*?)\}\}", lambda tag: tags[tag[1].removeprefix("workflow.")], task["resource"]["manifest"])
    return expand(text, {"HOME": "/argo", "MLM_JOB": "argo"})


def created_texts(objects):
    tasks = [(task, workflow) for workflow in wrappers(objects) for task in tasks_of(workflow).values()]
    return [manifest_of(task, workflow) for task, workflow in tasks if task["resource"]["action"] == "create"]


def created(objects):
    return [item for text in created_texts(objects) for item in load(text)]


def awaited_names(workflow):
    waits = (task for name, task in tasks_of(workflow).items() if name.startswith("after-"))
    return sorted(load(manifest_of(task, workflow))[0]["metadata"]["name"] for task in waits)


def _matches(selector, item):
    """Each term of a label selector, whose keys are paths."""
    assert not _TERM.sub("", selector), selector
    for path, value, values in _TERM.findall(selector):
        found = item
        for key in path.split("."):
            found = (dict(enumerate(found)).get(int(key)) if key.isdigit() else found.get(key)) if found else None
        yield found is not None and (not (value or values) or str(found) in (value or values).split(","))


def verdict(resource, item):
    """Failure terms are alternatives, and come first."""
    if any(_matches(resource["failureCondition"], item)):
        return "Failed"
    return "Succeeded" if all(_matches(resource["successCondition"], item)) else None


def install_crd():
    """Give the testbed a kind Workflow that takes any fields."""
    kubectl("apply", "-f", "-", stdin=json.dumps(_CRD))
    until(lambda: "workflows" in kubectl("api-resources", "-o", "name", check=False), lambda: "no CRD")


def is_due(depends, phases):
    """Whether a task's `depends` holds. Each `&&` of ours joins single terms, or alternatives in brackets."""
    parts = (re.findall(r"([\w-]+)\.(\w+)", part) for part in depends.split("&&") if part)
    return all(any(phases[task] == phase for task, phase in alternatives) for alternatives in parts)


class Driver:
    """Follows the Workflows of one namespace of the testbed, a round at a time."""

    def __init__(self, namespace):
        self.namespace, self.phases, self.seen = namespace, {}, set()

    def round(self):
        """The phase of each Workflow by its job, once all have ended."""
        workflows = json.loads(kubectl("-n", self.namespace, "get", "workflows", "-o", "json"))["items"]
        ends = {item["metadata"]["labels"]["mlmanifest.dev/job"]: self.follow(item) for item in workflows}
        return all(ends.values()) and ends

    def follow(self, workflow):
        if phase := workflow.get("status", {}).get("phase"):
            return phase
        tasks, phases = tasks_of(workflow), self.phases.setdefault(workflow["metadata"]["name"], {})
        for name, task in tasks.items():
            terms = re.findall(r"([\w-]+)\.\w+", depends := task.get("depends", ""))
            if not phases.get(name) and all(map(phases.get, terms)):
                phases[name] = self.attempt(task, workflow) if is_due(depends, phases) else "Omitted"
        if not all(map(phases.get, tasks)):
            return None
        # The result is that of the last tasks, and one that is omitted has that of the tasks before it.
        last = [phases[name] for name in tasks if name.startswith("watch-")]
        status = {"status": {"phase": "Succeeded" if set(last) == {"Succeeded"} else "Failed"}}
        name = workflow["metadata"]["name"]
        kubectl("-n", self.namespace, "patch", "workflow", name, "--type=merge", "-p", json.dumps(status))
        return status["status"]["phase"]

    def attempt(self, task, workflow):
        """None while it goes on, or is tried again."""
        resource = task["resource"]
        command = TESTBED, "run", "kubectl", "-n", self.namespace, resource["action"], "-o", "json"
        command += "-f", "/dev/stdin"  # Argo passes a file; for `-`, kubectl would print a List
        done = shell(*command, input=manifest_of(task, workflow), check=False)
        key = workflow["metadata"]["name"], task["name"]
        if done.returncode:
            # Argo's pod polls an object that it has found, and has other words for one that then goes.
            message = "The resource has been deleted" if key in self.seen else done.stderr
            self.seen.discard(key)
            (final,) = re.findall(r"not \(lastRetry.message matches '(.*)'\)", task["retryStrategy"]["expression"])
            return "Failed" if re.search(final, message) else None
        self.seen.add(key)
        return verdict(resource, json.loads(done.stdout)) if "successCondition" in resource else "Succeeded"
