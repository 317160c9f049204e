"""The fix for a key that a map does not have: a slip, another system's word, or a key of a map nearby."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from mlmanifest.diagnostics import unknown_key_fix
from mlmanifest.documents.shape import Shape

_NEAREST = 3
"""The most levels, up or down, at which a key is looked for."""


def fix_for(key: str, shape: Shape, around: Sequence[tuple[str, Shape]]) -> str:
    """Return the fix for a key that `shape` lacks. `around` are the maps that hold it, by name, the outermost first.

    A schema's `x-instead` says what to write for words that people bring from other systems.
    """
    for words, fix in shape.schema.get("x-instead", {}).items():
        if key.lower() in words.lower().split():
            return str(fix)
    if not get_close_matches(key.lower()[:100], [known.lower() for known in shape.properties], cutoff=0.85):
        for name, outer in reversed(around[-_NEAREST:]):
            if key in outer.properties:
                return f"move it up: it is a key of {name}"
        for depth in range(1, _NEAREST):
            if len(ways := list(_ways_down(key, shape, depth))) == 1:
                return f"move it under {ways[0]}"
    return unknown_key_fix(key, shape.properties)


def _ways_down(key: str, shape: Shape, depth: int) -> Iterator[str]:
    """Yield the path of each map that lies `depth` levels below `shape` and has the key."""
    for name, child in shape.properties.items():
        step, inner = (f"{name}[]", child.items) if child.types == ("array",) else (name, child)
        if depth > 1:
            yield from (f"{step}.{way}" for way in _ways_down(key, inner, depth - 1))
        elif key in inner.properties:
            yield step
