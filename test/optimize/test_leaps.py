from dataclasses import replace

import numpy as np
import pytest
from support.toy_plant import cube, observed

from bo_tuner.bench.ablated_auto import AblatedAuto
from bo_tuner.core import SimulationTable
from bo_tuner.optimize.auto.strategy import Auto
from bo_tuner.optimize.strategy import Problem

# A few rows are cheap, in no pattern that a network could learn.
POINTS = np.random.default_rng(0).random((2000, 8))
CHEAP = np.arange(2000) % 100 == 99
COSTS = np.where(CHEAP, 0.3, 1.0 + 0.1 * POINTS[:, 0])
TABLE = SimulationTable(POINTS, {}, COSTS, np.zeros(2000, bool))
FIRST = observed(POINTS[0], COSTS[0])


def is_leap(point):
    return bool((POINTS[CHEAP] == point).all(axis=1).any())


def proposal(history, table=TABLE, without="", max_step=None, max_risk=1.0, **arguments):
    problem = Problem(cube(8), table, 0, max_step=max_step, max_risk=max_risk)
    return (AblatedAuto(problem, without) if without else Auto(problem)).propose(history, **arguments).point


@pytest.mark.parametrize("first", [FIRST, replace(FIRST, point=np.full(8, 0.5))], ids=["a row", "a baseline"])
@pytest.mark.parametrize("unit", [1.0, 1000.0])
def test_it_leaps_to_a_far_cheaper_row_whatever_the_robots_unit(first, unit):
    assert is_leap(proposal([observed(first.point, first.cost * unit)]))


def test_no_leap_is_riskier_than_max_risk_allows():
    assert not is_leap(proposal([FIRST], max_risk=0.1))


def test_a_negated_reward_leaps_too_but_costs_across_zero_do_not():
    assert is_leap(proposal([observed(FIRST.point, -1 / FIRST.cost)], replace(TABLE, cost=-1 / COSTS)))
    assert not is_leap(proposal([observed(FIRST.point, -FIRST.cost)]))
    assert not is_leap(proposal([FIRST], without="leaps"))


@pytest.mark.parametrize("outcome", [(None, True), (5.0, False)], ids=["fell", "cost more"])
def test_leaps_that_fail_soon_end(outcome):
    history = [FIRST]
    while is_leap(point := proposal(history)) and len(history) < 10:
        history.append(observed(point, *outcome))
    assert 1 <= len(history) - 1 <= 4


def test_a_leap_keeps_to_max_step_and_waits_for_an_open_trial_and_can_be_skipped():
    leap = proposal([FIRST])
    assert np.abs(proposal([FIRST], max_step=0.05) - FIRST.point).max() < 0.0501
    assert not is_leap(proposal([FIRST], pending=[leap]))
    assert not np.array_equal(proposal([FIRST], skipped=[leap]), leap)
