"""KubeRay's RayCluster, which stays until it is deleted."""

from collections.abc import Iterator, Sequence

from mlmanifest.documents.data import FieldPath, Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds.host_names import job_name_findings, name_length, unresolved_peers
from mlmanifest.kinds.ray import cluster_rules
from mlmanifest.kinds.ray.cluster_pods import most_cluster_pods, places_in, with_ray_volumes
from mlmanifest.kinds.ray.credentials import secrets_of_cluster
from mlmanifest.kinds.servers import ServerKind
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.kind import SliceGroup
from mlmanifest.kube.pod_sets import PodSet
from mlmanifest.kube.queueing import KAI, KUEUE, by_kai_label, by_kueue_labels


class RayClusterKind(ServerKind):
    name, api_version, framework, added_in = "RayCluster", "ray.io/v1", "ray", 3
    schema_file = "ray_servers.json"
    older_versions = ("ray.io/v1alpha1",)
    cluster: tuple[str, ...] = ("spec",)
    """The path of the cluster's spec in an object."""
    longest_name = 53
    roles_are_slices = first_container_is_main = True
    queueing = {KUEUE: by_kueue_labels(), KAI: by_kai_label()}

    def __init__(self) -> None:
        self.pod_places = places_in(*self.cluster)

    def most_pods(self, data: Json, template: FieldPath, related: Sequence[Json]) -> int | Finding:
        most = most_cluster_pods(data, template)
        return self.uncountable if most is None else most

    def pods_end(self, data: Json, pod_spec: Json) -> bool:
        """Return False, since KubeRay replaces a pod that has ended, under any restart policy."""
        return False

    def defaults(self, data: Json) -> Json:
        return with_ray_volumes(data, self.cluster, self.pod_sets(data))

    def findings(self, data: Json, pods: list[PodSet], devices: Devices) -> Iterator[Finding]:
        yield from job_name_findings(data)
        yield from name_length(data["metadata"]["name"], self.longest_name)
        yield from cluster_rules.findings(data, self.cluster, pods)
        yield from unresolved_peers(pods)

    def credential_findings(self, data: Json, *, is_generated: bool) -> Iterator[Finding]:
        return (found.under(*self.cluster) for found in secrets_of_cluster(dig(data, *self.cluster)))

    def slice_group(self, data: Json, pods: PodSet, hosts: int) -> SliceGroup:
        return SliceGroup(pods.copies, "a worker group's numOfHosts")


RAY_CLUSTER = RayClusterKind()
