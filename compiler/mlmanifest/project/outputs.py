"""The project file, and what a command's paths and flags mean in its light."""

import os
from collections.abc import Iterable
from typing import Literal, NamedTuple

from mlmanifest.diagnostics import Code, InputError, Position, Report, listing, place_named
from mlmanifest.documents.conform import OWN, conform
from mlmanifest.documents.nodes import Map
from mlmanifest.model.trial import Trial
from mlmanifest.pipeline import Settings
from mlmanifest.pipeline.load.checkout import PROJECT_FILE
from mlmanifest.pipeline.load.profiles import DEFAULT_PROFILE, is_built_in
from mlmanifest.pipeline.load.text import read_map
from mlmanifest.pipeline.schemas.library import shape_of

Command = Literal["render", "check", "validate", "plan"]
_COMPARING = ("check", "plan")


class Request(NamedTuple):
    """The paths and flags that the command line gives."""

    paths: tuple[str, ...] = ()
    directory: str | None = None
    project: str | None = None
    profile: str | None = None
    target: str | None = None
    namespace: str | None = None
    overrides: tuple[Map, ...] = ()
    adopt: bool = False
    may_cache: bool = True
    trial: Trial | None = None
    excluded: tuple[str, ...] = ()


class Output(NamedTuple):
    """A set of paths to compile, with its settings and the directory, if any, that it is rendered into."""

    paths: tuple[str, ...]
    settings: Settings
    directory: str | None = None
    scope: Literal["paths", "part of project", "whole project"] = "paths"
    exclude: tuple[str, ...] = ()
    """The directories of all the outputs of its project, or its own if it has none."""
    has_kustomization: bool = True
    max_deletes: int | None = None
    project_folder: str | None = None
    editor_schema: str | None = None
    """The path of the file that holds the schema of its Experiments."""

    @property
    def is_worth_caching(self) -> bool:
        """Return whether the output is of a whole project or a directory, and follows from its files alone."""
        is_large = self.scope == "whole project" or any(map(os.path.isdir, self.paths))
        return is_large and "-" not in self.paths and not self.settings.trial and self.settings.traced is None


def is_within(path: str, directory: str) -> bool:
    return (os.path.realpath(path) + os.sep).startswith(os.path.realpath(directory).rstrip(os.sep) + os.sep)


def find_project(start: str) -> str | None:
    """Return the nearest project file at or above `start` inside its git repository, or None if there is none."""
    directory = os.path.abspath(start)
    while True:
        if os.path.isfile(path := os.path.join(directory, PROJECT_FILE)):
            return os.path.relpath(path)
        if os.path.exists(os.path.join(directory, ".git")) or directory == os.path.dirname(directory):
            return None
        directory = os.path.dirname(directory)


def load_project(path: str, report: Report) -> list[Output]:
    project = conform(read_map(path, "a project file"), shape_of("project.json"), OWN, report, "the project file")
    root, outputs = os.path.dirname(path), list[Output]()
    entries: list[Map] = project["outputs"] if project else []
    limit = project.get("maxDeletes") if project else None
    directories = tuple(os.path.normpath(os.path.join(root, entry["dir"])) for entry in entries)
    for index, (entry, directory) in enumerate(zip(entries, directories, strict=True)):
        if any(is_within(directory, other) or is_within(other, directory) for other in directories[:index]):
            report.add(
                Code.USAGE,
                entry.where("dir"),
                "this directory overlaps that of an earlier output",
                "give each output its own",
            )
        paths = tuple(os.path.normpath(os.path.join(root, item)) for item in entry["paths"])
        for position, item in enumerate(paths):
            if not os.path.exists(item):
                report.add(
                    Code.UNREADABLE,
                    entry["paths"].where(position),
                    f"{item} does not exist",
                    "check the path; patterns are not expanded, and an empty folder needs a .gitkeep to stay in git",
                )
        profile = entry.get("profile", DEFAULT_PROFILE)
        settings = Settings(
            profile,
            entry.get("target"),
            entry.get("namespace"),
            (),
            True,
            root,
            entry.where("profile"),
            adopt=entry.get("adopt"),
        )
        outputs.append(
            Output(
                paths,
                settings,
                directory,
                "whole project",
                directories,
                entry.get("kustomization", True),
                limit,
                root or ".",
                _schema_path(entry, root, [*directories, *(it.editor_schema for it in outputs)], report),
            )
        )
    return outputs


def _schema_path(entry: Map, root: str, taken: Iterable[str | None], report: Report) -> str | None:
    """Return the path of an output's schema for editors, and report it if it is or lies in one that is `taken`."""
    if "editorSchema" not in entry:
        return None
    path = os.path.normpath(os.path.join(root, entry["editorSchema"]))
    if not path.endswith(".json") or any(is_within(path, other) for other in taken if other):
        message = "each output's schema needs a .json file of its own, outside the rendered directories"
        report.add(Code.USAGE, entry.where("editorSchema"), message, "write a path such as clusters/main.schema.json")
    return path


