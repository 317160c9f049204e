"""Services, arrays and servers of several pods on real pods: without any operator, and under each that is at hand."""

import json
from pathlib import Path

import pytest
import yaml

import operators
from gangs import STORAGE, gang, profile, side_by_side
from harness import cli, compiled, load, one, own, save, shell
from marking import succeeds
from node import PROFILE, Run, apply, exit_code, kubectl, remove, until, with_kubectl

SLOW_SERVER = "sleep 15; echo serving; exec python -m http.server 8000 --directory /app"
CALL = "python -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1])' http://{{services.gen.host}}:8000/"
BUSYBOX = {"image": "local/busybox:1", "framework": "none", "grace": "1s"}
SHORT_LIVED = {
    "image": "docker.io/local/busybox:1",
    "command": ["nc", "-l", "-p", "80"],
    "port": 80,
}


def calling(**keys):
    """Two ranks that call a slow service once, with no second try, and then all-reduce."""
    services = {"gen": {"command": SLOW_SERVER, "port": 8000, "health": "/"}}
    env = {"CRASH": "9", "SLOW": "0"} | keys.pop("env", {})
    return gang(command=f"{CALL}\ntorchrun /app/slow_rank.py", nodes=2, services=services, env=env, **keys)


def waiting_on(service, **env):
    return own(command="sleep 600", services={"box": service}, env=env, **BUSYBOX)


WITHOUT_JOBSET = {
    "called": calling(),
    "no-bash": waiting_on({"command": "httpd -f -p 80 -h /bin", "port": 80, "health": "/busybox"})
    | {"command": "true"},
    "left": waiting_on({"command": "true", "port": 80}),
    "silent": waiting_on(SHORT_LIVED | {"nodes": 2}, MLM_SERVICE_SILENCE="5"),
    "never": waiting_on({"command": "httpd -f -p 80 -h /tmp", "port": 80, "health": "/absent"}, MLM_SERVICE_WAIT="45"),
}


def as_its_controller_would(run):
    """The objects of a run, with its JobSet as the Jobs and the Service that the controller makes of it."""
    objects = load(run.text)
    jobset = one(objects, "JobSet")
    name, made = jobset["metadata"]["name"], []
    label = {"jobset.sigs.k8s.io/jobset-name": name}
    for group in jobset["spec"]["replicatedJobs"]:
        spec = group["template"]["spec"]
        spec["template"]["metadata"]["labels"] |= label
        spec["template"]["spec"]["subdomain"] = name
        made.append(("batch/v1", "Job", f"{name}-{group['name']}-0", spec))
    made.append(("v1", "Service", name, {"clusterIP": "None", "publishNotReadyAddresses": True, "selector": label}))
    return [item for item in objects if item is not jobset] + [
        {"apiVersion": version, "kind": kind, "metadata": {"name": own, "namespace": run.namespace}, "spec": spec}
        for version, kind, own, spec in made
    ]


@pytest.fixture(scope="module")
def plain(node, tmp_path_factory):
    settings = profile(tmp_path_factory.mktemp("shapes"))
    runs = {name: Run(f"plain-{name}", spec, settings, "jobset") for name, spec in WITHOUT_JOBSET.items()}
    objects = [item for run in runs.values() for item in as_its_controller_would(run)]
    kubectl("create", "-f", "-", stdin=yaml.safe_dump_all(objects))
    yield runs
    remove(run.namespace for run in runs.values())


def ended(run, group, count=1):
    def found():
        pods = [pod for pod in run.pods("Succeeded", "Failed") if f"-{group}-0-" in pod["metadata"]["name"]]
        return pods if len(pods) == count else None

    return run.wait(found)


