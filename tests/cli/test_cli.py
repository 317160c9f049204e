import json
import os
import pty
import signal
import subprocess
from contextlib import suppress

from click.testing import CliRunner

import mlmanifest
from harness import cli, container_of, env_of, experiment, git, load, require, save, shell, templates
from mlmanifest.cli import commands
from mlmanifest.diagnostics import Code


def test_exit_statuses(here):
    good, doubtful = save("good.yaml", experiment(retries=0)), save("doubtful.yaml", experiment("My_Run"))
    assert [cli("validate", path).exit_code for path in (good, doubtful, "missing.yaml")] == [0, 0, 2]
    quiet = cli("validate", good, "--profile", "generic")
    assert (quiet.stdout, quiet.stderr) == ("", "")
    strict = cli("render", doubtful, "--strict")
    assert (strict.exit_code, strict.stdout) == (2, "")
    assert cli("render", good, "missing.yaml").stdout == ""
    for usage in (
        ["render"],
        ["check", good],
        ["render", good, "--target", "x"],
        ["render", good, "-n", "A"],
        ["render", good, "--set", "x"],
        ["explain", "x"],
        [],
    ):
        assert cli(*usage).exit_code == 2


def test_an_internal_error_is_exit_3_without_a_traceback(monkeypatch):
    monkeypatch.setattr(commands, "compiled_for", lambda *_: {}["a value of the spec"])
    result = CliRunner().invoke(commands.main, ["render"])
    assert result.exit_code == 3
    assert result.stderr.count("\n") == 1
    assert "a value of the spec" not in result.stderr


def test_a_full_disk_behind_stdout(here):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            ["mlmanifest", "render", save("a.yaml", experiment())],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
            check=False,
        )
    assert (done.returncode, "MLM604" in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_set_and_standard_input():
    assignments = [
        "env.LR=1.10",
        "env.a.b={x}",
        "labels.example.com/team=ml",
        "roles.Worker.gpus=0",
        "pod.spec.hostIPC=true",
        "pod.spec.tolerations=[{operator: Exists}]",
    ]
    result = cli("render", "-", *(f"--set={text}" for text in assignments), stdin=json.dumps(experiment()))
    worker = templates(load(result.stdout))[1]
    assert env_of(worker["spec"]["containers"][0]) == {"LR": "1.10", "a.b": "{x}"}
    assert (
        worker["metadata"]["labels"]["example.com/team"],
        worker["spec"]["hostIPC"],
        worker["spec"]["tolerations"],
    ) == ("ml", True, [{"operator": "Exists"}])
    assert "--set:1:5: error MLM302" in cli("render", "-", "--set", "gpu=h10", stdin=json.dumps(experiment())).stderr


def test_report_formats(here):
    path = save("a,b.yaml", experiment(gpu="h10"))
    report = json.loads(cli("validate", path, "--format", "json").stdout)
    assert report["ok"] is False
    assert list(report["diagnostics"][0]) == ["file", "line", "column", "code", "severity", "message", "fix", "excerpt"]
    assert json.loads(cli("render", path, "--format", "json").stderr) == report
    (line,) = cli("validate", path, "--format", "github").stderr.splitlines()
    assert line.startswith("::error file=a%2Cb.yaml,line=15,col=8,title=MLM302::")


def on_a_terminal(*arguments, **environment):
    reader, writer = pty.openpty()
    output = b""
    with subprocess.Popen(
        ["mlmanifest", *arguments], stderr=writer, env=os.environ | {"TERM": "xterm", "NO_COLOR": ""} | environment
    ):
        os.close(writer)
        with suppress(OSError), open(reader, "rb", buffering=0) as terminal:  # Linux ends it with EIO
            while chunk := terminal.read(4096):
                output += chunk
    return output.decode()


def test_colour_only_on_a_terminal(here):
    save("a.yaml", experiment("My_Run"))
    assert "\x1b[33m" in on_a_terminal("validate", "a.yaml")
    assert (
        "\x1b["
        not in on_a_terminal("validate", "a.yaml", NO_COLOR="1") + shell("mlmanifest", "validate", "a.yaml").stderr
    )


def test_a_long_run_shows_progress_and_its_workers_change_nothing(here):
    for number in range(520):
        save(f"specs/{number}.json", json.dumps(experiment(f"Job{number}" if number % 100 == 0 else f"job{number}")))
    save("specs/uses.json", json.dumps(experiment() | {"environment": {"name": "e"}}))
    save("specs/environment.json", json.dumps({"name": "e", "dockerImage": "i"}))
    assert "100%" in on_a_terminal("validate", "specs")
    forked = shell("mlmanifest", "render", "specs", "--format", "json", "--profile", "generic")
    alone = mlmanifest.render("specs")
    assert forked.stdout == alone.text != ""
    assert (
        [item["file"] for item in json.loads(forked.stderr)["diagnostics"]]
        == [item.file for item in alone.diagnostics]
        != []
    )


def test_children_are_waited_for_though_the_launcher_ignores_them(project):
    require("git")
    ignoring = {"preexec_fn": lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN), "check": False}
    git("init", "-q")
    assert "MLM608" in shell("mlmanifest", "plan", "--base", "nope", **ignoring).stderr
    for number in range(60):
        save(f"many/{number}.yaml", experiment(f"job{number}"))
    done = shell("mlmanifest", "render", "many", "--profile", "generic", **ignoring)
    assert (done.returncode, done.stdout.count("kind: PyTorchJob")) == (0, 60)


def test_shell_completion():
    environment = os.environ | {
        "_MLMANIFEST_COMPLETE": "bash_complete",
        "COMP_WORDS": "mlmanifest render --profile k",
        "COMP_CWORD": "3",
    }
    assert shell("mlmanifest", env=environment).stdout == "plain,karpenter\n"


def test_every_code_is_explained():
    assert len({code.id for code in Code}) == len(Code.__members__)
    for code in Code:
        assert cli("explain", code.id.lower()).stdout.startswith(f"{code.id} {code.title} ({code.severity})\n\n")


def test_the_python_api(here):
    result = mlmanifest.render(
        save("a.yaml", experiment()), target="batch", namespace="lab", options={"env": {"A": 1.5}}
    )
    assert result.ok
    assert [item.data for item in result.manifests] == load(result.text)
    assert env_of(container_of(here / "a.yaml", options={"env": {"A": 1.5}})) == {"A": "1.5"}
    assert mlmanifest.render("a.yaml", options={"env": {"A": "\0"}}).diagnostics[0].code == "MLM102"
    failed = mlmanifest.render(["a.yaml"], target="nope")
    assert (failed.ok, failed.manifests, failed.diagnostics[0].code) == (False, (), "MLM605")
