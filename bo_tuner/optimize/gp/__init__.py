"""The one Gaussian process, and the models of cost, falls, requirements and refusals that are built on it."""

from bo_tuner.optimize.gp.cost_model import CostModel
from bo_tuner.optimize.gp.exact import GaussianProcess
from bo_tuner.optimize.gp.fall_model import FallModel
from bo_tuner.optimize.gp.hyperparameters import Loss, fit
from bo_tuner.optimize.gp.inputs import ModelInputs
from bo_tuner.optimize.gp.refusal_model import RefusalModel
from bo_tuner.optimize.gp.requirement_model import RequirementModel
from bo_tuner.optimize.gp.standings import Recommendation
from bo_tuner.optimize.gp.surrogate import Surrogate, recommend
