"""The walk that checks a document against a schema, and gives it the schema's spelling and types.

What does not fit is reported and left out, so the rest of the document can still be checked.
"""

import re
from collections.abc import Callable
from difflib import get_close_matches
from functools import cache
from typing import Any, NamedTuple

from mlmanifest import limits
from mlmanifest.diagnostics import Code, InputError, Position, Report, suggestion
from mlmanifest.documents.finding import Finding
from mlmanifest.documents.kubectl_types import as_kubectl_reads
from mlmanifest.documents.nodes import Bare, Map, Seq
from mlmanifest.documents.shape import Library, Shape
from mlmanifest.documents.unknown_keys import fix_for


class Dialect(NamedTuple):
    unknown_key: Code
    fold: Callable[[str], str] | None = None
    """The function that normalises a key's spelling. Keys that fold to the same text are the same key."""
    is_kubernetes: bool = False
    """Whether Kubernetes' rules apply.

    Required fields are then left to the verify stage, as a patch may supply them.
    """
    keeps_nulls: bool = False
    widen_patch: Callable[[Shape], Shape] | None = None
    """The function that gives a pod's shape more fields.

    It is costly, so it runs only for a patch that does not fit.
    """
    takes_newer_keys: bool = False
    """Whether an unknown key is passed over, as one of a newer version, unless it is a slip for a known one."""
    is_literal: bool = False
    """Whether a scalar has the type that kubectl gives it, as in a file that nothing rewrites, and not its field's."""
    refuses_fractions: bool = False
    """Whether a quantity must be a whole number or text, as it must in a custom resource."""


def _any_spelling(key: str) -> str:
    return key.lower().replace("_", "")


OWN = Dialect(Code.UNKNOWN_FIELD)
FOREIGN = Dialect(Code.UNKNOWN_KEY, str.lower)
SNAKE_OR_CAMEL = Dialect(Code.UNKNOWN_KEY, _any_spelling)
KUBERNETES = Dialect(Code.UNKNOWN_FIELD, is_kubernetes=True)
_PATCH = KUBERNETES._replace(keeps_nulls=True)

_FILL_OR_REMOVE = "give it one, or remove the key"
BOOLEANS = dict.fromkeys(("true", "yes", "on", "y"), True) | dict.fromkeys(("false", "no", "off", "n"), False)


def find_key(node: Any, name: str) -> str | None:
    """Return how a map that is not conformed yet spells the key `name`, or None if it has no value for it."""
    if not isinstance(node, dict):
        return None
    if node.get(name) is not None:
        return name
    wanted = _any_spelling(name)
    return next((key for key in node if node[key] is not None and _any_spelling(key) == wanted), None)


def conform(node: Map, shape: Shape, dialect: Dialect, report: Report, name: str = "the spec") -> Map | None:
    """Return a checked copy of `node`, or None if it lacks something that it needs."""
    return _Conformer(dialect, report).mapping(node, shape, name, node.at)


@cache
def _folded(shape: Shape, fold: Callable[[str], str]) -> dict[str, str]:
    return {fold(key): key for key in shape.properties}


