"""Options: what a spec's format cannot say."""

from collections.abc import Iterable
from typing import Any

from mlmanifest.diagnostics import Position
from mlmanifest.documents.nodes import Map, overlay

OPTIONS_KEY = "x-mlmanifest"


class Options:
    """Conformed option blocks, the later winning."""

    def __init__(self, blocks: Iterable[Map], at: Position) -> None:
        self.blocks = [block for block in blocks if block]
        self.values = Map(at)
        for block in self.blocks:
            # An entry of `env`, `secrets` or `mounts` is replaced whole. Pod patches stack instead.
            self.values = overlay(self.values, block.without("pod"), depth=2)
        self.patches: list[Map] = [block["pod"] for block in self.blocks if "pod" in block]

    def get(self, key: str) -> Any:
        return self.values.get(key)

    def where(self, key: str) -> Position:
        return self.values.where(key)

    def child(self, key: str) -> Map:
        return self.values.child(key)

    def for_role(self, *names: str, spared: tuple[str, ...] = ()) -> "Options":
        """The options of a role that answers to `names`. Top-level options in `spared` do not reach it."""
        if not self.blocks:
            return self
        blocks = []
        for block in self.blocks:
            roles = block.child("roles")
            blocks.append(block.without("roles", *spared))
            blocks += [roles[key] for name in names for key in roles if key.lower() == name.lower()]
        return Options(blocks, self.values.at)
