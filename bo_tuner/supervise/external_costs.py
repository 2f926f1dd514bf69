"""Costs from a topic carry no trial's id. This decides whose they are, by their order and their timing."""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

LATEST_COST = 30.0  # s after its trial's end
LATEST_ON_RESUMING = 10.0  # s after our launch, for a trial of the run before
SLOWEST_SHARE, SLACK = 2.0, 1.0  # an evaluator may take this many times as long as it once did, and these seconds


class End(NamedTuple):
    """When a robot came to rest, s. The guard may have stopped it early, or our stop have come late."""

    earliest: float
    latest: float


class ExternalCosts:
    """An evaluator may or may not give a cost for a trial that fell or was void, and may give it late."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._now, self._launched_at = clock, clock()
        self._earlier_run_until: float | None = None
        self._unpaid: deque[End] = deque()  # of earlier trials, whose costs may still come
        self._slowest: float | None = None  # s from a trial's end to its cost
        self._last_taken: float | None = None
        self._ran_until: float | None = None  # None between trials
        self._end: End | None = None
        self._cost: float | None = None
        self._patience = 0.0  # s from the trial's end in which its own cost would come, if that is an earlier one's

    def note_running(self, trial_id: int) -> None:
        """Call this for as long as the trial is known to run."""
        if self._earlier_run_until is None:
            self._earlier_run_until = self._launched_at + LATEST_ON_RESUMING * (trial_id > 1)
        self._ran_until = self._now()

    def note_at_rest(self) -> None:
        if self._ran_until is not None:
            self._end = End(self._ran_until, self._now())

    def hear(self, cost: float) -> None:
        now = self._now()
        longest = LATEST_COST if self._slowest is None else min(_generous(self._slowest), LATEST_COST)
        while self._unpaid and now - self._unpaid[0].latest > longest:
            self._unpaid.popleft()
        is_repeat = cost == self._last_taken
        if is_repeat and self._ran_until is None:
            return
        if self._ran_until is not None:
            self._cost = cost
            self._patience = min(_generous(now - self._unpaid[0].earliest), LATEST_COST) if self._unpaid else 0.0
            if now < (self._earlier_run_until or 0.0):
                self._patience = max(self._patience, LATEST_ON_RESUMING)
            if is_repeat:  # or this trial's own, which is the same
                self._patience = max(self._patience, _generous(self._slowest or 0.0))
            if not self._patience:
                self._slowest = max(self._slowest or 0.0, now - self._ran_until)
        if self._unpaid and not is_repeat:
            self._unpaid.popleft()

    @property
    def cost(self) -> float | None:
        """The open trial's, once no later one can come that would show this to be an earlier trial's."""
        return self._cost if self._end and self._now() >= self._end.latest + self._patience else None

    def close(self) -> None:
        """The trial has its result, with a cost from here or without."""
        if self._end and self.cost is None:
            self._unpaid.append(self._end)
        elif self._end:
            self._unpaid.clear()  # costs come in their order
            self._last_taken = self._cost
        self._ran_until = self._end = self._cost = None


def _generous(seconds: float) -> float:
    return SLOWEST_SHARE * seconds + SLACK