class _Conformer:
    def __init__(self, dialect: Dialect, report: Report) -> None:
        self.dialect = dialect
        self.report = report
        self.problems = 0
        self.around: list[tuple[str, Shape]] = []
        """The maps that are being read, each with its name, the outermost first."""

    def problem(self, code: Code, at: Position, message: str, fix: str) -> None:
        self.problems += 1
        if self.problems > limits.PROBLEMS:
            message = f"the document has more than {limits.PROBLEMS} problems, so the rest is not read"
            raise InputError(Code.OVER_LIMIT, at, message, "mend those above, and check that it is a spec")
        self.report.add(code, at, message, fix)

    def value(self, node: Any, shape: Shape, name: str, at: Position) -> Any:
        if not shape.types:
            return node
        if isinstance(node, str):
            return self.scalar(node, shape, name, at)
        if isinstance(node, Map) and "object" in shape.types:
            return (self.patch if shape.is_patch else self.mapping)(node, shape, name, at)
        if isinstance(node, Seq) and "array" in shape.types:
            return self.sequence(node, shape, name, at)
        if not node and self.dialect.fold:
            return None  # an empty collection of the other kind says nothing
        found = "a map" if isinstance(node, Map) else "a list"
        fix = "put the value in quotes" if shape.is_text else "check the indentation and the dashes here"
        self.problem(Code.BAD_VALUE, at, f"{name} must be {shape.expected}, not {found}", fix)
        return None

    def patch(self, node: Map, shape: Shape, name: str, at: Position) -> Map | None:
        if self.dialect.widen_patch:
            result = _Conformer(_PATCH, trial := Report()).mapping(node, shape, name, at)
            if not trial.diagnostics:
                return result
            shape = self.dialect.widen_patch(shape)
        return _Conformer(_PATCH, self.report).mapping(node, shape, name, at)

    def mapping(self, node: Map, shape: Shape, name: str, at: Position) -> Map | None:
        if "additionalProperties" not in shape.schema:
            return node
        result = Map(node.at)
        properties = shape.properties
        self.around.append((name, shape))
        for written, value in node.items():
            key = written if written in properties else self.known_key(node, written, shape)
            if key is None:
                continue
            child, value_at = properties.get(key) or shape.values, node.values_at[written]
            if value is None:
                self.null(result, key, child, value_at, is_field=key in properties)
                continue
            if key in result:
                message = f"the key '{key}' is given twice, in two spellings; the other is at {result.key_at(key)}"
                self.problem(Code.DUPLICATE_KEY, node.keys_at[written], message, "remove one of them")
            elif child.is_text and isinstance(value, str) and not self.dialect.is_literal:
                result.put(key, str(value), node.keys_at[written], value_at)
            elif (value := self.value(value, child, key, value_at)) is not None:
                result.put(key, value, node.keys_at[written], value_at)
        self.around.pop()
        if shape.format == "labels":
            return self.labels(result, shape.library)
        return result if self.dialect.is_kubernetes or self.has_required(node, result, shape, name, at) else None

    def known_key(self, node: Map, written: str, shape: Shape) -> str | None:
        fold = self.dialect.fold
        if fold and shape.properties and (key := _folded(shape, fold).get(fold(written))):
            return key
        if not shape.is_closed:
            return written
        if self.dialect.takes_newer_keys and not get_close_matches(written[:100], shape.properties, cutoff=0.75):
            return None
        at = node.key_at(written)
        if "mlmanifest" in written.lower():  # ignoring options would render another job than was meant
            self.problem(
                Code.UNKNOWN_FIELD, at, f"'{written}' is not read here", "write x-mlmanifest, at the top level"
            )
            return None
        message = f"unknown key '{written}' is ignored" if fold else f"unknown field '{written}'"
        self.problem(self.dialect.unknown_key, at, message, fix_for(written, shape, self.around[:-1]))
        return None

    def null(self, result: Map, key: str, shape: Shape, at: Position, *, is_field: bool) -> None:
        if self.dialect.keeps_nulls:
            result.put(key, None, at)
        elif not is_field and not self.dialect.fold and shape.types and "object" not in shape.types:
            if self.dialect.is_kubernetes and shape.is_text:
                result.put(key, "", at)
            elif self.dialect.is_literal:  # the cluster takes it
                self.report.add(Code.EMPTY_KEY, at, f"{key} has no value, so none is asked for", _FILL_OR_REMOVE)
            else:
                self.problem(Code.BAD_VALUE, at, f"{key} has no value", _FILL_OR_REMOVE)

    def has_required(self, node: Map, result: Map, shape: Shape, name: str, at: Position) -> bool:
        missing = [key for key in shape.required if result.get(key) in (None, "")]
        for key in missing:
            written = find_key(node, key)
            # A value that is there but was refused has its diagnostic already.
            if not written or not node[written] or (written != key and not self.dialect.fold):
                self.problem(Code.MISSING_FIELD, at, f"{name} has no value for '{key}'", f"set {key}")
            elif not self.report.errors:
                self.problem(Code.MISSING_FIELD, at, f"{name} has no {key}", f"spell the key {key}")
        return not missing

    def labels(self, labels: Map, library: Library) -> Map:
        invalid = [
            key
            for key, value in labels.items()
            if self.formatted(library.formats["label-key"](key, key), labels.key_at(key)) is None
            or self.formatted(library.formats["label-value"](value, key), labels.where(key)) is None
        ]
        return labels.without(*invalid)

    def sequence(self, node: Seq, shape: Shape, name: str, at: Position) -> Seq | None:
        result = Seq(node.at)
        for item, item_at in zip(node, node.items_at, strict=True):
            if item is None:
                if "object" in shape.items.types:
                    continue
                # `null` and `~` in a list of words are words, such as a directory or an argument.
                word = re.match(r"~|null\b|Null\b|NULL\b", item_at.source.text[item_at.offset : item_at.offset + 5])
                if not word or self.dialect.is_kubernetes:
                    fix = "remove it, or put it in quotes"
                    self.problem(Code.BAD_VALUE, item_at, f"an item of {name} has no value", fix)
                    continue
                item = word[0]
            if (value := self.value(item, shape.items, f"an item of {name}", item_at)) is not None:
                result.put(value, item_at)
        if len(result) >= shape.schema.get("minItems", 0):
            return result
        if not node:
            self.problem(Code.BAD_VALUE, at, f"{name} is an empty list", "give it at least one item")
        return None

    def scalar(self, text: str, shape: Shape, name: str, at: Position) -> Any:
        types = shape.types
        if self.dialect.is_literal:
            self.check_literal(text, shape, name, at)
            if "integer" in types and type(sent := as_kubectl_reads(text)) in (int, float) and sent % 1 == 0:
                return self.in_range(int(sent), shape, name, at)
        if isinstance(text, Bare) or "string" not in types:
            if "integer" in types and (number := self.integer(text)) is not None:
                return self.in_range(number, shape, name, at)
            if "boolean" in types and text.lower() in BOOLEANS:
                return BOOLEANS[text.lower()]
            if "number" in types and re.fullmatch(r"[0-9]{1,12}(\.[0-9]{1,12})?|\.[0-9]{1,12}", text):
                return Bare(f"{float(text):f}".rstrip("0").rstrip("."))
        if "string" in types:
            return self.text(str(text), shape, name, at)
        if text or not self.dialect.fold:
            fix = "fill in the placeholder" if re.match(r"\$\D|[<{]", text) else f"write {shape.expected}"
            fix += " with no sign and no unit" if "number" in types and re.search("[0-9]", text) else ""
            # Text in the place of a collection may be a secret, so it is not repeated.
            found = "text" if {"object", "array"} & {*types} else f"'{text[:40]}'"
            self.problem(Code.BAD_VALUE, at, f"{name} must be {shape.expected}, not {found}", fix)
        return None

    def check_literal(self, text: str, shape: Shape, name: str, at: Position) -> None:
        """Report a scalar that would fit its field only if it had quotes, or had none."""
        sent, types = as_kubectl_reads(text), shape.types
        if isinstance(sent, str):
            unquoted = as_kubectl_reads(Bare(text))
            if "string" not in types and not isinstance(unquoted, str):
                self.problem(Code.BAD_VALUE, at, f"{name} must be {shape.expected}, not text", "remove the quotes")
            return
        is_quantity = shape.format == "quantity" and not isinstance(sent, bool)
        if is_quantity and not (isinstance(sent, float) and self.dialect.refuses_fractions):
            return
        if "string" in types and not ("integer" in types and type(sent) is int):
            what = "true or false" if isinstance(sent, bool) else "a fraction" if is_quantity else "a number"
            message = f"{name} must be text, but with no quotes kubectl sends it as {what}"
            self.problem(Code.BAD_VALUE, at, message, "put it in quotes")

    def integer(self, text: str) -> int | None:
        # A leading zero is octal in YAML 1.1 and decimal in 1.2, so only an unambiguous one is read.
        if match := re.fullmatch(r"([-+]?(?:0*[0-9]|[1-9][0-9]{1,30}))(\.0+)?", text.strip()[:99]):
            return int(match[1])
        if self.dialect.is_kubernetes and re.fullmatch("0o?[0-7]{1,20}", text):
            return int(text, 8)
        return None

    def in_range(self, number: int, shape: Shape, name: str, at: Position) -> int | None:
        if number < shape.minimum:
            self.problem(Code.BAD_VALUE, at, f"{name} is {number}", f"use {shape.minimum} or more")
        elif number > shape.maximum:
            message = f"{name} is {number:,}, above the limit of {shape.maximum:,}"
            self.problem(Code.BAD_VALUE, at, message, f"use {shape.maximum:,} or less")
        else:
            return number
        return None

    def text(self, text: str, shape: Shape, name: str, at: Position) -> str | None:
        if not text and (self.dialect.fold or (self.dialect.is_kubernetes and shape.enum)):
            return None if shape.enum or shape.format else text
        if shape.enum and text not in shape.enum:
            if self.dialect.fold and (same := [word for word in shape.enum if word.lower() == text.strip().lower()]):
                return same[0]
            self.problem(Code.BAD_VALUE, at, f"{name} cannot be '{text[:40]}'", suggestion(text, shape.enum))
            return None
        read = shape.library.formats.get(shape.format or "")
        return self.formatted(read(text, name), at) if read else text

    def formatted(self, result: str | Finding, at: Position) -> str | None:
        if isinstance(result, str):
            return result
        self.problem(result.code, at, result.message, result.fix)
        return None
