"""The checks for words that will not reach the program as they were meant."""

import re
from collections.abc import Container, Iterator
from itertools import pairwise

from mlmanifest.diagnostics import Code
from mlmanifest.diagnostics.credentials import looks_secret
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.site import Form, finding_at
from mlmanifest.shell.programs import ASSIGNMENT, SHELLS, Call, name_of
from mlmanifest.shell.reading import Reading
from mlmanifest.shell.words import Word

_FLAG = re.compile(r"--?[A-Za-z][\w-]{0,40}", re.A)
_VARIABLE = r"(?a)\$([A-Za-z_]\w{0,80})|\$\{([A-Za-z_]\w{0,80})(?::?-[^}$]*)?\}|\$\(([^()]{1,80})\)"
_OPERATORS = frozenset(("&&", "||", "|", ";", "&", ">", ">>", "2>", "2>&1", "&>"))
_STARTS_A_LINE = frozenset(("cd", "export", "source", "set", "exec", "env", "echo", "sleep", "pip", *SHELLS))
_FROM_THE_IMAGE = frozenset(("HOME", "HOSTNAME", "PATH", "PWD", "USER"))
_RANKS = frozenset(("RANK", "NODE_RANK", "LOCAL_RANK", "NNODES", "WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT"))
_NO_SHELL = "no shell reads this command"
_BACKSLASH = (
    "a blank follows a backslash, so it does not continue the line, and the program gets an argument with a blank",
    "remove the backslash and join the lines, or write a `|` block in which the backslash ends its line",
)


def _through_a_shell(form: Form) -> str:
    if form == "kubernetes":
        return "write command: [sh, -c], and the whole line as one item of args"
    return "write the command as one string"


def start_mistakes(first: Word, form: Form, known: Container[str]) -> Iterator[Finding]:
    """Yield a finding if the first word cannot be a program. The runtime looks for a file with exactly that name."""
    head, *others = first.text.split(maxsplit=1) or [""]
    if flag := _FLAG.match(first.text):
        message = f"the command starts with {flag[0]}, which is taken for the program, so the container cannot start"
        fix = "put the program before it, such as `python train.py`"
        if form == "kubernetes":
            fix += "; to keep the image's entrypoint, write args in place of command"
        yield finding_at(Code.CANNOT_START, first, message, fix)
    elif form == "string":
        return
    elif others and ((name := name_of(Word(head))) in known or name in _STARTS_A_LINE):
        message = "this whole line is taken for the name of one program, so the container cannot start"
        yield finding_at(Code.CANNOT_START, first, message, _through_a_shell(form))
    elif ASSIGNMENT.match(head) or first.text in ("export", "source"):
        message = f"{_NO_SHELL}, so its first word is taken for a program, and the container cannot start"
        yield finding_at(Code.CANNOT_START, first, message, _through_a_shell(form))


def garbled(reading: Reading, form: Form, written: str) -> Iterator[Finding]:
    """Yield findings for lines and words that were cut in the wrong place. `written` is the command in the spec."""
    if reading.stray_backslashes:
        yield from _backslashes(reading)
    for word in reading.unused:
        message = "a shell runs only the one word after -c, so this word and those after it are lost"
        yield finding_at(Code.COMMAND_MISREAD, word, message, "join them and the word after -c into one")
    for call in reading.calls if not reading.stray_backslashes else ():
        if call.in_shell and (flag := _FLAG.match(call.word.text)):
            message = f"{flag[0]} starts a command of its own, so it reaches no program, and the shell cannot find it"
            fix = "end the line before it with a backslash, or put the program before it"
            yield finding_at(Code.COMMAND_MISREAD, call.word, message, fix)
    if not isinstance(reading.root, Call) or _may_reach_a_shell(reading.root):
        return
    words = reading.words[1:]
    if form != "string":
        for word in (word for word in words if word.text == "\\" or word.text.endswith(" \\")):
            message = f"{_NO_SHELL}, so the backslash reaches the program"
            yield finding_at(Code.COMMAND_MISREAD, word, message, "remove it")
    # A string was already split as a shell would. Only the spec still shows whether a blank was escaped or quoted.
    elif re.search(r"\s\\{1,2}\s|\\\s+--", written):
        for word in [word for word in words if re.match(r"[ \t]|\S+ --\w", word.text)][:1]:
            yield finding_at(Code.COMMAND_MISREAD, word._replace(raw="\\"), *_BACKSLASH)


