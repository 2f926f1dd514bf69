"""A stand-in for a robot's driver: the MuJoCo plant, free-running in real time, holding its last torque."""

import math
import select
import sys
import time
from contextlib import closing, suppress

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import InputError
from bo_tuner.robots.plant import Plant
from bo_tuner.robots.registry import load_robot, make_plant
from bo_tuner.ros.joints import CommandFormat
from bo_tuner.ros.messages import Answer, serve_trigger
from bo_tuner.ros.nodes.simulator import SensorPublisher
from bo_tuner.ros.runtime import LATEST, Priority, Process, ask_for_real_time
from bo_tuner.ros.spinner import Inbox
from bo_tuner.system import log

PERIOD = 0.001  # s
TICKS_PER_SERVING = 10
STEADYING = 0.1  # s after a reset in which commands are still answers to the fallen robot
RELEASE_TORQUE = 5.0  # N m beyond what damping asks of a held robot


class StandIn:
    """After a reset it holds the robot in its starting pose, as an operator would, until the policy takes over."""

    def __init__(self, process: Process, config: StudyConfig, plant: Plant, namespace: str) -> None:
        self._process, self._plant, self._robot = process, plant, load_robot(config)
        self._torques = np.zeros(len(self._robot.motors))
        plant.reset(0)
        plant.step(self._torques)
        self._sensors = SensorPublisher(process, config, namespace)
        self._format = CommandFormat(config, self._robot.motors, namespace)
        self._commands = Inbox(process.node, self._format.kind, self._format.topic, LATEST)
        self._resets, self._held, self._reset_at, self._damping = 0, True, 0.0, self._torques
        self._commanded_at = -math.inf
        self._reset()
        serve_trigger(process.node, "~/reset", self._reset)

    def serve(self) -> None:
        if not ask_for_real_time(Priority.DRIVER):
            log.warning("stand_in: real-time priority was refused, so expect late ticks. See docs/hardware.md")
        log.info("The stand-in robot is ready. Press Enter, or call /stand_in/reset, to stand it up again.")
        due, tick = time.monotonic(), 0
        while not self._process.lifetime.over:
            self._take_command()
            if not self._held:
                self._plant.step(self._torques)
            self._sensors.publish(self._plant, time.time_ns())
            tick += 1
            if tick % TICKS_PER_SERVING == 0:
                self._attend()
            # After a stall it goes on from now, since a burst of ticks would outrun any controller.
            due = max(due + PERIOD, time.monotonic() + PERIOD / 2)
            time.sleep(max(due - time.monotonic(), 0.0))

    def _take_command(self) -> None:
        if received := self._commands.take():
            self._commanded_at = time.monotonic()
            with suppress(InputError):  # like ros2_control, it drops what it cannot use and keeps the last torque
                torques = self._format.torques(received.message)
                self._torques = torques if np.isfinite(torques).all() else self._torques
            if self._held and time.monotonic() - self._reset_at > STEADYING:
                self._held = bool((np.abs(self._torques) <= self._damping + RELEASE_TORQUE).all())

    def _attend(self) -> None:
        self._process.spin(0.0)
        if sys.stdin.isatty() and select.select([sys.stdin], [], [], 0)[0] and sys.stdin.readline():
            self._reset()

    def _reset(self) -> Answer:
        self._resets += 1
        self._plant.reset(self._resets)
        velocity = self._plant.sense()[1][[self._robot.joints.index(name) for name in self._robot.motors]]
        self._held, self._reset_at, self._damping = True, time.monotonic(), np.abs(self._robot.damping * velocity)
        idle = ", and no commands are coming" if self._reset_at - self._commanded_at > STEADYING else ""
        return True, f"the robot is held in its starting pose{idle}"


def serve(process: Process, config: StudyConfig, namespace: str) -> None:
    with closing(make_plant(config)) as plant:
        StandIn(process, config, plant, namespace).serve()
