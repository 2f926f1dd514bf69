import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from support import toy_plant

from bo_tuner.config import StudyConfig
from bo_tuner.config.study_file import Source
from bo_tuner.core import InputError
from bo_tuner.optimize.registry import check_strategy, make_strategy
from bo_tuner.optimize.strategy import Problem

OWN = """
import numpy as np
from bo_tuner.optimize.strategy import Proposal

class Sweep:
    def __init__(self, problem):
        self.width = len(problem.space)
    def propose(self, history, pending, skipped):
        return Proposal(np.full(self.width, len(history) / 10), advice="sweeping")

class Raw(Sweep):
    def propose(self, history, pending, skipped):
        return [40.0, 2.0]

class Broken(Sweep):
    def propose(self, history, pending, skipped):
        return 1 / 0

mute = lambda problem: object()
number = 3
"""


def study(strategy, simulated=True):
    return StudyConfig(
        parameters={"kp": {"min": 0, "max": 1}},
        optimizer={"strategy": strategy},
        simulation={"dataset": "sims.csv"} if simulated else None,
        source=Source(label="cart.yaml"),
    )


@pytest.mark.parametrize(
    ("strategy", "changes", "message"),
    [
        ("dgo", {}, "no strategy 'dgo'. Did you mean 'dog'"),
        ("dog", {"features": {}}, "dog needs a gait, and the simulation has no gait_score"),
        ("ite", {"features": {}}, "no duty_left or duty_right"),
        ("cost_prior", {"cost": None}, "no cost column"),
        ("trajnn", {"summaries": ()}, "simulation.features"),
    ],
)
def test_a_strategy_that_the_table_cannot_feed_is_refused_with_the_cause(strategy, changes, message):
    with pytest.raises(InputError, match=f"cart.yaml: optimizer.strategy: .*{message}"):
        check_strategy(study(strategy), replace(toy_plant.table(), **changes))


def test_only_informed_strategies_need_a_simulation_section():
    check_strategy(study("auto", simulated=False), None)
    with pytest.raises(InputError, match="trajnn learns from a simulator, and the study has no simulation section"):
        check_strategy(study("trajnn", simulated=False), None)


@pytest.fixture
def own(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_strategy.py").write_text(OWN)
    yield lambda name: make_strategy(f"own_strategy:{name}", Problem(toy_plant.cube(2)), tmp_path)
    sys.modules.pop("own_strategy", None)


def test_a_users_own_strategy_is_asked(own):
    proposal = own("Sweep").propose(toy_plant.run(own("Sweep"), 3))
    np.testing.assert_allclose(proposal.point, [0.3, 0.3])
    assert proposal.advice == "sweeping"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Raw", r"proposed \[40.0, 2.0\]. A point is 2 numbers from 0 to 1"),
        ("Broken", "failed: ZeroDivisionError"),
        ("mute", "has no method propose"),
        ("number", "must be a class or function"),
    ],
)
def test_a_faulty_own_strategy_is_named(own, name, message):
    with pytest.raises(InputError, match=f"own_strategy:{name} {message}"):
        own(name).propose([])


def test_reading_a_study_and_a_strategy_without_a_model_load_no_torch():
    modules = ", ".join(f"bo_tuner.{name}" for name in ("study.study", "optimize.baselines.designs"))
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'torch' not in sys.modules"], check=True)
