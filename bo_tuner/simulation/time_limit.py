"""An end to a call of the user's code that hangs."""

import faulthandler
import multiprocessing
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

GRACE = 5.0  # s


class OvertimeError(BaseException):
    """No `Exception`, which the code that hangs may catch."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """In a worker process. Compiled code cannot be interrupted, so there the worker ends, and prints where it was."""

    def interrupt(*_: object) -> None:
        raise OvertimeError(f"no result after {seconds:.3g} s")

    with ExitStack() as undo:
        if multiprocessing.parent_process():
            faulthandler.dump_traceback_later(seconds + GRACE, exit=True)
            undo.callback(faulthandler.cancel_dump_traceback_later)
            if threading.current_thread() is threading.main_thread():
                undo.callback(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, interrupt))
                signal.setitimer(signal.ITIMER_REAL, seconds)
                undo.callback(signal.setitimer, signal.ITIMER_REAL, 0)
        yield
