"""A joint behind a link that loses packets, over real DDS. It needs nftables, and a network namespace of its own."""

import math
import os
import shutil
import subprocess
import sys
import threading
import time

import psutil
import rclpy
from geometry_msgs.msg import Twist
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool
from std_srvs.srv import Trigger

from bo_tuner.ros.messages import stamp
from bo_tuner.ros.runtime import Priority, ask_for_real_time

WANTED, TIME_CONSTANT, DURATION, PERIOD = 0.8, 0.2, 1.5, 0.01
TRUE_COST = WANTED * math.sqrt(TIME_CONSTANT / 2 * (1 - math.exp(-2 * DURATION / TIME_CONSTANT)) / DURATION)
STARTS = {
    "call": {"on_start": [{"call": "/joint/start"}], "on_stop": [{"call": "/joint/stop"}]},
    "message": {
        "on_start": [{"publish": "/enable", "message": {"data": True}}],
        "on_stop": [{"publish": "/enable", "message": {"data": False}}],
    },
    "target": {"speed": 0.1, "target": "/cmd_vel"},
}
ISOLATED = "BO_TUNER_OWN_NETWORK"


def study(start):
    trial = {
        "duration": DURATION,
        "signals": {"angle": {"topic": "/joint_states", "field": "position[elbow]"}},
        "cost": {"rms_error": ["angle", WANTED]},
    }
    return {
        "parameters": {"kp": {"min": 10, "max": 200}},
        "optimizer": {"strategy": "random", "trials": 1000},
        "controller": {"node": "/joint"},
        "trial": trial | STARTS[start],
    }


def enter_own_network():
    """Runs this program again where its packet filter can touch nothing else."""
    if ISOLATED not in os.environ:
        shell = ["sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, *sys.argv]
        os.execvpe("unshare", ["unshare", "--map-root-user", "--net", *shell], os.environ | {ISOLATED: "1"})


def can_enter_own_network():
    tools = all(map(shutil.which, ("nft", "ip", "unshare")))
    return tools and not subprocess.run(["unshare", "--map-root-user", "--net", "nft", "list", "tables"]).returncode


class StepJoint(Node):
    """It answers every start with the same motion, and notes when it starts and stops. It has ROS's default QoS."""

    def __init__(self, context):
        super().__init__("joint", context=context)
        self.declare_parameter("kp", 8.0)
        self.began, self.starts, self.stops = None, [], []
        self.reaction = 0.0  # s for which its last start lay delivered and unread
        self._states = self.create_publisher(JointState, "/joint_states", 10)
        self.create_subscription(Bool, "/enable", lambda flag, about: self.hear(flag.data, about), 10)
        self.create_subscription(Twist, "/cmd_vel", lambda twist, about: self.hear(twist.linear.x != 0, about), 10)
        for name, on in (("start", True), ("stop", False)):
            self.create_service(Trigger, f"~/{name}", lambda *_, on=on: self.switch(on))
        self.create_timer(PERIOD, self.tick)

    def hear(self, on, about):
        if on and self.began is None:
            self.reaction = (time.time_ns() - about["received_timestamp"]) / 1e9
        self.switch(on)

    def switch(self, on):
        if on != (self.began is not None):
            self.began = time.monotonic() if on else None
            (self.starts if on else self.stops).append(time.monotonic())
        return Trigger.Response(success=True)

    def tick(self):
        age = 0.0 if self.began is None else time.monotonic() - self.began
        state = JointState(name=["elbow"], position=[WANTED * (1 - math.exp(-age / TIME_CONSTANT))])
        state.header.stamp = stamp(time.time_ns())
        self._states.publish(state)


class BadLink:
    """Our nodes listen on UDP alone, so a filter on the joint's ports sees all that passes between them."""

    def __init__(self):
        assert ISOLATED in os.environ
        before, context = _udp_ports(), rclpy.Context()
        rclpy.init(context=context, signal_handler_options=rclpy.SignalHandlerOptions.NO)
        self.joint = StepJoint(context)
        self._ports = ", ".join(map(str, _udp_ports() - before))
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.joint)
        threading.Thread(target=self._executor.spin, daemon=True).start()
        # A joint that is slow to get to a message makes another motion than the one whose cost is known.
        sys.setswitchinterval(0.0002)
        ask_for_real_time(Priority.DRIVER)
        os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        _nft("add table ip link; add chain ip link input { type filter hook input priority 0; }")

    def lose(self, percent):
        """In each direction. Returns when that began."""
        chance = "" if percent == 100 else f"numgen random mod 100 < {percent}"
        rules = [f"add rule ip link input udp {end} {{ {self._ports} }} {chance} drop" for end in ("sport", "dport")]
        asked_at = time.monotonic()
        _nft("; ".join(["flush chain ip link input", *(rules if percent else [])]))
        return asked_at


def _udp_ports():
    return {connection.laddr.port for connection in psutil.Process().net_connections("udp")}


def _nft(commands):
    subprocess.run(["nft", commands], check=True)
