"""The API server's rules for volumes, mounts and claims."""

from collections.abc import Iterable, Iterator

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.kube.quantity import amount
from mlmanifest.kube.validation.containers import field_reference, object_name
from mlmanifest.kube.validation.rules import (
    Rules,
    between,
    each,
    exactly_one,
    in_format,
    needs,
    one_of,
    refused,
    repeated,
)
from mlmanifest.kube.value_formats import DNS_LABEL, SUBDOMAIN

_CHECKED_SOURCES = (
    *("emptyDir", "persistentVolumeClaim", "ephemeral", "configMap", "secret", "downwardAPI", "projected"),
    *("hostPath", "nfs", "csi"),
)
_PROJECTIONS = ("secret", "configMap", "downwardAPI", "serviceAccountToken")
_SYSTEM_FOLDERS = ("/", "/bin", "/lib", "/lib64", "/usr", "/usr/bin", "/usr/lib")
_file_mode = between(0, 0o777)


def _descending(path: str) -> Iterable[Finding]:
    if path.startswith("/") or ".." in path.split("/"):
        return (Finding((), f"'{path}' must stay inside the volume", "write a relative path without .."),)
    return ()


def _file_name(path: str) -> Iterable[Finding]:
    return (
        (Finding((), "a file's path cannot start with ..", "rename it"),)
        if path.startswith("..")
        else _descending(path)
    )


def _host_path(path: str) -> Iterator[Finding]:
    if not path.startswith("/") or ".." in path.split("/"):
        yield Finding((), f"'{path}' must be an absolute path without ..", "start it with /")


def _volume(volume: Json) -> Iterator[Finding]:
    sources = [key for key in volume if key != "name"]
    if len(sources) > 1:
        yield from exactly_one(volume, sources)
    elif sources and sources[0] not in _CHECKED_SOURCES:
        message = f"the rules of {sources[0]} volumes are not checked, and many clusters have no driver for them"
        yield Finding(
            (sources[0],),
            message,
            "prefer a claim, or check with kubectl apply --dry-run=server",
            Code.RARE_VOLUME,
        )


def _mount(mount: Json) -> Iterator[Finding]:
    # A folder of the same name on the volume is a copy that is meant to take its place.
    if mount["mountPath"] in _SYSTEM_FOLDERS and mount["mountPath"] != f"/{mount.get('subPath')}":
        message = f"a mount at {mount['mountPath']} hides the image's own programs and libraries"
        yield Finding(("mountPath",), message, "give it another mountPath", Code.MOUNT_HIDES_IMAGE)
    if mount.get("subPath") and mount.get("subPathExpr"):
        yield Finding(("subPathExpr",), "subPath and subPathExpr exclude each other", "keep one")
    is_plain_read_only = mount.get("readOnly") and mount.get("mountPropagation", "None") == "None"
    if mount.get("recursiveReadOnly", "Disabled") != "Disabled" and not is_plain_read_only:
        yield Finding(
            ("recursiveReadOnly",), "recursiveReadOnly needs readOnly, and no propagation", "add readOnly: true"
        )


def _downward_file(file: Json) -> Iterator[Finding]:
    yield from exactly_one(file, ("fieldRef", "resourceFieldRef"))
    if "resourceFieldRef" in file and not file["resourceFieldRef"].get("containerName"):
        yield Finding(("resourceFieldRef",), "containerName is missing", "add containerName: main")


def _projected(volume: Json) -> Iterator[Finding]:
    paths = [
        item["path"]
        for source in volume.get("sources", ())
        for projection in source.values()
        for item in projection.get("items", [projection])
        if "path" in item
    ]
    for _, path in repeated(paths):
        yield Finding(("sources",), f"two sources write the file {path}", "rename one of them")


def _claim(spec: Json) -> Iterator[Finding]:
    yield from needs("accessModes")(spec)
    if "ReadWriteOncePod" in spec.get("accessModes", ()) and len(set(spec["accessModes"])) > 1:
        yield Finding(("accessModes",), "ReadWriteOncePod goes with no other mode", "keep one")
    if amount(dig(spec, "resources", "requests", "storage")).nanos <= 0:
        yield Finding(("resources",), "a claim needs a size above 0", "give it one, such as 10Gi")


RULES: Rules = {
    "Volume": _volume,
    "Volume.name": in_format(DNS_LABEL),
    "VolumeMount": _mount,
    "VolumeMount.subPath": _descending,
    "VolumeMount.subPathExpr": _descending,
    "VolumeMount.recursiveReadOnly": one_of("Disabled", "IfPossible", "Enabled"),
    "EmptyDirVolumeSource.medium": lambda medium: (
        () if medium.startswith("HugePages") else one_of("", "Memory")(medium)
    ),
    "HostPathVolumeSource.path": _host_path,
    "NFSVolumeSource.path": _host_path,
    "PersistentVolumeClaimVolumeSource.claimName": object_name,
    "SecretVolumeSource": needs("secretName"),
    "SecretVolumeSource.secretName": object_name,
    "CSIVolumeSource.driver": lambda name: object_name(name.lower() if len(name) <= 63 else ""),
    "CSIVolumeSource.nodePublishSecretRef": needs("name"),
    "LocalObjectReference.name": object_name,
    "EphemeralVolumeSource": needs("volumeClaimTemplate"),
    "KeyToPath.path": _file_name,
    "KeyToPath.mode": _file_mode,
    "DownwardAPIVolumeFile": _downward_file,
    "DownwardAPIVolumeFile.path": _file_name,
    "DownwardAPIVolumeFile.mode": _file_mode,
    "DownwardAPIVolumeFile.fieldRef": lambda reference: field_reference(
        reference, ("metadata.labels", "metadata.annotations")
    ),
    "ProjectedVolumeSource": _projected,
    "VolumeProjection": lambda source: exactly_one(source, _PROJECTIONS),
    "VolumeProjection.clusterTrustBundle": refused("clusterTrustBundle is off by default"),
    "VolumeProjection.podCertificate": refused("podCertificate is an alpha feature"),
    "ServiceAccountTokenProjection.path": _file_name,
    "ServiceAccountTokenProjection.expirationSeconds": between(600, 2**32),
    "PersistentVolumeClaimSpec": _claim,
    "PersistentVolumeClaimSpec.accessModes": each(
        one_of("ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")
    ),
    "PersistentVolumeClaimSpec.storageClassName": in_format(SUBDOMAIN, may_be_empty=True),
    "PersistentVolumeClaimSpec.volumeAttributesClassName": in_format(SUBDOMAIN, may_be_empty=True),
    **{f"{kind}VolumeSource.defaultMode": _file_mode for kind in ("Secret", "ConfigMap", "DownwardAPI", "Projected")},
    **{kind: needs("name") for kind in ("ConfigMapVolumeSource", "ConfigMapProjection", "SecretProjection")},
    **{f"{kind}.name": object_name for kind in ("ConfigMapVolumeSource", "ConfigMapProjection", "SecretProjection")},
}
