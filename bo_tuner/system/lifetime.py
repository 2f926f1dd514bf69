"""Knowing when a process must end."""

import os
import signal
from types import FrameType

LAUNCHER_VARIABLE = "BO_TUNER_LAUNCHER_PID"


class Lifetime:
    """A signal only sets a flag, so that a second Ctrl-C cannot interrupt a stop.

    A process whose launcher has died ends too: no orphan may keep commanding a robot.
    """

    def __init__(self) -> None:
        self.signal = 0
        self._launcher = int(os.environ.pop(LAUNCHER_VARIABLE, 0))
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, self._note)

    def _note(self, number: int, frame: FrameType | None) -> None:
        self.signal = number

    @property
    def over(self) -> bool:
        return bool(self.signal or (self._launcher and os.getppid() != self._launcher))
