"""The grouping of a finding that many files have, so that a person reads it once."""

import re
from collections.abc import Callable, Hashable, Iterable, Sequence

from mlmanifest.diagnostics.report import Diagnostic

_MOST_ALIKE = 5
"""The most files whose findings are each printed, if they differ in a name or a number."""
_PARTICULARS = re.compile(r"'[^' ]*'|`[^`]*`|\S*[0-9/]\S*")

Group = list[Diagnostic]


def grouped(diagnostics: Sequence[Diagnostic]) -> list[Group]:
    """Return the diagnostics in their order, with those that repeat one of another file in that one's group."""
    groups: list[Group] = []
    for alike in _by(diagnostics, lambda item: (item.code, _PARTICULARS.sub("", item.message))):
        if _files_of(alike) > _MOST_ALIKE:
            groups.append(alike)
            continue
        for same in _by(alike, lambda item: (item.message, item.fix)):
            groups += [same] if _files_of(same) > 1 else [[item] for item in same]
    order = {item: index for index, item in enumerate(diagnostics)}
    return sorted(groups, key=lambda group: order[group[0]])


def _by(diagnostics: Iterable[Diagnostic], key: Callable[[Diagnostic], Hashable]) -> Iterable[Group]:
    groups: dict[Hashable, Group] = {}
    for item in diagnostics:
        groups.setdefault(key(item), []).append(item)
    return groups.values()


def _files_of(group: Group) -> int:
    return len({item.file for item in group})
