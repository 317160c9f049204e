"""What `plan` and `status` say of the queues in a dump."""

import json

import pytest

from dumps import listed
from harness import cli, own, save
from live_objects import created, project
from quota_objects import GPU, KUEUE, kube, queue, resource_quota

KUEUE_PROFILE = {"scheduler": {"kind": "kueue", "defaultQueue": "research"}}
URGENT = kube(KUEUE, "WorkloadPriorityClass", "urgent", value=100)


def using(objects, gpus, pending=0):
    reserved = [{"name": "any", "resources": [{"name": GPU, "total": str(gpus)}]}]
    return [objects[0] | {"status": {"flavorsReservation": reserved, "pendingWorkloads": pending}}, *objects[1:]]


def workload(name, gpus, drawn_on="research", priority=0, namespace="lab"):
    sets = [{"name": "main", "flavors": {GPU: "any"}, "resourceUsage": {GPU: str(gpus)}}]
    status = {"admission": {"clusterQueue": drawn_on, "podSetAssignments": sets}} if gpus else {}
    data = kube(
        KUEUE, "Workload", f"job-{name}", namespace, spec={"priority": priority, "queueName": drawn_on}, status=status
    )
    data["metadata"]["ownerReferences"] = [{"kind": "Job", "name": name, "uid": f"Job-{name}"}]
    return data


def start(profile=KUEUE_PROFILE, **keys):
    """Render one old job, add a sweep of three that is not rendered, and return the old job as it runs."""
    (job,) = (item for item in project(profile=profile, old=own(name="old", gpus=8)) if item["kind"] == "Job")
    save("specs/new.yaml", own(**{"name": "new", "command": "a {{n}}", "gpus": 8, "sweep": {"n": [1, 2, 3]}} | keys))
    return job | {"status": {"active": 1, "ready": 1}}


def planned(items, *flags):
    return cli("plan", "--live=-", *flags, stdin=json.dumps(listed(items)))


def outlooks(items):
    view = json.loads(planned(items, "--format=json").stdout)["plans"][0]["queues"][0]
    return [(run["outlook"], *run["preempts"]) if run["preempts"] else run["outlook"] for run in view["runs"]]


def test_a_plan_says_what_is_free_who_holds_the_rest_and_what_starts(here):
    job = start()
    name = job["metadata"]["name"]
    items = [job, *using(queue("research", 32), 20), workload(name, 8), workload("theirs", 4, namespace="vision")]
    lines = planned(items).stdout.partition("Queue ")[2].splitlines()
    assert lines[:4] == [
        "lab/research:",
        "  GPUs: [##########++++|++++++] 20 in use, 24 asked for, 32 in all, 12 free",
        f"  Held by lab/{name} (8), vision/theirs (4), others (8).",
        "  specs/new.yaml: 3 runs of 8 GPUs, all at once.",
    ]
    assert [line.partition(":")[0] for line in lines[4:6]] == ["  Starts at once", "  Waits"]
    assert outlooks(items) == ["starts", "waits", "waits"]


@pytest.mark.parametrize(("strategy", "expected"), [("BestEffortFIFO", "starts"), ("StrictFIFO", "waits")])
def test_under_strict_fifo_new_runs_wait_behind_one_that_does_not_fit(here, strategy, expected):
    items = [start(), *using(queue("research", 32, queueingStrategy=strategy), 8, pending=1)]
    assert outlooks(items) == [expected] * 3


def test_what_the_cohort_lends_is_free_too(here):
    lender = using(queue("other", {"nominalQuota": 32, "lendingLimit": 16}, cohortName="all"), 24)
    assert outlooks([start(), *using(queue("research", 16, cohortName="all"), 8), *lender]) == [
        "starts",
        "starts",
        "waits",
    ]


@pytest.mark.parametrize(("pending", "expected"), [(0, "starts"), (1, "waits")])
def test_a_run_that_the_plan_deletes_makes_room_unless_others_wait_for_it(here, pending, expected):
    job = start()
    (here / "specs/old.yaml").unlink()
    items = [job, *using(queue("research", 8), 8, pending), workload(job["metadata"]["name"], 8)]
    assert outlooks(items) == [expected, "waits", "waits"]


@pytest.mark.parametrize(
    ("policy", "known", "expected"),
    [
        ("LowerPriority", [URGENT], [("preempts", "lab/low"), "waits"]),
        ("Never", [URGENT], ["waits"] * 2),
        ("LowerPriority", [], ["waits"] * 2),
    ],
)
def test_a_higher_priority_preempts_only_where_the_queue_allows(here, policy, known, expected):
    full = using(queue("research", 18, preemption={"withinClusterQueue": policy}), 18)
    holders = [workload("tiny", 2, priority=-1), workload("low", 8), workload("peer", 8, priority=100)]
    assert outlooks([start(priority="urgent"), *full, *holders, *known])[:2] == expected


def test_a_queue_takes_back_what_it_has_lent_and_no_more(here):
    ours = using(queue("research", 8, cohortName="all", preemption={"reclaimWithinCohort": "Any"}), 0)
    theirs = using(queue("other", 8, cohortName="all"), 16)
    items = [start(), *ours, *theirs, workload("a", 8, "other"), workload("b", 8, "other")]
    assert outlooks(items) == [("preempts", "lab/a"), "waits", "waits"]


def test_a_run_that_the_dumps_queue_never_admits_is_an_error_at_its_line_beside_the_plan(here):
    result = planned([start(nodes=4), *using(queue("research", 16), 8)])
    assert (result.exit_code, "Is never admitted" in result.stdout) == (2, True)
    assert (
        "error MLM560: the job asks for 32 GPUs, but the queue 'research' gives at most 16 (<stdin>)" in result.stderr
    )
    assert "| nodes: 4" in result.stderr


