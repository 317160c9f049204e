"""The mapping of a spec's stores to the claims and volumes that back them on this cluster."""

from mlmanifest.diagnostics import Code, InputError, Position, Report, listing, suggestion
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.nodes import Map
from mlmanifest.kube import marks
from mlmanifest.kube.names import dns_label
from mlmanifest.kube.value_formats import SUBDOMAIN
from mlmanifest.model import Claim, Pod, in_main
from mlmanifest.model.bundle import is_shareable
from mlmanifest.model.options import MOUNT_SOURCES, MountOptions
from mlmanifest.model.pod import MAIN, Layer
from mlmanifest.model.profile import BACKINGS, Profile
from mlmanifest.model.workload import STORE

_DEFAULT_SIZE = "100Gi"


class Stores:
    def __init__(self, wanted: list[Claim], profile: Profile, report: Report) -> None:
        self.profile, self.report = profile, report
        self.entries: dict[str, Map] = {
            dns_label(name): entry for name, entry in profile.values.child("storage").items()
        }
        self.wanted: dict[str, Claim] = {}
        for claim in wanted:
            if claim.name not in self.wanted or claim.size:
                self.wanted[claim.name] = claim
        self.single_node_claims: dict[str, Position] = {}

    @property
    def own_claims(self) -> set[str]:
        """Return the names of the claims that are created for this spec, and do not wait for data from elsewhere."""
        return {
            name
            for name, claim in self.wanted.items()
            if not claim.holds and set(BACKINGS).isdisjoint(self.entries.get(dns_label(name), ()))
        }

    def mount_patch(self, path: str, mounts: Map, namespace: str | None) -> Json:
        """Return the pod patch for the entry at `path` of the `mounts` option."""
        mount, at = mounts[path], mounts.key_at(path)
        kinds = [kind for kind in MOUNT_SOURCES if mount.get(kind)]
        if len(kinds) != 1:
            raise InputError(
                Code.BAD_VALUE, at, "a mount needs exactly one source", f"give one of: {listing(MOUNT_SOURCES)}"
            )
        if not path.startswith("/"):
            raise InputError(Code.BAD_VALUE, at, "a mount path must be absolute", f"write /{path}")
        kind, name = kinds[0], mount[kinds[0]]
        if kind == "storage":
            name = name if name in self.wanted else dns_label(name)
            known = {"default", *self.entries, *self.wanted}
            if name not in known:
                message = f"the profile '{self.profile.name}' has no store '{mount[kind]}'"
                raise InputError(
                    Code.UNKNOWN_PLACE,
                    mount.where(kind),
                    message,
                    f"{suggestion(name, known)} (or add it to the profile)",
                )
            self.wanted.setdefault(name, Claim(name, namespace, mount.where(kind)))
        else:
            # Only now, as a parameter may have made the name.
            for finding in SUBDOMAIN.findings(name):
                raise InputError(Code.BAD_VALUE, mount.where(kind), finding.message, finding.fix)
        prefix, source = {
            "storage": ("store", {STORE: name}),
            "claim": ("claim", {"persistentVolumeClaim": {"claimName": name}}),
            "configMap": ("config", {"configMap": {"name": name}}),
            "secret": ("secret", {"secret": {"secretName": name}}),
        }[kind]
        volume = dns_label(f"{prefix}-{name}")
        entry = {
            "name": volume,
            "mountPath": path,
            "subPath": MountOptions(mount).sub_path or None,
            "readOnly": MountOptions(mount).read_only or None,
        }
        return in_main({"volumeMounts": [entry]}, volumes=[{"name": volume, **source}])

    def resolve(self, pod: Pod) -> Pod:
        """Give each store's volume its real source. Stores on one backing share a volume, as the kubelet needs."""
        volumes = pod.spec.get("volumes", ())
        kept = [volume for volume in volumes if STORE not in volume]
        if len(kept) == len(volumes):
            return pod
        moved: dict[str, tuple[str, str]] = {}
        layers: list[Layer] = []
        for volume in volumes:
            if STORE in volume:
                entry = self.entries.get(dns_label(volume[STORE]))
                source = _source(volume[STORE], entry)
                same = next((other for other in kept if other == {"name": other.get("name"), **source}), None)
                if same is None:
                    kept.append(same := {"name": volume["name"], **source})
                    layers += [Layer({"spec": {"volumes": [same]}}, entry.at, MAIN, None)] if entry else []
                if same["name"] != volume["name"] or dig(entry, "subPath"):
                    moved[volume["name"]] = same["name"], dig(entry, "subPath") or ""
        spec = pod.spec | {"volumes": kept}
        for field in ("initContainers", "containers"):
            if moved and field in spec:
                spec[field] = [_remounted(container, moved) for container in spec[field]]
        return pod._replace(template=pod.template | {"spec": spec}, layers=(*pod.layers, *layers))

    def claims(self) -> list[Claim]:
        """Return the claims to create: one for each store that the profile does not back with something that exists."""
        claims: list[Claim] = []
        default: Json = self.entries.get("default", {})
        labels = self.profile.values.child("labels") | marks.MANAGED_BY
        for name, claim in self.wanted.items():
            entry = self.entries.get(dns_label(name)) or Map(claim.at)
            is_backed = entry.keys() & BACKINGS
            modes = entry.get("accessModes")
            if not is_backed:
                modes = modes or claim.access_modes or default.get("accessModes") or ["ReadWriteMany"]
                size = entry.get("size") or claim.size or default.get("size") or _DEFAULT_SIZE
                storage_class = entry.get("storageClass", default.get("storageClass"))
                claims.append(claim._replace(size=size, access_modes=modes, storage_class=storage_class, labels=labels))
            if not is_shareable(modes):
                self.single_node_claims[entry.get("existingClaim", name)] = getattr(modes, "at", claim.at)
            if claim.holds and not entry:
                fix = f"fill it before the job starts, or map storage.{name} in the profile"
                self.report.add(Code.CLAIM_UNFILLED, claim.at, f"{claim.holds} becomes the empty claim '{name}'", fix)
        return claims


def _source(store: str, entry: Map | None) -> Json:
    for kind in ("nfs", "hostPath"):
        if entry and kind in entry:
            return {kind: entry[kind]}
    return {"persistentVolumeClaim": {"claimName": entry.get("existingClaim", store) if entry else store}}


def _remounted(container: Json, moved: dict[str, tuple[str, str]]) -> Json:
    def remount(mount: Json) -> Json:
        name, folder = moved[mount["name"]]
        key = "subPathExpr" if "subPathExpr" in mount else "subPath"
        path = f"{folder.strip('/')}/{mount.get(key, '')}".strip("/")
        return mount | {"name": name} | ({key: path} if path else {})

    mounts = [remount(mount) if mount.get("name") in moved else mount for mount in container.get("volumeMounts", ())]
    return container | {"volumeMounts": mounts} if mounts else container
