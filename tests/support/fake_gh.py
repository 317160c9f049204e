"""Stands in for `gh api` on the comments of pull request 7, which it keeps in the file $COMMENTS."""

import argparse
import json
import os
import subprocess
from pathlib import Path

ISSUES, PAGE = "repos/lab/runs/issues", 30

parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("command", choices=["api"])
parser.add_argument("path")
parser.add_argument("--method", default="GET")
parser.add_argument("--field")
parser.add_argument("--jq")
parser.add_argument("--paginate", action="store_true")
parser.add_argument("--silent", action="store_true")
call = parser.parse_args()
assert os.environ["GH_TOKEN"]
store = Path(os.environ["COMMENTS"])
comments = json.loads(store.read_text())

if call.method == "GET":
    assert call.path == f"{ISSUES}/7/comments"
    for start in range(0, len(comments) if call.paginate else 1, PAGE):
        subprocess.run(["jq", "-r", call.jq], input=json.dumps(comments[start : start + PAGE]), text=True, check=True)
else:
    body = Path(call.field.removeprefix("body=@")).read_text(encoding="utf-8")
    assert len(body) <= 65536
    if call.method == "POST":
        assert call.path == f"{ISSUES}/7/comments"
        comments.append({"id": 1000 + len(comments), "user": {"login": "github-actions[bot]"}, "body": body})
    else:
        assert call.method == "PATCH"
        (comment,) = (item for item in comments if call.path == f"{ISSUES}/comments/{item['id']}")
        comment["body"] = body
    store.write_text(json.dumps(comments))
