import json
import math
from dataclasses import replace

import numpy as np
import pytest
from support.in_process import work_in_this_process
from support.own_simulators import Project

from bo_tuner import InputError
from bo_tuner.bench import runs
from bo_tuner.bench.benchmark import Benchmark
from bo_tuner.bench.catalogue import BENCHMARKS, load_benchmark
from bo_tuner.bench.comparison import Comparison, compare
from bo_tuner.bench.methods import method_needs
from bo_tuner.bench.report import stored_results
from bo_tuner.bench.results import ResultFile
from bo_tuner.bench.runs import run_once
from bo_tuner.bench.study_task import StudyTask
from bo_tuner.simulation.closed_loop import ClosedLoop
from bo_tuner.study.preflight import load_study

NOISY = """
import random
def result(parameters, seed):
    return {"cost": parameters["gain"] + random.Random(seed).random() / 100, "fell": parameters["gain"] > 0.4}
"""


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    work_in_this_process(monkeypatch)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, NOISY, samples=32)


def task_of(project, *overrides):
    return StudyTask(project.config("optimizer.trials=5", *overrides))


def test_runs_of_one_seed_share_their_rows_and_their_noise_and_other_seeds_do_not(project, monkeypatch):
    task, problems, make_method = task_of(project, "baseline={gain: 0, damping: 1}"), [], runs.make_method
    monkeypatch.setattr(runs, "make_method", lambda *given: problems.append(given[1]) or make_method(*given))
    table = task.table(full_length=False)
    first, again, other = (run_once(task, "sim_ranking", table, seed) for seed in (0, 0, 1))
    assert first.costs == again.costs != other.costs
    assert len(problems[0].rows) == math.ceil(0.7 * 32)
    assert problems[0].rows.tolist() == problems[1].rows.tolist() != problems[2].rows.tolist()
    assert min(first.costs) > table.points[:, 0].min()  # the baseline, which is better than any row, was not tried


def test_a_recommendation_is_judged_on_fresh_trials(project):
    run = run_once(task_of(project), "lhs", None, seed=0)
    assert len(set(run.fresh_costs) - set(run.costs)) == 3
    assert run.recommended_cost == pytest.approx(run.best_cost, abs=0.01)


def test_a_run_can_stop_at_its_first_walk(project):
    task = task_of(project, "optimizer.trials=12")
    for seed in range(4):
        whole, stopped = (run_once(task, "random", None, seed, stop) for stop in (False, True))
        assert stopped.costs == whole.costs[: whole.first_success]


def test_each_seed_has_its_own_plant_whose_trials_are_remembered(monkeypatch):
    task = StudyTask(load_study("atrias_5d", ["trial.speed=0.4", "trial.duration=1"]))
    centre = task.space.decode(np.full(5, 0.5))
    outcomes = [task.plant(seed)(centre, 7) for seed in (0, 1)]
    assert outcomes[0].metrics != outcomes[1].metrics
    monkeypatch.delattr(ClosedLoop, "run")
    assert [task.plant(seed)(centre, 7) for seed in (0, 1)] == outcomes
    heavier = StudyTask(load_study("atrias_5d", ["trial.speed=0.4", "trial.duration=1", "robot.disturb.mass_scale=2"]))
    assert heavier.fingerprint() != task.fingerprint()


@pytest.mark.parametrize("wanted", [False, True])
def test_of_the_stored_kinds_of_run_the_one_asked_for_is_reported(project, tmp_path, wanted):
    task, out = task_of(project), ResultFile(tmp_path, "study")
    for stop_at_success in (False, True):
        out.add(task.name, "lhs", run_once(task, "lhs", None, 0, stop_at_success))
    for seed in range(3):
        out.add(task.name, "lhs", run_once(task_of(project, "optimizer.trials=2"), "lhs", None, seed, wanted))
    results = stored_results(Benchmark([task], ["lhs"], stop_at_success=wanted), out, None)
    assert [(run.trials, run.stopped_at_success) for run in results[task.name]["lhs"]] == [(5, wanted)]


def test_stored_runs_are_kept_until_the_task_changes(project, tmp_path):
    out, comparison = ResultFile(tmp_path / "out", "study"), Comparison([task_of(project)], ["random"], range(2))
    first = compare(comparison, out)["study"]["random"]
    project.take_calls()
    assert compare(replace(comparison, stop_at_success=True), out)["study"]["random"] == first
    assert not project.take_calls()
    assert compare(replace(comparison, seeds=range(3)), out)["study"]["random"][:2] == first
    assert len(project.take_calls()) == 5 + 3

    project.write_simulator(NOISY.replace("100", "10"))
    changed = compare(replace(comparison, tasks=[task_of(project)]), out)["study"]["random"]
    assert changed[0].costs != first[0].costs
    assert [run.seed for run in out.read("study")["random"]] == [0, 1, 2]


def test_results_that_cannot_be_read_are_refused_by_name_and_kept(project, tmp_path, monkeypatch):
    out, run = ResultFile(tmp_path, "study"), run_once(task_of(project), "lhs", None, 0)
    with monkeypatch.context() as future:
        future.setattr("bo_tuner.bench.results.FORMAT_VERSION", 99)
        out.add("task", "se", run)
    with pytest.raises(InputError, match="study.parquet: results format 99 is newer"):
        out.add("task", "se", run)
    out.path.write_bytes(out.path.read_bytes()[:-9])
    with pytest.raises(InputError, match="study.parquet is damaged"):
        out.read("task")


def test_results_of_format_1_are_read_until_a_new_run_replaces_them(tmp_path):
    line = {"format": 1, "trials": 2, "stopped_at_walk": False, "costs": [None, 0.5], "fell": [True, False]}
    line |= {"fall_chances": [None, None], "fresh_costs": [], "proposal_seconds": 0.1, "details": {"error": 0.2}}
    (tmp_path / "task").mkdir()
    lines = [json.dumps(line | {"seed": seed, "digest": "a", "commit": "b"}) for seed in (0, 1)]
    (tmp_path / "task/mine@Search.jsonl").write_text("\n".join(lines))
    out = ResultFile(tmp_path, "study")
    first, second = out.read("task")["mine:Search"]
    assert (first.best_cost, first.details) == (0.5, {"error": 0.2})
    for costs in ([None, None], [3.0, 2.0]):
        out.add("task", "mine:Search", replace(second, costs=costs))
    assert out.read("task") == {"mine:Search": [first, replace(second, costs=[3.0, 2.0])]}
    (tmp_path / "task/se.jsonl").write_text("{")
    with pytest.raises(InputError, match="se.jsonl:1: this run is damaged"):
        out.read("task")


@pytest.mark.parametrize("name", BENCHMARKS)
def test_every_shipped_benchmark_loads(name):
    benchmark = load_benchmark(name, [])
    assert all(method_needs(method) for method in benchmark.methods)
    assert len({task.name for task in benchmark.tasks}) == len(benchmark.tasks) > 0
