"""Whatever `validate` passes, the real API server accepts."""

import json
import os
import random

import pytest
import yaml

from harness import ROOT, compiled, kubeflow, load, mlapp, role
from mlmanifest.model.merge import merge

CASES = yaml.safe_load((ROOT / "tests/real/pod_patches.yaml").read_text())
DEFINITIONS = json.loads((ROOT / "schemas/kubernetes.json").read_text())["$defs"]
ROUNDS = int(os.environ.get("DIFFERENTIAL_ROUNDS", "1500"))
BASE = {
    "metadata": {},
    "spec": {"containers": [{"name": "main", "image": "i"}], "volumes": [{"name": "v", "emptyDir": {}}]},
}


def patches(verdict):
    wrap = {"template": lambda item: item, "spec": lambda item: {"spec": item}}
    wrap["container"] = lambda item: {"spec": {"containers": [{"name": "main", **item}]}}
    return [wrap[level](item) for level, items in CASES[verdict].items() for item in items]


def with_patch(patch, **settings):
    return compiled(
        kubeflow(roles={"Master": 1}, pod={"volumes": BASE["spec"]["volumes"]}), options={"pod": patch}, **settings
    )


def test_there_are_enough_cases():
    assert 60 <= len(set(map(str, patches("broken")))) <= len(set(map(str, patches("valid"))))


@pytest.mark.parametrize("patch", patches("broken"), ids=lambda patch: str(patch)[-70:])
def test_a_broken_patch_fails_both(patch, cluster):
    assert not with_patch(patch).ok
    assert cluster.pod_rejections(merge(BASE, patch))


@pytest.mark.parametrize("patch", patches("valid"), ids=lambda patch: str(patch)[-70:])
def test_a_valid_patch_passes_both(patch, cluster):
    result = with_patch(patch)
    assert result.ok, result.diagnostics
    assert cluster.rejections(result.text) == []


@pytest.mark.parametrize(
    "fields",
    [
        {"ports": [{"port": 80}, {"port": 80, "targetPort": 81}]},
        {"ports": [{"name": "a", "port": 80}, {"name": "a", "port": 81}]},
        {"ports": [{"port": 70000}]},
        {"labels": {"a": "b c"}},
        {"env": [{"name": "A=B"}]},
        {"env": [{"name": "A", "valueFromSecret": "Not_A_Name"}]},
        {"volumes": [{"name": "v", "subPath": "../up"}]},
        {"resources": {"requests": {"cpu": 1}}, "autoscale": {"enabled": True, "min_replicas": 3, "max_replicas": 2}},
    ],
)
def test_a_broken_service_is_refused(fields):
    volumes = [{"name": "v", "emptyDir": {}}]
    assert compiled(mlapp(uix=[role("ui")], volumes=volumes)).ok
    assert not compiled(mlapp(uix=[role("ui", **fields)], volumes=volumes)).ok


WORDS = [
    "v",
    "v",
    "a",
    "main",
    "b-1",
    "A_b",
    "",
    "a.b/c",
    "/p",
    "../p",
    "x" * 64,
    "a b",
    "10.0.0.1",
    "1",
    "cpu",
    "memory",
    "In",
    "Exists",
    "Always",
    "metadata.name",
    "limits.cpu",
    "example.com/d",
    "ReadWriteOnce",
    "Enabled",
    "NotRequired",
]
# The rules of the other volume sources are not covered; using one gets a warning.
VOLUME_FIELDS = "name emptyDir persistentVolumeClaim ephemeral configMap secret downwardAPI projected hostPath nfs csi"


def invent(schema, dice):
    """A value of the right shape, whose content may break any rule."""
    name = schema.get("$ref", "").rpartition("/")[2]
    schema = DEFINITIONS.get(name, schema)
    kind = dice.choice(schema["type"]) if isinstance(schema["type"], list) else schema["type"]
    if "properties" in schema:
        fields = VOLUME_FIELDS.split() if name == "Volume" else sorted(schema["properties"])
        chosen = dict.fromkeys([*schema.get("required", ()), *dice.choices(fields, k=dice.choice([1, 1, 2]))])
        return {field: invent(schema["properties"][field], dice) for field in chosen}
    if kind == "object":
        return (
            {dice.choice(WORDS): invent(schema["additionalProperties"], dice)}
            if "additionalProperties" in schema
            else {}
        )
    if kind == "array":
        return [invent(schema["items"], dice) for _ in range(dice.choice([0, 1, 1, 1, 1, 2]))]
    choices = {"boolean": [True, False], "integer": [-1, 0, 1, 1, 2, 80, 101, 700, 70000, 2**31]}.get(kind, WORDS)
    return dice.choice(
        schema.get("enum") or (["0", "1", "500m", "1Gi", "-1"] if schema.get("format") == "quantity" else choices)
    )


def test_generated_patches(cluster):
    dice, passed, missed = random.Random(os.environ.get("DIFFERENTIAL_SEED", "0")), 0, {}
    for _ in range(ROUNDS):
        owner = dice.choice(["PodSpec", "PodSpec", "Container", "Container", "Volume", "ObjectMeta"])
        value = invent({"$ref": owner}, dice)
        patch = {
            "PodSpec": {"spec": {key: item for key, item in value.items() if key != "containers"}},
            "Container": {"spec": {"containers": [value | {"name": "main"}]}},
            "Volume": {"spec": {"volumes": [value | {"name": "w"}]}},
            "ObjectMeta": {"metadata": value},
        }[owner]
        if dice.random() < 0.3:
            patch = merge(dice.choice(patches("valid")), patch)
        result = with_patch(patch, target=dice.choice(["kubeflow-v1", "batch"]))
        if result.ok:
            passed += 1
            assert load(result.text)
            missed |= {complaint[-250:]: patch for complaint in cluster.rejections(result.text)}
    assert not missed, "\n".join(f"{complaint}\n    {patch}" for complaint, patch in missed.items())
    assert ROUNDS / 5 < passed < ROUNDS * 4 / 5
