import numpy as np
import pytest

from bo_tuner.bench import bbob
from bo_tuner.bench.bbob_functions import FUNCTIONS, Function
from bo_tuner.bench.runs import run_once
from bo_tuner.core import InputError

cocoex = pytest.importorskip("cocoex", reason="COCO is in the extra 'bench'")


@pytest.mark.parametrize("number", [number for number in FUNCTIONS if number > 100])
def test_the_noise_is_that_of_cocos_noisy_suite(number):
    suite = cocoex.Suite("bbob-noisy", "instances: 1", f"dimensions: 5 function_indices: {number - 100}")
    theirs, ours, point = suite.next_problem(), Function(number, 5, seed=0, shifted=False), np.full(5, 0.4)
    assert theirs.id.startswith(f"bbob_noisy_f{number}")
    draws = np.array([(ours(point), theirs(10 * point - 5)) for _ in range(4000)])
    low, high = np.quantile(draws[:, 1], [0.03, 0.97])
    np.testing.assert_allclose(*np.quantile(draws, [0.1, 0.5, 0.9], axis=0).T, atol=0.1 * (high - low))


@pytest.mark.parametrize("shifted", [False, True])
def test_errors_run_from_0_at_the_optimum_to_1_for_random_points(shifted):
    sphere, rng = Function(1, 2, seed=4, shifted=shifted), np.random.default_rng(1)
    errors = [sphere.error(point) for point in rng.random((3000, 2))]
    assert np.mean(errors) == pytest.approx(1, abs=0.05)
    assert 0 <= min(errors) < 0.005


def test_the_report_counts_the_cells_that_reach_the_papers_figure():
    tasks = [task for task in bbob.as_in_the_paper([]).tasks if task.name in ("bbob_f1_40d", "bbob_f128_2d")]
    results = {task.name: {"lhs": [run_once(task, "lhs", None, seed) for seed in range(2)]} for task in tasks}
    reached = np.mean([run.details["error"] for run in results["bbob_f128_2d"]["lhs"]]) <= 0.041
    text = bbob.report(results)
    assert f"{int(reached)} of 2" in text
    assert "0.205" in text


def test_only_the_number_of_trials_can_be_set():
    assert bbob.shifted(["optimizer.trials=7"]).tasks[0].trials == 7
    with pytest.raises(InputError, match="only --trials applies"):
        bbob.shifted(["robot.fidelity=full"])
