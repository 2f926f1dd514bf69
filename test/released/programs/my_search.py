import numpy as np
from bo_tuner.optimize.strategy import Proposal


class Nudge:
    def __init__(self, problem):
        self.problem = problem

    def propose(self, history, pending, skipped):
        rng = np.random.default_rng([self.problem.seed, len(history), len(pending), len(skipped)])
        walks = [trial for trial in history if not trial.fell]  # each has point, cost, fell, metrics
        if not walks:
            return Proposal(rng.random(len(self.problem.space)))
        best = min(walks, key=lambda trial: trial.cost).point
        return Proposal(np.clip(best + 0.05 * rng.standard_normal(len(best)), 0, 1))
