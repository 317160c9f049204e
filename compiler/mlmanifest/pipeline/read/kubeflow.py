"""The reader of existing Kubeflow v1 jobs, which are cleaned, brought up to date, and otherwise left as they are."""

from collections.abc import Iterator
from typing import Any, get_args

from mlmanifest.diagnostics import Code, InputError, Position, Report, listing, suggestion
from mlmanifest.documents.conform import KUBERNETES, find_key
from mlmanifest.documents.data import dig
from mlmanifest.documents.nodes import Map, overlay
from mlmanifest.documents.shape import Shape
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.frameworks.framework import Framework
from mlmanifest.kinds.training_operator import TRAINING_KINDS, TRAINING_OPERATOR
from mlmanifest.limits import REPLICAS
from mlmanifest.model import Bundle, Job, Pod, Role, Scheduling
from mlmanifest.model.workload import OperatorLimits, Origin, Restart
from mlmanifest.pipeline.read.context import Context
from mlmanifest.pipeline.read.hazards import report_hazards
from mlmanifest.pipeline.read.imported import NO_ACTION, containers_of, named_job, with_parameters
from mlmanifest.pipeline.read.passthrough import without_server_fields
from mlmanifest.pipeline.schemas.library import shape_of

_RUN_POLICY = (
    "backoffLimit",
    "cleanPodPolicy",
    "ttlSecondsAfterFinished",
    "activeDeadlineSeconds",
    "schedulingPolicy",
    "suspend",
)


def read(document: Map, context: Context) -> Bundle:
    framework = _framework_of(document)
    document = without_server_fields(document)
    if document["apiVersion"] != TRAINING_OPERATOR:
        context.report.add(
            Code.FIELD_REPAIRED, document.where("apiVersion"), f"the job is upgraded to {TRAINING_OPERATOR}", NO_ACTION
        )
        document["apiVersion"] = TRAINING_OPERATOR
    document["spec"] = _repaired_spec(document["spec"], framework, context.report)
    return context.read_checked(document, shape_of(f"kubernetes.json#/$defs/{framework.kind}"), KUBERNETES, _read)


def _framework_of(document: Map) -> Framework:
    kind, version = str(document.get("kind")), str(document.get("apiVersion"))
    if kind not in TRAINING_KINDS:
        raise InputError(
            Code.REFUSED_FORMAT,
            document.where("kind"),
            f"{kind} is not a kind of Training Operator 1.9",
            f"use one of these, as spelt: {listing(TRAINING_KINDS)}",
        )
    framework, at = FRAMEWORKS[TRAINING_KINDS[kind].framework], document.where("apiVersion")
    if "kubeflow.org/" not in version:
        raise InputError(
            Code.BAD_VALUE, at, f"a {kind} must be in the group kubeflow.org", f"write apiVersion: {TRAINING_OPERATOR}"
        )
    if "kubeflow.org/v1" not in version:
        message = f"{version} is a version of neither Training Operator nor today's MPI Operator"
        raise InputError(
            Code.REFUSED_FORMAT,
            at,
            message,
            f"rewrite it for {TRAINING_OPERATOR}, or an MPIJob for kubeflow.org/v2beta1",
        )
    spec, roles_key = document.child("spec"), TRAINING_KINDS[kind].replica_specs
    if not isinstance(spec.get(roles_key), Map) or not spec[roles_key]:
        old = ": the list replicaSpecs of v1alpha1 is not read" if "replicaSpecs" in spec else ""
        fix = f"write spec.{roles_key} as a map of roles ({listing(framework.roles)})"
        raise InputError(Code.MISSING_FIELD, spec.where("replicaSpecs"), f"the job has no {roles_key}{old}", fix)
    return framework


def _repaired_spec(spec: Map, framework: Framework, report: Report) -> Map:
    spelling = find_key(spec, "runPolicy") or "runPolicy"
    moved = Map(spec.where(spelling))
    for key in _RUN_POLICY:
        if spec.get(key) is not None and (key, framework.name) != ("cleanPodPolicy", "mpi"):
            report.add(
                Code.FIELD_REPAIRED,
                spec.key_at(key),
                f"{key} is moved under runPolicy, where it takes effect",
                NO_ACTION,
            )
            moved.take(spec, key)
    if spelling != "runPolicy":
        report.add(Code.FIELD_REPAIRED, spec.key_at(spelling), f"{spelling} is spelt runPolicy", NO_ACTION)
    result = spec.without(*moved)
    if isinstance(spec.get(spelling) or moved, Map) and (policy := overlay(moved, spec.child(spelling))):
        result = result.without(spelling)
        result.put("runPolicy", policy, policy.at)
    roles_key = TRAINING_KINDS[framework.kind].replica_specs
    roles = result[roles_key] = spec[roles_key].without()
    for name, role in roles.items():
        if isinstance(dig(role, "template"), Map):
            roles[name] = role.without()
            roles[name]["template"] = _repaired_template(role["template"], report)
    return result


