"""The real operators, which no registry packages. CONTRIBUTING.md says how the testbed is given them."""

import os
from functools import cache
from pathlib import Path

import pytest

from harness import shell
from node import TESTBED

NOT_GIVEN = "the testbed was not given this operator"
FOR_TARGET = {"batch": (), "kubeflow-v1": ("training-operator",), "jobset": ("jobset",)}
FOR_TARGET["trainer-v2"] = ("jobset", "trainer")
ALL = ("training-operator", "jobset", "trainer", "kuberay", "mpi-operator", "lws")


def _installer(name):
    folder = os.environ.get("TESTBED_OPERATORS")
    return path if folder and (path := Path(folder, name, "install")).is_file() else None


@cache
def _install(name):
    shell(TESTBED, "run", _installer(name))


def need(*names):
    """Install these operators on the testbed, which is up, or skip the test."""
    for name in names:
        if not _installer(name):
            pytest.skip(f"{NOT_GIVEN}: {name}")
    if "kueue" in names:  # it looks for the other kinds when it starts
        names = (*filter(_installer, ALL), "kueue")
    for name in names:
        _install(name)
