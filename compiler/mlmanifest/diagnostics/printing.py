"""The printed forms of diagnostics: text, JSON and GitHub workflow commands."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from mlmanifest.diagnostics.repeats import grouped
from mlmanifest.diagnostics.report import Diagnostic, counted, listing, printable

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}
_MOST_PLACES = {"error": 20, "warning": 10, "note": 3}


def log_line(text: str) -> str:
    """Return the text as a printable line that is no command to GitHub's runner.

    The runner obeys `::` after any blanks, and `##[` anywhere.
    """
    if text.isprintable() and "::" not in text and "##[" not in text:
        return text
    return re.sub(r"^(\s*):(?=:)", r"\1?", "\t".join(map(printable, text.split("\t")))).replace("##[", "#?[")


def as_text(diagnostics: Sequence[Diagnostic]) -> str:
    """Return diagnostics as styled text, in which a finding of many files stands once.

    `click.echo` strips the styles where they are not wanted.
    """
    lines = []
    for item, *others in grouped(diagnostics):
        colour = _COLOURS[item.severity]
        place = click.style(log_line(f"{item.file}:{item.line}:{item.column}:"), bold=True)
        label = click.style(f"{item.severity} {item.code}:", fg=colour, bold=True)
        lines.append(f"{place} {label} {log_line(item.message)}")
        if item.excerpt:
            lines.append(f"{item.line:>5} | {log_line(item.excerpt)}")
            lines.append(f"{'':>5} | {' ' * item.caret}{click.style('^', fg=colour)}")
        lines.append(log_line(f"  fix: {item.fix}"))
        if others:
            lines.append(log_line(f"  also: {repeats_of(item, others)}"))
    return "".join(f"{line}\n" for line in lines)


def repeats_of(first: Diagnostic, others: Sequence[Diagnostic]) -> str:
    """Return the words that say how often a finding is repeated, and where."""
    is_same = all((item.message, item.fix) == (first.message, first.fix) for item in others)
    shown = others[: _MOST_PLACES[first.severity]]
    rest = ", ... (--format json lists all)" if len(shown) < len(others) else ""
    places = listing(f"{item.file}:{item.line}" for item in shown)
    return f"{'the same' if is_same else 'the like'} in {counted(len(others), 'more place')}: {places}{rest}"


def as_data(diagnostics: Sequence[Diagnostic]) -> list[dict[str, Any]]:
    return [{key: value for key, value in item._asdict().items() if key != "caret"} for item in diagnostics]


def as_github(diagnostics: Sequence[Diagnostic]) -> str:
    return "".join(
        workflow_command(
            "notice" if item.severity == "note" else item.severity,
            f"{item.message}\nfix: {item.fix}",
            file=item.file,
            line=str(item.line),
            col=str(item.column),
            title=item.code,
        )
        for item in diagnostics
    )


def workflow_command(level: str, message: str, **properties: str) -> str:
    def escape(text: str, special: str) -> str:
        return printable("".join(f"%{ord(char):02X}" if char in special else char for char in text))

    if "file" in properties:
        properties["file"] = _in_workspace(properties["file"])
    in_message = "%\r\n"
    fields = ",".join(f"{key}={escape(value, in_message + ':,')}" for key, value in properties.items())
    return f"::{level} {fields}::{escape(message, in_message)}\n"


def _in_workspace(file: str) -> str:
    """Return a file's path from the top of the checkout. GitHub looks for it there, wherever the command ran."""
    workspace = os.environ.get("GITHUB_WORKSPACE")
    if not workspace or file.startswith(("<", "--")):  # a stream or a flag
        return file
    root, path = Path(os.path.realpath(workspace)), Path(os.path.realpath(file))
    return path.relative_to(root).as_posix() if path.is_relative_to(root) else file


LINE_FORMATS: dict[str, Callable[[Sequence[Diagnostic]], str]] = {"text": as_text, "github": as_github}
