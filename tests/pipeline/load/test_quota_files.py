"""The reading of quota objects, from a profile and from among the files of a survey."""

import json

import pytest
import yaml

from harness import cli, compiled, own, save
from quota_objects import GPU, KUEUE, kube, queue, resource_quota, save_profile

GOOD = """\
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: research}
spec:
  namespaceSelector: {}
  cohortName: all
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors:
    - name: any
      resources:
      - name: nvidia.com/gpu
        nominalQuota: 8
        lendingLimit: 4
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: research, namespace: lab}
spec: {clusterQueue: research}
"""
LARGE = own(nodes=2, gpus=8)


def errors(text, name="q.yaml"):
    save(f"quotas/{name}", text)
    scheduler = {"kind": "kueue", "defaultQueue": "research"}
    profile = save("profile.yaml", {"quotas": ["quotas"], "target": "jobset", "scheduler": scheduler})
    return [item for item in compiled(LARGE, profile=profile).diagnostics if item.severity == "error"]


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("nominalQuota: 8", "nominalQuota: eight", 13, "is not a Kubernetes quantity"),
        ("nominalQuota: 8", "nominalQuota: -8", 13, "is negative"),
        ("lendingLimit", "lendingLimt", 14, "unknown field"),
        ("lendingLimit: 4", "lendingLimit: 9", 14, "above nominalQuota"),
        ("  cohortName: all\n", "  stopPolicy: None\n", 14, "needs a cohort"),
        ("  cohortName: all", "  cohortName: all\n  cohort: all", 7, "v1beta2 has no field cohort"),
        ("[nvidia.com/gpu]", "[nvidia.com/gpu, cpu]", 11, "other resources"),
        ("kind: ClusterQueue", "kind: ClusterQue", 2, "there is no kind"),
        ("kind: ClusterQueue", "knd: ClusterQueue", 1, "no key 'kind'"),
        ("namespaceSelector: {}", "namespaceSelector: all", 5, "must be a map"),
        ("spec: {clusterQueue: research}", "spec: {stopPolicy: None}", 19, "clusterQueue"),
        ("  cohortName: all", "\tcohortName: all", 6, "tab"),
    ],
)
def test_a_broken_file_is_one_error_at_its_line(here, old, new, line, words):
    (found,) = errors(GOOD.replace(old, new))
    assert (found.file, found.line, words in found.message) == ("quotas/q.yaml", line, True), found


def test_a_circle_of_cohorts_and_two_queues_of_one_name_are_errors(here):
    circle = [kube(KUEUE, "Cohort", name, spec={"parentName": parent}) for name, parent in ("ab", "ba")]
    assert {item.code for item in errors(yaml.safe_dump_all(circle))} == {"MLM323"}
    assert [item.code for item in errors(f"{GOOD}---\n{GOOD.replace('8', '9')}".replace("k9s", "k8s"))] == ["MLM323"]


def as_list(text):
    items = [item | {"status": {"new": 1}} for item in yaml.safe_load_all(text)]
    return {"apiVersion": "v1", "items": items, "kind": "List"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("q.yaml", GOOD),
        ("q.yaml", f"{GOOD}---\n{GOOD}"),
        ("q.yaml", GOOD.replace("v1beta2", "v1beta1").replace("cohortName", "cohort")),
        ("q.yaml", GOOD.replace("spec:\n", "spec:\n  somethingNewer: {a: 1}\n")),
        ("q.yaml", f"{GOOD}---\napiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"),
        ("q.yaml", yaml.safe_dump(as_list(GOOD))),
        ("q.json", json.dumps(as_list(GOOD)) * 2),
    ],
    ids=["git", "twice", "v1beta1", "newer", "other kinds", "kubectl yaml", "kubectl json"],
)
def test_the_forms_that_git_and_kubectl_have_read_alike(here, name, text):
    assert [item.code for item in errors(text, name)] == ["MLM560"]


def test_a_quota_too_large_to_count_is_no_limit(here):
    assert errors(GOOD.replace("Quota: 8", "Quota: 99999999Ti")) == []


def test_a_path_with_no_quota_is_an_error_at_the_profiles_line(here):
    assert [(item.file, item.code) for item in errors("a: 1\n")] == [("profile.yaml", "MLM301")]


def test_quota_files_among_the_specs_are_passed_over_and_specs_among_the_quotas_are_not(here):
    profile = save_profile(here, queue("research", 8))
    save("quotas/job.yaml", own(gpus=1))
    result = cli("render", "quotas", "--profile", profile)
    assert ("kind: JobSet" in result.stdout, result.stderr) == (True, "")


def job(namespace="lab"):
    pod = {"restartPolicy": "Never", "containers": [{"name": "a", "image": "a:1", "resources": {"limits": {GPU: 16}}}]}
    data = kube("batch/v1", "Job", "a", namespace, spec={"template": {"spec": pod}})
    data["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "research"}
    return data


def surveyed(files):
    for path, content in files.items():
        save(path, yaml.safe_dump_all(content) if isinstance(content, list) else content)
    report = json.loads(cli("validate", "--adopt", ".", "--format=json").stdout)
    return [
        (item["file"], item["code"])
        for item in report["diagnostics"]
        if item["code"].startswith("MLM56") or item["severity"] == "error"
    ]


SMALL, ROOMY = queue("research", 8), queue("research", 16)
PATCHING = {"patches": [{"path": "more.yaml"}]}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"cluster/q.yaml": SMALL}, ["MLM560"]),
        ({"cluster/q.yaml": SMALL, "jobs/q.yaml": ROOMY}, []),
        ({"cluster/q.yaml": ROOMY, "jobs/q.yaml": SMALL}, ["MLM560"]),
        ({"east/q.yaml": SMALL, "west/q.yaml": ROOMY}, []),
        ({"cluster/q.yaml": queue("research", 8, cohortName="all")}, ["MLM563"]),
        ({"cluster/q.yaml": queue("other", 8)}, []),
        ({"cluster/q.yaml": queue("research", "${GPUS}")}, []),
        ({"base/q.yaml": SMALL, "prod/more.yaml": ROOMY[:1], "prod/kustomization.yaml": PATCHING}, []),
        ({"cluster/q.yaml": [resource_quota({f"requests.{GPU}": 8})]}, ["MLM561"]),
        ({"cluster/q.yaml": [resource_quota({f"requests.{GPU}": 8}, None)]}, []),
        ({"jobs/q.yaml": [resource_quota({f"requests.{GPU}": 8}, None)]}, ["MLM561"]),
    ],
)
def test_a_survey_judges_a_job_by_the_quotas_that_are_surely_its_own(here, files, expected):
    assert surveyed(files | {"jobs/a.yaml": job()}) == [("jobs/a.yaml", code) for code in expected]


def test_a_broken_quota_of_a_survey_is_an_error_and_refuses_no_job(here):
    assert surveyed({"q.yaml": queue("research", "eight"), "a.yaml": job()}) == [("q.yaml", "MLM205")]


def test_a_queue_that_lacks_a_resource_and_its_twin(shared):
    said = [
        cli("validate", "--adopt", shared / f"faults/commands/queue-lacks-resource{end}").stderr
        for end in (".yaml", ".ok.yaml")
    ]
    assert ("asks for cpu, memory, which the queue 'research' does not cover" in said[0], "MLM" in said[1]) == (
        True,
        False,
    )
