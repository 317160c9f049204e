"""The checks of model servers: their parallel sizes against their GPUs and pods, and where they listen.

The flags and defaults are those of vLLM 0.36, SGLang 1.0, TGI 3.3 and TRL 1.9.
"""

import re
from collections.abc import Iterator, Mapping
from math import prod
from typing import NamedTuple

from mlmanifest.diagnostics import Code, advice, counted
from mlmanifest.documents.finding import Finding
from mlmanifest.kube.expansion import for_a_shell
from mlmanifest.launchers.downloads import Download
from mlmanifest.launchers.flags import Flags, Setting, flags_anywhere, settings_file, variable
from mlmanifest.launchers.site import VISIBLE, Site, finding_at, shares_the_pod, visible_devices
from mlmanifest.shell.programs import Call

_TENSOR, _PIPELINE, _DATA = "tensor-parallel-size", "pipeline-parallel-size", "data-parallel-size"
_OWN_POD_ONLY = r"localhost|127\.[0-9.]+|\[?::1\]?"
_STARTS_RAY = r"\bray\b|multi.node"


class _Server(NamedTuple):
    title: str
    sizes: tuple[str, ...]
    """The flags whose product is the number of GPUs that it takes."""
    aliases: dict[str, str]
    ports: tuple[int, ...]
    """The ports on which it may listen if none is given."""
    verb: str = ""
    host: str = "0.0.0.0"
    leader: tuple[str, ...] = ()
    """The flag that tells its pods of their leader, with the value for it. Without one, it cannot span pods."""
    of_workers: tuple[str, ...] = ()
    placing: str = "(?!)"
    """The pattern of the flags with which its processes are spread in another way than by `--nnodes`."""
    variables: dict[str, str] = {}  # noqa: RUF012
    """The variable that stands in for each flag that has one."""
    cache: str | None = None
    """The folder into which its own image downloads models, if that is not under the user's home."""


_VLLM = _Server(
    "vLLM",
    (_TENSOR, _PIPELINE, _DATA, "prefill-context-parallel-size"),
    {
        "tp": _TENSOR,
        "pp": _PIPELINE,
        "dp": _DATA,
        "pcp": "prefill-context-parallel-size",
        "n": "nnodes",
        "r": "node-rank",
    },
    (8000,),
    placing="data-parallel-(?!size(=|$)).*|dp[a-z]|distributed-executor-backend=(ray|external.*)",
)
_SGLANG = _Server(
    "SGLang",
    (_TENSOR, _PIPELINE, _DATA),
    {
        f"{short}{end}": name
        for short, name in (("tp", _TENSOR), ("pp", _PIPELINE), ("dp", _DATA))
        for end in ("", "-size")
    }
    | {"nccl-init-addr": "dist-init-addr"},
    (30000,),
    host="127.0.0.1",
    leader=("--dist-init-addr", "$(MASTER_ADDR):$(MASTER_PORT)"),
    placing="num-gpus|use-ray",
)
SERVERS = {
    "vllm": _VLLM._replace(verb="serve", leader=("--master-addr", "$(MASTER_ADDR)"), of_workers=("--headless",)),
    "vllm-api-server": _VLLM,
    "sglang": _SGLANG._replace(verb="serve"),
    "sglang-server": _SGLANG,
    # TGI's own image sets PORT to 80.
    "text-generation-launcher": _Server(
        "TGI",
        ("num-shard",),
        {"p": "port", "hostname": "host"},
        (80, 3000),
        variables={"num-shard": "NUM_SHARD", "port": "PORT", "model-id": "MODEL_ID"},
        cache="/data",
    ),
    "trl": _Server("trl vllm-serve", (_TENSOR, _DATA), {}, (8000,), "vllm-serve"),
}


