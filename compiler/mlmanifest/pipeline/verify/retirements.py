"""The checks of `done`, `dropped` and `reruns`: entries that name no job, and edits that start nothing."""

from collections.abc import Callable, Collection, Iterator, Sequence
from difflib import get_close_matches

from mlmanifest.diagnostics import Code, Position, Report, counted, place_named, some, suggestion
from mlmanifest.documents.nodes import Seq
from mlmanifest.model.options import Options
from mlmanifest.model.retirement import record_in
from mlmanifest.pipeline.emit.summary import RunSummary
from mlmanifest.pipeline.verify.idle_options import OptionUses


def _entries(options: Options) -> Iterator[tuple[str, Position]]:
    for written in options.blocks:
        for entries in map(written.get, Options.retiring_keys):
            if isinstance(entries, Seq):
                yield from zip(entries, entries.items_at, strict=True)


def report_lost_entries(
    options: Options, uses: OptionUses, would_start: Callable[[str], Sequence[str]], report: Report
) -> None:
    """Report each entry that names no job.

    `would_start` gives, for such an entry, the new jobs that may be its job under another name. Those are refused.
    """
    listed = {entry for entry, _ in _entries(options)}
    free = uses.stems - listed - {record.stem for record in map(record_in, listed) if record}
    for entry, at in _entries(options):
        if uses.has_job_for(entry):
            continue
        record = record_in(entry)
        stem = record.stem if record else entry
        if starting := would_start(entry):
            # Among several, the most alike name is often that of another run, which would then start.
            new = starting[0] if len(starting) == 1 else "NEW-NAME"
            message = f"there is no job '{stem}' any more, and {some(starting)} would start"
            fix = (
                f"if it was renamed and is to stay retired, write {new}{entry[-9:] if record else ''}; else remove this"
            )
            report.add(Code.RETIRED_JOB_LOST, at, message, fix)
        else:
            message = f"there is no job '{stem}', so this entry stops nothing"
            report.add(Code.NOT_A_JOB, at, message, "remove it" if record else _fix(stem, uses.stems, free))
    for stem in options.reruns:
        if stem not in uses.stems and not stem.startswith(tuple(uses.unread_jobs)):
            message = f"there is no job '{stem}', so this entry runs nothing again"
            whole = record_in(stem)
            fix = f"write {whole.stem}, with no hash" if whole and whole.stem in uses.stems else "remove it"
            report.add(Code.NOT_A_JOB, options.reruns.key_at(stem), message, fix)


def _fix(name: str, stems: set[str], free: set[str]) -> str:
    """Return the fix for an entry that names no job.

    A slip for a job that is listed must not be mended into the next most alike, which may be running.
    """
    meant = get_close_matches(name.lower()[:100], stems, n=1, cutoff=0.7)
    if meant and meant[0] not in free:
        return f"remove it; {meant[0]} is listed already"
    return suggestion(name, free)


def edit_notice(edited: Collection[RunSummary]) -> tuple[str, str]:
    """Return the message that these retired jobs were edited, and the way to run them."""
    stems = sorted({run.listed_stem for run in edited})
    needed = {run.retirement and run.retirement.stranded_by for run in edited}
    if None not in needed:
        message = f"nothing starts for {some(stems)}, which needs the dropped {some(map(str, needed))}"
        return f"{message} (`when: ended` would not)", "mlmanifest rerun, with the first step that is dropped"
    if len(stems) == 1:
        return f"{stems[0]} is retired, so its edit starts nothing", f"mlmanifest rerun {stems[0]}"
    message = f"{counted(len(stems), 'edited job')} are retired, so nothing starts: {some(stems)}"
    return message, "mlmanifest rerun JOB"


def report_edits(edited: Collection[RunSummary], otherwise: str, report: Report) -> None:
    """Warn once that these retired jobs were edited. `otherwise` says how to accept that."""
    if edited:
        message, command = edit_notice(edited)
        at = place_named(min(run.spec.at.source.name for run in edited))
        report.add(Code.RETIRED_JOB_EDITED, at, message, f"to run again, use: {command}; {otherwise}")
