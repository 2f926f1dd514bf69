import uuid

import numpy as np
import pytest
from support.in_process import work_in_this_process
from support.own_simulators import LAG, Project

from bo_tuner import InputError
from bo_tuner.datasets.source import check_simulation, simulation_table
from bo_tuner.measure.scorer import Scorer
from bo_tuner.simulation.closed_loop import ClosedLoop
from bo_tuner.simulation.simulator import trial_runner
from bo_tuner.study.preflight import load_study

LAG_TRIAL = "{duration: 3, fall: {limits: {level: [-1, 0.9]}}, cost: {rms_error: [level, 0.5]}}"


@pytest.fixture(autouse=True)
def no_workers(monkeypatch):
    work_in_this_process(monkeypatch)


def trial_outcomes(config, table):
    run = trial_runner(config)
    return [run(config.space.decode(point), row) for row, point in enumerate(table.points)]


def costs(outcomes):
    return np.array([outcome.cost for outcome in outcomes], dtype=float)


def cost_function(project, body):
    module = f"cost_{uuid.uuid4().hex}"
    (project.folder / f"{module}.py").write_text(f"import numpy as np\ndef cost(trace):\n    return {body}\n")
    return f"trial.cost={module}:cost"


def test_a_dict_gives_the_cost_the_falls_and_the_features(tmp_path):
    table = simulation_table(Project(tmp_path).config())
    gain = table.points[:, 0]
    assert table.summaries == ("tilt",)
    np.testing.assert_array_equal(table.fell, gain > 0.8)
    np.testing.assert_allclose(table.cost, np.where(gain > 0.8, np.nan, (gain - 0.3) ** 2))
    np.testing.assert_allclose(table.features["tilt"], 2 * gain)


def test_a_trace_is_measured_exactly_as_a_trial_is(tmp_path):
    config = Project(tmp_path, LAG, LAG_TRIAL).config("trial.settle=0.25")
    table = simulation_table(config)
    outcomes = trial_outcomes(config, table)
    assert 0 < table.fell.sum() < len(table)
    assert table.fell.tolist() == [outcome.fell for outcome in outcomes]
    np.testing.assert_array_equal(table.cost, costs(outcomes))


def test_a_new_cost_comes_from_the_stored_traces(tmp_path):
    project = Project(tmp_path, LAG, LAG_TRIAL, samples=64)
    simulation_table(project.config())
    project.take_calls()
    config = project.config(cost_function(project, "{'cost': trace['level'].values.mean(), 'peak': 7}"))
    table = simulation_table(config)
    assert len(project.take_calls()) < 10
    assert (table.features["peak"] == 7).all()
    np.testing.assert_allclose(table.cost, costs(trial_outcomes(config, table)), rtol=0.005)


def test_a_new_cost_that_thinning_would_falsify_is_simulated_again(tmp_path):
    project = Project(tmp_path, LAG, LAG_TRIAL)
    simulation_table(project.config())
    config = project.config(cost_function(project, "np.abs(np.diff(trace['ripple'].values)).sum()"))
    table = simulation_table(config)
    np.testing.assert_array_equal(table.cost, costs(trial_outcomes(config, table)))


def test_a_full_length_table_runs_only_the_survivors_again(tmp_path):
    project = Project(tmp_path, LAG, "{duration: 3, fall: {limits: {level: [-1, 0.5]}}, cost: {rms_error: [level, 0]}}")
    config = project.config("simulation.duration=1")
    short = simulation_table(config)
    project.take_calls()
    full = simulation_table(config, full_length=True)
    assert set(project.take_calls()) == set(np.flatnonzero(~short.fell))
    assert 0 < short.fell.sum() < full.fell.sum() < len(full)
    np.testing.assert_array_equal(full.cost, costs(trial_outcomes(config, full)))
    assert "duration" not in short.features


