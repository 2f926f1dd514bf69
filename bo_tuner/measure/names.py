"""Whether a study's rules name only signals and metrics that will be there."""

from collections.abc import Callable, Collection, Iterator

from bo_tuner.config import RmsError, StudyConfig
from bo_tuner.config.yaml_document import KeyPath
from bo_tuner.core import Expression, InputError, suggest
from bo_tuner.measure import costs
from bo_tuner.measure.monitor import TARGET_SIGNALS
from bo_tuner.measure.monitor_state import signal_limits
from bo_tuner.measure.time_series import TIME

FROM_ODOMETRY = ("x", "y", "heading", "height", "tilt", "speed")
RIG_METRICS = ("late_ticks", "late_share")  # which no signal gives

Problem = tuple[KeyPath, str]  # the key below `trial`, and the cause


def check_names(config: StudyConfig, signals: Collection[str], built_in: Callable[[], Collection[str]]) -> None:
    """Raises `InputError`. `built_in` gives the metrics that these signals have without `trial.metrics`."""
    for index, loop in enumerate(loops := config.simulation.pid if config.simulation else []):
        for key, name in loop.signals.items():
            if name not in (
                *signals,
                *(TARGET_SIGNALS if key == "reference" and config.trial.speed is not None else ()),
            ):
                place = config.place("simulation", "pid", *[index] * (len(loops) > 1), key)
                raise InputError(f"{place}: there is no signal '{name}'. {suggest(name, signals)}")
    for checks in (_rules(config, signals), _formulas(config, signals, built_in)):
        for path, cause in checks:
            raise InputError(f"{config.place('trial', *path)}: {cause}")


def _rules(config: StudyConfig, signals: Collection[str]) -> Iterator[Problem]:
    rules = config.trial
    wanted: list[tuple[KeyPath, str, str]] = [(("fall",), "", name) for name in signal_limits(rules)]
    wanted += [(("steps", "contacts"), "", name) for name in (rules.steps.contacts if rules.steps else ())]
    if isinstance(rules.cost, RmsError):
        wanted += [(("cost", "rms_error"), "", name) for name in rules.cost.rms_error if isinstance(name, str)]
    for cost in rules.built_in_costs:
        wanted += [(("cost",), f"{cost}: ", name) for name in costs.SIGNALS_NEEDED[cost]]
        if cost == "tracking" and rules.steers:
            wanted += [(("speed",), "to track a turn or a sideways speed, ", name) for name in ("x", "y", "heading")]
        if rules.speed is None:
            yield ("cost",), f"{cost} needs a target, trial.speed"
        if cost == "smooth" and config.ends_by_goal:
            yield ("cost",), "smooth rewards a long trial, so a quick way to the goal would lose. Use tracking"
    for path, use, name in wanted:
        if name not in signals:
            hint = "trial.odometry gives it." if name in FROM_ODOMETRY else suggest(name, signals)
            yield path, f"{use}there is no signal '{name}'. {hint}"
    if any(segment.steps for segment in rules.segments) and not rules.steps:
        yield ("speed",), "a profile in steps needs trial.steps.contacts"


def _formulas(
    config: StudyConfig, signals: Collection[str], built_in: Callable[[], Collection[str]]
) -> Iterator[Problem]:
    rules, metrics = config.trial, list[str]()
    over_time = [*signals, TIME, *(TARGET_SIGNALS if rules.speed is not None else ())]

    def is_metric(name: str) -> bool:
        return name in metrics or name in built_in()

    def problems(formula: Expression) -> Iterator[str]:
        for name in formula.names:
            if name in costs.COSTS or is_metric(name):
                continue
            if name in over_time:
                yield f"'{name}' is a signal, and this needs one number. Write such as mean({name}) or max({name})"
            elif name in rules.metrics:
                yield f"'{name}' must stand above the metric that uses it"
            else:
                yield formula.unknown(name, "metric", [*metrics, *built_in(), *costs.COSTS])
        for name in (name for part in formula.reductions for name in part.names):
            if name not in over_time and not is_metric(name):
                yield formula.unknown(name, "signal", over_time)

    for name, formula in rules.metric_formulas.items():
        yield from ((("metrics", name), cause) for cause in problems(formula))
        metrics.append(name)
    if rules.cost_formula:
        yield from ((("cost",), cause) for cause in problems(rules.cost_formula))
    # A cost function may return any feature.
    for name in () if rules.cost_function else rules.require:
        if not is_metric(name) and not (name in RIG_METRICS and config.backend.runs_policy and config.backend.is_real):
            signal = f"Give it one in trial.metrics, such as `peak: max(abs({name}))`."
            hint = signal if name in signals else suggest(name, [*metrics, *built_in()])
            yield ("require", name), f"there is no metric '{name}'. {hint}"
