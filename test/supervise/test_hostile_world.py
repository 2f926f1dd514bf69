"""A quick share of `benchmarks/hostile_world.py`, and proof that its checks can fail."""

import math

import pytest
from support.hostile.rules import BrokenRule
from support.hostile.world import simulate

from bo_tuner.measure.ambiguity import Ambiguity
from bo_tuner.supervise import external_costs, signals
from bo_tuner.supervise.attempt import Attempt
from bo_tuner.supervise.halt import Halt
from bo_tuner.supervise.requests import Requests
from bo_tuner.supervise.signals import Signals
from bo_tuner.supervise.stop import Stop
from bo_tuner.supervise.timeline import Timeline
from bo_tuner.supervise.trial_end import TrialEnd


def test_every_rule_holds_in_a_hostile_world_and_not_by_voiding_everything():
    counts = simulate(range(50))
    assert counts.total() >= 1000
    assert min(counts["cost"], counts["void"]) > 0.3 * counts.total()
    assert counts["fall"] > 0.05 * counts.total()


def nothing(*_):
    return None


def at_once(*_):
    yield from ()


def unwatched(self, limits, settle, watch=Signals.watch):
    watch(self, {}, settle)


def sent_once(self, part, attempt):
    next(attempt(), None)
    yield from ()


FAULTS = {
    "a stop is sent once, and believed": [(Halt, "_insist", sent_once)],
    "a start overtakes the stop": [(Halt, "_overtaking", lambda _: []), (Requests, "take_late_answers", nothing)],
    "a stop sets off on_fall": [(TrialEnd, "was_stopped", property(lambda _: False, nothing))],
    "the originals are not taken up": [(Stop, "_take_up", at_once)],
    "a fall during after_set goes unseen": [(Signals, "watch", unwatched)],
    "a fallen robot is started": [(Signals, "current", lambda _: {})],
    "scoring begins when the reply comes": [
        (Requests, "answered_at", lambda _, exchange: exchange.answer.arrived),
        (Ambiguity, "refute", nothing),
    ],
    "lost samples go unnoticed": [(Timeline, "_check_gap", nothing), (Ambiguity, "refute", nothing)],
    "a clock's offset shifts the trace": [(signals, "SAME_WALL_CLOCK", 250_000_000)],
    "two publishers are mixed": [(Timeline, "changes_publisher", nothing)],
    "a late cost goes to the next trial": [(external_costs, "LATEST_COST", -math.inf)],
    "a goal's late result is a fall": [(Attempt, "await_result", at_once)],
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_that_is_put_back_breaks_a_rule(fault, monkeypatch):
    for owner, name, replacement in FAULTS[fault]:
        monkeypatch.setattr(owner, name, replacement, raising=name != "was_stopped")
    with pytest.raises(BrokenRule):
        simulate(range(200))
