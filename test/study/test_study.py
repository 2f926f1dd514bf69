import math
import resource
import shutil
import signal
import sqlite3
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bo_tuner import BoTunerError, InputError, Study
from bo_tuner.core import Outcome
from bo_tuner.protocol.outbox import Outbox
from bo_tuner.protocol.wire import Result
from bo_tuner.study.history import costs_ignore_parameters
from bo_tuner.study.store import STORE_FILE, read_study

PARAMETERS = {"kp": {"min": 1, "max": 100, "log": True}, "n": {"min": 1, "max": 9, "type": "int"}, "ki": 0.1}
CONFIG = {"parameters": PARAMETERS, "optimizer": {"strategy": "random", "trials": 3}}


@pytest.fixture
def study(tmp_path):
    with Study.open(tmp_path, CONFIG) as opened:
        yield opened


def run(study, count, cost=lambda parameters: (math.log(parameters["kp"]) - 2) ** 2):
    for _ in range(count):
        trial = study.ask()
        study.tell(trial.id, cost(trial.parameters))


@pytest.mark.parametrize("cost", [None, math.nan, math.inf, "high"])
def test_a_cost_that_is_no_number_is_refused_and_the_trial_stays_open(study, cost):
    trial = study.ask()
    with pytest.raises(ValueError, match="cost"):
        study.tell(trial.id, cost)
    assert study.ask() == trial


def test_a_fall_needs_no_cost_and_never_beats_a_walk(study):
    assert study.tell(study.ask().id, math.nan, fell=True, features={"tilt": math.inf}).cost is None
    study.tell(study.ask().id, -5.0, fell=True)
    assert study.best() is None
    walk = study.tell(study.ask().id, 1e9)
    assert study.best() == walk
    assert study.trials[0].metrics == {}
    assert study.finished


def test_a_void_trial_comes_again_under_a_new_id_and_does_not_count(study):
    first = study.ask()
    study.void(first.id, "cable")
    again = study.ask()
    assert (again.id, again.parameters) == (2, first.parameters)
    study.void(again.id, retry=False)
    assert study.ask().parameters != first.parameters
    assert study.stored.remaining == 3


def test_a_result_is_stored_once_and_only_a_discard_overrules_it(study):
    trial = study.ask()
    assert not study.record(Result("another study", trial.id, Outcome(9.0)))
    assert study.record(Result(study.uuid, trial.id, Outcome(1.0)))
    assert not study.record(Result(study.uuid, trial.id, Outcome(2.0)))
    assert not study.record(Result(study.uuid, trial.id, None, "late fault"))
    with pytest.raises(InputError, match="already done"):
        study.tell(trial.id, 3.0)
    assert study.trials[0].cost == 1.0
    assert study.record(Result(study.uuid, trial.id, None, discarded=True))
    assert study.trials[0].state == "void"


def test_a_result_left_in_the_outbox_is_stored_on_opening(tmp_path, study):
    trial = study.ask()
    with Outbox(tmp_path) as outbox:
        outbox.put(Result(study.uuid, trial.id, Outcome(0.5, metrics={"tilt": 0.1})))
    study.close()
    with Study.open(tmp_path) as resumed:
        assert (resumed.trials[0].cost, resumed.trials[0].metrics) == (0.5, {"tilt": 0.1})


def test_a_seed_repeats_a_study_however_often_it_is_interrupted(tmp_path):
    config = CONFIG | {"optimizer": {"seed": 3}}
    with Study.open(tmp_path / "whole", config) as whole:
        run(whole, 7)
    for _ in range(7):
        with Study.open(tmp_path / "pieces", config) as piece:
            piece.void(piece.ask().id)
            run(piece, 1)
    pieces = [trial for trial in read_study(tmp_path / "pieces").trials if trial.state == "done"]
    assert [(t.parameters, t.seed) for t in pieces] == [(t.parameters, t.seed) for t in whole.trials]
    assert pieces[-1].prediction.cost is not None


def test_the_baseline_goes_first_and_max_step_holds_even_if_it_falls(tmp_path):
    config = {"parameters": {"x": {"min": 0, "max": 10}}, "baseline": {"x": 2}, "optimizer": {"max_step": 0.1}}
    with Study.open(tmp_path, config) as study:
        for _ in range(5):
            study.tell(study.ask().id, fell=True)
        assert study.trials[0].parameters == {"x": 2.0}
        assert all(abs(trial.parameters["x"] - 2) <= 1 + 1e-9 for trial in study.trials)


def test_a_batch_has_different_trials_that_stay_open(study):
    batch = study.ask_batch(3)
    assert len({trial.parameters["kp"] for trial in batch}) == 3
    study.tell(batch[0].id, 1.0)
    assert study.ask_batch(2) == batch[1:]


def test_confirmations_repeat_the_best_on_top_of_the_budget(study):
    run(study, 3)
    best = study.confirm(2)
    study.confirm(2)
    study.void(study.ask().id)
    run(study, 2)
    assert study.finished
    assert [trial.parameters for trial in study.trials[3:]] == [best.parameters] * 3


