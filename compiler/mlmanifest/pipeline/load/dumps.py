"""The objects in the output of `kubectl get`. A dump can hold secrets, so no error quotes it."""

import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from typing import Any, NamedTuple, TypeVar

from mlmanifest import limits
from mlmanifest.diagnostics import Code, InputError, Source, place_named
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.json_stream import JsonStream, TooLongError
from mlmanifest.documents.nodes import Map
from mlmanifest.documents.yaml_reader import read_yaml
from mlmanifest.pipeline.load.text import STDIN

# Half of a node and nearly all of a CRD. Nothing reads them, and YAML is slow to parse.
_BULK = re.compile(r"(?m)^( +)(?:images|managedFields|openAPIV3Schema):\n(?:\1[ -].*\n|\n)*+")
# kubectl puts no `---` after a list, so the last line of one that another follows gives way to it.
_JOINT = re.compile(r"""\n  (?:resourceVersion|selfLink): ["']{2}\n(?=apiVersion: v1\nitems:)""")


T = TypeVar("T")


class _Reduced(NamedTuple):
    """An item of a list of which only what its reader wants has been kept."""

    value: Any


class DumpFile(NamedTuple):
    path: str
    """The path of the dump, or `-` for standard input."""
    most_bytes: int
    most_yaml_bytes: int
    advised_by: str
    """The command that tells the user how to make it."""

    @property
    def name(self) -> str:
        return STDIN if self.path == "-" else self.path

    def objects(self) -> Iterator[tuple[Json, bool]]:
        """Yield each object, and whether its list is provably all that kubectl was given."""
        return self.reduced(lambda item: item)

    def reduced(self, reduce: Callable[[Json], T]) -> Iterator[tuple[T, bool]]:
        """Yield what `reduce` makes of each object, as `objects` would. A list in JSON is never held whole."""
        is_empty = True
        for document in self._documents(lambda item: _Reduced(reduce(item)) if _is_object(item) else item):
            (items, is_whole), is_empty = self._items(document), False
            for item in items:
                if not (isinstance(item, _Reduced) or _is_object(item)):
                    message = "the dump holds something with no apiVersion, kind or name"
                    raise self.refusal(f"{message}: it is cut short, or is not of objects")
                yield item.value if isinstance(item, _Reduced) else reduce(item), is_whole
        if is_empty:
            raise self.refusal("the dump is empty, so kubectl may have failed")

    def refusal(self, message: str, code: Code = Code.BAD_DUMP) -> InputError:
        fix = f"make it again with the kubectl command that {self.advised_by} prints"
        return InputError(code, place_named(self.name), message, f"{fix}, and keep kubectl's errors out of it")

    def _too_large(self, message: str) -> InputError:
        fix = f"use -o json, and ask for no more than {self.advised_by} names"
        return InputError(Code.OVER_LIMIT, place_named(self.name), message, fix)

    def _documents(self, of_item: Callable[[Any], Any]) -> Iterator[Any]:
        try:
            with nullcontext(sys.stdin.buffer) if self.path == "-" else open(self.path, "rb") as file:
                if self.path != "-" and os.fstat(file.fileno()).st_size > self.most_bytes:
                    raise TooLongError
                stream = JsonStream(file, self.most_bytes, limits.DUMPED_OBJECT_BYTES)
                yield from stream.values(of_item) if stream.starts_as_json() else self._yaml(stream)
            return
        except OSError as error:
            raise self.refusal(f"cannot read it: {error.strerror}", Code.UNREADABLE) from None
        except TooLongError:
            raise self._too_large(f"the dump is larger than {self.most_bytes >> 20:,} MiB") from None
        except UnicodeError:
            problem = "is not text in UTF-8 or UTF-16, or is cut short"
        except json.JSONDecodeError as error:
            problem = f"is cut short, or is not valid JSON, at line {stream.lines_before + error.lineno}"
        except (ValueError, RecursionError):
            problem = "holds a number or a nesting that no Kubernetes object has"
        raise self.refusal(f"the dump {problem}")

    def _yaml(self, stream: JsonStream) -> list[Any]:
        if len(text := stream.rest(self.most_yaml_bytes + 1)) > self.most_yaml_bytes:
            raise self._too_large(f"the dump is YAML, and larger than {self.most_yaml_bytes >> 20} MiB")
        if "\0" in text:
            raise UnicodeError
        text = _BULK.sub(lambda block: "\n" * block[0].count("\n"), re.sub("(?m)^\ufeff+", "", text))
        source = Source(self.name, _JOINT.sub("\n---\n", text))
        try:
            return [node for node, _ in read_yaml(source, is_generated=True)]
        except InputError as error:
            line = source.line_and_column(error.at.offset)[0]
        raise self.refusal(f"the dump is cut short, or is not valid YAML, at line {line}")

    def _items(self, document: Any) -> tuple[list[Any], bool]:
        if not isinstance(document, dict) or "items" not in document:
            return document if isinstance(document, list) else [document], False
        kind, items = str(document.get("kind")), document["items"] or []
        # kubectl writes `kind` after `items`. That is the only sign that a YAML list has its end.
        if not kind.endswith("List") or not isinstance(items, list):
            raise self.refusal("the dump is cut short: its items are not followed by 'kind: List'")
        has_end = not isinstance(document, Map) or list(document)[-1] != "items"
        # In the API server's own lists, such as a JobList, the items do not repeat their kind.
        shared = {"apiVersion": document.get("apiVersion"), "kind": kind.removesuffix("List")}
        objects = [shared | item if isinstance(item, dict) else item for item in items]
        return objects, has_end and not dig(document, "metadata", "continue")


def _is_object(item: Any) -> bool:
    fields = dig(item, "apiVersion"), dig(item, "kind"), dig(item, "metadata", "name")
    return all(field and isinstance(field, str) for field in fields)
