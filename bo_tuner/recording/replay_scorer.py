"""Scores a recorded trial again, by its own rules or by others, and says so where the record cannot tell."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import SECOND, Fall, InputError, Outcome, Termination, Trace
from bo_tuner.measure.messages import readers_by_topic
from bo_tuner.measure.monitor import Monitor, missed_goal
from bo_tuner.measure.names import RIG_METRICS
from bo_tuner.measure.scorer import CostError, Scorer, without_cost
from bo_tuner.recording.raw_signals import SUSPICIOUS_GAP, UnknownError, raw_signals
from bo_tuner.recording.recorded_trials import RecordedTrial
from bo_tuner.recording.topics import Topics

ROUNDING = 1e-9  # s; a result gives the trial's length in whole nanoseconds


class ReplayScorer:
    """`recorded` is the study as it ran, and `config` has the rules to score by."""

    def __init__(self, recorded: StudyConfig, config: StudyConfig) -> None:
        _refuse_other_target(recorded, config)
        self._recorded, self._config = recorded, config
        self._scorer = Scorer(config)
        # Without its cost function, which need not be on this machine.
        self._recorded_scorer = Scorer(without_cost(recorded))
        self._has_goal = recorded.ends_by_goal
        self._signals, before = _sources(config), _sources(recorded)
        self._new_signals = [name for name, source in self._signals.items() if source != before.get(name)]
        self._dropped_signals = [name for name in before if name not in self._signals or name in self._new_signals]

    def outcome(self, trial: RecordedTrial, called_fall: Fall | None = None) -> Outcome:
        """Of a trial that is not void. `called_fall` is the operator's later word. Raises `UnknownError`."""
        live = trial.result.outcome if trial.result else None
        if trial.result and live and not trial.result.first_stamp:
            return self._unmeasured(live)
        trace, end = self._whole_trace(trial)
        fall = self._outside_fall(trace, end, live) if live else None
        ended_from_outside = not _followed(self._recorded_scorer, trace, end).ended
        if not ended_from_outside and not (fall and fall.termination is Termination.GOAL_MISSED):
            called_fall = called_fall or fall
        trace = self._with_new_signals(trial, trace)
        # Nobody knows when a trial that was called a fall afterwards went wrong, so no rule can undo that.
        fall = called_fall or self._fall_within_rules(trace, end, fall, ended_from_outside)
        return self._scored(trace, end, fall, live, RIG_METRICS)

    def signals(self, trial: RecordedTrial) -> Trace:
        """Those that `outcome` measures."""
        trace, end = self._whole_trace(trial)
        return self._with_new_signals(trial, trace).between(0.0, end)

    def of_trace(self, trace: Trace, live: Outcome | None, called_fall: Fall | None = None) -> Outcome:
        """Of a trial that was told with its trace, or simulated. Features that came with it stay."""
        if self._new_signals:
            raise UnknownError(f"it has no bag from which to read {self._new_signals[0]}")
        told = live.metrics.keys() - self._recorded_scorer.measure(trace).metrics.keys() if live else set()
        self._scorer.check_signals(trace, told)
        if (
            _followed(self._recorded_scorer, trace, trace.end).ended
            and not _followed(self._scorer, trace, trace.end).ended
        ):
            raise UnknownError(f"it was ended at {trace.end:.2f} s, and by these rules it would have gone on")
        fall = called_fall or (live.fall if live and live.termination is Termination.CALLED else None)
        return self._scored(trace, None, fall, live, () if self._recorded.trial.cost_function else told)

    def _scored(
        self, trace: Trace, end: float | None, fall: Fall | None, live: Outcome | None, kept: Collection[str]
    ) -> Outcome:
        given = {name: value for name, value in live.metrics.items() if name in kept} if live else {}
        outcome = _measured(self._scorer, trace, end, fall, given)
        if self._config.trial.chosen_cost == "external":
            outcome = replace(outcome, cost=self._given_cost(live, outcome))
        return outcome

    def _whole_trace(self, trial: RecordedTrial) -> tuple[Trace, float]:
        """The samples that were scored live or, if some of those are missing, the robot's own. Also their length."""
        trace = trial.trace()
        if trace or not (self._recorded.backend.runs_policy or _sources(self._recorded)):
            try:
                return trace, self._end(trial, trace)
            except UnknownError:
                if trial.result is None:
                    raise
        trace = raw_signals(trial, Topics(self._recorded, trial.namespace))
        return trace, self._end(trial, trace)

    def _unmeasured(self, live: Outcome) -> Outcome:
        if live.termination is Termination.LIMIT_BEFORE_START and self._config.trial.fall != self._recorded.trial.fall:
            raise UnknownError(f"it was stopped before it was measured: {live.reason}")
        return live

    def _end(self, trial: RecordedTrial, trace: Trace) -> float:
        """How many seconds of it ran, once it is clear that the bag has them all."""
        times = np.unique(np.concatenate([[0.0], *(signal.time for signal in trace.values())]))
        end = (trial.result.last_stamp - trial.result.first_stamp) / SECOND if trial.result else float(times[-1])
        monitor = _followed(self._recorded_scorer, trace, end)
        if trial.result is None and not monitor.ended:
            raise UnknownError(f"the bag ends {end:.2f} s into the trial")
        gaps = np.diff(times[times < end], append=end)
        if trace and len(gaps) and gaps.max() > SUSPICIOUS_GAP + 2 * np.median(gaps):
            self._check_gap(trial, trace, end, float(gaps.max()))
        return monitor.end if monitor.ended and trial.result is None else end

    def _check_gap(self, trial: RecordedTrial, trace: Trace, end: float, gap: float) -> None:
        """A gap that the live trial had too is harmless. Then the samples give what was measured live."""
        live = trial.result.outcome if trial.result else None
        if live:
            try:
                scorer = Scorer(self._recorded)
            except InputError:
                scorer = self._recorded_scorer
            again = _measured(scorer, trace, end, self._outside_fall(trace, end, live))
            pairs = [(again.cost, live.cost), *((again.metrics.get(name), v) for name, v in live.metrics.items())]
            if all(a is None or b is None or math.isclose(a, b, rel_tol=1e-6, abs_tol=1e-9) for a, b in pairs):
                return
        raise UnknownError(f"the bag lacks {gap:.2f} s of its samples")

    def _outside_fall(self, trace: Trace, end: float, live: Outcome) -> Fall | None:
        """Its fall, if that was not by the rules: a stop, say."""
        if (
            not live.fell
            or live.termination is Termination.REPORTED
            or _followed(self._recorded_scorer, trace, end).fall
        ):
            return None
        return None if _measured(self._recorded_scorer, trace, end, None).termination is live.termination else live.fall

    def _with_new_signals(self, trial: RecordedTrial, trace: Trace) -> Trace:
        kept = {name: signal for name, signal in trace.items() if name not in self._dropped_signals}
        if self._new_signals:
            kept |= raw_signals(trial, Topics(self._config, trial.namespace), self._new_signals)
        if kept and self._config.trial != self._recorded.trial:
            self._scorer.check_signals([*kept, *self._signals])
        return Trace(kept)

    def _fall_within_rules(self, trace: Trace, end: float, fall: Fall | None, ended_from_outside: bool) -> Fall | None:
        """What is left of an outside fall, once the new rules have said when the trial ends."""
        monitor = _followed(self._scorer, trace, end)
        if not monitor.ended and not (ended_from_outside and (fall or self._has_goal)):
            raise UnknownError(f"it was ended at {end:.2f} s, and by these rules it would have gone on")
        if monitor.ended and monitor.end < end - ROUNDING:
            return missed_goal(monitor.end) if self._has_goal else None
        return fall

    def _given_cost(self, live: Outcome | None, outcome: Outcome) -> float | None:
        """It stands only for the very stretch and verdict that it was given for."""
        if live and self._recorded.trial.chosen_cost == "external" and live.fell == outcome.fell:
            before, after = self._recorded.trial, self._config.trial
            if (before.settle, before.measured_seconds) == (after.settle, after.measured_seconds):
                return live.cost
        if outcome.fell:
            return None
        raise UnknownError("the cost is external, and the bag has none for it")


