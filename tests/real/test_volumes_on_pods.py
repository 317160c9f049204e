"""An image that is not root can use its log folder and its checkout, on a real kubelet."""

import pytest

from harness import experiment, mlapp, role, save, shell
from node import PROFILE, TESTBED, remove, started

MAKE_REPOSITORY = """
git init -q repository/code && cd repository/code && mkdir src && touch src/train.py && git add . &&
git -c user.name=Test -c user.email=test@example.com commit -qm first && chown -R 65533 .. && realpath ..
"""


def with_checkout(command, folder, **mount):
    """There is no git server, so the clone reads a folder of the node."""
    clone = {"name": "clone-src", "volumeMounts": [{"name": "origin", "mountPath": "/origin"}]}
    pod = {"spec": {"initContainers": [clone], "volumes": [{"name": "origin", "hostPath": {"path": folder}}]}}
    return mlapp(
        role(image="local/nonroot:1", command=command, volumes=[{"name": "src", **mount}]),
        volumes=[{"name": "src", "gitRepo": {"repository": "/origin/code"}}],
        options={"pod": pod},
    )


@pytest.fixture(scope="module")
def runs(node, tmp_path_factory):
    folder = shell(TESTBED, "run", "sh", "-c", MAKE_REPOSITORY).stdout.strip()
    specs = {
        "logs": experiment(cmd="touch /logs/events", roles={"Master": {}}, image="local/nonroot:1", retries=0),
        "store": mlapp(
            role(image="local/nonroot:1", command="touch /data/model", volumes=[{"name": "data"}]),
            volumes=[{"name": "data", "clusterStorage": "data"}],
        ),
        "checkout": with_checkout("cd /src/code && git rev-parse HEAD && touch src/new", folder),
        "folder": with_checkout("test -f /src/train.py", folder, subPath="code/src"),
        "mistyped": with_checkout("true", folder, subPath="code/scr"),
    }
    profile = PROFILE | {"storage": {"default": {"storageClass": "local"}}}
    runs = started(specs, save(tmp_path_factory.mktemp("profile") / "profile.yaml", profile))
    yield runs
    remove(runs)


@pytest.mark.parametrize("name", ["logs", "store", "checkout", "folder"])
def test_it_can_work_there(name, runs):
    assert runs[name].outcome() == {"Complete"}, [runs[name].logs(pod) for pod in runs[name].get("pods")]


def test_a_mistyped_folder_fails_the_clone(runs):
    run = runs["mistyped"]
    assert run.outcome() == {"Failed"}
    assert "the checkout has no code/scr" in run.logs(run.get("pods")[0], "-c", "clone-src")
