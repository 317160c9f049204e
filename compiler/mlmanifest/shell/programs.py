"""The search for the program that a list of words really runs, behind `env`, `timeout`, `uv run` or `python -m`."""

import posixpath
import re
from typing import NamedTuple

from mlmanifest.shell.tokens import UNKNOWN
from mlmanifest.shell.words import OPAQUE, Environment, Word

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=", re.A)
SHELLS = frozenset(("sh", "bash", "dash", "ash", "zsh", "ksh"))
PYTHON = "python"
FOLDER = "PWD"


class _Wrapper(NamedTuple):
    valued: str = ""
    """The wrapper's flags that take a value. The value of any other is taken for the program, which is then unknown."""
    operands: int = 0
    verb: str = ""


_CONDA = _Wrapper("-n --name -p --prefix --cwd", verb="run")
_WRAPPERS = {
    **dict.fromkeys(("nohup", "tini", "dumb-init", "unbuffer"), _Wrapper()),
    **dict.fromkeys(("conda", "mamba", "micromamba"), _CONDA),
    **dict.fromkeys(("poetry", "pipenv", "pdm"), _Wrapper(verb="run")),
    "env": _Wrapper("-u --unset -C --chdir"),
    "exec": _Wrapper("-a"),
    "time": _Wrapper("-f --format -o --output"),
    "timeout": _Wrapper("-s --signal -k --kill-after", operands=1),
    "stdbuf": _Wrapper("-i -o -e"),
    "nice": _Wrapper("-n"),
    "uv": _Wrapper("--with --with-requirements --python -p --project --directory --extra --group", verb="run"),
}
_HIDES_VARIABLES = ("-i", "-", "-u", "--unset", "--ignore-environment", "--env-file")
_OTHER_NAMES = {
    "torch.distributed.run": "torchrun",
    "torch.distributed.launch": "torchrun",
    "accelerate.commands.launch": "accelerate-launch",
    "accelerate.commands.accelerate_cli": "accelerate",
    "deepspeed.launcher.runner": "deepspeed",
    "llamafactory.cli": "llamafactory-cli",
    "lmf": "llamafactory-cli",
    "vllm.entrypoints.openai.api_server": "vllm-api-server",
    "sglang.launch_server": "sglang-server",
    "mpiexec": "mpirun",
    "pip": "pip",
}


class Call(NamedTuple):
    program: str
    """The program's usual name, without a folder. It is empty where there are only assignments."""
    word: Word
    args: list[Word]
    """The program's arguments. For Python, they start with the script, `-m` or `-c`."""
    env: Environment
    is_exec: bool = False
    in_shell: bool = False
    is_conditional: bool = False
    is_background: bool = False

    def path_of(self, name: str) -> str:
        """Return the absolute path that a name stands for in this call. It is unknown if the working directory is."""
        folder = self.env.get(FOLDER)
        return posixpath.normpath(posixpath.join(folder.text if folder else UNKNOWN, name))


def name_of(word: Word) -> str:
    name = word.text.rpartition("/")[2]
    return PYTHON if name.rstrip("0123456789.") == PYTHON else _OTHER_NAMES.get(name, name)


def call_of(words: list[Word], env: Environment) -> Call:
    index, is_exec = 0, False
    while index < len(words) and (wrapper := _WRAPPERS.get(name := name_of(words[index]))):
        if wrapper.verb and [word.text for word in words[index + 1 : index + 2]] != [wrapper.verb]:
            break
        start, is_exec = index, is_exec or name == "exec"
        index += 2 if wrapper.verb else 1
        while index < len(words):
            word = words[index]
            if assigned := ASSIGNMENT.match(word.text):
                env = env.assign(assigned[1], word._replace(text=word.text[assigned.end() :]))
            elif not word.text.startswith("-"):
                break
            elif name in ("env", "uv") and word.text.partition("=")[0] in _HIDES_VARIABLES:
                env = OPAQUE
            index += 2 if word.text in wrapper.valued.split() else 1
        index += wrapper.operands
        if index >= len(words):
            return Call(name, words[start], [], env)
    if not words:
        return Call("", Word(""), [], env)
    return _named(Call(name_of(words[index]), words[index], words[index + 1 :], env, is_exec))


def _named(call: Call) -> Call:
    if call.program.endswith(".py"):
        return call._replace(program=PYTHON, args=[call.word, *call.args])
    if call.program != PYTHON:
        return call
    index, args = 0, call.args
    while index < len(args) and re.fullmatch(r"-[BbdEIOqsSuv]+|-[WX].*", args[index].text):
        index += 2 if args[index].text in ("-W", "-X") else 1
    args = args[index:]
    if args and (joined := re.fullmatch(r"-[BOsu]*m(.*)", args[0].text)):
        module = [args[0]._replace(text=joined[1])] if joined[1] else []
        args = [args[0]._replace(text="-m"), *module, *args[1:]]
        if len(args) > 1 and args[1].text in _OTHER_NAMES:
            return call._replace(program=_OTHER_NAMES[args[1].text], word=args[1], args=args[2:])
    elif args and name_of(args[0]) in _OTHER_NAMES.values():
        return call._replace(program=name_of(args[0]), word=args[0], args=args[1:])
    return call._replace(args=args)


def shell_arguments(args: list[Word]) -> tuple[dict[str, bool], list[Word]]:
    """Return the options of a shell or of `set`, by letter or long name, and the words after them."""
    options: dict[str, bool] = {}
    index = 0
    while index < len(args) and (text := args[index].text).startswith(("-", "+")):
        index += 1
        if text in ("-", "--"):
            break
        for letter in "" if text.startswith("--") else text[1:]:
            name = letter
            if letter in "oO" and index < len(args):
                name, index = args[index].text, index + 1
            options["e" if name == "errexit" else name] = text[0] == "-"
    return options, args[index:]
