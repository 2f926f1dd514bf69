"""The `dashboard` node: wires the operator's page to topics and services, on one thread."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String

from bo_tuner.config import StudyConfig
from bo_tuner.core import BoTunerError
from bo_tuner.measure.joint_order import JointOrder
from bo_tuner.protocol import wire
from bo_tuner.protocol.wire import STOP_PATIENCE, USE_HARDWARE_STOP
from bo_tuner.recording.topics import UNREADABLE, trace_chunk
from bo_tuner.ros.messages import Answer, named_request
from bo_tuner.ros.runtime import LATCHED, LATEST, Process
from bo_tuner.ros.spinner import Caller, Inbox
from bo_tuner.study.store import read_study
from bo_tuner.system import HeldFolder, log
from bo_tuner.ui.dashboard.server import Server
from bo_tuner.ui.dashboard.view import View

if TYPE_CHECKING:
    from bo_tuner.robots.robot import Robot

WATCHED_POLL, IDLE_POLL, ANSWER_POLL = 0.04, 0.2, 0.005  # s
ANSWER_PATIENCE = 3.0  # s
FAREWELL = 1.2  # s for an open page to learn how the study ended
EVERY_STATUS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TRACE_DEPTH = 200
SERVERS = {"command": "trial manager", "note": "optimizer"}


class Dashboard:
    """Keeps a `View` current, and passes the page's commands on."""

    def __init__(self, process: Process, folder: Path) -> None:
        self._process, self._folder, node = process, HeldFolder(folder), process.node
        self._view = View(read_study(folder))
        self._server = Server(self._view, self._call)
        self._clients = {name: Caller(node, SetParametersAtomically, name) for name in SERVERS}
        self._store_changed = asyncio.Event()
        process.listen(DiagnosticArray, "status", EVERY_STATUS, self._hear_status)
        process.listen(DiagnosticArray, "proposal", LATCHED, self._hear_proposal)
        process.listen(String, "progress", LATCHED, lambda progress: self._store_changed.set())
        process.listen(Float64MultiArray, "trace", TRACE_DEPTH, self._hear_trace)

    async def serve(self) -> None:
        async with self._server.serving() as address:
            log.info("The operator's page: %s", address)
            helpers = [asyncio.create_task(job) for job in (self._follow_store(), self._follow_pose())]
            while not self._process.lifetime.over:
                self._process.spin(0.0)
                await asyncio.sleep(WATCHED_POLL if self._server.is_watched else IDLE_POLL)
            self._process.spin(0.0)
            await asyncio.sleep(FAREWELL if self._server.is_watched else 0.0)
            for helper in helpers:
                helper.cancel()

    def _hear_status(self, message: DiagnosticArray) -> None:
        with suppress(*UNREADABLE):
            self._view.hear_status(wire.decode_status(wire.read_statuses(message)))

    def _hear_proposal(self, message: DiagnosticArray) -> None:
        with suppress(*UNREADABLE):
            self._view.hear_proposal(*wire.decode_proposal(wire.read_statuses(message)))

    def _hear_trace(self, message: Float64MultiArray) -> None:
        with suppress(*UNREADABLE):
            self._view.hear_trace(*trace_chunk(message))

    async def _call(self, service: str, fields: dict[str, Any]) -> Answer:
        client = self._clients[service]
        is_stop = fields.get("action") == "stop"
        advice, patience = (f". {USE_HARDWARE_STOP}", STOP_PATIENCE) if is_stop else ("", ANSWER_PATIENCE)
        if not client.is_ready():
            return False, f"the {SERVERS[service]} is not there, so this was not sent{advice}"
        answer, deadline = client.send(named_request(**fields)), time.monotonic() + patience
        while not answer.done():
            if time.monotonic() > deadline:
                return False, f"the {SERVERS[service]} did not answer in {patience:g} s{advice}"
            await asyncio.sleep(ANSWER_POLL)
            self._process.spin(0.0)
        self._store_changed.set()
        result = answer.result().message.result
        return result.successful, result.reason

    async def _until_watched(self) -> None:
        while not self._server.is_watched:
            await asyncio.sleep(IDLE_POLL)

    async def _follow_store(self) -> None:
        while await self._store_changed.wait():
            await self._until_watched()
            self._store_changed.clear()
            try:
                # On another thread, since a stop must not wait for a disk.
                self._view.hear_store(await asyncio.to_thread(read_study, self._folder.path))
            except (BoTunerError, OSError) as error:
                log.warning("dashboard: %s", error)

    async def _follow_pose(self) -> None:
        """Joint states are subscribed to only while somebody looks."""
        config, node = self._view.stored.config, self._process.node
        if not config.backend.runs_policy:
            return
        await self._until_watched()
        try:
            robot = await asyncio.to_thread(_drawable_robot, config)
        except Exception as error:  # a user's robot may raise anything
            log.warning("dashboard: cannot draw the robot: %s: %s", type(error).__name__, error)
            return
        order = JointOrder(robot.joints)
        while True:
            await self._until_watched()
            states = Inbox(node, JointState, config.backend.state_topic(node.get_namespace()), LATEST)
            while self._server.is_watched:
                if received := states.take():
                    with suppress(*UNREADABLE):
                        self._view.figure = robot.stick_figure(order.read(received.message, ("position",))[0])
                await asyncio.sleep(WATCHED_POLL)
            states.close()


def _drawable_robot(config: StudyConfig) -> "Robot":
    import numpy as np

    from bo_tuner.robots.registry import load_robot

    robot = load_robot(config)
    robot.stick_figure(np.zeros(len(robot.joints)))  # loads whatever it needs
    return robot


def serve(process: Process) -> None:
    # Not `asyncio.run`, which would wait for a thread that is still loading the robot.
    asyncio.new_event_loop().run_until_complete(Dashboard(process, process.study_folder()).serve())
