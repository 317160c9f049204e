"""The shells that mlmanifest puts around a command, and the way back to the command as it was written."""

import posixpath
import re
import shlex
from collections.abc import Sequence

from mlmanifest.kube.expansion import for_a_shell, literal
from mlmanifest.kube.marks import INDEX_VARIABLE
from mlmanifest.resources import template_text
from mlmanifest.shell.entry import STRICT_SHELL, shell_command
from mlmanifest.shell.lone_program import passes_no_signal, with_exec
from mlmanifest.shell.programs import Call, call_of
from mlmanifest.shell.reading import Reading
from mlmanifest.shell.words import OPAQUE, Word

_RUN_THE_SUPERVISOR = ("sh", "bash", "dash", "ash")
"""The shells that split words as POSIX says, which the supervisor's script counts on."""
_THEN_THE_COMMAND = '; exec "$@"'
_OUR_SHELLS = (STRICT_SHELL, shell_command("")[2])
_WITH_ONE_ARGUMENT = ("gang.sh", "with_python.sh", "await_services.sh", "chosen_index.sh", "skip_index.sh")
_UNSET, _SOURCE = "unset ", "source "


def _around(script: str, arguments: Sequence[str], shell: str = "/bin/sh") -> list[str]:
    return [shell, "-c", literal(script), "sh", *arguments]


def supervised(command: list[str]) -> list[str]:
    """Return a command whose programs get SIGTERM.

    A shell that runs one program becomes that program. Any other, and whatever else passes no signal on, starts under
    a script that does so.
    """
    if not passes_no_signal([Word(text) for text in command]):
        return command
    match command:
        case ["/bin/sh", "-c", shell, script] if shell in _OUR_SHELLS and (lone := with_exec(_unescaped(script))):
            return [*command[:3], literal(lone)]
    shell = command[0] if posixpath.basename(command[0]) in _RUN_THE_SUPERVISOR else "/bin/sh"
    return _around(template_text("scripts/supervise.sh"), command, shell)


def after_steps(steps: Sequence[str], command: Sequence[str]) -> list[str]:
    """Return a command that a shell becomes once it has run these steps, which set variables from the pod's index."""
    return _around("; ".join(steps) + _THEN_THE_COMMAND, command)


def without_variables(names: Sequence[str], command: Sequence[str]) -> list[str]:
    """Return a command that does not get these variables, whoever gives them to its container."""
    return after_steps([_UNSET + " ".join(names)], command)


def after_sourcing(file: str, command: Sequence[str]) -> list[str]:
    """Return a command that gets the variables which a file of bash's sets."""
    return _around(f"{_SOURCE}{shlex.quote(file)}{_THEN_THE_COMMAND}", command, "bash")


def behind_barrier(command: Sequence[str]) -> list[str]:
    """Return a command that starts and stops together with those of its gang's other pods."""
    return _around(template_text("scripts/gang.sh"), [literal(template_text("scripts/gang.py")), *command])


def repeating_its_exception(command: Sequence[str], python: str | None = None) -> list[str]:
    """Return a command whose log ends with its real error. Without `python`, a shell looks for one."""
    program = literal(template_text("scripts/last_words.py"))
    if python:
        return [python, "-I", "-S", "-c", program, *command]
    return _around(template_text("scripts/with_python.sh"), [program, *command])


def leaving_its_failure(command: Sequence[str]) -> list[str]:
    """Return an init container's command that succeeds, and leaves its failure for the barrier to report."""
    return _around(template_text("scripts/prepare.sh"), command)


def with_ssh_keys(folder: str, then: str, command: Sequence[str]) -> list[str]:
    """Return an MPI pod's command under the script that puts the keys into `folder`, and then the script `then`."""
    return _around(template_text("scripts/mpi_keys.sh") + template_text(f"scripts/{then}"), [folder, *command])


def once_services_answer(services: str, command: Sequence[str]) -> list[str]:
    """Return a command that waits for services. The script says how they are listed."""
    return _around(template_text("scripts/await_services.sh"), [literal(services), *command])


def as_service(command: Sequence[str]) -> list[str]:
    """Return a command that fails when it ends, even with status 0."""
    return _around(template_text("scripts/service.sh"), command)


def for_chosen_index(indexes: str, mark: str, variables: Sequence[str], command: Sequence[str]) -> list[str]:
    """Return a command that gets one of these indexes for `mark`, in its words and in those variables."""
    return _around(template_text("scripts/chosen_index.sh"), [f"{indexes} {mark} {' '.join(variables)}", *command])


def skipping_other_indexes(indexes: str, command: Sequence[str]) -> list[str]:
    """Return a command that succeeds at once in the pod of any index but these."""
    return _around(template_text("scripts/skip_index.sh"), [indexes, *command])


def lone_call(command: list[str]) -> Call | None:
    """Return the call that is a whole command, so that arguments can be appended, or None for a longer script."""
    match command:
        case ["/bin/sh", "-c", shell, script] if shell in _OUR_SHELLS:
            script = re.sub(r"\A(\s*#.*\n)+", "", _unescaped(script))
            if re.search(r"[\n;|&#<>]", script.replace("\\\n", "")):
                return None
            return next(reversed(Reading([Word("sh"), Word("-c"), Word(script)], OPAQUE).calls), None)
    return call_of([Word(text) for text in command], OPAQUE) if command else None


def with_arguments(command: list[str], words: Sequence[str]) -> list[str]:
    """Return the command of a `lone_call` with more words, in which the kubelet may fill in variables."""
    if command[:2] == ["/bin/sh", "-c"]:
        return [*command[:3], f"{command[3]} {for_a_shell(words)}"]
    return [*command, *words]


def as_written(command: list[str]) -> list[str]:
    """Return a rendered command without the shells that only start it."""
    match command:
        case [_, "-c", script, "sh", _, *inner] if inner and _is_script(script, *_WITH_ONE_ARGUMENT):
            return as_written(inner)
        case [_, "-I", "-S", "-c", script, *inner] if inner and _is_script(script, "last_words.py"):
            return as_written(inner)
        case [_, "-c", script, "sh", *inner] if inner and _only_starts_its_arguments(str(script)):
            return as_written(inner)
        case [_, "-c", shell, str(script), *_] if shell in _OUR_SHELLS:
            return [_unescaped(script).removeprefix("exec ")]
    return command


def _unescaped(text: str) -> str:
    """Return text that went through `literal` as the kubelet passes it on."""
    return text.replace("$$", "$")


def _is_script(text: object, *names: str) -> bool:
    # By its first line, as another release may have rendered the directory.
    return str(text).startswith(tuple(template_text(f"scripts/{name}").partition("\n")[0] for name in names))


def _only_starts_its_arguments(script: str) -> bool:
    is_ours = INDEX_VARIABLE in script or script.startswith((_UNSET, _SOURCE))
    sets_variables = is_ours and script.endswith(_THEN_THE_COMMAND)
    return sets_variables or _is_script(script, "supervise.sh", "prepare.sh", "service.sh")
