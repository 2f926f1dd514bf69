"""The `simulator` node: a plant that takes one step for each command, in lock-step with the controller."""

import time
from contextlib import closing

from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from bo_tuner.config import StudyConfig
from bo_tuner.measure.monitor_state import TICKS_PER_SECOND, TICKS_PER_TARGET
from bo_tuner.robots.plant import Plant
from bo_tuner.robots.registry import load_robot, make_plant
from bo_tuner.ros.joints import TICK, CommandFormat, as_doubles
from bo_tuner.ros.messages import Answer, nanoseconds, serve_trigger, stamp
from bo_tuner.ros.runtime import LATEST, LOSSLESS, Priority, Process, ask_for_real_time
from bo_tuner.ros.spinner import Inbox
from bo_tuner.study.store import read_study

REPEAT_AFTER = 0.1  # s without a command, after which the state is sent again
PATIENCE = 0.005  # s without a command, after which the services are served


class SensorPublisher:
    """A plant's readings as `joint_states`, stamped in ns."""

    def __init__(self, process: Process, config: StudyConfig, namespace: str) -> None:
        self._message = JointState(name=list(load_robot(config).joints))
        kept = LOSSLESS if config.backend.lock_step else 1  # as a real driver does
        self._publisher = process.node.create_publisher(JointState, config.backend.state_topic(namespace), kept)

    def publish(self, plant: Plant, now: int) -> None:
        message = self._message
        message.position, message.velocity, message.effort = map(as_doubles, plant.sense())
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(now, 1_000_000_000)
        self._publisher.publish(message)


class SimulatorNode:
    """It steps only for a command that bears its last stamp."""

    def __init__(self, process: Process, config: StudyConfig) -> None:
        self._process, self._variants, node = process, config.variants, process.node
        self._plant, self._section = make_plant(config), config.robot
        self._plant.reset(0)
        self._plant.step([0.0] * len(self._plant.torques))  # so that compiling is over before anyone waits for us
        self._sensors = SensorPublisher(process, config, node.get_namespace())
        self._format = CommandFormat(config, load_robot(config).motors, node.get_namespace())
        self._commands = Inbox(node, self._format.kind, self._format.topic, LATEST)
        self._clock = node.create_publisher(Clock, "/clock", 10)
        self._seed = node.declare_parameter("seed", 0).name
        self._condition = node.declare_parameter("condition", "").name
        self._tick, self._sent_at = 0, 0.0
        self._reset()
        serve_trigger(node, "~/reset", self._reset)

    def serve(self) -> None:
        ask_for_real_time(Priority.LOCK_STEP)
        while not self._process.lifetime.over:
            received = self._process.await_message(self._commands, PATIENCE)
            if received and nanoseconds(received.message.header.stamp) == self._tick * TICK:
                self._plant.step(self._format.torques(received.message))
                self._tick += 1
                self._publish()
            elif received is None:
                self._process.spin(0.0)
                if time.monotonic() - self._sent_at > REPEAT_AFTER:
                    self._publish()

    def close(self) -> None:
        self._plant.close()

    def _reset(self) -> Answer:
        """Answers with the new stamp, in ns. Time goes on to a whole second, and never back."""
        config = self._variants.get(self._process.node.get_parameter(self._condition).value)
        if config and config.robot != self._section:
            self._plant.close()
            self._plant, self._section = make_plant(config), config.robot
        self._plant.reset(self._process.node.get_parameter(self._seed).value)
        self._tick += 2 * TICKS_PER_SECOND - self._tick % TICKS_PER_SECOND
        self._publish()
        return True, str(self._tick * TICK)

    def _publish(self) -> None:
        self._sensors.publish(self._plant, self._tick * TICK)
        self._sent_at = time.monotonic()
        if self._tick % TICKS_PER_TARGET == 0:
            self._clock.publish(Clock(clock=stamp(self._tick * TICK)))


def serve(process: Process) -> None:
    config = read_study(process.study_folder()).config
    with closing(SimulatorNode(process, config)) as simulator:
        simulator.serve()
