"""A JSON Schema node in a form that is quick to walk."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property

from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.finding import Finding

INTEGER_BITS = {"int32": 31, "int64": 63}
TYPE_WORDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "a map",
    "null": "null",
}


Reader = Callable[[str, str], str | Finding]
"""A function that takes a text and its field's name, and returns the text as it is kept or why it is refused."""


class Library:
    """Schema files that refer to each other, and the string formats that they name."""

    def __init__(self, load: Callable[[str], Json], formats: Mapping[str, Reader]) -> None:
        self.document, self.formats = cache(load), formats
        self.shape_of = cache(self._shape_of)

    def resolve(self, reference: str, file: str = "") -> tuple[str, str, Json]:
        """Return the file, the definition's name and the schema that a `$ref` in `file` points at."""
        other, _, pointer = reference.partition("#")
        file, name = other or file, pointer.removeprefix("/$defs/")
        return file, name, dig(self.document(file), *filter(None, pointer.split("/")))

    def _shape_of(self, reference: str, file: str = "") -> "Shape":
        file, name, schema = self.resolve(reference, file)
        return Shape(self, schema, file, name)


class Shape:
    def __init__(self, library: Library, schema: Json, file: str, name: str = "") -> None:
        self.library, self.schema, self.file, self.name = library, schema, file, name
        types = schema.get("type", [])
        self.types: tuple[str, ...] = (types,) if isinstance(types, str) else tuple(types)
        self.required: list[str] = schema.get("required", [])
        self.enum: list[str] | None = schema.get("enum")
        self.format: str | None = schema.get("format")
        self.is_patch: bool = schema.get("x-patch", False)
        self.is_closed = schema.get("additionalProperties") is False
        self.is_text = self.types == ("string",) and not self.enum and not self.format
        bound = 2 ** INTEGER_BITS.get(self.format or "", 63)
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
        """Return the shape of the values under keys that `properties` does not list."""
        return self._child(self.schema.get("additionalProperties") or {})

    def _child(self, schema: Json) -> "Shape":
        if "$ref" not in schema:
            return Shape(self.library, schema, self.file)
        target = self.library.shape_of(schema["$ref"], self.file)
        if "x-patch" not in schema:
            return target
        return Shape(self.library, target.schema | {"x-patch": True}, target.file, target.name)

    @property
    def expected(self) -> str:
        return " or ".join(TYPE_WORDS[name] for name in self.types)
