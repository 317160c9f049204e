"""The queues of the runs that `status` shows, and the outlook of those that the cluster does not have yet."""

from collections.abc import Sequence

from mlmanifest.cluster import Cluster
from mlmanifest.diagnostics import Report, place_named
from mlmanifest.kinds.sizes import is_referred_to
from mlmanifest.pipeline.emit.manifest import by_file
from mlmanifest.pipeline.load.profiles import DEFAULT_PROFILE, load_profile
from mlmanifest.pipeline.run import Compilation
from mlmanifest.project.queues.live import with_dump
from mlmanifest.project.queues.views import QueueView, views_of
from mlmanifest.project.queues.work import Order, Work, WorkReader
from mlmanifest.project.status.dump import Dump
from mlmanifest.project.status.rows import Row
from mlmanifest.quotas.asks import asks_in
from mlmanifest.quotas.objects import LIMITING, Quotas, quota_kind_of


def queues_of(rows: Sequence[Row], dump: Dump, compilation: Compilation | None) -> list[QueueView]:
    """Return the queues and quotas of a dump that these runs meet."""
    if not any(quota_kind_of(item.data) in LIMITING for item in dump.objects.values()):
        return []
    quotas = (compilation and compilation.quotas) or _of_any_cluster()
    work = _absent_work(rows, compilation) if compilation else []
    parts = (item for row in rows if row.live for item in row.live.parts)
    objects = [item.data for item in parts if item.kind.lifetime != "none" or item.kind.is_pod_group]
    staying = asks_in(objects, (), quotas.cluster.devices)
    views = views_of(work, Order.of(work, ()), with_dump(quotas, dump), (), staying)
    return [view for view in views if view.gate.is_live]


def _of_any_cluster() -> Quotas:
    profile = load_profile(DEFAULT_PROFILE, place_named("status"), Report())
    return Quotas(Cluster(profile), (), is_whole=False)


def _absent_work(rows: Sequence[Row], compilation: Compilation) -> list[Work]:
    absent = {(row.namespace, row.name) for row in rows if row.state == "absent"}
    finished = {row.name for row in rows if row.state == "finished"}
    pending = {run.name for _, run in compilation.runs if run.is_rendered} - finished
    files = by_file(compilation.result.manifests) if absent else {}
    others = (item.data for file, own in files.items() if file.startswith("objects/") for item in own)
    reader = WorkReader(compilation, list(filter(is_referred_to, others)))
    wanted = {file for _, run in compilation.runs if (run.namespace, run.listed_name) in absent for file in run.files}
    wanted |= {file for file, own in files.items() if any((item.namespace, item.name) in absent for item in own)}
    work = (
        item for file in sorted(wanted & files.keys()) for item in reader.work_of(file, [it.data for it in files[file]])
    )
    return [item._replace(starts_later=not pending.isdisjoint(item.ask.after)) for item in work]
