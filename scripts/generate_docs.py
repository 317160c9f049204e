"""Rewrite the tables of the manual that come from the code and the schemas.

Usage: python scripts/generate_docs.py

A table stands between `<!-- generated: NAME -->` and `<!-- end -->`. NAME is a key of TABLES, or a schema.
"""

import json
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import mlmanifest
from mlmanifest import limits
from mlmanifest.diagnostics import Code, Report, place_named
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.frameworks.framework import Framework
from mlmanifest.kinds.training_operator import TRAINING_KINDS
from mlmanifest.model.options import Options
from mlmanifest.pipeline.load.profiles import BUILT_IN, load_profile
from mlmanifest.pipeline.schemas.library import LIBRARY
from mlmanifest.pipeline.targets.table import TARGETS

ROOT = Path(__file__).resolve().parent.parent


def table(head: list[str], rows: Iterable[Iterable[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in (head, ["---"] * len(head), *rows))


def fields(reference: str) -> str:
    """Return the table of a schema's fields, with a row for each description.

    Fields that share a description share the row.
    """
    names: dict[str, list[str]] = {}

    def visit(schema: dict[str, Any], prefix: str) -> None:
        for name, child in schema.get("items", schema).get("properties", {}).items():
            if "description" in child:
                names.setdefault(child["description"], []).append(f"`{prefix}{name}`")
            visit(child, f"{prefix}{name}.")

    schema = LIBRARY.resolve(reference)[2]
    if reference == "experiment.json":  # the options have a table of their own
        shared = {option.key for option in Options.declared if not option.formats}
        schema = {"properties": {key: child for key, child in schema["properties"].items() if key not in shared}}
    visit(schema, "")
    return table(["Field", "Effect"], ((", ".join(keys), text) for text, keys in names.items()))


def options() -> str:
    names: dict[tuple[str, ...], list[str]] = {}
    for option in Options.declared:
        names.setdefault((f"{option.help}", option.naming.value), []).append(f"`{option.key}`")
    return table(["Option", "Effect", "New run"], ((", ".join(keys), *cells) for cells, keys in names.items()))


def diagnostics() -> str:
    return table(
        ["Code", "Name", "Severity", "Meaning"],
        ((code.id, code.title, code.severity, code.explanation) for code in Code),
    )


def input_limits() -> str:
    rows = {
        "Size of a file": f"{limits.FILE_BYTES >> 20} MiB",
        "Size of a dump for `--live`": f"{limits.DUMP_BYTES >> 20} MiB; {limits.YAML_DUMP_BYTES >> 20} MiB as YAML",
        "Size of one object in a dump": f"{limits.DUMPED_OBJECT_BYTES >> 20} MiB",
        "Size of a dump for `profile`": (
            f"{limits.CLUSTER_DUMP_BYTES >> 20} MiB; {limits.YAML_CLUSTER_DUMP_BYTES >> 20} MiB as YAML"
        ),
        "Size of a file of CRDs": f"{limits.CRD_BYTES >> 20} MiB; {limits.CRD_YAML_BYTES >> 20} MiB for one in YAML",
        "Values in a file": f"{limits.VALUES_PER_FILE:,}",
        "Nesting of collections, or of template blocks": f"{limits.NESTING}",
        "Values that aliases expand to (100 characters count as one)": f"{limits.ALIASED_VALUES:,}",
        "Output of a chart's template": f"{limits.TEMPLATE_OUTPUT >> 20} MiB",
        "Steps of a chart's template": f"{limits.TEMPLATE_STEPS:,}",
        "Text that a template's functions read and make": f"{limits.TEMPLATE_WORK >> 20} MiB",
        "Text that parameters and `env` templates put into a spec": f"{limits.FILLED_TEXT >> 20} MiB",
        "Unclosed `{{` on a line of a Submarine template": f"{limits.UNCLOSED_BRACES:,}",
        "Unknown keys and wrong values in a document": f"{limits.PROBLEMS}",
        "Replicas of a role": f"{limits.REPLICAS:,}",
        "Combinations of a sweep": f"{limits.SWEEP_JOBS:,}",
        "An Experiment's `files`, before [they are measured as JSON](formats/experiment.md#files)": (
            f"{limits.MOUNTED_BYTES >> 10} KiB and {limits.MOUNTED_FILES:,} files; "
            f"{limits.MOUNTED_ENTRIES:,} files and folders visited"
        ),
        "Uncommitted changes of a trial": (
            f"{limits.CHANGES_BYTES >> 10:,} KiB as git packs them; "
            f"{limits.CHANGED_FILES:,} files of {limits.CHANGED_FILES_BYTES >> 20} MiB in all"
        ),
        "Steps of an Experiment": f"{limits.STEPS}",
        "Tasks of a Workflow: one for each wait, two or more for each job": f"{limits.WORKFLOW_TASKS}",
        "Roles of an MLApp task": f"{limits.ROLES}",
        "Jobs and other objects of a file, counting each for each combination": f"{limits.JOBS_PER_FILE:,}",
        "Text of all pods of a file, as estimated before they are built": f"{limits.OUTPUT_PER_FILE >> 20} MiB",
    }
    return table(["What", "Limit"], rows.items())


def built_in_profiles() -> str:
    def row(name: str) -> list[str]:
        gpus = load_profile(name, place_named(name), Report()).values["gpus"]
        labels = dict.fromkeys(key for entry in gpus.values() for key in entry.get("nodeSelector", ()))
        return [f"`{name}`", ", ".join(gpus), ", ".join(f"`{label}`" for label in labels)]

    return table(["Profile", "GPU types", "Node labels"], map(row, BUILT_IN))


def machines(*profiles: str) -> str:
    """Return the table of the machine behind each GPU type of the given built-in profiles.

    Where several profiles have a type, the first one's machine is shown.
    """
    rows: dict[str, list[str]] = {}
    for profile in profiles:
        for name, entry in load_profile(profile, place_named(profile), Report()).values["gpus"].items():
            size, rdma = entry["node"], entry.child("rdma")
            adapters = [f"{count} `{resource}`" for resource, count in rdma.child("resources").items()]
            network = ", ".join(adapters) or "GKE's networks" * bool(rdma)
            rows.setdefault(
                name, [f"`{name}`", *(str(size.get(key, "")) for key in ("gpus", "cpu", "memory")), network]
            )
    return table(["Type", "Devices", "CPUs", "Memory", "`rdma: true` adds"], rows.values())


def _smallest_job(framework: Framework) -> str:
    pod = {"spec": {"containers": [{"name": framework.container or "mpi", "image": "example.com/job"}]}}
    roles = {role: {"replicas": 1, "template": pod} for role in framework.roles if role not in ("Chief", "Evaluator")}
    spec = {TRAINING_KINDS[framework.kind].replica_specs: roles}
    return json.dumps(
        {"apiVersion": "kubeflow.org/v1", "kind": framework.kind, "metadata": {"name": "job"}, "spec": spec}
    )


def inputs_by_target() -> str:
    """Return the table of the kinds that each sort of input becomes under each target."""
    files = {
        "Submarine PyTorch": "examples/mnist.yaml",
        "Submarine TensorFlow": "golden/submarine-template/spec.yaml",
        "Submarine XGBoost": "golden/submarine-git/spec.json",
        "MLApp task with `ps` and `worker`": "golden/mlapp-parameter-server/spec.yaml",
        "Other MLApp task": "golden/mlapp-helper-batch/spec.yaml",
        "Ray job": "examples/ray-job.json",
    }
    texts = {title: (ROOT / path).read_text() for title, path in files.items()}
    own = {"apiVersion": "mlmanifest.dev/v1", "kind": "Experiment", "image": "a", "command": "a", "nodes": 2}
    frameworks = LIBRARY.resolve("experiment.json")[2]["properties"]["framework"]["enum"]
    texts = {f"Experiment, `{name}`": json.dumps(own | {"framework": name}) for name in frameworks} | texts
    texts |= {name: _smallest_job(FRAMEWORKS[kind.framework]) for name, kind in TRAINING_KINDS.items()}

    def cell(text: str, target: str) -> str:
        manifests = mlmanifest.render_text(text, target=target).manifests
        return " + ".join(dict.fromkeys(item.kind for item in manifests if item.file.startswith("jobs/"))) or "refused"

    return table(
        ["Input", *(f"`{target}`" for target in TARGETS)],
        ([title, *(cell(text, target) for target in TARGETS)] for title, text in texts.items()),
    )


def cache_limits() -> str:
    rows = {
        "The whole folder": f"{limits.CACHE_BYTES >> 20} MiB and {limits.CACHE_FILES} files",
        "One file": f"{limits.CACHE_FILE_BYTES >> 20} MiB",
        "Earlier results in a file": f"{limits.CACHE_SPARE_BYTES >> 20} MiB, and twice the size of the current ones",
    }
    return table(["What", "At most"], rows.items())


TABLES: dict[str, Callable[[], str]] = {
    "cache": cache_limits,
    "diagnostics": diagnostics,
    "limits": input_limits,
    "machines-aws": partial(machines, "eks", "karpenter"),
    "machines-azure": partial(machines, "aks"),
    "machines-google": partial(machines, "gke"),
    "options": options,
    "profiles": built_in_profiles,
    "targets": inputs_by_target,
}


def regenerated(text: str) -> str:
    """Return a page's text with each of its generated tables made anew."""

    def replace(match: re.Match[str]) -> str:
        content = TABLES[match[1]]() if match[1] in TABLES else fields(match[1])
        return f"<!-- generated: {match[1]} -->\n\n{content}\n<!-- end -->"

    return re.sub(r"<!-- generated: (\S+) -->.*?<!-- end -->", replace, text, flags=re.S)


if __name__ == "__main__":
    for page in (ROOT / "docs").rglob("*.md"):
        page.write_text(regenerated(page.read_text()))
