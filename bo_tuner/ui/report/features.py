"""What the simulator said of each trial's parameters, beside what was measured. It needs no cache."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bo_tuner.config import GAIT_SCORE, StudyConfig
from bo_tuner.core import Trace, Trial
from bo_tuner.datasets.simulated_table import WHOLE_TRIAL_METRICS
from bo_tuner.datasets.user_dataset import read_dataset
from bo_tuner.measure.formulas import with_formulas
from bo_tuner.measure.scorer import Scorer
from bo_tuner.simulation.simulator import prior_simulator
from bo_tuner.study.history import learnable
from bo_tuner.ui.panels import plotted
from bo_tuner.ui.report.time_limit import for_at_most

MOST_FEATURES = 12

Lookup = Callable[[Trial], dict[str, float]]


def compared_features(config: StudyConfig, trials: Sequence[Trial], seconds: float) -> tuple[list[dict[str, Any]], str]:
    """A plot per feature that both sides have, and a sentence on where the simulated values are from."""
    simulation = config.simulation
    if simulation is None or simulation.pid:
        return [], ""
    done = [trial for trial in learnable(config.space, trials) if trial.metrics or trial.succeeded]
    try:
        look_up = _nearest_row(config) if simulation.dataset else _rollouts(config)
        pairs = [(trial, look_up(trial)) for trial in for_at_most(seconds, reversed(done))]
    except Exception as error:  # a user's simulator may raise anything, and the rest of the report stands
        return [], f"The simulator could not be asked: {error}"
    source = "the dataset's row nearest to" if simulation.dataset else "one rollout with"
    remark = f"Each simulated value is of {source} the trial's parameters."
    if len(pairs) < len(done):
        remark += f" The last {len(pairs)} of {len(done)} trials are shown; --all shows every one."
    found = dict.fromkeys(name for _, simulated in pairs for name in simulated)
    names = dict.fromkeys(["cost", *([*simulation.features, GAIT_SCORE] if simulation.features else found)])
    plots = [plot for name in names if (plot := _plot(name, pairs))]
    return plots[:MOST_FEATURES], remark if plots else "The trials and the simulator have no feature in common."


def _plot(name: str, pairs: Sequence[tuple[Trial, dict[str, float]]]) -> dict[str, Any] | None:
    rows = []
    for trial, simulated in pairs:
        measured = {key.lower(): value for key, value in trial.metrics.items()}
        value = (None if trial.fell else trial.cost) if name == "cost" else measured.get(name.lower())
        if value is not None and math.isfinite(simulated.get(name, math.nan)):
            rows.append([trial.id, *plotted([simulated[name], value]), bool(trial.fell)])
    is_constant = len(rows) > 1 and len({value for row in rows for value in row[1:3]}) == 1
    return {"name": name, "points": rows} if rows and not is_constant else None


def _nearest_row(config: StudyConfig) -> Lookup:
    table = read_dataset(config)
    points, features = table.points, table.features
    if table.cost is not None:
        features = features | {"cost": np.where(table.ranking.fell, np.nan, table.cost)}
    squares = np.einsum("ij,ij->i", points, points)

    def look_up(trial: Trial) -> dict[str, float]:
        row = np.argmin(squares - 2 * (points @ config.space.encode(trial.parameters)))
        return {name: float(values[row]) for name, values in features.items()}

    return look_up


def _rollouts(config: StudyConfig) -> Lookup:
    by_condition = {name: _rollout(each) for name, each in config.variants.items()}
    return lambda trial: by_condition[trial.condition](trial)


def _rollout(config: StudyConfig) -> Lookup:
    assert config.simulation
    simulation, scorer, simulator = config.simulation, Scorer(config), prior_simulator(config)
    cut_off = config.trial.settle + (simulation.duration or math.inf)

    def look_up(trial: Trial) -> dict[str, float]:
        # Not the trial's seed, with which a rehearsal would be compared with itself.
        result = simulator.run(trial.parameters, 0, cut_off)
        outcome = (
            scorer.measure(result, cut_off=cut_off)
            if isinstance(result, Trace)
            else with_formulas(config.trial, result)
        )
        if isinstance(result, Trace) and simulation.duration:
            return {name: value for name, value in outcome.metrics.items() if name not in WHOLE_TRIAL_METRICS}
        return outcome.metrics | ({} if outcome.fell or outcome.cost is None else {"cost": outcome.cost})

    return look_up
