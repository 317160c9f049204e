"""The check of torchrun, and of `python -m torch.distributed.run` or `.launch`. A flag wins over its `PET_*`."""

import re
from collections.abc import Iterator
from functools import partial

from mlmanifest.diagnostics import Code, counted
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers import lightning, megatron
from mlmanifest.launchers.flags import Flags, MeetingPlace, Setting, flags_of, variable
from mlmanifest.launchers.site import Site, finding_at, process_mistakes
from mlmanifest.shell.programs import PYTHON, Call, name_of

_SWITCHES = ("standalone", "m", "module", "no-python", "run-path", "virtual-local-rank", "use-env")
_READ = ("nnodes", "nproc-per-node", "node-rank", "master-addr", "rdzv-backend", "rdzv-endpoint", "rdzv-id")
_ALONE = "so each pod trains alone, or waits for peers that never come"

Problem = tuple[Setting, str]


def read(call: Call) -> Flags:
    return flags_of(call.args, _SWITCHES, (*_READ, *_SWITCHES))


def check(call: Call, site: Site) -> Iterator[Finding]:
    flags = read(call)
    yield from _script(call, flags)
    yield from _meeting(call, flags, site)
    yield from _processes(call, flags, site)
    yield from lightning.check_nodes(flags.rest, site)
    yield from megatron.check_world(flags.rest, _world_size(call, flags, site))


def _script(call: Call, flags: Flags) -> Iterator[Finding]:
    if not call.args and name_of(call.word) == "torchrun":
        fix = "name the script; a comment ends a command, even between lines that end with a backslash"
        yield finding_at(Code.COMMAND_MISREAD, call.word, "torchrun is given no script, so it fails", fix)
    elif flags.rest and name_of(flags.rest[0]) == PYTHON and not _setting(call, flags, "no-python"):
        message = "torchrun starts Python itself, and takes this word for the script, so it fails"
        yield finding_at(Code.COMMAND_MISREAD, flags.rest[0], message, "remove python")


def _setting(call: Call, flags: Flags, name: str) -> Setting | None:
    """Return one of torchrun's settings from its flag, or else from its variable."""
    return variable(call.env, _variable(name)) if flags.lacks(name) else flags.settings.get(name)


def _variable(flag: str) -> str:
    return f"PET_{flag.upper().replace('-', '_')}"


def _meeting(call: Call, flags: Flags, site: Site) -> Iterator[Finding]:
    """Yield one finding for all that keeps the pods apart, since they meet only once all of it is mended."""
    nodes = _setting(call, flags, "nnodes")
    problems = [*_size_problems(nodes, site), *(_address_problems(call, flags, site) if site.peers > 1 else ())]
    if problems:
        setting, message = problems[0]
        fix = "remove " + " and ".join(dict.fromkeys(setting.name for setting, _ in problems))
        if site.is_wired:
            fix += ": torchrun then takes the right values from the job's PET_* variables"
        elif problems[-1][0] is nodes and (site.pods == 1 or int(nodes.text.rpartition(":")[2]) > 1):
            fix = f"write {nodes.name}={site.pods}"
            if site.wiring and int(least := nodes.text.partition(":")[0]) > site.pods:
                fix = f"run {least} pods at once, by parallelism or replicas; or, if no more are meant, {fix}"
        else:
            fix = site.with_wiring(fix)
        yield finding_at(Code.PODS_DO_NOT_MEET, setting.word, message, fix)
    elif site.peers > 1 and flags.lacks("nnodes") and call.env.lacks("PET_NNODES"):
        message = f"nothing tells torchrun of the other pods, so each of the {site.peers} trains alone"
        yield finding_at(Code.PODS_DO_NOT_MEET, call.word, message, site.with_wiring(""))


def _size_problems(nodes: Setting | None, site: Site) -> Iterator[Problem]:
    if not nodes or not (size := re.fullmatch("([0-9]{1,9})(?::([0-9]{1,9}))?", nodes.text)):
        return
    least, most = int(size[1]), int(size[2] or size[1])
    stated = f"{nodes.name} is {nodes.text}"
    if least > site.pods:
        if nodes.text == site.given.get("WORLD_SIZE"):
            stated += " (WORLD_SIZE counts processes, not pods)"
        yield nodes, f"{stated}, but torchrun runs in {counted(site.pods, 'pod')}, so it waits until it times out"
    elif most < site.peers:
        effect = "each trains alone, or hangs" if most == 1 else "the others are left out, and hang or fail"
        yield nodes, f"{stated}, but torchrun runs in {site.peers} pods, so {effect}"


