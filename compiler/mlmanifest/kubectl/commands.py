"""The commands of `kubectl mlm`."""

import secrets
import shlex
import sys
import time
from collections.abc import Callable
from typing import Any

import click

from mlmanifest.cli.console import DRIFT, Program
from mlmanifest.cli.flags import all_of
from mlmanifest.cli.trials import checked_name, choosing_flags, owner
from mlmanifest.diagnostics import Source, some
from mlmanifest.documents.data import dig
from mlmanifest.kinds import kind_of
from mlmanifest.kube import marks
from mlmanifest.kube.names import label_value, slug
from mlmanifest.kubectl import logs as run_logs
from mlmanifest.kubectl import trials
from mlmanifest.kubectl.programs import (
    Kubectl,
    KubectlError,
    compiler_output,
    compiler_report,
    given_flags,
    run_compiler,
    say,
)
from mlmanifest.kubectl.watching import Watcher
from mlmanifest.pipeline.emit.manifest import parse_objects
from mlmanifest.survey.inventory import OF_THE_CLUSTER

_WATCH_SECONDS = 5

_cluster_flags = all_of(
    [
        click.option("--context", metavar="NAME", help="The context of kubectl to use."),
        click.option("--kubeconfig", metavar="FILE", help="The file of kubectl's settings."),
        click.option("-n", "--namespace", metavar="NS", help="Overrides the specs' and the context's."),
    ]
)
_project_flag = click.option("--project", metavar="FILE", help="The project file, if not the nearest mlmanifest.yaml.")


def _command(
    name: str | None = None, *, passes_flags_on: bool = False
) -> Callable[[Callable[..., None]], click.Command]:
    """Return the decorator of a command whose first argument is the user's kubectl. Its flags may also come first."""

    def decorate(work: Callable[..., None]) -> click.Command:
        @click.pass_obj
        def run(early: dict[str, str | None], /, **flags: Any) -> None:
            work(Kubectl(**{key: flags.pop(key) or early[key] for key in early}), **flags)

        run.__click_params__ = getattr(work, "__click_params__", [])  # type: ignore[attr-defined]
        settings = {"ignore_unknown_options": passes_flags_on}
        return main.command(name or work.__name__, help=work.__doc__, context_settings=settings)(_cluster_flags(run))

    return decorate


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="mlmanifest")
@_cluster_flags
@click.pass_context
def main(own: click.Context, /, **flags: str | None) -> None:
    """See how runs stand, read their logs, and try a spec with your uncommitted code.

    This runs your kubectl, and pipes between it and mlmanifest. It never changes a run that is in Git.

    Exit status: 0 fine, 1 the run that was followed has failed, 2 bad input or an error of kubectl.
    """
    own.obj = flags


@_command(passes_flags_on=True)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[JOB]...")
@click.option("-w", "--watch", is_flag=True, help="Show it again every few seconds, until Ctrl-C.")
@click.option("-o", "--output", metavar="DIR", help="The project's directory that this cluster is synced from.")
@click.option("--spec", "specs", metavar="PATH", multiple=True, help="A spec to point at, in place of the project's.")
@click.option("--profile", metavar="NAME|FILE", help="The profile that the specs were rendered with.")
@_project_flag
def status(
    kubectl: Kubectl, arguments: tuple[str, ...], watch: bool, specs: tuple[str, ...], **settings: str | None
) -> None:
    """Say what each run is doing, and why. It takes the other flags of mlmanifest status too."""
    watcher = Watcher(kubectl, [*given_flags(**settings), *(f"--spec={path}" for path in specs)])
    kubectl.announce(watcher.namespaces)
    while True:
        is_first = not watcher.dump
        watcher.fetch(with_quotas=True)
        if watch and sys.stdout.isatty():
            click.clear()
            kubectl.announce(watcher.namespaces)
        exit_status = watcher.show(arguments)
        if not watch or (exit_status and is_first):
            raise click.exceptions.Exit(exit_status)
        time.sleep(_WATCH_SECONDS)


