"""Adds the `auto` of another checkout to the results of `bo-tuner bench tuning`, with its own recommendation.

python benchmarks/released_auto.py CHECKOUT OUT [FIRST_SEED] [RUNS]
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from typing import Any


def serve() -> None:
    """In the other checkout: a study for each configuration that comes in, and a trial for each result."""
    from bo_tuner import Study

    with tempfile.TemporaryDirectory() as scratch:
        for number, line in enumerate(sys.stdin):
            if "parameters" in (message := json.loads(line)):
                study = Study.open(Path(scratch, str(number)), config=message)
            else:
                study.tell(study.ask().id, message["cost"], message["fell"], message["features"])
            if study.finished:
                best = study.best()
                study.close()
            print(json.dumps((best and best.id) if study.finished else study.ask().parameters), flush=True)


def main(checkout: str, out: str, first: str = "5000", count: str = "20") -> None:
    from unittest.mock import patch

    from bo_tuner.bench.results import ResultFile
    from bo_tuner.bench.runs import run_once
    from bo_tuner.bench.tuning.benchmark import tuning
    from bo_tuner.optimize import Observation, Problem, Proposal

    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    server = subprocess.Popen([sys.executable, __file__], env=os.environ | {"PYTHONPATH": checkout}, **pipes)
    commit = subprocess.check_output(["git", "rev-parse", "--short", "HEAD"], cwd=checkout, text=True).strip()

    def send(message: dict[str, Any]) -> Any:
        assert server.stdin
        assert server.stdout
        print(json.dumps(message), file=server.stdin)
        return json.loads(server.stdout.readline())

    def tell(trial: Observation) -> Any:
        return send({"cost": trial.cost, "fell": trial.fell, "features": dict(trial.metrics)})

    def start(_: str, problem: Problem, *__: Any) -> Any:
        space, budget = problem.space, {"trials": problem.trials, "seed": problem.seed}
        bounds = {each.name: {"min": each.low, "max": each.high, "log": each.log} for each in space.dimensions}
        send({"parameters": bounds, "baseline": space.baseline, "optimizer": budget})
        return SimpleNamespace(propose=lambda history: Proposal(space.encode(tell(history[-1]))))

    def recommend(_: Any, history: Sequence[Observation]) -> Any:
        return (best := tell(history[-1])) and SimpleNamespace(index=best - 1)

    with (
        server,
        patch("bo_tuner.bench.runs.make_method", start),
        patch("bo_tuner.bench.tuning.tasks.recommend", recommend),
    ):
        for seed in range(int(first), int(first) + int(count)):
            for task in tuning([]).tasks:
                run = replace(run_once(task, "auto", None, seed), commit=commit, proposal_seconds=float("nan"))
                ResultFile(Path(out), "tuning").add(task.name, f"auto_{commit}", run)


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else serve()
