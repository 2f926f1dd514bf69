"""From a trace to an outcome. Live trials, rollouts and replays all come through here."""

import functools
import math
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from bo_tuner.config import RmsError, StudyConfig
from bo_tuner.core import Expression, Fall, InputError, Outcome, Termination, Trace
from bo_tuner.measure import costs
from bo_tuner.measure.features import features
from bo_tuner.measure.formulas import formula_cost, with_own_metrics
from bo_tuner.measure.metrics import trial_metrics
from bo_tuner.measure.monitor import TARGET_SIGNALS, Monitor
from bo_tuner.measure.names import check_names
from bo_tuner.measure.odometry import Course
from bo_tuner.measure.time_series import Window
from bo_tuner.system import load_plugin

WHOLE_SHARE = 0.95  # of a trial, which a trace covers that only lacks its last samples
LEAST_SHARE_OF_DISTANCE = 0.5
SHORTEST_JUDGED_DISTANCE = 0.2  # m; a profile that asks for less is about staying put


def without_cost(config: StudyConfig) -> StudyConfig:
    """For measuring alone, which needs no code of the user's and voids nothing."""
    return config.replace(trial=config.trial.replace(cost="external", require={}))


def without_requirements(config: StudyConfig) -> StudyConfig:
    """For a simulator, which may lack a required metric. That is then left to the trials."""
    return config.replace(trial=config.trial.replace(require={}))


class CostError(InputError):
    """The trial ran, but gave no cost."""


