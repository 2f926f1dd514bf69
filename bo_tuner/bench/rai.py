"""The experiments of Rai, Antonova, Meier and Atkeson (JMLR 2019), with the figures that they report."""

from collections.abc import Sequence

from bo_tuner.bench.benchmark import Benchmark
from bo_tuner.bench.study_task import StudyTask
from bo_tuner.optimize.registry import STRATEGIES
from bo_tuner.study.preflight import load_study

RUNS = 50
KERNELS = ("se", "dog", "trajnn")
ADJUSTED = ("dog_adjusted", "dog_adjusted_v2", "trajnn_adjusted")
PRIORS = ("cost_prior", "ite", "ite_kernel_only", "sim_ranking")


def _task(name: str, study: str, trials: int, samples: int, *overrides: str) -> StudyTask:
    paper = [f"optimizer.trials={trials}", f"simulation.samples={samples}", "simulation.unknowns=null"]
    return StudyTask(load_study(study, [*paper, *overrides]), name)


def five_gains(overrides: Sequence[str]) -> Benchmark:
    task = _task("atrias_5d", "atrias_5d", 20, 20_000, *overrides)
    paper = {"dog": "5 of 5 by 3", "se": "60% by 10, 80% by 20", "random": "10% of points walk"}
    return Benchmark([task], list(STRATEGIES), RUNS, paper={task.name: paper})


def nine_gains(overrides: Sequence[str]) -> Benchmark:
    task = _task("atrias_9d", "atrias_9d", 20, 100_000, *overrides)
    paper = {"dog": "3 of 3 by 5", "trajnn": "5 of 5 by 6", "se": "2 of 8 by 10", "random": "3% of points walk"}
    return Benchmark([task], list(STRATEGIES), RUNS, paper={task.name: paper})


def neuromuscular(overrides: Sequence[str]) -> Benchmark:
    smooth, transport = (
        _task(f"biped_nmc_{cost}", "biped_nmc", 100, 100_000, *overrides, f"trial.cost={cost}")
        for cost in ("smooth", "transport")
    )
    paper = {
        smooth.name: {"dog": "over 90% by 25", "trajnn": "over 90% by 25", "se": "90% by 90"},
        transport.name: {"dog": "about 70% by 100", "trajnn": "70% by 100", "se": "1 of 50 by 100"},
    }
    return Benchmark([smooth, transport], ("auto", *KERNELS), RUNS, stop_at_success=True, paper=paper)


def virtual_neuromuscular(overrides: Sequence[str]) -> Benchmark:
    gears, no_boom = (
        _task(f"atrias_vnmc_{model}", "atrias_vnmc", 50, 200_000, *overrides, f"simulation.fidelity={model}")
        for model in ("simple_gears", "no_boom")
    )
    paper = {
        gears.name: dict.fromkeys(("dog", "trajnn", "dog_adjusted"), "all by 50")
        | {"se": "70% by 50", "cost_prior": "well ahead of se", "ite": "just behind cost_prior"},
        no_boom.name: {"dog_adjusted": "all by 35", "trajnn": "all by 50", "dog": "about 90% by 50"}
        | {"se": "70% by 50", "cost_prior": "just behind se", "ite": "77% by 50"},
    }
    return Benchmark([gears, no_boom], ("auto", *KERNELS, *ADJUSTED, *PRIORS), RUNS, stop_at_success=True, paper=paper)
