"""Letting an image that does not run as root write to the volumes that are made for it."""

from collections.abc import Container

from mlmanifest.documents.data import Json, dig
from mlmanifest.model import Pod
from mlmanifest.model.pod import VOLUME_GROUP
from mlmanifest.model.profile import Profile

# fsGroup changes none of these, or nothing that outlives the pod.
_UNHARMED = {"name", "emptyDir", "nfs", "hostPath", "configMap", "downwardAPI", "ephemeral"}


def with_volume_group(pod: Pod, own_claims: Container[str], profile: Profile) -> Pod:
    """Kubernetes gives the group every file of every volume, so a pod that mounts other people's data gets none."""

    def is_own(volume: Json) -> bool:
        return dig(volume, "persistentVolumeClaim", "claimName") in own_claims

    def is_unharmed(volume: Json) -> bool:
        # ssh refuses a key that its group can read.
        is_open_secret = "secret" in volume and volume["secret"].keys() <= {"secretName", "optional"}
        return volume.keys() <= _UNHARMED or is_open_secret or is_own(volume)

    group, volumes = profile.values.get("volumeGroup", VOLUME_GROUP), pod.spec.get("volumes", ())
    if group is False or dig(pod.spec, "securityContext", "fsGroup") is not None:
        return pod
    if not any(map(is_own, volumes)) or not all(map(is_unharmed, volumes)):
        return pod
    # Without the policy, the kubelet would walk the whole volume at each start.
    context = {"fsGroup": VOLUME_GROUP if group is True else group, "fsGroupChangePolicy": "OnRootMismatch"}
    return pod.add({"spec": {"securityContext": context}}, profile.values.where("volumeGroup"))