@_command(passes_flags_on=True)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[PATH]...")
def plan(kubectl: Kubectl, arguments: tuple[str, ...]) -> None:
    """Say what a sync would start and stop, and which of that is at work. It takes the flags of mlmanifest plan."""
    command = ["plan", *arguments]
    needs = compiler_report(command, needs="dumps")["dumps"]
    if len(needs) > 1:
        raise click.UsageError(f"A context is one cluster. Name its directory with -o, which is one of {some(needs)}.")
    ((wanted),) = needs.values()
    kubectl.announce(namespaces := kubectl.namespaces_for(wanted["namespaces"]))
    dump, forbidden = kubectl.dump(wanted["resources"], namespaces)
    if forbidden:
        say(f"You may not list {some(forbidden)} here, so the state of such runs is unknown.")
    raise click.exceptions.Exit(run_compiler([*command, "--live=-"], dump + kubectl.quota_dump(namespaces)))


@_command()
def profile(kubectl: Kubectl) -> None:
    """Print a profile for the cluster. This needs the right to list its nodes."""
    kubectl.announce([kubectl.namespace or ""])
    dump, forbidden = kubectl.listing(list(map(str, OF_THE_CLUSTER)), "--all-namespaces")
    if forbidden:
        say(f"You may not list {', '.join(sorted(forbidden))}, so the profile says nothing of those.")
    raise click.exceptions.Exit(run_compiler(["profile", "-", *given_flags(namespace=kubectl.namespace)], dump))


@_command()
@click.argument("job")
@click.option("--rank", type=click.IntRange(0), metavar="N", help="The pod of this rank, or of this index.")
@click.option("--service", metavar="NAME", help="A pod of this service of the run, or with --all each of them.")
@click.option("--all", "takes_all", is_flag=True, help="All pods, with the rank before each line.")
@click.option("-f", "--follow", is_flag=True, help="Go on to the run's end, through its retries, and exit as it does.")
@_project_flag
def logs(
    kubectl: Kubectl,
    job: str,
    rank: int | None,
    service: str | None,
    takes_all: bool,
    follow: bool,
    project: str | None,
) -> None:
    """Print the log of the rank that failed first, or else of rank 0."""
    if takes_all and rank is not None:
        raise click.UsageError("Give --rank or --all, but not both.")
    watcher = Watcher(kubectl, given_flags(project=project))
    kubectl.announce(watcher.namespaces)
    watcher.fetch()
    run, wanted = run_logs.chosen_run(watcher.runs(job), job), run_logs.Wanted(rank, service, takes_all)
    if follow and run["state"] not in ("finished", "failed"):
        if service and run["readyPods"] == run["wantedPods"]:
            run_logs.chosen_pods(run, wanted)  # which refuses a name that no pod has
        if rank is not None and "array" not in run and rank >= run["wantedPods"] > 0:
            raise click.ClickException(f"{run['name']} has {run['wantedPods']} pods, whose ranks count from 0.")
        _end_as(run_logs.follow(watcher, run, wanted), watcher)
    else:
        pods = run_logs.chosen_pods(run, wanted)
        run_logs.print_logs(kubectl, run, pods, is_labelled=takes_all)
        raise click.exceptions.Exit(DRIFT if follow and run["state"] == "failed" else 0)


def _end_as(run: dict[str, Any], watcher: Watcher) -> None:
    if run["state"] == "failed":
        watcher.show([run["name"]])
        raise click.exceptions.Exit(DRIFT)
    say(f"{run['name']} has succeeded.")


