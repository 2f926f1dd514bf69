"""Starts a study's nodes, and ends them all when one of them ends."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from bo_tuner.config import StudyConfig
from bo_tuner.core import BoTunerError, InputError
from bo_tuner.system import Lifetime
from bo_tuner.system.lifetime import LAUNCHER_VARIABLE

POLL = 0.05  # s
SECONDS_TO_EXIT = {"trial_manager": 120.0, "guard": 120.0}  # they may have a robot to stop
USUAL_SECONDS_TO_EXIT = 5.0
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def node_names(config: StudyConfig, remote_guard: bool = False) -> list[str]:
    unwanted = {"guard": remote_guard, "recorder": not config.record.enabled, "dashboard": not config.dashboard.enabled}
    names = ("optimizer", "trial_manager", *config.backend.nodes, "recorder", "dashboard")
    return [name for name in names if not unwanted.get(name)]


def run_nodes(
    names: Sequence[str],
    folder: Path,
    namespace: str,
    lifetime: Lifetime,
    output: int,
    attend: Callable[[float], None] = time.sleep,
) -> None:
    """Returns when the study is finished or `lifetime` is over, and raises if a node died. No node outlives it."""
    nodes: dict[str, subprocess.Popen[bytes]] = {}
    try:
        for name in names:
            nodes[name] = _start(name, folder, namespace, output)
        while not lifetime.over and all(node.poll() is None for node in nodes.values()):
            attend(POLL)
        ended = {name: node.returncode for name, node in nodes.items() if node.returncode is not None}
    finally:
        # The manager stops the robot while the others still listen, and the guard sees them all out.
        _end(nodes, ["trial_manager"])
        _end(nodes, [name for name in nodes if name != "guard"])
        _end(nodes, ["guard"])
    for name, code in ended.items():
        if not lifetime.over and (name, code) != ("trial_manager", 0):
            how = f"was killed by {signal.Signals(-code).name}" if code < 0 else f"exited with code {code}"
            raise (InputError if code == 2 else BoTunerError)(f"the {name} {how}. The same command resumes the study")


def _start(name: str, folder: Path, namespace: str, output: int) -> "subprocess.Popen[bytes]":
    out = json.dumps(str(folder.resolve()), ensure_ascii=False)
    arguments = ["--ros-args", "-r", f"__ns:={namespace}", "-p", f"out:={out}"]
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "bo_tuner.ros", name, *arguments],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        env=os.environ | ONE_THREAD | {LAUNCHER_VARIABLE: str(os.getpid())},
        # Out of the terminal's reach, so that Ctrl-C ends the nodes in order and cannot take the guard along.
        process_group=0,
    )


def _end(nodes: "dict[str, subprocess.Popen[bytes]]", names: Sequence[str]) -> None:
    running = {name: nodes[name] for name in names if name in nodes and nodes[name].poll() is None}
    for node in running.values():
        node.terminate()
    for name, node in running.items():
        with suppress(subprocess.TimeoutExpired):
            node.wait(SECONDS_TO_EXIT.get(name, USUAL_SECONDS_TO_EXIT))
        node.kill()
        node.wait()
