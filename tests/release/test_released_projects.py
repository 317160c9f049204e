"""A project that a release rendered opens with no flag, and keeps every run."""

import contextlib
import hashlib
import json
import shutil

import pytest
from releases import FOLDERS, JOBS, copy_project

from harness import TARGETS, cli, files_in, load, templates
from projects import listed_objects

DIGESTS = {
    "0.1.0": "ef358f1b138e3820aee8ca8eccfdff55ff2e91eb65fdc31796641cf4de35fb8e",
    "0.2.0": "ac17f66c8bcfb59bd39c07c6467f6b29636952df3ec326b00f02ad08450c2d81",
}


@pytest.fixture(scope="module", params=FOLDERS)
def version(request):
    return request.param


def test_the_fixtures_are_as_they_were_made(version):
    digest = hashlib.sha256()
    for name, data in sorted(files_in(FOLDERS[version]).items()):
        digest.update(name.encode() + b"\0" + data.replace(b"\r\n", b"\n") + b"\0")
    assert digest.hexdigest() == DIGESTS[version]


@pytest.fixture(scope="module")
def upgraded(version, tmp_path_factory):
    """The project, rendered by today's code."""
    root = tmp_path_factory.mktemp("upgraded")
    copy_project(version, root)
    result = cli("render", "--project", root / "mlmanifest.yaml")
    assert result.exit_code == 0, result.stderr
    return root


@pytest.fixture(scope="module", params=TARGETS)
def directory(request):
    return f"deploy/{request.param}"


@pytest.fixture(scope="module", params=["in place", "by the plugin"])
def synced(request, version, directory, upgraded, tmp_path_factory):
    """The objects of one target, before the upgrade and after it. A plugin has no earlier output to go by."""
    old = by_identity(listed_objects(FOLDERS[version] / "project" / directory))
    if request.param == "in place":
        return old, by_identity(listed_objects(upgraded / directory))
    copy_project(version, root := tmp_path_factory.mktemp("plugin"))
    shutil.rmtree(root / "deploy")
    parameters = json.dumps([{"name": "output", "string": directory}])
    with contextlib.chdir(root):
        return old, by_identity(load(cli("argocd", "generate", env={"ARGOCD_APP_PARAMETERS": parameters}).stdout))


def by_identity(objects):
    return {
        (item["apiVersion"].rpartition("/")[0], item["kind"], metadata.get("namespace"), metadata["name"]): item
        for item in objects
        for metadata in [item["metadata"]]
    }


def of_kind(objects, *endings):
    found = {key: item for key, item in objects.items() if item["kind"].endswith(endings)}
    assert found
    return found


def test_no_job_is_added_removed_or_renamed(synced):
    old, new = synced
    assert of_kind(new, *JOBS).keys() == of_kind(old, *JOBS).keys()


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


def test_the_plan_of_an_upgrade_starts_and_ends_nothing(version, here):
    copy_project(version, here)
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
