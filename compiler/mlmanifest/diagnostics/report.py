"""The report that collects diagnostics, and the wording that their messages share."""

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import lru_cache
from typing import NamedTuple

from mlmanifest.diagnostics.advice import Advice
from mlmanifest.diagnostics.codes import Code, Severity
from mlmanifest.diagnostics.credentials import redact, without_secret_at
from mlmanifest.diagnostics.source import Position, Source

_CONTEXT = 2000  # characters read around an excerpt, to see whether it lies inside a credential
_BEFORE, _AFTER = 50, 60
_LONGEST_MESSAGE = 400
_MOST_CHOICES = 12
_MOST_AT_ONE_PLACE = 50  # of one code; a single value can hold any number of slips


class Diagnostic(NamedTuple):
    file: str
    line: int
    column: int
    code: str
    severity: Severity
    message: str
    fix: str
    excerpt: str
    caret: int
    """The index in `excerpt` of the character at `column`."""


class InputError(Exception):
    """A problem after which the current file or job cannot be taken further."""

    def __init__(self, code: Code, at: Position, message: str, fix: str) -> None:
        super().__init__(message)
        self.code, self.at, self.message, self.fix = code, at, message, fix


class Report:
    def __init__(self, *, is_for_hand_edits: bool = False) -> None:
        """Start an empty report. One that `is_for_hand_edits` gives the fixes that need none of our options."""
        self._is_for_hand_edits = is_for_hand_edits
        self._found: set[Diagnostic] = set()
        self._said: dict[tuple[Code, tuple[str, str, int]], set[tuple[str, str]]] = {}
        self._muted: tuple[Code, ...] = ()
        self.errors = 0

    def add(self, code: Code, at: Position, message: str, fix: str) -> None:
        if code in self._muted:
            return
        if self._is_for_hand_edits and isinstance(fix, Advice):
            fix = fix.by_hand
        said = self._said.setdefault((code, at.place), set())
        if (message, fix) in said or len(said) >= _MOST_AT_ONE_PLACE:
            if code.severity == "error":
                self.errors += 1
            return
        said.add((message, fix))
        source, offset = at.source.origin(at.offset)
        line, column = source.line_and_column(offset)
        message, fix = (_safe(text, at) for text in (message, fix))
        excerpt, caret = excerpt_at(source, offset)
        self.extend([Diagnostic(source.name, line, column, code.id, code.severity, message, fix, excerpt, caret)])

    def extend(self, diagnostics: Iterable[Diagnostic]) -> None:
        for diagnostic in diagnostics:
            self._found.add(diagnostic)
            if diagnostic.severity == "error":
                self.errors += 1

    def withdraw_notes(self, diagnostics: Iterable[Diagnostic]) -> None:
        """Take out those of `diagnostics` that are notes."""
        self._found -= {item for item in diagnostics if item.severity == "note"}

    @contextmanager
    def catching(self) -> Iterator[None]:
        """Record an `InputError` and carry on after the block."""
        try:
            yield
        except InputError as error:
            self.add(error.code, error.at, error.message, error.fix)

    @contextmanager
    def muting(self, *codes: Code) -> Iterator[None]:
        before, self._muted = self._muted, self._muted + codes
        try:
            yield
        finally:
            self._muted = before

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return sorted(self._found)


def _window(text: str, offset: int) -> tuple[str, int]:
    start = max(0, offset - _CONTEXT)
    return text[start : offset + _CONTEXT], offset - start


_redacted = lru_cache(maxsize=256)(redact)  # a large project gets the same few messages again and again


def _safe(message: str, at: Position) -> str:
    message = without_secret_at(_redacted(message[:_CONTEXT]), *_window(at.source.text, at.offset))
    return printable(message[:_LONGEST_MESSAGE])


def excerpt_at(source: Source, offset: int) -> tuple[str, int]:
    text, offset = _window(source.text, offset)
    text = redact(text, by_name=True)
    before = text[:offset].rpartition("\n")[2]
    after = text[offset:].partition("\n")[0]
    if len(before) > _BEFORE:
        before = "..." + before[-_BEFORE:]
    if len(after) > _AFTER:
        after = after[:_AFTER] + "..."
    return printable((before + after).rstrip().replace("\t", " ")), len(before)


def printable(text: str) -> str:
    """Return the text with `?` for each control character.

    Input must not be able to move a terminal's cursor, reverse its text, or start a line of its own in a log.
    """
    return re.sub("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]", "?", text)


def listing(names: Iterable[str]) -> str:
    return ", ".join(names) or "none"


def some(names: Iterable[str]) -> str:
    """Return the first three names in alphabetical order, and the number of the others."""
    names = sorted(names)
    return listing(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" + ("" if number == 1 else "es" if noun.endswith("s") else "s")


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return the fix for a word that is not among `choices`."""
    by_lower = {choice.lower(): choice for choice in sorted(choices)}
    if close := get_close_matches(word.lower()[:100], by_lower, n=1, cutoff=0.7):
        return f"did you mean '{by_lower[close[0]]}'?"
    return f"use one of: {listing(by_lower.values())}" if by_lower else "remove it"


def unknown_key_fix(key: str, known: Collection[str]) -> str:
    """Return the fix for a key that is not among `known`, which are listed only if they are few."""
    fix = suggestion(key, known)
    return fix if fix.startswith("did") or len(known) <= _MOST_CHOICES else "remove it: no key here has a similar name"
