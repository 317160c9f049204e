"""The functions that get text past the kubelet, which rewrites `$(NAME)` and `$$` in commands and env values."""

import re
from collections.abc import Iterable
from typing import Any

from mlmanifest.documents.data import FieldPath, Json, dig


def literal(text: str) -> str:
    """Return what to write in a manifest for the container to receive exactly `text`."""
    return re.sub(r"\$(?=[$(])", "$$", text) if "$" in text else text


def for_a_shell(words: Iterable[str]) -> str:
    """Return plain words as one line of a script, with a shell's `$NAME` for each `$(NAME)` of the kubelet."""
    return re.sub(r"\$\((\w+)\)", r"$\1", " ".join(words))


def expanded_size(text: str, sizes: dict[str, int]) -> int:
    """Return the number of bytes that the container receives for `text`.

    `sizes` has the size of each variable that is defined so far.
    """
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


def is_expanded(path: FieldPath) -> bool:
    """Return whether the kubelet rewrites `$(NAME)` in the field at that path."""
    fields = [step for step in path if isinstance(step, str)]
    return fields[-2:] == ["env", "value"] or fields[-1:] in (["command"], ["args"], ["subPathExpr"])


def refers_to(container: Json, reference: str) -> bool:
    """Return whether a reference such as `$(NAME)` stands in a field of the container that the kubelet rewrites."""
    actions = [container.get(probe) for probe in ("livenessProbe", "readinessProbe", "startupProbe")]
    texts = [
        *container.get("command", ()),
        *container.get("args", ()),
        *(entry.get("value") for entry in container.get("env", ())),
        *(mount.get("subPathExpr") for mount in container.get("volumeMounts", ())),
        *(word for action in actions if action for word in dig(action, "exec", "command") or ()),
    ]
    return any(isinstance(text, str) and reference in text for text in texts)
