"""The commands of `mlmanifest`. A large part that only some need is imported where it is used, to start sooner."""

import os
from contextlib import nullcontext
from typing import Any

import click

from mlmanifest.cli import console, trials
from mlmanifest.cli.compiling import compile_output, compiled_for, opened
from mlmanifest.cli.console import Console, Program
from mlmanifest.cli.flags import cache_flag, compiling, directory_flag, live_flag, profile_flag, reporting, request_of
from mlmanifest.cli.mark_commands import cancel, rerun, retire
from mlmanifest.diagnostics import Code, InputError, listing, place_named, suggestion
from mlmanifest.model.trial import Trial
from mlmanifest.pipeline.load.profiles import load_profile
from mlmanifest.pipeline.schemas.editor import SCHEMA_NAMES, editor_schema
from mlmanifest.project.outputs import Output, Request, find_project


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="mlmanifest")
def main() -> None:
    """Compile ML job specs into Kubernetes YAML, offline. To check jobs that you already have: validate --adopt .

    A PATH is a file, a directory, an MLApp chart or - for standard input. With no PATH, the nearest
    mlmanifest.yaml says what to do.

    Exit status: 0 fine, 1 drift, 2 bad input or usage, 3 internal error.
    """


@main.command()
@directory_flag("Write into DIR instead of printing.")
@click.option("--restart", is_flag=True, help="Allow what starts runs again or kills many, such as a new namespace.")
@click.option("--pre-commit", "is_hook", is_flag=True, help="Exit 1 if a file changed, or is not yet added to git.")
@click.option(
    "--trial", metavar="NAME", callback=trials.checked_name, help="Print one job as a trial: a run that is not for Git."
)
@trials.choosing_flags
@compiling()
def render(
    restart: bool,
    is_hook: bool,
    trial: str | None,
    job: str | None,
    checkout: str | None,
    strict: bool,
    style: str,
    **flags: Any,
) -> None:
    """Print the manifests, or write them into a directory."""
    request = request_of(flags)
    if trial and (request.directory or not request.paths):
        raise click.UsageError("A trial is printed, and never goes into a directory. Name its spec, and drop -o.")
    if (job or checkout) and not trial:
        raise click.UsageError("--job and --code need --trial.")
    request = request._replace(trial=Trial(trial, trials.owner(), job, checkout) if trial else None)
    with Console(style, is_strict=strict).running() as out, compiled_for(request, "render", out) as compiled:
        if compiled and compiled[0][0].directory is None:
            console.write_data(compiled[0][1].result.text)
        elif compiled:
            from mlmanifest.cli.directories import write

            write(compiled, out, may_restart=restart, is_hook=is_hook)


@main.command()
@directory_flag("The directory of golden files.")
@compiling()
def check(strict: bool, style: str, **flags: Any) -> None:
    """Compare with the files in a directory, and print a diff. Write nothing."""
    from mlmanifest.cli.directories import compare

    with (
        Console(style, is_strict=strict, owns_stdout=True).running() as out,
        compiled_for(request_of(flags), "check", out) as compiled,
    ):
        compare(compiled, out)


@main.command()
@click.option(
    "--exclude", "excluded", metavar="GLOB", multiple=True, help="Leave out these files or folders. Repeatable."
)
@compiling()
def validate(excluded: tuple[str, ...], strict: bool, style: str, **flags: Any) -> None:
    """Report problems, and print no manifests.

    With --adopt and no project, it checks the Kubernetes jobs and GPU servers of any repository as they are written.
    """
    from mlmanifest.cli.validation import validate_outputs

    request = request_of(flags)._replace(excluded=excluded)
    with (
        Console(style, is_strict=strict, owns_stdout=True).running() as out,
        opened(request, "validate", out) as outputs,
    ):
        validate_outputs(outputs, request, out)


