"""Options and profile, applied to one pod."""

from enum import Enum, auto

from mlmanifest.diagnostics import Code, InputError, Position, Report
from mlmanifest.diagnostics.credentials import is_mask
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.expansion import env_from_secret, env_literal
from mlmanifest.kube.kinds import NVIDIA_GPU, Json, is_gpu
from mlmanifest.kube.names import dns_label
from mlmanifest.kube.quantity import amount
from mlmanifest.model import Job, Pod, Role, Scheduling, in_main
from mlmanifest.model.options import Options
from mlmanifest.model.pod import SHM_VOLUME
from mlmanifest.model.profile import Profile
from mlmanifest.pipeline.place import nodes
from mlmanifest.pipeline.place.storage import Stores

_CONTAINER_LISTS = ("initContainers", "containers")


class Use(Enum):
    JOB = auto()
    IMPORTED_JOB = auto()
    RAY_JOB = auto()
    SERVICE = auto()

    @staticmethod
    def of(job: Job) -> "Use":
        return Use.IMPORTED_JOB if job.imported else Use.RAY_JOB if job.framework == "ray" else Use.JOB


class PodPlacer:
    def __init__(self, spec_name: str, profile: Profile, stores: Stores, report: Report) -> None:
        self.spec_name, self.profile, self.stores, self.report = spec_name, profile, stores, report
        self.gpu_options: dict[tuple[str, Position], bool] = {}
        """Whether each `gpu` and `rdma` option has met a pod with GPUs."""

    def place(
        self, role: Role, labels: dict[str, str], namespace: str | None, use: Use, scheduling: Scheduling | None
    ) -> Role:
        """Defaults come first and the user's patches last, so that the more specific wins."""
        options, pod = role.options, role.pod
        if labels:
            pod = pod.add({"metadata": {"labels": labels}}, role.at)
        if options.blocks:
            pod = _with_size(pod, options)
        # A patch may be what asks for the GPUs or mounts /dev/shm.
        preview = _patched(_patched(pod, self.profile.patches), options.patches)
        gpu = self.gpu_type(preview, options, use)
        places = [place for place in (gpu, nodes.node_pool(role, self.profile, self.report)) if place]
        for place in places:
            pod = nodes.with_selector(pod, place)
        if gpu and use is not Use.RAY_JOB and not _mounts_shm(preview):  # KubeRay adds its own
            pod = pod.add(_shm_patch(None), role.at)
        if gpu and options.get("rdma") and use is not Use.SERVICE:
            pod = nodes.with_rdma(pod, gpu, options.where("rdma"))
        if scheduling:
            pod = _with_scheduling(pod, scheduling, options.where("priority"))
        pod = _patched(pod, self.profile.patches)
        if options.blocks:
            pod = _patched(self.with_settings(pod, options, namespace), options.patches)
        _check_added_containers(pod)
        for place in places:
            pod = nodes.with_affinity(pod, place)
        if gpu:
            pod = nodes.with_resource_renamed(pod, gpu)
        pod = self.with_mirrors(self.without_masks(self.stores.resolve(pod)))
        resource = nodes.resource_of(gpu) if gpu else None
        return role._replace(pod=pod, gpu_resource=resource, nodes=tuple(places))

    def gpu_type(self, pod: Pod, options: Options, use: Use) -> nodes.Place | None:
        gpu = nodes.gpu_type(pod, options, self.profile, is_imported=use is Use.IMPORTED_JOB)
        for key in ("gpu", "rdma"):
            if options.get(key):
                option = key, options.where(key)
                self.gpu_options[option] = bool(gpu) or self.gpu_options.get(option, False)
        return gpu

    def report_idle_options(self) -> None:
        for (key, at), was_used in self.gpu_options.items():
            if not was_used:
                message = f"{key} has no effect, as no pod that it applies to asks for a GPU"
                self.report.add(Code.NO_EFFECT, at, message, "ask for GPUs in the spec, or with the option gpus: 1")

    def with_settings(self, pod: Pod, options: Options, namespace: str | None) -> Pod:
        env, secrets, mounts = options.child("env"), options.child("secrets"), options.child("mounts")
        if env:
            pod = pod.add(
                in_main({"env": [env_literal(name, env[name]) for name in sorted(env)]}), env.at, env.values_at
            )
        if secrets:
            entries = [
                env_from_secret(name, secrets[name]["name"], secrets[name].get("key", name)) for name in sorted(secrets)
            ]
            pod = pod.add(in_main({"env": entries}), secrets.at, secrets.values_at)
        for path in sorted(mounts):
            with self.report.catching():
                pod = pod.add(
                    self.stores.mount_patch(path, mounts, namespace), mounts.key_at(path), mounts[path].values_at
                )
        return pod.add(_shm_patch(options.get("shm")), options.where("shm")) if options.get("shm") else pod

    def without_masks(self, pod: Pod) -> Pod:
        for field in _CONTAINER_LISTS:
            for index, container in enumerate(pod.spec.get(field, ())):
                for position, entry in enumerate(container.get("env", ())):
                    if is_mask(entry.get("value", "")) and "name" in entry and "name" in container:
                        name, secret = entry["name"], dns_label(f"{self.spec_name}-credentials")
                        at = pod.blame(("spec", field, index, "env", position, "value"))
                        fix = (
                            f"create the Secret '{secret}' with the key {name}, or name another with the secrets option"
                        )
                        self.report.add(Code.SECRET_NEEDED, at, f"{name} is masked, so it is read from a Secret", fix)
                        pod = pod.add_to(
                            field, {"name": container["name"], "env": [env_from_secret(name, secret, name)]}, at
                        )
        return pod

    def with_mirrors(self, pod: Pod) -> Pod:
        mirrors = self.profile.values.child("images")
        for field in _CONTAINER_LISTS if mirrors else ():
            for container in pod.spec.get(field, ()):
                spellings = _spellings(container.get("image", ""))
                matches = [
                    (len(image) - len(prefix), prefix, image)
                    for prefix in mirrors
                    for image in spellings
                    if image.startswith(prefix)
                ]
                if matches and "name" in container and "image" in container:
                    _, prefix, image = min(matches)
                    mirrored = {"name": container["name"], "image": mirrors[prefix] + image.removeprefix(prefix)}
                    pod = pod.add_to(field, mirrored, mirrors.where(prefix))
        return pod


