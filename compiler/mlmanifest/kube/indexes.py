"""Sets of an Indexed Job's indexes, in the notation of its status: `1,3-5`."""

import re
from collections.abc import Iterable
from itertools import groupby

from mlmanifest import limits

_RANGE = r"([0-9]{1,6})(?:-([0-9]{1,6}))?"


def indexes_in(text: str) -> list[int] | None:
    """Return the indexes that a text lists, in order, or None if it is no such list."""
    found: set[int] = set()
    for part in text.replace(" ", "").split(",") if text else ():
        if not (ends := re.fullmatch(_RANGE, part)):
            return None
        first, last = int(ends[1]), int(ends[2] or ends[1])
        if not first <= last < limits.ARRAY_INDEXES or len(found) + last - first >= 2 * limits.ARRAY_INDEXES:
            return None
        found.update(range(first, last + 1))
    return sorted(found)


def as_ranges(indexes: Iterable[int]) -> str:
    runs = groupby(enumerate(sorted(indexes)), key=lambda pair: pair[1] - pair[0])
    stretches = ([index for _, index in run] for _, run in runs)
    return ",".join(f"{own[0]}-{own[-1]}" if len(own) > 1 else str(own[0]) for own in stretches)
