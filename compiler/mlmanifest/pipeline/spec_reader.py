"""Reading one spec into the model, once for each combination of its sweep."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from mlmanifest.diagnostics import Code, Report
from mlmanifest.documents.nodes import Map
from mlmanifest.model.bundle import Bundle
from mlmanifest.model.options import Options
from mlmanifest.model.retirement import RetiredJobs
from mlmanifest.pipeline.find.specs import Spec
from mlmanifest.pipeline.link import check_tick_is_free, inheriting, stem_for, with_run_name
from mlmanifest.pipeline.link.chain import Chain, Wait, steps_in
from mlmanifest.pipeline.read import recognition
from mlmanifest.pipeline.read.accepted_codes import accepted_in
from mlmanifest.pipeline.read.budget import Budget, check_tasks
from mlmanifest.pipeline.read.context import Context
from mlmanifest.pipeline.read.experiment.defaults import with_keys
from mlmanifest.pipeline.read.parameters import Parameters, combinations, count_combinations
from mlmanifest.pipeline.setup import CompileSetup, option_blocks

if TYPE_CHECKING:
    from mlmanifest.pipeline.load.chart import Chart


class Draft(NamedTuple):
    """The model that a reader made of one combination of a sweep, before its jobs have hashes."""

    bundle: Bundle
    options: Options
    parameters: Parameters
    retired: RetiredJobs
    waits: Sequence[Wait] = ()
    """Its waits for the runs of other specs."""


class SpecReader:
    """The reader of one spec, whatever its format.

    An Experiment's texts may name the runs before it, so it is read only once those are in the chain. The other
    formats are read when they are first asked for anything, since only that shows which jobs they have.
    """

    def __init__(
        self, spec: Spec, setup: CompileSetup, budget: Budget, chain: Chain, *, is_trial: bool = False
    ) -> None:
        """Prepare to read a spec. Nothing retires a trial, and its name does not depend on what it comes after."""
        self.is_trial = is_trial
        self.spec, self.setup, self.budget, self.chain = spec, setup, budget, chain
        self.at, self.report = spec.document.at, Report()
        self.blocks: list[Map] = []
        with self.report.catching():
            self.blocks = option_blocks((*spec.blocks, *accepted_in(spec.document)), setup.profile, self.report)
        self.options = Options([*self.blocks, *setup.overrides], self.at)
        self.retired = RetiredJobs([], []) if is_trial else RetiredJobs(self.blocks, setup.overrides)
        self.ignored, self.role_names = set(self.options.ignored), set[str]()
        self.experiment = None
        if spec.format is recognition.EXPERIMENT:
            from mlmanifest.pipeline.read.experiment.reader import ExperimentReader

            self.experiment = ExperimentReader(
                with_keys(spec.document, setup.experiment_keys, self.report),
                spec.step,
                spec.steps,
                self.options,
                self.retired,
                self.report,
                is_awaited=chain.has_waits,
            )

    @property
    def own_options(self) -> Options:
        return Options([self.experiment.own_options, *self.blocks] if self.experiment else self.blocks, self.at)

    @property
    def mounted_paths(self) -> list[str]:
        return self.experiment.mounted_paths() if self.experiment else []

    def job_names(self) -> Iterator[tuple[str, str, str, str | None]]:
        """Yield the spec's name, the name as written, the stem and the step of each job that comes to an end."""
        if self.experiment is None:
            for draft in self._read:
                for job in draft.bundle.jobs:
                    if not job.never_ends:
                        yield draft.bundle.name, job.name, stem_for(job), job.step
        elif not self.experiment.serves:
            with self.report.catching():
                for parameters in combinations(self.options, self.report):
                    yield *self.experiment.names(self._context(self.options, parameters)), self.spec.step

    def drafts(self) -> list[Draft]:
        """Return the spec's combinations, each with the runs that it waits for. Those must be in the chain."""
        if self.experiment:
            return self._read
        drafts = []
        with self.report.catching():
            for draft in self._read:
                waits, inherited = self._waits(draft.parameters)
                draft.bundle.jobs = [inheriting(job, inherited) for job in draft.bundle.jobs]
                drafts.append(draft._replace(waits=waits))
        return drafts

    def sweeps_unread_by(self, drafts: list[Draft]) -> set[str]:
        """Return the parameters that the spec itself sweeps, and that name none of these runs so far."""
        if not self.options.sweep:
            return set()
        return set(Options(self.blocks, self.at).sweep).difference(*(draft.parameters.read for draft in drafts))

    def _waits(self, parameters: Parameters) -> tuple[list[Wait], dict[str, str]]:
        """Return the waits of a combination, and the swept values that reach it through their runs.

        A job is one run for each such value, whether or not it uses the value itself.
        """
        waits, swept = self.chain.waits(self.options.after, self.at, parameters.swept), parameters.swept
        inherited = {name: swept[name] for run in self.chain.runs_of(waits) for name in run.swept if name in swept}
        if inherited:
            parameters.use_everywhere(list(inherited))
        return waits, inherited

    @cached_property
    def _read(self) -> list[Draft]:
        """Read the combinations up to the first that fails, or that makes the file too large."""
        drafts: list[Draft] = []
        with self.report.catching():
            for parameters in () if self.budget.is_spent else combinations(self.options, self.report):
                draft = self._read_one(parameters)
                foreseen = 1 if drafts else count_combinations(self.options)
                self.budget.spend_on(draft.bundle, self.at, foreseen)
                drafts.append(draft)
        return drafts

    def _read_one(self, parameters: Parameters) -> Draft:
        form, document, options, retired = self.spec.format, self.spec.document, self.options, self.retired
        if self.spec.chart:
            form, document, blocks = self._filled_chart(self.spec.chart, parameters)
            options = Options([*blocks, *options.blocks], document.at)
            retired = RetiredJobs([*blocks, *self.blocks], self.setup.overrides)
            self.ignored |= options.ignored
        check_tasks(document, options)
        context, waits = self._context(options, parameters), list[Wait]()
        if self.experiment:
            waits, _ = self._waits(parameters)
            steps = steps_in(self.chain.runs_of(waits))
            hashed = () if self.is_trial else waits
            bundle = self.experiment.read(context, steps, lambda job, own: with_run_name(job, own, hashed).name)
        else:
            bundle = form.reader(document, context) if form.reader else Bundle()
        check_tick_is_free([document, options.blocks], context.options)
        parameters.filled.check()  # a reader goes on after a task that fails
        self.role_names |= context.role_names
        return Draft(bundle, context.options, parameters, retired, waits)

    def _filled_chart(self, chart: "Chart", parameters: Parameters) -> tuple[recognition.SpecFormat, Map, list[Map]]:
        """Return the format, the document and the option blocks of a chart's template, filled with these values."""
        filled, used = chart.fill(parameters.values, self.options.name, self.report)
        parameters.use_everywhere(used)
        found = next(recognition.classify(filled, filled.at))
        blocks = option_blocks(found.blocks, self.setup.profile, self.report)
        for block in blocks:
            for key in block.keys() & {Options.params.key, Options.sweep.key}:
                message = f"{key} decides how the template is filled, so it cannot stand in the template"
                self.report.add(Code.OPTION_CONFLICT, block.key_at(key), message, "move it to values.yaml")
        form = found.format if found.format and found.format.family == recognition.REFUSED else self.spec.format
        return form, found.document, blocks

    def _context(self, options: Options, parameters: Parameters) -> Context:
        setup, origin = self.setup, self.spec.origin
        path = os.path.abspath(origin.path) if origin.is_chart else origin.path  # a chart may be given as `.`
        return Context(
            options,
            parameters,
            self.report,
            setup.catalog,
            setup.profile,
            path,
            setup.is_unattended,
            setup.local_changes,
        )
