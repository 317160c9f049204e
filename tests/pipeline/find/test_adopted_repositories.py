"""When a file of today's kinds is a spec, and what the commands then do with it."""

import json

import pytest
import yaml

from harness import cli, experiment, files_in, load, one, rendered, save
from todays_kinds import KINDS, SIZES, job, pod, runtime

PROFILE = {"pod": {"spec": {"nodeSelector": {"pool": "lab"}}}}


def stream(*documents):
    return yaml.safe_dump_all(documents, sort_keys=False)


def project(**output):
    save("profile.yaml", PROFILE)
    save("mlmanifest.yaml", {"outputs": [{"paths": ["specs"], "dir": "deploy", "profile": "profile.yaml", **output}]})


def reported(*arguments):
    result = cli(*arguments, "--format", "json")
    return result.exit_code, [(item["file"], item["code"]) for item in json.loads(result.stdout)["diagnostics"]]


def planned():
    return json.loads(cli("plan", "--format", "json").stdout)["plans"][0]


@pytest.mark.parametrize("kind", KINDS)
def test_without_adopt_it_is_skipped_or_passed_through_as_before(kind, here):
    project()
    save("specs/alone.yaml", job(kind) | {"metadata": {"name": "alone"}})
    save("specs/beside.yaml", stream(experiment(), job(kind)))
    assert cli("render").exit_code == 0
    text = b"".join(files_in("deploy/objects").values()).decode()
    assert (
        "name: fit" in text and "pool" not in text and not any(b"alone" in data for data in files_in("deploy").values())
    )
    before = files_in("deploy")
    assert cli("render", "specs/alone.yaml", "-o", "deploy").exit_code == 2
    assert cli("render", "--adopt").exit_code == 2
    assert files_in("deploy") == before


@pytest.mark.parametrize("how", ["output", "block", "flag", "named"])
def test_each_way_to_adopt(how, here):
    save("profile.yaml", PROFILE)
    save("specs/fit.yaml", job("Job") | ({"x-mlmanifest": {}} if how == "block" else {}))
    if how == "output":
        project(adopt=True)
        assert cli("render").exit_code == 0
        text = (here / "deploy/jobs/fit.yaml").read_text()
    else:
        arguments = {"block": ["specs"], "flag": ["specs", "--adopt"], "named": ["specs/fit.yaml"]}[how]
        text = cli("render", *arguments, "--profile", "profile.yaml").stdout
    assert load(text)[0]["spec"]["template"]["spec"]["nodeSelector"] == {"pool": "lab"}


def test_a_job_that_is_named_with_a_spec_still_passes_through(here):
    paths = [save("fit.yaml", job("Job")), save("spec.yaml", experiment())]
    objects = load(cli("render", *paths, "--profile", save("profile.yaml", PROFILE)).stdout)
    assert "nodeSelector" not in one(objects, "Job")["spec"]["template"]["spec"]


def test_a_folder_says_how_to_adopt_it(here):
    save("jobs/fit.yaml", job("Job"))
    result = cli("render", "jobs")
    assert result.exit_code == 2 and "--adopt" in result.stderr


def test_validate_passes_over_all_that_is_no_finished_job(here):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"a": "b"}}
    save(
        "dev/fit.yaml", stream({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "a"}}, secret, job("Job"))
    )
    save("prod/fit.yaml", job("Job", {"backoffLimit": 1}))
    save("prod/kustomization.yaml", {"resources": ["fit.yaml"], "patches": [{"path": "patches/more.yaml"}]})
    save("prod/patches/more.yaml", job("Job", {"template": None, "backoffLimit": 2}))
    save("chart/Chart.yaml", {"name": "chart"})
    save("chart/values.yaml", {"entrypoint": "python train.py", "replicas": 2})
    save(
        "chart/templates/ray.yaml",
        "apiVersion: ray.io/v1\nkind: RayJob\n{{- with $x }}\nspec: {entrypoint: x}\n{{- end }}\n",
    )
    save("loose.yaml", job("Job", {"template": pod(image="{{ .Values.image }}")}))
    save("ansible/job.yaml", "kind: Job\n{% if gpu %}\nspec: {}\n{% endif %}\n")
    save("compose.yaml", "services:\n\ta:\n  entrypoint: x\n")
    save("web.yaml", {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}})
    notes = ["ansible/job.yaml", "chart/Chart.yaml", "loose.yaml", "prod/kustomization.yaml"]
    status, found = reported("validate", "--adopt", ".")
    assert (status, found) == (0, [(file, "MLM251" if file == "loose.yaml" else "MLM219") for file in notes])
    save("dev/bad.yaml", job("Job", {"backofLimit": 1}))
    save("dev/broken.yaml", "apiVersion: batch/v1\nkind: Job\nspec:\n\ttemplate: {}\n")
    status, found = reported("validate", "--adopt", ".")
    assert (status, [item for item in found if item[0] not in notes]) == (
        2,
        [("dev/bad.yaml", "MLM202"), ("dev/broken.yaml", "MLM103")],
    )


def test_braces_for_the_program_are_no_template(here):
    spec = job("Job", {"template": pod(args=["--format={{.Id}}"])})
    save("jobs/fit.yaml", spec)
    assert rendered(here / "jobs", adopt=True) == [spec]


