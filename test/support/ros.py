"""Runs the real command and nodes on a loopback ROS domain of their own, and plays the operator."""

import contextlib
import gc
import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest
from support.stalls import Stalls

from bo_tuner.protocol import wire
from bo_tuner.study.store import read_study

rclpy = pytest.importorskip("rclpy", reason="needs ROS 2 or the rclpy wheels")

from diagnostic_msgs.msg import DiagnosticArray  # noqa: E402
from rcl_interfaces.srv import SetParametersAtomically  # noqa: E402
from rclpy.executors import SingleThreadedExecutor  # noqa: E402
from rclpy.signals import SignalHandlerOptions  # noqa: E402
from sensor_msgs.msg import JointState  # noqa: E402, F401
from std_srvs.srv import Trigger  # noqa: E402

from bo_tuner.ros.environment import private_domain  # noqa: E402
from bo_tuner.ros.messages import named_request  # noqa: E402
from bo_tuner.ros.runtime import LATCHED  # noqa: E402

MOST_TRIES = 5
PATIENCE = 90.0  # s; on a new machine the nodes compile first
COMMAND = [sys.executable, "-m", "bo_tuner.cli"]
EXAMPLES = Path(__file__).parents[2] / "examples"
CORE_NODES_ONLY = ["--set", "record.enabled=false", "--set", "dashboard.enabled=false"]
WALKING_GAINS = "{speed_gain: 0.1, swing_time: 0.3, distance_gain: 0, pitch_stiffness: 1000, pitch_damping: 150}"


def until(condition, seconds=PATIENCE, describe=lambda: ""):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s. {describe()}"
        time.sleep(0.01)
    return found


def bo_tuner(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300)


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Run:
    """A command in the background. `log` is what it has printed."""

    def __init__(self, command, log_file, **options):
        self._log_file = log_file
        with log_file.open("w") as log:
            self.process = subprocess.Popen(command, **{"stdin": subprocess.DEVNULL} | options, stdout=log, stderr=log)
        self._seen = {}

    @property
    def log(self):
        return self._log_file.read_text()

    def nodes(self):
        with contextlib.suppress(psutil.Error):
            for child in psutil.Process(self.process.pid).children():
                if "bo_tuner.ros" in (line := child.cmdline()):
                    self._seen[line[line.index("bo_tuner.ros") + 1]] = child
        return self._seen

    def wait(self, seconds=120):
        """The exit code, once the command and all its nodes have gone."""
        self.nodes()
        until(lambda: self.process.poll() is not None, seconds, lambda: self.log)
        until(lambda: not any(map(is_alive, self._seen.values())), seconds, lambda: self.log)
        return self.process.returncode

    def kill_all(self):
        # Frozen first, so that none of them sees another die.
        processes = [
            *self.nodes().values(),
            *([psutil.Process(self.process.pid)] if self.process.poll() is None else []),
        ]
        for end in (psutil.Process.suspend, psutil.Process.kill):
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    end(process)
        self.process.wait()


class Lab:
    """One ROS domain, the test's own nodes in it, and the commands that it started."""

    def __init__(self, folder, domain):
        self.folder, self.domain, self.runs = folder, domain, []
        self.stalls = Stalls(folder / "stalls")
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)
        self._executor, self._spinning, self._lock = (
            SingleThreadedExecutor(context=self.context),
            True,
            threading.Lock(),
        )
        self.node = self.add(rclpy.node.Node("operator", context=self.context))
        self.status, self._clients = None, {}
        self.node.create_subscription(DiagnosticArray, "/bo_tuner/status", self._hear_status, LATCHED)
        self._thread = threading.Thread(target=self._spin)
        self._thread.start()

    def _spin(self):
        while self._spinning:
            began = time.monotonic()
            with self._lock:
                self._executor.spin_once(timeout_sec=0.02)
            time.sleep(0)
            if time.monotonic() - began > 0.05:  # which the test's own robots have stood still for
                self.stalls.in_this_process.append(time.monotonic())

    def _hear_status(self, message):
        self.status = wire.decode_status(wire.read_statuses(message))

    def add(self, node):
        self._executor.add_node(node)
        return node

    def remove(self, node):
        with self._lock:
            self._executor.remove_node(node)
            node.destroy_node()

    def close(self):
        for run in self.runs:
            run.kill_all()
        self.stalls.close()
        self._spinning = False
        self._thread.join()
        for node in self._executor.get_nodes():
            node.destroy_node()
        self._executor.shutdown()
        self.context.shutdown()

    def spawn(self, *command, **options):
        self.runs.append(Run(list(map(str, command)), self.folder / f"command-{len(self.runs)}.log", **options))
        return self.runs[-1]

    def write_study(self, study):
        path = self.folder / "study.yaml"
        path.write_text(json.dumps(study))
        return path

    def run(self, study, *arguments, **options):
        self.status = None
        return self.spawn(*COMMAND, "run", study, "--out", self.folder / "out", *arguments, **options)

    @property
    def trials(self):
        return read_study(self.folder / "out").trials

    def describe(self):
        return f"{self.status}\n" + "\n".join(run.log for run in self.runs)

    def until(self, condition, seconds=PATIENCE):
        return until(condition, seconds, self.describe)

    def await_state(self, state, trial=None):
        def reached():
            status = self.status
            return (
                status and status.state == state and not status.problem and trial in (None, status.trial_id) and status
            )

        return self.until(reached)

    def await_end(self, trial_id):
        return self.until(lambda: next((t for t in self.trials if t.id == trial_id and t.state != "open"), None))

    def call(self, name, kind=Trigger, request=None):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        self.until(self._clients[name].service_is_ready)
        future = self._clients[name].call_async(request or kind.Request())
        self.until(future.done)
        return future.result()

    def trigger(self, action):
        return self.call(f"/bo_tuner/{action}")

    def command(self, action, trial, **fields):
        request = named_request(action=action, trial=trial, **fields)
        return self.call("/bo_tuner/command", SetParametersAtomically, request).result

    def despite_stalls(self, attempt):
        """Its result. If it fails, it is tried again only if the machine was measured to stall meanwhile."""
        for _ in range(MOST_TRIES - 1):
            began = time.monotonic()
            try:
                return attempt()
            except AssertionError:
                if not self.stalls.since(began):
                    raise
        return attempt()

    def start(self):
        """Start the waiting trial once that is offered, and return its id."""

        def press():
            stale = self.status
            self.until(lambda: self.status is not stale and "start" in self.status.actions and not self.status.problem)
            answer = self.command("start", trial_id := self.status.trial_id)
            assert answer.successful, f"{answer.reason}\n{self.describe()}"
            return trial_id

        return self.despite_stalls(press)


@contextlib.contextmanager
def open_lab(folder, transport=contextlib.nullcontext):
    environment = dict(os.environ)
    gc.freeze()  # a collection of all that earlier tests loaded would stall this process's nodes, and void a trial
    try:
        with private_domain() as domain:
            with transport():
                opened = Lab(folder, domain)
            with contextlib.closing(opened):
                yield opened
    finally:
        gc.unfreeze()
        os.environ.clear()
        os.environ.update(environment)
