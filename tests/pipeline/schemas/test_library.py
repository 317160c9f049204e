"""Our reading of the schemas, held against the jsonschema library's."""

import json
import random

import jsonschema
import pytest
from referencing import Registry
from referencing.jsonschema import DRAFT7

import generate_kubernetes_schema
from harness import ROOT, SHARED, cli, load, places
from mlmanifest.diagnostics import Report, Source
from mlmanifest.documents.conform import OWN, conform
from mlmanifest.documents.json_reader import read_json
from mlmanifest.pipeline.schemas.editor import SCHEMA_NAMES
from mlmanifest.pipeline.schemas.library import LIBRARY, shape_of

DOCUMENTS = {
    name: LIBRARY.document(name)
    for name in ["options.json", *(path.name for path in (ROOT / "schemas").glob("*.json"))]
}
REGISTRY = Registry().with_resources((name, DRAFT7.create_resource(schema)) for name, schema in DOCUMENTS.items())
KEYWORDS = {
    "type",
    "properties",
    "additionalProperties",
    "items",
    "required",
    "enum",
    "minimum",
    "maximum",
    "minItems",
    "maxItems",
    "format",
    "$ref",
    "$defs",
}
NOTES = {
    "$schema",
    "$comment",
    "title",
    "description",
    "x-patch",
    "x-instead",
    "x-api-version",
    "x-kubernetes-list-map-keys",
}
EXAMPLES = {
    "mlapp": "examples/mlapp.yaml",
    "submarine": "examples/llm-finetune.yaml",
    "submarine-job": "golden/options-and-profile/spec.yaml",
    "submarine-notebook": "golden/submarine-notebook/spec.yaml",
    "submarine-template": "golden/submarine-template/spec.yaml",
    "ray": "examples/ray-job.json",
    "profile": "examples/gitops/clusters/onprem.yaml",
    "project": "examples/gitops/mlmanifest.yaml",
}


def keywords(schema):
    children = [
        *schema.get("properties", {}).values(),
        *schema.get("$defs", {}).values(),
        schema.get("items"),
        schema.get("additionalProperties"),
    ]
    return set(schema).union(*(keywords(child) for child in children if isinstance(child, dict)))


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_schema_is_valid_and_uses_only_what_we_enforce(name):
    jsonschema.Draft7Validator.check_schema(DOCUMENTS[name])
    assert keywords(DOCUMENTS[name]) <= KEYWORDS | NOTES


@pytest.mark.parametrize("name", ["mlapp", "submarine-job", "profile", "project"])
def test_conform_and_jsonschema_agree(name):
    def conformed(document):
        report = Report()
        result = conform(read_json(Source("a", json.dumps(document)))[0][0], shape_of(SCHEMA_NAMES[name]), OWN, report)
        return result, {item.code for item in report.diagnostics if "is not a" not in item.message}, report.errors

    validator = jsonschema.Draft7Validator({"$ref": SCHEMA_NAMES[name]}, registry=REGISTRY)
    original = load((ROOT / EXAMPLES[name]).read_text())[0]
    original.pop("x-mlmanifest", None)
    text, dice, verdicts = json.dumps(conformed(original)[0]), random.Random(name), set()
    for _ in range(200):
        document = json.loads(text)
        holder, key = dice.choice(list(places(document)))
        holder[key] = dice.choice(["x", -1, 5, 10**6, True, [], ["x"], {"x": "y"}, "drop"])
        if holder[key] == "drop":
            del holder[key]
        result, codes, errors = conformed(document)
        verdicts.add(bool(errors))
        # What we pass is valid once typed; what is valid we pass, formats aside, which the library does not check.
        assert errors or validator.is_valid(result), document
        assert not codes or not validator.is_valid(document), document
    assert verdicts == {True, False}


@pytest.mark.parametrize("name", SCHEMA_NAMES)
def test_an_editors_schema_is_self_contained(name):
    text = cli("schema", name).stdout
    jsonschema.Draft7Validator.check_schema(schema := json.loads(text))
    assert text.count('"$ref": "') == text.count('"$ref": "#/definitions/')
    if name in EXAMPLES:
        example = load((ROOT / EXAMPLES[name]).read_text())[0]
        jsonschema.validate(example, schema)
        assert not jsonschema.Draft7Validator(schema).is_valid(example | {"typo": 1})


def test_an_editor_accepts_real_files_as_typed(shared):
    schema = json.loads(cli("schema", "mlapp").stdout)
    for name in ("samples/mlapp-tf-example.yaml", "corpus/mlapp/filled/tensorflow-2020.yaml"):
        jsonschema.validate(load((SHARED / name).read_text())[0], schema)


def test_the_kubernetes_schema_is_what_its_script_makes(cluster, other_cluster):
    made = generate_kubernetes_schema.generate(cluster.plane, other_cluster.plane)
    assert made == (ROOT / "schemas/kubernetes.json").read_text()
