"""One number from signals over time. They are straight lines between their samples, but a reference steps."""

import functools
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bo_tuner.config import RmsError
from bo_tuner.core import Array, Expression, InputError, Signal, Trace
from bo_tuner.measure import step_response
from bo_tuner.measure.odometry import wrapped

LONGEST_RAMP = 0.1  # s; across a longer interval a reference holds its value
UNSTEADY = 4.0  # times the usual interval
FIRST_SAMPLE = 0.05  # s by which a reference may begin after the signal that follows it
MERGED_SIGNALS = 2  # the samples of this many set the times, so that the work grows no faster than the data
TIME = "time"  # in an expression, s since the measuring began


@dataclass(frozen=True)
class Window:
    """A trace from `start` to `end` seconds. `angles` wrap, and what is `held` stands between its messages."""

    trace: Trace
    start: float
    end: float
    angles: Collection[str] = ()
    held: Collection[str] = ()

    def reduce(self, expression: Expression, numbers: Mapping[str, float]) -> float:
        """A name in it is a signal, or else one of the `numbers`. Raises `InputError` if the samples fall short."""
        time, signals = self.aligned([name for name in expression.names if name in self.trace])
        values: dict[str, Any] = {**numbers, TIME: time - self.start, **signals}
        for name in expression.names:
            if name not in values:
                raise InputError(f"signal '{name}' has no samples")
        angles = [signals[name] for name in self.angles if name in signals]

        def wraps(*operands: Any) -> bool:
            return any(operand is angle for operand in operands for angle in angles)

        def subtract(left: Any, right: Any) -> Any:
            return wrapped(left - right) if wraps(left, right) else np.subtract(left, right)

        def of_steps(measure: Any, signal: Any, target: Any, *options: Any) -> float:
            response, level = (np.broadcast_to(each, time.shape) for each in (signal, target))
            steps = step_response.steps(time, response, level, wraps(signal, target))
            return max(measure(step, *options) for step in steps)

        functions = {name: functools.partial(_on_grid, over, time) for name, over in _OVER_TIME.items()}
        functions |= {name: functools.partial(of_steps, measure) for name, measure in step_response.MEASURES.items()}
        return float(expression.evaluate(values, functions, subtract))

    def rms_error(self, cost: RmsError, horizon: float) -> float:
        """Up to `horizon` seconds, with the error at `end` standing for the time after it."""
        names = [name for name in cost.rms_error if isinstance(name, str)]
        angles = names if any(name in self.angles for name in names) else []
        time, signals = Window(self.trace, self.start, self.end, angles).aligned(names)
        error = signals[names[0]] - (signals[names[1]] if len(names) > 1 else float(cost.rms_error[1]))
        squares = (wrapped(error) if angles else error) ** 2
        if len(time) == 1:
            return float(np.sqrt(squares[0]))
        return float(np.sqrt((_integral(time, squares) + squares[-1] * (horizon - self.end)) / (horizon - self.start)))

    def aligned(self, names: Sequence[str]) -> tuple[Array, dict[str, Array]]:
        """Common times, and each signal at them. Their order does not matter: the liveliest is the measurement."""
        signals = {name: self._up_to_end(name) for name in sorted(names)}
        gaps = {name: np.diff(signal.time) for name, signal in signals.items()}
        ranked = list(signals)
        if len(ranked) > 1:
            ranked.sort(key=lambda name: _liveliness(signals[name], gaps[name], self.end))
        lines, jumps = {}, [np.array([self.start, self.end])]
        for name in reversed(ranked):
            self._check_covered(name, signals[name], signals[ranked[-1]], is_measurement=name == ranked[-1])
            ramps = name == ranked[-1] and name not in self.held
            lines[name], before_jumps = _with_steps(signals[name], gaps[name], np.inf if ramps else LONGEST_RAMP)
            jumps += [before_jumps, np.nextafter(before_jumps, np.inf)]
        stamps = sorted((signal.time for signal in signals.values()), key=len)[-MERGED_SIGNALS:]
        if len(stamps) > 1 and np.array_equal(stamps[0], stamps[1]):
            del stamps[0]
        time = np.concatenate([*stamps, *jumps])
        time.clip(self.start, self.end, out=time).sort(kind="stable")  # which merges runs that are in order already
        time = time[np.concatenate([[True], time[1:] > time[:-1]])]
        return time, {
            name: line.values if np.array_equal(line.time, time) else line.at(time) for name, line in lines.items()
        }

    def _up_to_end(self, name: str) -> Signal:
        time, values = self.trace[name]
        count = time.searchsorted(self.end, "right")
        return Signal(time[:count], np.unwrap(values[:count]) if name in self.angles else values[:count])

    def _check_covered(self, name: str, signal: Signal, measurement: Signal, is_measurement: bool) -> None:
        inside = measurement.time[measurement.time.searchsorted(self.start) :][:1]
        if is_measurement and name not in self.held:
            if not len(inside):
                raise InputError(f"signal '{name}' has no sample between {self.start:g} and {self.end:g} s")
            return
        first = inside[0] if len(inside) and not is_measurement else self.start
        if not len(signal.time) or signal.time[0] > first + FIRST_SAMPLE:
            when = f"before {signal.time[0]:.2f} s" if len(signal.time) else "at all"
            raise InputError(f"signal '{name}' has no value {when}. Publish one before the start")


