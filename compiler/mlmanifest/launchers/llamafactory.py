"""The check of `llamafactory-cli train`, which gives torchrun flags from its own variables, so `PET_*` loses."""

from collections.abc import Iterator

from mlmanifest.diagnostics import Code, counted
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.flags import variable
from mlmanifest.launchers.site import Site, finding_at, process_mistakes
from mlmanifest.shell.programs import Call


def check(call: Call, site: Site) -> Iterator[Finding]:
    if not call.args or call.args[0].text != "train" or call.env.get("USE_RAY"):
        return
    if not call.env.get("RDZV_ID") and (message := next(_problems(call, site), None)):
        variables = f"NNODES={site.pods}"
        if site.pods > 1:
            variables = f"FORCE_TORCHRUN=1 {variables} NODE_RANK={site.reference(call, 'RANK')}"
        fix = site.with_variables(call, f"put `env {variables}` right before {call.program}")
        if site.pods > 1 and not site.has_ranks:
            fix = f"{fix}, and remove the elastic range" if site.is_wired else site.with_wiring(fix)
        yield finding_at(Code.PODS_DO_NOT_MEET, call.word, message, fix)
    if processes := variable(call.env, "NPROC_PER_NODE"):
        fix = "remove NPROC_PER_NODE: all GPUs are then used"
        yield from process_mistakes(call, site, processes.word, processes.number, lambda _: fix)


def _problems(call: Call, site: Site) -> Iterator[str]:
    nodes, rank = variable(call.env, "NNODES"), variable(call.env, "NODE_RANK")
    if nodes and nodes.number is not None and not site.peers <= nodes.number <= site.pods:
        yield f"NNODES is {nodes.number}, but the job has {counted(site.pods, 'pod')}, so they hang or train apart"
    if site.peers == 1:
        return
    if call.env.lacks("NNODES"):
        yield f"{call.program} reads NNODES, which is not set, so each of the {site.peers} pods trains alone"
    if call.env.lacks("NODE_RANK") or site.repeats_rank(rank):
        yield f"{call.program} reads NODE_RANK, which is not set for each pod, so they all claim one rank"
    if site.gpus == 1 and call.env.lacks("FORCE_TORCHRUN"):
        yield f"with 1 GPU and no FORCE_TORCHRUN, {call.program} starts a plain process, so each pod trains alone"
