"""The answers for a kind that has no row in the table, which come from its name and the shape of the object."""

from collections.abc import Sequence

from mlmanifest.documents.data import FieldPath, Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds.ray.cluster_pods import most_cluster_pods
from mlmanifest.kube.device_claims import CLAIM_MAKERS
from mlmanifest.kube.kind import Kind
from mlmanifest.kube.pod_sets import PodPlace

_HOLDING_DATA = {
    "": ("PersistentVolume",),
    "snapshot.storage.k8s.io": ("VolumeSnapshot", "VolumeSnapshotContent"),
    "groupsnapshot.storage.k8s.io": ("VolumeGroupSnapshot", "VolumeGroupSnapshotContent"),
    "objectstorage.k8s.io": ("BucketClaim", "Bucket"),
    "objectbucket.io": ("ObjectBucketClaim", "ObjectBucket"),
    "apiextensions.k8s.io": ("CustomResourceDefinition",),  # every object of its kind goes with it
}


class UnknownKind(Kind):
    """A kind that has no row in the table. It is taken to keep its pods where a Deployment does."""

    api_version, is_known, schema_file = "", False, None
    pod_places = (PodPlace(("spec",)),)

    def __init__(self, version: str, name: str) -> None:
        self.name, self.alias = name, f"{version}/{name}"
        self.holds_data = name in _HOLDING_DATA.get(version.rpartition("/")[0], ())
        self.sizes_others = name in CLAIM_MAKERS

    def most_pods(self, data: Json, template: FieldPath, related: Sequence[Json]) -> int | Finding:
        if (in_ray_cluster := most_cluster_pods(data, template)) is not None:
            return in_ray_cluster
        if self.name == "Pod":
            return 1
        has_count = self.name == "ReplicaSet" or isinstance(dig(data, *template[:-1], "replicas"), int)
        return super().most_pods(data, template, related) if has_count else self.uncountable

    def pods_end(self, data: Json, pod_spec: Json) -> bool:
        """Return whether the kind's name or the restart policy suggests that these pods end.

        The pods of a Ray cluster stay, under any policy.
        """
        is_of_ray = str(data["apiVersion"]).startswith("ray.io/")
        return self.name.endswith(("Pod", "Job", "Run")) or (not is_of_ray and super().pods_end(data, pod_spec))
