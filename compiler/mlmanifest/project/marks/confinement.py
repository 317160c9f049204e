"""The proof that a command changes the runs that it was given, and nothing else in any directory."""

from collections.abc import Iterator, Sequence

from mlmanifest.diagnostics import Code, Report, place_named, some
from mlmanifest.project.directory.layout import Layout
from mlmanifest.project.directory.tree import is_manifest_file
from mlmanifest.project.guards.restarts import Transition
from mlmanifest.project.marks.intents import Intent
from mlmanifest.project.marks.jobs import Place, ProjectJob
from mlmanifest.project.marks.spec_files import SpecFiles, by_hand


def report_other_changes(
    intent: Intent,
    before: Sequence[Layout],
    transitions: Sequence[Transition],
    jobs: Sequence[ProjectJob],
    files: SpecFiles,
    report: Report,
) -> None:
    """Refuse a render that would do more or less than `intent` says.

    `before` are the layouts of the specs as they were. `transitions` and `jobs` are of the edited specs.
    """
    now = {job.key: job for job in jobs}
    leaving = {place for job in intent.jobs for place in job.held}
    starting = {place for job in (*intent.rerun, *intent.following) if job.key in now for place in now[job.key].places}
    if kept := [job for job in (*intent.rerun, *intent.following) if job.key in now and now[job.key].is_over]:
        message = f"{some(job.stem for job in kept)} is retired by a Defaults file or a template, which is not edited"
        report.add(Code.CANNOT_RETIRE, kept[0].summary.spec.at, message, "move that option into the spec itself")
        return
    unfit = [job.stem for job in (*intent.done, *intent.dropped) if not (job.key in now and now[job.key].is_over)]
    for unedited, transition in zip(before, transitions, strict=True):
        if not (layout := transition.layout).base.files:
            continue  # its first render has no run to replace, and is all new
        own = {layout.key_of(job.summary) for job in intent.jobs}
        others = {*_other_runs(transition, unedited, leaving, starting), *_other_objects(transition, unedited, own)}
        if unrendered := {file for file in others if _is_unrendered(file, unedited)}:
            specs = {layout.path_of(key) for file in unrendered for key in _owners(file, layout)}
            message = (
                f"an edit of {some(specs or unrendered)}, or of what that uses, is not rendered, and would go out too"
            )
            fix = "set it aside, as with git stash; or read mlmanifest plan, and render it first"
            fix += ". To mend one branch of a sweep, retire the others before the edit" if intent.rerun else ""
            report.add(Code.UNRENDERED_EDIT, place_named(layout.directory), message, fix)
            return
        unfit += others
    for holder in files.changed_holders() if unfit else ():
        message = f"the edit would not do just what was asked, but go wrong for {some(set(unfit))}"
        report.add(Code.CANNOT_RETIRE, holder.at, message, by_hand(holder.changes))


def _owners(file: str, layout: Layout) -> set[str]:
    return layout.owners.get(file) or layout.base.index.owners.get(file, set())


def _is_unrendered(file: str, unedited: Layout) -> bool:
    return unedited.files.get(file) != unedited.base.files.get(file)


def _other_runs(transition: Transition, unedited: Layout, leaving: set[Place], starting: set[Place]) -> Iterator[str]:
    """Yield the files of the runs that change, and that neither are among these nor wait for one that leaves."""
    layout, old, new = transition
    directory, gone = layout.directory, {name for _, _, name in leaving}
    for key in old.runs.keys() | new.runs.keys():
        was, run, place = old.runs.get(key), new.runs.get(key), (directory, *key[:2])
        if was and not run and place not in leaving:
            yield was.file
        elif run and place not in starting and not (was and was.objects == run.objects):
            # A step that waited for a run which leaves keeps its name, and waits for less.
            is_follower = was is not None and not gone.isdisjoint(run.after)
            if not is_follower or (_is_unrendered(run.file, unedited) and run.name in _names(unedited, run.file)):
                yield run.file


def _other_objects(transition: Transition, unedited: Layout, specs: set[str]) -> Iterator[str]:
    """Yield the changed files that hold no run, but for those that the command's own `specs` may change.

    A mended run may bring a claim with it, and a TensorBoard may follow a run to its new folder.
    """
    layout, old, new = transition
    with_runs = {run.file for state in (old, new) for run in state.runs.values()}
    for file in filter(is_manifest_file, (layout.base.files.keys() | layout.files.keys()) - with_runs):
        was, text = layout.base.files.get(file), layout.files.get(file)
        is_harmless = file.startswith("storage/") if was is None else text and not _is_unrendered(file, unedited)
        if was != text and not (is_harmless and specs & _owners(file, layout)):
            yield file


def _names(layout: Layout, file: str) -> set[str]:
    return {run.name for run in layout.state([file]).runs.values()}
