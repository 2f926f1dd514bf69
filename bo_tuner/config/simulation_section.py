"""The `simulation` section: where knowledge from a simulator comes from."""

from typing import Self

from pydantic import Field, model_validator

from bo_tuner.config.limits import MAX_DATASET_ROWS, MAX_TRIAL_SECONDS
from bo_tuner.config.section import Count, Number, Section, key_error
from bo_tuner.system import PLUGIN_PATTERN


class SimulationSection(Section):
    """One source of simulated rows, and how many."""

    dataset: str | None = None
    """A CSV or Parquet file of rows that you simulated."""
    function: str | None = Field(None, pattern=PLUGIN_PATTERN)
    """Your simulator, `module:function`, called as `rollout(parameters, seed)`."""
    fidelity: str | None = None
    """Which plant of the study's `robot` to simulate."""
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

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for source in (self.dataset, self.function, self.fidelity)) != 1:
            raise ValueError("give exactly one of dataset, function and fidelity")
        if self.columns and not self.dataset:
            raise key_error(("columns",), "this goes with dataset")
        return self
