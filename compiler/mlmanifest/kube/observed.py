"""The questions that `status` asks of a kind about an object that is in a cluster. The status may have any shape."""

import re
from typing import NamedTuple

from mlmanifest.documents.data import Json, dig, entries
from mlmanifest.kube.live import conditions_of, number_in


class PodLabels(NamedTuple):
    """The labels by which a kind's controller tells its pods apart."""

    roles: tuple[str, ...] = ()
    """The labels that may have the pod's role. The first whose value is a role of the object counts."""
    index_label: str = "batch.kubernetes.io/job-completion-index"
    copy_label: str = ""
    other_role: str = ""
    """The role of the pods that have none of those labels. Their log is the job's output."""
    is_one_group: bool = False
    """Whether the index counts the pods of all roles in one copy together."""


class FinalWord(NamedTuple):
    """What a controller says of a job that has failed."""

    message: str
    is_deadline: bool = False
    is_refusal: bool = False
    """Whether the controller would not start it."""
    exit_status: int | None = None
    """The status of its program, if the controller knows that better than its pods do."""
    last_words: str = ""


class ObservedKind:
    pod_labels = PodLabels()
    owns_pods_through: tuple[str, ...] = ()
    """The resources of the objects that stand between one of this kind and its pods."""

    def attempts(self, status: Json, pods: int) -> int:
        """Return the number of the attempt that a job of that many pods is in, or 0 if its status does not say."""
        return 0

    def ready_pods(self, status: Json) -> int:
        """Return the ready pods that an object counts itself, leaving out those of the objects that it owns."""
        return 0

    def is_restarting(self, status: Json) -> bool:
        conditions = conditions_of(status)
        return any(conditions[name].holds for name in conditions.keys() & {"Restarting", "RestartingJobSet"})

    def failure(self, status: Json) -> FinalWord | None:
        """Return what the controller says of a job that has failed, or None if it has not."""
        conditions = conditions_of(status)
        failed = next((it for name in ("Failed", "FailureTarget") if (it := conditions.get(name)) and it.holds), None)
        if failed is None:
            return None
        is_deadline = failed.reason == "DeadlineExceeded" or "longer than specified deadline" in failed.message
        return FinalWord(failed.message, is_deadline, re.search("NotSupported|Validation", failed.reason) is not None)


def count_at(status: Json, *path: str) -> int:
    return number_in(dig(status, *path)) or 0


def sum_over(items: object, key: str) -> int:
    return sum(count_at(item, key) for _, item in entries(items))
