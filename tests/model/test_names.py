"""A job's name changes exactly when the job should run again. The golden cases pin the names themselves."""

import os
import re
import sys

import pytest

from harness import (
    ROOT,
    TARGETS,
    compiled,
    container_of,
    env_of,
    experiment,
    kubeflow,
    mlapp,
    one,
    rendered,
    role,
    run_names,
    shell,
)


@pytest.mark.parametrize(
    "options",
    [
        {"run": 2},
        {"image": "other"},
        {"env": {"A": "1"}},
        {"gpu": "nvidia"},
        {"gpus": 2},
        {"memory": "9Gi"},
        {"shm": "1Gi"},
        {"secrets": {"A": {"name": "s"}}},
        {"mounts": {"/d": {"claim": "c"}}},
        {"pod": {"spec": {"hostIPC": True}}},
        {"roles": {"worker": {"env": {"A": "1"}}}},
    ],
)
@pytest.mark.parametrize(
    "spec", [experiment(), mlapp(role()), {"entrypoint": "x", "x-mlmanifest": {"ray": {"workers": 1}}}]
)
def test_options_that_rename(spec, options):
    assert run_names(spec, options=options) != run_names(spec)


@pytest.mark.parametrize(
    "settings",
    [
        *(
            {"options": option}
            for option in (
                {"run": 1},
                {"queue": "q"},
                {"priority": "p"},
                {"retries": 9},
                {"deadline": "1h"},
                {"labels": {"a": "b"}},
                {"env": {}},
                {"rdma": False},
            )
        ),
        *({"target": target} for target in TARGETS),
        {"profile": "gke"},
        {"namespace": "other"},
    ],
)
@pytest.mark.parametrize("spec", [experiment(), mlapp(role(), role("ps")), {"entrypoint": "x"}])
def test_what_renames_nothing(spec, settings):
    assert run_names(spec, **settings) == run_names(spec)


def test_each_edit_of_a_spec_gives_another_name():
    volumes = [{"name": "v", "clusterStorage": "s"}]
    specs = [
        *(
            experiment(),
            experiment(cmd="x"),
            experiment(env={"A": ""}),
            experiment(env={"A": "1"}),
            experiment(framework="XGBoost"),
        ),
        *(experiment(roles={"Master": {"resources": text}}) for text in ("cpu=1", "cpu=2")),
        experiment() | {"code": {"url": "https://h/r"}},
        *(
            mlapp(role(**edit), volumes=volumes)
            for edit in ({}, {"replicas": 2}, {"args": "x"}, {"workDir": "/"}, {"image": "i"}, {"port": 1})
        ),
        *(
            mlapp(role(volumes=[{"name": "v", **edit}]), volumes=volumes)
            for edit in ({}, {"subPath": "x"}, {"mountPath": "/x"}, {"readOnly": True})
        ),
        *(
            mlapp(role(volumes=[{"name": "v"}]), volumes=[{"name": "v", **source}])
            for source in (
                {"clusterStorage": "t"},
                {"emptyDir": {}},
                {"gitRepo": {"repository": "https://h/r"}},
                {"gitRepo": {"repository": "https://h/r", "revision": "a"}},
            )
        ),
    ]
    assert len({run_names(spec)[0] for spec in specs}) == len(specs)


def test_spelling_out_a_default_renames_nothing():
    verbose = role(
        labels={"a": "b"},
        maxRestartCount=2,
        is_permanent=False,
        env=[],
        args="",
        resources={"accelerators": {"gpu": 0}, "limits": {"cpu": "1000m"}},
    )
    assert run_names(mlapp(verbose, uix=[role("ui")])) == run_names(mlapp(role(resources={"limits": {"cpu": 1}})))


def test_build_id_differs_between_runs():
    ids = [env_of(container_of(mlapp(role()), options={"run": run}))["BUILD_ID"] for run in (1, 2)]
    assert all(map(str.isdecimal, ids))
    assert ids[0] != ids[1]


def test_an_imported_job_gets_a_hash_only_on_request():
    assert one(rendered(kubeflow(), options={"env": {"A": "1"}}), "PyTorchJob")["metadata"] == {"name": "old"}
    assert re.fullmatch("old-[0-9a-f]{8}", run_names(kubeflow(), options={"run": 1})[0])


@pytest.mark.parametrize("target", TARGETS)
def test_long_names_leave_room_for_every_derived_name(target, cluster):
    long = mlapp(role("r" * 60, replicas=120, port=1), role("s" * 60), uix=[role("u" * 60, ports=[{"port": 1}])])
    long["metadata"]["name"] = "a" * 80
    for spec in (long, experiment("e" * 99, roles={"Master": {}, "Worker": {"replicas": 1000, "cmd": "x"}})):
        result = compiled(spec, target=target)
        assert result.ok, result.diagnostics
        assert cluster.rejections(result.text) == []
    assert run_names(experiment("e" * 99)) != run_names(experiment("e" * 100))


def test_the_same_bytes_under_any_hash_seed_locale_directory_and_argument_order(tmp_path):
    paths = [ROOT / "examples" / name for name in ("mlapp.yaml", "mnist.yaml", "ray-job.json")] + [
        ROOT / "golden/mlapp-chart/spec"
    ]
    outputs = set()
    for seed, locale, directory, order in (
        ("1", "C", ROOT, 1),
        ("2", "C.UTF-8", tmp_path, -1),
        ("3", "tr_TR.ISO-8859-9", ROOT / "golden", -1),
    ):
        env = os.environ | {
            "PYTHONHASHSEED": seed,
            "LC_ALL": locale,
            "PYTHONCOERCECLOCALE": "0",
            "PYTHONIOENCODING": "ascii",
            "TZ": f"UTC+{seed}",
        }
        arguments = [os.path.relpath(path, directory) for path in paths[::order]]
        outputs.add(
            shell(
                sys.executable,
                "-m",
                "mlmanifest",
                "render",
                *arguments,
                "--set",
                "env.NOTE=caf\xe9",
                cwd=directory,
                env=env,
            ).stdout
        )
    assert len(outputs) == 1
    assert "caf\xe9" in outputs.pop()
