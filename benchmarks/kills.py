"""A study over ROS that is killed at random moments must end with the very trials of its rehearsal.

PYTHONPATH=test python benchmarks/kills.py TRIALS KILLS

The kills come first. The unbroken stretch after them shows whether memory or open files grow.
"""

import json
import random
import sys
import tempfile
import time
from pathlib import Path

import psutil
from support.ros import Lab, Run, bo_tuner, open_lab

from bo_tuner.core import Trial
from bo_tuner.study.store import read_study

LONGEST_LIFE = 3.0  # s after the manager's first word
WARM_UP_TRIALS = 20


def done(folder: Path) -> list[Trial]:
    return [trial for trial in read_study(folder).trials if trial.state == "done"]


def footprint(tuner: Run) -> dict[str, tuple[int, int]]:
    """MB and open files, by node."""
    return {name: (round(node.memory_info().rss / 1e6), node.num_fds()) for name, node in tuner.nodes().items()}


def soak(lab: Lab, trials: int, kills: int) -> dict[str, object]:
    study = ["--trials", trials, "--set", "simulation=null", "--set", "trial.speed=0.4", "--set", "trial.duration=1.5"]
    # A model would turn the last digit by which live and rehearsed costs differ into other proposals.
    study += ["--strategy", "random"]
    chance, out, victims, known = random.Random(0), lab.folder / "out", [], []
    for _ in range(kills):
        tuner = lab.run("atrias_5d", *study, "--domain", lab.domain)
        if chance.random() < 0.8:
            lab.await_state("running")
        else:
            lab.until(lambda tuner=tuner: len(tuner.nodes()) > 3)
        time.sleep(chance.uniform(0.0, LONGEST_LIFE))
        processes = tuner.nodes() | {"launcher": psutil.Process(tuner.process.pid)}
        victims.append(chance.choice(["all", "all", *sorted(processes)]))
        if victims[-1] == "all":
            tuner.kill_all()
        else:
            processes[victims[-1]].kill()
        assert tuner.wait() != 0, "the study finished before the kills did; give it more trials"
        assert done(out)[: len(known)] == known, "a finished trial was lost or changed"
        known = done(out)

    tuner, marks = lab.run("atrias_5d", *study, "--domain", lab.domain), {}
    for count in (len(known) + WARM_UP_TRIALS, trials - 3):
        while len(done(out)) < count < trials:
            assert tuner.process.poll() is None, tuner.log
            time.sleep(0.3)
        marks[f"after trial {count}"] = footprint(tuner) if tuner.process.poll() is None else {}
    assert tuner.wait(600) == 0, tuner.log

    assert bo_tuner("rehearse", "atrias_5d", "--out", lab.folder / "rehearsal", *study).returncode == 0
    pairs = list(zip(done(out), done(lab.folder / "rehearsal"), strict=True))
    return {
        "killed": {victim: victims.count(victim) for victim in sorted(set(victims))},
        "done": len(pairs),
        "done before the last kill": len(known),
        "void": len(lab.trials) - len(pairs),
        "trials with other parameters than the rehearsal's": sum(a.parameters != b.parameters for a, b in pairs),
        "largest difference in cost": max(abs((a.cost or 0) - (b.cost or 0)) for a, b in pairs),
        "MB and open files": marks,
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder)) as opened:
        print(json.dumps(soak(opened, int(sys.argv[1]), int(sys.argv[2]))))
