"""The printed snippets under Argo CD's own controller, repo server and plugin server, with real pods."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from argo import Application, argocd, commit, snippet
from harness import ROOT, cli, experiment, git, load, save, shell
from job_statuses import statuses
from mlmanifest.kinds import KINDS
from node import TESTBED, kubectl, with_kubectl

RELEASED = ROOT / "tests/release/0.1.0-pods"
PROFILE = (RELEASED / "profile.yaml").read_text()


@pytest.fixture(scope="module", autouse=True)
def argo_cd(shared, node, tmp_path_factory):
    plugin = save(tmp_path_factory.mktemp("plugin") / "plugin.yaml", snippet("plugin"))
    shell(TESTBED, "argocd", shared / "crds/extra", plugin.parent, Path(sys.executable).parent)
    kubectl("-n", "argocd", "patch", "configmap", "argocd-cm", "-p", snippet("health"))


@pytest.fixture
def follow(here):
    """Commits the working directory, and makes an Application over a path of it."""
    git("init", "-qb", "main")
    applications = []

    def start(name, path, namespace=None, **source):
        commit()
        applications.append(Application(name, here, path, namespace, **source))
        return applications[-1]

    yield start
    for application in applications:
        application.remove()


def sleeper(name, **options):
    roles = {"Master": {"replicas": 1, "resources": "cpu=10m"}}
    spec = experiment(name, cmd="trap exit TERM; sleep 3600 & wait", roles=roles, **options)
    return spec | {"environment": {"image": "local/busybox:1"}}


def render(*arguments):
    result = cli("render", "--profile", save("profile.yaml", PROFILE), *arguments)
    assert result.exit_code == 0, result.stderr


def append(file, text):
    save(file, Path(file).read_text() + text)


def merge(directory="deploy/main"):
    """Renders and commits, and returns what `plan` said first: the names under each action."""
    plans = json.loads(cli("plan", "--format", "json").stdout)["plans"]
    (plan,) = (plan for plan in plans if plan["directory"] == directory)
    result = cli("render")
    assert result.exit_code == 0, result.stderr
    commit()
    foretold = {}
    for change in plan["changes"]:
        foretold.setdefault(change["action"], set()).add(change["name"])
    return foretold


def uids(objects):
    return {item["metadata"]["name"]: item["metadata"]["uid"] for item in objects}


def test_a_trial_beside_the_runs_is_left_alone_and_goes_whole(follow, here, tmp_path_factory):
    env = with_kubectl(tmp_path_factory.mktemp("programs"))
    save("mlmanifest.yaml", {"outputs": [{"paths": ["specs"], "dir": "deploy", "profile": "profile.yaml"}]})
    save("profile.yaml", PROFILE)
    # Argo CD's older way of tracking goes by this label.
    save("specs/fit.yaml", sleeper("fit", labels={"app.kubernetes.io/instance": "trials"}))
    merge("deploy")
    application = follow("trials", "deploy")
    (run,) = application.runs()
    trial = shell("kubectl", "mlm", "try", "specs/fit.yaml", "-n", "trials", env=env).stdout.strip()
    both = application.runs()
    assert both.keys() == {run, trial}

    save("specs/fit.yaml", sleeper("other"))
    (successor,) = merge("deploy")["start"]
    after = application.runs()
    assert after == {successor: after[successor], trial: both[trial]}
    assert not [item for item in application.synced()["resources"] if item["name"].startswith(trial)]

    shell("kubectl", "mlm", "stop", "-n", "trials", env=env)
    assert trial not in json.dumps(application.get("all,configmaps"))
    assert application.runs() == {successor: after[successor]}


def test_a_run_lives_until_it_is_edited_or_retired_and_its_claim_longer(follow, here):
    shutil.copytree(RELEASED, here, dirs_exist_ok=True)
    application = follow("life", "deploy/main")
    runs, claims = application.runs(), uids(application.get("pvc"))
    equal, unequal = sorted(runs)
    assert (len(runs[equal]), len(runs[unequal]), len(claims)) == (4, 5, 1)

    assert merge() == {"no-restart": {equal, unequal}}  # the upgrade
    assert application.runs() == runs

    (spec,) = load(Path("specs/equal.yaml").read_text())
    save("specs/equal.yaml", json.dumps(spec, sort_keys=True).replace("cpu=10m,", "cpu=0.01, "))
    assert merge() == {}
    assert application.runs() == runs

    save("specs/equal.yaml", spec | {"x-mlmanifest": {"queue": "urgent"}})
    assert merge() == {"no-restart": {equal}}
    assert application.runs() == runs

    append("profile.yaml", "    tolerations: [{key: spot, operator: Exists}]\nlabels: {team: vision}\n")
    assert merge() == {"no-restart": {equal, unequal}, "update": set(claims)}
    assert application.runs() == runs

    save("specs/equal.yaml", json.dumps(spec).replace("3600", "7200"))
    foretold, edited = merge(), application.runs()
    (successor,) = edited.keys() - runs.keys()
    assert foretold == {"start": {successor}, "delete": {equal}}
    assert edited == {successor: edited[successor], unequal: runs[unequal]}

    append("specs/unequal.yaml", "x-mlmanifest: {done: true}\n")
    assert merge() == {"delete": {unequal}}
    assert application.runs() == {successor: edited[successor]}

    save("specs/equal.yaml", spec | {"x-mlmanifest": {"done": True}})
    assert merge() == {"delete": {successor}}
    assert application.runs() == {}

    for file in here.glob("specs/*"):
        file.unlink()
    save("specs/ray.yaml", {"entrypoint": "x", "x-mlmanifest": {"done": True}})
    assert merge() == {"leave": set(claims)}
    application.synced()
    (claim,) = application.get("pvc")
    assert (uids([claim]), claim["status"]["phase"], claim["metadata"].get("deletionTimestamp")) == (
        claims,
        "Bound",
        None,
    )


def test_the_last_run_is_pruned_though_the_directory_is_then_empty(follow):
    (job,) = load((RELEASED / "imported/imported.yaml").read_text())
    save("mlmanifest.yaml", {"outputs": [{"paths": ["specs"], "profile": "profile.yaml", "dir": "deploy/main"}]})
    save("specs/a.yaml", job | {"x-mlmanifest": {"run": 1}})
    save("profile.yaml", PROFILE)
    started = merge()["start"]
    application = follow("empty", "deploy/main")
    assert application.runs().keys() == started
    save("specs/a.yaml", job | {"x-mlmanifest": {"run": 1, "done": True}})
    assert merge() == {"delete": started}
    assert application.runs() == {}
    assert "resources" not in application.synced()


def test_an_imported_job_without_run_outlives_an_upgrade_that_the_cluster_refuses(follow, here):
    shutil.copytree(RELEASED, here, dirs_exist_ok=True)
    application = follow("imported", "deploy/imported")
    runs = application.runs()
    assert merge("deploy/imported") == {"edit": {"retried"}}
    status = application.wait(lambda status: "immutable" in status.get("operationState", {}).get("message", ""))
    assert {item["name"] for item in status["resources"] if item["status"] != "Synced"} == {"retried"}
    assert application.running() == runs


def test_the_plugin_serves_those_who_name_it_and_nobody_else(follow):
    shutil.copytree(RELEASED / "imported", "jobs", ignore=shutil.ignore_patterns("retried.yaml"))
    save("jobs/profile.yaml", PROFILE)
    save("web/settings.yaml", {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}})
    save("web/dev/values.yaml", {"entrypoint": "/start.sh"})
    plugin = {"name": "mlmanifest", "parameters": [{"name": "profile", "string": "profile.yaml"}]}
    named, ordinary = follow("named", "jobs", plugin=plugin), follow("ordinary", "web")
    runs = named.runs()
    assert list(runs) == ["imported"]
    assert [item["kind"] for item in ordinary.synced()["resources"]] == ["ConfigMap"]

    append("jobs/imported.yaml", "x-mlmanifest: {retries: often}\n")
    commit()
    named.wait(lambda status: "imported.yaml:16:" in str(status.get("conditions")))
    assert named.running() == runs

    save("jobs/imported.yaml", Path("jobs/imported.yaml").read_text().replace("retries: often", "done: true"))
    commit()
    assert named.runs() == {}


@pytest.fixture(params=["annotation", "label"])
def tracking(request):
    def track(method):
        settings = {"data": {"application.resourceTrackingMethod": method}}
        kubectl("-n", "argocd", "patch", "configmap", "argocd-cm", "-p", json.dumps(settings))

    track(request.param)
    yield request.param
    track(None)


def test_two_applications_share_a_claim_and_an_adopted_run_is_pruned(tracking, follow):
    for team in "ab":
        render(save(f"{team}.yaml", sleeper(team)), "-o", team)
    kubectl("create", "namespace", tracking)
    kubectl("-n", tracking, "apply", "-f", "-", stdin=Path("a/jobs/a.yaml").read_text())
    first = follow(f"{tracking}-a", "a", tracking)
    first.synced()
    (claim,) = first.get("pvc")
    second = follow(f"{tracking}-b", "b", tracking, directory={"recurse": True, "exclude": "kustomiz*"})
    second.synced()
    before = first.runs()

    render(save("a.yaml", sleeper("a", done=True)), "-o", "a")
    commit()
    assert first.runs() == {name: objects for name, objects in before.items() if name.startswith("b-")}
    second.synced()
    (after,) = first.get("pvc")
    for field, key in (("annotations", "argocd.argoproj.io/tracking-id"), ("labels", "app.kubernetes.io/instance")):
        assert after["metadata"][field].get(key) == claim["metadata"][field].get(key)


def test_a_job_that_a_queue_resumed_is_not_healthy_yet(follow):
    render(save("a.yaml", sleeper("a")), "-o", "out")
    application = follow("resumed", "out")
    (name,) = application.runs()
    for is_suspended, health in ((True, "Suspended"), (False, "Progressing")):
        kubectl("-n", "resumed", "patch", "job", name, "-p", json.dumps({"spec": {"suspend": is_suspended}}))
        application.wait(lambda status, health=health: status["health"]["status"] == health)
    application.runs()
    (job,) = application.get("jobs")
    assert [(found["type"], found["status"]) for found in job["status"]["conditions"]] == [("Suspended", "False")]
    assert application.synced()["health"]["status"] == "Progressing"


@pytest.mark.parametrize("kind", [key for key, kind in KINDS.items() if kind.health])
def test_health(kind, here):
    settings = save(here / "argocd-cm.yaml", snippet("health"))
    for status, expected in statuses(kind):
        if kind not in ("Job", "VolcanoJob", "RayJob", "LeaderWorkerSet") and expected != "Healthy":
            continue  # their scripts differ from a Job's only in the name of success
        item = {"apiVersion": KINDS[kind].api_version, "kind": KINDS[kind].name, "metadata": {"name": "a"}}
        file = save(here / "job.yaml", item | ({"status": status} if status else {}))
        said = argocd("admin", "settings", "resource-overrides", "health", file, "--argocd-cm-path", settings)
        assert f"STATUS: {expected}\n" in said, status