def _backslashes(reading: Reading) -> Iterator[Finding]:
    """Yield the backslashes that were meant to continue a line. Only blanks at its end can simply be deleted."""
    for script in reading.scripts:
        if found := re.search(r"(?m)^[ \t]*([^#\n]*\\)[ \t]+(#.*)?$", script.text):
            fix = f"delete the {'comment' if found[2] else 'blank'} after the backslash, here and on any line like it"
            yield finding_at(Code.COMMAND_MISREAD, script._replace(raw=found[0].lstrip()), _BACKSLASH[0], fix)
            return
    yield from (finding_at(Code.COMMAND_MISREAD, word, *_BACKSLASH) for word in reading.stray_backslashes)


def _may_reach_a_shell(call: Call) -> bool:
    return call.program in ("find", "ssh", "su", "watch", "xargs", *SHELLS) or any(
        name_of(word) in SHELLS for word in call.args
    )


def unexpanded(reading: Reading, form: Form, known: Container[str]) -> Iterator[Finding]:
    """Yield findings for variables that nothing fills in, and for shell syntax in a list of words.

    Such syntax in the words of a string was quoted, and so is meant.
    """
    for user, name in reading.unset:
        if user.program in known:
            ours = {"NODE_RANK": "RANK", "NNODES": "PET_NNODES"}[name.text]
            fix = f"write ${ours}" if user.env.get(ours) else f"define {name.text} in env"
            yield finding_at(
                Code.COMMAND_MISREAD, name, f"the pod has no variable {name.text}, so it is empty here", fix
            )
    call = reading.root
    if form == "string" or not isinstance(call, Call) or _may_reach_a_shell(call):
        return
    for before, word in pairwise(reading.words):
        # A flag's value, or a program's text, may be meant for the program to read.
        is_value = _FLAG.fullmatch(before.text) is not None
        flag = _FLAG.match(word.text)
        if word.text in _OPERATORS and not (is_value and len(word.text) == 1):
            message = f"{_NO_SHELL}, so {word.text} and what follows it are only arguments of the first program"
            yield finding_at(Code.COMMAND_MISREAD, word, message, _through_a_shell(form))
            return
        if flag and call.program in known and not is_value and re.match(r"--[\w-]+ +\S", word.text):
            message = f"{_NO_SHELL}, so {flag[0]} and its value arrive as one argument, which is no flag"
            yield finding_at(Code.COMMAND_MISREAD, word, message, f"write {flag[0]}=VALUE, or two items")
        elif "$" in word.text and before.text not in ("-c", "-e"):
            is_secret = looks_secret((word.text.partition("=")[0] if flag else before.text)[-80:], "text")
            yield from _variable_mistakes(call, word, form, is_known=call.program in known, is_secret=is_secret)


def _variable_mistakes(call: Call, word: Word, form: Form, *, is_known: bool, is_secret: bool) -> Iterator[Finding]:
    for found in re.finditer(_VARIABLE, word.text):
        name, is_bracketed = found[1] or found[2] or found[3], found[3] is not None
        is_defined = call.env.get(name) is not None
        if is_secret and not is_defined:
            continue  # it may be part of a password
        fix = _through_a_shell(form)
        if is_bracketed and form == "kubernetes":
            if name in _RANKS and call.env.lacks(name):
                message = f"the pod has no variable {name}, so the program receives the text $({name})"
                fix = "write $(RANK)" if name == "NODE_RANK" and call.env.get("RANK") else f"define {name} in env"
            elif re.match(r"(?:hostname|nproc|date|pwd|cat|nvidia-smi)\b", name):
                message = f"{_NO_SHELL}, so the command in $(...) is not run, and the program receives its text"
            else:
                continue
        elif is_defined or name in _FROM_THE_IMAGE or (is_known and name.isupper() and name.isidentifier()):
            message = f"{_NO_SHELL}, so the program receives the name {name} with its $, and not the value"
            if form == "kubernetes" and is_defined:
                fix = f"write $({name}), which Kubernetes fills in"
        else:
            continue
        yield finding_at(Code.COMMAND_MISREAD, word, message, fix)
        return
