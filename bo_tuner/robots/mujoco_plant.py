"""The MuJoCo plant."""

import ctypes
import functools
import math
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from bo_tuner.core import InputError
from bo_tuner.robots.plant import Plant
from bo_tuner.robots.rig import GRAVITY, GROUND_FRICTION, Rig
from bo_tuner.robots.robot import Robot
from bo_tuner.system.jit import TICK

TOUCH_ZONE = 10.0  # m; takes in every contact of its link


class MujocoPlant(Plant):
    """Its arrays are views of MuJoCo's own."""

    def __init__(self, robot: Robot, rig: Rig) -> None:
        super().__init__(robot, rig)
        self.model = build_model(rig)
        self.data = mujoco.MjData(self.model)
        self.position, self.velocity = self.data.qpos, self.data.qvel
        self.touch, self.forces = self.data.sensordata, self.data.qfrc_applied
        profiling_clock().value = None
        self.reset(0)

    def _restart(self) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self.position[:], self.velocity[:] = self.rig.start_position, self.rig.start_velocity

    def advance(self) -> None:
        mujoco.mj_step(self.model, self.data)


def build_model(rig: Rig) -> Any:
    try:
        spec = mujoco.MjSpec.from_string(rig.urdf.text)
        spec.modelfiledir = str(rig.urdf.path.parent)
        spec.compiler.balanceinertia = True
        _set_options(spec.option)
        _add_ground(spec, rig)
        for link in rig.touch_links:
            spec.body(link).add_site(name=link, size=[TOUCH_ZONE] * 3)
            spec.add_sensor(type=mujoco.mjtSensor.mjSENS_TOUCH, objtype=mujoco.mjtObj.mjOBJ_SITE, objname=link)
        model = spec.compile()
    except ValueError as error:
        raise InputError(f"{rig.urdf.path}: MuJoCo cannot load this: {error}") from error
    if [model.joint(index).name for index in range(model.njnt)] != rig.urdf.moving_joints:
        raise InputError(f"{rig.urdf.path}: list the links and the joints depth first, each parent before its children")
    return model


def _set_options(option: Any) -> None:
    option.timestep = TICK
    option.gravity = [0.0, 0.0, -GRAVITY]
    # A reset after a divergence would look like a robot that stands up again.
    option.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET | mujoco.mjtDisableBit.mjDSBL_ISLAND


def _add_ground(spec: Any, rig: Rig) -> None:
    """Links touch the ground and not each other."""
    for geom in spec.geoms:
        if geom.contype or geom.conaffinity:
            geom.contype, geom.conaffinity = 0, 1
    surface = {"contype": 1, "conaffinity": 0, "priority": 1, "solref": [rig.contact_time, 1.0]}
    add = functools.partial(spec.worldbody.add_geom, friction=[GROUND_FRICTION, 0.0, 0.0], **surface)
    if not rig.tiles:
        add(type=mujoco.mjtGeom.mjGEOM_PLANE, size=[0.0, 0.0, 1.0])
    for tile in rig.tiles:
        turn = [math.cos(tile.yaw / 2), 0.0, 0.0, math.sin(tile.yaw / 2)]
        add(type=mujoco.mjtGeom.mjGEOM_BOX, pos=tile.centre, size=np.divide(tile.size, 2), quat=turn)


@functools.cache
def _library() -> ctypes.CDLL:
    folder = Path(mujoco.__file__).parent
    paths = [path for name in ("libmujoco.so*", "libmujoco.*dylib", "mujoco.dll") for path in folder.glob(name)]
    return ctypes.CDLL(str(paths[0]))


def native_step() -> Any:
    """`mj_step(model address, data address)` from MuJoCo's own library, which compiled code can call."""
    step = _library().mj_step
    step.argtypes, step.restype = [ctypes.c_size_t] * 2, None
    return step


def profiling_clock() -> ctypes.c_void_p:
    """MuJoCo's Python bindings always set this, and reading it takes a quarter of a small model's step."""
    return ctypes.c_void_p.in_dll(_library(), "mjcb_time")
