"""Asking the real API server what it thinks of rendered text."""

import json
import re

from harness import load, templates

_STRICT = "?dryRun=All&fieldValidation=Strict"


class ApiServer:
    def __init__(self, plane):
        self.plane = plane
        self.kubectl = plane.kubectl
        self.verdicts = {}
        self.created = set()

    def get(self, path):
        status, body = self.plane.request("GET", path)
        assert status == 200, body
        return body

    def provide(self, collection, name, **fields):
        """Create something that the cluster's owner would have."""
        if (collection, name) not in self.created:
            self.created.add((collection, name))
            self.plane.request("POST", collection, {"metadata": {"name": name}, **fields})

    def namespace(self, name):
        self.provide("/api/v1/namespaces", name)
        return name

    def rejections(self, text):
        """The server's complaints about each object, and about each pod template as a Pod."""
        found = []
        for document in filter(str.strip, re.split(r"(?m)^---\n", text)):
            (item,) = load(document)
            namespace = self.namespace(item["metadata"].get("namespace", "default"))
            prefix = "apis" if "/" in item["apiVersion"] else "api"
            found += self._verdict(
                f"/{prefix}/{item['apiVersion']}/namespaces/{namespace}/{item['kind'].lower()}s", document
            )
            for template in templates(item):
                found += self.pod_rejections(template)
        return found

    def pod_rejections(self, template):
        # The ServiceAccount admission plugin, which is off here, would supply this.
        spec = {"serviceAccountName": "default", **template["spec"]}
        if isinstance(spec.get("priorityClassName"), str):
            self.provide("/apis/scheduling.k8s.io/v1/priorityclasses", spec["priorityClassName"], value=1)
        if isinstance(spec.get("runtimeClassName"), str):
            self.provide("/apis/node.k8s.io/v1/runtimeclasses", spec["runtimeClassName"], handler="runc")
        metadata = {key: value for key, value in template.get("metadata", {}).items() if key != "namespace"}
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata | {"name": "probe"}, "spec": spec}
        return self._verdict("/api/v1/namespaces/default/pods", pod)

    def _verdict(self, path, body):
        key = path, json.dumps(body)
        if key not in self.verdicts:
            status, answer = self.plane.request("POST", path + _STRICT, body)
            self.verdicts[key] = [] if status == 201 else [answer["message"] if isinstance(answer, dict) else answer]
        return self.verdicts[key]
