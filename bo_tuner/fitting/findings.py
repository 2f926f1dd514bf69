"""What the user is told of a fit."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata

from bo_tuner.core import Array
from bo_tuner.fitting.calibration import Ensemble
from bo_tuner.fitting.memory import Fit
from bo_tuner.fitting.trust import GOOD_MISFIT, Trust
from bo_tuner.fitting.twin import Twin

CONFOUNDED = 0.9  # a rank correlation
UNSEEN = 0.2  # a deviation, as a share of the range. Knowing nothing gives 0.29
ON_BOUND = 0.01


class Estimate(NamedTuple):
    """The likeliest value, and its 90% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Findings:
    """With several PID loops or conditions, an unknown's name begins with its loop's."""

    unknowns: dict[str, Estimate]
    confounded: list[list[str]]  # groups in which a change of one can make up for a change of another
    unseen: list[str]  # the traces hardly depend on these
    on_bound: list[str]
    misfits: dict[str, float]
    misfit: float
    trust: float
    verdict: str


def verdict(fit: Fit, trust: Trust) -> str:
    name, worst = max(fit.misfits.items(), key=lambda entry: entry[1])
    trials = f"{fit.count} trial{'s' * (fit.count > 1)}"
    said = f"Simulator fitted after {trials}: misfit {fit.misfit:.2f}, trust {trust.level:.2f}."
    if fit.misfit > GOOD_MISFIT:
        said += f" It matches {name!r:.60} worst, with an error of {worst:.2f} times that signal's spread."
    if trust.has_say:
        return said
    cause = "it cannot match the traces" if trust.match < trust.record else "its proposals did not come true"
    return f"{said} It proposes nothing, since {cause}."


def findings_of(twin: Twin, fit: Fit, trust: Trust) -> Findings:
    found = Findings({}, [], [], [], fit.misfits, fit.misfit, trust.level, verdict(fit, trust))
    for index, ensemble in enumerate(fit.ensembles):
        _add_part(found, twin, index, ensemble)
    return found


def _add_part(found: Findings, twin: Twin, index: int, ensemble: Ensemble) -> None:
    part, samples = twin.parts[index], ensemble.samples(0.0)
    prefix = f"{part.label}: " * (len(twin.parts) > 1)
    names = [prefix + name for name in part.unknowns.names]

    def reported(points: Array) -> Array:
        rows = (twin.reported(index, each) for each in part.physics(points))
        return np.array([[row[name] for name in part.unknowns.names] for row in rows])

    best, values = reported(ensemble.modes[:1])[0].tolist(), reported(samples)
    # The floor on the spread keeps intervals modest, and would hide correlations.
    ends = np.quantile(reported(ensemble.samples(part.least_spread)), [0.05, 0.95], axis=0)
    for name, value, low, high in zip(names, best, *ends.tolist(), strict=True):
        found.unknowns[name] = Estimate(value, min(low, value), max(high, value))
    with np.errstate(invalid="ignore"):
        is_tied = np.abs(np.atleast_2d(np.corrcoef(rankdata(values, axis=0).T))) > CONFOUNDED
    group = connected_components(is_tied)[1]
    groups = [[name for name, own in zip(names, group, strict=True) if own == each] for each in np.unique(group)]
    found.confounded.extend(each for each in groups if len(each) > 1)
    for name, dimension, best_place, spread in zip(
        names, part.unknowns.dimensions, ensemble.modes[0], samples.std(axis=0), strict=True
    ):
        if spread > UNSEEN and [name] in groups:
            found.unseen.append(name)
        elif abs(best_place - 0.5) > 0.5 - ON_BOUND and not dimension.choices and not part.label:
            found.on_bound.append(name)
