"""The conversion of an Experiment's `command` into a container's command."""

import re

from mlmanifest.documents.nodes import Map
from mlmanifest.shell.entry import STRICT_SHELL
from mlmanifest.shell.pipefail import without_pipefail

_PLAIN = re.compile(r"(?!\w+=|-)[\w ./:=,+@-]*", re.A)
_BUILT_IN = frozenset(
    ". : alias cd command eval exec exit export if read set source time trap type ulimit umask unset wait".split()  # noqa: SIM905
)


def command_in(holder: Map) -> str | list[str]:
    command: str | list[str] = holder.get("command", [])
    return command.strip() if isinstance(command, str) else command


def is_empty(command: str | list[str]) -> bool:
    return not (re.sub(r"(?m)^\s*#.*", "", command).strip() if isinstance(command, str) else command)


def plain_words(command: str | list[str]) -> list[str] | None:
    """Return the words of a command that needs no shell, or None if it needs one.

    Text that is only words means the same with no shell, which an image then need not have.
    """
    if isinstance(command, list):
        return command
    return command.split() if _PLAIN.fullmatch(command) and _BUILT_IN.isdisjoint(command.split()[:1]) else None


def words_of(command: str | list[str]) -> list[str]:
    """Return the arguments that run a command: its own words if it needs no shell, or else a call of `/bin/sh`."""
    if (words := plain_words(command)) is not None:
        return words
    script = re.sub("^(?=[-+])", " ", str(command))  # else taken for an option of the shell
    return ["/bin/sh", "-c", STRICT_SHELL, script, *filter(None, [without_pipefail(script)])]
