"""The questions that a compilation asks of the file system.

The cache notes those that a spec asked, and asks them again to learn whether its result still holds. So whatever
looks at a user's file does it in a function that is `observed`, and keeps the answer for no other spec.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

Question = tuple[Any, ...]
"""The name of an observed function, and its arguments."""
Questions = dict[Question, None]
"""A set of questions, in the order in which they were asked."""

_OBSERVED: dict[str, Callable[..., Any]] = {}
_FIRST_READ = 64 * 1024
_recording: ContextVar[tuple["Snapshot", Questions] | None] = ContextVar("recording", default=None)
_unsaved: ContextVar[dict[str, bytes] | None] = ContextVar("unsaved", default=None)


@contextmanager
def as_if_saved(contents: dict[str, bytes]) -> Iterator[None]:
    """Let the block read these contents, which are given by real paths, in place of what the files hold."""
    token = _unsaved.set(contents)
    try:
        yield
    finally:
        _unsaved.reset(token)


def _unsaved_content(path: str) -> bytes | None:
    contents = _unsaved.get()
    return contents.get(os.path.realpath(path)) if contents else None


class Snapshot:
    """The file system as one run sees it: each question is put to it once."""

    def __init__(self) -> None:
        self._answers: dict[Question, Any] = {}

    def answer(self, question: Question) -> Any:
        """Return what the question's function returns, or the `OSError` that it raises."""
        if question not in self._answers:
            with self.recording():  # what it asks in turn is part of its answer
                try:
                    self._answers[question] = _OBSERVED[question[0]](*question[1:])
                except OSError as error:
                    self._answers[question] = error
        return self._answers[question]

    @contextmanager
    def recording(self) -> Iterator[Questions]:
        asked: Questions = {}
        token = _recording.set((self, asked))
        try:
            yield asked
        finally:
            _recording.reset(token)


def observed(function: F) -> F:
    """Wrap a function so that a recording notes each call and answers it once.

    Its arguments must be texts and numbers, and no caller may change its result.
    """
    name = function.__name__
    assert name not in _OBSERVED
    _OBSERVED[name] = function

    @wraps(function)
    def ask(*arguments: str | int) -> Any:
        if (recording := _recording.get()) is None:
            return function(*arguments)
        snapshot, asked = recording
        asked[name, *arguments] = None
        if isinstance(answer := snapshot.answer((name, *arguments)), OSError):
            raise answer
        return answer

    return cast(F, ask)


@observed
def read_bytes(path: str, most: int) -> bytes:
    if (content := _unsaved_content(path)) is not None:
        return content[:most]
    with open(path, "rb") as file:
        start = file.read(min(most, _FIRST_READ))  # a read sets aside all the room that it is allowed
        return start + file.read(most - _FIRST_READ) if len(start) == _FIRST_READ else start


@observed
def names_in(folder: str) -> tuple[str, ...]:
    return tuple(sorted(os.listdir(folder)))


@observed
def exists(path: str) -> bool:
    return os.path.exists(path) or _unsaved_content(path) is not None


@observed
def is_file(path: str) -> bool:
    return os.path.isfile(path)


@observed
def is_folder(path: str) -> bool:
    return os.path.isdir(path)


@observed
def is_link(path: str) -> bool:
    return os.path.islink(path)


@observed
def real_path(path: str) -> str:
    return os.path.realpath(path)


@observed
def file_size(path: str) -> int:
    return os.path.getsize(path)
