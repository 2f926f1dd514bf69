"""A running study's lines for the terminal."""

from bo_tuner.core import Trial
from bo_tuner.optimize.strategy import IGNORED_PARAMETERS
from bo_tuner.study.history import costs_ignore_parameters
from bo_tuner.study.study import Study
from bo_tuner.study.trial_table import trial_line
from bo_tuner.system import log


class Narrator:
    """It gives each piece of advice once."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._said: set[str] = set()

    def proposed(self) -> None:
        self._say_once(self._study.advice)

    def ended(self, trial: Trial) -> None:
        stored = self._study.stored
        config = stored.config
        log.info("[%d/%d] %s", stored.done, config.optimizer.trials, trial_line(trial, config.space.names))
        alike = [each for each in stored.trials if each.condition == trial.condition]
        if IGNORED_PARAMETERS not in self._said and costs_ignore_parameters(config.space, alike):
            self._say_once(IGNORED_PARAMETERS)

    def _say_once(self, text: str) -> None:
        if text and text not in self._said:
            self._said.add(text)
            log.warning("%s", text)