class Shards:
    """A project with an array whose index 4 fails once, and whose index 7 fails until the file `mended` exists."""

    COMMAND = (
        "echo +{{index}} >>/data/log; sleep 2; echo $SHARD >/own/by; echo -{{index}} >>/data/log\n"
        "if [ {{index}} = 4 ] && mkdir /data/tried; then exit 3; fi\n[ {{index}} != 7 ] || [ -e /data/mended ]"
    )

    def __init__(self):
        mounts = {"/data": {"storage": "default"}, "/own": {"storage": "default", "subPath": "part-{{index}}"}}
        keys = {"array": {"count": 12, "parallel": 3}, "retries": 1, "env": {"SHARD": "shard-{{index}}"}}
        spec = save("specs/shards.yaml", own(name="shards", command=self.COMMAND, mounts=mounts, **keys, **BUSYBOX))
        save("profile.yaml", PROFILE | STORAGE | {"namespace": "shards"})
        save("mlmanifest.yaml", {"outputs": [{"paths": ["specs"], "profile": "profile.yaml", "dir": "deploy"}]})
        self.run = Run("shards", spec, "profile.yaml")
        kubectl("create", "namespace", "shards")
        succeeds("render")

    def run_to_the_end(self):
        """Sync the directory, and return how the array ended and what its pods wrote meanwhile."""
        kubectl("-n", "shards", "delete", "jobs", "--all")
        kubectl("apply", "-f", "-", stdin="".join(path.read_text() for path in Path("deploy").glob("*/*.yaml")))
        outcome, log = self.run.outcome(), self.run.volume() / "log"
        lines = log.read_text().split()
        log.unlink()
        save("live.json", kubectl("-n", "shards", "get", "jobs,pods", "-o", "json"))
        return outcome, lines


def test_an_array_runs_three_at_a_time_retries_one_index_passes_another_and_is_mended(plain, here):
    shards = Shards()
    outcome, lines = shards.run_to_the_end()
    at_once = [sum(1 if line[0] == "+" else -1 for line in lines[:end]) for end in range(len(lines))]
    assert (outcome, max(at_once)) == ({"Failed"}, 3)
    assert sorted(int(line) for line in lines if line[0] == "+") == sorted([*range(12), 4, 7])
    assert [(shards.run.volume() / f"part-{n}/by").read_text() for n in (0, 11)] == ["shard-0\n", "shard-11\n"]
    (row,) = json.loads(cli("status", "--live=live.json", "--format=json").stdout)["runs"]
    assert (row["array"]["failedIndexes"], row["rank"]) == ("7", 7)
    (shards.run.volume() / "mended").touch()
    assert "shards runs only these indexes: 7" in succeeds("rerun", "--failed", "--live=live.json").stderr
    assert shards.run_to_the_end() == ({"Complete"}, ["+7", "-7"])
    remove(["shards"])


@pytest.mark.parametrize(("name", "count"), [("called", 2), ("no-bash", 1)])
def test_the_command_starts_only_once_its_service_answers(plain, name, count):
    for pod in ended(plain[name], "node", count):
        assert (exit_code(pod), "all services answer" in plain[name].logs(pod)) == (0, True)


def test_a_service_that_ends_with_status_0_fails(plain):
    (pod,) = ended(plain["left"], "box")
    assert (exit_code(pod), "ended with status 0" in plain["left"].logs(pod)) == (1, True)


@pytest.mark.parametrize(
    ("name", "words"), [("silent", "box has stopped answering"), ("never", "box has not answered")]
)
def test_the_command_does_not_wait_for_a_service_that_is_gone_or_never_ready(plain, name, words):
    (pod,) = ended(plain[name], "node")
    assert (exit_code(pod), words in plain[name].logs(pod)) == (1, True)


def with_its_services_log(run, variables):
    run.pod_saying("serving")
    log = shell("kubectl", "mlm", "logs", "job", "--service", "gen", "-n", run.namespace, env=variables).stdout
    return run.outcome(), log


