"""What `best` says, and when a waiting proposal makes way."""

import json
from pathlib import Path

import numpy as np
import pytest

from bo_tuner import Study, Trace

STUDY = {
    "parameters": {"kp": {"min": 0, "max": 100}, "kd": {"min": 1, "max": 4}},
    "baseline": {"kp": 40, "kd": 2},
    "optimizer": {"trials": 12},
}


def tune(folder, cost, count=12, config=STUDY):
    with Study.open(folder, config) as study:
        for _ in range(count):
            trial = study.ask()
            study.tell(trial.id, cost(**trial.parameters))


def test_best_gives_its_evidence_and_names_gains_on_a_bound(command):
    tune("out", lambda kp, kd: kd + (kp / 40 - 1.2) ** 2, count=20)
    said = command("best", "out")
    assert "%) below the baseline's" in said
    assert "better one with a chance of 99%" in said
    assert "kd at its min" in said
    assert "kp at its" not in said


def test_best_says_when_nothing_has_beaten_the_baseline(command):
    tune("out", lambda kp, kd: 1 + abs(kp - 40) + abs(kd - 2), count=4)
    assert "Nothing has beaten the baseline yet" in command("best", "out")


def test_best_counts_the_runs_and_falls_of_a_point(command):
    tune("out", lambda kp, kd: 1.0, count=1)
    with Study.open("out") as study:
        study.confirm(2)
        study.tell(study.ask().id, fell=True)
        study.tell(study.ask().id, 1.1)
    assert "It ran 3 times, and fell in 1: 1, fell, 1.1." in command("best", "out")


@pytest.mark.parametrize("change", ["discard", "correct", "max_step", "max_risk", "nothing"])
def test_a_waiting_proposal_makes_way_once_its_grounds_are_gone(tmp_path, change):
    with Study.open(tmp_path, STUDY) as study:
        study.tell(study.ask().id, fell=change in ("discard", "correct"), cost=1.0)
        waiting = study.ask()
    with Study.join(tmp_path) as guest:
        guest.note(1, "a note changes nothing")
        if change == "discard":
            guest.void(1, "stopped by mistake")
        elif change == "correct":
            guest.correct(1, fell=False, cost=1.0)
    optimizer = {change: 0.001} if change.startswith("max") else {"trials": 30}
    with Study.open(tmp_path, STUDY | {"optimizer": optimizer}) as study:
        trial = study.ask()
        assert (trial == waiting) == (change == "nothing")
        assert study.ask() == trial
        if change != "nothing":
            assert abs(trial.parameters["kp"] - 40) <= {"discard": 0, "max_step": 0.1001}.get(change, 10)
            study.tell(trial.id, 1.0)
            assert study.ask().parameters != waiting.parameters


def test_a_discarded_trial_comes_again_and_a_batch_stays_open(tmp_path):
    tune(tmp_path, lambda kp, kd: kp, count=3)
    with Study.open(tmp_path) as study:
        study.void(2, "bumped")
        assert study.ask().parameters == study.trial(2).parameters
        first, second = study.ask_batch(2)
        study.tell(first.id, 1.0)
        assert study.ask() == second


def test_carried_trials_wait_to_run_again_and_let_the_new_folder_be_rehearsed(command):
    config = STUDY | {"simulation": {"function": "plant:rollout", "samples": 16}, "optimizer": {"trials": 2}}
    Path("plant.py").write_text("def rollout(parameters, seed):\n    return {'cost': 1 + parameters['kd']}\n")
    Path("study.yaml").write_text(json.dumps(config))
    tune("old", lambda kp, kd: kd, count=5)
    command("carry", "old", "study.yaml", "--out", "new")
    assert "only carried trials" in command("best", "new", code=1)
    command("rehearse", "study.yaml", "--out", "new")
    with Study.open("new") as study:
        assert study.trial(6).origin == "baseline"
        assert study.best().id > 5


def test_a_trial_measures_its_room_to_each_fall_limit(tmp_path):
    rules = {
        "duration": 1,
        "cost": {"rms_error": ["angle", 0]},
        "fall": {"limits": {"angle": [-1, 2], "rate": [None, 5]}},
    }
    time = np.linspace(0, 1, 11)
    with Study.open(tmp_path, STUDY | {"trial": rules}) as study:
        metrics = study.tell(study.ask().id, trace=Trace.from_arrays(time, angle=1.5 * time, rate=time)).metrics
    margins = {name: room for name, room in metrics.items() if name.startswith("margin_")}
    assert margins == {"margin_below_angle": 1.0, "margin_above_angle": 0.5, "margin_above_rate": 4.0}
