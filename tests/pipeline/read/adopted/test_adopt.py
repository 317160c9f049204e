"""Today's kinds as specs: what stays, what the options and the profile change, and what is found wrong."""

import pytest
import yaml

from harness import TARGETS, cli, compiled, complaints, env_of, one, own, pod_of, problems, rendered, save, templates
from mlmanifest.documents.data import dig
from todays_kinds import KINDS, changed, job, pod, runtime

every_kind = pytest.mark.parametrize("kind", KINDS)
WITH_TEMPLATES = [kind for kind in KINDS if kind != "TrainJob"]
JOB_POD = ("spec", "template", "spec")


def only(spec, **settings):
    (item,) = rendered(spec, **settings)
    return item


def gpu_pod(item):
    if item["kind"] == "TrainJob":
        return dig(
            item["spec"]["runtimePatches"][-1],
            "trainingRuntimeSpec",
            "template",
            "spec",
            "replicatedJobs",
            0,
            "template",
            *JOB_POD,
        )
    return next(found["spec"] for found in templates(item) if "nvidia.com/gpu" in str(found["spec"]["containers"]))


@every_kind
def test_it_comes_out_as_it_went_in(kind):
    assert [rendered(job(kind), target=target) for target in TARGETS] == [[job(kind)]] * len(TARGETS)
    assert complaints(job(kind)) == []


def test_a_bare_fraction_is_repaired_as_the_crd_refuses_it():
    spec = job(
        "VolcanoJob", {"tasks": [{"name": "a", "replicas": 1, "template": pod(resources={"limits": {"cpu": 0.5}})}]}
    )
    assert templates(only(spec))[0]["spec"]["containers"][0]["resources"] == {"limits": {"cpu": "500m"}}


def test_an_export_is_cleaned():
    uid = {"batch.kubernetes.io/controller-uid": "1", "controller-uid": "1", "job-name": "fit"}
    export = job("Job", {"selector": {"matchLabels": {"batch.kubernetes.io/controller-uid": "1"}}})
    export["spec"]["template"]["metadata"] = {"labels": uid, "creationTimestamp": None}
    export["metadata"] |= {"uid": "1", "resourceVersion": "7", "labels": uid | {"team": "nlp"}}
    cleaned = only(export | {"status": {"active": 1}})
    assert cleaned["metadata"] == {"name": "fit", "labels": {"team": "nlp"}}
    assert cleaned["spec"] == {"template": pod() | {"metadata": {}}}


def test_a_job_that_another_made_is_left_out():
    child = job("Job")
    child["metadata"] = {
        "name": "fit-1",
        "ownerReferences": [{"apiVersion": "batch/v1", "kind": "CronJob", "name": "fit"}],
    }
    listed = {"apiVersion": "v1", "kind": "List", "items": [job("CronJob"), child]}
    assert rendered(listed) == [job("CronJob")]
    assert "CronJob" in problems(listed, "MLM219")[0].message


@every_kind
def test_run_and_sweep_add_the_hash_and_the_marks(kind):
    first, second = (only(job(kind, run=number))["metadata"] for number in (1, 2))
    assert first["name"] != second["name"] and len(first["name"]) == len("fit-") + 8
    assert ("kustomize.toolkit.fluxcd.io/ssa" in first.get("annotations", ())) == (
        kind != "CronJob"
    )  # it can be suspended
    swept = rendered(job(kind, sweep={"lr": ["a", "b"]}, env={"LR": "{{lr}}"}))
    assert [item["metadata"]["labels"]["mlmanifest.dev/job"] for item in swept] == ["fit-lr-a", "fit-lr-b"]
    assert rendered(job(kind, done=True)) == []


def test_the_hash_is_pinned_and_ignores_what_does_not_change_the_work():
    names = {only(job("Job", spec, run=1))["metadata"]["name"] for spec in ({}, {"suspend": True})}
    assert names == {"fit-2f06954a"}
    assert only(job("Job", {"template": pod(image="example.com/train:2")}, run=1))["metadata"]["name"] not in names


