"""What is only validated is judged as it stands, with advice that needs no render."""

import re

import pytest

from checking import as_text, checked, codes, findings
from harness import cli, kubeflow, save
from todays_kinds import EVERY_KIND, changed, job, pod

pytestmark = pytest.mark.usefixtures("here")
MAIN = "spec.template.spec.containers.0"
PIPED = pod(command=["bash", "-c", "python a.py | tee log"])
TTL = job("Job", {"ttlSecondsAfterFinished": 60})


def pytorch(**fields):
    return kubeflow(runPolicy={"backoffLimit": 9, "cleanPodPolicy": "Running"}, roles={"Master": 1}, **fields)


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_a_sound_object_draws_nothing(kind):
    assert codes(changed(job(kind), {"metadata.namespace": "lab"}), "--set", "ignore=[MLM536]") == []


@pytest.mark.parametrize(
    ("wrong", "fix"),
    [
        (pytorch(backoffLimit=3), "move it under runPolicy"),
        (pytorch(container={"name": "main"}), "rename this one"),
        (as_text(changed(job("Job"), {f"{MAIN}.env": [{"name": "A", "value": "ONE"}]}), ONE="1"), "put it in quotes"),
        (job("Job", {"backoffLimit": "3"}), "remove the quotes"),
        (changed(job("JobSet"), {"spec.replicatedJobs.0.parallelism": 2}), "move it under"),
        (job("CronJob") | {"apiVersion": "batch/v1beta1"}, "write it for batch/v1"),
    ],
)
def test_what_a_render_would_repair_is_an_error(wrong, fix):
    assert codes(pytorch()) == []
    errors = [item["fix"] for item in findings(wrong) if item["severity"] == "error"]
    assert len(errors) == 1 and fix in errors[0]


def test_the_profile_adds_nothing_to_the_job():
    save("cluster.yaml", {"policy": {"podSecurity": "restricted"}})
    assert "MLM801" in codes(job("Job"), "--profile", "cluster.yaml")
    assert cli("render", "job.yaml", "--profile", "cluster.yaml").exit_code == 0


@pytest.mark.parametrize(
    "wrong",
    [
        kubeflow(container={"command": ["torchrun", "a.py"], "resources": {"limits": {"nvidia.com/gpu": 2}}}),
        kubeflow(runPolicy={"activeDeadlineSeconds": 60, "backoffLimit": 1}),
        job("Job", {"template": pod(gpus=2, command=["sh", "-c", "python a.py; sleep infinity"])}),
        job("Job", {"template": pod(env=[{"name": "HF_TOKEN", "value": "hf_" + "aB3dE5" * 6}])}),
        job("Job", {"template": pod(command=["sh", "-c", "python a.py $SLURM_ARRAY_TASK_ID"])}),
    ],
)
def test_no_fix_names_an_option_that_kubectl_would_refuse(wrong):
    fixes = [item["fix"] for item in findings(wrong)]
    assert fixes
    assert [fix for fix in fixes if re.search(r"option|target|x-mlmanifest|\{\{", fix)] == []


def test_a_job_that_restarts_for_ever_gets_one_warning_whose_fix_leaves_none():
    wrong = kubeflow(
        roles={"Master": 1}, container={"resources": {"limits": {"nvidia.com/gpu": 1}}}, pod={"hostIPC": True}
    )
    assert [item["fix"] for item in findings(wrong)] == ["set runPolicy.backoffLimit and cleanPodPolicy: Running"]
    assert codes(changed(wrong, {"spec.runPolicy": {"backoffLimit": 3}})) == ["MLM511"]
    assert codes(changed(wrong, {"spec.runPolicy": {"backoffLimit": 3, "cleanPodPolicy": "Running"}})) == []


class TestPlaceholders:
    @pytest.mark.parametrize(
        "text", ["${X}", "$X", "<X>", "{{ x }}", "X_PLACEHOLDER", "${X:-1}", "__X__", "@X@", "%X%", "{x}"]
    )
    @pytest.mark.parametrize("path", [f"{MAIN}.image", "metadata.name", "spec.backoffLimit"])
    def test_one_is_unknown_and_the_rest_is_checked(self, path, text):
        right = changed(job("Job"), {path: "HERE"})
        report = checked({"job.yaml": as_text(right, HERE=text)})
        assert [item["code"] for item in report["diagnostics"]] == ["MLM251"]
        assert codes(as_text(changed(right, {"spec.paralelism": 2}), HERE=text)) == ["MLM202"]
        assert cli("render", "job.yaml").exit_code == 2

    def test_nothing_is_compared_with_one(self):
        template = pod(gpus="GPUS", command=["torchrun", "--nproc-per-node=4", "a.py"])
        wrong = changed(job("Job", {"template": template}), {"spec.template.spec.hostIPC": True})
        assert codes(as_text(wrong, GPUS="${N}")) == []
        assert codes(as_text(wrong, GPUS="2")) == ["MLM704"]

    def test_broken_yaml_is_an_error_unless_the_template_may_add_lines(self):
        text = as_text(changed(job("Job"), {f"{MAIN}.image": "HERE"}), HERE="${IMAGE}")
        assert codes(text.replace("  name: fit", "\tname: fit")) == ["MLM103"]
        assert codes(text.replace("  name: fit", "  name: fit\n${MORE_METADATA}")) == []

    def test_a_name_in_capitals_is_none(self):
        assert codes(changed(job("Job"), {"metadata.name": "BERT"})) != []

    @pytest.mark.parametrize("name", ["job.yaml-template", "job.tpl"])
    def test_a_template_is_read_under_its_own_suffix(self, name):
        report = checked({name: as_text(job("Job", {"template": PIPED}), fit="${NAME}")})
        assert {item["code"] for item in report["diagnostics"]} == {"MLM251", "MLM706"}


