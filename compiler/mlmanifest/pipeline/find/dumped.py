"""Telling a job that was exported to be a spec from a dump of the cluster that merely lies among the specs.

A dump also has other people's jobs, which a render would take over and a later one delete, and our own, which would
come back after they are retired.
"""

import re

from mlmanifest.diagnostics import Code, InputError, Report, Source
from mlmanifest.documents.data import dig
from mlmanifest.kinds import ADOPTABLE, kind_of
from mlmanifest.kube import marks
from mlmanifest.kube.names import dns_label
from mlmanifest.model.options import OPTIONS_KEY
from mlmanifest.pipeline.load.discovery import Input
from mlmanifest.pipeline.load.index import files_made_from
from mlmanifest.pipeline.read.recognition import Found
from mlmanifest.pipeline.targets.services import passthrough_file

_KUBECTL_LIST = r"""\s*\{?\s*"?apiVersion"?:\s*"?v1"?,?\s*"?items"?:"""
_OWN_LABEL = r"""/managed-by"?: "?mlmanifest\b"""
_TO_ADOPT = f"to make a job of it a spec, add '{OPTIONS_KEY}: {{}}' to that job"


def is_stray_dump(source: Source, item: Input) -> bool:
    """Return whether a file that cannot be read whole starts as kubectl's lists do, and nobody wants it as a spec."""
    may_be_meant = item.is_named or item.is_for_plugin
    return not may_be_meant and re.match(_KUBECTL_LIST, source.text) is not None and not _rendered_from(item)


def is_dump_or_output(source: Source) -> bool:
    """Return whether a file is one of kubectl's lists or a render's output, which name a run without being its spec."""
    return bool(re.match(_KUBECTL_LIST, source.text) or re.search(_OWN_LABEL, source.text))


def without_dumped(found: list[Found], item: Input, report: Report, *, is_list: bool) -> list[Found]:
    """Return the documents of a file, less those that are only a record of what a cluster or a render holds.

    What has our options, what is named and what the directory already has are specs. So is one job that was
    exported alone. A cluster's copy of our own output never is.
    """
    unmarked = [spec for spec in found if not spec.blocks]
    exported, own = (list(filter(test, unmarked)) for test in (_is_exported, _is_own_output))
    if not own and not (exported and (is_list or sum(map(_is_job, exported)) > 1)):
        return found
    is_meant = item.is_named or item.is_for_plugin
    held = _rendered_from(item)
    dropped, others = list[Found](), list[Found]()
    for spec in unmarked:
        is_held = not held.isdisjoint(_files_of(spec))
        if _is_job(spec) and _is_own_output(spec) and _is_exported(spec):
            if is_held or is_meant:
                message = (
                    "this is the cluster's copy of a job that mlmanifest rendered, and as a spec it would outlive it"
                )
                fix = f"keep the dump out of the specs, and give it to plan with --live; or, {_TO_ADOPT}"
                raise InputError(Code.DUMP_AS_SPEC, spec.at.blanked(), message, fix)
            dropped.append(spec)
        elif (_is_own_output(spec) or _is_exported(spec)) and not (is_meant or is_held):
            (dropped if _is_job(spec) else others).append(spec)
    # Claims, ConfigMaps and runtimes go with the jobs beside them.
    if not held and len(dropped) + len(others) == len(found):
        dropped += others
    if dropped:
        what = "a dump of a cluster" if exported else "the output of a render"
        message = f"this file is {what}, so {'it is' if len(dropped) == len(found) else 'some of it is'} skipped"
        report.add(Code.DROPPED, dropped[0].at.blanked(), message, _TO_ADOPT)
    gone = set(map(id, dropped))
    return [spec for spec in found if id(spec) not in gone]


def _rendered_from(item: Input) -> frozenset[str]:
    """Return the files that the output directory has from this input. A plugin has no such directory."""
    return files_made_from(item.path, item.directory) if item.directory and not item.is_for_plugin else frozenset()


def _files_of(spec: Found) -> tuple[str, ...]:
    """Return the files that an object would have as a job, as a server, and if it passed through."""
    kind, name = str(dig(spec.document, "kind")), str(dig(spec.document, "metadata", "name"))
    return f"jobs/{dns_label(name)}.yaml", f"services/{dns_label(name)}.yaml", passthrough_file(kind, name)


def _is_exported(spec: Found) -> bool:
    """Return whether a document is an object with fields that only an API server sets."""
    has_kind = dig(spec.document, "apiVersion") and dig(spec.document, "kind")
    return bool(has_kind) and any(dig(spec.document, "metadata", key) for key in ("uid", "resourceVersion"))


def _is_own_output(spec: Found) -> bool:
    return marks.is_managed(spec.document)


def _is_job(spec: Found) -> bool:
    kind = kind_of(spec.document)
    return kind.starts_jobs or kind in ADOPTABLE
