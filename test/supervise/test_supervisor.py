"""The trial's state machine against a pretend robot, under any order of commands and faults."""

import math
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bo_tuner.measure.scorer import Scorer
from bo_tuner.spec.loading import load_config
from bo_tuner.spec.outbox import Outbox
from bo_tuner.spec.trial import Trial
from bo_tuner.spec.wire import Progress
from bo_tuner.supervise.attempt import Bench
from bo_tuner.supervise.journal import Journal
from bo_tuner.supervise.reporting import Reports
from bo_tuner.supervise.rig import RefusedError, RigError
from bo_tuner.supervise.signals import Signals, Topic
from bo_tuner.supervise.supervisor import Supervisor

ORIGINAL, TICK = 1.0, 0.05
TRIAL = {
    "duration": 2,
    "signals": {"angle": {"topic": "/angle"}},
    "fall": {"limits": {"angle": [-50, 50]}},
    "cost": {"rms_error": ["angle", 0]},
    "on_start": [{"call": "/start"}],
    "on_stop": [{"call": "/stop"}],
    "on_fall": [{"call": "/brace"}],
}


class World:
    """The link, the rig and the optimizer at once. The robot's angle is its gain, so a true cost is the gain."""

    def __init__(self, folder, **trial):
        self.config = load_config(
            {"parameters": {"gain": {"min": 2, "max": 9}}, "controller": {"node": "/pid"}, "trial": TRIAL | trial}
        )
        self.time, self.gain, self.moving, self.fault, self.clock_offset = 100.0, ORIGINAL, False, None, 0.0
        self.calls, self.results, self.waiting, self.outbox = [], {}, 1, Outbox(Path(folder))
        self.launch()

    def launch(self):
        self.signals = Signals([Topic("/angle", ["angle"])], lambda: round(self.time * 1e9), self.now, 1.0)
        self.reports = Reports("study", self.outbox, self.store, self.propose, self.now)
        bench = Bench(self.config, "", self, self, self.signals, Scorer(self.config), Journal(), lambda *_: None)
        self.supervisor = Supervisor(bench, self.reports)
        self.reports.hear_progress(Progress("study", 9, []))

    def propose(self):
        self.reports.hear_progress(Progress("study", 9, [self.waiting]))
        self.reports.hear_proposal("study", Trial(self.waiting, {"gain": 2.0 + self.waiting % 7}))

    def store(self, result):
        if result.trial_id not in self.results or result.discarded:
            self.results[result.trial_id] = result
        self.waiting = max(self.waiting, result.trial_id + 1)
        self.reports.hear_progress(
            Progress("study", 9, [], result.trial_id, self.results[result.trial_id].outcome is None)
        )

    def wait(self, seconds):
        for _ in range(round(seconds / TICK)):
            self.time += TICK
            if self.fault != "silent":
                angle = {"nan": math.nan, "fall": 99.0}.get(self.fault, self.gain)
                self.signals.add(
                    "/angle", round((self.time + self.clock_offset) * 1e9), round(self.time * 1e9), [angle]
                )
            self.supervisor.step()
            self.reports.repeat()

    def start(self, seconds):
        self.wait(0.5)
        assert self.supervisor.command("start")[0], self.supervisor.status
        self.wait(seconds)

    def now(self):
        return self.time

    def answer(self):
        yield
        if self.fault == "off":
            raise RigError("/pid did not answer")

    def read(self, node, names, timeout):
        yield from self.answer()
        return {"gain": self.gain}

    def write(self, node, values, timeout):
        yield from self.answer()
        self.gain = min(values["gain"], 2.5) if self.fault == "clamp" else values["gain"]

    def perform(self, step, timeout):
        self.calls.append(step.call)
        if self.fault == "refuse stop" and step.call == "/stop":
            raise RefusedError("/stop refused")
        self.moving = step.call == "/start" if self.fault != "off" else self.moving
        yield from self.answer()

    def unready(self):
        return "off" if self.fault == "off" else ""

    def arm(self, orders):
        yield

    reset = arm

    def audit(self):
        yield
        return {}

    def disarm(self, *_):
        pass

    drive = check = disarm


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


