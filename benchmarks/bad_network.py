"""Stops and costs over real DDS, through a link that loses packets and drops out. It needs nftables.

PYTHONPATH=test python benchmarks/bad_network.py [--trials 100] [--loss 15] [--drop-outs 2] [--start call ...]
"""

import argparse
import json
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from support.bad_link import DURATION, STARTS, TRUE_COST, BadLink, enter_own_network, study
from support.ros import CORE_NODES_ONLY, Lab, open_lab

PATIENCE = 300.0  # s; each lost reply of the robot's holds a trial up for 3 s


def one_trial(lab: Lab, link: BadLink, options: argparse.Namespace, rng: random.Random) -> dict[str, object]:
    """With drop-outs, two trials in three have one, and the operator presses stop in half of those."""
    joint, starts, found = link.joint, len(link.joint.starts), {}
    lab.until(lambda: "start" in lab.status.actions and lab.command("start", lab.status.trial_id).successful, PATIENCE)
    trial_id = lab.trials[-1].id
    lab.until(lambda: len(joint.starts) > starts or lab.status.last_id == trial_id, PATIENCE)
    kind = rng.choice(["none", "drop-out", "stop in a drop-out"]) if options.drop_outs else "none"
    if kind != "none" and joint.began:
        time.sleep(rng.uniform(0.0, DURATION))
        began, seconds = link.lose(100), rng.uniform(0.05, options.drop_outs)
        if kind == "stop in a drop-out":
            time.sleep(rng.uniform(0.0, seconds - 0.04))
            lab.trigger("stop")
        time.sleep(max(began + seconds - time.monotonic(), 0.0))
        is_due = joint.began is not None and (kind == "stop in a drop-out" or lab.status.state == "stopping")
        returned = link.lose(options.loss)
        if is_due:
            lab.until(lambda: joint.began is None, PATIENCE)
            found["stop_delay"] = joint.stops[-1] - returned
    trial = lab.until(lambda: (trial := lab.trials[trial_id - 1]).state != "open" and trial, PATIENCE)
    assert joint.began is None, "the trial is stored, and the joint moves on"
    assert joint.get_parameter("kp").value == 8.0, "the trial is stored, and the joint has its gain"
    if trial.succeeded:
        found["error"] = abs(trial.cost / TRUE_COST - 1)
        if found["error"] > 0.03:
            miss = f"trial {trial_id} cost {trial.cost:.4f}, for a true {TRUE_COST:.4f}"
            print(f"{miss}. The joint read its start {joint.reaction * 1e3:.1f} ms after it came", file=sys.stderr)
    return found | {"end": "cost" if trial.succeeded else re.sub(r"-?\d[\d.e-]*", "N", trial.reason)}


def measure(start: str, count: int, options: argparse.Namespace) -> list[dict[str, object]]:
    rng = random.Random(f"{options.seed} {start}")
    with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder)) as lab:
        os.environ["XDG_STATE_HOME"] = folder
        link = BadLink()
        lab.run(lab.write_study(study(start)), *CORE_NODES_ONLY)
        lab.await_state("awaiting the operator")
        link.lose(options.loss)
        found = [one_trial(lab, link, options, rng) for _ in range(count)]
        link.lose(0)
        link.joint.destroy_node()
        return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--loss", type=int, default=15, help="percent, in each direction")
    parser.add_argument("--drop-outs", type=float, default=2.0, help="the longest, s")
    parser.add_argument("--start", nargs="+", choices=STARTS, default=list(STARTS), help="what starts and stops it")
    parser.add_argument("--seed", type=int, default=1)
    given = parser.parse_args()
    enter_own_network()
    shares = [len(range(n, given.trials, len(given.start))) for n in range(len(given.start))]
    trials = [each for name, share in zip(given.start, shares, strict=True) for each in measure(name, share, given)]
    delays = sorted(trial["stop_delay"] for trial in trials if "stop_delay" in trial)
    figures = {
        "ends": dict(Counter(trial["end"] for trial in trials).most_common()),
        "worst_cost_error": max((trial.get("error", 0.0) for trial in trials), default=0.0),
        "stops_held_up": len(delays),
        "median_and_worst_stop_delay": [delays[len(delays) // 2], delays[-1]] if delays else None,
    }
    print(json.dumps(figures, indent=1), flush=True)
    os._exit(0)  # the joint's executor still spins
