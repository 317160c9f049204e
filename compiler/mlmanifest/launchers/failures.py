"""The check for steps whose failure does not reach the exit status, so that a failed run counts as a success."""

import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Literal, NamedTuple

from mlmanifest.diagnostics import Code
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.site import finding_at
from mlmanifest.shell.programs import PYTHON, Call
from mlmanifest.shell.reading import TESTS, Block, Step

_PRINTS = frozenset(("echo", "printf"))
_HARMLESS = frozenset(
    """: . alias awk basename cat cd chmod chown command cut date declare df dirname dmesg du env eval exec exit export
    fi_info find free head hostname ibstat ibv_devinfo id ifconfig ip jq kill killall ldconfig ldd ln local ls lsblk
    lscpu lspci mkdir module mount nproc nslookup numactl nvcc nvidia-smi ping pkill popd printenv ps pushd pwd read
    readonly rm rocm-smi sed seq service set shift shopt sleep sort source sshd sync sysctl tail tee tensorboard touch
    tr trap tree true type typeset ulimit umask uname uniq unset uptime wait wc which whoami yes
    add-apt-repository amd-smi apt-key break continue dig getent gpg hl-smi nc neuron-ls""".split()  # noqa: SIM905
) | {"", *_PRINTS, *TESTS}
_INSTALLS = frozenset(("apk", "apt", "apt-get", "conda", "dnf", "dpkg", "mamba", "micromamba", "pip", "pip3", "yum"))
_PREPARES = frozenset(
    """aws az cmake cp curl gcloud git gsutil gunzip gzip hf huggingface-cli make mv poetry ray rclone rsync s5cmd scp
    ssh ssh-keygen ssh-keyscan sudo tar unzip uv wandb wget""".split()  # noqa: SIM905
)
_ONLY_SETS_UP = ("config", "configure", "auth", "login", "pip", "install")
"""The first arguments with which a program that prepares changes only its own settings, or installs a package."""
_SUCCESS = "the run can count as a success"


class Weight(IntEnum):
    HARMLESS = 0
    PREPARES = 1
    """The weight of a step that sets things up. If work follows, that work fails when this step did."""
    WORKS = 2


class _Hidden(NamedTuple):
    by: Literal["list", "pipe", "chain", "handler", "background"]
    step: Step


class _After(NamedTuple):
    """A summary of what the shell does after a step."""

    exists: bool = False
    works: bool = False
    looks_at_status: bool = False
    looks_at_pipe: bool = False
    waits: bool = False
    """Whether the shell waits for one process, whose status `wait` then has."""
    exits: bool = False
    """Whether the shell reaches a plain `exit 0`, which shows that a lesser step may fail."""
    names: frozenset[str] = frozenset()
    """The words of the later steps, but for those that only print."""


def weight(stage: Call | Block) -> Weight:
    if isinstance(stage, Block):
        return (
            Weight.HARMLESS
            if stage.kind == "function"
            else max((_step_weight(step) for step in stage.steps if not _only_waits(step)), default=Weight.HARMLESS)
        )
    first = stage.args[0].text if stage.args else ""
    if stage.program == "wait" and first and stage.args[0].raw.strip('"') == "$!":
        return Weight.PREPARES
    if stage.program in _HARMLESS or first in ("--version", "-V", "--help", "env"):
        return Weight.HARMLESS
    if stage.program in _INSTALLS or (stage.program in _PREPARES and first in _ONLY_SETS_UP):
        return Weight.HARMLESS  # whatever needs it fails by itself
    is_setup = stage.program in _PREPARES or (stage.program == PYTHON and first in ("-c", "-", "setup.py"))
    return Weight.PREPARES if is_setup else Weight.WORKS


def _step_weight(step: Step) -> Weight:
    return max(map(weight, step.stages))


