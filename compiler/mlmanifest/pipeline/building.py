"""The second pass over a file, which takes each named run through the stages place, targets, order, verify and emit."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import NamedTuple

from mlmanifest.diagnostics import Code, Position
from mlmanifest.kube.demand import Devices
from mlmanifest.model.bundle import Bundle, Claim
from mlmanifest.model.workload import Job
from mlmanifest.pipeline.emit.manifest import Manifest, manifest_of
from mlmanifest.pipeline.emit.places import Places, places_of
from mlmanifest.pipeline.emit.summary import PlacedAsk, RunContents, RunSummary, SpecPlace, contents_of
from mlmanifest.pipeline.find.specs import Spec
from mlmanifest.pipeline.link.chain import Chain
from mlmanifest.pipeline.load.index import rendered_text
from mlmanifest.pipeline.naming import NamedRun, NamedSpec
from mlmanifest.pipeline.order import Started, Starter
from mlmanifest.pipeline.order.cron_jobs import schedule_name
from mlmanifest.pipeline.place import place
from mlmanifest.pipeline.place.queues import server_label
from mlmanifest.pipeline.read import recognition
from mlmanifest.pipeline.setup import CompileSetup
from mlmanifest.pipeline.targets.objects import Built, file_of
from mlmanifest.pipeline.targets.self_deletion import without_self_deletion
from mlmanifest.pipeline.targets.services import build_claim
from mlmanifest.pipeline.targets.table import build
from mlmanifest.pipeline.targets.topology import too_much_for_one_node
from mlmanifest.pipeline.targets.trial_marks import as_trial
from mlmanifest.pipeline.verify import (
    Sharing,
    report_credentials,
    report_placeholders,
    sharing_of,
    verify,
    verify_jobs,
    verify_launches,
    verify_policy,
)
from mlmanifest.pipeline.verify.claims import ClaimUse
from mlmanifest.pipeline.verify.shortages import Shortage


class Emitted(NamedTuple):
    """The objects that passed every check, each with the position that asked for it."""

    manifests: list[tuple[Manifest, Position]]
    claim_uses: list[ClaimUse]
    shortages: list[Shortage]


class RunResult(NamedTuple):
    manifests: list[tuple[Manifest, Position]]
    summaries: list[RunSummary]
    sharing: Sharing
    started: dict[str, Started]
    """The facts that a later job needs in order to wait for each job of the run, by the job's name."""
    has_queued_servers: bool
    places: dict[str, Places]
    asks: list[PlacedAsk]
    shortages: list[Shortage]


def build_run(
    run: NamedRun, named: NamedSpec, chain: Chain, earlier: Mapping[str, Started], setup: CompileSetup
) -> RunResult:
    """Return the objects of one combination of a spec. `earlier` tells of the jobs that were built before it."""
    report, at, options = named.report, named.spec.document.at, run.options
    starter = Starter(chain, earlier, at, setup.profile)
    for job in run.bundle.jobs:
        starter.report_done_out_of_turn(job, report)
    rendered = partial(rendered_for, named.spec)
    bundle = place(run.bundle, options, setup.profile, setup.cluster, setup.namespace, rendered, report)
    if run.parameters.are_given:
        report_placeholders(bundle, partial(run.parameters.left_in, spec=at.source.text), report)
    emitted, started, contents = Emitted([], [], []), dict[str, Started](), dict[str, RunContents | None]()
    asks, shortages = list[PlacedAsk](), list[Shortage]()
    if verify_jobs(bundle, report):
        target = setup.forced_target or options.target or setup.target
        verify_launches(bundle, target, setup.profile.devices, setup.beside, report)
        _report_unasked(run, named, bundle, setup)
        objects = build(bundle, target, report)
        if setup.trial:
            objects = as_trial(objects, bundle)
        else:
            objects = without_self_deletion(objects, bundle, setup.profile, report, is_synced=setup.is_unattended)
        printed, embedded, started = starter.arranged(bundle, objects, report)
        emitted = _emitted(printed, embedded, bundle, named, setup)
        contents = {} if report.errors else _contents_by_file(bundle, printed, embedded, setup.profile.devices)
        shortages = _one_node_shortages(bundle) or emitted.shortages
        if setup.quotas and not report.errors:
            from mlmanifest.pipeline.verify.admission import judged

            whole = [*printed, *embedded, *map(build_claim, bundle.claims)]
            found = list(judged(whole, setup.catalog.sizing, setup.quotas, named.ignored))
            asks, shortages = [ask for ask, _ in found], shortages or [item for _, own in found for item in own]
    jobs = [(job, True) for job in bundle.jobs] + [(job, False) for job in bundle.left_out]
    return RunResult(
        emitted.manifests,
        [
            _summary(job, run, named, setup, contents.get(file_of(job)), is_rendered=is_rendered)
            for job, is_rendered in jobs
            if not job.never_ends
        ],
        sharing_of(bundle, emitted.claim_uses, named.ignored),
        started,
        any(server_label(service.role, setup.cluster) for service in bundle.services),
        places_of(bundle) if setup.has_places else {},
        asks,
        shortages,
    )


