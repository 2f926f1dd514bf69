"""Keeps a study's simulator fitted to its trials, at a bounded cost however many there are."""

import hashlib
import itertools
import time
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.stats import qmc

from bo_tuner.config import StudyConfig
from bo_tuner.core import Array, Parameters
from bo_tuner.fitting.calibration import Calibration, Ensemble
from bo_tuner.fitting.memory import Fit, FitMemory
from bo_tuner.fitting.pid_twin import PidTwin
from bo_tuner.fitting.rollouts import FitError, Foretelling, Rollouts
from bo_tuner.fitting.target import Recording, Targets
from bo_tuner.fitting.twin import Part, Physics, SimulatedTwin, Twin
from bo_tuner.optimize import Observation
from bo_tuner.simulation.workers import Workers

CALIBRATING_SHARE = 0.3
MOST_TARGETS, MOST_READ = 3, 8  # trials that one part is fitted to, and that are looked at for a trace
MOST_FALLS_REPEATED = 3
PROBES = 8  # physics that may fail before the simulator is given up
FEWEST_MEMBERS, MOST_MEMBERS = 8, 32
LONGEST_SAVING = 4.0  # how much cheaper the start of a trial is taken to be, at most
SECONDS_PER_PROPOSAL = 10.0
FEWEST_ROLLOUTS, MOST_ROLLOUTS = 50, 2000  # by default


class NoTracesError(FitError):
    """There is nothing to fit to yet."""

    def __init__(self) -> None:
        super().__init__("no trial has a trace. From Python, give `tell` one")


def members_of(twin: Twin, ensembles: Sequence[Ensemble]) -> list[Sequence[Physics]]:
    by_part = (part.physics(each.members) for part, each in zip(twin.parts, ensembles, strict=True))
    return list(zip(*by_part, strict=True))


