"""What users of release 0.1.0 have, and can count on.

The fixtures in 0.1.0/ were made by commit 11255cf and are never regenerated. If a test here fails, an upgrade would
run someone's jobs again or break their scripts: mend the code. A later release gets a folder of its own.

- project/ is a repository as that commit rendered it, for each target.
- names.tsv has the names that it gave to the specs in names/, under various options.
- interface.yaml lists what it offered.

Releases may add to all this, and may improve the fields of a manifest, so no output is compared as text.
"""

import functools
import hashlib
import inspect
import json
import shutil
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import mlmanifest
from harness import ROOT, cli, compiled, experiment, files_in, load, save, shell, templates
from mlmanifest.cli.commands import main

RELEASE = Path(__file__).with_name("0.1.0")
TARGETS = ["kubeflow-v1", "trainer-v2", "jobset", "batch"]
(INTERFACE,) = load((RELEASE / "interface.yaml").read_text(encoding="utf-8"))


def test_the_fixtures_are_as_they_were_made():
    digest = hashlib.sha256()
    for name, data in sorted(files_in(RELEASE).items()):
        digest.update(name.encode() + b"\0" + data.replace(b"\r\n", b"\n") + b"\0")
    assert digest.hexdigest() == "ef358f1b138e3820aee8ca8eccfdff55ff2e91eb65fdc31796641cf4de35fb8e"


# A rendered project


@pytest.fixture
def released(here):
    shutil.copytree(RELEASE / "project", here, dirs_exist_ok=True)


@pytest.fixture(scope="module", params=["in place", "afresh"])
def upgraded(request, tmp_path_factory):
    """The project, rendered by today's code. A plugin renders afresh: it has no earlier output to go by."""
    root = tmp_path_factory.mktemp("upgraded")
    shutil.copytree(RELEASE / "project", root, dirs_exist_ok=True)
    if request.param == "afresh":
        shutil.rmtree(root / "deploy")
    result = cli("render", "--project", root / "mlmanifest.yaml")
    assert result.exit_code == 0, result.stderr
    return root


def applied(directory):
    """What a sync of the directory applies, by API group, kind, namespace and name."""
    (kustomization,) = load((directory / "kustomization.yaml").read_text())
    return {
        (item["apiVersion"].rpartition("/")[0], item["kind"], metadata["namespace"], metadata["name"]): item
        for file in kustomization["resources"]
        for item in load((directory / file).read_text())
        for metadata in [item["metadata"]]
    }


@pytest.fixture(params=TARGETS)
def synced(request, upgraded):
    """The objects of one target, before the upgrade and after it."""
    return [applied(root / "deploy" / request.param) for root in (RELEASE / "project", upgraded)]


def of_kind(objects, *endings):
    found = {key: item for key, item in objects.items() if item["kind"].endswith(endings)}
    assert found
    return found


def test_no_job_is_added_removed_or_renamed(synced):
    old, new = synced
    assert of_kind(new, "Job", "JobSet").keys() == of_kind(old, "Job", "JobSet").keys()


def test_nothing_is_pruned(synced):
    old, new = synced
    assert old.keys() - new.keys() == set()


def test_a_run_keeps_the_marks_that_shield_it_from_a_better_manifest(synced):
    def marks(item):
        metadata = item["metadata"]
        return (
            metadata.get("labels", {}).get("mlmanifest.dev/run"),
            metadata.get("annotations", {}).get("kustomize.toolkit.fluxcd.io/ssa"),
        )

    old, new = synced
    expected = {key: marks(item) for key, item in old.items() if all(marks(item))}
    assert len(expected) >= 9
    assert {key: marks(new[key]) for key in expected} == expected


def test_claims_keep_their_fixed_fields_and_are_never_pruned(synced):
    old, new = (of_kind(objects, "PersistentVolumeClaim") for objects in synced)
    assert {key: item["spec"] for key, item in new.items()} == {key: item["spec"] for key, item in old.items()}
    for key, claim in old.items():
        assert claim["metadata"]["annotations"].items() <= new[key]["metadata"]["annotations"].items()


