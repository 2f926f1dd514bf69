"""Draws one stride of each policy, with its default gains on level ground, into docs/images.

python benchmarks/robots/gait_figures.py
"""

from pathlib import Path
from typing import NamedTuple

import mujoco
import numpy as np
from matplotlib.figure import Figure

from bo_tuner.control.controller import Controller
from bo_tuner.core import Array, Trace
from bo_tuner.measure.scorer import Scorer
from bo_tuner.robots.atrias.policies import virtual_leg
from bo_tuner.robots.biped7.policies import nmc
from bo_tuner.robots.mujoco_plant import MujocoPlant
from bo_tuner.robots.registry import load_policy, load_robot, make_plant
from bo_tuner.study.preflight import load_study

IMAGES = Path(__file__).parents[2] / "docs/images"
TICKS = 10_000
POSES = 8
SPACING = 0.7  # m between two poses, on top of the distance walked
HIGHEST_FORCE = 2000.0  # N that are drawn
LEFT, RIGHT = "#1f6fb2", "#e08214"


class Walk(NamedTuple):
    states: Array  # (3, ticks, joints)
    ground_forces: Array  # (ticks, 2), N
    activations: Array  # (ticks, muscles), of the left leg


def vertical_forces(plant: MujocoPlant) -> Array:
    forces, wrench = np.zeros(2), np.zeros(6)
    for index, contact in enumerate(plant.data.contact):
        mujoco.mj_contactForce(plant.model, plant.data, index, wrench)
        link = plant.model.body(plant.model.geom_bodyid[contact.geom].max()).name
        forces[int(link.startswith("right"))] += wrench[0]
    return forces


def draw(name: str, study: str, muscles: list[str]) -> None:
    config = load_study(
        study, ["robot.fidelity=full", "robot.disturb.terrain=0", "trial.speed=0.8", "trial.duration=30"]
    )
    robot, plant = load_robot(config), make_plant(config)
    assert isinstance(plant, MujocoPlant)
    controller = Controller(load_policy(config, robot), robot)
    walk = Walk(np.zeros((3, TICKS, len(robot.joints))), np.zeros((TICKS, 2)), np.zeros((TICKS, len(muscles))))
    for tick in range(TICKS):
        walk.states[:, tick] = state = plant.sense()
        plant.step(controller.tick(*state, 0.8))
        walk.ground_forces[tick] = vertical_forces(plant)
        if muscles:
            walk.activations[tick] = controller.memory["muscles"]["activation"][0]

    signals = robot.observe(*walk.states)
    monitor = Scorer(config).monitor(signals)
    monitor.feed(Trace.from_arrays(np.arange(TICKS) / 1000, **signals), TICKS / 1000)
    landings = np.rint(monitor.touchdowns[:-1] * 1000).astype(int)
    first, last = landings[signals["left_load"][landings + 100] > signals["right_load"][landings + 100]][-2:]
    stride, percent = slice(first, last), np.linspace(0, 100, last - first)

    figure = Figure(figsize=(10, 5.2), layout="constrained")
    axes = figure.subplot_mosaic([["poses", "poses"], ["ground", "drive"]])
    for pose, tick in enumerate(np.linspace(first, last, POSES + 1).astype(int)):
        for line in robot.stick_figure(walk.states[0, tick]):
            axes["poses"].plot(line[:, 0] + pose * SPACING, line[:, 1], color="0.2", linewidth=1.3)
    speed = (signals["x"][last] - signals["x"][first]) / (last - first) * 1000
    axes["poses"].axhline(0, color="0.6", linewidth=0.8)
    axes["poses"].set(aspect="equal", title=f"{name}: a stride of {(last - first) / 1000:.2f} s at {speed:.2f} m/s")
    axes["poses"].set_axis_off()
    for forces, side, colour in zip(walk.ground_forces.T, ("left", "right"), (LEFT, RIGHT), strict=True):
        axes["ground"].plot(percent, np.convolve(forces, np.ones(10) / 10, "same")[stride], label=side, color=colour)
    axes["ground"].set_ylabel("vertical ground force, N\n(10 ms mean)")
    if (peak := axes["ground"].dataLim.ymax) > HIGHEST_FORCE:
        axes["ground"].set_ylim(-50, HIGHEST_FORCE)
        axes["ground"].text(4, 0.92 * HIGHEST_FORCE, f"heel strike: {peak / 1000:.1f} kN", fontsize=8)
    if muscles:
        axes["drive"].plot(percent, walk.activations[stride], label=[muscle.replace("_", " ") for muscle in muscles])
        axes["drive"].set_ylabel("activation, left leg")
    else:
        motors = [robot.joints.index(motor) for motor in robot.motors[:2]]
        axes["drive"].plot(percent, walk.states[2, stride][:, motors], label=["front", "back"])
        axes["drive"].set_ylabel("motor torque, left leg, N m")
    for panel in ("ground", "drive"):
        axes[panel].set(xlabel="% of the stride, from the left foot's touchdown", xlim=(0, 100))
        axes[panel].legend(fontsize=8, frameon=False, ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1))
        axes[panel].spines[["top", "right"]].set_visible(False)
    figure.savefig(IMAGES / f"gait_{name}.png", dpi=90)


if __name__ == "__main__":
    draw("reactive", "atrias_5d", [])
    draw("vnmc", "atrias_vnmc", list(virtual_leg.ANATOMY))
    draw("nmc", "biped_nmc", list(nmc.ANATOMY))
