"""No credential reaches the output or a diagnostic. All values here are made up."""

import json

import pytest
import yaml

from harness import (
    cli,
    compiled,
    complaints,
    container_of,
    env_of,
    experiment,
    kubeflow,
    mlapp,
    problems,
    role,
    run_names,
    save,
)

BODY = "Zq7" * 12
SHAPES = {
    "aws": ("AKIA" + "Z7" * 8, "Z7" * 8),
    "hugging face": (f"hf_{BODY}", BODY),
    "github": (f"ghp_{BODY}", BODY),
    "pem": ("-----BEGIN RSA " + f"PRIVATE KEY-----\n{BODY}\n{BODY}\n-----END RSA PRIVATE KEY-----\n", BODY),
    "url": (f"mysql://app:{BODY}@db/x", BODY),
}
HOLDERS = {
    "submarine": lambda value: experiment(env={"V": value}),
    "command": lambda value: experiment(cmd=["python", value]),
    "mlapp": lambda value: mlapp(role(env=[{"name": "V", "value": value}])),
    "option": lambda value: experiment(pod={"metadata": {"annotations": {"a": value}}}),
    "kubeflow": lambda value: kubeflow(container={"env": [{"name": "V", "value": value}]}),
    "ray": lambda value: {"entrypoint": "x", "runtime_env": {"env_vars": {"V": value}}},
    "passthrough": lambda value: [
        kubeflow(),
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "c"}, "data": {"v": value}},
    ],
}


def outputs(spec):
    """All that is printed, for the spec as block YAML, flow YAML and one line of JSON, in every report format."""
    for text in (
        yaml.safe_dump(spec, width=999),
        yaml.safe_dump(spec, default_flow_style=True, width=9999),
        json.dumps(spec),
    ):
        for style in ("text", "json", "github"):
            yield cli("render", save("spec.yaml", text), "--format", style)


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_known_shape_is_an_error_that_does_not_show_it(shape, holder, here):
    value, secret = SHAPES[shape]
    for result in outputs(HOLDERS[holder](value)):
        assert (result.exit_code, result.stdout) == (2, "")
        assert "MLM221" in result.stderr
        assert secret[:9] not in result.stderr


