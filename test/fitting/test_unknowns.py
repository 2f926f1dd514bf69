import json
import threading
import time

import numpy as np
import pytest
from support.fitted_joint import PHYSICS, UNKNOWNS, FittedJoint, with_gaps

from bo_tuner import Study, Trace
from bo_tuner.core import InputError, Outcome
from bo_tuner.datasets.cache_key import dataset_key
from bo_tuner.fitting.rollouts import Rollouts
from bo_tuner.simulation.simulator import plain_simulator, prior_simulator
from bo_tuner.study.preflight import load_study


def fitted(command, folder, *arguments):
    return json.loads(command("fit", folder, "--format", "json", *arguments))


def test_a_joint_is_tuned_in_four_trials_from_traces_with_gaps_and_its_physics_are_found(tmp_path, command):
    project = FittedJoint(tmp_path)
    with project.open() as study:
        trials = project.run(study, 4, with_gaps)
    gains = [(kp, kd) for kp in np.geomspace(2, 400, 30) for kd in np.geomspace(0.5, 60, 30)]
    least = min(np.sqrt(np.mean((project.joint(*each, **PHYSICS)["angle"].values - 1) ** 2)) for each in gains)
    assert not any(trial.fell for trial in trials)
    assert min(trial.cost for trial in trials) < 1.05 * least < 0.7 * trials[0].cost
    assert trials[1].prediction.cost_low < trials[1].cost < trials[1].prediction.cost_high
    found = fitted(command, project.out)
    assert {name: each["value"] for name, each in found["unknowns"].items()} == pytest.approx(PHYSICS, rel=0.03)
    assert (found["confounded"], found["unseen"]) == ([], [])
    assert found["misfit"] < 0.02

    more = {"strength": {"min": 0.5, "max": 2, "log": True}, "colour": {"min": 0, "max": 1}}
    table = command("fit", project.out, "--set", f"simulation.unknowns={json.dumps(UNKNOWNS | more)}")
    assert "cannot tell these apart: inertia, strength." in table
    assert "say little of: colour." in table
    assert "only keys of simulation" in command("fit", project.out, "--set", "trial.duration=1", code=2)


def test_a_study_that_is_killed_in_or_after_a_fit_resumes_to_the_same_proposals(tmp_path, monkeypatch):
    project = FittedJoint(tmp_path)
    with project.open("whole") as study:
        whole = project.run(study, 4)
    with project.open() as study:
        project.run(study, 2)
    for step in ("residuals", "outcomes"):
        with project.open() as study, monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
            patch.setattr(Rollouts, step, lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
            study.ask()
    with project.open() as study:
        assert [trial.parameters for trial in project.run(study, 2)] == [trial.parameters for trial in whole]


def test_a_simulator_that_cannot_match_the_traces_changes_nothing_and_its_worst_signal_is_named(tmp_path, caplog):
    def rewired(trace):
        time, speeds = trace["speed"]
        return Trace({**trace, "speed": (time, -speeds), "torque": (time, np.sin(40 * time))})

    project = FittedJoint(tmp_path)
    with project.open() as study, caplog.at_level("INFO", "bo_tuner"):
        with_fit = project.run(study, 3, rewired)
    with project.open("blind") as study:
        for trial in with_fit:
            asked = study.ask()
            assert asked.parameters == trial.parameters
            study.tell(asked.id, trial.cost, features=trial.metrics)
        assert "no trial has a trace" in study.advice
    assert "It matches 'speed' worst" in caplog.text
    assert "It proposes nothing, since it cannot match the traces" in caplog.text


def test_requirements_and_conditions_hold_in_the_search(tmp_path):
    rules = {"metrics": {"peak": "max(abs(torque))"}, "require": {"peak": [None, 30]}}
    conditions = {"free": {"known": {"spring": 0}}, "sprung": {"known": {"spring": 3}}}
    project = FittedJoint(tmp_path, trial=rules, conditions=conditions, optimizer={"trials": 6})
    with project.open() as study:
        trials, best = project.run(study, 6), study.best()
    assert not any(trial.unmet or trial.fell for trial in trials)
    assert best.metrics["peak"] > 22
    assert best.cost < 0.8 * trials[0].cost


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("1 / (parameters['lag'] < 0.07)", "ZeroDivisionError"),
        ("while parameters['lag'] > 0.085: pass", "no result after"),
    ],
)
def test_a_simulator_that_raises_or_hangs_at_odd_physics_costs_a_message_and_no_trial(tmp_path, fault, message):
    project = FittedJoint(tmp_path, fault)
    with project.open() as study:
        baseline, first = project.run(study, 2)
        assert message in study.advice
    assert first.cost < 0.8 * baseline.cost


def test_a_worker_that_dies_costs_one_fit(tmp_path):
    project = FittedJoint(
        tmp_path, "if parameters['kp'] == 10 or abs(parameters['kp'] - 10) < 1e-9: __import__('os')._exit(1)"
    )
    with project.open() as study:
        assert [trial.state for trial in project.run(study, 2)] == ["done", "done"]
        assert "Going on without fitting the simulator: a worker process died" in study.advice


@pytest.mark.parametrize("order", ["try", "hurry"])
def test_the_operator_need_not_wait_for_a_fit(tmp_path, order):
    project = FittedJoint(tmp_path, "if abs(parameters['kp'] - 10) < 1e-9: __import__('time').sleep(0.05)")

    def interrupt():
        while not study.activity:
            time.sleep(0.01)
        if order == "hurry":
            study.hurry()
        else:
            with Study.join(project.out) as guest:
                guest.try_next({"kp": 12})

    with project.open() as study:
        project.run(study, 1)
        (operator := threading.Thread(target=interrupt, daemon=True)).start()
        trial = study.ask()
        operator.join()
        assert (trial.origin == "try") if order == "try" else ("skipped the fit" in study.advice)
    assert not (project.out / "fit.json").exists()


