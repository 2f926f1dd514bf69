import math

import numpy as np
import pytest
from scipy import stats

from bo_tuner.bench.intervals import mean, proportion, quantile
from bo_tuner.bench.runs import Run
from bo_tuner.bench.summary import task_summary


@pytest.mark.parametrize("count", [5, 20, 50, 200])
@pytest.mark.parametrize("share", [0.5, 0.9])
def test_a_quantiles_interval_is_scipys(count, share):
    values = np.random.default_rng(count).random(count)
    estimate = quantile(values, share)
    assert estimate.value == np.quantile(values, share, method="inverted_cdf")
    np.testing.assert_equal(estimate[1:], tuple(stats.quantile_test(values, p=share).confidence_interval()))


def test_means_and_proportions_match_their_textbook_intervals():
    assert mean([1, 2, 3]) == pytest.approx((2, 2 - 4.3027 / math.sqrt(3), 2 + 4.3027 / math.sqrt(3)), abs=1e-3)
    assert proportion(45, 50) == pytest.approx((0.9, 0.786, 0.957), abs=1e-3)


def run(seed, falls, trials=4):
    fell = [trial < falls for trial in range(trials)]
    # Falls that cost less than the walks must still not count as the best.
    costs = [-1.0 if each else 2.0 for each in fell]
    return Run(seed, trials, False, costs, fell, [None] * trials, [3.0, None] * (falls < trials), 0.0, commit="abc")


def test_the_table_pairs_runs_by_seed_and_counts_those_that_never_walked():
    results = {
        "se": [run(seed, falls=4 if seed < 2 else 2) for seed in range(10)],
        "dog": [run(seed, falls=3 if seed < 2 else 1) for seed in reversed(range(10))],
        "centre": [run(seed, falls=seed % 2, trials=1) for seed in range(10)],
    }
    text = task_summary("robot", results, {"dog": "by 3"})
    header, _, *rows = ([cell.strip() for cell in line.split("|")] for line in text.splitlines() if line[:1] == "|")
    se, dog = (dict(zip(header, row, strict=True)) for row in rows)
    assert (se["Succeeded"], se["First success"], se["90% succeed by"]) == ("80% [49%, 94%]", "3 [3, >4]", ">4 [3, ?]")
    assert (se["Best cost"], se["Recommended"], se["It fell"]) == ("2 [2, none]", "3 [3, none]", "8 of 16")
    assert (dog["Gain on se"], dog["Falls"], dog["Paper"]) == ("+1.0 [+1.0, +1.0]", "1.4 [0.8, 2.0]", "by 3")
    assert "centre succeeds on 5 of 10 plants, at a median cost of 2. Code: abc." in text