@pytest.mark.parametrize("kind", KINDS)
def test_plan_counts_pods_and_gpus(kind, here):
    project(adopt=True)
    save("specs/fit.yaml", job(kind))
    plan = planned()
    assert [(change["action"], change["pods"], change["gpus"]) for change in plan["changes"]] == [
        ("start", *SIZES[kind])
    ]
    assert tuple(plan["after"].values()) == SIZES[kind]


def test_a_runtime_counts_only_through_its_train_jobs(here):
    project(adopt=True)
    save("specs/runtime.yaml", runtime(command=["torchrun", "a.py"]))
    save("specs/fit.yaml", job("TrainJob", {"trainer": {"numNodes": 3}}))
    assert planned()["after"] == {"pods": 3, "gpus": 3}


def test_plan_counts_claimed_gpus(here):
    project(adopt=True)
    template = pod(gpus=0, resources={"claims": [{"name": "gpu"}]})
    template["spec"]["resourceClaims"] = [{"name": "gpu", "resourceClaimTemplateName": "four"}]
    request = {"name": "gpu", "exactly": {"deviceClassName": "gpu.nvidia.com", "count": 4}}
    claims = {"apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaimTemplate", "metadata": {"name": "four"}}
    save(
        "specs/fit.yaml",
        stream(
            claims | {"spec": {"spec": {"devices": {"requests": [request]}}}},
            job("Job", {"template": template, "parallelism": 2}),
        ),
    )
    assert planned()["after"] == {"pods": 2, "gpus": 8}


def test_an_edit_of_a_schedule_starts_nothing(here):
    project(adopt=True)
    save("specs/fit.yaml", job("CronJob"))
    assert cli("render").exit_code == 0
    save("specs/fit.yaml", job("CronJob", {"schedule": "0 3 * * *"}))
    assert [(change["action"], change["fields"]) for change in planned()["changes"]] == [
        ("update", ["schedule: 0 2 * * * -> 0 3 * * *"])
    ]


def test_adopting_what_passed_through_starts_and_deletes_nothing(here):
    project()
    save("profile.yaml", {"extends": "generic"})
    spec = {"template": pod(resources={"limits": {"memory": "4Gi"}})}
    nightly = job("CronJob", {"jobTemplate": {"spec": spec}}) | {"metadata": {"name": "nightly"}}
    save("specs/a.yaml", stream(experiment(), job("Job", spec), nightly))
    assert cli("render").exit_code == 0
    save("mlmanifest.yaml", {"outputs": [{"paths": ["specs"], "dir": "deploy", "adopt": True}]})
    assert planned()["changes"] == []
    assert cli("render").exit_code == 0


def test_retire_takes_an_adopted_job_out(here):
    project(adopt=True)
    save("specs/fit.yaml", job("JobSet"))
    assert cli("render").exit_code == cli("retire", "fit").exit_code == 0
    assert not (here / "deploy/jobs/fit.yaml").exists()
    (entry,) = yaml.safe_load((here / "specs/fit.yaml").read_text())["x-mlmanifest"]["done"]
    assert entry.startswith("fit@")


def test_the_plugins_adopt(here):
    save("jobs/fit.yaml", job("Job"))
    parameters = json.dumps([{"name": "adopt", "string": "true"}])
    assert load(cli("argocd", "generate", env={"ARGOCD_APP_PARAMETERS": parameters}).stdout) == [job("Job")]


@pytest.mark.parametrize(
    ("kind", "slip"),
    [
        ("JobSet", {"kind": "Jobset"}),
        ("VolcanoJob", {"kind": "job"}),
        ("Job", {"apiVersion": "v1"}),
        ("CronJob", {"apiVersion": "apps/v1"}),
    ],
)
def test_a_slip_in_the_kind_is_not_passed_over(kind, slip, here):
    right = job(kind)
    save("fit.yaml", right | slip)
    save("other.yaml", right | {"apiVersion": "example.com/v1"})
    status, found = reported("validate", "--adopt", ".")
    assert (status, [item for item in found if item[1] != "MLM108"]) == (2, [("fit.yaml", "MLM501")])
    save("beside.yaml", stream(experiment(), right | slip))
    result = cli("render", "beside.yaml")
    assert (
        result.exit_code == 0 and f"write apiVersion: {right['apiVersion']} and kind: {right['kind']}" in result.stderr
    )


@pytest.mark.parametrize("key", ["Kind", "knid", None])
def test_a_job_with_no_kind_is_not_passed_over(key, here):
    spec = job("Job")
    kind = spec.pop("kind")
    save("fit.yaml", spec | ({key: kind} if key else {}))
    status, found = reported("validate", "--adopt", ".")
    assert status == 2 and ("fit.yaml", "MLM501") in found


def test_a_repository_of_runtimes_can_be_checked(here):
    save("runtime.yaml", runtime())
    assert reported("validate", "--adopt", ".")[0] == 0
    save("runtime.yaml", runtime(policy={"torch": {"numProcPerNode": "auto"}}))
    assert "earlier releases had other fields" in cli("validate", "--adopt", ".").stderr


@pytest.mark.parametrize("command", ["render", "validate"])
def test_another_tools_broken_object_is_passed_over(command, here):
    save("k/job.yaml", job("Job"))
    broken = "apiVersion: example.com/v1\nkind: App\nspec:\n  envVars:\n    A: [1\n"
    save("k/app.yaml", broken)
    assert cli(command, "--adopt", "k").exit_code == 0
    save("k/app.yaml", f"meta: {{framework: PyTorch}}\n---\n{broken}")
    assert "MLM103" in cli("render", "--adopt", "k").stderr
