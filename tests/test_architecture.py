import ast

import pytest
from jinja2 import UndefinedError

from harness import ROOT
from mlmanifest.build.binder import bind, compile_template

PACKAGE = ROOT / "compiler/mlmanifest"
GROUND = ["limits", "resources", "diagnostics", "kube", "syntax", "shapes", "model"]
# What each part may import besides the ground. Readers and targets meet only in the model.
STAGES = {"load": [], "read": [], "place": [], "build": [], "verify": ["build"], "emit": ["build", "load"]}
ALLOWED = {name: GROUND[:index] for index, name in enumerate(GROUND)} | {
    name: GROUND + extra for name, extra in STAGES.items()
}
for index, name in enumerate(EDGE := ["pipeline", "api", "gitops", "cli", "__init__", "__main__"]):
    ALLOWED[name] = [*GROUND, *STAGES, *EDGE[:index]]
OUTSIDE_WORLD = {"time", "datetime", "random", "secrets", "uuid", "socket", "http", "urllib"}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_run_one_way_and_nothing_reads_the_clock_or_the_network():
    wrong = []
    for path in PACKAGE.rglob("*.py"):
        part = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for top, second, *_ in ([*name.split("."), ""] for name in imports_of(path)):
            is_pure = part in ("model", "read", "place", "build", "verify")
            backwards = top == "mlmanifest" and second not in (part, *ALLOWED[part])
            if backwards or top in OUTSIDE_WORLD or (is_pure and top in ("os", "pathlib", "subprocess", "sys")):
                wrong.append(f"{path.relative_to(PACKAGE)} imports {top}.{second}")
    assert wrong == []


def test_templates_bind_values_and_never_paste_them():
    template = compile_template(
        'a: {{ x }}\n{{ key }}: pre-{{ "1" }}\n"...": {{ more }}\ngone: {inner: {{ none }}}\nkept: {}\n'
    )
    hostile = "b\nc: [{{ d }} __bound_1__"
    assert bind(template, {"x": hostile, "key": "yes", "more": {"m": [0]}, "none": None}) == {
        "a": hostile,
        "yes": "pre-1",
        "m": [0],
        "kept": {},
    }
    with pytest.raises(UndefinedError, match="key"):
        bind(template, {"x": 1})
