"""The checks of one Kubernetes object as it is written. The profile says what the cluster has, and changes nothing."""

from mlmanifest.checker.gitops import Sync
from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.documents.conform import KUBERNETES
from mlmanifest.documents.data import Json, dig
from mlmanifest.documents.nodes import Map
from mlmanifest.kinds import kind_of
from mlmanifest.kube.kind import Kind, WorkloadKind
from mlmanifest.model import Bundle, Job, Role
from mlmanifest.model.options import Options
from mlmanifest.pipeline.place import own_nodes
from mlmanifest.pipeline.place.adopted import with_adopted_options
from mlmanifest.pipeline.place.open_nodes import with_open_nodes
from mlmanifest.pipeline.place.queues import QueueChooser
from mlmanifest.pipeline.read import kubeflow
from mlmanifest.pipeline.read.adopted import job as adopted
from mlmanifest.pipeline.read.context import Context
from mlmanifest.pipeline.read.hazards import report_hazards
from mlmanifest.pipeline.read.parameters import Parameters
from mlmanifest.pipeline.read.passthrough import noting_older_trainer
from mlmanifest.pipeline.schemas.library import shape_of_kind
from mlmanifest.pipeline.setup import CompileSetup
from mlmanifest.pipeline.targets import run_policy, train_job
from mlmanifest.pipeline.targets.objects import Built, file_of
from mlmanifest.pipeline.targets.self_deletion import without_self_deletion
from mlmanifest.pipeline.verify import report_credentials, verify, verify_jobs, verify_launches, verify_policy
from mlmanifest.pipeline.verify.admission import judged
from mlmanifest.pipeline.verify.claims import report_shared_claims, single_node_claims_among
from mlmanifest.schedulers import SCHEDULERS

_GENERATED = "xxxxx"
"""The stand-in for what the API server puts after `generateName`, which it first cuts to leave room for that."""


def judge_object(document: Map, setup: CompileSetup, report: Report, sync: Sync | None, *, is_exported: bool) -> None:
    """Report what is wrong with an object. `sync` says how a GitOps tool applies it, if one is known to."""
    kind, at = kind_of(document), document.at
    sync = sync if "name" in document.child("metadata") else None  # no such tool tracks a generated name
    if not _has_known_version(document, kind, setup, report):
        return
    document = _with_name(kind.as_new(document) if is_exported and isinstance(kind, WorkloadKind) else document)
    parameters = Parameters(Map(at), {}, report)
    context = Context(Options((), at), parameters, report, setup.catalog, setup.profile, "", False, lambda _: None)

    def judge(checked: Map, context: Context) -> Bundle:
        checked["apiVersion"] = kind.api_version
        bundle = Bundle(jobs=[_job_of(checked, kind, context, setup)] if isinstance(kind, WorkloadKind) else ())
        _verify(checked, bundle, setup, report, sync)
        return bundle

    dialect = KUBERNETES._replace(is_literal=True, refuses_fractions=not kind.is_built_in)
    with noting_older_trainer(document, context):
        context.read_checked(document, shape_of_kind(kind), dialect, judge)


def _has_known_version(document: Map, kind: Kind, setup: CompileSetup, report: Report) -> bool:
    """Return whether the object's fields are those of the kind that we know, and report a version that is gone."""
    version, at = document["apiVersion"], document.where("apiVersion")
    if version in (kind.api_version, *kind.older_versions):
        return True
    fix = f"write it for {kind.api_version}"
    if kind.is_built_in:
        report.add(Code.KUBERNETES_RULE, at, f"Kubernetes has no {kind.name} in {version}", fix)
    elif not setup.profile.crds.version(document):
        message = f"today's operator has no {kind.name} in {version}, so only another release takes this one"
        report.add(Code.MAY_BE_REFUSED, at, message, fix)
    return False


