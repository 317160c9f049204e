"""The checks of what a command can be proved to do wrong. A launcher is a module and a row of the table here."""

from collections.abc import Callable, Collection, Iterator, Sequence

from mlmanifest.documents.finding import Finding
from mlmanifest.launchers import (
    accelerate,
    argv,
    axolotl,
    deepspeed,
    downloads,
    llamafactory,
    mpirun,
    python,
    servers,
    torchrun,
    torchtitan,
)
from mlmanifest.launchers.downloads import Volume
from mlmanifest.launchers.failures import Weight, weight
from mlmanifest.launchers.flags import MeetingPlace
from mlmanifest.launchers.site import Form, Site
from mlmanifest.shell.programs import PYTHON, Call
from mlmanifest.shell.reading import Reading

__all__ = ["PYTHON"]

Check = Callable[[Call, Site], Iterator[Finding]]
TORCH_LAUNCHERS: dict[str, Check] = {
    "torchrun": torchrun.check,
    "accelerate": accelerate.check,
    "accelerate-launch": accelerate.check_launch,
    "deepspeed": deepspeed.check,
    "run_train.sh": torchtitan.check,
    "llamafactory-cli": llamafactory.check,
    "axolotl": axolotl.check,
}
SERVERS: dict[str, Check] = dict.fromkeys(servers.SERVERS, servers.check)
LAUNCHERS: dict[str, Check] = {**TORCH_LAUNCHERS, **SERVERS, "mpirun": mpirun.check, PYTHON: python.check}
_MOST_LAUNCHES = 20


def launches(reading: Reading, names: Collection[str]) -> list[Call]:
    """Return the calls of these launchers that every pod of the role makes."""
    work = [call for call in reading.calls if weight(call) == Weight.WORKS]
    found = [call for call in work if call.program in names and not call.is_conditional]
    # Beside any other program, or before another script, a script may only prepare the data.
    trains = work[-1] if work and all(call.program == PYTHON and not call.is_background for call in work) else None
    return [call for call in found if call.program != PYTHON or call is trains][:_MOST_LAUNCHES]


def meeting_places(call: Call) -> Iterator[MeetingPlace]:
    """Yield the address at which a launcher's ranks are to meet, if the call gives one."""
    if call.program == "torchrun":
        yield from torchrun.meeting_places(call)
    elif call.program.startswith("accelerate"):
        yield from accelerate.meeting_places(call)


def download_findings(reading: Reading, volumes: Sequence[Volume]) -> Iterator[Finding]:
    """Yield the models that a command downloads past the volume that its container has for them."""
    for call in reading.calls:
        if not call.is_conditional and (
            found := servers.download_by(call, reading.files) or downloads.download_by(call)
        ):
            yield from downloads.check(call, found, volumes)


def launch_findings(call: Call, site: Site) -> Iterator[Finding]:
    return LAUNCHERS[call.program](call, site)


def text_findings(reading: Reading, form: Form, written: str) -> list[Finding]:
    """Return the places where the program will not get the words that were meant. Each kind hides those after it."""
    return (
        list(argv.start_mistakes(reading.words[0], form, LAUNCHERS))
        or list(argv.garbled(reading, form, written))
        or list(argv.unexpanded(reading, form, LAUNCHERS))
    )
