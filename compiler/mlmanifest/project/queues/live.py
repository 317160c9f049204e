"""What a dump says of the cluster's quotas, and of the jobs that hold them."""

from collections.abc import Iterator
from typing import NamedTuple

from mlmanifest.documents.data import dig, entries
from mlmanifest.kube.live import conditions_of, number_in, text_at
from mlmanifest.kube.quantity import amount
from mlmanifest.kube.queueing import KUEUE
from mlmanifest.pipeline.load.quotas import quotas_of_dump
from mlmanifest.project.status.dump import Dump, LiveObject
from mlmanifest.project.status.live_runs import LiveRun, live_runs
from mlmanifest.quotas import objects as kinds
from mlmanifest.quotas.asks import Ask, asks_in
from mlmanifest.quotas.gate import Account, Holder, Refusal, Usage
from mlmanifest.quotas.objects import Quotas, key_of, name_of, namespace_of, quota_kind_of
from mlmanifest.quotas.verdicts import gates_for
from mlmanifest.schedulers.admission import WORKLOADS


class LiveQuotas(NamedTuple):
    quotas: Quotas
    holders: list[Holder]
    home: str = ""
    """The one namespace that the dump has quotas of, which is then that of the jobs that name none."""

    def located(self, ask: Ask) -> Ask:
        return ask._replace(namespace=ask.namespace or self.home)


def with_dump(quotas: Quotas, dump: Dump | None) -> LiveQuotas:
    """Return a profile's quotas under those of a dump, and who holds them."""
    found = [item for item in (dump.objects.values() if dump else ()) if quota_kind_of(item.data)]
    if not (dump and found):
        return LiveQuotas(quotas, [])
    live = quotas_of_dump((item.data for item in found), dump.name)
    # What a whole list lacks is no longer in the cluster.
    listed = {(resource.rstrip("."), namespace) for resource, namespace in dump.covered}
    written = [item for item in quotas.written if (key_of(item)[0].resource, key_of(item)[1]) not in listed]
    is_whole = all((item.resource, item.key[0]) in dump.covered for item in found)
    merged = Quotas(quotas.cluster, written, live, is_whole=is_whole)
    namespaces = {namespace_of(item) for item in live} - {""}
    holders: dict[tuple[str, str], Holder] = {}
    for holder in (*_of_workloads(dump, merged), *_of_running_jobs(dump, merged)):
        first = holders.setdefault(holder[:2], holder)
        holders[holder[:2]] = first if first is holder else first._replace(usage=first.usage + holder.usage)
    return LiveQuotas(merged, list(holders.values()), namespaces.pop() if len(namespaces) == 1 else "")


def _of_workloads(dump: Dump, quotas: Quotas) -> Iterator[Holder]:
    """Yield a holder for each of Kueue's Workloads that has not ended, under the name of its job."""
    queues = {
        (namespace_of(item), name_of(item)): item["spec"]["clusterQueue"] for item in quotas.all(kinds.LOCAL_QUEUE)
    }
    for item in (item for item in dump.objects.values() if item.resource == WORKLOADS):
        finished, namespace = conditions_of(item.status).get("Finished"), item.key[0]
        if (finished and finished.holds) or dig(item.data, "spec", "active") is False:
            continue
        usage, name = _reserved_by(item), item.owners[0].key[2] if len(item.owners) == 1 else item.name
        waits_in = "" if usage else queues.get((namespace, text_at(item.data, "spec", "queueName")), "")
        yield Holder(namespace, name, number_in(dig(item.data, "spec", "priority")), usage, waits_in)


def _reserved_by(workload: LiveObject) -> Usage:
    usage, admission = Usage(), workload.status.get("admission")
    for _, assignment in entries(dig(admission, "podSetAssignments")):
        for resource, size in entries(dig(assignment, "resourceUsage")):
            flavor = text_at(assignment, "flavors", resource)
            usage[Account(KUEUE, text_at(admission, "clusterQueue"), resource, flavor)] += amount(str(size)).nanos
    return usage


def _of_running_jobs(dump: Dump, quotas: Quotas) -> Iterator[Holder]:
    """Yield a holder for each job that runs, with what it holds of the limits whose holders the dump does not list."""
    has_workloads = any(item.resource == WORKLOADS for item in dump.objects.values())
    if has_workloads and not any(map(quotas.all, (kinds.RESOURCE_QUOTA, kinds.VOLCANO_QUEUE, kinds.KAI_QUEUE))):
        return
    for run in (run for run in live_runs(dump) if run.state_of_work == "running" or (run.is_server and run.ready)):
        objects = [item.data for item in run.parts if item in run.described or item.kind.is_pod_group]
        for ask in asks_in(objects, (), quotas.cluster.devices):
            gates = [it for it in gates_for(ask, quotas) if it.is_live and not (has_workloads and it.keeper == KUEUE)]
            found = (gate.charge(ask if gate.is_queue else _as_created(ask, run), Usage()) for gate in gates)
            charges = [charge for charge in found if not isinstance(charge, Refusal)]
            if charges and ask.jobs:
                yield Holder(run.namespace, ask.jobs[0], gates[0].priority_of(ask), sum(charges, Usage()))


def _as_created(ask: Ask, run: LiveRun) -> Ask:
    """Return an ask with no more pods than its run has, if its pods are all alike and the dump counts them."""
    counts = [number_in(part.status.get("active")) for part in run.parts if part.kind.starts_jobs]
    alive = sum(pod.phase not in ("Succeeded", "Failed") for pod in run.pods) or sum(filter(None, counts))
    if not alive or len(ask.pod_sets) != 1:
        return ask
    return ask.with_pods(pods.times(min(pods.pods, alive)) for pods in ask.pod_sets)
