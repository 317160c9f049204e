"""Jobs that delete themselves when they end. A GitOps tool creates such a job again, so it would run for ever."""

from mlmanifest.diagnostics import Code, Report
from mlmanifest.documents.data import dig, with_value
from mlmanifest.documents.nodes import Map, position_in
from mlmanifest.kinds import kind_of
from mlmanifest.kube.kind import FOR_EVER
from mlmanifest.kube.marks import is_hook
from mlmanifest.model import Bundle
from mlmanifest.model.profile import Profile
from mlmanifest.pipeline.targets.objects import Built, file_of


def without_self_deletion(
    objects: list[Built], bundle: Bundle, profile: Profile, report: Report, *, is_synced: bool
) -> list[Built]:
    """Return the objects less what would delete them, if a tool syncs them; otherwise only warn.

    A run that is synced gets the longest lifetime there is, which a cluster's own default then does not replace.
    A hook and the job of a schedule's tick are meant to go, and nothing brings them back.
    """
    ticks = {file_of(job) for job in bundle.jobs if job.schedule}
    for job in bundle.jobs:
        if job.driver and is_synced and not job.schedule and profile.values.get("deletesRayJobs"):
            message = "the cluster's KubeRay deletes the job when it ends, and the next sync would run it again"
            fix = "have DELETE_RAYJOB_CR_AFTER_JOB_FINISHES turned off; until then, pipe the render to kubectl"
            report.add(Code.DELETED_BY_OPERATOR, job.at, message, fix)
    runs = {file_of(job) for job in bundle.jobs if job.is_create_once} if is_synced else set()
    lasting = []
    for built in objects:
        if built.file not in ticks and not is_hook(built.data):
            built = _lasting(built, report, is_synced=is_synced)
            kind = kind_of(built.data)
            if built.file in runs and kind.has_default_lifetime and (field := kind.lifetime_field):
                built = built._replace(data=with_value(built.data, field, FOR_EVER))
        lasting.append(built)
    return lasting


def _lasting(built: Built, report: Report, *, is_synced: bool) -> Built:
    """Report each field by which one object deletes itself, and take it out if a tool syncs the object."""
    kind = kind_of(built.data)
    for path, what in kind.self_deletions(built.data):
        holder = dig(built.document, *path[:-1])
        has_key = isinstance(holder, Map) and what in holder
        at = holder.key_at(what) if has_key else position_in(built.document, path) or built.at
        if is_synced:
            built = built._replace(data=kind.without_self_deletion(built.data, path))
            message = f"{what} is left out, since a GitOps tool runs the job again once it is deleted"
            report.add(Code.DROPPED, at, message, "remove it, and retire the job when it has ended")
        else:
            message = f"{what} is kept, but a GitOps tool runs the job again once it is deleted"
            report.add(Code.DELETES_ITSELF, at, message, kind.self_deletion_fix(what))
    return built
