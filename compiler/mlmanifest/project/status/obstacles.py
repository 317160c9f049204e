"""What keeps a run's pods from starting: its queue, the API server, the scheduler or the kubelet."""

import re

from mlmanifest.kinds.plain import CLAIM, CONFIG_MAP
from mlmanifest.kube.live import Container, LivePod, conditions_of, text_at
from mlmanifest.project.status.causes import RECREATE, Cause, sizes
from mlmanifest.project.status.dump import Dump
from mlmanifest.project.status.live_runs import LiveRun, Member
from mlmanifest.schedulers import admission

_REFUSALS = ("FailedCreate", "FailedCreatePod", "JobCreationFailed", "FailedToCreateHeadPod", "FailedToCreateWorkerPod")
_PULL_ERRORS = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError")
_MISSING = r"""(?i)\b(secret|configmap) "([^"]+)" not found"""
_MISSING_KEY = r"couldn't find key (\S+) in (Secret|ConfigMap) [^/\s]+/(\S+)"
_NOISE = r"no new claims to deallocate,?|(?<=\. )not found|preemption:.*"
_WAITS = {
    "waiting-for-quota": ("it waits for quota", "wait, or ask for less, or use another queue or a higher priority"),
    "never-admitted": ("its queue can never admit it", f"ask for less or use another queue; {RECREATE}"),
    "preempted": ("it was preempted, and waits for quota", "nothing to do; with grace it has time to save first"),
    "evicted": ("its queue evicted it", "see that all its pods can start in time; the queue tries it again"),
}


def queue_holdup(run: LiveRun) -> Cause | None:
    """Return why the run's queue holds it, if it does."""
    for item in run.admissions:
        if holdup := admission.READERS[item.resource](item.data, run.dump.events_of(item)):
            brief, fix = _WAITS[holdup.reason]
            topics = (*(sizes(holdup.resource) if holdup.resource else ()), "queue")
            return Cause(holdup.reason, brief, holdup.message, fix, topics)
    if not run.is_suspended or run.admissions:
        return None
    if not run.queue:
        return Cause("never-admitted", "it is suspended, and in no queue", "", "set queue, or resume it", ("queue",))
    if (admission.WORKLOADS, run.namespace) in run.dump.covered and run.dump.now - (run.top.created or 0) > 60:
        fix = "have this kind of job added to the integrations of Kueue"
        return Cause("never-admitted", "Kueue has made no Workload for it", "", fix, ("queue",))
    return Cause("unknown", "it is suspended, and the dump has no Workload for it", "", "", ("queue",))


def refusal(run: LiveRun) -> Cause | None:
    """Return why the API server refuses pods of the run, if some are missing and it has refused one."""
    there = sum(member.pod.phase != "Failed" and member.rank is not None for member in run.current)
    said = [
        event.message for event in run.events if event.reason in _REFUSALS and "already exists" not in event.message
    ]
    said += (item.message for job in run.jobs if (item := conditions_of(job.status).get("ReplicaFailure")))
    if not said or (run.ready if not run.pods else there) >= run.wanted > 0:
        return None
    message = re.sub(r'^.*?pods? "[^"]*" is forbidden: ', "", said[-1])
    brief = f"{run.wanted - there} of its {run.wanted} pods are refused" if there else "its pods are refused"
    if quota := re.search(r"exceeded quota: \S+ requested: (requests\.|limits\.)?([^=]+)=", message):
        fix = "ask for less, or wait until others in the namespace have ended; the pods that exist hold their GPUs"
        return Cause(
            "pods-refused", f"{brief} by a quota", message, fix, sizes(quota[2], is_limit=quota[1] == "limits.")
        )
    if lacking := re.search(r"must specify (?:requests|limits)\.([\w./-]+)", message):
        return Cause("pods-refused", brief, message, f"set {lacking[1]}, as the namespace demands")
    if size := re.search(r"(maximum|minimum) (\S+) usage", message):
        topics = sizes(size[2], is_limit=size[1] == "maximum")
        return Cause("pods-refused", brief, message, f"set {size[2]} within that {size[1]}", topics)
    if account := re.search(r'serviceaccount "([^"]+)" not found', message):
        fix = f"run: kubectl -n {run.namespace} create serviceaccount {account[1]}"
        return Cause("pods-refused", f"there is no ServiceAccount {account[1]}", "", fix, ("account",))
    fix = "put the namespace's level into the profile's policy" if "PodSecurity" in message else "change what it names"
    return Cause("pods-refused", brief, message, f"{fix}; {RECREATE}")


def pod_obstacle(run: LiveRun) -> Cause | None:
    """Return what keeps a pod of the run from starting. A mistake comes before a lack of room."""
    members = run.current or [Member(pod, None, "", 0) for pod in run.pods]
    waiting = (member for member in members if not (member.pod.has_ended or member.pod.is_deleted))
    found = [cause._replace(member=member) for member in waiting if (cause := _obstacle(member.pod, run.dump))]
    return min(found, key=lambda cause: cause.reason in ("unschedulable", "waiting-for-quota"), default=None)


def _obstacle(pod: LivePod, dump: Dump) -> Cause | None:
    if pod.is_ready:
        return None
    if pod.gates:
        return Cause("waiting-for-quota", "its pods are held back", f"they wait for {pod.gates[0]}", "wait", ("queue",))
    if not pod.node:
        return _claim_obstacle(pod, dump) or (_without_node(pod.unscheduled.message) if pod.unscheduled else None)
    causes = (_container_obstacle(pod, container) for container in pod.containers if container.waiting[0])
    has_begun = any(container.is_running or container.exit for container in pod.containers)
    return next(filter(None, causes), None) or (None if has_begun else _mount_obstacle(pod, dump))


