"""A robot arm's joint under PID control, simulated in real time. It knows nothing of bo_tuner."""

import contextlib
import math
import random

import rclpy
from rcl_interfaces.msg import FloatingPointRange, ParameterDescriptor
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from std_srvs.srv import Trigger

PERIOD = 0.01  # s
INERTIA, FRICTION, WEIGHT, TORQUE_LIMIT, MOTOR_LAG = 0.2, 0.1, 4.0, 25.0, 0.02  # SI
REACH = 0.3  # m from the joint to a payload
GAINS = {"kp": (8.0, 1.0, 200.0), "ki": (1.0, 0.1, 200.0), "kd": (0.5, 0.1, 10.0)}  # value, lowest, highest


class Servo(Node):
    def __init__(self) -> None:
        super().__init__("servo")
        for name, (value, lowest, highest) in GAINS.items():
            allowed = FloatingPointRange(from_value=lowest, to_value=highest)
            self.declare_parameter(name, value, ParameterDescriptor(floating_point_range=[allowed]))
        self.declare_parameter("payload", 0.0)  # kg. It stands in for what an operator would put in the gripper
        self.active = False
        self.angle = self.speed = self.torque = self.integral = self.reference = 0.0
        self.states = self.create_publisher(JointState, "joint_states", 10)
        self.create_subscription(Float64, "~/reference", self.hear_reference, 10)
        self.create_service(Trigger, "~/home", self.home)
        self.create_service(Trigger, "~/start", lambda _, response: self.switch(True, response))
        self.create_service(Trigger, "~/stop", lambda _, response: self.switch(False, response))
        self.create_timer(PERIOD, self.tick)

    def hear_reference(self, message: Float64) -> None:
        self.reference = message.data

    def home(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.angle = self.speed = self.torque = self.reference = 0.0
        return self.switch(False, response)

    def switch(self, active: bool, response: Trigger.Response) -> Trigger.Response:
        self.active, self.integral, response.success = active, 0.0, True
        return response

    def tick(self) -> None:
        measured = self.angle + random.gauss(0.0, 0.001)
        if self.active:  # else a brake holds the joint
            kp, ki, kd = (self.get_parameter(name).value for name in GAINS)
            error = self.reference - measured
            self.integral += error * PERIOD
            wanted = max(-TORQUE_LIMIT, min(TORQUE_LIMIT, kp * error + ki * self.integral - kd * self.speed))
            self.torque += (wanted - self.torque) * PERIOD / MOTOR_LAG
            payload = self.get_parameter("payload").value
            inertia, weight = INERTIA + payload * REACH**2, WEIGHT + payload * REACH * 9.81
            self.speed += (self.torque - FRICTION * self.speed - weight * math.sin(self.angle)) / inertia * PERIOD
            self.angle += self.speed * PERIOD
        state = JointState(name=["elbow"], position=[measured], velocity=[self.speed], effort=[self.torque])
        state.header.stamp = self.get_clock().now().to_msg()
        self.states.publish(state)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Servo())
