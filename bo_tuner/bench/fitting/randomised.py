"""The usual way from a simulator to a robot, as a yardstick."""

from bo_tuner.fitting.forecast import Forecaster
from bo_tuner.fitting.rollouts import Rollouts
from bo_tuner.fitting.search import EnsembleSearch
from bo_tuner.fitting.strategy import FittedAuto
from bo_tuner.optimize import Proposal, ProposalContext

BUDGETS = 3  # about what `auto` has spent on searching by its fourth trial


class BestOfRandomised(FittedAuto):
    """The best point over the unknowns' whole ranges, again and again."""

    def decide(self, context: ProposalContext) -> Proposal:
        if context.history:
            return Proposal(context.history[-1].point)
        fitter, promising = self._fitter, self._promising_rows(context)
        rollouts = Rollouts(fitter.twin(()), None, lambda count: None)
        search = EnsembleSearch(context, Forecaster(context, rollouts, fitter.prior_members(rollouts.twin)), None, 1.0)
        found = search.best(promising, BUDGETS * fitter.budget(rollouts, promising[0]))
        return Proposal(found.point if found else promising[0])