def _repaired_template(template: Map, report: Report) -> Map:
    if stray := [key for key in ("apiVersion", "kind") if key in template]:
        report.add(
            Code.FIELD_REPAIRED,
            template.key_at(stray[0]),
            "a pod template has no apiVersion or kind; they are dropped",
            NO_ACTION,
        )
    result = template.without(*stray)
    if isinstance(result.get("metadata"), Map):
        result["metadata"] = result["metadata"].without("creationTimestamp") or None
    return result


def _read(document: Map, context: Context) -> Bundle:
    report_hazards(document, context.report)
    job, spec = job_of(document, context), document["spec"]
    roles_key = TRAINING_KINDS[document["kind"]].replica_specs
    values = {
        "framework": job.framework,
        "roles": {
            key.lower(): [role.get("replicas", 1), dig(role, "template", "spec")]
            for key, role in spec[roles_key].items()
        },
        "settings": spec.without(roles_key, "runPolicy", "cleanPodPolicy"),
    }
    return named_job(job, document.child("metadata"), values, context)


def job_of(document: Map, context: Context) -> Job:
    """Return the job of a conformed object of Training Operator, with no name yet."""
    kind = TRAINING_KINDS[document["kind"]]
    framework, roles_key = FRAMEWORKS[kind.framework], kind.replica_specs
    metadata, spec = document.child("metadata"), document["spec"]
    policy, written = spec.child("runPolicy"), spec.child(roles_key)
    roles: dict[str, Role] = {}
    for key in written:
        role = _role(key, written, framework, policy.get("backoffLimit"), context)
        if role.name in roles:
            raise InputError(Code.DUPLICATE_KEY, role.at, f"the role {role.name} is given twice", "remove one of them")
        roles[role.name] = role
    if not roles:
        raise InputError(
            Code.MISSING_FIELD, written.at, "the job has no role", f"add one of: {listing(framework.roles)}"
        )
    gang = policy.child("schedulingPolicy")
    newer = tuple(_newer_fields(document, shape_of(f"kubernetes.json#/$defs/{framework.kind}")))
    job = Job(
        "",
        metadata.get("namespace") or None,
        metadata.where("name"),
        framework.name,
        tuple(roles.values()),
        dict(metadata.child("labels")),
        None,
        annotations=dict(metadata.child("annotations")),
        origin=Origin(kind, document),
        written=OperatorLimits(policy.get("backoffLimit"), policy.get("activeDeadlineSeconds"), newer_fields=newer),
        is_suspended=policy.get("suspend", False),
        min_available=gang.get("minAvailable"),
        scheduling=Scheduling(None, gang.get("queue"), gang.get("priorityClass")),
    )
    return framework.with_imported_fields(job, spec)


def _newer_fields(node: Any, shape: Shape) -> Iterator[tuple[str, Position]]:
    """Yield the name and position of each field that only the cluster's own CRD has.

    Pod templates are skipped, as a pod takes its own fields along to any target.
    """
    if isinstance(node, Map) and shape.name != "PodTemplateSpec":
        for key, value in node.items():
            if shape.is_closed and key not in shape.properties:
                yield key, node.key_at(key)
            else:
                yield from _newer_fields(value, shape.properties.get(key) or shape.values)


def _role(key: str, written: Map, framework: Framework, retries: int | None, context: Context) -> Role:
    node, at, report = written[key], written.key_at(key), context.report
    name = framework.role_spelt(key) or key
    if name != key:
        report.add(Code.FIELD_REPAIRED, at, f"the role {key} is spelt {name}", NO_ACTION)
    elif name not in framework.roles and not framework.ends_with_lead:
        raise InputError(
            Code.OPERATOR_RULE, at, f"a {framework.kind} has no role '{key}'", suggestion(key, framework.roles)
        )
    replicas = node.get("replicas", framework.default_workers if name == "Worker" else 1)
    if not 0 <= replicas <= REPLICAS:
        raise InputError(Code.BAD_VALUE, node.where("replicas"), f"replicas is {replicas:,}", f"use 0 to {REPLICAS:,}")
    template = node.child("template")
    pod = Pod.of(with_parameters(template, context), at, main=_main_container(template, framework, key, report))
    restart = node.get("restartPolicy") or None
    if restart and restart not in get_args(Restart):
        fix = suggestion(restart, get_args(Restart))
        raise InputError(Code.OPERATOR_RULE, node.where("restartPolicy"), f"restartPolicy cannot be '{restart}'", fix)
    never_restarts = (restart or framework.restart) == "Never"
    options, retries = context.role_options(name), 0 if never_restarts else retries
    return Role(name, replicas, pod, at, options, restart, retries, count_at=node.values_at.get("replicas"))


def _main_container(template: Map, framework: Framework, role: str, report: Report) -> str:
    containers = containers_of(template, role)
    names: list[str] = [container["name"] for container in containers]
    if framework.container is None or framework.container in names:
        return framework.container or names[0]
    at = containers[0].where("name")
    if len(names) > 1:
        message = f"no container of {role} is called {framework.container}"
        raise InputError(Code.OPERATOR_RULE, at, message, f"rename the one that trains to {framework.container}")
    report.add(
        Code.FIELD_REPAIRED, at, f"the container is renamed {framework.container}, as the operator demands", NO_ACTION
    )
    return names[0]
