"""The one mechanism by which retire, cancel and rerun edit a spec."""

import json
import os
from pathlib import Path

import pytest

from harness import cli, experiment, load, own, save
from marking import changed, refuses, runs, succeeds
from mlmanifest.cli import marks

HEAD = "meta: {name: c, framework: PyTorch, cmd: 'run {{n}} é😀'}  # why\nenvironment: {image: \"a:1\"}\n"
TAIL = "# the pods\nspec:\n    Master: {resources: 'cpu=1,memory=1Gi'}\n"
BODY = HEAD + TAIL
OTHER = BODY.replace("name: c", "name: d")
SWEEP, JSON_SWEEP = "sweep: {n: [1, 2, 3]}", '"sweep": {"n": [1, 2]}'
FLOW = json.dumps(experiment("c", cmd="run {{n}}"))[1:-1]


def item(text):
    return "- " + text.replace("\n", "\n  ").rstrip() + "\n"


# «» marks what is added, and ⟦⟧ what is removed.
# A name that ends in ~ stands for that job's run.
EDITS = [
    ("retire c", f"# header\n{HEAD}«x-mlmanifest:\n  done:\n    - c~\n»{TAIL}"),
    ("cancel c", f"{HEAD}«x-mlmanifest:\n  dropped:\n    - c~\n»{TAIL}".rstrip()),
    ("retire c", f"{BODY}x-mlmanifest:  # none«\n  done:\n    - c~»\n"),
    ("retire c", f"{BODY}x-mlmanifest: {{«done: [c~]»}}\n"),
    ("retire c", f"{BODY}x_mlmanifest:\n  done:⟦ false⟧  # soon«\n    - c~»\n"),
    ("retire c", f"{BODY}x-mlmanifest:\n  done:«\n    - c~»\n"),
    ("retire c", f"{BODY}x-mlmanifest:\n  done: [«c~»]\n"),
    ("retire c", f"---\n{OTHER}...\n---\n{HEAD}«x-mlmanifest:\n  done:\n    - c~\n»{TAIL}"),
    ("retire c", f"{item(HEAD)}«  x-mlmanifest:\n    done:\n      - c~\n»  {item(TAIL)[2:]}"),
    ("retire c-n-2", f"{BODY}x-mlmanifest: &mine\n   «done:\n     - c-n-2~\n   »{SWEEP}\n"),
    ("retire c-n-2", f"{BODY}x-mlmanifest: {{«done: [c-n-2~], »{SWEEP}}}\n"),
    ("retire c-n-2", f"{BODY}x-mlmanifest:\n  {SWEEP}\n  done: ['c-n-1'«, c-n-2~»]\n"),
    ("retire c-n-2", f"{BODY}x-mlmanifest:\n  {SWEEP}\n  done:\n  - c-n-1  # good«\n  - c-n-2~»"),
    ("retire c-n-3", f"{BODY}x-mlmanifest:\n  {SWEEP}\n  done:\n«  - c-n-3~\n»  # good\n  - c-n-1\n"),
    ("retire c", item(OTHER + "x-mlmanifest: &all {run: 2}") + item(BODY + "x-mlmanifest: «{<<: »*all«, done: [c~]}»")),
    (
        "retire c-n-2",
        item(OTHER + f"x-mlmanifest: &all {{{SWEEP}, done: [d-n-1]}}")
        + item(BODY + "x-mlmanifest:\n«  done:\n    - d-n-1\n    - c-n-2~\n»  <<: *all")
        .replace("  «", "«  ")
        .replace("  »", "»  "),
    ),
    ("retire c", f"code: 200\nresult:\n  {item(HEAD)[2:]}«  x-mlmanifest:\n    done:\n      - c~\n»  {item(TAIL)[2:]}"),
    ("retire c", "{" + FLOW.replace('"spec"', '«"x-mlmanifest": {"done": ["c~"]}, »"spec"') + "}"),
    (
        "retire c",
        "{\n\t"
        + FLOW.replace(' "spec"', '\n«\t"x-mlmanifest": {\n\t\t"done": [\n\t\t\t"c~"\n\t\t]\n\t},\n»\t"spec"')
        + "\n}\n",
    ),
    ("retire c-n-2", f'{{{FLOW}, "x-mlmanifest": {{{JSON_SWEEP}, "done": [\n "c-n-1"«,\n "c-n-2~"»\n]}}}}'),
    ("rerun c", f"{HEAD}«x-mlmanifest:\n  reruns:\n    c: 1\n»{TAIL}"),
    ("rerun c", f"{BODY}x-mlmanifest:\n  reruns: {{c: ⟦9⟧«10»}}  # often\n"),
    ("rerun c", f"{BODY}x-mlmanifest:\n  reruns:⟦ {{}}⟧«\n    c: 1»\n"),
    ("rerun c", f"{BODY}x-mlmanifest:«\n  reruns:\n    c: 1»⟦\n  done: true  # at last⟧"),
    ("rerun c", f"{BODY}x-mlmanifest:«\n  reruns:\n    c: 1»⟦\n  done:⟧\n  # see the notes⟦\n  - c⟧\n"),
    ("rerun c", f"{BODY}x-mlmanifest: {{«reruns: {{c: 1}}»⟦dropped: [c]⟧}}\n"),
    ("rerun c", f"{BODY}x-mlmanifest: {{⟦done: [\n  c,\n ], ⟧«reruns: {{c: 1}}, »run: 2}}\n"),
    (
        "rerun c-n-1",
        f"{BODY}x-mlmanifest:\n  done: [⟦c-n-1, ⟧c-n-2]\n  reruns:\n«    c-n-1: 1\n»    c-n-3: 1\n  {SWEEP}\n",
    ),
    (
        "rerun c-n-2",
        f"{BODY}x-mlmanifest:\n  done:\n  - c-n-1  # a⟦\n  - c-n-2  # b⟧\n«  reruns:\n    c-n-2: 1\n»  {SWEEP}",
    ),
    (
        "rerun c-n-2",
        f"{BODY}x-mlmanifest:\n  done:⟦ true⟧«\n    - c-n-1\n    - c-n-3\n  reruns:\n    c-n-2: 1»\n  {SWEEP}",
    ),
    (
        "rerun c-n-2",
        f'{{{FLOW}, "x-mlmanifest": {{"done": [\n "c-n-1"⟦,\n "c-n-2"⟧\n], '
        f'«"reruns": {{"c-n-2": 1}}, »{JSON_SWEEP}}}}}',
    ),
]


