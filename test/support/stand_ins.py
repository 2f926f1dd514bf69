"""Users' nodes, as tests need them: in the patterns of ros2_control and Nav2, and with faults to switch on."""

import math
import time

from geometry_msgs.msg import TwistStamped
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor, SetParametersResult
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from rclpy.task import Future
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, Float64MultiArray
from std_srvs.srv import SetBool
from test_msgs.action import Fibonacci

from bo_tuner.ros.messages import stamp

ORIGINALS = {"gains.knee.p": 3.0, "window": 9, "mode": "on", "limits": [1.0, 2.0, 3.0]}

JOINT_STUDY = {
    "parameters": {
        "gains.knee.p": {"min": 1, "max": 10},
        "window": {"min": 3, "max": 40, "type": "int"},
        "mode": {"choices": ["on", "1e3"]},
        "limit": {"min": 1e-7, "max": 1e-5, "sets": ["limits[0]", "limits[2]"]},
    },
    "optimizer": {"strategy": "random", "trials": 50},
    "controller": {"node": "/pid"},
    "trial": {
        "duration": 60,
        "timeout": 2,
        "signals": {
            "angle": {"topic": "/joint_states", "field": "position[knee]"},
            "wanted": {"topic": "/pid/reference", "field": "data[0]"},
            "volts": {"topic": "/battery"},
        },
        "start_when": {"volts": [22, None]},
        "fall": {"limits": {"angle": [-2, 2]}},
        "cost": {"rms_error": ["angle", "wanted"]},
        "on_start": [
            {"call": "/switch", "request": {"data": True}},
            {"publish": "/pid/reference", "message": {"data": [1]}},
        ],
        "on_stop": [{"call": "/switch", "request": {"data": False}}],
    },
}


class Joint(Node):
    """Switched by a service, and following a published reference with an error of p / 100."""

    def __init__(self, context):
        super().__init__("pid", context=context)
        allowed = ParameterDescriptor(floating_point_range=[FloatingPointRange(from_value=0.5, to_value=20.0)])
        for name, value in ORIGINALS.items():
            self.declare_parameter(name, value, allowed if name == "gains.knee.p" else None)
        self.declare_parameter("rate", 100, ParameterDescriptor(read_only=True))
        self.add_on_set_parameters_callback(
            lambda _: SetParametersResult(successful=self.fault != "refuse", reason="no")
        )
        self.fault, self.volts, self.reference = None, 24.0, 0.0
        self.active, self.starts, self.stopped_at = False, 0, 0.0
        self.states = self.create_publisher(JointState, "/joint_states", qos_profile_sensor_data)
        self.battery = self.create_publisher(Float64, "/battery", 1)
        self.create_subscription(Float64MultiArray, "/pid/reference", self.hear_reference, 1)
        self.create_service(SetBool, "/switch", self.switch, callback_group=ReentrantCallbackGroup())
        self.create_timer(0.02, self.tick)

    @property
    def values(self):
        found = {name: self.get_parameter(name).value for name in ORIGINALS}
        return found | {"limits": list(found["limits"])}

    @property
    def at_rest(self):
        return not self.active and self.values == ORIGINALS

    def hear_reference(self, message):
        self.reference = message.data[0]

    async def switch(self, request, response):
        self.active, response.success = request.data, True
        self.starts += request.data
        self.stopped_at = self.stopped_at if request.data else time.monotonic()
        if self.fault == "hang" and request.data:
            await Future(executor=self.executor)
        return response

    def tick(self):
        self.battery.publish(Float64(data=self.volts))
        angle = self.reference + self.values["gains.knee.p"] / 100
        angle = {"nan": math.nan, "fall": 3.0}.get(self.fault, angle)
        state = JointState(name=["hip", "knee"], position=[0.0, angle])
        state.header.stamp = stamp(time.time_ns() + {"jump": 5, "jump back": -5}.get(self.fault, 0) * 10**9)
        if self.fault != "silent":
            self.states.publish(state)


NAVIGATION_STUDY = {
    "parameters": {"FollowPath.lookahead_dist": {"min": 0.2, "max": 1.0}},
    "optimizer": {"strategy": "random", "trials": 50},
    "controller": {"node": "/controller_server"},
    "trial": {
        "clock": "sim",
        "duration": 600,
        "speed": 0.5,
        "target": "/cmd_vel",
        "odometry": "/odom",
        "fall": {"max_tilt": 0.5},
        "on_reset": [{"wait": 0.1}],
        "on_start": [{"goal": "/navigate", "request": {"order": 3}}],
    },
}


class Navigator(Node):
    """Drives along y at 0.4 m/s on its own clock, and ends its goal when `ending` says how."""

    def __init__(self, context):
        super().__init__("controller_server", context=context)
        self.declare_parameter("FollowPath.lookahead_dist", 0.6)
        self.now, self.paused, self.target, self.ending, self.goal, self.ends = 10**9, False, None, None, None, []
        self.clock = self.create_publisher(Clock, "/clock", 10)
        self.odometry = self.create_publisher(Odometry, "/odom", 10)
        self.create_subscription(TwistStamped, "/cmd_vel", self.hear_target, 1)
        self.server = ActionServer(
            self,
            Fibonacci,
            "/navigate",
            self.execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            callback_group=ReentrantCallbackGroup(),
        )
        self.create_timer(0.02, self.tick)

    def hear_target(self, message):
        self.target = message.twist.linear.x

    async def execute(self, goal):
        self.goal, self.ended = goal, Future(executor=self.executor)
        end = await self.ended
        getattr(goal, end)()
        self.ends.append(end)
        return Fibonacci.Result()

    def tick(self):
        if self.goal and (self.goal.is_cancel_requested or self.ending):
            self.ended.set_result("canceled" if self.goal.is_cancel_requested else self.ending)
            self.goal = self.ending = None
        self.now += 0 if self.paused else 40_000_000
        self.clock.publish(Clock(clock=stamp(self.now)))
        odometry = Odometry()
        odometry.header.stamp, pose = stamp(self.now), odometry.pose.pose
        pose.position.y, odometry.twist.twist.linear.x = 0.4 * self.now / 1e9, 0.4
        pose.orientation.z = pose.orientation.w = math.sqrt(0.5)
        self.odometry.publish(odometry)
