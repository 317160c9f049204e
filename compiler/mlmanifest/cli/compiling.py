"""The start of every command that compiles: finding its outputs, locking them, and compiling each."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from mlmanifest.cli import console
from mlmanifest.cli.console import Console
from mlmanifest.pipeline import compile_paths
from mlmanifest.pipeline.load.git import WorkTree
from mlmanifest.pipeline.run import Compilation
from mlmanifest.project.outputs import Command, Output, Request, resolve

CompiledOutputs = list[tuple[Output, Compilation]]


@contextmanager
def opened(request: Request, command: Command, out: Console) -> Iterator[list[Output]]:
    """Yield the outputs of a request, once what a killed command left half done has been undone.

    A command that writes holds the lock until the block ends. A second one waits, and reads what the first left.
    """
    outputs = resolve(request, command, out.report)
    with ExitStack() as held:
        if outputs and (folder := outputs[0].project_folder or outputs[0].directory):
            from mlmanifest.project import transaction

            is_writing = command == "render" and outputs[0].directory is not None
            if is_writing or transaction.unfinished(outputs[0].exclude):
                held.enter_context(transaction.locked(folder))
                transaction.settle(outputs[0].exclude)
            if not is_writing:
                held.close()
        yield outputs


def compile_output(
    output: Output, out: Console, work_tree: Callable[[str], WorkTree] = WorkTree, *, may_cache: bool
) -> Compilation:
    cache = None
    if may_cache and output.is_worth_caching:
        from mlmanifest.pipeline.cache import cache_for

        cache = cache_for(output.paths, output.settings, output.directory)
    compilation = compile_paths(
        output.paths,
        output.settings,
        exclude=output.exclude,
        progress=console.progress,
        may_fork=True,
        cache=cache,
        directory=output.directory,
        work_tree=work_tree,
    )
    out.report.extend(compilation.result.diagnostics)
    return compilation


def compile_each(outputs: list[Output], out: Console, *, may_cache: bool) -> CompiledOutputs:
    """Compile each output, and return them all, even if some have errors."""
    work_tree = lru_cache(WorkTree)
    return [(output, compile_output(output, out, work_tree, may_cache=may_cache)) for output in outputs]


def compile_outputs(outputs: list[Output], out: Console, *, may_cache: bool) -> CompiledOutputs:
    """Compile each output. Return none if any fails, so that no directory is left behind the others."""
    compiled = compile_each(outputs, out, may_cache=may_cache)
    return [] if out.has_failed else compiled


@contextmanager
def compiled_for(request: Request, command: Command, out: Console) -> Iterator[CompiledOutputs]:
    """Yield the compiled outputs of a request, under the lock that its command needs."""
    with opened(request, command, out) as outputs:
        yield compile_outputs(outputs, out, may_cache=request.may_cache)
