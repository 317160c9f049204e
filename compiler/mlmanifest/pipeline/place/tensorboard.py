"""The service that the `tensorboard` option adds to a spec."""

from typing import Any

from mlmanifest.diagnostics import Code, InputError, Position
from mlmanifest.documents.data import Json, present
from mlmanifest.kube.expansion import literal
from mlmanifest.kube.names import dns_label
from mlmanifest.model import Job, Pod, Role, Service, in_main
from mlmanifest.model.options import Options, TensorBoardOptions

_IMAGE = "tensorflow/tensorflow:2.18.0"
_PORT = 6006
_SHARED_SOURCES = {"persistentVolumeClaim", "nfs", "hostPath", "csi"}


def tensorboard_of(spec_name: str, jobs: list[Job], settings: TensorBoardOptions, at: Position) -> Service:
    """Return a TensorBoard service that mounts the volume with the jobs' logs.

    Its name is stable, so it outlives each run.
    """
    log_dir = settings.logdir or next((job.log_dir for job in jobs if job.log_dir), None)
    if not log_dir:
        raise InputError(
            Code.OPTION_CONFLICT, at, "the spec does not say where its logs are", "write tensorboard: {logdir: /path}"
        )
    covering = [
        (len(mount["mountPath"]), mount, _as_written(volume, job))
        for job in jobs
        for role in job.roles
        for mount in (_for_all_values(mount, job) for mount in role.pod.main.get("volumeMounts", ()))
        if "mountPath" in mount and f"{log_dir}/".startswith(mount["mountPath"].rstrip("/") + "/")
        for volume in role.pod.spec.get("volumes", ())
        if volume.get("name") == mount.get("name")
    ]
    _, mount, volume = max(covering, key=lambda found: found[0], default=(0, {}, {}))
    if not volume.keys() & _SHARED_SOURCES:
        message = f"{log_dir} is on no volume that another pod can read"
        raise InputError(
            Code.OPTION_CONFLICT,
            settings.where(TensorBoardOptions.logdir),
            message,
            "mount a store there with the mounts option",
        )
    sizes = present({"cpu": settings.cpu, "memory": settings.memory})
    container = {
        "image": _IMAGE if settings.image is None else settings.image,
        "command": ["tensorboard", literal(f"--logdir={log_dir}"), "--bind_all", f"--port={_PORT}"],
        "ports": [{"name": "http", "containerPort": _PORT}],
        "readinessProbe": {"tcpSocket": {"port": _PORT}},
        "resources": {"requests": {"cpu": "100m", "memory": "512Mi"} | sizes} | ({"limits": sizes} if sizes else {}),
        "volumeMounts": [{**mount, "readOnly": True}],
    }
    pod = Pod.of(in_main(container, volumes=[volume]), at, settings.values.values_at)
    role = Role("tensorboard", 1, pod, at, Options((), at))
    ports = [{"name": "http", "port": _PORT, "targetPort": _PORT}]
    return Service(dns_label(f"{spec_name}-tensorboard"), jobs[0].namespace, role, {}, ports)


def _for_all_values(mount: Json, job: Job) -> Json:
    """Return a job's mount, widened to the folder that holds the folders of all jobs of its sweep.

    A sweep has only one TensorBoard.
    """
    result: Json = _as_written({key: value for key, value in mount.items() if key != "subPath"}, job)
    folder = mount.get("subPath", "")
    for filled, written in job.as_written.items():
        # The store's own folder may stand before it.
        if f"/{folder}".endswith(f"/{filled.strip('/')}"):
            folder = folder.removesuffix(filled.strip("/")) + written.partition("{{")[0].rpartition("/")[0]
            break
    return result | present({"subPath": folder.strip("/") or None})


def _as_written(node: Any, job: Job) -> Any:
    if isinstance(node, dict) and job.as_written:
        return {key: _as_written(value, job) for key, value in node.items()}
    return job.as_written.get(node, node) if isinstance(node, str) else node