@every_kind
def test_generate_name_becomes_a_hashed_name(kind):
    spec = job(kind) | {"metadata": {"generateName": "fit-"}}
    assert only(spec)["metadata"]["name"] == only(job(kind, run=1))["metadata"]["name"]
    assert "generateName" not in only(spec)["metadata"] and problems(spec, "MLM218")


def test_parameters_fill_commands_and_the_entrypoint():
    options = {"params": {"lr": "$(1)"}}
    made = only(job("Job", {"template": pod(args=["--lr={{lr}}"])}, **options))
    assert templates(made)[0]["spec"]["containers"][0]["args"] == ["--lr=$$(1)"]
    ray = job("RayJob", {"entrypoint": "python train.py {{lr}}"}, params={"lr": "1"})
    assert (only(ray)["spec"]["entrypoint"], complaints(ray)) == ("python train.py 1", [])


@pytest.mark.parametrize(
    ("kind", "label"),
    [("Job", "job-name"), ("Job", "batch.kubernetes.io/job-name"), ("JobSet", "jobset.sigs.k8s.io/jobset-name")],
)
def test_a_new_name_leaves_a_service_without_pods(kind, label):
    def found(selector, **options):
        spec = {"clusterIP": "None", "selector": selector}
        service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "peers"}, "spec": spec}
        return complaints(yaml.safe_dump_all([service, job(kind, **options)]))

    (warning,) = found({label: "fit"}, run=1)
    assert (warning.code, "mlmanifest.dev/job: fit" in warning.fix) == ("MLM703", True)
    assert found({label: "fit"}) == found({"mlmanifest.dev/job": "fit"}, run=1) == []
    (template,) = templates(rendered(job(kind, run=1)))
    assert template["metadata"]["labels"]["mlmanifest.dev/job"] == "fit"


@pytest.mark.parametrize(
    ("resource", "is_slip"),
    [
        *(
            (name, True)
            for name in ("nvidia.com/gpus", "nvidia.com/GPU", "nvidia/gpu", "nvidia.io/gpu", "amd.com/gpus")
        ),
        *((name, False) for name in ("nvidia.com/gpu", "nvidia.com/vgpu", "nvidia.com/gpumem", "amd.com/gpu")),
    ],
)
def test_a_slip_in_the_name_of_a_gpu(resource, is_slip):
    found = complaints(job("Job", {"template": pod(resources={"limits": {resource: 1}})}))
    assert ["did you mean" in item.fix for item in found] == [True] * is_slip


def test_a_new_name_breaks_a_written_address():
    template = pod(env=[{"name": "MASTER_ADDR", "value": "fit-0.fit"}])
    assert "fit-0" in problems(job("Job", {"template": template}, run=1), "MLM703")[0].message
    assert complaints(job("Job", {"template": template})) == []


@every_kind
def test_a_gpu_type_steers_the_gpu_pods(kind):
    placed = gpu_pod(only(job(kind, gpu="l4"), profile="gke"))
    assert placed["nodeSelector"] == {"cloud.google.com/gke-accelerator": "nvidia-l4"}
    assert problems(job(kind, gpu="l4", gpus=9), "MLM503", profile="gke")
    assert problems(job(kind, gpu="no-such"), "MLM302", profile="gke")


@pytest.mark.parametrize(("kind", "spared"), [("RayJob", "head"), ("MPIJob", "Launcher")])
def test_sizes_spare_the_pod_that_coordinates(kind, spared):
    def gpus(**options):
        limits = (
            found["spec"]["containers"][0]["resources"]["limits"] for found in templates(only(job(kind, **options)))
        )
        return [int(found.get("nvidia.com/gpu", 0)) for found in limits]

    assert gpus(gpus=4) == [0, 4]
    assert gpus(roles={spared: {"gpus": 2}}) == [2, 1]


def test_options_reach_the_container_that_trains():
    template = pod()
    template["spec"]["containers"].insert(0, {"name": "proxy", "image": "example.com/proxy:1"})
    proxy, main = only(job("Job", {"template": template}, env={"A": "1"}))["spec"]["template"]["spec"]["containers"]
    assert (env_of(proxy), env_of(main)) == ({}, {"A": "1"})


