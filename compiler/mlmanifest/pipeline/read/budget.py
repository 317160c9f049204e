"""Bounds on what one file expands to. Sweeps, tasks, roles and replicas multiply, so a bound on each is not enough."""

from typing import Any

from mlmanifest import limits
from mlmanifest.diagnostics import Code, InputError, Position
from mlmanifest.documents.data import dig
from mlmanifest.documents.nodes import Map
from mlmanifest.model import Bundle, Job
from mlmanifest.model.options import Options

_ADDRESS = 100  # characters that a pod adds to the peer lists of one role
_NOT_IN_PODS = (
    Options.params.key,
    Options.sweep.key,
    Options.roles.key,
    Options.reruns.key,
    Options.rerun_indexes.key,
    *Options.retiring_keys,
)


class Budget:
    """The jobs of one file so far, and an estimate of their text that is made before anything is built."""

    def __init__(self) -> None:
        self.jobs = self.size = 0

    @property
    def is_spent(self) -> bool:
        return self.jobs > limits.JOBS_PER_FILE or self.size > limits.OUTPUT_PER_FILE

    def spend(self, jobs: int, size: int, at: Position) -> None:
        self.jobs += jobs
        self.size += size
        if self.jobs > limits.JOBS_PER_FILE:
            message = f"the file makes more than {limits.JOBS_PER_FILE:,} jobs, counting each task for each combination"
            raise InputError(Code.OVER_LIMIT, at, message, "sweep fewer values, choose fewer tasks, or split the file")
        if self.is_spent:
            message = f"the pods of this file come to more than {limits.OUTPUT_PER_FILE >> 20} MiB of text"
            fix = "use fewer jobs, roles or replicas, move long text to a file, or split the file"
            raise InputError(Code.OVER_LIMIT, at, message, fix)

    def foresee(self, jobs: int, size: int, at: Position) -> None:
        """Refuse now if spending this much later would be refused. Reading it all first could take minutes."""
        self.spend(jobs, size, at)
        self.spend(-jobs, -size, at)

    def spend_on(self, bundle: Bundle, at: Position, foreseen: int) -> None:
        """Spend what one combination takes, and foresee that many like it."""
        others: list[Any] = [(service.role.pod.template, service.files) for service in bundle.services] + [
            item.data for item in bundle.passthrough
        ]
        jobs = len(bundle.jobs) + len(others)
        size = sum(map(_size_of, bundle.jobs)) + sum(len(repr(data)) for data in others)
        self.foresee(jobs * foreseen, size * foreseen, at)
        self.spend(jobs, size, at)


def check_tasks(document: Map, options: Options) -> None:
    """Refuse an MLApp that would take too long even to read: each role gets a copy of what the app's roles share."""
    tasks = _listed(dig(document, "spec", "tasks"))
    if not tasks:
        return
    counts = [len(_listed(dig(task, "resources"))) for task in tasks]
    if max(counts) > limits.ROLES:
        message = f"a task has {max(counts):,} roles; the limit is {limits.ROLES}"
        at = document["spec"]["tasks"].where(counts.index(max(counts)))
        raise InputError(Code.OVER_LIMIT, at, message, "use replicas for pods that are alike, or split the task")
    shared = [dig(document, "spec", "volumes"), dig(document, "spec", "secrets"), document.get("secrets")]
    Budget().spend(len(tasks), sum(counts) * (len(repr(shared)) + _options_size(options)), document.at)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _options_size(options: Options) -> int:
    return len(repr([value for key, value in options.values.items() if key not in _NOT_IN_PODS]))


def _size_of(job: Job) -> int:
    lists_peers = job.framework == "tensorflow" or any(role.peer_prefix for role in job.roles)
    addresses = job.pods * len(job.roles) * _ADDRESS if lists_peers else job.pods
    pods = sum(len(repr(role.pod.template)) + _options_size(role.options) for role in job.roles)
    return addresses + pods + len(repr((job.driver, job.labels, job.annotations, job.files)))
