"""The warnings that a file accepts by a comment or an annotation. kubectl takes both, as it does not our options."""

import re

from mlmanifest.diagnostics import Position
from mlmanifest.documents.data import dig
from mlmanifest.documents.nodes import Map, Seq
from mlmanifest.model.options import Options

_COMMENT = re.compile(r"(?m)(?:^|[ \t])#[ \t]*mlmanifest:[ \t]*ignore\b[ \t:=\[]*(.*)")
_ANNOTATION = "mlmanifest.dev/ignore"
_CODES = r"(?i)(?:MLM\w*[ \t,]*)+|\S*"
"""The pattern of the list before a reason. If there is no code, the first word is taken for one, and refused."""


def accepted_in(document: Map) -> tuple[tuple[Map, Position], ...]:
    """Return a block with the option `ignore` for the codes that a document accepts, or nothing if it accepts none."""
    source, codes = document.at.source, Seq(document.at)
    lists = [(found[1], Position(source, found.start(1))) for found in _comments_on(document.at)]
    if isinstance(text := dig(document, "metadata", "annotations", _ANNOTATION), str):
        lists.append((text, document["metadata"]["annotations"].where(_ANNOTATION)))
    for text, at in lists:
        for code in re.findall(r"\w+", re.findall(_CODES, text)[0]) or [""]:
            codes.put(code, at)
    block = Map(document.at)
    block.put(Options.ignore.key, codes, document.at)
    return ((block, document.at),) if codes else ()


def _comments_on(at: Position) -> list[re.Match[str]]:
    """Return the accepting comments of the YAML document at a position, and those that stand before any document."""
    text = at.source.text
    if not _COMMENT.search(text):
        return []
    starts = [found.start() for found in re.finditer(r"(?m)^---(?=\s|$)", text)]
    start = max((start for start in starts if start <= at.offset), default=0)
    end = min((start for start in starts if start > at.offset), default=len(text))
    has_header = bool(starts) and not re.search(r"(?m)^\s*[^#\s]", text[: starts[0]])
    header = _COMMENT.finditer(text, 0, starts[0] if has_header else 0)
    return [*header, *_COMMENT.finditer(text, start, end)]
