"""The work that `render` and `check` do on output directories."""

import os
from collections.abc import Sequence

import click

from mlmanifest.cli import console
from mlmanifest.cli.compiling import CompiledOutputs
from mlmanifest.cli.console import DRIFT, Console
from mlmanifest.diagnostics import Code, Report, place_named
from mlmanifest.diagnostics.diffs import redacted_diff
from mlmanifest.diagnostics.printing import log_line, workflow_command
from mlmanifest.pipeline.load.git import is_ignored
from mlmanifest.pipeline.load.index import OUTPUT_INDEX
from mlmanifest.pipeline.verify.retirements import edit_notice, report_edits
from mlmanifest.project import git
from mlmanifest.project.directory.layout import Layout, Untouched, differences, layout_of
from mlmanifest.project.directory.tree import is_manifest_file
from mlmanifest.project.editor_schemas import stale_schemas
from mlmanifest.project.guards.absence import report_unproven_removals, report_unseen_output
from mlmanifest.project.guards.restarts import guard
from mlmanifest.project.guards.retirements import newly_edited
from mlmanifest.project.transaction import change_together

_MOST_LISTED = 20
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def layouts_of(compiled: CompiledOutputs, out: Console, untouched: Untouched = lambda _: ()) -> list[Layout]:
    layouts = [layout_of(output, compilation, out.report, untouched) for output, compilation in compiled]
    for layout, (output, compilation) in zip(layouts, compiled, strict=True):
        report_unseen_output(layout, out.report)
        report_unproven_removals(layout, output.paths, compilation, out.report)
    if not out.report.errors and not any(compilation.result.inputs for _, compilation in compiled):
        for layout in layouts:
            if any(map(is_manifest_file, layout.stale)):
                message = "no spec was found, so everything in this directory would be deleted"
                fix = "check the project's paths; to end the last run, mark it done, or delete the directory's files"
                out.report.add(Code.NO_SPEC, place_named(layout.directory), message, fix)
    return layouts


def report_dumps_among_specs(dumps: Sequence[str], compiled: CompiledOutputs, report: Report) -> None:
    """Refuse a file of `--live` that was read as a spec too, as the dump of a single job is."""
    files = {os.path.realpath(name) for text in dumps for name in (text, text.partition("=")[2]) if name != "-"}
    for path in {path for _, compilation in compiled for path in compilation.result.inputs} if files else ():
        if os.path.realpath(path) in files:
            fix = "save the dump outside the specs' paths, or have git ignore it"
            report.add(Code.DUMP_AS_SPEC, place_named(path), "this dump is also read as a spec", fix)


def _paths(layout: Layout, files: list[str]) -> list[str]:
    return [os.path.normpath(os.path.join(layout.directory, file)) for file in files]


def _listed(verb: str, paths: list[str]) -> list[str]:
    shown = [path for path in paths if not path.endswith(OUTPUT_INDEX)] or paths
    more = len(shown) - _MOST_LISTED
    return [f"{verb} {path}" for path in shown[:_MOST_LISTED]] + ([f"{verb} {more} more files"] if more > 0 else [])


def write(compiled: CompiledOutputs, out: Console, *, may_restart: bool, is_hook: bool) -> None:
    """Render into the directories, unless a guard refuses. Their lock must have been held since the specs were read."""
    layouts, schemas = layouts_of(compiled, out), stale_schemas(compiled, out.report)
    if not out.has_failed:
        guard(layouts, out.report, may_restart=may_restart)
    if not out.has_failed:
        commit(layouts, out, schemas, listed=list(schemas))
        if is_hook:
            has_changed = bool(out.data["written"] or out.data["removed"])
            _report_to_hook(compiled, layouts, out.data["written"], out, has_changed=has_changed)


