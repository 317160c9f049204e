"""The signs that Argo CD or Flux syncs a file. Without one, what such a tool would do to a job is of no concern."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from mlmanifest.documents.data import Json, dig, entries, texts_in
from mlmanifest.kube.groups import api_group

SYNCING_KINDS = ("Application", "ApplicationSet", "Kustomization")
_GROUPS = ("argoproj.io", "kustomize.toolkit.fluxcd.io")
_MARKS = ("argocd.argoproj.io/", "kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/")


def synced_paths(data: Json) -> Iterator[str]:
    """Yield the folders that an object of Argo CD or Flux syncs, each up to its first wildcard or parameter."""
    if data.get("kind") in SYNCING_KINDS and api_group(data) in _GROUPS:
        for path, text in texts_in(data.get("spec")):
            is_value = path[-1:] == ("path",) and dig(data["spec"], *path) == text
            folder = re.sub(r"[^/]*[*{$].*", "", text)
            if is_value and not text.startswith("/") and (folder or not re.search("[{$]", text)):
                yield os.path.normpath(folder)


def is_synced(data: Json, path: str, folders: Sequence[str]) -> bool:
    """Return whether an object has a mark of such a tool, or its file lies in one of the synced folders.

    Those are written from the top of a repository, which may lie above the paths that are checked.
    """
    keys = (str(key) for field in ("labels", "annotations") for key, _ in entries(dig(data, "metadata", field)))
    whole = PurePath(os.path.abspath(path)).as_posix()
    return any(key.startswith(_MARKS) for key in keys) or any(it == "." or f"/{it}/" in whole for it in folders)
