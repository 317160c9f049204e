"""The fields that make a run survive and end, on the targets whose operators cannot run in the tests."""

import pytest

from harness import (
    TARGETS,
    compiled,
    complaints,
    container_of,
    env_of,
    experiment,
    is_supervised,
    kubeflow,
    mlapp,
    one,
    pod_of,
    problems,
    rendered,
    role,
    run_names,
    save,
    templates,
)

UNEVEN = {"Master": {"resources": "cpu=2"}, "Worker": {"replicas": 2, "resources": "cpu=1"}}
DISRUPTED = [{"type": "DisruptionTarget", "status": "True"}]
RAY = {"entrypoint": "python a.py", "x-mlmanifest": {"name": "r", "image": "rayproject/ray:2.52.0"}}
THREE_PODS = [
    experiment(retries=2),
    experiment(roles=UNEVEN, retries=2),
    experiment() | {"x-mlmanifest": {"roles": {"Worker": {"retries": 2}}}},
    mlapp(role(replicas=3, maxRestartCount=2), options={"framework": "pytorch"}),
    kubeflow(runPolicy={"backoffLimit": 1}) | {"x-mlmanifest": {"retries": 2}},
]


def job_set(spec, target, **settings):
    (holder,) = (
        item for item in rendered(spec, target=target, **settings) if item["kind"] in ("JobSet", "TrainingRuntime")
    )
    return holder["spec"].get("template", holder)["spec"]


@pytest.fixture
def volcano(here):
    return save("volcano.yaml", {"scheduler": {"kind": "volcano", "defaultQueue": "q"}})


@pytest.mark.parametrize("target", ["jobset", "trainer-v2"])
@pytest.mark.parametrize("spec", THREE_PODS)
def test_a_job_set_restarts_whole_and_forgives_a_preemption(spec, target):
    made = job_set(spec, target)
    assert made["failurePolicy"] == {
        "maxRestarts": 2,
        "restartStrategy": "BlockingRecreate",
        "rules": [
            {"name": "deadline", "action": "FailJobSet", "onJobFailureReasons": ["DeadlineExceeded"]},
            {
                "name": "preempted",
                "action": "RestartJobSetAndIgnoreMaxRestarts",
                "onJobFailureReasons": ["PodFailurePolicy"],
            },
        ],
    }
    for job in (entry["template"]["spec"] for entry in made["replicatedJobs"]):
        assert (job["backoffLimit"], job["template"]["spec"]["restartPolicy"]) == (0, "Never")
        assert job["podFailurePolicy"]["rules"] == [{"action": "FailJob", "onPodConditions": DISRUPTED}]
    assert "MLM405" not in [item.code for item in compiled(spec, target=target).diagnostics]


def test_a_fatal_exit_code_is_not_taken_for_a_preemption():
    spec = kubeflow()
    spec["spec"]["pytorchReplicaSpecs"]["Master"]["restartPolicy"] = "ExitCode"
    rules = job_set(spec, "jobset", options={"retries": 1})["failurePolicy"]["rules"]
    assert [(rule["action"], rule.get("onJobFailureMessagePatterns")) for rule in rules[1:]] == [
        ("FailJobSet", ["exit code"]),
        ("RestartJobSetAndIgnoreMaxRestarts", None),
    ]


@pytest.mark.parametrize("spec", THREE_PODS)
def test_training_operator_gets_a_restart_for_each_pod(spec):
    made = one(rendered(spec), "PyTorchJob")["spec"]
    assert made["runPolicy"] == {"backoffLimit": 2 * 3 + 1, "cleanPodPolicy": "Running"}
    assert {replicas["restartPolicy"] for replicas in made["pytorchReplicaSpecs"].values()} == {"OnFailure"}
    assert ("MLM405" in [item.code for item in compiled(spec).diagnostics]) == (spec.get("kind") == "PyTorchJob")


def test_an_experiment_with_no_retries_option_keeps_upstreams_limit_on_v1_and_has_three_elsewhere():
    assert one(rendered(experiment()), "PyTorchJob")["spec"]["runPolicy"]["backoffLimit"] == 3
    assert "fails the job" in problems(experiment(), "MLM405")[0].message
    assert job_set(experiment(), "jobset")["failurePolicy"]["maxRestarts"] == 3


