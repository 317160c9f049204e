"""The check for options that applied to nothing, which can be known only after every job was read."""

from collections.abc import Sequence
from typing import NamedTuple

from mlmanifest.diagnostics import Code, Report, suggestion
from mlmanifest.kube.schedules import is_ever_due
from mlmanifest.model.options import Options
from mlmanifest.model.retirement import record_in


class OptionUses(NamedTuple):
    """The formats, roles, parameters and jobs that one or more specs turned out to have, for an option to apply to."""

    families: set[str]
    roles: set[str]
    parameters: set[str]
    stems: set[str]
    entries: set[str]
    """The entries of `done` and `dropped` that name one of the jobs."""
    unread_jobs: set[str]
    """The names of the jobs that `tasks` leaves unread."""
    has_jobs: bool
    has_queued_servers: bool = False

    @staticmethod
    def joined(parts: Sequence["OptionUses"]) -> "OptionUses":
        if len(parts) == 1:
            return parts[0]
        return OptionUses(
            {name for part in parts for name in part.families},
            {name for part in parts for name in part.roles},
            {name for part in parts for name in part.parameters},
            {name for part in parts for name in part.stems},
            {name for part in parts for name in part.entries},
            {name for part in parts for name in part.unread_jobs},
            any(part.has_jobs for part in parts),
            any(part.has_queued_servers for part in parts),
        )

    def has_job_for(self, entry: str) -> bool:
        """Return whether an entry of `done` or `dropped` names a job, even one that is not read."""
        record = record_in(entry)
        if entry in self.entries or entry in self.stems or (record and record.stem in self.stems):
            return True
        return any(f"{entry}-".startswith(f"{name}-") for name in self.unread_jobs)


def report_idle_options(options: Options, uses: OptionUses, report: Report) -> None:
    """Report options that met no format that takes them, no job, no role of their name, or no placeholder."""
    for option in Options.declared:
        if option.key not in options.values:
            continue
        at = options.values.key_at(option.key)
        if option.formats and uses.families.isdisjoint(option.formats):
            report.add(Code.OPTION_CONFLICT, at, f"{option.key} does not apply to this format", "remove it")
        elif uses.families == {""} and not uses.has_jobs and option is not Options.ignore:
            message = f"{option.key} has no effect, as this object passes through as it is"
            report.add(Code.NO_EFFECT, at, message, "move the block to the document of the job")
        elif option.needs_job and not uses.has_jobs and not _is_meant_without_jobs(option.key, options, uses):
            message = f"{option.key} applies only to jobs; a service starts at once, and runs until it is removed"
            report.add(Code.NO_EFFECT, at, message, "remove it")
    if options.schedule and not is_ever_due(options.schedule):
        message = "no month of this schedule has such a day, so it never starts the job"
        fix = "the fields are minute, hour, day, month and weekday"
        report.add(Code.NO_EFFECT, options.where(Options.schedule), message, fix)
    if options.time_zone and not options.schedule:
        report.add(
            Code.NO_EFFECT, options.where(Options.time_zone), "timeZone has no effect without schedule", "add schedule"
        )
    if options.tasks == [] and "steps" in uses.families:
        message = "tasks is empty, so every step leaves the output, and is killed if it is still running"
        fix = "remove it, and end the runs with mlmanifest cancel or mlmanifest retire"
        report.add(Code.NO_STEP_CHOSEN, options.values.key_at(Options.tasks.key), message, fix)
    known = {name.lower() for name in uses.roles}
    for name in options.roles:
        if name.lower() not in known:
            report.add(
                Code.UNDEFINED_NAME,
                options.roles.key_at(name),
                f"there is no role '{name}'",
                suggestion(name, uses.roles),
            )
    for given, code, effect in (
        (options.params, Code.NO_EFFECT, ""),
        (options.sweep, Code.PARAMETER, ", so the sweep's jobs are all the same"),
    ):
        for name in given.keys() - uses.parameters:
            fix = f"write {{{{{name}}}}} in a command or env value, or remove it"
            report.add(code, given.key_at(name), f"nothing uses the parameter '{name}'{effect}", fix)


def _is_meant_without_jobs(key: str, options: Options, uses: OptionUses) -> bool:
    if key in Options.retiring_keys:
        return bool(uses.unread_jobs) or not options.values[key]
    return uses.has_queued_servers and key in (Options.queue.key, Options.priority.key)