PREFIXES = [
    *("hf_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "sk-ant-", "sk-proj-"),
    *(f"xox{letter}-" for letter in "abprs"),
]
EVERY_SHAPE = {
    **{prefix: (prefix + BODY, BODY) for prefix in PREFIXES},
    **{prefix: (prefix + "Z7" * 8, "Z7" * 8) for prefix in ("AKIA", "ASIA")},
    "shortest gitlab": ("glpat-Zq7Zq7Zq7-Zq7_Zq7Zq7", BODY),
    **{
        f"pem {label}": (f"-----BEGIN {label}-----\n{BODY}\n-----END {label}-----", BODY)
        for label in ("PRIVATE KEY", "EC PRIVATE KEY", "OPENSSH PRIVATE KEY", "PGP PRIVATE KEY BLOCK")
    },
    "url": (f"https://app:{BODY}@example.com/x", BODY),
    "url with no user": (f"redis://:{BODY}@example.com", BODY),
}


@pytest.mark.parametrize("before", ["", "--key=", "\t"], ids=["alone", "in a flag", "after an escape"])
@pytest.mark.parametrize("shape", EVERY_SHAPE)
def test_every_shape_is_recognised(shape, before):
    value, secret = EVERY_SHAPE[shape]
    result = compiled(yaml.safe_dump(experiment(env={"V": before + value}, retries=0), width=999))
    assert (result.text, {item.code for item in result.diagnostics}) == ("", {"MLM221"})
    assert secret[:9] not in str(result.diagnostics)


@pytest.mark.parametrize("prefix", [*PREFIXES, "AKIA", "ASIA"])
def test_a_prefix_alone_is_no_credential(prefix):
    assert complaints(experiment(env={"V": f"{prefix}CACHE"})) == []


@pytest.mark.parametrize(
    "spec",
    [experiment(env={"DB_PASSWORD": "hunter 2x"}), mlapp(role(env=[{"name": "API_TOKEN", "value": "hunter 2x"}]))],
)
def test_a_suspicious_name_is_a_warning_that_does_not_show_the_value(spec, here):
    for result in outputs(spec):
        assert result.exit_code == 0
        assert "MLM222" in result.stderr
        assert "hunter" not in result.stderr


def test_ordinary_values_are_not_suspected():
    env = {
        "MAX_TOKENS": "512",
        "TOKENIZER": "gpt2",
        "HF_TOKEN_PATH": "/t",
        "USE_TOKEN": "true",
        "URL": "https://u:${PW}@h",
        "TOKEN": "",
    }
    assert complaints(experiment(env=env)) == []


def git_volume(**repo):
    return mlapp(role(volumes=[{"name": "src"}]), volumes=[{"name": "src", "gitRepo": repo}])


CREDENTIAL_FIELDS = [
    lambda value: experiment() | {"code": {"git": {"url": "https://h/r", "username": "me", "password": value}}},
    lambda value: experiment() | {"code": {"url": f"https://me:{value}@h/r"}},
    lambda value: git_volume(repository="https://h/r", user_name="me", access_token=value),
    lambda value: git_volume(repository="git@h:o/r", private_key=f"{value}\n{value}\n"),
    lambda value: mlapp(role(), secrets=[{"name": "s", "data": {"k": value}, "mounts": {"k": "f"}, "path": "/s"}]),
]


@pytest.mark.parametrize("make", CREDENTIAL_FIELDS)
def test_a_credential_field_becomes_a_reference(make, here):
    for result in outputs(make("hunter2")):
        assert result.exit_code == 0
        assert "kubectl create secret" in result.stderr
        assert "hunter2" not in result.stdout + result.stderr
    assert run_names(make("hunter2")) == run_names(make("rotated"))


def test_a_mask_becomes_a_reference_unless_the_option_names_one():
    reference = env_of(container_of(experiment(env={"KEY": "****"})))["KEY"]
    assert reference == {"secretKeyRef": {"name": "job-credentials", "key": "KEY"}}
    spec = experiment(env={"KEY": "****"}, secrets={"KEY": {"name": "mine", "key": "k"}})
    assert env_of(container_of(spec))["KEY"] == {"secretKeyRef": {"name": "mine", "key": "k"}}
    assert complaints(spec) == []


@pytest.mark.parametrize("kind", ["Secret", "Namespace"])
def test_secrets_and_namespaces_are_never_emitted(kind):
    text = json.dumps(
        [kubeflow(), {"apiVersion": "v1", "kind": kind, "data": {"k": "aHVudGVy"}, "metadata": {"name": "s"}}]
    )
    assert "aHVudGVy" not in str(problems(text, "MLM223"))


HEX = "9f8e7d6c5b4a39281706"
SIGNED = f"https://a.blob.core.windows.net/c/d?sv=2022-11-02&sp=r&sig={HEX}%2Bab%3D"


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (f"""python a.py --cfg '{{"api_key": "{HEX}"}}'""", "MLM221"),
        (f'python a.py --cfg "{{\\"lr\\": 1, \\"token\\":\\"{HEX}\\"}}"', "MLM221"),
        (f"python a.py --cfg '{{lr: 1, api_key: {HEX}}}'", "MLM221"),
        ("""python a.py --cfg "{'password': '9f8e7d'}" """, "MLM222"),
        ("curl -u bob:9f8e7d https://example.com", "MLM222"),
        (["curl", "https://example.com", "--user", f"bob:{HEX}"], "MLM221"),
        (f"curl -fsSLu 'bob:{HEX}' https://example.com", "MLM221"),
        (f"curl -H 'X-Api-Key: {HEX}' https://example.com", "MLM221"),
        (f"aws configure set aws_secret_access_key {HEX}{HEX}", "MLM221"),
        (["aws", "configure", "set", "aws_secret_access_key", HEX], "MLM221"),
        (f"azcopy copy '{SIGNED}' /data", "MLM222"),
        (f"wget 'https://example.com/d?X-Amz-Expires=60&X-Amz-Signature={HEX}'", "MLM222"),
    ],
)
def test_other_ways_to_pass_a_credential(command, code, here):
    for result in outputs(experiment(cmd=command)):
        assert code in result.stderr
        assert "9f8e7d" not in result.stderr


def test_a_signed_address_in_a_variable():
    assert HEX not in str(problems(experiment(env={"DATA": SIGNED}), "MLM222"))


@pytest.mark.parametrize(
    "command",
    [
        """python a.py --cfg '{"eos_token": "end", "max_token": "9", "api_key": "$KEY", "token": null}'""",
        """python -c 'login({"token": token})'""",
        'curl -u "${NAME:-bob}:$PASSWORD" https://example.com:8443/a',
        "pip install tiktoken==0.5.1",
        "curl -u $LOGIN https://example.com; docker run -u me:staff x",
        'aws configure set aws_secret_access_key "$KEY"',
        "wget 'https://example.com/d?sv=2022&sig='$SIG",
    ],
)
def test_what_only_resembles_those(command):
    assert [item for item in complaints(experiment(cmd=command)) if item.code in ("MLM221", "MLM222")] == []


@pytest.mark.parametrize(("value", "code", "words"), [("letmein", "MLM222", "looks like"), (HEX, "MLM221", "is given")])
def test_a_message_keeps_its_own_words(value, code, words):
    assert f"--password {words} a" in problems(experiment(cmd=f"python a.py --password {value}"), code)[0].message