def _with_name(document: Map) -> Map:
    """Return an object with a name as long as the one that the API server gives it, if it leaves that to the server.

    An object with no name, or with no spec for its pods, is refused, since nothing more can be said of it.
    """
    metadata, kind = document.child("metadata"), kind_of(document)
    if kind.pod_places and not document.get("spec"):
        raise InputError(Code.MISSING_FIELD, document.at, f"the {kind.name} has no spec", "check the indentation")
    if isinstance(metadata.get("name"), str):
        return document
    if not isinstance(prefix := metadata.get("generateName"), str):
        raise InputError(Code.MISSING_FIELD, document.key_at("metadata"), "the object has no name", "add metadata.name")
    named = document.without()
    named["metadata"] = metadata.without()
    named["metadata"].put("name", prefix[: 63 - len(_GENERATED)] + _GENERATED, metadata.where("generateName"))
    return named


def _job_of(document: Map, kind: WorkloadKind, context: Context, setup: CompileSetup) -> Job:
    """Return the job of an object, on the nodes and in the queue that it chooses itself."""
    report, profile, name = context.report, setup.profile, str(dig(document, "metadata", "name"))
    with report.muting(Code.FIELD_REPAIRED):  # the operator's rules report what a render would repair
        job = (
            adopted.job_of(document, context, kind, document)
            if kind.is_adoptable
            else kubeflow.job_of(document, context)
        )
    namespace = setup.namespace or job.namespace or profile.values.get("namespace")
    job = job._replace(name=name, stem=name, namespace=namespace, devices=profile.devices, policy=profile.policy)
    job = job._replace(roles=tuple(_on_own_nodes(role, setup, report) for role in job.roles))
    if kind.queueing:
        queues = QueueChooser(profile, setup.cluster, report)
        job = job._replace(scheduling=queues.scheduling_of(job, namespace, context.options))
        # An operator may give its pods their scheduler.
        for role in (role for role in job.roles if kind.is_built_in or "schedulerName" in role.pod.spec):
            queues.report_own_scheduling(role, job.scheduling)
    return with_adopted_options(job, context.options, profile, report) if job.is_adopted else job


def _on_own_nodes(role: Role, setup: CompileSetup, report: Report) -> Role:
    role = own_nodes.with_own_nodes(role, setup.cluster)
    own_nodes.report_taints(role, setup.cluster, report)
    return with_open_nodes(own_nodes.with_opened_nodes(role, setup.cluster), setup.cluster, report)


def _built(document: Map, job: Job | None, report: Report) -> Built:
    if job is None:
        return Built(document, document.at, "", document=document)
    data: Json = document | {"metadata": document["metadata"] | ({"namespace": job.namespace} if job.namespace else {})}
    built = Built(data, job.at, file_of(job), document=document, beside=(data,))
    if job.takes_runtime:
        return built._replace(inner=(train_job.with_roles(job, data, report)[1],))
    return built._replace(roles=job.roles)


def _verify(document: Map, bundle: Bundle, setup: CompileSetup, report: Report, sync: Sync | None) -> None:
    profile, job, errors = setup.profile, next(iter(bundle.jobs), None), report.errors
    report_hazards(document, report, may_be_synced=bool(sync), is_replaced=bool(sync and sync.replaces))
    if job and not verify_jobs(bundle, report):
        return
    verify_launches(bundle, "kubeflow-v1", profile.devices, setup.beside, report)
    built = _built(document, job, report)
    uses, shortages = verify(built, bundle, profile, report)
    if not kind_of(document).pod_places and not job:
        return
    verify_policy(built, profile, lambda: setup.catalog.sizing, report)
    report_credentials(built, document.at.source.text if report.errors == errors else None, report)
    report_shared_claims(uses, single_node_claims_among(setup.beside, job.namespace if job else None), report)
    if job and not job.is_adopted:
        run_policy.report_hazards(job, document["spec"].child("runPolicy"), report)
    if sync:
        without_self_deletion([built], bundle, profile, report, is_synced=False)
    if job and (scheduler := SCHEDULERS[job.scheduling.scheduler]).queueing(job.kind):
        scheduler.report_objects(job, [built.data], report)
    if setup.quotas and not (report.errors or shortages):
        shortages = [item for _, own in judged([built], setup.catalog.sizing, setup.quotas, set()) for item in own]
    for shortage in shortages:
        report.add(shortage.code, shortage.at, shortage.message, shortage.fix)
