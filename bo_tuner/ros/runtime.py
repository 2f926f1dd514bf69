"""What every node's process does: start, notice that it must end, and end."""

import gc
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from enum import IntEnum
from pathlib import Path
from typing import NoReturn

import psutil
import rclpy
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from bo_tuner.config import NAMESPACE
from bo_tuner.core import BoTunerError, InputError
from bo_tuner.core.errors import explain
from bo_tuner.ros.environment import is_simulated
from bo_tuner.ros.spinner import Spinner
from bo_tuner.ros.transport import robot_transport
from bo_tuner.system import Lifetime, relayed_output
from bo_tuner.system.console import show_log, warn

STREAMING_NODES = ("controller", "stand_in")
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
LATEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)  # hears any publisher, and never queues
LOSSLESS = QoSProfile(depth=5000)
ANY_PUBLISHER = QoSProfile(depth=LOSSLESS.depth, reliability=ReliabilityPolicy.BEST_EFFORT)


class Process(Spinner):
    """A node, its executor, and `lifetime.over` once it has been asked to end."""

    def __init__(self, node: Node, lifetime: Lifetime) -> None:
        super().__init__(node)
        self.lifetime = lifetime

    def study_folder(self) -> Path:
        """From the ROS parameter `out`."""
        folder = self.node.declare_parameter("out", "").value
        if not folder:
            raise InputError("give the study's folder: --ros-args -p out:=DIR")
        return Path(folder)


@contextmanager
def ros_node(
    name: str, namespace: str = NAMESPACE, arguments: list[str] | None = None, beside_robot: bool = False
) -> Iterator[Node]:
    """A node with a context of its own, which leaves signals to us.

    Fast DDS reads its profile once, so `beside_robot` is for processes whose first node has it too.
    """
    context = rclpy.Context()
    with robot_transport(streams=name in STREAMING_NODES) if beside_robot and not is_simulated() else nullcontext():
        rclpy.init(args=arguments or [], context=context, signal_handler_options=SignalHandlerOptions.NO)
        node = Node(name, namespace=namespace, context=context, enable_rosout=False)
    try:
        yield node
    finally:
        node.destroy_node()
        context.shutdown()


def run_node(
    name: str, serve: Callable[[Process], None], namespace: str = NAMESPACE, arguments: list[str] = sys.argv
) -> NoReturn:
    """A node's `main`. `serve` returns once `lifetime.over`, or when its work is done."""
    show_log()
    lifetime, code = Lifetime(), 0
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    with relayed_output():
        try:
            with ros_node(name, namespace, arguments, beside_robot=True) as node:
                serve(Process(node, lifetime))
        except (BoTunerError, OSError, ModuleNotFoundError) as error:
            message, code = explain(error)
            warn(f"error: {name}: {message}")
        except Exception:  # on a blocked terminal, Python's own report would keep a dead node from exiting
            warn(traceback.format_exc())
            code = 1
    # Everything is on disk by now, and a fit in another thread must not hold the exit up.
    os._exit(code)


class Priority(IntEnum):
    """For SCHED_FIFO. ros2_control's own loop runs at 50."""

    LOCK_STEP = 1  # only so that a busy machine does not make each hand-over wait for a time slice
    RECORDING = 2
    SUPERVISION = 30
    GUARD = 35
    CONTROL = 45
    DRIVER = 50


def ask_for_real_time(priority: Priority) -> bool:
    """For all threads, as DDS delivers on its own, and for a child such as Gazebo. Returns whether it was granted."""
    gc.collect()
    gc.freeze()  # a full collection would stall a tick
    try:
        for process in (psutil.Process(), *psutil.Process().children()):
            for thread in process.threads():
                with suppress(ProcessLookupError):
                    os.sched_setscheduler(thread.id, os.SCHED_FIFO, os.sched_param(priority))
    except PermissionError:
        return False
    return True
