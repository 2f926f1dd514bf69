import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bo_tuner import Trace
from bo_tuner.datasets.thinned_trace import restore, thin


@given(
    st.lists(st.floats(-1e9, 1e9, allow_subnormal=False), min_size=1, max_size=60), st.integers(2, 40), st.booleans()
)
def test_a_thinned_trace_holds_true_samples_with_the_first_and_the_last(values, most, rounded):
    time = np.arange(len(values)) / 10
    trace = Trace({"a/b": (time, values), "slow": ([0.0, 99.0], [np.inf, 1.0])})
    thinned, is_whole = thin(trace, time[-1], most, rounded)
    kept = restore(thinned)
    assert len(kept["a/b"].time) == min(len(values), most)
    assert kept["a/b"].time[[0, -1]].tolist() == [0, time[-1]]
    true_values = np.array(values)[np.searchsorted(time, kept["a/b"].time)]
    np.testing.assert_allclose(kept["a/b"].values, true_values, rtol=2e-4 if rounded else 0)
    assert kept["slow"].values.tolist() == [np.inf]
    assert is_whole == (len(values) <= most and not rounded)