def test_pods_find_their_data_where_they_left_it(synced):
    def stored(item):
        return {
            (volume["persistentVolumeClaim"]["claimName"], mount.get("subPath"), mount["mountPath"])
            for pod in templates(item)
            for volume in pod["spec"].get("volumes", ())
            for container in pod["spec"]["containers"]
            for mount in container.get("volumeMounts", ())
            if "persistentVolumeClaim" in volume and mount["name"] == volume["name"]
        }

    old, new = synced
    assert any(map(stored, old.values()))
    assert {key: stored(new[key]) for key in old} == {key: stored(item) for key, item in old.items()}


def test_deployments_keep_their_immutable_selectors(synced):
    old, new = (
        {key: item["spec"]["selector"] for key, item in of_kind(objects, "Deployment").items()} for objects in synced
    )
    assert new == old


def test_the_upgraded_project_is_current(upgraded):
    assert cli("check", "--project", upgraded / "mlmanifest.yaml").exit_code == 0


def test_the_plan_of_an_upgrade_starts_and_ends_nothing(released):
    result = cli("plan", "--fail-on-delete", "--format", "json")
    plans = json.loads(result.stdout)["plans"]
    assert (result.exit_code, len(plans)) == (0, len(TARGETS))
    assert not {change["action"] for plan in plans for change in plan["changes"]} & {
        "start",
        "delete",
        "remove",
        "leave",
    }
    assert [plan["after"] for plan in plans] == [plan["before"] for plan in plans]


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


# Names

NAMES = {}
for line in (RELEASE / "names.tsv").read_text(encoding="utf-8").splitlines()[1:]:
    spec, options, names = line.split("\t")
    NAMES.setdefault(spec, {})[options] = names.split()

OPERATOR_ONLY = ("mpijob.yaml", "paddlejob.yaml")
UNHASHED = {"priority": "low", "retries": 4, "deadline": "1d", "labels": {"owner": "lab"}}


def names_of(path, options, **settings):
    """The names of the runs and services; or, if there are errors, those."""
    result = mlmanifest.render(path, options=options, profile=RELEASE / "names/profile.yaml", **settings)
    if not result.ok:
        return result.diagnostics
    named = (item for item in result.manifests if item.kind.endswith(("Job", "JobSet", "Deployment")))
    return sorted({item.data["metadata"].get("labels", {}).get("mlmanifest.dev/run", item.name) for item in named})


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


# Commands, formats and the Python API


def assert_offers(command, context, released):
    """Every command line that the release took is still taken."""
    parameters = command.get_params(context)
    flags = {name: item for item in parameters if isinstance(item, click.Option) for name in item.opts}
    arguments = [item for item in parameters if isinstance(item, click.Argument)]
    assert released["flags"].keys() <= flags.keys()
    assert len(arguments) >= len(released["arguments"])
    assert not any(item.required for item in [*flags.values(), *arguments[len(released["arguments"]) :]])
    pairs = [(flags[name], was) for name, was in released["flags"].items()]
    for parameter, was in [*pairs, *zip(arguments, released["arguments"], strict=False)]:
        assert getattr(parameter, "is_flag", False) == (was["takes"] == "nothing"), parameter.name
        assert was["takes"] != "values" or parameter.multiple or parameter.nargs == -1, parameter.name
        assert was.get("required") or not parameter.required, parameter.name
        for choice in was.get("choices", ()):
            assert parameter.type.convert(choice, parameter, context) == choice


@pytest.mark.parametrize("name", INTERFACE["commands"])
def test_commands_and_their_flags(name):
    context = click.Context(main, **main.context_settings)
    assert_offers(main, context, INTERFACE["mlmanifest"])
    command = main.get_command(context, name)
    assert_offers(command, click.Context(command, parent=context), INTERFACE["commands"][name])


@pytest.mark.parametrize("program", ["mlmanifest", "mlmanifest-krm"])
def test_programs_and_their_flags(program):
    for flag in INTERFACE[program]["flags"]:
        assert shell(program, flag).stdout


def test_the_kustomize_function_takes_both_of_its_forms(released):
    configuration = {"apiVersion": "mlmanifest.dev/v1", "kind": "Render", "metadata": {"name": "jobs"}}
    configuration["spec"] = {"paths": ["specs/tune.json"]}
    resources = {"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": []}
    (answer,) = load(shell("mlmanifest-krm", input=json.dumps(resources | {"functionConfig": configuration})).stdout)
    legacy = load(shell("mlmanifest-krm", save("render.yaml", configuration), input="").stdout)
    assert [[item["kind"] for item in objects] for objects in (answer["items"], legacy)] == [["RayJob"]] * 2


