import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bo_tuner.core import Signal, Trace
from bo_tuner.recording.sketch import SAMPLES, Sketcher, thinned


@given(st.lists(st.tuples(st.integers(0, 3), st.floats(-1e9, 1e9)), min_size=1, max_size=200), st.integers(8, 40))
def test_thinning_keeps_the_ends_and_the_peaks_within_its_budget(samples, most):
    gaps, values = np.transpose(samples)
    signal = Signal(np.cumsum(gaps), values)
    time, kept = thinned(signal, most)
    assert len(time) <= most
    assert set(zip(time, kept, strict=True)) <= set(zip(*signal, strict=True))
    assert (kept[0], kept[-1], kept.min(), kept.max()) == (values[0], values[-1], values.min(), values.max())


def test_a_long_trial_is_sketched_evenly_and_keeps_an_early_spike():
    sketcher = Sketcher()
    for time in np.arange(300_000).reshape(-1, 500) / 1000:
        sketcher.add_signals(Trace.from_arrays(time, angle=np.sin(time) + 9 * (time == 1.234)))
    time, values = sketcher.signals()["angle"]
    assert len(time) <= SAMPLES
    assert time[values.argmax()] == 1.234
    assert np.diff(time).max() < 1.0
