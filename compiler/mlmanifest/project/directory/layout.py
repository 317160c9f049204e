"""The layout of an output directory, which is the files that it should hold."""

import os
from collections.abc import Callable, Iterable, Iterator
from difflib import unified_diff
from functools import partial
from typing import NamedTuple

from mlmanifest.diagnostics import Code, Report, listing, place_named
from mlmanifest.kube.demand import Devices
from mlmanifest.pipeline.emit.manifest import by_file, stream_of
from mlmanifest.pipeline.emit.summary import RunSummary
from mlmanifest.pipeline.load.index import OUTPUT_INDEX, Index, Owners, source_key
from mlmanifest.pipeline.run import Compilation
from mlmanifest.project import git
from mlmanifest.project.directory.baseline import Baseline
from mlmanifest.project.directory.kustomization import CONFIGURATION, KUSTOMIZATION, configuration
from mlmanifest.project.directory.resource_list import resource_list
from mlmanifest.project.directory.state import State, state_of
from mlmanifest.project.directory.tree import (
    ATTRIBUTES,
    Tree,
    apply_order,
    header,
    index_text,
    is_manifest_file,
    read_tree,
)
from mlmanifest.project.outputs import Output, is_within
from mlmanifest.project.transaction import Change

NO_FILE = "-"
"""The spec of a file that came from standard input, or whose own spec cannot be located any more."""


class Layout(NamedTuple):
    directory: str
    old: Tree
    base: Baseline
    """The earlier state of the directory, which the guards compare with."""
    files: dict[str, str]
    """The text of every file that the directory should hold, by its path."""
    owners: Owners
    retired: list[RunSummary]
    """The jobs that are done or dropped, and the steps that leave with those."""
    unasked: dict[str, str]
    """The files of jobs that are only a template's defaults, each with that template."""
    experiments: frozenset[str]
    """The files that come from a file with an Experiment."""
    max_deletes: int | None
    devices: Devices

    @property
    def retired_files(self) -> set[str]:
        return {file for run in self.retired for file in run.files}

    @property
    def unstarted(self) -> frozenset[tuple[str, str]]:
        """Return the file and the present hash of each retired job whose spec does not record that hash."""
        return frozenset(
            (run.file, run.digest) for run in self.retired if run.retirement and not run.retirement.is_for(run.digest)
        )

    def key_of(self, run: RunSummary) -> str:
        """Return the name that the index has for a run's spec."""
        return source_key(self.directory)(run.spec.path)

    def path_of(self, key: str) -> str:
        """Return the path of the spec that has this name in the index."""
        return os.path.relpath(os.path.join(os.path.realpath(self.directory), key))

    def state(self, files: Iterable[str]) -> State:
        """Return the state that these files are to describe, leaving out any that the directory is not to have."""
        return state_of({file: self.files[file] for file in files if file in self.files}, self.devices)

    @property
    def changes(self) -> list[Change]:
        """Return the changes that make the directory so, in an order that leaves it usable after each.

        kustomization.yaml never lists a file that is absent, and stale files go only after it has stopped listing them.
        """
        stale, order = self.stale, {KUSTOMIZATION: 1, OUTPUT_INDEX: 3} | dict.fromkeys(self.stale, 2)
        texts = {file: self.files[file].encode("utf-8", "surrogateescape") for file in self.changed}
        files = sorted([*texts, *stale], key=lambda file: order.get(file, 0))
        return [(os.path.join(self.directory, file), texts.get(file)) for file in files]

    @property
    def changed(self) -> list[str]:
        return sorted((file for file, text in self.files.items() if self.old.files.get(file) != text), key=apply_order)

    @property
    def stale(self) -> list[str]:
        return sorted(self.old.files.keys() - self.files.keys())


Untouched = Callable[[Baseline], Iterable[str]]
"""A function that picks the files of a directory which are to stay as they are, if a render would write them."""


