"""What speaks for a recommendation, in sentences."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from bo_tuner.config import StudyConfig
from bo_tuner.core import SearchSpace, Trial
from bo_tuner.optimize.coordinates import Stretch
from bo_tuner.study.history import own_trials
from bo_tuner.study.trial_table import short

if TYPE_CHECKING:
    from bo_tuner.optimize.gp import Recommendation

ON_BOUND = 0.01  # of a stretched range
MOST_RUNS_LISTED = 12


def evidence(config: StudyConfig, trials: Sequence[Trial], best: Trial, expected: "Recommendation") -> list[str]:
    done = own_trials(trials)
    runs = [each for each in done if each.parameters == best.parameters]
    sentences = [_against_baseline(config, done, expected), _record(runs)]
    for each in config.objective.requirements:
        nearest = max((run.metrics for run in runs if run.succeeded), key=each.excess)
        sentences.append(f"It kept {short(each)}, with {short(nearest[each.metric])}.")
    if expected.drift:
        sentences.append(f"The costs drift by {expected.drift:+.2g} a trial. The expected ones are for the next trial.")
    return [sentence for sentence in (*sentences, _bounds(config.space, best)) if sentence]


def _against_baseline(config: StudyConfig, done: Sequence[Trial], expected: "Recommendation") -> str:
    usual, chance = expected.baseline_cost, expected.chance_better
    if config.baseline is None:
        return ""
    if expected.is_baseline:
        nearly = "" if chance is None else f" The closest is better with a chance of {chance:.0%}."
        return f"Nothing has beaten the baseline yet.{nearly}"
    if usual is None:
        runs = [each for each in done if each.parameters == config.space.typed(config.baseline)]
        if failed := sum(bool(each.fell or each.unmet) for each in runs):
            return f"The baseline fell or broke a requirement in {failed} of {len(runs)} runs."
        return "The baseline has not shown that it works here, so there is no comparison."
    gain = usual - expected.cost
    share = f" ({abs(gain / usual):.0%})" if usual * expected.cost > 0 else ""
    lead = f"{short(gain)}{share} below" if gain > 0 else "not below"
    sure = "Too few trials have run to tell that from noise: `bo-tuner confirm` repeats it."
    if chance is not None:
        sure = f"With falls counted, it is the better one with a chance of {min(chance, 0.99):.0%}."
    return f"Its expected cost is {lead} the baseline's, {short(usual)}. {sure}"


def _record(runs: Sequence[Trial]) -> str:
    if len(runs) == 1:
        return "It ran once, and did not fall."
    listed = (f"{'fell' if each.fell else short(each.cost)} {short(each.condition)}".strip() for each in runs)
    costs = f": {', '.join(listed)}" if len(runs) <= MOST_RUNS_LISTED else ""
    return f"It ran {len(runs)} times, and fell in {sum(bool(each.fell) for each in runs)}{costs}."


def _bounds(space: SearchSpace, best: Trial) -> str:
    stretch, ends = Stretch(space), []
    place = stretch(space.encode(best.parameters))
    for name, side in (("min", 0.0), ("max", 1.0)):
        apart = abs(stretch(space.snap(0 * place + side)) - place)
        ends += [
            f"{short(each.name)} at its {name}"
            for each, distance in zip(space.dimensions, apart, strict=True)
            if not each.choices and distance < (1e-9 if each.spacing else ON_BOUND)
        ]
    return f"On a bound, so better values may lie beyond: {', '.join(ends)}." if ends else ""
