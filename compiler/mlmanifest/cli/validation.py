"""The work of the command `validate`."""

from mlmanifest.cli import console
from mlmanifest.cli.compiling import compile_each
from mlmanifest.cli.console import Console
from mlmanifest.project.outputs import Output, Request


def validate_outputs(outputs: list[Output], request: Request, out: Console) -> None:
    """Report the problems of each output. With `--adopt`, end with a line that says what was checked."""
    if not (request.adopt and outputs):
        compile_each(outputs, out, may_cache=request.may_cache)
        return
    from mlmanifest.checker import check_repository
    from mlmanifest.checker.tally import Tally

    if outputs[0].settings.is_file_by_file:
        tally, scope = check_repository(outputs[0].paths, outputs[0].settings, out.report, console.progress), ""
    else:
        tally, scope = Tally(), " Only the project's paths were read, as a render would read them."
        for _, compilation in compile_each(outputs, out, may_cache=request.may_cache):
            tally.add(Tally.of_compilation(compilation))
    out.data["checked"] = tally.data
    out.closing_line = tally.line + scope
