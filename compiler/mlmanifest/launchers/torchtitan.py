"""The check of torchtitan's `run_train.sh`, which calls torchrun for one machine."""

from collections.abc import Iterator

from mlmanifest.diagnostics import Code
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.flags import variable
from mlmanifest.launchers.site import Site, finding_at, process_mistakes
from mlmanifest.shell.programs import Call

_DEFAULT_GPUS = 8


def check(call: Call, site: Site) -> Iterator[Finding]:
    gpus, config = variable(call.env, "NGPU"), variable(call.env, "CONFIG_FILE")
    # Anyone may call a script so, and COMM_MODE makes this one skip torchrun.
    is_titan = "titan" in site.surroundings.lower() or gpus or (config and config.text.endswith(".toml"))
    if not (is_titan or all(map(call.env.get, ("MODULE", "CONFIG")))) or call.env.get("COMM_MODE"):
        return
    if site.peers > 1:
        message = "torchtitan's run_train.sh has torchrun meet on localhost, so the pods never find each other"
        fix = f"run `{site.torchrun} -m torchtitan.train` in its place, with the configuration as flags"
        yield finding_at(Code.PODS_DO_NOT_MEET, call.word, message, site.with_wiring(fix))
    elif gpus:
        yield from process_mistakes(call, site, gpus.word, gpus.number, "set NGPU to {}".format)
    elif call.env.lacks("NGPU"):
        yield from process_mistakes(call, site, call.word, _DEFAULT_GPUS, "set the variable NGPU to {}".format)
