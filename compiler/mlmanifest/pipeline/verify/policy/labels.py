"""The policy's rule `requireLabels`, which demands certain labels on objects and their pods."""

from collections.abc import Iterator
from typing import Any

from mlmanifest.diagnostics import Code, advice
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.finding import Finding
from mlmanifest.kinds import kind_of
from mlmanifest.kinds.plain import CLAIM
from mlmanifest.kube.marks import is_device_template
from mlmanifest.pipeline.verify.policy.pods import StartedPods


def label_findings(data: Json, started: list[StartedPods], required: tuple[str, ...]) -> Iterator[Finding]:
    """Yield a finding for each required label that an object or its pods lack.

    One slip leaves a label off a job, its companions and its pods, so the finding is worded so that it is said once.
    """
    if kind_of(data) is CLAIM or is_device_template(data):  # several teams' specs may share one
        return
    for label in required:
        fix = advice(
            f"set the option labels: {{{label}: VALUE}}; in an object that passes through, write it in metadata",
            by_hand="write it in metadata.labels",
        )
        if _lacks(data["metadata"], label):
            yield Finding((), f"the policy requires the label {label}", fix, Code.POLICY_LABEL)
            continue
        for pod, in_runtime in started:
            if (pod.is_whole or in_runtime is not None) and _lacks(pod.metadata, label):
                path = (*pod.template_path, "metadata", "labels", label) if in_runtime is None else ()
                yield Finding(path, f"the policy requires the label {label} on the pods too", fix, Code.POLICY_LABEL)


def _lacks(metadata: Any, label: str) -> bool:
    return dig(metadata, "labels", label) in (None, "")
