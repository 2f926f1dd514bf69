"""The types that every other package speaks in."""

from bo_tuner.core.errors import BoTunerError, InputError, suggest
from bo_tuner.core.space import Dimension, SearchSpace
from bo_tuner.core.table import SimulationTable
from bo_tuner.core.trace import Array, Signal, Trace
from bo_tuner.core.trial import Outcome, Parameters, Prediction, Trial

__all__ = [
    "Array",
    "BoTunerError",
    "Dimension",
    "InputError",
    "Outcome",
    "Parameters",
    "Prediction",
    "SearchSpace",
    "Signal",
    "SimulationTable",
    "Trace",
    "Trial",
    "suggest",
]
