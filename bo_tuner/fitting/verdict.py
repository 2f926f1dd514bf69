"""What the user is told of a fit."""

from bo_tuner.fitting.memory import Fit
from bo_tuner.fitting.trust import GOOD_MISFIT, Trust


def verdict(fit: Fit, trust: Trust) -> str:
    name, worst = max(fit.misfits.items(), key=lambda entry: entry[1])
    trials = f"{fit.count} trial{'s' * (fit.count > 1)}"
    said = f"Simulator fitted after {trials}: misfit {fit.misfit:.2f}, trust {trust.level:.2f}."
    if fit.misfit > GOOD_MISFIT:
        said += f" It matches '{name:.60}' worst, with an error of {worst:.2f} times that signal's spread."
    if trust.has_say:
        return said
    cause = "it cannot match the traces" if trust.match < trust.record else "its proposals did not come true"
    return f"{said} It proposes nothing, since {cause}."
