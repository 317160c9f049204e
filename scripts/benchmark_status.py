"""Time `mlmanifest status` on a project and a dump of each size, and print the table of docs/reference/performance.md.

Usage: python scripts/benchmark_status.py [--runs 3] [--shrink 1]

Needs Linux, git, and 3 GB in the temporary folder. It takes about five minutes on two cores.
"""

import argparse
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmark import EXPERIMENT, MLMANIFEST, Project, experiment, medians, peak_megabytes, seconds
from mlmanifest.diagnostics import Source
from mlmanifest.documents.yaml_writer import write_yaml
from mlmanifest.pipeline.emit.manifest import parse_objects

PODS_OF_A_RUN = 8
NOON = "2026-05-01T12:00:00Z"
FORMAT = EXPERIMENT._replace(
    text=lambda number: write_yaml(experiment(number) | {"nodes": PODS_OF_A_RUN, "target": "batch"})
)
STATUS = [MLMANIFEST, "status", "--live", "../live.json"]


def as_live(job: dict[str, Any], *, has_failed: bool) -> Iterator[dict[str, Any]]:
    """Yield a Job with its pods, each with the whole spec of its template, and an event for each."""
    name, template = job["metadata"]["name"], job["spec"]["template"]
    usual = {"namespace": "research", "creationTimestamp": NOON}
    status = {"conditions": [{"type": "Failed", "status": "True"}]} if has_failed else {"ready": PODS_OF_A_RUN}
    yield job | {"metadata": job["metadata"] | usual | {"uid": name}, "status": status}
    for rank in range(PODS_OF_A_RUN):
        pod, labels = f"{name}-{rank}", {"batch.kubernetes.io/job-completion-index": str(rank)}
        ended = {"exitCode": 137, "reason": "Error" if rank else "OOMKilled", "message": "a line of the log\n" * 80}
        metadata = {"name": pod, "uid": pod, "ownerReferences": [{"kind": "Job", "name": name, "uid": name}]}
        yield {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": usual | metadata | {"labels": template["metadata"]["labels"] | labels},
            "spec": template["spec"] | {"nodeName": f"node-{rank}"},
            "status": {
                "phase": "Failed" if has_failed else "Running",
                "conditions": [{"type": "Ready", "status": str(not has_failed)}],
                "containerStatuses": [
                    {"name": "main", "state": {"terminated": ended} if has_failed else {"running": {}}}
                ],
            },
        }
        about = {"kind": "Pod", "name": pod, "uid": pod}
        fields = {"involvedObject": about, "reason": "Started", "message": "Started container main"}
        yield {"apiVersion": "v1", "kind": "Event", "metadata": usual | {"name": f"{pod}.1"}, **fields}


def write_dump(path: Path) -> None:
    """Write what kubectl would print for the rendered jobs, of which every tenth has run out of memory."""
    with path.open("w") as dump:
        dump.write('{"apiVersion": "v1", "items": [')
        separator = "\n"
        for number, file in enumerate(sorted(Path("deploy/jobs").iterdir())):
            (job,) = (item for item in parse_objects(Source(file.name, file.read_text())) if item["kind"] == "Job")
            for item in as_live(job, has_failed=number % 10 == 0):
                dump.write(separator + json.dumps(item, indent=4))
                separator = ",\n"
        dump.write('], "kind": "List"}\n')


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--shrink", type=int, default=1, choices=[1, 10, 100])
    arguments = parser.parse_args()
    print("| Runs | Pods | Dump | Time | Memory |\n| ---: | ---: | ---: | ---: | ---: |")
    for size in (1000 // arguments.shrink, 10_000 // arguments.shrink):
        with tempfile.TemporaryDirectory() as home:
            Project(Path(home), size, FORMAT)
            seconds([MLMANIFEST, "render"])
            write_dump(dump := Path(home, "live.json"))
            table = subprocess.run(STATUS, check=True, capture_output=True, text=True).stdout
            if table.count("rank 0 ran out of memory") != size // 10 or table.count(" 8/8 ") != size - size // 10:
                raise SystemExit("status does not show the runs of the dump")
            (time,) = medians(arguments.runs, lambda: seconds(STATUS))
            sizes = f"{size:,} | {size * PODS_OF_A_RUN:,} | {dump.stat().st_size / 1e6:,.0f} MB"
            print(f"| {sizes} | {time:.1f} s | {peak_megabytes(STATUS):,.0f} MB |", flush=True)


if __name__ == "__main__":
    main()
