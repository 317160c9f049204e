"""YAML to documents, from the C parser's events.

The library's own composer recurses without a limit and converts scalars, so the tree is built here.
"""

import re
from collections.abc import Callable
from typing import Any

import yaml
from yaml import events

from mlmanifest import limits
from mlmanifest.diagnostics import Code, InputError, Position, Source, place_named
from mlmanifest.documents.nodes import Bare, Map, Seq, check_characters, duplicate_key, too_deep, too_many

_NULLS = frozenset(("", "~", "null", "Null", "NULL"))
_CORE = "tag:yaml.org,2002:"
_TAGS = {None, "!", *(_CORE + name for name in ("str", "int", "float", "bool", "null", "map", "seq"))}
# YAML 1.1 counts these as line breaks. They travel through the parser as private-use characters.
_BREAKS = "\x85\u2028\u2029"
_COLON = re.compile(r"\s*:").match
_OPENING_QUOTES, _CLOSING_QUOTES = "\u201c\u201d\u201e\u2018", "\u201c\u201d\u2019"


def read_yaml(source: Source, *, is_generated: bool = False) -> list[tuple[Any, Position]]:
    """Text that `is_generated` by a program may be of any length, and is not searched for slips of typing."""
    if not yaml.__with_libyaml__:  # its Python parser reads some files differently
        fix = "use a Python that PyYAML has a wheel for, or install libyaml's headers and then PyYAML again"
        raise InputError(Code.USAGE, place_named("PyYAML"), "PyYAML was installed without its C parser", fix)
    try:
        return _Reader(source, is_generated).documents()
    except yaml.YAMLError as error:
        raise _explain(error, source) from None