@pytest.mark.parametrize(
    ("kind", "options", "path", "value"),
    [
        ("Job", {"retries": 2}, ("backoffLimit",), 2),
        ("Job", {"retries": 2}, ("podFailurePolicy", "rules", 0, "action"), "Ignore"),
        ("CronJob", {"retries": 2}, ("jobTemplate", "spec", "backoffLimit"), 2),
        ("JobSet", {"retries": 2}, ("failurePolicy", "maxRestarts"), 2),
        ("JobSet", {"retries": 2}, ("replicatedJobs", 0, "template", "spec", "backoffLimit"), 0),
        ("RayJob", {"retries": 2}, ("backoffLimit",), 2),
        ("MPIJob", {"retries": 2}, ("runPolicy", "backoffLimit"), 2),
        ("VolcanoJob", {"retries": 2}, ("maxRetry",), 3),
        ("VolcanoJob", {"retries": 2}, ("policies",), [{"event": "PodFailed", "action": "RestartJob"}]),
        ("Job", {"deadline": "1h"}, ("activeDeadlineSeconds",), 3600),
        ("CronJob", {"deadline": "1h"}, ("jobTemplate", "spec", "activeDeadlineSeconds"), 3600),
        ("JobSet", {"deadline": "1h"}, ("replicatedJobs", 0, "template", "spec", "activeDeadlineSeconds"), 3600),
        ("TrainJob", {"deadline": "1h"}, ("activeDeadlineSeconds",), 3600),
        ("RayJob", {"deadline": "1h"}, ("activeDeadlineSeconds",), 3600),
        ("MPIJob", {"deadline": "1h"}, ("runPolicy", "activeDeadlineSeconds"), 3600),
        ("VolcanoJob", {"deadline": "1h"}, ("tasks", 0, "template", "spec", "activeDeadlineSeconds"), 3600),
        ("TrainJob", {"nprocPerNode": "2"}, ("trainer", "numProcPerNode"), 2),
        ("MPIJob", {"nprocPerNode": "1"}, ("slotsPerWorker",), 1),
        ("VolcanoJob", {"queue": "lab"}, ("queue",), "lab"),
        ("CronJob", {"queue": "lab"}, ("jobTemplate", "metadata", "labels"), {"kueue.x-k8s.io/queue-name": "lab"}),
        ("TrainJob", {"env": {"A": "1"}}, ("trainer", "env"), [{"name": "A", "value": "1"}]),
        ("TrainJob", {"image": "example.com/other:1"}, ("trainer", "image"), "example.com/other:1"),
        ("TrainJob", {"gpus": 4}, ("trainer", "resourcesPerNode"), {"limits": {"cpu": "2000m", "nvidia.com/gpu": "4"}}),
    ],
)
def test_where_an_option_goes(kind, options, path, value):
    assert dig(only(job(kind, **options))["spec"], *path) == value


@pytest.mark.parametrize(
    ("spec", "code", "words"),
    [
        (job("TrainJob", retries=1), "MLM307", "runtime"),
        (job("TrainJob", pod={"spec": {"hostIPC": True}}), "MLM307", "hostIPC"),
        (job("TrainJob", priority="high"), "MLM307", "priorityClassName"),
        (job("TrainJob", nprocPerNode="auto"), "MLM307", "number"),
        (job("Job", nprocPerNode="2"), "MLM307", "nprocPerNode"),
        (job("JobSet", elastic={"min": 1, "max": 6}), "MLM307", "elastic"),
        (
            job("RayJob", {"rayClusterSpec": None, "clusterSelector": {"ray.io/cluster": "a"}}, gpus=1),
            "MLM307",
            "no pods",
        ),
        (job("Job", framework="pytorch"), "MLM307", "framework"),
        (job("Job", target="jobset"), "MLM214", "keeps its kind"),
        (job("JobSet", roles={"worker": {"gpus": 1}}), "MLM209", "workers"),
    ],
)
def test_an_option_that_cannot_apply_is_diagnosed(spec, code, words):
    (found,) = problems(spec, code)
    assert words in f"{found.message} {found.fix}"


