"""`auto`: separate models of falling and of cost, and a simulator that counts for as long as it is right."""

import numpy as np

from bo_tuner.optimize.models.cost import CostModel
from bo_tuner.optimize.models.design import DESIGN, Design
from bo_tuner.optimize.models.emulator import Emulator
from bo_tuner.optimize.models.falls import FallModel
from bo_tuner.optimize.models.improvement import log_expected_improvement
from bo_tuner.optimize.models.inputs import Inputs
from bo_tuner.optimize.models.neighbourhood import modelled
from bo_tuner.optimize.search import mutate, search
from bo_tuner.optimize.situation import BaseStrategy, Situation
from bo_tuner.optimize.strategy import Problem, Proposal
from bo_tuner.optimize.threads import one_thread
from bo_tuner.optimize.trust_region import reach
from bo_tuner.spec.trace import Array
from bo_tuner.spec.trial import Prediction

CAUTION = 6.0
REPEAT_PENALTY = 2.0
SHORTLIST = 4000
CANDIDATE_ROWS = 600


class Auto(BaseStrategy):
    def __init__(self, problem: Problem, design: Design = DESIGN) -> None:
        super().__init__(problem)
        self._design = design
        self._shortlist = np.empty((0, len(problem.space)))
        emulator = None
        if problem.table is not None:
            with one_thread():
                emulator = Emulator(problem.space, problem.table)
            rows = problem.offered_rows
            margin, cost = emulator.row_outputs[rows, :2].T
            self._shortlist = problem.table.points[rows[np.argsort(0.2 * cost - margin, kind="stable")[:SHORTLIST]]]
        self._inputs = Inputs(problem.space, emulator)

    def decide(self, situation: Situation) -> Proposal:
        inputs, trials = self._inputs, modelled(situation.trials)
        rows = inputs(trials.points)
        falls = FallModel(inputs, rows, trials.fell, self._design)
        ranks = np.unique((len(self._shortlist) ** situation.rng.random(2 * CANDIDATE_ROWS)).astype(int)) - 1
        simulated = situation.allowed(self._shortlist[ranks[ranks >= 0]])
        if trials.fell.all():
            if inputs.emulator is None and not situation.number:
                candidates = situation.allowed(np.full((1, len(situation.space)), 0.5))
            else:
                candidates = np.vstack([simulated, situation.random_points(256)])
            point = situation.choose(candidates, np.log(falls.walk_chance(inputs(candidates))))
            return Proposal(point, Prediction(fall_chance=1 - float(falls.walk_chance(inputs(point[None]))[0])))
        costs = CostModel(inputs, rows[~trials.fell], trials.walks.costs, self._design)
        means = costs.at(rows[~trials.fell])[0]
        if len(situation.pending):
            costs.expect(inputs(situation.pending))

        def score(points: Array) -> Array:
            rows = inputs(points)
            return log_expected_improvement(*costs.at(rows), means.min()) + CAUTION * np.log(falls.walk_chance(rows))

        best, size = situation.allowed(trials.walks.points[means.argmin()]), reach(situation.trials)
        box = np.maximum(best - size, situation.low), np.minimum(best + size, situation.high)
        points, scores = search(score, situation, mutate(situation, best[None], size / 2, 128), box)
        if len(simulated):
            points, scores = np.vstack([points, simulated]), np.concatenate([scores, score(simulated)])
        point = situation.choose(points, scores, REPEAT_PENALTY)
        cost, low, high = (float(value[0]) for value in costs.interval(inputs(point[None]), noisy=True))
        return Proposal(point, Prediction(cost, low, high, 1 - float(falls.walk_chance(inputs(point[None]))[0])))
