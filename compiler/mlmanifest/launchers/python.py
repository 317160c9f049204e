"""The check of plain `python`, which is one process however many the job expects."""

import re
from collections.abc import Iterator

from mlmanifest.diagnostics import Code
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers import lightning, megatron
from mlmanifest.launchers.site import Site, finding_at, idle, shares_the_pod
from mlmanifest.shell.programs import Call
from mlmanifest.shell.tokens import UNKNOWN
from mlmanifest.shell.words import number

# A script's name or argument that shows that it starts processes, or spreads over GPUs, by itself.
_MANAGES_DEVICES = (
    r"(?i)launch|spawn|multiproc|nproc|num.proc|gpus|gpu.?ids|num.?gpu|n.?gpu|devices|device.(?:map|ids)|parallel"
    r"|strategy|trainer\.|world.size|vllm|sglang|\bray\b|\btp\b|jupyter|\btorchx\b"
)


def check(call: Call, site: Site) -> Iterator[Finding]:
    yield from lightning.check_alone(call, site)
    if (mistake := _of_one_process(call, site)) and not _may_start_others(call):
        yield mistake


def _may_start_others(call: Call) -> bool:
    script = call.args[0].text if call.args else "-"
    if script != "-m" and script.startswith(("-", UNKNOWN)):
        return True
    return not megatron.sizes_in(call.args) and any(
        re.search(_MANAGES_DEVICES, word.text.partition("=")[0]) for word in call.args
    )


def _of_one_process(call: Call, site: Site) -> Finding | None:
    fix = f"start the script with `{site.torchrun}` in place of python"
    processes = number(site.given.get("PET_NPROC_PER_NODE", "")) or 1
    size = call.env.get("WORLD_SIZE")
    if processes > 1 and size and not size.raw:
        message = (
            f"python starts 1 process in each pod, not the {processes} of nprocPerNode. WORLD_SIZE is {size.text}, "
            "so unless the program starts the others, it waits for ranks that never come"
        )
        return finding_at(Code.PODS_DO_NOT_MEET, call.word, message, fix)
    if site.gpus and site.gpus > 1 and megatron.sizes_in(call.args):
        message = f"Megatron is 1 rank in each process, and python starts 1 in a pod with {site.gpus} GPUs"
        return finding_at(Code.PODS_DO_NOT_MEET, call.word, f"{message}, so it fails or leaves them idle", fix)
    if site.gpus and site.gpus > 1 and not shares_the_pod(call):
        message = f"python starts 1 process in a pod with {site.gpus} GPUs, so {idle(site.gpus - 1)}"
        return finding_at(Code.IDLE_GPUS, call.word, message, fix)
    return None
