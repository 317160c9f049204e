"""The editor's schema, held against the compiler."""

import copy
import json
import random
import re
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from harness import cli, compiled, own, places, save

PROFILE = {
    "extends": "gke",
    "target": "jobset",
    "gpus": {"4090": {"nodeSelector": {"pool": "desk"}}},
    "scheduler": {"kind": "kueue", "queues": ["research"], "priorities": ["high"]},
    "storage": {"team-a": {"existingClaim": "a"}},
    "nodePools": {"big": {"nodeSelector": {"pool": "big"}}},
    "topologies": {"rack": {"label": "example.com/rack"}},
    "workflows": {"serviceAccount": "steps"},
}
DEFAULTS = own("Defaults", memory="4Gi", env={"A": "1"}, code={"git": "https://example.com/a.git"})
COMMON = {"extends": "team.yaml", "params": {"n": "2", "on": "true", "size": "1Gi", "type": "t4", "key": "cpu"}}
POD = {"spec": {"hostIPC": True, "containers": [{"name": "main", "resources": {"limits": {"memory": "8Gi"}}}]}}
SEEDS = [
    own(nodes=2, gpus=1, gpu="t4", spot=False, queue="research", priority="high", topology="rack", deadline="12h"),
    own(cpu=2, shm="1Gi", nodePool="big", retries=1, grace="2m", framework="pytorch", nprocPerNode=2, pod=POD),
    own(mounts={"/a": {"storage": "team-a", "readOnly": True}}, secrets={"B": {"name": "b"}}, env={"A": "2"}),
    own(code={"revision": "3f2a9c1", "submodules": False}, roles={"Master": {"cpu": 1}}, labels={"team": "a"}),
    own(steps={"a": {"cpu": 1, "extends": "team.yaml"}, "b": {"after": [{"job": "a", "when": "ended"}], "nodes": 2}}),
    own(services={"gen": {"command": ["a", "b"], "port": 80, "nodes": 2, "code": None, "env": {"A": None}}}),
    own(array={"count": 4, "parallel": 2}, sweep={"lr": [1, 2]}, command="a {{lr}} {{index}}", ignore=["MLM706"]),
    own(serve={"port": 80, "health": "/"}, **{"x-mlmanifest": {"gpus": 1, "gpu": "l4"}}),
    own(schedule="@daily", timeZone="Etc/UTC", deadline=3600, elastic={"min": 1, "max": 2}, run=2),
]
# Each is YAML as it is typed, since the quotes and the spelling decide what an editor sees.
TYPED = """null ~ '' 1 '2' +2 2.0 02 ' 2' 0.5 .5 1e3 true False yes 'on' N 1Gi 500m 1.5h t4 4090 Team_A auto none [] {}
[a] [a,null] [1,true] '{{n}}' '{{on}}' '{{size}}' '{{type}}' '{{n}}Gi' 'a-{{job.name}}' 2024-01-01 0o7"""
VALUES = re.findall(r"'[^']*'|\S+", TYPED)


def validator(*flags):
    return jsonschema.Draft7Validator(json.loads(cli("schema", "experiment", *flags).stdout))


def as_an_editor_reads(text):
    yaml = YAML(typ="safe", pure=True)
    yaml.constructor.yaml_constructors = yaml.constructor.yaml_constructors | {
        "tag:yaml.org,2002:timestamp": lambda constructor, node: node.value
    }
    return yaml.load(text)


def mutated(dice):
    document = copy.deepcopy(dice.choice(SEEDS))
    holder, key = dice.choice(list(places(document))[2:])
    if isinstance(holder, dict) and (chance := dice.random()) < 0.15:
        value = holder.pop(key)
        holder.update({"{{key}}": value} if chance < 0.05 else {})
    else:
        holder[key] = "TYPED"
    return json.dumps(document | COMMON).replace('"TYPED"', dice.choice(VALUES)).replace("{", "\n{", 1)


