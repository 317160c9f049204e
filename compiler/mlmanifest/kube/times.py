"""The times in an object, as seconds since 1970. They are only ever compared with each other, never with a clock."""

from contextlib import suppress
from datetime import datetime
from typing import Any

from mlmanifest.documents.data import entries

_OF_THE_PAST = frozenset(
    "completionTime creationTimestamp endTime eventTime finishedAt lastScheduleTime lastTimestamp "  # noqa: SIM905
    "lastTransitionTime lastUpdateTime startedAt startTime".split()
)
"""The fields that say when something happened. Others, such as `requeueAt`, may lie in the future."""


def moment(text: Any) -> int | None:
    """Return the time that a field holds, or None if it holds none."""
    with suppress(ValueError, TypeError, OverflowError):
        time = datetime.fromisoformat(text)
        return int(time.timestamp()) if time.tzinfo else None
    return None


def newest_in(node: Any) -> int | None:
    """Return the newest time at which anything in a status or in metadata happened."""
    times = (moment(value) if key in _OF_THE_PAST else newest_in(value) for key, value in entries(node))
    return max(filter(None, times), default=None)
