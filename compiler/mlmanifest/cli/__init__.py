"""The command line: it parses flags, calls the library and prints."""

from mlmanifest.cli.commands import main

__all__ = ["main"]