@pytest.mark.parametrize("seed", range(4))
def test_it_never_refuses_what_the_compiler_takes(seed, here):
    save("team.yaml", DEFAULTS)
    profile = str(save("cluster.yaml", PROFILE))
    schema, dice, verdicts = validator("--profile", profile), random.Random(seed), []
    for _ in range(300):
        text = mutated(dice)
        errors = [error.message for error in schema.iter_errors(as_an_editor_reads(text))]
        is_taken = compiled(save("job.yaml", text), profile=profile).ok
        assert not (is_taken and errors), (text, errors)
        verdicts.append((is_taken, not errors))
    assert verdicts.count((True, True)) > 60
    assert verdicts.count((False, False)) > 60


@pytest.mark.parametrize("spec", SEEDS)
def test_each_seed_is_valid(spec, here):
    save("team.yaml", DEFAULTS)
    assert compiled(save("job.yaml", spec | COMMON), profile=str(save("cluster.yaml", PROFILE))).ok


@pytest.mark.parametrize(
    "document",
    [
        own(nodes="{{n}}", gpus="{{n}}", spot="{{on}}", sweep={"n": [1], "on": [True]}) | {"framework": None},
        own(extends="team.yaml", serve={"health": "/"}, secrets={"A": {"key": "a"}}),
        own("Defaults", steps={"train": {"gpus": 8}}),
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}},
    ],
)
def test_it_accepts(document):
    validator().validate(document)


def test_no_description_links_into_the_manual():
    assert ".md" not in cli("schema", "experiment").stdout


def test_the_help_names_every_schema():
    assert "experiment, mlapp" in cli("schema", "--help").stdout


def test_a_broken_profile_prints_no_schema(here):
    result = cli("schema", "experiment", "--profile", save("cluster.yaml", {"gpsu": {}}))
    assert (result.exit_code, result.stdout) == (2, "")


def test_a_pod_may_have_the_fields_of_the_clusters_crds(here, shared):
    profile = save("cluster.yaml", {"crds": [str(shared / "crds")]})
    spec = own(pod={"spec": {"newer": 1}})
    assert validator("--profile", profile).is_valid(spec)
    assert not validator().is_valid(spec)


class TestInAProject:
    @pytest.fixture
    def schema(self, here):
        assert cli("init").exit_code == 0
        return Path("clusters/main.schema.json")

    def test_check_fails_until_render_has_followed_the_profile(self, schema):
        assert schema.read_text() == cli("schema", "experiment", "--profile", "clusters/main.yaml").stdout
        with Path("clusters/main.yaml").open("a") as profile:
            profile.write("gpus: {lab-h100: {}}\n")
        checked = cli("check")
        assert (checked.exit_code, "lab-h100" in schema.read_text()) == (1, False)
        assert "clusters/main.schema.json" in checked.stdout
        assert cli("render").stderr == "wrote clusters/main.schema.json\n"
        assert (cli("check").exit_code, "lab-h100" in schema.read_text()) == (0, True)

    def test_other_line_ends_are_no_drift(self, schema):
        schema.write_bytes(schema.read_bytes().replace(b"\n", b"\r\n"))
        assert cli("check").exit_code == 0

    def test_a_file_of_ones_own_is_never_overwritten(self, schema):
        schema.write_text("{}")
        assert "MLM601" in cli("render").stderr
        assert schema.read_text() == "{}"

    @pytest.mark.parametrize("path", ["deploy/main/schema.json", "experiments/hello.yaml"])
    def test_it_cannot_lie_where_a_cluster_would_apply_it(self, path, schema):
        project = Path("mlmanifest.yaml")
        project.write_text(project.read_text().replace(str(schema), path))
        assert "needs a .json file of its own" in cli("render").stderr

    def test_it_may_lie_among_the_specs(self, schema):
        project = Path("mlmanifest.yaml")
        project.write_text(project.read_text().replace(str(schema), "experiments/schema.json"))
        assert cli("render").exit_code == 0
        assert (cli("check", "--strict").stderr, cli("validate", "--adopt", ".").exit_code) == ("", 0)
