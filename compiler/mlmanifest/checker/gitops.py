"""The signs that Argo CD or Flux syncs a file. Without one, what such a tool would do to a job is of no concern."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import NamedTuple

from mlmanifest.documents.data import Json, dig, entries, texts_in
from mlmanifest.kube.groups import api_group

SYNCING_KINDS = ("Application", "ApplicationSet", "Kustomization")
_GROUPS = ("argoproj.io", "kustomize.toolkit.fluxcd.io")
_MARKS = ("argocd.argoproj.io/", "kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/")


class Sync(NamedTuple):
    """A folder that Argo CD or Flux applies."""

    folder: str
    """Its path from the top of a repository, which may lie above the paths that are checked."""
    is_recursive: bool = False
    replaces: bool = False
    """Whether each sync replaces the objects, and does not delete them first."""

    def covers(self, path: str) -> bool:
        """Return whether the file at this path is applied."""
        parent = PurePath(os.path.abspath(path)).parent.as_posix() + "/"
        if self.folder == ".":
            return self.is_recursive or not os.path.dirname(os.path.relpath(path))
        return f"/{self.folder}/" in parent if self.is_recursive else parent.endswith(f"/{self.folder}/")


def syncs_in(data: Json) -> Iterator[Sync]:
    """Yield the folders that an object of Argo CD or Flux syncs, each up to its first wildcard or parameter."""
    if data.get("kind") not in SYNCING_KINDS or api_group(data) not in _GROUPS:
        return
    texts = [(path, text) for path, text in texts_in(data.get("spec")) if dig(data["spec"], *path) == text]
    options = {text for path, text in texts if "syncOptions" in path}
    recurses = data["kind"] == "Kustomization" or any(path[-1:] == ("recurse",) and it == "true" for path, it in texts)
    for text in (text for path, text in texts if path[-1:] == ("path",) and not text.startswith("/")):
        if (folder := re.sub(r"[^/]*[*{$].*", "", text)) or not re.search("[{$]", text):
            replaces = "Replace=true" in options and "Force=true" not in options
            yield Sync(os.path.normpath(folder), recurses or folder != text, replaces)


def sync_of(data: Json, paths: Sequence[str], syncs: Sequence[Sync]) -> Sync | None:
    """Return the sync that covers one of an object's paths or, if it only has a mark of such a tool, a plain one."""
    keys = (str(key) for field in ("labels", "annotations") for key, _ in entries(dig(data, "metadata", field)))
    marked = Sync(".") if any(key.startswith(_MARKS) for key in keys) else None
    return next((sync for sync in syncs if any(map(sync.covers, paths))), marked)
