"""The flags that `render`, `check`, `validate` and `plan` share."""

from collections.abc import Callable
from typing import Any

import click
from click.shell_completion import CompletionItem

from mlmanifest.pipeline.load.profiles import BUILT_IN
from mlmanifest.pipeline.settings import option_block, parse_assignment
from mlmanifest.pipeline.targets.table import TARGETS
from mlmanifest.project.outputs import Request

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def _complete_profile(context: click.Context, parameter: click.Parameter, text: str) -> list[CompletionItem]:
    return [CompletionItem(name) for name in BUILT_IN if name.startswith(text)] or [CompletionItem(text, type="file")]


profile_flag = click.option(
    "--profile",
    metavar="NAME|FILE",
    shell_complete=_complete_profile,
    help=f"The cluster: a file, or {', '.join(BUILT_IN)}.",
)
cache_flag = click.option("--no-cache", is_flag=True, help="Compile every spec, and neither read nor write the cache.")


def compiling(*extra_formats: str) -> Decorator:
    flags = [
        click.argument("paths", nargs=-1, type=click.Path(allow_dash=True, readable=False), metavar="[PATH]..."),
        profile_flag,
        click.option("--target", type=click.Choice(list(TARGETS)), help="The kinds to emit. Overrides the profile's."),
        click.option("-n", "--namespace", metavar="NS", help="Overrides the specs' and the profile's."),
        click.option("--task", "tasks", metavar="NAME", multiple=True, help="An MLApp task to emit. Repeatable."),
        click.option(
            "--set",
            "assignments",
            metavar="OPTION.PATH=VALUE",
            multiple=True,
            help="Set an option, or a key of an Experiment. Repeatable.",
        ),
        click.option("--adopt", is_flag=True, help="Read Jobs, JobSets, TrainJobs, RayJobs and their like as specs."),
        cache_flag,
        reporting(*extra_formats),
    ]
    return all_of(flags)


def reporting(*extra_formats: str) -> Decorator:
    """Return a decorator that adds `--project`, `--strict` and `--format`."""
    flags: list[Decorator] = [
        click.option(
            "--project", type=click.Path(dir_okay=False), help="The project file, if not the nearest mlmanifest.yaml."
        ),
        click.option("--strict", is_flag=True, help="Warnings fail the run."),
        click.option(
            "--format",
            "style",
            type=click.Choice(["text", "json", "github", *extra_formats]),
            default="text",
            help="How to report.",
        ),
    ]
    return all_of(flags)


def all_of(flags: list[Decorator]) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for flag in reversed(flags):
            command = flag(command)
        return command

    return decorate


def directory_flag(help_text: str) -> Decorator:
    return click.option("-o", "--output", "directory", type=click.Path(file_okay=False), metavar="DIR", help=help_text)


live_flag = click.option(
    "--live",
    "dumps",
    metavar="[DIR=]FILE",
    multiple=True,
    help="What kubectl get -o json or yaml printed, or - for standard input. Repeat it as DIR=FILE for each cluster.",
)


def request_of(flags: dict[str, Any]) -> Request:
    overrides = [parse_assignment(text) for text in flags["assignments"]]
    if flags["tasks"]:
        overrides.append(option_block({"tasks": flags["tasks"]}, "--task"))
    fields: dict[str, Any] = {
        name: flags.get(name) for name in ("directory", "project", "profile", "target", "namespace")
    }
    return Request(
        flags["paths"], overrides=tuple(overrides), adopt=flags["adopt"], may_cache=not flags["no_cache"], **fields
    )
