"""The runs that an upgrade could replace without anyone having edited them.

Only an Experiment is named differently than under the first naming, and only if its run was wrong: it held a file
that git ignores, or a value that lost its quotes. An edit cannot be told from that, so it waits for the same flag.
"""

import re
from collections.abc import Iterator

from mlmanifest.diagnostics import listing
from mlmanifest.documents.data import Json, entries
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.plain import CONFIG_MAP
from mlmanifest.kube.marks import is_managed
from mlmanifest.pipeline.emit.reading import objects_in
from mlmanifest.project.directory.layout import Layout
from mlmanifest.project.directory.state import State
from mlmanifest.project.plan.changes import replacements

_BY_ADDING = (
    "if git ignores such a file, rotate any secret in it; to keep the run, commit the file with git add --force, "
    "within its submodule if it lies in one"
)
_BY_RETIRING = (
    "an entry with a hash used to have no effect, so remove it, and use mlmanifest retire if the run is to go"
)
_BY_WAITING = (
    "to keep it, undo any edit of its spec for one render; if there is none, a value in its command had lost its "
    "quotes, so write the text that the rendered file has in place of the placeholder, or retire the run once it ends"
)


def altered_by_upgrade(layout: Layout, old: State, new: State) -> Iterator[tuple[str, str]]:
    """Yield what would happen to each such run, schedule or server, and how to keep it."""
    files = layout.experiments & layout.base.formerly_named
    when = "in the first render after an upgrade"
    losing = set()
    for file in sorted(file for file in files if layout.files[file] != layout.base.files[file]):
        if lost := sorted(
            _mounted_keys(layout.base.objects(file)) - _mounted_keys(objects_in(file, layout.files[file]))
        ):
            losing.add(file)
            paths = dict(re.findall(r"- key: (\S+)\n +path: (.+)", layout.base.files[file]))
            names = listing([paths.get(key, key) for key in lost[:3]])
            yield f"{file} would lose the mounted {names} {when}, which replaces its pods", _BY_ADDING
    for job in layout.retired:
        if job.retirement and job.retirement.records and job.file in layout.base.formerly_named - layout.files.keys():
            yield f"{job.stem} would leave by the entry {job.retirement.records[0].text} {when}", _BY_RETIRING
    for key, was in replacements(old, new).items():
        if was.file in files - losing and was.name != new.runs[key].name:
            yield f"{was.name} would be replaced by {new.runs[key].name} {when}", _BY_WAITING


def _mounted_keys(objects: list[Json]) -> set[str]:
    """Return the keys of the ConfigMaps that hold an Experiment's `files`."""
    maps = (item for item in objects if kind_of(item) is CONFIG_MAP and is_managed(item))
    return {key for item in maps for field in ("data", "binaryData") for key, _ in entries(item.get(field))}
