"""The walk over a repository. Unlike a render's, it enters hidden folders, and takes templates of YAML files too."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from mlmanifest.checker.tally import Reason
from mlmanifest.diagnostics import Code, Report, place_named
from mlmanifest.pipeline.load.checkout import PROJECT_FILE, obstacle_to
from mlmanifest.pipeline.load.discovery import CHART_TEMPLATE, Input
from mlmanifest.pipeline.load.exclusions import is_excluded
from mlmanifest.pipeline.load.index import OUTPUT_INDEX

_TEMPLATE = r"[-._](?:template|tmpl|tpl|tftpl|envsubst|j2|jinja2?)"
_YAML = re.compile(rf"(?i).*\.(?:ya?ml|json)(?:{_TEMPLATE}|\.in)?|Kustomization")
_OF_OTHER_TOOLS = (".git", ".terraform", "node_modules", "site-packages")


class Met(NamedTuple):
    """A file or an MLApp's chart that the walk has come to."""

    item: Input
    reason: Reason | None
    """The reason not to read it, if its place gives one."""


def walk(paths: Iterable[str], excluded: Sequence[str], report: Report) -> list[Met]:
    """Return each YAML or JSON file under `paths` once, in order. What git ignores is left out."""
    met: dict[str, Met] = {}
    seen: set[str] = set()
    for path in sorted(map(os.path.normpath, paths)):
        named = [Met(Input(path, False, True, adopts=True), None)]
        for found in _in_folder(path, None, seen, report) if os.path.isdir(path) else named:
            key = os.path.realpath(found.item.path)
            if found.item.is_named or key not in met:
                met[key] = found._replace(reason=Reason.EXCLUDED) if is_excluded(found.item.path, excluded) else found
    return sorted(met.values(), key=lambda found: found.item.path)


def may_be_any_template(path: str) -> bool:
    """Return whether a file is named as a template, but not of what. It may be a script with a job inside."""
    return re.fullmatch(rf".*{_TEMPLATE}", path) is not None and not _YAML.fullmatch(path)


def _in_folder(folder: str, reason: Reason | None, seen: set[str], report: Report) -> Iterator[Met]:
    if (real := os.path.realpath(folder)) in seen:
        return
    seen.add(real)
    if os.path.isfile(os.path.join(folder, CHART_TEMPLATE)):
        yield Met(Input(folder, True, True, adopts=True), reason)
        return
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        report.add(Code.UNREADABLE, place_named(folder), f"cannot list it: {error.strerror}", "check its mode")
        return
    for name in names:
        path = name if folder == "." else os.path.join(folder, name)
        if os.path.isdir(path):
            if name not in _OF_OTHER_TOOLS and not obstacle_to(path):
                is_ours = any(os.path.exists(os.path.join(path, mark)) for mark in (PROJECT_FILE, OUTPUT_INDEX))
                yield from _in_folder(path, Reason.PROJECT if is_ours else reason, seen, report)
        elif (_YAML.fullmatch(name) or may_be_any_template(name)) and os.path.isfile(path) and not obstacle_to(path):
            yield Met(Input(path, False, False, adopts=True), reason)
