"""Finding the files that the given paths stand for."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from mlmanifest.diagnostics import Code, Report, place_named
from mlmanifest.pipeline.load.checkout import PROJECT_FILE, HiddenPath, left_out_of, obstacle_to, require_committable
from mlmanifest.pipeline.load.index import OUTPUT_INDEX

CHART_TEMPLATE = os.path.join("ml-templates", "config.yaml")
SUFFIXES = (".yaml", ".yml", ".json")
_NEVER_SPECS = (PROJECT_FILE, "kustomization.yaml", "kustomization.yml")


class Input(NamedTuple):
    path: str
    is_chart: bool
    is_named: bool
    """Whether the user named the input, which is then surely meant as a spec. Others were met in a directory."""
    adopts: bool = False
    directory: str | None = None
    """The directory that the input's output goes to."""
    is_for_plugin: bool = False


def discover(paths: Iterable[str], report: Report, exclude: Iterable[str] = ()) -> list[Input]:
    found: dict[str, Input] = {}
    excluded = {os.path.realpath(path) for path in exclude}
    seen = set(excluded)
    for path in sorted(map(os.path.normpath, paths)):
        if path.endswith(CHART_TEMPLATE):
            path = os.path.dirname(os.path.dirname(path)) or "."
        with report.catching():
            if path != "-":
                require_committable(path)
            for item in _scan(path, seen, report) if os.path.isdir(path) else [Input(path, False, True)]:
                key = os.path.abspath(item.path)
                if item.is_named or key not in found:
                    found[key] = item
    files = {path for path in excluded if os.path.isfile(path)}
    return sorted(item for item in found.values() if not files or os.path.realpath(item.path) not in files)


def _scan(directory: str, seen: set[str], report: Report) -> Iterator[Input]:
    real = os.path.realpath(directory)
    if real in seen:
        return
    seen.add(real)
    if os.path.isfile(template := os.path.join(directory, CHART_TEMPLATE)) and _is_input(template, report):
        yield Input(directory, True, True)
        return
    try:
        with os.scandir(directory) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
    except OSError as error:
        report.add(Code.UNREADABLE, place_named(directory), f"cannot list it: {error.strerror}", "check its mode")
        return
    _report_left_out(directory, seen, report)
    for entry in entries:
        path = entry.name if directory == "." else entry.path
        if entry.name.startswith(".") or entry.name in _NEVER_SPECS:
            continue
        if os.path.isdir(path) if entry.is_symlink() else entry.is_dir():  # is_dir raises for a link to itself
            is_passed_over = os.path.exists(os.path.join(path, OUTPUT_INDEX)) or os.path.realpath(path) in seen
            if not is_passed_over and _is_input(path, report):
                yield from _scan(path, seen, report)
        elif entry.name.lower().endswith(SUFFIXES):
            if _is_input(path, report):
                yield Input(path, False, False)
        elif entry.is_symlink() and not os.path.exists(path):
            _is_input(path, report)  # it may lead to a folder that is out of sight


def _is_input(path: str, report: Report) -> bool:
    """Return whether another clone has the same at this path. Only what git ignores is passed over in silence."""
    obstacle = obstacle_to(path)
    if obstacle and not obstacle.is_ignored:
        obstacle.report_to(report)
    return obstacle is None


def _report_left_out(directory: str, seen: set[str], report: Report) -> None:
    """Report what a sparse checkout hides here, if a scan would have read it."""
    if not (hidden := dict(left_out_of(directory))):
        return
    real = os.path.realpath(directory)
    outputs = [os.path.join(real, os.path.dirname(path)) for path in hidden if os.path.basename(path) == OUTPUT_INDEX]
    unscanned = tuple(os.path.join(folder, "") for folder in (*outputs, *seen) if folder.startswith(real + os.sep))
    for path, may_be_folder in hidden.items():
        parts = path.split(os.sep)
        is_read = (may_be_folder or path.lower().endswith(SUFFIXES)) and parts[-1] not in _NEVER_SPECS
        is_passed_over = any(part.startswith(".") for part in parts) or os.path.join(real, path).startswith(unscanned)
        if is_read and not is_passed_over:
            HiddenPath("sparse", os.path.join(real, parts[0])).report_to(report)
