from types import SimpleNamespace
from unittest.mock import Mock

from bo_tuner.core import Fall, Outcome, RigError, Termination
from bo_tuner.protocol.wire import Result
from bo_tuner.supervise.tasks import advance
from bo_tuner.supervise.trial_end import TrialEnd


def test_a_fall_is_not_kept_before_it_is_verified_though_the_stop_has_failed():
    """With our own controller there is no node to restore, so a stop can fail as soon as it has begun."""

    def verify():
        yield from [None] * 5
        raise RigError("the controller fell silent")

    attempt = Mock(
        orders=None,
        fall=Fall(Termination.LIMIT, "too low"),
        first_stamp=0,
        seconds=1.0,
        verify=verify,
        await_stragglers=list,
    )
    attempt.outcome.return_value = Outcome(None, Termination.LIMIT)
    tasks, kept = [], []
    stopping = SimpleNamespace(confirmed=False, has_failed=True)
    stopping.begin = lambda before_restoring: tasks.append(before_restoring)
    tasks.append(TrialEnd(Mock(), attempt, stopping, Result("study", 1, None), kept.append).run(lambda: False))
    for _ in range(10):
        for task in tasks:
            advance(task)
    assert [(result.outcome, result.reason) for result in kept] == [(None, "the controller fell silent")]
