"""The trial manager's side of its talk with the optimizer: a result is repeated until it is stored."""

from collections.abc import Callable

from bo_tuner.core import Trial
from bo_tuner.protocol.outbox import Outbox
from bo_tuner.protocol.wire import Progress, Result
from bo_tuner.system import log

REPEAT_PERIOD = 0.5  # s


class Reports:
    """Holds results in the outbox, and knows which trial is next."""

    def __init__(
        self,
        uuid: str,
        outbox: Outbox,
        publish: Callable[[Result], None],
        request_proposal: Callable[[], None],
        clock: Callable[[], float],
        hurry: Callable[[], None] = lambda: None,
    ) -> None:
        self.uuid, self._outbox, self._clock = uuid, outbox, clock
        self._publish, self._request_proposal, self.hurry = publish, request_proposal, hurry
        self._held: int | None = None
        self._progress: Progress | None = None
        self._proposal: Trial | None = None
        self._reported = {result.trial_id for result in outbox.results()}
        self._repeat_at = self._ask_at = 0.0

    @property
    def unconfirmed(self) -> list[Result]:
        return [result for result in self._outbox.results() if result.trial_id != self._held]

    @property
    def finished(self) -> bool:
        return self._progress is not None and self._progress.remaining == 0 and not self.unconfirmed

    @property
    def activity(self) -> str:
        """How far the optimizer's fit has come. `hurry` ends it."""
        return self._progress.activity if self._progress else ""

    def hold(self, result: Result) -> None:
        """Keep on disk what is known so far of a trial, in case this process dies."""
        self._held = result.trial_id
        self._write(result, must=result.trial_id not in self._reported)
        self._reported.add(result.trial_id)

    def put(self, result: Result) -> None:
        self._write(result, must=False)
        self._reported.add(result.trial_id)
        self._held = None if self._held == result.trial_id else self._held
        self._repeat_at = self._ask_at = 0.0
        self.repeat()

    def repeat(self) -> None:
        if self._clock() >= self._repeat_at:
            self._repeat_at = self._clock() + REPEAT_PERIOD
            for result in self.unconfirmed:
                self._publish(result)

    def hear_progress(self, progress: Progress) -> None:
        if progress.uuid != self.uuid:
            return
        self._progress = progress
        for result in self.unconfirmed:
            if result.trial_id == progress.answered and (progress.is_void or not result.discarded):
                self._outbox.remove(result.trial_id)

    def hear_proposal(self, uuid: str, trial: Trial) -> None:
        if uuid == self.uuid:
            self._proposal = trial

    def next_trial(self) -> Trial | None:
        """The trial to run, if one has come. A latched proposal that is no longer open is not one."""
        if self.unconfirmed or self._progress is None:
            return None
        trial = self._proposal
        if trial and trial.id in self._progress.open_ids and trial.id not in self._reported:
            return trial
        if self._clock() >= self._ask_at:
            self._ask_at = self._clock() + REPEAT_PERIOD
            self._request_proposal()
        return None

    def is_superseded(self, trial_id: int) -> bool:
        return self._progress is not None and trial_id in self._progress.superseded

    def _write(self, result: Result, must: bool) -> None:
        """A full disk keeps a trial from starting, but never from being stopped and reported."""
        try:
            self._outbox.put(result)
        except OSError as error:
            if must:
                raise
            log.warning("cannot keep the result of trial %d on disk: %s", result.trial_id, error)
