"""What a repository's kustomizations do to its files, as far as can be told without running kustomize."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from mlmanifest.diagnostics import Report
from mlmanifest.documents.data import dig, entries, texts_in
from mlmanifest.pipeline.load.other_tools import KUSTOMIZATION_NAMES, kustomizations_near
from mlmanifest.pipeline.load.text import read_map, read_source

_PARTS = ("resources", "bases", "components")
_PATCHES = ("patches", "patchesStrategicMerge", "patchesJson6902", "replacements", "transformers")
_OF_ANY_KIND = ("labels", "commonLabels", "vars", "replicas")
_ANY = "*"
_KIND = re.compile(r"""\bkind["']?\s*:\s*["']?(\w+)""")


class Changes(NamedTuple):
    """What the kustomizations that take in a file may change in it."""

    kinds: frozenset[str] = frozenset()
    images: frozenset[str] = frozenset()
    """The names of the images that are replaced."""

    def may_alter(self, kind: str) -> bool:
        return not self.kinds.isdisjoint((kind, _ANY))


class _Kustomization(NamedTuple):
    file: str
    parts: list[str]
    """The real paths of the files and folders that it takes in."""
    patches: list[str]
    changes: Changes
    is_only_a_list: bool
    is_component: bool


class Kustomizations:
    """The kustomizations that were read, and the files that each takes in or patches."""

    def __init__(self) -> None:
        self._by_folder: dict[str, _Kustomization] = {}
        self._takers: dict[str, set[str]] = {}
        """The folders of the kustomizations that list each real path, as a part or as a patch."""
        self._patches: set[str] = set()

    def read_near(self, paths: Iterable[str]) -> None:
        """Read the kustomizations that lie beside these files, or a little above them."""
        samples = {os.path.dirname(path): path for path in paths if path != "-"}.values()
        for file in dict.fromkeys(file for path in samples for _, file in kustomizations_near(path)):
            with Report().catching():  # kustomize says what is wrong with its own files
                found, folder = _read(file), os.path.realpath(os.path.dirname(file))
                self._by_folder[folder] = found
                self._patches.update(found.patches)
                for path in (*found.parts, *found.patches):
                    self._takers.setdefault(path, set()).add(folder)

    def is_patch(self, path: str) -> bool:
        """Return whether a file is a kustomization or one of its patches, and so no whole object."""
        return os.path.basename(path) in KUSTOMIZATION_NAMES or os.path.realpath(path) in self._patches

    def folders_around(self, path: str) -> list[str]:
        """Return the real folders of the kustomizations that take in a file, directly or through others."""
        found = [os.path.realpath(path)]
        for item in found:
            found += sorted(self._takers.get(item, set()).difference(found))
        return found[1:]

    def changes_to(self, path: str) -> Changes:
        around = [self._by_folder[folder] for folder in self.folders_around(path)]
        beside = (self._by_folder.get(part) for item in around for part in item.parts)
        changes = [item.changes for item in (*around, *(item for item in beside if item and item.is_component))]
        return Changes(*(frozenset().union(*sets) for sets in zip(*changes, strict=True)))

    def commands_for(self, paths: Iterable[str]) -> Iterator[tuple[str, str, str]]:
        """Yield the file, the tool's name and the command of each outermost kustomization that changes these files."""
        for_jobs = [self.folders_around(path) for path in paths]
        changing = (folders for folders in for_jobs if not all(self._by_folder[it].is_only_a_list for it in folders))
        for folder in sorted({folder for folders in changing for folder in folders} - self._takers.keys()):
            if not (found := self._by_folder[folder]).is_component:
                yield found.file, "kustomize", f"kubectl kustomize {shlex.quote(os.path.dirname(found.file) or '.')}"


def _read(file: str) -> _Kustomization:
    document = read_map(file, "a kustomization")

    def items(*keys: str) -> list[Any]:
        return [item for key in keys for _, item in entries(document.get(key))]

    def real_path(item: Any) -> str:
        return os.path.realpath(os.path.join(os.path.dirname(file), str(dig(item, "path") or item)[:1000]))

    kinds = {_ANY} if any(map(document.get, _OF_ANY_KIND)) else set()
    for patch in items(*_PATCHES):
        kinds |= _kinds_changed_by(patch, real_path(patch))
    return _Kustomization(
        file,
        list(map(real_path, items(*_PARTS))),
        list(map(real_path, items(*_PATCHES))),
        Changes(frozenset(kinds), frozenset(str(dig(image, "name")) for image in items("images"))),
        document.keys() <= {"apiVersion", "kind", "metadata", *_PARTS},
        document.get("kind") == "Component",
    )


def _kinds_changed_by(patch: Any, path: str) -> set[str]:
    """Return the kinds that a patch or a replacement names, in its entry or its file. With none, it may change any."""
    if isinstance(target := dig(patch, "target"), dict):
        return {str(target["kind"])} if str(target.get("kind")).isalnum() and "kind" in target else {_ANY}
    texts = [f"{at[-1]}: {text}" if at else text for at, text in texts_in(patch)]
    with Report().catching():
        texts.append(read_source(path).text)
    kinds = set(_KIND.findall("\n".join(texts)))
    return kinds if kinds and not any(kind.endswith("Transformer") for kind in kinds) else {_ANY}
