"""The reading of a Submarine job of any dialect into the compiler's model."""

from typing import Any, NamedTuple

from mlmanifest.diagnostics import Code, InputError, Position, listing, suggestion
from mlmanifest.documents.data import Json
from mlmanifest.documents.nodes import Map
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kube.expansion import env_literal
from mlmanifest.kube.names import label_value
from mlmanifest.kube.quantity import Quantity, amount
from mlmanifest.model import Bundle, Claim, Job, Pod, Role, in_main
from mlmanifest.model.options import Options
from mlmanifest.model.workload import STORE, OperatorLimits
from mlmanifest.pipeline.read.context import Context
from mlmanifest.pipeline.read.git import with_checkout_trusted
from mlmanifest.pipeline.read.submarine.code import read_code
from mlmanifest.pipeline.read.submarine.command import container_command
from mlmanifest.pipeline.read.submarine.environments import packages_of
from mlmanifest.pipeline.read.submarine.resources import read_resources

LOG_CLAIM = "submarine-tensorboard-pvc"
_LOG_DIR = "/logs"
_RETRIES = 3
# A sidecar would keep the pod running for ever. Older Istio reads the annotation, newer the label.
_NO_ISTIO = dict.fromkeys(("labels", "annotations"), {"sidecar.istio.io/inject": "false"})  # noqa: RUF024


class Parts(NamedTuple):
    """The pieces that every dialect of a Submarine job is reduced to."""

    meta: Map
    """The job's own fields: `name`, `namespace`, `framework`, `cmd` and `envVars`."""
    environment: Map
    tasks: Map
    code: Map
    is_experiment: bool
    """Whether the job is an experiment, which has requests and a log volume. The older dialects had limits only."""


def read_parts(parts: Parts, context: Context) -> Bundle:
    written_name, at = context.written_name(parts.meta)
    log_folder = f"submarine-tensorboard/{written_name.lower()}"
    name = context.valid_name(written_name, at, folder=log_folder if parts.is_experiment else None)
    framework = context.options.framework or parts.meta.get("framework", "").lower()
    if not framework:
        raise InputError(
            Code.MISSING_FIELD, parts.meta.at, "the job has no framework", "set it to TensorFlow, PyTorch or XGBoost"
        )
    if any(packages_of(parts.environment)):
        message = "the environment's packages are not installed (nor did they reach the job upstream)"
        context.report.add(Code.HOSTED_FEATURE, parts.environment.where("name"), message, "build them into the image")
    code_patch, code_values = read_code(parts.code, name, context.report) or (None, None)
    roles, values = [], {}
    for role_name, key in _role_names(parts.tasks, framework, context).items():
        role, values[role_name] = _role(role_name, key, parts, context, log_folder)
        roles.append(
            role._replace(pod=with_checkout_trusted(role.pod.add(code_patch, parts.code.at), parts.code.at))
            if code_patch
            else role
        )
    identity = context.identity(
        {"framework": framework, "roles": values, "code": code_values, "limitsOnly": not parts.is_experiment or None},
        roles,
    )
    job = Job(name, parts.meta.get("namespace"), at, framework, tuple(roles), {}, identity)
    job = job._replace(retries=_RETRIES, written=OperatorLimits(restarts=_RETRIES), fetches_code=bool(code_patch))
    if not parts.is_experiment:
        return Bundle(name, [job])
    labels = {"submarine-experiment-name": label_value(written_name.lower())}
    job = job._replace(labels=labels, log_dir=_LOG_DIR, folder=log_folder)
    return Bundle(name, [job], claims=[Claim(LOG_CLAIM, job.namespace, at, size="10Gi")])


def _role_names(tasks: Map, framework: str, context: Context) -> dict[str, str]:
    """Return a map from the operator's name for each role that has pods to that role's key in `tasks`."""
    known, names = FRAMEWORKS[framework], {}
    before = context.report.errors
    for key, task in tasks.items():
        name, at = known.role_spelt(key), tasks.key_at(key)
        context.role_names.add(name or key)
        if name is None:
            context.report.add(Code.BAD_VALUE, at, f"a {known.kind} has no role '{key}'", suggestion(key, known.roles))
        elif name in names:
            context.report.add(Code.DUPLICATE_KEY, at, f"the role {name} is given twice", "remove one of them")
        elif task.get("replicas") == 0:
            context.report.add(
                Code.DROPPED, task.where("replicas"), f"{key} has 0 replicas, and is left out", "remove the role"
            )
        else:
            names[name] = key
    if not names:
        message = "the job has no role with pods" if context.report.errors == before else "the job has no valid role"
        raise InputError(Code.MISSING_FIELD, tasks.at, message, f"add one of: {listing(known.roles)}")
    return names


