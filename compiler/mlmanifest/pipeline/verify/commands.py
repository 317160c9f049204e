"""A container's command, read as the kubelet and then a shell would, and the way back to the user's line."""

import re
from collections.abc import Callable
from typing import NamedTuple

from mlmanifest.diagnostics import Position
from mlmanifest.documents.data import FieldPath, Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.site import Form
from mlmanifest.model import Pod
from mlmanifest.shell.reading import Reading
from mlmanifest.shell.tokens import UNKNOWN
from mlmanifest.shell.words import OPAQUE, Environment, Expander, Word

_LONGEST_FIELD = 20_000
_LIST_KEY = re.compile(r"""["']?(?:cmd|command|args)["']?\s*:""")


class Command(NamedTuple):
    reading: Reading
    form: Form
    is_whole: bool
    """Whether the words are the whole command, and not arguments for the image's entrypoint."""
    at: Position
    blame: Callable[[FieldPath], Position]

    @property
    def written(self) -> str:
        """Return the command's text in the spec if it is a string and one of its words has a blank, or else "".

        Only that text shows how the blank got there.
        """
        has_blank = any(" " in word.text or "\t" in word.text for word in self.reading.words)
        return _field_text(self.at) if has_blank and self.form == "string" else ""

    def position(self, finding: Finding) -> Position:
        """Return the position of the word that a finding quotes, which is looked for in the lines of its field."""
        at = self.blame(finding.path) if finding.path else self.at
        wanted = finding.quote.partition("\n")[0][:80]
        text = _field_text(at)
        for needle in filter(None, (wanted, wanted.partition(" ")[0])):
            for found in re.finditer(rf"(?<![\w-]){re.escape(needle)}" if needle != "\\" else r"\\{1,2}\s", text):
                if not text[text.rfind("\n", 0, found.start()) + 1 : found.start()].lstrip().startswith("#"):
                    return at._replace(offset=at.offset + found.start())
        return at


def _field_text(at: Position) -> str:
    """Return the text from `at` to the end of the lines that are indented under it, and of an `args` beside it."""
    text = at.source.text
    line = text[max(text.rfind("\n", max(at.offset - 200, 0), at.offset) + 1, at.offset - 200, 0) : at.offset]
    indent = len(line) - len(line.lstrip(" -"))
    depth = indent - 1 if line.rstrip().endswith("-") else indent  # a list item's lines start under its text
    end = re.compile(rf"\n {{0,{max(depth, 0)}}}(?!args:|.args.:)(?!(?<= {{{indent}}})- )\S")
    window = text[at.offset : at.offset + _LONGEST_FIELD]
    found = end.search(window)
    return window[: found.start()] if found else window


def command_of(pod: Pod, field: str, index: int, given: dict[str, str]) -> Command | None:
    """Return a container's command as the kubelet expands it, or None if it has no words or one is not text.

    `given` are the variables that the operator or the target adds, which win over the container's.
    """
    container = pod.spec[field][index]
    written = [(key, place, text) for key in ("command", "args") for place, text in enumerate(container.get(key, ()))]
    if not written or not all(isinstance(text, str) for _, _, text in written):
        return None
    expander = Expander()
    env = _environment(container, given, expander)
    words = [Word(expander.as_kubelet(text, env), (key, place), text) for key, place, text in written]

    def blame(path: FieldPath) -> Position:
        return pod.blame(("spec", field, index, *path))

    key = written[0][0]
    at = blame((key,))
    # The position of any list is that of its key, and only Kubernetes' own lists keep one for each item.
    form: Form = "string"
    if _LIST_KEY.match(at.source.text, at.offset):
        form = "kubernetes" if blame((key, 0)) != at else "list"
    return Command(Reading(words, env if key == "command" else OPAQUE), form, key == "command", at, blame)


def script_command(script: str, at: Position, known: dict[str, str]) -> Command:
    """Return the command for a line that something other than the kubelet hands to a shell with these variables."""
    words = [Word("sh"), Word("-c"), Word(script, raw=script)]
    return Command(
        Reading(words, OPAQUE._replace(inherited={name: Word(text) for name, text in known.items()})),
        "string",
        True,
        at,
        lambda path: at,
    )


def _environment(container: Json, given: dict[str, str], expander: Expander) -> Environment:
    env = Environment({}, {}, bool(container.get("envFrom")))
    for index, entry in enumerate(container.get("env", ())):
        name, value = dig(entry, "name"), dig(entry, "value")
        text = expander.as_kubelet(value, env) if isinstance(value, str) else UNKNOWN
        env.inherited[name] = Word(UNKNOWN if "$(" in text else text, ("env", index, "value"), name)
    env.inherited.update({name: Word(value) for name, value in given.items()})
    return env
