"""The schema of a new project, in the real yaml-language-server."""

import re
from pathlib import Path

import pytest

from harness import ROOT, cli, require, save
from language_server import editor
from manual import PAGES, blocks

PROFILE = {
    "extends": "gke",
    "target": "batch",
    "namespace": "default",
    "gpus": {"lab-h100": {"nodeSelector": {"pool": "h100"}}},
    "scheduler": {"kind": "kueue", "queues": ["research", "night"]},
    "storage": {"datasets": {"existingClaim": "datasets"}},
    "nodePools": {"big-memory": {"nodeSelector": {"pool": "big"}}},
}


@pytest.fixture(scope="module")
def server():
    require("yaml-language-server")
    with editor() as found:
        yield found


@pytest.fixture
def head(here):
    """The first lines of the spec that `init` writes, once the project has a profile of its own."""
    assert cli("init").exit_code == 0
    save("clusters/main.yaml", PROFILE)
    assert cli("render").exit_code == 0
    return Path("experiments/hello.yaml").read_text().partition("name:")[0]


def test_every_example_is_accepted(server, here):
    save("schema.json", cli("schema", "experiment").stdout)
    texts = [path.read_text() for top in ("examples", "golden") for path in (ROOT / top).rglob("*.yaml")]
    texts += [text for page in PAGES for language, text in blocks(page) if language == "yaml"]
    ours = [text for text in texts if re.search("(?m)^apiVersion: mlmanifest.dev/v1$", text)]
    assert len(ours) > 30
    documents = [part for text in ours for part in re.split(r"(?m)^---\n", text)]
    found = {text: server.problems(f"# yaml-language-server: $schema=schema.json\n{text}") for text in documents}
    assert {text: problems for text, problems in found.items() if problems} == {}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("queue: ", {"research", "night"}),
        ("nodePool: ", {"big-memory"}),
        ("mounts:\n  /data:\n    storage: ", {"default", "datasets"}),
        ("spot: ", {"true", "false"}),
        ("image: ", set()),
        ("steps:\n  train:\n    queue: ", {"research", "night"}),
    ],
)
def test_the_values_that_are_offered(typed, offered, server, head):
    assert server.completions(head + typed, "experiments") == offered


@pytest.mark.parametrize("place", ["", "steps:\n  train:\n    ", "services:\n  gen:\n    "])
def test_keys_and_the_gpu_types_of_the_profile_are_completed(place, server, head):
    assert {"gpus", "command"} <= server.completions(head + place, "experiments")
    types = server.completions(f"{head}{place}gpu: ", "experiments")
    assert {"lab-h100", "t4"} <= types
    assert types.isdisjoint(("true", "false", "null"))


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("gpu: h10", "lab-h100"),
        ("imgae: a", "imgae"),
        ("gpu: 8", "lab-h100"),
        ("queue: day", "research, night"),
        ("memory: 4GB", "16Gi"),
        ("deadline: 2 days", "1d12h"),
        ("nodes: many", "a whole number"),
        ("nodes: 0", "minimum"),
        ("steps: {train: {comand: a}}", "comand"),
        ("steps: {train: {schedule: '@daily'}}", "schedule"),
        ("services: {gen: {prot: 80}}", "prot"),
        ("pod: {spec: {hostIpc: true}}", "hostIpc"),
    ],
)
def test_a_mistake_is_marked(typed, words, server, head):
    (message,) = server.problems(head + typed, "experiments")
    assert words in message