def _read(call: Call, files: Mapping[str, str]) -> tuple[_Server, Flags] | None:
    """Return the server that a call starts, with its flags over its variables and its config file, or None."""
    server = SERVERS.get(call.program)
    if server is None or (server.verb and [word.text for word in call.args[:1]] != [server.verb]):
        return None
    flags = flags_anywhere(call.args[bool(server.verb) :], server.aliases)
    given = {name: found for name, key in server.variables.items() if (found := variable(call.env, key))}
    if (config := settings_file(call, flags.settings.get("config"), files)) is None:
        return server, flags._replace(settings=given | flags.settings, is_whole=flags.lacks("config"))
    words = [word._replace(text=f"--{key}={word.text}") for key, word in config.items() if word.text.lower() != "false"]
    return server, flags._replace(settings=given | flags_anywhere(words, server.aliases).settings | flags.settings)


def download_by(call: Call, files: Mapping[str, str]) -> Download | None:
    """Return the model that a server loads, if it is given one, and the folder that a flag chooses for its download."""
    if not (found := _read(call, files)):
        return None
    server, settings = found[0], found[1].settings
    first = [Setting("", word.text, word) for word in call.args[bool(server.verb) :][:1]]
    named = [settings[name] for name in ("model", "model-path", "model-id") if name in settings]
    folder = settings.get("download-dir") or settings.get("huggingface-hub-cache")
    return next((Download(model, folder, server.cache) for model in (*named, *first)), None)


def _is_placed_otherwise(server: _Server, flags: Flags) -> bool:
    texts = (text for name, setting in flags.settings.items() for text in (name, f"{name}={setting.text}"))
    return any(re.fullmatch(server.placing, text) for text in texts)


def _for_a_group(server: _Server, *, is_leader: bool) -> list[tuple[str, ...]]:
    flags = [("--nnodes", "$(NNODES)"), ("--node-rank", "$(NODE_RANK)"), server.leader]
    return flags if is_leader or not server.of_workers else [*flags, server.of_workers]


def flags_for_a_group(call: Call, *, is_leader: bool) -> list[str]:
    """Return the flags that a server lacks in order to span the pods of one replica."""
    if not (found := _read(call, {})) or not found[0].leader or _is_placed_otherwise(*found):
        return []
    wanted = _for_a_group(found[0], is_leader=is_leader)
    return [word for words in wanted if found[1].lacks(words[0][2:]) for word in words]


def check(call: Call, site: Site) -> Iterator[Finding]:
    if not (found := _read(call, site.files)):
        return
    server, flags = found
    if not (_is_placed_otherwise(server, flags) or re.search(_STARTS_RAY, site.surroundings)):
        if mistake := next(_of_pods(call, server, flags, site), None):
            yield finding_at(Code.PODS_DO_NOT_MEET, call.word, *mistake)
        else:
            yield from _of_gpus(call, server, flags, site)
    if site.port and not (call.is_background or site.first_rank or {"uds", "grpc", "headless"} & flags.settings.keys()):
        yield from _of_listener(call, server, flags, site)


def _of_pods(call: Call, server: _Server, flags: Flags, site: Site) -> Iterator[tuple[str, str]]:
    """Yield how a server's own count of pods differs from its replica's, each with a fix."""
    nodes, size = flags.number("nnodes", 1), site.pods_per_replica
    if size is None:
        leader = flags.settings.get(server.leader[0][2:]) if server.leader else None
        if nodes and nodes > site.pods:
            yield f"--nnodes is {nodes}, but it runs in {counted(site.pods, 'pod')}, so it hangs", "make the two agree"
        elif nodes != 1 and leader and leader.is_loopback and site.has_followers:
            yield f"{leader.name} names the pod itself, so the others never find their leader", "name the first pod"
        return
    if size > 1 and not server.leader:
        yield (
            f"{server.title} is not started so that it can span {size} pods",
            "use `vllm serve` or SGLang, or remove podsPerReplica",
        )
    elif size > 1 and not site.first_rank and "headless" in flags.settings:
        yield "with --headless the leader answers no request", "remove it: the workers alone need it"
    elif site.first_rank and (lacking := flags_for_a_group(call, is_leader=False)):
        flags_to_add = for_a_shell(lacking).replace("--headless", "$([ $NODE_RANK = 0 ] || echo --headless)")
        fix = f"add {flags_to_add}; a command that is only the server gets such flags by itself"
        yield f"{server.title} is not told of the {size} pods of its replica", fix
    elif nodes not in (None, size) and "nnodes" in flags.settings:
        fix = "remove --nnodes" + (f", and set serve.podsPerReplica: {nodes}" if site.can_be_grouped else "")
        yield f"--nnodes is {nodes}, but a replica has {counted(size, 'pod')}", fix
    elif site.first_rank and (rank := flags.settings.get("node-rank")) and rank.number is not None:
        yield f"{rank.name} is {rank.number} in every pod, so they never form a group", "remove it"
    elif site.first_rank and (leader := flags.settings.get(server.leader[0][2:])) and leader.is_loopback:
        yield f"{leader.name} names the pod itself, so the workers never find their leader", "remove it"