def test_a_second_writer_is_refused_by_its_process(tmp_path, study):
    with pytest.raises(InputError, match=r"in use by process \d+"):
        Study.open(tmp_path)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"parameters": PARAMETERS | {"ki": 0.2}}, "parameters.ki.value was 0.1, and is now 0.2"),
        ({"parameters": PARAMETERS | {"kd": {"min": 0, "max": 1}}}, "parameters.kd.value was not set"),
        ({"trial": {"duration": 5}}, "trial.duration was 10.0, and is now 5.0"),
        ({"trial": {"fall": {"max_tilt": 1}}}, "trial.fall.max_tilt"),
        ({"trial": {"speed": 0.4}}, "trial.cost was"),
    ],
)
def test_a_change_to_what_costs_mean_is_refused_by_name(tmp_path, study, change, named):
    run(study, 1)
    study.close()
    before = read_study(tmp_path)
    with pytest.raises(InputError, match=named):
        Study.open(tmp_path, CONFIG | change)
    assert read_study(tmp_path) == before


def test_an_edit_to_the_cost_function_is_refused_but_not_one_beside_it(tmp_path):
    (tmp_path / "s.yaml").write_text("parameters: {x: {min: 0, max: 1}}\ntrial: {cost: scoring:cost}")

    def open_with(code):
        (tmp_path / "scoring.py").write_text(code)
        with Study.open(tmp_path / "out", tmp_path / "s.yaml") as study:
            study.tell(study.ask().id, 1.0)

    open_with("WEIGHT = 2\ndef cost(trace):\n    return WEIGHT")
    open_with("WEIGHT = 2  # why\nOTHER = 1\ndef cost(trace):\n    'Words.'\n    return WEIGHT")
    with pytest.raises(InputError, match="the code of trial.cost"):
        open_with("WEIGHT = 3\ndef cost(trace):\n    return WEIGHT")


def test_narrowed_bounds_keep_the_trials_but_nothing_outside_them_runs_or_is_recommended(tmp_path, study):
    run(study, 3)
    waiting = study.ask()
    study.close()
    narrow = {"parameters": PARAMETERS | {"kp": {"min": 200, "max": 300}}, "optimizer": {"strategy": "se", "trials": 9}}
    with Study.open(tmp_path, narrow) as resumed:
        assert resumed.stored.done == 3
        assert resumed.trial(waiting.id).state == "void"
        assert resumed.best() is None
        assert 200 <= resumed.ask().parameters["kp"] <= 300


@pytest.mark.parametrize("keep", [0, 100, 5000])
def test_a_damaged_store_is_named_and_left_alone(tmp_path, study, keep):
    study.close()
    torn = (tmp_path / STORE_FILE).read_bytes()[:keep]
    (tmp_path / STORE_FILE).write_bytes(torn)
    with pytest.raises(InputError, match="study.sqlite is damaged"):
        Study.open(tmp_path, CONFIG)
    assert (tmp_path / STORE_FILE).read_bytes() == torn


def test_a_newer_store_is_refused(tmp_path, study):
    sqlite3.connect(tmp_path / STORE_FILE).execute("PRAGMA user_version = 99")
    with pytest.raises(InputError, match="store format 99"):
        read_study(tmp_path)


def test_a_full_disk_is_a_clear_error_that_loses_nothing(tmp_path, study):
    run(study, 1)
    trial = study.ask()
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(BoTunerError, match="cannot write"):
            study.tell(trial.id, 1.0)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert [trial.state for trial in read_study(tmp_path).trials] == ["done", "open"]
    assert study.tell(trial.id, 1.0).cost == 1.0


def test_a_folder_of_store_format_1_opens_whole_wherever_it_lies(tmp_path):
    shutil.copytree(Path(__file__).with_name("format_1"), tmp_path / "moved")
    with Study.open(tmp_path / "moved") as study:
        assert [(trial.state, trial.fell) for trial in study.trials[:3]] == [
            ("done", False),
            ("done", True),
            ("void", None),
        ]
        assert (study.trials[0].cost, study.trials[0].note, study.trials[0].metrics) == (0.25, "smooth", {"tilt": 0.02})
        assert study.best().id == 1
        assert study.ask().parameters == study.trials[2].parameters


@given(st.lists(st.sampled_from(["ask", "walk", "fall", "void", "skip", "correct", "note", "reopen"]), max_size=15))
def test_what_is_on_disk_always_equals_what_was_told(tmp_path_factory, actions):
    folder, told = tmp_path_factory.mktemp("study"), {}
    study = Study.open(folder, CONFIG)
    for number, action in enumerate(actions):
        trial = study.ask()
        if action in ("walk", "fall"):
            told[trial.id] = study.tell(trial.id, number / 7, fell=action == "fall").fell, number / 7
        elif action in ("void", "skip"):
            study.void(trial.id, retry=action == "void")
        elif action == "correct" and told:
            study.correct(min(told), fell=False, cost=number)
            told[min(told)] = False, number
        elif action == "note":
            study.note(trial.id, "'; DROP TABLE results; --")
        elif action == "reopen":
            study.close()
            study = Study.open(folder)
        stored = read_study(folder).trials
        assert stored == study.trials
        assert {trial.id: (trial.fell, trial.cost) for trial in stored if trial.state == "done"} == told
    study.close()


@pytest.mark.parametrize(
    ("cost", "ignored"),
    [
        (lambda parameters: 0.3, True),
        (lambda parameters: -12340 + math.log(parameters["kp"]), False),
        (lambda parameters: math.log(parameters["kp"]), False),
        (lambda parameters: parameters["n"] + hash(parameters["kp"]) % 101 / 1e2, False),
    ],
    ids=["constant", "a large offset", "smooth", "one axis, with noise"],
)
def test_costs_that_ignore_the_parameters_are_noticed(study, cost, ignored):
    noticed = False
    for _ in range(20):
        run(study, 1, cost)
        noticed |= costs_ignore_parameters(study.config.space, study.trials)
    assert noticed == ignored
