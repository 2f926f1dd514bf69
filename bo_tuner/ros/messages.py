"""Our topics' content as ROS messages."""

import array
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import Parameter as ParameterMessage
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import Parameter, parameter_value_to_python
from std_msgs.msg import Float64MultiArray, MultiArrayDimension
from std_srvs.srv import Trigger

from bo_tuner.core import Trace
from bo_tuner.protocol import wire

Answer = tuple[bool, str]


def stamp(nanoseconds: int) -> Time:
    return Time(sec=nanoseconds // 1_000_000_000, nanosec=nanoseconds % 1_000_000_000)


def nanoseconds(moment: Time) -> int:
    return int(moment.sec * 1_000_000_000 + moment.nanosec)


def diagnostic_array(statuses: Sequence[wire.Status]) -> DiagnosticArray:
    message = DiagnosticArray()
    message.header.stamp = stamp(time.time_ns())
    message.status = [
        DiagnosticStatus(
            level=bytes([status.level]),
            name=status.name,
            message=status.message,
            hardware_id=status.hardware_id,
            values=[KeyValue(key=key, value=value) for key, value in status.pairs()],
        )
        for status in statuses
    ]
    return message


def trace_message(trial_id: int, chunk: Trace) -> Float64MultiArray:
    layout, data = wire.encode_trace(chunk)
    message = Float64MultiArray(data=array.array("d", data.tobytes()))
    message.layout.dim = [MultiArrayDimension(label=label, size=size) for label, size in layout]
    message.layout.data_offset = trial_id
    return message


def parameter_messages(values: Mapping[str, Any]) -> list[ParameterMessage]:
    return [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]


def named_request(**fields: Any) -> SetParametersAtomically.Request:
    """A request for `command` or `note`. Of the standard services, this one carries named, typed fields."""
    given = {name: value for name, value in fields.items() if value is not None}
    return SetParametersAtomically.Request(parameters=parameter_messages(given))


def serve_named(node: Node, name: str, handle: Callable[[dict[str, Any]], Answer]) -> None:
    def answer(request: SetParametersAtomically.Request, response: SetParametersAtomically.Response) -> Any:
        fields = {field.name: parameter_value_to_python(field.value) for field in request.parameters}
        try:
            response.result.successful, response.result.reason = handle(fields)
        except (KeyError, TypeError, ValueError) as error:
            response.result.reason = f"the field {error} is missing" if isinstance(error, KeyError) else str(error)
        return response

    node.create_service(SetParametersAtomically, name, answer)


def serve_trigger(node: Node, name: str, handle: Callable[[], Answer]) -> None:
    def answer(request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        response.success, response.message = handle()
        return response

    node.create_service(Trigger, name, answer)