@_command("try", passes_flags_on=True)
@click.argument("spec", type=click.Path(exists=True))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="")
@click.option("--set", "assignments", metavar="KEY=VALUE", multiple=True, help="Set a key or an option. Repeatable.")
@click.option("-f", "--follow", is_flag=True, help="Say why it waits, stream its log, and exit as it does.")
@click.option(
    "--name", metavar="NAME", callback=checked_name, help="Its name, by which it finds its own checkpoints again."
)
@choosing_flags
@click.option("--profile", metavar="NAME|FILE", help="The cluster, if the spec is in no project or has several.")
@_project_flag
def try_spec(
    kubectl: Kubectl,
    spec: str,
    arguments: tuple[str, ...],
    assignments: tuple[str, ...],
    follow: bool,
    name: str | None,
    job: str | None,
    checkout: str | None,
    **settings: str | None,
) -> None:
    """Start one job of a spec as a trial, with your uncommitted code. It takes the flags of mlmanifest render too."""
    who = owner()
    name = name or f"{slug(who.partition('@')[0])[:8].rstrip('-') or 'by'}-{secrets.token_hex(2)}"
    compiling = [*given_flags(**settings), *(f"--set={text}" for text in assignments)]
    choosing = given_flags(trial=name, job=job, code=checkout, namespace=kubectl.namespace)
    objects = parse_objects(
        Source("trial", compiler_output(["render", spec, *arguments, *compiling, *choosing]).decode())
    )
    first = next(item for item in objects if kind_of(item).is_run)
    run, namespace = marks.run_of(first), dig(first, "metadata", "namespace") or kubectl.default_namespace
    kubectl.announce([namespace])
    _make_room(kubectl, namespace, first["metadata"]["labels"][marks.JOB_LABEL], label_value(who))
    trials.create(kubectl, objects, namespace)
    click.echo(run, err=follow)
    which = shlex.join([run, *(["-n", namespace] if namespace else []), *kubectl.given])
    again = f"'kubectl mlm logs -f {which}' follows it, and 'kubectl mlm stop {which}' ends it."
    if not follow:
        say(f"The trial has started. {again}")
        return
    try:
        watcher = Watcher(kubectl, [f"--spec={spec}", *compiling], namespace)
        watcher.fetch()
        _end_as(run_logs.follow(watcher, run_logs.chosen_run(watcher.runs(run), run), run_logs.Wanted()), watcher)
    except (KeyboardInterrupt, KubectlError):
        say(f"The trial is left as it is. {again}")
        raise


def _make_room(kubectl: Kubectl, namespace: str, job: str, who: str) -> None:
    """Remove the user's trials that are overdue or ended under this name, and refuse one of that name that is not."""
    going = []
    for trial in trials.trials_in(kubectl, [namespace]):
        is_own, has_name = trial.label(marks.OWNER_LABEL) == who, trial.label(marks.JOB_LABEL) == job
        if has_name and not (is_own and trial.has_ended):
            whose = "your" if is_own else f"{trial.label(marks.OWNER_LABEL)}'s"
            raise click.ClickException(f"{whose} trial {trial.run} has that name. Stop it, or choose another --name.")
        if is_own and (has_name or trial.is_overdue):
            trials.delete(kubectl, trial, waits=has_name)
        elif is_own and not trial.has_ended:
            going.append(trial.run)
    if going:
        say(f"Your other trials go on: {some(going)}.")


@_command()
@click.argument("names", nargs=-1, metavar="[TRIAL]...")
@click.option("--all", "takes_all", is_flag=True, help="All your trials.")
@_project_flag
def stop(kubectl: Kubectl, names: tuple[str, ...], takes_all: bool, project: str | None) -> None:
    """End trials, and delete all their objects and logs. Claims stay.

    A TRIAL is the name of its run, its --name, or the job that it tries. Another person's needs the name of its run.
    """
    watcher, who = Watcher(kubectl, given_flags(project=project)), label_value(owner())
    kubectl.announce(watcher.namespaces)
    found = trials.trials_in(kubectl, watcher.namespaces)
    own = [trial for trial in found if trial.label(marks.OWNER_LABEL) == who]
    if not (names or takes_all) and len(own) > 1:
        raise click.UsageError(f"Name one of your trials, or pass --all: {', '.join(trial.run for trial in own)}.")
    chosen = {} if names else {trial[:2]: trial for trial in own}
    for word in names:
        fitting = [it for it in found if it.run == word] or [it for it in own if it.answers_to(word)]
        if not fitting:
            _refuse_to_stop(word, found, watcher)
        chosen |= {trial[:2]: trial for trial in fitting}
    for trial in chosen.values():
        say(f"Stopping {trial.run}.")
        trials.delete(kubectl, trial, waits=True)
    if not chosen:
        say("You have no trial here.")


def _refuse_to_stop(word: str, found: list[trials.LiveTrial], watcher: Watcher) -> None:
    if theirs := [f"{trial.run} of {trial.label(marks.OWNER_LABEL)}" for trial in found if trial.answers_to(word)]:
        raise click.ClickException(f"You have no trial {word}. To stop another person's, name its run: {some(theirs)}.")
    watcher.fetch()
    run = watcher.runs(word)[0]
    raise click.ClickException(
        f"{run['name']} is no trial, so nothing was changed. A sync would start a run of Git again, so end that with "
        f"'mlmanifest cancel {run['job']}' and a commit. One that Git no longer has can be deleted with kubectl."
    )
