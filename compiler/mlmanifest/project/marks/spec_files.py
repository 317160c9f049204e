"""The edit of options in spec files of any format, which is made in memory and changes no other byte."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from mlmanifest.diagnostics import Code, InputError, Position, Report, Source, listing, place_named
from mlmanifest.documents import editing
from mlmanifest.documents.data import FieldPath, dig, entries, present
from mlmanifest.documents.nodes import Map, plain
from mlmanifest.model.options import OPTIONS_KEY
from mlmanifest.pipeline.emit.summary import SpecPlace
from mlmanifest.pipeline.load.text import decode, parse_documents
from mlmanifest.pipeline.read.experiment.steps import STEPS

_MOST_ROUNDS = 10


class OptionsHolder:
    """One map of options in a file: a spec's block, the top level of an Experiment, or one of its steps."""

    def __init__(self, path: FieldPath, written: Any, at: Position, step: str | None = None) -> None:
        self.path, self.at, self.step = path, at, step
        self.written: dict[str, Any] = plain(written) if isinstance(written, Map) else {}
        self.values = dict(self.written)
        """What the map is to hold. A key that becomes None is removed."""
        self.ranks: dict[str, int] = {}
        """A number for each new entry of a list, which keeps the entries of two branches apart."""

    @property
    def changes(self) -> dict[str, Any]:
        """Return the new values, with removals last, so that the map is never left empty in between."""
        changed = [(key, value) for key, value in self.values.items() if value != self.written.get(key)]
        return dict(sorted(changed, key=lambda pair: pair[1] is None))


class _SpecFile:
    def __init__(self, compiled: Source) -> None:
        self.name, self.path = compiled.name, os.path.realpath(compiled.name)
        self.data = self._on_disk()
        if (source := decode(self.name, self.data)).text != compiled.text:
            raise self._changed_meanwhile()
        self.documents = _documents(source)
        self.maps = {node.at.offset: steps for node, steps in reversed(list(_maps_in(self.documents, ())))}
        self.holders: dict[FieldPath, OptionsHolder] = {}

    def _on_disk(self) -> bytes:
        return Path(self.path).read_bytes() if os.path.exists(self.path) else b""  # a chart needs no values.yaml

    def _changed_meanwhile(self) -> InputError:
        message = "the file was saved by something else while this command ran"
        return InputError(Code.CANNOT_RETIRE, place_named(self.name), message, "run the command again")

    def check_unchanged(self) -> None:
        if self._on_disk() != self.data:
            raise self._changed_meanwhile()

    def holder(self, path: FieldPath, at: Position, step: str | None = None) -> OptionsHolder:
        if path not in self.holders:
            self.holders[path] = OptionsHolder(path, dig(self.documents, *path), at, step)
        return self.holders[path]

    def edited(self, report: Report) -> bytes:
        """Return the file with its holders' new values, once reading it again has shown that nothing else changed."""
        changes = {holder: holder.changes for holder in self.holders.values() if holder.changes}
        expected = plain(self.documents) or [{}]
        for holder, values in changes.items():
            parent, key = dig(expected, *holder.path[:-1]), holder.path[-1]
            parent[key] = (dig(parent, key) or {}) | values
        data = self.data
        with suppress(InputError):
            for _ in range(_MOST_ROUNDS):
                documents = _documents(source := decode(self.name, data))
                splices = [item for pair in changes.items() for item in _next_splices(source, documents, *pair)]
                if not splices:
                    break
                data = editing.spliced(data, source, splices)
            found = plain(documents)
            if _comparable(found, changes) == _comparable(expected, changes):
                return data
        for holder, values in changes.items():
            message = (
                "the edit would change more than this spec, as the file shares text by an anchor or has a rare layout"
            )
            report.add(Code.CANNOT_RETIRE, holder.at, message, by_hand(values))
        return self.data


def by_hand(values: dict[str, Any]) -> str:
    """Return the fix that has the user write these options."""
    texts = (
        f"no {key}" if value is None else f"{key}: {editing.in_flow_style(value)}" for key, value in values.items()
    )
    return f"edit it by hand and run mlmanifest render. This spec alone needs the options {listing(texts)}"


class SpecFiles:
    """The spec files that one command edits."""

    def __init__(self) -> None:
        self._files: dict[str, _SpecFile] = {}

    def holders(self, spec: SpecPlace) -> list[OptionsHolder]:
        """Return the maps whose options reach a spec. The first is the one that gets a new option."""
        if (path := os.path.realpath(spec.at.source.name)) not in self._files:
            self._files[path] = _SpecFile(spec.at.source)
        file = self._files[path]
        own = file.maps.get(spec.at.offset, (0,))
        keys = (key for key, _ in entries(dig(file.documents, *own)))
        block = next((key for key in keys if str(key).lower().replace("_", "-") == OPTIONS_KEY), None)
        found = [file.holder((*own, block or OPTIONS_KEY), spec.at)] if block or not spec.is_flat else []
        found += [file.holder(own, spec.at)] if spec.is_flat else []
        return found + ([file.holder((*own, STEPS, spec.step), spec.at, spec.step)] if spec.step else [])

    def holder_of(self, spec: SpecPlace, *path: str) -> OptionsHolder:
        """Return the map in which a value must be written. A step's own value hides that of its Experiment."""
        first, *others = self.holders(spec)
        if spec.step and dig(others[-1].written, *path) is not None:
            return others[-1]
        return first

    def edited(self, report: Report) -> dict[str, bytes]:
        """Return the new content of each file that changes, by its real path."""
        contents = {path: file.edited(report) for path, file in self._files.items()}
        return {path: data for path, data in contents.items() if data != self._files[path].data}

    def changed_holders(self) -> list[OptionsHolder]:
        return [holder for file in self._files.values() for holder in file.holders.values() if holder.changes]

    def check_unchanged(self) -> None:
        """Refuse to go on if a file was saved since it was read, as by an editor, which takes no lock."""
        for file in self._files.values():
            file.check_unchanged()


def _documents(source: Source) -> list[Any]:
    return [node for node, _ in parse_documents(source)]


def _maps_in(node: Any, steps: FieldPath) -> Iterator[tuple[Map, FieldPath]]:
    if isinstance(node, Map):
        yield node, steps
    for key, value in entries(node):
        yield from _maps_in(value, (*steps, key))


def _next_splices(
    source: Source, documents: list[Any], holder: OptionsHolder, values: dict[str, Any]
) -> list[editing.Splice]:
    """Return the splices that bring one holder a step nearer to its values, or none once it has them."""
    if not documents:
        return editing.append_document(source, {str(holder.path[-1]): present(values)})
    mapping = dig(documents, *holder.path)
    for key, value in values.items():
        if _in_any_order(plain(dig(mapping, key))) != _in_any_order(value):
            return editing.towards(documents, holder.path, key, value, holder.ranks)
    return []


def _in_any_order(value: Any) -> Any:
    """Return a value in a form in which the order of a list does not count, and an empty one is like none."""
    return sorted(map(str, value)) or None if isinstance(value, list) else value


def _comparable(documents: list[Any], changes: dict[OptionsHolder, dict[str, Any]]) -> list[Any]:
    """Return the documents with their changed options in a form that does not depend on how those are written."""
    for holder, values in changes.items():
        parent, key = dig(documents, *holder.path[:-1]), holder.path[-1]
        if isinstance(mapping := dig(parent, key) or {}, dict) and parent is not None:
            parent[key] = mapping | {name: _in_any_order(mapping.get(name)) for name in values}
    return documents
