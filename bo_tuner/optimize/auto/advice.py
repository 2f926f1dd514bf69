"""What `auto` tells the user of a study in which something has succeeded."""

import numpy as np

from bo_tuner.optimize import History
from bo_tuner.optimize.auto.trust_region import trials_without_gain
from bo_tuner.optimize.gp.standings import Models
from bo_tuner.optimize.strategy import IGNORED_PARAMETERS

NOTHING_BUT_NOISE = 0.75  # the noise's share of the costs' variance
FEWEST_TRIALS, TRIALS_PER_PARAMETER = 16, 4
TREND = 0.4  # a correlation
IDLE_TRIALS = 10  # plus one per parameter
FAR_APART = 0.1  # the RMS deviation of stretched points, from which a parameter that matters would show


def advice(models: Models, trials: History, standing: History) -> str:
    """`standing` is the record of progress."""
    width = trials.points.shape[1]
    if drift := models.costs.clear_drift:
        return (
            f"The costs drift {'up' if drift > 0 else 'down'} from trial to trial, whatever the parameters. "
            "Is a battery draining, or a motor warming? Proposals and the recommendation allow for it."
        )
    spread = np.sqrt(models.inputs.stretch(trials.points).var(axis=0).mean())
    has_looked = len(trials) >= max(FEWEST_TRIALS, TRIALS_PER_PARAMETER * width) and spread > FAR_APART
    if has_looked and not trials.fell.any() and models.costs.noise > NOTHING_BUT_NOISE and not _trends(trials):
        return IGNORED_PARAMETERS
    if trials_without_gain(standing) >= (idle := IDLE_TRIALS + width):
        return f"At least {idle} trials in a row brought no real gain. More are unlikely to pay within these bounds."
    return ""


def _trends(trials: History) -> bool:
    """Whether costs go with time, which the model may yet take for noise."""
    return bool(np.ptp(trials.ages) and abs(np.corrcoef(trials.ages, trials.costs)[0, 1]) > TREND)
