"""Keeps the models of a long study small."""

import numpy as np

from bo_tuner.optimize.trials import Trials

MOST_MODELLED = 160


def modelled(trials: Trials) -> Trials:
    """The trials to learn from, in order: all of a short study, else those near the best, the latest, and a spread."""
    if len(trials) <= MOST_MODELLED:
        return trials
    leaders = np.argsort(trials.penalised, kind="stable")[: MOST_MODELLED // 8]
    distances = np.linalg.norm(trials.points - trials.points[leaders[0]], axis=1)
    nearest = np.argsort(distances, kind="stable")
    latest = np.arange(len(trials) - MOST_MODELLED // 8, len(trials))
    spread = nearest[np.linspace(0, len(trials) - 1, MOST_MODELLED // 4).astype(int)]
    return trials[np.unique(np.concatenate([leaders, nearest[: MOST_MODELLED // 2], latest, spread]))]
