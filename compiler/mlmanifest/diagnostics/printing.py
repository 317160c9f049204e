"""Diagnostics as text, JSON and GitHub workflow commands."""

from collections.abc import Callable, Sequence
from typing import Any

import click

from mlmanifest.diagnostics.report import Diagnostic

_COLOURS = {"error": "red", "warning": "yellow", "note": "cyan"}


def as_text(diagnostics: Sequence[Diagnostic]) -> str:
    """Styled text; `click.echo` strips the styles where they are not wanted."""
    lines = []
    for item in diagnostics:
        colour = _COLOURS[item.severity]
        place = click.style(f"{item.file}:{item.line}:{item.column}:", bold=True)
        label = click.style(f"{item.severity} {item.code}:", fg=colour, bold=True)
        lines.append(f"{place} {label} {item.message}")
        if item.excerpt:
            lines.append(f"{item.line:>5} | {item.excerpt}")
            lines.append(f"{'':>5} | {' ' * item.caret}{click.style('^', fg=colour)}")
        lines.append(f"  fix: {item.fix}")
    return "".join(f"{line}\n" for line in lines)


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
        return "".join(f"%{ord(char):02X}" if char in special else char for char in text)

    in_message = "%\r\n"
    fields = ",".join(f"{key}={escape(value, in_message + ':,')}" for key, value in properties.items())
    return f"::{level} {fields}::{escape(message, in_message)}\n"


LINE_FORMATS: dict[str, Callable[[Sequence[Diagnostic]], str]] = {"text": as_text, "github": as_github}