def commit(layouts: list[Layout], out: Console, others: dict[str, bytes], listed: Sequence[str] = ()) -> None:
    """Write the layouts together with other files, such as edited specs. Say what changed in them and in `listed`."""
    if layouts:
        changes = [*others.items(), *(change for layout in layouts for change in layout.changes)]
        change_together(changes, layouts[0].directory, console.progress)
    written = [*listed, *(path for layout in layouts for path in _paths(layout, layout.changed))]
    removed = [path for layout in layouts for path in _paths(layout, layout.stale)]
    out.data |= {"written": written, "removed": removed}
    out.remarks += _listed("wrote", written) + _listed("removed", removed)
    if edited := [run for layout in layouts for run in newly_edited(layout, layout.base)]:
        out.data["notStarted"] = sorted({run.listed_stem for run in edited})
        out.remarks.append("{}. To run again, use: {}".format(*edit_notice(edited)))


def report_unrendered_edits(layouts: list[Layout], report: Report) -> None:
    """Warn of the edits of retired jobs that no render has told of yet."""
    edited = [run for layout in layouts for run in newly_edited(layout, layout.base)]
    report_edits(edited, "or accept this with mlmanifest render", report)


def _report_to_hook(
    compiled: CompiledOutputs, layouts: list[Layout], written: list[str], out: Console, *, has_changed: bool
) -> None:
    """Fail unless the commit will hold all input and output. pre-commit notices only changes to tracked files."""
    outputs = [path for layout in layouts for path in _paths(layout, sorted(layout.files))]
    schemas = [output.editor_schema for output, _ in compiled if output.editor_schema]
    inputs = sorted({path for _, done in compiled for path in (*done.result.inputs, *done.mounted)})
    missing = git.untracked(outputs + schemas + inputs)
    missing += git.uncommitted_in_submodules(inputs, layouts[0].directory) if layouts else []
    if has_changed or missing:
        out.status = DRIFT
        out.remarks += _listed("not in git:", [path for path in missing if path not in written])
        if ignored := next(filter(is_ignored, missing[:_MOST_LISTED]), None):
            out.remarks.append(f"git ignores some output. Mend that rule, or run: git add --force {ignored}")
        directories = " ".join([*(layout.directory for layout in layouts), *schemas])
        out.remarks.append(f"Review with 'mlmanifest plan --base HEAD', then: git add {directories}")


def compare(compiled: CompiledOutputs, out: Console) -> None:
    found, layouts = [], layouts_of(compiled, out)
    report_unrendered_edits(layouts, out.report)
    for layout in layouts:
        for path, state, diff in differences(layout):
            file = os.path.relpath(path, layout.directory).replace(os.sep, "/")
            found.append(
                (path, state, redacted_diff(diff, layout.old.files.get(file) or "", layout.files.get(file, "")))
            )
    for path in stale_schemas(compiled, out.report):
        state = "changed" if os.path.exists(path) else "missing"
        found.append((path, state, f"{path} is not the schema for today's profile and release.\n"))
    if out.has_failed:
        return
    out.data["files"] = [{"path": path, "state": state, "diff": diff} for path, state, diff in found]
    for path, state, diff in found if out.style != "json" else ():
        if out.style == "github":
            console.echo(workflow_command("error", f"{state}; run mlmanifest render", file=path), err=True)
        lines = map(log_line, diff.splitlines())
        console.echo("".join(click.style(line, fg=_DIFF_COLOURS.get(line[:1])) + "\n" for line in lines))
    if found:
        out.status = DRIFT
        counts = {state: sum(state == other for _, other, _ in found) for state in ("changed", "missing", "orphaned")}
        tally = ", ".join(f"{count} {state}" for state, count in counts.items() if count)
        guard(layouts, refusals := Report(), may_restart=False)
        out.remarks.append(f"{tally}. 'mlmanifest render' {'would refuse:' if refusals.errors else 'updates them.'}")
        out.remarks += [f"{item.file}: {item.message}. Fix: {item.fix}" for item in refusals.diagnostics]