class TestGitOps:
    @staticmethod
    def application(path):
        spec = {"source": {"repoURL": "https://example.com/a.git", "path": path}}
        return {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "a"}, "spec": spec}

    def test_a_ttl_counts_only_in_a_folder_that_is_synced(self):
        report = checked({"app.yaml": self.application("prod"), "prod/a.yaml": TTL, "dev/a.yaml": TTL})
        assert [(item["file"], item["code"]) for item in report["diagnostics"]] == [("prod/a.yaml", "MLM244")]

    def test_an_application_reaches_subfolders_only_if_it_recurses(self):
        files = {"app.yaml": (plain := self.application("prod")), "prod/old/a.yaml": TTL}
        assert checked(files)["diagnostics"] == []
        assert checked({"app.yaml": changed(plain, {"spec.source.directory.recurse": True})})["diagnostics"] != []

    def test_an_applications_replace_option_counts_for_its_jobs(self):
        save("app.yaml", changed(self.application("."), {"spec.syncPolicy.syncOptions": ["Replace=true"]}))
        assert codes(job("Job")) == ["MLM250"]

    @pytest.mark.parametrize(
        ("annotations", "expected"),
        [({}, []), ({"argocd.argoproj.io/sync-wave": "1"}, ["MLM244"]), ({"argocd.argoproj.io/hook": "Sync"}, [])],
    )
    def test_a_mark_of_the_tool_is_a_sign_unless_it_makes_a_hook(self, annotations, expected):
        assert codes(changed(TTL, {"metadata.annotations": annotations})) == expected


class TestAccepting:
    WARNED = as_text(job("Job", {"template": PIPED}))

    @pytest.mark.parametrize(
        "comment", ["ignore MLM706", "ignore MLM536, MLM706 as tee is all we need", "ignore=mlm706"]
    )
    def test_a_comment_accepts_a_warning(self, comment):
        assert codes(self.WARNED) == ["MLM706"]
        assert codes(f"# mlmanifest: {comment}\n{self.WARNED}") == []

    def test_it_holds_for_its_own_document_or_from_the_top_for_all(self):
        comment, other = "# mlmanifest: ignore MLM706\n", self.WARNED.replace("fit", "other")
        assert codes(f"{self.WARNED}---\n{comment}{other}") == ["MLM706"]
        assert codes(f"{comment}---\n{self.WARNED}---\n{other}") == []

    def test_it_holds_in_the_config_map_that_the_warning_points_at(self):
        script = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"a": "srun python a.py"}}
        template = pod(command=["sh", "/app/a"], volumeMounts=[{"name": "a", "mountPath": "/app"}])
        template["spec"]["volumes"] = [{"name": "a", "configMap": {"name": "a"}}]
        text = f"{as_text(job('Job', {'template': template}))}---\n{as_text(script)}"
        assert (codes(text), codes(f"{text}# mlmanifest: ignore MLM710\n")) == (["MLM710"], [])

    def test_an_annotation_does_so_where_comments_are_lost(self):
        accepting = {"metadata.annotations": {"mlmanifest.dev/ignore": "MLM706"}}
        assert codes(changed(job("Job", {"template": PIPED}), accepting)) == []

    @pytest.mark.parametrize("code", ["MLM202", "MLM7066", "all", ""])
    def test_an_error_or_an_unknown_code_cannot_be_accepted(self, code):
        assert sorted(codes(f"# mlmanifest: ignore {code}\n{self.WARNED}")) == ["MLM203", "MLM706"]


def test_a_blank_amount_is_only_a_warning_since_the_cluster_takes_it():
    blank = as_text(changed(job("Job"), {f"{MAIN}.resources.limits.cpu": "HERE"}), HERE="")
    assert [item["severity"] for item in findings(blank)] == ["warning"]


@pytest.mark.parametrize("kind", ["Jobs", "job", "Job."])
def test_a_slip_in_the_kind_is_an_error(kind):
    assert codes(job("Job") | {"kind": kind}) == ["MLM501"]
