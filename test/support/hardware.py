"""ATRIAS with `backend: hardware`, on the stand-in driver behind a tap."""

import contextlib

from support.ros import COMMAND, CORE_NODES_ONLY, WALKING_GAINS
from support.tap import DRIVER_STATES, Tap

from bo_tuner.robots.registry import load_robot
from bo_tuner.study.preflight import load_study

# A tap in a Python thread makes ticks late, which is not what is tested with it.
ENDLESS_WALK = [
    *("--backend", "hardware", "--strategy", "random", "--trials", 100, "--set", "simulation=null", *CORE_NODES_ONLY),
    *("--set", f"baseline={WALKING_GAINS}", "--set", "optimizer.max_step=0.001", "--set", "hardware.max_late_share=1"),
    *("--set", "trial.speed=0.3", "--set", "trial.duration=600"),
]


@contextlib.contextmanager
def tapped_stand_in(lab):
    lab.spawn(
        *COMMAND,
        "stand-in",
        "atrias_5d",
        "--set",
        "robot.fidelity=full",
        "--set",
        f"hardware.joint_states={DRIVER_STATES}",
    )
    tap = Tap(load_robot(load_study("atrias_5d")), lab.stalls.in_this_process.append)
    tap.start()
    try:
        lab.call("/stand_in/reset")
        yield tap
    finally:
        tap.running = False
        tap.join()


def in_mid_stride(lab, tap):
    """Stand the robot up, start it, and return the trial's id once it walks."""

    def set_off():
        tap.fault = None
        # The tap counts as a driver, so a start can be offered before the stand-in has found the controller.
        lab.until(lambda: lab.status and "start" in lab.status.actions)
        lab.until(lambda: "no commands" not in lab.call("/stand_in/reset").message)
        trial_id = lab.start()
        lab.until(lambda: lab.status.last_id == trial_id or lab.status.seconds > 0.3)
        if not (successes := lab.status.trial_id == trial_id and tap.holds == "policy" and tap.moving):
            lab.command("discard", trial_id)
        assert successes, lab.describe()
        return trial_id

    return lab.despite_stalls(set_off)
