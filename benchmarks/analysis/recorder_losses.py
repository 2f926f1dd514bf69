"""What the recorder loses at 1 kHz, and to `kill -9`: `python benchmarks/analysis/recorder_losses.py`."""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import JointState

from bo_tuner.protocol import wire
from bo_tuner.recording.bags import find_bags
from bo_tuner.ros.environment import private_domain
from bo_tuner.ros.messages import diagnostic_array
from bo_tuner.ros.runtime import LATCHED, ros_node
from bo_tuner.study.study import Study

TOPICS = ["/states", "/commands"]
STUDY = {"parameters": {"gain": {"min": 0, "max": 1}}, "record": {"topics": TOPICS}}
JOINTS = 13  # as ATRIAS has
TICK = 0.001  # s
KILLS = 10


def record(seconds: float, qos: QoSProfile | int, kill: bool) -> tuple[int, float]:
    """The most messages that a topic lost, and the share of a core that the recorder used."""
    with tempfile.TemporaryDirectory() as folder, ros_node("robot") as node:
        with Study.open(folder, STUDY) as study:
            running = diagnostic_array(wire.encode_status(wire.ManagerStatus(study.uuid, "running", "", 1)))
        node.create_publisher(DiagnosticArray, "status", LATCHED).publish(running)
        publishers = [node.create_publisher(JointState, topic, qos) for topic in TOPICS]
        command = [sys.executable, "-m", "bo_tuner.ros", "recorder", "--ros-args", "-p", f"out:={folder}"]
        with subprocess.Popen(command) as recorder:
            while not all(each.get_subscription_count() for each in publishers):
                time.sleep(0.1)
            time.sleep(1.0)
            state, sent = JointState(name=[f"joint_{n}" for n in range(JOINTS)]), round(seconds / TICK)
            start, used = time.monotonic(), sum(psutil.Process(recorder.pid).cpu_times()[:2])
            for tick in range(sent):
                time.sleep(max(start + tick * TICK - time.monotonic(), 0))
                state.position = state.velocity = state.effort = [random.random() for _ in range(JOINTS)]
                for publisher in publishers:
                    publisher.publish(state)
            share = (sum(psutil.Process(recorder.pid).cpu_times()[:2]) - used) / (time.monotonic() - start)
            (recorder.kill if kill else recorder.terminate)()
        (bag,) = find_bags(Path(folder))
        return max(sent - len({message.data for message in bag.messages(topic.__eq__)}) for topic in TOPICS), share


if __name__ == "__main__":
    random.seed(0)
    with private_domain():
        for name, qos in (("reliable", 10), ("best effort", qos_profile_sensor_data)):
            lost, share = record(30.0, qos, kill=False)
            print(f"{name}: lost {lost} of 30000 messages on the worse topic; {share:.0%} of a core")
        losses = [record(random.uniform(1, 2), 10, kill=True)[0] * TICK for _ in range(KILLS)]
        print(f"kill -9, {KILLS} times: lost {min(losses):.3f} to {max(losses):.3f} s. Load {os.getloadavg()[0]:.1f}")
