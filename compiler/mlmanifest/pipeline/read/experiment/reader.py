"""Reading an Experiment, whose texts may hold the name that they decide."""

from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

from mlmanifest.diagnostics import Code, InputError, Report
from mlmanifest.documents.conform import conform
from mlmanifest.documents.data import texts_in
from mlmanifest.documents.nodes import Map
from mlmanifest.kube.names import dns_label, valid_name
from mlmanifest.model import Bundle, Job
from mlmanifest.model.identity import stem_of
from mlmanifest.model.options import Options
from mlmanifest.model.retirement import RetiredJobs
from mlmanifest.pipeline.load.files import read_files, repository_of
from mlmanifest.pipeline.read.context import Context
from mlmanifest.pipeline.read.experiment.files import Files
from mlmanifest.pipeline.read.experiment.placeholders import RUN_NAME, UNFILLED, filled, late_names, with_names
from mlmanifest.pipeline.read.experiment.shapes import report_ranges, without_deletions
from mlmanifest.pipeline.read.experiment.workload import Workload
from mlmanifest.pipeline.read.parameters import Parameters
from mlmanifest.pipeline.schemas.library import shape_of

_HASHED_RUN_NAME = "mlmanifest-run-name"
"""The text that stands for `{{run.name}}` while the hash is computed. It can never change."""
_OPTION_KEYS = {option.key for option in Options.declared} - {Options.framework.key}
"""The keys of an Experiment that are options. Its own `framework` has more choices than that option."""
_OF_RERUNS = (Options.reruns.key, Options.rerun_indexes.key)
_OF_EACH_JOB = (*Options.retiring_keys, *_OF_RERUNS)
"""The options that grow with a sweep, and would be slow to fill for each of its combinations."""


