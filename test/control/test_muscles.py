import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from bo_tuner.control.muscles import MUSCLE, Anatomy, build_leg, contract, leg_torque, relax, unit_length
from bo_tuner.robots.atrias.policies import virtual_leg
from bo_tuner.robots.biped7.policies import nmc

FIBRE, TENDON, TOP_SPEED = 0.1, 0.2, 12.0


def new_muscle(length):
    muscles = np.zeros(1, MUSCLE)
    build_leg(muscles, [Anatomy(1000, TOP_SPEED, FIBRE, TENDON, [])])
    relax(muscles[0], length)
    return muscles[0]


def bell(length):
    return math.exp(math.log(0.05) * abs((length - 1) / 0.56) ** 3)


def passive(length):
    return (max(length - 1, 0) / 0.56) ** 2


def unit_for(fibre, force):
    return fibre * FIBRE + TENDON * (1 + 0.04 * math.sqrt(force))


@pytest.mark.parametrize("activation", [0.3, 1.0])
@pytest.mark.parametrize("fibre", [0.6, 0.8, 1.0, 1.2, 1.4])
def test_a_held_muscle_settles_on_the_force_length_curve(fibre, activation):
    force = activation * bell(fibre) + passive(fibre)
    muscle = new_muscle(length := unit_for(fibre, force))
    for _ in range(1500):
        contract(muscle, activation, length, 0.001)
    assert (muscle["length"], muscle["force"]) == pytest.approx((fibre, force), rel=0.02)


@pytest.mark.parametrize("speed", [-0.8, -0.5, -0.2, -0.05, 0.02, 0.1, 0.5])
def test_a_moving_muscle_follows_the_force_velocity_curve(speed):
    """Hill's hyperbola while it shortens, and Aubert's curve while it lengthens, as it passes its optimal length."""
    force = (1 + speed) / (1 - 5 * speed) if speed < 0 else 1.5 + 0.5 * (speed - 1) / (1 + 7.56 * 5 * speed)
    travel, steps = speed * TOP_SPEED * FIBRE * 0.001, round(0.25 / abs(speed * TOP_SPEED * 0.001))
    muscle = new_muscle(length := unit_for(1.0, force) - steps * travel)
    muscle["activation"] = 1.0
    for step in range(1, steps + 1):
        contract(muscle, 1.0, length + step * travel, 0.001)
    assert muscle["force"] == pytest.approx(force, rel=0.05)


def test_a_twitch_matches_an_adaptive_solver_and_converges():
    length = FIBRE + TENDON

    def tendon(fibre):
        return (max((length - fibre * FIBRE) / TENDON - 1, 0) / 0.04) ** 2

    def rates(_, state):
        activation, fibre = state
        share = tendon(fibre) / (passive(fibre) + activation * bell(fibre))
        return [(1 - activation) / 0.01, TOP_SPEED * (share - 1) / (1 + 5 * share)]

    exact = tendon(solve_ivp(rates, (0, 0.03), [0.01, 1.0], rtol=1e-9, atol=1e-11).y[1, -1])
    errors = []
    for steps in (30, 60):
        muscle = new_muscle(length)
        for _ in range(steps):
            contract(muscle, 1.0, length, 0.03 / steps)
        errors.append(abs(muscle["force"] - exact))
    assert errors[1] < 0.6 * errors[0] < 0.02


@given(st.lists(st.tuples(st.floats(-1, 2), st.floats(0.2, 0.4)), min_size=1, max_size=30))
def test_no_jerk_makes_a_muscle_push_or_outrun_its_top_speed(inputs):
    muscle = new_muscle(FIBRE + TENDON)
    for stimulation, length in inputs:
        contract(muscle, stimulation, length, 0.001)
        assert 0 <= muscle["force"] < math.inf
        assert muscle["speed"] >= -1


@pytest.mark.parametrize(("anatomy", "spread"), [(nmc.ANATOMY, 1.0), (virtual_leg.ANATOMY, virtual_leg.KNEE_SPREAD)])
def test_moment_arms_and_lengths_agree_by_virtual_work(anatomy, spread):
    def pose(angles):
        return tuple((angle, math.sin(spread * angle), math.cos(spread * angle)) for angle in angles)

    for parts in anatomy.values():
        muscles, references = np.zeros(1, MUSCLE), np.zeros(3)
        build_leg(muscles, [parts], spread)
        muscles["force"] = 1.0
        for joint, _, reference, _, _ in parts.attachments:
            references[joint] = math.radians(reference)
        assert unit_length(muscles[0], pose(references)) == pytest.approx(parts.optimal_length + parts.slack_length)
        for joint, arm, _, pennation, peak in parts.attachments:
            angles, nudge = references + 0.3, 1e-6 * np.eye(3)[joint]
            expected = arm * (1 if peak is None else math.cos(spread * (angles[joint] - math.radians(peak))))
            shortening = unit_length(muscles[0], pose(angles - nudge)) - unit_length(muscles[0], pose(angles + nudge))
            assert shortening / 2e-6 == pytest.approx(pennation * expected, rel=1e-6)
            assert leg_torque(muscles, pose(angles), joint) == pytest.approx(expected * parts.max_force)
