"""The trial's state machine, in scripted scenes of the simulated world. Its rules are checked throughout."""

from unittest.mock import Mock

import pytest
from support.hostile.network import SimulatedLink
from support.hostile.robot import ORIGINAL, true_cost
from support.hostile.world import EXTRAS, World, study

from bo_tuner.protocol.wire import USE_HARDWARE_STOP
from bo_tuner.supervise.guard import GuardLine, GuardReport, Heartbeat
from bo_tuner.supervise.journal import Journal
from bo_tuner.supervise.requests import Requests
from bo_tuner.supervise.start import Target

FIRST_GAIN = 5.0  # and the second falls
RECOVERY = [{"call": "/stand_up"}, {"wait": 1}, {"call": "/home"}]


def started(seconds, start="call", prepare=lambda robot: None, **changes):
    world = World(study(start, **changes))
    prepare(world.robot)
    world.wait(0.5)
    world.press("start")
    world.wait(seconds)
    return world


def first_result(world):
    return world.optimizer.results[1]


def test_a_signal_that_dies_just_before_the_end_voids_the_trial():
    world = started(0.5)
    world.robot.silent_until = 99.0
    world.wait(3)
    assert (first_result(world).outcome, first_result(world).reason) == (None, "/angle is silent")


@pytest.mark.parametrize("offset", [0.0, -0.05, -0.2, 0.2, -3600.0])
@pytest.mark.parametrize("start", ["call", "message", "target", "goal"])
def test_the_robots_clock_changes_no_cost(start, offset):
    world = started(2, start, lambda robot: setattr(robot, "clock_offset", offset))
    assert first_result(world).outcome.cost == pytest.approx(true_cost(FIRST_GAIN, start == "goal"), rel=0.005)


def test_a_node_that_is_slow_to_start_is_measured_from_its_answer():
    world = started(2, prepare=lambda robot: robot.delays.update({"/start": 0.4}))
    assert first_result(world).outcome.cost == pytest.approx(true_cost(FIRST_GAIN, False), rel=0.005)


@pytest.mark.parametrize("start", ["message", "target"])
def test_a_node_that_stalls_as_its_start_arrives_gets_no_cost(start):
    def stall(robot):
        def hear_late(topic, value, hear=robot.hear):
            if value and not robot.silent_until:
                robot.silent_until = robot._clock.now + 0.08
            robot._clock.after(max(robot.silent_until - robot._clock.now, 0), hear, topic, value)

        robot.hear = hear_late

    assert "may have got a command" in first_result(started(2, start, stall)).reason


@pytest.mark.parametrize("start", ["message", "target"])
def test_a_stall_of_ours_just_before_the_start_is_sent_changes_no_cost(start, monkeypatch):
    stalls = [0.015]

    def send_late(link, name, content, is_message=False, send=SimulatedLink._send):
        if is_message and content and stalls:
            link.clock.advance(stalls.pop())
        return send(link, name, content, is_message)

    monkeypatch.setattr(SimulatedLink, "_send", send_late)
    assert first_result(started(2, start)).outcome.cost == pytest.approx(true_cost(FIRST_GAIN, False), rel=0.005)
    assert not stalls


def test_a_late_start_is_not_hidden_by_a_few_replies_that_were_as_slow(monkeypatch):
    sent = []

    def send_slowly(link, name, content, is_message=False, send=SimulatedLink._send):
        sent.append(name)
        link._there.latency = 0.04 if sent.count("get") <= 2 or "/cmd_vel" in sent else 0.0002
        return send(link, name, content, is_message)

    monkeypatch.setattr(SimulatedLink, "_send", send_slowly)
    result = first_result(started(3, "target"))
    assert (result.outcome, "may have got a command" in result.reason) == (None, True)


def test_a_change_of_target_that_we_send_late_counts_as_late():
    link = Mock()
    target = Target(Requests(link), Mock(jitter=0.0), "/cmd_vel", longest_gap=1.0)
    for now, speed in ((0.0, 0.1), (0.01, 0.1), (0.11, 0.2)):
        link.now.return_value = now
        target.send(speed)
    assert target.lateness == pytest.approx(0.1, abs=0.005)


def test_a_fall_stands_though_the_signal_then_dies_and_the_fall_steps_follow_the_stop():
    world = started(0.3, on_fall=RECOVERY)
    world.robot.fall()
    world.wait(0.03)
    world.robot.silent_until = 99.0
    world.wait(3)
    assert first_result(world).outcome.fell
    assert world.robot.served == ["/start", "/stop", "/stand_up", "/home"]


def test_after_a_stop_the_fall_steps_wait_for_the_next_start():
    world = started(0.3, on_fall=RECOVERY)
    world.press("stop")
    world.wait(3)
    assert world.robot.served == ["/start", "/stop"]
    world.press("start")
    world.wait(1.2)
    assert world.robot.served[2:] == ["/stand_up", "/home", "/start"]


def test_a_stop_interrupts_the_fall_steps_for_good():
    world = started(0.3, on_fall=RECOVERY)
    world.robot.fall()
    world.wait(0.5)
    world.press("stop")
    world.wait(3)
    world.press("start")
    world.wait(0.2)
    assert world.robot.served == ["/start", "/stop", "/stand_up", "/stop", "/start"]


def test_a_fall_because_the_node_died_is_void():
    world = started(0.3)
    world.robot.gain = world.robot.gain_in_use = ORIGINAL
    world.robot.fall()
    world.wait(3)
    assert first_result(world).outcome is None


