"""What is an error in a command is one everywhere. All values here are made up."""

import json

import pytest

from harness import cli, complaints, experiment, kubeflow, mlapp, own, role, save
from todays_kinds import job

KEY = "3c1f0a9be27d4455a6c8d90b17e2f6a4"
pytestmark = pytest.mark.usefixtures("here")


def beside_a_job(kind, api_version="v1", **fields):
    return [kubeflow(), {"apiVersion": api_version, "kind": kind, "metadata": {"name": "c"}, **fields}]


def variable(name, value):
    return {"name": "main", "env": [{"name": name, "value": value}]}


def mounting(file, text):
    save(file, text)
    return own(files={"/app/file": file})


HOLDERS = {
    "command": lambda name, value: own(command=f"{name}={value} python a.py"),
    "env": lambda name, value: own(env={name: value}),
    "a parameter": lambda name, value: own(env={name: "{{a}}"}, params={"a": value}),
    "a server": lambda name, value: own(env={name: value}, serve={"port": 80}),
    "a patch": lambda name, value: own(pod={"spec": {"containers": [variable(name, value)]}}),
    "an annotation": lambda name, value: own(pod={"metadata": {"annotations": {f"example.com/{name}": value}}}),
    "submarine": lambda name, value: experiment(env={name: value}),
    "mlapp": lambda name, value: mlapp(role(env=[{"name": name, "value": value}])),
    "ray": lambda name, value: {"entrypoint": "x", "runtime_env": {"env_vars": {name: value}}},
    "a RayJob": lambda name, value: job("RayJob", {"runtimeEnvYAML": f"env_vars:\n  {name}: {value}\n"}),
    "a TrainJob": lambda name, value: job("TrainJob", {"trainer": {"env": variable(name, value)["env"]}}),
    "a ConfigMap": lambda name, value: beside_a_job("ConfigMap", data={name: value}),
    "a ConfigMap's file": lambda name, value: beside_a_job("ConfigMap", data={"a.ini": f"[a]\n{name} = {value}\n"}),
    "an unknown kind": lambda name, value: beside_a_job("App", "example.com/v1", spec=variable(name, value)),
    **{
        file: lambda name, value, file=file: mounting(file, f"A=1\n{name}={value}\n")
        for file in (
            ".env",
            ".env.local",
            ".env.production",
            "secrets.txt",
            "credentials",
            "Makefile",
            "app.properties",
        )
    },
    "a mounted manifest": lambda name, value: mounting("pod.yml", f"env:\n- name: {name}\n  value: {value}\n"),
}


def refuses(spec, value):
    result = cli("render", save("spec.json", json.dumps(spec, indent=1)))
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.count("error MLM221") == 1, result.stderr
    assert value[:7] not in result.stderr


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(("name", "value"), [("DB_PASSWORD", KEY), ("WANDB_API_KEY", "hunter2")])
def test_a_credential_is_refused_wherever_it_stands(holder, name, value):
    refuses(HOLDERS[holder](name, value), value)


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(("name", "value"), [("HF_TOKEN", "your_token_here"), ("HF_TOKEN", "/run/token"), ("SHA", KEY)])
def test_what_is_none_is_refused_nowhere(holder, name, value):
    result = cli("render", save("spec.json", json.dumps(HOLDERS[holder](name, value))))
    assert result.exit_code == 0, result.stderr


@pytest.mark.parametrize(
    ("file", "text"),
    [
        (".netrc", f"machine api.example.com\n  login user\n  password {KEY}\n"),
        ("setup.py", f"os.system('echo machine h login u password {KEY} > ~/.netrc')"),
        ("kaggle.json", f'{{"username":"ana","key":"{KEY}"}}'),
        ("fetch.py", f"run(\"curl -H 'Authorization: Bearer {KEY}' https://example.com\")"),
        ("README.md", f"    export WANDB_API_KEY={KEY}\n"),
        ("run", f"#!/bin/sh\ncurl -u bob:{KEY} https://example.com\n"),
        ("run.sh", f"curl -u me:{KEY} x\n"),
        ("run.sh", f"python t.py --api-key \\\n  {KEY}\n"),
        ("run.sh", f"export WANDB_API_KEY=${{WANDB_API_KEY:-{KEY}}}\n"),
        ("t.py", f'os.environ.setdefault("WANDB_API_KEY", "{KEY}")'),
        ("t.py", f'WANDB_API_KEY: str = "{KEY}"'),
        ("t.py", f'subprocess.run(["t", "--api-key", "{KEY}"])'),
        ("t.py", f'WANDB_API_KEY = "{KEY[:8]}"'),
        ("a.yaml", f"args:\n- --api-key\n- {KEY}\n"),
        ("a.yaml", f"api_key: >-\n  {KEY}\n"),
        ("Dockerfile", f"ENV WANDB_API_KEY {KEY}\n"),
    ],
)
def test_files_of_other_sorts(file, text):
    refuses(mounting(file, text), KEY)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("requirements.txt", "tiktoken==0.5.1\n"),
        ("a.py", "HF_TOKEN = token\nlogin(token=args.token)\n"),
        ("README.md", "Set `password: mine` there, or write machine h login you password YOUR_KEY.\n"),
        (".netrc", "machine h login u password $PASSWORD\n"),
        (
            "run.sh",
            ': "${HF_TOKEN:?must be set}"\necho "HF_TOKEN: missing" ${HF_TOKEN:-unset}\n# HF_TOKEN: for gated models',
        ),
        ("a.yaml", "HF_TOKEN: # fill in\nWANDB_API_KEY: ???\nGITHUB_TOKEN: !ENV GITHUB_TOKEN\n"),
        ("a.py", '"postgres://%s:%s@%s/db" % x  # postgresql://user:password@localhost/db'),
        ("a.py", 'key.startswith("-----BEGIN PRIVATE KEY-----")'),
        ("a.md", "machine learning login page password reset"),
    ],
)
def test_ordinary_files_are_not_suspected(file, text):
    assert complaints(save("spec.yaml", mounting(file, text))) == []


@pytest.mark.parametrize(
    "keys",
    [
        {"command": f"wandb login {KEY}{KEY[:8]}"},
        {"command": ["wandb", "login", "--relogin", KEY + KEY[:8]]},
        {"command": f"export WANDB_API_KEY=${{WANDB_API_KEY:-{KEY}}}"},
        {"command": f"python t.py \\\n --api-key \\\n {KEY}"},
        {"env": {"FETCH": f"curl -u me:{KEY} x"}},
    ],
)
def test_other_ways_to_write_one(keys):
    refuses(own(**keys), KEY)