def _spellings(image: str) -> list[str]:
    """An image as written and, for Docker Hub, with its implied host added or removed."""
    host, slash, rest = image.partition("/")
    if host == "docker.io":
        return [image, rest]
    if slash and ("." in host or ":" in host or host == "localhost"):
        return [image]
    return [image, f"docker.io/{image}" if slash else f"docker.io/library/{image}"]


def _patched(pod: Pod, patches: list[Map]) -> Pod:
    for patch in patches:
        pod = pod.add(patch, patch.at)
        if not pod.main:
            raise InputError(Code.OPTION_CONFLICT, patch.at, "this patch removes the main container", "remove the null")
    return pod


def _check_added_containers(pod: Pod) -> None:
    """Now, while a container that a patch misnamed can still be told from the main one."""
    for index, container in enumerate(pod.containers):
        if container is not pod.main and not container.get("image"):
            message = f"the container '{container.get('name')}' has no image"
            fix = "add one; in a pod patch, the main container is called main"
            raise InputError(Code.MISSING_FIELD, pod.blame(("spec", "containers", index, "name")), message, fix)


def _with_size(pod: Pod, options: Options) -> Pod:
    if options.get("image"):
        pod = pod.add(in_main({"image": options.get("image")}), options.where("image"))
    for name in ("cpu", "memory"):
        if value := options.get(name):
            pod = pod.add(
                in_main({"resources": {"requests": {name: value}, "limits": {name: value}}}), options.where(name)
            )
    if (count := options.get("gpus")) is not None:
        resources: Json = pod.main.get("resources", {})
        old = {
            side: dict.fromkeys(filter(is_gpu, resources[side])) for side in ("limits", "requests") if side in resources
        }
        resource = next(iter(old.get("limits") or ()), NVIDIA_GPU)
        new = {"limits": old.get("limits", {}) | {resource: str(amount(str(count)))}} if count else {}
        pod = pod.add(in_main({"resources": old | new}), options.where("gpus"))
    return pod


def _with_scheduling(pod: Pod, scheduling: Scheduling, at: Position) -> Pod:
    spec = {"schedulerName": "volcano"} if scheduling.scheduler == "volcano" else {}
    if scheduling.priority and scheduling.scheduler != "kueue":
        spec["priorityClassName"] = scheduling.priority
    return pod.add({"spec": spec}, at) if spec else pod


def _mounts_shm(pod: Pod) -> bool:
    return any(mount.get("mountPath", "").rstrip("/") == "/dev/shm" for mount in pod.main.get("volumeMounts", ()))


def _shm_patch(size: str | None) -> Json:
    mount = {"name": SHM_VOLUME, "mountPath": "/dev/shm", "subPath": None, "readOnly": None}
    return in_main(
        {"volumeMounts": [mount]}, volumes=[{"name": SHM_VOLUME, "emptyDir": {"medium": "Memory", "sizeLimit": size}}]
    )
