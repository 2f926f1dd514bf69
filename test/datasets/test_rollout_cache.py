import shutil
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from support.in_process import work_in_this_process
from support.own_simulators import BOWL, Project

from bo_tuner import BoTunerError, InputError
from bo_tuner.config.loader import load_config
from bo_tuner.datasets import rollout_cache, shards
from bo_tuner.datasets.cache_key import dataset_key
from bo_tuner.datasets.source import simulation_table
from bo_tuner.simulation.workers import Workers
from bo_tuner.study.preflight import load_study
from bo_tuner.system import cache_folder

PROBE = 1  # calls that check a cached dataset


@pytest.mark.parametrize(
    "change",
    [
        "parameters.swing_time.max=0.6",
        "parameters.swing_time.log=true",
        "parameters.swing_time=0.3",
        "trial.fall.max_tilt=0.1",
        "trial.speed=0.5",
        "trial.settle=1",
        "trial.duration=9",
        "simulation.duration=2",
        "simulation.fidelity=simple_gears",
        "simulation.fitted_fidelity=simple_gears",
        "simulation.unknowns.delay.max=0.003",
    ],
)
def test_the_key_covers_what_changes_the_rows(change):
    assert dataset_key(load_study("atrias_5d", [change])) != dataset_key(load_study("atrias_5d"))


def test_the_key_covers_fixed_values_libraries_code_and_the_model_file(monkeypatch):
    keys = [dataset_key(load_study("atrias_5d", [f"parameters.swing_time={value}"])) for value in (0.3, 0.4)]
    config = load_study("atrias_5d")
    keys.append(dataset_key(config))
    for name, replacement in [
        ("datasets.cache_key.library_version", lambda library: "0"),
        ("datasets.cache_key.module_hash", lambda module: module),
        ("simulation.closed_loop.library_version", lambda library: "0"),
        ("simulation.closed_loop.module_hash", lambda module: module),
        ("simulation.closed_loop.file_hash", lambda path: "edited"),
    ]:
        monkeypatch.setattr(f"bo_tuner.{name}", replacement)
        keys.append(dataset_key(config))
    assert len(set(keys)) == len(keys)


def test_the_key_ignores_what_does_not_change_the_rows():
    changes = ["optimizer={seed: 5, trials: 3}", "robot.disturb.delay=0.01", "robot.fidelity=full"]
    changes += ["robot.backend=hardware", "trial.cost=smooth", "simulation.samples=7", "simulation.features=[seconds]"]
    assert dataset_key(load_study("atrias_5d", changes)) == dataset_key(load_study("atrias_5d"))


class TestShards:
    @pytest.fixture(autouse=True)
    def no_workers(self, monkeypatch):
        work_in_this_process(monkeypatch)

    def test_a_dataset_grows_and_a_smaller_one_is_its_start(self, tmp_path):
        project = Project(tmp_path)
        small = simulation_table(project.config())
        project.take_calls()
        large = simulation_table(project.config("simulation.samples=40"))
        assert project.take_calls()[PROBE:] == list(range(16, 40))
        np.testing.assert_array_equal(large.cost[:16], small.cost)
        np.testing.assert_array_equal(simulation_table(project.config("simulation.samples=19")).cost, large.cost[:19])
        assert len(project.take_calls()) == PROBE

    @pytest.mark.parametrize(
        "damage", [lambda b: b"", lambda b: b[:-50], lambda b: b[:60] + bytes([b[60] ^ 1]) + b[61:]]
    )
    def test_only_a_damaged_shard_is_rebuilt(self, tmp_path, damage, caplog):
        project = Project(tmp_path)
        before = simulation_table(project.config())
        project.take_calls()
        victim = max(cache_folder().glob("datasets/*/rollouts/*.parquet"))
        victim.write_bytes(damage(victim.read_bytes()))
        np.testing.assert_array_equal(simulation_table(project.config()).cost, before.cost)
        assert project.take_calls()[PROBE:] == list(range(int(victim.name[:7]), 16))

    def test_a_newer_format_is_refused_and_kept(self, tmp_path, monkeypatch):
        config = Project(tmp_path).config()
        with monkeypatch.context() as future:
            future.setattr(shards, "FORMAT_VERSION", 99)
            simulation_table(config)
        files = set(cache_folder().rglob("*.parquet"))
        with pytest.raises(InputError, match="dataset format 99 is newer"):
            simulation_table(config)
        assert set(cache_folder().rglob("*.parquet")) == files

    def test_a_simulator_that_never_repeats_itself_keeps_its_cache(self, tmp_path):
        project = Project(tmp_path, "import random\ndef result(p, seed): return {'cost': random.random()}")
        first = simulation_table(project.config())
        np.testing.assert_array_equal(simulation_table(project.config()).cost, first.cost)

    def test_a_change_that_no_file_shows_is_found_by_a_probe(self, tmp_path, monkeypatch):
        config = Project(tmp_path, "import os\ndef result(p, seed): return {'cost': int(os.environ['MASS'])}").config()
        for mass in (1, 2):
            monkeypatch.setenv("MASS", str(mass))
            assert (simulation_table(config).cost == mass).all()


