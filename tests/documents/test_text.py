"""Text stays text: through YAML, the API server, the kubelet and the shell."""

import shlex

import pytest
import yaml
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

import kubelet
from cases import AWKWARD
from harness import (
    TARGETS,
    compiled,
    container_of,
    env_of,
    experiment,
    kubeflow,
    load,
    mlapp,
    one,
    problems,
    rendered,
    role,
    templates,
)
from mlmanifest.diagnostics import Source
from mlmanifest.diagnostics.credentials import is_mask, known_shape
from mlmanifest.documents.nodes import plain
from mlmanifest.documents.yaml_reader import read_yaml
from mlmanifest.documents.yaml_writer import write_yaml
from mlmanifest.kube.quantity import parse_quantity

characters = st.characters(exclude_categories=["Cs"], exclude_characters="\0")
texts = st.lists(
    st.sampled_from(AWKWARD[:-1]) | st.text(characters, max_size=6) | st.text("$(){}'\"\\\n :#-", max_size=5),
    max_size=3,
).map("".join)


def specs_with(value):
    return [
        experiment(env={"V": value}),
        experiment() | {"x-mlmanifest": {"env": {"V": value}}},
        mlapp(role(env=[{"name": "V", "value": value}])),
    ]


def with_examples(test):
    for text in AWKWARD:
        test = example(text, 2, "kubeflow-v1")(example(text, 0, "batch")(test))
    return test


@with_examples
@settings(max_examples=60)
@given(texts, st.integers(0, 2), st.sampled_from(TARGETS))
def test_any_env_value_reaches_the_program_unchanged(tmp_path_factory, value, which, target):
    assume(not known_shape(value) and not is_mask(value))
    assume(which < 2 or "{{" not in value.replace("{{ x }}", ""))  # MLApp's own placeholders
    container = container_of(specs_with(value)[which], target=target)
    assert kubelet.start(container, tmp_path_factory.mktemp("home"))["env"]["V"] == value


data = st.recursive(
    texts | st.integers(-(2**40), 2**40) | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=300)
@example({text: [text, {text: text}] for text in AWKWARD})
@given(st.dictionaries(texts, data, max_size=3))
def test_every_parser_reads_back_what_the_writer_wrote(value):
    text = write_yaml(value)
    assert yaml.safe_load(text) == value  # YAML 1.1
    assert YAML(typ="safe", pure=True).load(text) == value  # YAML 1.2
    assert plain(read_yaml(Source("out", text))[0][0]) == value
    assert " \n" not in text
    assert not text.endswith("\n\n")


# PyYAML reads several of these as text, but kubectl's parser does not.
YAML_1_1_WORDS = [
    *(
        spelling
        for word in ("y", "n", "yes", "no", "on", "off", "true", "false", "null", ".inf", "-.inf", "+.inf", ".nan")
        for spelling in dict.fromkeys([word, word.title(), word.upper()])
    ),
    *(".NaN", "~", "<<", "=", "0b1", "0o7", "07", "0xF", "1_0", "1e3", "1.", "+1", "1:30", "2001-01-01"),
]


@pytest.mark.parametrize("word", YAML_1_1_WORDS)
def test_a_word_that_yaml_1_1_gives_a_type_is_never_bare(word):
    def times_quoted(text):
        return sum(token.value == word and not token.plain for token in yaml.scan(text) if hasattr(token, "plain"))

    def job(value):
        return compiled(experiment(env={"V": value}, cmd=["python", value], roles={"Master": {}})).text

    ray = {"entrypoint": "x", "runtime_env": {"env_vars": {word: word}}}
    assert times_quoted(job(word)) - times_quoted(job("other")) == 2
    assert times_quoted(one(rendered(ray), "RayJob")["spec"]["runtimeEnvYAML"]) == 2


@pytest.mark.parametrize("typed", ["1.10", "0123", "1e-5", "no", "2024-01-01", "0x10", "1_000", "TRUE"])
def test_a_bare_scalar_keeps_its_text(typed):
    text = yaml.safe_dump(experiment(env={"V": "HERE"})).replace("HERE", typed)
    assert env_of(container_of(text))["V"] == typed


@settings(max_examples=150)
@given(st.lists(texts, min_size=1, max_size=4))
def test_cmd_is_split_as_a_shell_splits_it(words):
    cmd = shlex.join(["python", *words])
    assume(not known_shape(cmd))
    assert kubelet.argv(container_of(experiment(cmd=cmd)), {"HOME": "/", "A": "a"}) == ["python", *words]


def test_flux_is_told_to_leave_dollars_alone():
    key = "kustomize.toolkit.fluxcd.io/substitute"
    for value, expected in (("${RANK}", "disabled"), ("$(RANK)", "disabled"), ("$RANK", None)):
        assert one(rendered(experiment(env={"V": value})), "PyTorchJob")["metadata"]["annotations"].get(key) == expected


def test_a_whole_quantity_is_written_as_text():
    assert load(write_yaml({"q": str(parse_quantity("1000m"))})) == [{"q": "1"}]


@pytest.mark.parametrize(
    "container",
    [
        lambda tail: {"env": [{"name": "B", "value": "$(A)$$$(A)$(C)" + tail}]},
        lambda tail: {"args": ["$(A)$$$(A)$(C)B=" + tail]},
    ],
    ids=["env", "args"],
)
def test_the_longest_expanded_text_that_passes_is_the_longest_that_linux_starts(container, tmp_path):
    def job(padding):
        main = container("x" * padding)
        env = [{"name": "A", "value": "é" * 32_000}, *main.get("env", [])]
        return kubeflow(container=main | {"command": ["python"], "env": env})

    most = 128 * 1024 - 1 - 128_000 - len("B=$$(C)")
    assert kubelet.start(container_of(job(most)), tmp_path)["env"]["A"] == "é" * 32_000
    assert "128 KiB" in problems(job(most + 1), "MLM501")[0].message
    with pytest.raises(OSError, match="too long"):
        kubelet.start(templates(job(most + 1))[0]["spec"]["containers"][0], tmp_path)


@pytest.mark.parametrize("target", TARGETS)
def test_a_peer_list_is_measured_with_the_jobs_name_in_it(target):
    def job(name):
        return experiment(name, framework="TensorFlow", roles={"Worker": {"replicas": 2400}})

    assert compiled(job("a"), target=target).ok
    code = "MLM502" if target == "kubeflow-v1" else "MLM501"
    assert "128 KiB" in problems(job("a" * 30), code, target=target)[0].message


def test_a_dynamic_worker_lists_no_other_workers():
    assert compiled(kubeflow("TFJob", "tfReplicaSpecs", {"Worker": 5000, "PS": 2}, enableDynamicWorker=True)).ok
