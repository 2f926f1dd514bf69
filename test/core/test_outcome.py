import json
import math
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bo_tuner.core import InputError, Objective, Outcome, Termination
from bo_tuner.protocol import wire

COSTS = st.floats(-1e6, 1e6)
OUTCOMES = st.one_of(
    st.builds(Outcome, COSTS),
    st.builds(Outcome, st.none() | COSTS, st.sampled_from(list(Termination)[1:]), st.just({"tilt": 0.1}), st.text()),
)


@given(OUTCOMES)
def test_an_outcome_keeps_its_termination_on_disk_and_on_the_wire_whatever_its_reason_says(outcome):
    assert Outcome.from_record(json.loads(json.dumps(asdict(outcome)))) == outcome
    sent = wire.encode_result(wire.Result("study", 1, outcome))
    heard = [status._replace(values={key: json.loads(value) for key, value in status.pairs()}) for status in sent]
    assert wire.decode_result(heard).outcome == outcome
    assert wire.decode_result(heard[:1]).outcome.fell == outcome.fell


def test_what_is_not_finite_is_left_out():
    outcome = Outcome.checked(math.inf, np.True_, {"a": None, "b": math.nan, 3: np.float32(0.5)})
    assert outcome == Outcome(None, Termination.CALLED, {"3": 0.5})


@pytest.mark.parametrize(
    ("values", "message"),
    [((1.0, 2), "fell=2"), (("high",), "cost='high'"), ((1.0, False, {"peak": [1, 2]}), r"peak=\[1, 2\]")],
)
def test_a_wrong_value_is_named(values, message):
    with pytest.raises(InputError, match=message):
        Outcome.checked(*values)


@given(st.lists(OUTCOMES))
@example([Outcome(1e-100), Outcome(-1.0, Termination.LIMIT)])
def test_the_best_is_the_success_with_the_lowest_cost(outcomes):
    best, costs = Objective().rank(outcomes).best, [outcome.cost for outcome in outcomes if not outcome.fell]
    assert (best is None) if not costs else (outcomes[best].fell, outcomes[best].cost) == (False, min(costs))
