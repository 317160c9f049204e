"""The index and the names of release 0.1.0."""

import json
import shutil
from pathlib import Path

import pytest
from releases import FOLDERS, copy_project, names_given, released_names

from harness import TARGETS, cli, files_in, save

RELEASE = FOLDERS["0.1.0"]
NAMES = released_names("0.1.0")


@pytest.fixture
def released(here):
    copy_project("0.1.0", here)


def test_the_index_still_says_which_spec_made_which_file(released):
    save("specs/uneven.yaml", Path("specs/uneven.yaml").read_text().replace("name: uneven", "name: renamed"))
    before = set(files_in("deploy/batch/jobs"))
    assert cli("render", "specs/uneven.yaml", "-o", "deploy/batch").exit_code == 0
    assert before ^ set(files_in("deploy/batch/jobs")) == {"uneven.yaml", "renamed.yaml"}


@pytest.mark.parametrize(
    ("file", "old", "new", "code"),
    [
        ("kueue.yaml", "namespace: lab", "namespace: other", "MLM602"),
        ("volcano.yaml", "target: jobset", "target: batch", "MLM602"),
        ("volcano.yaml", "size: 1Ti", "size: 1Gi", "MLM603"),
    ],
)
def test_the_guards_know_a_released_directory(file, old, new, code, released):
    save(file, Path(file).read_text().replace(old, new))
    before, result = files_in("deploy"), cli("render")
    assert (result.exit_code, code in result.stderr, files_in("deploy") == before) == (2, True, True)


OPERATOR_ONLY = ("mpijob.yaml", "paddlejob.yaml")
UNHASHED = {"priority": "low", "retries": 4, "deadline": "1d", "labels": {"owner": "lab"}}


def names_of(path, options, **settings):
    return names_given(path, options=options, profile=RELEASE / "names/profile.yaml", **settings)


@pytest.mark.parametrize("spec", NAMES)
def test_names_are_kept(spec):
    assert {options: names_of(RELEASE / "names" / spec, json.loads(options)) for options in NAMES[spec]} == NAMES[spec]


@pytest.mark.parametrize("spec", NAMES)
def test_names_are_kept_when_the_options_stand_in_the_spec(spec, tmp_path):
    shutil.copytree(RELEASE / "names", tmp_path, dirs_exist_ok=True)
    file = tmp_path / spec / "values.yaml" if spec == "chart" else tmp_path / spec
    text, found = file.read_text(encoding="utf-8"), {}
    for options in NAMES[spec]:
        save(file, f"{text}x-mlmanifest: {options}\n")
        found[options] = names_of(tmp_path / spec, None)
    assert found == NAMES[spec]


@pytest.mark.parametrize("spec", NAMES)
def test_names_are_kept_on_every_target_and_under_options_that_are_not_hashed(spec):
    options, names = list(NAMES[spec].items())[-1]
    for target in TARGETS[:1] if spec in OPERATOR_ONLY else TARGETS:
        settings = {"target": target, "namespace": "elsewhere"}
        assert names_of(RELEASE / "names" / spec, json.loads(options) | UNHASHED, **settings) == names
