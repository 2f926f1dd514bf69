"""How long a report of 500 trials takes, and how large it is: `python benchmarks/analysis/report_size.py BAG`.

BAG is the folder of a recorded walk of atrias_5d. It stands for every trial's, which is the worst case.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bo_tuner.recording.topics import bag_folder

COMMAND = [sys.executable, "-m", "bo_tuner.cli"]
TRIALS = 500


def measure(case: str, folder: Path) -> None:
    start = time.monotonic()
    subprocess.run([*COMMAND, "report", str(folder)], check=True, stdout=subprocess.DEVNULL)
    seconds, report = time.monotonic() - start, (folder / "report.html").read_bytes()
    drawn = report.count(b'"gait":{')
    print(f"{case}: {seconds:.1f} s, {len(report) / 1e6:.1f} MB, {drawn} gaits. Load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        options = ["--out", name, "--strategy", "random", "--trials", str(TRIALS)]
        subprocess.run([*COMMAND, "rehearse", "atrias_5d", *options], check=True, capture_output=True)
        measure("rehearsed, so simulated again", folder)
        for trial_id in range(1, TRIALS + 1):
            bag_folder(folder, trial_id).mkdir(parents=True)
            for file in Path(sys.argv[1]).resolve().iterdir():
                (bag_folder(folder, trial_id) / file.name).symlink_to(file)
        measure("from bags", folder)
