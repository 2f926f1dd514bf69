import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bo_tuner import Trace
from bo_tuner.fitting.target import LARGEST_RESIDUAL, Recording, Target, Targets

FINE = np.linspace(0, 4, 4001)


def residuals(real, simulated, angles=()):
    return Targets([Target(Recording({}, None, False, real), ["x"], np.inf, angles)], ["x"]).residuals([simulated])


@given(st.integers(0, 2**16), st.integers(30, 3000), st.floats(1e-6, 1e6), st.floats(-1e3, 1e3))
def test_the_same_motion_matches_whatever_its_stamps_gaps_and_unit(seed, count, unit, offset):
    rng = np.random.default_rng(seed)
    time = np.sort(rng.uniform(0, 4, count))
    time = time[np.abs(time - rng.uniform(0, 4)) > 0.4]
    values = np.where(rng.random(len(time)) < 0.05, np.nan, np.sin(3 * time))
    real = Trace.from_arrays(time, x=unit * (values + offset))
    same, other = (Trace.from_arrays(FINE, x=unit * (np.sin(pace * FINE) + offset)) for pace in (3, 4))
    assert np.abs(residuals(real, same)).max() < 1e-4
    assert residuals(real, other).std() > 0.2


def test_an_angle_matches_across_its_wrap():
    real = Trace.from_arrays(FINE, x=(3 * FINE + np.pi) % (2 * np.pi) - np.pi)
    assert np.abs(residuals(real, Trace.from_arrays(FINE, x=3 * FINE + 2 * np.pi), ["x"])).max() < 1e-9


def test_a_simulation_that_ends_early_or_diverges_misses_by_the_most_from_there_on():
    real = Trace.from_arrays(FINE, x=FINE)
    for simulated in (real.between(0, 2), Trace.from_arrays(FINE, x=np.where(FINE < 2, FINE, np.nan))):
        found = residuals(real, simulated)
        assert not found[:90].any()
        assert (np.abs(found[110:200]) == LARGEST_RESIDUAL).all()
