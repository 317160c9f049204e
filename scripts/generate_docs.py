"""Rewrite the tables of the manual that come from the code and the schemas.

Usage: python scripts/generate_docs.py

A table stands between `<!-- generated: NAME -->` and `<!-- end -->`. NAME is a key of TABLES, or a schema.
A link in a table is written with only its page's file name.
"""

import json
import os
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import mlmanifest
from mlmanifest import limits
from mlmanifest.diagnostics import Code, Report, place_named
from mlmanifest.model.options import Options
from mlmanifest.pipeline.load.profiles import BUILT_IN, load_profile
from mlmanifest.pipeline.schemas.library import LIBRARY
from mlmanifest.pipeline.targets.table import TARGETS

ROOT = Path(__file__).resolve().parent.parent
PAGES = {page.name: page for page in (ROOT / "docs").rglob("*.md")}
_SUBJECTS = {
    "1": "Loading a file",
    "2": "Reading a spec",
    "3": "The profile",
    "4": "Targets",
    "5": "Objects and quotas",
    "6": "Directories",
    "7": "Commands",
    "8": "Policy",
    "9": "Status",
}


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
    if reference == "mlapp.json#/$defs/service":  # the table of a role stands above it
        of_role = LIBRARY.resolve("mlapp.json#/$defs/role")[2]["properties"]
        schema = {"properties": {key: it for key, it in schema["properties"].items() if it != of_role.get(key)}}
    visit(schema, "")
    return table(["Field", "Effect"], ((", ".join(keys), text) for text, keys in names.items()))


def options() -> str:
    names: dict[tuple[str, ...], list[str]] = {}
    for option in Options.declared:
        names.setdefault((f"{option.help}", option.naming.value), []).append(f"`{option.key}`")
    return table(["Option", "Effect", "New run"], ((", ".join(keys), *cells) for cells, keys in names.items()))


def diagnostics() -> str:
    """Return the table of the codes, with a row for each hundred and severity."""
    rows: dict[tuple[str, str], list[str]] = {}
    for code in sorted(Code, key=lambda code: (code.id[:4], code.severity, code.id)):
        rows.setdefault((_SUBJECTS[code.id[3]], code.severity), []).append(f"{code.id} {code.title}")
    return table(["Subject", "Severity", "Codes"], ((*heads, ", ".join(codes)) for heads, codes in rows.items()))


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
        "An Experiment's `files`, before [they are measured as JSON](experiment.md#files)": (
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
        return [f"`{name}`", ", ".join(f"`{label}`" for label in labels)]

    return table(["Profile", "Node labels"], map(row, BUILT_IN))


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


def inputs_by_target() -> str:
    """Return the table of the kinds that an Experiment of each framework becomes under each target."""
    own = {"apiVersion": "mlmanifest.dev/v1", "kind": "Experiment", "image": "a", "command": "a", "nodes": 2}
    frameworks = LIBRARY.resolve("experiment.json")[2]["properties"]["framework"]["enum"]
    texts = {f"`{name}`": json.dumps(own | {"framework": name}) for name in frameworks}

    def cell(text: str, target: str) -> str:
        manifests = mlmanifest.render_text(text, target=target).manifests
        return " + ".join(dict.fromkeys(item.kind for item in manifests if item.file.startswith("jobs/"))) or "refused"

    return table(
        ["Framework", *(f"`{target}`" for target in TARGETS)],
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


def regenerated(page: Path) -> str:
    """Return a page's text with each of its generated tables made anew."""

    def replace(match: re.Match[str]) -> str:
        content = TABLES[match[1]]() if match[1] in TABLES else fields(match[1])
        content = re.sub(r"(?<=]\()[\w-]+\.md", lambda name: os.path.relpath(PAGES[name[0]], page.parent), content)
        return f"<!-- generated: {match[1]} -->\n\n{content}\n<!-- end -->"

    return re.sub(r"<!-- generated: (\S+) -->.*?<!-- end -->", replace, page.read_text(), flags=re.S)


if __name__ == "__main__":
    for page in PAGES.values():
        page.write_text(regenerated(page))
