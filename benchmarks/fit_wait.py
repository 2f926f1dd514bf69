"""How long the operator waits for a fit: over ROS, and through Python on large PID studies.

PYTHONPATH=test python benchmarks/fit_wait.py
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from support.ros import EXAMPLES, Lab, open_lab

from bo_tuner import Study, Trace
from bo_tuner.bench.fitting import servo

TRIALS = 3  # after the first


def live_waits(lab: Lab, study: str | Path, *options: object) -> list[float]:
    """From a trial's result until the next can start, s."""
    lab.run(study, "--trials", TRIALS + 1, "--set=trial.reset=operator", *options)
    found = []
    for _ in range(TRIALS):
        trial = lab.await_end(lab.start())
        ended = time.monotonic()
        lab.await_state("awaiting the operator", trial.id + 1)
        found.append(time.monotonic() - ended)
    return found


def python_waits(folder: Path, joints: int, plant: servo.Servo, earlier: int) -> list[float]:
    bounds, rng = {"p": (1, 400), "i": (0.1, 400), "d": (0.05, 30)}, np.random.default_rng(0)
    names = [{key: f"{key}{n}" for key in bounds} for n in range(joints)]
    baseline = {each[key]: value for each in names for key, value in zip(bounds, (8.0, 2.0, 0.8), strict=True)}
    config = {
        "parameters": {name: {"min": bounds[name[0]][0], "max": bounds[name[0]][1], "log": True} for name in baseline},
        "baseline": baseline,
        "trial": {"duration": plant.seconds, "cost": " + ".join(f"rms(y{n} - r{n})" for n in range(joints))},
        "simulation": {
            "pid": [each | {"reference": f"r{n}", "measured": f"y{n}", "limit": 25} for n, each in enumerate(names)]
        },
    }
    stamps, found = np.arange(round(plant.seconds / plant.period) + 1) * plant.period, []
    with Study.open(folder, config) as study:
        study.prepare()
        for number in range(1 + earlier + TRIALS):
            if 0 < number <= earlier:
                study.try_next({name: value * rng.uniform(0.7, 1.4) for name, value in baseline.items()})
            began, trial, signals = time.monotonic(), study.ask(), {}
            found.append(time.monotonic() - began)
            for n, each in enumerate(names):
                gains, noise = (trial.parameters[name] for name in each.values()), rng.standard_normal(len(stamps))
                signals[f"r{n}"], signals[f"y{n}"] = servo.run(plant._replace(load=0.1 + 0.03 * n), *gains, noise)
            study.tell(trial.id, trace=Trace.from_arrays(stamps, **signals))
        print(f"  cost {study.trials[0].cost:.3f}, then {study.best().cost:.3f}")
    return found[-TRIALS:]


def show(title: str, waits: list[float]) -> None:
    print(f"{title}: {', '.join(f'{each:.1f}' for each in waits)} s", flush=True)


if __name__ == "__main__":
    fast = servo.Servo(period=0.001, seconds=20.0, delay=4)
    for joints, plant, earlier in ((1, servo.Servo(), 0), (1, servo.Servo(), 100), (1, fast, 0), (6, fast, 0)):
        with tempfile.TemporaryDirectory() as folder:
            title = f"{joints} loops, {plant.seconds / plant.period:.0f} samples, {earlier} earlier trials"
            show(title, python_waits(Path(folder), joints, plant, earlier))
    with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder)) as opened:
        opened.spawn(sys.executable, EXAMPLES / "servo/robot.py")
        show("The servo", live_waits(opened, EXAMPLES / "servo/study.yaml"))
    for name, rows in (("atrias_5d", 8000), ("atrias_9d", 20_000)):
        with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder)) as opened:
            show(name, live_waits(opened, name, "--domain", opened.domain, f"--set=simulation.samples={rows}"))
