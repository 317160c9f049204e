"""Ray: a driver on a cluster of its own."""

from collections.abc import Collection, Iterator

from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.finding import Finding, refusal
from mlmanifest.frameworks.framework import Framework
from mlmanifest.kube.gpus import gpus_of
from mlmanifest.kube.kinds import PodSet
from mlmanifest.kube.quantity import amount


class Ray(Framework):
    name, roles = "ray", ("head", "worker")
    is_portable, brings_shared_memory = False, True
    kind = "RayJob"

    @property
    def launchers(self) -> Collection[str]:
        return ("torchrun", "accelerate", "accelerate-launch")

    def operator_findings(self, spec: Json, pods: list[PodSet]) -> Iterator[Finding]:
        cpus, gpus = (float(spec.get(key, 0)) for key in ("entrypointNumCpus", "entrypointNumGpus"))

        def suffices(pod: PodSet) -> bool:
            main = dig(pod.template, "spec", "containers", 0)
            limit = dig(main, "resources", "limits", "cpu")
            return gpus_of(main) >= gpus and (limit is None or amount(limit).ceiling >= cpus)

        if pods and not any(map(suffices, pods)):
            message = "no pod offers what the entrypoint reserves, so it would wait for ever"
            yield refusal(("spec", "entrypoint"), message, "raise the options cpu and gpus")
