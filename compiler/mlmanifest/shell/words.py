"""Words as a program receives them, and the variables that they are made from."""

import re
from typing import NamedTuple

from mlmanifest.documents.data import FieldPath
from mlmanifest.shell.tokens import UNKNOWN, Token

IN_FILE = "file"
_MOST_ASSIGNED = 200
_MOST_EXPANDED = 100_000
_FOR_KUBELET = re.compile(r"\$\$|\$\(([^)$]*)\)")


class Word(NamedTuple):
    text: str
    path: FieldPath = ()
    """The field of the container that it comes from, or `IN_FILE` and the path of a mounted file."""
    raw: str = ""
    """The word as it was written, by which its line is found."""


class Environment(NamedTuple):
    inherited: dict[str, Word]
    assigned: dict[str, Word]
    is_open: bool
    """Whether something that cannot be read here may have set more variables."""

    def get(self, name: str) -> Word | None:
        return self.assigned.get(name) or self.inherited.get(name)

    def lacks(self, name: str) -> bool:
        return not self.is_open and self.get(name) is None

    def assign(self, name: str, value: Word) -> "Environment":
        if len(self.assigned) >= _MOST_ASSIGNED:
            return OPAQUE
        return Environment(self.inherited, {**self.assigned, name: value}, self.is_open)


OPAQUE = Environment({}, {}, True)


class Expander:
    """The filler of variables, which stops at a total size, since `A=$A$A` doubles at each step."""

    def __init__(self) -> None:
        self.left = _MOST_EXPANDED

    def value(self, word: Word | None) -> str:
        if word is None or len(word.text) > self.left:
            return UNKNOWN
        self.left -= len(word.text)
        return word.text

    def as_kubelet(self, text: str, env: Environment) -> str:
        """Return the text as the kubelet expands it. `$$` is `$`, and a `$(NAME)` that the pod lacks stays as it is."""

        def replace(found: re.Match[str]) -> str:
            if found[1] is None:
                return "$"
            is_kept = env.lacks(found[1]) or not (env.get(found[1]) or found[1].isupper())
            return found[0] if is_kept else self.value(env.get(found[1]))

        return _FOR_KUBELET.sub(replace, text) if "$" in text else text

    def as_shell(self, token: Token, env: Environment, *, splits: bool) -> list[str]:
        """Return the words that a token becomes.

        The image may set any variable, so an absent one is unknown, not empty.
        """
        words: list[list[str]] = [[]]
        for part in token.parts or ():
            text = self.value(env.get(part.text)) if part.is_variable else part.text
            if part.is_variable and splits and not part.is_quoted:
                first, *others = re.split(r"[ \t\n]+", text)
                words[-1] += [first] if first else []
                words += [[other] if other else [] for other in others]
            else:
                words[-1].append(text)
        return ["".join(pieces) for pieces in words if pieces]


def number(text: str) -> int | None:
    return int(text) if len(text) < 10 and text.isascii() and text.isdigit() else None
