"""The edits that change some values of a YAML or JSON file, and no other byte.

A round trip through a YAML library rewrites indentation, line endings and long lines, so text is spliced in at the
parser's positions instead. A splice is a good guess: whoever applies it must read the result again.
"""

import codecs
import json
import re
from collections.abc import Iterable
from itertools import compress
from typing import Any, NamedTuple

from mlmanifest.diagnostics import Position, Source
from mlmanifest.documents.data import FieldPath, dig
from mlmanifest.documents.nodes import Map, Seq, plain
from mlmanifest.documents.yaml_writer import write_yaml

_GAP = re.compile(r"(?:\s|#.*)*+")
_PROPERTIES = re.compile(rf"(?:[&!]\S*{_GAP.pattern})*")  # an anchor or a tag
_KEY = re.compile(r"""(?:"[^"]*"|'[^']*'|[^\s:]+)[ \t]*:""")
_WORD = re.compile(r"[ \t]*([^\s,\]}#]*)")
_CLOSING = re.compile(rf"{_GAP.pattern},?{_GAP.pattern}\]")
_REST_OF_LINE = re.compile(".*")


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def spliced(data: bytes, source: Source, splices: Iterable[Splice]) -> bytes:
    """Return `data` with the splices made, in its own encoding and with its own line endings.

    The splices are positions in `source`, which lost its byte order marks and carriage returns when it was decoded.
    """
    # A codec that consumes the mark would write it back in this machine's byte order.
    encoding = json.detect_encoding(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if data.startswith(codecs.BOM_LE) else "-be"
    raw = data.decode(encoding)
    starts = [found.end() for found in re.finditer("(?:^|\r\n|\r|\n)\ufeff*", raw)]
    newline = next(iter(re.findall("\r\n|\r|\n", raw)), "\n")

    def in_raw(offset: int) -> int:
        line, column = source.line_and_column(offset)
        return starts[line - 1] + column - 1

    pieces, done = [], 0
    for start, end, text in sorted(splices, key=lambda splice: splice.start):
        pieces += [raw[done : in_raw(start)], text.replace("\n", newline)]
        done = in_raw(end)
    return "".join([*pieces, raw[done:]]).encode(encoding)


def towards(documents: list[Any], path: FieldPath, key: str, value: Any, ranks: dict[str, int]) -> list[Splice]:
    """Return splices that bring a key of the map at `path` nearer to a value. Some values take two such steps.

    `value` is true, a list of words, a map of numbers or texts, or None for no value. `ranks` has a number for each
    new word, which picks its place in the list.
    """
    mapping = dig(documents, *path)
    if not isinstance(mapping, Map):
        return _set_key(dig(documents, *path[:-1]), _start(documents, path[:-1]), str(path[-1]), {key: value})
    at, old = _start(documents, path), mapping.get(key)
    if _is_alias(at):
        return _extend_alias(at, key, value or [])
    # What lies before this map came by an alias or a merge, and is another map's too.
    if value is None and mapping.key_at(key).offset >= at.offset:
        return _remove_key(mapping, at, key)
    if isinstance(old, Seq) and old.at.offset >= at.offset:
        known, wanted = set(old), set(value)
        if new := {word: ranks.get(word, 0) for word in value if word not in known}:
            return _add_items(old, _opening(mapping, key), new)
        return _remove_items(old, _opening(mapping, key), [word not in wanted for word in old])
    if isinstance(old, Map) and old and old.at.offset >= at.offset:
        changed = [(name, number) for name, number in value.items() if plain(old.get(name)) != number]
        if not changed and (stale := next((name for name in old if name not in value), None)):
            return _remove_key(old, _opening(mapping, key), stale)
        return [splice for pair in changed for splice in _set_key(old, _opening(mapping, key), *pair)]
    return _set_key(mapping, at, key, value or [])


def _start(documents: list[Any], path: FieldPath) -> Position:
    holder = dig(documents, *path[:-1])
    at: Position = _opening(holder, str(path[-1])) if isinstance(holder, Map) else dig(documents, *path).at
    return at


def _opening(mapping: Map, key: str) -> Position:
    """Return where the value of `key` starts. A YAML collection's own position is that of its key."""
    at = mapping.key_at(key)
    return Position(at.source, _span(_GAP, at.source.text, _past_key(at))[1])


def _set_key(mapping: Map, at: Position, key: str, value: Any) -> list[Splice]:
    """Return the splices that give `key` a value in the map that starts at `at`.

    The key must be absent, or hold a null, an empty map or one word.
    """
    if key in mapping and (written := mapping.key_at(key)).offset >= at.offset:
        return _replace_value(written, value, is_flow=_is_flow(at))
    # A line put in before the last key touches neither end of the map, where other branches add specs.
    own = [place for place in mapping.keys_at.values() if place.offset >= at.offset]
    inside = _past_properties(at) + 1 if _is_flow(at) else _past_properties(at)
    place = own[-1] if own else Position(at.source, inside)
    lead = _lead(place)
    if _is_flow(at):
        is_json = at.source.text[place.offset] == '"' if mapping else _follows_quoted_key(at)
        if lead.strip() or not mapping:
            entry = _flow({key: value}, is_json)[1:-1]
            return [_insert(place.offset, f"{entry}, " if mapping else entry)]
        step = len(lead) - len(_indentation(at))
        lines = json.dumps({key: value}, indent=lead[-step:] if step > 0 else 2)[2:-2]
        margin = lead.removesuffix(re.split(r"\S", lines)[0])
        return [_insert(place.offset - len(lead), _indented(lines + ",", margin))]
    lines = _indented(_block({key: value}), " " * len(lead))
    if lead.strip():  # after a list's dash
        return [_insert(place.offset, lines[len(lead) :] + " " * len(lead))]
    return [_insert(_above_comments(place), lines)]


def _extend_alias(at: Position, key: str, value: Any) -> list[Splice]:
    """Return the splices that give an alias of a map one more key, at this place only."""
    start, end = _span(_WORD, at.source.text, at.offset)
    return [_insert(start, "{<<: "), _insert(end, f", {_flow({key: value}, False)[1:]}")]


def _add_items(items: Seq, at: Position, words: dict[str, int]) -> list[Splice]:
    """Return the splices that add words to a list.

    Each goes on a line of its own if the others have one, in the gap that its number picks, counted from the end.
    """
    text, is_flow = at.source.text, _is_flow(at)
    is_json = text[items.where(0).offset] == '"' if items else _follows_quoted_key(at)
    written = {_flow(word, is_json): number for word, number in words.items()}
    if not items:
        return [_insert(_past_properties(at) + 1, ", ".join(written))]
    last = items.where(len(items) - 1)
    end, lead = _span(_WORD, text, last.offset)[1], _lead(last)
    if is_flow and lead.strip():
        return [_insert(end, "".join(f", {word}" for word in written))]
    # In brackets, a new last item changes the line before it, so the gap above that line is no gap of its own.
    places = items.items_at[:-1] if is_flow else items.items_at
    before = [place for place in places if _lead(place) == lead]
    comma = "," if is_flow else ""
    after = end if is_flow else _span(_REST_OF_LINE, text, end)[1]
    splices = []
    for word, number in written.items():
        if gap := number % (len(before) + 1):
            splices.append(_insert(_above_comments(before[-gap]), f"{lead}{word}{comma}\n"))
        else:
            splices.append(_insert(after, f"{comma}\n{lead}{word}"))
    return splices


def _remove_items(items: Seq, at: Position, are_unwanted: list[bool]) -> list[Splice]:
    """Return the splices that remove some words from a list, each with its line if it has one. One must stay."""
    text, starts = at.source.text, [place.offset for place in items.items_at]
    if not _is_flow(at):
        return [_whole_lines(place, place.offset) for place in compress(items.items_at, are_unwanted)]
    last = max(index for index, is_unwanted in enumerate(are_unwanted) if not is_unwanted)
    splices = [Splice(starts[index], starts[index + 1], "") for index in range(last) if are_unwanted[index]]
    return [*splices, Splice(_span(_WORD, text, starts[last])[1], _span(_WORD, text, starts[-1])[1], "")]


def _remove_key(mapping: Map, at: Position, key: str) -> list[Splice]:
    """Return the splices that remove a key whose value is one word or a list of words."""
    text, place, value, start = at.source.text, mapping.key_at(key), mapping[key], _opening(mapping, key)
    is_list = isinstance(value, Seq) and value and not _is_alias(start)
    end = _span(_WORD, text, (value.where(-1) if is_list else start).offset)[1]
    end = _span(_CLOSING, text, end)[1] if is_list and _is_flow(start) else end
    if not _is_flow(at) and not _lead(place).strip():
        if is_list and not _is_flow(start):  # the comments between its lines stay
            return [_whole_lines(line, line.offset) for line in (place, *value.items_at)]
        return [_whole_lines(place, end)]
    if later := [other.offset for other in mapping.keys_at.values() if other.offset > place.offset]:
        return [Splice(place.offset, min(later), "")]
    return [Splice(len(text[: place.offset].rstrip().removesuffix(",")), end, "")]


def _whole_lines(first: Position, last: int) -> Splice:
    """Return the splice that removes the lines from that of `first` to that of the offset `last`."""
    start, end = first.offset - len(_lead(first)), _span(_REST_OF_LINE, first.source.text, last)[1]
    return Splice(max(start - 1, 0), end, "")  # the last line may have no end


def append_document(source: Source, value: dict[str, Any]) -> list[Splice]:
    """Return the splice that adds a document to a file which holds comments at most."""
    is_open = bool(source.text) and not source.text.endswith("\n")
    return [_insert(len(source.text), "\n" + _block(value) if is_open else _block(value) + "\n")]


def _replace_value(key_at: Position, value: Any, *, is_flow: bool) -> list[Splice]:
    text, colon = key_at.source.text, _past_key(key_at)
    start, end = _span(_WORD, text, colon)
    end += text.startswith("{}", start)
    if is_flow or not (value and isinstance(value, list | dict)):
        written = _flow(value, text[key_at.offset] == '"')
        return [Splice(start, end, written) if start < end else _insert(colon, f" {written}")]
    lines = _indented(_block(value), " " * (len(_lead(key_at)) + 2))
    return [
        Splice(colon, end if start < end else colon, ""),
        _insert(_span(_REST_OF_LINE, text, end)[1], "\n" + lines[:-1]),
    ]


def _insert(offset: int, text: str) -> Splice:
    return Splice(offset, offset, text)


def _span(pattern: re.Pattern[str], text: str, offset: int) -> tuple[int, int]:
    found = pattern.match(text, offset)
    return found.span(found.lastindex or 0) if found else (offset, offset)


def _past_key(at: Position) -> int:
    return _span(_KEY, at.source.text, at.offset)[1]


def _past_properties(at: Position) -> int:
    return _span(_PROPERTIES, at.source.text, at.offset)[1]


def _is_alias(at: Position) -> bool:
    return at.source.text.startswith("*", at.offset)


def _is_flow(at: Position) -> bool:
    return at.source.text.startswith(("{", "["), _past_properties(at))


def _follows_quoted_key(at: Position) -> bool:
    return at.source.text[: at.offset].rstrip(": \t\n").endswith('"')


def _lead(at: Position) -> str:
    """Return the text that stands before a position on its line."""
    return at.source.text[at.source.text.rfind("\n", 0, at.offset) + 1 : at.offset]


def _indentation(at: Position) -> str:
    return re.split(r"\S", _lead(at))[0]


def _above_comments(at: Position) -> int:
    """Return the start of a position's line, or of the comments above it. Comments that open the file stay first."""
    text, comment = at.source.text, _indentation(at) + "#"
    start = top = at.offset - len(_lead(at))
    while top and text.startswith(comment, above := text.rfind("\n", 0, top - 1) + 1):
        top = above
    return top or start


def _indented(lines: str, margin: str) -> str:
    return "".join(f"{margin}{line}\n" for line in lines.split("\n"))


def in_flow_style(value: Any) -> str:
    """Return a value as YAML on one line."""
    return _flow(value, False)


def _flow(value: Any, is_json: bool) -> str:
    if is_json or isinstance(value, int):
        return json.dumps(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key, False)}: {_flow(item, False)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(_flow(item, False) for item in value) + "]"
    return write_yaml({"word": value}).removeprefix("word: ").rstrip()


def _block(value: Any) -> str:
    if isinstance(value, list):
        return "\n".join(f"- {_flow(item, False)}" for item in value)
    lines = []
    for key, inner in value.items():
        is_nested = inner and isinstance(inner, list | dict)
        rest = f"\n{_indented(_block(inner), '  ')[:-1]}" if is_nested else f" {_flow(inner, False)}"
        lines.append(f"{_flow(key, False)}:{rest}")
    return "\n".join(lines)
