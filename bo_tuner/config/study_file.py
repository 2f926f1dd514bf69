"""The study file's top level. Each key is declared once, here or in a section that this names."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from bo_tuner.config.agreement import check_agreement, with_steps_addressed
from bo_tuner.config.backend import Backend, DriverBackend, SimulatorBackend
from bo_tuner.config.condition_section import ConditionSection
from bo_tuner.config.limits import MAX_CONDITIONS, MAX_CONSTRAINTS, MAX_PARAMETERS, MAX_TRIALS
from bo_tuner.config.parameter_section import ParameterSection
from bo_tuner.config.robot_section import RobotSection
from bo_tuner.config.section import Count, Number, RosName, Section, expression_of
from bo_tuner.config.simulation_section import SimulationSection
from bo_tuner.config.trial_section import TrialSection
from bo_tuner.config.yaml_document import dotted, read_yaml, set_key
from bo_tuner.core import InputError, Objective, SearchSpace
from bo_tuner.core.expression import parse
from bo_tuner.core.objective import MAX_RISK

ConditionName = Annotated[str, Field(min_length=1, max_length=60, coerce_numbers_to_str=True)]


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
    max_risk: Number = Field(MAX_RISK, gt=0, le=1)
    """By how much `auto`'s chance of a fall, or of a broken requirement, may exceed that of the best point so far."""
    over_conditions: Literal["worst", "mean"] = "worst"
    """Which of their costs under the `conditions` parameters are judged by."""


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
    constraints: list[Annotated[str, expression_of({})]] = Field([], max_length=MAX_CONSTRAINTS)
    """Comparisons between parameters, such as `kp >= 15 * kd`. Nothing that breaks one is proposed or simulated."""
    baseline: dict[str, Any] | None = None
    """A known-good value for each tuned parameter, tried first."""
    optimizer: OptimizerSection = OptimizerSection()
    """How trials are chosen."""
    controller: ControllerSection | None = None
    """Your own controller."""
    trial: TrialSection = TrialSection()
    """How a trial is run and scored."""
    conditions: dict[ConditionName, ConditionSection] = Field({}, max_length=MAX_CONDITIONS)
    """The situations that one set of parameters must serve, by name. A trial runs under one."""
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
        dimensions = tuple(filter(None, (entry.dimension(name) for name, entry in self.parameters.items())))
        fixed = {name: entry.value for name, entry in self.parameters.items() if entry.value is not None}
        return SearchSpace(dimensions, fixed, tuple(map(parse, self.constraints)), self.baseline)

    @property
    def unknowns(self) -> SearchSpace:
        """Of the simulator. A `robot` has them only for `auto`: other strategies learn from its plain dataset."""
        simulation = self.simulation
        entries = simulation.unknowns if simulation and (simulation.function or self.fits) else {}
        return SearchSpace(tuple(entry.dimension(name) for name, entry in entries.items()), {})

    @property
    def fits(self) -> bool:
        """Whether a simulator is fitted to the trials' traces."""
        has_model = self.simulation and (self.simulation.unknowns or self.simulation.pid)
        return bool(has_model) and self.optimizer.strategy == "auto"

    @property
    def simulated_fidelity(self) -> str | None:
        """The plant of `robot` that the strategy learns from, if it does."""
        simulation = self.simulation
        return ((self.fits and simulation.fitted_fidelity) or simulation.fidelity) if simulation else None

    @property
    def backend(self) -> Backend:
        """What live trials run on."""
        if self.robot is None:
            return Backend(self)
        return DriverBackend(self) if self.robot.backend == "hardware" else SimulatorBackend(self)

    @property
    def objective(self) -> Objective:
        """What ranks its trials."""
        return Objective(self.trial.requirements, tuple(self.conditions), self.optimizer.over_conditions)

    def under(self, condition: str | None) -> Self:
        """The study as it runs under this condition, which is then its only one."""
        if condition is None or condition not in self.conditions:
            return self
        entry, kept = self.conditions[condition], {"parameters", "controller", "trial", "robot"}
        data = self.model_dump(mode="json", include=kept, exclude_none=True)
        known = {f"robot.disturb.{name}": value for name, value in entry.known.items() if self.robot}
        for key, value in (known | entry.changes).items():
            set_key(data, key, value)
        varied = StudyFile.model_validate(data)
        return self.replace(trial=varied.trial, robot=varied.robot, conditions={condition: entry})

    @property
    def variants(self) -> dict[str | None, Self]:
        """The study under each condition. With none, it is under None."""
        return {name: self.under(name) for name in self.conditions or [None]}

    @property
    def known(self) -> dict[str, Any]:
        """What the simulator is told, in a study that is `under` a condition."""
        return next(iter(self.conditions.values())).known if len(self.conditions) == 1 else {}

    @property
    def commanded(self) -> list[str]:
        """The topics that a trial publishes on, under any condition."""
        return [topic for each in (self, *self.variants.values()) for topic in each.trial.commanded]

    @property
    def resets_itself(self) -> bool:
        """Whether a trial follows the last without the operator's start."""
        return not self.backend.is_real if self.trial.reset is None else self.trial.reset == "auto"

    @property
    def ends_by_goal(self) -> bool:
        """Whether a trial ends when the robot reaches a goal, by a way of its own choosing."""
        return self.backend.is_real and any(step.goal for step in self.trial.on_start)

    @field_validator("conditions", mode="before")
    @classmethod
    def _blank_is_as_usual(cls, given: Any) -> Any:
        return (
            {name: {} if each is None else each for name, each in given.items()} if isinstance(given, dict) else given
        )

    @model_validator(mode="after")
    def _sections_agree(self) -> Self:
        check_agreement(self)
        return self.replace(trial=trial) if (trial := with_steps_addressed(self)) is not self.trial else self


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

    def place(self, *path: str | int) -> str:
        """Where a key stands, for a message: the file, its line, and the key."""
        line = ""
        with suppress(InputError):  # the text is kept only if it was UTF-8
            line = read_yaml(self.source.text, self.source.label).line_of(path)
        return f"{self.source.label}{line}: {dotted(path)}"
