"""The commands `retire`, `cancel` and `rerun`, with the flags that they share."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from mlmanifest.cli.compiling import compile_outputs, opened
from mlmanifest.cli.console import Console
from mlmanifest.cli.flags import Decorator, all_of, cache_flag, live_flag, reporting
from mlmanifest.diagnostics import Code, InputError, place_named
from mlmanifest.kube.indexes import indexes_in
from mlmanifest.kube.status import RunState
from mlmanifest.kube.value_formats import seconds
from mlmanifest.project.outputs import Request, find_project


def _age(context: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if text.isdigit() or not (age := seconds(text)):
        raise click.BadParameter("Write a length of time with its unit, such as 7d, 12h or 90m.")
    return age


def _indexes(context: click.Context, parameter: click.Parameter, text: str | None) -> list[int]:
    if not (indexes := indexes_in(text or "")) and text is not None:
        raise click.BadParameter("Write indexes and ranges of them, such as 3,7-9.")
    return indexes or []


_older_than_flag = click.option(
    "--older-than",
    "least_age",
    metavar="AGE",
    callback=_age,
    help="Only runs that ended this long before the newest time in the dump, such as 7d.",
)


def _marking(force_help: str) -> Decorator:
    jobs, force = (
        click.argument("jobs", nargs=-1, metavar="[JOB]..."),
        click.option("--force", is_flag=True, help=force_help),
    )
    return all_of([jobs, live_flag, force, cache_flag, reporting()])


@click.command()
@click.option("--finished", is_flag=True, help="Retire the jobs that --live shows as finished.")
@click.option("--failed", is_flag=True, help="Drop the jobs that --live shows as failed, and the steps after them.")
@_older_than_flag
@_marking("Retire a run although it has not ended, or a step may still wait for it.")
def retire(**flags: Any) -> None:
    """Record in their specs that runs have ended, and take them out of the project's directories.

    A JOB is a name with or without its hash, or a pattern such as 'sft-*'. A run counts as a success unless --live
    shows that it failed. The next sync deletes it, with its logs.
    """
    _mark("retire", "--finished or --failed", **flags)


@click.command()
@_marking("Cancel a run although --live shows that it has succeeded.")
def cancel(**flags: Any) -> None:
    """End runs that have not succeeded, with the steps that need them.

    A JOB is a name with or without its hash, or a pattern such as 'sft-*'. The next sync kills it.
    """
    _mark("cancel", "", **flags)


@click.command()
@click.option(
    "--failed",
    is_flag=True,
    help="Run again the jobs that --live shows as failed. Of an array, only the indexes that have not succeeded.",
)
@click.option("--indexes", metavar="LIST", callback=_indexes, help="Of an array, only these indexes, such as 3,7-9.")
@_older_than_flag
@_marking("Start a step although this directory has no trace of the run before it, or leave out failed indexes.")
def rerun(**flags: Any) -> None:
    """Run jobs again under new names, with the steps after them and no others.

    A JOB is a name with or without its hash, or a pattern such as 'sft-*'. It may be running, failed, done or dropped.
    The next sync kills the run that it replaces.
    """
    _mark("rerun", "--failed", **flags)


def _mark(
    command: str,
    choosers: str,
    *,
    jobs: tuple[str, ...],
    dumps: tuple[str, ...],
    force: bool,
    no_cache: bool,
    project: str | None,
    strict: bool,
    style: str,
    finished: bool = False,
    failed: bool = False,
    least_age: int | None = None,
    indexes: Sequence[int] = (),
) -> None:
    """Run one of the three commands. `choosers` names its flags by which a dump chooses the jobs."""
    from mlmanifest.cli.marks import MarkRequest, mark_jobs

    wanted: dict[RunState, bool] = {"finished": finished, "failed": failed}
    states = {state for state, is_wanted in wanted.items() if is_wanted}
    if not (jobs or states) or (states and not dumps):
        raise click.UsageError(
            f"Give either the names of jobs, or {choosers} with --live FILE." if choosers else "Give the names of jobs."
        )
    if least_age is not None and not states:
        raise click.UsageError(f"--older-than needs {choosers}.")
    with Console(style, is_strict=strict, owns_stdout=True).running() as out:
        if not (project := project or find_project(".")):
            fix = "use --project; or write the option done, dropped or reruns by hand"
            raise InputError(
                Code.USAGE, place_named("mlmanifest"), f"{command} needs a project file, and none was found", fix
            )
        with opened(Request(project=project), "render", out) as outputs:
            request = MarkRequest(command, jobs, dumps, states, least_age, force, indexes)
            if outputs:
                mark_jobs(request, partial(compile_outputs, outputs, may_cache=not no_cache), out)
