"""The application of the options and the profile to one pod."""

from mlmanifest.cluster import Cluster
from mlmanifest.diagnostics import Code, InputError, Position, Report
from mlmanifest.diagnostics.credentials import is_mask
from mlmanifest.documents.data import Json
from mlmanifest.documents.nodes import Map
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.expansion import env_from_secret, env_literal
from mlmanifest.kube.gpus import NVIDIA_GPU
from mlmanifest.kube.images import is_host
from mlmanifest.kube.marks import SHM_VOLUME
from mlmanifest.kube.names import dns_label
from mlmanifest.kube.quantity import amount
from mlmanifest.kube.tpus import chips_in
from mlmanifest.model import Job, Pod, Role, in_main
from mlmanifest.model.mounts import on_own_volume
from mlmanifest.model.nodes import NodeGroup
from mlmanifest.model.options import Options, SecretOptions
from mlmanifest.model.profile import Profile
from mlmanifest.pipeline.place import devices, dra, nodes, security, slices
from mlmanifest.pipeline.place.ownership import with_group_for_user, with_volume_group
from mlmanifest.pipeline.place.runs import keeping_last_words, with_run_defaults, with_some_request
from mlmanifest.pipeline.place.storage import Stores
from mlmanifest.schedulers import SCHEDULERS

_CONTAINER_LISTS = ("initContainers", "containers")


