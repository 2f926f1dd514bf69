"""Stands between the stand-in driver and our controller, to spoil the state and to see what the driver holds."""

import contextlib
import math
import os
import threading
import time

import numpy as np
from sensor_msgs.msg import JointState

from bo_tuner.ros.runtime import ANY_PUBLISHER, LATEST, Priority, ros_node
from bo_tuner.ros.spinner import Inbox, Spinner

DRIVER_STATES = "/driver/joint_states"


class Tap(threading.Thread):
    def __init__(self, robot):
        super().__init__()
        self._robot, self._velocities, self.running = robot, {}, True
        self.fault = self.holds = None
        self.moving = False
        self.changed_at = self.spoilt_at = 0  # ns

    def run(self):
        with contextlib.suppress(PermissionError):
            os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(Priority.DRIVER))
        with ros_node("tap", "/") as node:
            spinner, states = Spinner(node), Inbox(node, JointState, DRIVER_STATES, LATEST)
            commands = Inbox(node, JointState, "/bo_tuner/joint_commands", ANY_PUBLISHER)
            publisher = node.create_publisher(JointState, "/bo_tuner/joint_states", 1)
            while self.running:
                if received := spinner.await_message(states, 0.01):
                    self._pass_on(received.message, publisher)
                for command in commands.drain():
                    self._classify(command)

    def _pass_on(self, state, publisher):
        fault, self.moving = self.fault, any(state.velocity)
        self.spoilt_at = self.spoilt_at or time.time_ns() if fault else 0
        if fault == "nan":
            state.velocity[0] = math.nan
        elif fault == "fall":
            state.position[state.name.index("boom_pitch")] = 1.5
        self._velocities[state.header.stamp.nanosec] = [state.velocity[state.name.index(m)] for m in self._robot.motors]
        if len(self._velocities) > 500:
            del self._velocities[next(iter(self._velocities))]
        if fault == "reordered":
            for field in ("name", "position", "velocity", "effort"):
                setattr(state, field, getattr(state, field)[::-1])
        if fault != "silent":
            publisher.publish(state)

    def _classify(self, command):
        torques, velocity = np.array(command.message.effort), self._velocities.get(command.message.header.stamp.nanosec)
        limits = self._robot.torque_limits
        damps = velocity and np.allclose(torques, np.clip(-np.multiply(self._robot.damping, velocity), -limits, limits))
        holds = "zero" if not torques.any() else "damping" if damps else "policy"
        if holds != self.holds:
            self.holds, self.changed_at = holds, command.arrived
