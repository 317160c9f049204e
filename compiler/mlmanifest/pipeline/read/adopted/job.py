"""The one reader for every kind that can be adopted."""

import re
from functools import partial

from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.documents.conform import KUBERNETES
from mlmanifest.documents.data import dig, entries, paths_to, texts_in
from mlmanifest.documents.nodes import Map
from mlmanifest.kinds import kind_of
from mlmanifest.kube.expansion import is_expanded
from mlmanifest.kube.kind import WorkloadKind
from mlmanifest.model import Bundle, Job
from mlmanifest.model.workload import Driver, OperatorLimits, Origin
from mlmanifest.pipeline.read.adopted.roles import with_own_roles, with_runtime_roles
from mlmanifest.pipeline.read.context import Context
from mlmanifest.pipeline.read.hazards import report_hazards
from mlmanifest.pipeline.read.imported import NO_ACTION, named_job, with_parameters
from mlmanifest.pipeline.read.passthrough import noting_older_trainer, without_server_fields
from mlmanifest.pipeline.schemas.library import shape_of_kind

# They decide when a run starts or is removed, and not what it does.
_NOT_HASHED = ("suspend", "ttlSecondsAfterFinished")


def read(document: Map, context: Context) -> Bundle:
    kind, report = kind_of(document), context.report
    assert isinstance(kind, WorkloadKind)
    if maker := maker_of(document):
        message = f"this {kind.name} is left out, as the {maker} that it belongs to makes it"
        report.add(Code.DROPPED, document.child("metadata").key_at("ownerReferences"), message, "adopt that instead")
        return Bundle()
    document = kind.as_new(without_server_fields(document))
    if document["apiVersion"] != kind.api_version:
        message = f"the {kind.name} is upgraded to {kind.api_version}"
        report.add(Code.FIELD_REPAIRED, document.where("apiVersion"), message, NO_ACTION)
        document["apiVersion"] = kind.api_version
    if not document.get("spec"):
        raise InputError(Code.MISSING_FIELD, document.at, f"the {kind.name} has no spec", "check the indentation")
    with noting_older_trainer(document, context):
        return context.read_checked(
            document, shape_of_kind(kind), KUBERNETES, partial(_read, kind=kind, written=document)
        )


def maker_of(document: Map) -> str | None:
    """Return the kind of the job or schedule that made this one. Applied by itself, it would run twice."""
    owners = (owner for _, owner in entries(dig(document, "metadata", "ownerReferences")) if isinstance(owner, Map))
    return next((kind.name for kind in map(kind_of, owners) if kind.starts_jobs), None)


def _read(document: Map, context: Context, *, kind: WorkloadKind, written: Map) -> Bundle:
    metadata = document.child("metadata")
    values = {"kind": kind.key, "spec": document.child("spec").without(*_NOT_HASHED)}
    bundle = named_job(job_of(document, context, kind, written), metadata, values, context)
    report_hazards(document, context.report, may_be_synced=not bundle.jobs[0].is_create_once)
    _report_old_name(bundle.jobs[0], metadata.get("name"), context.report)
    return bundle


def job_of(document: Map, context: Context, kind: WorkloadKind, written: Map) -> Job:
    """Return the job of a conformed object, with no name yet. `written` is the object before it was conformed."""
    metadata = document.child("metadata")
    filled = with_parameters(document, context)
    deadlines = [dig(document, *path) for path in paths_to(document, kind.deadline_field or ())]
    processes = kind.processes_field and dig(document, *kind.processes_field)
    job = Job(
        "",
        metadata.get("namespace") or None,
        metadata.where("name"),
        kind.framework,
        (),
        dict(metadata.child("labels")),
        None,
        annotations=dict(metadata.child("annotations")),
        origin=Origin(kind, filled, written),
        written=OperatorLimits(deadline=next((value for value in deadlines if isinstance(value, int)), None)),
        processes=str(processes) if processes else None,
    )
    if kind.framework == "ray":
        job = _with_driver(job, filled.child("spec"), context)
    return with_runtime_roles(job, context) if kind.takes_runtime else with_own_roles(job, context)


def _with_driver(job: Job, spec: Map, context: Context) -> Job:
    if "entrypoint" in spec:
        spec["entrypoint"] = context.parameters.fill(spec["entrypoint"], spec.where("entrypoint"))
    return job._replace(driver=Driver(spec.get("entrypoint", ""), {}, None, None, None, None, None))


def _report_old_name(job: Job, old: str | None, report: Report) -> None:
    """Report host names that a new name breaks. The controller makes them of the name, and people write them out."""
    if not old or (job.name == old and job.identity is None):
        return
    roles = "|".join(re.escape(role.name.lower()) for role in job.roles)
    host = re.compile(rf"(?<![\w./-]){re.escape(old)}-(?:(?:{roles})-\d+(?:-\d+)?|\d+(?=\.[a-z]))(?![\w-])")
    for role in job.roles:
        for path, text in texts_in(role.pod.template):
            if is_expanded(path) and (found := host.search(text)):
                message = f"the job gets a new name, so there will be no host {found[0]}"
                fix = "build the address from a variable that reads the job's name from the pod's labels"
                report.add(Code.PODS_DO_NOT_MEET, role.pod.blame(path), message, fix)
