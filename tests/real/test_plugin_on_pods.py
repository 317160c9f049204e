"""`kubectl mlm` as the real kubectl starts it, with real pods."""

import json
from pathlib import Path

import pytest

from gangs import profile
from harness import cli, commit, git, own, save, shell
from node import TESTBED, kubectl, until, with_kubectl

TRAIN = 'import helper\nprint("the answer is", helper.ANSWER)\n'


@pytest.fixture
def mlm(node, here, tmp_path_factory, request):
    """Runs the plugin in a project whose namespace is its own."""
    env, namespace = with_kubectl(tmp_path_factory.mktemp("programs")), request.node.name[:30].replace("_", "-") + "x"
    output = {
        "paths": ["specs"],
        "dir": "deploy",
        "profile": profile(here, target="batch").name,
        "namespace": namespace,
    }
    save("mlmanifest.yaml", {"outputs": [output]})
    kubectl("create", "namespace", namespace)

    def run(*arguments, status=0, **variables):
        done = shell("kubectl", "mlm", *arguments, check=False, env=env | variables, timeout=400)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    run.namespace = namespace
    yield run
    kubectl("delete", "namespace", namespace, "--wait=false")


def names(mlm, kinds="jobs,pods,services,configmaps"):
    return set(kubectl("-n", mlm.namespace, "get", kinds, "-o", "name").split()) - {"configmap/kube-root-ca.crt"}


def test_an_edit_that_was_never_committed_shows_in_a_trial(mlm, here):
    """There is no git server, so the clone reads a folder of the node."""
    save("code/train.py", TRAIN)
    save("code/helper.py", "ANSWER = 41\n")
    save("code/gone.py", "")
    save("code/.gitignore", "secret.txt\n")
    commit("code")
    script = f"git clone -q --bare {here}/code served/code && chown -R 65533 served && realpath served"
    served = shell(TESTBED, "run", "sh", "-c", script).stdout.strip()
    clone = {"name": "clone", "volumeMounts": [{"name": "origin", "mountPath": "/origin"}]}
    pod = {"spec": {"initContainers": [clone], "volumes": [{"name": "origin", "hostPath": {"path": served}}]}}
    code = {"git": "file:///origin/code", "revision": git("rev-parse", "HEAD", cwd="code").stdout.strip()}
    save("specs/fit.yaml", own(image="local/nonroot:1", command="ls; python train.py", nodes=2, code=code, pod=pod))
    save("code/helper.py", "from more import ANSWER\n")
    save("code/more.py", "ANSWER = 42\n")
    save("code/secret.txt", "ignored")
    Path("code/gone.py").unlink()

    done = mlm("try", "specs/fit.yaml", "--code", "code", "--follow")
    assert "helper.py\nmore.py\ntrain.py\nthe answer is 42\n" in done.stdout
    assert "gone.py" not in done.stdout
    assert "has succeeded" in done.stderr

    (job,) = names(mlm, "jobs")
    kubectl("-n", mlm.namespace, "delete", job)  # as its time to live does
    until(lambda: not names(mlm), lambda: names(mlm), seconds=60)


def test_a_trial_that_fails_shows_the_rank_that_raised_and_its_log(mlm):
    save("specs/fit.yaml", own(image="local/torch:1", command="torchrun /app/raising.py"))
    done = mlm("try", "specs/fit.yaml", "--set", "nodes=3", "--name", "three", "-f", status=1)
    assert "Rank 1 failed first" in done.stdout
    assert "| ValueError: the loss is not a number" in done.stdout
    assert "specs/fit.yaml:5:10: warning" in done.stderr
    logs = mlm("logs", "three")
    assert "The log of rank 1" in logs.stderr
    assert "[rank1]: ValueError" in logs.stdout
    assert "[rank 1] [rank1]: ValueError" in mlm("logs", "three", "--all").stdout
    mlm("stop", "three")
    assert names(mlm) == set()


def test_it_sees_a_run_of_git_and_does_not_stop_it(mlm):
    save("specs/fit.yaml", own(name="fit", image="local/absent:1"))
    assert cli("render").exit_code == 0
    kubectl("apply", "--server-side", "-k", Path("deploy").resolve())
    done = until(lambda: "cannot be pulled" in (done := mlm("status")).stdout and done, lambda: mlm("status"))
    assert "specs/fit.yaml:4:8: warning" in done.stderr
    assert f"Namespace: {mlm.namespace}." in done.stderr
    before = names(mlm)
    assert "mlmanifest cancel fit" in mlm("stop", "fit", status=2).stderr
    assert "cannot be pulled" in mlm("logs", "fit", status=2).stderr
    assert names(mlm) == before
    (plan,) = json.loads(mlm("plan", "--format", "json").stdout)["plans"]
    assert [run["state"] for run in plan["live"]["runs"]] == ["queued"]
    assert cli("validate", "specs", "--profile", save("derived.yaml", mlm("profile").stdout)).exit_code == 0


def test_rights_in_the_namespace_are_enough(mlm, here):
    resources = "--resource=jobs,pods,pods/log,services,configmaps,events"
    kubectl("-n", mlm.namespace, "create", "role", "ada", "--verb=get,list,watch,create,patch,delete", resources)
    kubectl("-n", mlm.namespace, "create", "rolebinding", "ada", "--role=ada", "--user=user")
    config = json.loads(kubectl("config", "view", "--flatten", "--minify", "-o", "json"))
    config["users"][0]["user"]["token"] += "-user"
    as_ada = f"--kubeconfig={save(here / 'ada.json', json.dumps(config))}"
    save("specs/fit.yaml", own(image="local/busybox:1", command="cat /data/text", files={"/data/text": "text"}))
    save("specs/text", "for Ada\n")
    assert "for Ada" in mlm("try", "specs/fit.yaml", "-f", as_ada).stdout
    assert "finished" in mlm("status", as_ada).stdout
    assert "forbidden" in mlm("status", as_ada, "-n", "kube-system", status=2).stderr
    mlm("stop", as_ada)
    assert names(mlm) == set()
