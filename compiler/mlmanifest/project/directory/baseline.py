"""The baseline, which is what the cluster is taken to hold.

It is a rendered directory, with git's version of what is missing or damaged in it.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache, cached_property

from mlmanifest.documents.data import Json, dig
from mlmanifest.kinds import kind_of
from mlmanifest.kube.demand import Devices
from mlmanifest.pipeline.emit.reading import objects_in
from mlmanifest.pipeline.load.index import OUTPUT_INDEX
from mlmanifest.project.directory.state import State, state_from
from mlmanifest.project.directory.tree import Tree, is_manifest_file

_CONFLICT = r"(?ms)^<{7}(?: [^\n]*)?\n(.*?)(?:^\|{7}(?: [^\n]*)?\n.*?)?^={7}\n(.*?)^>{7}(?: [^\n]*)?$\n?"


class Baseline:
    """The earlier state of a directory, which the guards and `plan` compare a render with."""

    def __init__(self, tree: Tree, committed: Callable[[], Tree] = lambda: Tree({}, set())) -> None:
        """Complete `tree` from `committed`, the last commit's version, which is fetched only if something is amiss."""
        self._committed = cache(committed)
        self.is_index_lost = OUTPUT_INDEX not in tree.files
        self.index = (self._committed() if self.is_index_lost else tree).index
        listed = self._committed().files if self.is_index_lost else self.index.owners
        absent = {file for file in listed if is_manifest_file(file) and file not in tree.files}
        self.recovered = {file: self._committed().files[file] for file in absent if file in self._committed().files}
        """The files that the directory lacks, and that the cluster has until that is committed."""
        self.files = dict.fromkeys(absent & tree.foreign, "") | self.recovered | tree.files
        self._parsed: dict[str, list[Json]] = {}
        self.unreadable: set[str] = set()
        """The files, among those that were asked for so far, of which it cannot be told what they held."""

    @cached_property
    def formerly_named(self) -> frozenset[str]:
        """Return the files of jobs and servers that were last rendered under the first naming."""
        named = (file for file in self.files if file.startswith(("jobs/", "services/")))
        return frozenset(filter(self.index.is_formerly_named, named))

    def objects(self, file: str) -> list[Json]:
        """Return what a file holds. Either side of a conflict may be the one that the cluster was synced from."""
        if file not in self._parsed:
            self._parsed[file] = self._objects_of_both_sides(file)
        return self._parsed[file]

    def _objects_of_both_sides(self, file: str) -> list[Json]:
        if found := _whole_objects(file, self.files[file]):
            return found
        texts = (self._committed().files.get(file, ""), self.files[file])
        sides = (re.sub(_CONFLICT, side, text) for text in texts for side in (r"\1", r"\2"))
        distinct: dict[str, Json] = {}
        for item in (item for side in dict.fromkeys(sides) for item in _whole_objects(file, side)):
            distinct.setdefault(
                repr((item["kind"], dig(item, "metadata", "namespace"), item["metadata"]["name"])), item
            )
        if not distinct:
            self.unreadable.add(file)
        return list(distinct.values())

    def state(self, files: Iterable[str], devices: Devices) -> State:
        """Return the state that these files describe, leaving out any that the baseline lacks."""
        return state_from(
            {file: self.objects(file) for file in files if is_manifest_file(file) and file in self.files}, devices
        )


def _whole_objects(file: str, text: str) -> list[Json]:
    """Return a text's objects, or none if no render can have written it, as when it ends before its job."""
    found = objects_in(file, text)
    are_named = all(item.get("kind") and dig(item, "metadata", "name") for item in found)
    lacks_job = file.startswith("jobs/") and not any(kind_of(item).starts_jobs for item in found)
    return found if are_named and not lacks_job else []