def _claim_obstacle(pod: LivePod, dump: Dump) -> Cause | None:
    message, namespace = pod.unscheduled.message if pod.unscheduled else "", pod.key[0]
    if absent := re.search(r'persistentvolumeclaim "([^"]+)" (?:not found|is being deleted)', message):
        fix = f"create it in the namespace {namespace}, or mend its name"
        return Cause("claim-unbound", f"there is no claim {absent[1]}", "", fix, (f"claim {absent[1]}",))
    is_blamed = re.search("unbound immediate|find available persistent volumes|VolumeBinding|volume node", message)
    fix = "give it a storageClass that the cluster has, and that offers its access mode"
    for claim in filter(None, (dump.objects.get((CLAIM.resource, name, namespace)) for name in pod.claims)):
        errors = [event.message for event in dump.events_of(claim) if event.reason.endswith(("Failed", "Binding"))]
        if text_at(claim.status, "phase") != "Bound" and (errors or is_blamed):
            brief, topics = f"the claim {claim.name} has no volume", (f"claim {claim.name}",)
            return Cause("claim-unbound", brief, "".join(errors[-1:]), fix, topics)
    topics_of_all = tuple(f"claim {name}" for name in pod.claims)
    return Cause("claim-unbound", "a claim has no volume", _cleaned(message), fix, topics_of_all) if is_blamed else None


def _cleaned(message: str) -> str:
    return re.sub(_NOISE, "", message).strip(" ,.")


def _without_node(message: str) -> Cause:
    """Return why no node takes a pod. A mixed cluster always has nodes that do not match, so a lack comes first."""
    if lacking := re.findall(r"Insufficient ([\w./-]*\w)", message):
        resource = max(lacking, key=lambda name: "/" in name)
        fix = "wait for others to end or for a new node; if no node is that large, ask for less"
        return Cause("unschedulable", f"no node has enough free {resource}", _cleaned(message), fix, sizes(resource))
    fix = "choose a GPU type, pool or selector that the cluster has; mlmanifest profile shows what it has"
    if re.search("affinity|selector|taint", message):
        return Cause("unschedulable", "no node matches it", _cleaned(message), fix, ("nodes",))
    return Cause("unschedulable", "no node takes it", _cleaned(message), "wait, or ask the platform team", ("nodes",))


def _container_obstacle(pod: LivePod, container: Container) -> Cause | None:
    (reason, message), suffix = container.waiting, "" if container is pod.main else f" {container.name}"
    if reason in _PULL_ERRORS:
        answer = re.sub(r'^.*(?:resolve reference|pull image|unpack image) "[^"]*": ', "", message)
        fix = "mend the name or the tag, or push it; a private registry needs imagePullSecrets"
        return Cause("image-pull", f"{container.image} cannot be pulled", answer, fix, (f"image{suffix}",))
    if reason in ("CreateContainerConfigError", "CreateContainerError", "RunContainerError"):
        fix = "change the command, the image or the pod as this says"
        other = Cause("cannot-start", "its container cannot be made", message, fix, (f"command{suffix}",))
        return _missing_object(message, pod.key[0]) or other
    return None


def _missing_object(message: str, namespace: str) -> Cause | None:
    if found := re.search(_MISSING, message):
        (kind, name), key = found.groups(), None
    elif found := re.search(_MISSING_KEY, message):
        key, kind, name = found.groups()
    else:
        return None
    is_secret = kind.lower() == "secret"
    word, title = ("secret", "Secret") if is_secret else ("config", CONFIG_MAP.name)
    if key:
        brief, fix = f"the {title} {name} has no key {key}", "add that key to it, or name one that it has"
    else:
        what = "secret generic" if is_secret else "configmap"
        brief = f"there is no {title} {name}"
        fix = f"mend its name, or run: kubectl -n {namespace} create {what} {name} --from-file=KEY=FILE"
    return Cause(f"missing-{word}", brief, "", fix, (f"{word} {name} {key}", f"{word} {name}"))


def _mount_obstacle(pod: LivePod, dump: Dump) -> Cause | None:
    """Return what only the events of a pod show, while its containers are being created."""
    for event in reversed(dump.events_of(pod)):
        if event.reason == "FailedCreatePodSandBox":
            return Cause("cannot-start", "the node cannot make its pod", event.message, "ask the platform team")
        if event.reason not in ("FailedMount", "FailedAttachVolume") or "failed to sync" in event.message:
            continue
        volume = re.search(r'for volume "([^"]+)"', event.message)
        topics: tuple[str, ...] = (f"volume {volume[1]}",) if volume else ()
        if key := re.search(r"non-existent (secret|config) key: (\S+)", event.message):
            return Cause(
                f"missing-{key[1]}", f"a mounted key {key[2]} is missing", "", "add it, or mend its name", topics
            )
        fix = "see that the volume exists; one that is ReadWriteOnce serves only one node at a time"
        topics = (*(f"claim {name}" for name in pod.claims if len(pod.claims) == 1), *topics)
        other = Cause("claim-unbound", "a volume cannot be mounted", event.message, fix, topics)
        return _missing_object(event.message, pod.key[0]) or other
    return None
