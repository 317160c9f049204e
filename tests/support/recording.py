"""Recording what the real controllers say of a run, for `tests/dumps`. It happens only if TESTBED_RECORD is set."""

import json
import os
import re

from harness import ROOT

DUMPS = ROOT / "tests/dumps"
_BULK = (
    *("managedFields", "kubectl.kubernetes.io/last-applied-configuration", "command", "args", "env", "volumeMounts"),
    *("volumes", "containerID", "imageID", "allocatedResources", "hostIPs", "podIPs", "lastProbeTime", "dnsPolicy"),
    *("terminationMessagePath", "terminationMessagePolicy", "observedGeneration", "livenessProbe", "readinessProbe"),
)
_LONGEST = 400
_SITE = re.compile(r"[\w./-]*/(?:site-packages|python/bin)/")


def _trimmed(node):
    """Leave out long texts but for last words, and the fields that say nothing of a run's state."""
    if isinstance(node, dict):
        return {
            key: _SITE.sub("/site-packages/", value) if key == "message" and "exitCode" in node else _trimmed(value)
            for key, value in node.items()
            if key not in _BULK
        }
    if isinstance(node, list):
        return list(map(_trimmed, node))
    return node.partition("\n")[0][:_LONGEST] if isinstance(node, str) and len(node) > _LONGEST else node


def record(run, state, moment):
    """Save a dump whose name says that the run is in that state, as the test has just seen for itself."""
    if not os.environ.get("TESTBED_RECORD"):
        return
    found = list(run.dump())
    items = {item["metadata"]["uid"]: item for item in found if item["kind"] != "Event"}
    events = [item for item in found if item["kind"] == "Event" and item["involvedObject"].get("uid") in items]
    latest = {(item["involvedObject"]["kind"], item["reason"]): item for item in events}
    lines = ",\n".join(json.dumps(_trimmed(item), sort_keys=True) for item in (*items.values(), *latest.values()))
    DUMPS.mkdir(exist_ok=True)
    text = f'{{"apiVersion": "v1", "items": [\n{lines}\n], "kind": "List", "metadata": {{"resourceVersion": ""}}}}\n'
    (DUMPS / f"{run.kind.lower()}.{state}.{moment}.json").write_text(text)
