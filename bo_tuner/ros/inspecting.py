"""One-off talks with running nodes, for `init --node` and `restore`."""

import time

from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import DescribeParameters, GetParameters, ListParameters

from bo_tuner.ros.checking import DISCOVERY, absent_node, complete
from bo_tuner.ros.link import RosLink, parameter_value
from bo_tuner.ros.runtime import ros_node
from bo_tuner.ros.spinner import Spinner
from bo_tuner.spec.console import log
from bo_tuner.spec.errors import InputError
from bo_tuner.study.template import Declared
from bo_tuner.supervise.journal import Journal, recover
from bo_tuner.supervise.rig import RigError

UNTUNABLE = (ParameterType.PARAMETER_NOT_SET, ParameterType.PARAMETER_BYTE_ARRAY)
ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides.")


def declared_parameters(name: str) -> list[Declared]:
    """A running node's parameters that can be set, less those that ROS itself adds."""
    if Journal().pending([name]):
        raise InputError(f"{name} has a trial's parameters, not its own. End that study, or run `bo-tuner restore`")
    with ros_node("check") as node:
        spinner, link, give_up_at = Spinner(node), RosLink(node), time.monotonic() + DISCOVERY
        while link.unreachable([name]):
            if time.monotonic() > give_up_at:
                raise InputError(f"--node: {absent_node(node, name)}")
            spinner.spin(0.05)
        listing = link.call(f"{name}/list_parameters", ListParameters, ListParameters.Request(), DISCOVERY)
        found = []
        # One at a time, since a parameter with no value spoils the answer for the others.
        for parameter in complete(spinner, listing).result.names:
            describing, getting = (kind.Request(names=[parameter]) for kind in (DescribeParameters, GetParameters))
            values = complete(spinner, link.call(f"{name}/get_parameters", GetParameters, getting, DISCOVERY)).values
            if parameter.startswith(ROS_OWN) or not values or values[0].type in UNTUNABLE:
                continue
            call = link.call(f"{name}/describe_parameters", DescribeParameters, describing, DISCOVERY)
            (descriptor,) = complete(spinner, call).descriptors
            ranges = [(r.from_value, r.to_value) for r in (*descriptor.floating_point_range, *descriptor.integer_range)]
            if not descriptor.read_only:
                found.append(
                    Declared(parameter, parameter_value(values[0]), next(iter(ranges), None), descriptor.description)
                )
        return found


def restore_nodes() -> list[str]:
    """Finish every stop that this machine's journal has as undone. Returns the nodes that were restored."""
    journal, restored, problems = Journal(), [], []
    with ros_node("restore") as node:
        spinner, link = Spinner(node), RosLink(node)
        for orders in journal.pending():
            journal.claim(orders.originals)
            # This node is new, and a study's own timeout need not allow for discovery.
            patient = orders.model_copy(update={"timeout": max(orders.timeout, DISCOVERY)})
            try:
                complete(spinner, recover(link, journal, patient))
                restored += list(orders.originals)
            except RigError as error:
                log.info("The original parameters are %s", orders.originals)
                problems.append(str(error))
        time.sleep(0.2 if restored else 0.0)  # for the last message to leave
    journal.release()
    if problems:
        raise RigError(f"not restored: {'; '.join(problems)}. Try again once the robot's nodes are running")
    return restored