EVENTS = st.one_of(
    st.sampled_from(["start", "start", "start", "stop", "discard", "skip", "relaunch", "restart"]),
    st.sampled_from([None, None, None, "silent", "nan", "fall", "off", "clamp"]).map(lambda fault: ("fault", fault)),
    st.sampled_from([TICK, 2 * TICK, 0.3, 1.0, 3.0]),
)


@settings(max_examples=150)
@given(st.lists(EVENTS, min_size=5, max_size=40))
def test_whatever_happens_the_robot_moves_only_when_started_and_no_cost_is_false(events):
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", folder)
        world, starts_given, may_start = World(folder), 0, False
        world.wait(0.5)
        for event in events:
            before = world.calls.count("/start")
            if isinstance(event, float):
                world.wait(event)
                assert may_start or world.calls.count("/start") == before
            elif isinstance(event, tuple):
                world.fault = event[1]
            elif event == "relaunch":
                may_start = False
                world.launch()
            elif event == "restart":
                world.gain, world.moving = ORIGINAL, False
            elif world.supervisor.command(event)[0] and event in ("start", "stop"):
                starts_given, may_start = starts_given + (event == "start"), event == "start"
        clamped = ("fault", "clamp") in events and "relaunch" in events
        world.fault = None
        world.wait(8.0)
        assert world.calls.count("/start") <= starts_given
        assert not world.moving or "restart" in events
        assert world.gain == ORIGINAL or clamped
        assert world.supervisor.status.state == "awaiting the operator"
        assert sorted(world.results) == list(range(1, world.waiting))
        for trial_id, result in world.results.items():
            if result.outcome and not result.outcome.fell:
                assert result.outcome.cost == pytest.approx(2.0 + trial_id % 7)


def test_a_signal_that_dies_just_before_the_end_voids_the_trial(world):
    world.start(1.8)
    world.fault = "silent"
    world.wait(3)
    assert (world.results[1].outcome, world.results[1].reason) == (None, "/angle is silent")


def test_a_robot_whose_clock_is_an_hour_off_is_measured_all_the_same(world):
    world.clock_offset = -3600.0
    world.start(4)
    assert world.results[1].outcome.cost == pytest.approx(3.0)


def test_a_fall_stands_though_the_signal_then_dies_and_the_fall_steps_follow_the_stop(world):
    world.start(1)
    world.fault = "fall"
    world.wait(TICK)
    world.fault = "silent"
    world.wait(3)
    assert world.results[1].outcome.fell
    assert world.calls == ["/start", "/stop", "/brace"]


def test_a_fall_because_the_node_died_is_void(world):
    world.start(1)
    world.gain, world.fault = ORIGINAL, "fall"
    world.wait(3)
    assert world.results[1].outcome is None


def test_a_value_that_the_node_clamps_voids_the_trial_before_it_runs(world):
    world.fault = "clamp"
    world.start(2)
    assert world.results[1].reason == "/pid accepted gain = 3.0, but holds 2.5"
    assert (world.gain, "/start" in world.calls) == (ORIGINAL, False)


def test_an_unconfirmed_stop_blocks_the_next_start_until_the_operator_waives_it(world):
    world.fault = "refuse stop"
    world.start(6)
    assert "not confirmed stopped: /stop refused" in world.supervisor.status.awaiting
    assert not world.supervisor.command("start")[0]
    assert world.gain == ORIGINAL
    assert world.supervisor.command("skip")[0]
    world.wait(2)
    assert world.results[1].outcome.cost == pytest.approx(3.0)
    assert world.supervisor.status.state == "awaiting the operator"


def test_a_robot_that_comes_back_between_automatic_trials_awaits_the_operator(tmp_path):
    world = World(tmp_path, reset="auto")
    world.start(4)
    assert world.calls.count("/start") == 2
    while world.supervisor.status.state != "stopping":
        world.wait(TICK)
    world.fault = "off"
    world.wait(5)
    world.fault = None
    world.wait(5)
    assert (world.calls.count("/start"), world.supervisor.status.state) == (2, "awaiting the operator")
