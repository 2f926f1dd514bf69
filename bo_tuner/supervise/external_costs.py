"""Costs from a topic carry no trial's id. This decides whose they are, by their order and their timing."""

from collections import deque
from collections.abc import Callable

LATEST_COST = 30.0  # s after its trial's end
LATEST_ON_RESUMING = 10.0  # s after our launch, for a trial of the run before
SLOWEST_SHARE = 2.0  # an evaluator is taken to need at most this many times its longest time so far, and a second


class ExternalCosts:
    """An evaluator may or may not give a cost for a trial that fell or was void, and may give it late."""

    def __init__(self, clock: Callable[[], float]) -> None:
        self._now, self._launched_at = clock, clock()
        self._earlier_run_until: float | None = None
        self._unpaid: deque[float] = deque()  # when earlier trials ended, whose costs may still come
        self._slowest: float | None = None  # s from a trial's end to its cost
        self._last_taken: float | None = None
        self._is_open = False
        self._ended_at: float | None = None
        self._cost: float | None = None
        self._patience = 0.0  # s from the trial's end in which its own cost would come, if that is an earlier one's

    def begin(self, trial_id: int) -> None:
        """The robot has been set going."""
        if self._earlier_run_until is None:
            self._earlier_run_until = self._launched_at + LATEST_ON_RESUMING * (trial_id > 1)
        self._is_open, self._ended_at, self._cost = True, None, None

    def end(self) -> None:
        """It has been told to stop."""
        self._ended_at = self._now()

    def hear(self, cost: float) -> None:
        now, is_running = self._now(), self._is_open and self._ended_at is None
        longest = LATEST_COST if self._slowest is None else min(SLOWEST_SHARE * self._slowest + 1, LATEST_COST)
        while self._unpaid and now - self._unpaid[0] > longest:
            self._unpaid.popleft()
        if cost == self._last_taken and (is_running or not self._is_open):
            return  # it was repeated
        if self._is_open:
            self._cost, self._patience = cost, SLOWEST_SHARE * (now - self._unpaid[0]) if self._unpaid else 0.0
            if now < (self._earlier_run_until or 0.0):
                self._patience = max(self._patience, LATEST_ON_RESUMING)
            if not self._patience and self._ended_at is not None:
                self._slowest = max(self._slowest or 0.0, now - self._ended_at)
        if self._unpaid:
            self._unpaid.popleft()

    @property
    def cost(self) -> float | None:
        """The open trial's, once no later one can come that would show this to be an earlier trial's."""
        if self._ended_at is None or self._now() < self._ended_at + self._patience:
            return None
        return self._cost

    def close(self) -> None:
        """The trial has its result, with a cost from here or without."""
        if self._is_open and self.cost is None:
            self._unpaid.append(self._now() if self._ended_at is None else self._ended_at)
        elif self._is_open:
            self._unpaid.clear()  # costs come in their order
            self._last_taken = self._cost
        self._is_open, self._ended_at, self._cost = False, None, None
