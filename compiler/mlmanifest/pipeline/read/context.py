"""What every reader needs besides its document."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from mlmanifest.diagnostics import Code, Position, Report
from mlmanifest.documents.nodes import Map
from mlmanifest.kube import marks
from mlmanifest.kube.names import dns_label, label_value, slug, valid_name
from mlmanifest.model import Bundle
from mlmanifest.model.identity import digest, run_name
from mlmanifest.model.options import Options
from mlmanifest.pipeline.read.parameters import Parameters
from mlmanifest.pipeline.schemas import Dialect, Shape, conform, find_key

MISSING_IMAGE = "missing"
"""Stands in after the error is reported, so that the rest of the spec is still checked."""
# Once a refused value is left out, these would only repeat its diagnostic in other words.
_ECHOES = (Code.MISSING_FIELD, Code.UNDEFINED_NAME, Code.NO_EFFECT, Code.UNDEFINED_VARIABLE, Code.VOLUME_NOT_KEPT)


class Catalog(NamedTuple):
    """Submarine documents that other specs of the same run may refer to."""

    environments: list[Map]
    templates: list[Map]

    def templates_for(self, submission: Map) -> list[Map]:
        """The templates that a submission may mean: those of its name, or the only one there is."""
        named = [template for template in self.templates if name_of(template) == name_of(submission)]
        return named or (self.templates if len(self.templates) == 1 else [])


def name_of(document: Map) -> Any:
    """The name in a document that is not conformed yet."""
    return document.get(find_key(document, "name") or "")


class RunName(NamedTuple):
    name: str
    stem: str
    digest: str
    labels: dict[str, str]


class Context:
    def __init__(
        self,
        options: Options,
        parameters: Parameters,
        report: Report,
        catalog: Catalog,
        path: str,
        is_unattended: bool,
    ) -> None:
        self.options = options
        self.parameters = parameters
        self.report = report
        self.catalog = catalog
        self.path = path
        self.is_unattended = is_unattended
        self.role_names: set[str] = set()

    def read_checked(
        self, document: Map, shape: Shape, dialect: Dialect, read: Callable[[Map, "Context"], Bundle]
    ) -> Bundle:
        """Conform `document`, then `read` as much of it as is sound."""
        before = self.report.errors
        checked = conform(document, shape, dialect, self.report)
        if checked is None:
            return Bundle()
        if self.report.errors == before:
            return read(checked, self)
        with self.report.muting(*_ECHOES), self.report.catching():
            return read(checked, self)
        return Bundle()

    def written_name(self, node: Map) -> tuple[str, Position]:
        """The spec's name as written: in the option, in `node`, or as the file's name."""
        if self.options.get("name"):
            return self.options.get("name"), self.options.where("name")
        if node.get("name"):
            return node["name"], node.where("name")
        stem = valid_name(re.split(r"[/\\]", self.path)[-1].partition(".")[0].strip("-") or "job")
        message = f"the spec has no name, so it is called '{stem}' after its file; renaming that starts a new run"
        self.report.add(Code.ASSUMED, node.at, message, "give it a name, in the spec or with the name option")
        return stem, node.at

    def valid_name(self, written: str, at: Position) -> str:
        name = valid_name(written)
        if name != written:
            message = f"'{written[:80]}' is not a valid Kubernetes name, and becomes '{name[:80]}'"
            self.report.add(Code.NAME_REPAIRED, at, message, f"write {name[:80]}")
        return name

    def role_options(self, *names: str, spared: tuple[str, ...] = ()) -> Options:
        self.role_names.update(names)
        options = self.options.for_role(*names, spared=spared)
        if self.parameters.values and (env := options.get("env")):
            options.values["env"] = filled = env.without()
            filled.update({name: self.parameters.fill(value, env.where(name)) for name, value in env.items()})
        return options

    def identify(
        self, name: str, values: dict[str, Any], roles: dict[str, Options], sizes: Iterable[tuple[str, int]]
    ) -> RunName:
        """Name the job whose text was filled since the last call."""
        swept = self.parameters.finish_job()
        hashed = digest(name, values, self.options, roles, swept)
        stem = "-".join(filter(None, [name, *(slug(f"{key}-{value}") for key, value in swept.items())]))
        labels = {marks.SWEEP_PREFIX + (label_value(key) or "value"): label_value(swept[key]) for key in swept}
        return RunName(run_name(stem, hashed, sizes), dns_label(stem), hashed, labels)

    def no_image(self, who: str, at: Position, field: str) -> str:
        self.report.add(Code.MISSING_FIELD, at, f"{who} has no image", f"set {field}, or the image option")
        return MISSING_IMAGE
