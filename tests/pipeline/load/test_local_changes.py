"""Uncommitted edits reach a trial's checkout, through the script that its pod runs."""

import base64
import os
import random
from pathlib import Path

import pytest

from harness import cli, commit, files_in, git, load, one, own, save, shell, templates

URL = "https://example.com/lab/code.git"
TOKEN = "hf_" + "aB3dE5gH7j" * 3 + "kLmN"


@pytest.fixture(autouse=True)
def checkout(here):
    """A clone in `mine` of the repository in `server`, which a spec names."""
    for name in ("train.py", "old.py", "sub/model.py"):
        save(f"server/{name}", "first\n")
    save("server/.gitignore", "*.log\n")
    Path("server/large.bin").write_bytes(random.Random(1).randbytes(3 << 20))
    commit("server")
    git("clone", "-q", "server", "mine")
    git("remote", "set-url", "origin", "git@example.com:lab/code", cwd="mine")
    save("spec.yaml", own(code={"git": URL, "revision": git("rev-parse", "HEAD", cwd="server").stdout.strip()}))


def tried(*flags):
    return cli("render", "spec.yaml", "--trial", "one", "--target", "batch", *flags)


def in_the_pod(result):
    """The files that the job's command sees."""
    assert result.exit_code == 0, result.stderr
    objects = load(result.stdout)
    (pack,) = one(objects, "ConfigMap")["binaryData"].values()
    Path("pack").write_bytes(base64.b64decode(pack))
    git("clone", "-q", "server", "pod")
    step = templates(objects)[0]["spec"]["initContainers"][-1]
    env = {entry["name"]: entry["value"] for entry in step["env"]} | {
        "DESTINATION": "pod",
        "PACK": os.path.abspath("pack"),
    }
    shell(*(word.replace("$$", "$") for word in step["command"]), env=os.environ | env)
    return {name: data for name, data in files_in("pod").items() if not name.startswith(".git/")}


def test_every_kind_of_change_arrives_and_the_checkout_stays_as_it_is():
    save("mine/sub/model.py", "committed, but not pushed\n")
    commit("mine")
    save("mine/staged.py", "staged\n")
    git("add", "staged.py", cwd="mine")
    Path("mine/train.py").write_bytes(b"$(HOME) {{x}}\r\n\xff\0")
    save("mine/new folder/rün.sh", "echo\n").chmod(0o755)
    Path("mine/link").symlink_to("staged.py")
    Path("mine/old.py").unlink()
    with Path("mine/large.bin").open("ab") as file:
        file.write(b"a small edit of a file that would not fit")
    before = files_in("mine")
    assert in_the_pod(tried("--code", "mine")) == {name: data for name, data in before.items() if name[:5] != ".git/"}
    assert os.access("pod/new folder/rün.sh", os.X_OK)
    assert Path("pod/link").is_symlink()
    assert files_in("mine") == before


def test_the_checkout_around_the_user_is_found_by_its_remote(here, monkeypatch):
    save("mine/train.py", "second\n")
    assert "MLM642" in tried().stderr
    monkeypatch.chdir("mine/sub")
    result = cli("render", "../../spec.yaml", "--trial", "one", "--target", "batch")
    monkeypatch.chdir(here)
    assert in_the_pod(result)["train.py"] == b"second\n"


def test_ignored_files_and_those_named_like_credentials_stay_behind():
    behind = [
        "run.log",
        ".env",
        "sub/.aws/config",
        "id_rsa",
        "server.pem",
        "credentials.json",
        "wandb_key.txt",
        "hf-token",
    ]
    taken = {"new.py", "key.py", "tokenizer.json", "monkey.txt"}
    for name in (*behind, *taken):
        save(f"mine/{name}", "text\n")
    assert in_the_pod(tried("--code", "mine")).keys() & {*behind, *taken} == taken


def test_a_credential_in_a_new_line_stops_the_trial():
    save("mine/train.py", f"first\nlogin('{TOKEN}')\n")
    result = tried("--code", "mine")
    assert (result.exit_code, result.stdout, TOKEN in result.stderr) == (2, "", False)
    assert "mine/train.py:2" in result.stderr


@pytest.mark.parametrize("size", [2 << 20, 40 << 20])
def test_too_much_is_an_error_that_names_the_largest_file(size):
    Path("mine/weights.pt").write_bytes(random.Random(2).randbytes(size))
    result = tried("--code", "mine")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "the largest is weights.pt" in result.stderr


def test_a_clean_checkout_adds_nothing_and_each_edit_makes_another_run():
    assert [item["kind"] for item in load(tried("--code", "mine").stdout)] == ["Job"]
    names = []
    for text in ("a", "b", "a"):
        save("mine/train.py", text)
        names.append(one(load(tried("--code", "mine").stdout), "Job")["metadata"]["name"])
    assert names[0] == names[2] != names[1]


def test_a_revision_that_the_checkout_lacks_is_an_error():
    result = tried("--code", "mine", "--set", "code.revision=0123abcd")
    assert (result.exit_code, "git fetch" in result.stderr) == (2, True)
