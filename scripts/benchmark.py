"""Time mlmanifest against `helm template` on the same jobs, and print the table of docs/reference/performance.md.

Usage: python scripts/benchmark.py [--runs 7] [--shrink 1]

Needs Linux, git, and helm on PATH or in .tools/bin. The programs take turns, and their outputs are compared once for
each size. It takes about six minutes on two cores. `--shrink 10` tries it out on a tenth of the specs.
"""

import argparse
import compileall
import json
import os
import platform
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import mlmanifest
from control_plane import find_program
from mlmanifest.diagnostics import Source
from mlmanifest.documents.yaml_writer import write_yaml
from mlmanifest.pipeline.emit.manifest import parse_objects
from mlmanifest.resources import template_text

SCRIPTS = Path(__file__).resolve().parent
MLMANIFEST = str(Path(sys.executable).parent / "mlmanifest")


def submarine_spec(number: int) -> dict[str, Any]:
    return {
        "meta": {
            "name": f"experiment-{number:05}",
            "namespace": "research",
            "framework": "PyTorch",
            "cmd": f"python /opt/train.py --seed {number} --lr 0.00{number % 9 + 1}",
            "envVars": {"RUN_GROUP": f"group-{number % 17}", "SEED": str(number)},
        },
        "environment": {"image": f"registry.example.com/train:1.{number % 23}"},
        "spec": {
            "Master": {"replicas": 1, "resources": f"cpu={number % 4 + 1},memory={number % 8 + 1}Gi"},
            "Worker": {"replicas": number % 5 + 1, "resources": f"cpu=4,memory={number % 16 + 1}Gi,nvidia.com/gpu=1"},
        },
    }


def submarine_values(number: int, name: str) -> dict[str, Any]:
    """Return what a Helm user would write for a Submarine job. It is handed the hashed name for free."""
    written = submarine_spec(number)
    roles = {}
    for role, task in written["spec"].items():
        amounts = dict(item.split("=") for item in task["resources"].split(","))
        memory = int(amounts["memory"].removesuffix("Gi"))
        roles[role] = {
            "replicas": task["replicas"],
            "cpu": amounts["cpu"],
            "memoryGi": memory,
            "gpus": int("nvidia.com/gpu" in amounts),
        }
    meta = written["meta"]
    return {
        "name": name,
        "stem": meta["name"],
        "image": written["environment"]["image"],
        "command": meta["cmd"].split(),
        "env": meta["envVars"],
        "roles": roles,
    }


def experiment(number: int) -> dict[str, Any]:
    return {
        "apiVersion": "mlmanifest.dev/v1",
        "kind": "Experiment",
        "name": f"experiment-{number:05}",
        "namespace": "research",
        "image": f"registry.example.com/train:1.{number % 23}",
        "command": f"torchrun /opt/train.py --seed {number} --lr 0.00{number % 9 + 1}",
        "nodes": number % 5 + 3,  # a single Worker gets other variables, which the chart does not write
        "gpus": number % 2 + 1,
        "cpu": number % 4 + 1,
        "memory": f"{number % 16 + 1}Gi",
        "env": {"RUN_GROUP": f"group-{number % 17}", "SEED": str(number)},
    }


def experiment_values(number: int, name: str) -> dict[str, Any]:
    """Return what a Helm user would write for an Experiment. It is handed the hashed name for free."""
    written = experiment(number)
    same = {key: written[key] for key in ("image", "nodes", "gpus", "cpu", "memory", "env")}
    return {"name": name, "stem": written["name"], "command": written["command"].split(), **same}


class Format(NamedTuple):
    """A format of specs, with the chart that makes the same objects."""

    noun: str
    suffix: str
    text: Callable[[int], str]
    chart: str
    values: Callable[[int, str], dict[str, Any]]


SUBMARINE = Format(
    "spec", ".json", lambda number: json.dumps(submarine_spec(number), indent=2), "benchmark_chart", submarine_values
)
EXPERIMENT = Format(
    "Experiment",
    ".yaml",
    lambda number: write_yaml(experiment(number)),
    "benchmark_experiment_chart",
    experiment_values,
)


def objects_of(command: list[str]) -> dict[str, Any]:
    text = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    return {item["metadata"]["name"]: item for item in parse_objects(Source("output", text))}


