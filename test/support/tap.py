"""Stands between the stand-in driver and our controller, to spoil the state and to see what the driver holds."""

import contextlib
import math
import os
import threading
import time

import numpy as np
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import JointState
from support.stalls import STALL

from bo_tuner.ros.runtime import ANY_PUBLISHER, LATEST, Priority, ros_node
from bo_tuner.ros.spinner import Inbox, Spinner

DRIVER_STATES = "/driver/joint_states"
STAMP = slice(4, 12)  # of a serialised message
LOOK_EVERY = 4  # ticks; decoding each message would leave two cores too little for the trial manager


class Tap(threading.Thread):
    def __init__(self, robot, note_stall):
        super().__init__()
        self._note_stall, self._passed_at = note_stall, time.monotonic()
        self._robot, self._states, self.running = robot, {}, True
        self.fault = self.holds = None
        self.moving = False
        self.changed_at = 0  # ns; up to LOOK_EVERY ticks late

    def run(self):
        with contextlib.suppress(PermissionError):
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(Priority.DRIVER))
        with ros_node("tap", "/") as node:
            spinner, states = Spinner(node), Inbox(node, JointState, DRIVER_STATES, LATEST, raw=True)
            commands = Inbox(node, JointState, "/bo_tuner/joint_commands", ANY_PUBLISHER, raw=True)
            publisher = node.create_publisher(JointState, "/bo_tuner/joint_states", 1)
            while self.running:
                for _ in range(LOOK_EVERY):
                    if received := spinner.await_message(states, 0.01):
                        self._pass_on(received.message, publisher)
                if heard := list(commands.drain()):
                    self._classify(heard[-1])

    def _pass_on(self, raw, publisher):
        before, self._passed_at = self._passed_at, time.monotonic()
        if self._passed_at - before > STALL:
            self._note_stall(self._passed_at)
        self._states[raw[STAMP]] = raw
        if len(self._states) > 500:
            del self._states[next(iter(self._states))]
        if (fault := self.fault) != "silent":
            publisher.publish(_spoil(deserialize_message(raw, JointState), fault) if fault else raw)

    def _classify(self, command):
        torques = np.array(deserialize_message(command.message, JointState).effort)
        holds = "zero" if not torques.any() else "policy"
        if raw := self._states.get(command.message[STAMP]):
            state, limits = deserialize_message(raw, JointState), self._robot.torque_limits
            velocity = [state.velocity[state.name.index(motor)] for motor in self._robot.motors]
            self.moving = any(velocity)
            damping = np.clip(-np.multiply(self._robot.damping, velocity), -limits, limits)
            if torques.any() and np.allclose(torques, damping):
                holds = "damping"
        if holds != self.holds:
            self.holds, self.changed_at = holds, command.arrived


def _spoil(state, fault):
    if fault == "nan":
        state.velocity[0] = math.nan
    elif fault == "fall":
        state.position[state.name.index("boom_pitch")] = 1.5
    elif fault == "reordered":
        for field in ("name", "position", "velocity", "effort"):
            setattr(state, field, getattr(state, field)[::-1])
    return state
