"""`render -o`, `check` and the project file."""

import errno
import itertools
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from harness import ROOT, cli, experiment, files_in, load, mlapp, role, save
from projects import listed_objects, refused


def applied():
    metadata = (item["metadata"] for item in listed_objects("deploy"))
    return {item["labels"].get("mlmanifest.dev/job", item["name"]) for item in metadata}


CLAIM = "submarine-tensorboard-pvc"


def test_the_layout_and_that_unchanged_files_are_not_rewritten(project):
    assert sorted(files_in("deploy")) == [
        ".gitattributes",
        ".mlmanifest-index",
        "jobs/a.yaml",
        "jobs/b.yaml",
        "kustomization.yaml",
        "kustomizeconfig.yaml",
        f"storage/{CLAIM}.yaml",
    ]
    inodes = {file: os.stat(f"deploy/{file}").st_ino for file in files_in("deploy")}
    save("specs/a.yaml", experiment("a", run=2))
    assert cli("render").stderr == "wrote deploy/jobs/a.yaml\n"
    assert [file for file in inodes if os.stat(f"deploy/{file}").st_ino != inodes[file]] == ["jobs/a.yaml"]


def test_only_our_own_stale_files_are_removed(project):
    shutil.copy("deploy/jobs/b.yaml", "deploy/jobs/copy.yaml")
    save("deploy/README.md", "mine")
    os.remove("specs/b.yaml")
    assert "copy.yaml:1:1: warning MLM606" in cli("render").stderr
    assert applied() == {"a", CLAIM}
    assert {"jobs/copy.yaml", "README.md"} <= files_in("deploy").keys()
    assert not os.path.exists("deploy/jobs/b.yaml")


@pytest.mark.parametrize("file", ["jobs/a.yaml", "kustomization.yaml", "kustomization.yml"])
def test_a_file_that_is_not_ours_is_never_overwritten(file, project):
    save(f"deploy/{file}", "kind: Mine\n")
    refused("MLM601", "render")


def test_rendering_some_specs_spares_the_others(project):
    save("specs/a.yaml", experiment("renamed"))
    os.rename("specs/b.yaml", "specs/moved.yaml")
    assert cli("render", "specs/a.yaml", "-o", "deploy").exit_code == 0
    assert applied() == {"renamed", "b", CLAIM}
    assert cli("check", "specs/a.yaml").exit_code == cli("check").exit_code == 0
    os.remove("deploy/.mlmanifest-index")
    assert cli("render", "specs/a.yaml", "-o", "deploy").exit_code == 0
    assert applied() == {"renamed", "b", CLAIM}


def test_without_a_project_a_specs_output_stays_until_the_spec_goes(here):
    for name in "ab":
        assert cli("render", save(f"{name}.yaml", experiment(name)), "-o", "deploy").exit_code == 0
    assert applied() == {"a", "b", CLAIM}
    refused("MLM506", "render", save("c.yaml", experiment("a", run=2)), "-o", "deploy")
    os.remove("a.yaml")
    assert cli("render", "b.yaml", "-o", "deploy").exit_code == 0
    assert applied() == {"b", CLAIM}


@pytest.mark.parametrize(
    ("path", "content", "code"),
    [
        ("specs/b.yaml", "meta: {name: b\n", "MLM103"),
        ("specs/b.yaml", "", "MLM109"),
        ("specs/b.yaml", "hello: world\n", "MLM109"),
        ("specs/c.yaml", "kind: MLAp\nspec: {tasks: []}\n", "MLM203"),
        ("specs/c.yaml", mlapp(tasks=[{"name": name, "resources": [role()]} for name in "xy"]), "MLM211"),
        ("profile.yaml", {"namespace": "other"}, "MLM602"),
        ("profile.yaml", {"namespace": "lab", "target": "jobset"}, "MLM602"),
        ("profile.yaml", {"namespace": "lab", "storage": {CLAIM: {"size": "1Gi"}}}, "MLM603"),
        ("profile.yaml", {"namespace": "lab", "storage": {"default": {"storageClass": "fast"}}}, "MLM603"),
        ("mlmanifest.yaml", {"outputs": [{"paths": ["spces"], "dir": "deploy"}]}, "MLM101"),
        ("mlmanifest.yaml", {"outputs": [{"paths": ["specs"], "dir": "."}]}, "MLM605"),
        (
            "mlmanifest.yaml",
            {"outputs": [{"paths": ["specs"], "dir": name} for name in ("deploy", "deploy/x")]},
            "MLM605",
        ),
    ],
)
def test_an_error_changes_nothing(path, content, code, project):
    save("specs/a.yaml", experiment("a", run=2))
    save(path, content)
    refused(code, "render")