def _one_node_shortages(bundle: Bundle) -> list[Shortage]:
    return [
        Shortage(file_of(job), Code.POD_TOO_LARGE, topology.at, message, "choose a wider topology, or ask for less")
        for job in bundle.jobs
        if (topology := job.scheduling.topology) and (message := too_much_for_one_node(job))
    ]


def rendered_for(spec: Spec, file: str) -> str | None:
    """Return the text that a spec's output directory has so far for a file, if it has any."""
    directory = spec.origin.directory
    return rendered_text(file, directory) if directory and not spec.origin.is_for_plugin else None


def verified(objects: Iterable[Built], bundle: Bundle, named: NamedSpec, setup: CompileSetup) -> Emitted:
    """Verify each object, and return the text of those in which nothing is wrong."""
    result, report = Emitted([], [], []), named.report
    for built in objects:
        before = report.errors
        uses, shortages = verify(built, bundle, setup.profile, report)
        result.claim_uses.extend(uses)
        result.shortages.extend(shortages)
        verify_policy(built, setup.profile, lambda: setup.catalog.sizing, report)
        manifest = manifest_of(built, named.spec.origin.path, report) if report.errors == before else None
        report_credentials(built, manifest.text if manifest else None, report)
        if manifest and report.errors == before:
            result.manifests.append((manifest, built.at))
    return result


def _emitted(
    printed: list[Built], embedded: list[Built], bundle: Bundle, named: NamedSpec, setup: CompileSetup
) -> Emitted:
    """Verify a run's objects, and return the manifests of its claims and of its printed objects.

    If an embedded object has errors, the printed ones are left out, as a Workflow would only repeat the faults of what
    it creates.
    """
    claims = [pair for claim in bundle.claims for pair in _claim(claim, bundle, named, setup)]
    inner = verified(embedded, bundle, named, setup)
    outer = verified(printed if len(inner.manifests) == len(embedded) else (), bundle, named, setup)
    return Emitted([*claims, *outer.manifests], inner.claim_uses + outer.claim_uses, inner.shortages + outer.shortages)


def _claim(claim: Claim, bundle: Bundle, named: NamedSpec, setup: CompileSetup) -> list[tuple[Manifest, Position]]:
    key = claim.name, claim.namespace, claim.size, claim.storage_class, *(claim.access_modes or ())
    if known := setup.claim_texts.get(key):
        return [(known._replace(sources=(named.spec.origin.path,)), claim.at)]
    made = verified([build_claim(claim)], bundle, named, setup).manifests
    setup.claim_texts.update((key, manifest) for manifest, _ in made)
    return made


def _contents_by_file(
    bundle: Bundle, printed: list[Built], embedded: list[Built], devices: Devices
) -> dict[str, RunContents | None]:
    def of_file(objects: list[Built], file: str) -> list[Built]:
        return [built for built in objects if built.file == file]

    files = map(file_of, bundle.jobs)
    return {file: contents_of(of_file(printed, file), of_file(embedded, file), devices) for file in files}


def _is_unasked(run: NamedRun, spec: Spec, setup: CompileSetup) -> bool:
    """Return whether a tool would start a template with its defaults, though nothing says that it should."""
    if spec.format is not recognition.TEMPLATE or not setup.is_unattended:
        return False
    options = run.options
    return not (options.run or options.params or options.sweep or Code.TEMPLATE_DEFAULTS.id in options.ignored)


def _report_unasked(run: NamedRun, named: NamedSpec, bundle: Bundle, setup: CompileSetup) -> None:
    if bundle.jobs and _is_unasked(run, named.spec, setup):
        message = "no submission names this template, so it runs with its defaults"
        fix = "add 'x-mlmanifest: {run: 1}' if that is meant, and 'done: true' if it is not"
        named.report.add(Code.TEMPLATE_DEFAULTS, named.spec.document.at, message, fix)


def _summary(
    job: Job, run: NamedRun, named: NamedSpec, setup: CompileSetup, contents: RunContents | None, *, is_rendered: bool
) -> RunSummary:
    spec, values = named.spec, run.parameters.values
    listed_name, listed_stem = schedule_name(job.stem) if job.schedule else job.recorded_name, job.stem
    has_one_job = not run.options.sweep and spec.format is not recognition.MLAPP and spec.step is None
    if job.schedule and job.step:
        listed_name = listed_stem = schedule_name(run.bundle.name)
        has_one_job = True
    return RunSummary(
        job.recorded_name,
        job.stem,
        job.uncut_stem,
        listed_name,
        listed_stem,
        job.digest,
        None if job.is_scheduled else job.name if job.identity else f"{job.name}@{job.digest}",
        job.namespace or "",
        job.framework,
        file_of(job),
        job.at,
        SpecPlace(
            spec.document.at,
            spec.origin.path,
            spec.format is recognition.EXPERIMENT,
            spec.step,
            has_one_job,
            named.ignored,
        ),
        job.after,
        job.may_fail,
        job.scheduling.queue,
        job.deadline or job.written.deadline,
        {name: (values[name], values.where(name)) for name in (job.identity.swept if job.identity else ())},
        job.folder,
        reruns=run.options.reruns.get(job.stem, 0),
        retirement=job.retirement,
        is_rendered=is_rendered,
        is_unasked=is_rendered and _is_unasked(run, spec, setup),
        contents=contents if is_rendered else None,
        array=job.array,
    )
