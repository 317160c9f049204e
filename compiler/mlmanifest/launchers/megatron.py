"""The check of Megatron's parallel sizes. Its scripts are one rank each, and start no others."""

from collections.abc import Iterator
from math import prod

from mlmanifest.diagnostics import Code
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.flags import Setting, flags_anywhere
from mlmanifest.launchers.site import finding_at
from mlmanifest.shell.words import Word

_SIZES = ("tensor-model-parallel-size", "pipeline-model-parallel-size", "context-parallel-size")


def sizes_in(arguments: list[Word]) -> list[Setting]:
    """Return Megatron's parallel sizes among a script's arguments, unless it is a trainer that runs Megatron on Ray."""
    settings = flags_anywhere(arguments, {}).settings
    is_megatron = any(name in settings for name in _SIZES[:2]) and not any(it.startswith("actor-") for it in settings)
    return [settings[name] for name in _SIZES if name in settings] if is_megatron else []


def check_world(arguments: list[Word], ranks: int | None) -> Iterator[Finding]:
    """Yield a finding if that many ranks cannot be divided into copies of the model."""
    sizes = sizes_in(arguments)
    each = prod(size.number or 1 for size in sizes)
    if ranks and ranks % each:
        names = " and ".join(size.name for size in sizes)
        message = f"by {names} a copy of the model takes {each} ranks, and there are {ranks}, so Megatron fails"
        fix = f"give the job a multiple of {each} GPUs, or choose sizes whose product divides {ranks}"
        yield finding_at(Code.TOO_MANY_PROCESSES, sizes[0].word, message, fix)