class _Reader:
    def __init__(self, source: Source, is_generated: bool) -> None:
        self.source = source
        self.is_generated = is_generated
        self.values = self.aliased = 0
        self.deepest = 0
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.restore: dict[int, int] | None = None
        text = source.text
        if not text.isascii() and any(char in text for char in _BREAKS):
            used = set(text)
            spare = (char for char in map(chr, range(0x10FFFD, 0xF0000, -1)) if char not in used)
            stand_ins = "".join(next(spare, char) for char in _BREAKS)
            text = text.translate(str.maketrans(_BREAKS, stand_ins))
            self.restore = str.maketrans(stand_ins, _BREAKS)
        self.next_event: Callable[[], Any] = yaml.CBaseLoader(text).get_event

    def documents(self) -> list[tuple[Any, Position]]:
        found = []
        while (event := self.next_event()) is not None:
            if isinstance(event, events.NodeEvent):
                at = self.position(event)
                if (node := self.node(event, at, 0)) is not None:
                    found.append((node, at))
                self.anchors.clear()
        return found

    def position(self, event: Any) -> Position:
        return Position(self.source, event.start_mark.index)

    def node(self, event: Any, at: Position, depth: int) -> Any:
        kind = type(event)
        if kind is events.AliasEvent:
            return self.alias(event.anchor, at, depth)
        before, deepest = self.values + self.aliased, self.deepest
        self.values += 1
        self.deepest = depth
        if self.values > limits.VALUES_PER_FILE and not self.is_generated:
            raise too_many(at)
        if depth > limits.NESTING:
            raise too_deep(at)
        tag = event.tag
        if tag not in _TAGS:
            message = f"the YAML tag {str(tag).replace(_CORE, '!!')} has no meaning here"
            raise InputError(Code.SYNTAX, at, message, "remove the tag, or quote a value that starts with !")
        node: Any
        if kind is events.ScalarEvent:
            node = self.scalar(event, tag, at)
        elif kind is events.MappingStartEvent:
            node = self.mapping(at, depth + 1, event.flow_style)
        else:
            node = Seq(at)
            while type(item := self.next_event()) is not events.SequenceEndEvent:
                item_at = self.position(item)
                node.put(self.node(item, item_at, depth + 1), item_at)
        if event.anchor:
            # A long string weighs more, so that a few aliases of it cannot fill the memory either.
            size = self.values + self.aliased - before
            self.anchors[event.anchor] = node, max(size, _length(node) // 100), self.deepest - depth
        self.deepest = max(deepest, self.deepest)
        return node

    def alias(self, name: str, at: Position, depth: int) -> Any:
        if name not in self.anchors:
            message = f"*{name} is an alias, and no finished anchor &{name} comes before it"
            raise InputError(Code.SYNTAX, at, message, "define the anchor first, or quote the value")
        node, size, height = self.anchors[name]
        self.aliased += size
        self.deepest = max(self.deepest, depth + height)
        if self.aliased > limits.ALIASED_VALUES:
            message = f"aliases expand to more than {limits.ALIASED_VALUES:,} values"
            raise InputError(Code.OVER_LIMIT, at, message, "remove the aliases that refer to other aliases")
        if depth + height > limits.NESTING:
            raise too_deep(at)
        return node

    def scalar(self, event: Any, tag: str | None, at: Position) -> str | None:
        value: str = event.value.translate(self.restore) if self.restore else event.value
        if event.style == '"':
            check_characters(value, at)
        if tag in ("!", _CORE + "str") or (event.style and tag is None):
            return value
        if value in _NULLS:
            return None
        if not value.isascii() and not self.is_generated:
            if value[0] in _OPENING_QUOTES and value[-1] in _CLOSING_QUOTES:
                message = "this value is in curly quotes, which YAML would keep as part of it"
                raise InputError(Code.CURLY_QUOTES, at, message, 'replace them with straight quotes (")')
            if "\xa0" in (value[0], value[-1]):
                raise _no_break_space(at)
        return Bare(value)

    def mapping(self, at: Position, depth: int, is_flow: bool) -> Map:
        mapping = Map(at)
        inherited: list[Any] = []
        while type(event := self.next_event()) is not events.MappingEndEvent:
            key_at = self.position(event)
            key = self.node(event, key_at, depth)
            if key is None and type(event) is events.ScalarEvent:
                key = event.value
            if not isinstance(key, str):
                raise _not_a_key(key_at)
            key_end = event.end_mark.index
            event = self.next_event()
            if is_flow and not _COLON(self.source.text, key_end):
                raise _no_colon(key, key_at, mapping)
            is_scalar = type(event) is events.ScalarEvent and event.value
            value_at = self.position(event) if is_scalar else key_at
            value = self.node(event, value_at, depth)
            if key == "<<" and type(key) is Bare:
                inherited += value if isinstance(value, list) else [value]
                if not all(isinstance(parent, Map) for parent in inherited):
                    raise InputError(Code.SYNTAX, key_at, "<< can merge only maps", "give it an alias of a map")
            elif key in mapping:
                raise duplicate_key(mapping, key, key_at)
            else:
                mapping.put(str(key), value, key_at, value_at)
        for parent in inherited:
            for key in parent:
                if key not in mapping:
                    mapping.take(parent, key)
        return mapping


def _length(node: Any) -> int:
    if isinstance(node, dict):
        return sum(len(key) + _length(value) for key, value in node.items())
    return sum(map(_length, node)) if isinstance(node, list) else len(node or "")


def _not_a_key(at: Position) -> InputError:
    if at.source.text.startswith("{{", max(0, at.offset - 1)):
        fix = "quote the value; if this file is a chart's template, give the chart's directory"
        return InputError(Code.SYNTAX, at, "YAML reads an unquoted {{ as the start of a map", fix)
    return InputError(Code.SYNTAX, at, "a key must be text", "quote it")


def _no_colon(key: str, at: Position, mapping: Map) -> InputError:
    """YAML reads such an entry of a flow map as a key with a null, so what was meant would be dropped."""
    text, start = at.source.text, mapping.at.offset
    if text.startswith("{{", max(0, start - 1)):
        return _not_a_key(mapping.at)
    if re.match(r"[A-Za-z_][\w./-]*:(?!//)", key):
        fix = "add the blank; if this is part of a value, put the whole value in quotes"
        return InputError(Code.SYNTAX, at, "a colon ends a key only when a blank follows it", fix)
    if mapping:
        message = "inside braces, a comma ends a value that has no quotes"
        return InputError(Code.SYNTAX, at, message, "put the whole value in quotes")
    fix = "write it as {key: value}, or quote a value that starts with { or ?"
    return InputError(Code.SYNTAX, at, "YAML reads this as a key with no value", fix)


def _no_break_space(at: Position) -> InputError:
    message = "this line has no-break spaces, which look like blanks but are not"
    return InputError(Code.SYNTAX, at, message, "replace them with ordinary spaces")


def _explain(error: Any, source: Source) -> InputError:
    text = source.text
    mark = getattr(error, "problem_mark", None)
    if mark is None:
        control = re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]", text)
        at = Position(source, control.start() if control else 0)
        fix = 'remove it, or write it as an escape such as "\\x1b" in double quotes'
        return InputError(Code.SYNTAX, at, "YAML does not allow a raw control character", fix)
    # An unclosed quote or bracket is noticed at the end, but is mended where it opens.
    if mark.index >= len(text.rstrip()) and error.context_mark is not None:
        mark = error.context_mark
    at = Position(source, min(mark.index, len(text)))
    if "nesting depth" in error.problem:  # libyaml reads ahead, and so may meet its own limit first
        return too_deep(at)
    line = text[: at.offset].rpartition("\n")[2] + text[at.offset :].partition("\n")[0]
    fix = "check the indentation, quotes and brackets here; quote a value that holds ': ' or ' #'"
    if re.match(r" *\t", line):
        return InputError(Code.SYNTAX, at, "this line is indented with a tab", "indent YAML with spaces")
    # A key whose colon is followed by a no-break space is no key, which shows only on a later line.
    if (colon := text.find(":\xa0", 0, at.offset)) >= 0 or "\xa0" in line:
        return _no_break_space(Position(source, colon + 1) if colon >= 0 else at)
    if line.startswith("```"):
        return InputError(Code.SYNTAX, at, "this line is a Markdown code fence", "remove both fences")
    if re.search(f"[{_OPENING_QUOTES}]", line):
        return InputError(Code.CURLY_QUOTES, at, "this line has curly quotes", 'replace them with straight quotes (")')
    if re.match("<{7}|={7}|>{7}", line) or re.search("(?m)^<{7} ", text):
        fix = "the file has merge conflict markers; resolve the conflict"
    elif "{{" in line:
        fix = "quote a value that starts with {{; if this file is a chart's template, give the chart's directory"
    elif "flow" in f"{error.context}" or "unexpected ':'" in error.problem:
        fix = "close each bracket, put a blank after each key's colon, and quote values with punctuation"
    return InputError(Code.SYNTAX, at, f"not valid YAML: {error.problem} {error.context or ''}".strip(), fix)