def version(text, dropped, kept):
    pieces = text.replace(dropped[1], dropped[0]).split(dropped[0])
    return "".join(pieces[::2]).replace(kept[0], "").replace(kept[1], "")


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16-be", "\r\n")])
@pytest.mark.parametrize(("command", "text"), EDITS, ids=range(len(EDITS)))
def test_no_other_byte_changes(project, command, text, encoding, newline):
    mark, job = "\ufeff" * (newline != "\n"), command.split()[1]
    before, after = ((mark + version(text, *signs)).replace("\n", newline) for signs in (("«»", "⟦⟧"), ("⟦⟧", "«»")))
    path = Path("specs/c.json" if text[0] == "{" else "specs/c.yaml")
    path.write_bytes(before.encode(encoding))
    path.chmod(0o750)
    assert cli("render").exit_code == 0
    old = runs()
    succeeds(*command.split())
    assert path.read_bytes().decode(encoding) == after.replace(f"{job}~", old.get(job, ""))
    assert (changed(old), path.stat().st_mode & 0o777, len(os.listdir("specs"))) == ([job], 0o750, 3)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_the_byte_order_and_its_mark_stay(project, encoding, mark):
    path, name = Path("specs/a.yaml"), runs()["a"]
    before = mark + path.read_text().replace("\n", "\r\n")
    path.write_bytes(before.encode(encoding))
    succeeds("retire", "a")
    assert path.read_bytes().decode(encoding).replace(f"x-mlmanifest:\r\n  done:\r\n    - {name}\r\n", "") == before


def test_a_shared_block_is_left_to_the_user(project):
    save("specs/c.yaml", item(BODY + "x-mlmanifest: &all {run: 2}") + item(OTHER + "x-mlmanifest: *all"))
    cli("render")
    assert f"done: [{runs()['c']}]" in refuses("MLM625", "retire", "a", "c")


def test_a_step_that_has_the_option_itself_gets_the_entry(project):
    steps = {"one": {"done": ["c-one-n-1"], "reruns": {"c-one-n-2": 1}}, "two": {}}
    path = save("specs/c.yaml", own(name="c", command="t {{n}}", sweep={"n": [1, 2, 3]}, steps=steps))
    cli("render")
    old = runs()
    succeeds("retire", "c-one-n-3", "c-two-n-3")
    succeeds("rerun", "c-one-n-1", "c-one-n-2")
    (spec,) = load(path.read_text())
    assert spec["steps"]["one"] == {"done": [old["c-one-n-3"]], "reruns": {"c-one-n-2": 2}}
    assert (spec["done"], spec["reruns"]) == ([old["c-two-n-3"]], {"c-one-n-1": 1})


def test_a_job_that_its_defaults_retire_is_left_to_the_user(project):
    save("team.yaml", own("Defaults", done=True))
    save("specs/c.yaml", own(name="c", extends="../team.yaml"))
    cli("render")
    assert "Defaults" in refuses("MLM625", "rerun", "c")


def test_a_save_by_an_editor_meanwhile_is_not_lost(project, monkeypatch):
    def saving(*arguments, real=marks.layouts_of):
        save("specs/a.yaml", experiment("a", retries=7))
        return real(*arguments)

    monkeypatch.setattr(marks, "layouts_of", saving)
    result = cli("retire", "a")
    assert (result.exit_code, "saved by something else" in result.stderr) == (2, True)
    assert (load(Path("specs/a.yaml").read_text()), sorted(runs())) == ([experiment("a", retries=7)], ["a", "b"])