def test_exit_statuses(project, monkeypatch):
    def fail(**_):
        raise RuntimeError

    def status(*arguments):
        return CliRunner().invoke(main, arguments).exit_code

    assert [status(command) for command in ("validate", "check", "plan", "render")] == [0] * 4
    save("specs/a.yaml", experiment("a", run=2))
    assert [status("plan"), status("plan", "--fail-on-delete"), status("check")] == [0, 1, 1]
    save("specs/a.yaml", experiment("a") | {"unknown": 1})
    assert [status("validate"), status("validate", "--strict")] == [0, 2]
    assert [status("render", "absent.yaml"), status("render", "--absent"), status("absent")] == [2] * 3
    monkeypatch.setattr(main.commands["validate"], "callback", fail)
    assert status("validate") == 3


def test_integrations_and_hooks():
    for name, parts in INTERFACE["integrations"].items():
        assert [part for part in parts if not cli("integration", name, part).stdout] == []
    (hooks,) = load((ROOT / ".pre-commit-hooks.yaml").read_text())
    assert set(INTERFACE["hooks"]) <= {hook["id"] for hook in hooks}


@pytest.mark.parametrize("name", INTERFACE["commands"]["schema"]["arguments"][0]["choices"])
def test_schemas_and_the_fields_of_our_own_formats(name):
    root = json.loads(cli("schema", name).stdout)

    def has(schema, path):
        """`*` stands for any key of a map."""
        if not isinstance(schema, dict) or not path:
            return isinstance(schema, dict)
        others = [schema.get("items"), *(item for key in ("allOf", "anyOf", "oneOf") for item in schema.get(key, ()))]
        if "$ref" in schema:
            others.append(functools.reduce(dict.get, schema["$ref"].split("/")[1:], root))
        child = schema.get("additionalProperties") if path[0] == "*" else schema.get("properties", {}).get(path[0])
        return has(child, path[1:]) or any(has(other, path) for other in others)

    assert "$schema" in root
    assert not has(root, ["absent"])
    assert [field for field in INTERFACE["fields"].get(name, ()) if not has(root, field.split("."))] == []


@pytest.mark.parametrize("profile", INTERFACE["profiles"])
def test_built_in_profiles_and_their_gpu_types(profile):
    assert [
        gpu for gpu in INTERFACE["profiles"][profile] if not compiled(experiment(gpu=gpu), profile=profile).ok
    ] == []


def test_diagnostic_codes():
    found = {code: cli("explain", code).stdout.partition("\n")[0] for code in INTERFACE["codes"]}
    assert found == {code: f"{code} {title} ({severity})" for code, (title, severity) in INTERFACE["codes"].items()}


@pytest.mark.parametrize("command", INTERFACE["reports"])
def test_json_reports(command, project):
    save("specs/a.yaml", experiment("a") | {"unknown": 1})
    result = cli(command, "--format", "json")
    report = json.loads(result.stderr if command == "render" else result.stdout)
    assert set(INTERFACE["reports"][command]) <= report.keys()
    assert set(INTERFACE["reportedDiagnostic"]) <= report["diagnostics"][0].keys()
    assert command != "plan" or set(INTERFACE["reportedPlan"]) <= report["plans"][0].keys()


@pytest.mark.parametrize("name", INTERFACE["functions"])
def test_signatures(name):
    parameters = dict(inspect.signature(getattr(mlmanifest, name)).parameters)
    assert next(iter(parameters)) == INTERFACE["functions"][name][0]["name"]
    for was in INTERFACE["functions"][name]:
        parameter = parameters.pop(was["name"])
        assert (parameter.kind.name, parameter.default) == (was["kind"], was.get("default", parameter.empty))
    assert [added for added, parameter in parameters.items() if parameter.default is parameter.empty] == []


def test_results():
    result = compiled(experiment() | {"unknown": 1})
    values = {"Result": result, "Manifest": result.manifests[0], "Diagnostic": result.diagnostics[0]}
    assert {*INTERFACE["results"], *INTERFACE["functions"]} <= set(mlmanifest.__all__)
    for name, fields in INTERFACE["results"].items():
        assert isinstance(values[name], getattr(mlmanifest, name))
        assert [field for field in fields if not hasattr(values[name], field)] == []