def test_a_fall_during_after_set_is_a_fall_and_the_originals_are_taken_up_with_the_controller_off():
    world = started(0.3, after_set=[{"call": "/configure"}, {"wait": 0.6}])
    world.robot.fall()
    world.wait(3)
    assert "during after_set" in first_result(world).outcome.reason
    assert world.robot.served == ["/configure", "/stop", "/configure", "/stop"]
    assert (world.robot.gain_in_use, world.robot.is_moving) == (ORIGINAL, False)


def test_an_after_set_that_is_refused_is_tried_three_times_and_then_awaits_the_operator():
    world = started(0.3, after_set=EXTRAS["after_set"])
    world.robot.refuses.add("/configure")
    world.wait(10)
    assert world.robot.served.count("/configure") == 1 + 3
    assert "original parameters are not back: after_set: /configure refused" in world.rules.status.awaiting
    world.press("skip")
    world.wait(1)
    assert "start" in world.rules.status.actions


def test_a_value_that_the_node_clamps_voids_the_trial_before_it_runs():
    world = started(2, prepare=lambda robot: setattr(robot, "highest_gain", 2.5))
    assert first_result(world).reason == "/pid accepted gain = 5.0, but holds 2.5"
    assert (world.robot.gain, "/start" in world.robot.served) == (ORIGINAL, False)


def test_an_unconfirmed_stop_blocks_the_next_start_until_the_operator_waives_it():
    world = started(0.9, prepare=lambda robot: robot.refuses.add("/stop"))
    assert world.rules.status.awaiting.startswith(f"{USE_HARDWARE_STOP} It is not confirmed stopped: /stop refused")
    assert not world.manager.supervisor.command("start")[0]
    assert world.robot.gain == ORIGINAL
    world.press("skip")
    world.wait(1)
    assert first_result(world).outcome.cost == pytest.approx(true_cost(FIRST_GAIN, False), rel=0.005)
    assert world.rules.status.state == "awaiting the operator"


def test_a_stop_between_trials_is_repeated_until_it_is_acknowledged_and_never_called_done_before():
    world = World(study())
    world.wait(0.5)
    world.to_robot.down_until = 4.0
    assert "stopped" not in world.manager.supervisor.command("stop")[1]
    world.wait(0.9)
    assert USE_HARDWARE_STOP in world.rules.status.awaiting
    assert "start" not in world.rules.status.actions
    world.wait(2.8)
    assert "/stop" in world.robot.served
    assert ("start" in world.rules.status.actions, world.rules.status.problem) == (True, False)


def test_a_start_that_is_caught_in_a_drop_out_never_reaches_a_robot_that_was_stopped():
    world = started(0.1, on_start=[{"wait": 0.2}, {"call": "/start"}])
    world.to_robot.down_until = world.clock.now + 0.8
    world.wait(0.3)
    world.press("stop")
    world.wait(5)
    assert set(world.robot.served) == {"/stop"}


def test_a_start_that_takes_effect_long_after_its_timeout_is_stopped_at_once():
    world = started(5, prepare=lambda robot: robot.delays.update({"/start": 6.0}))
    assert "start" in world.rules.status.actions
    world.rules.check_manager = lambda manager: None  # nobody could know of it before its answer
    world.wait(1.2)
    assert (world.robot.served[-3:-1], world.robot.is_moving) == (["/stop", "/start"], False)


def test_a_robot_that_comes_back_between_automatic_trials_awaits_the_operator():
    world = started(0.3, reset="auto")
    world.optimizer.propose = lambda: None
    world.wait(1)
    del world.optimizer.propose
    world.robot.known_life = None
    world.wait(2)
    world.robot.known_life = 0
    world.wait(2)
    assert (world.robot.served.count("/start"), world.rules.status.state) == (1, "awaiting the operator")


@pytest.mark.parametrize(("origin", "starts"), [("random", 3), ("confirm", 2)])
def test_confirmations_hold_after_a_fall(origin, starts):
    world = World(study(reset="auto", on_reset=EXTRAS["on_reset"]))
    world.optimizer.origin = origin
    world.wait(0.5)
    world.press("start")
    world.wait(1.7)
    assert world.optimizer.results[2].outcome.fell
    assert world.robot.served.count("/start") == starts


def test_a_robot_that_on_reset_leaves_outside_its_limits_gets_no_gains():
    world = started(0.0, prepare=lambda robot: robot.fall(), on_reset=[{"wait": 0.1}])
    world.wait(2)
    assert "the robot was not reset" in first_result(world).reason
    assert "/start" not in world.robot.served


def test_a_guard_of_the_first_release_gets_no_orders():
    line = GuardLine(Heartbeat(manager=""), lambda heartbeat: None, lambda: 0.0)
    line.hear(GuardReport.model_validate_json('{"manager": "", "holding": "", "acted_on": "", "busy": ""}'))
    assert "older bo_tuner" in line.unready()


def test_a_journal_of_the_first_release_is_read(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.delenv("ROS_DOMAIN_ID", raising=False)
    (folder := tmp_path / "bo_tuner/originals/domain-0").mkdir(parents=True)
    (folder / "%2Fpid.json").write_text(
        '{"format":1,"token":"ab","timeout":5.0,"on_stop":[{"call":"/stop","publish":null,"request":{}}],"goals":[],'
        '"target":null,"stamped_by_wall":true,"originals":{"/pid":{"kp":8.0}},"applied":{"/pid":{"kp":9.0}},"unsure":[]}'
    )
    (orders,) = Journal().pending(["/pid"])
    assert (orders.originals, orders.on_stop[0].call, orders.after_set) == ({"/pid": {"kp": 8.0}}, "/stop", [])
