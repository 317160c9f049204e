"""The reasons for which a run waits or has failed, each with its diagnostic code."""

from typing import NamedTuple

from mlmanifest.diagnostics import Code
from mlmanifest.project.status.live_runs import Member

CODES = {
    "waiting-for-quota": Code.WAITING_FOR_QUOTA,
    "never-admitted": Code.NEVER_ADMITTED,
    "preempted": Code.PREEMPTED,
    "pods-refused": Code.PODS_REFUSED,
    "unschedulable": Code.UNSCHEDULABLE,
    "claim-unbound": Code.CLAIM_UNBOUND,
    "image-pull": Code.IMAGE_PULL,
    "missing-secret": Code.MISSING_SECRET,
    "missing-config": Code.MISSING_CONFIG,
    "cannot-start": Code.NOT_STARTED,
    "out-of-memory": Code.OUT_OF_MEMORY,
    "evicted": Code.EVICTED,
    "crashed": Code.CRASHED,
    "restarting": Code.RESTARTING,
    "deadline": Code.DEADLINE,
    "step-failed": Code.STEP_FAILED,
    "unknown": Code.CAUSE_UNKNOWN,
}
RECREATE = "that reaches only a new run, so then use mlmanifest rerun"


class Cause(NamedTuple):
    reason: str
    brief: str
    """A few words for the table."""
    detail: str
    """What the cluster said, if that adds anything."""
    fix: str
    topics: tuple[str, ...] = ()
    """The topics of `Places` whose line is to blame, with the best first."""
    member: Member | None = None
    """The pod that shows it."""
    first_failed: int | None = None
    """The rank that failed first."""
    exit_status: int | None = None
    container: str | None = None
    last_words: str = ""

    @property
    def code(self) -> Code:
        return CODES[self.reason]

    @property
    def message(self) -> str:
        return f"{self.brief}: {self.detail}" if self.detail else self.brief


def sizes(resource: str, *, is_limit: bool = False) -> tuple[str, ...]:
    """Return the topics that set how much of a resource a pod has, with its request first unless it `is_limit`."""
    return tuple(f"{side} {resource}" for side in (("limits", "requests") if is_limit else ("requests", "limits")))
