"""Every JSON Schema that documents are checked against: those in `schemas/`, and that of the options.

A validation library cannot give a scalar its type from its field, fold key case or keep positions, so these
are walked by our own code.
"""

import json

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import Json
from mlmanifest.documents.finding import Finding
from mlmanifest.documents.shape import Library, Shape
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kinds import kind_of
from mlmanifest.kube.indexes import indexes_in
from mlmanifest.kube.kind import Kind
from mlmanifest.kube.value_formats import FORMATS
from mlmanifest.model.options import Options, options_schema
from mlmanifest.pipeline.targets.table import TARGETS
from mlmanifest.resources import SCHEMAS
from mlmanifest.schedulers import SCHEDULERS

# `"x-choices": NAME` in a schema stands for an enum of a table's rows.
_CHOICES = {
    "frameworks": [name for name, framework in FRAMEWORKS.items() if framework.roles and framework.is_portable],
    "schedulers": list(filter(None, SCHEDULERS)),
    "targets": list(TARGETS),
}


def _with_choices(schema: Json) -> Json:
    if "x-choices" in schema:
        schema["enum"] = _CHOICES[schema.pop("x-choices")]
    return schema


def _document(file: str) -> Json:
    text = json.dumps(options_schema()) if file == "options.json" else (SCHEMAS / file).read_bytes()
    document: Json = json.loads(text, object_hook=_with_choices)
    if file == "experiment.json":  # every option is one of its keys
        options = _document("options.json")
        keys = [it.key for it in Options.declared if not it.formats or {"experiment", "steps"} & {*it.formats}]
        shared = {key: options["properties"][key] for key in keys if key not in document["properties"]}
        of_role = {key: value for key, value in options["$defs"]["role"]["properties"].items() if key != "retries"}
        document["properties"]["services"]["additionalProperties"]["properties"] |= of_role
        return document | {"properties": document["properties"] | shared, "$defs": options["$defs"]}
    return document


def _accepted_code(text: str, field: str) -> str | Finding:
    codes = {code.id: code for code in Code}
    if (code := codes.get(text.upper())) is None:
        fix = "write the code as the diagnostic shows it, such as MLM536"
        return Finding((), f"there is no code '{text[:40]}'", fix, Code.BAD_VALUE)
    if code.severity == "error":
        return Finding(
            (), f"{code.id} is an error, which cannot be ignored", "remove it, and mend the cause", Code.BAD_VALUE
        )
    if code.id.startswith("MLM6"):
        message = f"{code.id} is about a directory, not a spec, and is always shown"
        return Finding((), message, "remove it", Code.BAD_VALUE)
    return code.id


def _indexes(text: str, field: str) -> str | Finding:
    return text if indexes_in(text) else Finding((), "this is no list of indexes", "write it as 3,7-9", Code.BAD_VALUE)


LIBRARY = Library(_document, FORMATS | {"accepted-code": _accepted_code, "indexes": _indexes})
shape_of = LIBRARY.shape_of


def kind_shape(data: Json) -> Shape | None:
    """Return the bundled shape of a Kubernetes object, or None if its kind is not bundled in that version."""
    kind = kind_of(data)
    return shape_of_kind(kind) if kind.schema_file and kind.api_version == data["apiVersion"] else None


def shape_of_kind(kind: Kind) -> Shape:
    """Return the bundled shape of a kind that has one."""
    return shape_of(f"{kind.schema_file}#/$defs/{kind.key}")
