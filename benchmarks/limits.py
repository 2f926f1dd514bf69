"""Input past a limit is refused quickly under a memory cap, and ten times the job costs at most ten times as much.

python benchmarks/limits.py
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from bo_tuner.bench.markdown import markdown_table
from bo_tuner.config import limits

MEMORY_CAP = 1024**3  # bytes of data
NAMES = [f"p{n}" for n in range(9)]
PARAMETERS = {name: {"min": 0, "max": 1} for name in NAMES}
SIMULATOR = """
def rollout(parameters, seed):
    return {"cost": sum((value - 0.3) ** 2 for value in parameters.values()), "fell": parameters["p0"] > 0.8}
"""

Command = list[str | Path]


def measure(command: Command, folder: Path, cap: int = resource.RLIM_INFINITY) -> tuple[int, float, float, str]:
    """The exit code, CPU seconds, peak MB and last line of errors."""
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [sys.executable, "-m", "bo_tuner.cli", *command],
            cwd=folder,
            env=os.environ | {"XDG_CACHE_HOME": str(folder / "cache"), "OPENBLAS_NUM_THREADS": "1"},
            stdout=subprocess.DEVNULL,
            stderr=errors,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
        )
        _, status, usage = os.wait4(process.pid, 0)
        errors.seek(0)
        last_line = errors.read().strip().rpartition("\n")[2]
    return os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, last_line


def study(folder: Path, text: str = "", **sections: object) -> str:
    (folder / "study.yaml").write_text(text or json.dumps({"parameters": PARAMETERS} | sections))
    return "study.yaml"


def oversized(folder: Path) -> Iterator[tuple[str, str]]:
    yield "file size", study(folder, "#" * 100 * limits.MAX_STUDY_FILE_BYTES)
    yield "aliases", study(folder, "".join(f"a{n}: &a{n} [{f'*a{n - 1}, ' * 9 if n else ''}1]\n" for n in range(12)))
    yield "nesting", study(folder, "a: " + "[" * 100_000)
    many = {f"p{n}": {"min": 0, "max": 1} for n in range(limits.MAX_PARAMETERS + 1)}
    yield "parameters", study(folder, parameters=many)
    yield "trials", study(folder, optimizer={"trials": 10**9})
    yield "a trial's length", study(folder, trial={"duration": 10**9})
    yield "rollouts", study(folder, simulation={"function": "simulator:rollout", "samples": 10**10})
    rows = limits.MAX_DATASET_ROWS + 1
    with (folder / "long.csv").open("w") as file:
        file.write(",".join([*NAMES, "cost"]) + "\n")
        file.writelines("0,0,0,0,0,0,0,0,0,1\n" for _ in range(rows))
    yield "CSV rows", study(folder, simulation={"dataset": "long.csv"})
    pyarrow.parquet.write_table(pa.table({"cost": np.zeros(rows, np.int8)}), folder / "long.parquet")
    yield "Parquet rows", study(folder, simulation={"dataset": "long.parquet"})
    os.truncate(folder / "long.csv", limits.MAX_DATASET_BYTES + 1)
    yield "dataset size", study(folder, simulation={"dataset": "long.csv"})


def from_dataset(folder: Path, rows: int) -> Command:
    rng = np.random.default_rng(0)
    schema = pa.schema([(name, pa.float64()) for name in (*NAMES, "cost", "fell")])
    with pyarrow.csv.CSVWriter(folder / "rows.csv", schema) as writer:
        for _ in range(rows // 100_000):
            points = rng.random((len(NAMES), 100_000)).round(6)
            writer.write(pa.table([*points, ((points - 0.3) ** 2).sum(axis=0), 1.0 * (points[0] > 0.8)], schema=schema))
    return ["prepare", study(folder, simulation={"dataset": "rows.csv"})]


def long_study(folder: Path, trials: int) -> Command:
    file = study(folder, simulation={"function": "simulator:rollout", "samples": 256}, optimizer={"trials": trials})
    return ["rehearse", file, "--out", f"study{trials}"]


def long_trial(folder: Path, seconds: int) -> Command:
    settings = ("simulation=null", "robot.fidelity=full", "trial.speed=0.4", f"trial.duration={seconds}")
    gains = "baseline={speed_gain: 0.1, swing_time: 0.3, distance_gain: 0, pitch_stiffness: 1000, pitch_damping: 150}"
    return [
        "rehearse",
        "atrias_5d",
        "--out",
        f"trial{seconds}",
        "--trials=1",
        *(f"--set={s}" for s in (*settings, gains)),
    ]


def main(folder: Path) -> None:
    (folder / "simulator.py").write_text(SIMULATOR)
    rows = []
    for name, file in oversized(folder):
        code, seconds, megabytes, message = measure(["check", file], folder, MEMORY_CAP)
        assert code == 2, (name, code, message)
        rows.append([name, f"{seconds:.1f}", f"{megabytes:.0f}", message[:100]])
    print(markdown_table(["Past the limit of", "CPU s", "MB", "Message"], rows), end="\n\n", flush=True)

    rows = []
    for name, job, usual in (("rows", from_dataset, 200_000), ("trials", long_study, 100), ("s", long_trial, 60)):
        small, large = (measure(job(folder, size), folder) for size in (usual, 10 * usual))
        assert small[0] == large[0] == 0, (small, large)
        figures = [f"{small[n]:.0f} to {large[n]:.0f}: {large[n] / small[n]:.1f} times" for n in (1, 2)]
        rows.append([f"{usual:,} to {10 * usual:,} {name}", *figures])
    print(markdown_table(["Job", "CPU s", "MB"], rows))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
