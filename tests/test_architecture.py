import ast
import re

import pytest
from jinja2 import UndefinedError

from harness import ROOT
from mlmanifest.documents.binder import bind, compile_template
from mlmanifest.kinds import KINDS

PACKAGE = ROOT / "compiler/mlmanifest"
TOPS = ("compiler", "schemas", "scripts", "templates", "tests")
# Each part imports only from those before it.
LAYERS = [
    *("limits", "resources", "diagnostics", "documents", "kube", "model", "shell", "launchers", "frameworks"),
    *(
        "cluster",
        "kinds",
        "schedulers",
        "quotas",
        "pipeline",
        "checker",
        "survey",
        "project",
        "integrations",
        "api",
        "cli",
    ),
    *("kubectl", "__init__", "__main__"),
]
# Within the pipeline, the other stages that a stage may import. Readers and targets meet only in the model.
STAGES = {"load": [], "link": [], "place": [], "targets": [], "verify": ["targets", "emit"], "emit": ["targets"]}
STAGES |= {"find": ["load", "read", "targets"], "read": ["load", "link"], "order": ["link", "targets"]}
PURE = {"model", "shell", "launchers", "frameworks", "cluster", "kinds", "schedulers", "quotas", *STAGES} - {
    "load",
    "find",
    "read",
}
OUTSIDE_WORLD = {"time", "datetime", "random", "secrets", "uuid", "socket", "http", "urllib"}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def modules():
    return [(path.relative_to(PACKAGE).with_suffix("").parts, path) for path in PACKAGE.rglob("*.py")]


def test_imports_run_one_way_and_nothing_reads_the_clock_or_the_network():
    wrong = []
    for parts, path in modules():
        stage = parts[1] if parts[0] == "pipeline" and parts[1] in STAGES else None
        for name in imports_of(path):
            top, second, third, *_ = *name.split("."), "", ""
            if top != "mlmanifest":
                is_pure = (stage or parts[0]) in PURE
                only_parses = name.startswith("urllib.parse.") or parts == ("kube", "times")
                follows_a_cluster = parts[0] == "kubectl" and top in ("time", "datetime", "secrets")
                is_wrong = (top in OUTSIDE_WORLD and not (only_parses or follows_a_cluster)) or (
                    is_pure and top in ("os", "pathlib", "subprocess", "sys")
                )
            elif stage and second == "pipeline":
                is_wrong = third not in (stage, "schemas", "settings", "progress", *STAGES[stage])
            else:
                is_wrong = LAYERS.index(second) > LAYERS.index(parts[0])
            if is_wrong:
                wrong.append(f"{'/'.join(parts)} imports {name}")
    assert wrong == []
    assert not re.search(r"\.(utc)?(now|today)\(", (PACKAGE / "kube/times.py").read_text())


def test_only_the_plugin_starts_kubectl_and_the_compiler_starts_only_git():
    starting = {"/".join(parts) for parts, path in modules() if "subprocess" in imports_of(path)}
    assert starting == {"pipeline/load/git", "kubectl/programs", "kubectl/logs"}
    assert re.findall(r"subprocess\.\w+\(\s*\[([^,]*)", (PACKAGE / "pipeline/load/git.py").read_text()) == ['"git"']
    others = (path for parts, path in modules() if parts != ("__main__",))
    assert [path for path in others if re.search(r"os\.(system|popen|exec|spawn|posix_spawn)", path.read_text())] == []


def test_the_plugin_compiles_nothing_itself():
    names = {name for parts, path in modules() if parts[0] == "kubectl" for name in imports_of(path)}
    assert {name for name in names if ".pipeline." in name} == {"mlmanifest.pipeline.emit.manifest.parse_objects"}


# These hold no test of a kind: the API server's rules are keyed by the types of its schema, and a framework says
# which kind its operator has.
MAY_NAME_KINDS = [("kinds",), ("kube", "validation")]
# The modules that may import what belongs to one kind of job, because they read or build objects of that kind.
BUILDERS = {
    "trainer": [
        "read/adopted/roles",
        "place/adopted",
        "place/spot",
        "targets/",
        "verify/jobs",
        "verify/policy/pods",
        "survey/inventory",
    ],
    "training_operator": ["read/kubeflow", "read/recognition", "schemas/editor", "targets/kubeflow_v1"],
    "argo": ["order/", "verify/policy/", "project/directory/state", "project/status/diagnosis"],
    "batch": ["order/starter"],
    "deployment": ["survey/inventory"],
    "ray": ["targets/ray_submitter", "verify/drivers"],
    "jobset": ["targets/train_job"],
    "leader_worker_set": ["place/queues", "place/server_groups", "targets/services", "verify/launches"],
}
FOR_ANY_KIND = {"plain", "sizes", "nested"}


def test_no_code_outside_kinds_has_the_name_of_one():
    names = {name for kind in KINDS.values() for name in (kind.name, kind.key)}
    wrong = []
    for parts, path in modules():
        if not any(parts[: len(prefix)] == prefix for prefix in MAY_NAME_KINDS):
            tree = ast.parse(path.read_text())
            declared = {id(node) for line in declarations(tree, parts) for node in ast.walk(line)}
            texts = (node for node in ast.walk(tree) if isinstance(node, ast.Constant) and id(node) not in declared)
            wrong += [f"{'/'.join(parts)}:{node.lineno} has {node.value}" for node in texts if node.value in names]
    assert wrong == []


def declarations(tree, parts):
    """Return the lines that export Python names, and those in which a framework describes itself."""
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)] if parts[0] == "frameworks" else []
    exports = [line for line in tree.body if isinstance(line, ast.Assign) and "__all__" in ast.unparse(line.targets[0])]
    return [*exports, *(line for item in classes for line in item.body if isinstance(line, ast.Assign))]


def test_only_the_readers_and_builders_of_a_kind_import_its_module():
    folders = {path.stem for path in (PACKAGE / "kinds").iterdir()} - FOR_ANY_KIND
    wrong = []
    for parts, path in modules():
        module = "/".join(parts).removeprefix("pipeline/")
        for name in imports_of(path) if parts[0] != "kinds" else ():
            _, layer, kind, *_ = *name.split("."), "", ""
            if layer == "kinds" and kind in folders and not module.startswith(tuple(BUILDERS.get(kind, ()))):
                wrong.append(f"{module} imports {name}")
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


def test_every_path_in_the_architecture_page_exists():
    named = set(re.findall(r"`([\w./]+(?:\.py|\.json|/))`", (ROOT / "docs/architecture.md").read_text()))
    present = [
        f"/{path.relative_to(ROOT)}{'/' if path.is_dir() else ''}" for top in TOPS for path in (ROOT / top).rglob("*")
    ]
    present += (f"/{top}/" for top in TOPS)
    assert len(named) > 50
    assert [name for name in named if not any(path.endswith(f"/{name}") for path in present)] == []
