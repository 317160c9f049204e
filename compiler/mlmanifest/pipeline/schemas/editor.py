"""Self-contained schemas for editors.

The stored schemas describe a document once it is merged, filled and conformed. An editor sees one file as it is typed:
with placeholders, nulls, numbers in text fields, other spellings of a key, and without what it inherits.
"""

import json
import re

from mlmanifest.kinds.training_operator import TRAINING_KINDS
from mlmanifest.model.options import OPTIONS_KEY
from mlmanifest.model.profile import Profile
from mlmanifest.pipeline.read.experiment.steps import NOT_FOR_A_STEP, STEPS
from mlmanifest.pipeline.schemas.editor_values import PLACEHOLDER, Schema, as_typed, choices_of, one_of, types_of
from mlmanifest.pipeline.schemas.library import LIBRARY

MARK = "Written by mlmanifest schema."
_SUBMARINE = {
    "submarine": "experiment",
    "submarine-job": "jobSpec",
    "submarine-proposal": "proposal",
    "submarine-notebook": "notebook",
    "submarine-environment": "environment",
    "submarine-template": "template",
    "submarine-submission": "submission",
}
SPEC_SCHEMAS = {
    "experiment": "experiment.json",
    "mlapp": "mlapp.json",
    **{name: f"submarine.json#/$defs/{definition}" for name, definition in _SUBMARINE.items()},
    "ray": "ray.json",
    **{kind.lower(): f"kubernetes.json#/$defs/{kind}" for kind in TRAINING_KINDS},
}
SCHEMA_NAMES = SPEC_SCHEMAS | {name: f"{name}.json" for name in ("options", "profile", "project", "render")}
_LENIENT_FILES = ("mlapp.json", "submarine.json", "ray.json")
_OF_OPTIONS = ("experiment.json", "options.json")
_OF_ANOTHER_TOOL = {"required": ["apiVersion"], "properties": {"apiVersion": {"not": {"pattern": "^ml"}}}}
"""The schema of an object that shares a file with an Experiment, and passes through."""


def editor_schema(name: str, profile: Profile | None = None) -> str:
    """Return the text of a schema. With a profile, the options offer that cluster's names."""
    translator = _Translator(profile, takes_placeholders=name in (*SPEC_SCHEMAS, "options"))
    file, _, schema = LIBRARY.resolve(SCHEMA_NAMES[name])
    root = translator.translated(schema, file)
    if name in SPEC_SCHEMAS:
        root["properties"][OPTIONS_KEY] = translator.translated({"$ref": "options.json"}, file)
    if name == "experiment":
        keys = root["properties"]
        step = root | {"properties": {key: child for key, child in keys.items() if key not in NOT_FOR_A_STEP}}
        keys[STEPS]["additionalProperties"] = step | {"title": "A step"}
        root = _beside_other_objects(root, schema["required"])
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "$comment": MARK, "title": name}
    return json.dumps(head | root | {"definitions": translator.definitions}, indent=1) + "\n"


def _beside_other_objects(root: Schema, marks: list[str]) -> Schema:
    """Return an Experiment's schema that lets other tools' objects pass. `marks` are the keys of any Experiment."""
    keys = root["properties"]
    own: Schema = {key: keys[key] if key in marks else {} for key in keys}
    shared = keys | {key: _described(keys[key]) for key in marks}
    return {"properties": shared, "if": _OF_ANOTHER_TOOL, "else": root | {"properties": own, "required": marks}}


class _Translator:
    """Makes an editor's schemas of stored ones, and collects the definitions that they refer to."""

    def __init__(self, profile: Profile | None, *, takes_placeholders: bool) -> None:
        self.definitions: dict[str, Schema] = {}
        self._takes_placeholders = takes_placeholders
        self._choices = choices_of(profile) if profile else {}
        self._has_other_pod_fields = bool(profile and profile.crds.files)

    def translated(self, schema: Schema, file: str) -> Schema:
        if "$ref" in schema:
            target_file, name, target = LIBRARY.resolve(schema["$ref"], file)
            key = f"{target_file.removesuffix('.json')}.{name}".rstrip(".")
            return self._reference(key, target, target_file, schema)
        is_scalar = "type" in schema and {"object", "array"}.isdisjoint(types_of(schema))
        if is_scalar and file == "kubernetes.json" and schema.keys() <= {"type", "format"}:  # there are hundreds
            return self._reference("-".join([*types_of(schema), schema.get("format", "plain")]), schema, file, {})
        return self._written_out(schema, file)

    def _reference(self, key: str, target: Schema, file: str, referrer: Schema) -> Schema:
        if key not in self.definitions:
            self.definitions[key] = {}
            self.definitions[key] = self._written_out(target, file)
        reference = {"$ref": f"#/definitions/{key}"}
        return {"allOf": [reference], **described} if (described := _described(referrer)) else reference

    def _written_out(self, schema: Schema, file: str) -> Schema:
        result = _described(schema)
        if "type" in schema:
            result |= as_typed(schema, is_lenient=file in _LENIENT_FILES, takes_placeholders=self._takes_placeholders)
        if "required" in schema and file not in (*_OF_OPTIONS, "kubernetes.json"):  # those are merged with others
            result["required"] = schema["required"]
        for key in ("items", "additionalProperties"):
            if isinstance(schema.get(key), dict):
                result[key] = self.translated(schema[key], file)
        is_open = self._has_other_pod_fields and file == "kubernetes.json"
        if schema.get("additionalProperties") is False and not is_open:
            result["additionalProperties"] = False
            if self._takes_placeholders:
                result["patternProperties"] = {PLACEHOLDER: {}}
        if "properties" in schema:
            result["properties"] = self._properties(schema["properties"], file)
        return result

    def _properties(self, stored: dict[str, Schema], file: str) -> dict[str, Schema]:
        properties = {key: self.translated(child, file) for key, child in stored.items()}
        for key in properties.keys() & self._choices.keys() if file in _OF_OPTIONS else ():
            names, are_all = self._choices[key]
            if are_all:
                properties[key] = _described(stored[key]) | one_of(names, takes_placeholders=True)
            else:
                properties[key] |= {"examples": names}
        for key in stored if file in _LENIENT_FILES else ():
            snake_case = [re.sub("([A-Z])", r"_\1", key).lower()] if file == "submarine.json" else []
            for spelling in (key.lower(), *snake_case):
                properties.setdefault(spelling, properties[key] | {"doNotSuggest": True})
        return properties


def _described(schema: Schema) -> Schema:
    """Return the description of a schema, if it has one, without its links into the manual."""
    text = re.sub(r" \(\[[^]]*]\([^)]*\)\)| See \[[^]]*]\([^)]*\)\.", "", schema.get("description", ""))
    return {"description": re.sub(r"\[([^]]*)]\([^)]*\)", r"\1", text)} if text else {}
