"""What has happened to a run: in the cluster by a dump, and in its directory by git."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from mlmanifest.diagnostics import InputError
from mlmanifest.kube.live import conditions_of
from mlmanifest.pipeline.load.git import located, run_git
from mlmanifest.pipeline.load.index import OUTPUT_INDEX, index_in
from mlmanifest.project.status.failures import failure_of
from mlmanifest.project.status.live_runs import LiveRun

_MOST_HAPPENINGS = 25
_IDLE_CONDITIONS = ("Created", "FailureTarget", "SuccessCriteriaMet", "QuotaReserved", "PodsReady", "Finished")


class Happening(NamedTuple):
    time: int
    text: str


def happenings(run: LiveRun) -> list[Happening]:
    """Return the newest things that the dump shows to have happened to a run, with the oldest first."""
    found = {text: time for time, text in _happenings(run) if time}
    return sorted((Happening(time, text) for text, time in found.items()), key=lambda it: it.time)[-_MOST_HAPPENINGS:]


def _happenings(run: LiveRun) -> Iterator[tuple[int | None, str]]:
    yield run.top.created, f"the {run.top.kind.name} was created"
    if run.members:
        yield run.members[0].pod.created, "the oldest pod that is left was created"
    for member in run.members:
        if (failure := failure_of(member)) and failure.container:
            who = member.title
            how = f"{failure.container.name} ended with {failure.exit.status} ({failure.exit.reason})"
            yield failure.exit.time, f"attempt {member.attempt + 1}, {who} on {member.pod.node}: {how}"
    for item in (*run.jobs, *run.admissions):
        for name, condition in conditions_of(item.status).items():
            if condition.holds and name not in _IDLE_CONDITIONS:
                yield condition.time, f"{name}: {condition.message}".removesuffix(": ")
    events = [*run.events, *(event for member in run.current for event in run.dump.events_of(member.pod))]
    for event in {event.reason: event for event in events if event.is_warning or "Preempt" in event.reason}.values():
        yield event.time, f"{event.reason}: {event.message}"


class Commit(NamedTuple):
    id: str
    date: str
    author: str
    subject: str


class PastRun(NamedTuple):
    """A run that a directory once had."""

    name: str
    directory: str
    specs: list[str]
    made: Commit
    left: Commit | None
    """The commit that took it out, or None if that is not committed yet."""


def past_run(name: str, directory: str) -> PastRun | None:
    """Return the newest run of a directory's history that has this name, with or without its hash."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9.-]*", name):
        return None
    with suppress(InputError):
        start, way = located(directory)
        pattern = f"^ +(name|mlmanifest.dev/run): {name.replace('.', '[.]')}(-[0-9a-f]{{8}})?$"
        flags = "--patch", "--unified=0", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--no-prefix"
        fields = "--format=%x00%H%x01%ad%x01%an%x01%s%x01", "--date=format:%Y-%m-%d %H:%M"
        log = run_git(start, "log", *flags, *fields, "--relative", "-G" + pattern, "--", f"{way}jobs")
        return _in_log(log.decode(errors="replace"), name, directory)
    return None


def _in_log(log: str, name: str, directory: str) -> PastRun | None:
    run, left = None, None
    line = rf"(?m)^([+-])(?:  name|    mlmanifest\.dev/run): ({re.escape(name)}(?:-[0-9a-f]{{8}})?)$"
    for entry in log.split("\0")[1:]:
        *fields, patch = entry.split("\1", 4)
        commit, by_file = Commit(*fields), re.split(r"(?m)^diff --git \S*?(jobs/\S+) .*", patch)
        for file, diff in zip(by_file[1::2], by_file[2::2], strict=True):
            changed = re.findall(line, diff)
            gone, added = ({found for sign, found in changed if sign == wanted} for wanted in "-+")
            if run is None and gone != added:  # the newest change names the run
                run = min(added - gone or gone - added)
            if run in gone - added:
                left = left or commit
            if run and run in added - gone:
                return PastRun(run, directory, _specs(file, commit, directory), commit, left)
    return None


def _specs(file: str, commit: Commit, directory: str) -> list[str]:
    with suppress(InputError):
        start, way = located(directory)
        index = index_in(run_git(start, "show", f"{commit.id}:./{way}{OUTPUT_INDEX}").decode(errors="replace"))
        root = os.path.realpath(directory)
        return sorted(os.path.relpath(os.path.join(root, spec)) for spec in index.owners.get(file, ()))
    return []
