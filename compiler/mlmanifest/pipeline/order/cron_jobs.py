"""The wrapping of one batch Job in a CronJob, whose objects keep their names while its pods learn that of each tick."""

import re

from mlmanifest.diagnostics import Code, Report
from mlmanifest.documents.binder import render
from mlmanifest.documents.data import FieldPath, texts_in, with_texts_changed
from mlmanifest.kinds import kind_of
from mlmanifest.kube import marks
from mlmanifest.kube.expansion import env_from_field
from mlmanifest.kube.names import dns_label
from mlmanifest.model import Job
from mlmanifest.model.identity import TICK
from mlmanifest.model.merge import merge
from mlmanifest.model.peers import RUN, RUN_VARIABLE
from mlmanifest.pipeline.targets.late_values import with_late_values
from mlmanifest.pipeline.targets.objects import Built, metadata_of, of_job
from mlmanifest.pipeline.targets.topology import kept_together
from mlmanifest.schedulers import SCHEDULERS

_JOB_NAME = "metadata.labels['batch.kubernetes.io/job-name']"
_NAMING_THE_SCHEDULE = (
    *(marks.RUN_LABEL, marks.TOGETHER_LABEL, marks.SLICE_LABEL, marks.PEER_SERVICE),
    *("subdomain", "resourceClaimTemplateName"),
)
_LONGEST_NAME = 46
"""The most characters in a schedule's name. With the tick's time and a pod's index, it must fit in a host name."""


def schedule_name(stem: str) -> str:
    return dns_label(stem, _LONGEST_NAME)


def lasting(built: Built, job: Job, name: str) -> Built:
    """Return an object that serves every tick, renamed after the schedule and moved to the schedule's file."""

    def renamed(text: str, path: FieldPath) -> str:
        is_own = path == ("metadata", "name") or (path and path[-1] in _NAMING_THE_SCHEDULE) or "labelSelector" in path
        return text.replace(job.name, name) if is_own else text

    return built._replace(data=with_texts_changed(built.data, renamed), file=f"jobs/{name}.yaml")


def cron_job(job: Job, objects: list[Built], report: Report) -> list[Built]:
    """Return a job's objects with its Job wrapped in a CronJob, and without its PodGroup.

    A PodGroup cannot serve two Jobs, so Volcano is left to make one for each.
    """
    name = schedule_name(job.stem)
    kept = [
        lasting(built, job, name)._replace(file=built.file) for built in objects if not kind_of(built.data).is_pod_group
    ]
    (built,) = (built for built in kept if kind_of(built.data).is_run)
    metadata, of_the_tick = built.data["metadata"], env_from_field(RUN_VARIABLE, _JOB_NAME)
    pattern = rf"{re.escape(job.name)}|{TICK}|(?<!\$){re.escape(RUN)}"
    template = with_late_values(built.data["spec"]["template"], pattern, lambda _: RUN, of_the_tick)
    if len(kept) < len(objects):
        template = merge(template, {"metadata": {"annotations": {marks.VOLCANO_GROUP: None}}})
    for path, text in texts_in(template):
        if TICK in text:
            message = "{{run.name}} differs at each tick, so a CronJob has it only in commands, variables and a subPath"
            report.add(Code.OPTION_CONFLICT, built.roles[0].pod.blame(path), message, "use {{job.name}} here")
    data = render(
        "cron_job",
        metadata=metadata_of(name, job.namespace, marks.without_queue(metadata["labels"])),
        schedule=job.schedule,
        labels=metadata["labels"],
        annotations=metadata.get("annotations"),
        spec=built.data["spec"] | {"template": template},
    )
    job = kept_together(job, "batch", Report())  # its scheduler is told no more than it was of the Job
    scheduled = of_job(job, data, built.roles)._replace(document=None)
    SCHEDULERS[job.scheduling.scheduler].report_objects(job, [scheduled.data], report)
    return [*(other for other in kept if other is not built), scheduled]
