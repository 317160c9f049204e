"""Problems in the user's input: where they are, what they are called, and how they print."""

from mlmanifest.diagnostics.advice import advice
from mlmanifest.diagnostics.codes import Code, Severity, with_families
from mlmanifest.diagnostics.report import (
    Diagnostic,
    InputError,
    Report,
    counted,
    listing,
    printable,
    some,
    suggestion,
    unknown_key_fix,
)
from mlmanifest.diagnostics.source import Position, Source, place_named

__all__ = [
    "Code",
    "Diagnostic",
    "InputError",
    "Position",
    "Report",
    "Severity",
    "Source",
    "advice",
    "counted",
    "listing",
    "place_named",
    "printable",
    "some",
    "suggestion",
    "unknown_key_fix",
    "with_families",
]
