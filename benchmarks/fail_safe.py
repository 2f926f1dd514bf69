"""How soon a robot is made safe: milliseconds from each event to the right command, as median and worst.

PYTHONPATH=test python benchmarks/fail_safe.py [REPEATS]
"""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from support.hardware import ENDLESS_WALK, in_mid_stride, tapped_stand_in
from support.ros import CORE_NODES_ONLY, Lab, open_lab
from support.stand_ins import JOINT_STUDY, Joint

Delays = Iterator[tuple[str, float]]


def our_controller(lab: Lab, repeats: int) -> Delays:
    with tapped_stand_in(lab) as tap:
        tuner = lab.run("atrias_5d", *ENDLESS_WALK)
        lab.await_state("awaiting the operator")
        lab.trigger("stop")  # so that no delay includes finding the service

        def delay(cause: Callable[[], object], wanted: str) -> float:
            in_mid_stride(lab, tap)
            began = time.time_ns()
            cause()
            lab.until(lambda: tap.holds == wanted)
            return (tap.changed_at - began) / 1e6

        for _ in range(repeats):
            yield "stop, to damping", delay(lambda: lab.trigger("stop"), "damping")
            yield "fall, to damping", delay(lambda: setattr(tap, "fault", "fall"), "damping")
            yield "NaN state, to zero", delay(lambda: setattr(tap, "fault", "nan"), "zero")
            yield "state stops, to zero", delay(lambda: setattr(tap, "fault", "silent"), "zero")
            # Frozen and not killed, since the launcher would notice a kill sooner than the watchdogs do.
            for name, wanted in (("trial_manager", "damping"), ("controller", "zero")):
                node = tuner.nodes()[name]
                yield f"dead {name}, to {wanted}", delay(node.suspend, wanted)
                node.resume()
                lab.until(lambda: lab.status.state == "awaiting the operator")


def users_node(lab: Lab, repeats: int) -> Delays:
    joint = lab.add(Joint(lab.context))
    tuner = lab.run(lab.write_study(JOINT_STUDY), *CORE_NODES_ONLY)
    for _ in range(repeats):
        trial_id = lab.start()
        lab.until(lambda: lab.status.seconds > 0.2)
        began = time.monotonic()
        tuner.nodes()["trial_manager"].suspend()
        lab.until(lambda: joint.at_rest)
        yield "dead trial_manager, to the guard's stop of a user's node", (joint.stopped_at - began) * 1e3
        tuner.nodes()["trial_manager"].resume()
        lab.await_end(trial_id)


if __name__ == "__main__":
    found: dict[str, list[float]] = {}
    for scenario in (our_controller, users_node):
        with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder)) as opened:
            for event, milliseconds in scenario(opened, int(sys.argv[1]) if sys.argv[1:] else 10):
                found.setdefault(event, []).append(milliseconds)
    print(
        json.dumps(
            {event: [round(statistics.median(ms), 1), round(max(ms), 1)] for event, ms in found.items()}, indent=1
        )
    )
