"""The reading of a repository's files, each of which holds jobs, holds specs of ours, or is passed over."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from mlmanifest.checker import helm
from mlmanifest.checker.gitops import SYNCING_KINDS, Sync, syncs_in
from mlmanifest.checker.kustomizations import Kustomizations
from mlmanifest.checker.tally import Reason, Tally
from mlmanifest.checker.unknowns import may_gain_lines, with_plain_placeholders
from mlmanifest.checker.walk import may_be_any_template, walk
from mlmanifest.diagnostics import Code, InputError, Report, Source, place_named
from mlmanifest.documents.nodes import Map
from mlmanifest.kinds import FOR_ML, KINDS, WORKLOADS, kind_of
from mlmanifest.kinds.sizes import SIZING_NAMES
from mlmanifest.kube.demand import Devices
from mlmanifest.kube.kind import WorkloadKind
from mlmanifest.pipeline.find.specs import Spec, report_misspelt_kinds, specs_in
from mlmanifest.pipeline.load.discovery import Input
from mlmanifest.pipeline.load.quotas import quotas_among_jobs
from mlmanifest.pipeline.load.text import STDIN, parse_documents, read_source
from mlmanifest.pipeline.read import recognition
from mlmanifest.pipeline.read.adopted.job import maker_of
from mlmanifest.pipeline.read.recognition import Found, classify

PIPED = "mlmanifest validate --adopt -"
_KIND = r"""(?i:kind)["']?\s*:\s*["']?(?i:{})\b"""
_OF_A_JOB = re.compile(
    _KIND.format("|".join(kind.name for kind in KINDS.values() if kind in FOR_ML or kind.is_runtime))
)
_OF_A_SERVER = re.compile(_KIND.format("|".join(kind.name for kind in WORKLOADS)))
_OF_ACCELERATORS = re.compile(r"(?i)gpu|\btpu\b|neuron|gaudi")
_WORTH_PARSING = re.compile(
    "|".join([_KIND.format("|".join([*KINDS, *SIZING_NAMES, *SYNCING_KINDS])), *(it.api_version for it in FOR_ML)])
)
_DEFINITION = re.compile(r"(?m)^kind: CustomResourceDefinition$")
_FOR_REFERENCE = recognition.RUNTIME._replace(reader=None)


class File(NamedTuple):
    """A file of Kubernetes objects."""

    path: str
    jobs: list[Map]
    """Its jobs, servers and runtimes, which are checked."""
    others: list[Map]


@dataclass
class Repository:
    """All that was read under the given paths."""

    kustomizations: Kustomizations = field(default_factory=Kustomizations)
    tally: Tally = field(default_factory=Tally)
    files: list[File] = field(default_factory=list)
    specs: list[Spec] = field(default_factory=list)
    """The specs that only a render makes objects of."""
    charts: list[str] = field(default_factory=list)
    """The folders of MLApp's charts."""
    referred: list[Spec] = field(default_factory=list)
    """The runtimes, autoscalers and claims of devices, which the jobs of any file may take their size from."""
    quotas: list[Map] = field(default_factory=list)
    syncs: list[Sync] = field(default_factory=list)
    """The folders that an object of Argo CD or Flux says it syncs."""

    @property
    def with_jobs(self) -> list[File]:
        return [file for file in self.files if file.jobs]


def read_repository(
    paths: Sequence[str], excluded: Sequence[str], devices: Devices, report: Report, *, are_all_specs: bool
) -> Repository:
    """Read every file under `paths`. With `are_all_specs`, jobs that can be adopted are left to the compiler."""
    repository, met = Repository(), walk(paths, excluded, report)
    repository.kustomizations.read_near(found.item.path for found in met if not found.reason)
    reader = _Reader(repository, devices, report, are_all_specs=are_all_specs)
    for item, reason in met:
        if reason is None and item.is_chart:
            repository.charts.append(item.path)
        elif reason := reason or reader.read(item):
            repository.tally.pass_over(item.path, reason)
    commands = [*map(helm.command_for, reader.charts), *repository.kustomizations.commands_for(reader.job_paths)]
    for path, tool, command in commands:
        message = f"only {tool} can say what these jobs come to, so they are not checked in full"
        report.add(
            Code.DROPPED,
            place_named(path),
            message,
            f"run `{command} | {PIPED}`, or have the hook mlmanifest-pipe run it",
        )
    return repository


def may_hold_job(text: str) -> bool:
    """Return whether a text that cannot be parsed has the words of a job, or of a server with accelerators."""
    return bool(_OF_A_JOB.search(text) or (_OF_A_SERVER.search(text) and _OF_ACCELERATORS.search(text)))


class _Reader:
    """Sorts each file into a repository, and keeps the charts and files that another tool may have to complete."""

    def __init__(self, repository: Repository, devices: Devices, report: Report, *, are_all_specs: bool) -> None:
        self.repository, self.devices, self.report, self.are_all_specs = repository, devices, report, are_all_specs
        self.charts: dict[str, None] = {}
        """The folders of the Helm charts that have a template of a job."""
        self.job_paths: list[str] = []
        """The files that have a job, or a patch of one."""

    def read(self, item: Input) -> Reason | None:
        """Add a file to the repository, and return why none of it is checked, if that is so."""
        try:
            return self._read(item, read_source(item.path))
        except InputError as error:
            text = error.at.source.text
            if not (item.is_named or may_hold_job(text) or re.search("x-mlmanifest|mlmanifest.dev/v1", text)):
                return Reason.NO_JOB
            self.report.add(error.code, error.at, error.message, error.fix)
            return Reason.UNREADABLE

    def _read(self, item: Input, source: Source) -> Reason | None:
        text = source.text
        if source.name == STDIN and not text.strip():
            raise InputError(Code.NO_SPEC, place_named(STDIN), "nothing was piped in", "check the command before the |")
        if chart := helm.chart_of(item.path):
            if may_hold_job(text) or (_OF_A_SERVER.search(text) and _OF_ACCELERATORS.search(helm.values_of(chart))):
                self.charts[chart] = None
            return Reason.HELM
        with self.report.catching():
            self.repository.quotas += quotas_among_jobs(source, self.report)
        if self.repository.kustomizations.is_patch(item.path):
            self.job_paths += [item.path] if may_hold_job(text) else []
            return Reason.KUSTOMIZE
        parts = (part for part in re.split(r"(?m)^---", text) if not _DEFINITION.search(part))  # those are large
        if not (
            item.is_named or any(_WORTH_PARSING.search(part) or recognition.resembles_spec(part) for part in parts)
        ):
            return Reason.NO_JOB
        if (found := self._parsed(source)) is None:
            return Reason.TEMPLATE
        if any(self._is_spec(spec, item) for spec in found):
            self.repository.specs += specs_in(source, item._replace(is_named=True), self.report)
            return None
        return self._add_objects(item, found)

    def _parsed(self, source: Source) -> list[Found] | None:
        """Return the documents of a file, or None for a template that is no YAML until it is filled."""
        try:
            documents = parse_documents(source)
        except InputError:
            try:
                documents = parse_documents(with_plain_placeholders(source))
            except InputError:
                if not (may_gain_lines(source.text) or may_be_any_template(source.name)):
                    raise
                if may_hold_job(source.text):
                    message = "this is no YAML until it is filled in, so its job is not checked"
                    self.report.add(Code.DROPPED, place_named(source.name), message, f"pipe the result to `{PIPED}`")
                return None
        return [spec for node, at in documents for spec in classify(node, at)]

    def _is_spec(self, found: Found, item: Input) -> bool:
        """Return whether a document is one that no cluster takes until it is rendered."""
        if found.format is None:
            return False
        is_unmistakable = Spec(found.format, found.document, found.blocks, item).is_unmistakable
        kind = kind_of(found.document)
        is_adopted = self.are_all_specs and isinstance(kind, WorkloadKind) and kind.can_be_spec
        return is_unmistakable or is_adopted or found.format is recognition.EXPERIMENT

    def _add_objects(self, item: Input, found: list[Found]) -> Reason | None:
        errors, repository = self.report.errors, self.repository
        report_misspelt_kinds(found, Code.KUBERNETES_RULE, self.report)
        objects = [spec.document for spec in found if spec.format in (recognition.KUBERNETES, recognition.KUBEFLOW)]
        file, has_servers = File(item.path, [], []), False
        for document in objects:
            kind = kind_of(document)
            is_checked = kind.is_worth_checking(document, self.devices) and not maker_of(document)
            (file.jobs if is_checked else file.others).append(document)
            has_servers |= kind.lifetime == "service"
            repository.syncs += syncs_in(document)
            if kind.is_runtime or kind.sizes_others:
                repository.referred.append(Spec(_FOR_REFERENCE, document, (), item))
        repository.files.append(file)
        if file.jobs:
            self.job_paths.append(item.path)
            return None
        if self.report.errors > errors:
            return Reason.UNREADABLE
        return Reason.NO_ACCELERATOR if has_servers else Reason.NO_JOB
