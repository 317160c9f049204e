"""The schemas that a project keeps for its editors, which follow its profiles."""

from collections.abc import Iterable
from pathlib import Path

from mlmanifest.diagnostics import Code, Report, place_named
from mlmanifest.pipeline.load.text import read_source
from mlmanifest.pipeline.run import Compilation
from mlmanifest.pipeline.schemas.editor import MARK, editor_schema
from mlmanifest.project.outputs import Output


def stale_schemas(compiled: Iterable[tuple[Output, Compilation]], report: Report) -> dict[str, bytes]:
    """Return the new content of each schema file that is missing or out of date. Another's file is reported."""
    stale = {}
    for output, compilation in compiled:
        if not (path := output.editor_schema):
            continue
        old = read_source(path).text if Path(path).exists() else ""
        new = editor_schema("experiment", compilation.profile)
        if old and MARK not in old:
            message = "editorSchema names this file, but mlmanifest did not write it"
            report.add(Code.FOREIGN_FILE, place_named(path), message, "delete it, or name another in the project file")
        elif old != new:
            stale[path] = new.encode()
    return stale
