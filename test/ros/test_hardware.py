"""Our controller on the wall clock: each fault in mid-stride ends with the right command on the driver."""

import time

import pytest
from support.hardware import ENDLESS_WALK, in_mid_stride, tapped_stand_in


@pytest.fixture
def tap(lab):
    with tapped_stand_in(lab) as tapped:
        yield tapped


def counted_trial(lab, tap, disturb):
    """A stall of a busy machine rightly voids a trial, so it may take a few."""
    for _ in range(5):
        trial_id = in_mid_stride(lab, tap)
        disturb(trial_id)
        if (trial := lab.await_end(trial_id)).state == "done":
            return trial
    raise AssertionError(lab.describe())


def test_bad_state_gets_zero_and_a_stop_or_a_fall_gets_damping(lab, tap):
    lab.run("atrias_5d", *ENDLESS_WALK)
    lab.await_state("awaiting the operator")
    assert tap.holds != "policy"

    for fault in ("silent", "nan"):
        trial_id = in_mid_stride(lab, tap)
        tap.fault = fault
        assert lab.await_end(trial_id).state == "void"
        lab.until(lambda: tap.holds == "zero")
        tap.fault = None
        lab.until(lambda: tap.holds == "damping")

    def reorder_and_stop(trial_id):
        tap.fault, seconds = "reordered", lab.status.seconds
        lab.until(lambda: lab.status.trial_id != trial_id or lab.status.seconds > seconds + 0.3)
        assert lab.trigger("stop").success

    stopped = counted_trial(lab, tap, reorder_and_stop)
    assert stopped.reason == "stopped by the operator"
    assert "late_ticks" in stopped.metrics
    lab.until(lambda: tap.holds == "damping")

    assert counted_trial(lab, tap, lambda _: setattr(tap, "fault", "fall")).fell
    lab.until(lambda: tap.holds == "damping")
    assert "cannot start" in lab.until(lambda: lab.status.problem and lab.trigger("start").message)


def test_a_silent_manager_gets_damping_and_any_killed_node_leaves_zero(lab, tap):
    for victim in ("trial_manager", "controller", "optimizer", "guard"):
        tuner = lab.run("atrias_5d", *ENDLESS_WALK)
        trial_id = in_mid_stride(lab, tap)
        node = tuner.nodes()[victim]
        if victim == "trial_manager":
            node.suspend()
            lab.until(lambda: tap.holds == "damping")
        node.kill()
        assert tuner.wait() == 1
        time.sleep(0.1)
        assert tap.holds == "zero", victim
        assert lab.trials[trial_id - 1].cost is None
