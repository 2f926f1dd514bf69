"""The end of a trial: the robot is stopped first, and then the trial is judged."""

from collections.abc import Callable
from dataclasses import replace

from bo_tuner.spec.console import log
from bo_tuner.spec.trial import Outcome
from bo_tuner.spec.wire import Result
from bo_tuner.supervise.attempt import Attempt, Bench
from bo_tuner.supervise.guarding import RETRY_PAUSE
from bo_tuner.supervise.rig import RigError, Task
from bo_tuner.supervise.signals import SECOND
from bo_tuner.supervise.stopping import Stopping, pause


class Ending:
    def __init__(self, bench: Bench, attempt: Attempt, blank: Result, fault: str) -> None:
        self._bench, self._attempt, self._fault = bench, attempt, fault
        self._stopping: Stopping | None = None
        if orders := attempt.orders:
            on_fall = bench.config.trial.on_fall if attempt.fall else []
            self._stopping = Stopping(bench.link, orders, refusal_is_fine=bool(fault), after_stop=on_fall)
        self.result = replace(
            blank,
            reason=fault,
            first_stamp=attempt.first_stamp,
            last_stamp=attempt.first_stamp + round(attempt.seconds * SECOND),
            applied=orders.applied if orders and attempt.moving else {},
        )
        self.problem = ""

    @property
    def can_waive(self) -> bool:
        return bool(self.problem and self._stopping and self._stopping.only_steps_left)

    def waive_steps(self) -> None:
        if self._stopping:
            self._stopping.waive_steps()

    def run(self, keep: Callable[[Result], None], interrupted: Callable[[], bool]) -> Task[None]:
        """Ends once the stop is confirmed, or after one try if interrupted. `keep` puts a result on disk."""
        bench, stopping, orders = self._bench, self._stopping, self._attempt.orders
        if stopping is None or orders is None:
            return
        verifying = self._verify(keep)
        for _ in stopping.attempt(before_restoring=verifying):
            next(verifying, None)
            yield
        bench.signals.end()
        self._judge(keep)
        while not stopping.confirmed:
            self.problem = f"The robot is not confirmed stopped: {'; '.join(stopping.problems)}."
            if stopping.only_steps_left:
                self.problem += " If it is safely at rest, skip to go on."
            if interrupted():
                log.warning("%s The guard tries next, and `bo-tuner restore` after that.", self.problem)
                return
            yield from pause(bench.link.now, RETRY_PAUSE)
            yield from stopping.attempt()
        bench.journal.clear(orders)
        bench.rig.disarm()

    def _verify(self, keep: Callable[[Result], None]) -> Task[None]:
        if self._fault:
            return
        try:
            yield from self._attempt.verify()
        except RigError as error:
            self._fault = str(error)
            return
        if self._attempt.fall:
            keep(replace(self.result, outcome=Outcome(None, True, reason=self._attempt.fall)))

    def _judge(self, keep: Callable[[Result], None]) -> None:
        try:
            outcome = None if self._fault else self._attempt.outcome()
        except RigError as error:
            outcome, self._fault = None, str(error)
        self.result = replace(self.result, outcome=outcome, reason=self._fault)
        if outcome is None or outcome.fell or outcome.cost is not None:
            keep(self.result)
