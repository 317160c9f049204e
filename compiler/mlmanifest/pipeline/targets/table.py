"""The targets, and building a whole bundle for one of them."""

from collections.abc import Callable
from functools import partial

from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.documents.binder import render
from mlmanifest.documents.data import Json
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.model import Bundle, Job
from mlmanifest.pipeline.targets import adopted, array, batch, jobset, kubeflow_v1, mpi, ray_job, trainer_v2
from mlmanifest.pipeline.targets.last_words import with_last_words
from mlmanifest.pipeline.targets.objects import Built, companion_metadata, file_of
from mlmanifest.pipeline.targets.preemption import report_preemption
from mlmanifest.pipeline.targets.run_services import tied_to_services
from mlmanifest.pipeline.targets.services import build_device_templates, build_passthrough, build_service
from mlmanifest.pipeline.targets.signals import supervised, supervised_service
from mlmanifest.pipeline.targets.topology import kept_together
from mlmanifest.schedulers import SCHEDULERS

DEFAULT_TARGET = "kubeflow-v1"
Builder = Callable[[Job, Report], list[Built]]
TARGETS: dict[str, Builder] = {
    DEFAULT_TARGET: kubeflow_v1.build,
    "trainer-v2": trainer_v2.build,
    "jobset": jobset.build,
    "batch": batch.build,
}
_ENDING_SERVICES = ("jobset", "trainer-v2")


def build(bundle: Bundle, target: str, report: Report) -> list[Built]:
    """Return all the objects of a bundle on one target, except for the claims, which specs share."""
    objects = list(map(build_passthrough, bundle.passthrough))
    for service in bundle.services:
        objects += build_service(supervised_service(service))
    for job in bundle.jobs:
        with report.catching():
            objects += _build_job(job, target, report)
        for files in filter(None, (job.files, job.code_changes)):
            metadata = companion_metadata(job._replace(name=files.name))
            objects.append(Built(render("config_map", metadata=metadata, files=files), job.at, file_of(job)))
    return _with_neighbours(objects + build_device_templates(bundle))


def target_of(job: Job, wanted: str) -> str:
    """Return the target that builds a job. An array needs no operator, whichever the cluster has."""
    return "batch" if job.array else wanted


def _build_job(job: Job, target: str, report: Report) -> list[Built]:
    job = kept_together(job, target := target_of(job, target), report)
    objects = _builder(job, target)(tied_to_services(with_last_words(supervised(job), job)), report)
    SCHEDULERS[job.scheduling.scheduler].report_objects(job, [built.data for built in objects], report)
    report_preemption(job, objects, report)
    return objects


def _with_neighbours(objects: list[Built]) -> list[Built]:
    by_file: dict[str, tuple[Json, ...]] = {}
    for built in objects:
        by_file[built.file] = (*by_file.get(built.file, ()), built.data)
    return [built._replace(beside=by_file[built.file]) for built in objects]


def _builder(job: Job, target: str) -> Builder:
    if job.services and target not in _ENDING_SERVICES:
        message = f"the target {target} cannot end a run's services with its command, so they would keep their GPUs"
        fix = f"set target: {' or '.join(_ENDING_SERVICES)}; or make the service an Experiment of its own, with serve"
        raise InputError(Code.TARGET_REFUSES, job.services[0].at, message, fix)
    if job.array:
        return array.build
    if job.is_adopted:
        return adopted.build
    if job.framework == "mpi" and not job.is_imported:
        return partial(mpi.build, target=target)
    if job.driver:
        return ray_job.build
    if not FRAMEWORKS[job.framework].kind and target == DEFAULT_TARGET:
        return batch.build  # Training Operator has no kind for it
    return TARGETS[target]