def _liveliness(signal: Signal, gaps: Array, end: float) -> tuple[bool, int, int]:
    """A measurement comes at a steady rate, and changes more often than its reference."""
    last = end - signal.time[-1:]
    longest = max(gaps.max(initial=0.0), last.max(initial=0.0))
    is_steady = len(gaps) > 1 and (longest <= LONGEST_RAMP or longest <= UNSTEADY * np.median(np.append(gaps, last)))
    return bool(is_steady), int(np.count_nonzero(signal.values[1:] != signal.values[:-1])), len(signal.time)


def _with_steps(signal: Signal, gaps: Array, longest_ramp: float) -> tuple[Signal, Array]:
    """With a sample just before each jump, and the times of those.

    It jumps where it is flat on both sides, or its samples lie far apart or at one time.
    """
    time, values = signal
    is_flat = np.concatenate([[True], values[1:] == values[:-1], [True]])
    jumps = np.flatnonzero(~is_flat[1:-1] & ((is_flat[:-2] & is_flat[2:]) | (gaps > longest_ramp) | (gaps == 0)))
    before, apart = np.nextafter(time[jumps + 1], -np.inf), gaps[jumps] > 0
    if not apart.any():
        return signal, before
    places = jumps[apart] + 1
    return Signal(np.insert(time, places, before[apart]), np.insert(values, places, values[places - 1])), before


def _on_grid(over: Any, time: Array, values: Any) -> float:
    return float(over(time, np.broadcast_to(values, time.shape)))


def _integral(time: Array, values: Array) -> float:
    gaps = np.diff(time)  # `einsum` needs no copies, and unlike `dot` no threads
    return float(np.einsum("i,i", values[1:], gaps) + np.einsum("i,i", values[:-1], gaps)) / 2


def _mean(time: Array, values: Array) -> float:
    return _integral(time, values) / (time[-1] - time[0]) if len(time) > 1 else values[0]


_OVER_TIME: dict[str, Any] = {
    "mean": _mean,
    "rms": lambda time, values: np.sqrt(_mean(time, values**2)),
    "std": lambda time, values: np.sqrt(_mean(time, (values - _mean(time, values)) ** 2)),
    "integral": _integral,
    "min": lambda time, values: values.min(),
    "max": lambda time, values: values.max(),
    "initial": lambda time, values: values[0],
    "final": lambda time, values: values[-1],
}