def test_without_retries_a_failed_pod_stays_on_v1():
    made = one(rendered(experiment(retries=0)), "PyTorchJob")["spec"]
    assert {replicas["restartPolicy"] for replicas in made["pytorchReplicaSpecs"].values()} == {"ExitCode"}
    assert compiled(experiment(retries=0)).diagnostics == ()


def test_a_deadline_is_also_the_pods_on_v1_and_the_whole_train_jobs():
    made = one(rendered(experiment(deadline="1h")), "PyTorchJob")
    assert made["spec"]["runPolicy"]["activeDeadlineSeconds"] == 3600
    assert [pod["spec"]["activeDeadlineSeconds"] for pod in templates(made)] == [3600, 3600]
    assert pod_of(experiment(deadline="1h", pod={"spec": {"activeDeadlineSeconds": 9}}))["activeDeadlineSeconds"] == 9
    train_job = one(rendered(experiment(deadline="1h"), target="trainer-v2"), "TrainJob")
    assert train_job["spec"]["activeDeadlineSeconds"] == 3600


@pytest.mark.parametrize("target", ["batch", "jobset", "trainer-v2"])
def test_under_volcano_a_deadline_does_not_count_the_queue(target, volcano):
    result = compiled(experiment(deadline="1h"), target=target, profile=volcano)
    assert result.text.count("activeDeadlineSeconds") == 1
    assert pod_of(experiment(deadline="1h"), target=target, profile=volcano)["activeDeadlineSeconds"] == 3600
    assert any("a retry starts it again" in item.message for item in result.diagnostics)


def test_trainer_gets_our_own_pod_group_which_reserves_nothing(volcano):
    objects = rendered(experiment(priority="high"), target="trainer-v2", profile=volcano)
    assert one(objects, "PodGroup")["spec"] == {"minMember": 3, "queue": "q", "priorityClassName": "high"}
    assert "podGroupPolicy" not in one(objects, "TrainingRuntime")["spec"]


@pytest.mark.parametrize("target", TARGETS)
def test_grace_reaches_the_pod_and_torchrun_and_renames_nothing(target):
    pod = pod_of(experiment(grace="2m"), target=target)
    assert pod["terminationGracePeriodSeconds"] == 120
    assert env_of(pod["containers"][0])["TORCH_ELASTIC_SHUTDOWN_TIMEOUT"] == "120"
    assert run_names(experiment(grace="2m", ignore=["MLM405"])) == run_names(experiment())


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("cmd", ["a | b", "bash train.sh", "./train.sh", ["/usr/bin/bash", "-lc", "a; b"]])
def test_every_shell_of_a_job_is_supervised(cmd, target):
    assert is_supervised(container_of(experiment(cmd=cmd), target=target))


def test_other_commands_are_left_as_they_are():
    assert container_of(experiment())["command"] == ["python", "train.py"]
    assert container_of(kubeflow(container={"command": ["sh", "-c", "a | b"]}))["command"] == ["sh", "-c", "a | b"]


@pytest.mark.parametrize("resource", ["nvidia.com/mig-1g.10gb", "example.com/accelerator"])
def test_trainer_is_told_the_count_of_devices_that_it_would_not_see(resource, here):
    profile = save("p.yaml", {"gpus": {"part": {"resource": resource}}})
    made = one(rendered(experiment(gpu="part", gpus=2), target="trainer-v2", profile=profile), "TrainJob")
    assert made["spec"]["trainer"]["numProcPerNode"] == 2


def test_trainer_gets_a_name_for_every_port():
    ports = [{"containerPort": 6006}, {"containerPort": 6006, "protocol": "UDP"}, {"containerPort": 1, "name": "a"}]
    named = container_of(kubeflow(container={"ports": ports}), target="trainer-v2")["ports"]
    assert [port["name"] for port in named] == ["tcp-6006", "udp-6006", "a"]


@pytest.mark.parametrize("target", ["batch", "jobset", "trainer-v2"])
def test_a_rendezvous_follows_its_host_to_the_new_target(target):
    policy = {"rdzvHost": "old-worker-0", "standalone": True}
    env = env_of(container_of(kubeflow(roles={"Worker": 1}, elasticPolicy=policy), target=target))
    assert env["PET_RDZV_ENDPOINT"].startswith("$(MLM_JOB)-")
    assert (env["PET_STANDALONE"], env["PET_RDZV_CONF"]) == ("1", "is_host=1,read_timeout=600")


