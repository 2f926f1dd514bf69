import json
import os
import pty
import re
import shutil
import signal
import sys
import termios
import time
from fcntl import ioctl

from support.ros import CORE_NODES_ONLY, EXAMPLES, bo_tuner

ANSWERS = r"(?P<taken>(start|skip): trial|trial \d is void\n)|no trial to|is not there|meant for trial"


def test_the_servo_is_tuned_after_one_start_by_fitting_its_loop(lab):
    lab.spawn(sys.executable, EXAMPLES / "servo/robot.py")
    tuner = lab.run(EXAMPLES / "servo/study.yaml", "--trials", 3, *CORE_NODES_ONLY)
    lab.start()
    assert tuner.wait() == 0
    baseline, *others = lab.trials
    assert baseline.parameters == {"kp": 8.0, "ki": 1.0, "kd": 0.5}
    assert 0.1 < baseline.cost < 0.5
    assert [trial.state for trial in others] == ["done", "done"]
    assert "Simulator fitted after 2 trials" in tuner.log
    assert min(trial.cost for trial in others) < 0.8 * baseline.cost
    assert "/servo:\n  ros__parameters:\n    kp: " in tuner.log


def test_a_fit_shows_its_progress_and_gives_way_to_the_operator_and_bags_can_be_fitted(lab):
    lab.spawn(sys.executable, EXAMPLES / "servo/robot.py")
    endless = ("--set", "simulation.rollouts=100000", "--set", "trial.reset=operator")
    tuner = lab.run(EXAMPLES / "servo/study.yaml", *endless, "--set", "dashboard.enabled=false")

    def run_and_await_the_fit():
        lab.await_end(lab.start())
        lab.until(lambda: "Fitting and searching the simulator" in lab.status.awaiting)

    run_and_await_the_fit()
    assert lab.trigger("stop").success
    assert lab.trigger("skip").success
    lab.await_state("awaiting the operator", 2)
    run_and_await_the_fit()
    assert bo_tuner("try", lab.folder / "out", "kp=20").returncode == 0
    lab.await_state("awaiting the operator", 3)
    run_and_await_the_fit()
    tuner.process.send_signal(signal.SIGINT)
    assert tuner.wait() == 130
    assert [(trial.origin, trial.state) for trial in lab.trials] == [
        (each, "done") for each in ("baseline", "auto", "try")
    ]

    shutil.copytree(lab.folder / "out/bags", lab.folder / "elsewhere/bags")
    assert bo_tuner("replay", lab.folder / "elsewhere/bags", "--into", lab.folder / "new").returncode == 0
    found = json.loads(
        bo_tuner("fit", lab.folder / "new", "--format", "json", "--set", "simulation.rollouts=2000").stdout
    )
    assert found["misfit"] < 0.2


def test_the_cart_pole_balances_from_its_simulator_under_the_terminals_keys(lab):
    lab.spawn(sys.executable, EXAMPLES / "cart_pole/robot.py")
    keyboard, terminal = pty.openpty()
    tuner = lab.run(
        EXAMPLES / "cart_pole/study.yaml",
        *("--trials", 3, "--set", "simulation.samples=300", *CORE_NODES_ONLY),
        stdin=terminal,
        start_new_session=True,
        preexec_fn=lambda: ioctl(0, termios.TIOCSCTTY, 0),
    )

    def press(key, state, trial_id):
        """The terminal may hear the manager later than we do. It then sends nothing, or names the earlier trial."""
        lab.await_state(state, trial_id)
        for _ in range(60):
            printed = len(tuner.log)
            os.write(keyboard, key)
            answer = lab.until(lambda printed=printed: re.search(ANSWERS, tuner.log[printed:]))
            if answer["taken"]:
                return
            time.sleep(0.5)
        raise AssertionError(lab.describe())

    press(b"s", "awaiting the operator", 1)
    first = lab.await_end(1)
    assert first.succeeded
    assert {"lean_rms", "position_rms", "seconds"} <= first.metrics.keys()
    press(b"s", "awaiting the operator", 2)
    lab.await_state("running", 2)
    os.write(keyboard, b" ")
    assert lab.await_end(2).reason == "stopped by the operator"
    press(b"d", "awaiting the operator", 3)
    lab.until(lambda: lab.trials[1].state == "void")
    press(b"k", "awaiting the operator", 4)  # the third was drawn from a fall that no longer counts
    lab.await_state("awaiting the operator", 5)
    os.write(keyboard, b"q")
    assert tuner.wait() == 130
    assert termios.tcgetattr(terminal)[3] & termios.ICANON
    os.close(keyboard)
    os.close(terminal)
