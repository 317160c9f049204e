"""The printing of `status` as a table, as the story of one run, and as data.

What a cluster says may hold a credential or command a terminal, so it all goes through `harmless`.
"""

import shlex
from collections import Counter
from typing import Any

import click

from mlmanifest.diagnostics import Position, listing, printable
from mlmanifest.diagnostics.credentials import redact
from mlmanifest.diagnostics.printing import log_line
from mlmanifest.kube import marks
from mlmanifest.kube.indexes import as_ranges
from mlmanifest.kube.live import number_in
from mlmanifest.kube.observed import PodLabels
from mlmanifest.kube.times import newest_in
from mlmanifest.project.status.history import Commit, PastRun, happenings
from mlmanifest.project.status.live_runs import Member
from mlmanifest.project.status.rows import Row

_COLUMNS = ("NAME", "STATE", "AGE", "QUEUE", "PODS", "GPUS", "ATTEMPTS", "WHY")
_LONGEST_WHY, _LONGEST_LINE = 80, 400


def harmless(text: str) -> str:
    """Return one line with its credentials starred, and with nothing that a terminal or a CI runner would obey."""
    return log_line(printable(redact(text)))[:_LONGEST_LINE]


def harmless_lines(text: str) -> list[str]:
    """Return the lines of a log, as `harmless` does. Of a line that a progress bar rewrote, the last version stays."""
    lines = redact(text.replace("\r\n", "\n"), by_name=True).rstrip().split("\n")
    return [log_line(printable(line.rpartition("\r")[2].expandtabs())) for line in lines] if text.strip() else []


def _duration(seconds: int) -> str:
    units = ((2 * 86400, 86400, "d"), (2 * 3600, 3600, "h"), (120, 60, "m"))
    return next((f"{seconds // size}{unit}" for least, size, unit in units if seconds >= least), f"{max(seconds, 0)}s")


def _age(row: Row) -> int | None:
    return row.live.dump.now - row.live.top.created if row.live and row.live.top.created else None


def _state(row: Row) -> str:
    return (
        "stuck"
        if row.needs_person and row.state in ("queued", "running", "waiting") and not _is_schedule(row)
        else row.state
    )


def _is_schedule(row: Row) -> bool:
    return bool(row.live and row.live.top.kind.is_schedule)


def _cells(row: Row, *, has_namespace: bool) -> list[str]:
    (pods, gpus), age, live = row.size, _age(row), row.live
    why = harmless(row.why)
    return [
        harmless(f"{row.namespace}/{row.name}".lstrip("/") if has_namespace else row.name),
        _state(row),
        "-" if age is None else _duration(age),
        harmless(row.queue) or "-",
        f"{live.ready if live else 0}/{pods}" if pods else "-",
        str(gpus or "-"),
        str((live and live.attempts) or "-"),
        why if len(why) <= _LONGEST_WHY else f"{why[: _LONGEST_WHY - 3]}...",
    ]


