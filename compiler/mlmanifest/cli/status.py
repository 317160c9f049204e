"""The work of the command `status`."""

from collections.abc import Sequence
from typing import NamedTuple

from mlmanifest.cli import console
from mlmanifest.cli.compiling import CompiledOutputs, compile_output
from mlmanifest.cli.console import Console
from mlmanifest.cli.tracing import places_in
from mlmanifest.diagnostics import Code, Position, counted, place_named, some, suggestion
from mlmanifest.kube.demand import Devices
from mlmanifest.pipeline.emit.places import position_of
from mlmanifest.project.outputs import Output
from mlmanifest.project.queues import printing as queue_printing
from mlmanifest.project.status import fetching, printing
from mlmanifest.project.status.diagnosis import lacking
from mlmanifest.project.status.dump import Dump, read_dump
from mlmanifest.project.status.history import PastRun, past_run
from mlmanifest.project.status.queues import queues_of
from mlmanifest.project.status.rows import Asked, Row, asked_for, rows_of
from mlmanifest.quotas.objects import LISTED

_MOST_STORIES = 10


class StatusRequest(NamedTuple):
    words: Sequence[str]
    dump: str | None
    namespace: str | None
    shows_all: bool
    may_cache: bool


def show_status(request: StatusRequest, outputs: list[Output], out: Console) -> None:
    dump = read_dump(request.dump, "mlmanifest status") if request.dump else Dump("status")
    quiet = Console()  # what is wrong with a spec is for validate to say
    compiled = [(output, compile_output(output, quiet, may_cache=request.may_cache)) for output in outputs]
    if quiet.report.errors:
        out.remarks.append(
            "Some specs have errors, so runs or their lines may be missing here. Run mlmanifest validate."
        )
    by_output = [list(asked_for(compilation)) for _, compilation in compiled]
    asked = [item for own in by_output for item in own]
    rows = rows_of(dump, asked, _expected(by_output), compiled[0][1].devices if compiled else Devices())
    rows = [row for row in rows if request.namespace in (None, row.namespace) or not row.namespace]
    resources = fetching.resources_for({name for item in asked for name in item.resources} or fetching.WITH_PODS)
    namespaces = {request.namespace} if request.namespace else _namespaces_of(asked, compiled)
    command = fetching.dump_command(
        [*resources, *(kind.resource for kind in LISTED)], namespaces or {row.namespace for row in rows}
    )
    shown, past = _chosen(request, rows, compiled, out)
    places = _places(shown, compiled)
    _report_causes(shown, places, out)
    _report_gaps(shown, dump, command, out)
    queues = queues_of(shown, dump, compiled[0][1] if compiled else None)
    out.data |= {"dumpCommand": command, "dump": {"resources": resources, "namespaces": sorted(namespaces)}}
    if out.style == "json":
        detailed = bool(request.words)
        out.data["runs"] = [
            printing.as_data(row, at, is_detailed=detailed) for row, at in zip(shown, places, strict=True)
        ]
        out.data["queues"] = list(map(queue_printing.view_as_data, queues))
        out.data["pastRuns"] = list(map(printing.past_as_data, past))
    else:
        stories = map(printing.as_story, shown[:_MOST_STORIES] if request.words else ())
        table = printing.as_table(shown) if shown else "" if request.words else "There is no run to show.\n"
        of_queues = (f"{line}\n" for line in queue_printing.as_lines(queues, printing.harmless))
        console.echo("".join([table, *of_queues, *stories, *map(printing.as_past, past)]))


def _namespaces_of(asked: list[Asked], compiled: CompiledOutputs) -> set[str]:
    """Return the namespaces to look in. A retired run may be at work, and an empty project may have trials."""
    defaults = (
        output.settings.namespace or (done.profile and done.profile.values.get("namespace"))
        for output, done in compiled
    )
    return {item.namespace for item in asked} or set(filter(None, defaults))


def _expected(by_output: list[list[Asked]]) -> list[Asked]:
    """Return the runs that the dump's cluster should have. Of several outputs, those are the ones that all have."""
    names = [{(item.namespace, item.name) for item in own} for own in by_output]
    return [item for own in by_output[:1] for item in own if all((item.namespace, item.name) in it for it in names)]


