"""Credentials in commands and addresses, and what logs may show. All values here are made up."""

import json
import re
from pathlib import Path

import pytest

from harness import cli, compiled, complaints, experiment, kubeflow, mlapp, problems, role, run_names, save

BODY = "Zq7" * 12
STYLES = ["text", "json", "github"]


def codes(spec):
    return {item.code for item in complaints(spec)} & {"MLM221", "MLM222"}


def assert_refused_unseen(spec, secret="Zq7"):
    result = compiled(spec)
    assert (result.text, "MLM221" in {item.code for item in result.diagnostics}) == ("", True)
    assert secret not in str(result.diagnostics)


@pytest.mark.parametrize(
    "value",
    [
        *(f"sk-{infix}{BODY}" for infix in ("", "or-v1-", "svcacct-", "None-", "a_b-")),
        "sk-" + "Zq7" * 7,
        "${KEY:-sk-" + BODY + "}",
        f"Bearer%20hf_{BODY}",
        "postgres://me:Zq7/Zq7@db/x",
        "postgres://me@example.com:Zq7@db:5432",
        f"https://{BODY}Zq7Zq7@example.com/r",
    ],
)
def test_more_shapes_are_refused(value):
    assert_refused_unseen(experiment(env={"V": value}))


@pytest.mark.parametrize(
    "value",
    [
        "docker://img:1@sha256:abc",
        "oci://registry:5000/img:v1@sha256:abc",
        "git+https://example.com:8443/lab/r.git@feature/x",
        "git+ssh://git@example.com:lab/r@feature/x",
        "http://minio:9000/users/me@example.com/data",
        "http://[::1]:80/a@b/c",
        "sk-learn-ResNet50-baseline-with-a-long-name-v2",
        "sk-model-" + "0a1b" * 10,
        f"task-{BODY}",
    ],
)
def test_lookalikes_pass(value):
    assert codes(experiment(env={"V": value})) == set()


CHECKOUTS = [
    lambda url: experiment() | {"code": {"git": {"url": url}}},
    lambda url: mlapp(role(volumes=[{"name": "src"}]), volumes=[{"name": "src", "gitRepo": {"repository": url}}]),
]


@pytest.mark.parametrize("make", CHECKOUTS)
@pytest.mark.parametrize(
    "login", ["me@example.com:Zq7", "me:Zq7/Zq7", "me:/Zq7", "me:12/Zq7", "me:a@Zq7/Zq7", "a@b.com:$Zq7", "a@b:Zq7/a@b"]
)
def test_a_git_password_that_cannot_be_taken_out_is_refused(login, make):
    spec = make(f"https://{login}@example.com/lab/r.git")
    assert_refused_unseen(spec)
    assert "https://USER:****@HOST/PATH" in problems(spec, "MLM221")[0].fix


@pytest.mark.parametrize("make", CHECKOUTS)
def test_an_address_that_is_sound_keeps_its_name(make):
    for address in ("example.com/lab/r.git", "example.com:8443/~me@example.com/r.git"):
        logins = ("", "me%40example.com:****@", "me:a%2Fb@")
        assert len({tuple(run_names(make(f"https://{login}{address}"))) for login in logins}) == 1


COMMANDS = {
    "submarine": lambda line: experiment(cmd=line),
    "mlapp": lambda line: mlapp(role(command="true &&", args=line)),
    "ray": lambda line: {"entrypoint": line},
    "args": lambda line: kubeflow(container={"command": ["env", *line.split()[:-1]], "args": line.split()[-1:]}),
    "init": lambda line: kubeflow(pod={"initContainers": [{"name": "i", "image": "i", "args": ["sh", "-c", line]}]}),
    "hook": lambda line: kubeflow(container={"lifecycle": {"postStart": {"exec": {"command": ["sh", "-c", line]}}}}),
}


@pytest.mark.parametrize("holder", COMMANDS)
@pytest.mark.parametrize(
    "line",
    ["WANDB_API_KEY=Zq7 python t.py", f"python t.py --api-key {BODY}", f"python t.py db.password='{BODY}'"],
)
def test_a_credential_in_a_command_is_refused(line, holder):
    assert_refused_unseen(COMMANDS[holder](line))


@pytest.mark.parametrize("holder", COMMANDS)
@pytest.mark.parametrize("line", ["export DB_PASS=hunter; python t.py", "python t.py --password hunter"])
def test_a_doubtful_value_in_a_command_is_a_warning(line, holder):
    found = problems(COMMANDS[holder](line), "MLM222")
    assert "hunter" not in str(found)


