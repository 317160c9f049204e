"""What makes a workload more than one command: the port of a service, and the indexes of an array."""

from typing import NamedTuple

from mlmanifest.diagnostics import Position


class Endpoint(NamedTuple):
    """The place at which a server, or a service of a run, must answer."""

    port: int
    health: str | None
    at: Position


class Array(NamedTuple):
    """One pod for each index below `size`, of which `parallel` run at a time."""

    size: int
    parallel: int
    max_failed: int | None
    at: Position
    has_run_name: bool = False
    """Whether its texts hold the name of its run, so that what two runs write would not lie together."""
    chosen: tuple[int, ...] = ()
    """The indexes to which a rerun is confined, or none if all run."""
    whole_digest: str = ""
    """The hash that its run has with all its indexes. The entry that confines its next rerun has this one."""
