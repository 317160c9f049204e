"""How far an array has come, by the indexes that its Job counts."""

from collections.abc import Sequence
from typing import NamedTuple

from mlmanifest import limits
from mlmanifest.documents.data import dig
from mlmanifest.kube import marks
from mlmanifest.kube.indexes import as_ranges, indexes_in
from mlmanifest.kube.live import number_in, text_at
from mlmanifest.project.status.dump import LiveObject

_LONGEST_LIST = 60


class Progress(NamedTuple):
    size: int
    indexes: list[int]
    """The array's own index for each completion index of the Job. A rerun may have only some."""
    failed: list[int]
    """Those that have no retry left."""
    unfinished: list[int]
    """Those that have not succeeded, the failed ones among them."""
    chosen: list[int]
    """The indexes that a rerun is confined to, or none if all run."""

    @property
    def words(self) -> str:
        failed = f"; failed: {shortened(self.failed)}" if self.failed else ""
        total, whose = (
            (len(self.chosen), f" of its rerun ({shortened(self.chosen)})") if self.chosen else (self.size, "")
        )
        return f"{total - len(self.unfinished):,} of {total:,} indexes{whose} have succeeded{failed}"


def shortened(indexes: Sequence[int]) -> str:
    text = as_ranges(indexes)
    return text if len(text) <= _LONGEST_LIST else f"{text[:_LONGEST_LIST].rpartition(',')[0]},... ({len(indexes):,})"


def progress_of(job: LiveObject) -> Progress | None:
    """Return the progress of an array's Job, or None for any other object."""
    notes = dig(job.data, "metadata", "annotations")
    size, completions = number_in(dig(notes, marks.ARRAY_SIZE)), number_in(dig(job.data, "spec", "completions"))
    if not (size and completions):
        return None
    chosen = indexes_in(text_at(notes, marks.ARRAY_INDEXES)) or []
    # With more completions than it has indexes, the pods of the others only end at once.
    indexes = chosen if len(chosen) == completions else list(range(min(completions, limits.ARRAY_INDEXES)))
    failed, done = (set(indexes_in(text_at(job.status, key)) or ()) for key in ("failedIndexes", "completedIndexes"))
    wanted = set(chosen or indexes)
    own = [(place, index) for place, index in enumerate(indexes) if index in wanted]
    return Progress(
        size,
        indexes,
        [index for place, index in own if place in failed],
        [index for place, index in own if place not in done],
        chosen,
    )