def test_a_quota_that_is_raised_in_git_and_not_yet_applied_only_warns(here):
    save("quotas.yaml", listed(queue("research", 64)))
    result = planned([start(KUEUE_PROFILE | {"quotas": ["quotas.yaml"]}, nodes=4), *using(queue("research", 16), 8)])
    assert (result.exit_code, "MLM563" in result.stderr) == (0, True)


def test_the_status_of_a_saved_queue_is_not_believed(here):
    save("quotas.yaml", listed(using(queue("research", 8), 8)))
    job = start(KUEUE_PROFILE | {"quotas": ["quotas.yaml"]})
    assert (outlooks([job]), "in use" in planned([job]).stdout) == ([], False)
    assert "clusterqueues.kueue.x-k8s.io,localqueues.kueue.x-k8s.io," in cli("plan").stdout


def test_a_resource_quota_names_its_holders_and_the_run_that_it_would_split(here):
    job, hard = start(None, nodes=2, gpus=4), {f"requests.{GPU}": "20"}
    items = [job, created(resource_quota(hard)) | {"status": {"hard": hard, "used": {f"requests.{GPU}": "8"}}}]
    assert outlooks(items)[:2] == ["starts", "partly"]
    assert f"Held by lab/{job['metadata']['name']} (8)." in planned(items).stdout


def test_volcano_says_what_is_allocated(here):
    status, job = {"allocated": {GPU: "8"}}, start({"scheduler": {"kind": "volcano", "defaultQueue": "research"}})
    volcano = kube("scheduling.volcano.sh/v1beta1", "Queue", "research", spec={"capability": {GPU: 24}}, status=status)
    assert outlooks([job, volcano]) == ["starts", "starts", "waits"]


def test_kai_preempts_a_lower_priority_of_the_same_queue(here):
    job = start({"scheduler": {"kind": "kai", "defaultQueue": "research"}}, priority="build-preemptible")
    resources, status = {"gpu": {"quota": 8, "limit": 16}}, {"allocated": {GPU: "8"}}
    kai = kube("scheduling.run.ai/v2", "Queue", "research", spec={"resources": resources}, status=status)
    assert outlooks([job, kai]) == ["starts", ("preempts", f"lab/{job['metadata']['name']}"), "waits"]


def test_status_shows_the_queue_and_the_outlook_of_the_runs_that_are_not_there_yet(here):
    job = start()
    dump = json.dumps(listed([job, *using(queue("research", 16), 8), workload(job["metadata"]["name"], 8)]))
    text = cli("status", "--live=-", stdin=dump).stdout
    assert "8 in use, 24 asked for, 16 in all, 8 free" in text
    (view,) = json.loads(cli("status", "--live=-", "--format=json", stdin=dump).stdout)["queues"]
    assert (view["free"], [run["outlook"] for run in view["runs"]]) == (8, ["starts", "waits", "waits"])
    (here / "mlmanifest.yaml").unlink()
    assert "8 in use, 16 in all, 8 free" in cli("status", "--live=-", stdin=dump).stdout


def test_a_broken_queue_of_a_dump_is_not_quoted(here):
    result = planned([start(), *queue("research", "hunter2")])
    assert (result.exit_code, "MLM621" in result.stderr, "hunter2" in result.stderr) == (2, True, False)


def test_names_from_a_dump_stay_text(here):
    items = [start(), *using(queue("research", 32), 8), workload("[x](http://a.b) @all\n::error::", 8)]
    assert "@all" not in planned(items, "--format=markdown").stdout
    assert "\n::error" not in planned(items).stdout


def test_a_run_that_is_rendered_and_not_yet_synced_has_an_outlook_too(here):
    items = [start(), *using(queue("research", 16), 8)]
    assert cli("render").exit_code == 0
    assert outlooks(items) == ["starts", "waits", "waits"]
    assert "New work" not in planned(items).stdout


def test_without_workloads_the_jobs_themselves_say_who_would_be_preempted(here):
    job = start(priority="urgent", sweep={"n": [1]})
    items = [job, *using(queue("research", 8, preemption={"withinClusterQueue": "LowerPriority"}), 8), URGENT]
    assert outlooks(items) == [("preempts", f"lab/{job['metadata']['name']}")]
    assert "GPUs taken from running work: 0, and 8 by preemption." in planned(items).stdout
    assert json.loads(planned(items, "--format=json").stdout)["plans"][0]["live"]["gpusPreempted"] == 8


def test_the_pods_that_a_split_run_gets_are_not_there_for_the_next(here):
    job, hard = start(None, nodes=2, gpus=3), {f"requests.{GPU}": "18"}
    items = [job, created(resource_quota(hard)) | {"status": {"hard": hard, "used": {f"requests.{GPU}": "8"}}}]
    assert outlooks(items) == ["starts", "partly", "waits"]


def test_a_job_that_got_only_some_of_its_pods_holds_only_those(here):
    (job,) = (item for item in project(old=own(name="old", nodes=2, gpus=3)) if item["kind"] == "Job")
    hard = {f"requests.{GPU}": "4"}
    quota = created(resource_quota(hard)) | {"status": {"hard": hard, "used": {f"requests.{GPU}": "3"}}}
    text = planned([job | {"status": {"active": 1, "ready": 1}}, quota]).stdout
    assert f"Held by lab/{job['metadata']['name']} (3)." in text


def test_a_dump_with_none_of_the_runs_is_said_to_be_so(here):
    start()
    scope = kube("mlmanifest.dev/v1", "DumpScope", "scope", "lab", resources=["jobs.batch"])
    assert "none of them, so it may be of another cluster" in planned([scope]).stderr
