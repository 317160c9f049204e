"""The check of the variables that choose the network interface on which ranks meet."""

import re
from collections.abc import Iterator

from mlmanifest.diagnostics import Code
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.flags import variable
from mlmanifest.launchers.site import finding_at
from mlmanifest.shell.words import Environment

_EXACT = {"GLOO_SOCKET_IFNAME": "Gloo", "TP_SOCKET_IFNAME": "TensorPipe"}
"""The variables that take whole names. NCCL's takes prefixes, and ^ before those to leave out."""
_NCCL = "NCCL_SOCKET_IFNAME"
_PATTERN = re.compile(r"[\^=].*|.*\*|eth|en[ops]?|bond|ibp?|net")


def interface_findings(env: Environment, *, has_peers: bool, is_on_host: bool) -> Iterator[Finding]:
    """Yield a finding for each such variable that keeps the ranks apart. `is_on_host` is for the host's network."""
    fix = "name one of the node's interfaces in full" if is_on_host else "write eth0, which is a pod's own interface"
    for name in (*_EXACT, _NCCL):
        if (setting := variable(env, name)) is None:
            continue
        names = setting.text.split(",")
        if name in _EXACT and any(map(_PATTERN.fullmatch, names)):
            message = (
                f"{name} takes whole names, and not NCCL's patterns, so {_EXACT[name]} fails to find the interface"
            )
            yield finding_at(Code.WRONG_INTERFACE, setting.word, message, fix)
        elif has_peers and names in (["lo"], ["=lo"]):
            message = f"{name} names the loopback interface, on which no other pod can be reached"
            yield finding_at(Code.WRONG_INTERFACE, setting.word, message, fix)
