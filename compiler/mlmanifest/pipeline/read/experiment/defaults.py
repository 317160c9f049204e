"""The merging of an Experiment with the Defaults files that it extends."""

import re
from typing import Any

from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.documents.nodes import Map, Seq
from mlmanifest.model.merge import MERGE_KEYS, UNIONS
from mlmanifest.model.options import MOUNT_SOURCES, OPTIONS_KEY, Options
from mlmanifest.pipeline.load import disk
from mlmanifest.pipeline.load.checkout import require_committable
from mlmanifest.pipeline.load.files import path_of
from mlmanifest.pipeline.load.text import read_map

_MOST_FILES = 20
_BLANK = re.compile(r"[^:\n]*:[ \t]*(#.*)?$", re.M)


def extended(document: Map, report: Report) -> Map:
    """Return the document merged over the chain of Defaults files that it extends.

    Every value keeps the file and the line that set it.
    """
    chain, seen = [document], [disk.real_path(document.at.source.name)]
    while (written := chain[-1].get("extends")) is not None:
        at = chain[-1].where("extends")
        if not isinstance(written, str):
            raise InputError(Code.BAD_VALUE, at, "extends must be one path", "let that file extend the next")
        path = path_of(written, at)
        require_committable(path, at)
        if not disk.is_file(path):
            message, fix = f"there is no file {path}", "write the path relative to the file that names it"
            raise InputError(Code.UNREADABLE, at, message, fix)
        if disk.real_path(path) in seen or len(seen) > _MOST_FILES:
            names = " -> ".join([*(node.at.source.name for node in chain), path])
            message = f"these files extend each other in a circle, or more than {_MOST_FILES} deep: {names}"
            raise InputError(Code.BAD_VALUE, at, message, "remove one extends")
        seen.append(disk.real_path(path))
        chain.append(read_map(path, "a Defaults file"))
        if (chain[-1].get("apiVersion"), chain[-1].get("kind")) != ("mlmanifest.dev/v1", "Defaults"):
            fix = "start it with apiVersion: mlmanifest.dev/v1 and kind: Defaults"
            raise InputError(Code.BAD_VALUE, at, f"{path} is not a Defaults file", fix)
        if OPTIONS_KEY in chain[-1]:
            message = "a Defaults file has its options at the top level"
            raise InputError(Code.UNKNOWN_FIELD, chain[-1].key_at(OPTIONS_KEY), message, "move them there")
    merged = Map(document.at)
    for node in reversed(chain):
        merged = inheriting(merged.without("apiVersion", "kind"), node.without("extends"), report)
    return merged


def inheriting(base: Map, top: Map, report: Report) -> Map:
    """Return `top` merged over `base`, and report each blank key that deletes an inherited value."""
    _report_blanks(base, top, report)
    return _merged(base, top, is_patch=False)


def with_keys(document: Map, keys: Map | None, report: Report) -> Map:
    """Return an Experiment with the keys that the command line sets merged over it."""
    if not keys:
        return document
    merged = inheriting(document, keys, report)
    merged.at = document.at
    return merged


def _report_blanks(base: Map, top: Map, report: Report) -> None:
    """Report each key of `top` that is left blank, and so deletes what `base` gives it.

    A key whose entries were all commented out is null too.
    """
    for key in base.keys() & top.keys():
        at = top.key_at(key)
        if isinstance(top[key], Map) and isinstance(base[key], Map):
            _report_blanks(base[key], top[key], report)
        elif top[key] is None and base[key] and _BLANK.match(at.source.text, at.offset):
            message = f"{key} has no value, which deletes what {base.key_at(key)} gives it"
            report.add(Code.EMPTY_KEY, at, message, "remove the key to inherit that, or write null")


def _merged(base: Map, top: Map, *, is_patch: bool) -> Map:
    """Return `top` merged over `base`, where a null deletes the inherited key.

    A null that finds nothing to delete stays, since in a pod patch it deletes from the pod.
    """
    result = base.without()
    result.at = top.at
    for key, value in top.items():
        old = base.get(key)
        if value is None and old is not None:
            result = result.without(key)
            continue
        result.take(top, key)
        if isinstance(value, Map) and isinstance(old, Map):
            if key.startswith("/") and any(map(value.get, MOUNT_SOURCES)):  # a mount has one source
                old = old.without(*(source for source in MOUNT_SOURCES if source not in value))
            result[key] = _merged(old, value, is_patch=is_patch or key == Options.pod.key)
        elif is_patch and isinstance(value, Seq) and isinstance(old, Seq) and (key in MERGE_KEYS or key in UNIONS):
            result[key] = _merged_items(old, value, MERGE_KEYS.get(key))
    return result


def _merged_items(base: Seq, top: Seq, key: str | None) -> Seq:
    """Merge two lists of a pod patch, matching their items by `key` or, with no key, by value.

    Patches of a pod merge in the same way, so a job's `main` adds to the team's.
    """

    def identity(item: Any) -> str:
        return repr(item.get(key, item) if key and isinstance(item, Map) else item)

    result, indexes = Seq(top.at), {identity(item): index for index, item in enumerate(base)}
    result.extend(base)
    result.items_at.extend(base.items_at)
    for item, at in zip(top, top.items_at, strict=True):
        index = indexes.pop(identity(item), None)
        if index is None:
            result.put(item, at)
        elif isinstance(item, Map) and isinstance(base[index], Map):
            result[index], result.items_at[index] = _merged(base[index], item, is_patch=True), at
    return result
