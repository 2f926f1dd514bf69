"""From samples over a bad network to a trace."""

import numpy as np
import pytest

from bo_tuner.config.loader import load_config
from bo_tuner.core import RigError
from bo_tuner.ros.arrivals import Arrivals
from bo_tuner.supervise.external_costs import ExternalCosts
from bo_tuner.supervise.signals import Signals
from bo_tuner.supervise.topics import Sample, measured_topics

SECOND, ORIGIN, ROBOTS_LEAD = 10**9, 1_800_000_000 * 10**9, 7 * 10**9
SIGNALS = {"angle": {"topic": "/joint_states", "field": "position[knee]"}, "wanted": {"topic": "/reference"}}


def topics(**trial):
    return list(measured_topics(load_config({"parameters": {"p": {"min": 0, "max": 1}}, "trial": trial})))


class Feed:
    """`angle` equals the time, at 100 Hz, from a robot whose clock is ahead."""

    def __init__(self):
        trial = {"signals": SIGNALS, "cost": {"rms_error": ["angle", "wanted"]}}
        config = load_config({"parameters": {"p": {"min": 0, "max": 1}}, "trial": trial})
        self.tick, (self.angle, self.wanted) = -100, measured_topics(config)
        self.signals = Signals([self.angle, self.wanted], config.trial, self.now, lambda: self.tick / 100)
        self.run(50)
        self.signals.watch({})

    def now(self):
        return ORIGIN + self.tick * SECOND // 100

    def run(self, ticks, lost=lambda tick: False):
        for _ in range(ticks):
            self.tick += 1
            if not lost(self.tick):
                sample = Sample([self.tick / 100], self.now(), None, self.now() + ROBOTS_LEAD, self.tick + 1000)
                self.signals.add(self.angle, sample)
            if self.tick == 0:
                self.signals.begin(ORIGIN)

    def change_reference(self, value, delay=0.0):
        self.signals.add(self.wanted, Sample([value], self.now(), None, self.now() + ROBOTS_LEAD - int(delay * SECOND)))


def test_lost_samples_are_filled_in_so_that_a_mean_over_samples_stays_true():
    feed = Feed()
    feed.run(150, lost=lambda tick: 0 < tick < 40 and tick % 4)
    feed.signals.check()
    np.testing.assert_allclose(feed.signals.take()["angle"], [np.arange(101) / 100] * 2, atol=1e-4)
    assert feed.signals.loss > 0.1


def test_a_long_gap_voids_the_trial():
    feed = Feed()
    feed.run(150, lost=lambda tick: 20 < tick < 50)
    with pytest.raises(RigError, match="no samples from 0.20 to 0.50 s"):
        feed.signals.check()


def test_a_reference_that_was_sent_again_is_placed_where_it_changed_and_is_awaited():
    feed = Feed()
    feed.change_reference(0.0)
    feed.run(400)
    assert feed.signals.may_lack_a_change(2.0)
    feed.change_reference(0.8, delay=3.0)
    feed.signals.check()
    np.testing.assert_allclose(feed.signals.take()["wanted"], [[0, 0.5], [0, 0.8]], atol=1e-3)
    feed.change_reference(0.0, delay=1.0)
    assert not feed.signals.may_lack_a_change(2.0)


def test_a_first_reference_whose_time_cannot_be_known_voids_the_trial():
    feed = Feed()
    feed.run(400)
    feed.change_reference(0.8, delay=3.0)
    with pytest.raises(RigError, match="/reference may have come late"):
        feed.signals.check()


def test_joints_of_one_topic_are_followed_apart_since_each_may_have_its_own_publisher():
    fields = {"a": "position[hip]", "b": "velocity[hip]", "c": "position[knee]", "d": "position[0]"}
    found = topics(signals={name: {"topic": "/joint_states", "field": field} for name, field in fields.items()})
    assert [topic.signals for topic in found] == [["a", "b"], ["c"], ["d"]]


@pytest.mark.parametrize("order", [["angle", "wanted"], ["wanted", "angle"]])
def test_a_reference_that_we_publish_holds_on_either_side_of_rms_error(order):
    found = topics(signals=SIGNALS, cost={"rms_error": order}, on_start=[{"publish": "/reference"}])
    assert [topic.held for topic in found] == [False, True]


def test_messages_that_are_taken_in_batches_get_their_own_arrivals():
    arrivals, sent = Arrivals(), np.arange(400) * 5_000_000 + ROBOTS_LEAD
    taken = (sent - ROBOTS_LEAD) // 20_000_000 * 20_000_000 + 15_100_000
    found = [arrivals.of(*pair) for pair in zip(sent.tolist(), taken.tolist(), strict=True)]
    np.testing.assert_allclose(np.diff(found[4:]), 5_000_000, rtol=0.01)
    assert arrivals.of(0, 42) == 42


@pytest.mark.parametrize("scores_falls", [True, False])
@pytest.mark.parametrize("delay", [0.0, 1.0, 3.5])
def test_no_cost_goes_to_the_trial_after_a_fall(delay, scores_falls):
    now, due = 0.0, []
    costs = ExternalCosts(lambda: now)

    def wait(seconds, until=lambda: False):
        nonlocal now
        end = now + seconds
        while now < end and not until():
            now += 0.01
            while due and due[0][0] <= now:
                costs.hear(due.pop(0)[1])

    for trial_id, falls in enumerate([True, False, True, True, False, False], 1):
        wait(2, lambda trial_id=trial_id: costs.note_running(trial_id))
        costs.note_at_rest()
        due += [(now + delay, float(trial_id))] * (scores_falls or not falls)
        if not falls:
            wait(60, lambda: costs.cost is not None)
            assert costs.cost == trial_id
        costs.close()
