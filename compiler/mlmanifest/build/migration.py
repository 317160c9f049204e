"""What of a Kubeflow v1 job carries over to the other targets. docs/targets.md has the table."""

import re
from typing import Any

from mlmanifest.build.wiring import Network
from mlmanifest.diagnostics import Code, InputError, Position, Report
from mlmanifest.kube.kinds import FRAMEWORKS, Json, dig
from mlmanifest.model import Job, Pod, Role
from mlmanifest.syntax.nodes import Map

_STAY = "render it with --target kubeflow-v1"
_V1_LABEL = "training.kubeflow.org/"


def check_portable(job: Job, target: str, report: Report) -> None:
    if job.framework in ("mpi", "paddle"):
        kind = FRAMEWORKS[job.framework].kind
        raise InputError(
            Code.TARGET_REFUSES,
            job.at,
            f"{target} cannot run the kind {kind}: only its own operator knows how to launch it",
            _STAY,
        )
    spec = job.imported.child("spec") if job.imported else Map(job.at)
    if job.settings.get("enableDynamicWorker"):
        raise InputError(
            Code.TARGET_REFUSES, spec.key_at("enableDynamicWorker"), f"{target} has a fixed set of workers", _STAY
        )
    if not job.pods:
        raise InputError(Code.TARGET_REFUSES, job.at, "the job has no pods", "raise replicas")

    def differs(at: Position, message: str, fix: str = _STAY) -> None:
        report.add(Code.TARGET_DIFFERS, at, f"on {target}, {message}", fix)

    elastic = job.settings.get("elasticPolicy", {})
    if elastic.get("metrics") or {elastic.get(key, job.pods) for key in ("minReplicas", "maxReplicas")} != {job.pods}:
        differs(
            spec.key_at("elasticPolicy"), f"the job keeps {job.pods} pods: nothing scales it within its elastic range"
        )
    if job.min_available and job.min_available < job.pods and target == "trainer-v2":
        differs(job.at, "a gang is always all the pods, so minAvailable is dropped")
    if not job.imported:
        return
    policy = spec.child("runPolicy")
    lost = {
        "ttlSecondsAfterFinished": "ttlSecondsAfterFinished" in policy,
        "managedBy": policy.get("managedBy", "").startswith("kueue."),
        "cleanPodPolicy": policy.get("cleanPodPolicy") == "All",
    }
    for key in filter(lost.get, lost):
        differs(policy.key_at(key), f"{key} is dropped", f"remove it, or {_STAY}")
    gang = policy.child("schedulingPolicy")
    if gang and (job.scheduling.scheduler != "volcano" or gang.keys() & {"minResources", "scheduleTimeoutSeconds"}):
        message = "schedulingPolicy carries only its queue, priorityClass and minAvailable, and only under Volcano"
        differs(policy.key_at("schedulingPolicy"), message, "set scheduler.kind in the profile")
    for role in job.roles:
        if role.restart == "Always":
            differs(role.at, f"{role.name} restarts only on failure, as a Job cannot restart Always", "write OnFailure")
        if role.retries is None:
            differs(
                role.at,
                f"{role.name} is retried 6 times, where v1 had no limit",
                "set runPolicy.backoffLimit or the retries option",
            )
    if job.pods > 1 and job.framework != "jax" and job.settings.get("successPolicy") != "AllWorkers":
        whose = "all pods of its leading role have" if job.framework == "tensorflow" else "all its pods have"
        report.add(
            Code.TARGET_CHOICE,
            job.at,
            f"on {target}, the job ends when {whose} ended",
            "nothing to do if they end by themselves",
        )


def ported_pod(job: Job, role: Role, network: Network, hosts: dict[str, list[str]], report: Report) -> Pod:
    """The pod with v1's host names and labels replaced by the target's."""
    pod = role.pod
    if pod.spec.keys() & {"hostname", "subdomain"}:
        at = pod.blame(("spec", "hostname" if "hostname" in pod.spec else "subdomain"))
        raise InputError(
            Code.TARGET_REFUSES,
            at,
            "peers find this pod by the host name that its Job gives it",
            "remove hostname and subdomain",
        )
    written = dig(job.imported, "metadata", "name") or job.name
    by_role = {name.lower(): addresses for name, addresses in hosts.items()}
    # After a slash it is a folder, unless that slash belongs to a URL's scheme.
    start, domain = r"(?:(?<![\w/.-])|(?<=://))", r"(?:\.[\w-]+\.svc(?:\.cluster\.local)?)?"
    old_host = re.compile(rf"{start}{re.escape(written)}-([a-z]+)-(\d{{1,5}}){domain}(?![\w.-])")
    fields = {
        f"metadata.labels['{_V1_LABEL}replica-index']": network.index_field,
        f"metadata.labels['{_V1_LABEL}job-name']": network.job_field,
    }

    def new_host(match: re.Match[str]) -> str:
        addresses = by_role.get(match[1], [])
        return addresses[int(match[2])] if int(match[2]) < len(addresses) else match[0]

    def ported(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: ported(value) for key, value in node.items()}
        if isinstance(node, list):
            return [ported(item) for item in node]
        return fields.get(node) or old_host.sub(new_host, node) if isinstance(node, str) else node

    containers: list[Json] = [
        item | {key: ported(item[key]) for key in ("command", "args", "env") if key in item} for item in pod.containers
    ]
    if containers != pod.containers:
        report.add(
            Code.TARGET_CHOICE,
            role.at,
            "v1's host names and index label are rewritten to this target's",
            "review the command and env",
        )
        pod = pod._replace(template={**pod.template, "spec": {**pod.spec, "containers": containers}})
    text = str(pod.spec)
    if _V1_LABEL in text or any(f"{written}-{name}-" in text for name in by_role):
        message = f"{role.name} still refers to a {_V1_LABEL}* label or a v1 pod name, which this target does not have"
        report.add(
            Code.TARGET_DIFFERS, role.at, message, "use the label mlmanifest.dev/run, or variables such as MASTER_ADDR"
        )
    if job.pods > 1 and "'metadata.name'" in text:
        report.add(
            Code.TARGET_DIFFERS,
            role.at,
            "a pod's name is not its address on this target",
            "if it is used as one, use $(hostname -f) instead",
        )
    return pod
