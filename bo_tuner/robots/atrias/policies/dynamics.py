"""The dynamics terms of ATRIAS's nominal planar model: from Pinocchio live, and in closed form in rollouts.

The coordinates are x and z of the boom's mount, pitch, and each leg's hip and knee. Vectors are (x, z).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pinocchio

from bo_tuner.control.policy import Tick
from bo_tuner.core import Array
from bo_tuner.system.jit import Record, bind, numbers, per_tick

GRAVITY = 9.803  # m/s^2
PITCH, HIP = 2, 3  # a leg's hip is coordinate HIP + 2 * leg, and its knee the next
TOES = ("left_toe", "right_toe")

# A link's centre of mass lies `centre` along it, and the next joint `length` along it.
LINK = np.dtype(numbers("mass inertia centre length"))
TERMS = np.dtype(
    [
        ("torso", LINK),
        ("thigh", LINK),
        ("shank", LINK),
        ("mass_matrix", "f8", (7, 7)),
        ("bias", "f8", (7,)),  # gravity, Coriolis and centrifugal forces
        ("centre", "f8", (2,)),  # of mass
        ("centre_velocity", "f8", (2,)),
        ("toe", "f8", (2, 2)),
        ("toe_jacobian", "f8", (2, 2, 7)),
        ("toe_drift", "f8", (2, 2)),  # its acceleration while no coordinate accelerates
    ]
)


def planar_model(robot: Any) -> Any:
    model = pinocchio.buildModelFromXML(robot.planar_urdf())
    model.gravity.linear = np.array([0.0, 0.0, -GRAVITY])
    return model


def set_links(robot: Any, terms: Record) -> None:
    """Give the closed form its constants, from the URDF."""
    model = planar_model(robot)
    carried, torso, thigh, shank = (model.inertias[joint] for joint in range(2, 6))
    torso = torso + pinocchio.Inertia(carried.mass, np.zeros(3), np.zeros((3, 3)))
    ends = (model.jointPlacements[4], model.jointPlacements[5], model.frames[model.getFrameId(TOES[0])].placement)
    for name, link, end in zip(("torso", "thigh", "shank"), (torso, thigh, shank), ends, strict=True):
        terms[name] = (link.mass, link.inertia[1, 1], -link.lever[2], -end.translation[2])


def with_pinocchio(law: Tick, terms: Record, robot: Any, *arguments: Any) -> Callable[[], None]:
    """A live tick that fills `terms` from Pinocchio, and then calls `law`."""
    _, _, sensed, _ = arguments
    fill, apply_law = pinocchio_terms(robot, terms, sensed), bind(law, *arguments)

    def tick() -> None:
        fill()
        apply_law()

    return tick


def pinocchio_terms(robot: Any, terms: Record, sensed: Record) -> Callable[[], None]:
    """A function that fills `terms` for the state that is in `sensed` when it is called."""
    model = planar_model(robot)
    data, at_rest, world = model.createData(), np.zeros(model.nv), pinocchio.LOCAL_WORLD_ALIGNED
    position, velocity = sensed["planar_position"], sensed["planar_velocity"]
    mass_matrix, bias, centre, centre_velocity = (
        terms[n] for n in ("mass_matrix", "bias", "centre", "centre_velocity")
    )
    toes = list(zip(map(model.getFrameId, TOES), terms["toe"], terms["toe_jacobian"], terms["toe_drift"], strict=True))

    def fill() -> None:
        mass_matrix[:] = pinocchio.crba(model, data, position)
        bias[:] = pinocchio.nonLinearEffects(model, data, position, velocity)
        centre[:] = pinocchio.centerOfMass(model, data, position, velocity, at_rest)[::2]
        centre_velocity[:] = data.vcom[0][::2]
        pinocchio.computeJointJacobians(model, data)
        for frame, toe, jacobian, drift in toes:
            toe[:] = pinocchio.updateFramePlacement(model, data, frame).translation[::2]
            jacobian[:] = pinocchio.getFrameJacobian(model, data, frame, world)[0:3:2]
            drift[:] = pinocchio.getFrameClassicalAcceleration(model, data, frame, world).linear[::2]

    return fill


@per_tick
def closed_form_terms(terms: Record, sensed: Record) -> None:
    """Sums m J'J and m J'(drift - g) over the links. Points of the plane are complex numbers x + iz."""
    position, velocity = sensed.planar_position, sensed.planar_velocity
    for row in range(7):
        terms.bias[row] = 0.0
        for column in range(7):
            terms.mass_matrix[row, column] = 0.0
    down, pitch_rate = _point(sensed.torso_direction), velocity[PITCH]
    hip, hip_drift = terms.torso.length * down, -terms.torso.length * down * pitch_rate**2
    centre = terms.torso.centre * down
    _add_link(terms, terms.torso, HIP, (centre,), -centre * pitch_rate**2)
    moment = terms.torso.mass * centre
    for leg in range(2):
        first = HIP + 2 * leg
        thigh, thigh_rate = _point(sensed.bar_direction[leg, 0]), pitch_rate + velocity[first]
        shank, shank_rate = _point(sensed.bar_direction[leg, 1]), thigh_rate + velocity[first + 1]
        arm = terms.thigh.centre * thigh
        _add_link(terms, terms.thigh, first, (hip + arm, arm), hip_drift - arm * thigh_rate**2)
        moment += terms.thigh.mass * (hip + arm)
        knee, arm = terms.thigh.length * thigh, terms.shank.centre * shank
        knee_drift = hip_drift - knee * thigh_rate**2
        _add_link(terms, terms.shank, first, (hip + knee + arm, knee + arm, arm), knee_drift - arm * shank_rate**2)
        moment += terms.shank.mass * (hip + knee + arm)
        arm = terms.shank.length * shank
        toe, drift = hip + knee + arm, knee_drift - arm * shank_rate**2
        terms.toe[leg, 0], terms.toe[leg, 1] = position[0] + toe.real, position[1] + toe.imag
        terms.toe_drift[leg, 0], terms.toe_drift[leg, 1] = drift.real, drift.imag
        terms.toe_jacobian[leg, 0, 0] = terms.toe_jacobian[leg, 1, 1] = 1.0
        for column, lever in ((PITCH, toe), (first, knee + arm), (first + 1, arm)):
            terms.toe_jacobian[leg, 0, column], terms.toe_jacobian[leg, 1, column] = lever.imag, -lever.real
    mass = terms.mass_matrix[0, 0]
    terms.centre[0], terms.centre[1] = position[0] + moment.real / mass, position[1] + moment.imag / mass
    for axis in range(2):
        momentum = 0.0
        for column in range(7):
            momentum += terms.mass_matrix[axis, column] * velocity[column]
        terms.centre_velocity[axis] = momentum / mass


@per_tick
def _point(vector: Array) -> complex:
    return complex(vector[0], vector[1])


@per_tick
def _add_link(terms: Record, link: Record, hip: int, levers: tuple[complex, ...], drift: complex) -> None:
    """`levers` reach its centre of mass from each hinge that carries it: pitch, then hip, then knee."""
    matrix, mass = terms.mass_matrix, link.mass
    force = mass * complex(drift.real, drift.imag + GRAVITY)
    matrix[0, 0] += mass
    matrix[1, 1] += mass
    terms.bias[0] += force.real
    terms.bias[1] += force.imag
    for hinge in range(len(levers)):
        row, lever = PITCH if hinge == 0 else hip + hinge - 1, levers[hinge]
        terms.bias[row] += lever.imag * force.real - lever.real * force.imag
        matrix[0, row] = matrix[row, 0] = matrix[row, 0] + mass * lever.imag
        matrix[1, row] = matrix[row, 1] = matrix[row, 1] - mass * lever.real
        for other in range(len(levers)):
            overlap = lever.real * levers[other].real + lever.imag * levers[other].imag
            matrix[row, PITCH if other == 0 else hip + other - 1] += mass * overlap + link.inertia
