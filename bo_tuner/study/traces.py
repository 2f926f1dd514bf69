"""A stored trial's `Trace`: as it was told, from its bag, or by simulating it again."""

import io
import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import InputError, Trace, Trial
from bo_tuner.recording.topics import bag_folder
from bo_tuner.study.store import read_study
from bo_tuner.system import log, write_durably

if TYPE_CHECKING:
    from bo_tuner.measure.scorer import Scorer
    from bo_tuner.simulation.simulator import Simulator

TRACE_FORMAT = 1
SAME = 1e-4


def read_trace(folder: str | Path, trial_id: int) -> Trace:
    """The signals that a trial was measured by, also while the study runs. Raises `InputError` if none were kept."""
    stored = read_study(folder)
    trial = stored.trial(trial_id, folder)
    trace = Traces(Path(folder), stored.config).of(trial)
    if trace is None:
        cause = "it has no bag, was not told with one, and cannot be simulated again to the same result"
        raise InputError(f"{folder}: trial {trial_id} has no trace: {cause}")
    return trace


def keep_trace(folder: Path, trial_id: int, trace: Trace | None) -> None:
    """With None, it removes what a `tell` that never finished may have left."""
    if trace is None:
        _path(folder, trial_id).unlink(missing_ok=True)
        return
    import pyarrow as pa
    import pyarrow.parquet as pq

    times, values = (
        pa.array(list(column), pa.large_list(pa.float64())) for column in zip(*trace.values(), strict=True)
    )
    table = pa.table({"signal": list(trace), "time": times, "values": values}, metadata={"format": str(TRACE_FORMAT)})
    pq.write_table(table, sink := io.BytesIO(), compression="zstd", use_dictionary=False)
    write_durably(_path(folder, trial_id), sink.getvalue())


class Traces:
    """Of one study's folder."""

    def __init__(self, folder: Path, config: StudyConfig) -> None:
        self._folder, self._config = folder, config
        self._simulators: dict[str | None, tuple[Simulator, Scorer]] = {}

    def of(self, trial: Trial, with_joints: bool = False) -> Trace | None:
        """`with_joints` adds a simulated robot's pose, as `joint/<name>`."""
        lacks_pose = with_joints and self._config.backend.lock_step and self._config.fits
        if (path := _path(self._folder, trial.id)).is_file() and not lacks_pose:
            return _read(path)
        if (bag := bag_folder(self._folder, trial.id)).is_dir():
            from bo_tuner.recording.recorded_trials import read_records

            return next((each.trace() or None for each in read_records(bag).trials if each.id == trial.id), None)
        can_repeat = not self._config.backend.is_real or self._config.source.rehearsal
        if can_repeat and trial.state == "done" and trial.origin != "carried":
            return self._simulated(trial, with_joints)
        return None

    def if_readable(self, trial: Trial) -> Trace | None:
        """For a fit, which goes on without one that is damaged."""
        try:
            return self.of(trial)
        except InputError as error:
            log.warning("The fit leaves out trial %d: %s", trial.id, error)
            return None

    def _simulated(self, trial: Trial, with_joints: bool) -> Trace | None:
        """None unless it comes out as it did, since the code may have changed."""
        from bo_tuner.measure.scorer import Scorer, without_cost
        from bo_tuner.simulation.simulator import trial_simulator

        if trial.condition not in self._simulators:
            config = self._config.under(trial.condition)
            self._simulators[trial.condition] = trial_simulator(config), Scorer(without_cost(config))
        simulator, scorer = self._simulators[trial.condition]
        trace = simulator.run(trial.parameters, trial.seed, with_joints=with_joints)
        if not isinstance(trace, Trace):
            return None
        again = scorer.measure(trace).metrics
        shared = [(value, trial.metrics[name]) for name, value in again.items() if name in trial.metrics]
        return trace if shared and all(math.isclose(*pair, rel_tol=SAME, abs_tol=SAME) for pair in shared) else None


def _path(folder: Path, trial_id: int) -> Path:
    return folder / "traces" / f"trial_{trial_id:04d}.parquet"


def _read(path: Path) -> Trace:
    import pyarrow.parquet as pq

    try:
        table = pq.ParquetFile(path).read()
        version = int(table.schema.metadata[b"format"])
    except (ValueError, OSError, TypeError, KeyError) as error:
        raise InputError(f"{path} is damaged ({error})") from None
    if version > TRACE_FORMAT:
        raise InputError(f"{path} has trace format {version}, and this bo_tuner reads up to {TRACE_FORMAT}: upgrade it")
    rows = zip(table["signal"].to_pylist(), table["time"], table["values"], strict=True)
    return Trace({name: (np.array(time.values), np.array(values.values)) for name, time, values in rows})