def seconds(command: list[str], status: int = 0) -> float:
    start = time.perf_counter()
    found = subprocess.run(command, check=False, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode
    if found != status:
        sys.exit(f"{shlex.join(command)} ended with {found}, not {status}")
    return time.perf_counter() - start


def resident_kib(pid: int) -> int:
    """Return the memory of a process and its children. Shared pages count once for each, so this errs high."""
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return own + sum(resident_kib(int(child)) for child in children)
    return 0


def peak_megabytes(command: list[str]) -> float:
    """Run a command, and return the most memory that two samples in a row show.

    One sample would not do: for an instant, a child such as git has all of its parent's memory.
    """
    peak = last = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            now = resident_kib(process.pid)
            peak, last = max(peak, min(last, now)), now
            time.sleep(0.01)
    return peak * 1024 / 1e6


class Project:
    """A repository of specs. It is the working directory from its making on, and has a cache of its own."""

    def __init__(self, home: Path, size: int, form: Format = SUBMARINE) -> None:
        self.size, self.form, self.edits, self.cache = size, form, 0, home / "cache"
        (home / "project/specs").mkdir(parents=True)
        os.chdir(home / "project")
        os.environ["XDG_CACHE_HOME"] = str(self.cache)
        subprocess.run(["git", "init", "--quiet"], check=True)
        Path("mlmanifest.yaml").write_text("outputs: [{paths: [specs], dir: deploy}]\n")
        for number in range(size):
            Path(f"specs/{number:05}{form.suffix}").write_text(form.text(number))

    def helm_command(self, helm: str) -> list[str]:
        command = [helm, "template", "jobs", str(SCRIPTS / self.form.chart), "--values", "values.json"]
        ours = objects_of([MLMANIFEST, "render", "specs"])
        names = sorted(name for name in ours if name.startswith("experiment-"))
        scripts = {suffix: template_text(f"scripts/gang.{suffix}") for suffix in ("sh", "py")}
        scripts["last_words"] = template_text("scripts/last_words.py")
        jobs = [self.form.values(*pair) for pair in enumerate(names)]
        Path("values.json").write_text(json.dumps({"jobs": jobs, "scripts": scripts}))
        if objects_of(command) != ours:
            sys.exit("the chart and mlmanifest emit different objects, so their times cannot be compared")
        return command

    def cold(self, *arguments: str) -> list[str]:
        shutil.rmtree(self.cache, ignore_errors=True)
        shutil.rmtree("deploy", ignore_errors=True)
        return [MLMANIFEST, *arguments]

    def after_an_edit(self, command: str) -> float:
        """Return the time of a command after an edit of a Submarine spec that the cache has never seen."""
        self.edits += 1
        edited = submarine_spec(0)
        edited["meta"]["cmd"] += f" --edit {self.edits}"
        Path("specs/00000.json").write_text(json.dumps(edited, indent=2))
        return seconds([MLMANIFEST, command], status=int(command == "check"))


def medians(runs: int, *timers: Callable[[], float]) -> list[float]:
    """Return the median time of each timer. They take turns, so that all meet the same load."""
    rounds = [[timer() for timer in timers] for _ in range(runs)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def show(what: str, ours: float, beside: str, theirs: float) -> None:
    print(f"| {what} | {ours:.2f} s | {beside} | {theirs:.2f} s | {ours / theirs:.2f} |", flush=True)


def time_cold(project: Project, helm: str, runs: int) -> None:
    command, form = project.helm_command(helm), project.form
    if project.size == 1:
        what, path = f"one {form.noun}", f"specs/00000{form.suffix}"
    else:
        what, path = f"{project.size:,} {form.noun}s", "specs"
    ours, theirs = medians(runs, lambda: seconds(project.cold("render", path)), lambda: seconds(command))
    show(f"Printing {what}, cold", ours, "Helm", theirs)


def time_edits(project: Project, helm: str, runs: int) -> tuple[float, float]:
    """Print the rows for one edit, and return the times of a first `render` and of `check`."""
    command = project.helm_command(helm)
    (first,) = medians(min(runs, 3), lambda: seconds(project.cold("render")))
    timers = (partial(project.after_an_edit, name) for name in ("check", "plan", "render"))
    check, plan, render, theirs = medians(runs, *timers, lambda: seconds(command))
    edit = f"after one edit among {project.size:,}"
    show(f"`check` {edit}", check, "Helm", theirs)
    show(f"`render` {edit}", render, "Helm", theirs)
    show(f"`plan` {edit}", plan, "`check`", check)
    return first, check


def time_growth(project: Project, runs: int, small_first: float, small_check: float) -> None:
    cold_memory = peak_megabytes(project.cold("render"))
    first = seconds(project.cold("render"))
    (check,) = medians(min(runs, 3), partial(project.after_an_edit, "check"))
    size, tenth = f"{project.size:,}", f"{project.size // 10:,} specs"
    show(f"The first `render` of {size} specs", first, tenth, small_first)
    show(f"`check` after one edit among {size}", check, tenth, small_check)
    stored = sum(path.stat().st_size for path in project.cache.rglob("*.entries")) / 1e6
    warm_memory = peak_megabytes([MLMANIFEST, "check"])
    print(
        f"\nAt {size} specs the first `render` needs {cold_memory:,.0f} MB of memory and `check` {warm_memory:,.0f} MB."
        f"\nTheir cache takes {stored:,.0f} MB."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--shrink", type=int, default=1, choices=[1, 10, 100])
    arguments = parser.parse_args()
    runs, thousand = arguments.runs, 1000 // arguments.shrink
    # An installer compiles the modules; an editable install may not have.
    compileall.compile_dir(mlmanifest.__path__[0], quiet=1)
    helm = os.path.abspath(find_program("helm") or sys.exit("helm is not installed; conda-forge has kubernetes-helm"))
    version = subprocess.run([helm, "version", "--short"], check=True, capture_output=True, text=True).stdout.strip()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, Helm {version}\n")
    print("| Run | Time | Beside | Its time | Ratio |\n| --- | ---: | --- | ---: | ---: |")
    with tempfile.TemporaryDirectory() as home:
        for form in (EXPERIMENT, SUBMARINE):
            time_cold(Project(Path(home, form.noun, "one"), 1, form), helm, 3 * runs)
            time_cold(Project(Path(home, form.noun, "some"), thousand, form), helm, runs)
        small = time_edits(Project(Path(home, "many"), 3 * thousand), helm, runs)
        time_growth(Project(Path(home, "most"), 30 * thousand), runs, *small)


if __name__ == "__main__":
    main()
