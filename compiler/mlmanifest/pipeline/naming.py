"""The first pass over a file: read each spec once, put the specs in order, and give every job the name of its run."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from mlmanifest.diagnostics import Report
from mlmanifest.documents.nodes import Map
from mlmanifest.model.bundle import Bundle
from mlmanifest.model.options import Options
from mlmanifest.pipeline.find.specs import Spec
from mlmanifest.pipeline.link import link
from mlmanifest.pipeline.link.chain import Chain, Dependencies, in_order, names_of
from mlmanifest.pipeline.read.budget import Budget
from mlmanifest.pipeline.read.mount_parameters import fill_mounts
from mlmanifest.pipeline.read.parameters import Parameters
from mlmanifest.pipeline.setup import CompileSetup
from mlmanifest.pipeline.spec_reader import SpecReader
from mlmanifest.pipeline.verify.idle_options import OptionUses


class NamedRun(NamedTuple):
    """One combination of a spec's sweep, whose jobs have their final names."""

    bundle: Bundle
    options: Options
    parameters: Parameters


class NamedSpec(NamedTuple):
    spec: Spec
    runs: list[NamedRun]
    report: Report
    """The spec's diagnostics, which the second pass adds to."""
    ignored: set[str]
    own_options: Options
    """The options that the spec itself sets, each of which must apply to something."""
    uses: OptionUses
    mounted: list[str]
    """The paths of the files that it mounts."""
    knows_awaited: bool
    """Whether every job that the spec waits for was found. If one is missing, its own jobs cannot be named."""


class NamedFile(NamedTuple):
    specs: list[NamedSpec]
    """The specs that have jobs or objects, each after those that it waits for."""
    chain: Chain
    is_too_large: bool = False


def name_runs(specs: Sequence[Spec], setup: CompileSetup, report: Report) -> NamedFile:
    """Return the runs of one file's specs. `report` gets what is wrong with the file as a whole."""
    chain, budget = Chain(has_waits=has_waits(specs, setup)), Budget()
    with report.catching():
        if specs:
            budget.foresee(len(specs), 0, specs[-1].document.at)
        readers = [SpecReader(spec, setup, budget, chain) for spec in specs if spec.format.is_workload]
        if chain.has_waits:
            readers = [readers[index] for index in in_order(list(map(_dependencies_of, readers)), report)]
        named = [_named(reader, chain, budget) for reader in readers]
        return NamedFile(named, chain, budget.is_spent)
    return NamedFile([], chain)


def has_waits(specs: Sequence[Spec], setup: CompileSetup) -> bool:
    blocks = [*setup.overrides, *(block for spec in specs for block, _ in spec.blocks if isinstance(block, Map))]
    return any(Options.after.key in block for block in blocks)


def _dependencies_of(reader: SpecReader) -> Dependencies:
    """Return the names that a spec offers and those that it waits for, which are known before any hash is."""
    spec, names = reader.spec, list[Hashable]()
    title = spec.step
    for whole, written, stem, step in reader.job_names():
        names += names_of(written, stem, step, whole, spec.document.at)
        title = title or whole
    after = {name: wait.at for name, wait in reader.options.after.items()}
    return Dependencies(spec.document.at, title or "", names, after, not reader.report.errors)


def _named(reader: SpecReader, chain: Chain, budget: Budget) -> NamedSpec:
    """Return a spec's runs, and add them to the chain. An error ends the spec, but keeps the runs before it."""
    spec, at, runs = reader.spec, reader.spec.document.at, list[NamedRun]()
    knows_awaited = chain.knows(reader.options.after, at)
    with reader.report.catching():
        drafts = reader.drafts() if knows_awaited else []
        unread = reader.sweeps_unread_by(drafts)
        for draft in drafts:
            parameters, before = draft.parameters, draft.parameters.filled.size
            bundle = fill_mounts(draft.bundle, parameters, unread)
            budget.spend(0, parameters.filled.size - before, at)
            written, bundle.jobs = bundle.jobs, link(bundle, draft.options, draft.retired, draft.waits)
            for old, job in zip(written, bundle.jobs, strict=True):
                if not job.never_ends:
                    chain.add(old.name, job, bundle.name, at)
            runs.append(NamedRun(bundle, draft.options, parameters))
    uses = uses_of(reader, runs)
    return NamedSpec(
        spec, runs, reader.report, reader.ignored, reader.own_options, uses, reader.mounted_paths, knows_awaited
    )


def uses_of(reader: SpecReader, runs: list[NamedRun]) -> OptionUses:
    spec = reader.spec
    jobs = [job for run in runs for job in run.bundle.jobs]
    return OptionUses(
        families={spec.format.family, "steps"} if spec.step else {spec.format.family},
        roles=reader.role_names,
        parameters={name for run in runs for name in run.parameters.used},
        stems={job.stem for job in jobs},
        entries={entry for job in jobs if job.retirement for entry in job.retirement.entries},
        unread_jobs={name for run in runs for name in run.bundle.unread_jobs},
        has_jobs=bool(jobs),
    )
