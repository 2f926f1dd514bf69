"""A study's `SimulationTable`, from whichever source its `simulation` section names."""

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import SimulationTable, suggest
from bo_tuner.datasets.batches import Job, RowSimulator
from bo_tuner.datasets.cache_key import dataset_key
from bo_tuner.datasets.columns import chosen_features, completed
from bo_tuner.datasets.rollout_cache import RolloutCache
from bo_tuner.datasets.simulated_table import simulated_columns
from bo_tuner.datasets.user_dataset import read_dataset
from bo_tuner.simulation.workers import Workers
from bo_tuner.system import log


def simulation_table(
    config: StudyConfig, *, full_length: bool = False, scheduler: str | None = None, jobs: int | None = None
) -> SimulationTable | None:
    """Simulates whatever the cache lacks, on `jobs` processes (every core) or on the Dask cluster at `scheduler`.

    With `full_length`, `cost` and `fell` are those of whole trials, in place of short rollouts.
    """
    if config.simulation is None or config.simulation.pid:
        return None
    if config.simulation.dataset is not None:
        columns = read_dataset(config)
    else:
        with Workers(scheduler or config.simulation.scheduler, jobs) as workers:
            columns = simulated_columns(config, full_length, workers)
    table = completed(config, columns)
    log.info("%s", describe_table(table))
    return table


def describe_table(table: SimulationTable) -> str:
    falls = "no falls recorded" if table.fell is None else f"{table.fell.mean():.1%} fell"
    lowest = table.ranking.best
    best = "" if lowest is None else f", lowest cost {table.ranking.costs[lowest]:.6g}"
    cost = ", no cost" if table.cost is None else best
    unmet = "" if table.excess is None else f", {table.ranking.unfit.mean():.1%} broke a requirement"
    return f"Simulation: {len(table)} rows, {falls}{unmet}{cost}; features: {', '.join(table.features) or 'none'}"


def check_simulation(config: StudyConfig) -> list[str]:
    """Lines that describe the source, after reading the file or trying one rollout."""
    simulation = config.simulation
    if simulation is None:
        return ["Simulation: none"]
    if simulation.dataset is not None:
        return [describe_table(completed(config, read_dataset(config)))]
    if simulation.pid:
        loops = ", ".join(f"{loop.measured} after {loop.reference}" for loop in simulation.pid)
        return [f"Simulation: a plant for each PID loop, fitted to the trials ({loops})"]
    cached, variants = simulation.samples, config.variants
    for variant in variants.values():
        with Workers() as workers, RolloutCache(variant, workers) as dataset:
            cached = min(cached, dataset.stored_count(simulation.samples))
    source = simulation.function or f"the robot's {config.simulated_fidelity} model"
    each = " under each condition" * (len(variants) > 1)
    lines = [f"Simulation: {simulation.samples} rollouts of {source}{each}, {cached} of them cached"]
    lines += [f"Unknowns: {', '.join(config.unknowns.names)}"] * bool(config.unknowns)
    return lines + [_try_a_rollout(variant, name) for name, variant in variants.items() if simulation.function]


def _try_a_rollout(config: StudyConfig, condition: str | None) -> str:
    space, rules = config.space, config.trial
    centre = space.pull_in(space.snap(np.full((1, len(space)), 0.5)))[0]
    record = RowSimulator(Job(config, dataset_key(config))).record(0, space.decode(centre))
    names = list(dict.fromkeys([*record.metrics, *record.score_features()]))
    if not record.fall:  # a fall may lack features
        chosen_features(config, names, "the simulator")
        for name in rules.require.keys() - {*names, *rules.metrics}:
            log.warning(
                "%s: the simulator has no such metric. %s", config.place("trial", "require", name), suggest(name, names)
            )
    ending, under = (
        f"fell ({record.fall})" if record.fall else "did not fall",
        f", under {condition}," * bool(condition),
    )
    return f"A rollout at the centre of the bounds{under} {ending}, and gave: {', '.join(names) or 'no features'}"
