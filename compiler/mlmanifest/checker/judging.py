"""The choice of what to report for each object of a file: what is sure to be wrong, and is not accepted."""

import re
from collections.abc import Callable

from mlmanifest.checker.files import PIPED, File
from mlmanifest.checker.objects import judge_object
from mlmanifest.checker.scene import Scene
from mlmanifest.checker.tally import Tally
from mlmanifest.checker.unknowns import Unknowns
from mlmanifest.diagnostics import Code, Diagnostic, Report
from mlmanifest.documents.nodes import Map
from mlmanifest.kinds import kind_of
from mlmanifest.model.options import Options
from mlmanifest.pipeline.load.text import STDIN
from mlmanifest.pipeline.read.accepted_codes import accepted_in
from mlmanifest.pipeline.read.passthrough import without_server_fields
from mlmanifest.pipeline.schemas.library import kind_shape, shape_of_kind
from mlmanifest.pipeline.setup import CompileSetup, option_blocks

_OF_THE_TEXT = {
    code.id for code in (Code.UNKNOWN_FIELD, Code.BAD_VALUE, Code.BAD_QUANTITY, Code.CREDENTIAL, Code.SECRET_LIKE)
}
"""The codes that are about what is written, and hold whatever another tool adds to the object."""


def judge_file(file: File, scene: Scene) -> tuple[list[Diagnostic], Tally]:
    """Return the diagnostics of a file's jobs, and of the Services and claims beside them, with a count of the jobs."""
    setup, tally, found = scene.setup_for(file), Tally(files=1), list[Diagnostic]()
    companions = [item for item in file.others if kind_of(item).lifetime == "none" and kind_shape(item)]
    objects = [*file.jobs, *setup.beside]
    for document in (*file.jobs, *companions):
        report, lifetime = Report(), kind_of(document).lifetime
        is_whole = False
        with report.catching():
            is_whole = _judge(document, file, scene, setup, report)
        accepted = _accepted(document, setup, report)
        for item in (item for item in report.diagnostics if item.code not in accepted):
            if item.code not in _accepted(_holder_of(item, objects) or document, setup, Report()):
                found.append(_with_template(item, document))
        tally.jobs += lifetime in ("run", "schedule")
        tally.servers += lifetime == "service"
        tally.in_part += lifetime != "none" and not is_whole
    notes = sorted(item for item in found if item.code == Code.VALUE_UNKNOWN.id)
    return [item for item in found if item not in notes[1:]], tally


def _accepted(document: Map, setup: CompileSetup, report: Report) -> set[str]:
    return Options(option_blocks(accepted_in(document), setup.profile, report), document.at).ignored


def _holder_of(item: Diagnostic, objects: list[Map]) -> Map | None:
    """Return the object at whose line a diagnostic points, such as the ConfigMap that holds a job's script."""
    own = (it for it in objects if it.at.source.name == item.file)
    earlier = (it for it in own if it.at.source.line_and_column(it.at.offset)[0] <= item.line)
    return max(earlier, key=lambda it: it.at.offset, default=None)


def _judge(document: Map, file: File, scene: Scene, setup: CompileSetup, report: Report) -> bool:
    """Report what is wrong with one object, and return whether all of it could be judged."""
    kind, changes = kind_of(document), scene.kustomizations.changes_to(file.path)
    unknowns = Unknowns(without_server_fields(document), shape_of_kind(kind), changes.images)
    sync = scene.sync_of(document, file)

    def diagnostics_of(filled: Map) -> set[Diagnostic]:
        own = Report(is_for_hand_edits=True)
        with own.catching():
            judge_object(filled, setup, own, sync, is_exported="uid" in document.child("metadata"))
        return set(own.diagnostics)

    places = {at.source.line_and_column(at.offset) for at in unknowns.places}
    is_whole = not (unknowns.hides_structure or changes.may_alter(kind.name))
    for item in _for_any_value(unknowns.fillings(), diagnostics_of):
        is_at_placeholder = (item.line, item.column) in places and item.file == document.at.source.name
        if not is_at_placeholder and (is_whole or item.code in _OF_THE_TEXT):
            report.extend([item])
    if unknowns.places:
        message = "this file has placeholders, so only what is wrong for any value of theirs is reported"
        fix = f"nothing to do; to check the values too, pipe the filled file to `{PIPED}`"
        report.add(Code.VALUE_UNKNOWN, unknowns.places[0], message, fix)
    return is_whole


def _for_any_value(fillings: list[Map], diagnostics_of: Callable[[Map], set[Diagnostic]]) -> set[Diagnostic]:
    """Return the diagnostics that every filling of an object has.

    A stand-in that is refused by itself may keep later checks from running. So if several fillings have no error of
    their own, only those count.
    """
    results = list(map(diagnostics_of, fillings))
    common = set.intersection(*results)
    sound = [found for found in results if all(item in common for item in found if item.severity == "error")]
    return set.intersection(*sound) if len(sound) > 1 else common


def _with_template(item: Diagnostic, document: Map) -> Diagnostic:
    """Return a diagnostic that names the template of its object, if that was piped in from Helm."""
    source, offset = document.at
    sources = re.findall(r"(?m)^# Source: ([\w./-]+)$", source.text[:offset]) if source.name == STDIN else ()
    return item._replace(message=f"{item.message} (from {sources[-1]})") if sources else item
