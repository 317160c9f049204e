"""Write schemas/kubernetes.json from the OpenAPI documents of a real API server.

Usage: python scripts/generate_kubernetes_schema.py CRD_DIRECTORY OTHER_CRD...

Only structure is kept. A CRD spells out its own copy of the pod types, from the Kubernetes release it
was built against. Each copy is replaced by a reference, once it is seen to lack no field.
"""

import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from control_plane import ControlPlane, control_plane, wait_for
from mlmanifest.kinds import KINDS
from mlmanifest.kube.kind import Kind

Schema = dict[str, Any]

OUTPUT = Path(__file__).resolve().parent.parent / "schemas" / "kubernetes.json"
SCALARS: dict[str, Schema] = {
    "Quantity": {"type": "string", "format": "quantity"},
    "IntOrString": {"type": ["integer", "string"]},
    "Time": {"type": "string"},
    "FieldsV1": {"type": "object"},
}
KEPT = ("type", "enum", "required", "minimum", "maximum", "maxItems", "x-kubernetes-list-map-keys")


def reference(schema: Schema) -> str | None:
    target = schema.get("allOf", [schema])[0].get("$ref")
    return str(target.rsplit("/", 1)[1]) if target else None


class Distiller:
    def __init__(self, upstream: dict[str, Schema]) -> None:
        self.upstream = upstream
        self.definitions: dict[str, Schema] = {}

    def define(self, full_name: str) -> Schema:
        name = full_name.rsplit(".", 1)[1]
        if name in SCALARS:
            return SCALARS[name]
        if name not in self.definitions:
            self.definitions[name] = {}
            self.definitions[name] = self.distil(self.upstream[full_name], full_name.startswith("root."))
        return {"$ref": f"#/$defs/{name}"}

    def distil(self, schema: Schema, is_custom: bool) -> Schema:
        if target := reference(schema) or self.inlined_type(schema):
            self.compare(schema, target)
            return self.define(target)
        if schema.get("x-kubernetes-int-or-string"):
            return SCALARS["Quantity" if "pattern" in schema else "IntOrString"]
        result = {key: schema[key] for key in KEPT if key in schema}
        if is_custom and "required" in schema:  # the server fills in a CRD's defaults before it looks
            result["required"] = [name for name in schema["required"] if "default" not in schema["properties"][name]]
        if schema.get("format") in ("int32", "int64"):
            result["format"] = schema["format"]
        if "properties" in schema:
            is_object = "apiVersion" in schema["properties"]
            result["properties"] = {
                name: self.distil(child, is_custom)
                for name, child in schema["properties"].items()
                if not (is_object and name == "status")
            }
            result["additionalProperties"] = False
        for key in ("items", "additionalProperties"):
            if isinstance(schema.get(key), dict):
                result[key] = self.distil(schema[key], is_custom)
        return result

    def inlined_type(self, schema: Schema) -> str | None:
        spec = schema.get("properties", {}).get("spec", {}).get("properties", {})
        if "containers" in spec and "restartPolicy" in spec:  # a TrainJob's patch has only some of its fields
            return "io.k8s.api.core.v1.PodTemplateSpec"
        return "io.k8s.api.batch.v1.JobTemplateSpec" if "completionMode" in spec else None

    def compare(self, copy: Schema, full_name: str) -> None:
        """Stop if a CRD's copy of a built-in type lacks a field, which the shared schema would then pass."""
        if "properties" not in copy:
            return
        for field, original in self.upstream[full_name].get("properties", {}).items():
            if field not in copy["properties"]:
                # Every kind's own metadata is whole; the verify stage limits that of templates.
                if not full_name.endswith("ObjectMeta"):
                    raise SystemExit(f"a CRD lacks {full_name}.{field}: use a server of the CRDs' age")
            elif target := reference(original.get("items", original)):
                inner = copy["properties"][field]
                self.compare(inner.get("items", inner), target)


def fetch(plane: ControlPlane, api_version: str, kind: str) -> dict[str, Schema]:
    def published() -> Any:
        status, document = plane.request("GET", f"/openapi/v3/{prefix}/{api_version}")
        schemas = document["components"]["schemas"] if status == 200 else {}
        return any(name.endswith(f".{kind}") for name in schemas) and schemas

    prefix = "apis" if "/" in api_version else "api"
    return dict(wait_for(published, f"the OpenAPI document of {api_version}"))


def generate(plane: ControlPlane, other: ControlPlane) -> str:
    """Return the text of the schema.

    One server cannot hold both operators' MPIJob, so `other` has the kinds with an alias, and all later ones.
    """
    upstream: dict[str, Schema] = {}
    roots: dict[str, Kind] = {}
    for kind in (kind for kind in KINDS.values() if kind.schema_file == OUTPUT.name):
        schemas = fetch(other if kind.alias or kind.added_in > 1 else plane, kind.api_version, kind.name)
        own = next(name for name in schemas if name.endswith(f".{kind.name}"))
        upstream = schemas | upstream | {f"root.{kind.key}": schemas[own]}
        roots[f"root.{kind.key}"] = kind
    distiller = Distiller(upstream)
    for name, kind in roots.items():
        distiller.define(name)
        distiller.definitions[kind.key]["x-api-version"] = kind.api_version
    version = plane.request("GET", "/version")[1]
    header = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": f"Structure of the emitted kinds in Kubernetes {version['major']}.{version['minor']}",
        "$comment": "Written by scripts/generate_kubernetes_schema.py",
    }
    lines = (
        f'"{name}":{json.dumps(definition, sort_keys=True, separators=(",", ":"))}'
        for name, definition in sorted(distiller.definitions.items())
    )
    return json.dumps(header)[:-1] + ', "$defs": {\n' + ",\n".join(lines) + "\n}}\n"


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    with (
        tempfile.TemporaryDirectory() as home,
        tempfile.TemporaryDirectory() as other_home,
        control_plane(Path(home), Path(sys.argv[1])) as running,
        control_plane(Path(other_home), *map(Path, sys.argv[2:])) as other_running,
    ):
        OUTPUT.write_text(generate(running, other_running))
