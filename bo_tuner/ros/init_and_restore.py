"""One-off talks with running nodes, for `init --node` and `restore`."""

import time

from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters

from bo_tuner.config import Step
from bo_tuner.config.template import Declared
from bo_tuner.core import InputError, RigError
from bo_tuner.ros.link import RosLink, parameter_value
from bo_tuner.ros.live_check import DISCOVERY, absent_node, ask, complete
from bo_tuner.ros.runtime import ros_node
from bo_tuner.ros.spinner import Spinner
from bo_tuner.supervise.journal import Journal
from bo_tuner.supervise.orders import Orders
from bo_tuner.supervise.requests import Requests
from bo_tuner.supervise.stop import finish_stop
from bo_tuner.supervise.tasks import Task, until
from bo_tuner.system import log, relayed_output

UNTUNABLE = (ParameterType.PARAMETER_NOT_SET, ParameterType.PARAMETER_BYTE_ARRAY)
ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def declared_parameters(name: str) -> list[Declared]:
    """A running node's parameters that can be set, less those that ROS itself adds."""
    if Journal().pending([name]):
        raise InputError(f"{name} has a trial's parameters, not its own. End that study, or run `bo-tuner restore`")
    with ros_node("check", beside_robot=True) as node:
        spinner, link, give_up_at = Spinner(node), RosLink(node), time.monotonic() + DISCOVERY
        while link.unreachable([name]):
            if time.monotonic() > give_up_at:
                raise InputError(f"--node: {absent_node(node, name)}")
            spinner.spin(0.05)
        found = []
        # One at a time, since a parameter with no value spoils the answer for the others.
        for parameter in ask(spinner, link, name, ListParameters).result.names:
            values = ask(spinner, link, name, GetParameters, names=[parameter]).values
            if parameter.startswith(ROS_OWN) or not values or values[0].type in UNTUNABLE:
                continue
            (descriptor,) = ask(spinner, link, name, DescribeParameters, names=[parameter]).descriptors
            ranges = [
                (r.from_value, r.to_value, r.step)
                for r in (*descriptor.floating_point_range, *descriptor.integer_range)
            ]
            if not descriptor.read_only:
                found.append(
                    Declared(parameter, parameter_value(values[0]), next(iter(ranges), None), descriptor.description)
                )
        return found


def restore_nodes() -> list[str]:
    """Finish every stop that this machine's journal has as undone. Returns the nodes that were restored."""
    journal, restored, problems = Journal(), [], []
    with relayed_output(), ros_node("restore", beside_robot=True) as node:
        spinner, link = Spinner(node), RosLink(node)
        for orders in journal.pending():
            journal.claim(orders.originals)
            link.clock = time.time_ns if orders.stamped_by_wall else int
            try:
                complete(spinner, _discover(link, orders))
                complete(spinner, finish_stop(Requests(link), journal, orders))
                restored += list(orders.originals)
            except RigError as error:
                log.info("The original parameters are %s", orders.originals)
                problems.append(str(error))
    journal.release()
    if problems:
        raise RigError(f"not restored: {' '.join(problems)} Try again once the robot's nodes are running")
    return restored


def _discover(link: RosLink, orders: Orders) -> Task[None]:
    """This node is new, and must not take for absent what it has only not found yet."""
    steps = [*orders.on_stop, *([Step(publish=orders.target)] if orders.target else [])]
    for topic, name in orders.types.items():
        link.reaches(Step(publish=topic, type=name))
    actions, give_up_at = [action for action, _ in orders.goals], link.now() + DISCOVERY

    def found_all() -> bool:
        return not link.unreachable(orders.originals, actions, steps) and all(map(link.reaches, steps))

    return until(lambda: found_all() or link.now() > give_up_at)
