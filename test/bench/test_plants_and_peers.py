import numpy as np
import pytest
from support import toy_plant
from support.toy_plant import observed

from bo_tuner.bench import ablation
from bo_tuner.bench.ablated_auto import REPLACEMENTS, AblatedAuto
from bo_tuner.bench.methods import make_method
from bo_tuner.bench.plants import tasks
from bo_tuner.bench.plants.tasks import PLANTS, PlantTask
from bo_tuner.bench.runs import run_once
from bo_tuner.optimize.auto.strategy import Auto
from bo_tuner.optimize.strategy import Problem


@pytest.mark.parametrize("plant", PLANTS)
def test_the_simulators_are_as_good_as_their_names_say(plant, monkeypatch):
    monkeypatch.setattr(tasks, "ROWS", 512)

    def transfer(simulator):
        task = PlantTask(plant, simulator)
        table, trial = task.table(False), task.plant(1000)
        return np.mean([not trial(task.space.decode(point), 0).fell for point in table.points[~table.fell][:40]])

    assert transfer("good") > 0.7 > transfer("biased") > 0
    assert transfer("misleading") < 0.1


@pytest.mark.parametrize("peer", ["optuna", "botorch", "ax"])
def test_a_peer_starts_from_the_simulators_best_row_and_then_learns(peer):
    pytest.importorskip(peer, reason="it is in the extra 'bench'")
    table = toy_plant.table(2)
    method = make_method(peer, Problem(toy_plant.cube(2), table), None)
    np.testing.assert_array_equal(method.propose([]).point, table.points[table.cost.argmin()])
    history = [observed(point, float(((point - 0.3) ** 2).sum())) for point in table.points[:20]]
    assert np.linalg.norm(method.propose(history).point - 0.3) < 0.1


def test_the_ablation_reports_paired_changes():
    task = PlantTask("arm", "none", trials=16)
    runs = {
        name: [run_once(task, name, None, seed) for seed in (1000, 1001)] for name in ("auto", "auto_no_fall_model")
    }
    change = np.mean([sum(a.fell) - sum(b.fell) for a, b in zip(runs["auto_no_fall_model"], runs["auto"], strict=True)])
    assert runs["auto"][0].costs != runs["auto_no_fall_model"][0].costs
    assert f"{change:+.1f} [" in ablation.report({task.name: runs}).splitlines()[2].split("|")[5]


@pytest.mark.parametrize("part", REPLACEMENTS)
def test_an_ablation_runs_and_leaves_auto_as_it_was(part):
    problem = Problem(toy_plant.cube(3), toy_plant.table(3))
    history = [toy_plant.trial(point) for point in problem.table.points[:40]]
    before = Auto(problem).propose(history)
    assert AblatedAuto(problem, part).propose(history).prediction.cost > 0
    assert Auto(problem).propose(history).prediction == before.prediction
