"""Text and quantities, as the real API server stores them."""

import json

import kubelet
from cases import AWKWARD
from harness import compiled, experiment, templates
from mlmanifest.kube.quantity import parse_quantity


def test_awkward_values_survive_kubectl_and_the_api_server(cluster):
    values = {f"V{index:02}": value for index, value in enumerate(AWKWARD)}
    for target in ("kubeflow-v1", "batch"):
        text = compiled(experiment("awkward", env=values), target=target, namespace=cluster.namespace("text")).text
        assert cluster.kubectl("apply", "-f", "-", stdin=text).returncode == 0
        stored = json.loads(cluster.kubectl("get", "-o", "json", "-f", "-", stdin=text).stdout)
        assert values.items() <= kubelet.environment(templates(stored)[0]["spec"]["containers"][0]).items()


def test_quantities_are_printed_as_the_api_server_prints_them(cluster):
    numbers = ["0", "1", "0.5", ".25", "1.5", "1000", "1024", "1536", "2000000", "0.001", "12.0", "+3"]
    written = [number + unit for number in numbers for unit in ("", "m", "k", "M", "Ki", "Mi", "Gi", "e3", "E2")]
    volumes = [{"name": f"v{index}", "emptyDir": {"sizeLimit": text}} for index, text in enumerate(written)]
    canonical = [
        volume | {"emptyDir": {"sizeLimit": str(parse_quantity(volume["emptyDir"]["sizeLimit"]))}} for volume in volumes
    ]

    def stored(sent):
        pod = {"metadata": {"name": "q"}, "spec": {"containers": [{"name": "c", "image": "i"}], "volumes": sent}}
        return cluster.plane.request("POST", "/api/v1/namespaces/default/pods?dryRun=All", pod)[1]["spec"]["volumes"]

    assert stored(canonical) == canonical
    values = [
        [parse_quantity(item["emptyDir"]["sizeLimit"]).nanos for item in found]
        for found in (stored(volumes), canonical)
    ]
    assert values[0] == values[1]
