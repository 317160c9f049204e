"""The check of a spec's final objects against the cluster's quotas, and of a whole project's together."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from mlmanifest.cluster import Cluster
from mlmanifest.diagnostics import Position, Report
from mlmanifest.documents.data import Json
from mlmanifest.model import Role
from mlmanifest.pipeline.emit.places import places_of_role, position_of
from mlmanifest.pipeline.emit.summary import PlacedAsk
from mlmanifest.pipeline.targets.objects import Built
from mlmanifest.pipeline.verify.shortages import Shortage
from mlmanifest.quotas.asks import PodAsk, asks_in
from mlmanifest.quotas.crowding import crowded_out
from mlmanifest.quotas.objects import Quotas
from mlmanifest.quotas.verdicts import Verdict, verdicts_on


class _Traced(NamedTuple):
    """The objects of one file of the output, with the role that each set of pods was made of."""

    objects: list[Built]
    roles: dict[tuple[str, str], Role]

    def typed(self, pods: PodAsk, cluster: Cluster) -> PodAsk:
        """Return these pods with the GPU type that the profile gave them, which their final fields need not show."""
        if (role := self.roles.get((pods.owner, pods.role))) is None or not pods.gpus:
            return pods
        types = (gpu for gpu in cluster.gpu_types.values() if any(gpu.written is own.written for own in role.nodes))
        # A pod that chooses no nodes may get any model.
        any_model = (gpu for gpu in cluster.offering(cluster.resource_asked(role.pod)) if gpu.is_any_model)
        gpu = next(chain(types, any_model), None)
        return pods._replace(gpu_type=gpu and gpu.name, is_on_spot=role.is_on_spot)

    def position(self, verdict: Verdict) -> Position:
        own = self.roles.get((verdict.pods.owner, verdict.pods.role)) if verdict.pods else None
        roles = [own] if own else self.roles.values()
        return position_of(map(places_of_role, roles), verdict.topics) or self.objects[0].at


def _traced_by_file(objects: Iterable[Built]) -> dict[str, _Traced]:
    files: dict[str, _Traced] = {}
    for built in (built for built in objects if built.is_checked):
        traced = files.setdefault(built.file, _Traced([], {}))
        traced.objects.append(built)
        for holder in (built, *built.inner):
            name = holder.data["metadata"]["name"]
            traced.roles.update(((name, pods.role), role) for pods, role in holder.roles_with_pods)
    return files


def judged(
    objects: Sequence[Built], sizing: Sequence[Json], quotas: Quotas, ignored: set[str]
) -> Iterator[tuple[PlacedAsk, list[Shortage]]]:
    """Yield what each job, server or other object of a spec asks for, and what the quotas say of that.

    `sizing` are the other inputs that may describe its pods.
    """
    related, devices = [*(built.data for built in objects), *sizing], quotas.cluster.devices
    for file, traced in _traced_by_file(objects).items():
        for ask in asks_in((built.data for built in traced.objects), related, devices):
            ask = ask.with_pods(traced.typed(pods, quotas.cluster) for pods in ask.pod_sets)
            verdicts = verdicts_on(ask, quotas)
            chooses = any(role.options.queue for role in traced.roles.values())
            shortages = [Shortage(file, it.code, traced.position(it), it.message, it.fix, chooses) for it in verdicts]
            yield PlacedAsk(file, ask, traced.objects[0].at, ignored), shortages


def report_crowding(placed: Iterable[PlacedAsk], quotas: Quotas, report: Report) -> None:
    by_name = {(item.file, item.ask.namespace, item.ask.name): item for item in placed}  # specs share claims
    by_ask = {id(item.ask): item for item in by_name.values()}
    for ask, verdict in crowded_out([item.ask for item in by_name.values()], quotas):
        if verdict.code.id not in by_ask[id(ask)].ignored:
            report.add(verdict.code, by_ask[id(ask)].at, verdict.message, verdict.fix)
