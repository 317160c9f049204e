"""The Python API. Bad input never raises: it comes back as diagnostics."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from mlmanifest.diagnostics import Diagnostic, Report
from mlmanifest.pipeline import Result, Settings, compile_paths
from mlmanifest.pipeline.emit.manifest import Manifest
from mlmanifest.pipeline.load.discovery import Input
from mlmanifest.pipeline.load.profiles import DEFAULT_PROFILE
from mlmanifest.pipeline.load.text import decode
from mlmanifest.pipeline.settings import option_block
from mlmanifest.pipeline.specs import specs_in

__all__ = ["Diagnostic", "Manifest", "Result", "render", "render_text"]

StrPath = str | os.PathLike[str]


def render(
    paths: StrPath | Iterable[StrPath],
    *,
    profile: StrPath = DEFAULT_PROFILE,
    target: str | None = None,
    namespace: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Result:
    """Compile files, charts and directories. `options` override the specs' own, as `--set` does."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    report = Report()
    with report.catching():
        return compile_paths(
            [os.fspath(path) for path in listed], _settings(profile, target, namespace, options)
        ).result
    return Result((), tuple(report.diagnostics))


def render_text(
    text: str | bytes,
    *,
    name: str = "job.yaml",
    profile: StrPath = DEFAULT_PROFILE,
    target: str | None = None,
    namespace: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Result:
    """Compile the content of one file. `name` stands for the file's name, in diagnostics too."""
    report = Report()
    with report.catching():
        data = text if isinstance(text, bytes) else text.encode("utf-8", "surrogatepass")
        specs = specs_in(decode(name, data), Input(name, False, True), report)
        if not report.errors:
            return compile_paths([], _settings(profile, target, namespace, options), given=specs).result
    return Result((), tuple(report.diagnostics))


def _settings(
    profile: StrPath, target: str | None, namespace: str | None, options: Mapping[str, Any] | None
) -> Settings:
    overrides = (option_block(dict(options), "<options>"),) if options else ()
    return Settings(os.fspath(profile), target, namespace, overrides)
