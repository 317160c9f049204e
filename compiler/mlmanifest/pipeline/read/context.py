"""The options, parameters and other inputs that every reader needs besides its document."""

import copy
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from mlmanifest.diagnostics import Code, InputError, Position, Report, suggestion
from mlmanifest.documents.conform import Dialect, conform, find_key
from mlmanifest.documents.data import Json
from mlmanifest.documents.nodes import Map
from mlmanifest.documents.shape import Shape
from mlmanifest.kube.names import valid_name
from mlmanifest.model import Bundle, Role
from mlmanifest.model.declaration import Option
from mlmanifest.model.identity import Identity
from mlmanifest.model.options import Options
from mlmanifest.model.profile import Profile
from mlmanifest.model.trial import LocalChanges
from mlmanifest.pipeline.read.parameters import Parameters

MISSING_IMAGE = "missing"
"""The stand-in for an image that was reported as missing, so that the rest of the spec is still checked."""
_SHOWN = 80
# Once a refused value is left out, these would only repeat its diagnostic in other words.
_ECHOES = (Code.MISSING_FIELD, Code.UNDEFINED_NAME, Code.NO_EFFECT, Code.UNDEFINED_VARIABLE, Code.VOLUME_NOT_KEPT)


class Catalog(NamedTuple):
    """The documents that other specs of the same run may refer to."""

    environments: list[Map]
    templates: list[Map]
    runtimes: list[Map]
    sizing: list[Json]
    """The objects that decide how large another can be, runtimes among them."""

    def templates_for(self, submission: Map) -> list[Map]:
        """Return the templates that a submission may mean: those of its name, or the only one there is."""
        named = [template for template in self.templates if name_of(template) == name_of(submission)]
        return named or (self.templates if len(self.templates) == 1 else [])


def name_of(document: Map) -> Any:
    """Return the name in a document that is not conformed yet, however its key is spelt."""
    return document.get(find_key(document, "name") or "")


class Context:
    def __init__(
        self,
        options: Options,
        parameters: Parameters,
        report: Report,
        catalog: Catalog,
        profile: Profile,
        path: str,
        is_unattended: bool,
        local_changes: Callable[[Map], LocalChanges | None],
    ) -> None:
        self.options = options
        self.parameters = parameters
        self.report = report
        self.catalog = catalog
        self.crds, self.dialect, self.devices = profile.crds, profile.dialect, profile.devices
        self.path = path
        self.is_unattended = is_unattended
        self.local_changes = local_changes
        self.role_names: set[str] = set()

    def read_checked(
        self, document: Map, shape: Shape, dialect: Dialect, read: Callable[[Map, "Context"], Bundle]
    ) -> Bundle:
        """Conform `document`, then `read` as much of it as is sound."""
        before = self.report.errors
        shape = self.crds.widened(shape, document) if dialect.is_kubernetes else shape
        checked = conform(document, shape, dialect, self.report)
        if checked is None:
            return Bundle()
        if self.report.errors == before:
            return read(checked, self)
        with self.report.muting(*_ECHOES), self.report.catching():
            return read(checked, self)
        return Bundle()

    def written_name(self, node: Map) -> tuple[str, Position]:
        """Return the spec's name as written, and its position. It comes from the option, `node` or the file's name."""
        if self.options.name:
            return self.options.name, self.options.where(Options.name)
        if node.get("name"):
            return node["name"], node.where("name")
        stem = valid_name(re.split(r"[/\\]", self.path)[-1].partition(".")[0].strip("-") or "job")
        message = f"the spec has no name, so it is called '{stem}' after its file; renaming that starts a new run"
        self.report.add(
            Code.ASSUMED, node.at, message, f"set the option name: {stem}, which keeps its run and its data"
        )
        return stem, node.at

    def chosen(self, names: Collection[str], what: str) -> list[str]:
        """Return those of these valid names that the option `tasks` asks for, and refuse any other that it names."""
        choice = self.options.tasks
        if choice is None or choice == "all" or (choice == ["all"] and "all" not in names):
            return list(names)
        wanted = [choice] if isinstance(choice, str) else choice
        for name in wanted:
            if valid_name(name) not in names:
                at = self.options.where(Options.tasks)
                raise InputError(Code.UNDEFINED_NAME, at, f"{what} '{name}'", suggestion(name, names))
        return [name for name in names if name in map(valid_name, wanted)]

    def valid_name(self, written: str, at: Position, *, folder: str | None = None, names_claims: bool = False) -> str:
        """Return a name made valid for Kubernetes, and report it if that changed it.

        The other arguments shape the advice. `folder` holds data, and is made from the name as it is written. Claims
        are made from the valid name.
        """
        name = valid_name(written)
        if name == written:
            return name
        message = f"'{written[:_SHOWN]}' is not a valid Kubernetes name, and becomes '{name[:_SHOWN]}'"
        keep = f"keep the name, and accept this with the option ignore: [{Code.NAME_REPAIRED.id}]"
        if len(name) > _SHOWN:
            fix = f"{keep}; a shorter name starts a new run, with new folders and claims"
        elif folder and not folder.endswith(f"/{name}"):
            fix = f"{keep}; the data lies in {folder}, so to write {name}, move that folder first, while no job runs"
        else:
            fix = f"write {name}" + ("; any other name gets new, empty claims" if names_claims else "")
        self.report.add(Code.NAME_REPAIRED, at, message, fix)
        return name

    def role_options(self, *names: str, spared: Iterable[Option[Any]] = ()) -> Options:
        self.role_names.update(names)
        options = self.options.for_role(*names, spared=spared)
        if self.parameters.values and (env := options.env):
            options.values[Options.env.key] = filled = env.without()
            filled.update({name: self.parameters.fill(value, env.where(name)) for name, value in env.items()})
        return options

    def for_job(self) -> "Context":
        """Return a copy of the context for one of a spec's several jobs, to track the parameters that it uses."""
        own = copy.copy(self)
        own.parameters = self.parameters.for_job()
        return own

    def identity(self, values: dict[str, Any], roles: Sequence[Role]) -> Identity:
        """Return the identity of a job, from which the name of its run is hashed.

        `values` are those of the spec that name a run. For a released format, that list can never change.
        """
        sizes = [(role.name, role.replicas) for role in roles] or [("", 0)]  # a job may have no pods
        options, used = {role.name: role.options for role in roles}, self.parameters.used_by_job()
        swept = {name: value for name, value in sorted(self.parameters.swept.items()) if name in used}
        return Identity(values, options, sizes, swept, used)

    def no_image(self, who: str, at: Position, field: str) -> str:
        self.report.add(Code.MISSING_FIELD, at, f"{who} has no image", f"set {field}, or the image option")
        return MISSING_IMAGE
