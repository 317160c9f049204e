"""Getting text past the kubelet, which rewrites `$(NAME)` and `$$` in commands and env values."""

import re
from typing import Any

from mlmanifest.documents.data import FieldPath

# Many images lack bash, and many commands need it.
_BEST_SHELL = 'command -v bash >/dev/null && exec bash -c "$0"; exec /bin/sh -c "$0"'

STRICT_SHELL = (
    'command -v bash >/dev/null && exec bash -eo pipefail -c "$0"; '
    '(set -o pipefail) 2>/dev/null && exec /bin/sh -eo pipefail -c "$0"; exec /bin/sh -ec "${1:-$0}"'
)
"""Runs its first argument so that any failure ends it. A shell with no pipefail gets the second, if there is one."""


def literal(text: str) -> str:
    """What to write in a manifest for the container to receive exactly `text`."""
    return re.sub(r"\$(?=[$(])", "$$", text) if "$" in text else text


def expanded_size(text: str, sizes: dict[str, int]) -> int:
    """The bytes that the container receives for `text`, given those of the variables defined so far."""
    size = len(text.encode())
    if "$" in text:
        for found in re.finditer(r"\$\$|\$\(([^)$]*)\)", text):
            if found[0] == "$$":
                size -= 1
            elif found[1] in sizes:
                size += sizes[found[1]] - len(found[0])
    return size


def env_literal(name: str, value: str) -> dict[str, Any]:
    return {"name": name, "value": literal(value)}


def env_from_field(name: str, field_path: str) -> dict[str, Any]:
    return {"name": name, "valueFrom": {"fieldRef": {"fieldPath": field_path}}}


def env_from_secret(name: str, secret: str, key: str, *, optional: bool = False) -> dict[str, Any]:
    reference = {"name": secret, "key": key} | ({"optional": True} if optional else {})
    return {"name": name, "valueFrom": {"secretKeyRef": reference}}


def shell_command(script: str) -> list[str]:
    """A container command that runs `script` in bash if the image has it, else in /bin/sh."""
    # A leading hyphen would be taken for an option of the shell.
    return ["/bin/sh", "-c", _BEST_SHELL, literal(f" {script}" if script.startswith(("-", "+")) else script)]


def is_expanded(path: FieldPath) -> bool:
    """Whether the kubelet rewrites `$(NAME)` there."""
    fields = [step for step in path if isinstance(step, str)]
    return fields[-2:] == ["env", "value"] or fields[-1:] in (["command"], ["args"], ["subPathExpr"])