def _followed(scorer: Scorer, trace: Trace, end: float) -> Monitor:
    monitor = scorer.monitor(trace)
    monitor.feed(trace, end + ROUNDING)
    return monitor


def _measured(
    scorer: Scorer, trace: Trace, end: float | None, fall: Fall | None, given: Mapping[str, float] = {}
) -> Outcome:
    if end is not None and (monitor := _followed(scorer, trace, end)).ended:
        end = monitor.end
    try:
        return scorer.measure(trace, end=end, fall=fall, given=given)
    except CostError as error:
        raise UnknownError(str(error)) from None


def _sources(config: StudyConfig) -> dict[str, object]:
    """For each signal that is not a shipped robot's, what defines it."""
    try:
        by_topic = readers_by_topic(config.trial)
    except InputError as error:
        raise InputError(f"{config.source.label}: trial.signals: {error}") from None
    return {name: config.trial.signals.get(name, topic) for topic, readers in by_topic.items() for name in readers}


def _refuse_other_target(recorded: StudyConfig, config: StudyConfig) -> None:
    before, after, label = recorded.trial, config.trial, config.source.label
    if not (recorded.backend.runs_policy or before.target) or before.speed is None:
        return
    if after.speed != before.speed:
        raise InputError(f"{label}: trial.speed: the robot followed the recorded target, and cannot be held to another")
    if isinstance(before.speed, list) and after.settle != before.settle:
        raise InputError(f"{label}: trial.settle: this would shift the speed profile that the robot followed")
