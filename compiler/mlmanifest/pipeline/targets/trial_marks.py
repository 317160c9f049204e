"""What sets the objects of a trial apart from those of a run of Git."""

from mlmanifest.documents.data import present, with_value
from mlmanifest.kinds import kind_of
from mlmanifest.kube import marks
from mlmanifest.model import Bundle, Job
from mlmanifest.pipeline.targets.objects import Built, file_of

_OF_GITOPS = ("app.kubernetes.io/instance", "argocd.argoproj.io/", "kustomize.toolkit.fluxcd.io/")
"""The starts of the labels and annotations by which Argo CD and Flux know an object as theirs."""


def as_trial(objects: list[Built], bundle: Bundle) -> list[Built]:
    """Return a trial's objects so that no GitOps tool applies or prunes them, and its job goes after its end.

    What it shares with other runs stays as it is.
    """
    jobs = {file_of(job): job for job in bundle.jobs}
    return [_marked(built, jobs[built.file]) if built.file in jobs else built for built in objects]


def _marked(built: Built, job: Job) -> Built:
    metadata = built.data["metadata"]
    labels, notes = (
        {key: value for key, value in metadata.get(field, {}).items() if not key.startswith(_OF_GITOPS)}
        for field in ("labels", "annotations")
    )
    labels = {key: job.labels[key] for key in (marks.TRIAL_LABEL, marks.OWNER_LABEL, marks.RUN_LABEL)} | labels
    notes |= marks.NOT_FOR_GITOPS | job.trial_notes
    data = built.data | {"metadata": present(metadata | {"labels": labels, "annotations": notes})}
    if field := kind_of(data).lifetime_field:
        data = with_value(data, field, marks.TRIAL_SECONDS_KEPT)
    return built._replace(data=data)
