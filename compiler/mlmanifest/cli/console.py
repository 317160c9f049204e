"""The output of a command, and its exit status."""

import io
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn, TypeVar

import click

from mlmanifest.diagnostics import InputError, Report, printing
from mlmanifest.diagnostics.credentials import redact

FINE, DRIFT, BAD_INPUT, INTERNAL_ERROR, INTERRUPTED = 0, 1, 2, 3, 130
_LONG_RUN = 500
_ERASE_LAST_LINE = "\x1b[A\x1b[2K"

T = TypeVar("T")


def echo(text: str, *, err: bool = False) -> None:
    """Print styled text for a person, in whatever encoding the terminal has."""
    encoding = getattr(sys.stderr if err else sys.stdout, "encoding", None) or "utf-8"
    colour = False if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" else None
    click.echo(text.encode(encoding, "replace").decode(encoding), nl=False, err=err, color=colour)


def write_data(text: str) -> None:
    """Print output for a program, in UTF-8 whatever the locale."""
    sys.stdout.buffer.write(text.encode("utf-8", "surrogateescape"))
    sys.stdout.buffer.flush()


def progress(items: Iterable[T], count: int, label: str) -> Iterator[T]:
    if count < _LONG_RUN or not sys.stderr.isatty():
        yield from items
        return
    with click.progressbar(items, length=count, label=label, file=sys.stderr, update_min_steps=count // 100) as bar:
        yield from bar
    echo(_ERASE_LAST_LINE, err=True)


class Console:
    def __init__(self, style: str = "text", *, is_strict: bool = False, owns_stdout: bool = False) -> None:
        """Start a command's report. One that `owns_stdout` prints no manifests there, so its JSON can go there."""
        self.style, self.is_strict, self.owns_stdout = style, is_strict, owns_stdout
        self.report = Report()
        self.status = FINE
        self.data: dict[str, Any] = {}
        """The fields that a command adds to the JSON report."""
        self.remarks: list[str] = []
        self.closing_line = ""
        """The line that follows all remarks, if the command has one."""

    @property
    def has_failed(self) -> bool:
        return bool(self.report.errors) or (
            self.is_strict and any(item.severity == "warning" for item in self.report.diagnostics)
        )

    @contextmanager
    def running(self) -> Iterator["Console"]:
        with self.report.catching():
            yield self
        self.finish()

    def finish(self) -> NoReturn:
        diagnostics, status = self.report.diagnostics, BAD_INPUT if self.has_failed else self.status
        if self.style == "json":
            document = {"ok": status == FINE, "diagnostics": printing.as_data(diagnostics), **self.data}
            echo(json.dumps(document, indent=2) + "\n", err=not self.owns_stdout)
        else:
            if self.has_failed and not self.report.errors:
                self.remarks.append("With --strict, the warnings above fail the run.")
            echo(printing.LINE_FORMATS.get(self.style, printing.as_text)(diagnostics), err=True)
            remarks = filter(None, (*self.remarks, self.closing_line))
            echo("".join(f"{printing.log_line(remark)}\n" for remark in remarks), err=True)
        raise click.exceptions.Exit(status)


class Guarded(click.Command):
    def main(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Run a program to its exit status. A traceback is shown only on request."""
        try:
            status = super().main(*args, **{**kwargs, "standalone_mode": False}) or FINE
        except click.ClickException as error:
            shown = io.StringIO()
            error.show(shown)  # it may quote an argument
            echo("\n".join(map(printing.log_line, redact(shown.getvalue()).split("\n"))), err=True)
            status = BAD_INPUT
        except InputError as error:  # stdout refused the help or a JSON report
            report = Report()
            report.add(error.code, error.at, error.message, error.fix)
            echo(printing.as_text(report.diagnostics), err=True)
            status = BAD_INPUT
        except (click.Abort, KeyboardInterrupt):
            status = INTERRUPTED
        except Exception as error:
            if os.environ.get("MLMANIFEST_DEBUG"):
                sys.excepthook(type(error), error, error.__traceback__)
            kind = type(error).__name__  # its text could hold a value of the spec
            echo(f"mlmanifest: internal error ({kind}). This is a bug; MLMANIFEST_DEBUG=1 shows where.\n", err=True)
            status = INTERNAL_ERROR
        sys.exit(status)


class Program(Guarded, click.Group):
    pass