class PodPlacer:
    def __init__(self, spec_name: str, profile: Profile, cluster: Cluster, stores: Stores, report: Report) -> None:
        self.spec_name, self.profile, self.stores, self.report = spec_name, profile, stores, report
        self.cluster = cluster
        self.gpu_options: dict[tuple[str, Position], bool] = {}
        """Whether each `gpu` and `rdma` option has met a pod with GPUs."""
        self.slice_options: dict[Position, bool] = {}
        """Whether each `slice` has met a pod with TPUs."""

    def place(
        self, role: Role, labels: dict[str, str], namespace: str | None, job: Job | None, *, has_peers: bool
    ) -> Role:
        """Return a role with the options and the profile applied to its pod. `job` is None for a service.

        Defaults come first and the user's patches last, so the more specific wins. Only a pod that may have peers
        gets the fast network.
        """
        options, pod = role.options, role.pod
        if labels:
            pod = pod.add({"metadata": {"labels": labels}}, role.at)
        if job and job.identity:
            pod = with_run_defaults(pod, job, self.profile)
        if options.blocks:
            pod = _with_size(pod, options, self.profile.devices)
        # A patch may be what asks for the GPUs or mounts /dev/shm.
        preview = _patched(_patched(pod, self.profile.patches), options.patches)
        is_left_alone = bool(job and job.is_imported) and (
            not self.profile.has_own_default_gpu or nodes.chooses_nodes(_patched(pod, options.patches))
        )
        gpu = self.gpu_type(preview, options, is_left_alone=is_left_alone)
        groups = [group for group in (gpu, nodes.node_pool(role, self.cluster, self.report)) if group]
        for group in groups:
            pod = nodes.with_selector(pod, group)
        if gpu and not (job and FRAMEWORKS[job.framework].brings_shared_memory) and not preview.mounts_shared_memory:
            pod = pod.add(_shm_patch(None), role.at)
        if gpu and options.rdma and has_peers:
            pod = nodes.with_rdma(pod, gpu, options.where(Options.rdma))
            pod = security.with_memory_locking(pod, options.where(Options.rdma), self.profile, self.report)
        if job and (fields := SCHEDULERS[job.scheduling.scheduler].pod_fields(job.scheduling)):
            pod = pod.add({"spec": fields}, options.where(Options.priority))
        pod = _patched(pod, self.profile.patches)
        if options.blocks:
            pod = _patched(self.with_settings(_with_grace(pod, options, job), options, namespace), options.patches)
        _check_added_containers(pod)
        for group in groups:
            nodes.check_reachable(pod, group, options.where(Options.node_pool) if options.node_pool else role.at)
            pod = nodes.with_affinity(pod, group)
        if gpu:
            pod = nodes.with_resource_renamed(pod, gpu)
        pod = self.with_mirrors(self.without_masks(self.stores.resolve(pod)))
        if job and job.identity and not job.takes_runtime:
            pod = keeping_last_words(pod)
        user = None
        if security.is_confined(job, self.profile):
            user = security.user_for(pod, self.profile)
            pod = security.confined(security.with_user(pod, user, job) if user else pod)
        if user and job:
            security.report_keys_of_root(job, user, self.report)
        if user:
            pod = with_group_for_user(pod, self.stores.own_claims, self.profile, self.report)
        elif job and not job.is_imported:
            pod = with_volume_group(pod, self.stores.own_claims, self.profile)
        resource = gpu.resource if gpu else None
        if untyped := None if gpu else nodes.untyped_gpus(pod, self.cluster):
            pod = nodes.with_selector(pod, untyped)
        role = role._replace(pod=pod, gpu_resource=resource, counted_resource=resource, nodes=tuple(groups))
        if gpu and self.profile.values.get("gpuNodesNeedGpus"):
            role = role._replace(reserved_for_gpus=gpu)
        role = dra.with_claims(
            self.with_devices(role, gpu, job, has_peers=has_peers), gpu or untyped, job, self.profile
        )
        # An imported job that keeps its name may exist already, and is edited only if its GPUs became claims.
        if job and not job.is_partial and (job.identity or role.device_templates):
            return with_some_request(role, job.scheduling.scheduler)
        return role

    def with_devices(self, role: Role, gpu: NodeGroup | None, job: Job | None, *, has_peers: bool) -> Role:
        """Return a role with the TPU slice and the number of processes that follow from its finished pod's devices.

        Also report what is doubtful about their count, their node label and their network.
        """
        options, pod = role.options, role.pod
        if options.slice:
            at = options.where(Options.slice)
            self.slice_options[at] = bool(chips_in(pod.spec)) or self.slice_options.get(at, False)
        if topology := slices.slice_of(pod, options, gpu):
            role = role._replace(pod=slices.with_slice(pod, topology, options), slice=topology)
        if not gpu:
            return role
        if self.profile.is_assumed and gpu.selector:
            devices.report_assumed_label(gpu, self.report)
        devices.report_count(pod, gpu, self.report)
        if options.rdma and has_peers:
            devices.report_network(pod, gpu, options, self.report)
            role = devices.with_sourced_file(role, gpu, job, self.report)
        elif job and not role.endpoint:
            devices.report_unused_network(role, gpu, job.without_services, self.report)
        return role._replace(device_processes=devices.processes_on(pod, gpu))

    def gpu_type(self, pod: Pod, options: Options, *, is_left_alone: bool) -> NodeGroup | None:
        gpu = nodes.gpu_type(pod, options, self.cluster, is_left_alone=is_left_alone)
        for option, is_set in ((Options.gpu, options.gpu), (Options.rdma, options.rdma)):
            if is_set:
                key = option.key, options.where(option)
                self.gpu_options[key] = bool(gpu) or self.gpu_options.get(key, False)
        return gpu

    def report_idle_options(self) -> None:
        for (key, at), was_used in self.gpu_options.items():
            if not was_used:
                message = f"{key} has no effect, as no pod that it applies to asks for a GPU"
                self.report.add(Code.NO_EFFECT, at, message, "ask for GPUs in the spec, or with the option gpus: 1")
        for at, was_used in self.slice_options.items():
            if not was_used:
                fix = "set gpu to a TPU type of the profile, and gpus to the chips of each pod"
                self.report.add(Code.WRONG_SLICE, at, "no pod that the slice applies to asks for a TPU", fix)

    def with_settings(self, pod: Pod, options: Options, namespace: str | None) -> Pod:
        env, secrets, mounts = options.env, options.secrets, options.mounts
        if env:
            pod = pod.add(
                in_main({"env": [env_literal(name, env[name]) for name in sorted(env)]}), env.at, env.values_at
            )
        if secrets:
            sources = {name: SecretOptions(secrets[name]) for name in sorted(secrets)}
            variables = [
                env_from_secret(name, source.name, name if source.key is None else source.key)
                for name, source in sources.items()
            ]
            pod = pod.add(in_main({"env": variables}), secrets.at, secrets.values_at)
        for path in sorted(mounts):
            with self.report.catching():
                patch = on_own_volume(self.stores.mount_patch(path, mounts, namespace), pod)
                pod = pod.add(patch, mounts.key_at(path), mounts[path].values_at)
        return pod.add(_shm_patch(options.shm), options.where(Options.shm)) if options.shm else pod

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
            for index, container in enumerate(pod.spec.get(field, ())):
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
                    pod = pod.add_to(field, mirrored, pod.blame(("spec", field, index, "image")))
        return pod


