"""The one reader of a cluster's quota objects, from a profile, from a checked repository, or from a dump."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from difflib import get_close_matches
from typing import Any

from mlmanifest import limits
from mlmanifest.diagnostics import Code, InputError, Position, Report, Source, place_named
from mlmanifest.documents.conform import OWN, conform
from mlmanifest.documents.data import Json, dig, entries, texts_in
from mlmanifest.documents.nodes import Map, located, plain
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.plain import CONFIG_MAP
from mlmanifest.kube.groups import api_group
from mlmanifest.pipeline.load.files import path_of
from mlmanifest.pipeline.load.listed import sources_under
from mlmanifest.pipeline.load.other_tools import has_template_syntax, is_helm_template, is_kustomize_patch
from mlmanifest.pipeline.load.text import parse_documents
from mlmanifest.pipeline.schemas.library import shape_of
from mlmanifest.quotas import objects as kinds
from mlmanifest.quotas.kueue.rules import circle_findings, queue_findings
from mlmanifest.quotas.objects import QUOTA_KINDS, ObjectKey, key_of, name_of, namespace_of, quota_kind_of

_IN_GIT = OWN._replace(takes_newer_keys=True)
_KUEUE_SETTINGS_FILE = "controller_manager_config.yaml"
_MAY_HOLD_ONE = re.compile(rf"""kind["']?\s*:\s*["']?(?:{"|".join(kind.name for kind in QUOTA_KINDS)})\b""").search
_PLACEHOLDER = re.compile(r"\$[{(A-Za-z_]|\{\{|<[\w -]+>|^__|^[A-Z]+(?:_[A-Z]+)+$").search
_UNKNOWN = "mlmanifest.dev/unknown"
"""The key that marks an object among checked files which is only a template or a patch, or is broken."""


def load_quotas(listed: Iterable[tuple[str, Position]], report: Report) -> tuple[list[Map], set[str]]:
    """Return the objects in the files and folders that a profile lists, and the real paths of the files with no spec.

    A later entry wins. If one object is broken there are none, as the others alone could refuse a job wrongly.
    """
    before, found, files = report.errors, dict[ObjectKey, Map](), set[str]()
    for written, at in listed:
        own, path, errors = dict[ObjectKey, Map](), path_of(written, at), report.errors
        with report.catching():
            for source in sources_under(path, at, report, limits.FILE_BYTES, "export each kind into a file of its own"):
                with report.catching():
                    documents = list(_documents_in(source))
                    for item in filter(None, [_checked(document, report) for document in documents]):
                        _add_once(item, own, report)
                    if documents and not _may_hold_spec(source, documents):
                        files.add(os.path.realpath(source.name))
            if not own and report.errors == errors:
                fix = "put the cluster's own objects there; mlmanifest profile --help says how to export them"
                report.add(Code.PROFILE, at, f"{path} holds no queue and no quota", fix)
        found |= own
    for item, finding in circle_findings(list(found.values())):
        report.add(finding.code, item["spec"].at, finding.message, finding.fix)
    return list(found.values()) if report.errors == before else [], files


def _may_hold_spec(source: Source, documents: list[Map]) -> bool:
    are_objects = all("apiVersion" in item and kind_of(item).lifetime == "none" for item in documents)
    return not are_objects or re.search(r"x-mlmanifest|mlmanifest\.dev/v", source.text) is not None


def _add_once(item: Map, found: dict[ObjectKey, Map], report: Report) -> None:
    other = found.setdefault(key_of(item), item)
    if _content(other) != _content(item):
        message = f"{other.at} has another {item['kind']} of this name, and a cluster can hold only one"
        report.add(Code.BAD_QUOTA, item.at, message, "list only the files of this cluster, or export its objects")


def _content(item: Map) -> Any:
    return plain(item.without("apiVersion", "metadata", "status")), plain(item.child("metadata").child("labels"))


def _documents_in(source: Source) -> Iterator[Map]:
    """Yield a file's objects. The items of a list count, and so does Kueue's Configuration in its ConfigMap."""

    def objects(node: Any) -> Iterator[Map]:
        if isinstance(items := node if isinstance(node, list) else dig(node, "items"), list):
            yield from (found for item in items for found in objects(item))
        elif isinstance(node, Map):
            yield _kueue_settings_in(node) or node

    return (found for node, _ in parse_documents(source) for found in objects(node))


def _kueue_settings_in(item: Map) -> Map | None:
    if kind_of(item) is not CONFIG_MAP or not isinstance(text := dig(item, "data", _KUEUE_SETTINGS_FILE), str):
        return None
    at = item["data"].where(_KUEUE_SETTINGS_FILE)
    try:
        inner = next((node for node, _ in parse_documents(Source("settings.yaml", text))), None)
    except InputError as error:
        raise InputError(error.code, at, f"in {_KUEUE_SETTINGS_FILE}: {error.message}", error.fix) from None
    return located(inner, at) if quota_kind_of(inner) is kinds.KUEUE_SETTINGS else None


def _checked(document: Map, report: Report) -> Map | None:
    """Return a quota object conformed, or None for a broken one and for any other object."""
    if (kind := quota_kind_of(document)) is None:
        _report_misspelt(document, report)
        return None
    before, is_exported = report.errors, dig(document, "metadata", "resourceVersion") is not None
    with report.muting(*[Code.UNKNOWN_FIELD] if is_exported else ()):
        item = conform(document, shape_of(f"quotas.json#/$defs/{kind.shape}"), _IN_GIT, report, f"the {kind.name}")
    if item is None or report.errors > before:
        return None
    item.setdefault("spec", Map(item.at))
    for at, finding in queue_findings(item) if kind in (kinds.CLUSTER_QUEUE, kinds.COHORT) and not is_exported else ():
        report.add(finding.code, at, finding.message, finding.fix)
    return item if report.errors == before else None


def _report_misspelt(document: Map, report: Report) -> None:
    """Report an object that misses a quota's kind by a slip, since its limits would be passed over."""
    name, group = str(document.get("kind") or ""), api_group(document)
    alike = [kind for kind in QUOTA_KINDS if kind.group == group]
    close = get_close_matches(name.lower(), [kind.name.lower() for kind in alike], n=1, cutoff=0.88)
    meant = next((kind for kind in alike if [kind.name.lower()] == close), None)
    if "." not in group:  # another project may have a kind of the same name
        meant = meant or next((kind for kind in kinds.LIMITING if kind.name == name != "Queue"), None)
    if meant:
        fix = f"write kind: {meant.name}, and an apiVersion of {meant.group or 'v1'}"
        report.add(Code.BAD_QUOTA, document.where("kind"), f"there is no kind {name} in {group or 'v1'}", fix)
    elif not name and "spec" in document and "apiVersion" in document:
        report.add(Code.BAD_QUOTA, document.at, "this object has no key 'kind'", "add it, or mend its spelling")


def quotas_among_jobs(source: Source, report: Report) -> tuple[Map, ...]:
    """Return the quota objects of a file that is only checked. One that another tool must complete is marked so."""
    if not _MAY_HOLD_ONE(source.text) or is_helm_template(source):
        return ()
    try:
        documents = [item for item in _documents_in(source) if quota_kind_of(item)]
    except InputError:
        if has_template_syntax(source.text) or not any(
            f"kind: {kind.name}\n" in source.text for kind in kinds.LIMITING
        ):
            return ()
        raise
    found = []
    for document in documents:
        read = document.without("metadata", "status"), name_of(document), namespace_of(document)
        is_partial = is_kustomize_patch(source.name) or any(_PLACEHOLDER(text) for _, text in texts_in(list(read)))
        item = None if is_partial else _checked(document, report)
        if item is None:
            (item := document.without()).put(_UNKNOWN, True, document.at)
        found.append(item)
    return tuple(found)


def nearest_to(path: str, objects: Sequence[Map]) -> list[Map]:
    """Return those of a repository's quota objects that bear on the jobs of one file.

    A repository may hold several clusters or examples. So of the objects with one name the nearest counts, and none if
    that leaves a doubt. A limit for whichever namespace it is applied to counts only in its own folder.
    """
    here = os.path.abspath(path)
    by_key: dict[ObjectKey, list[tuple[int, Map]]] = {}
    for item in objects:
        there = os.path.abspath(item.at.source.name)
        kind, namespace, _ = key = key_of(item)
        is_loose = kind in (kinds.RESOURCE_QUOTA, kinds.LIMIT_RANGE) and namespace in ("", "default")
        if os.path.dirname(here) == os.path.dirname(there) or not is_loose:
            by_key.setdefault(key, []).append((len(os.path.commonpath([here, there])), item))
    unknown = {(key[0], key[2]) for key, rivals in by_key.items() if any(_UNKNOWN in item for _, item in rivals)}
    found = []
    for key, rivals in by_key.items():
        first, *others = (item for nearness, item in rivals if nearness == max(near for near, _ in rivals))
        if (key[0], key[2]) not in unknown and all(_content(other) == _content(first) for other in others):
            found.append(first)
    return found


def quotas_of_dump(items: Iterable[Json], name: str) -> list[Map]:
    """Return the quota objects of a dump, conformed. As of any dump, no error quotes it."""
    found, at = [], place_named(name)
    for data in items:
        report, item = Report(), None
        with report.catching():
            metadata = {key: value for key, value in entries(data["metadata"]) if key != "annotations"}
            item = _checked(located(data | {"metadata": metadata | {"resourceVersion": "1"}}, at), report)
        if item is None:
            message = f"the {data['kind']} '{name_of(data)}' of the dump has something that Kubernetes would not accept"
            raise InputError(Code.BAD_DUMP, at, message, "make it again with kubectl get, and do not edit it")
        found.append(item)
    return found
