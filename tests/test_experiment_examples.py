"""Each example of an Experiment renders without a warning, and its programs are valid Python."""

import pytest

from harness import ROOT, cli, load

EXAMPLES = ROOT / "examples/experiments"
NAMES = sorted(path.name for path in EXAMPLES.iterdir() if path.is_dir())
PROGRAMS = sorted(path.relative_to(EXAMPLES).as_posix() for path in EXAMPLES.rglob("*.py"))


@pytest.mark.parametrize("name", NAMES)
def test_an_example_renders_strictly(name):
    target = [] if name == "mpi" else ["--target", "jobset"]
    profile = ["--profile", "gke"] * (name == "tpu")
    result = cli("render", EXAMPLES / name / "experiment.yaml", "--strict", *target, *profile)
    assert result.exit_code == 0, result.stderr
    assert {item["kind"] for item in load(result.stdout)} & {
        "JobSet",
        "RayJob",
        "MPIJob",
        "Deployment",
        "Job",
        "LeaderWorkerSet",
    }


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_program_compiles(program):
    assert compile((EXAMPLES / program).read_bytes(), program, "exec")


def test_the_readme_lists_every_example():
    readme = (EXAMPLES / "README.md").read_text(encoding="utf-8")
    assert [name for name in NAMES if f"({name}/experiment.yaml)" not in readme] == []


def test_the_examples_of_steps_render_strictly():
    folder = ROOT / "examples/steps"
    result = cli("render", folder, "--profile", folder / "cluster.yaml", "--strict")
    assert result.exit_code == 0, result.stderr
    kinds = [item["kind"] for item in load(result.stdout)]
    assert [kinds.count(kind) for kind in ("JobSet", "Workflow", "CronJob")] == [2, 6, 1]