def hidden_failures(block: Block, *, may_lack_bash: bool = False, script: str = "the script") -> Iterator[Finding]:
    """Yield a finding for the hidden failures of one shell's script, and of the shells that it starts."""
    hidden = list(_hidden(block.steps, _After()))
    # One line at the top mends all of these.
    if common := [item for item in reversed(hidden) if item.by in ("list", "pipe")]:
        yield _for_options(common, block.shell, script, may_lack_bash=may_lack_bash)
    for by, step in reversed(hidden):
        if by == "chain":
            message = f"if this step fails, the shell goes on after its && list, even under set -e, and {_SUCCESS}"
            yield finding_at(Code.HIDDEN_FAILURE, step.word, message, "end the && list with `|| exit`")
        elif by == "handler":
            message = f"if this step fails, the status is that of the message after ||, so {_SUCCESS}"
            yield finding_at(Code.HIDDEN_FAILURE, step.word, message, "write `|| { echo failed; exit 1; }`")
        elif by == "background":
            message = f"this step runs in the background, and nothing takes its status, so {_SUCCESS}"
            fix = "remove the &, or keep its $! and end with `wait PID || exit` for each such step"
            yield finding_at(Code.HIDDEN_FAILURE, step.word, message, fix)
    for inner in _shells_in(block):
        yield from hidden_failures(inner, script="the inner shell's script")


def _shells_in(block: Block) -> Iterator[Block]:
    for step in block.steps:
        for stage in step.stages:
            if isinstance(stage, Block) and stage.kind not in ("branch", "function"):
                yield from [stage] if stage.shell else _shells_in(stage)


def _for_options(hidden: list[_Hidden], shell: str, script: str, *, may_lack_bash: bool) -> Finding:
    kinds = {item.by for item in hidden}
    first = next((item for item in hidden if item.by == "pipe"), hidden[0])
    if first.by == "list":
        message = f"if this step fails, the shell goes on and ends with its last command's status, so {_SUCCESS}"
        return finding_at(Code.HIDDEN_FAILURE, first.step.word, message, f"start {script} with `set -e;`")
    options = "-eo pipefail" if "list" in kinds else "-o pipefail"
    fix = f"start {script} with `set {options};`" + (", which needs bash in the image" if may_lack_bash else "")
    if shell in ("sh", "dash"):
        fix = f"run {script} with `bash {options} -c`, as not every sh has pipefail"
    message = f"a pipeline has the status of its last program, so if this step fails, {_SUCCESS}"
    return finding_at(Code.HIDDEN_FAILURE, first.step.word, message, fix)


def _hidden(steps: list[Step], after: _After) -> Iterator[_Hidden]:
    """Yield the steps whose failure is hidden, from the last to the first."""
    chains: list[list[Step]] = [[]]
    for step in steps:
        chains[-1].append(step)
        chains += [[]] if step.joint in (";", "&") else []
    for chain in reversed(list(filter(None, chains))):
        calls = [stage for step in chain for stage in step.stages if isinstance(stage, Call)]
        if any(map(never_ends, calls)):
            return
        yield from _hidden_in_chain(chain, after)
        text = "\n".join(step.word.text for step in chain)
        is_check = re.match(r"if\b|\[|test\b", text) and re.search(r"\bexit\b(?! 0)|^\[|^test", text)
        only_prints = bool(calls) and all(call.program in _PRINTS for call in calls)
        kept = re.fullmatch(r"""(\w+)="?\$\?"?""", text)
        is_idle = only_prints or (kept is not None and kept[1] not in after.names)
        after = _After(
            True,
            after.works or (chain[-1].joint != "&" and any(_step_weight(step) == Weight.WORKS for step in chain)),
            bool(is_check or (re.search(r"\$\{?\?|PIPESTATUS|^exit(?:$| +.?\$)", text) and not is_idle)),
            "PIPESTATUS" in text,
            after.waits or bool(re.search(r"""\bwait +["$%-]""", text)),
            after.exits or text == "exit 0",
            after.names if only_prints else after.names | set(re.findall(r"\w+", text)),
        )


