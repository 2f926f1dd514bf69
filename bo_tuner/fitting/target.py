"""A trial's trace, reduced to the numbers that a simulator must match."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from bo_tuner.core import Array, Indices, Parameters, Signal, Trace
from bo_tuner.measure.windows import plain
from bo_tuner.system.jit import compiled

BINS_IN_ALL, FEWEST_BINS, MOST_BINS = 600, 60, 200  # of a trace, and of one signal
SAMPLES_PER_BIN = 8  # at most; more are passed over
WINDOWS = 6  # in each of which a signal's deviation is compared too, since that outlasts a drift of phase
NOISE_IN_SPREAD = 4.0  # so that a signal of noise alone has a misfit of about a quarter
FEWEST_SAMPLES = 8
LARGEST_RESIDUAL = 4.0  # spreads; also where the simulated trace has ended
END_SLACK = 0.02  # of the trace


class Recording(NamedTuple):
    """A trial that has a trace."""

    parameters: Parameters
    condition: str | None
    fell: bool
    trace: Trace


class _Reduced(NamedTuple):
    stamps: Array
    bins: Indices  # of each stamp. A gap has none
    summary: Array
    spread: float
    first: float


class Target:
    """Of the first `seconds`. A simulated signal is read at the real one's stamps, so gaps and rates do not matter."""

    def __init__(self, recording: Recording, names: Sequence[str], seconds: float, angles: Collection[str]) -> None:
        self.parameters, self.condition, self.fell = recording[:3]
        trace = recording.trace.between(0.0, seconds)
        self.seconds, self._angles = trace.end, angles
        count = int(np.clip(BINS_IN_ALL / max(len(names), 1), FEWEST_BINS, MOST_BINS))
        self.signals = {
            name: _reduced(_unwrapped(signal) if name in angles else signal, count)
            for name in names
            if name in trace and len((signal := finite(trace[name])).time) >= FEWEST_SAMPLES
        }

    def differences(self, trace: Trace, name: str) -> Array:
        """Infinite where the simulated signal has ended or diverged."""
        real, (time, values) = self.signals[name], trace[name]
        if not len(time):
            return np.full(len(real.summary), np.inf)
        if name in self._angles:
            values = np.unwrap(values)
            values = values + 2 * np.pi * np.round((real.first - values[0]) / (2 * np.pi))
        sampled = np.interp(real.stamps, plain(time), plain(values))
        sampled[real.stamps > time[-1] + END_SLACK * self.seconds] = np.inf
        return _summary(sampled, real.bins) - real.summary


class Targets:
    """Several trials', with each signal in units of its spread. `groups` numbers the signal of each residual."""

    def __init__(self, targets: Sequence[Target], simulated: Collection[str]) -> None:
        self.each = targets
        self._spreads: dict[str, float] = {}
        for name in dict.fromkeys(name for target in targets for name in target.signals if name in simulated):
            having = [target for target in targets if name in target.signals]
            # A fall's large motion would hide any error in the others.
            spreads = [target.signals[name].spread for target in [t for t in having if not t.fell] or having]
            if spread := float(np.sqrt(np.mean(np.square(spreads)))):
                self._spreads[name] = spread
        self.names = list(self._spreads)
        sizes = [(self.names.index(name), len(t.signals[name].summary)) for t in targets for name in self._compared(t)]
        self.groups = np.repeat(*np.array(sizes, np.intp).reshape(-1, 2).T)

    def residuals(self, traces: Sequence[Trace]) -> Array:
        """Of one simulated trace for each target."""
        parts = [
            target.differences(trace, name) / max(self._spreads[name], target.fell * target.signals[name].spread)
            for target, trace in zip(self.each, traces, strict=True)
            for name in self._compared(target)
        ]
        return np.asarray(np.fmax(np.fmin(np.concatenate(parts), LARGEST_RESIDUAL), -LARGEST_RESIDUAL))

    def _compared(self, target: Target) -> list[str]:
        return [name for name in self.names if name in target.signals]


def finite(signal: Signal) -> Signal:
    kept = np.isfinite(signal.values)
    return Signal(signal.time[kept], signal.values[kept])


def noise_of(values: Array) -> float:
    """The deviation of white noise on them, from their second differences."""
    return float(np.median(np.abs(np.diff(values, 2))) / (0.6745 * np.sqrt(6)))


def _unwrapped(signal: Signal) -> Signal:
    return Signal(signal.time, np.unwrap(signal.values))


def _reduced(signal: Signal, count: int) -> _Reduced:
    stride = max(len(signal.time) // (count * SAMPLES_PER_BIN), 1)
    stamps, values = (np.ascontiguousarray(column[::stride]) for column in signal)
    places = np.searchsorted(np.linspace(stamps[0], stamps[-1], count, endpoint=False), stamps, "right")
    bins = np.unique(places, return_inverse=True)[1]
    summary = _summary(values, bins)
    noise = noise_of(signal.values) * np.sqrt((bins[-1] + 1) / len(values))
    spread = np.hypot(summary[:-WINDOWS].std(), NOISE_IN_SPREAD * noise) if np.ptp(values) else 0.0
    return _Reduced(stamps, bins, summary, float(spread), float(values[0]))


@compiled
def _summary(values: Array, bins: Indices) -> Array:
    """The mean of each bin, and then the deviation in each window."""
    count = bins[-1] + 1
    summary, sizes = np.zeros(count + WINDOWS), np.zeros(count)
    for sample in range(len(values)):
        summary[bins[sample]] += values[sample]
        sizes[bins[sample]] += 1
    summary[:count] /= sizes
    for window in range(WINDOWS):
        summary[count + window] = values[window * len(values) // WINDOWS : (window + 1) * len(values) // WINDOWS].std()
    return summary
