"""Our verdicts on ResourceQuotas and LimitRanges, held against the real API server's on generated cases."""

import time
from collections import Counter

from harness import load
from mlmanifest.kube.quantity import amount
from mlmanifest.quotas.crowding import admitted
from mlmanifest.quotas.gate import Usage
from quota_cases import namespace_case
from quota_objects import NEVER, kube, limit_range, resource_quota, verdicts

SEEDS = range(400)
PATHS = {"Namespace": "/api/v1/namespaces", "RuntimeClass": "/apis/node.k8s.io/v1/runtimeclasses"}


def create(cluster, item):
    """Create an object. A quota gets the status that its controller, which is not running, would give it."""
    namespace = item["metadata"].get("namespace")
    path = PATHS.get(item["kind"]) or f"/api/v1/namespaces/{namespace}/{item['kind'].lower()}s"
    status, stored = cluster.plane.request("POST", path, item)
    assert status == 201, stored
    if item["kind"] == "ResourceQuota":
        hard = stored["spec"].get("hard", {})
        stored["status"] = {"hard": hard, "used": dict.fromkeys(hard, "0")}
        assert cluster.plane.request("PUT", f"{path}/{item['metadata']['name']}/status", stored)[0] == 200


def refusals_of_pods(cluster, job_set, namespace):
    """Create a JobSet's pods as its Jobs would, and return the server's complaints."""
    specs = [job["template"]["spec"] for job in job_set["spec"]["replicatedJobs"]]
    pods = [spec["template"]["spec"] for spec in specs for _ in range(spec["parallelism"])]
    answers = (
        cluster.plane.request("POST", f"/api/v1/namespaces/{namespace}/pods", kube("v1", "Pod", f"p{n}", spec=pod))
        for n, pod in enumerate(pods)
    )
    return [answer["message"] for status, answer in answers if status != 201]


def test_some_pod_is_refused_exactly_if_we_say_so_and_the_others_are_charged_alike(cluster, tmp_path):
    cases, wrong, counts = list(map(namespace_case, SEEDS)), [], Counter()
    for name in ("high", "low"):
        cluster.provide("/apis/scheduling.k8s.io/v1/priorityclasses", name, value=1)
    for item in (item for case in cases for item in case.objects):
        create(cluster, item)
    time.sleep(2)  # for the admission plugins to learn of the last statuses
    for case in cases:
        (job_set,) = load(case.compiled(tmp_path, with_quotas=False).result.text)
        real, compilation = refusals_of_pods(cluster, job_set, case.name), case.compiled(tmp_path)
        ours = [item.message for item in compilation.result.diagnostics if item.code in NEVER]
        counts["refused" if real else "admitted"] += 1
        if bool(real) != bool(ours):
            wrong.append((case.name, real[:1], ours))
        elif not real and compilation.asks:
            charged = admitted(compilation.asks[0].ask, compilation.quotas, Usage())
            quotas = cluster.get(f"/api/v1/namespaces/{case.name}/resourcequotas")["items"]
            used = {
                (f"{case.name}/{item['metadata']['name']}", name): amount(size).nanos
                for item in quotas
                for name, size in item["status"].get("used", {}).items()
                if size != "0"
            }
            counts["charged"] += bool(used)
            if used != {(account.name, account.resource): size for account, size in charged.items()}:
                wrong.append((case.name, used, charged))
        cluster.plane.request("DELETE", f"/api/v1/namespaces/{case.name}/pods")
    print(counts)
    assert wrong == []
    assert min(counts.values()) > len(SEEDS) / 8


def test_a_claim_is_refused_exactly_if_we_say_so(cluster, tmp_path):
    by_class = "fast.storageclass.storage.k8s.io/requests.storage"
    limits = [resource_quota({name: size}) for name in ("requests.storage", by_class) for size in ("99Gi", "100Gi")]
    limits += [resource_quota({"persistentvolumeclaims": count}) for count in (0, 1)]
    limits += [limit_range({"type": "PersistentVolumeClaim", key: {"storage": "50Gi"}}) for key in ("min", "max")]
    spec = {"apiVersion": "mlmanifest.dev/v1", "kind": "Experiment", "name": "a", "image": "a:1", "command": "true"}
    spec["mounts"] = {"/data": {"storage": "default"}}
    claim = {
        "accessModes": ["ReadWriteMany"],
        "storageClassName": "fast",
        "resources": {"requests": {"storage": "100Gi"}},
    }
    real, ours = [], []
    for number, item in enumerate(limits):
        create(cluster, kube("v1", "Namespace", name := f"claims-{number}"))
        create(cluster, item | {"metadata": {"name": "limit", "namespace": name}})
    time.sleep(2)
    for number, item in enumerate(limits):
        path = f"/api/v1/namespaces/claims-{number}/persistentvolumeclaims"
        real.append(cluster.plane.request("POST", path, kube("v1", "PersistentVolumeClaim", "a", spec=claim))[0] != 201)
        ours.append(bool(verdicts(tmp_path, spec, [item], None, storage={"default": {"storageClass": "fast"}})))
    assert ours == real == [True, False, True, False, True, False, False, True]
