"""A profile: what one cluster offers."""

from typing import NamedTuple

from mlmanifest.diagnostics import Position
from mlmanifest.documents.conform import Dialect
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.crds import Crds
from mlmanifest.kube.demand import Devices
from mlmanifest.model.policy import Policy

BACKINGS = ("existingClaim", "nfs", "hostPath")
"""The keys by which a store names storage that exists already."""
_TITLE = "<profile "


def title_of(built_in: str) -> str:
    """Return the title that stands for a built-in profile's file in a position."""
    return f"{_TITLE}{built_in}>"


def is_of_built_in(at: Position) -> bool:
    return at.source.name.startswith(_TITLE)


class Profile(NamedTuple):
    name: str
    values: Map
    """The profile's fields, laid over those of the profiles that it extends."""
    patches: list[Map]
    """The `pod` patches of the profile and of those that it extends, in the order in which they apply."""
    has_own_default_gpu: bool
    """Whether the default GPU type is other than that of `generic` or `bare`, which imported jobs do not get."""
    files: list[str]
    ignored: set[str]
    policy: Policy
    crds: Crds
    dialect: Dialect
    """The dialect in which the options are read, with the fields that the CRDs add to a pod."""
    named_gpus: set[str]
    """The GPU types that a pod gets only by their name, and never for the resource that it asks for."""
    lists_all_gpus: bool
    """Whether the cluster has no other GPUs than the profile's types."""
    has_no_gpus: bool
    """Whether the profile says that the cluster has no GPUs.

    The default type is then only there to give a pod its resource.
    """
    devices: Devices
    quotas: list[Map]
    """The conformed objects of the files under `quotas`."""
    quota_files: set[str]
    """The real paths of those files that hold nothing which could be a spec."""
    is_assumed: bool = False
    """Whether the profile is used only because no one chose one."""
