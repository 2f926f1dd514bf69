"""Runs world.sdf in Gazebo with a speed controller, and offers what a bridge would: /clock, /odom and a teleport.

It knows nothing of bo_tuner. It needs a Python with both Gazebo's bindings and rclpy; see docs/gazebo.md.
"""

import contextlib
import signal
import time
from pathlib import Path
from typing import Any

import gz.math7
import gz.sim8
import rclpy
from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from std_srvs.srv import Trigger

STEP, STEPS_PER_MESSAGE, TORQUE_LIMIT = 0.002, 10, 6.0  # SI
TIMES_REAL_TIME = 3.0


class Rover(Node):
    def __init__(self) -> None:
        super().__init__("rover")
        self.declare_parameters("", [("kp", 1.0), ("ki", 0.2)])
        self.steps, self.target, self.integral, self.teleporting = 0, 0.0, 0.0, False
        self.odometry, self.axles = Odometry(), []
        self.clock_topic = self.create_publisher(Clock, "/clock", 10)
        self.odometry_topic = self.create_publisher(Odometry, "/odom", 10)
        self.create_subscription(Twist, "/cmd_vel", lambda twist: setattr(self, "target", twist.linear.x), 1)
        self.create_service(Trigger, "~/teleport", self.teleport)

    def teleport(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.teleporting = response.success = True
        return response

    def before_physics(self, info: Any, world: Any) -> None:
        if not self.axles:
            self.model = gz.sim8.Model(gz.sim8.World(gz.sim8.world_entity(world)).model_by_name(world, "rover"))
            self.axles = [gz.sim8.Joint(self.model.joint_by_name(world, f"{end}_axle")) for end in ("front", "rear")]
            self.mast = gz.sim8.Link(self.model.link_by_name(world, "mast"))
            self.mast.enable_velocity_checks(world, True)
        if self.teleporting:  # a world reset would remove spawned models; a teleport only moves this one
            self.model.set_world_pose_cmd(world, gz.math7.Pose3d())
            for axle in self.axles:
                axle.reset_velocity(world, [0.0])
            self.teleporting, self.integral = False, 0.0
        error = self.target - self.odometry.twist.twist.linear.x
        self.integral = self.integral + error * STEP if self.target else 0.0
        torque = self.get_parameter("kp").value * error + self.get_parameter("ki").value * self.integral
        upright = self.odometry.pose.pose.position.z > 0.4
        for axle in self.axles:
            axle.set_force(world, [max(-TORQUE_LIMIT, min(TORQUE_LIMIT, torque)) * upright])

    def after_physics(self, info: Any, world: Any) -> None:
        self.steps += 1
        if self.steps % STEPS_PER_MESSAGE == 0:
            pose, ours = self.mast.world_pose(world), self.odometry.pose.pose
            ours.position.x, ours.position.y, ours.position.z = (getattr(pose.pos(), axis)() for axis in "xyz")
            for part in "xyzw":
                setattr(ours.orientation, part, getattr(pose.rot(), part)())
            self.odometry.twist.twist.linear.x = (
                pose.rot().rotate_vector_reverse(self.mast.world_linear_velocity(world)).x()
            )
            self.odometry.header.stamp = Time(seconds=self.steps * STEP).to_msg()
            self.clock_topic.publish(Clock(clock=self.odometry.header.stamp))
            self.odometry_topic.publish(self.odometry)


if __name__ == "__main__":
    fixture = gz.sim8.TestFixture(str(Path(__file__).with_name("world.sdf")))
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Gazebo has taken both, and would ignore them
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    rover = Rover()
    fixture.on_pre_update(rover.before_physics)
    fixture.on_update(rover.after_physics)
    fixture.finalize()
    with contextlib.suppress(KeyboardInterrupt):
        while True:
            due = time.monotonic() + STEP * STEPS_PER_MESSAGE / TIMES_REAL_TIME
            fixture.server().run(True, STEPS_PER_MESSAGE, False)
            rclpy.spin_once(rover, timeout_sec=0.0)
            while (left := due - time.monotonic()) > 0:
                rclpy.spin_once(rover, timeout_sec=left)
