"""The first pass reads each job once."""

import pytest

from harness import compiled
from mlmanifest.pipeline.read.experiment import reader


@pytest.mark.parametrize(
    ("command", "readings"), [("python a.py {{seed}}", 1), ("python a.py {{seed}} {{run.name}}", 2)]
)
def test_a_job_is_read_once_or_twice_if_its_text_needs_its_name(command, readings, monkeypatch):
    names = []

    def counting(document, written, context, files, name, workload=reader.Workload):
        names.append(name)
        return workload(document, written, context, files, name)

    monkeypatch.setattr(reader, "Workload", counting)
    spec = {"apiVersion": "mlmanifest.dev/v1", "kind": "Experiment", "name": "a", "image": "example.com/a:1"}
    assert compiled(spec | {"command": command, "sweep": {"seed": [1, 2, 3]}}).ok
    assert len(names) == 3 * readings
