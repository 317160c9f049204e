"""The check of what verl, OpenRLHF and slime reserve against what their Ray cluster has.

The flags and defaults are those of verl 0.9, OpenRLHF 0.11, and slime as of August 2026.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mlmanifest.diagnostics import Code, advice, counted, listing
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.flags import Flags, flags_anywhere
from mlmanifest.launchers.site import finding_at
from mlmanifest.shell.programs import PYTHON, Call
from mlmanifest.shell.tokens import UNKNOWN
from mlmanifest.shell.words import number

_VERL = "verl.trainer.main_ppo"
_VERL_APART = (
    "verl.experimental.fully_async_policy.fully_async_main",
    "verl.experimental.one_step_off_policy.main_ppo",
)
"""The recipes of verl whose rollouts have GPUs of their own."""


class RayPods(NamedTuple):
    """Equal pods of a Ray cluster, at their most."""

    pods: int
    gpus: int
    cpus: int | None
    """The CPUs that Ray hands out in each, or None if that is all of its node's."""


class _Claim(NamedTuple):
    title: str
    groups: list[tuple[int, int]]
    """Pairs of a number of groups and the GPUs of each. A group must lie within one pod."""
    fix: str
    cpus_for_a_gpu: int = 1
    is_all: bool = True
    """Whether the program surely reserves nothing else."""


def check(call: Call, cluster: Sequence[RayPods]) -> Iterator[Finding]:
    claim = _verl(call) or _openrlhf(call) or _slime(call) if call.program == PYTHON and call.args else None
    if claim is None:
        return
    needed, total = sum(count * gpus for count, gpus in claim.groups), sum(own.pods * own.gpus for own in cluster)
    start, word = f"{claim.title} reserves {counted(needed, 'GPU')}", call.args[min(1, len(call.args) - 1)]
    sizes = listing(f"{own.pods} of {own.gpus}" for own in cluster if own.gpus) or "none"
    if needed > total:
        yield finding_at(Code.BEYOND_RAY_CLUSTER, word, f"{start}, but the Ray cluster has {total}", claim.fix)
    elif not _packs(claim.groups, [own.gpus for own in cluster for _ in range(own.pods)]):
        groups = listing(f"{count} of {gpus}" for count, gpus in claim.groups)
        message = (
            f"{start} in groups that each need one pod ({groups}), and they do not fit the cluster's pods ({sizes})"
        )
        yield finding_at(Code.BEYOND_RAY_CLUSTER, word, message, claim.fix)
    elif not _packs(claim.groups, [_usable(own, claim) for own in cluster for _ in range(own.pods)]):
        short = next(own for own in cluster if _usable(own, claim) < own.gpus)
        each = counted(claim.cpus_for_a_gpu, "CPU")
        message = f"{claim.title} reserves {each} for a GPU, but a pod with {short.gpus} has {short.cpus}, so it hangs"
        least = claim.cpus_for_a_gpu * short.gpus
        fix = advice(f"set cpu to more than {least}, or remove it", by_hand=f"give that group more than {least} CPUs")
        yield finding_at(Code.BEYOND_RAY_CLUSTER, word, message, fix)
    elif needed < total and claim.is_all:
        yield finding_at(
            Code.IDLE_GPUS, word, f"{start}, so {total - needed} of the cluster's will sit idle", claim.fix
        )


