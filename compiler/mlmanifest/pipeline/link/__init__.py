"""Stage 3: give each job the name of its run."""

from mlmanifest.kube import marks
from mlmanifest.kube.names import dns_label, label_value
from mlmanifest.model import Bundle, Job
from mlmanifest.model.identity import digest, run_name, stem_of
from mlmanifest.model.options import Options


def link(bundle: Bundle, options: Options) -> Bundle:
    bundle.jobs = [_named(job, options) for job in bundle.jobs]
    return bundle


def _named(job: Job, options: Options) -> Job:
    if job.identity is None:
        return job._replace(stem=dns_label(job.name))
    hashed, swept = digest(job.name, job.identity, options), job.identity.swept
    stem = stem_of(job.name, swept)
    labels = {marks.SWEEP_PREFIX + (label_value(key) or "value"): label_value(value) for key, value in swept.items()}
    return job._replace(
        name=run_name(stem, hashed, job.identity.sizes),
        stem=dns_label(stem),
        labels=job.labels | labels,
        roles=tuple(role._replace(pod=role.for_run(role.pod, hashed)) for role in job.roles),
    )
