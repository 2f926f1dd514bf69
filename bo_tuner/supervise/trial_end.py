"""The end of a trial: the robot is stopped first, and then the trial is judged."""

from collections.abc import Callable
from dataclasses import replace

from bo_tuner.core import SECOND, Outcome, RigError
from bo_tuner.protocol.wire import Result
from bo_tuner.supervise.attempt import Attempt, TrialContext
from bo_tuner.supervise.stop import Stop
from bo_tuner.supervise.tasks import Task, advance, until
from bo_tuner.system import log


class TrialEnd:
    """`result` is the trial's once `run` has ended."""

    def __init__(
        self, context: TrialContext, attempt: Attempt, stopping: Stop, blank: Result, keep: Callable[[Result], None]
    ) -> None:
        """`keep` puts a result on disk. The owner of `stopping` steps it."""
        self._context, self._attempt, self._stopping, self._keep = context, attempt, stopping, keep
        self._fault = blank.reason
        self._is_verified = False
        self.result = blank
        self.was_stopped = False  # by the operator, after which nothing may move
        self.owes_on_fall = False  # whether that has put `on_fall` off
        self.on_fall_failed = False

    def run(self, interrupted: Callable[[], bool]) -> Task[None]:
        """Ends once the stop is confirmed, or after one whole try if interrupted."""
        context, stopping, orders = self._context, self._stopping, self._attempt.orders
        stopping.begin(before_restoring=self._verify())
        yield from until(lambda: stopping.confirmed or (stopping.has_failed and self._is_verified))
        is_judged = not stopping.confirmed
        if is_judged:  # now, since the rest may take hours
            yield from self._judge(interrupted)
        yield from self._confirmation(interrupted)
        if orders and stopping.confirmed and self._attempt.fall and not self._fault:
            yield from self._on_fall(orders.token, interrupted)
            yield from self._confirmation(interrupted)
        if not stopping.confirmed:
            log.warning("%s The guard tries next, and `bo-tuner restore` after that.", stopping.problem)
        elif orders:
            context.journal.clear(orders)
            context.own_nodes.amend(None)
        if not is_judged:
            yield from self._judge(interrupted)

    def _confirmation(self, interrupted: Callable[[], bool]) -> Task[None]:
        return until(lambda: self._stopping.confirmed or (interrupted() and self._stopping.has_failed))

    def _on_fall(self, token: str, interrupted: Callable[[], bool]) -> Task[None]:
        """Once, with the original parameters. If it does not come to its end, the robot is stopped again."""
        steps = self._context.config.trial.on_fall
        if self.was_stopped or interrupted() or not steps:
            self.owes_on_fall = bool(steps)
            return
        running = self._attempt.run_steps("on_fall", steps, token)
        try:
            while not self.was_stopped and not interrupted():
                self._context.own_nodes.check()
                if not advance(running):
                    return
                yield
            self._stopping.halt.begin()
        except RigError as error:
            self._stopping.halt.begin()
            self.on_fall_failed = True
            log.warning("on_fall: %s. It is not tried again, and the next trial needs your start.", error)

    def _verify(self) -> Task[None]:
        try:
            if not self._fault:
                yield from self._attempt.verify()
                yield from self._attempt.await_result()
        except RigError as error:
            self._fault = str(error)
        self._is_verified = True
        if (fall := self._attempt.fall) and not self._fault:
            self._keep(replace(self._measured(), outcome=Outcome(None, fall.termination, reason=fall.reason)))

    def _judge(self, interrupted: Callable[[], bool]) -> Task[None]:
        outcome = None
        try:
            for _ in () if self._fault else self._attempt.await_stragglers():
                if interrupted():
                    raise RigError("interrupted while the last messages were awaited")
                yield
            outcome = None if self._fault else self._attempt.outcome()
        except RigError as error:
            self._fault = str(error)
        self._context.signals.end()
        self.result = replace(self._measured(), outcome=outcome, reason=self._fault)
        if outcome is None or outcome.fell or outcome.cost is not None:
            self._keep(self.result)

    def _measured(self) -> Result:
        attempt = self._attempt
        return replace(
            self.result,
            first_stamp=attempt.first_stamp,
            last_stamp=attempt.first_stamp + round(attempt.seconds * SECOND),
            applied=attempt.orders.applied if attempt.orders and (attempt.moving or attempt.fall) else {},
        )