def layout_of(output: Output, compilation: Compilation, report: Report, untouched: Untouched = lambda _: ()) -> Layout:
    directory, result = output.directory or ".", compilation.result
    old, key = read_tree(directory), source_key(directory)
    base = Baseline(old, partial(git.committed_tree, directory))
    was_spec = {source for sources in base.index.owners.values() for source in sources}
    for path in result.skipped:
        if key(path) in was_spec:
            message = "this file was a spec at the last render, and is no longer recognised as one"
            report.add(Code.UNKNOWN_FORMAT, place_named(path), message, "mend it; or delete it, which deletes its runs")
    grouped = by_file(result.manifests)
    files = {file: header(file) + stream_of(group) for file, group in grouped.items()}
    owners = {file: {key(path) for manifest in group for path in manifest.sources} for file, group in grouped.items()}
    retired, unasked, experiments = compilation.retired, compilation.unasked, compilation.experiments
    layout = Layout(
        directory, old, base, files, owners, retired, unasked, experiments, output.max_deletes, compilation.devices
    )
    if output.scope != "whole project":
        # A project's directory that was deleted as a whole still has the runs of the specs that were not given.
        present = base.files if base.is_index_lost and output.scope == "part of project" else old.files
        _keep_other_output(layout, present, _spared(output, set(map(key, result.inputs)), was_spec), report)
    left = {file: base.files[file] for file in untouched(base) if file in files}
    files |= left
    kept = left.keys() | (files.keys() - grouped.keys())
    index = Index(owners, base.formerly_named & kept, unadopted=compilation.unadopted)
    index = _with_retired(index, layout, compilation, is_whole=output.scope == "whole project")
    if kept or output.scope == "part of project":  # what was not read may still have objects that must stay out
        index = index._replace(edition=base.index.edition, unadopted=index.unadopted | base.index.unadopted)
    _add_own_files(layout, index, output.has_kustomization)
    _report_foreign(layout, report)
    return layout


def _with_retired(index: Index, layout: Layout, compilation: Compilation, *, is_whole: bool) -> Index:
    """Return an index with its lines on retired jobs. Those of specs that were not read stay as they are."""
    old, files = layout.base.index, layout.retired_files
    names = {run.name for run in layout.retired}
    leaving = layout.base.state(files, layout.devices).runs.values()
    ended = {(run.file, run.name) for run in leaving if run.name in names}
    read = {file for _, run in compilation.runs for file in run.files}
    ended |= {line for line in old.ended if line[1] in names or not (is_whole or line[0] in read)}
    unread = {line for line in old.unstarted if not (is_whole or line[0] in read)}
    return index._replace(ended=frozenset(ended), unstarted=layout.unstarted | unread)


def _spared(output: Output, rendered: set[str], was_spec: set[str]) -> Callable[[str], str | None]:
    """Return a function that says whether the output of a spec in the index must stay.

    The function returns how to record the spec if so, and otherwise None.
    """
    root = os.path.realpath(output.directory or ".")
    # The index holds paths from the directory, which mean nothing once that has moved.
    is_in_place = not (rendered - {NO_FILE}).isdisjoint(was_spec)

    def spared(source: str) -> str | None:
        path = os.path.join(root, source)
        if source in ("", NO_FILE):
            return source
        if source in rendered:
            return None
        was_scanned = any(is_within(path, given) for given in output.paths)
        if output.scope == "part of project":
            return None if was_scanned else source  # it may only have moved, which the next whole render will know
        if os.path.exists(path):
            return source
        return None if was_scanned or is_in_place else NO_FILE

    return spared


