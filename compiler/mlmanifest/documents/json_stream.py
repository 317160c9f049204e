"""The reading of JSON that is too large to hold, one item of its lists at a time. The standard library parses each."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

_CHUNK = 1 << 20
_BLANKS = re.compile(r"[\s\ufeff]*")  # files joined with cat keep a byte order mark each


class TooLongError(Exception):
    """The error for a stream with more bytes than it may have."""


class JsonStream:
    def __init__(self, file: BinaryIO, most_bytes: int, longest_value: int) -> None:
        start = file.read(4)
        self._file, self._bytes_left, self._longest_value = file, most_bytes - len(start), longest_value
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(json.detect_encoding(start))(), True)
        self._text, self._offset, self._parser = self._decoder.decode(start), 0, json.JSONDecoder()
        self.lines_before = 0
        """The number of lines that precede the text to which a `JSONDecodeError` refers."""

    def starts_as_json(self) -> bool:
        while not self._text.strip().strip("\ufeff") and self._read_more():
            pass
        return self._text.lstrip().lstrip("\ufeff").startswith(("{", "["))

    def rest(self, most: int) -> str:
        """Return the text that was not parsed, or at least that much of it."""
        while len(self._text) < most and self._read_more():
            pass
        return self._text[self._offset :]

    def values(self, of_item: Callable[[Any], Any]) -> Iterator[Any]:
        """Yield each value. The items of one that is a list, or has one under `items`, go through `of_item`."""
        while mark := self._peek():
            if mark != "{":
                yield self._list(of_item)
                continue
            mapping = {}
            for _ in self._members("}"):
                key = str(self._value())
                self._take(":")
                mapping[key] = self._list(of_item) if key == "items" else self._value()
            yield mapping

    def _list(self, of_item: Callable[[Any], Any]) -> Any:
        return [of_item(self._value()) for _ in self._members("]")] if self._peek() == "[" else self._value()

    def _members(self, end: str) -> Iterator[None]:
        """Pass a collection's brackets and commas, and yield where each member stands."""
        self._offset += 1
        if self._peek() != end:
            yield None
            while self._peek() == ",":
                self._offset += 1
                yield None
        self._take(end)

    def _take(self, mark: str) -> None:
        if self._peek() != mark:
            raise json.JSONDecodeError(f"expected {mark}", self._text, self._offset)
        self._offset += 1

    def _peek(self) -> str:
        """Pass blanks, and return the next character, or an empty text at the end."""
        while True:
            self._offset = blanks.end() if (blanks := _BLANKS.match(self._text, self._offset)) else self._offset
            if self._offset < len(self._text) or not self._read_more():
                return self._text[self._offset : self._offset + 1]

    def _value(self) -> Any:
        self._peek()
        while True:
            try:
                value, end = self._parser.raw_decode(self._text, self._offset)
            except json.JSONDecodeError:
                if len(self._text) - self._offset > self._longest_value or not self._read_more():
                    raise
            else:
                if end < len(self._text) or not self._read_more():  # a number may go on
                    self._offset = end
                    return value

    def _read_more(self) -> bool:
        """Add to the text that is not parsed yet, and return whether there was more. If not, no offset has moved."""
        data = self._file.read(max(_CHUNK, len(self._text) - self._offset))
        self._bytes_left -= len(data)
        if self._bytes_left < 0:
            raise TooLongError
        more = self._decoder.decode(data, final=not data)
        if data:
            self.lines_before += self._text.count("\n", 0, self._offset)
            self._text, self._offset = self._text[self._offset :], 0
        self._text += more
        return bool(data)
