"""The study file's top level. Each key is declared once, here or in a section that this names."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from bo_tuner.config.backend import Backend, DriverBackend, SimulatorBackend
from bo_tuner.config.limits import MAX_PARAMETERS, MAX_TRIALS
from bo_tuner.config.parameter_section import ParameterSection
from bo_tuner.config.robot_section import RobotSection
from bo_tuner.config.section import Count, Number, RosName, Section, key_error
from bo_tuner.config.simulation_section import SimulationSection
from bo_tuner.config.trial_section import TrialSection
from bo_tuner.core import Dimension, InputError, Objective, SearchSpace, suggest


class OptimizerSection(Section):
    """The strategy, its budget and its seed."""

    strategy: str = "auto"
    """A strategy's name, or `module:object`."""
    trials: Count = Field(20, ge=1, le=MAX_TRIALS)
    """How many trials to run. Void ones do not count."""
    seed: Count = Field(0, ge=0, lt=2**32)
    """Draws the proposals, and a simulated plant's errors and noise."""
    max_step: Number | None = Field(None, gt=0, le=1)
    """How far a proposal may lie from the best trial so far, as a share of each parameter's range."""


class ControllerSection(Section):
    """Where the user's parameters are set."""

    node: RosName
    """Your controller's node, which has the parameters."""


class HardwareSection(Section):
    """The driver's topics and the form of its commands."""

    joint_states: RosName | None = None
    """The driver's state topic, if not `joint_states` in the study's namespace."""
    commands: RosName | None = None
    """The driver's command topic, if not `joint_commands` or `effort_commands` in the study's namespace."""
    command_type: Literal["JointState", "Float64MultiArray"] = "JointState"
    """The form in which the driver takes torques."""
    command_joints: list[str] | None = None
    """Required with `Float64MultiArray`: the order of its torques, which is the `joints` of the driver's controller."""
    max_late_share: Number = Field(0.05, ge=0, le=1)
    """A trial with a larger share of late ticks is void."""


class RecordSection(Section):
    """Whether and what to record."""

    enabled: bool = True
    """Record a bag of each trial."""
    topics: list[RosName] = []
    """Further topics to record."""


class DashboardSection(Section):
    """Whether and where to serve the page."""

    enabled: bool = True
    """Serve the operator's page."""
    host: str = "127.0.0.1"
    """The address to serve it on. Any other than loopback opens it to that network."""
    port: Count = Field(0, ge=0, le=65535)
    """Its port. 0 takes a free one."""


class StudyFile(Section):
    """All that a user writes."""

    name: str | None = Field(None, coerce_numbers_to_str=True)
    """A title for the page and the report. Left out: the file's name."""
    parameters: dict[str, ParameterSection] = Field(max_length=MAX_PARAMETERS)
    """The ROS parameters to tune or fix, by name. Dots and `gains[2]` are allowed."""
    baseline: dict[str, Any] | None = None
    """A known-good value for each tuned parameter, tried first."""
    optimizer: OptimizerSection = OptimizerSection()
    """How trials are chosen."""
    controller: ControllerSection | None = None
    """Your own controller."""
    trial: TrialSection = TrialSection()
    """How a trial is run and scored."""
    simulation: SimulationSection | None = None
    """A simulator to learn from first."""
    robot: RobotSection | None = None
    """A simulated or shipped robot, in place of `controller`."""
    hardware: HardwareSection = HardwareSection()
    """How our controller reaches a driver, with `robot.backend: hardware`."""
    record: RecordSection = RecordSection()
    """What goes into bags."""
    dashboard: DashboardSection = DashboardSection()
    """The operator's page."""

    @property
    def space(self) -> SearchSpace:
        """The tuned parameters as dimensions, and the fixed ones."""
        dimensions, fixed = [], {}
        for name, entry in self.parameters.items():
            if entry.choices is not None:
                dimensions.append(Dimension(name, 0, len(entry.choices) - 1, whole=True, choices=tuple(entry.choices)))
            elif entry.min is not None and entry.max is not None:
                dimensions.append(Dimension(name, entry.min, entry.max, entry.log, entry.type == "int"))
            else:
                fixed[name] = entry.value
        return SearchSpace(tuple(dimensions), fixed)

    @property
    def backend(self) -> Backend:
        """What live trials run on."""
        if self.robot is None:
            return Backend(self)
        return DriverBackend(self) if self.robot.backend == "hardware" else SimulatorBackend(self)

    @property
    def objective(self) -> Objective:
        """What ranks its trials."""
        return Objective()

    @property
    def resets_itself(self) -> bool:
        """Whether a trial follows the last without the operator's start."""
        return not self.backend.is_real if self.trial.reset is None else self.trial.reset == "auto"

    @property
    def ends_by_goal(self) -> bool:
        """Whether a trial ends when the robot reaches a goal, by a way of its own choosing."""
        return self.backend.is_real and any(step.goal for step in self.trial.on_start)

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        if not self.space.dimensions:
            raise key_error(("parameters",), "nothing to tune: give one of them min and max, or choices")
        if self.robot and self.controller:
            raise key_error(("controller",), "give either controller or robot, not both")
        if self.simulation and self.simulation.fidelity and not self.robot:
            raise key_error(("simulation", "fidelity"), "this needs a robot section; else give a function")
        self._check_places()
        if self.baseline is not None:
            self._check_baseline(self.baseline)
        return self

    def _check_places(self) -> None:
        setters: dict[tuple[str | None, str], dict[int | None, str]] = {}
        for name, entry in self.parameters.items():
            try:
                places = entry.places(name)
            except ValueError as error:
                raise key_error(("parameters", name), str(error)) from None
            node = entry.node or (self.controller.node if self.controller else None)
            for place in places:
                taken = setters.setdefault((node, place.name), {})
                clash = [n for at, n in taken.items() if at == place.element or None in (at, place.element)]
                if clash:
                    raise key_error(("parameters", name), f"'{clash[0]}' sets {place.name} too")
                taken[place.element] = name

    def _check_baseline(self, baseline: dict[str, Any]) -> None:
        space = self.space
        for name, value in baseline.items():
            if name not in self.parameters:
                raise key_error(("baseline", name), f"not a parameter. {suggest(name, self.parameters)}")
            if space.fixed.get(name, value) != value:
                raise key_error(("baseline", name), f"{name} is fixed at {space.fixed[name]!r}")
        try:
            objection = space.objection(space.typed(baseline))
        except InputError as error:
            raise key_error(("baseline",), str(error)) from None
        if objection:
            raise key_error(("baseline", objection[0]), objection[1])


class Source(BaseModel, frozen=True):
    """Where a study came from."""

    label: str = "study"  # for messages: the file as the user named it
    folder: Path = Path()  # relative paths and modules start here
    text: str = ""
    rehearsal: bool = False  # whether trials run on `simulation.function`, and not on the robot


class StudyConfig(StudyFile):
    """A study file's content, with where it came from."""

    source: Source = Source()

    @property
    def title(self) -> str:
        return self.name or Path(self.source.label).stem
