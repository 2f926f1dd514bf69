import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bo_tuner import InputError
from bo_tuner.config import Place, assign
from bo_tuner.config.loader import load_config


@st.composite
def entries(draw):
    if draw(st.booleans()):
        return {"choices": draw(st.lists(st.text(min_size=1), min_size=2, max_size=5, unique=True))}
    log, whole = draw(st.booleans()), draw(st.booleans())
    low = draw(st.integers(1 if log else -1000, 1000) if whole else st.floats(1e-6 if log else -1e3, 1e3))
    width = draw(st.integers(1, 1000) if whole else st.floats(1e-3, 1e6))
    return {"min": low, "max": low + width, "log": log, "type": "int" if whole else "float"}


@given(st.lists(st.tuples(entries(), st.floats(0, 1)), min_size=1, max_size=6))
def test_any_point_decodes_within_bounds_and_encodes_back_to_where_it_was_snapped(drawn):
    space = load_config({"parameters": {f"p{n}": entry for n, (entry, _) in enumerate(drawn)}}).space
    point = np.array([unit for _, unit in drawn])
    parameters = space.decode(point)
    assert space.allows(parameters)
    assert space.encode(parameters) == pytest.approx(space.snap(point), abs=1e-6)
    for (entry, _), value in zip(drawn, parameters.values(), strict=True):
        assert type(value) is {"int": int, "float": float, None: str}[entry.get("type")]


def test_every_integer_has_the_same_share_of_the_cube():
    (dimension,) = load_config({"parameters": {"n": {"min": 3, "max": 6, "type": "int"}}}).space.dimensions
    assert np.bincount(dimension.from_unit((np.arange(400) + 0.5) / 400).astype(int))[3:].tolist() == [100] * 4


def test_values_take_the_types_that_the_node_declared():
    current = {"p": 1.5, "n": 3, "gains": [1.0, 2.0]}
    values = assign("/pid", current, {Place("p", None): 2, Place("n", None): 4.0, Place("gains", 1): "1e-3"})
    assert repr(values) == repr({"p": 2.0, "n": 4, "gains": [1.0, 0.001]})
    assert current["gains"] == [1.0, 2.0]
    with pytest.raises(InputError, match="n of /pid is an integer, which cannot hold 4.5"):
        assign("/pid", current, {Place("n", None): 4.5})
