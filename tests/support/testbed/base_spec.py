"""Amends the runtime spec on stdin, so that every container sees this machine's programs, read-only."""

import json
import os
import sys

spec = json.load(sys.stdin)
del spec["process"]["rlimits"]
spec["mounts"] = [mount for mount in spec["mounts"] if mount["destination"] != "/run"]
python = f"{os.environ['H']}/python"
for source, destination in (
    ("/usr", "/host/usr"),
    (sys.base_prefix, sys.base_prefix),
    (python, python),
    (f"{os.environ['HERE']}/programs", "/app"),
):
    if destination != "/usr":
        spec["mounts"].append({"source": source, "destination": destination, "type": "bind", "options": ["bind", "ro"]})
json.dump(spec, sys.stdout)
