"""The services of a run. Real pods check the waiting and the ending."""

import json

import pytest

from harness import cli, compiled, complaints, env_of, one, own, problems, rendered, run_names, save
from live_objects import blamed, created, ended, pod, project, rows
from quota_objects import GPU, resource_quota, verdicts

GEN = {"command": "python serve.py", "gpus": 4, "port": 8000, "health": "/health"}
BOX = {"image": "example.com/box:1", "nodes": 3, "port": 8080}
HOST = "$(MLM_JOB)-{}-0-{}.$(MLM_JOB)".format


def spec(**keys):
    usual = {"command": "torchrun train.py --host {{services.gen.host}}", "nodes": 2, "gpus": 8, "target": "jobset"}
    return own(**usual | {"services": {"gen": GEN, "box": BOX}} | keys)


def set_of(written, **settings):
    (found,) = (item["spec"] for item in rendered(written, **settings) if item["kind"] in ("JobSet", "TrainingRuntime"))
    return found["template"]["spec"] if "template" in found else found


def mains(written):
    jobs = set_of(written)["replicatedJobs"]
    return {job["name"]: job["template"]["spec"]["template"]["spec"]["containers"][0] for job in jobs}


@pytest.mark.parametrize("target", ["jobset", "trainer-v2"])
def test_only_the_command_decides_the_end_and_nothing_waits_to_be_created(target):
    made = set_of(spec(target=target))
    assert made["successPolicy"]["targetReplicatedJobs"] == ["node"]
    assert [
        (job["name"], job["template"]["spec"]["parallelism"], "dependsOn" in job) for job in made["replicatedJobs"]
    ] == [("node", 2, False), ("box", 3, False), ("gen", 1, False)]


@pytest.mark.parametrize(
    ("framework", "variable", "value"),
    [
        ("pytorch", "WORLD_SIZE", "16"),
        ("jax", "NUM_PROCESSES", "2"),
        ("xgboost", "WORLD_SIZE", "2"),
        ("none", "NNODES", "2"),
    ],
)
def test_ranks_count_only_the_commands_pods(framework, variable, value):
    first, *_, gen = map(env_of, mains(spec(framework=framework)).values())
    assert (first["NNODES"], first[variable], gen["NNODES"], gen["NPROC_PER_NODE"], "RANK" in gen) == (
        "2",
        value,
        "1",
        "4",
        False,
    )


def test_tensorflows_cluster_and_an_elastic_range_leave_the_services_out():
    assert "gen" not in env_of(mains(spec(framework="tensorflow"))["worker"])["TF_CONFIG"]
    assert env_of(mains(spec(elastic={"min": 1, "max": 2}))["worker"])["PET_NNODES"] == "1:2"


def test_addresses_fill_commands_and_variables_of_the_command_and_of_services():
    found = mains(
        spec(
            env={"BOXES": "${{services.box.hosts}}"},
            params={"url": "http://{{services.gen.host}}"},
            command="a {{url}}",
        )
    )
    assert found["node"]["command"][-1] == f"http://{HOST('gen', 0)}"
    for main in found.values():
        assert (main["env"][0]["name"], env_of(main)["BOXES"]) == (
            "MLM_JOB",
            "$$" + ",".join(HOST("box", n) for n in range(3)),
        )


def test_a_service_inherits_all_but_sizes_and_what_it_deletes():
    patch = {
        "spec": {"containers": [{"name": "main", "imagePullPolicy": "Always", "resources": {"limits": {"x.io/y": 1}}}]}
    }
    keys = {
        "cpu": 9,
        "env": {"A": "1", "B": "2"},
        "secrets": {"TOKEN": {"name": "s"}},
        "mounts": {"/m": {"claim": "c"}},
    }
    code = {"git": "https://example.com/a.git", "revision": "a" * 40}
    found = mains(
        spec(services={"gen": GEN, "box": BOX | {"secrets": None, "env": {"B": None}}}, pod=patch, code=code, **keys)
    )
    gen, box = found["gen"], found["box"]
    assert (gen["image"], gen["resources"], gen["workingDir"]) == (
        "example.com/train:1",
        {"limits": {GPU: "4"}},
        "/code",
    )
    assert {"A", "B", "TOKEN"} & env_of(gen).keys() == {"A", "B", "TOKEN"}
    assert {"A", "B", "TOKEN"} & env_of(box).keys() == {"A"}
    assert ({"resources", "command", "workingDir"} & box.keys(), box["imagePullPolicy"]) == (set(), "Always")
    assert [mount["mountPath"] for mount in box["volumeMounts"]] == ["/code", "/m"]


def test_every_key_of_a_service_is_part_of_the_name_and_their_order_is_not():
    edits = [{}, {"port": 1}, {"health": "/"}, {"nodes": 2}, {"gpus": 2}, {"command": "b"}, {"env": {"A": "1"}}]
    assert len({run_names(spec(services={"gen": GEN | edit, "box": BOX}))[0] for edit in edits}) == len(edits)
    assert run_names(spec(services={"box": BOX, "gen": GEN})) == run_names(spec())


