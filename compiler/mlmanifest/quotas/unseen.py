"""A queue that a job names, and of which there is no object."""

from collections.abc import Iterator, Sequence

from mlmanifest.diagnostics import suggestion
from mlmanifest.kube.gpus import NVIDIA_GPU
from mlmanifest.kube.quantity import ONE
from mlmanifest.quotas.asks import Ask
from mlmanifest.quotas.gate import Account, Gate, Meter, Refusal, Usage

NOT_LISTED = "unless the quotas only fail to list it"


class UnseenQueue(Gate):
    """A queue that takes anything, unless there is a `refusal` that says why it is known to be absent."""

    def __init__(self, keeper: str, name: str, refusal: Refusal | None = None) -> None:
        self.keeper, self.name, self.title, self.refusal = keeper, name, f"the queue '{name}'", refusal
        self.account = Account(keeper, name, NVIDIA_GPU)

    def charge(self, ask: Ask, used: Usage) -> Usage | Refusal:
        return self.refusal or Usage({self.account: ask.gpus * ONE})

    def meters(self, used: Usage) -> Iterator[Meter]:
        yield Meter(self.account, None, None, None)


def absent(name: str, where: str, known: Sequence[str], doubt: str = "") -> Refusal:
    fix = suggestion(name, known) if known else "have it created, or add it to the profile's quotas"
    return Refusal(f"there is no queue '{name}' {where}", fix, doubt=doubt)
