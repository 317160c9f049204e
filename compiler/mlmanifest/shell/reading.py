"""The walk of a command through its shells, to the programs that it starts and what becomes of their status."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from mlmanifest.shell.entry import STRICT_SHELL, shell_command
from mlmanifest.shell.grammar import Compound, Kind, Pipeline, parse
from mlmanifest.shell.programs import ASSIGNMENT, FOLDER, SHELLS, Call, call_of, name_of, shell_arguments
from mlmanifest.shell.tokens import UNKNOWN, Token, UnreadableError
from mlmanifest.shell.words import IN_FILE, OPAQUE, Environment, Expander, Word

_MOST_SHELLS = 6
_OUR_WRAPPER = shell_command("")[:-1]
_DECLARES = frozenset(("export", "declare", "readonly", "local", "typeset"))
TESTS = frozenset(("[", "[[", "test", "grep"))
# Sourcing these sets paths, and neither a launcher's variables nor the shell's options.
_ACTIVATES = r"activate|conda|bashrc|profile|setvars"


class Block(NamedTuple):
    kind: Kind
    steps: "list[Step]"
    shell: str = ""
    """The name of the shell, if the block is the whole script of one."""


class Step(NamedTuple):
    """A pipeline, with the options under which it runs."""

    stages: list[Call | Block]
    joint: str
    is_negated: bool
    word: Word
    stops_on_error: bool
    has_pipefail: bool


class _Scope:
    """The state of one shell. A subshell gets a copy."""

    def __init__(self, script: Word, env: Environment, options: dict[str, bool], depth: int) -> None:
        self.script, self.env, self.depth = script, env, depth
        self.options = {name: options.get(name, False) for name in ("e", "pipefail")}

    def copy(self) -> "_Scope":
        return _Scope(self.script, self.env, self.options, self.depth)


class _Context(NamedTuple):
    is_conditional: bool = False
    is_background: bool = False
    is_repeated: bool = False


class Reading:
    def __init__(self, words: list[Word], env: Environment, files: Mapping[str, str] | None = None) -> None:
        """Read a command. `files` are the texts that its container mounts, by path: it may run one as a script."""
        self.words, self.files = words, files or {}
        self.scripts: list[Word] = []
        """The texts that a shell runs, the outermost first."""
        self.calls: list[Call] = []
        self.stray_backslashes: list[Word] = []
        self.unused: list[Word] = []
        """The first word after each `sh -c` script that does not read its arguments."""
        self.unset: list[tuple[Call, Word]] = []
        """The uses of a variable that other systems set for a launcher, and that this pod lacks."""
        self._expander = Expander()
        self._functions: set[str] = set()
        self.may_lack_bash = [word.text for word in words[:-1]] == _OUR_WRAPPER
        if self.may_lack_bash:
            words = [Word("bash"), Word("-c"), words[-1]]
        self.root = self._started(call_of(words, env), 0)

    def _started(self, call: Call, depth: int) -> Call | Block:
        if call.program in SHELLS and len(call.args) > 2 and call.args[1].text == STRICT_SHELL:
            call = call._replace(program="bash", args=[Word("-eo"), Word("pipefail"), Word("-c"), call.args[2]])
        if call.program in SHELLS:
            options, operands = shell_arguments(call.args)
            is_file = not options.get("c")
            script = [found for word in operands[:1] if (found := self._mounted(word, call))] if is_file else operands
            if script and depth < _MOST_SHELLS and (block := self._script(call, options, script, depth)):
                return block
            if operands and is_file:
                call = call._replace(program=name_of(operands[0]), word=operands[0], args=operands[1:])
        elif "/" in call.word.text and (found := self._mounted(call.word, call)):
            first = re.match(r"#! *(\S+/env +)?(\S+)(.*)", found.text)
            if first and name_of(Word(first[2])) in SHELLS:
                args = [*map(Word, first[3].split()), call.word, *call.args]
                return self._started(call._replace(program=name_of(Word(first[2])), args=args), depth)
        self.calls.append(call)
        return call

    def _mounted(self, name: Word, call: Call) -> Word | None:
        path = call.path_of(name.text)
        return Word(self.files[path], (IN_FILE, path)) if path in self.files else None

    def _script(self, shell: Call, options: dict[str, bool], operands: list[Word], depth: int) -> Block | None:
        script, *others = operands
        try:
            pipelines = parse(script.text)
        except UnreadableError:
            return None
        self.scripts.append(script)
        if others and not re.search(r"\$\{?[0-9@*]|\0|\bgetopts\b|\bfor \w+ *(;|\n|do\b)", script.text):
            self.unused += [word for word in others[:2] if name_of(word) not in (*SHELLS, "--", "_", "")][:1]
        scope = _Scope(script, shell.env, options, depth + 1)
        steps = self._steps(pipelines, scope, _Context(shell.is_conditional, shell.is_background))
        return Block("subshell", steps, shell.program)

    def _steps(self, pipelines: list[Pipeline], scope: _Scope, outer: _Context) -> list[Step]:
        steps: list[Step] = []
        is_guarded = False
        for pipeline in pipelines:
            is_background = pipeline.joint == "&"
            context = outer._replace(
                is_conditional=outer.is_conditional or is_guarded, is_background=outer.is_background or is_background
            )
            is_apart = is_background or len(pipeline.commands) > 1
            options = scope.options["e"], scope.options["pipefail"]
            stages = [self._stage(item, scope.copy() if is_apart else scope, context) for item in pipeline.commands]
            word = Word(pipeline.raw, scope.script.path, pipeline.raw)
            steps.append(Step(stages, pipeline.joint, pipeline.is_negated, word, *options))
            last = stages[-1]
            if isinstance(last, Call) and (last.is_exec or last.program == "exit") and not is_apart:
                if not context.is_conditional and (len(steps) == 1 or steps[-2].joint != "&&"):
                    break
                # From here on, only some of the pods may be left.
                outer = outer._replace(is_conditional=outer.is_conditional or last.is_exec)
            elif isinstance(last, Block) and last.kind == "branch" and re.search(r"\bexec\b|\bexit 0", pipeline.raw):
                outer = outer._replace(is_conditional=True)
            is_test = isinstance(last, Call) and last.program in TESTS
            is_guarded = pipeline.joint == "||" or (pipeline.joint == "&&" and (is_guarded or is_test))
        return steps

    def _stage(self, command: list[Token] | Compound, scope: _Scope, context: _Context) -> Call | Block:
        if not isinstance(command, Compound):
            return self._simple(command, scope, context)
        if command.kind == "loop":
            scope.env, context = scope.env.assign(command.name, Word(UNKNOWN)), context._replace(is_repeated=True)
        elif command.kind in ("branch", "function"):
            context = context._replace(is_conditional=True)
            self._functions |= {command.name} - {""}
        inner = scope.copy() if command.kind == "subshell" else scope
        return Block(command.kind, self._steps(command.body, inner, context))

    def _simple(self, tokens: list[Token], scope: _Scope, context: _Context) -> Call | Block:
        env, path = scope.env, scope.script.path
        words: list[Word] = []
        is_declaration = bool(tokens) and tokens[0].raw in _DECLARES
        for token in tokens:
            if token.has_stray_backslash:
                self.stray_backslashes.append(Word(token.raw, path, token.raw))
            assigned = ASSIGNMENT.match(token.raw) if is_declaration or not words else None
            texts = self._expander.as_shell(token, env if assigned else scope.env, splits=not assigned)
            if assigned:
                is_open = assigned[2] or context.is_conditional or context.is_repeated
                env = env.assign(assigned[1], Word(UNKNOWN if is_open else texts[0][assigned.end() :], path, token.raw))
            else:
                words += [Word(text, path, token.raw) for text in texts]
        if is_declaration or not words:
            scope.env = env
        call = call_of(words, env)._replace(
            in_shell=True, is_conditional=context.is_conditional, is_background=context.is_background
        )
        names = [(part.text, token) for token in tokens for part in token.parts or () if part.is_variable]
        if not context.is_conditional:
            lacking = [(name, token) for name, token in names if name in ("NODE_RANK", "NNODES") and env.lacks(name)]
            self.unset += [(call, Word(name, path, token.raw)) for name, token in lacking]
        self._apply(call, scope, context)
        return self._started(call, scope.depth)

    def _apply(self, call: Call, scope: _Scope, context: _Context) -> None:
        """Apply a built-in's effect to its shell. Where that is not known, nothing that follows can be proved."""
        if call.program == "set":
            for name, is_on in shell_arguments(call.args)[0].items():
                if name in scope.options and (is_on or not context.is_conditional):
                    scope.options[name] = is_on
        elif call.program in ("cd", "pushd", "popd"):
            folder = call.path_of(call.args[-1].text) if call.args and not context.is_conditional else UNKNOWN
            scope.env = scope.env.assign(FOLDER, Word(folder))
        elif call.program in ("unset", "read"):
            for word in call.args:
                scope.env = scope.env.assign(word.text, Word(UNKNOWN))
        elif call.program in _DECLARES:
            if any(not word.text.isidentifier() for word in call.args if word.text[:1] != "-"):
                scope.env = OPAQUE
        elif call.program == "trap":
            if any(word.text == "ERR" for word in call.args):
                scope.options["e"] = True
        elif call.program in self._functions:
            scope.env = OPAQUE
        elif call.program in ("source", ".", "eval") and not any(
            re.search(_ACTIVATES, arg.raw) for arg in call.args[:1]
        ):
            scope.env, scope.options = OPAQUE, dict.fromkeys(scope.options, True)
