"""From a trace to an outcome. Live trials, rollouts and replays all come through here."""

import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from bo_tuner.measure import costs
from bo_tuner.measure.features import features
from bo_tuner.measure.metrics import trial_metrics
from bo_tuner.measure.referee import Referee
from bo_tuner.measure.watch import signal_limits
from bo_tuner.spec.config import StudyConfig
from bo_tuner.spec.errors import InputError, suggest
from bo_tuner.spec.plugins import load_plugin
from bo_tuner.spec.scoring_section import RmsError
from bo_tuner.spec.trace import Trace
from bo_tuner.spec.trial import Outcome

LEAST_SHARE_OF_DISTANCE = 0.5
SHORTEST_JUDGED_DISTANCE = 0.2  # m; a profile that asks for less is about staying put


class CostError(InputError):
    """The trial ran, but gave no cost."""


class Scorer:
    def __init__(self, config: StudyConfig) -> None:
        self.rules = config.trial
        self._label = config.source.label
        self._cost = self.rules.chosen_cost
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
        for key, name in wanted:
            if name not in available:
                hint = "trial.odometry gives it." if name in ("height", "tilt", "speed") else suggest(name, available)
                raise InputError(f"{self._label}: trial.{key}: there is no signal '{name}'. {hint}")
        if isinstance(rules.speed, list) and any(segment.steps for segment in rules.speed) and not rules.steps:
            raise InputError(f"{self._label}: trial.speed: a profile in steps needs trial.steps.contacts")

    def referee(self, signal_names: Collection[str], cut_off: float = math.inf) -> Referee:
        return Referee(self.rules, list(signal_names), cut_off)

    def measure(self, trace: Trace, *, end: float | None = None, fall: str = "", cut_off: float = math.inf) -> Outcome:
        """Score a trace, which covers `end` seconds (by default, up to its last sample).

        `fall` is a reason from outside the signals, such as the operator's stop. A rollout that is shorter than
        a trial gives its length as `cut_off`. With `cost: external` the outcome has no cost.
        """
        if end is None:
            end = max((float(signal.time[-1]) for signal in trace.values() if len(signal.time)), default=0.0)
        referee = self.referee(trace, cut_off)
        referee.feed(trace, end)
        if referee.ended:
            end, fall = referee.end, referee.fall or fall
        travelled = _along_heading(trace) if self.rules.odometry and "x" not in self.rules.signals else trace
        metrics = features(travelled, self.rules, referee.touchdowns, end, self._feature_window)
        metrics |= trial_metrics(travelled, self.rules, referee, end)
        if not fall and referee.ended and end < cut_off:
            fall = self._shortfall(metrics, referee, end)
        return self.score(trace, metrics, fall, end)

    def score(self, trace: Trace, metrics: dict[str, float], fall: str, end: float) -> Outcome:
        """The outcome of a trial that is already measured. The built-in costs do not look at `trace`."""
        try:
            scored = self._apply_cost(trace, metrics, bool(fall), end)
        except CostError:
            if not fall:
                raise
            scored = {}
        if scored.pop("fell", False):
            fall = fall or f"{self._cost} reported a fall"
        cost = scored.pop("cost", None)
        if cost is not None and not math.isfinite(cost):
            cost = None
        if cost is None and not fall and self._cost != "external":
            raise CostError(f"{self._label}: trial.cost: {self._cost} gave no finite cost")
        metrics = {name: value for name, value in (metrics | scored).items() if math.isfinite(value)}
        return Outcome(cost, bool(fall), metrics, fall)

    def _shortfall(self, metrics: Mapping[str, float], referee: Referee, end: float) -> str:
        """Marching on the spot, or too slowly to finish, must not score as a walk."""
        if not referee.profile_finished:
            return f"stalled: took only {metrics['steps']:.0f} of the profile's steps in {end:g} s"
        asked = referee.target_distance(end)
        covered = metrics.get("distance", asked)
        if abs(asked) >= SHORTEST_JUDGED_DISTANCE and covered / asked < LEAST_SHARE_OF_DISTANCE:
            return f"stalled: covered {covered:.2f} of {asked:.2f} m"
        return ""

    def _apply_cost(self, trace: Trace, metrics: Mapping[str, float], fell: bool, end: float) -> dict[str, float]:
        try:
            if isinstance(self._cost, RmsError):
                # A short run's error says nothing of the trial that it failed to be.
                return {} if fell else {"cost": costs.rms_error(self._cost, trace, self.rules.settle, end)}
            if self._function is not None:
                returned = self._function(trace.between(min(self.rules.settle, end), end))
                named = returned if isinstance(returned, Mapping) else {"cost": returned}
                return {str(name): float(value) for name, value in named.items() if value is not None}
            return {"cost": costs.COSTS[self._cost](metrics, fell)} if self._cost in costs.COSTS else {}
        except Exception as error:  # a user's function may raise anything
            cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise CostError(f"{self._label}: trial.cost: {self._cost} failed: {cause}") from error


def _along_heading(trace: Trace) -> Trace:
    """With `x` as the distance covered forwards, since a robot need not face along its odometry's x axis."""
    if not all(name in trace and len(trace[name].time) for name in ("x", "y", "heading")):
        return trace
    time, x = trace["x"]
    y, heading = trace["y"].at(time), trace["heading"].at(time)[1:]
    forwards = np.diff(x) * np.cos(heading) + np.diff(y) * np.sin(heading)
    return Trace({**trace, "x": (time, np.concatenate(([0.0], np.cumsum(forwards))))})
