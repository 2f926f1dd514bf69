"""A whole trial through the nodes: its speed against real time, and its cost against the rehearsal's.

PYTHONPATH=test python benchmarks/lock_step.py [--no-priority]
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from real_time import WITHOUT_PRIORITY
from support.ros import COMMAND, WALKING_GAINS, bo_tuner, open_lab

from bo_tuner.study.store import read_study

STUDY = ["atrias_5d", "--trials", 1, "--set", "simulation=null", "--set", f"baseline={WALKING_GAINS}"]

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder)) as lab:
        prefix = WITHOUT_PRIORITY * ("--no-priority" in sys.argv)
        tuner = lab.spawn(*prefix, *COMMAND, "run", *STUDY, "--out", lab.folder / "out", "--domain", lab.domain)
        lab.await_state("running")
        began = time.monotonic()
        lab.until(lambda: lab.status.state != "running", 600)
        seconds = time.monotonic() - began
        tuner.wait()
        bo_tuner("rehearse", *STUDY, "--out", lab.folder / "rehearsal")
        (live,), (rehearsed,) = lab.trials, read_study(lab.folder / "rehearsal").trials
        speed, difference = live.metrics["duration"] / seconds, abs(live.cost - rehearsed.cost)
        print(json.dumps({"times real time": round(speed, 2), "cost": live.cost, "less the rehearsal's": difference}))