def _chosen(
    request: StatusRequest, rows: list[Row], compiled: CompiledOutputs, out: Console
) -> tuple[list[Row], list[PastRun]]:
    """Return the rows to show, and the runs that were asked for and have left their directories."""
    if not request.words:
        own = [row for row in rows if row.is_ours or request.shows_all or not compiled]
        if others := len(rows) - len(own):
            out.remarks.append(f"The dump has {counted(others, 'other job')}, which --all shows.")
        return own, []
    past: list[PastRun] = []
    # Where a job has no run in the cluster, its name stands for its trials too.
    idle = [word for word in request.words if not any(row.live and row.answers_to(word) for row in rows)]
    trials = [row for row in rows if row.trial and row.asked and row.asked.job in idle]
    for word in request.words:
        found = [row for row in rows if row.answers_to(word)]
        if not any(row.is_current or row.trial for row in found):
            directories = filter(None, (output.directory for output, _ in compiled))
            history = list(filter(None, (past_run(word.rpartition("/")[2], directory) for directory in directories)))
            past += history
            if not (found or history):
                names = {row.job for row in rows}
                fix = suggestion(word, names) if 0 < len(names) < 20 else "mlmanifest status lists the runs"
                fix += "; a shallow clone lacks older runs" if compiled else ""
                out.report.add(Code.NO_SUCH_RUN, place_named("status", word), f"there is no run '{word}'", fix)
    return [row for row in rows if any(map(row.answers_to, request.words)) or row in trials], past


def _places(rows: list[Row], compiled: CompiledOutputs) -> list[Position | None]:
    """Return the line to blame for each row, where it has a cause and its spec is known."""
    known = places_in(compiled, ((row.asked.path, row.asked.job) for row in rows if row.cause and row.asked))

    def place(row: Row) -> Position | None:
        roles = known.get((row.asked.path, row.asked.job)) if row.asked else None
        if not (row.cause and roles):
            return None
        own = roles.get(row.cause.member.role if row.cause.member else "", {})
        return position_of([own, *roles.values()], row.cause.topics)

    return list(map(place, rows))


def _report_causes(rows: list[Row], places: list[Position | None], out: Console) -> None:
    """Report each cause at its line. In text, runs that share a cause and a line are told of once."""
    groups: dict[object, list[tuple[Row, Position]]] = {}
    for row, found in zip(rows, places, strict=True):
        if row.cause and row.cause.fix:
            at = found or place_named(printing.harmless(row.name))
            key = (row.cause.brief, str(found), row.cause.topics, row.caveat) if out.style != "json" else id(row)
            groups.setdefault(key, []).append((row, at))
    for group in groups.values():
        (row, at), causes = group[0], {row.cause.message for row, _ in group if row.cause}
        assert row.cause
        message = row.cause.message if len(causes) == 1 else row.cause.brief
        out.report.add(row.cause.code, at, f"{some(row.name for row, _ in group)}{row.caveat}: {message}", row.fix)


def _report_gaps(rows: list[Row], dump: Dump, command: str, out: Console) -> None:
    """Say what the dump does not show, and how to get the rest."""
    gaps = {row.name: lacking(row.live, row.cause) if row.live else [] for row in rows}
    gaps = {name: own for name, own in gaps.items() if own} | {
        row.name: ["jobs"] for row in rows if row.state == "unknown"
    }
    if not rows and not any(resource in fetching.WITH_PODS for resource, _ in dump.covered):
        out.remarks.append(f"The dump lists no job. To get them, add --live live.json after: {command}")
    if gaps:
        what = " and ".join(sorted({word for own in gaps.values() for word in own}))
        message = f"the dump lacks the {what} that would say more of {some(gaps)}"
        at = place_named(dump.name)
        out.report.add(Code.CAUSE_UNKNOWN, at, message, "use kubectl mlm status, or make a dump with the command below")
        out.remarks.append(f"To get it all, add --live live.json after: {command}")
