"""Damaged specs get diagnostics, never an internal error."""

import copy
import json
import os
import random

import pytest
import yaml

from harness import ROOT, TARGETS, compiled, load, places, save

SEEDS = sorted([*(ROOT / "golden").glob("*/spec.*"), *(ROOT / "examples").glob("*.*")])
ROUNDS = int(os.environ.get("MUTATION_ROUNDS", "120"))
ODD = [
    None,
    "",
    " ",
    "x",
    "-",
    "/",
    "0",
    0,
    -1,
    2,
    10**20,
    1.5,
    True,
    [],
    {},
    [None],
    ["x"],
    [[]],
    [{}],
    {"x": None},
    {"name": "x"},
    "{{x}}",
    "$(",
    "'",
    "A" * 300,
    "\xe9",
    "a\nb",
]


def mutated(documents, dice):
    documents = json.loads(json.dumps(documents))
    for _ in range(dice.choice([1, 1, 2, 4])):
        found = list(places(documents))
        if not found:
            break
        (holder, key), (other, other_key) = dice.choice(found), dice.choice(found)
        way = dice.choice(["drop", "retype", "retype", "duplicate", "graft", "rename"])
        if way == "drop":
            del holder[key]
        elif way == "retype":
            holder[key] = copy.deepcopy(dice.choice(ODD))
        elif way == "graft":
            holder[key] = copy.deepcopy(other[other_key])
        elif isinstance(holder, list):
            holder.append(copy.deepcopy(holder[key]))
        else:
            holder[key.upper() if way == "duplicate" else str(other_key)] = copy.deepcopy(holder[key])
    text = "---\n".join(json.dumps(document) + "\n" for document in documents)
    return text[: dice.randrange(len(text) + 1)] if dice.random() < 0.1 else text


def assert_sound(result):
    assert all(item.message and item.fix and item.line >= 1 for item in result.diagnostics)
    assert result.ok or not result.manifests
    assert len(load(result.text)) == len(result.manifests)


@pytest.mark.parametrize("seed", SEEDS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_a_damaged_spec(seed):
    dice, documents = random.Random(seed.parent.name + seed.name), load(seed.read_text())
    profile = (
        seed.with_name("profile.yaml")
        if seed.with_name("profile.yaml").exists()
        else ROOT / "examples/gitops/clusters/onprem.yaml"
    )
    for _ in range(ROUNDS):
        text = mutated(documents, dice)
        print(text)
        assert_sound(compiled(text, target=dice.choice(TARGETS), profile=dice.choice([profile, "generic"])))


def test_a_damaged_profile(here):
    dice, case = random.Random(1), ROOT / "golden/options-and-profile"
    pairs = [
        (case / "spec.yaml", case / "profile.yaml"),
        (ROOT / "examples/llm-finetune.yaml", ROOT / "examples/gitops/clusters/onprem.yaml"),
    ]
    for spec, profile in pairs * ROUNDS:
        assert_sound(compiled(spec, profile=save("profile.yaml", mutated([yaml.safe_load(profile.read_text())], dice))))


def test_a_damaged_chart(here):
    dice, chart = random.Random(2), ROOT / "golden/mlapp-chart/spec"
    template, values = (chart / "ml-templates/config.yaml").read_text(), load((chart / "values.yaml").read_text())
    for _ in range(ROUNDS * 3):
        cut = dice.randrange(len(template))
        damaged = (
            template[:cut]
            + dice.choice(["", "{{", "}}", "(", "|", " $x ", "{{ end }}", "{{ . }}", '"'])
            + template[cut + dice.randrange(4) :]
        )
        save("chart/ml-templates/config.yaml", dice.choice([template, damaged]))
        save("chart/values.yaml", dice.choice([json.dumps(values[0]), mutated(values, dice)]))
        assert_sound(compiled(here / "chart"))
