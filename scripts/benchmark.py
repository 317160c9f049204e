"""Time mlmanifest against `helm template` on the same jobs.

Usage: python scripts/benchmark.py [--sizes 1,100,1000,10000] [--runs 15]

Needs helm on PATH or in .tools/bin. The programs take turns, and their outputs are compared once for each
size. Memory is the peak of the whole process tree, sampled in a separate run (Linux only).
"""

import argparse
import compileall
import json
import os
import platform
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import mlmanifest
from control_plane import find_program
from mlmanifest.diagnostics import Source
from mlmanifest.pipeline.emit.manifest import parse_objects

CHART = Path(__file__).parent / "benchmark_chart"
MLMANIFEST = str(Path(sys.executable).parent / "mlmanifest")


def spec(number: int) -> dict[str, Any]:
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


def helm_values(number: int, name: str) -> dict[str, Any]:
    """What a Helm user would write for the same job. It is handed the hashed name for free."""
    written = spec(number)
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


def objects_of(command: list[str]) -> dict[str, Any]:
    text = subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout
    return {item["metadata"]["name"]: item for item in parse_objects(Source("output", text))}


def prepare(size: int, home: Path, helm: str) -> dict[str, list[str]]:
    specs, out = home / "specs", str(home / "out")
    specs.mkdir(parents=True)
    for number in range(size):
        (specs / f"{number:05}.json").write_text(json.dumps(spec(number), indent=2))
    commands = {
        "render": [MLMANIFEST, "render", str(specs)],
        "helm": [helm, "template", "jobs", str(CHART), "--values", str(home / "values.json")],
        "check": [MLMANIFEST, "check", str(specs), "-o", out],
    }
    ours = objects_of(commands["render"])
    names = sorted(name for name in ours if name.startswith("experiment-"))
    (home / "values.json").write_text(json.dumps({"jobs": [helm_values(*pair) for pair in enumerate(names)]}))
    if objects_of(commands["helm"]) != ours:
        sys.exit("the chart and mlmanifest emit different objects, so their times cannot be compared")
    subprocess.run([*commands["render"], "-o", out], check=True, capture_output=True)
    return commands


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.perf_counter() - start


def resident_kib(pid: int) -> int:
    """Of a process and its children. Pages that they share count once for each, so this errs high."""
    with suppress(OSError, IndexError):
        own = int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return own + sum(resident_kib(int(child)) for child in children)
    return 0


def peak_megabytes(command: list[str]) -> float:
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, resident_kib(process.pid))
            time.sleep(0.002)
    return peak * 1024 / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", default="1,100,1000,10000")
    parser.add_argument("--runs", type=int, default=15)
    arguments = parser.parse_args()
    # An installer compiles the modules; an editable install may not have.
    compileall.compile_dir(mlmanifest.__path__[0], quiet=1)
    helm = find_program("helm") or sys.exit("helm is not installed; conda-forge has it as kubernetes-helm")
    version = subprocess.run([helm, "version", "--short"], check=True, capture_output=True, text=True).stdout.strip()
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, Helm {version}")
    print(f"Medians of {arguments.runs} runs\n")
    print(
        "| Specs | render | Helm | render / Helm | check / render | render, memory | Helm, memory |\n"
        + "|---:" * 7
        + "|"
    )
    with tempfile.TemporaryDirectory() as home:
        for size in map(int, arguments.sizes.split(",")):
            commands = prepare(size, Path(home) / str(size), helm)
            rounds = [{name: seconds(command) for name, command in commands.items()} for _ in range(arguments.runs)]
            ours, theirs, check = (statistics.median(times[name] for times in rounds) for name in commands)
            memory = " | ".join(f"{peak_megabytes(commands[name]):.0f} MB" for name in ("render", "helm"))
            print(
                f"| {size:,} | {ours:.3f} s | {theirs:.3f} s | {ours / theirs:.2f} | {check / ours:.2f} | {memory} |",
                flush=True,
            )
            shutil.rmtree(Path(home) / str(size))


if __name__ == "__main__":
    main()
