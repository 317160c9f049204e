"""The most that runs can hold at one time, when some of them come after others."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from itertools import pairwise
from typing import TypeVar

K = TypeVar("K", bound=Hashable)


def peak(weights: Mapping[K, int], after: Mapping[K, Iterable[K]]) -> int:
    """Return the greatest weight of a set of runs of which none comes after another, even by way of a third.

    By Dilworth's theorem, that is the whole weight less the most that runs can take over from those before them.
    """
    spare = Counter(weights)  # what each run has yet to hand on
    taken: dict[K, Counter[K]] = {}  # for each run, how much of its weight each later one took over
    spent: set[K] = set()  # the runs by way of which nothing more can be found
    total = 0
    for run, weight in weights.items():
        while weight and (way := _way_to_spare(run, after, spare, taken, spent)):
            (_, last), swaps = way[0], [(giver, taker) for (taker, _), (_, giver) in pairwise(way)]
            moved = min(weight, spare[last], *(taken[giver][taker] for giver, taker in swaps))
            for taker, giver in way:
                taken.setdefault(giver, Counter())[taker] += moved
            for giver, taker in swaps:
                taken[giver][taker] -= moved
            spare[last] -= moved
            weight -= moved
        total += weight
    return total


def _way_to_spare(
    start: K, after: Mapping[K, Iterable[K]], spare: Counter[K], taken: dict[K, Counter[K]], spent: set[K]
) -> list[tuple[K, K]]:
    """Return pairs of a taker and a giver that lead back from a run with spare weight to `start`, or none.

    Each taker but the last gives up what it had taken from the giver of the next pair.
    """
    reached_by: dict[K, K] = {}
    came_from: dict[K, K | None] = {start: None}
    frontier = [(start, earlier) for earlier in after.get(start, ())]
    for taker, giver in frontier:
        if giver in reached_by or giver in spent:
            continue
        reached_by[giver] = taker
        if spare[giver] > 0:
            way = [(taker, giver)]
            while (before := came_from[way[-1][0]]) is not None:
                way.append((reached_by[before], before))
            return way
        frontier += ((taker, earlier) for earlier in after.get(giver, ()))
        for other in +taken.get(giver, Counter()):
            if other not in came_from:
                came_from[other] = giver
                frontier += ((other, earlier) for earlier in after.get(other, ()))
    spent.update(reached_by)
    return []
