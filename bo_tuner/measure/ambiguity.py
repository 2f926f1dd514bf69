"""What the network hid of a live trial. Its outcome stands only if every trace that fits the evidence agrees."""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bo_tuner.core import Array, Indices, Objective, Outcome, Signal, Trace
from bo_tuner.measure.scorer import CostError

COST_TOLERANCE = 0.02
REST = 0.5  # s before a moment that show how a signal varies at rest
LEAST_MOTION = 0.01  # of a signal's range
SMOOTH_INTERVALS = 4
NOISE_MULTIPLE = 3.0  # of a typical second difference, which smooth motion hardly adds to

Span = tuple[float, float]  # s


@dataclass(frozen=True)
class Ambiguity:
    """The evidence. Times are in seconds from the trial's second 0."""

    lead_in: Trace  # the samples before second 0
    gaps: Mapping[str, Sequence[Span]]  # by signal, the spans whose samples were filled in
    ours: Collection[str]  # signals that we published, and whose times are known
    early_spans: Sequence[Span]  # in which the robot may have set off ahead of second 0
    late_start: float  # s by which it may have got its start late
    late_target: float  # and any target speed
    may_be_lost: str  # a topic on which its start may never have come

    def refute(
        self, trace: Trace, end: float, outcome: Outcome, measure: Callable[[Trace], Outcome], objective: Objective
    ) -> None:
        """Raise `CostError` if such a trace has another verdict, or if together they move the cost by over 2%."""
        if outcome.cost is None and (outcome.fell or not objective.requirements):
            return
        whole = Trace.join([self.lead_in, trace])
        if self.may_be_lost and self._onset(whole, (0.0, np.inf)) is None:
            raise CostError(f"nothing moved, and the message on {self.may_be_lost} may have been lost")
        changes: dict[str, float] = {}
        for cause, other in self._alternatives(whole, end):
            found = measure(other.between(0.0, np.inf))
            if found.fell != outcome.fell:
                raise CostError(f"{cause}, so it is not known whether it fell")
            for name in {*objective.unmet(found)} ^ {*objective.unmet(outcome)} if not outcome.fell else ():
                readings = (each.metrics.get(name, math.nan) for each in (found, outcome))
                if not math.isclose(*readings, rel_tol=COST_TOLERANCE):
                    raise CostError(f"{cause}, so it is not known whether it kept the requirement on {name}")
            changes[cause] = max(changes.get(cause, 0.0), abs((found.cost or 0.0) - (outcome.cost or 0.0)))
        if not outcome.fell and (change := sum(changes.values())) > COST_TOLERANCE * abs(outcome.cost or 0.0):
            cause = max(changes, key=changes.__getitem__)
            raise CostError(f"{cause}, so its cost of {outcome.cost:.3g} may be off by {change:.2g}")

    def _alternatives(self, whole: Trace, end: float) -> Iterator[tuple[str, Trace]]:
        onsets = [(span[1], self._onset(whole, span)) for span in self.early_spans]
        if early := sum(max(until - onset[0], 0.0) for until, onset in onsets if onset):
            hint = "if that is meant, add {wait: 0} to on_start"
            yield f"the robot moved {early:.2g} s before on_start was answered ({hint})", self._shifted(whole, early)
        # It had its start by the time that it moved.
        onset = self._onset(whole, (0.0, self.late_start)) if self.late_start else None
        if late := max(min(onset[1] if onset else np.inf, self.late_start), self.late_target):
            before_the_stop = whole.between(-np.inf, end)
            yield f"the robot may have got a command {late:.2g} s late", self._shifted(before_the_stop, -late)
        for pick in (np.minimum, np.maximum) if self.gaps else ():
            refilled = {name: _refilled(whole[name], gaps, pick) for name, gaps in self.gaps.items()}
            yield f"samples of {next(iter(self.gaps))} were lost", Trace({**whole, **refilled})

    def _onset(self, whole: Trace, span: Span) -> Span | None:
        """When the robot probably set off, and when it surely had, if the span or the samples just after show it."""
        heard = (_as_heard(signal, self.gaps.get(name, ())) for name, signal in whole.items() if name not in self.ours)
        found = (_departure(signal, span) for signal in heard)
        onsets = list(filter(None, found))
        return (min(onset[0] for onset in onsets), min(onset[1] for onset in onsets)) if onsets else None

    def _shifted(self, whole: Trace, seconds: float) -> Trace:
        shifted = {name: (time + seconds, values) for name, (time, values) in whole.items() if name not in self.ours}
        for name, (time, values) in shifted.items():
            if name not in self.lead_in:  # its first value stands from the start
                shifted[name] = (np.maximum(np.where(time == seconds, 0.0, time), 0.0), values)
        return Trace({**whole, **shifted})


def _departure(signal: Signal, span: Span) -> Span | None:
    time, values = signal
    first, last = time.searchsorted(span, "right").tolist()
    if len(time) <= max(first, 1):
        return None
    rest = values[min(time.searchsorted(span[0] - REST), max(first - 1, 0)) : max(first, 1)]
    noise = NOISE_MULTIPLE * np.median(np.abs(np.diff(values, 2))) if len(values) > 2 else 0.0
    margin = np.max([np.ptp(rest), LEAST_MOTION * np.ptp(values), noise])
    within = values[first : last + 1]
    moved = first + np.flatnonzero((within < rest.min() - margin) | (within > rest.max() + margin))
    if not len(moved):
        return None
    index = moved[0]
    # The slope that follows says how long it had been on its way. A jump, such as a reference's, took no time.
    ahead = min(index + 1, len(time) - 1)
    interval = min(time[index] - time[index - 1], REST / SMOOTH_INTERVALS)
    slope = (values[ahead] - values[index]) / max(time[ahead] - time[index], 1e-9)
    on_its_way = (values[index] - rest[-1]) / slope if slope else 0.0
    is_smooth = 0 < on_its_way < SMOOTH_INTERVALS * interval
    return max(time[index] - on_its_way * is_smooth, span[0]), time[index]


def _place_gaps(time: Array, gaps: Sequence[Span]) -> tuple[Indices, Indices, Indices]:
    """The sample before and the one after each gap, and for each sample the gap that it fills, or -1."""
    before, after = time.searchsorted(np.transpose(gaps))
    index = np.arange(len(time))
    gap = np.maximum(before.searchsorted(index) - 1, 0)
    return before, after, np.where((index > before[gap]) & (index < after[gap]), gap, -1)


def _as_heard(signal: Signal, gaps: Sequence[Span]) -> Signal:
    heard = _place_gaps(signal.time, gaps)[2] < 0 if gaps else slice(None)
    return Signal(signal.time[heard], signal.values[heard])


def _refilled(signal: Signal, gaps: Sequence[Span], pick: np.ufunc) -> Signal:
    """With each gap at an extreme of the samples around it. The longer the gap, the further around."""
    time, values = signal
    before, after, gap = _place_gaps(time, gaps)
    reach = np.maximum(after - before - 3, 0)
    bounds = np.clip(np.column_stack([before - reach, after + reach + 1]), 0, len(time)).ravel()
    extremes = pick.reduceat(np.append(values, values[-1]), bounds)[::2]
    return Signal(time, np.where(gap < 0, values, extremes[gap]))
