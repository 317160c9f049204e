"""The warnings about what a GitOps tool would do to an object that is kept as it is written."""

from mlmanifest.diagnostics import Code, Report, advice
from mlmanifest.documents.nodes import Map
from mlmanifest.kinds import kind_of
from mlmanifest.kube import marks
from mlmanifest.schedulers.misplaced_keys import misplaced_key_findings

_DELETING_OPTIONS = {"Prune=true", "Delete=true", "Force=true", "Replace=true"}


def report_hazards(document: Map, report: Report, *, may_be_synced: bool = True, is_replaced: bool = False) -> None:
    """Report what a sync would do to an object. One that no sync edits is still warned of for its own annotations.

    `is_replaced` says that its Application has the sync option Replace=true.
    """
    kind, spec = document["kind"], document.child("spec")
    spec, annotations = spec.child("runPolicy") or spec, document.child("metadata").child("annotations")
    if kind_of(document).is_run:
        # Without suspend, a job whose queue is not read would start outside its quota. That is reported instead.
        if spec.get("suspend") is not None and may_be_synced and not any(misplaced_key_findings(document)):
            message = "suspend is kept, but a GitOps tool sets it back at every sync"
            report.add(Code.SUSPEND_IN_GIT, spec.key_at("suspend"), message, "remove suspend")
        _report_sync_options(document, annotations, report, is_replaced=is_replaced)
    if kind_of(document).holds_data:
        _report_unguarded(kind, annotations, report)


def _report_sync_options(job: Map, annotations: Map, report: Report, *, is_replaced: bool) -> None:
    options = marks.options_in(annotations.get(marks.ARGO_SYNC, ""))
    at, by_hand = annotations.where(marks.ARGO_SYNC), "give the job a new name whenever it is to run again"
    if marks.is_hook(job):  # it is made anew at each sync in any case
        return
    if marks.is_forced_by_argo(annotations):
        message = "Force=true is kept, so a sync by Argo CD may delete the job and run it again"
        fix = "remove it, and give the job the option run, so that only an edit runs it again"
        report.add(Code.FORCED_SYNC, at, message, advice(fix, by_hand=f"remove it and Replace=true, and {by_hand}"))
    elif kind_of(job).refuses_edits and "Replace=true" in options:
        message = f"Kubernetes refuses to replace a {job['kind']}, so with Replace=true each sync after the first fails"
        fix = f"remove it, and {by_hand}; a job that is meant to run at every sync is a hook ({marks.ARGO_HOOK}: Sync)"
        report.add(Code.REPLACE_FAILS, at, message, fix)
    elif kind_of(job).refuses_edits and is_replaced and "Replace=false" not in options:
        message = f"its Application has Replace=true, and Kubernetes refuses to replace a {job['kind']}, so syncs fail"
        report.add(Code.REPLACE_FAILS, job.where("kind"), message, "remove that from the Application's syncOptions")


def _report_unguarded(kind: str, annotations: Map, report: Report) -> None:
    options = marks.options_in(annotations.get(marks.ARGO_SYNC, ""))
    found = [(marks.ARGO_SYNC, option) for option in options if option in _DELETING_OPTIONS]
    if annotations.get(marks.FLUX_PRUNE, "disabled").lower() != "disabled":
        found.append((marks.FLUX_PRUNE, marks.FLUX_PRUNE))
    if marks.is_forced_by_flux(annotations):
        found.append((marks.FLUX_FORCE, marks.FLUX_FORCE))
    for key, what in found:
        message = f"{what} is kept, so a sync may delete or replace this {kind}, and its data with it"
        report.add(Code.DATA_UNGUARDED, annotations.where(key), message, f"remove {what}")
