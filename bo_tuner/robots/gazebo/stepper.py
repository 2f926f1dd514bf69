"""Steps a Gazebo world on request. This is a script for Gazebo's own Python, so it imports nothing of ours.

python stepper.py WORLD REQUESTS REPLIES JOINT...

A request on the pipe REQUESTS is doubles: a flag, and then each joint's force, position and velocity. If the flag
is set, the joints first jump to those positions and velocities. The reply is the positions and velocities a step later.
"""

import os
import sys
from array import array
from typing import Any

import gz.math7
import gz.sim8

MODEL = "robot"


class Stepper:
    """Gazebo's callbacks before and after each step."""

    def __init__(self, requests: int, replies: int, names: list[str]) -> None:
        self._requests, self._replies, self._names = os.fdopen(requests, "rb"), replies, names
        self._joints: list[Any] = []

    def before_physics(self, info: Any, entities: Any) -> None:
        if not self._joints:
            self._find_joints(entities)
            return
        count, request = len(self._joints), array("d")
        try:
            request.fromfile(self._requests, 1 + 3 * count)
        except EOFError:
            os._exit(0)  # the plant has gone
        for index, joint in enumerate(self._joints, 1):
            if request[0]:
                joint.reset_position(entities, [request[count + index]])
                joint.reset_velocity(entities, [request[2 * count + index]])
            joint.set_force(entities, [request[index]])

    def after_physics(self, info: Any, entities: Any) -> None:
        state = [joint.position(entities)[0] for joint in self._joints]
        state += [joint.velocity(entities)[0] for joint in self._joints]
        os.write(self._replies, array("d", state))

    def _find_joints(self, entities: Any) -> None:
        model = gz.sim8.Model(gz.sim8.World(gz.sim8.world_entity(entities)).model_by_name(entities, MODEL))
        for name in self._names:
            entity = model.joint_by_name(entities, name)
            if not entity:
                print(f"Gazebo dropped the joint '{name}'. Every moving link needs an <inertial>.", flush=True)
                os._exit(1)
            joint = gz.sim8.Joint(entity)
            joint.enable_position_check(entities, True)
            joint.enable_velocity_check(entities, True)
            self._joints.append(joint)


if __name__ == "__main__":
    stepper = Stepper(int(sys.argv[2]), int(sys.argv[3]), sys.argv[4:])
    fixture = gz.sim8.TestFixture(sys.argv[1])
    fixture.on_pre_update(stepper.before_physics)
    fixture.on_update(stepper.after_physics)
    fixture.finalize()
    fixture.server().run(True, 0, False)  # blocking, for ever, not paused
