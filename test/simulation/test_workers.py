"""`prepare` as users run it: killed, twice at once, and on a Dask cluster."""

import json
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager

import numpy as np
import psutil
import pytest
from support.own_simulators import BOWL, Project

from bo_tuner.datasets.source import simulation_table
from bo_tuner.study.preflight import load_study
from bo_tuner.system import cache_folder

PATIENCE = 300  # s
GATED = f"""{BOWL}
import time
bowl = result

def result(parameters, seed):
    print("noise on standard output")
    while seed >= 20 and not Path(__file__).with_name("go").exists():
        time.sleep(0.05)
    return bowl(parameters, seed)
"""


@contextmanager
def running(*arguments):
    with subprocess.Popen([sys.executable, "-m", *map(str, arguments)], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def prepare(study, *options):
    return running("bo_tuner.cli", "prepare", study, "--strategy", "sim_ranking", *options)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def stored_rows():
    spans = [path.name.split("-") for path in cache_folder().glob("datasets/*/rollouts/*.parquet")]
    return {row for first, last, _ in spans for row in range(int(first), int(last) + 1)}


def test_a_killed_run_leaves_no_worker_and_two_runs_at_once_finish_it(tmp_path):
    project = Project(tmp_path, GATED, samples=60)
    with prepare(project.study, "--jobs", 1) as first:
        wait_until(lambda: len(stored_rows()) >= 2)
        workers = psutil.Process(first.pid).children()
    wait_until(lambda: not any(worker.is_running() and worker.status() != "zombie" for worker in workers))
    kept = stored_rows()
    project.take_calls()

    (tmp_path / "go").touch()
    with prepare(project.study, "--jobs", 1) as second, prepare(project.study, "--jobs", 1) as third:
        for process in (second, third):
            assert process.communicate(timeout=PATIENCE)[0] == "Ready for sim_ranking, with 60 simulated rows\n"
    # Each process also repeats one stored row, as a probe.
    assert project.take_calls()[2:] == sorted(set(range(60)) - kept)


def test_a_dask_cluster_that_loses_a_worker_gives_the_rows_of_a_local_run(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed", reason="Dask is an extra")
    on_loopback = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
    contact, size = tmp_path / "scheduler.json", "simulation.samples=150"
    monkeypatch.setenv("DASK_TEMPORARY_DIRECTORY", str(tmp_path))
    with ExitStack() as stack:
        stack.enter_context(running("dask", "scheduler", *on_loopback, "--port", 0, "--scheduler-file", contact))
        wait_until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        options = ("dask", "worker", address, *on_loopback, "--nthreads", 1, "--no-nanny")
        workers = [stack.enter_context(running(*options, "--name", name)) for name in ("doomed", "spared")]
        client = stack.enter_context(distributed.Client(address, timeout=PATIENCE))
        client.wait_for_workers(2, timeout=PATIENCE)
        doomed = next(at for at, about in client.scheduler_info()["workers"].items() if about["name"] == "doomed")

        process = stack.enter_context(prepare("atrias_5d", "--set", size, "--scheduler", address))
        wait_until(lambda: len(stored_rows()) >= 5 and client.processing()[doomed])
        workers[0].kill()
        assert len(stored_rows()) < 150
        assert process.wait(PATIENCE) == 0

    config = load_study("atrias_5d", [size])
    assert len(stored_rows()) == 150
    remote = simulation_table(config)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "local"))
    local = simulation_table(config, jobs=1)
    for name in ("points", "cost", "fell", "features"):
        np.testing.assert_equal(getattr(remote, name), getattr(local, name))
