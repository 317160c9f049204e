"""The targets, and building a whole bundle for one of them."""

from collections.abc import Callable
from importlib import import_module

from mlmanifest.diagnostics import Report
from mlmanifest.model import Bundle, Job
from mlmanifest.pipeline.targets.objects import Built
from mlmanifest.pipeline.targets.services import build_passthrough, build_service

DEFAULT_TARGET = "kubeflow-v1"
TARGETS = {DEFAULT_TARGET: "kubeflow_v1", "trainer-v2": "trainer_v2", "jobset": "jobset", "batch": "batch"}
"""Each module has `build(job, report)`, and is imported when first needed."""


def build(bundle: Bundle, target: str, report: Report) -> list[Built]:
    """All but the claims, which specs share."""
    objects = list(map(build_passthrough, bundle.passthrough))
    for service in bundle.services:
        objects += build_service(service)
    for job in bundle.jobs:
        with report.catching():
            objects += _builder(job, target)(job, report)
    return objects


def _builder(job: Job, target: str) -> Callable[[Job, Report], list[Built]]:
    if job.framework is None and target == DEFAULT_TARGET:
        target = "batch"  # Training Operator has no kind for plain pods
    module = "ray_job" if job.framework == "ray" else TARGETS[target]
    builder: Callable[[Job, Report], list[Built]] = import_module(f"mlmanifest.pipeline.targets.{module}").build
    return builder