@main.command()
@directory_flag("The directory that the cluster is synced from.")
@click.option(
    "--base", metavar="GITREF", help="Compare with the directory at this git ref. REF... means the merge base with REF."
)
@live_flag
@click.option(
    "--fail-on-delete",
    is_flag=True,
    help="Exit 1 if a run would be deleted, replaced or stopped by an edit; with --live, only one that has not ended.",
)
@compiling("markdown")
def plan(
    base: str | None, dumps: tuple[str, ...], fail_on_delete: bool, strict: bool, style: str, **flags: Any
) -> None:
    """Say what a sync would start, stop and keep."""
    from mlmanifest.cli.plans import show_plans

    if "-" in dumps and "-" in flags["paths"]:
        raise click.UsageError("Standard input can hold the spec or the dump, but not both.")
    is_whole = not (flags["paths"] or flags["directory"])
    with (
        Console(style, is_strict=strict, owns_stdout=True).running() as out,
        compiled_for(request_of(flags), "plan", out) as compiled,
    ):
        show_plans(compiled, out, base, dumps, is_whole_project=is_whole, fail_on_delete=fail_on_delete)


@main.command()
@click.argument("jobs", nargs=-1, metavar="[JOB]...")
@click.option(
    "--live",
    "dumps",
    metavar="FILE",
    multiple=True,
    help="What kubectl get -o json or yaml printed, or - for standard input.",
)
@click.option("--all", "shows_all", is_flag=True, help="Also show the jobs of the dump that mlmanifest did not make.")
@directory_flag("The project's directory that the dump's cluster is synced from.")
@click.option("--spec", "paths", metavar="PATH", multiple=True, help="A spec to point at, in place of the project's.")
@click.option("--profile", metavar="NAME|FILE", help="The profile that the specs were rendered with.")
@click.option("--set", "assignments", metavar="KEY=VALUE", multiple=True, help="What they were rendered with.")
@click.option("-n", "--namespace", metavar="NS", help="Only the runs of this namespace.")
@cache_flag
@reporting()
def status(
    jobs: tuple[str, ...],
    dumps: tuple[str, ...],
    shows_all: bool,
    namespace: str | None,
    strict: bool,
    style: str,
    **flags: Any,
) -> None:
    """Say what each run is doing, and point at the line that makes it wait or fail.

    A JOB is a name with or without its hash, or a pattern. For those it also gives the history, the rank that failed
    first and its last words. A run that has left the project is looked up in git. kubectl mlm status fetches the dump.
    """
    from mlmanifest.cli.status import StatusRequest, show_status

    if len(dumps) > 1:
        raise click.UsageError("Give --live once. Several dumps can be joined with cat.")
    dump, request = next(iter(dumps), None), request_of(flags | {"tasks": (), "adopt": False})
    with Console(style, is_strict=strict, owns_stdout=True).running() as out:
        has_specs = request.paths or request.project or request.directory or find_project(".")
        with opened(request, "validate", out) if has_specs else nullcontext(list[Output]()) as outputs:
            show_status(StatusRequest(jobs, dump, namespace, shows_all, request.may_cache), outputs, out)


for _command in (retire, cancel, rerun):
    main.add_command(_command)


