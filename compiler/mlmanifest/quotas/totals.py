"""The number of GPUs of one type that the whole cluster has, as its profile says."""

from collections.abc import Iterator

from mlmanifest.diagnostics import Code
from mlmanifest.kube.quantity import ONE
from mlmanifest.model.nodes import NodeGroup
from mlmanifest.quotas.asks import Ask
from mlmanifest.quotas.gate import Account, Gate, Meter, Refusal, Usage, blamed
from mlmanifest.quotas.objects import Quotas, origin

AUTOSCALER = "unless an autoscaler adds nodes"


class Total(Gate):
    codes, keeper = (Code.BEYOND_CLUSTER, Code.MAY_BE_BEYOND_CLUSTER), "total"
    heading, is_queue = "GPU type", False

    def __init__(self, quotas: Quotas, gpu: NodeGroup) -> None:
        self.quotas, self.gpu, self.total = quotas, gpu, gpu.total or 0
        self.name, self.title = gpu.name, f"the GPU type '{gpu.name}'"
        self.account = Account(self.keeper, gpu.name, gpu.resource)

    def charge(self, ask: Ask, used: Usage) -> Usage | Refusal:
        sets = [pods for pods in ask.together if pods.gpu_type == self.name]
        asked = sum(pods.pods * pods.gpus for pods in sets)
        if asked * ONE + used[self.account] <= self.total * ONE:
            return Usage({self.account: asked * ONE})
        at, cluster = origin(self.gpu.written.where("total")), self.quotas.cluster
        message = (
            f"{ask.noun} asks for {asked:,} GPUs of the type '{self.name}', but the cluster has {self.total:,} ({at})"
        )
        alike = cluster.offering(self.gpu.resource)
        larger = " or ".join(f"'{gpu.name}'" for gpu in alike if (gpu.total or 0) >= asked)
        fix = f"set gpu to {larger}" if larger else ""
        refusal = Refusal(message, fix, doubt="" if cluster.has_fixed_size else AUTOSCALER)
        return blamed(
            refusal, [(pods, pods.gpus * ONE) for pods in sets], self.gpu.resource, self.total * ONE, cluster.devices
        )

    def meters(self, used: Usage) -> Iterator[Meter]:
        yield Meter(self.account, self.total * ONE, self.total * ONE, self.total * ONE - used[self.account])
