"""The `guard` node. It needs no study file, so it can run by itself on the robot."""

import math
import time

from std_msgs.msg import String

from bo_tuner.core import RigError
from bo_tuner.ros.link import RosLink
from bo_tuner.ros.runtime import LATEST, Priority, Process, ask_for_real_time
from bo_tuner.supervise.guard import HEARTBEAT_PERIOD, MANAGER_SILENCE, Guard, Heartbeat
from bo_tuner.supervise.journal import Journal
from bo_tuner.system import log

POLL, STOPPING_POLL = 0.01, 0.004  # s
CONTROLLER_SILENCE = 0.1  # s
ZERO_FOR = 0.5  # s; a message may be lost, and later ones would fight another controller


class GuardNode:
    """Wires a `Guard` to topics, and sends zero torque if our controller falls silent."""

    def __init__(self, process: Process, is_remote: bool) -> None:
        self._process = process
        self._link = RosLink(process.node, self._stamp)
        self._guard = Guard(self._link, Journal(), is_remote)
        self._reports = process.node.create_publisher(String, "~/report", LATEST)
        self._heartbeat = Heartbeat(manager="")
        self._manager_at = self._controller_at = -math.inf
        self._report_due, self._reported = 0.0, ""
        process.listen(String, "heartbeat", LATEST, self._hear_manager)
        process.listen(String, "controller/health", LATEST, self._hear_controller)

    def serve(self) -> None:
        """Asked to end, it first sees out whatever it guards."""
        ask_for_real_time(Priority.GUARD)
        while not self._process.lifetime.over:
            self._step()
        self._guard.leaving = True
        while not (self._guard.idle or self._guard.has_failed) or self._controller_may_need_zero():
            self._step()
        if not self._guard.idle:
            raise RigError("the robot is not confirmed stopped. Once its nodes answer, run `bo-tuner restore`")

    def _step(self) -> None:
        self._process.spin(STOPPING_POLL if self._guard.is_stopping else POLL)
        self._guard.step()
        now = time.monotonic()
        silent_for = now - self._controller_at - CONTROLLER_SILENCE
        if (zero := self._heartbeat.zero_torque) and self._link.content(zero) and 0 < silent_for < ZERO_FOR:
            self._link.publish_now(zero)
        orders = self._guard.orders
        # A guard that is leaving falls silent, so that a trial does not go on without one.
        if self._guard.leaving:
            return
        if now >= self._report_due or (orders and orders.token != self._reported):
            report = self._guard.report(self._lacks())
            self._report_due, self._reported = now + HEARTBEAT_PERIOD, report.holding or report.acted_on
            self._reports.publish(String(data=report.model_dump_json()))

    def _controller_may_need_zero(self) -> bool:
        """A controller that outlives its manager by long was started by hand, and is not about to exit."""
        now = time.monotonic()
        recent = now - self._controller_at < CONTROLLER_SILENCE + ZERO_FOR + 2 * POLL
        return bool(self._heartbeat.zero_torque) and recent and now - self._manager_at < 10 * MANAGER_SILENCE

    def _lacks(self) -> str:
        needs = self._heartbeat
        if self._guard.idle and (zero := needs.zero_torque) and not self._link.reaches(zero):
            return self._link.absence(zero)
        return self._link.unreachable(needs.nodes, needs.actions, needs.steps)

    def _stamp(self) -> int:
        """Simulated time is unknown here, and controllers take a zero stamp for now."""
        orders = self._guard.orders
        return 0 if orders and not orders.stamped_by_wall else time.time_ns()

    def _hear_manager(self, message: String) -> None:
        try:
            heartbeat = Heartbeat.model_validate_json(message.data)
        except ValueError:
            log.warning("guard: cannot read the heartbeat. Run the same bo_tuner on both machines")
            return
        self._guard.hear(heartbeat)
        self._heartbeat, self._manager_at = heartbeat, time.monotonic()

    def _hear_controller(self, message: String) -> None:
        self._controller_at = time.monotonic()


def serve(process: Process, is_remote: bool = False) -> None:
    GuardNode(process, is_remote).serve()
