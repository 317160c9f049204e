"""The questions that git is asked about rendered directories and their history."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from mlmanifest.diagnostics import Code, InputError, Report, place_named
from mlmanifest.pipeline.load.git import WorkTree, located, nearest_folder, run_git
from mlmanifest.pipeline.load.index import OUTPUT_INDEX
from mlmanifest.project.directory.tree import Tree, tree_of


def tree_at(ref: str, directory: str, report: Report, expected: Mapping[str, str]) -> Tree:
    """Return an output directory as it was at `ref`, or where this branch left `REF...`.

    It is empty if it did not exist. A file that was as `expected` is known by its object's name, and is not fetched.
    """
    start, prefix = located(directory)
    listed = run_git(start, "ls-tree", "-r", "-z", "--end-of-options", _commit(ref, start), prefix).split(b"\0")
    _report_base_ahead(ref, start, prefix, report)
    entries = (os.fsdecode(entry).split("\t", 1) for entry in listed if b" blob " in entry[:12])
    blobs = {path.removeprefix(prefix): fields.split()[2] for fields, path in entries}
    same = {file: expected[file] for file, blob in blobs.items() if file in expected and _is_blob(expected[file], blob)}
    others = {file: blob for file, blob in blobs.items() if file not in same}
    data = run_git(start, "cat-file", "--batch", stdin="".join(f"{blob}\n" for blob in others.values()).encode())

    def contents() -> Iterator[tuple[str, bytes]]:
        offset = 0
        for file in others:
            body = data.index(b"\n", offset) + 1
            size = int(data[offset:body].split()[2])
            yield file, data[body : body + size]
            offset = body + size + 1

    tree = tree_of(contents(), f"{ref}:{directory}")
    return Tree(same | tree.files, tree.foreign)


def committed_tree(directory: str, ref: str = "HEAD", expected: Mapping[str, str] | None = None) -> Tree:
    """Return an output directory as a commit has it; empty where there is no such commit, or no repository."""
    with suppress(InputError):
        return tree_at(ref, directory, Report(), expected or {})
    return Tree({}, set())


def _is_blob(text: str, name: str) -> bool:
    data = text.encode("utf-8", "surrogateescape")
    algorithm = hashlib.sha1 if len(name) == 40 else hashlib.sha256
    return algorithm(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest() == name


def vanished_outputs(ref: str, near: str) -> list[str]:
    """Return the rendered directories that the repository around `near` had at `ref`, and no longer has."""
    top = os.fsdecode(run_git(nearest_folder(near), "rev-parse", "--show-toplevel")).removesuffix("\n")
    names = run_git(top, "ls-tree", "-r", "-z", "--name-only", "--end-of-options", _commit(ref, top)).split(b"\0")
    ending = os.fsencode(f"/{OUTPUT_INDEX}")
    indexes = (os.path.join(top, os.fsdecode(name)) for name in names if (b"/" + name).endswith(ending))
    missing = {index for index in indexes if not os.path.exists(index)}
    return [os.path.dirname(index) for index in missing.difference(WorkTree(top).left_out_files())] if missing else []


def _commit(ref: str, folder: str) -> str:
    if ref.endswith("..."):
        return run_git(folder, "merge-base", "--end-of-options", ref.removesuffix("..."), "HEAD").decode().strip()
    if ends := re.fullmatch(r"([^:]*?)\.{2,3}([^:]*)", ref):
        fix = f"write --base {ends[1] or ends[2]}..., for the commit at which this branch left it"
        raise InputError(Code.GIT_FAILED, place_named("--base", ref), "this is a range, and not one commit", fix)
    return ref


def _report_base_ahead(ref: str, folder: str, prefix: str, report: Report) -> None:
    with suppress(InputError):  # a tree, or a shallow clone
        may_be_ahead = not ref.endswith("...")
        if may_be_ahead and run_git(folder, "rev-list", "-1", "--end-of-options", f"HEAD..{ref}", "--", prefix):
            message = f"{ref} has changes to this directory that your branch lacks, and they show here as undone"
            report.add(Code.BASE_AHEAD, place_named("--base", ref), message, f"pass --base {ref}... to see only yours")


def changes_naming(names: Iterable[str], directory: str, ref: str) -> str:
    """Return the diffs of a directory, up to `ref`, that add or remove one of these names.

    Outside a repository there are none.
    """
    flags = "--format=", "--patch", "--unified=0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames"
    start, prefix = located(directory)
    with suppress(InputError):
        log = run_git(
            start,
            "log",
            *flags,
            "-G" + "|".join(names),
            "--end-of-options",
            _commit(ref, start),
            "--",
            f"{prefix}jobs",
            f"{prefix}objects",
        )
        return log.decode(errors="replace")
    return ""


def is_submodule(folder: str) -> bool:
    """Return whether a folder is a submodule, even if it is not checked out.

    An exported tree has no repository to ask, but still has its .gitmodules.
    """
    for parent in Path(folder).parents:
        with suppress(OSError):
            path = re.escape(Path(folder).relative_to(parent).as_posix())
            if re.search(rf"(?m)^\s*path\s*=\s*{path}\s*$", (parent / ".gitmodules").read_text(errors="replace")):
                return True
    return _is_recorded_as_submodule(folder)


def _is_recorded_as_submodule(folder: str) -> bool:
    parent, name = os.path.split(folder)
    with suppress(InputError):
        entry, _, path = run_git(parent, "ls-files", "-s", "-z", "--", name).partition(b"\0")[0].partition(b"\t")
        return entry.startswith(b"160000") and os.fsdecode(path) == name
    return False


def submodules_around(paths: Iterable[str], directory: str) -> list[str]:
    """Return the checked-out submodules that hold any of `paths`, and do not hold `directory` too."""
    folders = {folder for path in map(Path, map(os.path.realpath, paths)) for folder in (path, *path.parents)}
    output = Path(os.path.realpath(directory))
    roots = (folder for folder in folders if not output.is_relative_to(folder) and os.path.exists(folder / ".git"))
    return sorted(root for root in map(str, roots) if _is_recorded_as_submodule(root))


def uncommitted_in_submodules(paths: list[str], directory: str) -> list[str]:
    """Return those of these files that are edited in a submodule, where a commit of the repository does not reach."""
    edited = set()
    for submodule in submodules_around(paths, directory):
        names = os.fsdecode(run_git(submodule, "diff", "--name-only", "-z", "HEAD")).split("\0")
        edited |= {os.path.join(submodule, name) for name in names}
    return [path for path in paths if edited and os.path.realpath(path) in edited]


def untracked(paths: list[str]) -> list[str]:
    """Return the files among `paths` that git does not track, which the next commit would leave out."""
    names = run_git(".", "ls-files", "-z", "--recurse-submodules", ":/").split(b"\0")
    tracked = {os.path.abspath(os.fsdecode(name)) for name in names}
    return [
        path
        for path in paths
        if os.path.isfile(path) and tracked.isdisjoint((os.path.abspath(path), os.path.realpath(path)))
    ]