def _address_problems(call: Call, flags: Flags, site: Site) -> Iterator[Problem]:
    standalone, backend, endpoint, address, rank = (
        _setting(call, flags, name)
        for name in ("standalone", "rdzv-backend", "rdzv-endpoint", "master-addr", "node-rank")
    )
    if standalone and (standalone.name.startswith("-") or standalone.number):
        yield standalone, f"with {standalone.name}, torchrun meets only itself, {_ALONE}"
    is_local = endpoint is not None and endpoint.is_loopback and site.has_followers
    if endpoint and is_local:
        yield endpoint, f"{endpoint.name} names the pod itself, {_ALONE}"
    is_static = backend.text == "static" if backend else flags.is_whole
    is_unset = not endpoint and flags.is_whole and call.env.lacks("PET_RDZV_ENDPOINT")
    if backend and backend.text == "c10d" and (is_unset or is_local) and "PET_RDZV_ENDPOINT" not in site.given:
        yield backend, f"c10d ignores the master's address, and with no --rdzv-endpoint it looks on localhost, {_ALONE}"
        is_static = True  # once the backend is removed
    if is_static and address and address.is_loopback and site.has_followers and (is_local or not endpoint):
        yield address, f"{address.name} names the pod itself, so the workers never find their leader"
    if is_static and rank and site.repeats_rank(rank):
        yield rank, f"{rank.name} is {rank.number} in more than one pod, so they clash and the job hangs or fails"


def _processes(call: Call, flags: Flags, site: Site) -> Iterator[Finding]:
    setting = _setting(call, flags, "nproc-per-node")
    if setting is None:
        # With peers, the fix that makes them meet also sets this.
        if site.peers == 1 and flags.is_whole and call.env.lacks("PET_NPROC_PER_NODE"):
            yield from process_mistakes(call, site, call.word, 1, "add --nproc-per-node={} before the script".format)
        return
    fix_for = partial(_fix_for_processes, setting, site)
    word, fix = setting.word if setting.word.raw else call.word, fix_for(site.gpus or site.cpus)
    if setting.text == "cpu" or (setting.text == "auto" and site.gpus == 0):
        why = "with no GPU, 'auto'" if setting.text == "auto" else "'cpu'"
        message = f"{why} makes torchrun start a process for each CPU of the node, whatever the pod asked for"
        yield finding_at(Code.TOO_MANY_PROCESSES, word, f"{message}, so it may crawl or run out of memory", fix)
    elif setting.text == "gpu" and site.gpus == 0:
        message = "torchrun is to start a process for each GPU, and fails, as the pod asks for none"
        yield finding_at(Code.TOO_MANY_PROCESSES, word, message, fix)
    else:
        yield from process_mistakes(call, site, word, setting.number, fix_for)


def _fix_for_processes(setting: Setting, site: Site, wanted: int) -> str:
    """Return how to start that many processes, by the flag or the field that set their number."""
    count = wanted if site.has_equal_gpus or not site.gpus else "auto"
    if setting.word.raw:
        return f"write {setting.name}={count}"
    if not site.gpus and not site.has_equal_gpus:
        return f"give this role a command of its own, with --nproc-per-node={wanted}"
    if not (field := site.processes_field or "").startswith("spec."):
        return f"set {field}: {count}"
    return f'set {field} to "{count}"' if field.endswith("nprocPerNode") else f"set {field} to {count}"


def _world_size(call: Call, flags: Flags, site: Site) -> int | None:
    """Return the number of processes that torchrun starts in all pods together, if that is sure."""
    nodes, each = (_setting(call, flags, name) for name in ("nnodes", "nproc-per-node"))
    if not (each and flags.is_whole and site.has_equal_gpus):
        return None
    pods = 1 if nodes is None else site.pods if not nodes.word.raw and "PET_NODE_RANK" in site.given else nodes.number
    processes = site.gpus if each.text in ("auto", "gpu") else each.number
    return pods * processes if pods and processes else None


def meeting_places(call: Call) -> Iterator[MeetingPlace]:
    """Yield the address at which this call's ranks are to meet, if it is given one."""
    flags = read(call)
    backend, endpoint, address, settings = (
        _setting(call, flags, name) for name in ("rdzv-backend", "rdzv-endpoint", "master-addr", "rdzv-conf")
    )
    is_c10d = backend is not None and backend.text == "c10d"
    if (found := endpoint or address) and flags.is_whole and (is_c10d or backend is None or backend.text == "static"):
        yield MeetingPlace(found, needs_own_name=is_c10d and not (settings and "is_host" in settings.text))
