"""Finding the lines of specs to blame for what a dump shows."""

from collections.abc import Iterable

from mlmanifest.cli.compiling import CompiledOutputs, compile_output
from mlmanifest.cli.console import Console
from mlmanifest.pipeline.emit.places import Places


def places_in(compiled: CompiledOutputs, wanted: Iterable[tuple[str, str]]) -> dict[tuple[str, str], Places]:
    """Return the positions in some jobs, each of which is given by the path of its spec and its name without a hash.

    Only their specs are compiled again, with what it takes to trace a pod's fields to their lines.
    """
    wanted, known = set(wanted), dict[tuple[str, str], Places]()
    for output, compilation in compiled:
        if paths := frozenset(path for path, _ in wanted - known.keys()) & set(compilation.result.inputs):
            traced = output._replace(settings=output.settings._replace(traced=paths))
            known |= compile_output(traced, Console(), may_cache=False).places
    return known
