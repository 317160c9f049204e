"""Small specs, and ways to run the product on them. Output is read with PyYAML, not with our own reader."""

import copy
import json
import subprocess
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

import mlmanifest
from control_plane import find_program
from mlmanifest.cli.commands import main

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
TARGETS = ["kubeflow-v1", "trainer-v2", "jobset", "batch"]
GIT_USER = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}


def require(*programs):
    for program in programs:
        if not find_program(program):
            pytest.skip(f"needs {program}; .ci/run installs it")


def experiment(name="job", *, cmd="python train.py", env=None, framework="PyTorch", roles=None, **options):
    resources = "cpu=1,memory=2Gi,gpu=1"
    spec = {
        "meta": {"name": name, "framework": framework, "cmd": cmd, **({"envVars": env} if env else {})},
        "environment": {"image": "example.com/train:1"},
        "spec": roles
        or {"Master": {"replicas": 1, "resources": resources}, "Worker": {"replicas": 2, "resources": resources}},
    }
    return spec | ({"x-mlmanifest": options} if options else {})


def own(kind="Experiment", **keys):
    """A spec in our own format. None leaves a key out."""
    usual = {"name": "job", "image": "example.com/train:1", "command": "torchrun train.py"}
    keys = {"apiVersion": "mlmanifest.dev/v1", "kind": kind} | (usual if kind == "Experiment" else {}) | keys
    return {key: value for key, value in keys.items() if value is not None}


def role(name="worker", **fields):
    return {"name": name, "replicas": 1, "image": "example.com/train:1", "command": "python train.py", **fields}


def mlapp(*roles, options=None, **spec):
    tasks = {"tasks": [{"name": "train", "resources": list(roles)}]} if roles else {}
    app = {"kind": "MLApp", "metadata": {"name": "app"}, "spec": tasks | spec}
    return app | ({"x-mlmanifest": options} if options else {})


def kubeflow(kind="PyTorchJob", key="pytorchReplicaSpecs", roles=None, container=None, pod=None, **spec):
    main = {"name": kind.removesuffix("Job").lower().replace("tf", "tensorflow"), "image": "example.com/train:1"}
    template = {"spec": {"containers": [main | (container or {})], **(pod or {})}}
    counts = roles or {"Master": 1, "Worker": 2}
    replicas = {name: {"replicas": count, "template": copy.deepcopy(template)} for name, count in counts.items()}
    return {"apiVersion": "kubeflow.org/v1", "kind": kind, "metadata": {"name": "old"}, "spec": {key: replicas, **spec}}


def save(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else yaml.safe_dump(content, sort_keys=False), encoding="utf-8")
    return path


def compiled(spec, **settings):
    if isinstance(spec, Path):
        return mlmanifest.render(spec, **settings)
    return mlmanifest.render_text(spec if isinstance(spec, str | bytes) else json.dumps(spec, indent=1), **settings)


def load(text):
    return [item for item in yaml.load_all(text, yaml.CSafeLoader) if item is not None]


def rendered(spec, **settings):
    result = compiled(spec, **settings)
    assert result.ok, result.diagnostics
    return load(result.text)


def as_synced(objects):
    """Printed objects as a directory or a plugin has them, where a Job must outlast a cluster's default TTL."""
    lasting = {"ttlSecondsAfterFinished": 2**31 - 1}
    return [item | {"spec": item["spec"] | lasting} if item["kind"] == "Job" else item for item in objects]


def problems(spec, code, **settings):
    """The diagnostics with this code; there must be one."""
    diagnostics = compiled(spec, **settings).diagnostics
    found = [item for item in diagnostics if item.code == code]
    assert found, diagnostics
    return found


def one(objects, kind):
    (found,) = (item for item in objects if item["kind"] == kind)
    return found


def templates(node):
    """Every pod template inside `node`."""
    if isinstance(node, dict) and "containers" in (node.get("spec") or ()):
        return [node]
    children = node.values() if isinstance(node, dict) else node if isinstance(node, list) else ()
    return [template for child in children for template in templates(child)]


def pod_of(spec, index=0, **settings):
    return templates(rendered(spec, **settings))[index]["spec"]


def container_of(spec, index=0, **settings):
    return pod_of(spec, index, **settings)["containers"][0]


def env_of(container):
    return {entry["name"]: entry.get("value", entry.get("valueFrom")) for entry in container.get("env", [])}


def run_names(spec, **settings):
    labels = (item["metadata"].get("labels", {}) for item in rendered(spec, **settings))
    return sorted({found["mlmanifest.dev/run"] for found in labels if "mlmanifest.dev/run" in found})


def cli(*arguments, stdin=None, env=None):
    result = CliRunner().invoke(
        main, list(map(str, arguments)), input=stdin, env={"MLMANIFEST_DEBUG": "1", **(env or {})}
    )
    assert result.exit_code in (0, 1, 2), result.stderr
    return result


def shell(*command, check=True, **settings):
    done = subprocess.run(list(map(str, command)), capture_output=True, encoding="utf-8", check=False, **settings)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def git(*arguments, **settings):
    return shell("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments, **settings)


def commit(folder="."):
    """Commit all that is in a folder, which becomes a repository if it is none."""
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "saved"]):
        git(*arguments, cwd=folder)


def files_in(directory):
    return {
        str(path.relative_to(directory)): path.read_bytes() for path in Path(directory).rglob("*") if path.is_file()
    }


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def complaints(spec, **settings):
    """The warnings and errors."""
    return [item for item in compiled(spec, **settings).diagnostics if item.severity != "note"]


def working_pods(node):
    """The pod templates but Ray's submitter."""
    return [pod for pod in templates(node) if pod["spec"]["containers"][0]["name"] != "ray-submitter"]


def is_supervised(container):
    first_line = (ROOT / "templates/scripts/supervise.sh").read_text().partition("\n")[0]
    return any(word.startswith(first_line) for word in container["command"])
