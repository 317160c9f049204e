"""The files that a profile's `crds` name.

A cluster's CRDs come to many megabytes, and a run needs few of them. So the text is cut into parts of one CRD each,
and a part is parsed only when it mentions a group and a kind that are asked for.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

from mlmanifest import limits
from mlmanifest.diagnostics import Code, InputError, Position, Report, Source
from mlmanifest.documents.data import dig
from mlmanifest.documents.json_reader import json_values
from mlmanifest.documents.kubectl_types import as_kubectl_reads
from mlmanifest.documents.yaml_reader import read_yaml
from mlmanifest.kube.crds import EXPORT_AGAIN, NO_CRDS, Crds, Definition
from mlmanifest.pipeline.load.files import path_of
from mlmanifest.pipeline.load.listed import sources_under

_KIND = "CustomResourceDefinition"
_HOLDS_ONE = rf"""kind["']?\s*:\s*["']?{_KIND}"""
_IS_JSON = re.compile(r'[\s\[]*\{\s*"').match
_DOCUMENT = re.compile(r"\n(?=---\s)")
_ITEMS = re.compile(r"\nitems:[ ]*\n(?=([ ]*)- )")
_AFTER_ITEMS = re.compile(r"\n[^-\s#]|\Z")
_ALIAS = re.compile(r" \*[\w-]+[ ]*[,\]}\n]")
_FEWER = "export only the CRDs of the kinds that you use"


class _Part(Source):
    """A stretch of a file of CRDs that can be parsed alone.

    It equals a part of the same file, place and text, so that the outputs of a project share its parsing.
    """

    def __init__(self, whole: Source, start: int, end: int) -> None:
        super().__init__(whole.name, whole.text[start:end])
        self.whole, self.start = whole, start

    def origin(self, offset: int) -> Position:
        return Position(self.whole, self.start + offset)

    def __hash__(self) -> int:
        return hash(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Part) and (self.start, self.whole.name, self.whole.text) == (
            (other.start, other.whole.name, other.whole.text)
        )

    def mentions(self, key: str, value: str) -> bool:
        written = rf"""{key}["']?\s*:\s*(?:[&!]\S+\s+)?["']?{re.escape(value)}(?![\w.-])"""
        return re.search(written, self.text) is not None


def load_crds(entries: Iterable[tuple[str, Position]], report: Report) -> Crds:
    """Return the CRDs in the files and folders that a profile names.

    Each entry is a path from the file that names it, and a later entry wins.
    """
    files, parts = set[str](), []
    for written, at in entries:
        with report.catching():
            sources = _sources(path_of(written, at), at, report)
            files |= {os.path.realpath(source.name) for source in sources}
            parts.append([part for source in sources for part in _parts(source)])
    return Crds(frozenset(files), partial(_find, parts)) if files else NO_CRDS


def _sources(path: str, at: Position, report: Report) -> list[Source]:
    sources = sources_under(path, at, report, limits.CRD_BYTES, _FEWER)
    if not (found := [source for source in sources if re.search(_HOLDS_ONE, source.text)]):
        raise InputError(Code.PROFILE, at, f"{path} holds no {_KIND}", "fill it with kubectl get crd -o yaml")
    return found


def _parts(source: Source) -> Iterator[_Part]:
    """Yield the documents of a YAML file, and the items of a List unless one item may refer to another."""
    text = source.text
    cuts = [] if text.startswith("%") else [match.end() for match in _DOCUMENT.finditer(text)]
    for start, end in pairwise([0, *cuts, len(text)]):
        if (items := _ITEMS.search(text, start, end)) and not _ALIAS.search(text, start, end):
            last = next(_AFTER_ITEMS.finditer(text, items.end(), end)).start()
            dashes = re.compile(rf"\n(?={items[1]}-\s)").finditer(text, items.end() - 1, last)
            yield from (_Part(source, *span) for span in pairwise([*(dash.end() for dash in dashes), last]))
        else:
            yield _Part(source, start, end)


def _find(entries: list[list[_Part]], group: str, kind: str | None) -> dict[str, Definition]:
    found: dict[str, Definition] = {}
    for parts in entries if "." in group else ():  # the group of a CRD has a dot
        own: dict[str, Definition] = {}
        for part in parts:
            if part.mentions("group", group) and (kind is None or part.mentions("kind", kind)):
                for new in _definitions(part):
                    if new.group == group and isinstance(new.kind, str) and kind in (None, new.kind):
                        old = own.setdefault(new.kind, new)
                        if kind and old.written != new.written:
                            message = f"{old.at} has another CRD of {kind}, and a cluster can hold only one"
                            raise InputError(Code.PROFILE, new.at, message, "remove the one that is not installed")
        found |= own
    return found


def _definitions(part: _Part) -> list[Definition]:
    parsed = _parsed(part)
    if isinstance(parsed, InputError):
        raise parsed.with_traceback(None)
    return parsed


@lru_cache(maxsize=64)
def _parsed(part: _Part) -> list[Definition] | InputError:
    """Return the CRDs in a part, or the error of parsing it.

    The error is returned so that it is cached too, or every spec would wait for it again.
    """
    if _IS_JSON(part.text):
        with suppress(ValueError, RecursionError):  # it may be YAML's flow style
            return [Definition(item, Position(part, 0)) for item in _crds_in(list(json_values(part.text)))]
    if len(part.text) > limits.CRD_YAML_BYTES:
        message = f"this document is larger than {limits.CRD_YAML_BYTES >> 20} MiB, and is not valid JSON"
        return InputError(Code.OVER_LIMIT, Position(part, 0), message, _FEWER)
    try:
        documents = read_yaml(part, is_generated=True)
    except InputError as error:
        return InputError(error.code, error.at, error.message, f"{error.fix}, or {EXPORT_AGAIN}")
    return [Definition(as_kubectl_reads(item), item.at) for item in _crds_in([node for node, _ in documents])]


def _crds_in(node: Any) -> Iterator[Any]:
    """Yield the CRDs in a document or a list. The items of a CustomResourceDefinitionList have no kind."""
    if isinstance(items := node if isinstance(node, list) else dig(node, "items"), list):
        for item in items:
            yield from _crds_in(item)
    elif dig(node, "kind") in (_KIND, None) and dig(node, "spec", "names"):
        yield node