def _usable(own: RayPods, claim: _Claim) -> int:
    return own.gpus if own.cpus is None else min(own.gpus, own.cpus // claim.cpus_for_a_gpu)


def _packs(groups: list[tuple[int, int]], free: list[int]) -> bool:
    """Return whether the groups may fit into pods with these numbers of GPUs.

    False is certain. True may be wrong for groups of different sizes, as no packing is tried.
    """
    return all(
        sum(count * (gpus // size) for count, gpus in groups) <= sum(gpus // size for gpus in free)
        for _, size in groups
        if size
    )


def _verl(call: Call) -> _Claim | None:
    texts = [word.text for word in call.args]
    if texts[0] != "-m" or (module := "".join(texts[1:2])) not in (_VERL, *_VERL_APART):
        return None
    values = {key.lstrip("+"): value for key, _, value in (text.partition("=") for text in texts[2:])}
    # Another file of settings, or a variable, may hold anything.
    is_whole = not any(key.startswith(("--config", "-c", UNKNOWN)) for key in values)
    groups = []
    for part in ("trainer", "rollout") if module in _VERL_APART else ("trainer",):
        defaults = {f"{part}.nnodes": "1", f"{part}.n_gpus_per_node": "8"}
        nodes, gpus = (number(values.get(key, default if is_whole else "")) for key, default in defaults.items())
        if nodes is None or gpus is None:
            return None
        groups.append((nodes, gpus))
    fix = "set trainer.nnodes and trainer.n_gpus_per_node to the pods with GPUs, and to the GPUs of each"
    has_more = any(re.search("resource_pool|distillation|teacher|(?<!trainer).nnodes", key) for key in values)
    return _Claim("verl", groups, fix, 3, is_whole and not has_more)


def _flags_of(call: Call) -> Flags:
    flags = flags_anywhere(call.args, {})
    return flags._replace(is_whole=flags.lacks("config"))


def _product(flags: Flags, *defaults: tuple[str, int]) -> int | None:
    first, second = (flags.number(*pair) for pair in defaults)
    return None if first is None or second is None else first * second


def _openrlhf(call: Call) -> _Claim | None:
    flags = _flags_of(call)
    is_dotted = any("." in setting.name for setting in flags.settings.values())  # older releases have other flags
    if [word.text for word in call.args[:2]] != ["-m", "openrlhf.cli.train_ppo_ray"] or not (
        is_dotted and flags.is_whole
    ):
        return None
    given = {name: setting.text for name, setting in flags.settings.items()}
    has = {
        "actor": True,
        "ref": not re.fullmatch(r"0*\.?0*(e.*)?", given.get("algo-kl-init-coef", "1")),
        "critic": given.get("algo-advantage-estimator", "gae") == "gae",
        "reward": not {"reward-remote-url", "train-agent-func-path"} & given.keys(),
    }
    with_actor, with_critic = "train-colocate-all" in given, has["critic"] and "train-colocate-critic-reward" in given
    has["ref"] &= not (with_actor or "train-colocate-actor-ref" in given)
    has["critic"] &= with_critic or not with_actor
    has["reward"] &= not (with_actor or with_critic)
    parts = [_product(flags, (f"{it}-num-nodes", 1), (f"{it}-num-gpus-per-node", 8)) for it in has if has[it]]
    if not with_actor or "train-async-enable" in given:
        parts.append(_product(flags, ("vllm-num-engines", 0), ("vllm-tensor-parallel-size", 1)))
    if None in parts or UNKNOWN in given.get("algo-kl-init-coef", "") + given.get("algo-advantage-estimator", ""):
        return None
    fix = "set each model's num_nodes and num_gpus_per_node, which is 8 if absent; --train.colocate_all shares the GPUs"
    return _Claim("OpenRLHF", [(sum(filter(None, parts)), 1)], fix)


def _slime(call: Call) -> _Claim | None:
    flags = _flags_of(call)
    given = flags.settings.keys()
    is_slime = re.search(r"(^|/)train(_async)?\.py$", call.args[0].text) and any(
        name.startswith("actor-num-") for name in given
    )
    if not (is_slime and flags.is_whole) or any(re.match("debug-|rollout-external", name) for name in given):
        return None
    actor, rollout = (
        _product(flags, ("actor-num-nodes", 1), ("actor-num-gpus-per-node", 8)),
        flags.number("rollout-num-gpus", 0),
    )
    if actor is None or rollout is None:
        return None
    fix = "set --actor-num-nodes, --actor-num-gpus-per-node and --rollout-num-gpus to match; --colocate shares GPUs"
    return _Claim("slime", [(max(actor, rollout) if "colocate" in given else actor + rollout, 1)], fix)
