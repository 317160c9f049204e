"""A trial, which is a run that is not for Git."""

from typing import NamedTuple


class Trial(NamedTuple):
    """What the command line says of a trial."""

    name: str
    owner: str
    job: str | None = None
    """The job to try, by its name without the hash, if the spec has several."""
    checkout: str | None = None
    """The folder of the user's clone of the job's `code`, if it is not the one around here."""


class LocalChanges(NamedTuple):
    """The edits in a checkout, as one commit that exists nowhere else."""

    base: str
    """The commit that the server has, and that is the parent of ours."""
    commit: str
    pack: bytes
    """The objects that `base` lacks, in git's format."""
