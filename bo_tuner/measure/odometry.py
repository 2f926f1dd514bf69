"""A robot's course over the ground, from the signals of `trial.odometry`."""

import itertools
import math
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from bo_tuner.core import Array, Signal, Trace

Angle = TypeVar("Angle", float, Array)

WINDOW = 0.5  # s over which a pose gives a velocity, so that noise and a gait's sway average out
TURN_RADIUS = 1.0  # m; turning at 1 rad/s is as far off as a speed error of 1 m/s
MOST_JUMPS = 3
JUMP_RATIO = 5.0  # a jump is this much faster than all other motion, and than a crawl
CRAWL = 0.1  # m/s or rad/s
SMALLEST_JUMP = 0.03  # m or rad
TWIST_TOLERANCE = 0.2  # of the speed
LEAST_DISAGREEMENT = 0.05  # m/s


@dataclass(frozen=True)
class Course:
    """Sums from the first sample on, by the robot's own axes, with any jump of the pose left out."""

    forward: Signal  # m
    sideways: Signal  # m
    turned: Signal  # rad
    along_x: Signal  # m, by the odometry's x axis

    @classmethod
    def of(cls, trace: Trace) -> "Course | None":
        if not all(name in trace and len(trace[name].time) for name in ("x", "y", "heading")):
            return None
        time, x = trace["x"]
        heading = Signal(trace["heading"].time, np.unwrap(trace["heading"].values)).at(time)
        dx, dy, seconds = np.diff(x), np.diff(trace["y"].at(time)), np.diff(time)
        cosine, sine = np.cos((heading[1:] + heading[:-1]) / 2), np.sin((heading[1:] + heading[:-1]) / 2)
        steps = np.array([dx * cosine + dy * sine, dy * cosine - dx * sine, wrapped(np.diff(heading)), dx])
        jumps = _jumps(np.hypot(dx, dy), seconds) | _jumps(np.abs(steps[2]), seconds)
        if jumps.any():  # the odometry was zeroed, or localisation corrected it
            steps[:, jumps] = [np.interp(time[1:][jumps], time[1:][~jumps], step[~jumps]) for step in steps]
        return cls(*(Signal(time, np.concatenate(([0.0], np.cumsum(step)))) for step in steps))

    def travelled(self) -> Signal:
        """The length of the path, whichever way the robot faces, m."""
        time = self.forward.time
        edges = _edges(time[0], time[-1])
        lengths = np.hypot(np.diff(self.forward.at(edges)), np.diff(self.sideways.at(edges)))
        beyond_forward = np.concatenate(([0.0], np.cumsum(lengths - np.diff(self.forward.at(edges)))))
        return Signal(time, self.forward.values + np.interp(time, edges, beyond_forward))

    def sideways_speed(self, times: Array) -> Array:
        edges = _edges(times[0], times[-1])
        return _rates(self.sideways, edges)[np.minimum(edges.searchsorted(times, "right"), len(edges) - 1) - 1]

    def off_course(self, start: float, end: float, sideways: Signal, turn: Signal) -> float:
        """The RMS error of the sideways speed and of the turning, m/s. The two targets hold between their samples."""
        changes = turn.time[1:][(np.diff(sideways.values) != 0) | (np.diff(turn.values) != 0)]
        first, *_, last = self._edges_within(start, end)
        squares = 0.0
        # No window spans a change, where errors to both sides would cancel.
        for begin, until in itertools.pairwise([first, *changes[(changes > first) & (changes < last)], last]):
            edges, leg = _edges(begin, until), turn.time.searchsorted(begin, "right") - 1
            aside = _rates(self.sideways, edges) - sideways.values[leg]
            turning = TURN_RADIUS * (_rates(self.turned, edges) - turn.values[leg])
            squares += np.dot(aside**2 + turning**2, np.diff(edges))
        return math.sqrt(squares / (last - first))

    def twist_problem(self, speed: Signal, start: float, end: float) -> str:
        """Why the reported forward speed cannot be that of this course. Empty if it can."""
        edges = self._edges_within(start, end)
        if edges[-1] - edges[0] < WINDOW or len(speed.time) < 2:
            return ""
        steps = (speed.values[1:] + speed.values[:-1]) / 2 * np.diff(speed.time)
        reported = _rates(Signal(speed.time, np.concatenate(([0.0], np.cumsum(steps)))), edges)
        forward = _rates(self.forward, edges)
        error, scale = _rms(reported - forward), max(_rms(forward), _rms(reported))
        if error > max(0.02 * scale, 0.01, 5 * _rms(reported - _rates(self.along_x, edges))) and reported.any():
            return "the odometry's twist is in the world's frame, and must be in the robot's"
        if error > max(TWIST_TOLERANCE * scale, LEAST_DISAGREEMENT):
            return f"the odometry's twist says {reported.mean():.2f} m/s, and its pose {forward.mean():.2f} m/s"
        return ""

    def _edges_within(self, start: float, end: float) -> Array:
        time = self.forward.time
        return _edges(max(start, time[0]), min(end, time[-1]))


def _jumps(sizes: Array, seconds: Array) -> np.ndarray:
    if len(sizes) <= 2 * MOST_JUMPS:
        return np.zeros(len(sizes), bool)
    rates = sizes / np.maximum(seconds, max(np.median(seconds), 1e-9))
    return (sizes > SMALLEST_JUMP) & (rates > JUMP_RATIO * max(np.sort(rates)[-MOST_JUMPS - 1], CRAWL))


def _edges(start: float, end: float) -> Array:
    return np.linspace(start, max(end, start + 1e-9), max(round((end - start) / WINDOW), 1) + 1)


def _rates(signal: Signal, edges: Array) -> Array:
    return np.diff(signal.at(edges)) / np.diff(edges)


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))


def wrapped(angle: Angle) -> Angle:
    """The same direction, in rad from -pi to pi."""
    return (angle + math.pi) % math.tau - math.pi
