"""The change of several files together, and the lock under which a command reads and changes a project.

Each new content is first written beside its file, with a copy of the old one, so a full disk changes nothing. The files
then move into place one atomic rename at a time. A journal lists them, so that what a failure, Ctrl-C or a kill cuts
short is undone: at once, or by the next command.
"""

import errno
import json
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from mlmanifest.diagnostics import Code, InputError, place_named
from mlmanifest.pipeline.progress import Progress, silent

if sys.platform != "win32":
    import fcntl

_JOURNAL = ".mlmanifest-journal"
_UNDER_WAY = ".mlmanifest-under-way"
"""The name of a file beside the journal that exists only while files are being moved."""

Change = tuple[str, bytes | None]
"""The path of a file, and its new content or None to remove it."""


class _Step(NamedTuple):
    """One file of a journal.

    Undoing it takes a file that lies beside it, so a journal that came with a clone reaches nothing outside that clone.
    """

    number: int
    path: str
    digest: str | None
    """The digest of the file's new content, or None if it is removed."""

    def aside(self, ending: str) -> str:
        """Return the path of the file's `new` content, of its `old` one, or of the sign that it was `absent`."""
        return os.path.join(os.path.dirname(self.path), f".mlmanifest-{self.number}.{ending}")

    @property
    def is_made(self) -> bool:
        return self.digest == (_digest(Path(self.path).read_bytes()) if os.path.isfile(self.path) else None)


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()


@contextmanager
def locked(folder: str) -> Iterator[None]:
    """Lock a folder for the length of a `with` block. One that is missing is made, and removed if it stays empty."""
    with ExitStack() as held:
        with _writing(folder):
            for missing in reversed([path for path in (Path(folder), *Path(folder).parents) if not path.exists()]):
                missing.mkdir(exist_ok=True)
                held.callback(_remove_if_empty, missing)
            if sys.platform != "win32":
                held.callback(os.close, handle := os.open(folder, os.O_RDONLY))
                fcntl.flock(handle, fcntl.LOCK_EX)
        yield


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def change_together(changes: Sequence[Change], directory: str, progress: Progress = silent) -> None:
    """Make all the changes in their order, or none. The journal is kept in `directory`, whose lock must be held."""
    steps = [
        _Step(number, path, None if data is None else _digest(data)) for number, (path, data) in enumerate(changes)
    ]
    if not steps:
        return
    under_way, root = Path(directory, _UNDER_WAY), os.path.realpath(directory)
    listed = [(os.path.relpath(_in_real_folder(step.path), root), step.digest) for step in steps]
    try:
        with _writing(directory):
            os.makedirs(directory, exist_ok=True)
            _store(os.path.join(directory, _JOURNAL), json.dumps(listed).encode())
        for step, (_, data) in progress(zip(steps, changes, strict=True), len(steps), "Writing"):
            with _writing(step.path):
                _stage(step, data)
        with _writing(directory):
            under_way.touch()
        for step in steps:
            with _writing(step.path):
                os.replace(step.aside("new"), step.path) if step.digest else os.remove(step.path)
        under_way.unlink()
    finally:
        with suppress(OSError):  # the journal then stays for the next command
            _finish(steps, directory)


def _in_real_folder(path: str) -> str:
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def _stage(step: _Step, data: bytes | None) -> None:
    os.makedirs(os.path.dirname(step.path) or ".", exist_ok=True)
    exists = os.path.isfile(step.path)
    shutil.copy2(step.path, step.aside("old")) if exists else Path(step.aside("absent")).touch()
    if data is not None:
        _store(step.aside("new"), data)
        if exists:
            shutil.copymode(step.path, step.aside("new"))


def _store(path: str, data: bytes) -> None:
    with open(path, "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def _finish(steps: list[_Step], directory: str) -> None:
    """Undo the steps unless all were made, and remove every trace of them. A file that was edited since is left."""
    under_way = Path(directory, _UNDER_WAY)
    if under_way.exists():
        made = [step for step in steps if step.is_made]
        for step in reversed(made if len(made) < len(steps) else []):
            if os.path.exists(step.aside("old")):
                os.replace(step.aside("old"), step.path)
            elif os.path.exists(step.aside("absent")):
                os.remove(step.path)
        under_way.unlink()
    for path in (step.aside(ending) for step in steps for ending in ("new", "old", "absent")):
        with suppress(FileNotFoundError, NotADirectoryError):
            os.remove(path)
    Path(directory, _JOURNAL).unlink(missing_ok=True)


def unfinished(directories: Iterable[str]) -> list[str]:
    """Return the directories that have a journal: a command is at work on them, or was killed."""
    return [directory for directory in directories if os.path.exists(os.path.join(directory, _JOURNAL))]


def settle(directories: Iterable[str]) -> None:
    """Undo what a killed command has left half done in these directories. Their lock must be held."""
    for directory in unfinished(directories):
        steps, root = [], os.path.realpath(directory)
        with _writing(directory):
            with suppress(ValueError, TypeError):  # it was cut short, so no step had begun
                listed = enumerate(json.loads(Path(directory, _JOURNAL).read_bytes()))
                steps = [_Step(number, os.path.join(root, path), digest) for number, (path, digest) in listed]
            _finish(steps, directory)


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        fix = "make room" if is_full else "check that its folder is one that you may write to"
        message = f"cannot write it: {error.strerror}"
        raise InputError(Code.WRITE_FAILED, place_named(path), message, f"{fix}, and try again") from None
