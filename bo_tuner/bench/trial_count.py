"""The one setting of a benchmark that has no study file."""

from collections.abc import Sequence

from bo_tuner.spec.errors import InputError
from bo_tuner.spec.limits import MAX_TRIALS


def trial_count(overrides: Sequence[str], default: int) -> int:
    for override in overrides:
        key, _, value = (part.strip() for part in override.partition("="))
        if key != "optimizer.trials":
            raise InputError(f"--set {override}: this benchmark has no study file, so only --trials applies")
        if not (value.isdecimal() and 1 <= int(value) <= MAX_TRIALS):
            raise InputError(f"--trials {value}: give a whole number from 1 to {MAX_TRIALS}")
        default = int(value)
    return default
