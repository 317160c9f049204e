"""The reading of an MLApp uix or serving as a long-running service."""

from mlmanifest.diagnostics import Code
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.names import dns_label, is_port_name, valid_name
from mlmanifest.kube.quantity import amount
from mlmanifest.model import Bundle, Pod, Role, Service, in_main
from mlmanifest.model.options import SIZES, Options
from mlmanifest.pipeline.read.mlapp.component import Component
from mlmanifest.pipeline.read.mlapp.scope import App
from mlmanifest.pipeline.read.mlapp.volumes import claims_of, mounts_of

_METRICS_PORT = 9090


def read_service(node: Map, app: App, bundle: Bundle, *, is_serving: bool) -> None:
    name, at = app.object_name(valid_name(node["name"])), node.where("name")
    sources = app.volumes_in(node.get("sources", ()))
    bundle.claims += claims_of(sources.values(), app)
    options = app.context.role_options(node["name"], spared=(Options.image, Options.spot, *SIZES))
    component = Component(node, app, options, mounts_of(node, app, sources, {}), is_task=False)
    variables = {"RESOURCE_NAME": name} | (_serving_variables(node) if is_serving else {"URL_PREFIX": "/"})
    ports = _ports(node, app)
    pod = component.pod(variables).add(_port_patch(ports, is_serving), node.where("ports"))
    replicas = 0 if node.get("disabled") else node.get("replicas") or 1
    role = Role(
        valid_name(node["name"]),
        replicas,
        pod,
        at,
        options,
        pool=component.pool,
        count_at=node.values_at.get("replicas"),
    )
    autoscale = _autoscale(node.child("autoscale"), pod, app) if replicas else None
    is_rolling = is_serving and not component.gpus
    bundle.services.append(
        Service(name, app.namespace, role, app.labels | node.child("labels"), ports, is_rolling, autoscale)
    )


def _serving_variables(node: Map) -> dict[str, str]:
    paths = {key: node.child("build_info").get(key) for key in ("checkpoint_path", "model_path")}
    task = node.get("taskName")
    variables = {"BUILD_ID": node.get("build"), "TASK_ID": task, "TASK_NAME": task, **paths}
    return {name: str(value) for name, value in variables.items() if isinstance(value, str)}


def _ports(node: Map, app: App) -> list[Json]:
    ports, report = [], app.context.report
    for index, port in enumerate(node.get("ports", ())):
        number = port.get("port") or port.get("targetPort")
        if not number:
            report.add(Code.MISSING_FIELD, port.at, "the port has no number", "add port or targetPort")
            continue
        written = port.get("name") or f"port{index}"
        name = written if is_port_name(written) else dns_label(written.replace("--", "_"), 15)
        if name != written:
            report.add(
                Code.NAME_REPAIRED, port.where("name"), f"the port name '{written}' becomes '{name}'", f"write {name}"
            )
        target = port.get("targetPort") or number
        ports.append({"name": name, "port": number, "targetPort": target, "protocol": port.get("protocol", "TCP")})
    if not ports:
        report.add(
            Code.ASSUMED,
            node.where("name"),
            f"'{node['name']}' has no ports, so it gets no Service",
            "add ports to reach it",
        )
    return ports


def _port_patch(ports: list[Json], is_serving: bool) -> Json:
    opened = {(port["targetPort"], port["protocol"]): port["name"] for port in reversed(ports)}
    if is_serving and "metric" not in opened.values():
        opened.setdefault((_METRICS_PORT, "TCP"), "metric")
    container: Json = {}
    if opened:
        container["ports"] = [
            {"name": name, "containerPort": number, "protocol": protocol}
            for (number, protocol), name in sorted(opened.items())
        ]
    if ports and ports[0]["protocol"] == "TCP":
        # Upstream's probe: the long delay lets a notebook install packages before it listens.
        container["livenessProbe"] = {
            "tcpSocket": {"port": ports[0]["targetPort"]},
            "initialDelaySeconds": 2400,
            "periodSeconds": 60,
        }
    scrape = {"annotations": {"prometheus.io/scrape": "true", "prometheus.io/port": str(_METRICS_PORT)}}
    return in_main(container) | ({"metadata": scrape} if is_serving else {})


def _autoscale(node: Map, pod: Pod, app: App) -> dict[str, int] | None:
    if not node.get("enabled"):
        return None
    request, limit = (amount(dig(pod.main, "resources", side, "cpu")).nanos for side in ("requests", "limits"))
    if not request:
        app.context.report.add(Code.NO_EFFECT, node.at, "autoscale needs a CPU request", "set resources.requests.cpu")
        return None
    least = node.get("min_replicas") or 1
    return {
        "min": least,
        "max": node.get("max_replicas") or max(5, least),
        "utilization": node.get("target_average_utilization") or 50 * (limit or request) // request,
    }