@every_kind
def test_the_queue_is_checked_against_the_profile(kind, here):
    scheduler = "volcano" if kind == "VolcanoJob" else "kueue"
    profile = save("profile.yaml", {"scheduler": {"kind": scheduler, "queues": ["lab"], "defaultQueue": "lab"}})
    assert "lab" in str(only(job(kind), profile=profile))
    assert problems(job(kind, queue="other"), "MLM303", profile=profile)


def test_a_queue_that_the_object_names_wins_over_the_default(here):
    profile = save("profile.yaml", {"scheduler": {"kind": "kueue", "defaultQueue": "lab"}})
    spec = job("CronJob")
    spec["spec"]["jobTemplate"]["metadata"] = {"labels": {"kueue.x-k8s.io/queue-name": "night"}}
    assert rendered(spec, profile=profile) == [spec]
    assert rendered(job("VolcanoJob"), profile=profile) == [job("VolcanoJob")]


def test_under_volcano_a_job_set_gets_a_gang(here):
    objects = rendered(job("JobSet"), profile=save("profile.yaml", {"scheduler": {"kind": "volcano"}}))
    assert one(objects, "PodGroup")["spec"]["minMember"] == 6
    assert templates(objects)[0]["metadata"]["annotations"] == {"scheduling.k8s.io/group-name": "fit"}


def test_rays_submitter_gets_what_the_profile_gives_the_head(here):
    profile = save("profile.yaml", {"pod": {"spec": {"imagePullSecrets": [{"name": "pull"}]}}})
    submitter = only(job("RayJob"), profile=profile)["spec"]["submitterPodTemplate"]["spec"]
    assert submitter["imagePullSecrets"] == [{"name": "pull"}]


@pytest.mark.parametrize("kind", WITH_TEMPLATES)
def test_credentials_are_refused(kind):
    spec = job(kind)
    templates(spec)[-1]["spec"]["containers"][0]["env"] = [{"name": "HF_TOKEN", "value": "hf_" + "aB3" * 12}]
    assert problems(spec, "MLM221")


@pytest.mark.parametrize(
    ("spec", "code"),
    [
        (job("Job", {"template": pod(command=["torchrun", "--nproc-per-node=8", "a.py"])}), "MLM704"),
        (job("Job", {"template": pod(command=["bash", "-c", "python a.py | tee log"])}), "MLM706"),
        (
            job(
                "Job",
                {
                    "completionMode": "Indexed",
                    "completions": 2,
                    "parallelism": 2,
                    "template": pod(command=["torchrun", "--nnodes=4", "a.py"]),
                },
            ),
            "MLM703",
        ),
        (
            job("VolcanoJob", {"tasks": [{"name": "a", "replicas": 2, "template": pod(command=["torchrun", "a.py"])}]}),
            "MLM703",
        ),
        (job("TrainJob", {"trainer": {"numNodes": 2, "command": ["torchrun", "--standalone", "a.py"]}}), "MLM703"),
        (job("RayJob", {"entrypoint": "python a.py | tee log"}), "MLM706"),
        (job("MPIJob", {"slotsPerWorker": 8}), "MLM704"),
    ],
)
def test_commands_are_checked(spec, code):
    assert problems(spec, code)


def test_a_plain_job_may_have_peers_elsewhere():
    command = ["torchrun", "--nnodes=2", "--node-rank=1", "--master-addr=leader", "a.py"]
    assert complaints(job("Job", {"template": pod(command=command)})) == []


def test_a_train_job_is_judged_with_its_runtime_from_another_file(here):
    save("jobs/runtime.yaml", runtime(command=["torchrun", "--nproc-per-node=4", "a.py"]))
    save("jobs/fit.yaml", job("TrainJob", {"trainer": {"numNodes": 2}}))
    (found,) = complaints(here / "jobs", adopt=True)
    assert (found.code, found.file) == ("MLM704", str(here / "jobs/runtime.yaml"))
    assert [item["kind"] for item in rendered(here / "jobs", adopt=True)] == ["ClusterTrainingRuntime", "TrainJob"]