class ExperimentReader:
    """The reader of one Experiment or one step, for all the combinations of its sweep."""

    def __init__(
        self,
        document: Map,
        step: str | None,
        steps: Iterable[str],
        given: Options,
        retired: RetiredJobs,
        report: Report,
        *,
        is_awaited: bool,
    ) -> None:
        self.document, self.step, self.given, self.report, self.is_awaited = document, step, given, report, is_awaited
        self.retired = retired
        self._reruns = given.values.without(*(given.values.keys() - set(_OF_RERUNS)))
        self.siblings = list(map(valid_name, steps))
        self.serves = document.get("serve") is not None
        written = [document, *(block.without(*UNFILLED) for block in given.blocks)]
        self.placeholders = {name for _, text in texts_in(written) for name in Parameters.named_in(text)}
        self.late_names = late_names(document)
        self.own_options = Map(document.at)
        """The options that its own file sets, as they were last filled. Defaults need not all apply to it."""
        self._files: dict[tuple[tuple[str, str], ...], Files] = {}
        self._files_of_retired: dict[tuple[tuple[str, str], ...], Files] = {}
        self._swept_by_stem: dict[str, dict[str, str]] = {}

    @cached_property
    def repository(self) -> Path:
        return repository_of(self.document.at.source.name)

    def mounted_paths(self) -> list[str]:
        return [file.name for files in self._files.values() for file in files.files.values()]

    def names(self, context: Context) -> tuple[str, str, str]:
        """Return the names of the Experiment and of this step's job, and the latter with the swept values it uses."""
        at = self.document.where("kind") if self.step else self.document.key_at("kind")
        whole = context.valid_name(*context.written_name(Map(at)))
        name = f"{whole}-{valid_name(self.step)}" if self.step else whole
        return whole, name, dns_label(stem_of(name, self._swept(context.parameters)))

    def read(self, context: Context, steps: dict[str, str], run_name: Callable[[Job, Options], str]) -> Bundle:
        """Return the job or the server of one combination, and leave its complete options in `context`.

        `steps` are the runs before it, by their steps. `run_name` gives the name that a job will get.
        """
        parameters = context.parameters
        parameters.use_everywhere(sorted(self.placeholders & parameters.values.keys()))
        parameters.are_spent, parameters.are_given = True, False
        whole, name, stem = self.names(context)
        report_ranges(self.given, self.report)
        self._check_distinct(stem, self._swept(parameters))
        as_written: dict[str, str] = {}
        retirement = self.retired.retirement_of(valid_name(stem_of(name, self._swept(parameters))), whole)
        # The files of a run that has ended may go, unless another's name depends on them.
        needs_files = self.serves or not retirement or (self.is_awaited and not retirement.records)
        values = with_names(parameters, stem, stem if self.serves else _HASHED_RUN_NAME, steps, self.late_names)
        if (workload := self._workload(context, values, name, as_written, needs_files=needs_files)) is None:
            return Bundle()
        if self.serves:
            return workload.service(stem)
        job = workload.job()
        needs_name = RUN_NAME in self.placeholders or _is_in_a_value(values)
        run = run_name(job, context.options) if needs_name or workload.files.mounts or workload.changes else ""
        if needs_name:
            values = with_names(parameters, stem, run, steps, self.late_names)
            if (workload := self._workload(context, values, name, as_written, needs_files=needs_files)) is None:
                return Bundle(whole)
            job = workload.job()._replace(identity=job.identity)
            job = job._replace(array=job.array and job.array._replace(has_run_name=True))
        chosen = context.chosen(self.siblings, "the Experiment has no step") if self.step else ()
        is_skipped = self.step is not None and valid_name(self.step) not in chosen
        job = workload.with_files(job, stem, run) if needs_files else job
        return Bundle(whole, [job._replace(as_written=as_written, step=self.step, is_skipped=is_skipped)])

    def _swept(self, parameters: Parameters) -> dict[str, str]:
        used = self.placeholders | parameters.used
        return {key: value for key, value in sorted(parameters.swept.items()) if key in used}

    def _check_distinct(self, stem: str, swept: dict[str, str]) -> None:
        if self._swept_by_stem.setdefault(stem, swept) != swept:
            message = f"two combinations are both called {stem}, so they would overwrite each other's checkpoints"
            fix = "a name keeps only a value's letters and digits: add a parameter that tells them apart"
            raise InputError(Code.DUPLICATE_NAME, self.given.where(Options.sweep), message, fix)

    def _workload(
        self, context: Context, values: Parameters, name: str, as_written: dict[str, str], *, needs_files: bool
    ) -> Workload | None:
        """Return the document once it is filled with these values and conformed, or None if it has errors."""
        before, shape = self.report.errors, shape_of("experiment.json")
        written = filled(self.document, values, as_written)
        document = conform(without_deletions(written), shape, context.dialect, self.report)
        if document is None or self.report.errors > before:
            return None
        options = document.without(*(document.keys() - _OPTION_KEYS))
        self.own_options = options.without(
            *(key for key in options if options.key_at(key).source is not document.at.source)
        )
        given = (filled(block.without(*_OF_EACH_JOB), values, as_written) for block in self.given.blocks)
        context.options = Options([options, *given, self._reruns], document.at)
        wanted = document.child("files")
        files = self._needed(wanted) if needs_files else self._if_present(wanted)
        return Workload(document, written, context, files, name)

    def _needed(self, wanted: Map) -> Files:
        if (key := tuple(wanted.items())) not in self._files:
            self._files[key] = Files(read_files(wanted, self.repository) if wanted else [], self.report)
        return self._files[key]

    def _if_present(self, wanted: Map) -> Files:
        """Return a retired job's files, or none if they cannot be read. They only show whether it was edited."""
        if (key := tuple(wanted.items())) not in self._files_of_retired:
            self._files_of_retired[key] = Files([], unheard := Report())
            with unheard.catching():
                self._files_of_retired[key] = Files(read_files(wanted, self.repository), unheard)
        return self._files_of_retired[key]


def _is_in_a_value(values: Parameters) -> bool:
    """Return whether a parameter's own value has the run's name, for which the stand-in has been put."""
    texts = (text for name, value in values.values.items() if name != RUN_NAME for _, text in texts_in(value))
    return any(_HASHED_RUN_NAME in text for text in texts)