def test_the_ray_submitter_can_run_wherever_the_head_can(here):
    spec = {
        "tolerations": [{"key": "team", "operator": "Exists"}],
        "imagePullSecrets": [{"name": "pull"}],
        "securityContext": {"runAsNonRoot": True},
        "containers": [{"name": "main", "securityContext": {"allowPrivilegeEscalation": False}}],
    }
    labels = {"team": "a", "app.kubernetes.io/created-by": "me"}
    profile = save("p.yaml", {"labels": labels, "pod": {"spec": spec}})
    made = one(rendered(RAY, profile=profile, options={"gpus": 1, "mounts": {"/d": {"claim": "c"}}}), "RayJob")["spec"]
    submitter = dict(made["submitterPodTemplate"]["spec"])
    (container,) = submitter.pop("containers")
    assert submitter == {key: spec[key] for key in spec if key != "containers"} | {"restartPolicy": "Never"}
    assert (container["image"], container["securityContext"], container["resources"]["limits"]) == (
        "rayproject/ray:2.52.0",
        {"allowPrivilegeEscalation": False},
        {"cpu": "1", "memory": "1Gi"},
    )
    assert [labels.keys() & pod["metadata"]["labels"].keys() for pod in templates(made)] == [{"team"}] * 3


def test_a_ray_image_of_unknown_version_gets_a_note_and_the_default_mode():
    spec = RAY | {"metadata": {"owner": "lab"}}
    assert one(rendered(spec, options={"image": "own"}), "RayJob")["spec"]["submissionMode"] == "K8sJobMode"
    assert "wget" in problems(spec, "MLM218", options={"image": "own"})[0].message
    assert compiled(spec).diagnostics == ()


def test_a_checkout_is_trusted_and_writable():
    spec = experiment(retries=1) | {"code": {"url": "https://git.example.com/a.git"}}
    pod = pod_of(spec)
    assert env_of(pod["containers"][0])["GIT_CONFIG_KEY_0"] == "safe.directory"
    assert env_of(pod["initContainers"][0])["GITSYNC_GROUP_WRITE"] == "true"
    assert pod["securityContext"]["supplementalGroups"] == [65533]
    assert "for ever" in problems(spec, "MLM404")[0].message


def test_a_clone_over_ssh_runs_as_its_images_own_user():
    volumes = [{"name": "src", "gitRepo": {"repository": "git@git.example.com:a/b.git"}}]
    spec = mlapp(
        role(volumes=[{"name": "src"}]),
        volumes=volumes,
        options={"pod": {"spec": {"securityContext": {"runAsUser": 1000}}}},
    )
    assert pod_of(spec)["initContainers"][0]["securityContext"] == {"runAsUser": 65533}


@pytest.mark.parametrize(
    ("options", "profile", "group"),
    [
        ({}, {}, 65533),
        ({"mounts": {"/s": {"secret": "s"}, "/c": {"configMap": "c"}, "/d": {"storage": "default"}}}, {}, 65533),
        ({}, {"volumeGroup": 7}, 7),
        ({"pod": {"spec": {"securityContext": {"fsGroup": 8}}}}, {}, 8),
        ({"mounts": {"/d": {"claim": "corpus"}}}, {}, None),
        ({"mounts": {"/d": {"storage": "old"}}}, {"storage": {"old": {"existingClaim": "old"}}}, None),
        ({}, {"extends": "openshift"}, None),
    ],
)
def test_only_the_volumes_made_for_a_job_are_given_to_its_group(options, profile, group, here):
    pod = pod_of(experiment(**options), profile=save("p.yaml", {"version": 1} | profile))
    assert pod.get("securityContext", {}).get("fsGroup") == group


def test_a_batch_job_in_several_parts_is_warned_of():
    assert [item.code for item in complaints(experiment(roles=UNEVEN), target="batch")] == ["MLM511"]
    assert complaints(experiment(), target="batch") == complaints(experiment(roles=UNEVEN), target="jobset") == []