def test_a_train_job_patches_only_what_its_runtime_lacks(here):
    described = runtime(volumeMounts=[{"name": "shm", "mountPath": "/dev/shm"}])
    templates(described)[0]["spec"] |= {
        "volumes": [{"name": "shm", "emptyDir": {}}],
        "tolerations": [{"key": "a", "operator": "Exists"}],
    }
    patch = gpu_pod(one(rendered([described, job("TrainJob", gpu="l4")], profile="gke"), "TrainJob"))
    assert sorted(patch) == ["nodeSelector", "tolerations"]
    assert [item["key"] for item in patch["tolerations"]] == ["a", "nvidia.com/gpu"]  # the list is replaced whole


def test_otherwise_against_the_profiles_runtimes(here):
    assert problems(job("TrainJob"), "MLM508")
    assert compiled(job("TrainJob"), profile=save("a.yaml", {"runtimes": ["torch"]})).diagnostics == ()
    (found,) = problems(job("TrainJob"), "MLM308", profile=save("b.yaml", {"runtimes": ["torch2"]}))
    assert "torch2" in found.fix


def test_a_runtime_alone_is_no_job():
    assert "runtime" in problems(runtime(), "MLM108")[0].message


@pytest.mark.parametrize(
    "spec",
    [
        job("Job", {"template": None, "backoffLimit": 1}),
        job("Job") | {"spec": None},
        job("Job", {"template": {"spec": {}}}),
    ],
)
def test_a_job_with_no_pods_is_refused(spec):
    assert problems(spec, "MLM204")


def test_suspend_is_no_hazard_for_a_job_that_is_created_once():
    assert [item.code for item in complaints(job("Job", {"suspend": True}))] == ["MLM245"]
    assert complaints(job("Job", {"suspend": True}, run=1)) == []


@pytest.mark.parametrize(
    ("item", "change", "words"),
    [
        (job("CronJob"), {"spec.schedule": "0 25 * * *"}, "schedule"),
        (job("CronJob"), {"spec.jobTemplate.spec.backofLimit": 1}, "unknown field 'backofLimit'"),
        (job("CronJob"), {"spec.jobTemplate": None}, "jobTemplate"),
        (job("VolcanoJob"), {"spec.minAvailable": 4}, "only 3 pods"),
        (job("VolcanoJob"), {"spec.tasks": "all"}, "tasks"),
        (job("VolcanoJob"), {"spec.tasks": None}, "no tasks"),
        (runtime(), {"spec.mlPolicy.mpi": {}}, "polic"),
    ],
)
def test_a_fault_in_what_passes_through_is_an_error(item, change, words):
    assert complaints([item, own()]) == []
    assert item in rendered([item, own()])
    result = compiled([changed(item, change), own()])
    errors = [found.message.lower() for found in result.diagnostics if found.severity == "error"]
    assert (result.text, any(words.lower() in message for message in errors)) == ("", True)


def test_checking_a_repository_checks_its_experiments_too(here):
    save("a.yaml", own(nodse=2))
    assert "did you mean 'nodes'" in cli("validate", "--adopt", ".").stderr


def codes(spec, **settings):
    return [item.code for item in complaints(spec, **settings)]


@pytest.mark.parametrize("option", [{"schedule": "@daily", "deadline": "1h"}, {"after": "first"}])
def test_a_cron_job_is_refused_the_options_that_start_a_job(option):
    assert codes([own(name="first"), job("CronJob", **option)], target="jobset") == ["MLM307"]


@pytest.mark.parametrize(
    "change",
    [
        {"spec.runtimeEnvYAML": "env_vars:\n  DB_PASSWORD: hunter2hunter2\n"},
        {"spec.rayClusterSpec.headGroupSpec.rayStartParams": {"redis-password": "hunter2hunter2"}},
    ],
)
def test_the_secrets_in_a_ray_job_are_found(change):
    assert codes(changed(job("RayJob"), change)) == ["MLM222"]


def test_what_the_server_lets_pass_is_a_warning():
    twice = [{"name": "A", "value": value} for value in "12"]
    spec = changed(job("Job"), {"spec.template.spec.imagePullSecrets": [{"name": "None"}]})
    spec = changed(spec, {"spec.template.spec.containers.0.env": twice})
    assert [item.severity for item in complaints(spec)] == ["warning"] * 2
    assert templates(rendered(spec))[0]["spec"]["containers"][0]["env"] == twice