def _of_gpus(call: Call, server: _Server, flags: Flags, site: Site) -> Iterator[Finding]:
    # With attention by data, SGLang divides the GPUs of its tensor group and takes no more.
    names = [name for name in server.sizes if name != _DATA or "enable-dp-attention" not in flags.settings]
    given = [flags.settings[name] for name in names if name in flags.settings]
    nodes, sizes = site.pods_per_replica or flags.number("nnodes", 1), [setting.number for setting in given]
    if site.gpus is None or not nodes or None in sizes or (server.variables and not given):
        return
    needed, gpus = prod(filter(None, sizes)), site.gpus * nodes
    if not gpus and (needed == 1 or not site.port):  # it may be a build for CPUs
        return
    word, where = given[0].word if given else call.word, "its pod has" if nodes == 1 else f"its {nodes} pods have"
    message = f"{server.title} takes {counted(needed, 'GPU')}{_by(given)}, but {where} {gpus}"
    if needed > gpus:
        fix = f"set gpus: {-(-needed // nodes)}, or lower those sizes"
        if site.can_be_grouped and server.leader and gpus and not needed % site.gpus:
            fix += f"; or set serve.podsPerReplica: {needed // site.gpus}, since each of nodes stands alone"
        fix = advice(fix, by_hand=f"give the container {-(-needed // nodes)} GPUs, or lower those sizes")
        yield finding_at(Code.TOO_MANY_PROCESSES, word, f"{message}, so it fails as it starts", fix)
    elif shown := visible_devices(call):
        if needed > nodes * shown:
            fix = (
                f"list {-(-needed // nodes)} GPUs in it, or lower those sizes"
                if site.is_shared
                else f"remove {VISIBLE}"
            )
            yield finding_at(Code.TOO_MANY_PROCESSES, word, f"{message}, of which {VISIBLE} hides too many", fix)
    elif needed < gpus and flags.is_whole and not shares_the_pod(call):
        size = gpus * (flags.number(server.sizes[0], 1) or 1) // needed
        fix = f"give it --{server.sizes[0]} {size}, or ask for fewer GPUs"
        yield finding_at(Code.IDLE_GPUS, word, f"{message}, so {gpus - needed} will sit idle", fix)


def _by(sizes: list[Setting]) -> str:
    return " by " + " and ".join(setting.name for setting in sizes) if sizes else ""


def _of_listener(call: Call, server: _Server, flags: Flags, site: Site) -> Iterator[Finding]:
    port, host = flags.settings.get("port"), flags.settings.get("host")
    ports = (port.number,) if port else server.ports if flags.is_whole else (None,)
    if not {None, site.port} & {*ports}:
        message = f"{server.title} listens on the port {ports[0]}, but {site.port} is the one that must answer"
        by_hand = f"point each of its probes and Services at {ports[0]}"
        fix = advice(f"set port: {ports[0]}, or give it --port {site.port}", by_hand=by_hand)
        yield finding_at(Code.NOT_LISTENING, port.word if port else call.word, message, fix)
    if re.fullmatch(_OWN_POD_ONLY, host.text if host else server.host if flags.is_whole else ""):
        message = f"{server.title} listens only inside its own pod, where no probe and no client can reach it"
        fix = f"give it {host.name if host else '--host'} 0.0.0.0"
        yield finding_at(Code.NOT_LISTENING, host.word if host else call.word, message, fix)
