import pytest

from bo_tuner.bench.runs import run_once
from bo_tuner.bench.tuning.benchmark import RIVALS, carry, gaps
from bo_tuner.bench.tuning.tasks import PLANTS, TuningTask

PACKAGES = {"lander": "gymnasium", "tanks": "tunecontrol", "cessna": "jsbsim", "walker": "dm_control"}


@pytest.mark.parametrize("plant", [*PACKAGES, "quadrotor", "joint"])
def test_a_baseline_works_and_leaves_something_to_gain(plant, monkeypatch):
    monkeypatch.setenv("MUJOCO_GL", "off")
    pytest.importorskip(PACKAGES.get(plant, "numpy"), reason="it is in the extra 'bench'")
    task = TuningTask(plant, 1)
    run = run_once(task, "auto", None, 1000)
    assert run.details["recommended"] == run.details["baseline"] > PLANTS[plant].optimum
    parameters = task.space.decode(task.baseline(1000))
    first, again, other = (task.plant(0)(parameters, seed) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("rival", [name for name in RIVALS if "optuna" not in name])
def test_a_careful_rival_improves_on_the_baseline(rival):
    assert gaps([run_once(TuningTask("cartpole", 25), rival, None, seed) for seed in (1000, 1002)]).mean() < 0.8


def test_carried_trials_are_not_counted_in_a_run():
    benchmark = carry(["optimizer.trials=2"])
    scratch, carried = (run_once(task, "auto", None, 1000) for task in benchmark.tasks[:2])
    assert (len(scratch.costs), len(carried.costs)) == (4, 2)
    assert "cartpole_carried" in benchmark.report({"cartpole_carried": {"auto": [carried]}})
