"""Two versions of a directory as states, with no more of their files parsed than the plan needs."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from mlmanifest.documents.data import Json, dig
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.plain import CONFIG_MAP
from mlmanifest.kinds.sizes import is_referred_to
from mlmanifest.kube.demand import Devices
from mlmanifest.pipeline.emit.reading import objects_in
from mlmanifest.pipeline.emit.summary import RunSummary
from mlmanifest.pipeline.progress import Progress
from mlmanifest.project.directory.baseline import Baseline
from mlmanifest.project.directory.state import State, state_from
from mlmanifest.project.directory.tree import is_manifest_file

Parsed = dict[str, list[Json]]
Objects = list[tuple[str, Json]]
"""A list of objects, each with its file."""


class Comparison(NamedTuple):
    old: State
    new: State
    unread: list[RunSummary]
    """The runs that are the same in both, and in neither of these states."""


def compared(
    old: Baseline, new: dict[str, str], known: dict[str, RunSummary], devices: Devices, progress: Progress
) -> Comparison:
    """Return the states of the old and the new directory, and the unchanged runs that did not have to be parsed.

    `known` has summaries of files of `new`. A file that is the same on both sides is parsed once at most.
    """
    same = {file for file, text in new.items() if old.files.get(file) == text}

    def parsed(files: set[str], read: Callable[[str], list[Json]] = old.objects) -> Parsed:
        names = sorted(filter(is_manifest_file, files))
        return {file: read(file) for file in progress(names, len(names), "Comparing")}

    before, after = parsed(old.files.keys() - same), parsed(new.keys() - same, lambda file: objects_in(file, new[file]))
    unread = {file: known[file] for file in same & known.keys()}
    both = parsed(same - unread.keys())
    both |= parsed(set(_affected(unread, new, _objects(before, after), _objects(both))))
    both |= parsed(set(_chained(unread, state_from(after | both, devices))) - both.keys())
    rest = [summary for file, summary in unread.items() if file not in both]
    return Comparison(state_from(before | both, devices), state_from(after | both, devices), rest)


def _affected(unread: dict[str, RunSummary], texts: dict[str, str], differing: Objects, same: Objects) -> Iterator[str]:
    """Yield the files whose runs may read a ConfigMap that differs, or take their size from another file."""
    has_sizes = any(is_referred_to(item) for _, item in (*differing, *same))
    shared = (item for file, item in differing if not file.startswith("jobs/"))
    names = {str(dig(item, "metadata", "name")) for item in shared if kind_of(item) is CONFIG_MAP}
    for file, summary in unread.items():
        if (has_sizes and summary.contents and summary.contents.is_sized_elsewhere) or any(
            name in texts[file] for name in names
        ):
            yield file


def _chained(unread: dict[str, RunSummary], state: State) -> Iterator[str]:
    """Yield the files of all steps before and after the runs of `state`, since a plan shows a chain whole."""
    by_name: dict[str, list[RunSummary]] = {}
    for summary in unread.values():
        for name in (summary.listed_name, *summary.after):
            by_name.setdefault(name, []).append(summary)
    names = [name for run in state.runs.values() for name in (run.name, *run.after)]
    while names:
        for summary in by_name.pop(names.pop(), ()):
            names += (summary.listed_name, *summary.after)
            yield summary.file


def _objects(*sides: Parsed) -> Objects:
    return [(file, item) for side in sides for file, items in side.items() for item in items]