def test_a_loop_that_waits_hides_no_failure():
    wait = "until nc -z db 5432; do echo no; sleep 1; done"
    script = f"{wait}; for host in a b; do {wait}; done; python train.py"
    assert codes(changed(job("Job"), {"spec.template.spec.containers.0.command": ["sh", "-c", script]})) == []


def test_a_repository_with_only_other_vendors_jobs_passes(here):
    save("a.yaml", {"apiVersion": "example.com/v1", "kind": "OurJob", "spec": {"replicaSpecs": []}})
    result = cli("validate", "--adopt", ".")
    assert result.exit_code == 0 and "Checked 0 jobs" in result.stderr


def test_a_train_job_for_an_older_trainer_passes_by_its_crd(tmp_path):
    spec = changed(job("TrainJob"), {"spec.trainer.numProcPerNode": "auto"})
    assert any("earlier releases" in item.message for item in compiled(spec).diagnostics)
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"x-kubernetes-int-or-string": True}
    for key in ("numProcPerNode", "trainer", "spec"):
        schema = anything | {"properties": {key: schema}}
    versions = [{"name": "v1alpha1", "served": True, "schema": {"openAPIV3Schema": schema}}]
    names = {"group": "trainer.kubeflow.org", "names": {"kind": "TrainJob"}, "versions": versions}
    save(
        tmp_path / "crd.yaml",
        {"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "spec": names},
    )
    (train_job,) = rendered(spec, profile=save(tmp_path / "profile.yaml", {"crds": ["crd.yaml"]}))
    assert train_job["spec"]["trainer"]["numProcPerNode"] == "auto"


def test_a_kustomization_that_is_not_applied_gets_a_warning(here):
    save("k8s/fit.yaml", job("Job"))
    save("k8s/kustomization.yaml", {"resources": ["fit.yaml"], "namePrefix": "prod-"})
    assert "MLM524" in cli("render", "k8s", "--adopt").stderr
    assert "MLM524" not in cli("validate", "k8s", "--adopt").stderr


def test_a_kustomization_further_up_gets_the_warning_if_it_lists_the_job(here):
    save("k8s/jobs/fit.yaml", job("Job"))
    save("k8s/kustomization.yaml", {"resources": ["jobs/other.yaml"], "namePrefix": "prod-"})
    assert "MLM524" not in cli("render", "k8s/jobs", "--adopt").stderr
    save("k8s/kustomization.yaml", {"resources": ["./jobs/fit.yaml"], "namePrefix": "prod-"})
    assert "whatever k8s/kustomization.yaml changes" in cli("render", "k8s/jobs", "--adopt").stderr


def test_an_option_on_the_wrong_document_is_not_dropped_in_silence():
    settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "x-mlmanifest": {"run": 1}}
    assert codes([job("Job"), settings]) == ["MLM214"]


NOT_THIS_NODE = {"key": "kubernetes.io/hostname", "operator": "NotIn", "values": ["bad-node"]}
AVOIDING = {
    "nodeAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [NOT_THIS_NODE]}]}
    }
}


@pytest.mark.parametrize("choice", [{"affinity": AVOIDING}, {"nodeSelector": {"site": "east"}}])
def test_only_a_pods_own_choice_of_nodes_costs_it_the_default_type(choice, here):
    patch, toleration = {"pod": {"spec": choice}}, {"key": "gpu", "operator": "Exists"}
    types = {"defaultGpu": "a", "gpus": {"a": {"nodeSelector": {"gpu": "a"}, "tolerations": [toleration]}}}
    pod = pod_of(job("Job"), profile=save("p.yaml", types | patch))
    assert (pod["nodeSelector"]["gpu"], pod["tolerations"], "/dev/shm" in str(pod)) == ("a", [toleration], True)
    assert choice.keys() <= pod.keys()
    assert "tolerations" not in pod_of(job("Job", **patch), profile=save("p.yaml", types))
