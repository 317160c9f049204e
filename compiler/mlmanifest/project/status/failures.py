"""Why a run or one of its attempts has failed, and which rank did so first."""

import re
from typing import NamedTuple

from mlmanifest.kube.live import Container, Exit, LivePod, conditions_of
from mlmanifest.project.status.causes import Cause, sizes
from mlmanifest.project.status.live_runs import LiveRun, Member

_VERDICT = r"mlmanifest: this attempt has failed: rank (\d+) (.*)"
_UNPREPARED = r"mlmanifest: the init container (\S+) has failed"
_SILENT_SERVICE = r"(?<=mlmanifest: )the service ([a-z0-9-]+) has (not answered|stopped answering)"
_NOT_A_PROGRAM = r"No such file or directory|not found|Permission denied|Exec format error"
_OF_A_PEER = (
    r"Connection (?:closed|reset) by (?:remote )?peer|Broken pipe|DistNetworkError|DistStoreError|RendezvousConnection"
    r"|remote process exited|ncclRemoteError|[Ww]atchdog caught collective|SignalException|mlmanifest: the job has no"
)
"""What a rank says when another has left it alone."""
_EXCEPTION = r"(?m)^(?:\[rank\d+\]: )?((?![\w.]*ChildFailedError)[\w.]*(?:Error|Exception|Interrupt)\b.*)"
_EXIT_EVENT = r"[Pp]od:? (\S+) .*?(?:exitCode: |exited with code )([1-9]\d{0,2})"
RERUN_INDEXES = "once the array has ended, mlmanifest rerun --failed runs just the indexes that have not succeeded"
RERUN = "mlmanifest rerun runs it again"


def _exception_in(words: str) -> str:
    return "".join(re.findall(_EXCEPTION, words)[-1:])


class Failure(NamedTuple):
    """One pod that has failed, or whose container has."""

    member: Member
    container: Container | None
    exit: Exit

    @property
    def is_external(self) -> bool:
        """Return whether the cluster ended it, so that it cannot be the echo of another rank's end."""
        pod = self.member.pod
        return bool(pod.disruption or pod.reason) or self.exit.reason in ("OOMKilled", "StartError")

    @property
    def exception(self) -> str:
        return _exception_in(self.exit.last_words)

    @property
    def is_echo(self) -> bool:
        return re.search(_OF_A_PEER, self.exception or self.exit.last_words) is not None


def failure_of(member: Member) -> Failure | None:
    """Return how a pod failed, or None if it has not. A sidecar is killed even in a pod that succeeds."""
    pod, own = member.pod, (item for item in member.pod.containers if not item.is_sidecar)
    ends = [(item, item.exit) for item in own if item.exit and (item.exit.status or item.exit.reason == "OOMKilled")]
    if pod.phase == "Succeeded" or not (ends or pod.phase == "Failed"):
        return None
    first = min(ends, key=lambda end: (end[1].reason != "OOMKilled", end[1].time or 0), default=None)
    return Failure(member, *first) if first else Failure(member, None, Exit(0, "", "", None))


def first_failure(members: list[Member]) -> Cause | None:
    """Return the cause of the newest failed attempt among these pods.

    Times are whole seconds from different clocks, so they decide only what nothing else does.
    """
    failures = list(filter(None, map(failure_of, members)))
    failures = [item for item in failures if item.is_external or not item.member.pod.is_deleted] or failures
    newest = max((item.member.attempt for item in failures), default=0)
    if not (failures := [item for item in failures if item.member.attempt == newest]):
        return None
    verdict = next(filter(None, (re.search(_VERDICT, item.exit.last_words) for item in failures)), None)
    blamed = int(verdict[1][:9]) if verdict else None

    def order(item: Failure) -> tuple[bool, bool, bool, bool, bool, int]:
        is_blamed = item.member.rank == blamed
        return (
            not item.is_external,
            not item.member.service,
            item.is_echo,
            not is_blamed,
            not item.exception,
            item.exit.time or 0,
        )

    first, *others = sorted(failures, key=order)
    is_gone = verdict and all(item.member.rank != blamed for item in failures)
    if (
        verdict
        and is_gone
        and not (first.is_external or first.member.service)
        and (first.is_echo or not first.exception)
    ):
        fix = "its pod is gone, with its log; write what matters to a volume"
        return Cause("crashed", f"rank {blamed} {verdict[2][:60]}", "", fix, ("command",), first_failed=blamed)
    cause = _cause_of(first)
    is_rank = not (first.is_external or first.member.service or first.member.is_of_array)
    if tied := [str(item.member.rank) for item in others if is_rank and order(item) == order(first)]:
        cause = cause._replace(
            detail=f"{cause.detail}; so did rank {', '.join(tied[:5])}, in the same second".lstrip("; ")
        )
    return cause._replace(
        member=first.member,
        first_failed=None if first.member.service else first.member.rank,
        exit_status=first.exit.status if first.container else None,
        container=cause.container or (first.container.name if first.container else None),
        last_words=first.exit.last_words,
    )