def test_a_robots_rows_are_its_simulators_rollouts_on_any_built_in_cost(monkeypatch):
    few = ["simulation.unknowns=null", "simulation.samples=8"]
    tracking = simulation_table(load_study("atrias_5d", few))
    config = load_study("atrias_5d", [*few, "trial.cost=smooth"])
    loop, cut_off = ClosedLoop(config, fidelity=config.simulation.fidelity), config.simulation.duration
    traces = [loop.run(config.space.decode(point), row, cut_off) for row, point in enumerate(tracking.points)]
    outcomes = [Scorer(config).measure(trace, cut_off=cut_off) for trace in traces]

    monkeypatch.delattr(ClosedLoop, "run")
    smooth = simulation_table(config)
    np.testing.assert_array_equal(smooth.cost, costs(outcomes))
    assert smooth.features["gait_score"].tolist() == [outcome.metrics["gait_score"] for outcome in outcomes]
    assert smooth.summaries == tuple(config.simulation.features)
    assert smooth.cache != tracking.cache


def test_no_row_depends_on_the_trials_plant(tmp_path, monkeypatch):
    tables = []
    for plant in (["optimizer.seed=0"], ["optimizer.seed=1", "robot.disturb.mass_scale=1.2"]):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / plant[0]))
        config = load_study("atrias_5d", ["simulation.samples=2", "simulation.fidelity=noisy", *plant])
        tables.append(simulation_table(config, full_length=True))
        assert (tables[-1].cost != costs(trial_outcomes(config, tables[-1]))).all()
    np.testing.assert_array_equal(tables[0].cost, tables[1].cost)


def test_a_diverged_rollout_is_a_fall_and_a_fall_needs_no_features(tmp_path):
    code = "def result(p, seed): return {'cost': float('inf')} if p['gain'] > 0.5 else {'cost': 1, 'lean': p['gain']}"
    table = simulation_table(Project(tmp_path, code).config())
    np.testing.assert_array_equal(table.fell, table.points[:, 0] > 0.5)
    assert (table.features["lean"][table.fell] == table.features["lean"].min()).all()


@pytest.mark.parametrize(
    ("result", "cause"),
    [
        ("1 / 0", r"raised ZeroDivisionError: division by zero at .*sim_\w+.py:1\n.*rollout\(\{'gain'"),
        ("exit(3)", "raised SystemExit"),
        ("None", "returned None, where a Trace is needed"),
        ("0.3", "returned 0.3, where a Trace is needed"),
        ("{'cost': 'low'}", "cost='low', which is not one number"),
        ("{'cost': 1, 'path': [1, 2]}", r"path=\[1, 2\], which is not one number"),
        ("{'cost': 1, 'fell': 0.5}", "neither true nor false"),
        ("{'cost': None}", "cost=None without fell=True"),
        ("{'cost': 1} if seed else {'tilt': 1}", r"rollout\(.*, 0\) did not fall, but gave no finite cost"),
        ("__import__('bo_tuner').Trace({'a': ([1, 0], [0, 0])})", "stamps of 'a' are not finite and ascending"),
    ],
)
def test_a_simulator_that_fails_or_returns_junk_is_named_with_the_cause(tmp_path, result, cause):
    with pytest.raises(InputError, match=f"study.yaml: simulation.*{cause}"):
        simulation_table(Project(tmp_path, f"def result(parameters, seed): return {result}").config())


def test_a_fall_rule_on_a_signal_that_the_simulator_lacks_is_refused(tmp_path):
    with pytest.raises(InputError, match="no signal 'levle'. Did you mean 'level'"):
        simulation_table(Project(tmp_path, LAG, "{fall: {limits: {levle: [0, 1]}}}").config())


def test_check_tries_one_rollout_and_finds_a_misspelt_feature(tmp_path):
    project = Project(tmp_path)
    assert "did not fall, and gave: tilt" in check_simulation(project.config())[-1]
    assert len(project.take_calls()) == 1
    with pytest.raises(InputError, match="simulation.features: .* no 'tlit'. Did you mean 'tilt'"):
        check_simulation(project.config("simulation.features=[tlit]"))