def as_table(rows: list[Row]) -> str:
    has_namespace = len({row.namespace for row in rows}) > 1
    table = [list(_COLUMNS), *(_cells(row, has_namespace=has_namespace) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    head, *body = ("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in table)
    lines = (click.style(line, fg="red") if row.needs_person else line for row, line in zip(rows, body, strict=True))
    counts = Counter(map(_state, rows))
    total = [f"Runs: {listing(f'{count} {state}' for state, count in counts.items())}."] if len(rows) > 1 else []
    return "".join(f"{line}\n" for line in (head, *lines, *total))


def as_story(row: Row) -> str:
    """Return what has happened to a run, which rank failed first, and its last words."""
    if row.live is None:
        return ""
    lines = [click.style(harmless(row.name), bold=True)]
    if row.trial:
        lines.append(harmless(f"  a trial of {row.label(marks.OWNER_LABEL)}"))
    lines += (
        f"  {_duration(row.live.dump.now - time):>4} ago  {harmless(text)}" for time, text in happenings(row.live)
    )
    if array := row.live.array:
        lines += [f"  Failed indexes: {as_ranges(array.failed)}"] if array.failed else []
        lines += (
            [f"  Indexes that have not succeeded: {as_ranges(array.unfinished)}"]
            if array.unfinished != array.failed
            else []
        )
    if (cause := row.cause) and (cause.first_failed is not None or (cause.member and cause.member.service)):
        who = cause.member.title if cause.member else f"rank {cause.first_failed}"
        place = f", in the pod {cause.member.pod.name} on the node {cause.member.pod.node}" if cause.member else ""
        status = "" if cause.exit_status is None else f", with exit code {cause.exit_status}"
        lines.append(harmless(f"  {who.capitalize()} failed{'' if array else ' first'}{place}{status}."))
    if cause and (words := harmless_lines(cause.last_words)):
        lines += ["  Its last words:", *(f"  | {line}" for line in words)]
    return "\n" + "".join(f"{line}\n" for line in lines)


def _commit(commit: Commit) -> str:
    return harmless(f"{commit.id[:10]}, {commit.date}, by {commit.author}: {commit.subject}")


def as_past(past: PastRun) -> str:
    lines = [f"{past.name} has left {past.directory}", f"  made by  {_commit(past.made)}"]
    lines.append(f"  left by  {_commit(past.left) if past.left else 'a change that is not committed'}")
    for spec in past.specs:
        lines.append(harmless(f"  its spec: git show {past.made.id[:10]}:{shlex.quote('./' + spec)}"))
    return "".join(f"{log_line(line)}\n" for line in lines)


def past_as_data(past: PastRun) -> dict[str, Any]:
    commits = {"made": past.made, "left": past.left}
    fields = {
        key: commit and dict(zip(commit._fields, map(harmless, commit), strict=True)) for key, commit in commits.items()
    }
    return {"name": past.name, "directory": past.directory, "specs": past.specs, **fields}


def _pod_as_data(member: Member, row: Row) -> dict[str, Any]:
    """Return a pod, with the container whose log tells most."""
    pod, cause = member.pod, row.cause
    own = (item for item in pod.containers if cause and cause.member == member and item.name == cause.container)
    container = next(own, pod.main)
    return {
        "name": pod.name,
        "uid": pod.uid,
        "rank": None if member.service else member.rank,
        "service": member.service,
        "index": number_in(pod.labels.get(PodLabels().index_label)) if member.service else None,
        "node": pod.node or None,
        "container": container and container.name,
        "restarts": container.restarts if container else 0,
        "hasLog": bool(container and (container.is_running or container.exit)),
    }


def as_data(row: Row, at: Position | None, *, is_detailed: bool) -> dict[str, Any]:
    """Return a row for JSON. Only one that `is_detailed` has its pods, its history and its last words."""
    live, cause, (pods, gpus) = row.live, row.cause, row.size
    data: dict[str, Any] = {
        "name": row.name,
        "job": row.job,
        "namespace": row.namespace,
        "kind": live and live.top.kind.name,
        "state": row.state,
        "reason": cause and cause.reason,
        "message": harmless(cause.message if cause else row.why),
        "rank": cause.first_failed if cause else None,
        "needsPerson": row.needs_person,
        "age": _age(row),
        "ended": live.dump.now - (newest_in(live.top.status) or 0)
        if live and row.state in ("finished", "failed")
        else None,
        "queue": row.queue or None,
        "readyPods": live.ready if live else 0,
        "wantedPods": pods,
        "gpus": gpus,
        "attempts": live.attempts if live else 0,
        "trial": row.trial or None,
        "owner": row.label(marks.OWNER_LABEL) or None,
    }
    if array := live and live.array:
        data["array"] = {
            "count": array.size,
            "failedIndexes": as_ranges(array.failed),
            "unfinishedIndexes": as_ranges(array.unfinished),
        }
    if cause and at:
        source, offset = at.source.origin(at.offset)
        data |= {"file": source.name, "line": source.line_and_column(offset)[0]}
    if live and is_detailed:
        speaker = (cause.member if cause and cause.container else None) or live.speaker
        members = [*live.current, *([speaker] if speaker and speaker not in live.current else [])]
        data |= {
            "node": cause.member.pod.node or None if cause and cause.member else None,
            "exitCode": cause.exit_status if cause else None,
            "lastWords": "\n".join(harmless_lines(cause.last_words)) if cause else "",
            "history": [{"age": live.dump.now - time, "text": harmless(text)} for time, text in happenings(live)],
            "pods": [_pod_as_data(member, row) for member in members],
            "logPod": speaker and speaker.pod.name,
        }
    return data
