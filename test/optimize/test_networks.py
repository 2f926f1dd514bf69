import logging
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from support import toy_plant

from bo_tuner.core import InputError
from bo_tuner.optimize.networks import network
from bo_tuner.optimize.networks.network import Learnt, learn_once
from bo_tuner.optimize.networks.trajectory import TrajectoryNetwork


@pytest.fixture
def learn(tmp_path, monkeypatch):
    """Each call is like a new process. It returns how many times the learning has run."""
    calls = []

    def count():
        calls.append(1)
        return Learnt({"calls": np.array([len(calls)])}, {})

    def call(targets=(1.0,), recipe="recipe"):
        monkeypatch.setattr(network, "_remembered", {})
        table = replace(toy_plant.table(2), cache=tmp_path)
        return learn_once(table, "test", recipe, np.resize(targets, len(table)), count).arrays["calls"][0]

    return call


def test_the_cache_is_used_until_the_data_or_the_recipe_changes(learn):
    assert [learn(), learn(), learn(targets=(2.0,)), learn(recipe="other"), learn()] == [1, 1, 2, 3, 1]


def test_a_torn_file_is_made_again(learn, tmp_path):
    learn()
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:20])
    assert [learn(), learn()] == [2, 2]


def test_a_newer_format_is_refused_by_name(learn, tmp_path):
    learn()
    (path,) = tmp_path.iterdir()
    save_file({}, path, {"format_version": "2"})
    with pytest.raises(InputError, match=f"{path.name} has format version 2"):
        learn()


def test_the_trajectory_network_has_the_papers_shape_and_reports_its_held_out_error(caplog):
    table = toy_plant.table(2, rows=600)
    noise = np.random.default_rng(0).normal(size=600)
    table = replace(table, features=table.features | {"noise": noise}, summaries=("seconds", "noise"))
    generator = torch.get_rng_state()
    with caplog.at_level(logging.INFO, "bo_tuner"):
        logging.getLogger("bo_tuner").addHandler(caplog.handler)
        trained = TrajectoryNetwork(toy_plant.cube(2), table)
        logging.getLogger("bo_tuner").removeHandler(caplog.handler)
    assert [weight.shape[1] for weight, _ in trained.network.layers] == [512, 128, 32, 2]
    assert trained.held_out_error["seconds"] < 0.2
    assert trained.held_out_error["noise"] > 0.9
    assert "60 held-out rows" in caplog.text
    assert torch.equal(generator, torch.get_rng_state())