class Scorer:
    """Measures traces by one study's `trial` section."""

    def __init__(self, config: StudyConfig) -> None:
        self.rules = config.trial
        self.config, self._label = config, config.source.label
        self._cost, self._ends_by_goal = self.rules.chosen_cost, config.ends_by_goal
        self._function: Callable[[Trace], Any] | None = None
        if self.rules.cost_function:
            self._function = load_plugin(self.rules.cost_function, config.source.folder, f"{self._label}: trial.cost")
        self._named = {name for formula in self.rules.formulas for name in formula.all_names}
        self._checked: set[frozenset[str]] = set()
        rollout_seconds = config.simulation.duration if config.simulation else None
        self._feature_window = rollout_seconds or self.rules.measured_seconds

    def check_signals(self, available: Collection[str], given: Collection[str] = ()) -> None:
        """Refuse rules that name a signal or a metric that will not be there. Metrics may also be `given`."""
        if (signals := frozenset(available)) not in self._checked:
            check_names(self.config, list(available), functools.cache(lambda: [*given, *self._built_in_names(signals)]))
            self._checked.add(signals)

    def monitor(self, signal_names: Collection[str], cut_off: float = math.inf) -> Monitor:
        return Monitor(self.rules, list(signal_names), cut_off)

    def measure(
        self,
        trace: Trace,
        *,
        end: float | None = None,
        fall: Fall | None = None,
        cut_off: float = math.inf,
        given: Mapping[str, float] = {},
    ) -> Outcome:
        """Score a trace, which covers `end` seconds (by default, up to its last sample).

        `fall` is one from outside the signals, such as the operator's stop. A rollout that is shorter than
        a trial gives its length as `cut_off`. With `cost: external` the outcome has no cost. Metrics that are `given`
        come before those of the trace.
        """
        may_lack_its_end, end = end is None, trace.end if end is None else end
        monitor = self.monitor(trace, cut_off)
        monitor.feed(trace, end)
        if monitor.ended:
            end, fall = monitor.end, monitor.fall or fall
        has_course = self.rules.steers or (self.rules.odometry and "x" not in self.rules.signals)
        course = Course.of(trace) if has_course else None
        travelled = self._along(course, trace) if course else trace
        metrics = self._built_in_metrics(travelled, monitor, end)
        start = min(self.rules.settle, end)
        if course and not fall:
            self._check_twist(course, trace, start, end)
        if course and "speed_error" in metrics and not self._ends_by_goal:
            _, sideways, turn = monitor.target_signals().values()
            metrics["speed_error"] = math.hypot(metrics["speed_error"], course.off_course(start, end, sideways, turn))
        is_whole = monitor.ended or (may_lack_its_end and not self._ends_by_goal and end >= WHOLE_SHARE * monitor.end)
        if not fall and is_whole and monitor.end < cut_off:
            aside = abs(float(np.diff(course.sideways.at([start, end]))[0])) if course else 0.0
            shortfall = self._shortfall(metrics, monitor, end, aside)
            fall = Fall(Termination.STALLED, shortfall) if shortfall else None
        return self.score(
            trace, self._with_own_metrics(trace, {**metrics, **given}, bool(fall), end) | dict(given), fall, end
        )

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
            raise CostError(f"{self._label}: trial.cost: {self._cost} gave no finite cost{self._not_finite(outcome)}")
        return outcome

    def with_targets(self, trace: Trace, end: float) -> Trace:
        """With the signals of the profile that it followed for `end` seconds."""
        monitor = self.monitor(trace)
        monitor.feed(trace, end)
        return Trace({**monitor.target_signals(), **trace})

    def _built_in_metrics(self, trace: Trace, monitor: Monitor, end: float) -> dict[str, float]:
        metrics = features(trace, self.rules, monitor.touchdowns, end, self._feature_window)
        return metrics | trial_metrics(trace, self.rules, monitor, end)

    def _built_in_names(self, signals: Collection[str]) -> list[str]:
        """Those of a made-up trial with these signals."""
        time = np.linspace(0.0, self.rules.settle + 1.0, 10)
        trace = Trace(dict.fromkeys(signals, (time, time)))
        return list(self._built_in_metrics(trace, self.monitor(trace), float(time[-1])))

    def _with_own_metrics(self, trace: Trace, metrics: dict[str, float], fell: bool, end: float) -> dict[str, float]:
        """One that the samples do not give is left out, and voids the trial only if it is judged by that."""
        if not self.rules.metrics:
            return metrics
        window, problems = self._window(trace, end), []

        def reduce(expression: Expression, numbers: Mapping[str, float]) -> float:
            try:
                return window.reduce(expression, numbers)
            except InputError as error:
                problems.append(f"{expression.text}: {error}")
                return math.nan

        metrics = {name: float(value) for name, value in with_own_metrics(self.rules, metrics, reduce).items()}
        judged = [*self.rules.require, *(self.rules.cost_formula.all_names if self.rules.cost_formula else ())]
        for name in judged if problems and not fell else ():
            if name in self.rules.metrics and math.isnan(metrics[name]):
                raise CostError(f"{self._label}: trial.metrics.{name}: {'; '.join(problems)}")
        return metrics

    def _window(self, trace: Trace, end: float) -> Window:
        rules = self.rules
        if self._named.intersection(TARGET_SIGNALS):
            trace = self.with_targets(trace, end)
        return Window(trace, min(rules.settle, end), end, rules.angles, [*rules.held, *TARGET_SIGNALS])

    def _not_finite(self, outcome: Outcome) -> str:
        formula = self.rules.cost_formula
        lacking = [name for name in (formula.names if formula else ()) if name not in (*outcome.metrics, *costs.COSTS)]
        return f", as {lacking[0]} is not finite" if lacking else ""

    def _along(self, course: Course, trace: Trace) -> Trace:
        """With `x` as the distance covered: forwards, or on the way to a goal in any direction."""
        if not self._ends_by_goal or "speed" not in trace or not len(trace["speed"].time):
            return Trace({**trace, "x": course.forward})
        time, speed = trace["speed"]
        return Trace({**trace, "x": course.travelled(), "speed": (time, np.hypot(speed, course.sideways_speed(time)))})

    def _check_twist(self, course: Course, trace: Trace, start: float, end: float) -> None:
        is_scored = "speed" in (self._cost.rms_error if isinstance(self._cost, RmsError) else self._named)
        is_scored |= ("tracking" in self.rules.built_in_costs or "speed_error" in self._named) and not self.rules.steps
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
        rules = self.rules
        if self._function is not None:
            returned = self._function(trace.between(min(rules.settle, end), end))
            return dict(returned) if isinstance(returned, Mapping) else {"cost": returned}
        if name := rules.built_in_cost:
            return {"cost": costs.built_in_cost(name, metrics, fell)}
        if fell or self._cost == "external":  # a short run's error says nothing of the trial that it failed to be
            return {}
        if isinstance(self._cost, RmsError):
            # A trial that its goal ends is scored over the whole duration too, so that arriving early cannot lose.
            horizon = max(rules.settle + rules.measured_seconds, end) if self._ends_by_goal else end
            return {"cost": Window(trace, rules.settle, end, rules.angles).rms_error(self._cost, horizon)}
        return {"cost": formula_cost(rules, metrics, self._window(trace, end).reduce)}
