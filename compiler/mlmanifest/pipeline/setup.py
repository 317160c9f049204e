"""The profile, flags and catalog that all the specs of one compilation share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from mlmanifest.cluster import Cluster
from mlmanifest.diagnostics import Code, Position, Report
from mlmanifest.documents.conform import conform
from mlmanifest.documents.nodes import Map
from mlmanifest.model.options import OPTIONS_KEY
from mlmanifest.model.profile import Profile
from mlmanifest.model.trial import LocalChanges, Trial
from mlmanifest.pipeline.emit.manifest import Manifest
from mlmanifest.pipeline.read.context import Catalog
from mlmanifest.pipeline.schemas.library import shape_of
from mlmanifest.quotas.objects import Quotas


class CompileSetup(NamedTuple):
    """The profile, the flags and the other inputs, once they have been loaded and checked."""

    profile: Profile
    cluster: Cluster
    target: str
    """The target for a spec that names none."""
    forced_target: str | None
    """A target that no spec can override."""
    namespace: str | None
    overrides: list[Map]
    is_unattended: bool
    catalog: Catalog
    claim_texts: dict[tuple[Any, ...], Manifest]
    """A memo of the claims that were found sound, which saves time and changes no result. Most specs share a few."""
    experiment_keys: Map | None = None
    """The keys that the command line sets in every Experiment, and that are no options."""
    trial: Trial | None = None
    local_changes: Callable[[Map], LocalChanges | None] = lambda code: None
    """The function that gives the edits which a job gets over its `code`. Only a trial has any."""
    has_places: bool = False
    """Whether the results are to say which line decides what."""
    quotas: Quotas | None = None
    """The quota objects, or None if neither they nor the profile say anything of how many GPUs there are."""
    beside: Sequence[Map] = ()
    """The Kubernetes objects in the file that is being compiled, which its jobs may name."""


def option_blocks(written: tuple[tuple[Any, Position], ...], profile: Profile, report: Report) -> list[Map]:
    """Return these blocks of options, conformed."""
    blocks = []
    for block, at in written:
        if isinstance(block, Map):
            blocks.append(conform(block, shape_of("options.json"), profile.dialect, report, OPTIONS_KEY) or Map(at))
        elif block is not None:
            report.add(Code.BAD_VALUE, at, f"{OPTIONS_KEY} must be a map of options", "write it as key: value")
    return blocks
