"""Kubernetes' StatefulSet, whose pods have numbers and host names, and so may work as one."""

from collections.abc import Iterator, Sequence

from mlmanifest.documents.data import FieldPath, Json, dig, entries
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds.defaults import with_supplied_volumes
from mlmanifest.kinds.host_names import name_length
from mlmanifest.kinds.servers import GeneralServerKind
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.pod_sets import PodSet

LONGEST_STATEFUL_SET = 52
"""The most characters of a name. The label of its revision adds up to 11, and then no pod can be made."""


def with_claimed_volumes(data: Json, pods: Sequence[PodSet], holder: FieldPath) -> Json:
    """Return an object with a stand-in for each volume that the `volumeClaimTemplates` of `holder` give its pods."""
    claims = [dig(claim, "metadata", "name") for _, claim in entries(dig(data, *holder, "volumeClaimTemplates"))]
    for pod in pods:
        data = with_supplied_volumes(data, (*pod.path, "spec"), claims.__contains__)
    return data


class _StatefulSet(GeneralServerKind):
    name, added_in = "StatefulSet", 3

    def defaults(self, data: Json) -> Json:
        return with_claimed_volumes(data, self.pod_sets(data), ("spec",))

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterator[Finding]:
        return name_length(data["metadata"]["name"], LONGEST_STATEFUL_SET)


STATEFUL_SET = _StatefulSet()
