"""The questions that are asked of git."""

import os
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from mlmanifest.diagnostics import Code, InputError, Report, place_named
from mlmanifest.project.directory import Tree, tree_of


def _git(directory: str, *arguments: str, stdin: bytes = b"") -> bytes:
    at = place_named("git " + " ".join(arguments[:5]))
    try:
        done = subprocess.run(["git", *arguments], cwd=directory, input=stdin, capture_output=True, check=False)
    except OSError as error:
        raise InputError(Code.GIT_FAILED, at, f"cannot run git: {error.strerror}", "install git") from None
    if done.returncode:
        message = done.stderr.decode(errors="replace").strip().partition("\n")[0] or "the two have no commit in common"
        raise InputError(
            Code.GIT_FAILED,
            at,
            message,
            "run it inside the repository; in a shallow clone, fetch the ref and its history first",
        )
    return done.stdout


def tree_at(ref: str, directory: str, report: Report) -> Tree:
    """An output directory as it was at `ref`, or where this branch left `REF...`; empty if it did not exist."""
    start = target = os.path.realpath(directory)
    while not os.path.isdir(start):
        start = os.path.dirname(start)
    prefix = os.path.relpath(target, start).replace(os.sep, "/") + "/"
    listed = _git(start, "ls-tree", "-r", "-z", "--end-of-options", _commit(ref, start, prefix, report), prefix).split(
        b"\0"
    )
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


def _commit(ref: str, folder: str, prefix: str, report: Report) -> str:
    if ref.endswith("..."):
        return _git(folder, "merge-base", "--end-of-options", ref.removesuffix("..."), "HEAD").decode().strip()
    with suppress(InputError):  # a tree, or a shallow clone
        if _git(folder, "rev-list", "-1", "--end-of-options", f"HEAD..{ref}", "--", prefix):
            message = f"{ref} has changes to this directory that your branch lacks, and they show here as undone"
            report.add(Code.BASE_AHEAD, place_named("--base", ref), message, f"pass --base {ref}... to see only yours")
    return ref


def is_submodule(folder: str) -> bool:
    """Of an empty folder. An exported tree has no repository to ask, but still has its .gitmodules."""
    for parent in Path(folder).parents:
        with suppress(OSError):
            path = re.escape(Path(folder).relative_to(parent).as_posix())
            if re.search(rf"(?m)^\s*path\s*=\s*{path}\s*$", (parent / ".gitmodules").read_text(errors="replace")):
                return True
    with suppress(InputError):
        return _git(os.path.dirname(folder), "ls-files", "-s", "--", os.path.basename(folder)).startswith(b"160000")
    return False


def left_out_of_checkout(folder: str) -> list[str]:
    """The files below a folder that a sparse checkout has and does not show; none outside a repository."""
    with suppress(InputError):
        entries = _git(folder, "ls-files", "-t", "-z").split(b"\0")
        paths = (os.path.join(folder, os.fsdecode(entry[2:])) for entry in entries if entry.startswith(b"S "))
        return [path for path in paths if not os.path.exists(path)]
    return []


def untracked(paths: list[str]) -> list[str]:
    """Those of these files that the next commit would leave out."""
    tracked = {os.path.abspath(os.fsdecode(name)) for name in _git(".", "ls-files", "-z").split(b"\0")}
    return [path for path in paths if os.path.isfile(path) and os.path.abspath(path) not in tracked]