def own_claim(namespace="lab", **fields):
    spec = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Ti"}}, **fields}
    metadata = {"name": "own", "namespace": namespace}
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec, "x-mlmanifest": {}}


@pytest.mark.parametrize(
    "edit",
    [
        {"storageClassName": "fast"},
        {"accessModes": ["ReadWriteOnce"]},
        {"volumeMode": "Block"},
        {"volumeName": "other"},
        {"selector": {"matchLabels": {"a": "b"}}},
        {"dataSource": {"kind": "PersistentVolumeClaim", "name": "other"}},
        {"resources": {"requests": {"storage": "1T"}}},
    ],
    ids=lambda edit: next(iter(edit)),
)
def test_no_flag_allows_a_claim_edit_that_the_cluster_would_refuse(edit, project):
    save("specs/claim.yaml", own_claim())
    assert cli("render").exit_code == 0
    save("specs/claim.yaml", own_claim(**edit))
    for arguments in (["render"], ["render", "--restart"], ["plan"]):
        refused("MLM603", *arguments)


@pytest.mark.parametrize(
    "make",
    [own_claim, lambda namespace: mlapp(role()) | {"metadata": {"name": "app", "namespace": namespace}}],
    ids=["a claim", "a run"],
)
def test_moving_one_thing_to_another_namespace_needs_restart(make, project):
    save("specs/c.yaml", make("lab"))
    assert cli("render").exit_code == 0
    save("specs/c.yaml", make("other"))
    refused("MLM602", "render")
    assert cli("render", "--restart").exit_code == 0


def test_a_directory_of_a_newer_format_is_left_alone(project):
    index = Path("deploy/.mlmanifest-index")
    index.write_text(re.sub(r"(?m)^format \d+$", "format 999", index.read_text()))
    assert "upgrade" in refused("MLM605", "render")


def test_allowed_edits(project):
    save("profile.yaml", {"namespace": "lab", "storage": {CLAIM: {"size": "1Ti"}}})
    assert cli("render").exit_code == 0
    save("profile.yaml", {"namespace": "other", "target": "batch"})
    assert cli("render", "--restart").exit_code == 0


def test_finding_no_spec_is_an_error(project):
    shutil.rmtree("specs")
    save("specs/notes.yaml", "a: b\n")
    refused("MLM108", "render")


@pytest.mark.parametrize(
    "flags",
    [
        ["--set", "run=2"],
        ["--task", "x"],
        ["-n", "x"],
        ["--profile", "gke"],
        ["--set", "run=2", "specs/a.yaml", "-o", "deploy"],
    ],
)
def test_a_projects_directory_holds_only_what_its_files_say(flags, project):
    refused("MLM605", "render", *flags)
    refused("MLM605", "render", save("outside.yaml", experiment("x")), "-o", "deploy")


def test_one_failing_output_stops_all(project):
    outputs = [
        {"paths": ["specs"], "profile": profile, "dir": name}
        for name, profile in (("deploy", "profile.yaml"), ("second", "gke"))
    ]
    save("mlmanifest.yaml", {"outputs": outputs})
    save("specs/a.yaml", experiment("a", gpu="amd"))
    refused("MLM302", "render")
    assert not os.path.exists("second")


