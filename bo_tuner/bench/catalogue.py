"""The shipped benchmarks by name. Listing them imports nothing."""

import pkgutil
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bo_tuner.bench.benchmark import Benchmark

# Each is `module:function` in this package, which takes the `--set` options and returns a Benchmark.
BENCHMARKS = {
    "atrias_5d": ("rai:five_gains", "ATRIAS, 5 gains of reactive stepping (Rai et al., section 5.1.1)"),
    "atrias_9d": ("rai:nine_gains", "ATRIAS, 9 gains of reactive stepping (sections 5.1.2 and 5.1.3)"),
    "biped_nmc": ("rai:neuromuscular", "7-link biped, 16 reflex gains, on two costs (section 5.2)"),
    "atrias_vnmc": ("rai:virtual_neuromuscular", "ATRIAS, 50 reflex gains, from two simulators (section 5.3)"),
    "plants": ("plants.benchmark:plants", "A cart-pole, a quadrotor, an arm and a car, with good and bad simulators"),
    "plants_alone": ("plants.benchmark:without_simulator", "The same four with no simulator"),
    "requirements": ("plants.objectives:requirements", "The small plants, with an optimum that lies against a limit"),
    "conditions": ("plants.objectives:conditions", "The small plants, which must serve three conditions"),
    "tuning": ("tuning.benchmark:tuning", "Eleven plants, six by others, from mediocre gains and with no simulator"),
    "carry": ("tuning.benchmark:carry", "Ten trials after carrying those of a changed robot, against 20 from scratch"),
    "fit_atrias": ("fitting.benchmark:atrias", "ATRIAS, 5 and 9 gains, with a simulator that is fitted to the trials"),
    "fit_muscles": ("fitting.benchmark:muscles", "The same for the reflex controllers, with 16 and 50 gains"),
    "fit_plants": ("fitting.benchmark:plants", "The small plants, with fitted simulators: biased, lacking, misleading"),
    "fit_pid": ("fitting.benchmark:pid", "Seven PID loops with no simulator, from mediocre gains"),
    "ablation": ("ablation:on_plants", "auto without each part that deals with falls and simulators"),
    "ablation_biped": ("ablation:on_biped", "auto without each part that deals with gaits and rare walks"),
    "ablation_muscles": ("ablation:on_muscles", "auto without its leaps, and without locality where luck decides"),
    "ablation_bbob": ("ablation:on_functions", "auto without each part of its cost model and its search"),
    "ablation_glitches": ("ablation:on_glitches", "auto without its defences against wrong readings"),
    "ablation_peaks": ("ablation:on_peaks", "auto without its search far afield, on many local optima"),
    "bbob": ("bbob:as_in_the_paper", "Nine COCO functions in 2 to 40 dimensions (Crebolder 2018)"),
    "bbob_shifted": ("bbob:shifted", "The same in boxes shifted at random, against Optuna and CMA-ES"),
}


def load_benchmark(name: str, overrides: Sequence[str]) -> "Benchmark":
    """A shipped benchmark, or else the study of that name."""
    maker = pkgutil.resolve_name(f"{__package__}.{BENCHMARKS.get(name, ('study_task:of_study',))[0]}")
    benchmark: Benchmark = maker(overrides) if name in BENCHMARKS else maker(name, overrides)
    return benchmark