class Fitter:
    """Without `workers`, it simulates in this process. A PID loop always does."""

    def __init__(self, config: StudyConfig, memory: FitMemory, workers: Workers | None) -> None:
        assert config.simulation
        self.config, self.memory, self._simulation = config, memory, config.simulation
        self._twin = None if config.simulation.pid else SimulatedTwin(config)
        self.workers = workers if self._twin else None
        self._member_count = int(np.clip(1 / config.optimizer.max_risk - 2, FEWEST_MEMBERS, MOST_MEMBERS))

    def twin(self, history: Sequence[Observation]) -> Twin:
        if self._twin:
            return self._twin
        examples = {}
        for condition in self.config.conditions or [None]:
            trials = [each for each in history if not condition or each.condition == condition]
            first = self._first_recording(trials)
            examples[condition] = (
                first,
                self._first_recording([*(each for each in trials[::-1] if not each.fell), *trials]),
            )
        return PidTwin(self.config, examples)

    def budget(self, rollouts: Rollouts, point: Array) -> int:
        """For one proposal. Left to us, it is timed once, at this point."""
        if self._simulation.rollouts:
            return self._simulation.rollouts
        if isinstance(rollouts.twin, PidTwin):
            return rollouts.twin.affordable
        if self.memory.rollouts is None:
            count, middle = self.workers.count if self.workers else 1, self.prior_members(rollouts.twin)[0]
            wanted = [Foretelling(self.config.space.decode(point), middle, None, 0)] * count
            for _ in range(3):  # the first ones start the workers
                began, _ = time.monotonic(), rollouts.outcomes(wanted)
            speed = count / (time.monotonic() - began)
            self.memory.rollouts = int(np.clip(SECONDS_PER_PROPOSAL * speed, FEWEST_ROLLOUTS, MOST_ROLLOUTS))
            self.memory.save()
        return self.memory.rollouts

    def latest(self, history: Sequence[Observation]) -> Fit | None:
        """The last stored fit to a part of this very history."""
        return next((fit for fit in self.memory.fits[::-1] if fit.digest == self._digest(history[: fit.count])), None)

    def fit(self, history: Sequence[Observation], rollouts: Rollouts, budget: int) -> Fit:
        """It goes on from the latest one, unless that is to all of these trials."""
        earlier, parts = self.latest(history), rollouts.twin.parts
        if earlier and earlier.count == len(history):
            return earlier
        ensembles = []
        for index, part in enumerate(parts):
            rng = np.random.default_rng([self.config.optimizer.seed, len(history), index])
            modes = earlier.ensembles[index].modes if earlier else np.empty((0, len(part.unknowns)))
            ensembles.append(self._calibrate(history, rollouts, index, modes, CALIBRATING_SHARE * budget, rng))
        surprises = self._surprises(history, rollouts, members_of(rollouts.twin, ensembles))
        self.memory.fits.append(Fit(len(history), self._digest(history), ensembles, surprises))
        self.memory.save()
        return self.memory.fits[-1]

    def prior_members(self, twin: Twin) -> list[Sequence[Physics]]:
        """The middle of the ranges, and draws from all over them."""
        (part,) = twin.parts
        points = qmc.LatinHypercube(len(part.unknowns), seed=0).random(2 * self._member_count)
        points[0] = 0.5
        return [[physics] for physics in part.physics(points)]

    def _calibrate(
        self,
        history: Sequence[Observation],
        rollouts: Rollouts,
        index: int,
        earlier: Array,
        budget: float,
        rng: np.random.Generator,
    ) -> Ensemble:
        part, rules = rollouts.twin.parts[index], self.config.trial
        recordings = list(itertools.islice(self._recordings(self._telling(history, part)), MOST_TARGETS))
        if not recordings:
            raise NoTracesError
        each = [rollouts.twin.target(index, one, rules.angles) for one in recordings]
        width = len(part.unknowns)
        draws = part.physics(np.vstack([earlier, np.full(width, 0.5), rng.random((PROBES, width))]))
        targets = Targets(each, rollouts.signal_names(index, draws, each[0]))
        if not targets.names:
            raise FitError("it must return a Trace, with a signal that moves in the trials and has the same name there")
        saving = np.clip(max(one.trace.end for one in recordings) / part.seconds, 1.0, LONGEST_SAVING)
        evaluations = round(rollouts.twin.replays_per_rollout * budget * saving / len(each))

        def residuals(points: Array) -> Sequence[Array | None]:
            return rollouts.residuals(index, part.physics(points), targets)

        calibration = Calibration(part, residuals, targets.groups, rng)
        return calibration.run(earlier, evaluations, self._member_count, targets.names)

    def _surprises(self, history: Sequence[Observation], rollouts: Rollouts, members: list[Sequence[Physics]]) -> int:
        falls = [each for each in history if each.fell and not each.is_carried and not self.memory.has_led(each.point)]
        rollouts.twin.likeliest, count = members[0], 0
        for fall in falls[-MOST_FALLS_REPEATED:]:
            wanted = [Foretelling(self._parameters(fall), each, fall.condition, n) for n, each in enumerate(members)]
            count += all(outcome and not outcome.fell for outcome in rollouts.outcomes(wanted))
        return count

    def _telling(self, history: Sequence[Observation], part: Part) -> list[Observation]:
        """The latest trial, the latest fall, the best, and then the others from the latest back."""
        trials = [each for each in history[::-1] if not part.conditions or each.condition in part.conditions]
        ranking = self.config.objective.rank([each.outcome for each in trials])
        places = [0, *np.flatnonzero(ranking.fell)[:1], *ranking.order[:1], *range(len(trials))] if trials else []
        return [trials[place] for place in dict.fromkeys(map(int, places))]

    def _recordings(self, trials: Sequence[Observation]) -> Iterator[Recording]:
        for trial in sorted(trials, key=lambda each: each.is_carried)[:MOST_READ]:
            if (trace := trial.trace()) and trace.end > 0:
                yield Recording(self._parameters(trial), trial.condition, trial.fell, trace)

    def _first_recording(self, trials: Sequence[Observation]) -> Recording:
        for recording in self._recordings(trials):
            return recording
        raise NoTracesError

    def _parameters(self, trial: Observation) -> Parameters:
        """As they ran, even where the bounds have since narrowed."""
        space = self.config.space
        pairs = zip(space.dimensions, trial.point, strict=True)
        return {each.name: each.value(float(each.unbounded(unit))) for each, unit in pairs} | dict(space.fixed)

    def _digest(self, history: Sequence[Observation]) -> str:
        model = self._simulation.model_dump_json(include={"function", "fidelity", "fitted_fidelity", "pid", "unknowns"})
        trials = [(each.point.tolist(), each.condition, each.cost, each.fell, each.is_carried) for each in history]
        return hashlib.sha256(repr((model, self._member_count, trials)).encode()).hexdigest()[:16]
