"""A trial on the live path: plant, controller and referee take their turns in Python, as the nodes do."""

import itertools

import numpy as np

from bo_tuner.control.controller import Controller
from bo_tuner.core import Trace
from bo_tuner.measure.monitor_state import TICKS_PER_SECOND, TICKS_PER_TARGET
from bo_tuner.measure.scorer import Scorer
from bo_tuner.robots.registry import load_policy, load_robot, make_plant


def live_outcome(config, parameters, seed):
    robot, plant, scorer = load_robot(config), make_plant(config), Scorer(config)
    controller, monitor = Controller(load_policy(config, robot), robot), scorer.monitor(robot.signal_names)
    plant.reset(seed)
    controller.start(parameters)
    chunks, states = [], []
    for tick in itertools.count():
        states.append(plant.sense())
        if tick % TICKS_PER_TARGET == 0:
            time = np.arange(tick + 1 - len(states), tick + 1) / TICKS_PER_SECOND
            chunks.append(Trace.from_arrays(time, **robot.observe(*np.swapaxes(states, 0, 1))))
            monitor.feed(chunks[-1], time[-1])
            if monitor.ended:
                break
        plant.step(controller.tick(*states[-1], monitor.target.speed))
        if tick % TICKS_PER_TARGET == 0:
            states.clear()
    plant.close()
    return scorer.measure(Trace.join(chunks))
    raise AssertionError("the referee ends every trial")
