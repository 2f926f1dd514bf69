"""`simulation.pid`: a simulator of each loop under each condition, made from the trials alone."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bo_tuner.config import PidSection, StudyConfig
from bo_tuner.core import Array, Dimension, Outcome, Parameters, SearchSpace, Signal, Termination, Trace
from bo_tuner.fitting.pid_loop import Plant, respond
from bo_tuner.fitting.rollouts import FitError
from bo_tuner.fitting.target import FEWEST_SAMPLES, Recording, Target, finite, noise_of
from bo_tuner.fitting.twin import Part, Physics, Twin
from bo_tuner.measure.scorer import Scorer, without_requirements

FEWEST_STEPS, MOST_STEPS = 400, 6000
LEAST_SPREAD = 0.005  # its ranges are very wide
WORK = 4e6  # steps of one proposal's rollouts, each of which has an overhead of:
OVERHEAD = 600
SHORT_LAG = 4  # sampling periods
FEWEST_ROLLOUTS = 200
NUDGE = 1e-6
SIGNED = 3.0  # an unknown of either sign is the sinh of up to this


class _Loop:
    """Its unknowns are relative to the first trial, so that one set of ranges serves a tank and a motor."""

    def __init__(self, loop: PidSection, config: StudyConfig, first: Recording, example: Recording) -> None:
        self.section, self._config = loop, config
        measured = self._signal(first.trace, loop.measured)
        period = float(np.median(np.diff(measured.time))) or measured.time[-1] / len(measured.time)
        self.seconds = example.trace.end if not example.fell else config.trial.settle + config.trial.measured_seconds
        self.steps = int(np.clip(self.seconds / period, FEWEST_STEPS, MOST_STEPS))
        self._step, self._period = self.seconds / self.steps, period
        self._noise = np.random.default_rng(0).standard_normal(2 * MOST_STEPS)
        self._heard_noise = noise_of(measured.values)
        self.example = self.inputs(example.trace, self.seconds)
        self._size = max(np.ptp(measured.values), np.abs(self.example[1] - self.example[0]).max()) or 1.0
        self._gains = self.gains(first.parameters)

    @property
    def unknowns(self) -> SearchSpace:
        ranges: dict[str, Dimension | tuple[float, float, bool]] = {
            "order": Dimension("order", 0, 1, whole=True, choices=(1, 2)),
            "gain": (1 / self.seconds, 0.5 / self._step, True),  # as the pace of the first trial's loop, rad/s
            "damping": (0.003, 10.0, True),
            "stiffness": (-2.0, SIGNED, False),
            "friction": (0.0005, 0.5, True),
            "bias": (-SIGNED, SIGNED, False),
            "start_rate": (-SIGNED, SIGNED, False),
            "lag": (0.005, 3.0, True),
            "delay": (0.005, 1.5, True),
            "resonance": (1.5, 60.0, True),
            "flexure": (-1.0, 2.5, False),
            "backlash": (0.00001, 0.05, True),
            "derivative_of_reference": Dimension("derivative_of_reference", 0, 1, whole=True, choices=(0, 1)),
            "derivative_filter": (0.002, 1.0, True),
            "anti_windup": (0.0, 1.0, False),
            "integral_scale": (0.1, 10.0, True),
        }
        dimensions = (each if isinstance(each, Dimension) else Dimension(name, *each) for name, each in ranges.items())
        return SearchSpace(tuple(dimensions), {})

    def plant(self, physics: Physics) -> Plant:
        pace, order, (p, i, d) = physics["gain"], int(physics["order"]) + 1, self._gains
        scale = pace**order
        return Plant(
            float(order),
            scale / (math.copysign(abs(p) + abs(i) / pace + abs(d) * pace, p + i + d) or 1.0),
            physics["damping"] * pace,
            0.2 * math.sinh(physics["stiffness"]) * scale * (order == 2),
            physics["friction"] * scale * self._size,
            0.2 * math.sinh(physics["bias"]) * scale * self._size,
            0.2 * math.sinh(physics["start_rate"]) * pace * self._size,
            physics["lag"] / pace,
            physics["delay"] / pace,
            physics["resonance"] * pace,
            math.sinh(physics["flexure"]),
            physics["backlash"] * self._size,
            physics["derivative_of_reference"],
            physics["derivative_filter"] / pace,
            physics["anti_windup"],
            physics["integral_scale"],
            self._heard_noise,
        )

    def gains(self, parameters: Parameters) -> Array:
        return np.array([float(parameters.get(self.section.gains.get(key, ""), 0.0)) for key in "pid"])

    def inputs(self, trace: Trace, seconds: float) -> tuple[float, Array]:
        """Where it starts, and its reference at each step."""
        rules, name = self._config.trial, self.section.reference
        if name not in trace:
            trace = Scorer(self._config).with_targets(trace, trace.end)
        time, values = self._signal(trace, name, 1)
        steps = np.arange(min(round(seconds / self._step), len(self._noise) - 1) + 1) * self._step
        reference = values[np.maximum(time.searchsorted(steps + 1e-9, "right") - 1, 0)]
        start = float(self._signal(trace, self.section.measured).values[0])
        if self.section.measured in rules.angles:
            reference = start + np.unwrap(np.append(0.0, reference - start))[1:]
        return start, reference

    def signals(self, plant: Plant, parameters: Parameters, start: float, reference: Array) -> dict[str, Signal]:
        section = self.section
        response = respond(plant, self.gains(parameters), *section.bounds, start, self._step, reference, self._noise)
        time = np.arange(len(reference), dtype=float) * self._step
        return {
            name: Signal(time, row)
            for name, row in zip((section.measured, section.command), response, strict=True)
            if name
        }

    def stressed(self, plant: Plant) -> tuple[Plant, Plant]:
        """By the gain margin, and by the delay margin. Traces hardly tell a short lag from a delay."""
        margin, short_lag = self.section.margin, min(plant.lag, SHORT_LAG * self._period)
        later = margin * plant.delay + (margin - 1) * short_lag
        return plant._replace(gain=margin * plant.gain), plant._replace(delay=later)

    def settles(self, plant: Plant, parameters: Parameters) -> bool:
        """Whether small motions die out. With its limit and its friction, an unstable loop may only chatter."""
        linear = plant._replace(friction=0.0, bias=0.0, start_rate=0.0, backlash=0.0, noise=0.0)
        unit_step, third = np.ones(self.steps), self.steps // 3
        measured = respond(linear, self.gains(parameters), -np.inf, np.inf, 0.0, self._step, unit_step, self._noise)[0]
        return bool(np.ptp(measured[2 * third :]) <= min(np.ptp(measured[third : 2 * third]) + 1e-6, 1.0))

    @staticmethod
    def _signal(trace: Trace, name: str, fewest: int = FEWEST_SAMPLES) -> Signal:
        if name not in trace or len((signal := finite(trace[name])).time) < fewest:
            raise FitError(f"a trial's trace has too few samples of '{name}'")
        return signal


class _LoopTarget(Target):
    """With what drove the loop in that trial."""

    inputs: tuple[float, Array]


def _beyond(scorer: Scorer, trace: Trace, signals: Collection[str]) -> set[str]:
    """The metrics that depend on others than these signals, and `cost` if that does."""
    nudged = {
        name: (time, values * (1 + NUDGE) + NUDGE) for name, (time, values) in trace.items() if name not in signals
    }
    outcomes = map(scorer.measure, (trace, Trace({**trace, **nudged})))
    before, after = (each.metrics | {"cost": each.cost} for each in outcomes)
    return {name for name, value in before.items() if after.get(name) != value}


class PidTwin(Twin):
    """`examples` has two trials for each condition: the first, and one whose reference later trials will have."""

    replays_per_rollout = 12.0

    def __init__(self, config: StudyConfig, examples: Mapping[str | None, tuple[Recording, Recording]]) -> None:
        assert config.simulation
        self._loops: list[_Loop] = []
        self._scorers = {name: Scorer(without_requirements(config.under(name))) for name in examples}
        self._traces = {name: example.trace for name, (_, example) in examples.items()}
        in_loops = {signal for section in config.simulation.pid for signal in section.signals.values()}
        self._unseen = {name: _beyond(self._scorers[name], trace, in_loops) for name, trace in self._traces.items()}
        self.sees_whole_cost = not any("cost" in names for names in self._unseen.values())
        self.parts = []
        for name, recordings in examples.items():
            for section in config.simulation.pid:
                self._loops.append(loop := _Loop(section, config.under(name), *recordings))
                label = section.measured + f" under {name}" * bool(name)
                driven = [each for each in (section.measured, section.command) if each]
                self.parts.append(Part(label, loop.unknowns, driven, [name] if name else [], least_spread=LEAST_SPREAD))

    @property
    def affordable(self) -> int:
        """Rollouts for one proposal, by their work and not by the clock, so that every machine proposes alike."""
        return max(round(WORK / sum(OVERHEAD + loop.steps for loop in self._loops)), FEWEST_ROLLOUTS)

    def target(self, part: int, recording: Recording, angles: Collection[str]) -> Target:
        target = _LoopTarget(recording, self.parts[part].signals, math.inf, angles)
        target.inputs = self._loops[part].inputs(recording.trace, target.seconds)
        return target

    def replay(self, part: int, physics: Physics, target: Target) -> Trace:
        assert isinstance(target, _LoopTarget)
        loop = self._loops[part]
        return Trace(loop.signals(loop.plant(physics), target.parameters, *target.inputs))

    def foretell(self, parameters: Parameters, member: Sequence[Physics], condition: str | None, seed: int) -> Outcome:
        """Signals that no loop drives stay as they were. A loop that is unstable, or lacks its margins in the
        likeliest plant, counts as a fall, and the more so the sooner.
        """
        signals, lacking = dict(self._traces[condition]), 0
        for part, loop, physics, likeliest in zip(self.parts, self._loops, member, self.likeliest, strict=True):
            if condition is None or condition in part.conditions:
                plant = loop.plant(physics)
                signals |= loop.signals(plant, parameters, *loop.example)
                lacking += sum(
                    not loop.settles(each, parameters) for each in (plant, *loop.stressed(loop.plant(likeliest)))
                )
        if lacking:
            return Outcome(None, Termination.LIMIT, {"duration": -float(lacking)})
        outcome, unseen = self._scorers[condition].measure(Trace(signals)), self._unseen[condition]
        return replace(outcome, metrics={name: value for name, value in outcome.metrics.items() if name not in unseen})

    def reported(self, part: int, physics: Physics) -> Physics:
        return self._loops[part].plant(physics)._asdict()
