"""The port and the probes of an Experiment that has `serve`."""

from mlmanifest.diagnostics import Code, InputError
from mlmanifest.documents.data import Json
from mlmanifest.documents.nodes import Map
from mlmanifest.model import Role, in_main
from mlmanifest.model.shapes import Endpoint

_PERIOD, _LOADING = 10, 3600  # seconds; a large model answers nothing until it is downloaded and loaded


def endpoint_of(written: Map) -> Endpoint:
    """Return the port and the path of `serve`, or of one of `services`."""
    if (path := written.get("health")) is not None and not path.startswith("/"):
        raise InputError(Code.BAD_VALUE, written.where("health"), "health must be a path", "start it with /")
    return Endpoint(written["port"], path, written.where("port"))


def served(role: Role, serve: Map) -> tuple[Role, list[Json]]:
    """Return the role with its port and probes added, and the ports of its Service."""
    port, path, at = endpoint = endpoint_of(serve)
    container: Json = {"ports": [{"name": "http", "containerPort": port}]}
    if path is None:
        container["readinessProbe"] = {"tcpSocket": {"port": port}}
    else:
        probe = {"httpGet": {"path": path, "port": port}, "periodSeconds": _PERIOD, "timeoutSeconds": 5}
        container["startupProbe"] = probe | {"failureThreshold": _LOADING // _PERIOD}
        container["readinessProbe"] = probe
        container["livenessProbe"] = probe | {"failureThreshold": 6}
    # A Service called vllm would set VLLM_PORT, which vLLM takes for its own setting.
    pod = role.pod.add(in_main(container, enableServiceLinks=False), at)
    return role._replace(pod=pod, endpoint=endpoint), [{"name": "http", "port": port, "targetPort": port}]
