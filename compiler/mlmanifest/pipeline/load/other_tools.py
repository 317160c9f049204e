"""Files that look like manifests, and that only another tool can complete."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from mlmanifest.diagnostics import Report, Source
from mlmanifest.documents.data import dig, entries
from mlmanifest.pipeline.load import disk
from mlmanifest.pipeline.load.checkout import obstacle_to
from mlmanifest.pipeline.load.text import read_map

_HELM = r"""\{\{[^{}]{0,200}?(?:\.(?:Values|Release|Chart|Capabilities|Files)\b|\b(?:include|template) ")"""
KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_FOLDERS_UP = 3


def is_helm_template(source: Source) -> bool:
    return "{{" in source.text and (_is_in_chart(source.name) or re.search(_HELM, source.text) is not None)


@disk.observed
def _is_in_chart(path: str) -> bool:
    folders = Path(path).absolute().parents
    return any(folder.name == "templates" and (folder.parent / "Chart.yaml").is_file() for folder in folders)


def has_template_syntax(text: str) -> bool:
    """Return whether text that is not YAML has the marks of Jinja or its like, which could make it YAML."""
    return "{{" in text or "{%" in text


@disk.observed
def kustomization_of(path: str) -> str | None:
    """Return the kustomization that lies beside a file, or one further up that lists it."""
    for depth, file in kustomizations_near(path):
        if depth == 0 or disk.real_path(path) in _listed_in(file, "resources"):
            return file
    return None


@disk.observed
def is_kustomize_patch(path: str) -> bool:
    """Return whether a kustomization nearby lists the file as a patch.

    A patch has a job's kind and name, and only some of its fields.
    """
    files = (file for _, file in kustomizations_near(path))
    return any(disk.real_path(path) in _listed_in(file, "patches", "patchesStrategicMerge") for file in files)


def kustomizations_near(path: str) -> Iterator[tuple[int, str]]:
    """Yield each kustomization beside a file or a little above it, with the number of folders between them."""
    for depth in range(_FOLDERS_UP):
        folder = os.path.join(os.path.dirname(path), *[os.pardir] * depth)
        files = (os.path.normpath(os.path.join(folder, name)) for name in KUSTOMIZATION_NAMES)
        yield from ((depth, file) for file in files if disk.is_file(file) and not obstacle_to(file))


@disk.observed
def _listed_in(file: str, *keys: str) -> set[str]:
    with Report().catching():
        listed = read_map(file, "a kustomization")
        items = [item for key in keys for _, item in entries(listed.get(key))]
        return {os.path.realpath(Path(file).parent / str(dig(item, "path") or item)) for item in items}
    return set()
