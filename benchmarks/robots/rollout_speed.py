"""How fast scored rollouts run, against bare `mj_step` on the same motions, and what a live tick costs.

python benchmarks/robots/rollout_speed.py [STUDY...]
"""

import sys
import time
from typing import Any

import numba
import numpy as np
from scipy.stats import qmc

from bo_tuner.config import DisturbSection, StudyConfig
from bo_tuner.control.controller import Controller
from bo_tuner.core import Array, Trace
from bo_tuner.measure.monitor_state import TICKS_PER_SECOND, TICKS_PER_TARGET
from bo_tuner.measure.scorer import Scorer
from bo_tuner.robots.mujoco_plant import MujocoPlant, native_step, profiling_clock
from bo_tuner.robots.registry import load_policy, load_robot
from bo_tuner.simulation.closed_loop import ClosedLoop
from bo_tuner.study.preflight import load_study

POINTS = 32
REPEATS = 7
STOCK_CLOCK = profiling_clock().value  # a plant turns it off


@numba.njit
def replay(step: Any, model: int, data: int, applied: Array, forces: Array) -> None:
    for tick in range(len(forces)):
        for joint in range(len(applied)):
            applied[joint] = forces[tick, joint]
        step(model, data)


def live_forces(
    config: StudyConfig, plant: MujocoPlant, parameters: dict[str, Any], trace: Trace, tick_times: list[float]
) -> Array:
    """The joint forces of a rollout, found again on the live path."""
    controller, monitor = (
        Controller(load_policy(config, load_robot(config)), load_robot(config)),
        Scorer(config).monitor(trace),
    )
    controller.start(parameters)
    plant.reset(0)
    forces = np.zeros((len(trace["x"].time) - 1, len(plant.forces)))
    for tick in range(len(forces)):
        if tick % TICKS_PER_TARGET == 0:
            now = tick / TICKS_PER_SECOND
            monitor.feed(trace.between((tick - TICKS_PER_TARGET + 1) / TICKS_PER_SECOND, now), now)
        state, started = plant.sense(), time.perf_counter()
        torques = controller.tick(*state, monitor.target_speed)
        tick_times.append(time.perf_counter() - started)
        plant.step(torques)
        forces[tick] = plant.forces
    return forces


def compare(study: str) -> None:
    config = load_study(study)
    assert config.simulation
    assert config.simulation.fidelity
    assert config.simulation.duration
    fidelity, cut_off = config.simulation.fidelity, config.trial.settle + config.simulation.duration
    loop, scorer = ClosedLoop(config, fidelity=fidelity), Scorer(config)
    plant = MujocoPlant(loop.robot, loop.robot.draw_rig(fidelity, DisturbSection(), 0))
    points = [config.space.decode(point) for point in qmc.Sobol(len(config.space), seed=0).random(POINTS)]
    tick_times: list[float] = []
    motions = [live_forces(config, plant, point, loop.run(point, 0, cut_off), tick_times) for point in points]
    # A lead-in that rollouts share is no work of theirs, so it is none of bare mj_step's either.
    shared = round(loop.policy.lead_in * TICKS_PER_SECOND)
    engine = (native_step(), plant.model._address, plant.data._address, plant.forces)
    ours, bare, stock = np.zeros((3, REPEATS, POINTS))
    for repeat in range(REPEATS):
        for index, (point, forces) in enumerate(zip(points, motions, strict=True)):
            started = time.process_time()
            scorer.measure(loop.run(point, 0, cut_off), cut_off=cut_off)
            ours[repeat, index] = time.process_time() - started
            for times in (stock, bare):
                plant.reset(0)
                profiling_clock().value = STOCK_CLOCK if times is stock else None
                replay(*engine, forces[:shared])
                started = time.process_time()
                replay(*engine, forces[shared:])
                times[repeat, index] = time.process_time() - started
    seconds = sum(len(forces) - shared for forces in motions) / TICKS_PER_SECOND
    our_time, bare_time, stock_time = (np.median(times, axis=0).sum() for times in (ours, bare, stock))
    print(
        f"{study}: rollouts {seconds / our_time:.0f}x real time ({1e3 * our_time / POINTS:.1f} ms each), "
        f"{stock_time / our_time:.2f} of bare mj_step, {bare_time / our_time:.2f} of it with its timers off; "
        f"live tick median {1e6 * np.median(tick_times):.0f} us"
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ["atrias_5d", "atrias_9d", "atrias_vnmc", "biped_nmc"]:
        compare(name)
