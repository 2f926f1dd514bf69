"""The "real" cart and pole: heavier and slower than its simulator. It knows nothing of bo_tuner."""

import contextlib

import rclpy
from physics import PERIOD, CartPole
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger


class Balancer(Node):
    def __init__(self) -> None:
        super().__init__("balancer")
        self.declare_parameter("gains", [1.0, 2.0, 30.0, 5.0])
        self.reset(None, Trigger.Response())
        self.states = self.create_publisher(JointState, "joint_states", 10)
        self.create_service(Trigger, "~/reset", self.reset)
        self.create_service(SetBool, "~/enable", self.enable)
        self.create_timer(PERIOD, self.tick)

    def reset(self, request: Trigger.Request | None, response: Trigger.Response) -> Trigger.Response:
        self.plant = CartPole(cart_mass=1.25, pole_mass=0.25, pole_length=0.5, motor_lag=0.05)
        self.enabled, response.success = False, True
        return response

    def enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self.enabled, response.success = request.data, True
        return response

    def tick(self) -> None:
        if self.enabled:  # else it is clamped
            self.plant.step(self.get_parameter("gains").value)
        state = JointState(name=["cart", "pole"], position=[self.plant.position, self.plant.lean])
        state.header.stamp = self.get_clock().now().to_msg()
        self.states.publish(state)


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(Balancer())
