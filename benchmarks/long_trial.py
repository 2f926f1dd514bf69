"""Each node's CPU time and memory through one 10-minute trial of a user's robot, with the recorder and the page.

PYTHONPATH=test python benchmarks/long_trial.py
"""

import tempfile
from pathlib import Path

from support.ros import Lab, open_lab
from support.stand_ins import JOINT_STUDY, Joint

from bo_tuner.bench.markdown import markdown_table

MARKS = (5, 65, 535, 595)  # s into the trial: an early minute and a late one


def main(lab: Lab) -> None:
    lab.add(Joint(lab.context))
    tuner, seen = lab.run(lab.write_study(JOINT_STUDY), "--trials", 1, "--set", "trial.duration=600"), []
    lab.start()
    for mark in MARKS:
        lab.until(lambda mark=mark: lab.status.seconds >= mark, 600)
        seen.append({name: (sum(n.cpu_times()[:2]), n.memory_info().rss / 1e6) for name, n in tuner.nodes().items()})
    assert tuner.wait() == 0, tuner.log
    assert lab.trials[0].succeeded
    rows = []
    for name in seen[0]:
        cpu, memory = zip(*(mark[name] for mark in seen), strict=True)
        rows.append([name, f"{cpu[1] - cpu[0]:.1f}", f"{cpu[3] - cpu[2]:.1f}", f"{memory[1]:.0f}", f"{memory[3]:.0f}"])
    print(markdown_table(["Node", "CPU s, first minute", "Last minute", "MB after one minute", "After ten"], rows))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder)) as opened:
        main(opened)
