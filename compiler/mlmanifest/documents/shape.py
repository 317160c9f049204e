"""A JSON Schema node in a form that is quick to walk."""

import json
from functools import cache, cached_property
from typing import Any

from mlmanifest.resources import SCHEMAS

_INTEGER_BITS = {"int32": 31, "int64": 63}


@cache
def schema_document(file: str) -> dict[str, Any]:
    document: dict[str, Any] = json.loads((SCHEMAS / file).read_bytes())
    return document


def resolve(reference: str, file: str) -> tuple[str, str, dict[str, Any]]:
    """The file, definition name and schema that a `$ref` in `file` points at."""
    other, _, pointer = reference.partition("#")
    file, name = other or file, pointer.removeprefix("/$defs/")
    document = schema_document(file)
    return file, name, document["$defs"][name] if name else document


class Shape:
    def __init__(self, schema: dict[str, Any], file: str, name: str = "") -> None:
        self.schema, self.file, self.name = schema, file, name
        types = schema.get("type", [])
        self.types: tuple[str, ...] = (types,) if isinstance(types, str) else tuple(types)
        self.required: list[str] = schema.get("required", [])
        self.enum: list[str] | None = schema.get("enum")
        self.format: str | None = schema.get("format")
        self.is_patch: bool = schema.get("x-patch", False)
        self.is_closed = schema.get("additionalProperties") is False
        self.is_text = self.types == ("string",) and not self.enum and not self.format
        bound = 2 ** _INTEGER_BITS.get(self.format or "", 63)
        self.minimum: int = schema.get("minimum", -bound)
        self.maximum: int = schema.get("maximum", bound - 1)

    @cached_property
    def properties(self) -> dict[str, "Shape"]:
        return {key: self._child(schema) for key, schema in self.schema.get("properties", {}).items()}

    @cached_property
    def items(self) -> "Shape":
        return self._child(self.schema.get("items", {}))

    @cached_property
    def values(self) -> "Shape":
        """The shape of the values under keys that `properties` does not list."""
        return self._child(self.schema.get("additionalProperties") or {})

    def _child(self, schema: dict[str, Any]) -> "Shape":
        if "$ref" not in schema:
            return Shape(schema, self.file)
        target = shape_of(schema["$ref"], self.file)
        return Shape(target.schema | {"x-patch": True}, target.file, target.name) if "x-patch" in schema else target

    @property
    def expected(self) -> str:
        words = {
            "string": "text",
            "integer": "a whole number",
            "number": "a number",
            "boolean": "true or false",
            "array": "a list",
            "object": "a map",
        }
        return " or ".join(words[name] for name in self.types)


@cache
def shape_of(reference: str, file: str = "") -> Shape:
    file, name, schema = resolve(reference, file)
    return Shape(schema, file, name)


def kind_shape(api_version: object, kind: object) -> Shape | None:
    """The shape of a Kubernetes object, if its kind is bundled."""
    definition = schema_document("kubernetes.json")["$defs"].get(str(kind), {})
    if api_version is None or definition.get("x-api-version") != api_version:
        return None
    return shape_of(f"kubernetes.json#/$defs/{kind}")
