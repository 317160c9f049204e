"""A stand-in for kubectl that logs its calls, and answers from `cluster.json` in the working directory."""

import json
import os
import signal
import sys
from pathlib import Path

cluster = json.loads(Path("cluster.json").read_text())
with Path("calls.log").open("a") as log:
    log.write(json.dumps(sys.argv[1:]) + "\n")
flags = dict(word.partition("=")[::2] for word in sys.argv[1:] if word.startswith("-"))
verb, *words = (word for word in sys.argv[1:] if not word.startswith("-"))
if verb == "config":
    print(f"{flags.get('--context', 'laptop')}\nown", end="")
elif "error" in cluster:
    sys.exit(cluster["error"])
elif verb == "api-resources":
    print("jobs.batch\npods\nevents\nservices\nconfigmaps")
elif verb == "get" and flags["-o"] == "json":
    kinds = {name.partition(".")[0] for name in words[0].split(",")}
    items = [item for item in cluster["items"] if f"{item['kind'].lower()}s" in kinds]
    if "--selector" in flags:
        items = [item for item in items if flags["--selector"] in item["metadata"].get("labels", {})]
    print(json.dumps({"apiVersion": "v1", "items": items, "kind": "List"}))
elif verb == "logs":
    print(f"the log of {words[0]}")
    Path("cluster.json").write_text(json.dumps(cluster | {"items": cluster.get("after_logs", cluster["items"])}))
elif verb == "create":
    item = json.load(sys.stdin)
    if item["kind"] == cluster.get("interrupts"):
        os.kill(os.getppid(), signal.SIGINT)
    if item["kind"] == cluster.get("refuses"):
        sys.exit("Error from server (Forbidden): the webhook denied the request")
    print(json.dumps(item | {"metadata": item["metadata"] | {"uid": "1"}}))
