"""The rules of a trial, as checks on what the world sees. They read none of the supervisor's private state."""

import math
from collections import Counter

from bo_tuner.protocol.wire import USE_HARDWARE_STOP

from .robot import LIMIT, ORIGINAL, true_cost

COST_TOLERANCE = 0.03
STOP_WITHIN = 0.5  # s of a working link and an idle node, after the stop is due
GUARD_WITHIN = 0.9
ALARM_WITHIN = 1.0
UNDER_WAY = ("applying", "running")


class BrokenRule(AssertionError):
    pass


class Rules:
    def __init__(self, world):
        self._world, self._clock, self._robot = world, world.clock, world.robot
        self.counts = Counter()
        self._may_move = None  # the manager that has the operator's start
        self._starts_left = 0
        self._sent = set()  # (trial, step)
        self._falls_unanswered = 0
        self._must_send_stop = self._last_sample_fell = self._gains_are_set = False
        self._may_be_falls, self._ran = set(), set()
        self._trial, self._newest = None, 0
        self._unasked_since = self._stop_pressed_at = math.inf
        self._is_waived = False
        self.status = None

    def require(self, condition, rule):
        if not condition:
            raise BrokenRule(f"seed {self._world.seed}, at {self._clock.now:.3f} s: {rule}. {self.status}")

    def note_command(self, manager, action, status):
        if action == "start":
            self._may_move, self._starts_left, self._stop_pressed_at = manager, 1, math.inf
        elif action == "stop" or (action == "discard" and status.state in (*UNDER_WAY, "stopping")):
            self._may_move = None
            self._must_send_stop |= status.state in UNDER_WAY
            if status.state in UNDER_WAY:
                self._stop_pressed_at = min(self._stop_pressed_at, self._clock.now)
                self._blame(status.trial_id)
        elif action == "fall":
            self._may_be_falls.add(status.trial_id)
        elif action == "skip" and status.problem:
            self._is_waived = True

    def note_sample(self, sample):
        if sample.sent >= self._newest:
            self._newest, self._last_sample_fell = sample.sent, sample.values[0] > LIMIT
            if self._last_sample_fell and self._gains_are_set and self.status.state in UNDER_WAY:
                self._must_send_stop = True

    def note_event(self, event):
        if event == "fell" and self._trial:
            self._blame(self._trial)

    def _blame(self, trial_id):
        self._falls_unanswered += trial_id not in self._may_be_falls
        self._may_be_falls.add(trial_id)

    def note_sending(self, process, name, content):
        world = self._world
        if name in ("/stop", "cancel") or (name in ("/enable", "/cmd_vel") and not content):
            self._must_send_stop &= process is not world.manager
            self._gains_are_set &= process is not world.manager
            process.has_sent_stop = True
        elif name == "set" and content != ORIGINAL:
            self.require(process is self._may_move, "gains were set after a stop, or with no start")
            self._gains_are_set, self._is_waived = True, False
        elif name in ("/start", "/go", "/enable", "/cmd_vel", "/home", "/stand_up"):
            self.require(process is self._may_move, f"{name} was sent after a stop, or with no start")
            self._check_motion(process.supervisor.status.trial_id, name)

    def _check_motion(self, trial_id, name):
        is_first = (trial_id, name) not in self._sent
        self._sent.add((trial_id, name))
        if name == "/stand_up":
            self._falls_unanswered -= 1
            self.require(self._falls_unanswered >= 0, "on_fall ran twice, or with no fall")
            return
        self.require(is_first or name == "/cmd_vel", f"{name} was sent twice")
        if is_first and name != "/home":
            self.require(not self._last_sample_fell, "a robot was started outside its limits")
            self._starts_left -= not self._world.config.resets_itself
            self.require(self._starts_left >= 0, "one start ran two trials")
            self._ran.add(trial_id)

    def note_output(self):
        """Output can block, so none may come before a stop that is due."""
        process = self._world.current
        if process is self._world.manager:
            self.require(not self._must_send_stop, "the manager wrote before it sent its stop")
        elif process is self._world.guard:
            self.require(process.has_sent_stop or not self._is_reachable(), "the guard wrote first")

    def check_manager(self, manager):
        """After each of its steps."""
        status = self.status = manager.supervisor.status
        robot, now = self._robot, self._clock.now
        self._trial = status.trial_id if status.state in (*UNDER_WAY, "stopping") else None
        if self._trial and robot.has_fallen:
            self._blame(self._trial)
        self.require(not self._must_send_stop or not self._is_reachable(), "a stop that was due did not go out at once")
        self._must_send_stop = False
        self._gains_are_set &= status.state in UNDER_WAY
        if not manager.supervisor.is_stopping:
            self._stop_pressed_at = math.inf
        if robot.started_at is not None and now - self._stop_pressed_at > ALARM_WITHIN and not self._is_waived:
            self.require(USE_HARDWARE_STOP in status.awaiting, "the operator was not told to use the hardware stop")
        if "start" in status.actions and not status.problem and not self._is_waived:
            self.require(not robot.is_moving, "it offers a start, and so says stopped, while the robot moves")
            self.require(robot.gain == robot.gain_in_use == ORIGINAL, "it offers a start with a trial's gains in use")

    def new_manager(self):
        self._must_send_stop = self._gains_are_set = self._last_sample_fell = False
        self._stop_pressed_at, self._trial = math.inf, None

    def check_robot(self):
        """After every step of the world: nothing moves unasked for long, wherever a stop can get through."""
        world, robot, now = self._world, self._robot, self._clock.now
        manager, guard = world.manager, world.guard
        is_asked = manager.is_running and self.status and self.status.state in UNDER_WAY
        by_manager = manager.is_running and self._is_reachable() and manager is self._mover()
        by_guard = not manager.is_running and guard.is_running and not guard.guard.idle and self._is_reachable()
        if robot.started_at is None or is_asked or self._is_waived or not (by_manager or by_guard):
            self._unasked_since = math.inf
        self._unasked_since = min(self._unasked_since, now)
        limit = STOP_WITHIN if manager.is_running else GUARD_WITHIN
        self.require(now - self._unasked_since <= limit, "the robot moves on, though a stop can reach it")

    def check_restored(self):
        robot = self._robot
        if not self._is_waived:
            self.require(not robot.is_moving and robot.gain == robot.gain_in_use == ORIGINAL, "it was not restored")

    def check_result(self, result):
        outcome, world = result.outcome, self._world
        self.counts["void" if outcome is None else "fall" if outcome.fell else "cost"] += 1
        if outcome and outcome.fell:
            self.require(result.trial_id in self._may_be_falls, f"a false fall was stored: {outcome.reason}")
        elif outcome:
            gain = world.optimizer.gain(result.trial_id)
            true = gain if world.config.trial.cost == "external" else true_cost(gain, world.config.ends_by_goal)
            self.require(
                abs(outcome.cost / true - 1) <= COST_TOLERANCE, f"cost {outcome.cost:.4f} for a true {true:.4f}"
            )

    def check_end(self):
        """Once the world has been kind for long enough."""
        self.require(self.status.state in ("awaiting the operator", "awaiting a cost"), "it never came to rest")
        self.require(not self._world.manager.supervisor.is_stopping, "the last stop was never confirmed")
        self.require(self._world.disk.orders is None and self._world.guard.guard.idle, "orders are left over")
        self.check_restored()
        lost = self._ran - self._world.optimizer.results.keys() - {self.status.trial_id}
        self.require(not lost, f"trials {lost} ran and were never stored")

    def _mover(self):
        return self._world.manager if self._world.manager.link.latest else None

    def _is_reachable(self):
        world, now = self._world, self._clock.now
        return self._robot.known_life is not None and now >= max(world.to_robot.down_until, self._robot.busy_until)