def resolve(request: Request, command: Command, report: Report) -> list[Output]:
    """Return the outputs that a command is about, from the project file or else from the command line alone."""
    starts = [request.directory, "."] if request.directory else [min(request.paths, default=".")]
    file = request.project or next(filter(None, map(find_project, starts)), None)
    needs_directory = command in _COMPARING
    is_standalone = request.paths and request.profile and not request.directory and not needs_directory
    outputs = load_project(file, report) if file and not is_standalone else []
    if request.directory:
        outputs = [
            output
            for output in outputs
            if os.path.realpath(output.directory or "") == os.path.realpath(request.directory)
        ]
    if request.paths:
        outputs = _narrowed(outputs, request, needs_directory, place_named(file or ""))
    if report.errors:
        return []
    if not outputs:
        outputs = [_standalone(request, command)]
    for output in outputs:
        for path in output.paths:
            if output.directory and path != "-" and is_within(path, output.directory):
                message = "this lies inside the output directory, where it would be applied too"
                raise InputError(Code.USAGE, place_named(path), message, "render into a directory of its own")
    if outputs[0].scope == "paths":
        return outputs
    _report_outer_project(file or "", outputs, report)
    if command == "render" and request.paths and not request.directory:
        if len(outputs) > 1:
            message = f"the project renders this for several clusters; this is the output for {outputs[0].directory}"
            report.add(Code.ASSUMED, place_named(file or ""), message, "choose with --profile")
        first = outputs[0]
        outputs = [first._replace(directory=None, settings=first.settings._replace(is_unattended=False))]
    return [
        with_flags(
            _possibly_empty(output), request, is_stored=command in ("render", "check") and bool(output.directory)
        )
        for output in outputs
    ]


def _possibly_empty(output: Output) -> Output:
    """Return the output, allowed to be empty if it renders a whole project into a directory.

    A cluster may have no job yet. The directory's guards know whether that deletes any.
    """
    is_whole = output.scope == "whole project" and bool(output.directory)
    return output._replace(settings=output.settings._replace(may_be_empty=is_whole))


def rendered_from_above(project: str, paths: Iterable[str]) -> str | None:
    """Return the file of the project around this one if that renders any of `paths` too, and otherwise None."""
    folder = os.path.dirname(os.path.abspath(project))
    outer = None if os.path.exists(os.path.join(folder, ".git")) else find_project(os.path.dirname(folder))
    if outer is None or os.path.realpath(outer) == os.path.realpath(project):
        return None
    with Report().catching():
        scanned = [path for output in load_project(outer, Report()) for path in output.paths]
        return outer if any(is_within(path, other) for path in paths for other in scanned) else None
    return None


def _report_outer_project(project: str, outputs: list[Output], report: Report) -> None:
    if outer := rendered_from_above(project, [path for output in outputs for path in output.paths]):
        message = f"the project {outer} renders these specs too, so each job is in both outputs and may run twice"
        report.add(Code.RENDERED_TWICE, place_named(project), message, "narrow that project's paths")


def _narrowed(outputs: list[Output], request: Request, needs_directory: bool, at: Position) -> list[Output]:
    """Return each output that covers some of the requested paths, cut down to those paths."""
    narrowed, covered = [], set()
    for output in outputs:
        inside = [path for path in request.paths if any(is_within(path, own) for own in output.paths)]
        around = [(path, own) for path in request.paths for own in output.paths if is_within(own, path)]
        covered |= {*inside, *(path for path, _ in around)}
        if {own for _, own in around} == set(output.paths):
            narrowed.append(output)
        elif inside or around:
            paths = (*inside, *(own for _, own in around))
            # Naming a job must not adopt it into a directory whose whole render would not.
            adopt = bool(output.settings.adopt) if request.directory or needs_directory else output.settings.adopt
            narrowed.append(
                output._replace(paths=paths, settings=output.settings._replace(adopt=adopt), scope="part of project")
            )
    outside = [path for path in request.paths if path not in covered]
    if outside and outputs and (request.directory or needs_directory):
        message = f"the project does not render {listing(outside[:3])} into this directory"
        raise InputError(Code.USAGE, at, message, "add the path to the project file, or use -o with another directory")
    return [] if outside else narrowed


def _standalone(request: Request, command: Command) -> Output:
    at = place_named("mlmanifest")
    if not request.paths:
        what = f"no {PROJECT_FILE} has that directory" if request.directory else f"no {PROJECT_FILE} was found"
        raise InputError(
            Code.USAGE, at, f"no path is given, and {what}", "name a spec or a directory, or run mlmanifest init"
        )
    if command in _COMPARING and not request.directory:
        raise InputError(Code.USAGE, at, "there is no directory to compare with", "add -o DIR")
    settings = Settings(
        request.profile or DEFAULT_PROFILE,
        request.target,
        request.namespace,
        request.overrides,
        bool(request.directory),
        adopt=request.adopt or None,
        is_file_by_file=request.adopt and command == "validate",
        excluded=request.excluded,
        is_profile_assumed=not request.profile,
        trial=request.trial,
    )
    return Output(request.paths, settings, request.directory, exclude=(request.directory,) if request.directory else ())


def with_flags(output: Output, request: Request, *, is_stored: bool) -> Output:
    """Return a project's output with the command line's flags applied.

    With `is_stored`, a flag that changes its settings is refused, since the next render would undo that.
    """
    old = output.settings
    new = old._replace(
        target=request.target or old.target,
        namespace=request.namespace or old.namespace,
        overrides=request.overrides,
        adopt=request.adopt or old.adopt,
        trial=request.trial,
        excluded=request.excluded,
    )
    if request.profile and _profile_key(request.profile, "") != _profile_key(old.profile, old.base):
        new = new._replace(profile=request.profile, base="", profile_at=Settings().profile_at)
    if is_stored and new != old:
        message = "a project's directory holds only what its files say, since the next render would undo this"
        fix = f"drop --set, --task, --adopt, --profile, --target and -n, and edit the spec or {PROJECT_FILE}"
        raise InputError(Code.USAGE, place_named(output.directory or ""), message, fix)
    return output._replace(settings=new)


def _profile_key(name: str, base: str) -> str:
    return name if is_built_in(name, base) else os.path.realpath(os.path.join(base, name))
