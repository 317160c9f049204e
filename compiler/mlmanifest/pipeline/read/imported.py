"""What the readers of existing Kubernetes objects share: their names, and the parameters in their pods."""

from typing import Any

from mlmanifest.diagnostics import Code, InputError
from mlmanifest.documents.data import Json, entries
from mlmanifest.documents.nodes import Map, Seq
from mlmanifest.kube.expansion import literal
from mlmanifest.kube.names import dns_label
from mlmanifest.model import Bundle, Job
from mlmanifest.model.identity import digest
from mlmanifest.pipeline.read.context import Context

NO_ACTION = "nothing to do; write it so in the spec to silence this"


def named_job(job: Job, metadata: Map, values: Json, context: Context) -> Bundle:
    """Return a bundle with an imported job, which keeps its name unless it needs one for each run.

    In that case `values` name the run.
    """
    is_generated = not metadata.get("name") and not context.options.name
    name = (is_generated and metadata.get("generateName", "").rstrip("-")) or context.written_name(metadata)[0]
    if is_generated:
        message = "the job has no name, and GitOps tools need one, so it is named by a hash of its content"
        context.report.add(Code.ASSUMED, metadata.where("generateName"), message, "add metadata.name")
    options = context.options
    values = values | {"params": {key: context.parameters.values[key] for key in context.parameters.used}}
    identity, is_repeated = context.identity(values, job.roles), options.with_reruns_of(dns_label(name)).run
    if not (is_generated or is_repeated or options.after or options.schedule or context.parameters.swept):
        return Bundle(dns_label(name), [job._replace(name=name, digest=digest(name, identity, options))])
    name = context.valid_name(name, job.at)
    return Bundle(name, [job._replace(name=name, identity=identity)])


def containers_of(template: Map, role: str) -> list[Map]:
    containers: list[Map] | None = template.child("spec").get("containers")
    if not containers or not all(container.get("name") for container in containers):
        message = f"{role} needs containers, each with a name"
        raise InputError(Code.MISSING_FIELD, template.at, message, "add them under template.spec")
    return containers


def with_parameters(node: Any, context: Context, field: str = "") -> Any:
    """Return a node with the parameters filled into its commands, arguments and env values.

    Only the parameters' values need escaping, as the text around them was written for Kubernetes.
    """
    if not context.parameters.values or not isinstance(node, Map | Seq):
        return node
    result: Any = node.without() if isinstance(node, Map) else Seq(node.at)
    for key, value in entries(node):
        if isinstance(value, str) and (field in ("command", "args") or (field, key) == ("env", "value")):
            value = context.parameters.fill(value, node.where(key), literal)
        else:
            value = with_parameters(value, context, key if isinstance(node, Map) else field)
        if isinstance(result, Map):
            result[key] = value
        else:
            result.put(value, node.where(key))
    return result