@pytest.mark.parametrize("target", ["jobset", "trainer-v2"])
def test_a_run_with_a_service_survives_a_crash_and_leaves_no_pod_running(node, here, target):
    operators.need(*operators.FOR_TARGET[target])
    specs = {"crash": calling(env={"CRASH": "1"}, retries=1), "left": WITHOUT_JOBSET["left"]}
    runs = {name: Run(f"{target}-service-{name}", spec, profile(here), target) for name, spec in specs.items()}
    apply(runs.values())
    variables = with_kubectl(here / "bin")
    results = side_by_side({"crash": lambda run: with_its_services_log(run, variables), "left": Run.outcome}, runs)
    outcome, log = results["crash"].result()
    assert (outcome, "serving" in log, runs["crash"].get("jobsets")[0]["status"]["restarts"]) == ({"Complete"}, True, 1)
    assert results["left"].result() == {"Failed"}
    for run in runs.values():
        run.wait(lambda run=run: not run.pods("Running", "Pending"))
    row = runs["left"].status()
    assert (row["message"].startswith("the service box ended with status 0"), row["rank"]) == (True, None)
    remove(run.namespace for run in runs.values())


LEADER = "mkdir /tmp/www; echo $NNODES >/tmp/www/index.html; httpd -f -p 8000 -h /tmp/www"
WORKER = "until wget -qO- $MASTER_ADDR:8000; do sleep 1; done; echo rank $NODE_RANK has joined; sleep 600"
GROUPED = own(
    name="a" * 63,
    command=f"if [ $NODE_RANK = 0 ]; then {LEADER}; else {WORKER}; fi",
    serve={"port": 8000, "health": "/", "podsPerReplica": 2},
    **BUSYBOX,
)


def test_a_real_api_server_takes_the_set_at_the_longest_name(other_cluster):
    namespace = other_cluster.namespace("grouped")
    done = other_cluster.kubectl("apply", "-n", namespace, "-f", "-", stdin=compiled(GROUPED).text)
    assert (done.returncode, done.stdout.count("created")) == (0, 2), done.stderr


def test_the_longest_name_leaves_room_for_the_pods_of_the_last_group(node, here):
    """The controller makes a StatefulSet for each group's workers, and Kubernetes' own controller makes their pods."""
    run = Run("longest", GROUPED, profile(here))
    namespace, group = (one(load(run.text), kind) for kind in ("Namespace", "LeaderWorkerSet"))
    name, template = group["metadata"]["name"], group["spec"]["leaderWorkerTemplate"]["workerTemplate"]
    spec = {"serviceName": name, "selector": {"matchLabels": template["metadata"]["labels"]}, "template": template}
    metadata = {"name": f"{name}-9999", "namespace": "longest"}
    workers = {
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "metadata": metadata,
        "spec": spec | {"ordinals": {"start": 999}},
    }
    kubectl("create", "-f", "-", stdin=yaml.safe_dump_all([namespace, workers]))
    assert [pod["metadata"]["name"] for pod in run.wait(lambda: run.get("pods"))] == [f"{name}-9999-999"]
    remove(["longest"])


def test_the_real_controller_forms_groups_whose_leaders_alone_are_behind_the_service(node, here):
    operators.need("lws")
    run = Run("grouped", GROUPED | {"nodes": 2}, profile(here))
    apply([run])
    until(lambda: run.get("leaderworkersets")[0].get("status", {}).get("readyReplicas") == 2, lambda: run.get("pods"))
    assert "2\nrank 1 has joined" in run.logs(run.pod_saying("has joined"))
    leaders = {pod["metadata"]["name"] for pod in run.get("pods") if pod["spec"]["containers"][0].get("ports")}
    (behind,) = (
        it for it in run.get("endpointslices") if it["metadata"]["labels"]["kubernetes.io/service-name"] == "a" * 63
    )
    assert (len(leaders), {end["targetRef"]["name"] for end in behind["endpoints"]}) == (2, leaders)
    remove(["grouped"])
