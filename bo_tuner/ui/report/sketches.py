"""Each trial's sketch: from its bag or, for a simulated trial that has none, by simulating it again."""

import functools
import math
from pathlib import Path

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import Trace, Trial
from bo_tuner.measure.scorer import Scorer
from bo_tuner.recording.bags import find_bags
from bo_tuner.recording.recorded_trials import read_records
from bo_tuner.recording.sketch import ATTACHMENT, TARGET, Sketcher, decode_sketch
from bo_tuner.recording.topics import bag_folder
from bo_tuner.simulation.simulator import Simulator, trial_simulator

SAME = 1e-4


class Sketches:
    """Of one study's folder."""

    def __init__(self, folder: Path, config: StudyConfig) -> None:
        self._folder, self._config = folder, config
        self._scorer = Scorer(config.replace(trial=config.trial.replace(cost="external")))

    def of(self, trial: Trial) -> Trace | None:
        bag = bag_folder(self._folder, trial.id)
        if bag.is_dir():
            stored = next((data for each in find_bags(bag) if (data := each.attachment(ATTACHMENT))), None)
            return (decode_sketch(stored) if stored else None) or self._from_messages(bag, trial)
        can_repeat = not self._config.backend.is_real or self._config.source.rehearsal
        return self._simulated(trial) if can_repeat and trial.state == "done" and trial.origin != "carried" else None

    def _from_messages(self, bag: Path, trial: Trial) -> Trace | None:
        records, simulated = read_records(bag), self._config.backend.lock_step
        recorded = next((each for each in records.trials if each.id == trial.id), None)
        if recorded is None or not (trace := recorded.trace()):
            return None
        sketcher = Sketcher(by_stamp=simulated)
        sketcher.add_signals(self._with_target(trace))
        for message in recorded.messages([records.topics(recorded).joint_states]):
            sketcher.add_joint_state(message)
        return sketcher.sketch(recorded.result.first_stamp if recorded.result else 0)

    def _simulated(self, trial: Trial) -> Trace | None:
        """None unless it comes out as it did, since the code may have changed."""
        trace = self._simulator.run(trial.parameters, trial.seed, with_joints=True)
        if not isinstance(trace, Trace):
            return None
        again = self._scorer.measure(trace)
        shared = [(value, trial.metrics[name]) for name, value in again.metrics.items() if name in trial.metrics]
        if not all(math.isclose(*pair, rel_tol=SAME, abs_tol=SAME) for pair in shared):
            return None
        return self._with_target(trace)

    @functools.cached_property
    def _simulator(self) -> Simulator:
        return trial_simulator(self._config)

    def _with_target(self, trace: Trace) -> Trace:
        """From whole signals only: thinning can move a touchdown, and with it a change of the target."""
        if self._config.trial.speed is None or "speed" not in trace or TARGET in trace:
            return trace
        time = trace["speed"].time
        monitor = self._scorer.monitor(trace)
        monitor.feed(trace, float(time[-1]))
        targets = monitor.targets(time)
        changes = np.flatnonzero(np.diff(targets, prepend=np.nan))
        return Trace({**trace, TARGET: (time[changes], targets[changes])})
