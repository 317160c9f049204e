"""The reading of a whole MLApp into its jobs, services and claims."""

from collections.abc import Iterator

from mlmanifest.diagnostics import Code, InputError, Position, listing, suggestion
from mlmanifest.documents.conform import FOREIGN
from mlmanifest.documents.data import entries
from mlmanifest.documents.gotemplate import NO_VALUE
from mlmanifest.documents.nodes import Map, Seq
from mlmanifest.kube.names import valid_name
from mlmanifest.model import Bundle
from mlmanifest.model.options import Options
from mlmanifest.pipeline.read.context import Context
from mlmanifest.pipeline.read.mlapp.scope import App, named
from mlmanifest.pipeline.read.mlapp.services import read_service
from mlmanifest.pipeline.read.mlapp.tasks import read_task
from mlmanifest.pipeline.read.mlapp.volumes import claims_of
from mlmanifest.pipeline.schemas.library import shape_of


def read(document: Map, context: Context) -> Bundle:
    if NO_VALUE in document.at.source.text and (unfilled := list(_unfilled(document))):
        for at in unfilled:
            message = f"a chart value is missing here, and was filled in as {NO_VALUE}"
            context.report.add(
                Code.CHART_TEMPLATE, at, message, "set it in values.yaml or with --set params.NAME=VALUE"
            )
        return Bundle()
    return context.read_checked(document, shape_of("mlapp.json"), FOREIGN, _read)


def _unfilled(node: Map | Seq) -> Iterator[Position]:
    for key, value in entries(node):
        if isinstance(value, Map | Seq):
            yield from _unfilled(value)
        elif value and NO_VALUE in value:
            source, offset = node.where(key)
            yield Position(source, max(offset, source.text.find(NO_VALUE, offset)))


def _read(document: Map, context: Context) -> Bundle:
    app, spec = App(document, context), document["spec"]
    bundle = Bundle(app.name, claims=claims_of(app.volumes.values(), app))
    tasks = named(spec.get("tasks", ()), "task", context)
    for task in tasks.values():
        for role in task["resources"]:
            context.role_names |= {role["name"], f"{task['name']}/{role['name']}"}
    if context.options.steps:
        _read_steps(tasks, app, bundle)
    chosen = list(map(valid_name, context.options.steps)) or _chosen(tasks, spec, context)
    for name in () if context.options.steps else chosen:
        with context.report.catching():
            read_task(tasks[name], app.for_task(), bundle)
    bundle.unread_jobs = [f"{app.name}-{name}" for name in tasks if name not in chosen]
    servings = spec.get("serving", ())
    interactive = {valid_name(component["name"]) for component in spec.get("uix", ())}
    components = named([*spec.get("uix", ()), *servings], "uix or serving", context)
    for name, component in components.items():
        read_service(component, app, bundle, is_serving=name not in interactive)
    if not tasks and not components:
        message = "the app has no tasks, uix or serving"
        context.report.add(Code.MISSING_FIELD, document.where("spec"), message, "add one of them under spec")
    _report_hosted(app)
    app.folders.report_guess(spec, context.report)
    return bundle


def _read_steps(tasks: dict[str, Map], app: App, bundle: Bundle) -> None:
    """Add the tasks that the `steps` option names to the bundle, each as a job that follows the one before it.

    They share one record of the parameters used, so a step is one run for each value that reaches it.
    """
    steps, shared = app.context.options.steps, app.for_task()
    chosen = app.context.chosen(list(map(valid_name, steps)), "the app has no step")
    for name, at in steps.items():
        if valid_name(name) not in tasks:
            raise InputError(Code.UNDEFINED_NAME, at, f"the app has no task '{name}'", suggestion(name, tasks))
        before = len(bundle.jobs)
        read_task(tasks[valid_name(name)], shared, bundle)
        is_skipped = valid_name(name) not in chosen
        bundle.jobs[before:] = [
            job._replace(step=name, follows=True, is_skipped=is_skipped) for job in bundle.jobs[before:]
        ]


def _chosen(tasks: dict[str, Map], spec: Map, context: Context) -> list[str]:
    is_over = any(context.options.values.get(key) is True for key in Options.retiring_keys)
    if context.options.tasks is None and len(tasks) > 1 and not is_over:
        names = listing(task["name"] for task in tasks.values())
        code = Code.TASKS_NOT_CHOSEN if context.is_unattended else Code.SEVERAL_TASKS
        first = next(iter(tasks))
        fix = f"choose with 'x-mlmanifest: {{tasks: [{first}]}}', or say 'tasks: all'; steps: [...] runs them in order"
        context.report.add(code, spec.where("tasks"), f"these tasks would all start together: {names}", fix)
    return context.chosen(tasks, "the app has no task")


def _report_hosted(app: App) -> None:
    spec, report = app.spec, app.context.report
    packages = [name for entry in spec.get("packages", ()) for name in entry.get("names", ())]
    if packages := packages + spec.get("pythonPackages", []):
        at = spec.where("packages" if "packages" in spec else "pythonPackages")
        fix = "build them into the image, or install them at the start of the command"
        report.add(
            Code.HOSTED_FEATURE,
            at,
            f"the platform installed these packages; nothing does now: {listing(packages)}",
            fix,
        )
    if spec.get("docker_account_ids"):
        fix = "set pod.spec.imagePullSecrets in the profile or the options"
        report.add(
            Code.HOSTED_FEATURE, spec.where("docker_account_ids"), "registry accounts lived on the platform", fix
        )
