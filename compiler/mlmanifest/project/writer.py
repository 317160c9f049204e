"""Changing an output directory so that it is usable at every instant.

All new content is first written aside, so a full disk changes nothing. Files then move into place one
atomic rename at a time. kustomization.yaml never lists a file that is absent, and stale files go only after
it has stopped listing them.
"""

import os
import shutil

from mlmanifest.diagnostics import Code, InputError, place_named
from mlmanifest.pipeline.load.discovery import OUTPUT_INDEX
from mlmanifest.project.directory import Layout, index_text
from mlmanifest.project.kustomization import KUSTOMIZATION

_STAGING = ".mlmanifest-staging"

Step = tuple[str, str | None]
"""A file and its new text, or None to remove it."""


def write_layouts(layouts: list[Layout]) -> None:
    plans = [(layout.directory, _steps(layout)) for layout in layouts]
    directory = ""
    try:
        for directory, steps in plans:
            _stage(directory, steps)
        for directory, steps in plans:
            _commit(directory, steps)
    except OSError as error:
        at = place_named(directory)
        raise InputError(
            Code.WRITE_FAILED,
            at,
            f"cannot write the output: {error.strerror}",
            "make room or fix the permissions, and render again",
        ) from None
    finally:
        for directory, _ in plans:
            shutil.rmtree(os.path.join(directory, _STAGING), ignore_errors=True)


def _steps(layout: Layout) -> list[Step]:
    changed, files = layout.changed, layout.files
    steps: list[Step] = [(file, files[file]) for file in changed if file not in (KUSTOMIZATION, OUTPUT_INDEX)]
    if KUSTOMIZATION in changed:
        steps.append((KUSTOMIZATION, files[KUSTOMIZATION]))
    steps += [(file, None) for file in layout.stale]
    if OUTPUT_INDEX in changed:
        # Until the end, the index names the specs of the old files and of the new ones.
        old = layout.old.owners
        both = {file: old.get(file, set()) | layout.owners.get(file, set()) for file in old | layout.owners}
        steps = [(OUTPUT_INDEX, index_text(both)), *steps, (OUTPUT_INDEX, files[OUTPUT_INDEX])]
    return steps


def _staged(directory: str, number: int) -> str:
    return os.path.join(directory, _STAGING, f"{os.getpid()}-{number}")


def _stage(directory: str, steps: list[Step]) -> None:
    for number, (file, text) in enumerate(steps):
        if text is not None:
            for path in (_staged(directory, number), os.path.join(directory, file)):
                os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(_staged(directory, number), "wb") as staged:
                staged.write(text.encode("utf-8", "surrogateescape"))
                staged.flush()
                os.fsync(staged.fileno())


def _commit(directory: str, steps: list[Step]) -> None:
    for number, (file, text) in enumerate(steps):
        if text is None:
            os.remove(os.path.join(directory, file))
        else:
            os.replace(_staged(directory, number), os.path.join(directory, file))