@pytest.mark.parametrize(
    "words",
    [
        *("--token $T", "--token=$(cat /t)", 'HF_TOKEN="${T}"', "HF_TOKEN=`cat t`", "--token '' x", "--token --fast"),
        *("--use_auth_token t.py", "--pad_token PAD", "--max-tokens 5", "--private-key ~/.ssh/id", "token word"),
        *("-c 'f(token=t)'", "--image-pull-secret regcred", "OPENAI_API_KEY=EMPTY", "--token=true", "password=%s"),
    ],
)
def test_references_and_switches_in_a_command_pass(words):
    assert codes(experiment(cmd=f"python t.py {words}")) == set()


BROKEN = [
    *(f"x:\n  PASSWORD: {value}\n" for value in ("!hunter2", "*hunter2", "[hunter2", "{hunter2", "@hunter2")),
    *(f"x:\n  PASSWORD: {value}\n" for value in ("a: hunter2", "'a''hunter2' x", '"\\qhunter2"', "\n    !hunter2")),
    "x:\n  PASSWORD: |\n    a b\n    hunter2 \x01\n",
    "env:\n- name: DB_PASSWORD\n  value: !hunter2\n",
    "env:\n- value: !hunter2\n  name: DB_PASSWORD\n",
    "x: {PASSWORD: !hunter2 , b: c}\n",
    '{"PASSWORD":\n "hunter2" 1}',
    '{"a": "{\\"password\\": \\"hunter2\\"}" 1}',
    '{"a": ["--token", "hunter2" 1]}',
    '{"a": "https:\\/\\/me:hunter2@h" 1}',
    *(f'{{"a": "x{escape}hf_hunter2{BODY}" 1}}' for escape in ("\\n", "\\u000a", "\\f")),
    '{"a": "x\\nAPI_KEY=hunter2" 1}',
]


@pytest.mark.parametrize("text", BROKEN)
def test_a_syntax_error_does_not_show_a_secret(text, here):
    for style in STYLES:
        result = cli("validate", save("a.json" if text[0] == "{" else "a.yaml", text), "--format", style)
        assert (result.exit_code, "hunter" in result.output) == (2, False), result.output


@pytest.mark.parametrize("style", STYLES)
def test_control_characters_are_not_printed(style, here):
    path = save("a\x07\n::b.yaml", experiment("a\x1bc\x9b\u202e##[error]"))
    for arguments in (("validate", path), ("check", path, "-o", "o\x07"), ("render", "--x\x07")):
        output = cli(*arguments, "--format", style).output
        assert not re.search("[\x07\x1b\x9b\u202e]|\n::b", output)


def stale_file(edit, **env):
    cli("render", save("a.yaml", experiment(env=env)), "-o", "out")
    (path,) = Path("out/jobs").iterdir()
    path.write_text(edit(path.read_text()))


@pytest.mark.parametrize("style", STYLES)
def test_a_diff_hides_the_secrets_of_both_sides(style, here):
    added = f"# hf_{BODY}\n---\nkind: Secret\ndata:\n  a: hunter\n  b: hunter\n"
    stale_file(lambda text: text.replace("hunter9", "hunter8") + added, DB_PASSWORD="a b\n" * 9 + "hunter9\n", A="hunt")
    result = cli("check", "a.yaml", "-o", "out", "--format", style)
    assert (result.exit_code, "kind: Secret" in result.stdout) == (1, True)
    assert not re.search("hunter|Zq7", result.output)


def test_a_diff_keeps_other_lines(here):
    stale_file(lambda text: text.replace("value: new", "value: old"), API_TOKEN="hunter", B="new")
    diff = json.loads(cli("check", "a.yaml", "-o", "out", "--format", "json").stdout)["files"][0]["diff"]
    assert {"value: ******", "- name: B", "value: old", "value: new"} <= {line[1:].strip() for line in diff.split("\n")}


@pytest.mark.parametrize("style", ["text", "github"])
def test_a_diff_gives_github_no_commands(style, here):
    stale_file(lambda text: text.replace("last", "old\x07 ##[error]b"), A="first\n::error::a\nlast\n")
    diff = cli("check", "a.yaml", "-o", "out", "--format", style).stdout
    assert "?:error::a" in diff
    assert not re.search(r"(?m)^\s*::|##\[|\x07", diff)


def test_annotations_name_files_from_the_workspace(here, monkeypatch):
    workspace = {"GITHUB_WORKSPACE": str(Path.cwd())}
    save("team/a.yaml", experiment("My_Job"))
    monkeypatch.chdir("team")
    output = cli("check", "a.yaml", "-o", "out", "--format", "github", env=workspace).output
    assert {"team/a.yaml", "team/out/kustomization.yaml"} <= set(re.findall(r"file=([^,:]+)", output))
