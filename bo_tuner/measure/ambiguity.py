"""What the network hid of a live trial. Its outcome stands only if every trace that fits the evidence agrees."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bo_tuner.measure.scorer import CostError
from bo_tuner.spec.trace import Array, Signal, Trace
from bo_tuner.spec.trial import Outcome

COST_TOLERANCE = 0.02
REST = 0.5  # s before a moment that show how a signal varies at rest
LEAST_MOTION = 0.01  # of a signal's range
NOISE_MULTIPLE = 3.0  # of a typical second difference, which smooth motion hardly adds to

Span = tuple[float, float]  # s
Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Ambiguity:
    lead_in: Trace  # the samples before second 0
    gaps: Mapping[str, Sequence[Span]]  # by signal, the spans whose samples were filled in
    ours: Collection[str]  # signals that we published, and whose times are known
    early_spans: Sequence[Span]  # in which the robot may have set off ahead of second 0
    late_start: float  # s by which it may have got its start late
    late_target: float  # and any target speed
    may_be_lost: str  # a topic on which its start may never have come

    def refute(self, trace: Trace, end: float, outcome: Outcome, measure: Callable[[Trace], Outcome]) -> None:
        """Raise `CostError` if such a trace has another verdict, or a cost that differs by over 2%."""
        if outcome.cost is None:
            return
        whole = Trace.join([self.lead_in, trace])
        if self.may_be_lost and self._onset(whole, (0.0, np.inf)) is None:
            raise CostError(f"nothing moved, and the message on {self.may_be_lost} may have been lost")
        for cause, other in self._alternatives(whole, end):
            found = measure(other.between(0.0, np.inf))
            if found.fell != outcome.fell:
                raise CostError(f"{cause}, so it is not known whether it fell")
            if not found.fell and abs((found.cost or 0.0) - outcome.cost) > COST_TOLERANCE * abs(outcome.cost):
                raise CostError(f"{cause}, so its cost may be {outcome.cost:.3g} or {found.cost:.3g}")

    def _alternatives(self, whole: Trace, end: float) -> Iterator[tuple[str, Trace]]:
        onsets = [(span[1], self._onset(whole, span)) for span in self.early_spans]
        if early := sum(until - onset[0] for until, onset in onsets if onset):
            hint = "if that is meant, add {wait: 0} to on_start"
            yield f"the robot moved {early:.2g} s before on_start was answered ({hint})", self._shifted(whole, early)
        # It had its start by the time that it moved.
        onset = self._onset(whole, (0.0, self.late_start)) if self.late_start else None
        if late := max(onset[1] if onset else self.late_start, self.late_target):
            before_the_stop = whole.between(-np.inf, end)
            yield f"the robot may have got a command {late:.2g} s late", self._shifted(before_the_stop, -late)
        for pick in (np.minimum, np.maximum) if self.gaps else ():
            refilled = {name: _refilled(whole[name], gaps, pick) for name, gaps in self.gaps.items()}
            yield f"samples of {next(iter(self.gaps))} were lost", Trace({**whole, **refilled})

    def _onset(self, whole: Trace, span: Span) -> Span | None:
        """The two samples between which the robot first moved, if that was within the span."""
        heard = (_as_heard(signal, self.gaps.get(name, ())) for name, signal in whole.items() if name not in self.ours)
        found = (_departure(signal, span) for signal in heard)
        return min(filter(None, found), key=lambda between: between[1], default=None)

    def _shifted(self, whole: Trace, seconds: float) -> Trace:
        shifted = {name: (time + seconds, values) for name, (time, values) in whole.items() if name not in self.ours}
        for name, (time, values) in shifted.items():
            if name not in self.lead_in:  # its first value stands from the start
                shifted[name] = (np.maximum(np.where(time == seconds, 0.0, time), 0.0), values)
        return Trace({**whole, **shifted})


def _departure(signal: Signal, span: Span) -> Span | None:
    time, values = signal
    first, last = time.searchsorted(span, "right").tolist()
    if last <= max(first, 1):
        return None
    rest = values[min(time.searchsorted(span[0] - REST), max(first - 1, 0)) : max(first, 1)]
    noise = NOISE_MULTIPLE * np.median(np.abs(np.diff(values, 2))) if len(values) > 2 else 0.0
    margin = np.max([np.ptp(rest), LEAST_MOTION * np.ptp(values), noise])
    within = values[first:last]
    moved = first + np.flatnonzero((within < rest.min() - margin) | (within > rest.max() + margin))
    return (max(time[moved[0] - 1], span[0]), time[moved[0]]) if len(moved) else None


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
