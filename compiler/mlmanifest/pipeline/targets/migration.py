"""The porting of a Kubeflow v1 job to the other targets. docs/formats/kubeflow.md lists what carries over."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from mlmanifest.diagnostics import Code, InputError, Position, Report
from mlmanifest.documents.data import dig, mentions, texts_in
from mlmanifest.documents.nodes import Map
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.model import Job, Pod, Role
from mlmanifest.model.peers import Hosts, Network
from mlmanifest.model.workload import Elastic
from mlmanifest.schedulers import SCHEDULERS

_STAY = "render it with --target kubeflow-v1"
_V1_LABEL = "training.kubeflow.org/"


def check_portable(job: Job, target: str, report: Report) -> None:
    framework = FRAMEWORKS[job.framework]
    spec = job.origin.document.child("spec") if job.origin else Map(job.at)
    _refuse_unportable(job, spec, target)
    for at, what, fix in _differences(job, spec):
        report.add(Code.NOT_CARRIED_OVER, at, f"on {target}, {what}", fix)
    for key, at in job.written.newer_fields:
        report.add(Code.NOT_CARRIED_OVER, at, f"on {target}, {key} is dropped", f"remove it, or {_STAY}")
    lost, limit = framework.pods_lost_in_a_crash(job), job.written.restarts
    if job.retries is None and limit and limit <= lost > 1 and all(role.retries for role in job.roles):
        message = f"one crash restarts all {lost} pods, which can fail the job at its backoffLimit of {limit}"
        fix = "set the option retries, which counts attempts of the whole job"
        report.add(Code.NEVER_RETRIES, spec.child("runPolicy").key_at("backoffLimit"), message, fix)
    waits_for_all = framework.waits_for_all or job.waits_for_all
    if job.is_imported and job.pods > 1 and not waits_for_all:
        which = "all pods of its leading role" if framework.ends_with_lead else "all its pods"
        message = f"on {target}, the job ends when {which} have ended"
        report.add(Code.TARGET_CHOICE, job.at, message, "nothing to do if they end by themselves")


def _refuse_unportable(job: Job, spec: Map, target: str) -> None:
    if not FRAMEWORKS[job.framework].is_portable:
        kind = FRAMEWORKS[job.framework].kind
        message = f"{target} cannot run the kind {kind}: only its own operator knows how to launch it"
        raise InputError(Code.TARGET_REFUSES, job.at, message, _STAY)
    if spec.get("enableDynamicWorker"):
        message = f"{target} has a fixed set of workers"
        raise InputError(Code.TARGET_REFUSES, spec.key_at("enableDynamicWorker"), message, _STAY)
    if not job.pods:
        raise InputError(Code.TARGET_REFUSES, job.at, "the job has no pods", "raise replicas")
    for role in job.roles:
        for key in sorted(role.pod.spec.keys() & {"hostname", "subdomain"}):
            message = "peers find this pod by the host name that its Job gives it"
            raise InputError(Code.TARGET_REFUSES, role.pod.blame(("spec", key)), message, f"remove {key}")


def _differences(job: Job, spec: Map) -> Iterator[tuple[Position, str, str]]:
    """Yield the place of each setting that does not carry over, what happens instead, and the fix."""
    elastic, policy = job.elastic or Elastic(), spec.child("runPolicy")
    if elastic.has_metrics or not {elastic.least, elastic.most} <= {None, job.pods}:
        what = f"the job keeps {job.pods} pods: nothing scales it within its elastic range"
        yield spec.key_at("elasticPolicy"), what, _STAY
    lost = {
        "ttlSecondsAfterFinished": "ttlSecondsAfterFinished" in policy,
        "managedBy": policy.get("managedBy", "").startswith("kueue."),
        "cleanPodPolicy": policy.get("cleanPodPolicy") == "All",
    }
    for key in filter(lost.get, lost):
        yield policy.key_at(key), f"{key} is dropped", f"remove it, or {_STAY}"
    gang = policy.child("schedulingPolicy")
    is_taken = SCHEDULERS[job.scheduling.scheduler].takes_gang_policy
    if gang and (not is_taken or gang.keys() & {"minResources", "scheduleTimeoutSeconds"}):
        message = "schedulingPolicy carries only its queue, priorityClass and minAvailable, and only under Volcano"
        yield policy.key_at("schedulingPolicy"), message, "set scheduler.kind in the profile"
    for role in job.roles:
        if role.restart == "Always" and job.retries is None:
            yield role.at, f"{role.name} restarts only on failure, as a Job cannot restart Always", "write OnFailure"
        if role.retries is None and job.retries is None:
            fix = "set runPolicy.backoffLimit or the retries option"
            yield role.at, f"{role.name} is retried 6 times, where v1 had no limit", fix


def with_ported_rendezvous(job: Job, network: Network, hosts: Hosts) -> Job:
    if not (job.elastic and job.elastic.host):
        return job
    return job._replace(elastic=job.elastic._replace(host=_rewriter(_old_name(job), network, hosts)(job.elastic.host)))


def _old_name(job: Job) -> str:
    return (job.origin and dig(job.origin.document, "metadata", "name")) or job.name


def ported_pod(job: Job, role: Role, network: Network, hosts: Hosts, report: Report) -> Pod:
    """Return an imported pod with v1's host names and labels replaced by the target's, and report those that remain."""
    pod, old_name = role.pod, _old_name(job)
    rewrite = _rewriter(old_name, network, hosts)
    containers = [
        item | {key: rewrite(item[key]) for key in ("command", "args", "env") if key in item} for item in pod.containers
    ]
    if containers != pod.containers:
        message = "v1's host names and index label are rewritten to this target's"
        report.add(Code.TARGET_CHOICE, role.at, message, "review the command and env")
        pod = pod._replace(template={**pod.template, "spec": {**pod.spec, "containers": containers}})
    if mentions(pod.spec, _V1_LABEL, *(f"{old_name}-{name.lower()}-" for name in hosts)):
        message = f"{role.name} still refers to a {_V1_LABEL}* label or a v1 pod name, which this target does not have"
        report.add(Code.OLD_POD_NAME, role.at, message, "use the label mlmanifest.dev/run, or MASTER_ADDR")
    if job.pods > 1 and any(text == "metadata.name" for _, text in texts_in(pod.spec)):
        message = "a pod's name is not its address on this target"
        report.add(Code.OLD_POD_NAME, role.at, message, "if it is used as one, use $(hostname -f) instead")
    return pod


def _rewriter(old_name: str, network: Network, hosts: Hosts) -> Callable[[Any], Any]:
    by_role = {name.lower(): addresses for name, addresses in hosts.items()}
    # After a slash it is a folder, unless that slash belongs to a URL's scheme.
    start, domain = r"(?:(?<![\w/.-])|(?<=://))", r"(?:\.[\w-]+\.svc(?:\.cluster\.local)?)?"
    old_host = re.compile(rf"{start}{re.escape(old_name)}-([a-z]+)-(\d{{1,5}}){domain}(?![\w.-])")
    fields = {
        f"metadata.labels['{_V1_LABEL}replica-index']": network.index_field,
        f"metadata.labels['{_V1_LABEL}job-name']": network.job_field,
    }

    def new_host(match: re.Match[str]) -> str:
        addresses = by_role.get(match[1], [])
        return addresses[int(match[2])] if int(match[2]) < len(addresses) else match[0]

    def rewrite(node: Any) -> Any:
        if isinstance(node, dict):
            return {key: rewrite(value) for key, value in node.items()}
        if isinstance(node, list):
            return [rewrite(item) for item in node]
        return fields.get(node) or old_host.sub(new_host, node) if isinstance(node, str) else node

    return rewrite
