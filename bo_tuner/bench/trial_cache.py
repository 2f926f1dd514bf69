"""Trials that were already simulated, so that trying a changed strategy costs only its new points."""

import hashlib
import json
from dataclasses import asdict

from bo_tuner.core import Outcome, Parameters
from bo_tuner.simulation.simulator import TrialRunner
from bo_tuner.system import cache_folder


def remembered(run: TrialRunner, plant: str) -> TrialRunner:
    """`plant` names all that the outcome depends on, beside the parameters and the noise's seed."""
    path = cache_folder() / "bench_trials" / f"{plant}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = path.read_text(errors="replace").splitlines() if path.exists() else []
    known = dict(line.split(" ", 1) for line in lines if " " in line)

    def run_once(parameters: Parameters, seed: int) -> Outcome:
        key = hashlib.sha256(json.dumps([parameters, seed], sort_keys=True).encode()).hexdigest()[:24]
        try:
            return Outcome.from_record(json.loads(known[key]))
        except (KeyError, TypeError, ValueError):  # new, or torn by a kill
            outcome = run(parameters, seed)
        with path.open("a") as file:
            file.write(f"\n{key} {json.dumps(asdict(outcome))}")
        return outcome

    return run_once