def _cause_of(failure: Failure) -> Cause:
    member, container, ended = failure
    pod, who = member.pod, member.title
    where = f"it ran on the node {pod.node}" if pod.node else ""
    if cause := _disruption(pod, who):
        return cause
    suffix = "" if container is None or container is pod.main else f" {container.name}"
    if container and ended.reason == "OOMKilled":
        limit = (
            f"its limit is {container.memory_limit}"
            if container.memory_limit
            else "it has no limit, so the node was full"
        )
        fix = "raise memory, or use fewer workers to load data; what lies in /dev/shm counts too"
        return Cause("out-of-memory", f"{who} ran out of memory", limit, fix, sizes("memory", is_limit=True))
    if ended.reason in ("StartError", "ContainerCannotRun"):
        detail = ended.last_words.rpartition("unable to start container process: ")[2].partition("\n")[0]
        is_missing = detail.startswith(("exec:", "error during container init: exec:"))
        fix = "name a program that the image has; several pods need /bin/sh too" if is_missing else "mend what it names"
        return Cause("cannot-start", f"the command of {who} cannot start", detail, fix, (f"command{suffix}",))
    if silent := re.search(_SILENT_SERVICE, ended.last_words):
        fix = "see that it listens on its port, on all addresses, and answers at health; for a slow start, raise "
        fix += f"MLM_SERVICE_WAIT in its env. kubectl mlm logs JOB --service {silent[1]} -f shows its log while it runs"
        return Cause("cannot-start" if "not" in silent[2] else "crashed", silent[0], "", fix, (f"service {silent[1]}",))
    if member.service and "the service has ended with status 0" in ended.last_words:
        fix = "keep it in the foreground, so that it runs until the command ends"
        return Cause("crashed", f"{who} ended with status 0", where, fix, ("command",))
    unprepared = re.search(_UNPREPARED, ended.last_words)
    if name := unprepared[1] if unprepared else container.name if container and container.is_init else None:
        fix = "read its log with kubectl mlm logs; for a clone, check the address, the revision and the Secret"
        return Cause(
            "cannot-start", f"the init container {name} failed", where, fix, (f"command {name}",), container=name
        )
    if ended.status in (126, 127) and (not ended.last_words or re.search(_NOT_A_PROGRAM, ended.last_words)):
        fix = "name a program that the image has, and that may be executed"
        brief = f"{who} did not find its program (status {ended.status})"
        return Cause("cannot-start", brief, where, fix, (f"command{suffix}",))
    if container is None:
        return Cause("unknown", f"the pod of {who} failed", pod.message, "")
    fix = f"read its last words with status JOB, or its log with kubectl mlm logs JOB; {RERUN}"
    return Cause("crashed", f"{who} exited with {ended.status}", where, fix, (f"command{suffix}",))


