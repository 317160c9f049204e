"""The check of Open MPI's mpirun against the host file that the operator writes."""

from collections.abc import Iterator

from mlmanifest.diagnostics import Code, counted
from mlmanifest.documents.finding import Finding
from mlmanifest.launchers.failures import weight
from mlmanifest.launchers.flags import Flags, Setting, may_be_flags
from mlmanifest.launchers.site import Site, Slots, finding_at, idle
from mlmanifest.shell.programs import Call, call_of
from mlmanifest.shell.words import Word

_HOST_FILE = "/etc/mpi/hostfile"
_TOTAL, _EACH = ("np", "n", "c"), ("npernode", "N")
_FILES = ("hostfile", "machinefile", "default-hostfile")
# The values that each flag takes. Any other flag may place the ranks in a way that is not read here.
_VALUES = {
    **dict.fromkeys(("allow-run-as-root", "tag-output", "timestamp-output", "merge-stderr-to-stdout", "q", "v"), 0),
    **dict.fromkeys(("display-map", "display-allocation", "report-bindings", "oversubscribe", "quiet", "verbose"), 0),
    **dict.fromkeys(("x", "bind-to", "map-by", "rank-by", "wdir", "wd", "prefix", "output-filename", "timeout"), 1),
    **dict.fromkeys((*_TOTAL, *_EACH, *_FILES), 1),
    **dict.fromkeys(("mca", "gmca", "prtemca"), 2),
}


def _read(words: list[Word]) -> Flags:
    settings: dict[str, Setting] = {}
    index = 0
    while index < len(words) and (word := words[index]).text.startswith("-"):
        spelt, has_value, value = word.text.partition("=")
        if (name := spelt.lstrip("-")) not in _VALUES:
            return Flags(settings, [], False)
        end = index + 1 + (0 if has_value else _VALUES[name])
        settings[name] = Setting(spelt, value or " ".join(item.text for item in words[index + 1 : end]), word)
        index = end
    rest = words[index:]
    return Flags(settings, rest, bool(rest) and not may_be_flags(rest[0]) and all(item.text != ":" for item in rest))


def check(call: Call, site: Site) -> Iterator[Finding]:
    flags, slots = _read(call.args), site.slots
    settings = flags.settings
    if not slots or not flags.is_whole or any(settings[name].text != _HOST_FILE for name in settings.keys() & _FILES):
        return
    total, each = (next(filter(None, map(settings.get, names)), None) for names in (_TOTAL, _EACH))
    given = total or each
    if given is None and "map-by" in settings and settings["map-by"].text not in ("slot", "node"):
        return
    offered = slots.hosts * slots.each
    ranks = given.number if given else offered
    if not ranks:
        return
    ranks *= slots.hosts if each and not total else 1
    word, start = given.word if given else call.word, f"mpirun starts {counted(ranks, 'rank')}"
    may_exceed = "oversubscribe" in site.surroundings.lower() or call.env.get("OMPI_MCA_rmaps_base_oversubscribe")
    gpus = slots.hosts * (slots.gpus or 0)
    fix = _fix(slots, ranks, given, is_total=total is not None)
    if ranks > offered and not may_exceed:
        message = f"{start}, but the host file has {counted(offered, 'slot')}, so Open MPI refuses to start"
        yield finding_at(Code.TOO_MANY_PROCESSES, word, message, fix)
    elif 0 < gpus < ranks and not may_exceed:
        message = f"{start} on {counted(gpus, 'GPU')}, so ranks fail on a missing device, or share one"
        yield finding_at(Code.TOO_MANY_PROCESSES, word, message, fix)
    elif ranks < gpus and (slots.field or slots.each == slots.gpus) and weight(call_of(flags.rest, call.env)):
        yield finding_at(Code.IDLE_GPUS, word, f"{start} on {gpus} GPUs, so {idle(gpus - ranks)}", fix)


def _fix(slots: Slots, ranks: int, given: Setting | None, *, is_total: bool) -> str:
    """Return the fix that gives a slot and a rank to each GPU, or with no GPUs a slot to each rank."""
    each = (slots.gpus or -(-ranks // slots.hosts)) if slots.field else slots.each
    steps = [f"set {slots.field} to {each}"] if each != slots.each else []
    if given and ranks != each * slots.hosts and (slots.gpus or not steps):
        steps.append(f"write `{given.name} {each * slots.hosts if is_total else each}`")
    return " and ".join(steps)
