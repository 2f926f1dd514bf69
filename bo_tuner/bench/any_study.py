"""A user's study as a benchmark."""

from collections.abc import Sequence

from bo_tuner.bench.benchmark import Benchmark
from bo_tuner.bench.study_task import StudyTask
from bo_tuner.study.resolving import load_study

RIVALS = ("auto", "se", "random")


def of_study(study: str, overrides: Sequence[str]) -> Benchmark:
    config = load_study(study, overrides)
    methods = dict.fromkeys([config.optimizer.strategy, *RIVALS])
    return Benchmark([StudyTask(config)], list(methods), folder=config.source.folder)
