"""Measures stalls of the machine, which are the only reason for which a test may try again."""

import os
import subprocess
import sys

STALL = 0.01  # s for which a core runs nothing of ours
# Just below the trial manager's priority, so that it is held up by whatever holds that up.
METER = f"""
import contextlib, os, sys, time
os.sched_setaffinity(0, [int(sys.argv[1])])
with contextlib.suppress(PermissionError):
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(29))
parent, last = os.getppid(), time.monotonic()
while os.getppid() == parent:
    time.sleep({STALL})
    before, last = last, time.monotonic()
    if last - before > {2 * STALL}:
        print(last, flush=True)
"""


class Stalls:
    def __init__(self, file):
        self._file, cores = file, sorted(os.sched_getaffinity(0))[:8]
        with file.open("a") as output:
            self._meters = [subprocess.Popen([sys.executable, "-ISc", METER, str(n)], stdout=output) for n in cores]
        self.in_this_process = []  # such as of a thread that stands in for a driver

    def since(self, moment):
        """Whether one ended after this time of the steady clock."""
        return any(ended > moment for ended in [*map(float, self._file.read_text().split()), *self.in_this_process])

    def close(self):
        for meter in self._meters:
            meter.kill()
            meter.wait()
