"""What our topics carry, apart from any ROS library, so that nodes and bag readers share one codec.

A `Status` is a `diagnostic_msgs/DiagnosticStatus`. Values are JSON, which keeps every number exact.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import Array, InputError, Outcome, Parameters, Prediction, Trace, Trial

WIRE_FORMAT = 2  # 1 has no `termination` in a result
OK, WARN, ERROR = 0, 1, 2

STOP_PATIENCE = 0.5  # s that a stop may go unanswered before the operator is told this:
USE_HARDWARE_STOP = "Use the hardware stop if the robot moves."

State = Literal[
    "awaiting a proposal",
    "awaiting the operator",
    "applying",
    "running",
    "stopping",
    "awaiting a cost",
    "reporting",
    "finished",
]
Action = Literal["start", "stop", "discard", "skip", "fall", "cost"]


class Status(NamedTuple):
    """`hardware_id` is the study's UUID."""

    hardware_id: str
    name: str
    values: dict[str, Any]
    level: int = OK
    message: str = ""

    def pairs(self) -> list[tuple[str, str]]:
        return [(key, json.dumps(value)) for key, value in self.values.items()]


def read_statuses(array: Any) -> list[Status]:
    """The statuses in a `DiagnosticArray` from rclpy, whose level is a byte, or from a bag."""
    return [
        Status(
            status.hardware_id,
            status.name,
            {pair.key: json.loads(pair.value) for pair in status.values},
            status.level[0] if isinstance(status.level, bytes) else int(status.level),
            status.message,
        )
        for status in array.status
    ]


def encode_study(uuid: str, config: StudyConfig) -> str:
    return json.dumps({"format": WIRE_FORMAT, "uuid": uuid, "study": config.model_dump(mode="json")})


def decode_study(text: str) -> tuple[str, StudyConfig]:
    content = json.loads(text)
    if content["format"] > WIRE_FORMAT:
        raise InputError(
            f"this study has message format {content['format']}, and this bo_tuner reads up to "
            f"{WIRE_FORMAT}: upgrade it"
        )
    return content["uuid"], StudyConfig.model_validate(content["study"])


def encode_proposal(uuid: str, trial: Trial) -> list[Status]:
    details = {"seed": trial.seed, "origin": trial.origin, "condition": trial.condition}
    prediction = asdict(trial.prediction) if trial.prediction else {}
    return [
        Status(uuid, str(trial.id), trial.parameters),
        Status(uuid, "details", details),
        Status(uuid, "prediction", prediction),
    ]


def decode_proposal(statuses: Sequence[Status]) -> tuple[str, Trial]:
    proposal, details, prediction = statuses
    expected = Prediction(**prediction.values) if prediction.values else None
    return proposal.hardware_id, Trial(int(proposal.name), proposal.values, prediction=expected, **details.values)


@dataclass(frozen=True)
class Result:
    """How a trial ended. With no outcome it is void, and `reason` says why."""

    uuid: str
    trial_id: int
    outcome: Outcome | None
    reason: str = ""
    retry: bool = True  # whether a void trial's parameters come again
    discarded: bool = False  # the operator's word, which overrules a stored outcome
    first_stamp: int = 0  # ns: the message stamp that is second 0 of the trace
    last_stamp: int = 0
    applied: dict[str, Parameters] = field(default_factory=dict)  # by node: what it was given, arrays whole


def encode_result(result: Result) -> list[Status]:
    outcome = result.outcome
    values: dict[str, Any] = dict(outcome.metrics) if outcome else {}
    if outcome and outcome.cost is not None:
        values["cost"] = outcome.cost
    values |= {"first_stamp": result.first_stamp, "last_stamp": result.last_stamp}
    level = ERROR if outcome is None else WARN if outcome.fell else OK
    details: dict[str, Any] = {"retry": result.retry, "discarded": result.discarded, "applied": result.applied}
    details["termination"] = outcome and outcome.termination
    return [
        Status(result.uuid, str(result.trial_id), values, level, outcome.reason if outcome else result.reason),
        Status(result.uuid, "details", details),
    ]


def decode_result(statuses: Sequence[Status]) -> Result:
    """Only the first status is needed, so a user's own trial manager can report with the documented one."""
    head, *rest = statuses
    metrics = dict(head.values)
    details = {name: metrics.pop(name, 0) for name in ("first_stamp", "last_stamp")}
    details |= rest[0].values if rest else {}
    termination = details.pop("termination", None)
    if head.level == ERROR:
        return Result(head.hardware_id, int(head.name), None, head.message, **details)
    record = {"cost": metrics.pop("cost", None), "metrics": metrics, "reason": head.message}
    outcome = Outcome.from_record(record | {"termination": termination, "fell": head.level == WARN})
    return Result(head.hardware_id, int(head.name), outcome, **details)


@dataclass(frozen=True)
class ManagerStatus:
    """The `status` topic, which is also the trial manager's heartbeat."""

    uuid: str
    state: State
    awaiting: str  # a sentence for the operator
    trial_id: int | None = None  # the trial that is waiting or under way
    last_id: int | None = None  # the last trial that ended
    actions: tuple[Action, ...] = ()  # what the operator can do now
    seconds: float = 0.0  # into the running trial
    target_speed: float = 0.0
    problem: bool = False  # whether `awaiting` names something to mend


def encode_status(status: ManagerStatus) -> list[Status]:
    values = {key: value for key, value in asdict(status).items() if key not in ("uuid", "problem")}
    return [Status(status.uuid, "trial_manager", values, WARN if status.problem else OK, status.state)]


def decode_status(statuses: Sequence[Status]) -> ManagerStatus:
    head = statuses[0]
    values: dict[str, Any] = head.values | {"actions": tuple(head.values["actions"])}
    return ManagerStatus(head.hardware_id, problem=head.level != OK, **values)


@dataclass(frozen=True)
class Progress:
    """The `progress` topic, as JSON: the optimizer's word on what the store holds."""

    uuid: str
    remaining: int
    open_ids: list[int]
    answered: int | None = None  # the trial of the result that this answers
    is_void: bool = False  # whether the store has that trial as void
    superseded: list[int] = field(default_factory=list)  # open trials that are to be put off, unless they have begun
    activity: str = ""  # how far the fit for the next proposal has come


def encode_trace(chunk: Trace) -> tuple[list[tuple[str, int]], Array]:
    """The `trace` topic is a `Float64MultiArray` whose `layout.data_offset` is the trial's id.

    It has a (label, size) dimension per signal. Its data is each signal's stamps, then its values.
    """
    layout = [(name, len(signal.time)) for name, signal in chunk.items()]
    return layout, np.concatenate([part for signal in chunk.values() for part in signal] or [np.empty(0)])


def decode_trace(layout: Iterable[tuple[str, int]], data: Any) -> Trace:
    numbers, start, signals = np.asarray(data, dtype=float), 0, {}
    for name, size in layout:
        signals[name] = (numbers[start : start + size], numbers[start + size : start + 2 * size])
        start += 2 * size
    return Trace(signals)
