"""Rendered text, read back as objects."""

from mlmanifest.diagnostics import InputError, Source
from mlmanifest.documents.data import Json, dig, entries, with_value
from mlmanifest.kinds import kind_of
from mlmanifest.kube import marks
from mlmanifest.pipeline.emit.manifest import parse_objects


def objects_in(file: str, text: str) -> list[Json]:
    """Return the objects of a rendered file, or none if it is not YAML. A `Baseline` makes up for those."""
    try:
        return parse_objects(Source(file, text.encode("utf-8", "replace").decode()))
    except InputError:
        return []


def workflow_spec(item: Json) -> Json | None:
    """Return the tasks and settings of a Workflow or CronWorkflow that we made, and None for any other object."""
    path = kind_of(item).workflow_path
    spec: Json | None = dig(item, *path) if path and dig(item, "metadata", "labels", marks.RUN_LABEL) else None
    return spec


def targets_of(workflow: Json, verb: str, file: str) -> list[Json]:
    """Return the objects of a Workflow's tasks whose names start with that verb."""
    templates = (template for _, template in entries(dig(workflow_spec(workflow), "templates")))
    chosen = (template for template in templates if str(dig(template, "name")).startswith(f"{verb}-"))
    return [found for template in chosen for found in objects_in(file, str(dig(template, "resource", "manifest")))]


def with_created(objects: list[Json], file: str) -> list[Json]:
    """Return a file's objects, and those that its Workflows create in their own namespace."""
    created = ((item, found) for item in objects for found in targets_of(item, "create", file))
    where = ("metadata", "namespace")
    return [*objects, *(with_value(found, where, dig(item, *where)) for item, found in created)]