def test_the_gang_the_quota_and_the_policy_count_them(here):
    profile = save("volcano.yaml", {"scheduler": {"kind": "volcano"}})
    assert one(rendered(spec(), profile=profile), "PodGroup")["spec"]["minMember"] == 6
    (found,) = verdicts(here, spec(), [resource_quota({f"requests.{GPU}": 19})], None)
    assert "asks for 20 GPUs" in found.message
    assert "Pods: 0 -> 6. GPUs: 0 -> 20." in cli("plan", save("s.yaml", spec()), "-o", "deploy").stdout
    strict = save("strict.yaml", {"policy": {"maxGpusPerJob": 19}})
    assert not compiled(spec(), profile=strict).ok


@pytest.mark.parametrize("target", ["batch", "kubeflow-v1"])
def test_a_target_that_cannot_end_them_names_one_that_can(target):
    assert problems(spec(target=target), "MLM401")[0].fix.startswith("set target: jobset or trainer-v2")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"command": "a {{services.gne.host}}"}, "no address of a service"),
        ({"labels": {"a": "{{services.gen.host}}"}}, "only a pod knows"),
        ({"services": {"gen": GEN, "worker": BOX}}, "cannot be called 'worker'"),
        ({"services": {"gen": GEN, "My_Box": BOX}}, "part of a host name"),
        ({"services": {"gen": {"port": 1}}}, "has no command"),
        ({"services": {"gen": GEN | {"health": "ready"}}}, "must be a path"),
        ({"services": {"gen": None, "box": BOX}}, "no address of a service"),
        ({"services": {"gen": GEN | {"retries": 1}}}, "retries"),
        ({"framework": "ray"}, "beside framework: ray"),
        ({"serve": {"port": 1}}, "beside serve"),
        ({"env": {"MLM_SERVICE_WAIT": "2h"}}, "number of seconds"),
    ],
)
def test_what_cannot_work_is_refused(keys, words):
    (found,) = (item for item in complaints(spec(**keys)) if item.severity == "error")
    assert words in found.message


def test_status_blames_a_service_before_the_rank_that_missed_it(here):
    (jobset,) = project("jobset", job=spec(nodes=1))
    items = [jobset | {"status": {"terminalState": "Failed"}}]
    for group, state in zip(
        jobset["spec"]["replicatedJobs"], [ended(1, "ConnectionError: no"), None, ended(3, second=1)], strict=True
    ):
        name = f"{jobset['metadata']['name']}-{group['name']}-0"
        group["template"]["spec"]["template"]["metadata"]["labels"]["jobset.sigs.k8s.io/replicatedjob-name"] = group[
            "name"
        ]
        job = created(
            {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": group["template"]["spec"]},
            jobset,
        )
        items += [job, pod(job, state=state)]
    (row,) = rows(items, "job")
    assert (row["message"].startswith("the service gen exited with 3"), row["rank"]) == (True, None)
    assert [(item["rank"], item["service"]) for item in row["pods"]] == [(0, None), (None, "box"), (None, "gen")]


def test_a_sandbox_can_do_without_every_credential_and_file(here):
    secret = {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "aws", "key": "k"}}}
    main = {
        "name": "main",
        "envFrom": [{"secretRef": {"name": "aws"}}],
        "env": [secret],
        "volumeMounts": [{"name": "v", "mountPath": "/v"}],
    }
    patch = {
        "spec": {"serviceAccountName": "trainer", "containers": [main], "volumes": [{"name": "v", "emptyDir": {}}]}
    }
    keys = {
        "code": {"git": "https://example.com/a.git", "secret": "git"},
        "files": {"/a": str(save("a.txt", "a").name)},
    }
    bare = BOX | dict.fromkeys(("secrets", "mounts", "code", "files"))
    _, box, gen = (
        json.dumps(job)
        for job in set_of(save("s.yaml", spec(services={"gen": GEN, "box": bare}, pod=patch, **keys)))["replicatedJobs"]
    )
    for word in ("envFrom", "secretKeyRef", "serviceAccountName", "volumeMounts", "initContainers", "configMap"):
        assert (word in gen, word in box) == (True, False), word


def test_each_service_has_its_own_time_to_answer():
    found = mains(spec(services={"gen": GEN | {"env": {"MLM_SERVICE_WAIT": 9000}}, "box": BOX}))
    assert [line.split()[-2:] for line in found["node"]["command"][4].splitlines()] == [["3600", "120"], ["9000", "0"]]


def test_status_points_at_the_port_of_a_service_that_never_answered(here):
    (jobset,) = project("jobset", job=spec(nodes=1))
    own = jobset["spec"]["replicatedJobs"][0]["template"]["spec"]
    job = created({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": "node"}, "spec": own}, jobset)
    words = "mlmanifest: the service box has not answered at a:8080 in 3600 seconds"
    (row,) = rows([jobset | {"status": {"terminalState": "Failed"}}, job, pod(job, state=ended(1, words))])
    assert (row["message"], blamed(row)[1]) == ("the service box has not answered", "port: 8080")
