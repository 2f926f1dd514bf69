"""The Gazebo plant.

Gazebo runs in a child process. Its bindings need their own Python and C++ runtime, take over signals, and abort
on a bad state; so none of that reaches the node.
"""

import importlib.util
import os
import select
import shutil
import subprocess
import sys
import tempfile
import uuid
import weakref
from pathlib import Path

import numpy as np

from bo_tuner.core import BoTunerError, InputError
from bo_tuner.robots.gazebo.world import write_world
from bo_tuner.robots.plant import Plant
from bo_tuner.robots.rig import Rig
from bo_tuner.robots.robot import Robot

PYTHON_VARIABLE = "BO_TUNER_GAZEBO_PYTHON"
INSTALLED_BY_MAKE = Path(__file__).parents[3] / ".gazebo/bin/python"
PATIENCE = 120.0  # s, for a reply
LOG_TAIL = 2000  # characters


def gazebo_python() -> Path:
    """A Python that has Gazebo Harmonic's bindings."""
    if named := os.environ.get(PYTHON_VARIABLE):
        if not shutil.which(named):
            raise InputError(f"{PYTHON_VARIABLE} is {named}, which is not a program")
        return Path(named)
    if INSTALLED_BY_MAKE.exists():
        return INSTALLED_BY_MAKE
    if importlib.util.find_spec("gz") and importlib.util.find_spec("gz.sim8"):
        return Path(sys.executable)
    raise InputError(
        "robot.backend: gazebo needs Gazebo Harmonic. Run `make gazebo`, "
        f"or set {PYTHON_VARIABLE} to a Python that can import gz.sim8"
    )


class GazeboPlant(Plant):
    """It has no `touch`, which Gazebo does not give to Python."""

    def __init__(self, robot: Robot, rig: Rig) -> None:
        super().__init__(robot, rig)
        joints = rig.urdf.moving_joints
        # One buffer is both the request and, from the positions on, the reply. See stepper.py.
        self._request = np.zeros(1 + 3 * len(joints))
        self.forces, self.position, self.velocity = self._request[1:].reshape(3, -1)
        self._reply, self.touch = self._request[1 + len(joints) :], np.zeros(0)
        self._start(gazebo_python(), joints)
        self._receive()
        self.reset(0)

    def _start(self, python: Path, joints: list[str]) -> None:
        folder = tempfile.TemporaryDirectory(prefix="bo_tuner_gazebo_")
        self._log = Path(folder.name) / "gazebo.log"
        world = write_world(self.rig, Path(folder.name))
        (requests, self._requests), (self._replies, replies) = os.pipe(), os.pipe()
        # Another installation's Python must not see this one's packages.
        isolation = "-P" if python == Path(sys.executable) else "-I"
        arguments = [str(world), str(requests), str(replies), *joints]
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                [python, isolation, Path(__file__).with_name("stepper.py"), *arguments],
                env=os.environ | {"GZ_IP": "127.0.0.1", "GZ_PARTITION": uuid.uuid4().hex},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(requests, replies),
                start_new_session=True,  # Ctrl-C is for the node; Gazebo ends when its pipe does
            )
        os.close(requests)
        os.close(replies)
        self._release = weakref.finalize(self, _release, self._process, (self._requests, self._replies), folder)

    def _restart(self) -> None:
        self._request[0], self.forces[:] = 1.0, 0.0
        self.position[:], self.velocity[:] = self.rig.start_position, self.rig.start_velocity

    def advance(self) -> None:
        if not self._release.alive:
            raise BoTunerError("this Gazebo plant is closed")
        try:
            os.write(self._requests, self._request.data)
        except BrokenPipeError:
            raise self._failure("ended") from None
        self._request[0] = 0.0
        self._receive()

    def _receive(self) -> None:
        if not select.select([self._replies], [], [], PATIENCE)[0]:
            raise self._failure(f"gave no answer in {PATIENCE:g} s")
        if os.readv(self._replies, [self._reply.data]) != self._reply.nbytes:
            raise self._failure("ended")

    def _failure(self, what: str) -> BoTunerError:
        said = self._log.read_text(errors="replace")[-LOG_TAIL:].strip()
        self.close()
        return BoTunerError(f"Gazebo {what} while it simulated {self.rig.urdf.path}. It said: {said or 'nothing'}")

    def close(self) -> None:
        self._release()


def _release(
    process: subprocess.Popen[bytes], pipes: tuple[int, int], folder: tempfile.TemporaryDirectory[str]
) -> None:
    process.kill()
    process.wait()
    for pipe in pipes:
        os.close(pipe)
    folder.cleanup()
