"""The checks of the values that KubeRay pastes into a shell's script with no quotes around them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import Json
from mlmanifest.documents.finding import Finding
from mlmanifest.shell.grammar import parse
from mlmanifest.shell.tokens import UNKNOWN, UnreadableError
from mlmanifest.shell.words import OPAQUE, Expander

_TAKE_NUMBERS = {"memory": "bytes", "object-store-memory": "bytes", "num-cpus": "cores"}
_TAKE_JSON = ("resources", "system-config")


def parsed_json(text: str) -> Any:
    """Return the value of a JSON text, or None if it is none."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def _words_of(line: str) -> list[str] | None:
    """Return the words that a shell makes of a line, or None if it does not read the line as one plain command."""
    with suppress(UnreadableError):
        pipelines = parse(line)
        if len(pipelines) == 1 and len(commands := pipelines[0].commands) == 1 and isinstance(commands[0], list):
            return [word for token in commands[0] for word in Expander().as_shell(token, OPAQUE, splits=False)]
    return None


def start_findings(group: Json) -> Iterator[Finding]:
    """Yield a finding for each of a group's `rayStartParams` that does not reach `ray start` as one whole value."""
    for key, value in group.get("rayStartParams", {}).items():
        words = _words_of(f"ray -{value} last")
        received = words[1][1:] if words and len(words) == 3 else None
        if received is None or (key in _TAKE_JSON and UNKNOWN not in received and parsed_json(received) is None):
            message = "KubeRay pastes this into a shell, which takes it apart, so ray start fails in each of these pods"
            fix = "put quotes for the shell around the value, inside those of YAML"
            if key in _TAKE_JSON:
                fix += """, as in '"{\\"name\\": 1}"'"""
            yield Finding(("rayStartParams", key), message, fix, Code.COMMAND_MISREAD)
        elif key != (flag := key.lstrip("-").replace("_", "-")):
            message = f"KubeRay pastes this as --{key}, which ray start does not know, so it fails"
            yield Finding(("rayStartParams", key), message, f"write {flag}", Code.COMMAND_MISREAD)
        elif key in _TAKE_NUMBERS and re.fullmatch("[0-9.]+[A-Za-z]+", received):
            message = "ray start takes a whole number with no unit here, so it fails"
            yield Finding(("rayStartParams", key), message, f"write it in {_TAKE_NUMBERS[key]}", Code.COMMAND_MISREAD)


def entrypoint_findings(entrypoint: str) -> Iterator[Finding]:
    """Yield a finding for an entrypoint of several commands. The submitter's shell gives Ray only the first."""
    with suppress(UnreadableError):
        pipelines = parse(entrypoint)
        if len(pipelines) > 1:
            message = "KubeRay pastes this into the submitter's shell, so only its first command runs on the cluster"
            fix = "make it one command, as in: bash -ec 'first; second'"
            yield Finding(("entrypoint",), message, fix, Code.COMMAND_MISREAD)