def test_a_model_file_that_only_the_engine_opens_is_watched_with_what_it_includes(tmp_path):
    code = """
    import mujoco, pathlib, random
    def result(p, seed):
        model = mujoco.MjModel.from_xml_path(str(pathlib.Path(__file__).with_name("model.xml")))
        return {"cost": model.body_mass[1] + random.random()}
    """
    config = Project(tmp_path, code).config()
    (tmp_path / "model.xml").write_text('<mujoco><include file="body.xml"/></mujoco>')
    for mass in (1, 5):
        body = f'<body><geom size="1" mass="{mass}"/></body>'
        (tmp_path / "body.xml").write_text(f"<mujoco><worldbody>{body}</worldbody></mujoco>")
        assert (np.floor(simulation_table(config).cost) == mass).all()


def test_a_small_study_goes_on_once_the_process_that_holds_the_lock_has_made_its_rows(monkeypatch):
    work_in_this_process(monkeypatch)
    monkeypatch.setattr(rollout_cache, "SECONDS_PER_SHARD", 0.05)
    config = load_study("atrias_5d", ["simulation.samples=4"])
    with ThreadPoolExecutor() as threads, rollout_cache.RolloutCache(config, Workers()) as growing:
        growing.require(np.ones(2, bool), full_length=False)
        waiting = threads.submit(simulation_table, config)
        assert not wait([waiting], timeout=0.3).done
        growing.require(np.ones(6, bool), full_length=False)
        assert len(waiting.result(timeout=300)) == 4


def test_edits_to_a_simulators_helpers_and_data_make_it_run_again(tmp_path):
    # The first row, which is the probe, uses neither.
    code = """
    def result(parameters, seed):
        if seed == 0:
            return {"cost": 0}
        import helper
        return {"cost": helper.MASS + int(Path(__file__).with_name("load.txt").read_text())}
    """
    (folder := tmp_path / "first").mkdir()
    project = Project(folder, code, samples=4)
    for mass, load in ((1, 10), (22, 10), (22, 30)):
        (folder / "helper.py").write_text(f"MASS = {mass}")
        (folder / "load.txt").write_text(str(load))
        assert simulation_table(project.config(), jobs=1).cost[-1] == mass + load

    project.take_calls()
    moved = shutil.move(folder, tmp_path / "moved")
    (moved / "helper.py").write_text("MASS = 22  # kg")
    simulation_table(load_config(moved / "study.yaml"), jobs=1)
    assert (moved / "calls").read_text().split() == ["0"]


def test_an_edit_to_the_simulator_changes_the_key_and_a_comment_does_not(tmp_path):
    project = Project(tmp_path)
    key = dataset_key(project.config())
    project.write_simulator(f"# a remark\n{BOWL}")
    assert dataset_key(project.config()) == key
    project.write_simulator(BOWL.replace("0.3", "0.4"))
    assert dataset_key(project.config()) != key


def test_a_simulator_that_crashes_its_process_gets_a_clear_error(tmp_path):
    with pytest.raises(BoTunerError, match="a worker process died: the simulator crashed"):
        simulation_table(Project(tmp_path, "import os\ndef result(p, seed): os._exit(9)").config(), jobs=1)
