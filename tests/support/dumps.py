"""What kubectl would print for the jobs of a directory."""

import json
from pathlib import Path

from harness import cli, load, save


def condition(kind, status="True"):
    return {"conditions": [{"type": kind, "status": status}]}


FINISHED, RUNNING = condition("Succeeded"), condition("Running")


def jobs_in(directory="deploy", **statuses):
    """The jobs whose names start with a key (`_` for `-`), each with that status."""
    objects = [item for path in sorted(Path(directory, "jobs").iterdir()) for item in load(path.read_text())]
    return [
        item | {"status": status}
        for start, status in statuses.items()
        for item in objects
        if item["kind"].endswith(("Job", "JobSet")) and item["metadata"]["name"].startswith(start.replace("_", "-"))
    ]


def listed(items):
    return {"apiVersion": "v1", "items": items, "kind": "List", "metadata": {"resourceVersion": ""}}


def save_dump(items, path="live.json"):
    return save(path, json.dumps(listed(items), indent=4))


def live_plans(*dumps):
    flags = [word for dump in dumps for word in ("--live", dump)]
    return json.loads(cli("plan", "--format", "json", *flags).stdout)["plans"]


def states(dump="live.json"):
    return [run["state"] for run in live_plans(dump)[0]["live"]["runs"]]