def test_a_scan_skips_what_is_not_a_spec(project):
    save("specs/compose.yaml", "services: {web: {entrypoint: x}}\n")
    save("specs/helm.yaml", "a: {{ .Values.a }}\n")
    save("specs/params.yaml", "params: {lr: 1}\n")
    save("specs/data.json", "[" + "1, " * 3_000_000 + "1]")
    save("specs/.hidden/x.yaml", experiment("hidden"))
    os.symlink("..", "specs/loop")
    result = cli("render", ".", "--profile", "generic", "--set", "retries=0")
    assert (result.exit_code, result.stderr, len(load(result.stdout))) == (0, "", 3)


def test_a_project_is_found_from_anywhere_and_survives_crlf(project, monkeypatch):
    for file, data in files_in("deploy").items():
        Path("deploy", file).write_bytes(data.replace(b"\n", b"\r\n"))
    monkeypatch.chdir("specs")
    assert [cli(command).exit_code for command in ("check", "validate", "plan", "render")] == [0] * 4
    assert "namespace: lab" in cli("render", "a.yaml").stdout


def test_check_shows_changed_missing_and_orphaned_files(project):
    assert (cli("check").exit_code, cli("check").stdout) == (0, "")
    save("specs/a.yaml", experiment("a", cmd="python other.py"))
    save("specs/c.yaml", experiment("c"))
    os.remove("specs/b.yaml")
    before, result = files_in("deploy"), cli("check")
    assert (result.exit_code, files_in("deploy")) == (1, before)
    for text in (
        "+++ b/deploy/jobs/a.yaml",
        "+            - other.py",
        "--- a/deploy/jobs/b.yaml\n+++ /dev/null",
        "--- /dev/null\n+++ b/deploy/jobs/c.yaml",
    ):
        assert text in result.stdout
    states = {item["path"]: item["state"] for item in json.loads(cli("check", "--format", "json").stdout)["files"]}
    assert [states[f"deploy/jobs/{name}.yaml"] for name in "abc"] == ["changed", "orphaned", "missing"]


def interrupted(step, *, by_kill):
    """Render in a child process whose file operation number `step` never happens. True if it got that far."""
    if (child := os.fork()) == 0:
        counter = itertools.count()

        def failing(real):
            def call(*arguments):
                if next(counter) == step:
                    if by_kill:
                        os._exit(9)
                    raise OSError(errno.ENOSPC, "No space left on device")
                return real(*arguments)

            return call

        status = 99
        try:
            os.fsync, os.replace, os.remove = map(failing, (os.fsync, os.replace, os.remove))
            status = cli("render").exit_code
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 9 if by_kill else 2)
    return status != 0


@pytest.mark.parametrize("by_kill", [True, False])
def test_a_write_interrupted_at_any_step_leaves_a_usable_directory(by_kill, project):
    shutil.copytree("deploy", "before")
    save("specs/a.yaml", experiment("a", run=2))
    save("specs/c.yaml", experiment("c", framework="XGBoost", mounts={"/d": {"storage": "default"}}))
    os.remove("specs/b.yaml")
    assert cli("render").exit_code == 0
    old, new = files_in("before"), files_in("deploy")
    for step in itertools.count():
        shutil.rmtree("deploy")
        shutil.copytree("before", "deploy")
        if not interrupted(step, by_kill=by_kill):
            break
        assert applied() in ({"a", "b", CLAIM}, {"a", "c", "default", CLAIM})
        assert all(
            data in (old.get(file), new.get(file))
            for file, data in files_in("deploy").items()
            if file.endswith(".yaml")
        )
        assert cli("render").exit_code == 0
        assert files_in("deploy") == new
    assert step > 10


def test_the_example_repository_is_current():
    assert cli("check", "--strict", "--project", ROOT / "examples/gitops/mlmanifest.yaml").exit_code == 0
