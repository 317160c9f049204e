"""Wrong arguments come back as diagnostics."""

import json
from functools import reduce
from pathlib import Path

import pytest

import mlmanifest
from harness import experiment

SPEC = json.dumps(experiment())
LOOP = {}
LOOP["env"] = LOOP


def codes(result):
    return [item.code for item in result.diagnostics if item.severity == "error"]


@pytest.mark.parametrize("paths", ["a\0b", Path("a\0b"), ["a\0b"], "\ud800", None, 3, b"a", [None], [["a"]]], ids=ascii)
def test_wrong_paths(paths):
    assert codes(mlmanifest.render(paths)) == ["MLM605"]


@pytest.mark.parametrize(
    "arguments",
    [
        *({"profile": value} for value in (None, 3, "a\0b")),
        *({"name": value} for value in (None, "a\0b")),
        *({"text": value} for value in (None, {"meta": {}})),
        *({"options": value} for value in ("a=b", [1], 3)),
        {"target": ["batch"]},
        {"namespace": 3},
    ],
    ids=ascii,
)
def test_wrong_settings(arguments):
    result = mlmanifest.render_text(**{"text": SPEC, **arguments})
    assert codes(result) == ["MLM605"]
    assert result.diagnostics[0].file == f"<{next(iter(arguments))}>"


@pytest.mark.parametrize(
    ("options", "code"),
    [
        (LOOP, "MLM106"),
        ({"pod": reduce(lambda inner, _: [inner, inner], range(60), [])}, "MLM106"),
        ({"retries": 10**5000}, "MLM203"),
        ({"retries": object()}, "MLM203"),
    ],
    ids=["loop", "doubling", "number", "object"],
)
def test_options_that_no_file_could_hold(options, code):
    assert codes(mlmanifest.render_text(SPEC, options=options)) == [code]
