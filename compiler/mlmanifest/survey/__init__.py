"""The survey that derives a profile from what `kubectl get` printed."""

from mlmanifest import limits
from mlmanifest.diagnostics import Report, place_named
from mlmanifest.pipeline.load.dumps import DumpFile
from mlmanifest.survey import gpu_types, karpenter, namespaces, operators, pools, queues, settings, storage, topologies
from mlmanifest.survey.draft import Entry, doubts_in, remark, write_draft
from mlmanifest.survey.inventory import Inventory
from mlmanifest.survey.nodes import limits_of_dump, read_nodes

_ADVISER = "mlmanifest profile --help"
_ORIGIN = "Derived by mlmanifest profile from a dump of the cluster. Edit it freely."
_QUOTAS = (
    "To refuse a job that no queue or quota would ever admit, add quotas: [quotas/], and keep the cluster's own "
    f"objects in that folder. {_ADVISER} has the command that exports them."
)


def derive_profile(path: str, namespace: str | None, report: Report) -> str:
    """Return the text of a profile for the cluster whose dump is at `path`.

    What its owner must check is in its comments, and in `report` too.
    """
    file = DumpFile(path, limits.CLUSTER_DUMP_BYTES, limits.YAML_CLUSTER_DUMP_BYTES, _ADVISER)
    inventory = Inventory(file)
    nodes = read_nodes(inventory)
    scope = namespaces.scope_of(inventory, namespace)
    scheduler = queues.scheduler_of(inventory, scope)
    layout = topologies.layout_of(inventory, nodes, scheduler)
    started = karpenter.pools_of(inventory, nodes)
    types = gpu_types.types_of(nodes, started, scope.level)
    parts = [
        [Entry("extends", "bare", [_ORIGIN, *limits_of_dump(inventory, nodes), *karpenter.doubts(inventory, nodes)])],
        [*operators.entries(inventory), *namespaces.name_entries(scope)],
        types.entries,
        pools.node_entries(nodes, started),
        pools.pool_entries(nodes, started, types.selected),
        [*pools.spot_entries(nodes), *settings.provisioner_entries(inventory, nodes)],
        layout.entries,
        storage.entries(inventory),
        queues.entries(inventory, scope, scheduler, layout.tree),
        [remark(_QUOTAS)],
        [*namespaces.user_entries(nodes), *namespaces.policy_entries(scope)],
    ]
    for doubt in doubts_in([entry for part in parts for entry in part]):
        report.add(doubt.code, place_named(file.name), doubt.message, doubt.fix)
    return "\n".join(write_draft(part) for part in parts if part)
