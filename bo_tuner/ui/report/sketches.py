"""Each trial's sketch: from its bag, or else from whatever trace it has."""

from pathlib import Path

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import Trace, Trial
from bo_tuner.measure.monitor import Monitor
from bo_tuner.recording.bags import find_bags
from bo_tuner.recording.recorded_trials import read_records
from bo_tuner.recording.sketch import ATTACHMENT, TARGET, Sketcher, decode_sketch
from bo_tuner.recording.topics import bag_folder
from bo_tuner.study.traces import Traces


class Sketches:
    """Of one study's folder."""

    def __init__(self, folder: Path, config: StudyConfig) -> None:
        self._folder, self._config = folder, config
        self._traces = Traces(folder, config)

    def of(self, trial: Trial) -> Trace | None:
        bag = bag_folder(self._folder, trial.id)
        if bag.is_dir():
            stored = next((data for each in find_bags(bag) if (data := each.attachment(ATTACHMENT))), None)
            return (decode_sketch(stored) if stored else None) or self._from_messages(bag, trial)
        trace = self._traces.of(trial, with_joints=True)
        return trace and self._with_target(trace, trial)

    def _from_messages(self, bag: Path, trial: Trial) -> Trace | None:
        records, simulated = read_records(bag), self._config.backend.lock_step
        recorded = next((each for each in records.trials if each.id == trial.id), None)
        if recorded is None or not (trace := recorded.trace()):
            return None
        sketcher = Sketcher(by_stamp=simulated)
        sketcher.add_signals(self._with_target(trace, trial))
        for message in recorded.messages([records.topics(recorded).joint_states]):
            sketcher.add_joint_state(message)
        return sketcher.sketch(recorded.result.first_stamp if recorded.result else 0)

    def _with_target(self, trace: Trace, trial: Trial) -> Trace:
        """From whole signals only: thinning can move a touchdown, and with it a change of the target."""
        rules = self._config.under(trial.condition).trial
        if rules.speed is None or "speed" not in trace or TARGET in trace:
            return trace
        time = trace["speed"].time
        monitor = Monitor(rules, list(trace))
        monitor.feed(trace, float(time[-1]))
        targets = monitor.targets(time)
        changes = np.flatnonzero(np.diff(targets, prepend=np.nan))
        return Trace({**trace, TARGET: (time[changes], targets[changes])})