def _keep_other_output(
    layout: Layout, present: dict[str, str], spared: Callable[[str], str | None], report: Report
) -> None:
    directory, files, owners = layout.directory, layout.files, layout.owners
    old_owners, kept, root = layout.base.index.owners, set(), os.path.realpath(directory)
    retired = layout.retired_files
    for file in filter(is_manifest_file, present):
        # A file that the index does not know has a nameless owner.
        others = {other for source in old_owners.get(file) or {""} if (other := spared(source)) is not None}
        if file in files or file in retired:
            others = {other for other in others if other and os.path.exists(os.path.join(root, other))}
        if not others:
            continue
        if files.setdefault(file, present[file]) != present[file]:
            message = f"this file would change, but it is also the output of {listing(sorted(others)[:3])}"
            at = place_named(os.path.join(directory, file))
            report.add(Code.OBJECT_CONFLICT, at, message, "render those specs in the same run")
        owners[file] = owners.get(file, set()) | (others - {""})
        kept |= {file if other in ("", NO_FILE) else other for other in others}
    if kept:
        message = f"the output of specs that were not given is kept: {listing(sorted(kept)[:3])}"
        fix = "to drop a run, render its spec with done: true, or delete the spec or the run's file and render again"
        report.add(Code.OUTPUT_KEPT, place_named(directory), message + (", ..." if len(kept) > 3 else ""), fix)


def _add_own_files(layout: Layout, index: Index, has_kustomization: bool) -> None:
    """Add the index, the git attributes and kustomize's files to a layout.

    None of them depends on more of the jobs than it must, so that two branches seldom change the same line.
    """
    old, files = layout.old, layout.files
    if has_kustomization:
        listed = old.files.get(KUSTOMIZATION, "").removeprefix(header(KUSTOMIZATION))
        resources = resource_list(list(files), listed, apply_order)
        references = configuration(files)
        files[CONFIGURATION] = header(CONFIGURATION) + references
        files[KUSTOMIZATION] = header(KUSTOMIZATION) + resources
    if ATTRIBUTES not in old.foreign:
        files[ATTRIBUTES] = f"{header(ATTRIBUTES)}/{KUSTOMIZATION} merge=union\n/{OUTPUT_INDEX} merge=union\n"
    is_current = old.index == index._replace(owners={file: specs for file, specs in index.owners.items() if specs})
    files[OUTPUT_INDEX] = old.files[OUTPUT_INDEX] if is_current else index_text(index)


def _report_foreign(layout: Layout, report: Report) -> None:
    is_listed = KUSTOMIZATION in layout.files
    for file in layout.old.foreign - {ATTRIBUTES}:
        at = place_named(os.path.join(layout.directory, file))
        if file in layout.files or (is_listed and file.lower() in ("kustomization", "kustomization.yml")):
            message = "mlmanifest did not write this file, and needs its place"
            report.add(Code.FOREIGN_FILE, at, message, "move it, or render into a directory of its own")
        elif is_listed:
            message = f"this file is not in the generated {KUSTOMIZATION}, so it is not applied"
            report.add(Code.FILE_NOT_LISTED, at, message, "move it to an overlay that lists it and this directory")
        elif is_manifest_file(file) and KUSTOMIZATION not in layout.old.foreign:
            message = "mlmanifest did not write this file, yet it is applied, and no render updates or removes it"
            report.add(
                Code.STRAY_FILE, at, message, f"delete it; or if it is meant, move it up into {layout.directory}"
            )


def differences(layout: Layout) -> Iterator[tuple[str, str, str]]:
    """Yield the path, state and unified diff of each file that is not as it should be."""
    for file in [*layout.changed, *layout.stale]:
        old, new = layout.old.files.get(file), layout.files.get(file)
        if file == OUTPUT_INDEX and old is not None:
            continue  # it says nothing that a cluster would see
        path = os.path.normpath(os.path.join(layout.directory, file))
        names = (os.devnull if old is None else f"a/{path}", os.devnull if new is None else f"b/{path}")
        lines = unified_diff((old or "").splitlines(), (new or "").splitlines(), *names, lineterm="")
        yield (
            path,
            "missing" if old is None else "orphaned" if new is None else "changed",
            "".join(f"{line}\n" for line in lines),
        )
