"""The check for commands that go on after their work is done."""

from collections.abc import Iterator

from mlmanifest.diagnostics import Code, advice
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.failures import Weight, never_ends, weight
from mlmanifest.launchers.site import finding_at
from mlmanifest.shell.reading import Reading


def endless(reading: Reading) -> Iterator[Finding]:
    """Yield a finding for the first call that never returns, if work comes before it.

    A command that only idles is meant to, as a host for ssh or `kubectl exec`.
    """
    has_worked = is_serving = False
    for call in reading.calls:
        if call.is_conditional:
            continue
        waits_for_server = is_serving and call.program == "wait" and not call.args
        if has_worked and not call.is_background and (never_ends(call) or waits_for_server):
            message = f"this {call.program} never returns, so the job keeps its pods and GPUs after its work is done"
            yield finding_at(
                Code.ENDLESS_COMMAND,
                call.word,
                message,
                advice("remove it, or set the option deadline", by_hand="remove it, or set activeDeadlineSeconds"),
            )
            return
        has_worked |= weight(call) == Weight.WORKS
        is_serving = (
            is_serving or (call.is_background and call.program == "tensorboard")
        ) and "kill" not in call.program