def _disruption(pod: LivePod, who: str) -> Cause | None:
    """Return how the cluster took a pod away, if it did. That also leaves an exit status, which means nothing."""
    if pod.reason == "DeadlineExceeded":
        return deadline()
    if pod.reason == "Evicted" and (volume := re.search(r'EmptyDir volume "([^"]+)"|ephemeral', pod.message)):
        topics = (f"volume {volume[1]}",) if volume[1] else sizes("ephemeral-storage", is_limit=True)
        fix = "write large files to a mounted volume, or raise that limit"
        return Cause("evicted", f"{who} filled its disk, and was evicted", pod.message.strip(), fix, topics)
    if pod.disruption and re.search("Preempt|StoppedByKueue|WorkloadEvicted", pod.disruption.reason):
        fix = "nothing to do if it may be retried; else set retries, or a higher priority"
        return Cause("preempted", f"{who} was preempted", pod.disruption.message, fix, ("priority", "retries"))
    if pod.disruption or pod.reason in ("Evicted", "NodeLost", "Terminated", "NodeShutdown", "Shutdown"):
        detail = pod.message or (pod.disruption.message if pod.disruption else "")
        topics = sizes("memory") if "resource: memory" in detail else ("retries",)
        return Cause("evicted", f"{who} was evicted", detail, f"set retries, so that it survives that; {RERUN}", topics)
    if pod.reason:
        return Cause("cannot-start", f"the node refused {who}", pod.message or pod.reason, RERUN)
    return None


def deadline() -> Cause:
    fix = f"raise deadline; {RERUN}, and it resumes only if it keeps checkpoints under {{{{job.name}}}}"
    return Cause("deadline", "it was stopped at its deadline", "", fix, ("deadline",))


def failed_indexes(run: LiveRun) -> Cause | None:
    """Return why the first of an array's indexes that have failed for good did so."""
    if not (run.array and run.array.failed):
        return None
    with_pods = {member.rank for member in run.members}
    first = next((index for index in run.array.failed if index in with_pods), None)
    cause = None if first is None else first_failure([member for member in run.members if member.rank == first])
    fix = RERUN_INDEXES
    if cause is None:
        return Cause("crashed", run.array.words, "", fix, ("command",))
    return cause._replace(
        brief=f"{run.array.words}, as {cause.brief}", fix=f"{cause.fix.removesuffix(f'; {RERUN}')}; {fix}"
    )


def final_failure(run: LiveRun) -> Cause:
    """Return why a run has failed for good."""
    said = [word for part in run.parts if part.kind.is_run and (word := part.kind.failure(part.status))]
    if any(item.is_deadline for item in said):
        return deadline()._replace(detail=run.array.words if run.array else "")
    for item in said:  # Ray's own pods outlive its driver, and know nothing of it
        if item.exit_status is not None:
            fix = f"read its last words with status JOB; {RERUN}"
            brief = f"its driver exited with {item.exit_status}"
            return Cause("crashed", brief, "", fix, exit_status=item.exit_status, last_words=item.last_words)
    if cause := failed_indexes(run) or first_failure(run.members):
        return cause
    if refused := next((item for item in said if item.is_refusal), None):
        return Cause("cannot-start", "its operator refused it", refused.message, "change what this names")
    return _failure_in_events(run) or Cause(
        "unknown", "it has failed, and no pod shows why", said[0].message if said else "", ""
    )


def _failure_in_events(run: LiveRun) -> Cause | None:
    """Return what Training Operator's events still say of pods that it has deleted."""
    ends = [(found, event.last_words) for event in run.events if (found := re.search(_EXIT_EVENT, event.message))]
    verdict = next(filter(None, (re.search(_VERDICT, words) for _, words in reversed(ends))), None)

    def order(end: tuple[re.Match[str], str]) -> tuple[bool, bool, bool]:
        exception = _exception_in(end[1])
        is_as_blamed = verdict is not None and verdict[2] == f"exited with {end[0][2]}"
        return re.search(_OF_A_PEER, exception or end[1]) is not None, not is_as_blamed, not exception

    if not ends:
        return None
    found, words = min(reversed(ends), key=order)
    rank = int(verdict[1][:9]) if verdict else None
    brief = f"rank {rank} {verdict[2][:60]}" if verdict else f"a pod exited with {found[2]}"
    fix = f"its pods are gone, with their logs; status JOB has what is left; {RERUN}"
    return Cause(
        "crashed", brief, "", fix, ("command",), first_failed=rank, exit_status=int(found[2]), last_words=words
    )


def is_failing(run: LiveRun) -> bool:
    """Return whether a run's end is decided, though its pods are still being stopped."""
    return any(condition.holds for job in run.jobs if (condition := conditions_of(job.status).get("FailureTarget")))
