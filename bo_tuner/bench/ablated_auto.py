"""`auto` with one of its parts replaced. The product itself has no switch for this."""

import math
from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np

from bo_tuner.optimize import Problem, Proposal, ProposalContext
from bo_tuner.optimize.auto.strategy import Auto
from bo_tuner.optimize.gp import CostModel, fall_model
from bo_tuner.optimize.gp.covariance import LogNormal
from bo_tuner.optimize.networks.emulator import Emulator

_prior = Emulator.feasibility_prior


def _blind_to(column: int, value: float) -> Any:
    """The feasibility prior, with one of the emulator's outputs held at a value."""
    return lambda emulator, outputs: _prior(emulator, np.where(np.arange(outputs.shape[1]) == column, value, outputs))


def _without(hypothesis: fall_model.Hypothesis, *terms: str) -> fall_model.Hypothesis:
    return hypothesis._replace(variances=hypothesis.variances | dict.fromkeys(terms, 0.0))


# For each part, what takes the place of which names in `bo_tuner.optimize`.
REPLACEMENTS: dict[str, dict[str, Any]] = {
    "fall_model": {  # falls enter the cost model as penalties
        "auto.improvement._fall_model": lambda *_: None,
        "auto.improvement._cost_model": lambda inputs, trials: CostModel(inputs, inputs.of(trials), trials.penalised),
    },
    "margin": {"networks.emulator.Emulator.feasibility_prior": _blind_to(0, 0.0)},
    "gait": {"networks.emulator.STEADINESS_WEIGHT": 0.0, "networks.emulator.EXCESS_WEIGHT": 1.0},
    "luck": {"networks.emulator.FALLS_AT_FULL_NOISE": math.inf},
    "locality": {"gp.fall_model.NOISY_LABELS": _without(fall_model.NOISY_LABELS, "local")},
    "simulated_cost": {
        "auto.strategy.COST_IN_SHORTLIST": 0.0,
        "auto.first_success.COST_WEIGHT": 0.0,
        "auto.leaps.LEAST_GAIN": math.inf,
        "gp.cost_model.SIMULATED_SHARE": 0.0,
        "gp.cost_model.SIMULATED_WEIGHT": LogNormal(0.0),
    },
    "leaps": {"auto.leaps.LEAST_GAIN": math.inf},
    "behaviour": {
        "gp.cost_model._behaviour": lambda inputs: [],
        "gp.fall_model.SIMULATOR_ERRORS": [
            _without(each, "behaviour", "linear") for each in fall_model.SIMULATOR_ERRORS
        ],
        "gp.fall_model.NOISY_LABELS": _without(fall_model.NOISY_LABELS, "behaviour", "linear"),
    },
    "fading": {"gp.fall_model.CHANCE_ALONE": 1e-300},
    "progress": {"auto.first_success.FEWEST_FOR_PROGRESS": math.inf},
    "warp": {"gp.cost_model.BEND": LogNormal(1e-6)},
    "trend": {"gp.cost_model._trend": lambda inputs: []},
    "outliers": {"gp.cost_model.FEWEST_FOR_OUTLIERS": math.inf},
    "trust_region": {"auto.improvement.reach": lambda *_: 1.0},
    "exploration": {"auto.improvement.PATIENCE": math.inf},
}


class AblatedAuto(Auto):
    """The part is replaced only while it prepares or proposes, so one process can run all variants in turn."""

    def __init__(self, problem: Problem, without: str) -> None:
        self._part = without
        with self._replaced():
            super().__init__(problem)

    def decide(self, context: ProposalContext) -> Proposal:
        with self._replaced():
            return super().decide(context)

    def _replaced(self) -> ExitStack:
        patches = ExitStack()
        for name, replacement in REPLACEMENTS[self._part].items():
            patches.enter_context(patch(f"bo_tuner.optimize.{name}", replacement))
        return patches
