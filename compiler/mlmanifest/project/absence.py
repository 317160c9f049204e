"""Absent is not deleted: a run leaves a directory only if its spec has provably gone."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path

from mlmanifest.diagnostics import Code, InputError, Report, listing, place_named
from mlmanifest.documents.data import dig
from mlmanifest.kube.kinds import pod_sets
from mlmanifest.pipeline.load.discovery import SUFFIXES
from mlmanifest.pipeline.load.text import read_source
from mlmanifest.pipeline.read.recognition import resembles_spec
from mlmanifest.project import git
from mlmanifest.project.layout import Layout
from mlmanifest.project.outputs import is_within
from mlmanifest.project.state import state_of


def report_unproven_removals(layout: Layout, paths: Iterable[str], skipped: Iterable[str], report: Report) -> None:
    """`paths` were scanned, and the files that were `skipped` there hold no spec."""
    root, owners = os.path.realpath(layout.directory), layout.old.owners
    lost: dict[str, list[str]] = {}  # by each spec that is gone; the root stands for one that the index does not know
    for file in sorted({*layout.stale, *owners} - layout.files.keys()):
        for source in owners.get(file) or [""] * (file.startswith("jobs/")):
            if not source or not os.path.exists(os.path.join(root, source)):
                lost.setdefault(os.path.normpath(os.path.join(root, source)), []).append(file)
    if not lost:
        return
    entries = [entry for path in paths for entry in _walk(path)]
    for hidden, (at, cause, fix) in dict(_blind_spots([*paths, *map(_nearest_folder, lost)], entries)).items():
        if files := [file for spec in lost if spec == root or is_within(spec, hidden) for file in lost[spec]]:
            message = f"{cause}, so it cannot be told whether the spec of {listing(sorted(set(files))[:3])} was deleted"
            report.add(Code.SPEC_UNSEEN, place_named(at), message, fix)
    gone = {file: layout.old.files[file] for files in lost.values() for file in files if file in layout.old.files}
    _report_lookalikes(gone, [*skipped, *filter(_has_mistyped_suffix, entries)], layout.directory, report)


def _nearest_folder(path: str) -> str:
    return str(next(folder for folder in Path(path).parents if folder.is_dir()))


def _walk(path: str) -> Iterator[str]:
    for folder, folders, files in os.walk(path):
        folders[:] = [name for name in folders if not name.startswith(".")]
        yield from (os.path.normpath(os.path.join(folder, name)) for name in (*folders, *files))


def _blind_spots(paths: Iterable[str], entries: list[str]) -> Iterator[tuple[str, tuple[str, str, str]]]:
    """Each place that cannot be seen, with where that shows, why, and the fix."""
    for path in entries:
        if os.path.islink(path) and not os.path.exists(path):
            yield (
                path,
                (path, "this link leads nowhere", "restore its target; or remove the link, which deletes its runs"),
            )
    # A link may lead into a submodule, and git is asked in each one that is checked out.
    folders = {os.path.realpath(path) for path in (*paths, *entries) if os.path.isdir(path)}
    for folder in sorted(folders):
        if not os.listdir(folder) and git.is_submodule(folder):
            fix = "run: git submodule update --init --recursive"
            yield folder, (os.path.relpath(folder), "this submodule is not checked out", fix)
    for folder in {os.path.realpath(path) for path in paths} | {
        path for path in folders if Path(path, ".git").exists()
    }:
        for path in git.left_out_of_checkout(folder):
            if path.lower().endswith(SUFFIXES):
                hidden = re.sub(r"/ml-templates/config\.yaml$", "", path)  # a chart is known by its folder
                fix = "run: git sparse-checkout add, or git sparse-checkout disable"
                yield hidden, (os.path.relpath(hidden), "the sparse checkout leaves this out", fix)


def _has_mistyped_suffix(path: str) -> bool:
    suffix = os.path.splitext(path)[1].lower()
    return suffix not in SUFFIXES and bool(get_close_matches(suffix, SUFFIXES, cutoff=0.75)) and os.path.isfile(path)


def _report_lookalikes(gone: dict[str, str], candidates: list[str], directory: str, report: Report) -> None:
    """A spec that was renamed and mistyped at once still names the image or the entrypoint of its run."""
    runs = state_of(gone).runs.values() if candidates else ()
    for path in candidates if runs else ():
        with suppress(InputError):
            text = read_source(path).text
            for run in runs:
                images = [
                    dig(pod.template, "spec", "containers", 0, "image")
                    for item in run.objects
                    for pod in pod_sets(item)
                ]
                clues = [str(image).rpartition("/")[2] for image in images if image and resembles_spec(text)]
                if any(clue and clue in text for clue in (*clues, dig(run.objects[-1], "spec", "entrypoint"))):
                    message = f"this looks like the spec of {run.name}, which has gone, but it is not read as a spec"
                    file = os.path.join(directory, run.file)
                    fix = f"mend its keys or its suffix; if the run is meant to go, delete {file}"
                    report.add(Code.SPEC_UNSEEN, place_named(path), message, fix)
                    break
