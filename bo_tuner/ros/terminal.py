"""The operator's keys, and a line that shows what is going on."""

import os
import signal
import sys
import termios
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from select import select
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParametersAtomically

from bo_tuner.protocol import wire
from bo_tuner.protocol.wire import STOP_PATIENCE, USE_HARDWARE_STOP
from bo_tuner.ros.messages import named_request
from bo_tuner.ros.runtime import LATCHED, ros_node
from bo_tuner.ros.spinner import Caller, Spinner
from bo_tuner.system import log

KEYS = {"s": "start", "d": "discard", "k": "skip", "f": "fall"}
HELP = "Keys: s start, SPACE stop, d discard, k skip, q quit."
COST_KEYS = "0123456789.,-+e"
BETWEEN_TRIALS = ("awaiting the operator", "awaiting a proposal", "reporting")
KEY_POLL = 0.005  # s


class Terminal:
    """Each command names the trial that was on the screen, so that a late key cannot reach the next one."""

    def __init__(self, spinner: Spinner) -> None:
        self._spinner = spinner
        self._client = Caller(spinner.node, SetParametersAtomically, "command")
        self._status: wire.ManagerStatus | None = None
        self._answers: list[Any] = []
        self._typed = ""
        self._stop: tuple[Any, float] | None = None  # the last one's answer, and when it is overdue
        spinner.listen(DiagnosticArray, "status", LATCHED, self._hear_status)

    def attend(self, timeout: float) -> None:
        pressed = select([sys.stdin], [], [], KEY_POLL if self._answers else timeout)[0]
        self._spinner.spin(0.0)
        if pressed:
            keys = os.read(sys.stdin.fileno(), 64).decode(errors="ignore")
            # An arrow or function key sends letters, which must not count as commands.
            for key in keys.partition("\x1b")[0].lower():
                self._press(key)
        for answer in [answer for answer in self._answers if answer.done()]:
            self._answers.remove(answer)
            log.info("%s", answer.result().message.result.reason)
        if self._stop and time.monotonic() > self._stop[1]:
            if not self._stop[0].done():
                log.warning("%s The trial manager has not answered the stop.", USE_HARDWARE_STOP)
            self._stop = None

    def _hear_status(self, message: DiagnosticArray) -> None:
        earlier, status = self._status, wire.decode_status(wire.read_statuses(message))
        self._status = status
        if earlier is None or earlier.trial_id != status.trial_id:
            self._typed = ""
        if status.state == "awaiting a cost" and (earlier is None or earlier.state != status.state):
            log.info("Type the cost and press Enter, or press f for a fall.")

    def _press(self, key: str) -> None:
        status = self._status
        if key == "q":
            signal.raise_signal(signal.SIGINT)
        elif key == " ":
            self._send("stop", None)
        elif key in KEYS:
            is_between_trials = status and status.state in BETWEEN_TRIALS
            trial = status and (status.last_id if key == "d" and is_between_trials else status.trial_id)
            if status and (trial or KEYS[key] in status.actions):  # a stop from an earlier run is skipped with no trial
                self._send(KEYS[key], trial or 0)
            else:
                log.warning("There is no trial to %s yet. Press the key again once there is.", KEYS[key])
        elif status and "cost" in status.actions:
            self._type(key, status)

    def _type(self, key: str, status: wire.ManagerStatus) -> None:
        if key in "\r\n" and self._typed:
            typed, self._typed = self._typed, ""
            sys.stderr.write("\n")
            try:
                self._send("cost", status.trial_id, float(typed))
            except ValueError:
                log.warning("'%s' is not a number such as 0.25. Type it again.", typed)
        elif key in COST_KEYS or key in "\x7f\b":
            self._typed = self._typed + key if key in COST_KEYS else self._typed[:-1]
            sys.stderr.write(f"\r\x1b[Kcost: {self._typed}")
            sys.stderr.flush()

    def _send(self, action: str, trial: int | None, cost: float | None = None) -> None:
        if not self._client.is_ready():
            advice = f"{USE_HARDWARE_STOP} " if action == "stop" else ""
            log.warning("%sThe trial manager is not there, so '%s' was not sent.", advice, action)
            return
        self._answers.append(self._client.send(named_request(action=action, trial=trial, cost=cost)))
        if action == "stop" and not self._stop:
            self._stop = (self._answers[-1], time.monotonic() + STOP_PATIENCE)


@contextmanager
def operator_terminal(namespace: str) -> Iterator[Callable[[float], None]]:
    """Yields what to call, with a timeout, while the nodes run."""
    settings = termios.tcgetattr(sys.stdin)
    with ros_node("terminal", namespace, beside_robot=True) as node:
        try:
            tty.setcbreak(sys.stdin, termios.TCSANOW)
            modes = termios.tcgetattr(sys.stdin)
            modes[tty.IFLAG] &= ~termios.IXON  # Ctrl-S, beside the start key, would hide every warning
            _set_modes(modes)
            # Ctrl-Z would leave a running robot with no stop key.
            signal.signal(signal.SIGTSTP, signal.SIG_IGN)
            log.info(HELP)
            yield Terminal(Spinner(node)).attend
        finally:
            with suppress(termios.error):  # the terminal has gone
                _set_modes(settings)


def _set_modes(modes: list[Any]) -> None:
    """Drops keys that were pressed before now, and waits for no output."""
    termios.tcsetattr(sys.stdin, termios.TCSANOW, modes)
    termios.tcflush(sys.stdin, termios.TCIFLUSH)


def has_keyboard() -> bool:
    try:
        return os.tcgetpgrp(sys.stdin.fileno()) == os.getpgrp()
    except OSError:
        return False
