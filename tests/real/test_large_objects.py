"""The sizes at which kubectl and the API server refuse an object, and what a second apply does to a queued job."""

import json
import re

import pytest

from harness import compiled, experiment, load, one, save

SYNC = "argocd.argoproj.io/sync-options"


def with_object(item):
    result = compiled(f"---\n{json.dumps(experiment())}\n---\n{json.dumps(item)}\n")
    text = "".join(manifest.text for manifest in result.manifests if manifest.name == "large")
    return text, {found.code: found.message for found in result.diagnostics if found.severity != "note"}


def config_map(text, **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "large", **metadata}, "data": {"a": text}}


@pytest.mark.parametrize(
    "metadata", [{}, {"namespace": "default", "annotations": {"a": "\xe9", SYNC: "Validate=false"}}]
)
def test_the_warning_starts_at_the_byte_at_which_kubectl_fails(metadata, cluster):
    start = '<&>\u2028\xe9"\\\n\t\x01\x08${A}' * 100
    _, warnings = with_object(config_map(start + "x" * 270_000, **metadata))
    excess = int(re.search(r"takes ([\d,]+)", warnings["MLM514"])[1].replace(",", "")) - 256 * 1024
    for more, is_refused in ((0, False), (1, True)):
        text, warnings = with_object(config_map(start + "x" * (270_000 - excess + more), **metadata))
        done = cluster.kubectl("apply", "--dry-run=server", "-f", "-", stdin=text)
        assert ("MLM514" in warnings, "Too long" in done.stderr) == (is_refused, is_refused), done.stderr
        assert load(text)[0]["metadata"]["annotations"][SYNC].endswith("ServerSideApply=true")
        assert cluster.kubectl("apply", "--server-side", "--dry-run=server", "-f", "-", stdin=text).returncode == 0


def test_a_smaller_object_is_not_marked():
    assert "annotations" not in with_object(config_map("x" * 200_000))[0]


@pytest.mark.parametrize(("size", "is_stored"), [(1_560_000, True), (1_573_000, False)])
def test_what_etcd_cannot_store_is_an_error(size, is_stored, cluster):
    item = {"apiVersion": "trainer.kubeflow.org/v1alpha1", "kind": "TrainJob", "metadata": {"name": "large"}}
    item["spec"] = {"runtimeRef": {"name": "r"}, "trainer": {"args": ["x" * (size // 100)] * 100}}
    done = cluster.kubectl("create", "-f", "-", stdin=json.dumps(item))
    cluster.kubectl("delete", "trainjob", "large")
    assert ("MLM515" not in with_object(item)[1], "too large" not in done.stderr) == (is_stored, is_stored), done.stderr
    assert (done.returncode == 0) == is_stored


@pytest.mark.parametrize(
    ("flags", "is_kept"), [([], False), (["--server-side", "--force-conflicts"], False), (["--server-side"], True)]
)
def test_only_an_unforced_server_side_apply_keeps_what_kueue_added(flags, is_kept, cluster, here):
    profile = save("profile.yaml", {"scheduler": {"kind": "kueue", "defaultQueue": "q"}})
    job = one(load(compiled(experiment(), target="jobset", profile=profile).text), "JobSet")
    name, path = job["metadata"]["name"], "/spec/replicatedJobs/0/template/spec/template/spec/nodeSelector/flavor"
    assert SYNC not in job["metadata"]["annotations"]
    cluster.kubectl("apply", *flags, "-f", "-", stdin=json.dumps(job)).check_returncode()
    admission = json.dumps([{"op": "add", "path": path, "value": "spot"}])
    cluster.kubectl("patch", "jobset", name, "--type=json", "--field-manager=kueue", "-p", admission).check_returncode()
    cluster.kubectl("apply", *flags, "-f", "-", stdin=json.dumps(job))
    live = cluster.kubectl("get", "jobset", name, "-o", "jsonpath={.spec}").stdout
    cluster.kubectl("delete", "jobset", name)
    assert ("flavor" in live) == is_kept
