"""The reading of an MLApp task as a job."""

from collections.abc import Callable

from mlmanifest.diagnostics import Code, InputError, listing, suggestion
from mlmanifest.documents.nodes import Map
from mlmanifest.frameworks import FRAMEWORKS
from mlmanifest.kube.names import dns_label, valid_name
from mlmanifest.model import Bundle, Job, Pod, Role
from mlmanifest.model.identity import TICK, Identity
from mlmanifest.model.workload import PLAIN
from mlmanifest.pipeline.read.mlapp.component import Component
from mlmanifest.pipeline.read.mlapp.folders import is_in_app_folder
from mlmanifest.pipeline.read.mlapp.scope import App, named, variable_prefix
from mlmanifest.pipeline.read.mlapp.volumes import claim_of, mounts_of

_LONGEST_ROLE = 20
_EVALUATORS = ("eval", "evaluate", "evaluation")


def read_task(task: Map, app: App, bundle: Bundle) -> None:
    context = app.context
    components = _components(task, app)
    if not components:
        return
    roles = _roles(task, components)
    mounts = [mount for component in components.values() for mount in component.mounts]
    bundle.claims += filter(None, (claim_of(mount.volume, app, mount.revision) for mount in mounts if mount.revision))
    logs = [mount for mount in mounts if mount.volume.get("isTrainLogDir")]
    logs += [mount for mount in mounts if mount.volume["name"] == "training"]
    job = Job(
        f"{app.name}-{valid_name(task['name'])}",
        app.namespace,
        task.where("name"),
        context.options.framework or ("tensorflow" if {"ps", "worker"} <= components.keys() else PLAIN),
        tuple(roles),
        app.labels | task.child("labels"),
        _identity(components, roles, app),
        retries=max(role.retries or 0 for role in roles),
        fetches_code=any(mount.is_checkout for mount in mounts),
        min_available=_gang_size([component.node for component in components.values()]),
        log_dir=logs[0].path if logs else None,
        folder=app.folders.of_app if any(is_in_app_folder(mount.volume) for mount in mounts) else None,
    )
    bundle.jobs.append(_with_framework_roles(job, app) if FRAMEWORKS[job.framework].roles else job)


def _identity(components: dict[str, Component], roles: list[Role], app: App) -> Identity:
    values = {
        "workspace": {"name": app.workspace, "id": app.workspace_id},
        "roles": {
            name: component.identity
            | {key: component.node.get(key) or None for key in ("replicas", "port", "is_permanent")}
            for name, component in components.items()
        },
    }
    identity = app.context.identity(values, roles)
    return identity._replace(sizes=identity.sizes + [("evaluator", 0) for name in components if name in _EVALUATORS])


def _roles(task: Map, components: dict[str, Component]) -> list[Role]:
    prefixes = {name: variable_prefix(component.node["name"]) for name, component in components.items()}
    peer_lists = [f"{prefix}_{kind}" for prefix in prefixes.values() for kind in ("HOSTS", "NODES")]

    def variables(digest: str) -> dict[str, str]:
        return {"BUILD_ID": digest if digest == TICK else str(int(digest, 16)), "TASK_NAME": task["name"]}

    def for_run(component: Component) -> Callable[[Pod, str], Pod]:
        return lambda pod, digest: component.with_variables(pod, variables(digest), peer_lists)

    return [
        Role(
            name,
            component.node["replicas"],
            component.pod(variables("1"), peer_lists),
            component.node.where("name"),
            component.options,
            restart="Never",
            retries=component.node.get("maxRestartCount", 0),
            is_helper=component.node.get("is_permanent", False),
            port=component.node.get("port") or None,
            peer_prefix=prefixes[name],
            labels=dict(component.node.child("labels")),
            pool=component.pool,
            for_run=for_run(component),
            count_at=component.node.where("replicas"),
        )
        for name, component in sorted(components.items())
    ]


def _components(task: Map, app: App) -> dict[str, Component]:
    context, pins = app.context, {}
    for key in ("gitRevisions", "datasetRevisions", "modelRevisions"):
        for pin in task.get(key, ()):
            name = pin["volumeName"]
            pins[name] = pin.get("revision", "")
            if name not in app.volumes:
                message = f"the volume '{name}' is pinned but not defined"
                context.report.add(Code.UNDEFINED_NAME, pin.where("volumeName"), message, suggestion(name, app.volumes))
    components = {}
    for name, role in named(task["resources"], "role", context).items():
        if not role.get("replicas"):
            message = f"'{role['name']}' gets no pods, as its replicas is absent or 0"
            context.report.add(Code.NO_EFFECT, role.where("replicas"), message, "set replicas: 1")
            continue
        options = context.role_options(role["name"], f"{task['name']}/{role['name']}")
        components[dns_label(name, _LONGEST_ROLE)] = Component(
            role, app, options, mounts_of(role, app, {}, pins), is_task=True
        )
    if not task["resources"]:
        context.report.add(Code.MISSING_FIELD, task.where("name"), "the task has no roles", "list them under resources")
    return components


def _gang_size(roles: list[Map]) -> int | None:
    if not any(role.get("minAvailable") for role in roles):
        return None
    return sum(min(role.get("minAvailable") or role["replicas"], role["replicas"]) for role in roles)


def _with_framework_roles(job: Job, app: App) -> Job:
    """Rename the roles to those that the framework's kind knows."""
    framework = FRAMEWORKS[job.framework]
    roles: dict[str, Role] = {}
    for role in job.roles:
        name = "Worker" if len(job.roles) == 1 else framework.role_spelt(role.name)
        if framework.ends_with_lead and not name:
            # A TFJob runs a role of any name, but only its own decide the outcome.
            name = "Evaluator" if role.name in _EVALUATORS else role.name.capitalize()
        if not name or name in roles:
            message = f"a {framework.kind} has no place for the role '{role.name}'"
            raise InputError(
                Code.OPTION_CONFLICT, role.at, message, f"use one role, or these: {listing(framework.roles).lower()}"
            )
        roles[name] = role._replace(name=name)
    if framework.is_ranked and "Master" not in roles and not app.context.options.elastic:
        # Without a Master the operator hands out no ranks, so the first pod becomes one.
        worker = roles.pop("Worker")
        roles["Master"] = worker._replace(name="Master", replicas=1)
        if worker.replicas > 1:
            roles["Worker"] = worker._replace(replicas=worker.replicas - 1, first_index=1)
    lead = next((name for name in framework.roles if name in roles), None)
    for name, role in roles.items():
        if name == lead and role.is_helper:
            message = f"the {lead} decides when a {framework.kind} ends, so it is not stopped as a permanent role"
            app.context.report.add(Code.ENDS_WITH_LEAD, role.at, message, "make it end by itself, or rename the roles")
        elif framework.ends_with_lead and name not in (lead, "PS") and not role.is_helper:
            message = f"a {framework.kind} ends with its {lead}, so '{name.lower()}' is stopped then, finished or not"
            app.context.report.add(
                Code.ENDS_WITH_LEAD, role.at, message, "mark it is_permanent, or make it a task of its own"
            )
    return job._replace(roles=tuple(roles.values()), waits_for_all=framework.ends_with_lead and lead == "Worker")
