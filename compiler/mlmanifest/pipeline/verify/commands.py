"""A container's command, read as the kubelet and then a shell would, and the way back to the user's line."""

import re
from collections.abc import Callable
from typing import NamedTuple

from mlmanifest.diagnostics import Position
from mlmanifest.documents.data import FieldPath, Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.site import Form
from mlmanifest.model import Pod
from mlmanifest.pipeline.verify.neighbours import MountedText, Neighbours
from mlmanifest.shell.programs import FOLDER
from mlmanifest.shell.reading import Reading
from mlmanifest.shell.tokens import UNKNOWN
from mlmanifest.shell.words import IN_FILE, OPAQUE, Environment, Expander, Word

_LONGEST_FIELD = 20_000
_ENTRYPOINTS = {
    "vllm-openai": "vllm.entrypoints.openai.api_server",
    "text-generation-inference": "text-generation-launcher",
}
"""The programs that well-known images, or their mirrors, start if a container has no command."""
_LIST_KEY = re.compile(r"""["']?(?:cmd|command|args)["']?\s*:""")


class Command(NamedTuple):
    reading: Reading
    form: Form
    is_whole: bool
    """Whether the words are the whole command, and not arguments for the image's entrypoint."""
    at: Position
    blame: Callable[[FieldPath], Position]
    env: Environment = OPAQUE
    """The variables with which the container starts."""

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
        text = _field_text(at) if at.offset else at.source.text  # a whole file, such as a mounted script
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


def command_of(pod: Pod, field: str, index: int, given: dict[str, str], neighbours: Neighbours) -> Command | None:
    """Return a container's command as the kubelet expands it, or None if it has no words or one is not text.

    `given` are the variables that the operator or the target adds, which win over the container's.
    """
    container = pod.spec[field][index]
    written = [(key, place, text) for key in ("command", "args") for place, text in enumerate(container.get(key, ()))]
    repository = re.split("[:@]", str(container.get("image")).rpartition("/")[2])[0]
    entrypoint = None if container.get("command") else _ENTRYPOINTS.get(repository)
    if not (written or entrypoint) or not all(isinstance(text, str) for _, _, text in written):
        return None
    expander, files = Expander(), neighbours.mounted_in(container, pod)
    env = environment_of(container, given)
    words = [Word(entrypoint, ("image",))] if entrypoint else []
    words += [Word(expander.as_kubelet(text, env), (key, place), text) for key, place, text in written]

    def blame(path: FieldPath) -> Position:
        return files[str(path[1])].at if path[0] == IN_FILE else pod.blame(("spec", field, index, *path))

    key = written[0][0] if written else "image"
    at, is_whole = blame((key,)), key == "command" or entrypoint is not None
    # The position of any list is that of its key, and only Kubernetes' own lists keep one for each item.
    form: Form = "string"
    if _LIST_KEY.match(at.source.text, at.offset):
        form = "kubernetes" if blame((key, 0)) != at else "list"
    reading = Reading(words, env if is_whole else OPAQUE, {path: file.text for path, file in files.items()})
    return Command(reading, form, is_whole, at, blame, env)


def script_command(script: str, at: Position, known: dict[str, str], files: dict[str, MountedText]) -> Command:
    """Return the command for a line that something other than the kubelet hands to a shell with these variables."""
    words = [Word("sh"), Word("-c"), Word(script, raw=script)]
    env = OPAQUE._replace(inherited={name: Word(text) for name, text in known.items()})
    reading = Reading(words, env, {path: file.text for path, file in files.items()})
    return Command(reading, "string", True, at, lambda path: files[str(path[1])].at if path[0] == IN_FILE else at, env)


def environment_of(container: Json, given: dict[str, str]) -> Environment:
    """Return the variables with which a container starts, of which `given` win over its own."""
    env, expander = Environment({}, {}, bool(container.get("envFrom"))), Expander()
    if folder := container.get("workingDir"):
        env.inherited[FOLDER] = Word(folder)
    for index, entry in enumerate(container.get("env", ())):
        name, value = dig(entry, "name"), dig(entry, "value")
        text = expander.as_kubelet(value, env) if isinstance(value, str) else UNKNOWN
        env.inherited[name] = Word(UNKNOWN if "$(" in text else text, ("env", index, "value"), name)
    env.inherited.update({name: Word(value) for name, value in given.items()})
    return env
