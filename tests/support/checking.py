"""Runs of `validate --adopt` on a repository in the working directory, and the servers that only it checks."""

import json

import yaml

from harness import cli, save
from todays_kinds import job, pod

VLLM = ["vllm", "serve", "/models/a"]


def checked(files, *flags):
    """The JSON report. A file's content is its text, an object, or a list of objects."""
    for path, content in files.items():
        save(path, yaml.safe_dump_all(content, sort_keys=False) if isinstance(content, list) else content)
    return json.loads(cli("validate", "--adopt", ".", "--format", "json", *flags).stdout)


def findings(content, *flags):
    """The errors and warnings of one file."""
    return [item for item in checked({"job.yaml": content}, *flags)["diagnostics"] if item["severity"] != "note"]


def codes(content, *flags):
    return [item["code"] for item in findings(content, *flags)]


def as_text(data, **values):
    """An object as YAML, in which each of these words stands for a piece of text that is put in unquoted."""
    text = yaml.safe_dump(data, sort_keys=False)
    for word, value in values.items():
        text = text.replace(word, value)
    return text


def server(kind, command=VLLM, gpus=1, **container):
    template = pod(gpus=gpus, restart=None, command=command, **container) | {"metadata": {"labels": {"app": "fit"}}}
    spec = {"selector": {"matchLabels": {"app": "fit"}}, "template": template}
    return {"apiVersion": "apps/v1", "kind": kind, "metadata": {"name": "fit"}, "spec": spec}


def ray(kind):
    cluster = job("RayJob")["spec"]["rayClusterSpec"]
    spec = {"rayClusterConfig": cluster} if kind == "RayService" else cluster
    return {"apiVersion": "ray.io/v1", "kind": kind, "metadata": {"name": "fit"}, "spec": spec}


def service(**spec):
    spec = {"selector": {"app": "fit"}, "ports": [{"port": 80, "targetPort": 8000}]} | spec
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "fit"}, "spec": spec}
