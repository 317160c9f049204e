"""Looking at a rendered directory as a sync would."""

import json
from pathlib import Path

from harness import cli, files_in, load

RUN = "mlmanifest.dev/run"


def listed_objects(directory):
    """What the directory's kustomization lists. It fails if a file is absent, cut, or listed twice."""
    (kustomization,) = load(Path(directory, "kustomization.yaml").read_text())
    files = kustomization["resources"] or []
    assert len(files) == len(set(files))
    assert all(Path(directory, file).is_file() for file in kustomization["configurations"])
    objects = [item for file in files for item in load(Path(directory, file).read_text())]
    assert all(item.keys() & {"spec", "data", "binaryData", "rules", "subjects"} for item in objects)
    return objects


def runs_in(directory):
    return {item["metadata"].get("labels", {}).get(RUN) for item in listed_objects(directory)} - {None}


def refused(code, *arguments):
    before = files_in("deploy")
    result = cli(*arguments)
    assert (result.exit_code, result.stdout, files_in("deploy")) == (2, "", before)
    assert code in result.stderr
    return result.stderr


def plan(*flags):
    (found,) = json.loads(cli("plan", "--format", "json", *flags).stdout)["plans"]
    return found
