"""Running retire, cancel and rerun in a project, and seeing which runs they changed."""

import re
from pathlib import Path

import yaml

import workflows
from dumps import condition, save_dump
from harness import cli, files_in, load, own, save

STATUSES = {
    "Job": {"finished": condition("Complete"), "failed": condition("Failed"), "running": {"ready": 1}},
    "Workflow": {
        "finished": {"phase": "Succeeded"},
        "failed": {"phase": "Failed"},
        "running": {"phase": "Running", "nodes": {"n": {"templateName": "watch-job"}}},
        "waiting": {"phase": "Running"},
    },
}


def runs(directory="deploy"):
    """The name of each job's run. The last object of a job's file has it."""
    files = sorted(Path(directory, "jobs").glob("*.yaml"))
    return {path.stem: re.findall(r"(?m)^  name: (\S+)", path.read_text())[-1] for path in files}


def changed(old):
    """The jobs whose runs have started, left or been replaced."""
    return sorted({job for job, _ in old.items() ^ runs().items()})


def succeeds(*arguments):
    result = cli(*arguments)
    assert result.exit_code == 0, result.stderr
    assert (checked := cli("check")).exit_code == 0, checked.stdout
    return result


def refuses(code, *arguments):
    before = files_in(".")
    result = cli(*arguments)
    assert (result.exit_code, code in result.stderr) == (2, True), result.stderr
    assert files_in(".") == before
    return result.stderr


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def gathered_sweep(folder, values=(1, 2, 3), when="ended"):
    """A project that prepares, trains and evaluates for each value, and then gathers."""
    save("mlmanifest.yaml", {"outputs": [{"paths": ["specs"], "profile": "profile.yaml", "dir": "deploy"}]})
    workflows.profile(folder, target="batch")
    steps = {
        "prepare": {"command": "python prepare.py"},
        "train": {"after": ["prepare"], "command": "python train.py {{n}} {{steps.prepare.run}}"},
        "eval": {"after": ["train"], "command": "python eval.py {{steps.train.run}}"},
    }
    sweep = own(name="s", command=None, sweep={"n": list(values)}, steps=steps)
    best = own(name="best", command="python best.py", after=[{"job": "eval", "when": when}])
    save("specs/s.yaml", yaml.safe_dump_all([sweep, best], sort_keys=False))
    succeeds("render")
    return runs()


def dump_with(others, **states):
    """Save a dump in which the jobs, with `_` for `-`, have these states, and all others have one."""
    items = []
    for job in runs():
        item = load(Path(f"deploy/jobs/{job}.yaml").read_text())[-1]
        items.append(item | {"status": STATUSES[item["kind"]][states.get(job.replace("-", "_"), others)]})
    return save_dump(items)
