"""The usual way from a simulator to a robot, as a yardstick."""

from dataclasses import replace

from bo_tuner.core import Array
from bo_tuner.fitting.forecast import Forecaster
from bo_tuner.fitting.rollouts import Rollouts
from bo_tuner.fitting.search import EnsembleSearch
from bo_tuner.fitting.strategy import FittedAuto
from bo_tuner.optimize import Proposal, ProposalContext

BUDGETS = 4  # what `auto` has spent by its fourth trial

_found: dict[str, Array] = {}


class BestOfRandomised(FittedAuto):
    """The best point over the unknowns' whole ranges, again and again. It sees no trial, so all runs share it."""

    def decide(self, context: ProposalContext) -> Proposal:
        fitter = self._fitter
        key = fitter.config.model_dump_json(exclude={"optimizer"})
        if key not in _found:
            context = ProposalContext(replace(self.problem, seed=0), [], [], [])
            rollouts = Rollouts(fitter.twin(()), None, lambda count: None)
            forecaster = Forecaster(context, rollouts, fitter.prior_members(rollouts.twin))
            table = self.problem.table
            assert table is not None
            rows = table.points[table.ranking.order]
            found = EnsembleSearch(context, forecaster, None, 1.0).best(
                rows, BUDGETS * fitter.budget(rollouts, rows[0])
            )
            _found[key] = found.point if found else rows[0]
        return Proposal(_found[key])
