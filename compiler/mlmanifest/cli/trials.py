"""The flags that make a trial, which `render --trial` and `kubectl mlm try` share, and the trial's owner."""

import getpass
import os
from contextlib import suppress

import click

from mlmanifest.cli.flags import all_of
from mlmanifest.diagnostics import InputError
from mlmanifest.kube.names import is_dns_label
from mlmanifest.pipeline.load.git import run_git

_LONGEST_NAME = 30

choosing_flags = all_of(
    [
        click.option("--job", metavar="JOB", help="The job to try, if the spec has a sweep or steps."),
        click.option(
            "--code",
            "checkout",
            type=click.Path(exists=True, file_okay=False),
            metavar="DIR",
            help="Your clone of the job's code, whose edits the trial gets, if it is not the one around here.",
        ),
    ]
)


def checked_name(context: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    if name is not None and not (is_dns_label(name) and len(name) <= _LONGEST_NAME):
        raise click.BadParameter(
            f"Use up to {_LONGEST_NAME} lower-case letters, digits and hyphens, such as small-batch."
        )
    return name


def owner() -> str:
    """Return who starts a trial. git's address comes before the login, which many share in a container."""
    with suppress(InputError):
        return (
            os.environ.get("MLMANIFEST_OWNER") or run_git(".", "config", "user.email").decode(errors="replace").strip()
        )
    with suppress(OSError, KeyError):
        return getpass.getuser()
    return "unknown"
