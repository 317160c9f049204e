"""An MLApp component's CPU, memory and GPUs."""

import re

from mlmanifest.diagnostics import Code, Position, Report
from mlmanifest.documents.data import Json
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.gpus import NVIDIA_GPU
from mlmanifest.kube.quantity import Quantity, amount, quantity_problem

_DEFAULT_REQUESTS = {"cpu": amount("50m"), "memory": amount("128Mi")}
_NUMERIC = {"cpu": ("cpu_mi", "m"), "memory": ("memory_mb", "M")}


class Resources:
    def __init__(self, node: Map, report: Report) -> None:
        self.report = report
        self.marks: dict[str, Position] = {NVIDIA_GPU: node.child("accelerators").where("gpu")}
        self.gpus: int = node.child("accelerators").get("gpu", 0)
        self.limits = self._amounts(node.child("limits"))
        self.requests = self._amounts(node.child("requests"))

    @property
    def identity(self) -> Json:
        return {
            "gpus": self.gpus or None,
            "requests": {name: value.nanos for name, value in self.requests.items()},
            "limits": {name: value.nanos for name, value in self.limits.items()},
        }

    def for_container(self) -> Json | None:
        requests = dict(self.requests)
        for name, limit in self.limits.items():
            request = requests.get(name, _DEFAULT_REQUESTS[name])
            if request.nanos > limit.nanos and name in requests:
                message = f"the {name} request {request} is above the limit, and is lowered to {limit}"
                self.report.add(Code.VALUE_REPAIRED, self.marks[name], message, "raise the limit or lower the request")
            requests[name] = min(request, limit)
        limits = self.limits | ({NVIDIA_GPU: amount(str(self.gpus))} if self.gpus else {})
        sides = {"requests": requests, "limits": limits}
        return {
            side: {name: str(value) for name, value in sides[side].items()} for side in sides if sides[side]
        } or None

    def _amounts(self, node: Map) -> dict[str, Quantity]:
        if node.get("gpu", 0) > 0 and not self.gpus:
            message = "gpu here is a quota field, and asks for no GPU"
            self.report.add(Code.NO_EFFECT, node.key_at("gpu"), message, "write resources.accelerators.gpu")
        found = {}
        for name, (numeric, unit) in _NUMERIC.items():
            candidates = {name: self._written(node, name), numeric: amount(f"{node.get(numeric, 0)}{unit}")}
            for key, value in reversed(candidates.items()):
                if value.nanos > 0:
                    found[name], self.marks[name] = value, node.where(key)
        return found

    def _written(self, node: Map, name: str) -> Quantity:
        text = node.get(name, "").strip()
        if name == "cpu" and re.fullmatch(r"\d+mi", text):
            message = f"cpu '{text}' is not a quantity, and is read as {text[:-1]}"
            self.report.add(Code.VALUE_REPAIRED, node.where(name), message, f"write {text[:-1]}")
            text = text[:-1]
        if text and (problem := quantity_problem(text, name)):
            self.report.add(Code.BAD_QUANTITY, node.where(name), f"{name}: {problem[0]}", problem[1])
            text = ""
        return amount(text)
