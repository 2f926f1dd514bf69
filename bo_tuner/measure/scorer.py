"""From a trace to an outcome. Live trials, rollouts and replays all come through here."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from bo_tuner.config import RmsError, StudyConfig
from bo_tuner.core import Fall, InputError, Outcome, Termination, Trace, suggest
from bo_tuner.measure import costs
from bo_tuner.measure.features import features
from bo_tuner.measure.metrics import trial_metrics
from bo_tuner.measure.monitor import Monitor
from bo_tuner.measure.monitor_state import signal_limits
from bo_tuner.measure.odometry import Course
from bo_tuner.measure.rms_error import rms_error
from bo_tuner.system import load_plugin

LEAST_SHARE_OF_DISTANCE = 0.5
SHORTEST_JUDGED_DISTANCE = 0.2  # m; a profile that asks for less is about staying put


class CostError(InputError):
    """The trial ran, but gave no cost."""


class Scorer:
    """Measures traces by one study's `trial` section."""

    def __init__(self, config: StudyConfig) -> None:
        self.rules = config.trial
        self._label = config.source.label
        self._cost, self._ends_by_goal = self.rules.chosen_cost, config.ends_by_goal
        self._function: Callable[[Trace], Any] | None = None
        if isinstance(self._cost, str) and ":" in self._cost:
            self._function = load_plugin(self._cost, config.source.folder, f"{self._label}: trial.cost")
        rollout_seconds = config.simulation.duration if config.simulation else None
        self._feature_window = rollout_seconds or self.rules.measured_seconds

    def check_signals(self, available: Collection[str]) -> None:
        """Refuse rules that name a signal that will not be there."""
        rules = self.rules
        wanted = [("fall", name) for name in signal_limits(rules)]
        wanted += [("steps.contacts", name) for name in (rules.steps.contacts if rules.steps else ())]
        if isinstance(self._cost, RmsError):
            wanted += [("cost.rms_error", name) for name in self._cost.rms_error if isinstance(name, str)]
        else:
            wanted += [(f"cost: {self._cost}", name) for name in costs.SIGNALS_NEEDED.get(self._cost, ())]
            if self._cost in costs.COSTS and rules.speed is None:
                raise InputError(f"{self._label}: trial.cost: {self._cost} needs a target, trial.speed")
            if self._cost == "smooth" and self._ends_by_goal:
                cause = "smooth rewards a long trial, so a quick way to the goal would lose. Use tracking"
                raise InputError(f"{self._label}: trial.cost: {cause}")
        for key, name in wanted:
            if name not in available:
                hint = "trial.odometry gives it." if name in ("height", "tilt", "speed") else suggest(name, available)
                raise InputError(f"{self._label}: trial.{key}: there is no signal '{name}'. {hint}")
        if isinstance(rules.speed, list) and any(segment.steps for segment in rules.speed) and not rules.steps:
            raise InputError(f"{self._label}: trial.speed: a profile in steps needs trial.steps.contacts")

    def monitor(self, signal_names: Collection[str], cut_off: float = math.inf) -> Monitor:
        return Monitor(self.rules, list(signal_names), cut_off)

    def measure(
        self, trace: Trace, *, end: float | None = None, fall: Fall | None = None, cut_off: float = math.inf
    ) -> Outcome:
        """Score a trace, which covers `end` seconds (by default, up to its last sample).

        `fall` is one from outside the signals, such as the operator's stop. A rollout that is shorter than
        a trial gives its length as `cut_off`. With `cost: external` the outcome has no cost.
        """
        if end is None:
            end = max((float(signal.time[-1]) for signal in trace.values() if len(signal.time)), default=0.0)
        monitor = self.monitor(trace, cut_off)
        monitor.feed(trace, end)
        if monitor.ended:
            end, fall = monitor.end, monitor.fall or fall
        course = Course.of(trace) if self.rules.odometry and "x" not in self.rules.signals else None
        travelled = self._along(course, trace) if course else trace
        metrics = features(travelled, self.rules, monitor.touchdowns, end, self._feature_window)
        metrics |= trial_metrics(travelled, self.rules, monitor, end)
        start = min(self.rules.settle, end)
        if course and not fall:
            self._check_twist(course, trace, start, end)
        if course and "speed_error" in metrics and not self._ends_by_goal:
            metrics["speed_error"] = math.hypot(metrics["speed_error"], course.off_course(start, end))
        if not fall and monitor.ended and end < cut_off:
            aside = abs(float(np.diff(course.sideways.at([start, end]))[0])) if course else 0.0
            shortfall = self._shortfall(metrics, monitor, end, aside)
            fall = Fall(Termination.STALLED, shortfall) if shortfall else None
        return self.score(trace, metrics, fall, end)

    def score(self, trace: Trace, metrics: dict[str, float], fall: Fall | None, end: float) -> Outcome:
        """The outcome of a trial that is already measured. The built-in costs do not look at `trace`."""
        try:
            named = self._apply_cost(trace, metrics, bool(fall), end)
            cost, fell = named.pop("cost", None), bool(named.pop("fell", False) or fall)
            reported = Fall(Termination.REPORTED, f"{self._cost} reported a fall")
            outcome = Outcome.checked(cost, fell, metrics | named, fall or reported)
        except Exception as error:  # a user's function may raise anything
            if fall:
                return Outcome.checked(None, True, metrics, fall)
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise CostError(f"{self._label}: trial.cost: {self._cost} failed: {cause}") from error
        if outcome.cost is None and not outcome.fell and self._cost != "external":
            raise CostError(f"{self._label}: trial.cost: {self._cost} gave no finite cost")
        return outcome

    def _along(self, course: Course, trace: Trace) -> Trace:
        """With `x` as the distance covered: forwards, or on the way to a goal in any direction."""
        if not self._ends_by_goal or "speed" not in trace or not len(trace["speed"].time):
            return Trace({**trace, "x": course.forward})
        time, speed = trace["speed"]
        return Trace({**trace, "x": course.travelled(), "speed": (time, np.hypot(speed, course.sideways_speed(time)))})

    def _check_twist(self, course: Course, trace: Trace, start: float, end: float) -> None:
        if isinstance(self._cost, RmsError):
            is_scored = "speed" in self._cost.rms_error
        else:
            is_scored = self._cost == "tracking" and not self.rules.steps
        is_twist = "speed" in trace and "speed" not in self.rules.signals
        if is_scored and is_twist and (problem := course.twist_problem(trace["speed"], start, end)):
            raise CostError(f"{self._label}: trial.odometry: {problem}. Mend it, or name trial.signals.speed")

    def _shortfall(self, metrics: Mapping[str, float], monitor: Monitor, end: float, aside: float) -> str:
        """Marching on the spot, or too slowly to finish, must not score as a success. Going `aside` is only poor."""
        if not monitor.profile_finished:
            return f"stalled: took only {metrics['steps']:.0f} of the profile's steps in {end:g} s"
        asked = monitor.target_distance(end)
        covered = metrics.get("distance", asked)
        if (
            abs(asked) >= SHORTEST_JUDGED_DISTANCE
            and max(covered / asked, aside / abs(asked)) < LEAST_SHARE_OF_DISTANCE
        ):
            return f"stalled: covered {covered:.2f} of {asked:.2f} m"
        return ""

    def _apply_cost(self, trace: Trace, metrics: Mapping[str, float], fell: bool, end: float) -> dict[str, Any]:
        if isinstance(self._cost, RmsError):
            # A short run's error says nothing of the trial that it failed to be.
            return {} if fell else {"cost": self._rms_error(self._cost, trace, end)}
        if self._function is not None:
            returned = self._function(trace.between(min(self.rules.settle, end), end))
            return dict(returned) if isinstance(returned, Mapping) else {"cost": returned}
        return {"cost": costs.built_in_cost(self._cost, metrics, fell)} if self._cost in costs.COSTS else {}

    def _rms_error(self, cost: RmsError, trace: Trace, end: float) -> float:
        """A trial that its goal ends is scored over the whole duration too, so that arriving early cannot lose."""
        rules = self.rules
        horizon = max(rules.settle + rules.measured_seconds, end) if self._ends_by_goal else end
        return rms_error(cost, trace, rules.settle, end, horizon, rules.angles)
