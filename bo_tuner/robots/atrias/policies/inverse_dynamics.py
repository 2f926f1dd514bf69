"""The stance leg's torques for a wanted ground force."""

from bo_tuner.core import Array
from bo_tuner.robots.atrias.policies.dynamics import HIP
from bo_tuner.system.jit import Record, per_tick

Pair = tuple[float, float]
SYSTEM = ("system", "f8", (5, 6))  # room for five equations and their right-hand side


@per_tick
def stance_torques(terms: Record, system: Array, stance: int, force: Pair, swing_acceleration: Pair) -> Pair:
    """The front and back springs' torques, given the acceleration of the swing leg's hip and knee.

    The unknowns are the accelerations of the base and of the stance leg. The base's three rows of
    M a + h = S tau + J' F hold no torque, and two more rows keep the stance toe still.
    """
    hip, swing_hip = HIP + 2 * stance, HIP + 2 * (1 - stance)
    unknowns = (0, 1, 2, hip, hip + 1)
    for row in range(3):
        for column in range(5):
            system[row, column] = terms.mass_matrix[row, unknowns[column]]
        system[row, 5] = _ground(terms, stance, force, row) - terms.bias[row]
        for joint in range(2):
            system[row, 5] -= terms.mass_matrix[row, swing_hip + joint] * swing_acceleration[joint]
    for axis in range(2):
        for column in range(5):
            system[3 + axis, column] = terms.toe_jacobian[stance, axis, unknowns[column]]
        system[3 + axis, 5] = -terms.toe_drift[stance, axis]
    _solve(system)
    hip_torque = terms.bias[hip] - _ground(terms, stance, force, hip)
    knee_torque = terms.bias[hip + 1] - _ground(terms, stance, force, hip + 1)
    for column in range(5):
        hip_torque += terms.mass_matrix[hip, unknowns[column]] * system[column, 5]
        knee_torque += terms.mass_matrix[hip + 1, unknowns[column]] * system[column, 5]
    return hip_torque - knee_torque, knee_torque


@per_tick
def _ground(terms: Record, stance: int, force: Pair, coordinate: int) -> float:
    return terms.toe_jacobian[stance, 0, coordinate] * force[0] + terms.toe_jacobian[stance, 1, coordinate] * force[1]


@per_tick
def _solve(system: Array) -> None:
    """Gauss-Jordan elimination in place, as a LAPACK call would cost more than the rest of the tick.

    Only the last two rows can need a swap: the first three pivots are those of a mass matrix.
    """
    for pivot in range(5):
        if pivot == 3 and abs(system[4, 3]) > abs(system[3, 3]):
            for column in range(3, 6):
                system[3, column], system[4, column] = system[4, column], system[3, column]
        scale = 1.0 / system[pivot, pivot]
        for column in range(pivot + 1, 6):
            system[pivot, column] *= scale
            for row in range(5):
                if row != pivot:
                    system[row, column] -= system[row, pivot] * system[pivot, column]
