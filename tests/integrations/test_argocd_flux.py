"""The snippets, executed. Neither Argo CD nor Flux itself runs here."""

import json
import os

import celpy
import lupa.lua51
import pytest

from harness import TARGETS, cli, compiled, experiment, kubeflow, load, mlapp, rendered, role, save, shell
from mlmanifest.kube.kinds import JOB_KINDS

STATES = ["new", "pending", "running", "succeeded", "failed", "suspended"]
CUSTOM_KINDS = [kind for kind in JOB_KINDS if kind != "Job"]


def snippet(*names):
    return load(cli("integration", *names).stdout)[0]


def status_of(kind, state):
    if state == "new":
        return {}
    if kind == "RayJob":
        phases = {
            "pending": "Initializing",
            "running": "Running",
            "succeeded": "Complete",
            "failed": "Failed",
            "suspended": "Suspended",
        }
        return {
            "jobDeploymentStatus": phases[state],
            **({"jobStatus": state.upper()} if state in ("succeeded", "failed") else {}),
        }
    success = {"TrainJob": "Complete", "JobSet": "Completed"}.get(kind, "Succeeded")
    current = {
        "pending": "Created",
        "running": "Running",
        "succeeded": success,
        "failed": "Failed",
        "suspended": "Suspended",
    }[state]
    conditions = [{"type": name, "status": "False"} for name in ("Failed", "Suspended", success) if name != current]
    return {"conditions": [*conditions, {"type": current, "status": "True"}]}


@pytest.mark.parametrize("kind", CUSTOM_KINDS)
def test_argo_cd_health(kind):
    (script,) = (text for key, text in snippet("argocd", "health")["data"].items() if key.endswith(f"_{kind}"))
    # Argo CD embeds Lua 5.1, and opens only the base, table, package and a reduced os library.
    lua = lupa.lua51.LuaRuntime()
    lua.execute("getmetatable('').__index = nil; string, math, io, debug, coroutine, os, python = nil")

    def health(item):
        lua.globals().obj = lua.table_from(item, recursive=True)
        result = lua.execute(script)
        assert isinstance(result.message, str)
        return result.status

    assert health({}) == "Progressing"
    assert [health({"status": status_of(kind, state)}) for state in STATES] == ["Progressing"] * 3 + [
        "Healthy",
        "Degraded",
        "Suspended",
    ]


@pytest.mark.parametrize("kind", CUSTOM_KINDS)
def test_flux_health(kind):
    (check,) = (item for item in snippet("flux", "kustomization")["spec"]["healthCheckExprs"] if item["kind"] == kind)
    environment = celpy.Environment()
    programs = {name: environment.program(environment.compile(check[name])) for name in ("failed", "current")}

    def health(state):
        variables = {"status": celpy.json_to_cel(status_of(kind, state))}
        return next((name for name, program in programs.items() if program.evaluate(variables)), "waiting")

    assert list(map(health, STATES)) == ["waiting"] * 3 + ["current", "failed", "waiting"]


def test_the_health_checks_name_the_api_versions_that_are_emitted():
    checked = {
        (item["apiVersion"], item["kind"]) for item in snippet("flux", "kustomization")["spec"]["healthCheckExprs"]
    }
    keys = snippet("argocd", "health")["data"]
    for job in (
        rendered(spec, target=target)[-1] for target in TARGETS[:3] for spec in (experiment(), {"entrypoint": "x"})
    ):
        assert (job["apiVersion"], job["kind"]) in checked
        assert f"resource.customizations.health.{job['apiVersion'].split('/')[0]}_{job['kind']}" in keys


def plugin(action, parameters=None):
    spec = snippet("argocd", "plugin")["spec"]
    environment = {
        "PATH": os.environ["PATH"],
        "ARGOCD_APP_NAME": "experiments",
        "ARGOCD_APP_NAMESPACE": "research",
        "ARGOCD_APP_REVISION": "0123456789abcdef",
        "ARGOCD_APP_SOURCE_PATH": ".",
        "KUBE_VERSION": "1.34",
        "ARGOCD_APP_PARAMETERS": json.dumps(parameters),
    }
    return shell(
        *(spec["discover"]["find"] if action == "discover" else spec[action])["command"], env=environment, check=False
    )


def test_discovery_is_narrow(here):
    save("job.yaml", kubeflow())
    assert (plugin("discover").returncode, plugin("discover").stdout) == (0, "")
    save("a.yaml", experiment())
    assert plugin("discover").stdout
    save("kustomization.yaml", {"resources": []})
    assert not plugin("discover").stdout
    assert plugin("discover", [{"name": "paths", "array": ["a.yaml"]}]).stdout


def test_generate(here):
    assert (plugin("generate").returncode, plugin("generate").stdout) == (2, "")
    spec = mlapp(tasks=[{"name": name, "resources": [role()]} for name in "ab"])
    save("app.yaml", spec)
    failed = plugin("generate")
    assert (failed.returncode, failed.stdout, "MLM211" in failed.stderr) == (2, "", True)
    parameters = [
        {"name": "tasks", "array": ["b"]},
        {"name": "target", "string": "jobset"},
        {"name": "options", "map": {"env.A": "1"}},
        {"name": "profile", "string": ""},
    ]
    assert (
        plugin("generate", parameters).stdout
        == compiled(spec, target="jobset", options={"tasks": ["b"], "env": {"A": "1"}}).text
        != ""
    )
    assert "'target'" in plugin("generate", [{"name": "traget", "string": "x"}]).stderr


def test_generate_in_a_project(project):
    assert plugin("discover").stdout
    assert plugin("generate").stdout == cli("render", "specs").stdout != ""
    save("mlmanifest.yaml", {"outputs": [{"paths": ["specs"], "namespace": name, "dir": name} for name in ("x", "y")]})
    assert "x, y" in plugin("generate").stderr
    assert 'namespace: "y"' in plugin("generate", [{"name": "output", "string": "y"}]).stdout


@pytest.mark.parametrize(("name", "documents"), [("argocd", 4), ("flux", 2), ("kustomize", 3), ("pre-commit", 1)])
def test_each_integration_prints_as_one_yaml_stream(name, documents):
    assert len(load(cli("integration", name).stdout)) == documents