def never_ends(call: Call) -> bool:
    """Return whether a call idles for ever. A pod that is kept alive on purpose has no status to hide."""
    texts = {word.text.partition("=")[0] for word in call.args}
    if call.program == "tail":
        return bool(texts & {"-f", "-F", "--follow"}) and "--pid" not in texts
    return call.program == "sleep" and bool(texts & {"infinity", "inf"})


def _hidden_in_chain(chain: list[Step], after: _After) -> Iterator[_Hidden]:
    last, works = chain[-1], after.works
    if last.joint == "&":
        if not works and not after.waits and any(_step_weight(step) == Weight.WORKS for step in chain):
            yield _Hidden("background", last)
        return
    handler = last.stages[0] if len(chain) > 1 and chain[-2].joint == "||" else None
    if isinstance(handler, Block) and all(len(step.stages) == 1 for step in handler.steps):
        prints = [
            stage
            for step in handler.steps
            for stage in step.stages
            if isinstance(stage, Call) and stage.program in _PRINTS
        ]
        handler = prints[0] if prints and len(prints) == len(handler.steps) else None
    handled_by = handler.program if isinstance(handler, Call) else None
    if handled_by in ("true", ":"):
        return
    is_handled = is_reported = False
    for step in reversed(chain):
        is_handled |= step.joint == "||"
        least = Weight.WORKS if works or after.exits else Weight.PREPARES
        works |= _step_weight(step) == Weight.WORKS
        if step.is_negated:
            continue
        yield from _hidden_in_step(step, least, after, is_last=step is last)
        if (
            _step_weight(step) < least
            or is_reported
            or _minds_itself(step)
            or _only_waits(step)
            or after.looks_at_status
        ):
            continue
        if is_handled:
            if handled_by in _PRINTS and not after.works and _step_weight(step) == Weight.WORKS:
                is_reported = True
                yield _Hidden("handler", step)
        elif after.exists and step is not last:
            is_reported = True
            yield _Hidden("chain", step)
        elif after.exists and not step.stops_on_error:
            yield _Hidden("list", step)


def _minds_itself(step: Step) -> bool:
    """Return whether a step replaces the shell, or is a block that exits when it sees fit."""
    stage = step.stages[-1]
    if isinstance(stage, Call):
        return stage.is_exec and len(step.stages) == 1
    return stage.kind != "subshell" and re.search(r"\b(?:exit|exec)\b", step.word.text) is not None


def _only_waits(step: Step) -> bool:
    """Return whether a step is a loop that only tries its condition again and again, which may therefore fail."""
    loop = re.fullmatch(r"(?s)(?:until|while)\s.*?[;\n]\s*do\s(.*)done", step.word.text)
    return loop is not None and all(re.match(r"\s*(sleep |echo |$)", part) for part in re.split("[;\n]", loop[1]))


def _hidden_in_step(step: Step, least: Weight, after: _After, *, is_last: bool) -> Iterator[_Hidden]:
    *feeding, final = step.stages
    # A program that is only searched or counted, as in `tool | grep x`, is seldom the job's work.
    is_searched = isinstance(final, Call) and final.program in (*TESTS, "head", "wc")
    if not step.has_pipefail and not after.looks_at_pipe and "$?" not in step.word.text:
        is_logged = isinstance(final, Call) and final.program == "tee"
        for stage in feeding:
            is_python = isinstance(stage, Call) and stage.program in (PYTHON, "torchrun")
            if weight(stage) >= (least if is_logged else Weight.WORKS) and (is_python or not is_searched):
                yield _Hidden("pipe", step)
                break
    for stage in step.stages if is_last else ():  # before && or ||, set -e would not help
        if isinstance(stage, Block) and not stage.shell and stage.kind in ("group", "subshell", "loop"):
            yield from _hidden(
                stage.steps, _After(stage.kind == "loop", after.works, waits=after.waits, names=after.names)
            )