def _spellings(image: str) -> list[str]:
    """Return an image as written and, for Docker Hub, also with its implied host added or removed."""
    host, slash, rest = image.partition("/")
    if host == "docker.io":
        return [image, rest]
    if slash and is_host(host):
        return [image]
    return [image, f"docker.io/{image}" if slash else f"docker.io/library/{image}"]


def _patched(pod: Pod, patches: list[Map]) -> Pod:
    for patch in patches:
        pod = pod.add(patch, patch.at)
        if not pod.main:
            raise InputError(Code.OPTION_CONFLICT, patch.at, "this patch removes the main container", "remove the null")
    return pod


def _check_added_containers(pod: Pod) -> None:
    """Refuse a container that has no image, unless it is the main one.

    This is checked now, while a container that a patch misnamed can still be told from the main one.
    """
    for index, container in enumerate(pod.containers):
        if container.get("name") != pod.main_name and not container.get("image"):
            message = f"the container '{container.get('name')}' has no image"
            fix = "add one; in a pod patch, the main container is called main"
            raise InputError(Code.MISSING_FIELD, pod.blame(("spec", "containers", index, "name")), message, fix)


def _with_size(pod: Pod, options: Options, devices: Devices) -> Pod:
    if options.image:
        pod = pod.add(in_main({"image": options.image}), options.where(Options.image))
    for option, value in ((Options.cpu, options.cpu), (Options.memory, options.memory)):
        if value:
            size = {option.key: value}
            pod = pod.add(in_main({"resources": {"requests": size, "limits": size}}), options.where(option))
    if (count := options.gpus) is not None:
        resources: Json = pod.main.get("resources", {})
        old = {
            side: dict.fromkeys(filter(devices.is_gpu, resources[side]))
            for side in ("limits", "requests")
            if side in resources
        }
        resource = next(iter(old.get("limits") or ()), NVIDIA_GPU)
        new = {"limits": old.get("limits", {}) | {resource: str(amount(str(count)))}} if count else {}
        pod = pod.add(in_main({"resources": old | new}), options.where(Options.gpus))
    return pod


def _with_grace(pod: Pod, options: Options, job: Job | None) -> Pod:
    if not options.grace:
        return pod
    own = {entry.get("name") for entry in pod.main.get("env", ())}
    variables = FRAMEWORKS[job.framework].grace_variables(options.grace) if job else {}
    env = [env_literal(name, value) for name, value in variables.items() if name not in own]
    patch = in_main({"env": env} if env else {}, terminationGracePeriodSeconds=options.grace)
    return pod.add(patch, options.where(Options.grace))


def _shm_patch(size: str | None) -> Json:
    mount = {"name": SHM_VOLUME, "mountPath": "/dev/shm", "subPath": None, "readOnly": None}
    return in_main(
        {"volumeMounts": [mount]}, volumes=[{"name": SHM_VOLUME, "emptyDir": {"medium": "Memory", "sizeLimit": size}}]
    )
