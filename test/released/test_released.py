"""What users of the released commit wrote and stored still works."""

import json
import runpy
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest
import torch
from typer.testing import CliRunner

from bo_tuner import Study
from bo_tuner.cli.app import app
from bo_tuner.datasets import shards
from bo_tuner.datasets.thinned_trace import restore
from bo_tuner.optimize.networks.network import Learnt, Network
from bo_tuner.simulation.simulator import trial_runner
from bo_tuner.study.preflight import check_runnable, load_study
from bo_tuner.study.rehearsal import as_rehearsal
from bo_tuner.study.store import read_study

HERE = Path(__file__).parent
STUDIES = ["joint", "goal", "atrias", "pendulum"]


def forget_users_modules():
    for name in ("pendulum", "pole", "my_search", "goal_cost"):
        sys.modules.pop(name, None)


@pytest.fixture(autouse=True)
def users_folder(tmp_path, monkeypatch):
    shutil.copytree(HERE / "programs", tmp_path, dirs_exist_ok=True)
    with tarfile.open(HERE / "stored.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    forget_users_modules()
    yield
    forget_users_modules()


def bo_tuner(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def recorded(name):
    return json.loads(Path(name).read_text())


def listed(folder, command="trials", *options):
    return json.loads(bo_tuner(command, folder, "--format", "json", *options))


def with_the_keys_of(released, trials):
    for trial in trials:
        if trial["prediction"]:
            assert trial["prediction"].pop("unmet_chances") == {}
    return [{key: trial[key] for key in released[0]} for trial in trials]


@pytest.mark.parametrize("name", STUDIES)
def test_a_stored_study_opens_whole_resumes_and_is_reported(name):
    released = recorded(f"{name}.trials.json")
    assert with_the_keys_of(released, listed(name)) == released
    closed = [trial for trial in released if trial["state"] != "open"]
    config = load_study(f"{name}.yaml")
    if name == "pendulum":
        config = as_rehearsal(load_study("pendulum.yaml", ["simulation.samples=8"]))
    with Study.open(name, config) as study:
        study.tell(study.ask().id, cost=0.01)
        assert study.ask().id == len(closed) + 2
    assert with_the_keys_of(released, listed(name))[: len(closed)] == closed
    assert Path(bo_tuner("report", name).strip()).stat().st_size > 10**6


def test_stored_bags_replay_to_the_same_costs_by_their_own_rules_and_by_others():
    for replay in recorded("replays.json"):
        trials = listed(replay["study"], "replay", *(f"--set={setting}" for setting in replay["sets"]))
        for now, then in zip(with_the_keys_of(replay["trials"], trials), replay["trials"], strict=True):
            assert now == then | {"cost": then["cost"] and pytest.approx(then["cost"], rel=1e-9)}


def test_a_stored_dataset_and_network_open():
    (dataset,) = Path("cache/bo_tuner/datasets").glob("*/rollouts")
    rows = [
        row for shard in shards.ShardFolder(dataset).shards(8) for row in shards.decode(shard.path, True).to_pylist()
    ]
    assert [row["row"] for row in rows] == list(range(8))
    assert all(restore(row["trace"])["tilt"].values[0] == 0.2 for row in rows)
    (network,) = Path("cache").rglob("*.safetensors")
    assert [weight.shape[0] for weight, _ in Network(Learnt.load(network)).layers] == [2, 64, 64]


def test_rollouts_give_the_recorded_costs():
    for then in recorded("rollouts.json"):
        config = load_study(then["study"], then["sets"])
        now = trial_runner(config)(config.space.decode(then["point"]), then["seed"])
        # Walking amplifies the last digits, in which processors differ.
        assert (now.fell, now.cost) == (then["fell"], pytest.approx(then["cost"], rel=1e-3))


def test_the_ask_and_tell_program_runs():
    assert runpy.run_path("ask_and_tell.py")["best"].cost < 0.5


def test_the_kernels_fit_into_a_botorch_model():
    points = torch.rand(50, 2, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    given = {"simulated_points": points, "gait_scores": points[:, 0], "train_x": points[:8]}
    given |= {"train_y": (points[:8, :1] - 0.5) * 3.5, "robot_scores": 0.9 * points[:8, :1]}
    means = runpy.run_path("kernels.py", given)["model"].posterior(points).mean[:, 0]
    assert torch.corrcoef(torch.stack([means, points[:, 0]]))[0, 1] > 0.9


def test_the_own_simulator_the_own_strategy_and_the_dataset_programs_run():
    few = ["--trials", 3, "--set", "simulation.samples=16"]
    bo_tuner("rehearse", "pendulum.yaml", "--out", "nudged", "--strategy", "my_search:Nudge", *few)
    assert [trial["origin"] for trial in listed("nudged")] == ["my_search:Nudge"] * 3
    points = bo_tuner("sample", "pendulum.yaml", "-n", 16)
    Path("sims.csv").write_text(subprocess.check_output([sys.executable, "elsewhere.py"], input=points, text=True))
    assert "16 rows" in bo_tuner("check", "pendulum.yaml", "--set", "simulation={dataset: sims.csv}")


def test_the_own_robot_programs_run():
    bo_tuner("rehearse", "pole.yaml", "--out", "poles", "--trials", 3, "--set", "simulation.samples=32")
    assert [trial["state"] for trial in listed("poles")] == ["done"] * 3
    check_runnable(load_study("own_robot.yaml"))


def test_stored_falls_get_their_terminations_from_their_reasons():
    assert [trial["termination"] for trial in listed("joint")[:5]] == ["completed", "called", "limit", "stopped", None]
    assert [trial["termination"] for trial in listed("goal")[1:4]] == ["goal_aborted", "reported", "goal_missed"]


def test_a_store_is_migrated_only_once_it_is_written_to():
    def version():
        with closing(sqlite3.connect("joint/study.sqlite")) as database:
            return database.execute("PRAGMA user_version").fetchone()[0]

    bo_tuner("best", "joint")
    assert version() == 1
    bo_tuner("correct", "joint", 1, "--note", "smooth")
    assert (version(), listed("joint")[0]["note"]) == (3, "smooth")


def test_a_result_left_in_the_outbox_is_collected():
    outcome = {"cost": None, "fell": True, "metrics": {}, "reason": "stopped by the operator"}
    result = {"uuid": read_study("joint").uuid, "trial_id": 7, "outcome": outcome, "reason": "", "retry": True}
    Path("joint/outbox").mkdir(exist_ok=True)
    Path("joint/outbox/7.json").write_text(json.dumps({"format": 1, "result": result}))
    with Study.open("joint") as study:
        assert study.trial(7).termination == "stopped"
