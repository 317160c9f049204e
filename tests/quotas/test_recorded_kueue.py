"""Our verdicts and our counts, held against those that the real Kueue gave on the same generated cases."""

import json

import pytest

from quota_cases import KUEUE_SEEDS, KUEUE_VERDICTS, kueue_case, kueue_demand
from quota_objects import NEVER

RECORDED = list(map(json.loads, KUEUE_VERDICTS.read_text().splitlines()))


def test_the_record_has_many_of_both_verdicts():
    assert len(RECORDED) == len(KUEUE_SEEDS)
    assert 0.3 < sum(item["admitted"] for item in RECORDED) / len(RECORDED) < 0.7
    assert sum(item["demand"] is not None for item in RECORDED) > 0.8 * len(RECORDED)


@pytest.mark.parametrize("start", KUEUE_SEEDS[::50])
def test_a_job_is_never_admitted_exactly_if_kueue_says_so_and_is_counted_alike(start, tmp_path):
    wrong = []
    for seed in range(start, start + 50):
        case, real = kueue_case(seed), RECORDED[seed]
        assert case.digest == real["digest"], "the generator has changed, so record again"
        compilation = case.compiled(tmp_path)
        refusals = [item.message for item in compilation.result.diagnostics if item.code in NEVER]
        if bool(refusals) == real["admitted"]:
            wrong.append((seed, refusals))
        if real["demand"] and (ours := json.loads(json.dumps(kueue_demand(compilation)))) != real["demand"]:
            wrong.append((seed, ours, real["demand"]))
    assert wrong == []
