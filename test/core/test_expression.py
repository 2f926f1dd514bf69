import math
import sys
import tracemalloc
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bo_tuner import InputError
from bo_tuner.core.expression import MOST_CHARACTERS, MOST_DEPTH, OVER_TIME, parse

VALUES = {"a": 3.0, "gains.knee.p": 40.0, "kd[2]": 0.5, "lambda": 2.0, "dämpfung": 0.25, "Peak (N m)": 9.0}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 + 2 * a ** 2 / 6 - -1e0", 5.0),
        ("gains.knee.p >= 15 * kd[2]", 1.0),
        ("lambda * dämpfung + sqrt(`Peak (N m)`)", 3.5),
        ("1 < a < 2 or not a", 0.0),
        ("(a > 1) + (a > 2) - (a > 9 and 1)", 2.0),
        ("max(a, 7, 5) + min(a, 1) + clip(a, 0, 2) + 7 % 4", 13.0),
        ("a \N{MINUS SIGN} 1 \N{GREATER-THAN OR EQUAL TO} 2\N{NO-BREAK SPACE}\n", 1.0),
        ("9 ** 9 ** 9 ** 9", math.inf),
        ("(0 / 0 > 1) or 1", math.nan),
        ("missing(log(-a))", 1.0),
    ],
)
def test_it_computes_as_arithmetic_does(text, expected):
    np.testing.assert_equal(parse(text).evaluate(VALUES), expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2 * rsm(a)", "character 5 .* no function 'rsm' here. Did you mean 'rms'"),
        ("a ^ 2", r"character 3 .* A power is written \*\*"),
        ("a * 0,5", "Write decimals with a point"),
        ("a +", "not complete"),
        ("a = 3", "character 3"),
        ("settling_time(a)", "settling_time takes 2 or 3 arguments, not 1"),
        ("__import__(a)", "no function '__import__'"),
        ("(a).real", "is not arithmetic"),
        ("abs(a)(a)", "is not arithmetic"),
        ("abs(*a)", "is not arithmetic"),
        ("a << 99", "is not arithmetic"),
        ("'a' * 99", "has no meaning"),
        ("0x10", "is not arithmetic"),
        ("", "not complete"),
        ("-" * (MOST_DEPTH + 1) + "a", "nested deeper"),
        ("(" * 400 + "a" + ")" * 400, "cannot be read"),
        ("a" * (MOST_CHARACTERS + 1), "at most 1,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_anything_else_is_refused_with_its_place(text, message):
    with pytest.raises(InputError, match=message):
        parse(text, OVER_TIME)


def test_names_inside_a_reduction_are_kept_apart():
    expression = parse("power + rms(angle - mean(angle)) / max(power)", OVER_TIME)
    assert expression.names == ("power",)
    assert [(part.text, part.names) for part in expression.reductions] == [
        ("rms(angle - mean(angle))", ("angle",)),
        ("max(power)", ("power",)),
    ]


TREES = st.recursive(
    st.sampled_from(["a", "b", "2.5", "7.0"]),
    lambda inner: (
        st.tuples(inner, st.sampled_from("+-*"), inner).map(lambda parts: f"({' '.join(parts)})")
        | st.tuples(st.sampled_from(["min", "max"]), inner, inner).map(lambda parts: "{}({}, {})".format(*parts))
        | inner.map("abs({})".format)
    ),
    max_leaves=12,
)


@given(TREES, st.floats(-9, 9), st.floats(-9, 9))
def test_an_array_gives_what_python_gives_for_each_element(text, a, b):
    found = parse(text).evaluate({"a": np.array([a, b]), "b": np.array([b, a])}) + np.zeros(2)
    assert list(found) == [eval(text, {"a": a, "b": b}), eval(text, {"a": b, "b": a})]


MARKS = "a ( ) [ ] { } , . : ; ' \" ` * ** + - / // % < == @ << 9 9e999 1j _ \\ # \0"
WORDS = "lambda for in if else not and or is import yield await := f' abs( max( exec( open( .__class__"
PIECES = [*MARKS.split(), *WORDS.split(), " ", "\n"]
_events = None


def _note(event, _):
    if _events is not None:
        _events.append(event)


sys.addaudithook(_note)


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES) | st.characters(), max_size=12).map("".join) | TREES)
def test_any_text_is_refused_or_gives_a_number_and_runs_no_code(text):
    global _events
    parse("1").evaluate({})  # which imports the evaluator
    with suppress(InputError):
        expression = parse(text)
        _events = seen = []
        try:
            value = expression.evaluate(dict.fromkeys(expression.names, 2.0))
        finally:
            _events = None
        assert np.asarray(value).dtype == float
        assert np.ndim(value) == 0
        assert not [event for event in seen if event != "builtins.id"]


@settings(max_examples=30)
@given(st.lists(st.sampled_from(["a**({})", "0<({})<a", "max(a*a,{})", "a and {}", "9**9*{}"]), max_size=MOST_DEPTH))
def test_the_work_is_bounded_by_the_length_and_the_memory_by_the_depth(shells):
    class Counting(dict):
        reads = 0

        def __getitem__(self, name):
            self.reads += 1
            return super().__getitem__(name)

    text, values = "a", Counting(a=np.full(2000, 9.0))
    for shell in shells:
        text = shell.format(text)
    with suppress(InputError):
        expression = parse(text)
        tracemalloc.start()
        expression.evaluate(values)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert values.reads <= text.count("a")
        assert peak < (2 * MOST_DEPTH + 10) * 2000 * 8