@main.command()
@click.argument("dump", type=click.Path(allow_dash=True, readable=False), metavar="FILE")
@click.option("-n", "--namespace", metavar="NS", help="Where jobs run. It decides the queues and Pod Security.")
def profile(dump: str, namespace: str | None) -> None:
    """Print a profile for the cluster that FILE is a dump of, in JSON or YAML. FILE may be - for standard input.

    Nodes are enough: kubectl get nodes -o json. This gets all that is read, but for the controllers' own settings,
    which the profile then asks for. kubectl complains of each kind that the cluster lacks, which does no harm.

    \b
    for kind in nodes namespaces daemonsets storageclasses priorityclasses crds \\
        deviceclasses resourceslices clustertrainingruntimes nodepools.karpenter.sh \\
        localqueues workloadpriorityclasses topologies.kueue.x-k8s.io \\
        queues.scheduling.volcano.sh hypernodes queues.scheduling.run.ai topologies.kai.scheduler
    do kubectl get "$kind" -A -o json; done > dump.json

    If the cluster's queues and quotas are not in Git already, this exports them for the profile's key quotas.

    \b
    mkdir -p quotas
    for kind in clusterqueues localqueues resourceflavors cohorts workloadpriorityclasses \\
        topologies.kueue.x-k8s.io queues.scheduling.volcano.sh queues.scheduling.run.ai \\
        resourcequotas limitranges namespaces priorityclasses runtimeclasses
    do kubectl get "$kind" -A -o yaml > "quotas/$kind.yaml"; done
    kubectl get configmap kueue-manager-config -n kueue-system -o yaml > quotas/kueue.yaml
    """
    from mlmanifest.survey import derive_profile

    with Console().running() as out:
        console.write_data(derive_profile(dump, namespace, out.report))


@main.command()
@click.argument("directory", default=".", type=click.Path(file_okay=False))
def init(directory: str) -> None:
    """Start a project: a project file, a profile, a spec, a schema for editors and a pre-commit hook."""
    from mlmanifest.cli.directories import write
    from mlmanifest.project.scaffold import create_project

    with Console().running() as out:
        files = create_project(directory)
        out.remarks += [f"wrote {path}" if is_new else f"kept your {path}" for path, is_new in reversed(files.items())]
        with compiled_for(Request(project=list(files)[-1], may_cache=False), "render", out) as compiled:
            write(compiled, out, may_restart=False, is_hook=False)
        out.remarks.append("Next: describe your cluster in the profile, edit the spec, and run mlmanifest plan.")
        if not all(files.values()):
            out.remarks.append("'mlmanifest integration pre-commit' prints the hook for an existing configuration.")


@main.command()
@click.argument(
    "code", shell_complete=lambda _, __, text: [code.id for code in Code if code.id.startswith(text.upper())]
)
def explain(code: str) -> None:
    """Explain a diagnostic code, such as MLM203."""
    known = {item.id: item for item in Code}
    with Console().running():
        found = known.get(f"MLM{code.upper().removeprefix('MLM')}")
        if found is None:
            raise InputError(
                Code.USAGE, place_named("mlmanifest"), f"there is no code '{code}'", suggestion(code, known)
            )
        console.echo(f"{found.id} {found.title} ({found.severity})\n\n{click.wrap_text(found.explanation)}\n")


@main.command(epilog=f"NAME is one of {listing(SCHEMA_NAMES)}.")
@click.argument("name", type=click.Choice(list(SCHEMA_NAMES)), metavar="NAME")
@profile_flag
def schema(name: str, profile: str | None) -> None:
    """Print a JSON Schema for an editor. With --profile it offers that cluster's GPU types, queues, stores and pools.

    In a project, the key editorSchema of an output has render keep such a file up to date.
    """
    with Console().running() as out:
        text = editor_schema(name, load_profile(profile, place_named("--profile"), out.report) if profile else None)
        if not out.has_failed:
            console.write_data(text)


@main.command()
@click.argument("name", type=click.Choice(["argocd", "flux", "github", "kustomize", "pre-commit"]))
@click.argument("part", required=False)
def integration(name: str, part: str | None) -> None:
    """Print the configuration that another tool needs, or one PART of it."""
    from mlmanifest.integrations import snippets

    with Console().running():
        console.write_data(snippets.integration(name, part))


@main.command(hidden=True)
@click.argument("action", type=click.Choice(["generate"]), expose_value=False)
def argocd() -> None:
    """Print the manifests of the current directory, as Argo CD's plugin."""
    from mlmanifest.integrations.argocd import output_for

    with Console().running() as out:
        result = compile_output(output_for(os.environ, out.report), out, may_cache=False).result
        if not out.has_failed:
            console.write_data(result.text)
