"""The real Kueue's verdict on each generated case. With TESTBED_RECORD set, it is saved for CI to replay."""

import json
import os
import time

import operators
from harness import load
from mlmanifest.kube.quantity import amount
from node import kubectl, until
from quota_cases import KUEUE_SEEDS, KUEUE_VERDICTS, kueue_case
from quota_objects import resource_quota

AT_ONCE = 100


def send(verb, objects, *flags):
    kubectl(verb, "-f", "-", *flags, stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))


def verdict_of(case, workload):
    status = workload["status"]
    if admission := status.get("admission"):
        counts = {item["name"]: item["count"] for item in workload["spec"]["podSets"]}
        sets = admission["podSetAssignments"]
        is_whole = all(item["count"] == counts[item["name"]] for item in sets)
        amounts = [item.get("resourceUsage", {}) for item in sets] if is_whole else None
    else:
        amounts = [item.get("resources", {}) for item in status.get("resourceRequests", ())] or None
    demand = amounts and sorted(
        sorted([name, amount(size).nanos] for name, size in own.items() if name != "pods" and size != "0")
        for own in amounts
    )
    return {"case": case.name, "digest": case.digest, "admitted": bool(admission), "demand": demand}


def verdicts_on(cases, folder):
    """Apply some cases, and return Kueue's verdicts once they have stood for a while."""
    # No pod is wanted, and Kueue does not look at this quota.
    send(
        "create",
        [
            *(item for case in cases for item in case.objects),
            *(resource_quota({"pods": 0}, case.name) for case in cases),
        ],
    )
    jobs = [item for case in cases for item in load(case.compiled(folder, with_quotas=False).result.text)]
    send("create", jobs)

    def verdicts():
        found = {
            item["metadata"]["namespace"]: item
            for item in json.loads(kubectl("get", "workloads", "-A", "-o=json"))["items"]
        }
        judged = [case for case in cases if "QuotaReserved" in json.dumps(found.get(case.name, {}).get("status"))]
        return [verdict_of(case, found[case.name]) for case in judged]

    def settled():
        first = verdicts()
        time.sleep(10)
        return len(first) == len(cases) and first == verdicts() and first

    found = until(settled, lambda: kubectl("get", "workloads", "-A"))
    send(
        "delete",
        [*jobs, *(item for case in cases for item in case.objects if item["kind"] != "Namespace")],
        "--wait=false",
    )
    return found


def test_the_recorded_verdicts_are_those_of_the_real_kueue(node, tmp_path):
    operators.need("kueue", "jobset", "trainer", "training-operator", "kuberay")
    cases = list(map(kueue_case, KUEUE_SEEDS))
    found = [
        item
        for start in range(0, len(cases), AT_ONCE)
        for item in verdicts_on(cases[start : start + AT_ONCE], tmp_path)
    ]
    if os.environ.get("TESTBED_RECORD"):
        KUEUE_VERDICTS.write_text("".join(json.dumps(item, separators=(",", ":")) + "\n" for item in found))
    recorded = map(json.loads, KUEUE_VERDICTS.read_text().splitlines())
    assert [item["admitted"] for item in found] == [item["admitted"] for item in recorded]
