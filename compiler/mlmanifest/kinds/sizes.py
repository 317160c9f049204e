"""The pods and GPUs that whole objects ask for."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mlmanifest.documents.data import Json, dig
from mlmanifest.kinds import KINDS, kind_of
from mlmanifest.kube import marks
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.device_claims import CLAIM_KINDS, CLAIM_MAKERS, claims_of, gpus_of_template
from mlmanifest.kube.pod_sets import PodSet

SIZING_NAMES = (*CLAIM_MAKERS, *(kind.name for kind in KINDS.values() if kind.sizes_others))
"""The names of the kinds, runtimes aside, that decide how large another object can be."""


class PodDemand(NamedTuple):
    """The pods of one role, and the GPUs that they hold together."""

    role: str
    pods: int
    gpus: int


def pods_started(objects: Sequence[Json], related: Sequence[Json]) -> list[PodSet]:
    """Return the pods that these objects start. `related` are all that they may refer to, themselves included."""
    return [pods for item in objects for pods in kind_of(item).started_pods(item, related)]


def demands_of(started: Iterable[PodSet], devices: Devices, related: Sequence[Json]) -> list[PodDemand]:
    return [PodDemand(pods.role, pods.pods, devices.held_by(pods.pods, _spec_of(pods), related)) for pods in started]


def total_of(demands: Sequence[PodDemand]) -> tuple[int, int]:
    """Return the number of pods, and the number of their GPUs."""
    return sum(item.pods for item in demands), sum(item.gpus for item in demands)


def size_of(objects: Sequence[Json], devices: Devices, elsewhere: Sequence[Json] = ()) -> tuple[int, int]:
    """Return the number of pods that these objects start, and the number of their GPUs."""
    related = [*objects, *elsewhere]
    return total_of(demands_of(pods_started(objects, related), devices, related))


def is_referred_to(item: Json) -> bool:
    """Return whether the jobs of other files may take their size from an object. One with a run's label serves one."""
    has_sizes = kind_of(item).is_runtime or item.get("kind") in CLAIM_KINDS
    return has_sizes and not dig(item, "metadata", "labels", marks.RUN_LABEL)


def is_sized_elsewhere(objects: Sequence[Json], started: Iterable[PodSet]) -> bool:
    """Return whether the objects, or the pods that they start, name a runtime or a claim that is not among them.

    Our own claim templates are named by their size, and so need not be there.
    """
    named = (claim for pods in started for claim in claims_of(_spec_of(pods), objects))
    lacks_claim = not all(found or gpus_of_template(name) for name, _, found in named)
    return lacks_claim or any(kind_of(item).lacks_related(item, objects) for item in objects)


def _spec_of(pods: PodSet) -> Json:
    return spec if isinstance(spec := pods.template.get("spec"), dict) else {}
