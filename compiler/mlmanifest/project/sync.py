"""An output's specs against its directory: what should change, and which changes are refused."""

import os
from collections.abc import Iterator
from difflib import unified_diff

from mlmanifest.diagnostics import Code, Report, place_named
from mlmanifest.documents.data import Json, dig
from mlmanifest.kube.quantity import amount
from mlmanifest.pipeline import Result
from mlmanifest.pipeline.load.discovery import OUTPUT_INDEX
from mlmanifest.project.directory import Layout, lay_out, read_tree, source_key
from mlmanifest.project.outputs import Output, is_within
from mlmanifest.project.state import State, state_of

_FIXED_CLAIM_FIELDS = ("storageClassName", "accessModes", "volumeMode", "volumeName", "selector", "dataSource")


def layout_of(output: Output, result: Result, report: Report) -> Layout:
    directory = output.directory or "."
    old, key, root = read_tree(directory), source_key(directory), os.path.realpath(directory)
    was_spec = {source for sources in old.owners.values() for source in sources} if result.skipped else set()
    for path in result.skipped:
        if key(path) in was_spec:
            message = "this file was a spec at the last render, and is no longer recognised as one"
            report.add(Code.UNKNOWN_FORMAT, place_named(path), message, "mend it; or delete it, which deletes its runs")
    rendered = set() if output.scope == "whole project" else set(map(key, result.inputs))

    def spared(sources: set[str]) -> set[str]:
        if output.scope == "whole project":
            return set()
        others = sources - rendered
        if output.scope == "part of project":
            # A spec that is gone from elsewhere may only have moved. The next whole render will know.
            return {
                source
                for source in others
                if not source or not any(is_within(os.path.join(root, source), path) for path in output.paths)
            }
        return {source for source in others if source == "-" or os.path.exists(os.path.join(root, source))}

    return lay_out(directory, old, result.manifests, spared, report)


def differences(layout: Layout) -> Iterator[tuple[str, str, str]]:
    """The path, state and unified diff of each file that is not as it should be."""
    for file in [*layout.changed, *layout.stale]:
        old, new = layout.old.files.get(file), layout.files.get(file)
        if file == OUTPUT_INDEX and old is not None:
            continue  # it only says where the specs lie
        path = os.path.normpath(os.path.join(layout.directory, file))
        names = (os.devnull if old is None else f"a/{path}", os.devnull if new is None else f"b/{path}")
        lines = unified_diff((old or "").splitlines(), (new or "").splitlines(), *names, lineterm="")
        yield (
            path,
            "missing" if old is None else "orphaned" if new is None else "changed",
            "".join(f"{line}\n" for line in lines),
        )


def guard(layout: Layout, report: Report, *, may_restart: bool) -> None:
    """Refuse what the cluster would refuse, and what would run everything again."""
    touched = {*layout.changed, *layout.stale}
    if not touched & layout.old.files.keys():
        return
    old, new = (
        state_of({file: files[file] for file in touched if file in files}) for files in (layout.old.files, layout.files)
    )
    guard_claims(old, new, layout.directory, report)
    if not may_restart and (moved := sorted(_moved(old, new))):
        message = f"{moved[0]}" + f" (and {len(moved) - 1} more)" * (len(moved) > 1)
        report.add(
            Code.WOULD_RESTART,
            place_named(layout.directory),
            message,
            "undo the change, or pass --restart to start them all afresh",
        )


def _moved(old: State, new: State) -> Iterator[str]:
    gone = {run.stem: run for key, run in old.runs.items() if key not in new.runs}
    for key, run in new.runs.items():
        was = gone.get(run.stem)
        if was and key not in old.runs:
            if was.namespace != run.namespace:
                yield f"{was.name} would run again: its namespace goes from '{was.namespace}' to '{run.namespace}'"
            elif was.name == run.name:
                yield f"{was.name} would run again: its target goes from {was.kind} to {run.kind}"
    left = {name: namespace for namespace, name in old.claims.keys() - new.claims.keys()}
    for namespace, name in new.claims.keys() - old.claims.keys():
        if name in left:
            yield f"the claim {name} would start empty: its namespace goes from '{left[name]}' to '{namespace}'"


def guard_claims(old: State, new: State, directory: str, report: Report) -> None:
    for key in old.claims.keys() & new.claims.keys():
        for problem in _claim_edits(old.claims[key], new.claims[key]):
            fix = "undo it, or rename the store; if the claim does not exist yet, delete this file"
            at = place_named(os.path.join(directory, "storage", f"{key[1]}.yaml"))
            report.add(Code.CLAIM_IMMUTABLE, at, f"the cluster would refuse this edit: {problem}", fix)


def _claim_edits(old: Json, new: Json) -> Iterator[str]:
    for field in _FIXED_CLAIM_FIELDS:
        before, after = dig(old, "spec", field), dig(new, "spec", field)
        if before != after:
            yield f"{field} changes from {before or 'the default'} to {after or 'the default'}"
    before, after = (str(dig(claim, "spec", "resources", "requests", "storage")) for claim in (old, new))
    if amount(after).nanos < amount(before).nanos:
        yield f"the size shrinks from {before} to {after}"
