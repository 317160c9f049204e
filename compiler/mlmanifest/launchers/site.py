"""The pods that a command runs in, and the comparisons with them that all launchers share."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Literal, NamedTuple

from mlmanifest.diagnostics import Code, counted
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.flags import Setting
from mlmanifest.shell.programs import Call
from mlmanifest.shell.words import Word

VISIBLE = "CUDA_VISIBLE_DEVICES"
Form = Literal["kubernetes", "list", "string"]
"""The form in which a command was written. In a `list`, unlike in Kubernetes' own, `$(NAME)` arrives as it stands."""


def finding_at(code: Code, word: Word, message: str, fix: str) -> Finding:
    """Return a finding that points at one word of a command."""
    return Finding(word.path, message, fix, code, word.raw)


class Slots(NamedTuple):
    """An MPI host file."""

    hosts: int
    each: int
    gpus: int | None
    """The number of GPUs of each host, or None if the hosts differ."""
    field: str | None
    """The field that sets `each`, if the spec's format has one."""


class Site(NamedTuple):
    form: Form = "string"
    given: dict[str, str] = {}  # noqa: RUF012
    """The variables that the operator or the target sets."""
    pods: int = 1
    peers: int = 1
    """The number of pods that are seen to run the same launcher, and so must meet."""
    replicas: int = 1
    first_rank: int | None = None
    gpus: int | None = None
    """The number of GPUs of a pod, or None if it may have devices that cannot be counted."""
    has_equal_gpus: bool = True
    cpus: int = 1
    processes_field: str | None = None
    """The field that sets the number of processes for each pod."""
    slots: Slots | None = None
    surroundings: str = ""
    """The image, the working directory, the mount paths and the command, to search for a name."""
    wiring: str | None = None
    """The advice on how to make the pods meet, where no option can see to it."""
    port: int | None = None
    """The port on which the command must answer, if it is a server's and nothing else in the pod could."""
    pods_per_replica: int | None = None
    """The number of pods that make one copy of a server, if that is known."""
    can_be_grouped: bool = False
    """Whether the spec could choose that number."""
    files: Mapping[str, str] = {}
    """The texts that the container mounts, by their paths."""
    is_shared: bool = False
    """Whether the command keeps another program at work in the background, which may hold some of the GPUs."""

    @property
    def has_ranks(self) -> bool:
        return "RANK" in self.given

    @property
    def is_wired(self) -> bool:
        """Return whether torchrun with no flags finds its peers."""
        return "PET_NODE_RANK" in self.given or "PET_RDZV_ENDPOINT" in self.given

    @property
    def has_followers(self) -> bool:
        """Return whether this role has a pod that is not the job's first.

        Only for the first is `localhost` the leader.
        """
        return self.replicas > 1 or bool(self.first_rank)

    def repeats_rank(self, rank: Setting | None) -> bool:
        if rank is None or rank.number is None:
            return False
        return self.replicas > 1 or (self.peers > 1 and self.first_rank not in (None, rank.number))

    def reference(self, call: Call, name: str) -> str:
        return f"$({name})" if self.form == "kubernetes" and not call.in_shell else f"${name}"

    def with_variables(self, call: Call, fix: str) -> str:
        """Return a fix that refers to variables, preceded by what it takes for them to be filled in."""
        return f"write the command as one string, and {fix}" if self.form == "list" and not call.in_shell else fix

    def with_wiring(self, fix: str) -> str:
        """Return a fix that counts on torchrun's variables, followed by what it takes to get them."""
        if self.is_wired:
            return fix
        step = self.wiring or ("make one of the pods the Master" if self.given else "set the option framework: pytorch")
        return f"{fix}, and {step}" if fix else step

    @property
    def torchrun(self) -> str:
        """Return the torchrun command that starts the right number of processes in these pods."""
        processes, wanted = self.given.get("PET_NPROC_PER_NODE", "auto"), self.gpus or self.cpus
        is_right = processes in ("auto", "gpu", str(wanted)) if self.gpus else processes not in ("auto", "cpu", "gpu")
        return "torchrun" if is_right or self.gpus is None else f"torchrun --nproc-per-node={wanted}"


def process_mistakes(
    call: Call, site: Site, word: Word, processes: int | None, fix_for: Callable[[int], str]
) -> Iterator[Finding]:
    """Compare the processes that a launcher starts in a pod with the pod's GPUs.

    `fix_for` says how to make it start a given number of them.
    """
    if not site.gpus or processes is None:
        return
    shown = visible_devices(call)
    fix = fix_for(min(shown, site.gpus) if shown and site.is_shared else site.gpus)
    start = f"{call.program} starts {counted(processes, 'process')} in a pod with {counted(site.gpus, 'GPU')}"
    if processes > site.gpus:
        yield finding_at(
            Code.TOO_MANY_PROCESSES, word, f"{start}, so ranks fail on a missing device, or share one", fix
        )
    elif shown and processes > shown:
        message = f"{start}, but {VISIBLE} shows it {shown}, so ranks fail on a missing device, or share one"
        yield finding_at(Code.TOO_MANY_PROCESSES, word, message, fix if site.is_shared else f"remove {VISIBLE}")
    elif processes < site.gpus and not shares_the_pod(call):
        yield finding_at(Code.IDLE_GPUS, word, f"{start}, so {idle(site.gpus - processes)}", fix)


def visible_devices(call: Call) -> int | None:
    """Return the number of GPUs that a variable lists for a call, if one does so plainly."""
    shown = call.env.get(VISIBLE)
    return shown.text.count(",") + 1 if shown and re.fullmatch("[0-9]+(,[0-9]+)*", shown.text) else None


def idle(gpus: int) -> str:
    return f"{counted(gpus, 'GPU')} will sit idle unless the program itself uses several"


def shares_the_pod(call: Call) -> bool:
    """Return whether a call was given only some of the GPUs on purpose, or runs beside another program."""
    return call.is_background or call.env.get(VISIBLE) is not None
