"""The types that every other package speaks in."""

from bo_tuner.core.errors import BoTunerError, InputError, RigError, suggest
from bo_tuner.core.expression import Expression
from bo_tuner.core.objective import Objective, Ranking, Requirement
from bo_tuner.core.outcome import Fall, Outcome, Termination
from bo_tuner.core.space import Dimension, SearchSpace
from bo_tuner.core.table import SimulationTable
from bo_tuner.core.trace import SECOND, Array, Indices, Mask, Signal, Trace
from bo_tuner.core.trial import Parameters, Prediction, Trial
