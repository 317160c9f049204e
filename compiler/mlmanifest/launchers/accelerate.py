"""The check of `accelerate launch`, which reads its flags and its config file, and none of the job's variables."""

from collections.abc import Iterator, Mapping

from mlmanifest.diagnostics import Code, counted
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.flags import Flags, MeetingPlace, Setting, flags_of, settings_file
from mlmanifest.launchers.site import Site, finding_at, process_mistakes
from mlmanifest.shell.programs import Call
from mlmanifest.shell.words import Word

_MODES = {
    "multi-gpu": "MULTI_GPU",
    "cpu": "MULTI_CPU",
    "tpu": "XLA",
    "use-deepspeed": "DEEPSPEED",
    "use-fsdp": "FSDP",
    "use-megatron-lm": "MEGATRON_LM",
}
"""The flags that choose how the work is spread, each with the equal `distributed_type` of a config file."""
_READ = (
    *("num_machines", "num_processes", "machine_rank", "main_process_ip", "rdzv_backend", "gpu_ids"),
    "deepspeed_multinode_launcher",
)
_DEFAULT_FILE = "/accelerate/default_config.yaml"
_OVER_SSH = "with DeepSpeed, accelerate tries to reach the other pods over ssh"
_WITHOUT_SSH = "--deepspeed_multinode_launcher=standard"
_SWITCHES = (
    *_MODES,
    *("q", "quiet", "m", "module", "no-python", "debug", "same-network", "enable-cpu-affinity", "downcast-bf16"),
    *("use-parallelism-config", "dynamo-use-fullgraph", "dynamo-use-dynamic", "dynamo-use-regional-compilation"),
    *("tpu-cluster", "no-tpu-cluster", "tpu-use-sudo", "fp8-use-autocast-during-eval"),
)


def check(call: Call, site: Site) -> Iterator[Finding]:
    if call.args and call.args[0].text == "launch":
        yield from check_launch(call._replace(args=call.args[1:]), site)


def check_launch(call: Call, site: Site) -> Iterator[Finding]:
    flags = _read(call, site.files)
    if problems := list(_problems(call, flags, site)):
        is_only_ssh = [message for _, message in problems] == [_OVER_SSH]
        fix = f"give it `{_WITHOUT_SSH}`" if is_only_ssh else _fix(call, flags, site)
        yield finding_at(Code.PODS_DO_NOT_MEET, *problems[0], fix)
        return
    machines, total = flags.settings.get("num-machines"), flags.settings.get("num-processes")
    count = machines.number if machines else 1 if flags.is_whole else None
    if not count or not site.gpus or "cpu" in flags.settings or "gpu-ids" in flags.settings:
        return
    processes = total.number if total else site.gpus if flags.is_whole else None

    def fix_for(each: int) -> str:
        fix = f"give it `--num_processes {count * each}`, which counts the processes of all pods together"
        return fix if site.has_equal_gpus else _switch(site)

    if processes is not None:
        yield from process_mistakes(call, site, total.word if total else call.word, processes // count, fix_for)


def _read(call: Call, files: Mapping[str, str]) -> Flags:
    """Return the flags of a call, and under them the settings of its config file as the flags that they stand for."""
    flags = flags_of(call.args, _SWITCHES)
    named = flags.settings.get("config-file")
    default = next((Setting("", path, call.word) for path in files if path.endswith(_DEFAULT_FILE)), None)
    if (config := settings_file(call, named or default, files)) is None:
        return flags._replace(is_whole=flags.is_whole and not named)  # the file supplies what the flags leave out
    settings = {key.replace("_", "-"): Setting(key, word.text, word) for key, word in config.items() if key in _READ}
    if (kind := config.get("distributed_type")) and all(name not in flags.settings for name in _MODES):
        settings |= {mode: Setting("distributed_type", "", kind) for mode in _MODES if _MODES[mode] == kind.text}
    if "gpu-ids" in settings and settings["gpu-ids"].text == "all":
        del settings["gpu-ids"]
    return flags._replace(settings={"config-file": Setting("", "", call.word)} | settings | flags.settings)


def meeting_places(call: Call) -> Iterator[MeetingPlace]:
    """Yield the address at which this call's ranks are to meet, if a flag gives one."""
    flags = flags_of([word for word in call.args if word.text != "launch"], _SWITCHES)
    yield from map(MeetingPlace, filter(None, [flags.settings.get("main-process-ip")]))


def _problems(call: Call, flags: Flags, site: Site) -> Iterator[tuple[Word, str]]:
    machines, rank, address = map(flags.settings.get, ("num-machines", "machine-rank", "main-process-ip"))
    if machines and machines.number is not None and not site.peers <= machines.number <= site.pods:
        effect = "it waits until it times out" if machines.number > site.pods else "they do not train together"
        stated = f"{machines.name} is {machines.number}"
        yield machines.word, f"{stated}, but accelerate runs in {counted(site.pods, 'pod')}, so {effect}"
    if site.peers == 1:
        return
    without = "" if "config-file" in flags.settings else "without a config file "
    if flags.lacks("num-machines"):
        is_plain = not site.given or ((site.gpus or 0) < 2 and flags.settings.keys().isdisjoint(_MODES))
        effect = "each trains alone" if is_plain else "they meet only by accident, if at all"
        yield call.word, f"accelerate is not told of the {site.peers} pods, so {without}{effect}"
    is_static = "rdzv-backend" not in flags.settings or flags.settings["rdzv-backend"].text == "static"
    if rank and is_static and site.repeats_rank(rank):
        yield rank.word, f"{rank.name} is {rank.number} in more than one pod, so they clash and the job hangs or fails"
    if address and address.is_loopback and site.has_followers:
        yield address.word, f"{address.name} names the pod itself, so the workers never find their leader"
    for name in ("machine-rank", "main-process-ip"):
        if flags.lacks(name):
            yield call.word, f"accelerate has no --{name.replace('-', '_')}, so {without}it fails"
    launcher = flags.settings.get("deepspeed-multinode-launcher")
    if "use-deepspeed" in flags.settings and (launcher.text == "pdsh" if launcher else flags.is_whole):
        yield (launcher or flags.settings["use-deepspeed"]).word, _OVER_SSH
    if site.gpus == 1 and all(map(flags.lacks, _MODES)):
        yield call.word, "with 1 GPU and no --multi_gpu, accelerate starts a plain process, so each pod trains alone"


def _fix(call: Call, flags: Flags, site: Site) -> str:
    if site.pods == 1:
        return "give it `--num_machines 1" + (f" --num_processes {site.gpus}`" if site.gpus else "`")
    if not (site.has_ranks and site.gpus and site.has_equal_gpus):
        return _switch(site)
    rank, address, port = (site.reference(call, name) for name in ("RANK", "MASTER_ADDR", "MASTER_PORT"))
    wanted = [
        *(["--multi_gpu"] if all(map(flags.lacks, _MODES)) else []),
        f"--num_machines={site.pods} --num_processes={site.pods * site.gpus} --machine_rank={rank}",
        f"--main_process_ip={address} --main_process_port={port}",
        *([_WITHOUT_SSH] if "use-deepspeed" in flags.settings else []),
    ]
    return site.with_variables(call, f"give it `{' '.join(wanted)}`")


def _switch(site: Site) -> str:
    return site.with_wiring(f"start the script with `{site.torchrun}` in place of accelerate and its flags")
