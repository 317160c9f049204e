"""A day in the life of a repository, against the real API server."""

import json
import os

from harness import cli, experiment, mlapp, role, save


def test_only_an_edit_starts_a_run(project, cluster):
    def sync():
        assert cli("render").exit_code == 0
        done = cluster.kubectl("apply", "-k", "deploy")
        assert done.returncode == 0, done.stderr
        return [line for line in done.stdout.splitlines() if not line.endswith("unchanged")]

    def created():
        return [line for line in sync() if line.endswith("created")]

    cluster.namespace("lab")
    tasks = [{"name": name, "resources": [role(), role("ps")]} for name in ("first", "second")]
    save(
        "specs/app.yaml",
        mlapp(tasks=tasks[:1], uix=[role("ui", ports=[{"port": 80}], resources={"limits": {"cpu": "1000m"}})]),
    )
    assert len(created()) == 6
    assert sync() == []

    save("specs/a.yaml", experiment("a", cmd="python other.py"))
    (line,) = sync()
    assert line.startswith("pytorchjob.kubeflow.org/a-")
    assert line.endswith("created")

    os.remove("specs/b.yaml")
    save("specs/renamed.json", json.dumps(experiment("b"), sort_keys=True).replace("cpu=1,", "cpu=1000m, "))
    assert sync() == []

    save("specs/app.yaml", mlapp(tasks=tasks, options={"tasks": "all"}))
    assert [line.split("-")[1] for line in sync()] == ["second"]

    save("specs/a.yaml", experiment("a", cmd="python other.py", queue="other"))
    assert created() == []

    save("profile.yaml", {"extends": "gke", "namespace": "lab", "defaultGpu": "l4", "labels": {"a": "b"}})
    assert created() == []

    save("profile.yaml", {"namespace": cluster.namespace("lab-2")})
    assert "--restart" in cli("render").stderr
    assert cli("render", "--restart").exit_code == 0
    assert len(created()) == 5
