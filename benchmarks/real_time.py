"""Our controller at 1 kHz beside a bare rclpy echo node, with all nodes up and an optimiser fitting throughout.

PYTHONPATH=test python benchmarks/real_time.py STUDY [--seconds 60] [--no-priority] [--no-echo]
"""

import argparse
import contextlib
import json
import os
import sys
import tempfile
import threading
import time
from pathlib import Path

import psutil
from support.ros import COMMAND, JointState, Lab, open_lab
from support.tap import STAMP

from bo_tuner.control.controller import Controller
from bo_tuner.robots.registry import load_policy, load_robot
from bo_tuner.ros.runtime import ANY_PUBLISHER, Priority, ros_node
from bo_tuner.ros.spinner import Inbox
from bo_tuner.ros.transport import robot_transport
from bo_tuner.study.preflight import load_study

TICK = 1_000_000  # ns
WITHOUT_PRIORITY = ["prlimit", "--rtprio=0", *(["setpriv", "--bounding-set=-sys_nice"] if os.geteuid() == 0 else [])]

ECHO = """
import rclpy
from sensor_msgs.msg import JointState
from bo_tuner.ros.runtime import LATEST, Priority, ask_for_real_time
from bo_tuner.ros.transport import robot_transport
with robot_transport():
    rclpy.init()
    node = rclpy.create_node("echo")
publisher = node.create_publisher(JointState, "/echo", 200)
node.create_subscription(JointState, "/bo_tuner/joint_states", publisher.publish, LATEST)
ask_for_real_time(Priority.CONTROL)
rclpy.spin(node)
"""
FITTING = """
import os, sys
from bo_tuner import Study
os.nice(5)
with Study.open(sys.argv[1], {"parameters": {f"p{n}": {"min": 0, "max": 1} for n in range(9)}}) as study:
    while True:
        trial = study.ask()
        study.tell(trial.id, sum((value - 0.3) ** 2 for value in trial.parameters.values()))
"""


def cpu_seconds(process: psutil.Process) -> float:
    return float(sum(process.cpu_times()[:2]))


def hurry_dds_threads() -> None:
    """Nothing is sent twice, so a probe that starves would see only the quiet moments."""
    ours = {thread.native_id for thread in threading.enumerate()}
    for thread in psutil.Process().threads():
        if thread.id not in ours:
            with contextlib.suppress(PermissionError):
                os.sched_setscheduler(thread.id, os.SCHED_FIFO, os.sched_param(Priority.GUARD))


def measure(lab: Lab, study: str, seconds: float, prefix: list[str], with_echo: bool) -> dict[str, float]:
    config = load_study(study)
    defaults = Controller(load_policy(config, load_robot(config)), load_robot(config)).defaults
    baseline = json.dumps({name: defaults[name] for name in config.space.names})
    lab.spawn(*COMMAND, "stand-in", study, "--set", "robot.fidelity=full")
    echo = {"echo": psutil.Process(lab.spawn(*prefix, sys.executable, "-c", ECHO).process.pid)} if with_echo else {}
    lab.call("/stand_in/reset")
    settings = ["simulation=null", f"baseline={baseline}", "optimizer.max_step=0.001", "hardware.max_late_share=1"]
    settings += [
        f"trial.duration={seconds + 5}",
        *(["trial.speed=0.4"] if isinstance(config.trial.speed, list) else []),
    ]
    run = [*prefix, *COMMAND, "run", study, "--out", lab.folder / "out", "--backend", "hardware", "--trials", 999]
    tuner = lab.spawn(*run, *(f"--set={setting}" for setting in settings))
    lab.await_state("awaiting the operator")
    lab.spawn(sys.executable, "-c", FITTING, lab.folder / "fitting")
    processes = {"controller": tuner.nodes()["controller"]} | echo
    topics = {"state": "/bo_tuner/joint_states", "controller": "/bo_tuner/joint_commands", "echo": "/echo"}
    sent: dict[str, dict[bytes, int]] = {name: {} for name in topics}
    cpu, windows = dict.fromkeys(processes, 0.0), []
    with ros_node("probe", beside_robot=True) as node:
        inboxes = {name: Inbox(node, JointState, topic, ANY_PUBLISHER, raw=True) for name, topic in topics.items()}
        hurry_dds_threads()
        time.sleep(3.0)
        while sum(end - start for start, end in windows) < seconds * 1e9:
            lab.call("/stand_in/reset")
            trial_id = lab.start()
            lab.until(lambda trial_id=trial_id: lab.status.state == "running" or lab.status.last_id == trial_id)
            start, before = time.time_ns(), {name: cpu_seconds(process) for name, process in processes.items()}
            left = seconds * 1e9 - sum(end - start for start, end in windows)
            while lab.status.state == "running" and time.time_ns() - start < left:
                time.sleep(0.2)
                for name, inbox in inboxes.items():
                    sent[name] |= {raw[STAMP]: when for raw, when, *_ in inbox.drain()}
            windows.append((start, time.time_ns()))
            cpu = {name: cpu[name] + cpu_seconds(process) - before[name] for name, process in processes.items()}
    last = max(sent["state"].values()) - 20 * TICK
    ticks = {stamp: when for stamp, when in sent["state"].items() if any(a <= when <= min(b, last) for a, b in windows)}
    figures = {"ticks": len(ticks), "trials": len(windows), "load": round(os.getloadavg()[0], 1)}
    for name in processes:
        late = sum(sent[name].get(stamp, when + 2 * TICK) - when > TICK for stamp, when in ticks.items())
        figures |= {
            f"{name}_us_per_tick": round(cpu[name] / len(ticks) * 1e6),
            f"{name}_late": round(late / len(ticks), 5),
        }
    return figures | ({"cpu_ratio": round(cpu["controller"] / cpu["echo"], 2)} if with_echo else {})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study")
    parser.add_argument("--seconds", type=float, default=60.0)
    parser.add_argument("--no-priority", action="store_true", help="for all but the driver")
    parser.add_argument("--no-echo", action="store_true", help="with it, two cores are full")
    options = parser.parse_args()
    # With the default socket buffers the probe would drop answers, and count them as late.
    with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder), robot_transport) as opened:
        prefix = WITHOUT_PRIORITY * options.no_priority
        print(json.dumps(measure(opened, options.study, options.seconds, prefix, not options.no_echo)))
