"""The `simulation` section: where knowledge from a simulator comes from."""

from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from bo_tuner.config.limits import MAX_DATASET_ROWS, MAX_PID_LOOPS, MAX_ROLLOUTS, MAX_TRIAL_SECONDS, MAX_UNKNOWNS
from bo_tuner.config.pid_section import PidSection
from bo_tuner.config.section import Count, Number, Section, key_error
from bo_tuner.config.unknown_section import UnknownSection, with_usual_range
from bo_tuner.system import PLUGIN_PATTERN


class SimulationSection(Section):
    """One source of simulated rows, and how many."""

    dataset: str | None = None
    """A CSV or Parquet file of rows that you simulated."""
    function: str | None = Field(None, pattern=PLUGIN_PATTERN)
    """Your simulator, `module:function`, called as `rollout(parameters, seed)`."""
    fidelity: str | None = None
    """Which plant of the study's `robot` to simulate."""
    pid: list[PidSection] = Field([], max_length=MAX_PID_LOOPS)
    """A PID loop, or a list of independent ones, whose plant `auto` [fits to the trials](fitting.md#a-pid-loop)."""
    unknowns: dict[str, UnknownSection] = Field({}, max_length=MAX_UNKNOWNS)
    """With `function` or `fidelity`: physics that `auto` [fits to the trials' traces](fitting.md), by name."""
    fitted_fidelity: str | None = None
    """The plant that `auto` simulates and fits, where that is not the `fidelity` of other strategies.
    `--set simulation.fidelity` sets both."""
    columns: dict[str, str] = {}
    """With `dataset`: for a parameter, `cost`, `fell` or a metric, its column or an expression such as `-reward`."""
    features: list[str] | None = None
    """The columns that describe a rollout. Left out: every other numeric one."""
    samples: Count = Field(2000, ge=2, le=MAX_DATASET_ROWS)
    """How many points to simulate."""
    full_length_samples: Count = Field(50_000, ge=2, le=MAX_DATASET_ROWS)
    """How many of them, at most, run as long as a trial, for the strategies that need that."""
    duration: Number | None = Field(None, gt=0, le=MAX_TRIAL_SECONDS)
    """Seconds per rollout. Left out: as long as a trial."""
    rollouts: Count | None = Field(None, ge=50, le=MAX_ROLLOUTS)
    """About how many rollouts one fit and its search take. Left out: what the workers do in ten seconds."""
    timeout: Number = Field(120.0, gt=0)
    """With `unknowns`: the most seconds that one call of `function` may take."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose cluster then simulates in place of this machine's cores."""

    @field_validator("pid", mode="before")
    @classmethod
    def _one_loop_is_a_list(cls, given: Any) -> Any:
        return [given] if isinstance(given, dict) else given

    @model_validator(mode="before")
    @classmethod
    def _a_robot_has_usual_ranges(cls, data: Any) -> Any:
        if not (isinstance(data, dict) and data.get("fidelity") and isinstance(data.get("unknowns"), dict)):
            return data
        return data | {"unknowns": {name: with_usual_range(name, each) for name, each in data["unknowns"].items()}}

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.dataset, self.function, self.fidelity, self.pid or None)) != 1:
            raise ValueError("give exactly one of dataset, function, fidelity and pid")
        if self.columns and not self.dataset:
            raise key_error(("columns",), "this goes with dataset")
        if self.fitted_fidelity and not self.fidelity:
            raise key_error(("fitted_fidelity",), "this goes with fidelity")
        if self.unknowns and not (self.function or self.fidelity):
            cause = "a pid loop brings its own" if self.pid else "a dataset cannot be simulated again"
            raise key_error(("unknowns",), f"this goes with function or fidelity: {cause}")
        return self
