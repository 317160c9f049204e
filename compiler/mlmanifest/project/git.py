"""The two questions that are asked of git."""

import os
import subprocess
from collections.abc import Iterator

from mlmanifest.diagnostics import Code, InputError, place_named
from mlmanifest.project.directory import Tree, tree_of


def _git(directory: str, *arguments: str, stdin: bytes = b"") -> bytes:
    at = place_named("git " + " ".join(arguments[:5]))
    try:
        done = subprocess.run(["git", *arguments], cwd=directory, input=stdin, capture_output=True, check=False)
    except OSError as error:
        raise InputError(Code.GIT_FAILED, at, f"cannot run git: {error.strerror}", "install git") from None
    if done.returncode:
        message = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise InputError(
            Code.GIT_FAILED, at, message, "run it inside the repository; in a shallow clone, fetch the ref first"
        )
    return done.stdout


def tree_at(ref: str, directory: str) -> Tree:
    """An output directory as it was at `ref`; empty if it did not exist."""
    start = target = os.path.realpath(directory)
    while not os.path.isdir(start):
        start = os.path.dirname(start)
    prefix = os.path.relpath(target, start).replace(os.sep, "/") + "/"
    listed = _git(start, "ls-tree", "-r", "-z", "--end-of-options", ref, prefix).split(b"\0")
    blobs = [(entry.split()[2], os.fsdecode(entry.partition(b"\t")[2])) for entry in listed if b" blob " in entry[:12]]
    data = _git(start, "cat-file", "--batch", stdin=b"".join(blob + b"\n" for blob, _ in blobs))

    def contents() -> Iterator[tuple[str, bytes]]:
        offset = 0
        for _, path in blobs:
            body = data.index(b"\n", offset) + 1
            size = int(data[offset:body].split()[2])
            yield path.removeprefix(prefix), data[body : body + size]
            offset = body + size + 1

    return tree_of(contents(), f"{ref}:{directory}")


def untracked(paths: list[str]) -> list[str]:
    """Those of these files that the next commit would leave out."""
    tracked = {os.path.abspath(os.fsdecode(name)) for name in _git(".", "ls-files", "-z").split(b"\0")}
    return [path for path in paths if os.path.isfile(path) and os.path.abspath(path) not in tracked]
