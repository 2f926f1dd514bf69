"""The speed of each muscle policy's default gait, with physics, muscles and policy stepped at MILLISECONDS.

python benchmarks/robots/time_step.py MILLISECONDS
"""

import os
import sys
import tempfile

SECONDS = 30.0


def gait_speeds(step: float) -> None:
    # The tick is a constant of the compiled code, so it is changed before any of that is imported.
    from bo_tuner.system import jit

    jit.TICK = step
    from bo_tuner.control.controller import Controller
    from bo_tuner.robots.atrias.policies.vnmc import HAND_OVER_SPEED
    from bo_tuner.robots.registry import load_policy, load_robot, make_plant
    from bo_tuner.study.preflight import load_study

    for study in ("biped_nmc", "atrias_vnmc"):
        config = load_study(study, ["robot.fidelity=full", "robot.disturb.terrain=0"])
        robot, plant = load_robot(config), make_plant(config)
        plant.delay_line = plant.delay_line.repeat(round(0.001 / step), axis=0)  # the same delay in seconds
        controller, places = Controller(load_policy(config, robot), robot), []
        for seconds in (config.trial.settle, SECONDS):
            for _ in range(round(seconds / step)):
                plant.step(controller.tick(*plant.sense(), HAND_OVER_SPEED))
            places.append(robot.observe(*(reading[None] for reading in plant.sense()))["x"][0])
        print(f"{study} at {1000 * step:g} ms: {(places[1] - places[0]) / SECONDS:.3f} m/s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["NUMBA_CACHE_DIR"] = cache  # keeps code with another tick out of the real cache
        gait_speeds(float(sys.argv[1]) / 1000)
