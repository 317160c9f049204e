"""The parts of an editor's schema that say what one value may be, as it is typed, and what to offer for it.

An editor offers `true`, `false` and `null` wherever a schema's `type` has them, but does not look behind an `if`. So
the types that are only tolerated stand there.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from mlmanifest.diagnostics import listing
from mlmanifest.documents.conform import BOOLEANS
from mlmanifest.documents.shape import TYPE_WORDS
from mlmanifest.kube.quantity import QUANTITY_FORM
from mlmanifest.kube.value_formats import DURATION_FORM, PROCESSES_FORM
from mlmanifest.model.options import MountOptions, Options
from mlmanifest.model.profile import Profile

Schema = dict[str, Any]

PLACEHOLDER = r"\{\{"
_NUMBER = r"\s*[-+]?[0-9.]+\s*|0o[0-7]+"
_FORMATS = {
    "quantity": (QUANTITY_FORM.pattern, "a quantity such as 2, 500m or 16Gi"),
    "duration": (DURATION_FORM, "a duration such as 90m, 12h or 1d12h"),
    "processes": (PROCESSES_FORM, "a number, auto, cpu or gpu"),
}


class Choices(NamedTuple):
    """The names that a cluster has for one option."""

    names: list[str]
    are_all: bool = True
    """Whether any other name is an error."""


def choices_of(profile: Profile) -> dict[str, Choices]:
    """Return what a profile offers, by the key of the option that takes it."""
    values, scheduler = profile.values, profile.values.child("scheduler")
    default_queue = [scheduler["defaultQueue"]] if "defaultQueue" in scheduler else []
    return {
        Options.gpu.key: Choices(list(values.child("gpus"))),
        Options.node_pool.key: Choices(list(values.child("nodePools"))),
        Options.topology.key: Choices(list(values.child("topologies"))),
        Options.queue.key: Choices(list(scheduler.get("queues", default_queue)), "queues" in scheduler),
        Options.priority.key: Choices(list(scheduler.get("priorities", ())), "priorities" in scheduler),
        # A store has several spellings, and the older formats bring their own.
        MountOptions.storage.key: Choices(list(dict.fromkeys(("default", *values.child("storage")))), are_all=False),
    }


def types_of(schema: Schema) -> list[str]:
    return [schema["type"]] if isinstance(schema["type"], str) else schema["type"]


def as_typed(schema: Schema, *, is_lenient: bool, takes_placeholders: bool) -> Schema:
    """Return the rules for a value's type and form. The dialects that are lenient take other spellings too."""
    types, known = types_of(schema), None if is_lenient else _FORMATS.get(schema.get("format", ""))
    if "enum" in schema and not is_lenient:
        return one_of(schema["enum"], takes_placeholders=takes_placeholders)
    rules: Schema = {key: schema[key] for key in ("minimum", "maximum", "minItems", "maxItems") if key in schema}
    offered, forms, tolerated = schema.get("enum"), [], {"null"}
    expected = " or ".join(TYPE_WORDS[name] for name in types)
    if offered:
        forms, expected = [rf"\s*({_in_any_case(offered)})\s*"], f"one of {listing(offered)}"
    elif known:
        forms, expected = [known[0]], known[1]
    elif "string" not in types:
        if "boolean" in types:
            forms, offered = [_in_any_case(BOOLEANS)], [True, False]
        if {"integer", "number"}.intersection(types):
            forms.append(_NUMBER)
    if "string" in types:
        tolerated |= {"number", "boolean"}
    if forms:
        tolerated.add("string")
        rules["pattern"] = _pattern(forms, takes_placeholders=takes_placeholders)
    rules |= {"type": sorted(tolerated.union(types)), "errorMessage": f"Write {expected}."}
    return ({"examples": offered} if offered else {}) | _unoffered(rules)


def one_of(names: list[str], *, takes_placeholders: bool) -> Schema:
    """Return the rules for a value that is one of these names. YAML reads a name such as 4090 as a number."""
    message = f"Write one of {listing(names)}." if names else "The cluster's profile has none."
    types = ["null", "string", *(["number"] if any(name[:1].isdigit() for name in names) else [])]
    others = {"type": types, "pattern": _pattern([], takes_placeholders=takes_placeholders), "errorMessage": message}
    return {"anyOf": [{"enum": names, "errorMessage": message}, _unoffered(others)]} if names else _unoffered(others)


def _pattern(forms: list[str], *, takes_placeholders: bool) -> str:
    return f"^({'|'.join(forms)})?$" + (f"|{PLACEHOLDER}" if takes_placeholders else "")


def _in_any_case(words: Iterable[str]) -> str:
    return "|".join("".join(f"[{char.upper()}{char.lower()}]" for char in word) for word in words)


def _unoffered(rules: Schema) -> Schema:
    return {"if": {}, "then": rules}