def test_a_dask_cluster_proposes_what_this_machine_does(tmp_path):
    distributed = pytest.importorskip("distributed", reason="Dask is an extra")
    project = FittedJoint(tmp_path)
    with project.open("local") as study:
        local = project.run(study, 2)
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path, "processes": False}
    with distributed.LocalCluster(n_workers=1, threads_per_worker=3, protocol="tcp://", **options) as cluster:
        config = load_study(project.file, [f"simulation.scheduler={cluster.scheduler_address}"])
        with Study.open(project.out, config) as study:
            assert project.run(study, 2)[1].parameters == local[1].parameters
        assert cluster.scheduler.n_tasks > 20


def test_a_long_history_takes_no_more_rollouts_than_a_short_one(tmp_path, monkeypatch):
    counts, run = [], Rollouts._map
    monkeypatch.setattr(Rollouts, "_map", lambda *given: counts.append(len(given[2]) * given[3]) or run(*given))
    project, rng = FittedJoint(tmp_path), np.random.default_rng(0)
    with project.open() as study:
        project.run(study, 1)
        for kp, kd in rng.uniform(5, 15, (100, 2)).tolist():
            study.try_next({"kp": kp, "kd": kd})
            project.run(study, 1)
        study.ask()
    assert 150 < sum(counts) < 450


def test_the_budget_is_timed_once_and_a_damaged_fit_is_named(tmp_path):
    project = FittedJoint(tmp_path)
    project.file.write_text(project.file.read_text().replace('"rollouts": 300, ', ""))
    with project.open() as study:
        project.run(study, 2)
    assert json.loads((project.out / "fit.json").read_text())["rollouts"] >= 50
    (project.out / "fit.json").write_text('{"format": 2}')
    with project.open() as study, pytest.raises(InputError, match=r"fit\.json: .*newer bo_tuner.*no trial is lost"):
        study.ask()


def test_a_function_that_gives_no_trace_is_told_so(tmp_path):
    project = FittedJoint(tmp_path, "return {'cost': parameters['lag'] + 1 / parameters['kp']}")
    with project.open() as study:
        project.run(study, 2)
        assert "it must return a Trace" in study.advice


def test_a_rehearsal_fits_a_stand_in_that_its_seed_draws_and_its_replay_can_be_fitted(tmp_path, command):
    project = FittedJoint(tmp_path)
    command("rehearse", project.file, "--out", project.out, "--trials", 2)
    command("replay", project.out, "--into", tmp_path / "replayed")
    own, carried = (fitted(command, folder)["unknowns"] for folder in (project.out, tmp_path / "replayed"))
    assert carried["inertia"]["value"] == pytest.approx(own["inertia"]["value"], rel=0.05)
    assert "optimizer.seed" in command("rehearse", project.file, "--out", project.out, "--seed", 1, code=2)


def test_the_table_is_domain_randomised(tmp_path):
    config = load_study(FittedJoint(tmp_path, "return {'cost': parameters['lag']}").file)
    lags = [prior_simulator(config).run({"kp": 5, "kd": 5}, seed).cost for seed in range(40)]
    assert min(lags) < 0.02 < 0.08 < max(lags)
    assert isinstance(plain_simulator(config).run({"kp": 5, "kd": 5, "lag": 0.1}, 0), Outcome)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("mass_scale", 1.1),
        ("mass_scale.trunk", 1.1),
        ("com_shift", 0.01),
        ("delay", 0.004),
        ("sensor_lag", 0.01),
        ("sensor_lag.base_pitch", 0.01),
    ],
)
def test_each_ready_made_unknown_changes_a_robots_motion(name, value):
    simulator = plain_simulator(load_study("biped_nmc", [f"simulation.unknowns={{{name}: null}}"]))
    usual, changed = (simulator.run({name: each}, 0, 0.5)["tilt"].values for each in (float("mass" in name), value))
    plain = plain_simulator(load_study("biped_nmc", ["simulation.unknowns=null"])).run({}, 0, 0.5)["tilt"].values
    assert np.array_equal(usual, plain)
    assert np.abs(changed - plain).max() > 1e-4


def test_the_papers_strategies_keep_their_plain_dataset():
    plain = dataset_key(load_study("atrias_5d", ["simulation.unknowns=null"]))
    assert (
        dataset_key(load_study("atrias_5d", ["optimizer.strategy=dog"]))
        == plain
        != dataset_key(load_study("atrias_5d"))
    )


def test_set_removes_an_unknown_and_chooses_the_fitted_plant():
    config = load_study("atrias_5d", ["simulation.unknowns.sensor_lag.boom_yaw=null", "simulation.fidelity=no_boom"])
    assert (len(config.unknowns), config.simulated_fidelity) == (len(load_study("atrias_5d").unknowns) - 1, "no_boom")


@pytest.mark.parametrize(
    ("unknowns", "message"),
    [
        ("{mas_scale: null}", "unknowns.mas_scale: a `robot` has no such unknown. Did you mean 'mass_scale'"),
        ("{sensor_lag.boom_jaw: null}", "has no joint 'boom_jaw'. Did you mean 'boom_yaw'"),
        ("{mass_scale.tors: null}", "has no link 'tors'"),
        ("{delay: {max: 20}}", "delay.max: delay is from 0 to 1, in SI units"),
        ("{delay: {min: 0.02}}", "must be below max"),
        ("{delay: 0.01}", "this needs keys below it"),
    ],
)
def test_a_wrong_unknown_is_named(unknowns, message):
    with pytest.raises(InputError, match=message):
        load_study("atrias_5d", [f"simulation.unknowns={unknowns}"])