def _role(name: str, key: str, parts: Parts, context: Context, log_folder: str) -> tuple[Role, dict[str, Any]]:
    """Return the role that the task under `key` describes, and the values that identify it."""
    task, at, options = parts.tasks[key], parts.tasks.key_at(key), context.role_options(name)
    holder = next((node for node in (task, parts.environment, options.values) if node.get("image")), None)
    image = holder["image"].strip() if holder else context.no_image(key, at, "environment.image")
    amounts, marks = read_resources(task, context.report)
    marks["image"] = holder.where("image") if holder else at
    container: Json = {"image": image}
    cmd = _cmd(task, parts.meta, context, marks)
    if cmd:
        container["command"] = container_command(cmd, marks["command"])
    else:
        context.report.add(
            Code.ASSUMED, at, f"{key} has no cmd, so the image's entrypoint runs", "add cmd if that is not meant"
        )
    if env := read_variables(_variables_of(task, parts.meta, context), context, marks):
        container["env"] = [env_literal(variable, value) for variable, value in env.items()]
    if amounts:
        container["resources"] = _resources(amounts, parts.is_experiment, context)
    elif not marks.keys() & {"cpu", "memory"} and not options.memory:
        context.report.add(Code.ASSUMED, at, f"{key} asks for no resources", "add resources: cpu=1,memory=1G")
    spec = {}
    if parts.is_experiment:
        container["volumeMounts"] = [{"name": "volume", "mountPath": _LOG_DIR, "subPath": log_folder}]
        spec["volumes"] = [{"name": "volume", STORE: LOG_CLAIM}]
    pod = Pod.of({"metadata": _NO_ISTIO, **in_main(container, **spec)}, at, marks)
    replicas = task.get("replicas", 1)
    resources = {resource: value.nanos for resource, value in amounts.items()}
    values = {"replicas": replicas, "image": image, "cmd": cmd or None, "env": env, "resources": resources}
    return Role(
        name, replicas, pod, at, options, "OnFailure", _RETRIES, count_at=task.values_at.get("replicas")
    ), values


def _cmd(task: Map, meta: Map, context: Context, marks: dict[str, Position]) -> str | list[str]:
    holder = task if task.get("cmd") else meta
    cmd, at = holder.get("cmd", ""), holder.where("cmd")
    marks["command"] = at
    if isinstance(cmd, str):
        return context.parameters.fill(cmd, at).strip()
    return [context.parameters.fill(word, at) for word in cmd]


def _variables_of(task: Map, meta: Map, context: Context) -> Map:
    shared = meta.child("envVars")
    if "envVars" not in task:
        return shared
    if lost := sorted(shared.keys() - task["envVars"].keys()):
        message = f"a role's envVars replace the shared ones, so it does not get {listing(lost)}"
        context.report.add(Code.ASSUMED, task.where("envVars"), message, "repeat them here, or use the env option")
    return task.child("envVars")


def read_variables(variables: Map, context: Context, marks: dict[str, Position]) -> dict[str, str]:
    """Return the variables with their parameters filled, in name order, and add their positions to `marks`.

    A map has no order, and saving the file again must not change the pods.
    """
    marks |= variables.values_at
    return {name: context.parameters.fill(variables[name], variables.where(name)) for name in sorted(variables)}


def _resources(amounts: dict[str, Quantity], is_experiment: bool, context: Context) -> Json:
    written = {name: str(value) for name, value in amounts.items()}
    factor = amount(context.options.memory_limit_factor or ("2" if is_experiment else "1"))
    if factor.nanos < amount("1").nanos:
        raise InputError(
            Code.BAD_VALUE,
            context.options.where(Options.memory_limit_factor),
            "memoryLimitFactor is below 1",
            "use 1 or more",
        )
    limits = written | ({"memory": str(amounts["memory"].times(factor))} if "memory" in amounts else {})
    return {"requests": written, "limits": limits} if is_experiment or limits != written else {"limits": limits}
