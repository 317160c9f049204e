"""An Experiment's `command`: filling it, and making it a container's."""

import re
from collections.abc import Callable

from mlmanifest.kube.expansion import STRICT_SHELL
from mlmanifest.launchers.pipefail import without_pipefail

_PLAIN = re.compile(r"(?!\w+=|-)[\w ./:=,+@-]*", re.A)
_BUILT_IN = frozenset(
    ". : alias cd command eval exec exit export if read set source time trap type ulimit umask unset wait".split()  # noqa: SIM905
)
_REGIONS = re.compile(
    r"""(?P<start>(?<!<)<<-?[ \t]*(?P<quote>['"\\]?)(?P<end>\w+)[^\n]*\n)(?P<document>.*?)(?=^\t*(?P=end)$|\Z)"""
    r"""|(?P<single>'[^']*')|(?P<double>"(?:[^"\\]|\\.)*+")|(?<!\S)#[^\n]*|\\.|[^'"\\#<]+""",
    re.S | re.M,
)

Fill = Callable[[str, Callable[[str], str]], str]
"""Fills the placeholders of a text, passing each value through an escape."""


def _unquoted(value: str) -> str:
    return re.sub(r"[^\w \t@%+=:,./-]", r"\\\g<0>", value.replace("\n", " "))


def filled_script(script: str, fill: Fill) -> str:
    """A value is text wherever it stands, as a variable's is. Outside quotes it is split at blanks, and no more."""

    def replace(found: re.Match[str]) -> str:
        if found["start"]:
            escape = str if found["quote"] else lambda value: re.sub(r"[\\$`]", r"\\\g<0>", value)
            opener, rest = (
                found.string[found.start() : found.end("end")],
                found.string[found.end("end") : found.end("start")],
            )
            closer = rest[:1] if found["quote"] in ("'", '"') else ""
            return opener + closer + filled_script(rest[len(closer) :], fill) + fill(found["document"], escape)
        if found["single"]:
            return fill(found[0], lambda value: value.replace("'", "'\\''"))
        if found["double"]:
            return fill(found[0], lambda value: re.sub(r'[\\$`"]', r"\\\g<0>", value))
        return fill(found[0], _unquoted)

    return _REGIONS.sub(replace, script) if "{{" in script else script


def words_of(command: str | list[str]) -> list[str]:
    """Text that is only words means the same with no shell, which an image then need not have."""
    if isinstance(command, list):
        return command
    if _PLAIN.fullmatch(command) and _BUILT_IN.isdisjoint(command.split()[:1]):
        return command.split()
    script = f" {command}" if command.startswith(("-", "+")) else command  # else taken for an option of the shell
    return ["/bin/sh", "-c", STRICT_SHELL, script, *filter(None, [without_pipefail(script)])]
