"""The check of DeepSpeed's launcher, which knows of other pods only from a host file."""

from collections.abc import Iterator

from mlmanifest.diagnostics import Code, counted
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.flags import Flags, flags_of
from mlmanifest.launchers.site import Site, finding_at, process_mistakes
from mlmanifest.shell.programs import Call
from mlmanifest.shell.words import Word

_SWITCHES = (
    *("module", "no-python", "no-local-rank", "no-ssh", "no-ssh-check", "force-multi", "save-pid", "q", "quiet"),
    *("elastic-training", "bind-cores-to-rank"),
)
_READ = ("hostfile", "num-nodes", "num-gpus", "node-rank", "master-addr")


def check(call: Call, site: Site) -> Iterator[Finding]:
    flags = flags_of(call.args, _SWITCHES, _READ)
    if problem := next(_problems(call, flags, site), None):
        fix = site.with_wiring(f"start the script with `{site.torchrun}` in place of deepspeed and its flags")
        yield finding_at(Code.PODS_DO_NOT_MEET, *problem, fix if site.pods > 1 else "remove --num_nodes")
    elif gpus := flags.settings.get("num-gpus") or flags.settings.get("num-accelerators"):
        yield from process_mistakes(
            call, site, gpus.word, gpus.number, lambda _: f"remove {gpus.name}: all GPUs are then used"
        )


def _problems(call: Call, flags: Flags, site: Site) -> Iterator[tuple[Word, str]]:
    nodes, rank, address = map(flags.settings.get, ("num-nodes", "node-rank", "master-addr"))
    count = (nodes.number or 0) if nodes else 0
    # The default is /job/hostfile, which the command may write or the pod may mount.
    has_default = "/job/hostfile" in site.surroundings or not {"/job", "/job/"}.isdisjoint(site.surroundings.split())
    if flags.lacks("hostfile") and flags.lacks("H") and not has_default:
        if nodes and count > 1:
            yield nodes.word, f"{nodes.name} is {count}, but deepspeed is given no host file, so it fails"
        elif site.peers > 1:
            yield call.word, f"deepspeed is given no host file, so each of the {site.peers} pods trains alone"
    if nodes and count > site.pods:
        yield nodes.word, f"{nodes.name} is {count}, but the job has {counted(site.pods, 'pod')}"
    if "no-ssh" not in flags.settings or site.peers == 1:
        return
    if flags.lacks("master-addr"):
        yield call.word, "with no --master_addr, deepspeed looks it up over ssh despite --no_ssh, and fails"
    if flags.lacks("node-rank"):
        yield call.word, "deepspeed refuses --no_ssh without --node_rank"
    if rank and site.repeats_rank(rank):
        yield rank.word, f"{rank.name} is {rank.number} in more than one pod, so they clash and the job hangs or fails"
    if address and address.is_loopback and site.has_followers:
        yield address.word, f"{address.name} names the pod itself, so the workers never find their leader"
