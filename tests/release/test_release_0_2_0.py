"""The names of release 0.2.0."""

import json

import pytest
from releases import FOLDERS, names_given, released_names

PROJECT = FOLDERS["0.2.0"] / "project"
NAMES = released_names("0.2.0")


@pytest.mark.parametrize("spec", NAMES)
def test_names_are_kept(spec):
    settings = {"profile": PROJECT / "cluster.yaml", "target": "kubeflow-v1"}
    found = {options: names_given(PROJECT / spec, options=json.loads(options), **settings) for options in NAMES[spec]}
    assert found == NAMES[spec]
