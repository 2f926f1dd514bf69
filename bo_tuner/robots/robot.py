"""What a robot is to bo_tuner. The shipped ones are instances of this, as a user's own is."""

import functools
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bo_tuner.config import DisturbSection, FallSection, StepsSection
from bo_tuner.core import Array
from bo_tuner.robots.rig import Rig, direct_rig
from bo_tuner.robots.terrain import rough_ground
from bo_tuner.robots.urdf import Urdf
from bo_tuner.system.jit import TICK, Record, bind, new_record

READINGS = ("position", "velocity", "effort")


@dataclass(frozen=True, kw_only=True)
class Robot:
    """A robot's model and sensors, in SI units. Its arrays follow `joints` and `motors`."""

    urdf: Path
    joints: Sequence[str]
    """The names in `joint_states`: the URDF's moving joints, base first, then one per entry of `touch_links`."""
    motors: Sequence[str]
    """The joints that take torques."""
    signal_names: Sequence[str]
    """What `estimate` gives: the signals of a trial's trace."""
    estimate: Callable[[Record], None]
    """Fills a `sensed` record's signals and estimates from its readings. It keeps no state. Compiled or not."""
    estimates: Sequence[tuple[Any, ...]] = ()
    """Further float fields of `sensed`, as (name, "f8", shape), which policies read and no trace holds."""
    start_position: Mapping[str, float] = field(default_factory=dict)
    start_velocity: Mapping[str, float] = field(default_factory=dict)
    """By joint, as is the position: m or rad, and per second. Others start at 0."""
    touch_links: Sequence[str] = ()
    """Links whose contact force, N, is the `effort` of the last entries of `joints`."""
    torso: str | None = None
    """The link whose centre of mass `disturb.com_shift` moves."""
    damping: float | Sequence[float] = 1.0
    """N m s/rad per motor, with which a stopped controller lets the robot down."""
    policy: str | None = None
    fall: FallSection = field(default_factory=FallSection)
    steps: StepsSection | None = None
    """With `policy` and `fall`, what a study gets that does not give its own."""
    link_error: float = 0.15
    """On `noisy`, the share by which each link's mass, inertia and centre may be off."""
    fidelities: Sequence[str] = ("full", "noisy")
    """The names of its plants, which `rig` builds."""
    random_fidelities: Sequence[str] = ("noisy",)
    """Those whose errors are drawn from the study's seed."""

    def new_sensed(self) -> Record:
        """What a policy is given each tick. All its fields are floats: readings, signals, and then the rest."""
        readings = [(name, "f8", (len(self.joints),)) for name in READINGS]
        signals = [(name, "f8") for name in (*self.signal_names, "target_speed")]
        return new_record([*readings, *signals, *self.estimates])

    def observe(self, position: Array, velocity: Array, effort: Array) -> dict[str, Array]:
        """The signals of a run of joint states, each of shape (samples, joints)."""
        numbers, estimate, lock = self._observer
        readings = np.hstack([position, velocity, effort])
        first = readings.shape[1]
        signals = np.empty((len(self.signal_names), len(readings)))
        with lock:
            for sample, row in enumerate(readings):
                numbers[:first] = row
                estimate()
                signals[:, sample] = numbers[first : first + len(signals)]
        return dict(zip(self.signal_names, signals, strict=True))

    @functools.cached_property
    def _observer(self) -> tuple[Array, Callable[[], None], Any]:
        sensed = self.new_sensed()
        return sensed.base.view(np.float64), bind(self.estimate, sensed), threading.Lock()

    @functools.cached_property
    def torque_limits(self) -> Array:
        """N m or N, of shape (motors,), from the URDF."""
        urdf = Urdf(Path(self.urdf))
        return np.array([urdf.effort_limit(name) for name in self.motors])

    def rig(self, urdf: Urdf, fidelity: str, rng: np.random.Generator) -> Rig:
        """The plant of one fidelity. Override this for drives that a URDF cannot describe."""
        if fidelity == "noisy":
            for link in urdf.links_with_mass:
                urdf.scale_link(link, *rng.uniform(1 - self.link_error, 1 + self.link_error, 3))
        position, velocity = (
            np.array([values.get(name, 0.0) for name in urdf.moving_joints], dtype=float)
            for values in (self.start_position, self.start_velocity)
        )
        return direct_rig(urdf, self.joints, self.motors, (position, velocity), self.touch_links)

    def draw_rig(self, fidelity: str, disturb: DisturbSection, seed: int, physics: Mapping[str, float] = {}) -> Rig:
        """The plant of one fidelity, with `disturb` and the unknowns' values on top. The seed draws the rest."""
        errors, ground = (np.random.default_rng([seed, stream]) for stream in range(2))
        urdf = Urdf(Path(self.urdf))
        for link in urdf.links_with_mass:
            scale = disturb.mass_scale * physics.get("mass_scale", 1.0) * physics.get(f"mass_scale.{link}", 1.0)
            urdf.scale_link(link, mass=scale, inertia=scale)
        if self.torso:
            urdf.shift_centre(self.torso, disturb.com_shift + physics.get("com_shift", 0.0))
        urdf.scale_friction(disturb.friction_scale * physics.get("friction_scale", 1.0))
        rig = self.rig(urdf, fidelity, errors)
        rig.delay += round((disturb.delay + physics.get("delay", 0.0)) / TICK)
        rig.tiles = rough_ground(disturb.terrain, rig.track_radius, ground)
        return rig

    def stick_figure(self, position: Array) -> list[Array]:
        """Polylines of shape (points, 2) in the x-z plane: one from each link to the next, below the base."""
        import pinocchio

        model, data = self._skeleton
        configuration = pinocchio.neutral(model)
        angles = np.array([position[self.joints.index(name)] for name in model.names[1:]])
        pinocchio.framesForwardKinematics(model, data, pinocchio.integrate(model, configuration, angles))
        base = min(model.getJointId(name) for name in self.motors) - 1
        # Pinocchio 2, the last whose wheels take Jazzy's NumPy, has the shorter name.
        parents = [frame.parentJoint if hasattr(frame, "parentJoint") else frame.parent for frame in model.frames]
        return [
            np.array([data.oMi[parent].translation, placement.translation])[:, ::2]
            for frame, parent, placement in zip(model.frames, parents, data.oMf, strict=True)
            if frame.type == pinocchio.FrameType.BODY and parent >= max(base, 1)
        ] + [
            np.array([data.oMi[model.parents[joint]].translation, data.oMi[joint].translation])[:, ::2]
            for joint in range(max(base, 1) + 1, model.njoints)
        ]

    @functools.cached_property
    def _skeleton(self) -> tuple[Any, Any]:
        import pinocchio

        model = pinocchio.buildModelFromUrdf(str(self.urdf))
        return model, model.createData()
