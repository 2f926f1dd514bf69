"""A user's own strategy, with its answers checked before a robot sees them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bo_tuner.core import Array, InputError
from bo_tuner.optimize.strategy import Observation, Problem, Proposal

ROUNDING = 1e-9


class PluginStrategy:
    """Whatever it raises or answers wrongly becomes an `InputError` that names it."""

    def __init__(self, name: str, maker: Callable[[Problem], Any], problem: Problem) -> None:
        self._key, self._space = f"optimizer.strategy: {name}", problem.space
        self._strategy = self._call(lambda: maker(problem))
        if not callable(getattr(self._strategy, "propose", None)):
            raise InputError(f"{self._key} has no method propose(history, pending, skipped)")

    def propose(
        self, history: Sequence[Observation], pending: Sequence[Array] = (), skipped: Sequence[Array] = ()
    ) -> Proposal:
        answer = self._call(lambda: self._strategy.propose(history, pending, skipped))
        proposal = answer if isinstance(answer, Proposal) else Proposal(answer)
        try:
            point = np.array(proposal.point, dtype=float)
        except (TypeError, ValueError):
            point = np.empty(0)
        if point.shape != (len(self._space),) or not np.all(np.abs(point - 0.5) <= 0.5 + ROUNDING):
            raise InputError(
                f"{self._key} proposed {proposal.point!r}. A point is {len(self._space)} numbers from 0 to 1; "
                "problem.space.encode(parameters) makes one"
            )
        return replace(proposal, point=self._space.snap(point))

    def _call(self, action: Callable[[], Any]) -> Any:
        try:
            return action()
        except Exception as error:  # a user's code may raise anything
            raise InputError(f"{self._key} failed: {type(error).__name__}: {error}") from error
