import random
from itertools import combinations

from mlmanifest.project.queues.peaks import peak


def by_trying_all(weights, after):
    def before(run):
        return {other for earlier in after[run] for other in (earlier, *before(earlier))}

    sets = (chosen for size in range(len(weights) + 1) for chosen in combinations(weights, size))
    return max(
        sum(map(weights.get, chosen)) for chosen in sets if all(before(run).isdisjoint(chosen) for run in chosen)
    )


def test_the_peak_is_that_of_the_heaviest_runs_that_can_overlap():
    for seed in range(400):
        chance = random.Random(seed)
        after = {run: [other for other in range(run) if chance.random() < 0.3] for run in range(8)}
        weights = {run: chance.randint(0, 9) for run in chance.sample(list(after), 7)}
        assert peak(weights, after) == by_trying_all(weights, after), seed


def test_a_large_sweep_that_is_gathered():
    after = {("test", n): [("train", n)] for n in range(3000)} | {"all": [("test", n) for n in range(3000)]}
    weights = {(step, n): size for step, size in (("train", 8), ("test", 1)) for n in range(3000)} | {"all": 64}
    assert peak(weights, after) == 24_000
